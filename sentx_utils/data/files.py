"""A user's files, however they were saved: lines of text, separated cells, and worksheets."""

import bz2
import csv
import gzip
import io
import lzma
import re
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import date, time
from decimal import Decimal
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from bs4.dammit import EncodingDetector

from sentx_utils.data.progress import note
from sentx_utils.data.sources import decoded
from sentx_utils.errors import SentxError

MAX_LINE = 1_000_000  # characters
MAX_BYTES = 500_000_000
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # the first wins a tie
ONE_COLUMN = "\x1f"  # a separator that no text has
_SAMPLE = 300  # rows that the separator is guessed from
PACKERS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_SIGNATURES = {b"\x1f\x8b": ".gz", b"BZh91AY&": ".bz2", b"\xfd7zXZ": ".xz"}

Rows = dict[int, list[str]]  # by the number that a spreadsheet or an editor shows

# Excel's codes for how a cell is shown.
_LITERAL = r'"[^"]*"|\\.|\[[^]]*\]|[_*].'
_DATE_CODES = {"yyyy": "%Y", "yy": "%y", "mmmm": "%B", "mmm": "%b", "mm": "%m", "dddd": "%A"}
_DATE_CODES |= {"ddd": "%a", "dd": "%d", "hh": "%H", "nn": "%M", "ss": "%S", "am/pm": "%p"}
_STANDARD_DATES = {"mm-dd-yy": "yyyy-mm-dd", "m/d/yy h:mm": "yyyy-mm-dd hh:mm"}  # vary by country


def is_litter(path: Path) -> bool:
    """What systems and editors leave in a folder: hidden files, locks and thumbnails."""
    name, named = path.name.lower(), ("desktop.ini", "thumbs.db", "__macosx", "icon\r")
    return name.startswith((".", "~$")) or name in named


@contextmanager
def opened(path: Path) -> Iterator[io.BufferedReader]:
    """The file's bytes, unpacked as they are read if it is compressed."""
    with path.open("rb") as file:
        kinds = [kind for start, kind in _SIGNATURES.items() if file.peek(8).startswith(start)]
        if not kinds:
            yield file
            return
        try:
            yield io.BufferedReader(PACKERS[kinds[0]].open(file))
        except (EOFError, gzip.BadGzipFile, lzma.LZMAError, zlib.error) as error:
            raise SentxError(f"{path} is not a whole {kinds[0]} file; fetch it again.") from error


