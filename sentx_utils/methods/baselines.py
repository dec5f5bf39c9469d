"""Li et al.'s two baselines, which borrow words from a neighbour and train no network."""

from collections.abc import Sequence

from sentx_utils.masking import Mask
from sentx_utils.methods.retrieval import Retriever
from sentx_utils.text import Words


class RetrieveOnly:
    def __init__(self, retriever: Retriever) -> None:
        self.retriever = retriever

    def __call__(
        self, sentences: Sequence[Words], sources: Sequence[str], targets: Sequence[str]
    ) -> list[Words]:
        found = self.retriever.neighbours(sentences, sources, targets)
        return [list(neighbour) for _, neighbour, _ in found]


def slots(mask: Mask) -> list[slice]:
    """Runs of adjacent positions: [1, 2, 5] -> [1:3, 5:6]."""
    starts = [i for i in mask if i - 1 not in mask]
    stops = [i + 1 for i in mask if i + 1 not in mask]
    return [slice(start, stop) for start, stop in zip(starts, stops, strict=True)]


def fill_slots(words: Words, mask: Mask, neighbour: Words, neighbour_mask: Mask) -> Words:
    """The neighbour's markers, in order, in the sentence's slots. A slot left over is emptied."""
    markers = [neighbour[slot] for slot in slots(neighbour_mask)]
    output = list(words)
    for n, slot in reversed(list(enumerate(slots(mask)))):  # backwards, so positions hold
        output[slot] = markers[n] if n < len(markers) else []
    return output


class TemplateBased:
    def __init__(self, retriever: Retriever) -> None:
        self.retriever = retriever

    def __call__(
        self, sentences: Sequence[Words], sources: Sequence[str], targets: Sequence[str]
    ) -> list[Words]:
        found = self.retriever.neighbours(sentences, sources, targets)
        return [fill_slots(words, *rest) for words, rest in zip(sentences, found, strict=True)]
