"""Training files in the layouts of well-known data sets. All of `cases/` is model-written."""

import bz2
import gzip
import io
import json
import tarfile
import zipfile
from pathlib import Path

import pandas as pd
import pytest
from test_own_files import CLEAN, HEAD, OBJECTS, ROWS, as_text, read, result  # noqa: F401

from sentx_utils import SentxError
from sentx_utils.data.files import read_lines
from sentx_utils.tables import read_own

CASES = Path(__file__).parents[1] / "cases"
FRAME = pd.DataFrame(ROWS, columns=HEAD[0])


@pytest.mark.parametrize(
    ("name", "negative", "positive", "said"),
    [
        ("sorted_no_header.csv", 1010, 30, "Label: 'column 1'"),
        ("text_taken_for_header.csv", 31, 30, "Found no header"),
        ("reply_column.csv", 26, 27, "Text: 'content'"),
        ("text_column_ignored.csv", 26, 27, "Text: 'text'"),
        ("nested_style.jsonl", 127, 126, "Label: 'overall'"),
        ("unquoted_comma_cut.csv", 26, 27, "In 10 rows, the text may be cut short at a ','"),
        ("one_open_quote.tsv", 31, 30, "do not pair up, and are read as text (row 22)"),
        ("at_sign.txt", 30, 30, "an @ and a label"),
        ("fasttext.txt", 30, 30, "fastText"),
        ("li_layout", 30, 30, "0 is negative, 1 is positive"),
        ("wrapped_list.json", 30, 30, "from the list 'results'"),
        ("pandas_default.json", 26, 27, "by columns"),
        ("entities.csv", 26, 27, "In 52 rows, escapes"),
        ("escaped_newlines.csv", 52, 53, "In 52 rows, escapes"),
        ("both_labels.csv", 30, 30, "Dropped 60 sentences: also under another label"),
        ("spanish.csv", 30, 30, "not English"),
        ("empty_chartsheet.xlsx", 26, 27, "Read sheet 'Sheet'"),
    ],
)
def test_a_case_gives_its_sentences_and_says_how(name, negative, positive, said):
    data = read_own(CASES / name)
    assert f"{negative:,} 'negative', {positive:,} 'positive'" in data.account[-1]
    assert said in "\n".join(data.account)
    assert any("not English" in line for line in data.account) == (name == "spanish.csv")
    words = {word for sentence in data.corpus.train.sentences for word in sentence}
    assert not words & {"\\", "#", "amp", "nnever", "@"}


def test_ratings_out_of_seven_stop_with_the_labels_that_read_them():
    with pytest.raises(SentxError, match="run from 1 to 7") as refusal:
        read_own(CASES / "seven_points.csv")
    labels = str(refusal.value).split("--labels ")[1].rstrip(".")
    account = read_own(CASES / "seven_points.csv", labels=labels).account
    assert "75 'negative', 75 'positive'" in account[-1]


def test_a_named_encoding_reaches_a_table_and_a_folder(read, tmp_path):  # noqa: F811
    rows = [*ROWS, ["The tram in Łódź was slow.", "negative"]]
    clean = read(HEAD + rows)
    assert result(read(as_text(HEAD + rows).encode("cp1250"), encoding="cp1250")) == result(clean)
    (folder := tmp_path / "folder").mkdir()
    for name in ("negative", "positive"):
        texts = "\n".join(text for text, label in rows if label == name)
        (folder / f"{name}.txt").write_text(texts, encoding="cp1250")
    assert result(read_own(folder, encoding="cp1250")) == result(clean)


def test_one_stray_quote_leaves_the_other_rows_as_they_were():
    quotes = [
        words.count('"') for words in read_own(CASES / "one_open_quote.tsv").corpus.train.sentences
    ]
    assert quotes.count(2) >= len(quotes) - 1


def lines(pattern):
    return "".join(pattern.format(text=text, label=label) + "\n" for text, label in ROWS)


