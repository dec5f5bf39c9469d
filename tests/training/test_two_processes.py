"""The recipe for several GPUs, with two CPU processes on loopback."""

import os
import re
import socket
import subprocess
import sys

import pytest
from notebook_tools import flipped, printed, rows
from publish_notebooks import ROOT
from tiny_lesson import report, write_training
from train_course import NOTEBOOKS

from sentx_utils.commands.run import run_course

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it names Linux's loopback")

# Only the second process is told to stop the first training; it starts the next from other weights.
UNLIKE = """import signal

def during_step(step):
    if step == 2 and RANK == "1":
        signal.raise_signal(signal.SIGINT)

stopped = torch.nn.Linear(3, 1)
try:
    fit(stopped, loss, batch, [1] * 40, Schedule(1, None, 4, 0.2), "Stopped")
except KeyboardInterrupt:
    pathlib.Path(f"stopped-{RANK}.json").write_text(str(len(stopped.history)))
seen.clear()

def during_step(step):
    pass

def make_model():
    torch.manual_seed(RANK == "1")
    return torch.nn.Linear(3, 1)"""


def two_processes():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    launch = "-m accelerate.commands.launch --multi_gpu --num_processes 2 --num_machines 1"
    return f"{launch} --main_process_ip 127.0.0.1 --main_process_port {port}".split()


def train_course(launcher, *notebooks, home):
    script = ROOT / "scripts" / "teaching" / "train_course.py"
    command = [sys.executable, *launcher, script, "--profile", "smoke", "--dataset", "starter"]
    own = {"SENTX_HOME": str(home), "SENTX_DEVICE": "cpu", "GLOO_SOCKET_IFNAME": "lo"}
    options = {"cwd": home.parent, "env": os.environ | own, "timeout": 1500}
    done = subprocess.run([*command, *notebooks], capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr


def test_two_processes_share_the_batches_and_leave_what_one_would_train(empty_home, tmp_path):
    lesson = str(write_training(tmp_path / "toy.ipynb", UNLIKE))
    train_course(two_processes(), lesson, home=empty_home)
    first, second = report(tmp_path, 0), report(tmp_path, 1)
    assert len(first["seen"]) == 20 and sorted(first["seen"] + second["seen"]) == list(range(40))
    assert report(tmp_path, "stopped-0") == report(tmp_path, "stopped-1") == 3

    run_course([lesson], "smoke", "starter", tmp_path / "out")
    found = report(tmp_path)
    assert found["seen"] == [] and found["weights"] == first["weights"] == second["weights"]
    run_course([lesson], "smoke", "starter", tmp_path / "out")
    alone = report(tmp_path)
    assert len(alone["seen"]) == 40
    assert first["weights"][0][0] == pytest.approx(alone["weights"][0][0], abs=1e-4)
    assert first["losses"] == pytest.approx(alone["losses"], abs=1e-3)


@pytest.mark.slow
def test_the_course_finds_every_training_that_two_processes_finished(empty_home, tmp_path):
    train_course(two_processes(), home=empty_home)
    copies = run_course(NOTEBOOKS, "smoke", "starter", tmp_path / "out")
    for copy in copies:
        trained = re.findall(r"(.+): trained for (\d+) step", printed(copy))
        assert trained and re.findall(r"(.+): resuming after step (\d+)", printed(copy)) == trained
    dev = rows(copies[NOTEBOOKS.index("04")], "dev")
    assert flipped(dev["Your AC-MLM-SS"]) > flipped(dev["Copy the input"]) + 60
