"""`fit`, which trains every model of the course, and the batches that it takes."""

import random
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from sentx_utils.data.corpora import Corpus
from sentx_utils.data.progress import Progress
from sentx_utils.profiles import Profile, Schedule
from sentx_utils.training.folders import trainable
from sentx_utils.training.hardware import to_device
from sentx_utils.training.harness import Harness

Network = TypeVar("Network", bound=nn.Module)


def plan_batches(lengths: Sequence[int], schedule: Schedule, seed: int) -> list[list[int]]:
    """The rows of every step. A batch holds sentences of similar length, to save padding."""
    rng, size = random.Random(seed), schedule.batch_size
    plan: list[list[int]] = []
    for _ in range(schedule.epochs):
        order = rng.sample(range(len(lengths)), len(lengths))
        epoch = []
        for start in range(0, len(order), 50 * size):  # sort 50 batches' worth at a time
            pool = sorted(order[start : start + 50 * size], key=lambda row: lengths[row])
            epoch += [pool[i : i + size] for i in range(0, len(pool), size)]
        plan += rng.sample(epoch, len(epoch))
        if schedule.max_steps is not None and len(plan) >= schedule.max_steps:
            break
    return plan[: schedule.max_steps]


def learning_rate(step: int, steps: int, peak: float) -> float:
    """A linear rise over the first tenth of the steps, then a linear fall."""
    rise = max(1, round(0.1 * steps))
    return peak * min((step + 1) / rise, (steps - step) / max(1, steps - rise))


def fit(
    model: Network,
    loss: Callable[..., dict[str, Tensor]],  # (model, batch) -> {"loss": ..., any other parts}
    make_batch: Callable[[list[int]], dict],  # row numbers -> a batch
    lengths: Sequence[int],  # of each training row
    schedule: Schedule,
    name: str = "Training",
    seed: int = 0,
    algorithm: Callable[..., torch.optim.Optimizer] | None = None,  # Adam, unless one is given
    checkpoints: Path | None = None,
) -> Network:
    """Train `model` itself, and return it. Each step's losses are then in `model.history`."""
    plan = plan_batches(lengths, schedule, seed)
    weights = [weight for weight in to_device(model).parameters() if weight.requires_grad]
    peak = schedule.learning_rate
    optimiser = algorithm(weights, peak) if algorithm else torch.optim.Adam(weights, fused=True)

    model.train()  # dropout on
    with Harness(model, optimiser, plan, name, seed, checkpoints) as harness:
        for step, rows in harness.steps():  # enumerate(plan), with progress reports
            batch = to_device(make_batch(rows)) | {"step": step}
            with harness.precision():
                losses = loss(model, batch)

            optimiser.zero_grad()  # forget the last step's gradients
            harness.backward(losses)  # losses["loss"].backward(): find this step's
            nn.utils.clip_grad_norm_(weights, 1.0)  # shorten a gradient that is longer than 1
            optimiser.param_groups[0]["lr"] = learning_rate(step, len(plan), peak)
            optimiser.step()  # move the weights
    return model.eval()  # dropout off


@dataclass(frozen=True, repr=False)
class Run:
    profile: Profile
    corpus: Corpus
    seed: int = 0
    checkpoints: Path | None = None  # from `data.resumable`, for a job that carries on after a kill

    @property
    def origin(self) -> str:
        """The data and the profile, to be named beside a table or a picture."""
        return f"{self.corpus.title}, {self.profile.name} profile"

    @property
    def options(self) -> dict[str, Any]:
        """What `fit` takes from the run."""
        return {"seed": self.seed, "checkpoints": self.checkpoints}


def inherit(network: nn.Module, parent: nn.Module) -> None:
    """Start from `parent`'s weights. Rows for new words or labels stay as they are."""
    weights = trainable(parent)
    for name, weight in trainable(network).items():
        weight.data[tuple(map(slice, weights[name].shape))] = weights[name].data


_MOST_PADDING = 64  # tokens; starting another batch costs BERT about as much on a CPU


def batches_by_length(
    lengths: Sequence[int], size: int, name: str, tight: bool = False
) -> Iterator[list[int]]:
    """For using a model: row numbers in batches of similar length, with progress reports.

    For a large model, `tight` ends a batch early rather than pad it much.
    """
    order = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    progress, done = Progress(name, len(order)), 0
    while rows := order[done : done + size]:
        if tight:
            padding = accumulate(lengths[rows[0]] - lengths[row] for row in rows)
            rows = rows[: sum(total <= _MOST_PADDING for total in padding)]
        yield rows
        done += len(rows)
        progress.update(done)
