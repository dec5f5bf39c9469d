"""The benchmark of real text, its blind sheets, and the saved verdicts."""

import pandas as pd
import pytest
import reading
from cases import SETS, SIZES, Case, cases
from pytest import approx

from sentx_utils import SentxError, explain

CASES = [Case("3.0", "Bad tea.", "positive"), Case("8.1", "We sat.", "negative", about="food")]
OUTPUTS = {
    "Alpha": {"3.0": "Good tea.", "8.1": "We sat."},
    "Beta": {"3.0": "Bad tea.", "8.1": "We sat."},
    "Gamma": {"3.0": "Good tea."},
}


def test_a_sheet_names_no_system_and_its_verdicts_find_their_way_back():
    sheet = reading.sheet(CASES, OUTPUTS)
    assert not any(system in sheet for system in OUTPUTS)
    assert sheet.count("Good tea.") == 1 and "SUBJECT: food" in sheet
    good, bad = ("a", "b") if "a) Good tea." in sheet else ("b", "a")
    records = reading.read_answers(f"1 {bad}=N {good}=A\r\n2. skip\n", CASES, OUTPUTS)
    verdicts = [record["verdict"] for record in records]
    assert verdicts == ["acceptable", "not flipped", "acceptable", "set aside", "set aside"]
    for answers in ("1 a=A\n2 skip", "1 a=A b=X\n2 skip", "2 skip"):
        with pytest.raises(SentxError, match="Item 1 needs"):
            reading.read_answers(answers, CASES, OUTPUTS)


def test_acceptance_and_the_area_of_a_small_case():
    verdicts = ["acceptable", "half flipped", "acceptable", "not flipped", "unchanged"]
    frame = pd.DataFrame({"set": ["films"] * 4 + ["facts"], "system": "A", "verdict": verdicts})
    frame["confidence"] = [0.9, 0.8, 0.3, 0.1, 0.0]
    row = reading.acceptance(frame)["A"]
    assert (row["Films"], row["Facts"], row["Products"]) == (50, 100, None)
    assert reading.confidence_auc(frame, "A") == approx(3 / 4)


@pytest.mark.parametrize("name", SETS)
def test_the_saved_verdicts_are_of_todays_rows(yelp, name):
    test = cases(name, "test")
    saved = pd.read_csv(reading.FOLDER / "test.tsv", sep="\t", dtype={"row": str})
    own = saved[(saved["set"] == name) & (saved["system"] == "Rewriter")]
    assert list(own["row"]) == [case.row for case in test]
    assert len(test) == SIZES.get(name, 200) == 2 * sum(case.to == "positive" for case in test)


def test_the_saved_confidences_are_the_shipped_rewriters(yelp):
    saved = reading.saved_verdicts().query("set == 'products' and system == 'Rewriter'")
    some = [
        c
        for c in cases("products", "test")[:40]
        if c.to == "positive" and c.row in set(saved["row"])
    ]
    found = explain([case.text for case in some], "positive", alternatives=0)
    then = saved.set_index("row")["confidence"]
    close = [abs(one.confidence - then[c.row]) < 0.05 for one, c in zip(found, some, strict=True)]
    assert len(close) > 15 and sum(close) >= len(close) - 3  # another precision breaks some ties


def test_the_default_is_the_method_that_the_reader_accepts_most_often():
    accepted = reading.acceptance(reading.saved_verdicts())
    for name in ("Restaurants", "Products", "Films", "Reviews", "Facts"):
        assert accepted["Rewriter"][name] > accepted["Edit search"][name]
