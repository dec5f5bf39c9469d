"""Reading a user's labelled text, however it was saved."""

import csv
import io
import json
import random

import pytest
from openpyxl import Workbook

from sentx_utils import SentxError
from sentx_utils.data.corpora import bare, load_corpus
from sentx_utils.tables import EXAMPLE, read_own
from sentx_utils.text import detokenize

SAMPLE = load_corpus("starter").train.sample(120)
ROWS = [[detokenize(w), label] for w, label in zip(SAMPLE.sentences, SAMPLE.labels, strict=True)]
ROWS.append(['The café\'s "special", alas; was awful.', "negative"])
HEAD = [["text", "label"]]


def as_text(rows, delimiter=",", **options):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, **{"lineterminator": "\n"} | options).writerows(rows)
    return out.getvalue()


def as_xlsx(**sheets):
    book, out = Workbook(), io.BytesIO()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(out)
    return out.getvalue()


def relabelled(negative, positive, name="label"):
    rng, names = random.Random(0), {"negative": negative, "positive": positive}
    return [["text", name], *([text, rng.choice(names[label])] for text, label in ROWS)]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        content = as_text(content) if isinstance(content, list) else content
        (tmp_path / "data").write_bytes(content.encode() if isinstance(content, str) else content)
        return read_own(tmp_path / "data", **options)

    return read


def result(data):
    return data.corpus.labels, data.corpus.digest, data.held_out, data.corpus.test.labels


CLEAN = as_text(HEAD + ROWS)
OBJECTS = [
    {"id": i, "stars": 1 + 4 * (b == "positive"), "body": a} for i, (a, b) in enumerate(ROWS)
]
SAME = {
    "semicolons": as_text(HEAD + ROWS, ";"),
    "tabs": as_text(HEAD + ROWS, "\t"),
    "tabs, never quoted": "".join(f"{text}\t{label}\n" for text, label in HEAD + ROWS),
    "all quoted, with spaces": as_text(HEAD + ROWS, quoting=csv.QUOTE_ALL).replace('","', '", "'),
    "BOM and CRLF": as_text(HEAD + ROWS, lineterminator="\r\n").encode("utf-8-sig"),
    "UTF-16": as_text(HEAD + ROWS, "\t").encode("utf-16"),
    "Windows-1252": CLEAN.encode("cp1252"),
    "a title": "Customer ratings, second quarter\nExported on,2024\n,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,\n\n", 9),
    "line breaks": [*HEAD, *([text.replace(" ", "\r\n", 1), label] for text, label in ROWS)],
    "mixed case": relabelled(["Negative", " NEGATIVE", "neg"], ["positive ", "Pos"]),
    "no header": ROWS,
    "unknown names": [["Avis", "Humeur"], *ROWS],
    "another order": [["Label", "Review ID", "reviewText"]]
    + [[label, i, text] for i, (text, label) in enumerate(ROWS[::-1])],
    "two files in one": HEAD + ROWS[:50] + HEAD + ROWS[50:],
    "stars": relabelled([1, 2], [4, 5]),
    "stars in words": relabelled(["1 star", "2,0", "★★☆☆☆"], ["4/5", "5.0 out of 5 stars", "3.5"]),
    "stars with exponents": relabelled(["1.000000000000000000e+00", "2e+00"], ["5,00E+00"]),
    "out of ten": relabelled([1, 4], [7, 10], "Score"),
    "0 and 1": relabelled([0], [1]),
    "1 and 0": relabelled([1], [0]),
    "JSON Lines": "\n".join(map(json.dumps, OBJECTS)) + "\n\n",
    "a JSON list": json.dumps(OBJECTS, indent=1),
    "xlsx": as_xlsx(Notes=[["Read me"]], Data=[["Export"], [], *relabelled([1.0], [5], "Rating")]),
}


@pytest.mark.parametrize("name", SAME)
def test_a_messy_file_reads_as_the_clean_one(read, name):
    clean = read(CLEAN)
    assert len(clean.corpus.train) + len(clean.corpus.test) == len(ROWS)
    assert result(read(SAME[name])) == result(clean)


