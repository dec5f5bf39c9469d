"""What can be known of the GPU paths with no GPU: a pretend device, fp16 on a CPU, and mocks."""

import json
import logging
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import nbformat
import pytest
import torch
from notebook_tools import with_solutions
from transformers.activations import LinearActivation

from sentx_utils import SentxError
from sentx_utils.commands.run import course_notebooks
from sentx_utils.lessons import course
from sentx_utils.methods.edit_search import EditSearch
from sentx_utils.methods.edit_search.train import train_advisers
from sentx_utils.methods.mask_and_infill import train_ac_mlm, train_ac_mlm_ss, train_cnn
from sentx_utils.methods.masking import fusion_masker, train_classifier
from sentx_utils.profiles import PROFILES, EditSchedules, Schedule
from sentx_utils.training import fit, hardware

on_the_pinned_torch = pytest.mark.skipif(
    tuple(map(int, torch.__version__.split(".")[:2])) < (2, 13),
    reason="the pretend device needs torch 2.13",
)
FIT = course_notebooks()[2]
PREAMBLE = """import torch
from torch import nn
from sentx_utils.training import hardware
device = hardware.device()
"""
PLANTED = {
    "a_mask_on_the_cpu": "torch.ones(3, device=device) * torch.ones(3)",
    "a_batch_on_the_cpu": "nn.Embedding(4, 2).to(device)(torch.tensor([1]))",
    "numpy_on_the_device": "torch.ones(3, device=device).numpy()",
    "lengths_on_the_device": "nn.utils.rnn.pack_padded_sequence("
    "torch.ones(2, 1, 1, device=device), torch.tensor([2], device=device))",
}
OTHERS = {
    "rnn_in_eval_mode": """lstm = nn.LSTM(1, 1).to(device).eval()
lstm(torch.ones(2, 1, 1, device=device))[0].sum().backward()""",
    "lora": """from sentx_utils.methods.mask_and_infill import Adapter
Adapter(nn.Linear(4, 4).to(device), 2)(torch.ones(4, device=device))""",
    "search": """from device import events
from sentx_utils.data.corpora import load_corpus
from sentx_utils.methods.edit_search.train import load_search
search, dev = load_search(), load_corpus("starter").dev.take(range(8))
events.clear()
outputs = search(dev.sentences, dev.labels, ["positive"] * 8)
print(sum(new != old for new, old in zip(outputs, dev.sentences)), "changed")""",
}


def on_the_pretend_gpu(folder, notebooks, snippets):
    paths = [with_solutions(path, folder) for path in notebooks]
    for name, code in snippets.items():
        paths.append(folder / f"{name}.ipynb")
        cells = [nbformat.v4.new_code_cell(PREAMBLE + code)]
        nbformat.write(nbformat.v4.new_notebook(cells=cells), paths[-1])
    script = Path(__file__).parents[1] / "pretend" / "run_cells.py"
    env = os.environ | {"SENTX_HOME": str(folder / "home"), "SENTX_PRECISION": "fp32"}
    command = [sys.executable, script, "report.json", *paths]
    done = subprocess.run(command, cwd=folder, env=env, capture_output=True, timeout=1500)
    assert done.returncode == 0, done.stderr.decode(errors="replace")
    return json.loads((folder / "report.json").read_text(encoding="utf-8"))


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    """Notebook 02, which writes `fit`, and the small cases."""
    return on_the_pretend_gpu(tmp_path_factory.mktemp("pretend"), [FIT], PLANTED | OTHERS)


@pytest.fixture(scope="module")
def whole_course(tmp_path_factory):
    return on_the_pretend_gpu(tmp_path_factory.mktemp("pretend"), course_notebooks(), {})


def assert_it_ran(report):
    assert report["error"] is None, report["error"]
    assert "on pretend in fp32" in report["printed"] and report["cells"] > 8
    assert "same device" not in report["printed"]  # an exercise's check prints its errors
    assert "RNN backward in eval mode" not in report


