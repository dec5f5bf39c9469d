"""`sentx transfer` on a table. A stand-in for the model makes each rewrite known."""

import csv
import gzip
import io
import json
import zipfile
from datetime import datetime, time
from pathlib import Path

import pandas as pd
import pytest
from openpyxl import Workbook, load_workbook
from openpyxl.chart import BarChart, Reference
from openpyxl.styles import Font

from sentx_utils.commands import main
from sentx_utils.data.corpora import LABELS
from sentx_utils.text.rewrites import Rewrite

CASES = Path(__file__).parents[1] / "cases"
FRAME = pd.DataFrame(
    {"id": [7, 8, 9], "review": ['Bad, "very".\r\nbad', "", "bad café"], "score": [-1.5, 2.0, 0.5]}
)
FLIPPED = FRAME.assign(
    rewrite=['Bad, "very".\r\ngood', "", "good café"],
    target=["positive", "", "positive"],
    confidence=[0.75, None, 0.75],
)


def stand_in(texts, to, **_):
    pairs = zip(texts, to, strict=False)
    return [Rewrite(text, text.replace("bad", "good"), (), 0.75, (), own) for text, own in pairs]


@pytest.fixture
def flip(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("sentx_utils.commands.transfer.rewrites", stand_in)
    monkeypatch.setattr("sentx_utils.commands.transfer.labels_of", lambda *_: LABELS)

    def flip(name, content, *options, status=0):
        content = (CASES / name).read_bytes() if content is None else content
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        to = [] if "--label-column" in options else ["--to", "positive"]
        assert main(["transfer", *to, "--input", name, *options]) == status
        return capsys.readouterr()

    return flip


def cells(out):
    return list(csv.reader(io.StringIO(out, newline="")))


def assert_flipped(found):
    pd.testing.assert_frame_equal(
        found.fillna({"review": "", "rewrite": "", "target": ""}), FLIPPED
    )


def saved(book):
    book.save(content := io.BytesIO())
    return content.getvalue()


def workbook(*rows):
    book = Workbook()
    for row in rows:
        book.active.append(row)
    return book


FORMATS = {
    "a.csv": (FRAME.to_csv(index=False), pd.read_csv),
    "b.csv": (FRAME.to_csv(index=False, sep=";"), lambda name: pd.read_csv(name, sep=";")),
    "a.tsv": (FRAME.to_csv(index=False, sep="\t"), lambda name: pd.read_csv(name, sep="\t")),
    "a.csv.gz": (gzip.compress(FRAME.to_csv(index=False).encode()), pd.read_csv),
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
    assert_flipped(reader(f"new-{name}"))


@pytest.mark.parametrize("name", FORMATS)
def test_any_format_can_be_written_as_csv(flip, name):
    out, _ = flip(name, FORMATS[name][0], "--text-column", "2")
    found = pd.read_csv(io.StringIO(out, newline=""), sep=None, engine="python")
    assert_flipped(found)


def test_a_wrapper_a_title_and_an_older_rewrite_all_stay(flip, tmp_path):
    document = {"page": 2, "results": [{"text": "bad", "tags": [1]}]}
    flip("a.json", json.dumps(document), "--text-column", "text", "--output", "b.json")
    document["results"][0] |= {"rewrite": "good", "target": "positive", "confidence": 0.75}
    assert json.loads((tmp_path / "b.json").read_text()) == document
    out, err = flip("a.csv", "Export\ntext,rewrite\nbad, x\n\nbad,y,z\n", "--text-column", "text")
    assert out.splitlines() == [
        "Export,,,,,",
        "text,rewrite,,rewrite2,target,confidence",
        "bad, x,,good,positive,0.75",
        ",,,,,",
        "bad,y,z,good,positive,0.75",
    ]
    assert "more cells than headings" in err and "row 5" in err


@pytest.mark.parametrize("column", ["2", "Said"])
def test_every_row_below_an_unknown_header_is_rewritten(flip, column):
    head, *rows = cells(flip("column_by_number.csv", None, "--text-column", column).out)
    assert head == ["Who", "Said", "rewrite", "target", "confidence"]
    assert len(rows) == 40 and all(row[2] == row[1] for row in rows)


@pytest.mark.parametrize(
    ("content", "column", "texts"),
    [
        ("a,Awful mug\nb,Dim\n", "2", ["Awful mug", "Dim"]),
        ("a,It came on a Monday\nb,Dim\n", "2", ["It came on a Monday", "Dim"]),
        ("Who,Said\na,Meh\nb,No comment\nc,One Star\n", "2", ["Meh", "No comment", "One Star"]),
        ("Who,Said\na,Hm\nb,Meh\nz,So\nz,Oh\nz,Ah\n", "2", ["Hm", "Meh", "So", "Oh", "Ah"]),
        ("Survey\n\nWho,Said\na,Dim.\nb,Odd.\n", "2", ["Dim.", "Odd."]),
        ("Sent on,2024\nid,Comments\n1,Dim.\n", "2", ["Dim."]),
        (",comment,kind\n0,Dim.,post\n1,Odd.,comment\n", "comment", ["Dim.", "Odd."]),
        (
            "a,What did you like best about it?\nb,Dim.\n",
            "what did you like best about it",
            ["Dim."],
        ),
        # One column.
        ("review\nDim.\n", "review", ["Dim."]),
        ("review\nDim, and odd.\nCold, late.\n", "review", ["Dim, and odd.", "Cold, late."]),
        ("review\nDim, and odd.\nCold, late.\n", "1", ["Dim, and odd.", "Cold, late."]),
        (
            'Said\n"Dim, and\nodd."\n"Hot" it is not.\n',
            "Said",
            ["Dim, and\nodd.", '"Hot" it is not.'],
        ),
        ("It cost 1,200.\nIt is dim.\n", "1", ["It cost 1,200.", "It is dim."]),
    ],
)
def test_each_text_is_rewritten_whole_and_nothing_else_is(flip, content, column, texts):
    rows = cells(flip("a.csv", content, "--text-column", column).out)
    assert [row[-3] for row in rows if row[-2] == "positive"] == texts


@pytest.mark.parametrize("column", ["review", "1"])
@pytest.mark.parametrize("name", ["one_column.csv", "one_column.xlsx"])
def test_a_table_of_one_column(flip, name, column):
    lines = (CASES / "one_column.csv").read_text().splitlines()
    content = saved(workbook(*zip(lines))) if name.endswith("xlsx") else None
    flip(name, content, "--text-column", column, "--output", f"new-{name}")
    found = (pd.read_excel if content else pd.read_csv)(f"new-{name}")
    assert list(found["review"]) == list(found["rewrite"]) == lines[1:]


@pytest.mark.parametrize(
    ("output", "reader"),
    [
        ("b.jsonl", lambda name: pd.read_json(name, lines=True)),
        ("b.json", pd.read_json),
        ("b.parquet", pd.read_parquet),
    ],
)
def test_a_title_is_no_record(flip, output, reader):
    _, err = flip("title_above.csv", None, "--text-column", "review", "--output", output)
    assert list(reader(output)["rewrite"]) == ["The scarf is itchy.", "The torch is dim."]
    assert "above the header" in err


def test_a_named_encoding(flip):
    out, _ = flip("polish.csv", None, "--text-column", "review", "--encoding", "cp1250")
    assert [row[1] for row in cells(out)] == ["town", "Łódź", "Gdańsk"]
    assert flip("a.txt", "ÓŁ bad\n".encode("cp1250"), "--encoding", "cp1250").out == "ÓŁ good\n"
    assert "--encoding" in flip("polish.csv", None, "--text-column", "review").err


@pytest.mark.parametrize(
    ("labels", "options", "targets"),
    [
        ("negative|Pos |neutral||NEG", [], "+-  +"),
        ("1|5|3||4 stars|2|n/a", [], "+-  -+ "),
        ("★☆☆☆☆|★★☆☆☆", [], "++"),
        ("1|4|5|10|7", [], "++ --"),
        ("1|4|7", ["--labels", "1=negative,2=negative,4=,7=positive"], "+ -"),
        ("|".join(["negative"] * 99 + ["positive"]), [], "+" * 99 + "-"),
    ],
)
def test_each_row_is_flipped_away_from_its_label(flip, labels, options, targets):
    table = "text,stars\n" + "".join(f"So bad.,{label}\n" for label in labels.split("|"))
    out, err = flip("a.csv", table, "--text-column", "text", "--label-column", "stars", *options)
    expected = {
        "+": ["So good.", "positive", "0.75"],
        "-": ["So good.", "negative", "0.75"],
        " ": ["So bad.", "", ""],
    }
    assert [row[2:] for row in cells(out)[1:]] == [expected[sign] for sign in targets]
    counts = [int(line.split()[2]) for line in err.splitlines() if "nothing is flipped" in line]
    assert sum(counts) == targets.count(" ")


def test_a_row_of_totals_does_not_set_the_scale(flip):
    table = "id,text,stars\n1,So bad.,1\n2,Fine.,5\n3,Fine.,4\nTotal,,10\n"
    out, _ = flip("a.csv", table, "--text-column", "text", "--label-column", "stars")
    assert [row[4] for row in cells(out)[1:]] == ["positive", "negative", "negative", ""]


@pytest.mark.parametrize("labels", ["1|4|7", "1|2|3|4", "1|2", "0|1", "negative|mixed"])
def test_labels_that_are_not_plain_stop_the_command(flip, labels):
    table = "text,stars\n" + "".join(f"So so.,{label}\n" for label in labels.split("|"))
    out, err = flip("a.csv", table, "--text-column", "text", "--label-column", "2", status=1)
    assert out == "" and "--labels" in err


def test_a_workbook_keeps_its_charts_and_the_values_of_its_formulas(flip):
    flip("formulas.xlsx", None, "--text-column", "1", "--output", "b.xlsx")
    found = pd.read_excel("b.xlsx")
    assert list(found["double"]) == [8, 14] and list(found["confidence"]) == [0.75, 0.75]
    assert list(found["rewrite"]) == list(found.iloc[:, 0])

    book = workbook(["text", "n"], [" bad <&> ", 2, None, None, None, None, None])
    book.active["G2"].font = Font(bold=True)
    chart = BarChart()
    chart.add_data(Reference(book.active, 2, 1, 2, 2))
    book.create_chartsheet("Chart").add_chart(chart)
    flip("a.xlsx", saved(book), "--text-column", "text", "--output", "c.xlsx")
    row = load_workbook("c.xlsx")["Sheet"][2]
    assert [c.value for c in row[2:5]] == [" good <&> ", "positive", 0.75] and row[6].font.bold
    for names in (["formulas.xlsx", "b.xlsx"], ["a.xlsx", "c.xlsx"]):
        old, new = map(zipfile.ZipFile, names)
        changed = [name for name in old.namelist() if old.read(name) != new.read(name)]
        assert changed == ["xl/worksheets/sheet1.xml"]


def test_a_sheet_becomes_csv_as_it_is_shown(flip):
    out, err = flip("shown_forms.xlsx", None, "--text-column", "review")
    assert [row[1:3] for row in cells(out)] == [
        ["postcode", "day"],
        ["00501", "2024-03-09"],
        ["02134", "2024-03-09"],
    ]
    assert "a plain table of that sheet's values" in err
    day = datetime(2024, 3, 9, 14, 5, 7)
    forms = [
        (day, "dd/mm/yyyy", "09/03/2024"),
        (day, "mm-dd-yy", "2024-03-09"),
        (day, r"[$-409]d\ mmm\ yy;@", "9 Mar 24"),
        (day, "yyyy-mm-dd hh:mm:ss", "2024-03-09 14:05:07"),
        (time(14, 5), "h:mm AM/PM", "2:05 PM"),
        (5011234, r"00000\-0000", "00501-1234"),
        (day, 'd"th" mmmm, hh.mm', "9th March, 14.05"),
        (7, '0"%"', "7%"),
        (1234567890123456, "0", "1234567890123456"),
        (4.5, "0.00", "4.50"),
        (3.14159, "0.00", "3.14159"),
        (0.07, "0%", "7%"),
        (1200, '"$"#,##0.00_);[Red]("$"#,##0.00)', "$1,200.00"),
        (-2.5, "0.0", "-2.5"),
        (0.25, "# ?/?", "0.25"),
        (1500, "0.00E+00", "1500"),
        (1500, "#,##0,", "1500"),
        (12, "@", "12"),
    ]
    book = workbook(["text", "value"], *(["Dim.", value] for value, _, _ in forms))
    for number, (_, form, _) in enumerate(forms, 2):
        book.active.cell(number, 2).number_format = form
    out, _ = flip("a.xlsx", saved(book), "--text-column", "text")
    assert [row[1] for row in cells(out)[1:]] == [shown for _, _, shown in forms]


def test_a_workbook_keeps_its_sheets_types_and_formulas(flip):
    book = workbook(["text", "n", "twice"], ["=bad", 2, "=B2*2"])
    book.active["A2"].data_type = "s"
    book.create_sheet("Notes")["A1"] = "Read me"
    options = ["--text-column", "text", "--sheet", "Sheet", "--output", "b.xlsx"]
    flip("a.xlsx", saved(book), *options)
    book = load_workbook("b.xlsx")
    row = [(cell.value, cell.data_type) for cell in book.active[2][:4]]
    assert row == [("=bad", "s"), (2, "n"), ("=B2*2", "f"), ("=good", "s")]
    assert book["Notes"]["A1"].value == "Read me"


def test_a_formula_stays_text(flip):
    table = "text,n\n=bad(),-5\n@bad,+1+1\n"
    out, err = flip("a.csv", table, "--text-column", "text")
    rows = [row[:3] for row in cells(out)[1:]]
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
        ("--text-column review --labels 1=negative", "name that column too"),
        ("--text-column review --label-column score --to positive", "leave --to out"),
        ("--label-column score", "needs both --input and --text-column"),
    ],
)
def test_a_bad_option_is_named_and_nothing_is_written(flip, tmp_path, options, message):
    assert message in flip("a.csv", FORMATS["a.csv"][0], *options.split(), status=1).err
    assert [path.name for path in tmp_path.iterdir()] == ["a.csv"]
