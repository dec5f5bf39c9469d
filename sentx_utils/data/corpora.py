"""Labelled sentences, split so that nothing held out is ever trained on, and their lexicons."""

import csv
import hashlib
import io
import random
import re
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import cycle
from pathlib import Path

from sentx_utils.data.progress import note
from sentx_utils.data.sources import Unavailable, decode_lines, fetch, sources
from sentx_utils.errors import require_choice
from sentx_utils.text import Words, normalize

Lexicon = dict[str, frozenset[str]]

DATASETS = ("auto", "yelp", "amazon", "starter")
SPLITS = ("dev", "test")  # those that can be scored
LABELS = ("negative", "positive")  # the public files end in .0 and .1
STARTER = Path(__file__).with_name("starter")


def _words(content: bytes) -> frozenset[str]:
    lines = (line.strip().lower() for line in decode_lines(content))
    return frozenset(line for line in lines if line and not line.startswith(";"))


def read_zeng() -> Lexicon:
    """Zeng et al.'s lexicon, the one that Wen et al. mask with."""
    return {Path(file.path).stem: _words(fetch(file)) for file in sources("lexicon: Zeng")}


def read_hu_liu() -> Lexicon:
    """Hu and Liu's opinion lexicon."""
    (file,) = sources("lexicon: Hu and Liu")
    with zipfile.ZipFile(io.BytesIO(fetch(file))) as archive:
        return {name: _words(archive.read(f"opinion_lexicon/{name}-words.txt")) for name in LABELS}


def read_starter() -> Lexicon:
    """The starter corpus's own small, model-written lexicon."""
    return {name: _words((STARTER / f"{name}.txt").read_bytes()) for name in LABELS}