@on_the_pinned_torch
@pytest.mark.xdist_group("pretend")
class TestOnAPretendGPU:
    def test_the_notebook_that_writes_fit_runs(self, reports):
        assert_it_ran(reports[FIT.stem])

    @pytest.mark.slow
    @pytest.mark.parametrize("path", course_notebooks(), ids=lambda path: path.stem)
    def test_every_cell_and_solution_runs(self, whole_course, path):
        assert_it_ran(whole_course[path.stem])

    @pytest.mark.parametrize("name", PLANTED)
    def test_a_planted_mistake_fails(self, reports, name):
        last = reports[name]["error"].splitlines()[-1]
        assert any(word in last for word in ("same device", "numpy", "CPU int64")), last

    def test_what_cudnn_refuses_is_counted(self, reports):
        assert reports["rnn_in_eval_mode"]["RNN backward in eval mode"] >= 1

    def test_lora_is_made_where_its_layer_is(self, reports):
        assert reports["lora"]["error"] is None

    def test_edit_search_seldom_waits_for_the_device(self, reports):
        assert int(reports["search"]["printed"].split()[-2]) >= 6
        assert 0 < reports["search"]["waits"] / 8 < 15


@pytest.mark.parametrize("precision", ["fp16", "bf16"])
def test_every_bert_stage_trains_in_16_bits_and_leaves_an_fp32_model(smoke, monkeypatch, precision):
    brief = Schedule(epochs=1, max_steps=3, batch_size=4, learning_rate=1e-3)
    editing = EditSchedules(lexicon=brief, filler=brief, critic=brief)
    schedules = dict.fromkeys(("classifier", "cnn", "ac_mlm", "soft_sampling"), brief)
    run = replace(smoke, profile=replace(smoke.profile, editing=editing, **schedules), seed=16)
    monkeypatch.setenv("SENTX_DEVICE", "cpu")
    monkeypatch.setenv("SENTX_PRECISION", precision)
    classifier = train_classifier(run)
    masker = fusion_masker(run.corpus, classifier)
    start = train_ac_mlm(run, masker)
    soft = train_ac_mlm_ss(run, masker, start, train_cnn(run))
    search = EditSearch(train_advisers(run, start, classifier))
    assert len(search([["cold", "soup", "."]], ["negative"], ["positive"])[0]) >= 2
    assert not all(map(torch.equal, soft.model.parameters(), start.model.parameters()))
    for model in (soft.model, search.advisers.filler.model, search.advisers.critic.model):
        assert all(w.dtype == torch.float32 and w.isfinite().all() for w in model.parameters())
        ups = [w for name, w in model.named_parameters() if name.endswith(".up")]
        assert ups and any(w.any() for w in ups)


def pretrained(*layers):
    """A network that has a layer of `transformers`, as every pretrained one does."""
    return torch.nn.Sequential(*layers, LinearActivation())


@pytest.mark.parametrize(
    ("precision", "dtype"),
    [("fp32", torch.float32), ("bf16", torch.bfloat16), ("fp16", torch.float16)],
)
def test_only_a_pretrained_network_with_no_recurrence_trains_in_16_bits(
    monkeypatch, precision, dtype
):
    monkeypatch.setenv("SENTX_DEVICE", "cpu")
    monkeypatch.setenv("SENTX_PRECISION", precision)
    seen = []

    def loss(model, batch):
        output = model[1](model[0](torch.ones(1)))
        seen.append((model[0].weight.dtype, output.dtype))
        return {"loss": output.sum()}

    for last in (pretrained(), torch.nn.Identity(), pretrained(torch.nn.GRU(1, 1))):
        frozen = torch.nn.Linear(1, 1).requires_grad_(False)
        model = torch.nn.Sequential(frozen, torch.nn.Linear(1, 1), last)
        fit(model, loss, lambda _: {}, [1], Schedule(1, 1, 1, 0.1))
    assert seen == [(dtype, dtype), *[(torch.float32, torch.float32)] * 2]


