"""`sentx train`: read a user's data, prepare it, train each model, report, and save."""

import random
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import pandas as pd

from sentx_utils.data import is_free, plain_key, require_room, resumable
from sentx_utils.data.corpora import LABELS, Split
from sentx_utils.data.progress import note
from sentx_utils.errors import SentxError
from sentx_utils.evaluation import metrics
from sentx_utils.evaluation.scorer import Scorer, Scores
from sentx_utils.methods import REGISTRY, Method
from sentx_utils.methods.edit_search import EditSearch
from sentx_utils.methods.edit_search.costs import Settings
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

SAMPLES = 8
_COLUMNS = ("accuracy", "accuracy_sst", "bleu", "perplexity", "rut")
_MASKS = """Masks. The last column is how often the in-domain judge still finds a sentence's label
once the masked words are gone; lower is better."""
_SCORES = """Scores on {} held-out sentences. Accuracy is the per cent given the target label: by
a judge trained on your data (in-domain) and, for sentiment only, by SST. BLEU is against the
source. Lower is better for perplexity and for repeated word, the per cent that gain one and the
same word († this course's own measure)."""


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


def own_report(
    data: OwnData,
    maskers: Mapping[str, Masker],
    methods: Mapping[str, Method],
    size: int | None,
    origin: str,
) -> Report:
    scorer = Scorer(data.corpus, "test", size, among=data.scored_rows)
    outputs = {name: scorer.rewrite(method) for name, method in methods.items()}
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
    maskers = {"Nothing": lambda sentences, _: [[] for _ in sentences], **maskers}
    masks = {name: _mask_quality(scorer, masker) for name, masker in maskers.items()}
    return Report(
        account=[*data.account, origin],
        sentences=len(scorer.split),
        masks=masks,
        scores=scores,
        samples=samples,
    )


PARENTS = (SHIPPED_MASK_AND_INFILL, SHIPPED_SEARCH)
MOST_REPEATS = 10


@dataclass(repr=False)
class Adapted:
    profile: Profile  # as fitted to the size of the corpus
    origin: str  # in words
    fusion: FusionMasker
    infiller: ACMLMReader
    search: EditSearch
    vae: LightestTouch | None


def balanced(split: Split, repeat: bool) -> Split:
    """Labels of about one size: by repeating the small ones, or else by sampling the large ones."""
    sizes, rng, rows = Counter(split.labels), random.Random(0), []
    for name in sorted(sizes):
        own = [i for i, label in enumerate(split.labels) if label == name]
        times = min(MOST_REPEATS, round(max(sizes.values()) / len(own)))
        rows += own * times if repeat else rng.sample(own, min(sizes.values()))
    return split.take(rows)


def _fits(info: dict[str, Any], run: Run) -> bool:
    """Whether a parent has this profile's BERT, and its labels are the corpus's first."""
    profile = run.profile
    theirs = (info["bert"], info["adapter_rank"], info["labels"])
    return theirs == (profile.bert, profile.adapter_rank, run.corpus.labels[: len(info["labels"])])