def require_small(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise SentxError(f"{path} holds over {MAX_BYTES / 1e6:,.0f} MB; use a sample of it.")


def unpacked(path: Path) -> bytes:
    with opened(path) as stream:
        content = stream.read(MAX_BYTES + 1)
    require_small(path, len(content))
    return content


def _ended_lines(
    stream: io.BufferedReader, name: object, longest: int, encoding: str | None
) -> Iterator[str]:
    """A line at a time, so that a pipe is not waited for, and joined files may differ."""
    start = stream.peek(4)
    _, marked = EncodingDetector.strip_byte_order_mark(start[:4])
    known = encoding or (None if marked == "utf-8" else marked)
    only_returns = b"\r" in start[:-1] and b"\n" not in start  # or else a return is just a space
    try:  # Latin-1 passes each byte through, to be decoded with the rest of its line
        lines = io.TextIOWrapper(stream, known or "latin-1", newline=None if only_returns else "\n")
    except LookupError as error:
        raise SentxError(f"There is no encoding called {known!r}; give one like cp1250.") from error
    refusal = f"{name} is not plain text in {known or 'UTF-8'}; save it so, or give --encoding."
    told = False
    try:
        for number, line in enumerate(iter(partial(lines.readline, 4 * longest + 2), ""), 1):
            found = "utf-8"
            if not known and not line.isascii():
                text = decoded(line.encode("latin-1") + b"\n")
                line, found = str(text.unicode_markup)[:-1], str(text.original_encoding)
            if "\0" in line or found not in ("utf-8", "windows-1252"):
                raise SentxError(f"Line {number} of {refusal}")
            if len(line.rstrip("\r\n")) > longest:
                raise SentxError(
                    f"Line {number} of {name} has over {longest:,} characters; break it up."
                )
            if found != "utf-8" and not told:
                note(
                    f"Line {number} of {name} is not UTF-8; guessing Windows-1252 (see --encoding)"
                )
                told = True
            yield line.removeprefix("\ufeff")
    except UnicodeError as error:
        raise SentxError(refusal) from error


def read_lines(
    stream: io.BufferedReader, name: str, longest: int = MAX_LINE, encoding: str | None = None
) -> Iterator[str]:
    """Lines without their endings: by default from UTF-8, marked UTF-16, or Windows-1252."""
    return (line.rstrip("\r\n") for line in _ended_lines(stream, name, longest, encoding))


def lines_of(content: bytes, name: object, encoding: str | None = None) -> list[str]:
    """Each keeps a carriage return that ends it, as that may lie inside a quoted cell."""
    stream: Any = io.BufferedReader(io.BytesIO(content))
    return [line.removesuffix("\n") for line in _ended_lines(stream, name, MAX_BYTES, encoding)]


def is_workbook(path: Path, content: bytes) -> bool:
    if content.startswith(b"\xd0\xcf\x11\xe0"):
        raise SentxError(f"{path} is an old or a locked Excel file; save it as plain xlsx or CSV.")
    return content.startswith(b"PK\x03")


def worksheets(path: Path, content: bytes) -> tuple[dict[str, Rows], dict[str, str]]:
    """By each sheet's title: its rows that show anything, and the name of its file in the zip."""
    from openpyxl.reader.excel import ExcelReader  # slow to import

    sheets: dict[str, Rows] = {}
    try:
        with ZipFile(io.BytesIO(content)) as archive, warnings.catch_warnings(action="ignore"):
            require_small(path, sum(member.file_size for member in archive.infolist()))
            if "[Content_Types].xml" not in archive.namelist():
                raise SentxError(f"{path} is a zip archive, not xlsx; unpack it, or save as xlsx.")
            reader = ExcelReader(io.BytesIO(content), read_only=True, data_only=True)
            reader.read_chartsheet = lambda sheet, _: None  # on which it can fail
            reader.read()
            for sheet in reader.wb.worksheets:
                sheet.reset_dimensions()  # some programs write them wrongly
                rows = sheets[sheet.title] = {}
                for number, cells in enumerate(sheet.rows, 1):
                    if last := max((c.column for c in cells if c.value is not None), default=0):
                        rows[number] = [_shown(c.value, c.number_format) for c in cells[:last]]
    except SentxError:
        raise
    except (BadZipFile, KeyError, OSError, SyntaxError, ValueError, zlib.error) as error:
        raise SentxError(f"{path} is not a whole xlsx file; save it as xlsx or CSV.") from error
    return sheets, {sheet.title: sheet._worksheet_path for sheet in reader.wb.worksheets}


def _literal(code: str) -> str:
    """What is shown for a quoted or an escaped part of a format. Padding and colours go."""
    if code.startswith(("[", "_", "*")):
        return code[2:-1].partition("-")[0] if code.startswith("[$") else ""  # [$€-407]
    return code.strip('"').removeprefix("\\")


def _shown(value: Any, form: str) -> str:
    """A cell as the sheet shows it, except that no number is rounded."""
    if value is None or form == "General":
        return "" if value is None else str(value)
    form = _STANDARD_DATES.get(form, form).split(";")[0]
    if isinstance(value, date | time):
        form = re.sub(r'(?i)(h(?:"[^"]*"|\W)*)mm?(?!m)|mm?(?=\W*s)', r"\1nn", form)  # minutes
        codes = _DATE_CODES | ({"hh": "%I"} if "AM/PM" in form.upper() else {})

        def part(match: re.Match[str]) -> str:
            if (code := match[0].lower()) * 2 in codes and len(code) == 1:
                return str(int(value.strftime(codes[code * 2])))
            return value.strftime(codes[code]) if code in codes else _literal(match[0])

        return re.sub(rf"(?i){_LITERAL}|am/pm|y+|m+|d+|h+|nn|s+", part, form)
    plain = re.sub(_LITERAL, lambda match: _literal(match[0]), form)
    digits = re.fullmatch(r"([^#0?]*)([#0?,]*[#0?]|0[0 -]+0)(?:\.(0*)[#?]*)?([^#0?,]*)", plain)
    if type(value) not in (int, float) or not digits:  # such as text, or a fraction
        return str(value)
    before, whole, places, after = digits.groups("")
    exact = Decimal(value if isinstance(value, int) else f"{value:.15g}")
    size = abs(exact * (100 if "%" in re.sub(_LITERAL, "", form) else 1)).normalize()
    front, _, back = f"{size:{',' if ',' in whole else ''}f}".partition(".")
    front, back = front.zfill(whole.count("0")), back.ljust(len(places), "0")
    if len(front) == whole.count("0"):  # the groups of a postcode, as in 00000-0000
        front = re.sub("[#?,]", "", whole).replace("0", "{}").format(*front)
    return "-" * (value < 0) + before + front + "." * bool(back) + back + after


def sample_rows(lines: Iterable[str], separator: str) -> list[list[str]]:
    """The first rows that hold anything, up to any fault, which is for `split_rows` to name."""
    rows: list[list[str]] = []
    with suppress(csv.Error):
        lines = (
            line.replace("\r", "").replace(f'{separator} "', f'{separator}"') for line in lines
        )
        reader = csv.reader(lines, delimiter=separator)
        rows.extend(islice(filter(any, reader), _SAMPLE))
    return rows


def likely_separators(lines: list[str]) -> list[str]:
    """Best first: by how many of the first rows get the same number of cells, two or more."""

    def regularity(separator: str) -> int:
        widths = Counter(len(row) for row in sample_rows(lines, separator) if len(row) > 1)
        return max(widths.values(), default=0)

    return sorted(SEPARATORS, key=regularity, reverse=True)


def split_rows(
    path: Path,
    lines: list[str],
    separator: str,
    strict: bool = True,
    on_stray_quote: Callable[[int], None] | None = None,
) -> Rows:
    """The cells of each row. With tabs or one column, quotes that do not pair up are just text."""
    spaced = any(map(re.compile(f'{re.escape(separator)} +"(?!")').search, lines))
    lenient = separator in ("\t", ONE_COLUMN)
    rows: Rows = {}
    at = 0
    while at < len(lines):
        rest = (lines[i] + "\n" for i in range(at, len(lines)))
        reader = csv.reader(rest, delimiter=separator, skipinitialspace=spaced, strict=strict)
        number, fault = len(rows) + 1, ""
        try:
            row = next(reader)
        except csv.Error as error:
            row, fault = [], str(error)
        if "field limit" in fault and (not lenient or reader.line_num == 1):
            raise SentxError(
                f"Row {number} of {path} has a cell of over {csv.field_size_limit():,} "
                "characters; close its quotes, or split the text."
            )
        quotes = '"' in lines[at]  # with none, the fault is a stray carriage return
        if fault and quotes and not lenient:
            raise SentxError(
                f"Row {number} of {path} has a stray quote; put the whole text in quotes, "
                "and double each quote inside it."
            )
        if fault or (separator == "\t" and any("\t" in c and "\n" in c for c in row)):
            rows[number], at = lines[at].rstrip("\r").split(separator), at + 1
            if quotes and on_stray_quote:
                on_stray_quote(number)
        else:
            rows[number], at = row, at + reader.line_num
    return rows


def read_columns(path: Path, names: Sequence[str]) -> Rows:
    """{row number: its cells in these columns}, for the rows below the header that have any.

    The header is the first row that holds every name, in any case and any order.
    """
    readings: Iterable[Rows]
    if is_workbook(path, content := unpacked(path)):
        readings = worksheets(path, content)[0].values()
    else:
        lines = lines_of(content, path)
        readings = (split_rows(path, lines, mark, False) for mark in likely_separators(lines))
    for rows in readings:
        for start, row in rows.items():
            header = [cell.strip().lower() for cell in row]
            if not all(name.lower() in header for name in names):
                continue
            if twice := [name for name in names if header.count(name.lower()) > 1]:
                raise SentxError(f"{path} has two columns called {twice[0]}; keep one.")
            columns = [header.index(name.lower()) for name in names]
            found = {n: [cell_of(cells, i) for i in columns] for n, cells in rows.items()}
            return {
                number: cells for number, cells in found.items() if number > start and any(cells)
            }
    raise SentxError(f"{path} has no row of headings with {', '.join(names)}; restore that row.")


def cell_of(row: Sequence[str], column: int) -> str:
    return row[column].strip() if column < len(row) else ""
