"""How much of a score is the luck of which sentences are in the test set."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

RESAMPLES = 1000


@dataclass(frozen=True)
class Measure:
    """A score that is a function of sums over the sentences."""

    counts: np.ndarray  # (sentences, k)
    combine: Callable[[Any], float]  # the k sums -> the score

    @property
    def value(self) -> float:
        return float(self.combine(self.counts.sum(0)))

    def resampled(self) -> np.ndarray:
        """The score on test sets drawn with replacement: the same sets for every system."""
        return np.array([self.combine(times @ self.counts) for times in _draws(len(self.counts))])


def _draws(size: int) -> Iterator[np.ndarray]:
    rng = np.random.default_rng(0)
    for _ in range(RESAMPLES):
        yield np.bincount(rng.integers(size, size=size), minlength=size)


def interval(measure: Measure) -> tuple[float, float]:
    """The middle 95% of the resampled scores."""
    low, high = np.percentile(measure.resampled(), [2.5, 97.5])
    return float(low), float(high)


def paired_test(first: Measure, second: Measure) -> float:
    """The two-sided p-value of the gap between two systems' scores on the same sentences."""
    gap = first.value - second.value
    luck = first.resampled() - second.resampled() - gap
    return float((1 + (abs(luck) >= abs(gap)).sum()) / (1 + RESAMPLES))
