"""Notebook 08, executed by papermill on the `smoke` profile."""

from notebook_tools import flipped, group_of, printed, rows

pytestmark = group_of(8)


def test_08_trains_on_the_example_and_flips_its_sentences(course):
    assert "Kept 253 sentences" in printed(course[8])
    scores = rows(course[8], "own")
    assert scores["Edit search"]["bleu"] < scores["Copy the input"]["bleu"]
    assert flipped(scores["Edit search"]) > flipped(scores["Copy the input"]) + 40
    found = rows(course[8], "counterfactuals")
    biased, fair, fuller = found["Biased"], found["Fair"], found["Fair, twice the data"]
    right, stuck = "right on the source (%)", "of those, stuck (%)"
    assert biased[right] >= fair[right]
    assert biased[stuck] > fair[stuck] and biased[stuck] > 2 * fuller[stuck]
    before, after = (rows(course[8], "mended")[name] for name in ("Before", "After"))
    assert after["against the coincidence (%)"] > before["against the coincidence (%)"] + 10
    assert after["with it (%)"] > 70
    accuracy = rows(course[8], "adapted")["Accuracy (SST)"]
    assert accuracy["Shipped"] > 70 and accuracy["Adapted"] > 25
