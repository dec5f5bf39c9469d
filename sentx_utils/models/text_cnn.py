"""Kim's convolutional classifier, over word pieces."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sentx_utils.data.vocabulary import PAD


class TextCNN(nn.Module):
    def __init__(self, pieces: int, labels: int, width: int = 64, filters: int = 100) -> None:
        super().__init__()
        self.embedding = nn.Embedding(pieces, width, padding_idx=PAD)
        self.embedding.weight.data *= 0.01  # a piece never seen in training stays neutral
        # With no bias, a window of padding scores 0, which the ReLU makes harmless.
        self.convolutions = nn.ModuleList(
            nn.Conv1d(width, filters, size, padding=size - 1, bias=False) for size in (3, 4, 5)
        )
        self.output = nn.Sequential(nn.Dropout(0.5), nn.Linear(3 * filters, labels))

    def forward(self, vectors: Tensor) -> Tensor:
        """Word vectors, not ids: (batch, pieces, width) -> label logits (batch, labels)."""
        x = vectors.transpose(1, 2)
        found = [convolve(x).max(-1).values.relu() for convolve in self.convolutions]
        return self.output(torch.cat(found, -1))


def cnn_loss(cnn: TextCNN, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    return {"loss": F.cross_entropy(cnn(cnn.embedding(batch["ids"])), batch["labels"])}
