"""Notebooks that run with nothing before them, and are not compared with the whole course's run."""

import json

import pytest
from notebook_tools import after, flipped, printed, rows

from sentx_utils.evaluation.rating_sheets import export_sheet
from sentx_utils.runner import find_notebook, run_notebook

pytestmark = pytest.mark.slow


def test_06_runs_alone_reruns_its_leaderboard_and_reads_sheets(empty_home, tmp_path):
    study = tmp_path / "starter"
    export_sheet(study, ["Bad."], ["positive"], {"one": ["Good."], "two": ["Bad good."]})
    key = json.loads((study / "key.json").read_text())["items"]
    for rater, content in (("a", 3), ("b", 4)):
        lines = [f"{item},{5 if key[item] == ['one'] else 1},4,{content}\n" for item in key]
        (study / "filled" / rater).write_text("Item,Grammar,Sentiment,Content\n" + "".join(lines))
    code = """from sentx_utils.evaluation import leaderboard
from sentx_utils.methods.edit_search import store
leaderboard.MASKERS = ("frequency",)
store.load_search = lambda path, load=store.load_search: load(path).using(rounds=1, sites=1)"""
    options = {"PROFILE": "smoke", "SWEEP": "rerun", "RATINGS": str(tmp_path)}
    alone = run_notebook(after(code, "06", tmp_path), tmp_path / "out", **options)
    rerun = rows(alone, "rerun")
    assert rerun["Shipped AC-MLM-SS"] == rows(alone, "metrics")["Shipped AC-MLM-SS"]
    assert flipped(rerun["Our frequency AC-MLM-SS"]) > flipped(rerun["Copy the input"]) + 25
    expected = {"grammar": 5, "sentiment": 4, "content": 3.5, "rewrites": 1}
    assert rows(alone, "class")["one"] == expected
    assert rows(alone, "alpha")["alpha"] == {
        "grammar": "1.00",
        "sentiment": None,
        "content": "-0.50",
    }


def test_07_runs_alone_on_the_shipped_model_and_reruns_a_sweep(empty_home, tmp_path):
    code = """from sentx_utils.evaluation import studies as study
study.STRENGTHS, study.SEARCH_ABLATIONS = (0.01,), {"No edits": {"rounds": 0}}"""
    options = {"PROFILE": "smoke", "MODEL": "shipped", "SWEEP": "rerun"}
    alone = run_notebook(after(code, "07", tmp_path), tmp_path / "out", **options)
    assert "· Gap filler" not in printed(alone)
    assert rows(alone, "ablations")["No edits"]["bleu"] == pytest.approx(100)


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
    assert "trained for 1 step" not in printed(alone)
    for name in also:
        assert live[name]["accuracy"] > live["Copy the input"]["accuracy"] + 25, name
