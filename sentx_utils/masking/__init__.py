"""Maskers: words in, positions out."""

from collections.abc import Callable, Sequence

from sentx_utils.text import Words

Mask = list[int]  # the positions to blank out, in rising order
Masker = Callable[[Sequence[Words], Sequence[str]], list[Mask]]  # (sentences, their labels)
