"""Sentences as the template VAE reads them (Wen et al., section 3.3)."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from sentx_utils.data.vocabulary import PAD, UNKNOWN, Vocabulary
from sentx_utils.errors import require_choice
from sentx_utils.text import Words, is_word

NO_ANSWER = -100  # what cross-entropy ignores


def common_first(sentences: Sequence[Words], min_count: int) -> Vocabulary:
    """Words by falling frequency, then marks and numbers: the decoder writes only a prefix."""
    counts = Counter(word for words in sentences for word in words)
    kept = (word for word, count in counts.items() if count >= min_count)
    return Vocabulary(sorted(kept, key=lambda word: (not is_word(word), -counts[word], word)))


@dataclass(frozen=True, repr=False)
class Templates:
    vocabulary: Vocabulary
    labels: list[str]
    flags: Tensor  # (vocabulary): whether the lexicon masks this word
    written: int  # the decoder chooses among the ids below this

    def encode(self, sentences: Sequence[Words], labels: Sequence[str]) -> dict[str, Tensor]:
        """A batch: `labels` (batch), `answers` (open positions), and the rest (batch, words).

        `slots` hold <neutral>, and `content` is the other words, or all if there are none.
        The decoder writes at the `open` positions; any other word comes back unchanged.
        """
        for label in set(labels):
            require_choice("label", label, self.labels)
        ids = self.vocabulary.encode(sentences)
        slots, real = self.flags[ids], ids != PAD
        content, writable = real & ~slots, (ids > UNKNOWN) & (ids < self.written)
        return {
            "ids": ids,
            "slots": slots,
            "content": torch.where(content.any(1, keepdim=True), content, real),
            "open": slots | writable,
            "answers": torch.where(writable, ids, NO_ANSWER)[slots | writable],
            "labels": torch.tensor([self.labels.index(label) for label in labels]),
        }

    def fill(self, words: Words, opened: Sequence[bool], choices: Sequence[int]) -> Words:
        """`words`, with the decoder's `choices` at the open positions."""
        written = (self.vocabulary.words[i - UNKNOWN - 1] for i in choices)
        return [next(written) if o else word for word, o in zip(words, opened, strict=False)]
