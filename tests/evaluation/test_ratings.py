"""People's ratings: Li et al.'s, and a class's own sheets. The ratings here are test input."""

import csv
import json
import zipfile
from collections import Counter

import pandas as pd
import pytest
from crowd import crowd_ratings
from hypothesis import assume, given
from hypothesis import strategies as st
from leaderboard import COMPARED, beside_the_metrics, correlations
from nltk.metrics import AnnotationTask, interval_distance
from openpyxl import load_workbook
from pytest import approx

from sentx_utils import SentxError
from sentx_utils.data.published import CRITERIA
from sentx_utils.evaluation import ratings as rating_sheets
from sentx_utils.evaluation.leaderboard import read_scores
from sentx_utils.evaluation.ratings import (
    class_results,
    export_sheet,
    krippendorff_alpha,
    read_sheets,
)

SOURCES = [f"Source {i}, café" for i in range(20)]
OUTPUTS = {  # the two agree on the first sentence
    "alpha": ["Same", *(f'Good; "{i}"' for i in range(1, 20))],
    "beta": ["Same", *(f"Poor,\n{i}" for i in range(1, 20))],
}


def cells(path):
    return [[cell or "" for cell in row] for row in load_workbook(path).active.values]


def items(folder):
    return cells(folder / "sheet.xlsx")[6:]


@pytest.fixture
def study(tmp_path):
    export_sheet(tmp_path / "study", SOURCES, ["positive"] * 20, OUTPUTS)
    return tmp_path / "study"


def filled(
    study, rate=lambda rewrite: {"G": (5, 4, 3), "P": (1, 2, 3), "S": (3, 3, 5)}[rewrite[0]]
):
    rows = cells(study / "sheet.xlsx")
    return rows[:6] + [[*row[:4], *rate(row[3])] for row in rows[6:]]


def save(path, rows, encoding="utf-8", **dialect):
    with path.open("w", encoding=encoding, newline="") as file:
        csv.writer(file, **dialect).writerows(rows)


def test_alpha_on_krippendorffs_own_example():
    units = [
        "111",
        "2232",
        "3333",
        "3333",
        "2222",
        "1234",
        "4444",
        "1121",
        "2222",
        "555",
        "11",
        "3",
    ]
    assert krippendorff_alpha([list(map(int, unit)) for unit in units]) == approx(0.849, abs=5e-4)
    assert krippendorff_alpha([[1], [5]]) is krippendorff_alpha([[3, 3], [3, 3]]) is None


@given(st.lists(st.lists(st.integers(1, 5), min_size=2, max_size=4), min_size=2, max_size=6))
def test_alpha_equals_nltks(units):
    assume(len({rating for unit in units for rating in unit}) > 1)
    data = [(rater, i, x) for i, unit in enumerate(units) for rater, x in enumerate(unit)]
    expected = AnnotationTask(data, interval_distance).alpha()
    assert krippendorff_alpha(units) == approx(expected, abs=1e-9)


def test_a_sheet_is_blind_shuffled_and_whole(study):
    with zipfile.ZipFile(study / "sheet.xlsx") as book:
        content = b"".join(book.read(name) for name in book.namelist() if "theme" not in name)
    assert b"alpha" not in content and b"beta" not in content
    rows, key = items(study), json.loads((study / "key.json").read_text())["items"]
    assert len(rows) == 39 and not any(any(row[4:]) for row in rows)
    assert list(dict.fromkeys(row[1] for row in rows)) != SOURCES
    firsts = Counter({row[1]: row[3][0] for row in reversed(rows)}.values())
    assert firsts["G"] > 3 and firsts["P"] > 3
    for item, source, _, rewrite, *_ in rows:
        assert key[item] == [s for s in OUTPUTS if OUTPUTS[s][SOURCES.index(source)] == rewrite]


def test_text_that_looks_like_a_formula_stays_text(tmp_path):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", "#N/A", "007", "a\x07b"]
    export_sheet(tmp_path, texts, ["positive"] * 7, {"alpha": texts})
    shown = [row[i] for row in load_workbook(tmp_path / "sheet.xlsx").active[7:13] for i in (1, 3)]
    assert {cell.value for cell in shown} == {*texts[:-1], "a b"}
    assert {cell.data_type for cell in shown} == {"s"}


def test_exporting_never_replaces_a_study_or_other_files(study, tmp_path):
    before = items(study)
    export_sheet(study, ["Other"], ["negative"], {"gamma": ["Text"]})
    assert items(study) == before
    (study / "key.json").unlink()
    with pytest.raises(SentxError, match=r"in use but has no key\.json"):
        export_sheet(study, SOURCES, ["positive"] * 20, OUTPUTS)
    with pytest.raises(SentxError, match="each system's rewrite for each"):
        export_sheet(tmp_path / "new", SOURCES[:3], ["positive"] * 3, OUTPUTS)


