"""Every stage in turn for a user's corpus, from the shipped models where they can help."""

import random
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

from sentx_utils import artifacts
from sentx_utils.data.corpora import LABELS, Split
from sentx_utils.masking.attention import AttentionMasker
from sentx_utils.masking.fusion import FusionMasker, vet_markers
from sentx_utils.methods.decode_with_template import DecodeWithTemplate
from sentx_utils.methods.edit_folder import SHIPPED_SEARCH, load_search
from sentx_utils.methods.edit_search import EditSearch
from sentx_utils.methods.model_folder import SHIPPED, ModelFolder
from sentx_utils.models.infiller import Infiller
from sentx_utils.models.learnt_lexicon import LexiconReader
from sentx_utils.models.word_cnn import WordCNN
from sentx_utils.models.word_pairs import WordPairs
from sentx_utils.profiles import MARKER_THRESHOLDS, Profile, for_own_data
from sentx_utils.progress import note
from sentx_utils.search.advisers import Advisers
from sentx_utils.search.costs import Settings
from sentx_utils.stages import decoding, editing, infilling, masking
from sentx_utils.stages.run import Run
from sentx_utils.training import Trained

PARENTS = (SHIPPED, SHIPPED_SEARCH)
OWN_PAIRS = 4  # a word pair of the label's own sentences counts this many times more
MOST_REPEATS = 10


@dataclass(repr=False)
class Adapted:
    profile: Profile
    origin: str  # in words
    fusion: FusionMasker
    infiller: Trained[Infiller]
    search: EditSearch
    vae: tuple[Trained[DecodeWithTemplate], WordCNN] | None


def balanced(split: Split, repeat: bool) -> Split:
    """Labels of about one size: by repeating the small ones, or else by sampling the large ones."""
    sizes, rng, rows = Counter(split.labels), random.Random(0), []
    for name in sorted(sizes):
        own = [i for i, label in enumerate(split.labels) if label == name]
        times = min(MOST_REPEATS, round(max(sizes.values()) / len(own)))
        rows += own * times if repeat else rng.sample(own, min(sizes.values()))
    return split.take(rows)


def _with_train(run: Run, train: Split) -> Run:
    return replace(run, corpus=replace(run.corpus, train=train))


def _fits(folder: Path, run: Run) -> bool:
    """Whether a parent has this profile's BERT, and its labels are the corpus's first."""
    info, profile = artifacts.read(folder).info, run.profile
    theirs = (info["bert"], info["adapter_rank"], info["labels"])
    return theirs == (profile.bert, profile.adapter_rank, run.corpus.labels[: len(info["labels"])])


def word_pairs(run: Run, lexicon: LexiconReader, parent: Advisers | None) -> list[WordPairs]:
    """A small corpus has seen few pairs, so each label also borrows the others' and a parent's."""
    own = [Counter(pairs.counts) for pairs in editing.word_pairs(run, lexicon)]
    inherited = [Counter(pairs.counts) for pairs in parent.pairs] if parent else []
    pooled = sum(inherited, Counter[tuple[str, str]]())
    between = Counter({pair: count // len(inherited) for pair, count in pooled.items()})
    inherited += [between] * (len(own) - len(inherited))
    return [
        WordPairs(sum([*own, *[mine] * OWN_PAIRS], theirs))
        for mine, theirs in zip(own, inherited, strict=True)
    ]


def adapt(run: Run, vae: bool = False, parents: tuple[Path, Path] = PARENTS) -> Adapted:
    """AC-MLM-SS, edit search and perhaps the VAE. `parents` are folders of the first two."""
    corpus, related = run.corpus, all(_fits(folder, run) for folder in parents)
    folder, parent = (
        (ModelFolder(parents[0]), load_search(parents[1]).advisers) if related else (None, None)
    )
    same_labels = folder is not None and folder.labels == corpus.labels
    origin = "the shipped sentiment models" if related else "pretrained BERT"
    note(f"Starting from {origin}")
    run = replace(run, profile=for_own_data(run.profile, len(corpus.train), same_labels))
    even = _with_train(run, balanced(corpus.train, repeat=False))  # Eq. 1 compares raw counts
    run = _with_train(run, balanced(corpus.train, repeat=True))

    reader = masking.classifier(run, parent=parent.classifier if parent else None).model
    vetted = vet_markers(masking.markers(even), reader, MARKER_THRESHOLDS[corpus.name].fusion)
    fusion = FusionMasker(vetted, AttentionMasker(reader))
    if folder and same_labels:  # soft sampling's loss includes the AC-MLM's
        start = folder.trained("ac-mlm-ss")
    else:
        earlier = folder.trained("ac-mlm-ss").model if folder else None
        start = infilling.ac_mlm(run, fusion, parent=earlier)
    infiller = infilling.ac_mlm_ss(run, fusion, start, infilling.cnn(run))

    words = editing.lexicon(run, start, parent=parent.lexicon if parent else None)
    advisers = Advisers(
        words.model,
        editing.filler(run, start, words, parent=parent.filler if parent else None).model,
        editing.critic(run, start, words, parent=parent.critic if parent else None).model,
        reader,
        word_pairs(run, words.model, parent),
    )
    # A second opinion asks how "the place is very ___" sounds, which suits sentiment alone.
    search = EditSearch(advisers, Settings(second_opinions=corpus.labels == list(LABELS)))

    decoder = None
    if vae:  # it masks by the learnt lexicon, as a user's labels have no published one
        listed = words.model.opinion_words(corpus.labels)
        lexicon = {label: frozenset(found) for label, found in listed.items()}
        run = replace(run, corpus=replace(run.corpus, lexicon=lexicon))
        vectors = decoding.word_vectors(run)
        critic = decoding.critic(run, vectors)
        decoder = decoding.template_vae(run, vectors, critic), critic.model
    return Adapted(run.profile, origin, fusion, infiller, search, decoder)
