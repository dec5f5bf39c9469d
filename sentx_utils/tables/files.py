"""A user's file as numbered rows, with a ledger of what was guessed and dropped."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path

from sentx_utils.data.files import (
    MAX_BYTES,
    SEPARATORS,
    is_workbook,
    likely_separators,
    lines_of,
    split_rows,
    unpacked,
    worksheets,
)
from sentx_utils.errors import SentxError
from sentx_utils.tables.records import json_rows, parquet_rows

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

    def count(self, unit: str = "row") -> int:
        return sum(len(places) for (kind, _), places in self.dropped.items() if kind == unit)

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


@dataclass(frozen=True, repr=False)
class Table:
    rows: dict[int, list[str]]  # by the number that a spreadsheet or an editor shows
    header: list[str] | None = None  # if the format itself names the columns
    form: str = ""  # a separator, "xlsx", "json", "jsonl", "parquet", "fasttext" or "@"
    sheet: str = ""


def check_size(path: Path, files: Iterable[Path]) -> None:
    if (size := sum(file.stat().st_size for file in files)) > MAX_BYTES:
        raise SentxError(
            f"{path} has {size / 1e6:,.0f} MB, over the limit of {MAX_BYTES / 1e6:,.0f}; "
            "train on a sample of it."
        )


def read_table(path: Path, sheet: str | None, ledger: Ledger) -> Table:
    """The format is told from the content, because a name is often wrong."""
    check_size(path, [path])
    if is_workbook(path):
        return _workbook(path, sheet, ledger)
    if sheet is not None:
        raise SentxError(f"{path} is not an xlsx file, so it has no sheets; leave --sheet out.")
    content = unpacked(path)
    if content[257:262] == b"ustar" and b"\0" in content[:257]:
        raise SentxError(f"{path} is an archive of files; unpack it, and name one or their folder.")
    if content.startswith(b"PAR1") and b"\0" in content[:64]:
        ledger.guesses.append(f"Read {path.name} as Parquet")
        return Table(*parquet_rows(path, content), form="parquet")
    lines = lines_of(content, path)
    top = list(islice(filter(None, map(str.strip, lines)), 100))
    if not top:
        raise SentxError(f"{path} is empty; give a file with a text and a label in each row.")
    if re.match(r"""\{\s*["'}]|\[\s*(?:[{\[]|\]$)""", "".join(top[:2])):
        rows, header, form, where = json_rows(path, lines)
        ledger.guesses.append(f"Read {path.name} as JSON{where}")
        return Table(rows, header, form)
    if sum(map(bool, map(_FASTTEXT.search, top))) > 0.9 * len(top):
        ledger.guesses.append(f"Read {path.name} in fastText's format")
        return _fasttext(lines, ledger)
    ends = [match[2] for line in top if (match := _AT_SIGN.fullmatch(line))]
    if len(ends) > 0.9 * len(top) and len(set(ends)) < len(ends) / 2:
        ledger.guesses.append(f"Read {path.name} as a text, an @ and a label on each line")
        cells = (line.rsplit("@", 1) for line in lines)
        return Table(dict(enumerate(cells, 1)), ["text", "label"], "@")
    separator = likely_separators(lines)[0]
    ledger.guesses.append(f"Read {path.name} as a table with {SEPARATORS[separator]}")
    strays: list[int] = []
    split = split_rows(path, lines, separator, on_stray_quote=strays.append)
    ledger.remark([f"row {n}" for n in strays], "the quotes do not pair up, and are read as text")
    return Table(dict(enumerate(split, 1)), form=separator)


def _fasttext(lines: list[str], ledger: Ledger) -> Table:
    labels = [_FASTTEXT.findall(line) for line in lines]
    several = [f"row {n}" for n, found in enumerate(labels, 1) if len(found) > 1]
    ledger.remark(several, "there are several labels, which are read as one")
    texts = (_FASTTEXT.sub("", line).strip() for line in lines)
    rows = ([" ".join(sorted(found)), text] for found, text in zip(labels, texts, strict=True))
    return Table(dict(enumerate(rows, 1)), ["label", "text"], "fasttext")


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
                "name one with --sheet, or in notebook 08 with SHEET."
            )
        name = long[0]
    elif name not in sheets:
        names = ", ".join(map(quoted, sheets))
        raise SentxError(f"{path} has no sheet called {quoted(name)}; choose from {names}.")
    others = [quoted(title) for title in sheets if title != name]
    passed_over = f", not {', '.join(others)}" if others else ""
    ledger.guesses.append(f"Read sheet {quoted(name)} of {path.name}{passed_over}")
    return Table(dict(enumerate(sheets[name], 1)), form="xlsx", sheet=name)
