"""A user's file or folder as numbered rows of text, whatever its format."""

import csv
import json
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from sentx_utils.data.lines import read_lines
from sentx_utils.data.own.ledger import Ledger, Record, quoted
from sentx_utils.data.tables import MAX_BYTES, is_workbook, worksheets
from sentx_utils.errors import SentxError

_SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # the first wins a tie
_SAMPLE = 300  # rows that the separator is guessed from


@dataclass(frozen=True, repr=False)
class Table:
    rows: dict[int, list[str]]  # by the number that a spreadsheet or an editor shows
    header: list[str] | None = None  # if the format itself names the columns


def check_size(path: Path, files: Iterable[Path]) -> None:
    if (size := sum(file.stat().st_size for file in files)) > MAX_BYTES:
        raise SentxError(
            f"{path} has {size / 1e6:,.0f} MB, over the limit of {MAX_BYTES / 1e6:,.0f}; "
            "train on a sample of it."
        )


def _lines(path: Path) -> list[str]:
    with path.open("rb") as file:
        return list(read_lines(file, str(path), MAX_BYTES))


def read_folder(folder: Path, ledger: Ledger) -> list[Record]:
    """Each line of each LABEL.txt."""
    found = sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    files = [path for path in found if path.is_file() and path.suffix.lower() == ".txt"]
    if not files:
        raise SentxError(
            f"{folder} holds no .txt file; give it one for each label, such as positive.txt, "
            "or name a single table."
        )
    check_size(folder, files)
    ledger.guesses.append(f"Read one label from each of {', '.join(f.name for f in files)}")
    for path in found:
        if path not in files:
            ledger.drop(path.name, "not a .txt file", "file")
    records = []
    for path in files:
        if not any(map(str.strip, lines := _lines(path))):
            raise SentxError(f"{path} is empty; fill it with one text a line, or remove it.")
        records += [
            Record(f"{path.name} line {number}", line, path.stem)
            for number, line in enumerate(lines, 1)
        ]
    return records


def read_table(path: Path, sheet: str | None, ledger: Ledger) -> Table:
    """The format is told from the content, because a name is often wrong."""
    check_size(path, [path])
    if is_workbook(path):
        return _workbook(path, sheet, ledger)
    if sheet is not None:
        raise SentxError(f"{path} is not an xlsx file, so it has no sheets; leave --sheet out.")
    lines = _lines(path)
    start = "".join(islice(filter(None, map(str.strip, lines)), 2))
    if not start:
        raise SentxError(f"{path} is empty; give a file with a text and a label in each row.")
    if start.startswith(("{", "[{", "[ {")):
        ledger.guesses.append(f"Read {path.name} as JSON")
        return _json(path, lines, whole=start.startswith("["))
    separator = max(_SEPARATORS, key=lambda mark: _regularity(lines, mark))
    ledger.guesses.append(f"Read {path.name} as a table with {_SEPARATORS[separator]}")
    return Table(dict(enumerate(_delimited(path, lines, separator), 1)))


def _workbook(path: Path, name: str | None, ledger: Ledger) -> Table:
    sheets = worksheets(path)
    if name is None:  # a sheet of a few rows beside a long one is taken for notes
        sizes = {title: sum(map(any, rows)) for title, rows in sheets.items()}
        long = [title for title, size in sizes.items() if size * 10 > max(sizes.values())]
        if not long:
            raise SentxError(f"{path} is empty; give a file with a text and a label in each row.")
        if len(long) > 1:
            raise SentxError(
                f"{path} has data on the sheets {', '.join(map(quoted, long))}; "
                "name one with --sheet."
            )
        name = long[0]
    elif name not in sheets:
        names = ", ".join(map(quoted, sheets))
        raise SentxError(f"{path} has no sheet called {quoted(name)}; choose from {names}.")
    others = [quoted(title) for title in sheets if title != name]
    ledger.guesses.append(
        f"Read sheet {quoted(name)} of {path.name}" + f", not {', '.join(others)}" * bool(others)
    )
    return Table(dict(enumerate(sheets[name], 1)))


def _json(path: Path, lines: list[str], whole: bool) -> Table:
    """One object a line, or with `whole`, one list of objects."""

    def parse(text: str, line: int) -> Any:
        try:
            return json.loads(text) if text.strip() else {}
        except (ValueError, RecursionError) as error:
            line += getattr(error, "lineno", 1) - 1
            raise SentxError(
                f"Line {line} of {path} is not valid JSON; write one whole object on each line."
            ) from error

    def cell(value: object) -> str:
        return "" if value is None else value if isinstance(value, str) else json.dumps(value)

    items = parse("\n".join(lines), 1) if whole else map(parse, lines, range(1, len(lines) + 1))
    objects = dict(enumerate(items, 1))
    for number, item in objects.items():
        if not isinstance(item, dict):
            raise SentxError(f"Row {number} of {path} is not a JSON object; remove or mend it.")
    keys = list(dict.fromkeys(key for item in objects.values() for key in item))
    if len(keys) > 1000:
        raise SentxError(f"{path} has over 1,000 keys; give each row the same few.")
    return Table({n: [cell(item.get(key)) for key in keys] for n, item in objects.items()}, keys)


def _reader(lines: Iterable[str], separator: str, **options: Any) -> Iterator[list[str]]:
    ended = (line + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, **options)


def _regularity(lines: list[str], separator: str) -> int:
    """How many of the first rows have the commonest number of cells, if that is two or more."""
    widths: Counter[int] = Counter()
    try:
        for row in islice(filter(any, _reader(lines, separator)), _SAMPLE):
            widths[len(row)] += len(row) > 1
    except csv.Error:  # `_delimited` names the cause, if this is the separator
        pass
    return max(widths.values(), default=0)


def _delimited(path: Path, lines: list[str], separator: str) -> list[list[str]]:
    rows: list[list[str]] = []
    try:
        for row in _reader(lines, separator, strict=True):
            rows.append(row)
        # With tabs, a quote that opens a text is often just a quote, and would swallow rows.
        if separator != "\t" or not any("\t" in c and "\n" in c for row in rows for c in row):
            return rows
    except csv.Error as error:
        if "field limit" in str(error):
            raise SentxError(
                f"Row {len(rows) + 1} of {path} has a cell of over {csv.field_size_limit():,} "
                "characters; close its quotes, or split the text."
            ) from error
        if separator != "\t":
            raise SentxError(
                f"Row {len(rows) + 1} of {path} has a stray quote; put the whole text in quotes, "
                "and double each quote inside it."
            ) from error
    return [line.split("\t") for line in lines]
