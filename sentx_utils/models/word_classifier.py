"""A trained attention classifier with its vocabulary and label names: sentences go straight in."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn

from sentx_utils.data.corpora import Split
from sentx_utils.data.vocabulary import Vocabulary
from sentx_utils.progress import batches_by_length
from sentx_utils.text import Words


@dataclass(repr=False)
class WordClassifier:
    model: nn.Module
    vocabulary: Vocabulary
    labels: list[str]

    @torch.no_grad()
    def read(self, sentences: Sequence[Words]) -> tuple[Tensor, list[list[float]]]:
        """Label probabilities (sentences, labels), and each sentence's attention weights."""
        device = next(self.model.parameters()).device
        probabilities = torch.zeros(len(sentences), len(self.labels))
        attention: list[list[float]] = [[] for _ in sentences]
        for rows in batches_by_length([len(words) for words in sentences], 512, "Classifying"):
            logits, a = self.model(self.vocabulary.encode([sentences[i] for i in rows]).to(device))
            probabilities[rows] = logits.softmax(-1).cpu()
            for row, weights in zip(rows, a.tolist(), strict=True):
                attention[row] = weights[: len(sentences[row])]
        return probabilities, attention

    def predict(self, sentences: Sequence[Words]) -> list[str]:
        return [self.labels[i] for i in self.read(sentences)[0].argmax(-1).tolist()]

    def accuracy(self, split: Split) -> float:
        pairs = zip(self.predict(split.sentences), split.labels, strict=True)
        return 100 * sum(guess == label for guess, label in pairs) / len(split)
