"""Frozen linear layers that multiply in 8 bits, both ways, which trains faster on an x86 CPU.

Rounding is coarse where a few numbers dwarf the rest. So each input feature is first centred and
scaled, with the weights making up for it (Xiao et al. 2023), and each row gets its own scale.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from sentx_utils.methods.mask_and_infill import Adapter


def _packed(weight: Tensor) -> Any:
    scales = weight.abs().amax(1).clamp_min(1e-8) / 127
    zeros = torch.zeros(len(weight), dtype=torch.long)
    rounded = torch.quantize_per_channel(weight.contiguous(), scales, zeros, 0, torch.qint8)
    return torch.ops.quantized.linear_prepack(rounded, None)


def _times(x: Tensor, packed: Any) -> Tensor:
    sizes = x.abs().amax(-1, keepdim=True).clamp_min_(1e-20)
    return torch.ops.quantized.linear_dynamic(x / sizes, packed, True).mul_(sizes)


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, x: Tensor, layer: "EightBits") -> Tensor:
        ctx.layer = layer
        y = _times(torch.addcmul(layer.shift, x, layer.scale), layer.ahead).add_(layer.bias)
        y[:, :2] = layer.exact(x[:, :2].contiguous())  # rounding spoils BART's first places
        return y

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor) -> tuple[Tensor, None]:
        return _times(gradients[0], ctx.layer.back), None


class EightBits(nn.Module):
    def __init__(self, layer: nn.Linear, inputs: Tensor) -> None:
        super().__init__()
        mean, spread = inputs.mean(0), inputs.std(0)
        self.scale = (layer.weight.std(0) / spread.clamp_min(spread.median())).sqrt()
        self.exact, self.shift, self.bias = layer, -mean * self.scale, layer(mean)
        self.ahead, self.back = _packed(layer.weight / self.scale), _packed(layer.weight.T)

    def forward(self, x: Tensor) -> Tensor:
        return _Product.apply(x, self)


@torch.no_grad()
def use_eight_bits(model: nn.Module, run: Callable[[], object]) -> None:
    """Replace each adapter's frozen layer, scaled for the inputs that it gets during `run()`."""
    seen: dict[Any, Tensor] = {}
    hooks = [
        one.register_forward_pre_hook(lambda own, x: seen.update({own: x[0].flatten(0, -2)}))
        for one in model.modules()
        if isinstance(one, Adapter)
    ]
    run()
    for hook in hooks:
        hook.remove()
    for adapter, inputs in seen.items():
        adapter.frozen = EightBits(adapter.frozen, inputs)
