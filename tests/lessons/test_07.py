"""Notebook 07, executed by papermill on the `smoke` profile, and as it is committed."""

import math
from types import SimpleNamespace

import nbformat
import numpy as np
import pytest
from notebook_tools import after, flipped, group_of, printed, rows
from scipy.stats import binomtest

from sentx_utils.commands.run import find_notebook, results, run_notebook

pytestmark = group_of(7)


def test_07_flips_by_inserting_and_deleting(course):
    scores = rows(course[7], "scores")
    assert flipped(scores["Your edit search"]) > flipped(scores["Copy the input"]) + 60
    for line in ("your maskers", "your ac-mlm", "Gap filler: trained", "Reranker: trained"):
        assert printed(course[7]).count(line) == 1
    small = rows(course[7], "small")
    assert flipped(small["Three terms"]) > flipped(small["Copy the input"]) + 60
    for table in (rows(course[7], "With leftovers"), rows(course[7], "more")):
        assert table["With leftovers"]["half"] <= table["Three terms"]["half"]
    with_gaps, without = (row["nothing (%)"] for row in rows(course[7], "retrained").values())
    assert with_gaps > 10 * without
    flips = {text: out["Edit search"] for text, out in rows(course[7], "flips").items()}
    assert flips["Honestly, the tacos weren't very good."] == "Honestly, the tacos were very good."
    assert flips["These headphones are worth every penny."].count(" not ") == 1


@pytest.mark.slow
def test_07_runs_alone_on_the_shipped_model_and_reruns_a_sweep(empty_home, tmp_path):
    code = """from sentx_utils.evaluation import leaderboard
short = {
    "curve": {"settings": {"0.01": {"strength": 0.01}}},
    "ablations": {"settings": {"No edits": {"rounds": 0}}},
}
read = leaderboard.read_scores
leaderboard.read_scores = lambda name: short if name == "search_scores" else read(name)"""
    options = {"PROFILE": "smoke", "MODEL": "shipped", "SWEEP": "rerun"}
    alone = run_notebook(after(code, "07", tmp_path), tmp_path / "out", **options)
    assert "· Gap filler" not in printed(alone)
    assert rows(alone, "ablations")["No edits"]["bleu"] == pytest.approx(100)


@pytest.mark.parametrize(("up", "down"), [(0, 5), (6, 0), (3, 3), (2, 11)])
def test_the_pages_sign_test_is_the_exact_binomial_one(up, down):
    cells, page = nbformat.read(find_notebook("07"), as_version=4).cells, {"math": math}
    exec(next(cell.source for cell in cells if "def sign_test" in cell.source), page)
    old, new = ([0] * up + [100] * down + [0, 100], [100] * up + [0] * down + [0, 100])
    measures = (SimpleNamespace(counts=np.c_[x, np.ones(len(x))]) for x in (old, new))
    assert page["sign_test"](*measures) == pytest.approx(binomtest(up, up + down).pvalue)


def test_the_students_reranker_and_filler_show_what_the_text_says():
    found = results(find_notebook("07"))
    good, verbless, odd = (
        found["reranker"]["rows"][f"The soup {rest} and tasty."]
        for rest in ("was hot", "hot", "was love")
    )
    assert verbless["acceptable (%)"] < 50 < odd["acceptable (%)"] < good["acceptable (%)"]
    assert good["positive (%)"] < 50  # the text owns up to this mistake
    for table, first, second, aim, kept in [
        ("With leftovers", "Three terms", "With leftovers", "half", False),
        ("more", "Three terms", "With leftovers", "half", True),
        ("With the filler", "With leftovers", "With the filler", "perplexity", True),
        ("With the reranker", "With the filler", "With the reranker", "perplexity", False),
    ]:
        old, new, p = (float(found[table]["rows"][row][aim]) for row in (first, second, "p"))
        assert (new < old and p < 0.05) == kept, table
