"""A user's spreadsheet, saved as xlsx or as text with commas, semicolons or tabs."""

import csv
import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path
from zipfile import BadZipFile

from sentx_utils.data.lines import read_lines
from sentx_utils.errors import SentxError

Rows = list[list[str]]


def _worksheets(path: Path) -> list[Rows]:
    from openpyxl import load_workbook  # slow to import

    try:
        with warnings.catch_warnings(action="ignore"):  # about features that it cannot read
            book = load_workbook(io.BytesIO(path.read_bytes()), data_only=True)
    except (BadZipFile, KeyError, OSError, SyntaxError, ValueError) as error:
        raise SentxError(f"{path} is not a whole xlsx file; save it as xlsx or CSV.") from error
    return [
        [["" if value is None else str(value) for value in row] for row in sheet.values]
        for sheet in book.worksheets
    ]


def _readings(path: Path) -> Iterator[Rows]:
    """Each worksheet or, for a text file, the rows that each separator would give."""
    with path.open("rb") as file:
        if file.peek(2)[:2] == b"PK":
            yield from _worksheets(path)
            return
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
