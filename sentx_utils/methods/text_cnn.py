"""Kim's convolutional classifier, which both papers train against."""

from collections.abc import Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sentx_utils.data.vocabulary import PAD, Vocabulary
from sentx_utils.text import Words
from sentx_utils.training import batches_by_length


class TextCNN(nn.Module):
    def __init__(self, pieces: int, labels: int, width: int = 64, filters: int = 100) -> None:
        super().__init__()
        self.embedding = nn.Embedding(pieces, width, padding_idx=PAD)
        self.embedding.weight.data *= 0.01  # a piece never seen in training stays neutral
        # Zeros are added at both ends, so that even a short sentence fills a window.
        # With no bias, a window of padding scores 0, which the ReLU makes harmless.
        self.convolutions = nn.ModuleList(
            nn.Conv1d(width, filters, size, padding=size - 1, bias=False) for size in (3, 4, 5)
        )
        self.output = nn.Sequential(nn.Dropout(0.5), nn.Linear(3 * filters, labels))

    def forward(self, vectors: Tensor) -> Tensor:
        """Word vectors, not ids: (batch, pieces, width) -> label logits (batch, labels)."""
        x = vectors.transpose(1, 2)  # Conv1d wants (batch, width, pieces)
        found = []
        for convolve in self.convolutions:
            matches = convolve(x)  # (batch, filters, places)
            found.append(matches.max(-1).values.relu())  # each filter's best: (batch, filters)
        return self.output(torch.cat(found, -1))


def cnn_loss(cnn: TextCNN, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    logits = cnn(cnn.embedding(batch["ids"]))
    return {"loss": F.cross_entropy(logits, batch["labels"])}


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
