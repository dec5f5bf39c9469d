"""The one training loop: any model, any loss, on a CPU or a GPU, resumable after a kill."""

import json
import math
import random
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, TypeVar

import torch
from accelerate import Accelerator
from accelerate.utils import AutocastKwargs, DistributedDataParallelKwargs, send_to_device
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor, nn
from torch.optim import Optimizer

from sentx_utils import hardware
from sentx_utils.errors import SentxError, require_choice
from sentx_utils.profiles import Schedule
from sentx_utils.progress import Progress, duration, note

History = list[dict[str, float]]  # one record of losses for each step
Loss = Callable[[Any, Any], Mapping[str, Tensor]]  # (model, batch) -> {"loss": ..., other parts}

CHECKPOINT_SECONDS = 60.0
WARM_UP = 0.1
_POOL = 50  # batches that are sorted by length together

T = TypeVar("T")


@dataclass(repr=False)
class Trained(Generic[T]):
    model: T
    history: History
    key: str  # names these weights in the keys of whatever is built on them
    weights: dict[str, Tensor]  # the trainable ones


def plan_batches(lengths: Sequence[int], schedule: Schedule, seed: int) -> list[list[int]]:
    """The rows of every step. A batch holds sentences of similar length, to save padding."""
    rng, size = random.Random(seed), schedule.batch_size
    plan: list[list[int]] = []
    for _ in range(schedule.epochs):
        order, epoch = rng.sample(range(len(lengths)), len(lengths)), []
        for start in range(0, len(order), _POOL * size):
            pool = sorted(order[start : start + _POOL * size], key=lengths.__getitem__)
            epoch += [pool[i : i + size] for i in range(0, len(pool), size)]
        plan += rng.sample(epoch, len(epoch))
        if schedule.max_steps is not None and len(plan) >= schedule.max_steps:
            break
    return plan[: schedule.max_steps]


def learning_rate(step: int, steps: int, peak: float) -> float:
    """A linear rise over the first tenth of the steps, then a linear fall."""
    rise = max(1, round(WARM_UP * steps))
    return peak * min((step + 1) / rise, (steps - step) / max(1, steps - rise))


def trainable(model: nn.Module) -> dict[str, Tensor]:
    """The weights that training changes, each once even if it is tied."""
    return {name: p for name, p in model.named_parameters() if p.requires_grad}


class _Objective(nn.Module):
    """Model and loss as one forward pass, so that Accelerate's wrappers cover both."""

    def __init__(self, model: nn.Module, loss: Loss) -> None:
        super().__init__()
        self.model, self.loss = model, loss

    def forward(self, batch: Any) -> Mapping[str, Tensor]:
        return self.loss(self.model, batch)


@contextmanager
def _frozen_matrices_as(model: nn.Module, dtype: torch.dtype) -> Iterator[None]:
    """Autocast would convert each frozen matrix anew at every step; convert it once instead."""
    layers = [m for m in model.modules() if isinstance(m, nn.Linear) and not m.weight.requires_grad]
    originals = [layer.weight for layer in layers]
    try:
        for layer in layers:
            layer.weight = nn.Parameter(layer.weight.to(dtype), requires_grad=False)
        yield
    finally:
        for layer, weight in zip(layers, originals, strict=True):
            layer.weight = weight


def _optimizer(name: str, weights: list[Tensor], rate: float) -> Optimizer:
    require_choice("optimizer", name, ("adam", "adabound"))
    if name == "adam":
        return torch.optim.Adam(weights, rate, fused=True)
    from pytorch_optimizer import AdaBound  # slow to import, and only `paper` uses it

    return AdaBound(weights, rate)


