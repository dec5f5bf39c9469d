"""Notebook 09, executed by papermill on the `smoke` profile."""

from notebook_tools import group_of, rows

pytestmark = group_of(9)


def test_09_fine_tunes_and_its_checker_spares_a_fact(course):
    before, after = (rows(course[9], "by hand")[when] for when in ("Before", "After six steps"))
    assert after["checking loss"] != before["checking loss"]
    assert float(after["writing loss"]) < float(before["writing loss"])
    fact = "I bought this for my daughter."
    assert list(rows(course[9], "edit search")[fact].values()) != [fact]
    assert set(rows(course[9], "probes")[fact].values()) == {fact}
    scores = rows(course[9], "compared")
    assert (
        scores["Shipped rewriter"]["accuracy_sst"] > scores["Copy the input"]["accuracy_sst"] + 40
    )
    sure = {
        name.partition(":")[0]: row["rewriter's confidence (%)"]
        for name, row in rows(course[9], "judges").items()
    }
    assert sure["Good"] > 70 > 30 > sure["Half flipped"]
    (steered,) = rows(course[9], "steered").values()
    assert "gorgeous" in steered['about="battery"'] and "gorgeous" not in steered["Everything"]
