"""Methods: sentences in, sentences out."""

from collections.abc import Callable, Sequence

from sentx_utils.text import Words

# (sentences, their labels, the labels they should get) -> rewrites
Method = Callable[[Sequence[Words], Sequence[str], Sequence[str]], list[Words]]
