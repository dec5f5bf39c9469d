"""A user's files, however they were saved: lines of text, tables, and a system's outputs."""

import bz2
import csv
import gzip
import io
import lzma
import re
import unicodedata
import warnings
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any
from zipfile import BadZipFile, ZipFile

from bs4.dammit import EncodingDetector

from sentx_utils.data.corpora import Corpus, Split
from sentx_utils.data.progress import note
from sentx_utils.data.sources import decoded
from sentx_utils.errors import SentxError
from sentx_utils.text import normalize

MAX_LINE = 1_000_000  # characters
MAX_BYTES = 500_000_000
SEPARATORS = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas"}  # the first wins a tie
_SAMPLE = 300  # rows that the separator is guessed from
PACKERS: dict[str, Any] = {".gz": gzip, ".bz2": bz2, ".xz": lzma}
_SIGNATURES = {b"\x1f\x8b": ".gz", b"BZh91AY&": ".bz2", b"\xfd7zXZ": ".xz"}

Rows = list[list[str]]


def is_litter(path: Path) -> bool:
    """What systems and editors leave in a folder: hidden files, locks and thumbnails."""
    name = path.name.lower()
    return name.startswith((".", "~$")) or name in (
        "desktop.ini",
        "thumbs.db",
        "__macosx",
        "icon\r",
    )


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
        raise SentxError(f"{path} unpacks to over {MAX_BYTES / 1e6:,.0f} MB; use a sample of it.")


def unpacked(path: Path) -> bytes:
    with opened(path) as stream:
        content = stream.read(MAX_BYTES + 1)
    require_small(path, len(content))
    return content


def _ended_lines(stream: io.BufferedReader, name: str, longest: int) -> Iterator[str]:
    """A line at a time, so that a pipe is not waited for, and joined files may differ."""
    start = stream.peek(4)
    _, wide = EncodingDetector.strip_byte_order_mark(start[:4])
    wide = None if wide == "utf-8" else wide
    only_returns = b"\r" in start[:-1] and b"\n" not in start  # or else a return is just a space
    # Latin-1 passes each byte through, to be decoded with the rest of its line.
    lines = io.TextIOWrapper(stream, wide or "latin-1", newline=None if only_returns else "\n")
    number, told = 1, False
    refusal = f"{name} is not plain text in a known encoding (line {{}}); save it as UTF-8 text."
    try:
        for line in iter(partial(lines.readline, 4 * longest + 2), ""):
            text = decoded(line.encode("utf-8" if wide else "latin-1") + b"\n")
            line = str(text.unicode_markup)[:-1]
            if "\0" in line or text.original_encoding not in ("utf-8", "windows-1252"):
                raise SentxError(refusal.format(number))
            if len(line.rstrip("\r\n")) > longest:
                raise SentxError(
                    f"Line {number} of {name} has over {longest:,} characters; break it up."
                )
            if text.original_encoding != "utf-8" and not told:
                note(f"Line {number} of {name} is not UTF-8; reading such lines as Windows-1252")
                told = True
            yield line
            number += 1
    except UnicodeError as error:
        raise SentxError(refusal.format(number)) from error


def read_lines(stream: io.BufferedReader, name: str, longest: int = MAX_LINE) -> Iterator[str]:
    """Lines without their endings, from UTF-8, UTF-16 with a byte-order mark, or Windows-1252."""
    return (line.rstrip("\r\n") for line in _ended_lines(stream, name, longest))


def lines_of(content: bytes, name: object) -> list[str]:
    """Each keeps a carriage return that ends it, as that may lie inside a quoted cell."""
    stream: Any = io.BufferedReader(io.BytesIO(content))
    return [line.removesuffix("\n") for line in _ended_lines(stream, str(name), MAX_BYTES)]


def text_lines(path: Path) -> list[str]:
    return lines_of(unpacked(path), path)


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise SentxError(f"{path} is an old or a locked Excel file; save it as plain xlsx or CSV.")
    return start[:3] == b"PK\x03"


@contextmanager
def workbook(path: Path, **options: bool) -> Iterator[Any]:
    """As openpyxl loads it, less the sheets that are only a chart, on which it can fail."""
    from openpyxl.reader.excel import ExcelReader  # slow to import

    try:
        with ZipFile(path) as archive:
            require_small(path, sum(member.file_size for member in archive.infolist()))
            if "[Content_Types].xml" not in archive.namelist():
                raise SentxError(f"{path} is a zip archive, not xlsx; unpack it, or save as xlsx.")
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
            reader = ExcelReader(file, **options)
            reader.read_chartsheet = lambda sheet, _: None
            reader.read()
            yield reader.wb
    except SentxError:
        raise
    except (BadZipFile, KeyError, OSError, SyntaxError, ValueError, zlib.error) as error:
        if isinstance(error, OSError) and error.filename:  # the system's, and not openpyxl's
            raise SentxError(f"Cannot read {path} ({error.strerror}); check the path.") from error
        raise SentxError(f"{path} is not a whole xlsx file; save it as xlsx or CSV.") from error


def worksheets(path: Path) -> dict[str, Rows]:
    with workbook(path, read_only=True, data_only=True) as book:
        for sheet in book.worksheets:
            sheet.reset_dimensions()  # some programs write them wrongly
        return {
            sheet.title: [["" if v is None else str(v) for v in row] for row in sheet.values]
            for sheet in book.worksheets
        }


