"""Reviews that crowd workers edited, to flip them or one of their subjects."""

import io
import json
import zipfile
from dataclasses import dataclass
from difflib import SequenceMatcher

from sentx_utils.data.corpora import LABELS
from sentx_utils.data.sources import fetch, sources
from sentx_utils.methods import named_sentences
from sentx_utils.methods.pairs import plain

ALIKE = 0.4  # the overlap from which two sentences may be versions of one
ASPECTS = ("food", "service", "ambiance", "noise")


def raw_sentences(text: str) -> list[str]:
    return [text[tokens[0].start : tokens[-1].end] for tokens in named_sentences(text)]


def overlap(one: str, other: str) -> float:
    """The share of their words that two sentences have in common, in order."""
    return SequenceMatcher(None, one.split(), other.split(), autojunk=False).ratio()


@dataclass(frozen=True)
class Review:
    row: int  # in its file
    text: str
    label: str  # empty if it leans neither way
    aspects: dict[str, str]  # CEBaB's: "negative", "positive", or "unknown" if it is not mentioned


@dataclass(frozen=True)
class Flip:
    """A review, and a crowd worker's edit that gave it, or its opinion `about` a subject, `to`."""

    before: Review
    after: Review
    to: str
    about: str = ""


def restaurant_versions(split: str) -> list[list[tuple[Review, str]]]:
    """For each review of CEBaB: the original, then each edit with the aspect that was edited."""
    name = "train_inclusive" if split == "train" else split
    (source,) = sources("cebab pairs")
    with zipfile.ZipFile(io.BytesIO(fetch(source))) as archive:
        records = json.loads(archive.read(f"CEBaB-v1.1/{name}.json"))
    stars = {"1": "negative", "2": "negative", "4": "positive", "5": "positive"}
    groups: dict[str, list[tuple[Review, str]]] = {}
    for row, record in enumerate(records):
        aspects = {aspect: record[f"{aspect}_aspect_majority"].lower() for aspect in ASPECTS}
        review = Review(
            row=row,
            text=record["description"],
            label=stars.get(record["review_majority"], ""),
            aspects={a: said for a, said in aspects.items() if said in (*LABELS, "unknown")},
        )
        groups.setdefault(record["original_id"], []).append((review, record["edit_type"] or ""))
    ordered = (sorted(group, key=lambda version: bool(version[1])) for group in groups.values())
    return [group for group in ordered if not group[0][1]]


def restaurant_flips(split: str) -> list[Flip]:
    """The edits that reversed an aspect, by the raters' majority and not by the editor's aim."""
    flips = []
    for (original, _), *edits in restaurant_versions(split):
        for edited, aspect in edits:
            if {original.aspects.get(aspect), edited.aspects.get(aspect)} == set(LABELS):
                flips.append(Flip(original, edited, edited.aspects[aspect], aspect))
    return flips


def sentence_pairs(flip: Flip) -> list[tuple[str, str]]:
    """(before, after) for each sentence that kept its place, whether or not it was edited."""
    before, after = raw_sentences(flip.before.text), raw_sentences(flip.after.text)
    pairs: list[tuple[str, str]] = []
    for _, i, j, k, m in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if j - i == m - k:
            pairs += zip(before[i:j], after[k:m], strict=True)
    return [(a, b) for a, b in pairs if a == b or overlap(plain(a), plain(b)) >= ALIKE]