def adapt(run: Run, vae: bool = False, parents: tuple[Path, Path] = PARENTS) -> Adapted:
    """Train each model. `parents` are a Mask and Infill folder and an edit search's."""
    corpus = run.corpus
    if run.profile.name == "gpu":  # a user's corpus is too small for its recipes
        run = replace(run, profile=replace(PROFILES["full"], name="gpu"))
    related = all(_fits(folders.read(folder).info, run) for folder in parents)
    origin = "the shipped sentiment models" if related else "pretrained BERT"
    note(f"Starting from {origin}")
    earlier = MaskAndInfillFolder(parents[0]).infiller("ac-mlm-ss") if related else None
    advisers = load_search(parents[1]).advisers if related else None
    same_labels = earlier is not None and earlier.labels == corpus.labels
    profile = for_own_data(run.profile, len(corpus.train), same_labels)
    even = replace(corpus, train=balanced(corpus.train, repeat=False))  # for comparing counts
    corpus = replace(corpus, train=balanced(corpus.train, repeat=True))
    run = replace(run, profile=profile, corpus=corpus)

    classifier = train_classifier(run, advisers.classifier if advisers else None)
    fusion = fusion_masker(even, classifier)
    # Soft sampling's loss includes the AC-MLM's, so a model that knows the labels skips a stage.
    start = earlier if earlier and same_labels else train_ac_mlm(run, fusion, earlier)
    infiller = train_ac_mlm_ss(run, fusion, start, train_cnn(run))

    advisers = train_advisers(run, start, classifier, advisers)
    # A second opinion asks how "the place is very ___" sounds, which suits sentiment alone.
    search = EditSearch(advisers, Settings(second_opinions=corpus.labels == list(LABELS)))
    if not vae:
        return Adapted(profile, origin, fusion, infiller, search, None)

    listed = advisers.lexicon.opinion_words(corpus.labels)  # a user's labels have no other lexicon
    corpus = replace(corpus, lexicon={label: frozenset(words) for label, words in listed.items()})
    vectors = word_vectors(corpus, profile.vae)
    critic = train_word_cnn(run, vectors)
    decode = train_vae(replace(run, corpus=corpus), vectors, critic)
    return Adapted(profile, origin, fusion, infiller, search, LightestTouch(decode, critic))


def model_key(data: OwnData, profile: Profile, seed: int = 0, vae: bool = False) -> str:
    """What was asked for, and not the code: a model folder outlives an upgrade of the package."""
    corpus = data.corpus
    return plain_key(corpus.digest, corpus.labels, data.held_out, profile.name, seed, vae)


def _earlier_report(out: Path, key: str) -> Report:
    """The report of the same run, if that is what `out` holds, whole."""
    info = folders.read(out).info if (out / folders.INFO).is_file() else None
    if not isinstance(info, dict) or info.get("key") != key:
        raise SentxError(f"{out} already holds something else; move it away, or name a new folder.")
    with folders.taking_parts(out, "model"):
        for method in REGISTRY.keys() & info["methods"]:
            folders.read(part_for(out, method))
        note("This model is already trained")
        return Report(**info["report"])


def train_model(
    data: OwnData, out: Path, profile: Profile, seed: int = 0, vae: bool = False
) -> Report:
    """Nothing is written to `out` until the end. Until then, SENTX_HOME keeps the progress."""
    out, key = out.expanduser().resolve(), model_key(data, profile, seed, vae)
    if not is_free(out):
        return _earlier_report(out, key)
    if out == Path.cwd():
        raise SentxError("The model cannot replace the current folder; name a new one inside it.")
    require_room(out)

    with resumable(key, asdict(profile)) as checkpoints:
        found = adapt(Run(profile, data.corpus, seed, checkpoints), vae)
        bar, infillers = found.profile.attention_bar, {"ac-mlm-ss": found.infiller}
        attention = AttentionMasker(found.search.advisers.classifier, bar)
        methods: dict[str, Method] = {
            "Edit search": found.search,
            "AC-MLM-SS": MaskAndInfill(attention, found.infiller),
        }
        savers: dict[str, Callable[[Path], None]] = {
            "edit-search": partial(save_search, search=found.search),
            "ac-mlm-ss": lambda folder: save_mask_and_infill(folder, found.fusion, bar, infillers),
        }
        if found.vae:
            methods["Template VAE"] = found.vae
            savers["template-vae"] = partial(save_vae, method=found.vae)

        note("Scoring the held-out sentences")
        maskers: dict[str, Masker] = {
            "Fusion, in training": found.fusion,
            "Attention, in use": attention,
        }
        origin = f"Trained with the {profile.name} profile, from {found.origin}"
        report = own_report(data, maskers, methods, found.profile.scored, origin)
        info = {"key": key, "labels": data.corpus.labels, "report": asdict(report)}
        save_bundle(out, savers, info, report.text())
    return report
