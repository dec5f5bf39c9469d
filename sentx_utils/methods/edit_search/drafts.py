"""A draft is a sentence plus a few edits. This is where edits may go, and how they are applied."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from sentx_utils.text import CLITICS, Words, article_for, is_word, mend_contractions

GAP = " <gap> "  # the spaces tell it from any word of a sentence
NOTHING = ""
HELPERS = frozenset(  # what may stand before the opinion word in a phrase
    {"do", "does", "did", "would", "will", "can", "could", "not", "no", "never", "be"}
    | {"a", "an", "the", "very", "so", "too", "really", "highly", "definitely"}
)
SMALL_WORDS = ENGLISH_STOP_WORDS | HELPERS
Site = tuple[int, int]  # a span of the source: its start and its end
_JOINERS = frozenset({"and", "but", "or"})
_GLUE = frozenset("-/'")  # a word beside one of these is part of a longer word
_CONTRACTED = {"will": "wo", "can": "ca"} | {w: w for w in ("do", "does", "did", "would", "could")}


@dataclass(frozen=True)
class Edit:
    """Put `new` in place of the source's words from `start` up to `end`. Either may be empty."""

    start: int
    end: int
    new: tuple[str, ...]

    @property
    def site(self) -> Site:
        return self.start, self.end


@dataclass
class Draft:
    source: Words
    edits: tuple[Edit, ...] = ()
    prices: tuple[float, ...] = ()  # one for each edit
    doubt: float = 0.0  # that it has the target label
    flaw: float = 0.0  # the critic's charge for reading badly
    confidence: float = 0.0
    words: Words = field(init=False)
    origins: list[int | None] = field(init=False)  # each word's place in the source, if it has one

    def __post_init__(self) -> None:
        self.words, self.origins = list(self.source), list(range(len(self.source)))
        for edit in sorted(self.edits, key=attrgetter("start", "end"), reverse=True):
            self.words[edit.start : edit.end] = edit.new
            self.origins[edit.start : edit.end] = [None] * len(edit.new)

    def edited(self, start: int, end: int, *new: str) -> "Draft":
        return Draft(self.source, (*self.edits, Edit(start, end, new)), self.prices)

    def undo(self, site: Site) -> "Draft":
        """Without the edit at `site`, and refunded for it."""
        kept = [i for i, edit in enumerate(self.edits) if edit.site != site]
        edits, prices = (self.edits[i] for i in kept), (self.prices[i] for i in kept)
        return Draft(self.source, tuple(edits), tuple(prices))

    @property
    def cost(self) -> float:
        return sum(self.prices) + self.doubt + self.flaw


def free_spans(draft: Draft, shortest: int, longest: int) -> Iterator[Site]:
    """Each (start, end) that an edit may take: plain words, which no earlier edit has touched."""
    words = [*draft.source, ""]
    for start in range(len(draft.source)):
        for end in range(start + shortest, min(len(draft.source), start + longest) + 1):
            span, glued = words[start:end], _GLUE & {words[start - 1], words[end]}
            if not all(map(is_word, span or [words[start]])) or _JOINERS.intersection(span):
                continue
            if words[end] in CLITICS or (glued and len(span) != 1):
                continue
            if not any(_clash(start, end, edit) for edit in draft.edits):
                yield start, end


def _clash(start: int, end: int, edit: Edit) -> bool:
    if start == end or edit.start == edit.end:  # an insertion may not even touch another edit
        return start <= edit.end and edit.start <= end
    return start < edit.end and edit.start < end


def with_apostrophes(words: Words) -> Words:
    """Word for word, "didn t" as "did n't": the Amazon corpus has no apostrophes."""
    mended = list(words)
    for i, (word, after) in enumerate(pairwise(words)):
        if after == "t" and word.endswith("n") and len(word) > 2:
            mended[i : i + 2] = word[:-1], "n't"
    return mended


def write_out(original: Words, draft: Draft) -> Words:
    """The draft's edits, made to the words as they came, with contractions and "a" or "an"."""
    source = with_apostrophes(original)
    draft = Draft(source, draft.edits)
    words = mend_contractions(source, draft.words)
    for i, (here, following) in enumerate(pairwise(draft.origins)):
        if here is not None and following == here + 1:
            if original[following] == "t":
                words[i : i + 2] = original[here : following + 1]
        elif following is None and words[i + 1] == "not" and words[i] in _CONTRACTED:
            words[i : i + 2] = _CONTRACTED[words[i]], "n't"
        elif words[i] in ("a", "an"):
            words[i] = article_for(words[i + 1])
    return words
