"""Training examples made from plain sentences: gaps for the filler, and damage for the critic."""

import random
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence

from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

from sentx_utils.text import Words, is_word

GAP, NOTHING = " <gap> ", ""  # the spaces tell it from any token of a user's text
HELPERS = frozenset(  # what may stand before the opinion word in a phrase
    {"do", "does", "did", "would", "will", "can", "could", "not", "no", "never", "be"}
    | {"a", "an", "the", "very", "so", "too", "really", "highly", "definitely"}
)
SMALL_WORDS = ENGLISH_STOP_WORDS | HELPERS
LONGEST_PHRASE = 3


def common_phrases(sentences: Iterable[Words], opinions: Container[str], count: int) -> list[str]:
    """The commonest runs of two or three words that end in an opinion and name no topic."""
    found: Counter[str] = Counter()
    for words in sentences:
        for last in (i for i, word in enumerate(words) if word in opinions):
            for first in range(last - 1, max(-1, last - LONGEST_PHRASE), -1):
                if words[first] not in HELPERS:
                    break
                found[" ".join(words[first : last + 1])] += 1
    return [phrase for phrase, seen in found.most_common(count) if seen > 2]


def punch_gaps(
    words: Words, opinions: Container[str], answers: Container[str], rng: random.Random
) -> tuple[Words, list[str]]:
    """The sentence with a few gaps, no two of them touching, and what each gap hides."""
    strong = [i for i, word in enumerate(words) if word in opinions]
    wanted = []  # (start, end); a span with no words in it is a gap that hides NOTHING
    for i in rng.sample(strong, min(len(strong), rng.choice((1, 2)))):
        size = rng.choice((1, 2, 2, 3))
        is_phrase = i >= size - 1 and " ".join(words[i - size + 1 : i + 1]) in answers
        wanted.append((i - size + 1 if is_phrase else i, i + 1))
    empty = rng.choice(strong) if strong and rng.random() < 0.5 else rng.randrange(len(words))
    if rng.random() < 0.7:
        wanted.insert(0 if rng.random() < 0.25 else len(wanted), (empty, empty))
    wanted += [(i, i + 1) for i in rng.sample(range(len(words)), 1 + len(words) // 16)]

    spans: list[tuple[int, int]] = []
    for start, end in wanted:
        apart = all(end < other_start or other_end < start for other_start, other_end in spans)
        if apart and " ".join(words[start:end]) in answers:
            spans.append((start, end))
    gapped = list(words)
    for start, end in sorted(spans, reverse=True):
        gapped[start:end] = [GAP]
    return gapped, [" ".join(words[start:end]) for start, end in sorted(spans)]


def damage(
    words: Words, label: str, opinions: Mapping[str, Sequence[str]], rng: random.Random
) -> Words:
    """The sentence after one careless edit, of the kinds that a search is tempted by.

    `opinions` lists each label's opinion words, a common word many times.
    """
    places = [i for i, word in enumerate(words) if is_word(word)] or [0]
    own = [i for i in places if words[i] in opinions[label]]
    foreign = rng.choice(opinions[rng.choice([other for other in opinions if other != label])])
    any_opinion = rng.choice([foreign, rng.choice(opinions[label]), "not"])
    i, kind = rng.choice(places), rng.random()
    if len(own) > 1 and kind < 0.4:  # half a flip
        i = rng.choice(own)
        return [*words[:i], foreign, *words[i + 1 :]]
    size, put = rng.choice([(1, []), (2, []), (0, [any_opinion]), (1, [any_opinion])])
    return [*words[:i], *put, *words[i + size :]] or [foreign]
