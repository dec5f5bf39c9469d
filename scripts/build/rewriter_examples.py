"""The examples that only the shipped rewriter learns from, beside those of `methods/pairs.py`.

`flips.tsv` has model-written flips of real training sentences, without the sentences themselves.
A row has a sentence's hash, its target, its kind, and edits as JSON: [first word, end word, new
words]. The kind is "whole", "mixed" if part of the sentence already had the target, or "fact",
which has no edits.

`subjects.txt` has model-written flips of one subject, even where several share an opinion word.
A line is `source || subject + answer || subject - answer`, where the sign is the target, and the
answer "=" means that the source must stay as it is. `subjects.tsv` has more, of real sentences,
stored as in `flips.tsv`; a sentence with no edits must stay.

`leanings.txt` has model-written sentences for the checker, each after its sign: "=" for a fact that
may sound like an opinion, and "+" or "-" for an opinion that may sound like a fact.
"""

import csv
import hashlib
import json
import random
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path

from cases import film_flips
from edited_reviews import raw_sentences, restaurant_versions

from sentx_utils.data.corpora import LABELS, bare, load_corpus
from sentx_utils.methods.edit_search.drafts import with_apostrophes
from sentx_utils.methods.pairs import as_read, plain, read_lines
from sentx_utils.methods.rewriter import Example, Request, opposite
from sentx_utils.text import detokenize

HERE = Path(__file__).parent
FLIPS, SUBJECTS, REAL_SUBJECTS = HERE / "flips.tsv", HERE / "subjects.txt", HERE / "subjects.tsv"
LEANINGS = HERE / "leanings.txt"
_TARGETS = {"+": "positive", "-": "negative"}
Edit = tuple[int, int, str]
LINKS = {"and", "but", "&", "yet", "though"}


def without(examples: Sequence[Example], held_out: Iterable[str]) -> list[Example]:
    """Those that neither read nor write a held-out sentence, whatever its case and marks."""
    barred = {bare(text) for text in held_out} - {""}
    return [e for e in examples if not {bare(e.request.text), bare(e.answer)} & barred]


def key_of(sentence: str) -> str:
    return hashlib.sha256(" ".join(sentence.split()).encode()).hexdigest()[:12]


def rows_of(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))


@cache
def training_sentences() -> dict[str, str]:
    """All that a row may name, by hash."""
    reviews = [versions[0][0] for versions in restaurant_versions("train")]
    reviews += [flip.before for flip in film_flips("train")]
    texts = [sentence for review in reviews for sentence in raw_sentences(review.text)]
    for name in ("yelp", "amazon"):
        texts += map(detokenize, map(with_apostrophes, load_corpus(name).train.sentences))
    return {key_of(text): text for text in texts}


def applied(sentence: str, edits: Sequence[Edit]) -> str:
    words = sentence.split()
    for start, end, new in reversed(edits):
        words[start:end] = new.split()
    return as_read(" ".join(words))


def _half_flips(sentence: str, edits: Sequence[Edit]) -> list[str]:
    """The sentence with only the edits on one side of an "and" or a comma."""
    words, halves = sentence.split(), []
    telling = [edit for edit in edits if edit[2].lower() not in LINKS]
    for n in range(1, len(telling)):
        between = words[telling[n - 1][1] - 1 : telling[n][0]]
        if any(word in LINKS or word.endswith(",") for word in between):
            halves += [applied(sentence, telling[:n]), applied(sentence, telling[n:])]
    return halves


def _flip_lessons(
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
    sentences, rng = training_sentences(), random.Random(0)
    rows, examples = rows_of(FLIPS), list[Example]()
    made = {to: [e for r in rows if r["to"] == to for e in json.loads(r["edits"])] for to in LABELS}
    for row in rows:
        sentence, to, edits = sentences[row["sentence"]], row["to"], json.loads(row["edits"])
        examples += _flip_lessons(sentence, to, row["kind"], edits, rng)
        if edits and rng.random() < 0.15:
            other = rng.choice(made[to])
            if other[2] not in [new for _, _, new in edits]:
                examples.append(_misfit(sentence, to, edits, other, rng))
    return examples


def subject_lessons(line: str, rng: random.Random) -> Iterator[Example]:
    source, *fields = line.split(" || ")
    source = plain(source)
    for field in fields:
        subject, sign, answer = re.split(r" ([+-]) ", field, maxsplit=1)
        request = Request(source, _TARGETS[sign], subject)
        if answer == "=":
            yield Example(request, wrong=False)
            continue
        answer = plain(answer)
        yield Example(request, wrong=True, answer=answer)
        if rng.random() < 0.5:
            yield Example(Request(answer, request.to, subject), wrong=False)
        if rng.random() < 0.2:
            yield Example(Request(answer, opposite(request.to), subject), wrong=True, answer=source)


def subject_examples(seed: int = 0) -> list[Example]:
    rng, lines = random.Random(seed), SUBJECTS.read_text(encoding="utf-8").splitlines()
    return [example for line in lines for example in subject_lessons(line, rng)]


def leaning_examples() -> list[Example]:
    examples, rng = [], random.Random(0)
    for line in LEANINGS.read_text(encoding="utf-8").splitlines():
        own, text = _TARGETS.get(line[0]), as_read(line[2:])
        if own:
            examples.append(Example(Request(text, opposite(own)), wrong=True))
        if not own or rng.random() < 0.3:
            examples.append(Example(Request(text, own or rng.choice(LABELS)), wrong=False))
    return examples


def half_flipped_lines() -> list[Example]:
    """As a rewriter leaves them: one opinion of two is flipped, and no "but" gives that away."""
    examples, rng = [], random.Random(0)
    for line in read_lines():
        if len(line.slots) == 2 and " but " not in line.whole(to := rng.choice(LABELS)):
            half = line.filled(rng.sample(LABELS, 2)).replace(" but ", " and ")
            examples.append(Example(Request(half, to), wrong=True, answer=line.whole(to)))
    return examples


def real_subject_examples() -> list[Example]:
    sentences, rng = training_sentences(), random.Random(0)
    examples = []
    for row in rows_of(REAL_SUBJECTS):
        sentence, edits = sentences[row["sentence"]], json.loads(row["edits"])
        request = Request(applied(sentence, []), row["to"], row["about"])
        answer = applied(sentence, edits) if edits else ""
        examples.append(Example(request, wrong=bool(edits), answer=answer))
        if edits and rng.random() < 0.5:
            examples.append(Example(replace(request, text=answer), wrong=False))
    return examples
