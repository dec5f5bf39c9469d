"""What a large model's flips of whole reviews can teach.

`review_flips.tsv` has model-written flips of real reviews, without the reviews themselves. A row
has a review's hash, its target, and edits as JSON: [first word, end word, new words]. The writer
was asked for what the same person would have typed, had things gone the other way, by the smallest
edits. `judged_flips.tsv` has a small model's flips in the same form, each with a model-labelled
verdict: W if something still leans the wrong way, B if it is broken, both, or A for acceptable.
`consequences.txt` has model-written lines, `negative || positive`, on ratings, returns and waits.
"""

import json
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache

from rewriter_examples import HERE, LINKS, Edit, applied, key_of, rows_of
from whole_reviews import SEEN, excerpts, whole_reviews

from sentx_utils.methods import opinion_words
from sentx_utils.methods.pairs import as_read
from sentx_utils.methods.rewriter import Example, Request

FLIPS, JUDGED = HERE / "review_flips.tsv", HERE / "judged_flips.tsv"
LINES = HERE / "consequences.txt"
HELD_OUT = 60  # flips, for the learning curve


@dataclass(frozen=True)
class ReviewFlip:
    review: str
    to: str
    edits: Sequence[Edit]

    def example(self, done: Sequence[Edit] = ()) -> Example:
        """The flip, from a review in which some of the edits are already `done`."""
        request = Request(applied(self.review, sorted(done)), self.to)
        return Example(request, wrong=True, answer=applied(self.review, self.edits))

    def clauses(self) -> list[list[Edit]]:
        """The edits, grouped by the stretch between two stops, commas or conjunctions."""
        words, groups = self.review.split(), [[self.edits[0]]]
        for edit in self.edits[1:]:
            between = words[max(0, groups[-1][-1][1] - 1) : edit[0]]
            parted = any(word[-1] in ".,!?;" or word in LINKS for word in between)
            if parted and edit[2].lower() not in LINKS and groups[-1][-1][2].lower() not in LINKS:
                groups.append([])
            groups[-1].append(edit)
        return groups

    def half_done(self, rng: random.Random) -> list[Edit]:
        """All the edits but one clause's: mostly one with no opinion word, as a model leaves."""
        words, groups = self.review.lower().split(), self.clauses()
        olds = [{w.strip(".,!") for i, j, _ in group for w in words[i:j]} for group in groups]
        [left] = rng.choices(groups, [1 if old & opinion_words() else 3 for old in olds])
        return [edit for edit in self.edits if edit not in left]


@cache
def reviews() -> dict[str, str]:
    return {key_of(text): text for kind in SEEN for text in whole_reviews(kind) | excerpts(kind)}


def _flip(row: dict[str, str]) -> ReviewFlip:
    return ReviewFlip(reviews()[row["review"]], row["to"], json.loads(row["edits"]))


def review_flips() -> list[ReviewFlip]:
    return list(map(_flip, rows_of(FLIPS)))


def judged_examples() -> list[Example]:
    """For the checker: the slips that a rewriter really makes."""
    examples = []
    for row in rows_of(JUDGED):
        request = Request(_flip(row).example().answer, row["to"])
        examples.append(Example(request, wrong="W" in row["verdict"], broken="B" in row["verdict"]))
    return examples


def review_lessons(flip: ReviewFlip, rng: random.Random) -> Iterator[Example]:
    """The flip itself, and a draw of its other lessons. The shares are what a CPU can afford."""
    whole = flip.example()
    yield whole
    if len(flip.clauses()) > 1 and rng.random() < 0.08:
        yield flip.example(flip.half_done(rng))
    if rng.random() < 0.3:
        yield Example(Request(whole.answer, flip.to), wrong=False)


def review_examples(flips: Sequence[ReviewFlip]) -> list[Example]:
    rng = random.Random(0)
    return [example for flip in flips for example in review_lessons(flip, rng)]


def consequence_examples() -> list[Example]:
    examples = []
    for line in LINES.read_text(encoding="utf-8").splitlines():
        negative, positive = map(as_read, line.split(" || "))
        for to, old, new in (("positive", negative, positive), ("negative", positive, negative)):
            examples += [Example(Request(old, to), wrong=True, answer=new)] * 2
            examples.append(Example(Request(new, to), wrong=False))
    return examples