def test_filled_sheets_give_the_means_and_alpha(study):
    assert read_sheets(study).empty
    book = load_workbook(study / "sheet.xlsx")
    for number, row in enumerate(filled(study)[6:], 7):
        for column in (5, 6, 7):
            book.active.cell(number, column, row[column - 1])
    book.save(study / "filled" / "one.xlsx")
    second = {"G": (5, 2, ""), "P": (1, 4, ""), "S": (3, 3, "")}
    save(study / "filled" / "two.csv", filled(study, lambda rewrite: second[rewrite[0]]))
    for litter in ("~$one.xlsx", "desktop.ini", "Thumbs.db"):
        (study / "filled" / litter).write_bytes(b"\0")
    means, alphas = class_results(read_sheets(study))
    assert means["alpha"] == approx(
        {"grammar": 4.9, "sentiment": 3, "content": 3.1, "rewrites": 20}
    )
    assert means["beta"]["grammar"] == approx(1.1)
    # Sentiment: 38 items of variance 2 and one of 0, against 76 squared deviations of 1 over 77.
    assert alphas == {"grammar": 1, "sentiment": approx(1 - 76 / 39 / (76 / 77)), "content": None}


@pytest.mark.parametrize(
    ("encoding", "delimiter"), [("utf-8-sig", ";"), ("utf-16", "\t"), ("cp1252", ",")]
)
def test_a_sheet_reads_the_same_however_it_was_saved(study, encoding, delimiter, monkeypatch):
    rows, notes = filled(study), []
    monkeypatch.setattr(rating_sheets, "note", notes.append)
    save(study / "filled" / "clean.csv", rows)
    header, body = [name.upper() for name in rows[5]], sorted(rows[6:], key=lambda row: row[3])
    messy = [header, [], *([*row[:4], *(f" {x},0" for x in row[4:])] for row in body)]
    save(study / "filled" / "other.txt", [r[::-1] for r in messy], encoding, delimiter=delimiter)
    clean, other = (own.drop(columns="rater") for _, own in read_sheets(study).groupby("rater"))
    assert len(clean) == 40 and sorted(clean.values.tolist()) == sorted(other.values.tolist())
    assert "very same ratings" in notes[-1]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda rows: rows[7].__setitem__(5, 6), "Row 8 of .* has '6' under Sentiment"),
        (lambda rows: rows[7].__setitem__(4, "3.5"), "'3.5' under Grammar"),
        (lambda rows: rows[7].__setitem__(0, "r00000-002"), "not in this study"),
        (lambda rows: rows.append(rows[7]), "Row 46 of .* repeats the item"),
        (lambda rows: rows.pop(5), "no row of headings"),
        (lambda rows: rows[5].append("content"), "two columns called Content"),
        (lambda rows: rows.__delitem__(slice(6, None)), "has no ratings"),
    ],
)
def test_a_faulty_sheet_is_named_with_its_fault(study, damage, message):
    damage(rows := filled(study))
    save(study / "filled" / "one.csv", rows)
    with pytest.raises(SentxError, match=message):
        read_sheets(study)


def test_unreadable_files_get_clear_errors(study):
    (study / "filled" / "one.xlsx").write_bytes((study / "sheet.xlsx").read_bytes()[:999])
    with pytest.raises(SentxError, match="not a whole xlsx file"):
        read_sheets(study)
    for key, message in [('{"format_version": 2}', "newer format"), ("[", "missing or damaged")]:
        (study / "key.json").write_text(key)
        with pytest.raises(SentxError, match=message):
            read_sheets(study)


def test_a_correlation_is_of_ranks_and_positive_means_agreement():
    rated = pd.DataFrame(dict.fromkeys(COMPARED, (1, 10, 100, 1000)))
    rated[list(CRITERIA)] = [[1, 4, 1], [2, 3, 3], [3, 2, 2], [4, 1, 4]]
    found = correlations(rated)
    assert found["bleu"] == approx({"grammar": 1, "sentiment": -1, "content": 1 - 6 * 2 / 60})
    assert found["perplexity"]["grammar"] == approx(-1)


@pytest.mark.parametrize(("name", "human", "best"), [("yelp", 75, 29), ("amazon", 44, 29)])
def test_the_crowds_success_rates_are_li_et_als(name, human, best, request):
    ratings = crowd_ratings(request.getfixturevalue(name))
    systems = ratings.groupby("system")
    assert systems.size().tolist() == [400] * 8
    success = systems["success"].mean()
    assert success[["Human", "DeleteAndRetrieve"]].tolist() == approx([human, best], abs=0.7)
    found = correlations(beside_the_metrics(name, ratings))
    for metric, saved in read_scores(f"findings/{name}")["correlations"].items():
        assert found[metric] == approx(saved, abs=0.001)
