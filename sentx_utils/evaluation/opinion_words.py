"""Strong opinion words: the yardstick for masks, and for rewrites that flip only half."""

from collections import Counter
from collections.abc import Sequence

from sentx_utils.data.corpora import Corpus, Split
from sentx_utils.data.lexicons import Lexicon

STRONG_RATIO = 5


def strong_words(corpus: Corpus) -> Lexicon:
    """Lexicon words that are five times as frequent under their own label as under the others."""
    counts: dict[str, Counter[str]] = {label: Counter() for label in corpus.labels}
    for words, label in zip(corpus.train.sentences, corpus.train.labels, strict=True):
        counts[label].update(words)
    strong = {}
    for label, listed in corpus.judging_lexicon.items():
        own = counts[label]
        rest = sum((counts[other] for other in counts if other != label), Counter[str]())
        scale = own.total() / max(1, rest.total())  # the labels differ in size
        strong[label] = frozenset(
            word
            for word in listed
            if own[word] > 0 and own[word] >= STRONG_RATIO * scale * rest[word]
        )
    return strong


def mask_quality(split: Split, masks: Sequence[Sequence[int]], strong: Lexicon) -> dict[str, float]:
    """Mask size in words; the rest in per cent. A strong word counts in a sentence of its label."""
    caught = [
        i in mask
        for words, label, mask in zip(split.sentences, split.labels, masks, strict=True)
        for i, word in enumerate(words)
        if word in strong[label]
    ]
    masked = sum(map(len, masks))
    return {
        "words masked": masked / len(masks),
        "strong words caught": 100 * sum(caught) / max(1, len(caught)),
        "masks on strong words": 100 * sum(caught) / max(1, masked),
        "sentences with no mask": 100 * sum(not mask for mask in masks) / len(masks),
    }
