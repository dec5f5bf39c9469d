"""`sentx transfer` on a table. A stand-in for the model makes each rewrite known."""

import csv
import gzip
import io
import json

import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook

from sentx_utils.commands import main
from sentx_utils.text.rewrites import Rewrite

FRAME = pd.DataFrame(
    {"id": [7, 8, 9], "review": ['Bad, "very".\r\nbad', "", "bad café"], "score": [-1.5, 2.0, 0.5]}
)
REWRITES = ['Bad, "very".\r\ngood', "", "good café"]


def stand_in(texts, **_):
    return [Rewrite(text, text.replace("bad", "good"), (), 1.0) for text in texts]


@pytest.fixture
def flip(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sentx_utils.commands.explain", stand_in)

    def flip(name, content, *options, status=0):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        assert main(["transfer", "--to", "positive", "--input", name, *options]) == status
        return capsys.readouterr()

    return flip


def read_csv(name, **options):
    return pd.read_csv(name, keep_default_na=False, **options)


FORMATS = {
    "a.csv": (FRAME.to_csv(index=False), read_csv),
    "b.csv": (FRAME.to_csv(index=False, sep=";"), lambda name: read_csv(name, sep=";")),
    "a.tsv": (FRAME.to_csv(index=False, sep="\t"), lambda name: read_csv(name, sep="\t")),
    "a.csv.gz": (gzip.compress(FRAME.to_csv(index=False).encode()), read_csv),
    "a.parquet": (FRAME.to_parquet(), pd.read_parquet),
    "a.jsonl": (FRAME.to_json(orient="records", lines=True), lambda n: pd.read_json(n, lines=True)),
    "lists.json": (json.dumps(FRAME.to_dict("list")), pd.read_json),
    **{
        f"{o}.json": (FRAME.to_json(orient=o), lambda name, o=o: pd.read_json(name, orient=o))
        for o in ("records", "columns", "split")
    },
}


@pytest.mark.parametrize("name", FORMATS)
def test_a_table_gains_a_column_and_keeps_the_rest(flip, name):
    content, reader = FORMATS[name]
    flip(name, content, "--text-column", "Review", "--output", f"new-{name}")
    pd.testing.assert_frame_equal(reader(f"new-{name}"), FRAME.assign(rewrite=REWRITES))


@pytest.mark.parametrize("name", FORMATS)
def test_any_format_can_be_written_as_csv(flip, name):
    out, _ = flip(name, FORMATS[name][0], "--text-column", "2")
    found = read_csv(io.StringIO(out, newline=""), sep=None, engine="python")
    pd.testing.assert_frame_equal(found, FRAME.assign(rewrite=REWRITES))


def test_a_wrapper_a_title_and_an_older_rewrite_all_stay(flip, tmp_path):
    document = {"page": 2, "results": [{"text": "bad", "tags": [1]}]}
    flip("a.json", json.dumps(document), "--text-column", "text", "--output", "b.json")
    document["results"][0]["rewrite"] = "good"
    assert json.loads((tmp_path / "b.json").read_text()) == document
    out, err = flip("a.csv", "Export\ntext,rewrite\nbad, x\n\nbad,y,z\n", "--text-column", "text")
    assert out.split() == [
        "Export,,,",
        "text,rewrite,,rewrite2",
        "bad,",
        "x,,good",
        ",,,",
        "bad,y,z,good",
    ]
    assert "more cells than headings" in err and "row 5" in err


def test_a_workbook_keeps_its_sheets_types_and_formulas(flip):
    book = Workbook()
    for row in (["text", "n", "twice"], ["=bad", 2, "=B2*2"]):
        book.active.append(row)
    book.active["A2"].data_type = "s"
    book.create_sheet("Notes")["A1"] = "Read me"
    book.save(content := io.BytesIO())
    options = ["--text-column", "text", "--sheet", "Sheet", "--output", "b.xlsx"]
    flip("a.xlsx", content.getvalue(), *options)
    book = load_workbook("b.xlsx")
    cells = [(cell.value, cell.data_type) for cell in book.active[2]]
    assert cells == [("=bad", "s"), (2, "n"), ("=B2*2", "f"), ("=good", "s")]
    assert book["Notes"]["A1"].value == "Read me"


def test_a_formula_stays_text(flip):
    table = "text,n\n=bad(),-5\n@bad,+1+1\n"
    out, err = flip("a.csv", table, "--text-column", "text")
    rows = list(csv.reader(out.splitlines()))[1:]
    assert rows == [["'=bad()", "-5", "'=good()"], ["'@bad", "'+1+1", "'@good"]]
    assert "formula (5)" in err
    flip("a.csv", table, "--text-column", "text", "--output", "b.xlsx")
    assert [(c.value, c.data_type) for c in load_workbook("b.xlsx").active[2]][2] == (
        "=good()",
        "s",
    )


@pytest.mark.parametrize("name", [*FORMATS, "a.txt"])
def test_a_table_is_not_rewritten_as_prose(flip, name):
    content = FORMATS[name][0] if name in FORMATS else "bad soup\t0\nbad tea\t0\nfine\t1\n"
    out, err = flip(name, content, status=1)
    assert out == "" and "--text-column" in err


@pytest.mark.parametrize("name", ["a.txt", "a.csv"])
def test_prose_with_commas_is_no_table(flip, tmp_path, name):
    flip(name, "Well, bad.\nIt was bad.\nIn my opinion, bad\nbad\n", "--output", "b.txt")
    assert (
        tmp_path / "b.txt"
    ).read_text() == "Well, good.\nIt was good.\nIn my opinion, good\ngood\n"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--text-column body", "no column called 'body'; choose from 'id', 'review', 'score'"),
        ("--text-column review --output a.csv", "would replace the input"),
        ("--text-column review --output b.doc", "names no format"),
        ("--output b.csv", "add --text-column"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(flip, tmp_path, options, message):
    assert message in flip("a.csv", FORMATS["a.csv"][0], *options.split(), status=1).err
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
