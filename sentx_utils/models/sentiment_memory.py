"""A vector for "an opinion of this label that suits this sentence" (Wen et al., Eq. 2)."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional as F


class SentimentMemory(nn.Module):
    matrices: Tensor
    length: Tensor

    def __init__(self, opinions: Sequence[Tensor], rescale: bool = True) -> None:
        """`opinions` holds the vectors of each label's lexicon words: (words, width)."""
        super().__init__()
        self.rescale = rescale
        matrices = [F.normalize(sent).T @ sent / len(sent) for sent in opinions]  # the sum over j
        self.register_buffer("matrices", torch.stack(matrices))  # (labels, width, width)
        self.register_buffer("length", torch.cat(list(opinions)).norm(dim=-1).mean())

    def forward(self, vectors: Tensor, content: Tensor, labels: Tensor) -> Tensor:
        """(batch, words, width), of which `content` marks the t_i -> (batch, width)."""
        units = F.normalize(vectors, dim=-1) * content[..., None]
        context = units.sum(1) / content.sum(1, keepdim=True)  # the sum over i
        rep = (context @ self.matrices)[labels, range(len(labels))]  # Eq. 2
        return F.normalize(rep) * self.length if self.rescale else rep
