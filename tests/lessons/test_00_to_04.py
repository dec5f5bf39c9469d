"""Notebooks 00 to 04, executed by papermill on the `smoke` profile."""

import nbformat
import pytest
from notebook_tools import flipped, group_of, printed, rows

from sentx_utils.commands.run import find_notebook, run_notebook
from sentx_utils.evaluation.studies import ETAS

pytestmark = group_of(2)


def test_00_flips_sentences_and_finds_no_leak(course):
    assert all(text not in out.values() for text, out in rows(course[0], "flips").items())
    assert rows(course[0], "leaks")["train"]["also held out"] == 0


def test_01_baselines_trade_content_for_accuracy(course):
    scores = rows(course[1], "scores")
    copy, retrieve, template = (
        scores[n] for n in ("Copy the input", "RetrieveOnly", "TemplateBased")
    )
    assert retrieve["accuracy"] > template["accuracy"] > copy["accuracy"]
    assert retrieve["bleu"] + 20 < template["bleu"]


def test_02_attention_learns_and_fusion_fills_the_gaps(course):
    assert rows(course[2], "classifiers")["With the entropy penalty"]["dev accuracy"] > 80
    assert rows(course[2], "by hand")["After 300 steps"]["dev accuracy"] > 80
    retrained = rows(course[2], "retrained")
    assert retrained["No LSTM"] != retrained["BiLSTM"] and retrained["No LSTM"]["dev accuracy"] > 75
    masks = rows(course[2], "masks")
    assert masks["Attention"]["strong words caught"] > 70
    unmasked = {name: row["sentences with no mask"] for name, row in masks.items()}
    assert unmasked["Fusion"] < unmasked["Frequency ratio"] / 2


def test_03_the_ac_mlm_flips_and_keeps_content(course):
    scores = rows(course[3], "scores")
    assert scores["Your AC-MLM"]["accuracy"] > scores["Copy the input"]["accuracy"] + 25
    assert scores["Your AC-MLM"]["bleu"] > 35
    assert 35 < scores["The same, the paper's decoding"]["bleu"] < 100
    steps = rows(course[3], "by hand")["Ten steps"]
    assert steps["dev loss after"] < steps["dev loss before"]
    assert steps["trained weights"] < steps["all weights"] / 50
    retrained = rows(course[3], "retrained")
    assert retrained["Attributes only"] != retrained["With LoRA"]
    assert flipped(retrained["Attributes only"]) > flipped(scores["Copy the input"]) + 50


def test_04_soft_sampling_raises_accuracy(course):
    assert rows(course[4], "critic")["CNN"]["dev accuracy"] > 80
    dev, steps = rows(course[4], "dev"), rows(course[4], "by hand")
    assert flipped(dev["Your AC-MLM-SS"]) > flipped(dev["Your AC-MLM"])
    assert steps["Step 4"]["attribute"] < steps["Step 0"]["attribute"]
    assert (
        flipped(rows(course[4], "retrained")["Straight through"])
        > flipped(dev["Copy the input"]) + 60
    )
    assert rows(course[4], "scores")["Shipped AC-MLM-SS"]["accuracy_sst"] > 60


def test_later_notebooks_reuse_what_the_taught_cells_built(course):
    for name in ("Markers", "Attention classifier", "AC-MLM"):
        assert f"{name}: loaded from the cache" in printed(course[4])


@pytest.mark.slow
def test_an_edited_cell_changes_the_result_and_reaches_no_other_notebook(course, tmp_path):
    notebook = nbformat.read(find_notebook("01"), as_version=4)
    (cell,) = [cell for cell in notebook.cells if "def salience" in cell.source]
    cell.source = cell.source.replace("smoothing: float = 1.0", "smoothing: float = 0.1")
    nbformat.write(notebook, tmp_path / "edited.ipynb")
    edited = run_notebook(tmp_path / "edited.ipynb", tmp_path / "out", PROFILE="smoke")
    before, after = (rows(n, "masks")["Frequency ratio"] for n in (course[1], edited))
    assert "Markers: building" in printed(edited)
    assert after["words masked"] > 1.5 * before["words masked"]
    later = run_notebook(find_notebook("02"), tmp_path / "out", PROFILE="smoke")
    assert rows(later, "masks")["Frequency ratio"] == before


@pytest.mark.slow
def test_04_runs_alone_and_can_rerun_its_sweep(course, empty_home, tmp_path):
    alone = run_notebook(find_notebook("04"), tmp_path, PROFILE="smoke", SWEEP="rerun")
    assert "AC-MLM: building" in printed(alone)
    assert rows(alone, "dev") == rows(course[4], "dev")  # the same seed gives the same run
    swept = rows(alone, "sweep")
    assert flipped(swept[f"η = {ETAS[-1]}"]) > flipped(swept[f"η = {ETAS[0]}"])


@pytest.mark.parametrize("number", ["03", "04"])
@pytest.mark.slow
def test_the_shipped_model_can_stand_in_for_training(course, tmp_path, number):
    notebook = run_notebook(find_notebook(number), tmp_path, PROFILE="smoke", MODEL="shipped")
    assert "· AC-MLM" not in printed(notebook)
    for outputs in rows(notebook, "flips").values():
        assert len(outputs) == 2
    soup = rows(notebook, "flips")["The soup was cold and bland."]
    assert len(set(soup.values())) == 1
