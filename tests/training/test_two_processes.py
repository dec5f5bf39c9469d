"""The training loop under `accelerate launch`, with two CPU processes on loopback."""

import json
import os
import socket
import subprocess
import sys

import pytest
from notebook_tools import flipped, printed, rows
from publish_notebooks import ROOT

from sentx_utils.commands.run import find_notebook, run_notebook

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback")

TOY = """
import json, os, pathlib, sys, torch
from sentx_utils.training import folders, loop
from sentx_utils.profiles import Schedule
from sentx_utils.training.cache import load_or_train

folders.CHECKPOINT_SECONDS = 0
torch.manual_seed(0)
x, model, seen = torch.randn(40, 3), torch.nn.Linear(3, 1), []

def batch(rows):
    seen.extend(rows)
    return x[rows]

def loss(model, batch):
    return {"loss": (model(batch) - batch.sum(1, keepdim=True)).square().mean()}

def fit(folder):
    schedule = Schedule(1, None, 4, 0.2)
    return loop.train(model, loss, batch, [1] * 40, schedule, name="Toy", checkpoints=folder)

trained = load_or_train("Toy", "key", model, model, fit)
result = {"seen": seen, "weights": model.weight[0].tolist(),
          "losses": [step["loss"] for step in trained.history]}
pathlib.Path(os.environ.get("RANK", "alone")).write_text(json.dumps(result))
"""


def two_processes():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = "-m accelerate.commands.launch --multi_gpu --num_processes 2 --num_machines 1"
    return f"{launch} --main_process_ip 127.0.0.1 --main_process_port {port}".split()


def python(*arguments, home):
    own = {"SENTX_HOME": str(home), "SENTX_DEVICE": "cpu", "GLOO_SOCKET_IFNAME": "lo"}
    command, env = [sys.executable, *arguments], os.environ | own
    done = subprocess.run(command, cwd=home.parent, env=env, capture_output=True, timeout=900)
    assert done.returncode == 0, done.stderr.decode()


def test_two_processes_share_the_batches_and_save_what_one_would(tmp_path):
    (tmp_path / "toy.py").write_text(TOY)
    python("toy.py", home=tmp_path / "one")
    python(*two_processes(), "toy.py", home=tmp_path / "two")
    alone, first, second = (json.loads((tmp_path / n).read_text()) for n in ("alone", "0", "1"))
    assert len(first["seen"]) == 20 and sorted(first["seen"] + second["seen"]) == list(range(40))
    assert first["weights"] == second["weights"] == pytest.approx(alone["weights"], abs=1e-4)
    assert first["losses"] == pytest.approx(alone["losses"], abs=1e-3)
    assert [path.name for path in (tmp_path / "two" / "artifacts").iterdir()] == ["toy-key"]


@pytest.mark.slow
def test_a_notebook_finds_and_uses_what_two_processes_trained(empty_home, tmp_path):
    script = ROOT / "scripts" / "teaching" / "train_course.py"
    python(*two_processes(), script, "--profile", "smoke", "--dataset", "starter", home=empty_home)
    notebook = run_notebook(find_notebook("04"), tmp_path / "out", PROFILE="smoke")
    assert "AC-MLM-SS: loaded from the cache" in printed(notebook)
    dev = rows(notebook, "dev")
    assert flipped(dev["Your AC-MLM-SS"]) > flipped(dev["Copy the input"]) + 60
