"""Fit the checker to the end, on the states of an encoder that has stopped learning.

One pass of small steps leaves this one layer far from its best, and most of all for what is broken.
"""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence

from sentx_utils.methods.rewriter import PADDING, Example, Rewriter, make_batch, pooled
from sentx_utils.training import batches_by_length, hardware

PENALTY = 0.02  # on the weights' squared change, for features of unit spread
Row = dict[str, Tensor]


@torch.no_grad()
def encoded(rewriter: Rewriter, examples: Sequence[Example]) -> list[Row]:
    found = []
    lengths = [len(rewriter.tokenizer.tokenize(e.request.text)) for e in examples]
    for rows in batches_by_length(lengths, 32, "Encoding", tight=True):
        batch = make_batch(rewriter.tokenizer, [examples[row] for row in rows])
        states = rewriter.model.read(hardware.to_device(batch["ids"]))[0].float().cpu()
        for n, real in enumerate(batch["ids"] != PADDING):
            own = {"states": states[n, real], "touched": batch["touched"][n, real]}
            found.append(own | {name: batch[name][n] for name in ("verdicts", "answered")})
    return found


def fitted(checker: nn.Linear, rows: Sequence[Row], penalty: float = PENALTY) -> dict[str, Tensor]:
    """The weights under which checking and marking, with the penalty, are least."""
    states, touched = (torch.cat([row[name] for row in rows]) for name in ("states", "touched"))
    known = torch.cat([row["answered"].expand(len(row["states"])) for row in rows])
    verdicts = torch.stack([row["verdicts"] for row in rows])
    numbers = torch.arange(len(states)).split([len(row["states"]) for row in rows])
    places = pad_sequence(list(numbers), batch_first=True, padding_value=-1)
    weight, bias = checker.weight.detach().cpu(), checker.bias.detach().cpu()
    before, mean, spread = F.linear(states, weight, bias), states.mean(0), states.std(0)
    states = (states - mean) / spread
    change, shift = (torch.zeros_like(one, requires_grad=True) for one in (weight, bias))
    optimiser = torch.optim.LBFGS([change, shift], max_iter=80, line_search_fn="strong_wolfe")

    def loss() -> Any:
        optimiser.zero_grad()
        by_piece = before + F.linear(states, change, shift)
        texts = pooled(by_piece[places], places >= 0)
        checking = F.binary_cross_entropy_with_logits(texts, verdicts)
        marking = F.binary_cross_entropy_with_logits(by_piece[known, 0], touched[known])
        (total := checking + marking + penalty * change.square().sum()).backward()
        return total

    optimiser.step(loss)
    step = change.detach() / spread
    return {"weight": weight + step, "bias": bias + shift.detach() - step @ mean}
