"""Notebook 06, executed by papermill on the `smoke` profile."""

import json

import pytest
from notebook_tools import after, flipped, group_of, printed, rows

from sentx_utils.commands.run import results, run_notebook
from sentx_utils.evaluation.ratings import export_sheet

pytestmark = group_of(6)


def test_06_scores_the_readers_models_as_04_does_and_is_fooled_by_one_word(course):
    for name in ("maskers", "ac-mlm-ss", "template-vae"):
        assert f"Using your {name}" in printed(course[6])
    scores, earlier = rows(course[6], "metrics"), rows(course[4], "scores")
    for here, there in {"Copy the input": "Copy the input", "AC-MLM-SS": "Your AC-MLM-SS"}.items():
        shared = {name: value for name, value in earlier[there].items() if name != "gm"}
        assert {name: scores[here][name] for name in shared} == shared
    both = rows(course[6], "two papers")
    for name in ("AC-MLM-SS", "Template VAE"):
        assert both["BLEU"][name].startswith(f"{scores[name]['bleu']:.1f} [")
    cheat = rows(course[6], "cheats")["The word alone"]
    assert cheat["accuracy_sst"] > 90 and cheat["rut"] == 100 and cheat["bleu"] < 1
    paired = rows(course[6], "paired")
    assert float(paired["BLEU"]["p"]) < 0.05 < float(paired["Accuracy (in-domain)"]["p"])
    joint = {name: row["joint"] for name, row in rows(course[6], "joint").items()}
    assert joint["Half copied, half one word"] + 10 < joint["Reference (model-written)"]
    one_out = rows(course[6], "one out")
    assert one_out["Human"]["bleu"] < one_out["Shipped AC-MLM-SS"]["bleu"]
    learned = rows(course[6], "learned")
    assert max(learned, key=lambda name: float(learned[name]["success"])) == "Joint score"
    assert "There are no sheets" in printed(course[6]) and "class" not in results(course[6])


@pytest.mark.slow
def test_06_runs_alone_reruns_its_leaderboard_and_reads_sheets(empty_home, tmp_path):
    study = tmp_path / "starter"
    export_sheet(study, ["Bad."], ["positive"], {"one": ["Good."], "two": ["Bad good."]})
    key = json.loads((study / "key.json").read_text())["items"]
    for rater, content in (("a", 3), ("b", 4)):
        lines = [f"{item},{5 if key[item] == ['one'] else 1},4,{content}\n" for item in key]
        (study / "filled" / rater).write_text("Item,Grammar,Sentiment,Content\n" + "".join(lines))
    code = """from sentx_utils.evaluation import leaderboard
leaderboard.MASKERS = ("frequency",)
slow = ("rewriter", "edit-search")
leaderboard.REGISTRY = {k: v for k, v in leaderboard.REGISTRY.items() if k not in slow}"""
    options = {"PROFILE": "smoke", "SWEEP": "rerun", "RATINGS": str(tmp_path)}
    alone = run_notebook(after(code, "06", tmp_path), tmp_path / "out", **options)
    rerun = rows(alone, "rerun")
    assert "Using the shipped ac-mlm-ss" in printed(alone)
    live = rows(alone, "metrics")
    for anchor in ("Copy the input", "Reference (model-written)"):
        assert rerun[anchor] == live[anchor]
    for shipped in (rerun["Shipped AC-MLM-SS"], live["AC-MLM-SS"], live["Template VAE"]):
        assert flipped(shipped) > flipped(rerun["Copy the input"]) + 50
    assert flipped(rerun["Our frequency AC-MLM-SS"]) > flipped(rerun["Copy the input"]) + 25
    expected = {"grammar": 5, "sentiment": 4, "content": 3.5, "rewrites": 1}
    assert rows(alone, "class")["one"] == expected
    assert rows(alone, "alpha")["alpha"] == {
        "grammar": "1.00",
        "sentiment": None,
        "content": "-0.50",
    }
