"""`sentx train`: read a user's data, prepare it, train each model, report, and save."""

import random
from collections import Counter
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path

import pandas as pd

from sentx_utils.data import is_free, plain_key, require_room, resumable, scratch_beside
from sentx_utils.data.corpora import LABELS, Split
from sentx_utils.data.progress import note
from sentx_utils.errors import SentxError
from sentx_utils.evaluation import metrics
from sentx_utils.evaluation.scorer import Scorer, Scores
from sentx_utils.methods import REGISTRY, Method
from sentx_utils.methods.edit_search import EditSearch, Settings
from sentx_utils.methods.edit_search.train import (
    SHIPPED_SEARCH,
    load_search,
    save_search,
    train_advisers,
)
from sentx_utils.methods.mask_and_infill import (
    SHIPPED_MASK_AND_INFILL,
    ACMLMReader,
    MaskAndInfill,
    MaskAndInfillFolder,
    save_mask_and_infill,
    train_ac_mlm,
    train_ac_mlm_ss,
    train_cnn,
)
from sentx_utils.methods.masking import (
    AttentionMasker,
    FusionMasker,
    Masker,
    fusion_masker,
    train_classifier,
)
from sentx_utils.methods.registry import part_for, save_bundle
from sentx_utils.methods.template_vae import (
    LightestTouch,
    save_vae,
    train_vae,
    train_word_cnn,
    word_vectors,
)
from sentx_utils.profiles import PROFILES, Profile, for_own_data
from sentx_utils.tables import OwnData
from sentx_utils.text import tokenize
from sentx_utils.text.splicing import splice
from sentx_utils.training import Run, folders

PARENTS = (SHIPPED_MASK_AND_INFILL, SHIPPED_SEARCH)
MOST_REPEATS = 10  # of a small label's sentences
SAMPLES = 8
_COLUMNS = ("accuracy", "accuracy_sst", "bleu", "perplexity", "rut")
_MASKS = """Masks. The last column is how often the in-domain judge still finds a sentence's label
once the masked words are gone; lower is better."""
_SCORES = """Scores on {} held-out sentences. Accuracy is the per cent given the target label: by
a judge trained on your data (in-domain) and, for sentiment only, by SST. BLEU is against the
source. Lower is better for perplexity and for repeated word, the per cent that gain one and the
same word († this course's own measure)."""


@dataclass(repr=False)
class Models:
    profile: Profile  # as fitted to the size of the corpus
    origin: str  # what they started from, in words
    fusion: FusionMasker
    infiller: ACMLMReader
    search: EditSearch
    vae: LightestTouch | None = None


def balanced(split: Split, repeat: bool) -> Split:
    """Labels of about one size: by repeating the small ones, or else by sampling the large ones."""
    sizes, rng, rows = Counter(split.labels), random.Random(0), []
    for name in sorted(sizes):
        own = [i for i, label in enumerate(split.labels) if label == name]
        times = min(MOST_REPEATS, round(max(sizes.values()) / len(own)))
        rows += own * times if repeat else rng.sample(own, min(sizes.values()))
    return split.take(rows)


def _fits(parent: Path, run: Run) -> bool:
    """Whether it has this profile's BERT, and its labels are the corpus's first."""
    info, profile = folders.read(parent).info, run.profile
    theirs = (info["bert"], info["adapter_rank"], info["labels"])
    return theirs == (profile.bert, profile.adapter_rank, run.corpus.labels[: len(info["labels"])])


def adapt(run: Run, vae: bool) -> Models:
    """Train each model, from the shipped one where that fits."""
    if run.profile.name == "gpu":  # a user's corpus is too small for its recipes
        run = replace(run, profile=replace(PROFILES["full"], name="gpu"))
    corpus, origin, earlier, advisers = run.corpus, "pretrained BERT", None, None
    if all(_fits(parent, run) for parent in PARENTS):
        origin = "the shipped sentiment models"
        earlier = MaskAndInfillFolder(PARENTS[0]).infiller("ac-mlm-ss")
        advisers = load_search(PARENTS[1]).advisers
    note(f"Starting from {origin}")
    same_labels = earlier is not None and earlier.labels == corpus.labels
    profile = for_own_data(run.profile, len(corpus.train), same_labels)
    even = replace(corpus, train=balanced(corpus.train, repeat=False))  # for comparing counts
    corpus = replace(corpus, train=balanced(corpus.train, repeat=True))
    run = replace(run, profile=profile, corpus=corpus)

    classifier = train_classifier(run, advisers.classifier if advisers else None)
    note("Counting the markers")
    fusion = fusion_masker(even, classifier)
    # Soft sampling's loss includes the AC-MLM's, so a model that knows the labels skips a stage.
    start = earlier if earlier and same_labels else train_ac_mlm(run, fusion, earlier)
    infiller = train_ac_mlm_ss(run, fusion, start, train_cnn(run))

    advisers = train_advisers(run, start, classifier, advisers)
    # A second opinion asks how "the place is very ___" sounds, which suits sentiment alone.
    search = EditSearch(advisers, Settings(second_opinions=corpus.labels == list(LABELS)))
    if not vae:
        return Models(profile, origin, fusion, infiller, search)

    listed = advisers.lexicon.opinion_words(corpus.labels)  # a user's labels have no other lexicon
    corpus = replace(corpus, lexicon={label: frozenset(words) for label, words in listed.items()})
    vectors = word_vectors(corpus, profile.vae)
    critic = train_word_cnn(run, vectors)
    decode = train_vae(replace(run, corpus=corpus), vectors, critic)
    return Models(profile, origin, fusion, infiller, search, LightestTouch(decode, critic))


