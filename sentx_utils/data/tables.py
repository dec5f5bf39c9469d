"""A user's spreadsheet, saved as xlsx or as text with commas, semicolons or tabs."""

import csv
import warnings
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from sentx_utils.data.lines import read_lines
from sentx_utils.errors import SentxError

Rows = list[list[str]]
MAX_BYTES = 500_000_000


def is_workbook(path: Path) -> bool:
    with path.open("rb") as file:
        start = file.read(4)
    if start == b"\xd0\xcf\x11\xe0":
        raise SentxError(f"{path} is an old or a locked Excel file; save it as plain xlsx or CSV.")
    return start[:3] == b"PK\x03"


def worksheets(path: Path) -> dict[str, Rows]:
    from openpyxl import load_workbook  # slow to import

    try:
        with ZipFile(path) as archive:
            size = sum(member.file_size for member in archive.infolist())
        if size <= MAX_BYTES:
            with path.open("rb") as file, warnings.catch_warnings(action="ignore"):
                sheets = load_workbook(file, read_only=True, data_only=True).worksheets
                for sheet in sheets:
                    sheet.reset_dimensions()  # some programs write them wrongly
                return {
                    s.title: [["" if v is None else str(v) for v in row] for row in s.values]
                    for s in sheets
                }
    except (BadZipFile, KeyError, OSError, SyntaxError, ValueError, zlib.error) as error:
        raise SentxError(f"{path} is not a whole xlsx file; save it as xlsx or CSV.") from error
    raise SentxError(f"{path} unpacks to over {MAX_BYTES / 1e6:,.0f} MB; use a sample of it.")


def _readings(path: Path) -> Iterator[Rows]:
    """Each worksheet or, for a text file, the rows that each separator would give."""
    if is_workbook(path):
        yield from worksheets(path).values()
        return
    with path.open("rb") as file:
        lines = [line + "\n" for line in read_lines(file, str(path))]
    for separator in ",;\t":
        try:
            yield list(csv.reader(lines, delimiter=separator))
        except csv.Error as error:
            raise SentxError(f"{path} has a cell that never ends; check its quotes.") from error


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
