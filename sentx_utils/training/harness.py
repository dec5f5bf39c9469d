"""What `fit` keeps out of the reader's way: progress, precision, checkpoints and several GPUs."""

import json
import math
import os
import signal
import threading
import time
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from itertools import count
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import load
from torch import Tensor, nn
from torch.optim import Optimizer

from sentx_utils.data import RESUME, plain_key, require_room, written_whole
from sentx_utils.data.progress import Progress, duration, note
from sentx_utils.errors import SentxError
from sentx_utils.training import hardware
from sentx_utils.training.folders import digest, serialize, trainable

FIRST_SCALE = 1024.0  # torch's own, 65,536, overflows and so skips a short run's first steps
CHECKPOINT_SECONDS = 60.0  # between cheap checkpoints; a costlier one waits longer in proportion
CHEAP_BYTES, CHEAP_SECONDS = 100e6, 3.0


class Harness:
    """Around one training. A run that finds a checkpoint ends with an unbroken run's weights.

    Under `accelerate launch`, the processes share each batch and average their gradients.
    """

    def __init__(
        self,
        model: nn.Module,
        optimiser: Optimizer,
        plan: list[list[int]],
        name: str,
        seed: int = 0,
        checkpoints: Path | None = None,
    ) -> None:
        if not plan:
            raise SentxError(f"{name} has nothing to train on; check the corpus and the masker.")
        self.model, self.optimiser, self.plan = model, optimiser, plan
        self.name, self.seed = name, seed
        self.rank, self.processes = hardware.processes()
        # Only a pretrained network gains from 16 bits. Under autocast, cuDNN runs a recurrent
        # one in fp16 even when bf16 is asked for, and its gradients would go unscaled.
        pretrained = any(type(m).__module__.startswith("transformers") for m in model.modules())
        recurrent = any(isinstance(m, nn.RNNBase) for m in model.modules())
        self.dtype = hardware.dtype() if pretrained and not recurrent else torch.float32
        # In fp16 a small gradient would round to zero, so the loss is scaled up for `backward`.
        kind, fp16 = hardware.device().type, self.dtype == torch.float16
        self.scaler = torch.amp.GradScaler(kind, FIRST_SCALE, enabled=fp16)
        for weight in trainable(model).values() if self.processes > 1 else ():
            torch.distributed.broadcast(weight.data, src=0)  # in case the model had no seed
        self.checkpoint, self.history = None, []
        if folder := checkpoints or os.environ.get(RESUME):
            self.checkpoint = Checkpoint(Path(folder), self)
            self.history = self.checkpoint.restore()
        vars(model)["history"] = self.history
        self.held: list[int] = []  # signals that wait for the end of a step
        self.undo = ExitStack()

    def __enter__(self) -> "Harness":
        for layer in self.model.modules() if self.dtype != torch.float32 else ():
            # Autocast would convert each frozen matrix anew at every step.
            if isinstance(layer, nn.Linear) and not layer.weight.requires_grad:
                self.undo.callback(setattr, layer, "weight", layer.weight)
                layer.weight = nn.Parameter(layer.weight.to(self.dtype), requires_grad=False)
        if self.checkpoint and threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                handler = signal.signal(number, lambda got, _: self.held.append(got))
                self.undo.callback(signal.signal, number, handler)
        return self

    def __exit__(self, *_: object) -> None:
        self.undo.close()
        self.model.zero_grad()
        self.model.eval()
        if self.held:
            signal.raise_signal(self.held[0])
            raise KeyboardInterrupt  # the training is unfinished, even if the signal is ignored

    def steps(self) -> Iterator[tuple[int, list[int]]]:
        """Each step that is still to take, with this process's share of its rows."""
        first, total = len(self.history), len(self.plan)
        if first:
            note(f"{self.name}: resuming after step {first}")
        progress = Progress(self.name, total, first)
        for step in range(first, total):
            # Seeded at each step, so that a resumed run draws the same dropout.
            torch.manual_seed((self.seed * 1_000_003 + step) * self.processes + self.rank)
            rows = self.plan[step]
            yield step, rows[self.rank :: self.processes] or rows  # a last batch may be too small
            recent = [record["loss"] for record in self.history[-20:]]
            progress.update(step + 1, f" steps, loss {sum(recent) / len(recent):.2f}")
            stopping = self._is_stopping()
            if self.checkpoint and (stopping or step + 1 == total or self.checkpoint.is_due()):
                self.checkpoint.save()
            if stopping:
                note(f"{self.name}: saved after step {step + 1}")
                return
        torch.manual_seed(self.seed * 1_000_003 + total)  # and so does whatever comes next
        took = duration(time.monotonic() - progress.started)
        note(f"{self.name}: trained for {total} step{'s' * (total > 1)} ({took})")

    def precision(self) -> torch.autocast:
        if self.dtype == torch.float32:
            return torch.autocast(hardware.device().type, enabled=False)
        return hardware.autocast()

    def backward(self, losses: Any) -> None:
        """Record the step's losses, and leave the gradients of "loss" on the weights."""
        losses = _checked(losses, self.name)
        own = torch.stack([v.detach().float().to(hardware.device()) for v in losses.values()])
        means = dict(zip(losses, self._mean(own).tolist(), strict=True))
        if not math.isfinite(means["loss"]):
            raise SentxError(
                f"{self.name}'s loss is not finite at step {len(self.history) + 1}; "
                "check any edit to the loss, or lower the learning rate."
            )
        self.history.append({part: round(value, 4) for part, value in means.items()})
        self.scaler.scale(losses["loss"]).backward()
        if self.processes > 1:
            weights = list(trainable(self.model).values())
            grads = [torch.zeros_like(w) if w.grad is None else w.grad for w in weights]
            shared = self._mean(nn.utils.parameters_to_vector(grads))
            for weight, grad in zip(weights, shared.split([*map(torch.numel, grads)]), strict=True):
                weight.grad = grad.view_as(weight)
        if self.scaler.is_enabled():
            scale = self.scaler.get_scale()
            self.scaler.unscale_(self.optimiser)
            self.scaler.update()
            if self.scaler.get_scale() < scale:  # it overflowed; with no gradient, nothing moves
                self.optimiser.zero_grad()

    def _is_stopping(self) -> bool:
        """A signal reaches each process at its own time, and all must stop after the same step."""
        if self.processes > 1 and self._mean(hardware.to_device(torch.tensor(len(self.held)))):
            self.held.append(signal.SIGINT)
        return bool(self.held)

    def _mean(self, own: Tensor) -> Tensor:
        """Over the processes."""
        if self.processes > 1:
            torch.distributed.all_reduce(own)
        return own / self.processes