def test_a_folder_reads_as_the_table(read, tmp_path):
    (folder := tmp_path / "folder").mkdir()
    for name in ("negative", "positive"):
        lines = "\r\n".join(text for text, label in ROWS if label == name)
        (folder / f"{name.title()}.txt").write_bytes(lines.encode("utf-16"))
    (folder / "photo.jpg").touch()
    data = read_own(folder)
    assert result(data) == result(read(CLEAN))
    assert "Dropped 1 file: not a .txt file (photo.jpg)" in data.account


def test_an_opening_quote_in_a_tab_separated_text_swallows_no_rows(read):
    rows = [['"Never again, he said', "negative"], *ROWS, ['A fine screen of 27"', "positive"]]
    data = read("".join(f"{text}\t{label}\n" for text, label in HEAD + rows))
    assert len(data.corpus.train) + len(data.corpus.test) == len(rows)


def test_every_row_is_kept_or_counted(read):
    rows = relabelled([1], [5], "stars")
    rows += [["So so.", 3], ["", 5], ["No stars.", ""], [], ["Odd.", "n/a"], ["Odd too.", 50]]
    rows += [["Bad", " very bad", 1], [ROWS[0][0].upper(), 1], ["很好", 5]]
    account = read(rows).account
    assert {line.rsplit(" (", 1)[0] for line in account if line.startswith("Dropped")} == {
        "Dropped 1 row: more cells than there are columns",
        "Dropped 1 row: no text",
        "Dropped 1 row: no label",
        "Dropped 1 row: empty",
        "Dropped 1 row: a middle rating",
        "Dropped 2 rows: not a rating from 1 to 5",
        "Dropped 1 sentence: a repeat of another",
        "Dropped 1 sentence: no English word",
    }
    assert "Dropped 1 row: a middle rating (row 123)" in account
    assert account[-1].startswith("Kept 121 sentences")


def test_options_override_the_guesses(read):
    rows = [["stars", "mood", "title", "text"]]
    rows += [[5, "AB"[label == "positive"], text, f"{text} {text}"] for text, label in ROWS]
    options = {"text_column": "Title", "label_column": "2", "labels": "a=negative, b=positive"}
    assert result(read(as_xlsx(Old=ROWS, New=rows), sheet="New", **options)) == result(read(CLEAN))


def test_numbers_that_are_not_plainly_sentiment_keep_their_names(read):
    texts = map(detokenize, load_corpus("starter").train.sample(240).sentences)
    assert read([[text, i % 2] for i, text in enumerate(texts)]).corpus.labels == ["0", "1"]


@pytest.mark.parametrize("by_id", [False, True])
def test_no_review_straddles_train_and_test(read, by_id):
    rows = [["review_id", "text", "label"]]
    for i, (_, label) in enumerate(ROWS):
        parts = [f"Visit r{i} was {word}." for word in ("long", "loud", "late")]
        rows += [[i, text, label] for text in (parts if by_id else [" ".join(parts)])]
    found = read(rows).corpus
    train, test = ({words[1] for words in split.sentences} for split in (found.train, found.test))
    assert len(found.train) + len(found.test) == 3 * len(ROWS)
    assert len(test) >= 12 and not train & test


def test_a_long_sentence_is_used_whole_in_parts(read):
    text = " ".join(f"word w{i}" for i in range(100))
    data = read([*HEAD, *ROWS, [text, "positive"]])
    sentences = data.corpus.train.sentences + data.corpus.test.sentences
    assert "".join(bare(words) for words in sentences if words[0] == "word") == bare(text)
    assert "Split 1 sentence into parts of 64 tokens" in data.account


def test_the_example_file_holds_no_held_out_starter_sentence():
    data, starter = read_own(EXAMPLE).corpus, load_corpus("starter")
    held_out = set(map(bare, starter.dev.sentences + starter.test.sentences))
    assert len(data.train) > 200 and held_out.isdisjoint(map(bare, data.train.sentences))