@dataclass(frozen=True, repr=False)
class Split:
    sentences: list[Words]
    labels: list[str]
    references: list[list[Words]] = field(default_factory=list)  # a test sentence's rewrites

    def __len__(self) -> int:
        return len(self.sentences)

    def __repr__(self) -> str:
        return f"Split({len(self)} sentences)"

    @property
    def lengths(self) -> list[int]:
        return [len(words) for words in self.sentences]

    def take(self, rows: Sequence[int]) -> "Split":
        references = [self.references[i] for i in rows] if self.references else []
        return Split([self.sentences[i] for i in rows], [self.labels[i] for i in rows], references)

    def sample_rows(self, size: int | None) -> list[int]:
        """About `size` rows, shared equally among the labels and always the same; None for all."""
        if size is None or size >= len(self):
            return list(range(len(self)))
        names, rng, chosen = sorted(set(self.labels)), random.Random(0), []
        for name in names:
            rows = [i for i, label in enumerate(self.labels) if label == name]
            chosen += rng.sample(rows, min(len(rows), size // len(names)))
        return sorted(chosen)

    def sample(self, size: int | None) -> "Split":
        return self.take(self.sample_rows(size))


@dataclass(frozen=True, repr=False)
class Corpus:
    name: str
    labels: list[str]
    train: Split
    dev: Split
    test: Split
    lexicon: Lexicon  # for the lexicon masker
    judging_lexicon: Lexicon  # for the metrics alone

    @property
    def digest(self) -> str:
        """A hash of the training data, for the key of whatever is built from it."""
        rows = zip(self.train.labels, self.train.sentences, strict=True)
        text = "\n".join(f"{label}\t{' '.join(words)}" for label, words in rows)
        return hashlib.sha256(text.encode()).hexdigest()[:16]

    @property
    def title(self) -> str:
        return corpus_title(self.name)

    def split(self, name: str) -> Split:
        require_choice("split", name, SPLITS)
        return self.dev if name == "dev" else self.test

    def targets(self, split: Split) -> list[str]:
        """Where each sentence is to be transferred: each of the other labels in turn."""
        turns = {own: cycle([x for x in self.labels if x != own]) for own in self.labels}
        return [next(turns[label]) for label in split.labels]


def corpus_title(name: str) -> str:
    titles = {"starter": "Model-written starter corpus", "own": "Your own data"}
    return titles.get(name, name.title())


def load_corpus(dataset: str = "auto", whole: bool = False) -> Corpus:
    """A corpus by name. "auto" is Yelp if it can be had, and the starter corpus if not."""
    require_choice("data set", dataset, DATASETS)
    if dataset in ("yelp", "amazon"):
        return _load_public(dataset, whole)
    if dataset == "auto":
        try:
            return _load_public("yelp", whole)
        except Unavailable as error:
            note(f"{error} Using the starter corpus instead.")
    return _load_starter()


def bare(words: Iterable[str]) -> str:
    """A sentence without case, spaces or punctuation: two that agree here are one sentence."""
    return re.sub(r"[\W_]+", "", "".join(words).lower())


def without_leaks(train: Split, *held_out: Split) -> Split:
    """`train` less its duplicates, and less every held-out sentence and reference."""
    seen = {""}
    for split in held_out:
        seen.update(map(bare, split.sentences))
        seen.update(bare(words) for group in split.references for words in group)
    rows = []
    for row, key in enumerate(map(bare, train.sentences)):
        if key not in seen:
            seen.add(key)
            rows.append(row)
    return train.take(rows)


def _read(role: str) -> list[tuple[str, str]]:
    """(label, line) for every line of the role's files."""
    return [
        (LABELS[int(source.path[-1])], line)
        for source in sources(role)
        for line in decode_lines(fetch(source))
    ]


def _split(rows: Sequence[tuple[str, str]], references: Sequence[Sequence[str]] = ()) -> Split:
    rewrites = [[normalize(line) for line in group] for group in references]
    return Split([normalize(line) for _, line in rows], [label for label, _ in rows], rewrites)


def _load_public(name: str, whole: bool) -> Corpus:
    rows = _read(f"{name} test")
    if name == "yelp":  # four whole sets of references, one after another, each in test order
        lines = [line for _, line in _read("yelp four references")]
        references = [lines[i :: len(rows)] for i in range(len(rows))]
    else:  # source<TAB>reference, in an order of their own
        pairs = (line.split("\t") for _, line in _read("amazon reference"))
        by_source = {bare(source): reference for source, reference in pairs}
        references = [[by_source[bare(line)]] for _, line in rows]
    dev, test = _split(_read(f"{name} dev")), _split(rows, references)
    train = _split(_read(f"{name} train" if whole else f"{name} train subset"))
    train = without_leaks(train, dev, test)
    return Corpus(
        name,
        list(LABELS),
        train=train,
        dev=dev,
        test=test,
        lexicon=read_zeng(),
        judging_lexicon=read_hu_liu(),
    )


def _load_starter() -> Corpus:
    records: list[dict[str, str]] = []
    for path in sorted(STARTER.glob("*.tsv")):
        with path.open(encoding="utf-8", newline="") as file:
            records += csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE)
    records.sort(key=lambda record: record["label"])

    def split(name: str) -> Split:
        chosen = [record for record in records if record["split"] == name]
        references = [[record["reference"]] for record in chosen if record["reference"]]
        return _split([(record["label"], record["text"]) for record in chosen], references)

    dev, test, lexicon = split("dev"), split("test"), read_starter()
    train = without_leaks(split("train"), dev, test)
    return Corpus(
        "starter",
        list(LABELS),
        train=train,
        dev=dev,
        test=test,
        lexicon=lexicon,
        judging_lexicon=lexicon,
    )


def everyday_reviews() -> dict[str, str]:
    """{raw text: its label} for 100 model-written reviews: a development set, never trained on."""
    lines = Path(__file__).with_name("everyday.tsv").read_text(encoding="utf-8").splitlines()
    return {text: label for label, text in (line.split("\t") for line in lines[1:])}