@dataclass(frozen=True, repr=False)
class Report:
    account: list[str]
    sentences: int
    masks: dict[str, Scores]
    scores: dict[str, Scores]
    samples: dict[str, dict[str, str]]

    def text(self) -> str:
        def table(rows: dict[str, Scores]) -> str:
            frame = pd.DataFrame.from_dict(rows, orient="index", dtype=float)
            return frame.rename(columns=metrics.HEADINGS).to_string(float_format="{:.1f}".format)

        samples = [
            "\n".join([source, *(f"  {name}: {text}" for name, text in rewrites.items())])
            for source, rewrites in self.samples.items()
        ]
        parts = ["\n".join(self.account), _MASKS, table(self.masks)]
        parts += [_SCORES.format(self.sentences), table(self.scores), "Sample rewrites."]
        return "\n\n".join(parts + samples)


def _mask_quality(scorer: Scorer, masker: Masker) -> Scores:
    """Needs no lexicon, so it suits any style."""
    data = scorer.corpus.test
    masks = masker(data.sentences, data.labels)
    rows = zip(data.sentences, masks, strict=True)
    rest = [[word for i, word in enumerate(words) if i not in mask] for words, mask in rows]
    return {
        "Words masked": sum(map(len, masks)) / len(masks),
        "No mask (%)": 100 * sum(not mask for mask in masks) / len(masks),
        "Label still found (%)": metrics.accuracy(scorer.judge(rest), data.labels),
    }


def own_report(data: OwnData, models: Models) -> Report:
    note("Scoring the held-out sentences")
    profile = models.profile
    attention = AttentionMasker(models.search.advisers.classifier, profile.attention_bar)
    maskers: dict[str, Masker] = {
        "Nothing": lambda sentences, _: [[] for _ in sentences],
        "Fusion, in training": models.fusion,
        "Attention, in use": attention,
    }
    methods: dict[str, Method | None] = {
        "Edit search": models.search,
        "AC-MLM-SS": MaskAndInfill(attention, models.infiller),
        "Template VAE": models.vae,
    }
    scorer = Scorer(data.corpus, "test", profile.scored, among=data.scored_rows)
    outputs = {name: scorer.rewrite(method) for name, method in methods.items() if method}
    scores = {}
    for name, rewrites in ({"Copy the input": scorer.split.sentences} | outputs).items():
        found = scorer.score(rewrites)
        scores[name] = {key: found[key] for key in _COLUMNS if found[key] is not None}
    samples = {}
    for i in scorer.split.sample_rows(max(SAMPLES, len(data.corpus.labels))):
        text = data.held_out[scorer.rows[i]]
        samples[text] = {
            f"{name}, to {scorer.targets[i]}": splice(text, [tokenize(text)], [rewrites[i]])
            for name, rewrites in outputs.items()
        }
    masks = {name: _mask_quality(scorer, masker) for name, masker in maskers.items()}
    account = [*data.account, f"Trained with the {profile.name} profile, from {models.origin}"]
    return Report(account, len(scorer.split), masks, scores, samples)


def save_models(folder: Path, models: Models, report: Report, key: str) -> None:
    bar, infillers = models.profile.attention_bar, {"ac-mlm-ss": models.infiller}
    savers: dict[str, Callable[[Path], None]] = {
        "edit-search": partial(save_search, search=models.search),
        "ac-mlm-ss": lambda part: save_mask_and_infill(part, models.fusion, bar, infillers),
    }
    if models.vae:
        savers["template-vae"] = partial(save_vae, method=models.vae)
    info = {"key": key, "labels": models.search.labels, "report": asdict(report)}
    save_bundle(folder, savers, info, report.text())


def _earlier_report(out: Path, key: str) -> Report:
    """The report of the same run, if that is what `out` holds, whole."""
    info = folders.read(out).info if (out / folders.INFO).is_file() else None
    if not isinstance(info, dict) or "key" not in info:
        raise SentxError(f"{out} already holds something else; move it away, or name a new folder.")
    if info["key"] != key:
        raise SentxError(
            f"{out} already holds a model, trained on other data, with other options or by an "
            "older version; use it as it is, or name a new folder to train again."
        )
    with folders.taking_parts(out, "model"):
        for method in REGISTRY.keys() & info["methods"]:
            folders.read(part_for(out, method))
        note("This model is already trained")
        return Report(**info["report"])


def train_model(
    data: OwnData,
    out: Path,
    profile: Profile,
    seed: int = 0,
    vae: bool = False,
    overwrite: bool = False,
) -> Report:
    """Nothing is written to `out` until the end. Until then, SENTX_HOME keeps the progress.

    Only with `overwrite` is anything in `out` replaced, and only once the new model is whole.
    """
    out, corpus = out.expanduser().resolve(), data.corpus
    # What was asked for, and not the code: a model folder outlives an upgrade of the package.
    key = plain_key(corpus.digest, corpus.labels, data.held_out, profile.name, seed, vae)
    if not (overwrite or is_free(out)):
        return _earlier_report(out, key)
    if out == Path.cwd():
        raise SentxError("The model cannot replace the current folder; name a new one inside it.")
    require_room(out)

    with resumable(key, asdict(profile)) as checkpoints:
        models = adapt(Run(profile, corpus, seed, checkpoints), vae)
        report = own_report(data, models)
        if overwrite and out.exists():
            with scratch_beside(out) as scratch:
                save_models(scratch / "new", models, report, key)
                out.rename(scratch / "old")
                (scratch / "new").rename(out)
        else:
            save_models(out, models, report, key)
    return report
