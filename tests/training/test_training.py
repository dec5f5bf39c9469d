import os
import subprocess
import sys

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sentx_utils.training.batches import plan_batches
from sentx_utils.training.loop import learning_rate, train

from sentx_utils import SentxError
from sentx_utils.profiles import Schedule
from sentx_utils.training import hardware

KILLED_RUN = """
import os, pathlib, sys, torch
from sentx_utils.training import folders, loop
from sentx_utils.profiles import Schedule

folders.CHECKPOINT_SECONDS = 0
torch.manual_seed(0)
x = torch.randn(40, 3)
model = torch.nn.Sequential(torch.nn.Linear(3, 8), torch.nn.Dropout(), torch.nn.Linear(8, 1))
calls = []

def loss(model, batch):
    calls.append(1)
    if len(calls) == int(sys.argv[2]):
        os._exit(9)  # no clean-up of any kind
    return {"loss": (model(batch) - batch.sum(1, keepdim=True)).square().mean()}

history = loop.train(model, loss, lambda rows: x[rows], [1] * 40, Schedule(3, None, 4, 0.05),
                         name="Toy", checkpoints=pathlib.Path(sys.argv[1]), optimizer=sys.argv[3])
print(len(calls), history, [weight.tolist() for weight in model.parameters()])
"""

BF16_RUN = """
from dataclasses import replace
import torch
from sentx_utils.methods.mask_and_infill import train_ac_mlm, train_ac_mlm_ss, train_cnn
from sentx_utils.methods.masking import train_maskers
from sentx_utils.training.cache import Run
from sentx_utils.data.corpora import load_corpus
from sentx_utils.methods.mask_and_infill import soft_sampling_loss
from sentx_utils.profiles import PROFILES, Schedule

brief = Schedule(1, 3, 4, 1e-3)
profile = replace(PROFILES["smoke"], classifier=brief, cnn=brief, ac_mlm=brief, soft_sampling=brief)
run = Run(profile, load_corpus("starter"))
masker, _ = train_maskers(run)
start = train_ac_mlm(run, masker)

def loss(model, batch, **options):
    print(model.head.predictions.decoder.weight.dtype, torch.is_autocast_enabled("cpu"))
    return soft_sampling_loss(model, batch, **options)

final = train_ac_mlm_ss(run, masker, start, train_cnn(run), loss).model
print({weight.dtype for weight in final.model.parameters()})
print(len(final.top_fillers(["bad", "soup"], 0, "positive")))
"""


def python(code, *args, **env):
    command = [sys.executable, "-c", code, *map(str, args)]
    return subprocess.run(
        command, env=os.environ | env, capture_output=True, text=True, timeout=600
    )


@given(st.lists(st.integers(1, 20), min_size=1, max_size=300), st.integers(1, 5), st.integers(0, 9))
def test_every_row_is_seen_once_an_epoch(lengths, size, seed):
    plan = plan_batches(lengths, Schedule(2, None, size, 1), seed)
    assert sorted(row for batch in plan for row in batch) == sorted([*range(len(lengths))] * 2)
    assert plan_batches(lengths, Schedule(2, 3, size, 1), seed) == plan[:3]


def test_batches_hold_sentences_of_one_length():
    plan = plan_batches([3, 9] * 20, Schedule(1, None, 4, 1), 0)
    assert all(len({row % 2 for row in batch}) == 1 for batch in plan)


def test_the_learning_rate_warms_up_then_falls():
    rates = [learning_rate(step, 20, 18.0) for step in (0, 1, 2, 11, 19)]
    assert rates == pytest.approx([9, 18, 18, 9, 1])


@pytest.mark.parametrize("optimizer", ["adam", "adabound"])
def test_a_killed_run_resumes_and_ends_as_an_unbroken_one(tmp_path, optimizer):
    unbroken = python(KILLED_RUN, tmp_path / "a", 0, optimizer)
    assert python(KILLED_RUN, tmp_path / "b", 13, optimizer).returncode == 9
    resumed = python(KILLED_RUN, tmp_path / "b", 0, optimizer)
    assert unbroken.stdout.startswith("30 "), unbroken.stderr
    assert resumed.stdout == "18" + unbroken.stdout[2:]


def test_a_loss_is_told_the_step():
    def loss(model, batch):
        return {"loss": model.weight.sum(), "step": torch.tensor(batch["step"])}

    schedule = Schedule(3, None, 1, 1)
    history = train(torch.nn.Linear(1, 1), loss, lambda _: {}, [1], schedule, name="Toy")
    assert [record["step"] for record in history] == [0, 1, 2]


def test_bf16_training_leaves_an_fp32_model(empty_home):
    """Where the CPU lacks bf16 it is emulated: slow, but the same code path."""
    done = python(BF16_RUN, SENTX_PRECISION="bf16", SENTX_DEVICE="cpu")
    assert done.stdout.splitlines() == ["torch.bfloat16 True"] * 3 + ["{torch.float32}", "8"], done


@pytest.mark.parametrize(("lengths", "message"), [([], "nothing to train on"), ([1], "not finite")])
def test_hopeless_training_stops_with_the_cause(lengths, message):
    def loss(model, _):
        return {"loss": model.weight.sum() * torch.nan}

    with pytest.raises(SentxError, match=message):
        train(torch.nn.Linear(1, 1), loss, list, lengths, Schedule(1, None, 1, 1), name="Toy")


@pytest.mark.parametrize(
    ("gpu", "cpu_bf16", "expected"),
    [((7, 5), True, "fp16"), ((8, 0), False, "bf16"), (None, True, "bf16"), (None, False, "fp32")],
)
def test_bf16_is_chosen_only_where_it_is_native(monkeypatch, gpu, cpu_bf16, expected):
    monkeypatch.delenv("SENTX_DEVICE", raising=False)
    monkeypatch.delenv("SENTX_PRECISION", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(gpu))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: gpu)
    monkeypatch.setattr(hardware, "_cpu_has_bf16", lambda: cpu_bf16)
    assert hardware.precision() == expected
