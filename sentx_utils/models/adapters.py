"""Low-rank adapters (LoRA; Hu et al. 2021): fine-tune a large model by training 1% of it."""

import torch
from torch import Tensor, nn


class Adapter(nn.Module):
    """A frozen linear layer plus a trainable correction of low rank: W x + up(down(x))."""

    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(frozen.in_features, rank) / frozen.in_features**0.5)
        self.up = nn.Parameter(torch.zeros(rank, frozen.out_features))  # no correction at first

    def forward(self, x: Tensor) -> Tensor:
        rows = x.flatten(0, -2)  # (batch * pieces, in)
        y = self.frozen(rows)
        y.addmm_(rows @ self.down, self.up.to(y.dtype))  # y += (rows @ down) @ up, with no copy
        return y.unflatten(0, x.shape[:-1])


def add_adapters(model: nn.Module, rank: int) -> None:
    """Freeze an AC-MLM but for its attribute embeddings, and adapt each of its inner layers."""
    for name, weight in model.named_parameters():
        weight.requires_grad = "token_type_embeddings" in name
    for module in list(model.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear) and name != "decoder":  # that one is the word table
                setattr(module, name, Adapter(child, rank))
        if isinstance(module, nn.Dropout):
            module.p = 0.0  # so few weights, trained so briefly, do not overfit


@torch.no_grad()
def merge_adapters(model: nn.Module) -> None:
    """Fold each correction into its matrix: the same outputs for less work, for use alone."""
    for module in list(model.modules()):
        for name, child in module.named_children():
            if isinstance(child, Adapter):
                weight = child.frozen.weight.addmm(child.up.T, child.down.T)
                child.frozen.weight = nn.Parameter(weight, requires_grad=False)
                setattr(module, name, child.frozen)
