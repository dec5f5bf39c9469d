"""A user's file as numbered rows, with a ledger of what was guessed and dropped."""

import csv
import io
import json
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

from sentx_utils.data import files
from sentx_utils.data.files import ONE_COLUMN, SEPARATORS, Rows
from sentx_utils.errors import SentxError

NESTED = " > "  # between the names of a JSON object and of a field inside it
MAX_KEYS = 1000
_FASTTEXT = re.compile(r'(?<!\S)__label__([^\s,;"]+)(?: ?,)?(?!\S)')
_AT_SIGN = re.compile(r"(.*[^,;|\t])@([A-Za-z-]+|-?\d)\s*")
_NAMED = 5  # places that a line of the account names


@dataclass(frozen=True)
class Record:
    place: str  # such as "row 12"
    text: str
    label: str
    review: str = ""  # rows with the same one stay together


@dataclass(repr=False)
class Ledger:
    guesses: list[str] = field(default_factory=list)
    dropped: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    def drop(self, place: str, reason: str, unit: str = "row") -> None:
        self.dropped[unit, reason].append(place)

    def lines(self) -> list[str]:
        lines = list(self.guesses)
        for (unit, reason), places in self.dropped.items():
            lines.append(f"Dropped {counted(len(places), unit)}: {reason} ({_some(places)})")
        return lines

    def remark(self, places: Sequence[str], what: str) -> None:
        """Say what was made of these rows, if there are any."""
        if places:
            self.guesses.append(f"In {counted(len(places), 'row')}, {what} ({_some(places)})")


def _some(places: Sequence[str]) -> str:
    return ", ".join([*places[:_NAMED], "…"] if len(places) > _NAMED else places)


def counted(number: int, unit: str) -> str:
    return f"1 {unit}" if number == 1 else f"{number:,} {unit}s"


def quoted(value: str) -> str:
    """A user's value for a message: short, and with no control characters."""
    return repr(value if len(value) <= 40 else value[:39] + "…")