def _checked(losses: Any, name: str) -> dict[str, Tensor]:
    """What a loss returned, or a message that names the slip in it."""
    if not isinstance(losses, Mapping) or "loss" not in losses:
        got = f"only {list(losses)}" if isinstance(losses, Mapping) else type(losses).__name__
        raise SentxError(f'{name}\'s loss returned {got}; return a dict with a "loss" key.')
    for part, value in losses.items():
        if not isinstance(value, Tensor | int | float) or torch.as_tensor(value).numel() != 1:
            is_tensor = isinstance(value, Tensor)
            got = f"of shape {tuple(value.shape)}" if is_tensor else type(value).__name__
            raise SentxError(f"{name}'s {part!r} is {got}, not one number; take its mean.")
    if not getattr(losses["loss"], "requires_grad", False):
        raise SentxError(f"{name}'s loss has no gradient; remove any .item() or .detach() from it.")
    return {part: torch.as_tensor(value).reshape(()) for part, value in losses.items()}


class Checkpoint:
    """A training's weights, its optimiser's state and its history, in one file. No pickles."""

    def __init__(self, attempt: Path, harness: Harness) -> None:
        """`attempt` comes from `data.resumable`. The file is beside it, where the next finds it."""
        self.harness = harness
        self.weights = trainable(harness.model) | dict(harness.model.named_buffers())
        self.size = 3 * sum(w.nbytes for w in self.weights.values())  # with Adam's two moments
        # Trainings that start alike, as in a sweep, are told apart by their turn in this attempt.
        start = plain_key(harness.name, harness.plan, digest(trainable(harness.model)))
        turn = next(n for n in count() if not (attempt / f"{start}-{n}.{harness.rank}").exists())
        require_room(attempt / "probe", self.size)
        (attempt / f"{start}-{turn}.{harness.rank}").touch()
        self.path = attempt.parent / f"{start}-{turn}.safetensors"
        self.saved, self.took = time.monotonic(), 0.0

    def is_due(self) -> bool:
        cost = max(1, self.size / CHEAP_BYTES, self.took / CHEAP_SECONDS)
        return time.monotonic() - self.saved >= CHECKPOINT_SECONDS * cost

    def save(self) -> None:
        started, harness = time.monotonic(), self.harness
        if harness.rank > 0:
            return
        optimiser = harness.optimiser.state_dict()
        tensors = {f"weight/{name}": weight for name, weight in self.weights.items()}
        if len(harness.history) < len(harness.plan):
            for index, state in optimiser["state"].items():
                tensors |= {f"optimiser/{index}/{name}": value for name, value in state.items()}
        extras = {
            "history": harness.history,
            "scaler": harness.scaler.state_dict(),
            "groups": optimiser["param_groups"],  # AdaBound counts its steps here
            "digest": digest(tensors),
        }
        with written_whole(self.path) as draft:
            draft.write_bytes(serialize(tensors, {"extras": json.dumps(extras)}))
        self.saved = time.monotonic()
        self.took = self.saved - started

    def restore(self) -> list[dict[str, float]]:
        """The history so far, which is empty if there is no checkpoint to carry on from."""
        if not self.path.exists():
            return []
        try:
            tensors = load(self.path.read_bytes())
            with safe_open(self.path, "pt") as file:
                extras = json.loads(file.metadata()["extras"])
            if extras["digest"] != digest(tensors):
                raise ValueError("digest")
        except (SafetensorError, ValueError, KeyError, TypeError):
            note(f"{self.harness.name}: its checkpoint is damaged, so training starts again")
            return []
        state: dict[int, dict[str, Tensor]] = {}
        for key, tensor in tensors.items():
            kind, *name = key.split("/")
            if kind == "weight":
                self.weights[name[0]].data.copy_(tensor)
            else:
                state.setdefault(int(name[0]), {})[name[1]] = tensor.clone()
        self.harness.optimiser.load_state_dict({"state": state, "param_groups": extras["groups"]})
        if extras["scaler"]:
            self.harness.scaler.load_state_dict(extras["scaler"])
        return extras["history"]