def _reader(lines: Iterable[str], separator: str, strict: bool, spaced: bool = True) -> Any:
    ended = (line + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=spaced, strict=strict)


def likely_separators(lines: list[str]) -> list[str]:
    """Best first: by how many of the first rows get the same number of cells, two or more."""

    def regularity(separator: str) -> int:
        widths: Counter[int] = Counter()
        with suppress(csv.Error):  # `split_rows` names the cause, if this is the separator
            rows = _reader((line.replace("\r", "") for line in lines), separator, strict=False)
            for row in islice(filter(any, rows), _SAMPLE):
                widths[len(row)] += len(row) > 1
        return max(widths.values(), default=0)

    return sorted(SEPARATORS, key=regularity, reverse=True)


def split_rows(
    path: Path,
    lines: list[str],
    separator: str,
    strict: bool = True,
    on_stray_quote: Callable[[int], None] | None = None,
) -> Rows:
    """The cells of each row. With tabs, a row whose quotes do not pair up is read as it stands."""
    spaced = any(map(re.compile(f'{re.escape(separator)} +"(?!")').search, lines))
    rows: Rows = []
    at = 0
    while at < len(lines):
        rest = map(lines.__getitem__, range(at, len(lines)))
        reader, fault = _reader(rest, separator, strict, spaced), ""
        try:
            row = next(reader)
        except csv.Error as error:
            row, fault = [], str(error)
        if "field limit" in fault and (separator != "\t" or reader.line_num == 1):
            raise SentxError(
                f"Row {len(rows) + 1} of {path} has a cell of over {csv.field_size_limit():,} "
                "characters; close its quotes, or split the text."
            )
        quotes = '"' in lines[at]  # with none, the fault is a stray carriage return
        if fault and quotes and separator != "\t":
            raise SentxError(
                f"Row {len(rows) + 1} of {path} has a stray quote; put the whole text in quotes, "
                "and double each quote inside it."
            )
        if fault or (separator == "\t" and any("\t" in c and "\n" in c for c in row)):
            rows.append(lines[at].rstrip("\r").split(separator))
            at += 1
            if quotes and on_stray_quote:
                on_stray_quote(len(rows))
        else:
            rows.append(row)
            at += reader.line_num
    return rows


def _readings(path: Path) -> Iterable[Rows]:
    """Each worksheet or, for a text file, the rows that each separator would give."""
    if is_workbook(path):
        return worksheets(path).values()
    lines = text_lines(path)
    return (split_rows(path, lines, mark, strict=False) for mark in likely_separators(lines))


def read_columns(path: Path, names: Sequence[str]) -> dict[int, list[str]]:
    """{row number: its cells in these columns}, for the rows below the header that have any.

    The header is the first row that holds every name, in any case and any order.
    """
    for rows in _readings(path):
        for start, row in enumerate(rows):
            header = [cell.strip().lower() for cell in row]
            if not all(name.lower() in header for name in names):
                continue
            if twice := [name for name in names if header.count(name.lower()) > 1]:
                raise SentxError(f"{path} has two columns called {twice[0]}; keep one.")
            columns = [header.index(name.lower()) for name in names]
            found = {
                number: [cells[i].strip() if i < len(cells) else "" for i in columns]
                for number, cells in enumerate(rows[start + 1 :], start + 2)
            }
            return {number: cells for number, cells in found.items() if any(cells)}
    raise SentxError(f"{path} has no row of headings with {', '.join(names)}; restore that row.")


def read_outputs(path: Path, corpus: Corpus, split: str = "test") -> list[str]:
    """A blank line is an empty output, unless it comes after the split's last sentence.

    The lines may keep the column of targets that `sentx score --sources` gave them.
    """
    with opened(path) as file:
        lines = [unicodedata.normalize("NFC", line.strip()) for line in read_lines(file, str(path))]
    sources = corpus.split(split)
    while len(lines) > len(sources) and not lines[-1]:
        lines.pop()
    if len(lines) != len(sources):
        raise SentxError(
            f"{path} has {len(lines):,} lines, but the {corpus.name} {split} set has "
            f"{len(sources):,} sentences; give one output for each line of --sources, "
            "with the same --split."
        )
    cells = [line.partition("\t") for line in lines]
    targets = [unicodedata.normalize("NFC", target) for target in corpus.targets(sources)]
    if [first.strip() for first, _, _ in cells] == targets and any(tab for _, tab, _ in cells):
        lines = [rest.strip() for _, _, rest in cells]
    elif [re.split("[,;|]", line)[0].strip('" ') for line in lines] == targets:
        raise SentxError(f"{path} has a column of targets; give only the outputs, one a line.")
    if sum("\t" in line for line in lines) > len(lines) / 2:
        raise SentxError(f"{path} has columns separated by tabs; keep only the column of outputs.")
    _remark_on_order(path, lines, sources)
    return lines


def _remark_on_order(path: Path, lines: list[str], sources: Split) -> None:
    """A rewrite shares more words with its own source than with another."""

    def shared(shift: int) -> int:
        rows = zip(sources.sentences, lines[shift:] + lines[:shift], strict=True)
        return sum(len({*words} & {*normalize(line)}) for words, line in rows)

    if shared(sources.labels.count("positive")) > 1.5 * shared(0):
        note(f"Warning: {path} seems to start with the positive sources, but is scored as it is")
    elif shared(0) < 1.15 * max(shared(1), shared(-1)):
        note(f"Warning: {path} seems not to follow the order of --sources, but is scored as it is")
