"""Mask every word whose stem is in a list of opinion words (Wen et al., section 3.3)."""

from collections.abc import Sequence
from functools import cache

from nltk.stem import PorterStemmer

from sentx_utils.data.lexicons import Lexicon
from sentx_utils.masking import Mask
from sentx_utils.text import Words, is_word


class LexiconMasker:
    def __init__(self, lexicon: Lexicon) -> None:
        self.stem = cache(PorterStemmer().stem)
        self.stems = {self.stem(word) for words in lexicon.values() for word in words}

    def __call__(self, sentences: Sequence[Words], labels: Sequence[str]) -> list[Mask]:
        """Opinion words of every label are masked, so `labels` is not needed."""
        return [
            [i for i, word in enumerate(words) if is_word(word) and self.stem(word) in self.stems]
            for words in sentences
        ]
