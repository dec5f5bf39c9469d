"""Mask the words that a classifier attends to more than average (Wu et al., section 3.2)."""

from collections.abc import Sequence

from sentx_utils.masking import Mask
from sentx_utils.models.word_classifier import WordClassifier
from sentx_utils.text import Words, is_word


class AttentionMasker:
    def __init__(self, classifier: WordClassifier, bar: float = 1.0) -> None:
        self.classifier, self.bar = classifier, bar  # the threshold, as a multiple of the mean

    def mask(self, words: Words, attention: list[float]) -> Mask:
        mean = 1 / max(1, len(words))  # the weights sum to 1
        known = self.classifier.vocabulary  # a word it never saw may be a name: leave it
        above = [i for i, a in enumerate(attention) if a > self.bar * mean or a == max(attention)]
        return [i for i in above if is_word(words[i]) and words[i] in known]

    def __call__(self, sentences: Sequence[Words], labels: Sequence[str]) -> list[Mask]:
        _, attention = self.classifier.read(sentences)
        return [self.mask(words, a) for words, a in zip(sentences, attention, strict=True)]
