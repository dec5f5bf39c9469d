"""Notebook 07, executed by papermill on the `smoke` profile."""

import pytest
from notebook_tools import after, flipped, group_of, printed, rows

from sentx_utils.commands.run import run_notebook

pytestmark = group_of(7)


def test_07_flips_by_inserting_and_deleting(course):
    scores = rows(course[7], "scores")
    assert flipped(scores["Your edit search"]) > flipped(scores["Copy the input"]) + 60
    steps = rows(course[7], "by hand")
    assert steps["Step 4"]["loss"] < steps["Step 0"]["loss"]
    small = rows(course[7], "small")
    assert flipped(small["Three terms"]) > flipped(small["Copy the input"]) + 60
    half = rows(course[7], "With leftovers")["Half flipped (%)† (the aim)"]
    assert half["With leftovers"] <= half["Three terms"]
    with_gaps, without = (row["nothing (%)"] for row in rows(course[7], "retrained").values())
    assert with_gaps > 10 * without
    flips = {text: out["Edit search"] for text, out in rows(course[7], "flips").items()}
    assert flips["Honestly, the tacos weren't very good."] == "Honestly, the tacos were very good."
    assert flips["These headphones are worth every penny."].count(" not ") == 1


@pytest.mark.slow
def test_07_runs_alone_on_the_shipped_model_and_reruns_a_sweep(empty_home, tmp_path):
    code = """from sentx_utils.evaluation import studies as study
study.STRENGTHS, study.SEARCH_ABLATIONS = (0.01,), {"No edits": {"rounds": 0}}"""
    options = {"PROFILE": "smoke", "MODEL": "shipped", "SWEEP": "rerun"}
    alone = run_notebook(after(code, "07", tmp_path), tmp_path / "out", **options)
    assert "· Gap filler" not in printed(alone)
    assert rows(alone, "ablations")["No edits"]["bleu"] == pytest.approx(100)
