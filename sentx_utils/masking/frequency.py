"""Mask the n-grams that are far more frequent under one label (Wu et al., Eq. 1)."""

from collections import Counter
from collections.abc import Iterator, Sequence

from sentx_utils.data.corpora import Split
from sentx_utils.masking import Mask
from sentx_utils.text import Words, is_word

Markers = dict[str, dict[str, float]]  # label -> n-gram -> salience


def ngrams(words: Words, longest: int = 4) -> Iterator[tuple[str, range]]:
    """Every run of 1 to `longest` words, with the positions that it covers."""
    for n in range(1, longest + 1):
        for start in range(len(words) - n + 1):
            yield " ".join(words[start : start + n]), range(start, start + n)


def salience(count_here: int, count_elsewhere: int, smoothing: float = 1.0) -> float:
    return (count_here + smoothing) / (count_elsewhere + smoothing)  # Eq. 1


def find_markers(train: Split, threshold: float) -> Markers:
    """For each label, the n-grams whose salience is above `threshold`."""
    counts: dict[str, Counter[str]] = {label: Counter() for label in sorted(set(train.labels))}
    for words, label in zip(train.sentences, train.labels, strict=True):
        counts[label].update(gram for gram, _ in ngrams(words))
    markers: Markers = {}
    for label, here in counts.items():
        others = [counts[other] for other in counts if other != label]
        scores = ((g, salience(n, sum(other[g] for other in others))) for g, n in here.items())
        markers[label] = {gram: score for gram, score in scores if score > threshold}
    return markers


class FrequencyMasker:
    def __init__(self, markers: Markers) -> None:
        self.markers = markers

    def mask(self, words: Words, label: str, longest: int = 4) -> Mask:
        """Only the sentence's own label's markers count. Overlapping ones merge."""
        spans = [span for gram, span in ngrams(words, longest) if gram in self.markers[label]]
        return sorted({i for span in spans for i in span if is_word(words[i])})

    def __call__(self, sentences: Sequence[Words], labels: Sequence[str]) -> list[Mask]:
        return [self.mask(words, label) for words, label in zip(sentences, labels, strict=True)]
