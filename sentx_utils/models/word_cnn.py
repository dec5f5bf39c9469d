"""A CNN over whole words, with its vocabulary: sentences in, beliefs out."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from sentx_utils.data.vocabulary import Vocabulary
from sentx_utils.models.text_cnn import TextCNN
from sentx_utils.progress import batches_by_length
from sentx_utils.text import Words


@dataclass(frozen=True, repr=False)
class WordCNN:
    cnn: TextCNN
    vocabulary: Vocabulary
    labels: list[str]

    @torch.no_grad()
    def probabilities(self, sentences: Sequence[Words]) -> Tensor:
        """(sentences, labels)"""
        result, table = torch.zeros(len(sentences), len(self.labels)), self.cnn.embedding
        for rows in batches_by_length([len(words) for words in sentences], 256, "Classifying"):
            ids = self.vocabulary.encode([sentences[row] for row in rows]).to(table.weight.device)
            result[rows] = self.cnn(table(ids)).softmax(-1).cpu()
        return result

    def predict(self, sentences: Sequence[Words]) -> list[str]:
        return [self.labels[i] for i in self.probabilities(sentences).argmax(-1).tolist()]
