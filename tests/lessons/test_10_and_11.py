"""Notebooks 10 and 11: their committed outputs, and runs on the `smoke` profile."""

from dataclasses import replace

import matplotlib.pyplot as plt
import nbformat
import pytest
import torch
from notebook_tools import group_of, printed, rows
from torch import nn

from sentx_utils.commands.run import find_notebook, run_notebook
from sentx_utils.lessons import course as lessons
from sentx_utils.lessons import exercises, plots, show

pytestmark = group_of(10)


def test_the_committed_outputs_show_what_the_text_says():
    ten, eleven = find_notebook("10"), find_notebook("11")
    probe = rows(ten, "probe")["MultiDecoder"]
    assert probe["a fresh probe (%)"] > probe["its own adversary (%)"] + 10
    deleting, disentangling = (rows(ten, "live")[name] for name in ("DeleteOnly", "MultiDecoder"))
    assert deleting["accuracy"] > disentangling["accuracy"]
    assert deleting["bleu"] < disentangling["bleu"]
    assert abs(deleting["gm"] - disentangling["gm"]) < 3
    live = rows(eleven, "live")
    start, trained = live["Conditional autoencoder"], (live["CrossAligned"], live["CtrlGen"])
    assert all(row["accuracy"] > start["accuracy"] + 10 for row in trained)


def assert_only_tried(notebook, name):
    assert f"{name}: trained" not in printed(notebook) and name not in rows(notebook, "live")
    assert f'put "{name}" in ALSO' in printed(notebook)
    assert "decoder" in rows(notebook, f"one batch of {name}")["loss"]["Its gradient reaches"]


def test_10_trains_two_systems_that_flip_and_tries_the_others_on_a_batch(course):
    live = rows(course[10], "live")
    copy = live.pop("Copy the input")
    assert set(live) == {"DeleteOnly", "MultiDecoder"}
    assert all(row["accuracy"] > copy["accuracy"] + 30 for row in live.values())
    for name in ("DeleteAndRetrieve", "StyleEmbedding"):
        assert_only_tried(course[10], name)
    assert "It gives the encoder's z: True" in printed(course[10])
    retrained = rows(course[10], "retrained")
    assert (
        retrained["Entropy"] == rows(course[10], "probe")["MultiDecoder"] != retrained["Reversed"]
    )


def test_11_trains_two_systems_that_flip_and_tries_the_others_on_a_batch(course):
    live = rows(course[11], "live")
    for name in ("CrossAligned", "CtrlGen"):
        assert live[name]["accuracy"] > live["Copy the input"]["accuracy"] + 50
        assert live[name]["gm"] > live["Untrained decoder"]["gm"] + 5
    for name in ("LM", "LM+Classifier", "CycledReinforce", "BST"):
        assert_only_tried(course[11], name)


def test_a_changed_translator_takes_effect_and_no_gru_runs_in_16_bits(smoke, monkeypatch):
    monkeypatch.setenv("SENTX_PRECISION", "bf16")
    monkeypatch.setattr(plt, "show", lambda: plt.close("all"))
    settings = smoke.profile.baselines
    short = {name: replace(own, max_steps=2) for name, own in settings.schedules.items()}
    settings = replace(settings, schedules=short, translated=4)
    run = replace(smoke, profile=replace(smoke.profile, baselines=settings, scored=2))
    page = {"run": run, "corpus": run.corpus, "SEED": 0, "ALSO": ["BST"]}
    page |= {"course": lessons, "exercises": exercises, "plots": plots, "show": show}
    notebook = nbformat.read(find_notebook("11"), as_version=4)
    cells = [cell.source for cell in notebook.cells if cell.cell_type == "code"][2:]
    first = next(n for n, code in enumerate(cells) if "french = to_french" in code)
    autocast = set()

    def watch(module, _):
        if isinstance(module, nn.RNNBase):
            autocast.add(torch.is_autocast_enabled(module.weight_hh_l0.device.type))

    with nn.modules.module.register_module_forward_pre_hook(watch):
        for code in cells[: first + 2]:
            exec(code, page)
    assert autocast == {False}
    assert "chou" not in page["reads"]

    calls, cabbage = [], page["t5_tokenizer"]("chou").input_ids

    def generate(input_ids, **_):
        calls.append(len(input_ids))
        return torch.tensor([cabbage] * len(input_ids))

    monkeypatch.setattr(page["t5"], "generate", generate)
    for code in cells[first : first + 2]:
        exec(code, page)
    assert [example.source for example in page["translations"]] == [["chou"]] * 4
    assert calls[:2] == [4, 2]  # the training sentences, and then those of dev


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "also"),
    [
        ("10", ["DeleteAndRetrieve", "StyleEmbedding"]),
        ("11", ["LM", "LM+Classifier", "CycledReinforce", "BST"]),
    ],
)
def test_the_baselines_run_alone_and_can_all_be_trained(empty_home, tmp_path, number, also):
    options = {"PROFILE": "smoke", "ALSO": [*also, "Sweep"]}
    alone = run_notebook(find_notebook(number), tmp_path, **options)
    live = rows(alone, "live")
    assert "in ALSO" not in printed(alone)
    for name in also:
        assert live[name]["accuracy"] > live["Copy the input"]["accuracy"] + 25, name
