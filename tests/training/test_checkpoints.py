"""A stopped job ends with an unbroken one's weights, and is never taken for another."""

import shutil
import signal
import subprocess
import sys
from pathlib import Path
from unittest import mock

import pytest
import torch
from pytorch_optimizer import AdaBound

from sentx_utils import SentxError, data
from sentx_utils.data import resumable
from sentx_utils.profiles import Schedule
from sentx_utils.training import fit, harness

SCHEDULE = Schedule(epochs=3, max_steps=None, batch_size=4, learning_rate=0.05)  # 30 steps
X = torch.randn(40, 3, generator=torch.Generator().manual_seed(0))


@pytest.fixture(autouse=True)
def interruptible(empty_home):
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, previous)


def toy(checkpoints=None, stop_at=None, number=signal.SIGINT, aim=1.0, algorithm=None):
    """(the steps taken, the outcome) of a run with dropout that may get a signal."""
    torch.manual_seed(0)
    layers = torch.nn.Linear(3, 8), torch.nn.BatchNorm1d(8), torch.nn.Dropout()
    model, calls = torch.nn.Sequential(*layers, torch.nn.Linear(8, 1)), []

    def loss(model, batch):
        calls.append(1)
        if len(calls) == stop_at:
            signal.raise_signal(number)
        return {"loss": (model(batch["x"]) - aim * batch["x"][:, :1]).square().mean()}

    options = {"algorithm": algorithm, "checkpoints": checkpoints}
    fit(model, loss, lambda rows: {"x": X[rows]}, [1] * 40, SCHEDULE, "Toy", **options)
    weights = [tensor.tolist() for tensor in model.state_dict().values()]
    return len(calls), (weights, model.history, torch.rand(1).item())


def interrupt(job="job", **options):
    with pytest.raises(KeyboardInterrupt), resumable(job) as checkpoints:
        toy(checkpoints, stop_at=7, **options)


@pytest.mark.parametrize("algorithm", [None, AdaBound])
def test_an_interrupt_loses_no_step_and_a_finished_job_leaves_nothing(empty_home, algorithm):
    interrupt(algorithm=algorithm)
    with resumable("job") as checkpoints:
        assert toy(checkpoints, algorithm=algorithm) == (23, toy(algorithm=algorithm)[1])
    assert list((empty_home / "checkpoints").iterdir()) == []


@pytest.mark.parametrize(("number", "seconds", "left"), [("SIGKILL", 0, 18), ("SIGTERM", 60, 17)])
def test_a_killed_process_is_carried_on_from(tmp_path, number, seconds, left):
    code = f"""from test_checkpoints import *
harness.CHECKPOINT_SECONDS = {seconds}
toy(Path(sys.argv[1]), stop_at=13, number=signal.{number})"""
    command = [sys.executable, "-c", code, tmp_path / "first"]
    (tmp_path / "first").mkdir()
    done = subprocess.run(command, cwd=Path(__file__).parent, timeout=600)
    assert done.returncode == -getattr(signal, number)
    assert toy(tmp_path / "second") == (left, toy()[1])


def test_trainings_that_start_alike_keep_their_own_checkpoints():
    with pytest.raises(KeyboardInterrupt), resumable("sweep") as checkpoints:
        toy(checkpoints, aim=1.0)
        toy(checkpoints, aim=2.0, stop_at=7)
    with resumable("sweep") as checkpoints:
        found = [toy(checkpoints, aim=aim) for aim in (1.0, 2.0, 3.0)]
    assert found == [(left, toy(aim=aim)[1]) for left, aim in ((0, 1.0), (23, 2.0), (30, 3.0))]


def test_another_job_or_a_changed_package_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr(data, "PACKAGE", tmp_path / "package")
    data.PACKAGE.mkdir()
    (data.PACKAGE / "model.py").write_text("SHARE = 0.4")
    interrupt()
    with resumable("another job") as checkpoints:
        assert toy(checkpoints)[0] == 30
    (data.PACKAGE / "model.py").write_text("SHARE = 0.9")
    with resumable("job") as checkpoints:
        assert toy(checkpoints)[0] == 30


@pytest.mark.parametrize("harm", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-1] + b"\x11"])
def test_a_damaged_checkpoint_is_not_used(empty_home, harm):
    interrupt()
    (path,) = empty_home.rglob("*.safetensors")
    path.write_bytes(harm(path.read_bytes()))
    with resumable("job") as checkpoints:
        assert toy(checkpoints) == toy()


def test_a_full_or_unwritable_home_is_named_before_training(empty_home):
    full = mock.patch("shutil.disk_usage", return_value=mock.Mock(free=8))
    with full, pytest.raises(SentxError, match="MB are free.*set SENTX_HOME"), resumable(1) as here:
        toy(here, stop_at=1)
    shutil.rmtree(empty_home)
    empty_home.touch()  # permissions would not stop root
    unwritable = pytest.raises(SentxError, match=r"Cannot write to .*home \(.*set SENTX_HOME")
    with unwritable, resumable(1) as here:
        toy(here, stop_at=1)


@pytest.mark.parametrize(
    ("megabytes", "took", "wait"), [(15, 0.1, 60), (1320, 0.1, 792), (15, 15, 300)]
)
def test_checkpoints_are_spaced_by_what_they_cost(megabytes, took, wait):
    checkpoint = mock.Mock(size=megabytes * 1e6, saved=0, took=took)
    with mock.patch("time.monotonic", side_effect=[wait - 1, wait + 1]):
        assert [harness.Checkpoint.is_due(checkpoint) for _ in range(2)] == [False, True]
