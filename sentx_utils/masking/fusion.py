"""Markers vetted by the classifier, with attention as the fall-back (Wu et al., Eq. 6, Alg. 1)."""

from collections.abc import Sequence

from sentx_utils.masking import Mask, Masker
from sentx_utils.masking.frequency import FrequencyMasker, Markers
from sentx_utils.models.word_classifier import WordClassifier
from sentx_utils.text import Words


def vet_markers(markers: Markers, classifier: WordClassifier, threshold: float) -> Markers:
    """Scale each salience by the classifier's belief in the n-gram alone, and filter again."""
    vetted: Markers = {}
    for label, saliences in markers.items():
        probabilities, _ = classifier.read([gram.split() for gram in saliences])
        beliefs = probabilities[:, classifier.labels.index(label)].tolist()
        scores = {g: s * p for (g, s), p in zip(saliences.items(), beliefs, strict=True)}  # Eq. 6
        vetted[label] = {gram: score for gram, score in scores.items() if score > threshold}
    return vetted


class FusionMasker:
    def __init__(self, vetted: Markers, fall_back: Masker, min_content: int = 5) -> None:
        self.frequency = FrequencyMasker(vetted)
        self.fall_back, self.min_content = fall_back, min_content

    def by_markers(self, words: Words, label: str) -> Mask:
        """The widest mask that leaves enough of the sentence; empty if there is none."""
        for longest in (4, 3, 2, 1):
            mask = self.frequency.mask(words, label, longest)
            if len(words) - len(mask) >= self.min_content:
                return mask
        return []

    def __call__(self, sentences: Sequence[Words], labels: Sequence[str]) -> list[Mask]:
        rows = zip(sentences, labels, self.fall_back(sentences, labels), strict=True)
        return [self.by_markers(words, label) or spare for words, label, spare in rows]
