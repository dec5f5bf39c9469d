"""The simplest language model: how often each word follows each other word."""

import math
from collections import Counter
from collections.abc import Container, Iterable, Mapping
from functools import lru_cache
from itertools import pairwise

from sentx_utils.text import Words

EDGE, RARE = "<edge>", "<rare>"  # either end of a sentence; any word outside the vocabulary


def count_pairs(sentences: Iterable[Words], known: Container[str]) -> Counter[tuple[str, str]]:
    marked = ([EDGE, *(w if w in known else RARE for w in words), EDGE] for words in sentences)
    return Counter(pair for words in marked for pair in pairwise(words))


class WordPairs:
    def __init__(self, counts: Mapping[tuple[str, str], int], discount: float = 0.8) -> None:
        self.counts, self.discount = counts, discount
        self.seen: Counter[str] = Counter()
        for (left, _), count in counts.items():
            self.seen[left] += count
        self.leads = Counter(left for left, _ in counts)  # how many different words follow it
        self.follows = Counter(right for _, right in counts)  # how many different words it follows
        self._surprise = lru_cache(100_000)(lambda pair: -math.log(self.probability(*pair)))

    def probability(self, left: str, right: str) -> float:
        """Each pair gives up a little of its count, to be shared among words that go anywhere."""
        anywhere = max(1, self.follows[right]) / len(self.counts)
        if left not in self.seen:
            return anywhere
        own = max(0, self.counts.get((left, right), 0) - self.discount)
        return (own + self.discount * self.leads[left] * anywhere) / self.seen[left]

    def surprises(self, words: Words) -> list[float]:
        """-log p(word | the word before it), for each word and for the sentence's end."""
        marked = [EDGE, *(word if word in self.seen else RARE for word in words), EDGE]
        return [self._surprise(pair) for pair in pairwise(marked)]
