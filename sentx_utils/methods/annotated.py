"""Model-written flips of real training sentences, stored without the sentences themselves.

A row of `data/flips.tsv` has a sentence's hash, its target, its kind, and edits as JSON:
[first word, end word, new words]. The kind is "whole", "mixed" if part of the sentence already
had the target, or "fact", which has no edits.
"""

import csv
import hashlib
import json
import random
from collections.abc import Iterator, Sequence

from sentx_utils.data.corpora import LABELS, load_corpus
from sentx_utils.data.real_text import film_flips, opposite, restaurant_versions
from sentx_utils.methods.edit_search.drafts import with_apostrophes
from sentx_utils.methods.pairs import PAIRS, Example, Request, plain
from sentx_utils.methods.public_pairs import raw_sentences
from sentx_utils.text import detokenize

FLIPS = PAIRS.with_name("flips.tsv")
Edit = tuple[int, int, str]
_LINKS = {"and", "but", "&", "yet", "though"}


def key_of(sentence: str) -> str:
    return hashlib.sha256(" ".join(sentence.split()).encode()).hexdigest()[:12]


def training_sentences() -> Iterator[str]:
    """All that a row may name."""
    reviews = [versions[0][0] for versions in restaurant_versions("train")]
    for review in reviews + [flip.before for flip in film_flips("train")]:
        yield from raw_sentences(review.text)
    for name in ("yelp", "amazon"):
        yield from map(detokenize, map(with_apostrophes, load_corpus(name).train.sentences))


def applied(sentence: str, edits: Sequence[Edit]) -> str:
    words = sentence.split()
    for start, end, new in reversed(edits):
        words[start:end] = new.split()
    return plain(" ".join(words))


def _half_flips(sentence: str, edits: Sequence[Edit]) -> list[str]:
    """The sentence with only the edits on one side of an "and" or a comma."""
    words, halves = sentence.split(), []
    telling = [edit for edit in edits if edit[2].lower() not in _LINKS]
    for n in range(1, len(telling)):
        between = words[telling[n - 1][1] - 1 : telling[n][0]]
        if any(word in _LINKS or word.endswith(",") for word in between):
            halves += [applied(sentence, telling[:n]), applied(sentence, telling[n:])]
    return halves


def lessons(
    sentence: str, to: str, kind: str, edits: Sequence[Edit], rng: random.Random
) -> Iterator[Example]:
    source, answer = applied(sentence, []), applied(sentence, edits)
    if kind == "fact":
        yield from (Example(Request(source, label), wrong=False) for label in LABELS)
        return
    yield Example(Request(source, to), wrong=True, answer=answer)
    if kind == "whole" and rng.random() < 0.5:
        yield Example(Request(answer, opposite(to)), wrong=True, answer=source)
    if kind == "whole" and rng.random() < 0.3:
        yield Example(Request(source, opposite(to)), wrong=False)
    else:
        yield Example(Request(answer, to), wrong=False)
    if halves := _half_flips(sentence, edits):
        yield Example(Request(rng.choice(halves), to), wrong=True, answer=answer)


def _misfit(sentence: str, to: str, edits: list[Edit], other: Edit, rng: random.Random) -> Example:
    """The rewrite, with the new words of another sentence's edit in the place of its own."""
    at = rng.randrange(len(edits))
    spoilt = [*edits[:at], (edits[at][0], edits[at][1], other[2]), *edits[at + 1 :]]
    return Example(Request(applied(sentence, spoilt), to), wrong=False, broken=True)


def annotated_examples() -> list[Example]:
    sentences, rng = {key_of(text): text for text in training_sentences()}, random.Random(0)
    with FLIPS.open(encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    examples: list[Example] = []
    made = {to: [e for r in rows if r["to"] == to for e in json.loads(r["edits"])] for to in LABELS}
    for row in rows:
        sentence, to, edits = sentences[row["sentence"]], row["to"], json.loads(row["edits"])
        examples += lessons(sentence, to, row["kind"], edits, rng)
        if edits and rng.random() < 0.15:
            other = rng.choice(made[to])
            if other[2] not in [new for _, _, new in edits]:
                examples.append(_misfit(sentence, to, edits, other, rng))
    return examples