SAME = {
    "gzip": gzip.compress(CLEAN.encode()),
    "Parquet": FRAME.to_parquet(),
    "fastText with a space, in bzip2": bz2.compress(lines("__label__{label} {text}").encode()),
    "fastText with the label last": lines("{text} __label__{label}"),
    "an @, in Latin-1": lines("{text}@{label}").encode("latin-1"),
    **{
        f"to_json, by {orient}": FRAME.to_json(orient=orient)
        for orient in ("columns", "index", "split", "table", "values")
    },
    "a list for each column": json.dumps(FRAME.to_dict("list")),
    "wrapped twice": json.dumps(
        {"data": {"notes": [{"a": 1}], "rows": [{"row": o} for o in OBJECTS]}}
    ),
    "a longer reply": [["reply_text", "Comment", "label"]]
    + [[f"Thank you for writing to us about visit {i}. " * 3, *row] for i, row in enumerate(ROWS)],
    "entities, escaped twice": CLEAN.replace("'", "&amp;#39;").replace("é", "&eacute;"),
    "a stray return": CLEAN.replace(" was ", " was\r", 1),
    "only returns": CLEAN.replace("\n", "\r"),
}


@pytest.mark.parametrize("name", SAME)
def test_another_layout_reads_as_the_clean_file(read, name):  # noqa: F811
    assert result(read(SAME[name])) == result(read(CLEAN))


def test_a_folder_for_each_label(read, tmp_path):  # noqa: F811
    for name in ("train/neg", "train/pos", "train/unsup", "test/neg"):
        (tmp_path / name).mkdir(parents=True)
    for number, (text, label) in enumerate(ROWS):
        (tmp_path / "train" / label[:3] / f"{number}.txt").write_text(text, encoding="utf-8")
    for name in ("urls_neg.txt", "urls_pos.txt", "unsup/0.txt", "neg/Thumbs.db"):
        (tmp_path / "train" / name).write_text("example.com/1")
    data = read_own(tmp_path / "train")
    assert "3 files: not the folder of a label (unsup, urls_neg.txt" in "".join(data.account)
    with pytest.raises(SentxError, match="a folder for each split; name one, such as .*train"):
        read_own(tmp_path)
    assert result(data) == result(read(CLEAN))


def test_the_courses_test_files_are_not_trained_on(tmp_path):
    for path in (CASES / "li_layout").iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
        (tmp_path / path.name.replace("train", "test")).write_text("a held out line .")
    data = read_own(tmp_path)
    assert result(data) == result(read_own(CASES / "li_layout"))
    assert any(line.startswith("Dropped 2 files: not training text") for line in data.account)


def test_a_refusal_names_the_real_cause(read):  # noqa: F811
    with zipfile.ZipFile(zipped := io.BytesIO(), "w") as archive:
        archive.writestr("reviews.csv", CLEAN)
    with tarfile.open(fileobj=(tarred := io.BytesIO()), mode="w:gz") as archive:
        archive.addfile(tarfile.TarInfo("empty.txt"))
    for message, content in {
        "not a whole .gz file": SAME["gzip"][:-20],
        "not a whole Parquet file": SAME["Parquet"][:-20],
        "a zip archive": zipped.getvalue(),
        "an archive of files": tarred.getvalue(),
    }.items():
        with pytest.raises(SentxError, match=message):
            read(content)


def test_the_limit_holds_for_what_a_file_unpacks_to(read, monkeypatch):  # noqa: F811
    monkeypatch.setattr("sentx_utils.data.files.MAX_BYTES", 100_000)
    repeated = pd.DataFrame([["It was awful. " * 99, "negative"]] * 999, columns=HEAD[0])
    for content in (gzip.compress(repeated.to_csv().encode()), repeated.to_parquet()):
        assert len(content) < 50_000
        with pytest.raises(SentxError, match="holds over"):
            read(content)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (b"The stew was\rcold.\nRude.\n", ["The stew was\rcold.", "Rude."]),
        (b"one\rtwo\r", ["one", "two"]),
        ("café\n".encode() + "“café” £5…\n".encode("cp1252"), ["café", "“café” £5…"]),
        ("\ufeffé\r\n\r\n上\r\n".encode("utf-16-be"), ["é", "", "上"]),
        ("é\n".encode("utf-8-sig"), ["é"]),
    ],
)
def test_lines(content, expected):
    assert list(read_lines(io.BufferedReader(io.BytesIO(content)), "it")) == expected
