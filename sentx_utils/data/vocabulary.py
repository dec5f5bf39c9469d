"""Words to numbers, for the models that learn their own word vectors."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor

from sentx_utils.text import Words

PAD, UNKNOWN = 0, 1


def pad(rows: Sequence[Sequence[int]], value: int = PAD) -> Tensor:
    """Rows of unequal length as one (batch, longest) tensor, at least one column wide."""
    width = max(1, *map(len, rows))
    padded = [[*row, *[value] * (width - len(row))] for row in rows]
    return torch.from_numpy(np.array(padded, np.int64))  # several times as fast as torch.tensor


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.ids = {word: i for i, word in enumerate(self.words, UNKNOWN + 1)}

    @classmethod
    def of(cls, sentences: Iterable[Words], min_count: int = 2) -> "Vocabulary":
        counts = Counter(word for words in sentences for word in words)
        return cls(sorted(word for word, count in counts.items() if count >= min_count))

    def after(self, first: "Vocabulary") -> "Vocabulary":
        """These words added to `first`, whose own words keep their ids."""
        return Vocabulary([*first.words, *(word for word in self.words if word not in first)])

    def __len__(self) -> int:
        return len(self.words) + UNKNOWN + 1

    def __contains__(self, word: str) -> bool:
        return word in self.ids

    def encode(self, sentences: Sequence[Words]) -> Tensor:
        """(batch, longest) ids. An empty sentence counts as one unknown word."""
        return pad([[self.ids.get(w, UNKNOWN) for w in words] or [UNKNOWN] for words in sentences])