def train(
    model: nn.Module,
    loss: Loss,
    make_batch: Callable[[list[int]], Any],
    lengths: Sequence[int],
    schedule: Schedule,
    *,
    name: str,
    seed: int = 0,
    checkpoints: Path | None = None,
    mixed_precision: bool = False,
    optimizer: str = "adam",
) -> History:
    """Minimise `loss(model, make_batch(rows))["loss"]`; leave the model in eval mode.

    `lengths` has one entry for each training row. A batch that is a dict gains the `step`, for a
    loss with a schedule. A run that finds a checkpoint carries on from it, and ends with the
    weights that an unbroken run would have had. Under `accelerate launch`, the processes share
    each batch and average their gradients, and only the first saves checkpoints.
    """
    if not lengths:
        raise SentxError(f"{name} has nothing to train on; check the corpus and the masker.")
    plan = plan_batches(lengths, schedule, seed)
    accelerator = Accelerator(
        cpu=hardware.device().type == "cpu",
        mixed_precision=hardware.precision().replace("fp32", "no"),
        kwargs_handlers=[
            AutocastKwargs(enabled=mixed_precision),
            DistributedDataParallelKwargs(find_unused_parameters=True),  # as in an ablation
        ],
    )
    rank, processes = accelerator.process_index, accelerator.num_processes
    weights = trainable(model.to(accelerator.device))
    plain = _optimizer(optimizer, list(weights.values()), schedule.learning_rate)
    objective, stepper = accelerator.prepare(_Objective(model, loss), plain)
    checkpoint = _Checkpoint(checkpoints, weights, plain, accelerator.scaler)
    history = checkpoint.restore()
    if history:
        note(f"{name}: resuming after step {len(history)}")

    progress = Progress(name, len(plan), len(history))
    objective.train()
    with _frozen_matrices_as(model, hardware.dtype() if mixed_precision else torch.float32):
        for step in range(len(history), len(plan)):
            # Seeded at each step, so that a resumed run draws the same dropout.
            torch.manual_seed((seed * 1_000_003 + step) * processes + rank)
            stepper.param_groups[0]["lr"] = learning_rate(step, len(plan), schedule.learning_rate)
            rows = plan[step][rank::processes] or plan[step]  # a last batch may be too small
            batch = send_to_device(make_batch(rows), accelerator.device)
            losses = objective(batch | {"step": step} if isinstance(batch, dict) else batch)
            own = torch.stack([v.detach().float().to(accelerator.device) for v in losses.values()])
            means = dict(zip(losses, accelerator.reduce(own, "mean").tolist(), strict=True))
            if not math.isfinite(means["loss"]):
                raise SentxError(
                    f"{name}'s loss is not finite at step {step + 1}; "
                    "check any edit to the loss, or lower the learning rate."
                )
            accelerator.backward(losses["loss"])
            accelerator.clip_grad_norm_(weights.values(), 1.0)
            stepper.step()
            stepper.zero_grad()
            history.append({part: round(value, 4) for part, value in means.items()})
            recent = [record["loss"] for record in history[-20:]]
            progress.update(step + 1, f" steps, loss {sum(recent) / len(recent):.2f}")
            if accelerator.is_main_process:
                checkpoint.save_if_due(history)

    model.eval()
    note(f"{name}: trained for {len(plan)} steps ({duration(time.monotonic() - progress.started)})")
    return history


class _Checkpoint:
    """Weights, the moments and the history in one safetensors file: nothing is pickled."""

    def __init__(
        self, folder: Path | None, weights: dict[str, Tensor], adam: Optimizer, scaler: Any
    ) -> None:
        self.path = folder / "checkpoint.safetensors" if folder else None
        self.weights, self.adam, self.scaler = weights, adam, scaler
        self.saved = time.monotonic()

    def save_if_due(self, history: History) -> None:
        if self.path is None or time.monotonic() - self.saved < CHECKPOINT_SECONDS:
            return
        tensors = {f"weight/{name}": weight for name, weight in self.weights.items()}
        for index, state in self.adam.state_dict()["state"].items():
            tensors |= {f"adam/{index}/{name}": value for name, value in state.items()}
        extras = {
            "history": history,
            "scaler": self.scaler and self.scaler.state_dict(),
            "groups": self.adam.state_dict()["param_groups"],  # AdaBound counts its steps here
        }
        self.path.parent.mkdir(parents=True, exist_ok=True)
        draft = self.path.with_suffix(".draft")
        tensors = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
        save_file(tensors, draft, {"extras": json.dumps(extras)})
        draft.replace(self.path)
        self.saved = time.monotonic()

    def restore(self) -> History:
        if self.path is None or not self.path.exists():
            return []
        state: dict[int, dict[str, Tensor]] = {}
        for key, tensor in load_file(self.path).items():
            kind, *name = key.split("/")
            if kind == "weight":
                self.weights[name[0]].data.copy_(tensor)
            else:
                state.setdefault(int(name[0]), {})[name[1]] = tensor.clone()
        with safe_open(self.path, "pt") as file:
            extras = json.loads(file.metadata()["extras"])
        groups = extras.get("groups") or self.adam.state_dict()["param_groups"]
        self.adam.load_state_dict({"state": state, "param_groups": groups})
        if self.scaler and extras["scaler"]:
            self.scaler.load_state_dict(extras["scaler"])
        return extras["history"]