def test_fp16_keeps_a_gradient_that_would_round_to_zero(monkeypatch):
    monkeypatch.setenv("SENTX_DEVICE", "cpu")
    monkeypatch.setenv("SENTX_PRECISION", "fp16")
    model = pretrained(torch.nn.Linear(1, 1, bias=False))
    torch.nn.init.ones_(model[0].weight)

    def loss(model, batch):
        return {"loss": 1e-8 * model(torch.ones(1)).float().sum()}  # fp16 ends at 6e-8

    fit(model, loss, lambda _: {}, [1], Schedule(1, None, 1, 0.1))
    assert model[0].weight.item() == pytest.approx(0.95, abs=0.005)  # 0.1 * g / (g + Adam's 1e-8)


def test_an_fp16_step_that_overflows_is_skipped_and_the_next_is_scaled_less(monkeypatch):
    monkeypatch.setenv("SENTX_DEVICE", "cpu")
    monkeypatch.setenv("SENTX_PRECISION", "fp16")
    model = pretrained(torch.nn.Linear(1, 1, bias=False))
    torch.nn.init.ones_(model[0].weight)

    def loss(model, batch):
        return {"loss": 100 * model(torch.ones(1)).float().sum()}  # 100 * 1,024 is over 65,504

    fit(model, loss, lambda _: {}, [1], Schedule(2, None, 1, 0.1))
    assert [record["loss"] for record in model.history] == [100, 100]
    assert model[0].weight.item() == pytest.approx(0.9)


@pytest.fixture
def machine(monkeypatch):
    """Pretends to a GPU, and gathers the notes."""
    for name in ("SENTX_DEVICE", "SENTX_PRECISION", "COLAB_RELEASE_TAG"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr(hardware, "note", (notes := []).append)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: ["sm_75", "sm_100", "compute_120"])
    hardware._fault_of.cache_clear()
    yield notes
    hardware._fault_of.cache_clear()


def test_a_gpu_too_old_for_torch_means_the_cpu_and_one_note(machine, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (6, 1))
    assert hardware.device().type == hardware.device().type == "cpu"
    assert len(machine) == 1 and "too new for a GPU of capability 6.1" in machine[0]
    monkeypatch.setenv("SENTX_DEVICE", "cuda")
    with pytest.raises(SentxError, match="SENTX_DEVICE is cuda, but .* too new"):
        hardware.device()


def test_so_does_one_that_fails_its_first_sum(machine, monkeypatch):
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: (13, 0))
    monkeypatch.setattr(torch.backends.cuda, "is_built", lambda: True)
    with mock.patch("torch.ones", side_effect=RuntimeError("no kernel image\nmore")):
        assert hardware.device().type == "cpu"
    assert machine == ["Using the CPU, as torch cannot compute on the GPU (no kernel image)"]


@pytest.mark.parametrize(("name", "cause"), [("cuda", "has no CUDA"), ("mps", "no Apple GPU")])
def test_asking_for_a_device_that_is_not_there_names_the_cause(monkeypatch, name, cause):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)
    monkeypatch.setattr(torch.version, "cuda", None)
    monkeypatch.setenv("SENTX_DEVICE", name)
    with pytest.raises(SentxError, match=cause):
        hardware.device()


def test_colab_is_asked_for_a_gpu_and_told_how_to_get_one(machine, monkeypatch, capsys):
    for path in course_notebooks():
        assert nbformat.read(path, 4).metadata["accelerator"] == "GPU"
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(logging.getLogger("sentx"), "handlers", [])
    course.start("smoke", "auto", 0)
    assert "Change runtime type" not in capsys.readouterr().out
    monkeypatch.setenv("COLAB_RELEASE_TAG", "any")
    course.start("gpu", "starter", 0)
    printed = capsys.readouterr().out
    assert "Change runtime type > T4 GPU" in printed and 'set PROFILE to "quick"' in printed


def test_the_gpu_profile_has_the_papers_recipes():
    gpu, paper = PROFILES["gpu"], PROFILES["paper"]
    assert gpu.adapter_rank is None and gpu.ac_mlm.learning_rate == paper.ac_mlm.learning_rate
    assert (gpu.vae.hidden, gpu.vae.width) == (paper.vae.hidden, paper.vae.width)