UNQUOTED = "".join(f"{text.replace(chr(34), '')},{label}\n" for text, label in HEAD + ROWS)
REFUSED = {
    "is empty": (" \n", {}),
    "has no rows of data": (HEAD, {}),
    "only one column": ([[text.replace(",", "")] for text, _ in ROWS], {}),
    "only the label 'positive'": (relabelled(["positive"], ["positive"]), {}),
    "only the label 'positive' .dropped 61 rows: a middle": (relabelled([3], [5], "stars"), {}),
    "labelled 'positive', and needs 20": (HEAD + ROWS[:70], {}),
    "labelled 'formal', and needs 100": (relabelled(["casual"], ["formal"]), {}),
    "run from 0 to 4": (relabelled([0, 1], [3, 4], "rating"), {}),
    "different labels": ([*HEAD, *([a + b, i % 30] for i, (a, b) in enumerate(ROWS * 3))], {}),
    "could have its label in 'A' or 'B'": ([["T", "A", "B"], *([*r, r[1]] for r in ROWS)], {}),
    "could have its text in 'A' or 'B'": ([["A", "B", "label"], *([r[0], *r] for r in ROWS)], {}),
    "no column called 'body'; choose from 'text', 'label'": (CLEAN, {"text_column": "body"}),
    "the same column": (CLEAN, {"text_column": "1", "label_column": "text"}),
    "no label 'up' to rename": (CLEAN, {"labels": "up=positive"}),
    "Cannot read the labels": (CLEAN, {"labels": "positive"}),
    "name one with --sheet": (as_xlsx(A=ROWS, B=ROWS), {}),
    "no sheet called 'C'": (as_xlsx(A=ROWS), {"sheet": "C"}),
    "not a whole xlsx": (as_xlsx(A=ROWS)[:-99], {}),
    "old or a locked Excel file": (b"\xd0\xcf\x11\xe0\0\0", {}),
    "not plain text": (b"\x89PNG\0\0", {}),
    "Row 123 .* stray quote": (CLEAN + '"Never closed,negative\n', {}),
    "more cells than there are columns; put each text in quotes": (UNQUOTED, {}),
    "Line 2 .* not valid JSON": ('{"text": "a"}\n{"text": \n', {}),
    "sentence of over 1,000 words and marks in row 123": (CLEAN + "a " * 1001 + ",positive", {}),
    "cell of over 131,072 characters": (CLEAN + "a. " * 50_000 + ",positive", {}),
    "Row 2 .* cell of over 131,072": (json.dumps([OBJECTS[0], {"body": "a. " * 50_000}]), {}),
    "run from 1 to 4": (relabelled([1, 2], [3, 4], "stars"), {}),
    "run from 1 to 9": (relabelled([1, 2], [8, 9], "score"), {}),
    "no encoding called 'polish'": (CLEAN, {"encoding": "polish"}),
    "not plain text in ascii": (CLEAN, {"encoding": "ascii"}),
    "too few separate reviews": (
        [
            *HEAD,
            *([" ".join(a for a, b in ROWS if b == name), name] for name in set(SAMPLE.labels)),
        ],
        {},
    ),
}


@pytest.mark.parametrize("message", REFUSED)
def test_a_bad_file_is_refused_with_its_cause(read, message):
    content, options = REFUSED[message]
    with pytest.raises(SentxError, match=message):
        read(content, **options)


def test_the_size_limits(read, monkeypatch):
    monkeypatch.setattr("sentx_utils.tables.MAX_PER_LABEL", 50)
    assert any(line.startswith("Dropped 21 rows: beyond 50") for line in read(CLEAN).account)
    workbook = as_xlsx(A=ROWS)
    monkeypatch.setattr("sentx_utils.data.files.MAX_BYTES", len(workbook))
    with pytest.raises(SentxError, match="holds over"):
        read(workbook)
    monkeypatch.setattr("sentx_utils.data.files.MAX_BYTES", 1000)
    with pytest.raises(SentxError, match="holds over"):
        read(CLEAN)