def words_in(name: str) -> list[str]:
    """ "reviewText" and "Review_text" are both ["review", "text"]."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def headed(row: Sequence[str], name: str) -> bool:
    return any(words_in(cell) == words_in(name) for cell in row if cell.strip())


@dataclass(frozen=True, repr=False)
class Table:
    rows: Rows
    header: list[str] | None = None  # if the format itself names the columns
    form: str = ""  # a separator, "xlsx", "json", "jsonl", "parquet", "fasttext" or "@"
    original: Any = None  # what it takes to write the same format again, with nothing lost


def read_table(
    path: Path, sheet: str | None, encoding: str | None, ledger: Ledger, only: str | None = None
) -> Table:
    """The format is told from the content. `only` names a column that may be the only one."""
    if files.is_workbook(path, content := files.unpacked(path)):
        return _workbook(path, content, sheet, ledger)
    if sheet is not None:
        raise SentxError(f"{path} is not an xlsx file, so it has no sheets; leave --sheet out.")
    if content[257:262] == b"ustar" and b"\0" in content[:257]:
        raise SentxError(f"{path} is an archive of files; unpack it, and name one or their folder.")
    if content.startswith(b"PAR1") and b"\0" in content[:64]:
        ledger.guesses.append(f"Read {path.name} as Parquet")
        typed = _parquet(path, content)
        return Table(*_as_rows(path, typed.to_pylist()), "parquet", typed)
    lines = files.lines_of(content, path, encoding)
    top = list(islice(filter(None, map(str.strip, lines)), 100))
    if not top:
        raise SentxError(f"{path} is empty; give a file with a text in each row.")
    if re.match(r"""\{\s*["'}]|\[\s*(?:[{\[]|\]$)""", "".join(top[:2])):
        document, records, where = _json(path, lines)
        ledger.guesses.append(f"Read {path.name} as JSON{where}")
        form = "jsonl" if document is None else "json"
        return Table(*_as_rows(path, records), form, (document, records))
    if sum(map(bool, map(_FASTTEXT.search, top))) > 0.9 * len(top):
        ledger.guesses.append(f"Read {path.name} in fastText's format")
        return _fasttext(lines, ledger)
    ends = [match[2] for line in top if (match := _AT_SIGN.fullmatch(line))]
    if len(ends) > 0.9 * len(top) and len(set(ends)) < len(ends) / 2:
        ledger.guesses.append(f"Read {path.name} as a text, an @ and a label on each line")
        cells = (line.rsplit("@", 1) for line in lines)
        return Table(dict(enumerate(cells, 1)), ["text", "label"], "@")
    separator = files.likely_separators(lines)[0]
    if only and _is_one_column(files.sample_rows(lines, separator), only):
        separator = ONE_COLUMN
    parted_by = SEPARATORS.get(separator, "one column")
    ledger.guesses.append(f"Read {path.name} as a table with {parted_by}")
    strays: list[int] = []
    rows = files.split_rows(path, lines, separator, on_stray_quote=strays.append)
    ledger.remark([f"row {n}" for n in strays], "the quotes do not pair up, and are read as text")
    return Table(rows, form=separator)


def _is_one_column(rows: list[list[str]], name: str) -> bool:
    """By its heading; or else by commas that come and go, and have a space after them."""
    if headers := [row for row in rows if headed(row, name)]:
        return all(len(row) == 1 for row in headers[:2])  # the first may be a title
    widths = {len(row) for row in rows}
    tight = sum(len(row) > 1 and not row[1].startswith(" ") for row in rows)
    irregular = (widths == {1} or len(widths) > 1) and tight <= len(rows) / 2
    return irregular and (name == "1" or not name.isdecimal())


def _fasttext(lines: list[str], ledger: Ledger) -> Table:
    labels = [_FASTTEXT.findall(line) for line in lines]
    several = [f"row {n}" for n, found in enumerate(labels, 1) if len(found) > 1]
    ledger.remark(several, "there are several labels, which are read as one")
    texts = (_FASTTEXT.sub("", line).strip() for line in lines)
    rows = ([" ".join(sorted(found)), text] for found, text in zip(labels, texts, strict=True))
    return Table(dict(enumerate(rows, 1)), ["label", "text"], "fasttext")


def _workbook(path: Path, content: bytes, name: str | None, ledger: Ledger) -> Table:
    sheets, members = files.worksheets(path, content)
    if name is None:  # a sheet of a few rows beside a long one is taken for notes
        most = max(map(len, sheets.values()), default=0)
        long = [title for title, rows in sheets.items() if len(rows) * 10 > most]
        if not long:
            raise SentxError(f"{path} is empty; give a file with a text in each row.")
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
    passed_over = f", not {', '.join(others)}" if others else ""
    ledger.guesses.append(f"Read sheet {quoted(name)} of {path.name}{passed_over}")
    return Table(sheets[name], form="xlsx", original=(content, members[name]))


def _fields(record: dict[str, Any], prefix: str = "", depth: int = 3) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and value and depth:
            yield from _fields(value, f"{prefix}{key}{NESTED}", depth - 1)
        elif isinstance(value, dict | list | bool):
            yield f"{prefix}{key}", json.dumps(value, default=str, ensure_ascii=False)
        else:
            yield f"{prefix}{key}", "" if value is None or value != value else str(value)  # or NaN


def _as_rows(path: Path, records: Sequence[Any]) -> tuple[Rows, list[str]]:
    flat, limit = [], csv.field_size_limit()
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise SentxError(f"Row {number} of {path} is not a JSON object; remove or mend it.")
        flat.append(dict(_fields(record)))
        if any(len(cell) > limit for cell in flat[-1].values()):
            raise SentxError(
                f"Row {number} of {path} has a cell of over {limit:,} characters; split the text."
            )
    keys = list(dict.fromkeys(key for record in flat for key in record))
    if len(keys) > MAX_KEYS:
        raise SentxError(f"{path} has over {MAX_KEYS:,} keys; give each row the same few.")
    return {n: [record.get(key, "") for key in keys] for n, record in enumerate(flat, 1)}, keys


def _lists(value: Any, where: tuple[str, ...] = ()) -> Iterator[tuple[tuple[str, ...], list[Any]]]:
    """Each list of objects in a document, with the keys that lead to it."""
    if isinstance(value, list) and value and isinstance(value[0], dict):
        yield where, value
    elif isinstance(value, dict) and len(where) < 5:
        for key, inner in value.items():
            yield from _lists(inner, (*where, key))


def _by_column(document: dict[str, Any]) -> list[dict[str, Any]] | None:
    """The rows of {column: its cells}, or of {row: its cells}: what `to_json` can write."""
    parts = list(document.values())
    if {"columns", "data"} <= document.keys() and isinstance(document["columns"], list):
        names = list(map(str, document["columns"]))
        if isinstance(rows := document["data"], list) and all(isinstance(r, list) for r in rows):
            return [dict(zip(names, row, strict=False)) for row in rows]
    if parts and all(isinstance(part, list) and len(part) == len(parts[0]) for part in parts):
        return [dict(zip(document, row, strict=True)) for row in zip(*parts, strict=True)]
    if parts and all(isinstance(part, dict) for part in parts):
        rows = dict.fromkeys(key for part in parts for key in part)
        if len(rows) < len(parts) and not all(map(str.isdigit, rows)):
            return parts
        return [{name: cells.get(row) for name, cells in document.items()} for row in rows]
    return None


def _by_number(cells: list[Any]) -> dict[str, Any]:
    return {f"column {number}": cell for number, cell in enumerate(cells, 1)}


def _json(path: Path, lines: list[str]) -> tuple[Any, list[Any], str]:
    """The document, or None for JSON Lines; its records; and where in it they lie."""

    def parse(text: str, line: int) -> Any:
        try:
            return json.loads(text, strict=False) if text.strip() else {}
        except (ValueError, RecursionError) as error:
            if line == 0 and getattr(error, "msg", "") == "Extra data":
                return None
            raise SentxError(
                f"Line {line or getattr(error, 'lineno', 1)} of {path} is not valid JSON; mend it, "
                "or write one whole object on each line."
            ) from error

    if (document := parse("\n".join(lines), 0)) is None:
        return None, [parse(line, number) for number, line in enumerate(lines, 1)], ""
    if isinstance(document, list):
        rows = [_by_number(row) if isinstance(row, list) else row for row in document]
        return document, rows, ""
    found = sorted(_lists(document), key=lambda pair: -len(pair[1]))
    columns = _by_column(document)
    if found and not (columns and len(columns) >= len(found[0][1]) and len(found) < len(document)):
        first, *others = (repr(NESTED.join(where)) for where, _ in found)
        passed_over = f", not {' or '.join(others[:5])}" if others else ""
        return document, found[0][1], f", from the list {first}{passed_over}"
    return (document, columns, ", by columns") if columns else (None, [document], "")


def _parquet(path: Path, content: bytes) -> Any:
    import pyarrow as pa  # slow to import
    from pyarrow import parquet

    batches, size = [], 0
    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        files.require_small(path, sum(group.total_byte_size for group in groups))
        for batch in file.iter_batches(batch_size=256):  # a repeated value is stored only once
            batches.append(batch)
            files.require_small(path, size := size + batch.nbytes)
    except (pa.ArrowException, OSError) as error:
        raise SentxError(f"{path} is not a whole Parquet file; fetch it again.") from error
    return pa.Table.from_batches(batches, file.schema_arrow)
