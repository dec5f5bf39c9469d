"""Notebooks 10 and 11, executed by papermill on the `smoke` profile."""

import pytest
from notebook_tools import group_of, printed, rows

from sentx_utils.commands.run import find_notebook, run_notebook

pytestmark = group_of(10)


def test_10_trains_two_systems_that_flip_and_steps_the_others(course):
    loss = rows(course[10], "by hand")["Loss"]
    assert loss["last step"] < loss["first step"] - 1
    live = rows(course[10], "live")
    copy = live.pop("Copy the input")
    assert set(live) == {"DeleteOnly", "MultiDecoder"}
    assert all(row["accuracy"] > copy["accuracy"] + 30 for row in live.values())
    assert "StyleEmbedding: trained for 1 step" in printed(course[10])
    assert "It gives the encoder's z: True" in printed(course[10])
    retrained = rows(course[10], "retrained")
    assert (
        retrained["Entropy"] == rows(course[10], "probe")["MultiDecoder"] != retrained["Reversed"]
    )


def test_11_trains_two_systems_that_flip_and_steps_the_others(course):
    steps, live = rows(course[11], "by hand"), rows(course[11], "live")
    assert float(steps["Step 12"]["loss"]) < float(steps["Step 0"]["loss"])
    for name in ("CrossAligned", "CtrlGen"):
        assert live[name]["accuracy"] > live["Copy the input"]["accuracy"] + 50
        assert live[name]["gm"] > live["Untrained decoder"]["gm"] + 5
    for name in ("LM", "LM+Classifier", "CycledReinforce", "BST"):
        assert f"{name}: trained for 1 step" in printed(course[11]) and name not in live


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
    assert "trained for 1 step" not in printed(alone)
    for name in also:
        assert live[name]["accuracy"] > live["Copy the input"]["accuracy"] + 25, name
