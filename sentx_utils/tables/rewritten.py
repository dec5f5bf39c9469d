"""A user's table with three more columns: rewrite, target and confidence. The rest stays."""

import csv
import io
import json
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from zipfile import ZipFile

from sentx_utils.data.files import PACKERS, SEPARATORS, Rows
from sentx_utils.data.progress import note
from sentx_utils.errors import SentxError
from sentx_utils.tables.columns import find_header, named_column
from sentx_utils.tables.files import Ledger, Table, quoted

FORMS = {".csv": ",", ".tsv": "\t", ".xlsx": "xlsx", ".parquet": "parquet"}
FORMS |= {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_FORMULA = re.compile(r"(?![-+]?[\d.,]*(?:[eE][-+]?\d+)?%?\s*\Z)\s*[-+=@]")  # but not -5, or a dash
_NOT_IN_XML = re.compile("[\0-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")

Added = dict[int, Sequence[str | float | None]]  # each row's new cells, by its number


@dataclass(frozen=True, repr=False)
class Layout:
    table: Table
    start: int  # the header's row number, or 0
    names: list[str]  # its headings, one for each column; any may be empty
    rows: Rows  # those below it that hold anything
    titles: list[str]  # of the new columns

    def column(self, asked: str, source: str) -> tuple[str, list[str]]:
        """The heading and the cells of the column with this name or number."""
        names = [name or f"column {i}" for i, name in enumerate(self.names, 1)]
        at = named_column(asked, names, source)
        return names[at], [row[at] if at < len(row) else "" for row in self.rows.values()]


def layout_of(table: Table, text: str, label: str | None, ledger: Ledger) -> Layout:
    header, start, _ = find_header(table, text, label, ledger)
    width = max(map(len, [header or [], *table.rows.values()]))
    names = [*(header or []), *[""] * width][:width]
    rows = {n: row for n, row in table.rows.items() if n > start and any(map(str.strip, row))}
    if table.form in SEPARATORS:
        longer = [f"row {n}" for n, row in rows.items() if header and any(row[len(header) :])]
        ledger.remark(longer, "there are more cells than headings, so the text may be cut short")
    taken, endings = {name.strip().casefold() for name in names}, ["", *range(2, width + 2)]
    titles = [
        next(f"{title}{ending}" for ending in endings if f"{title}{ending}" not in taken)
        for title in ("rewrite", "target", "confidence")
    ]
    ledger.guesses.append(f"The last three columns are new: {', '.join(map(quoted, titles))}")
    return Layout(table, start, names, rows, titles)


def form_of(path: Path) -> str:
    """The kind of table that a file's name promises, if any."""
    name = path.with_suffix("") if path.suffix.lower() in PACKERS else path
    return FORMS.get(name.suffix.lower(), "")


def with_columns(layout: Layout, added: Added, path: Path, output: Path | None) -> bytes:
    """What to write to `output`, in the format that its name gives, or else as CSV or TSV."""
    table, titles, form = layout.table, layout.titles, form_of(output) if output else ""
    if table.form in SEPARATORS and form in ("", ",", "\t") and form in ("", form_of(path)):
        form = table.form  # semicolons stay
    if form == table.form == "parquet":
        content = _parquet(table.original, titles, [added.get(n, [None] * 3) for n in table.rows])
    elif form == table.form == "xlsx" and path.suffix.lower() not in (".xlsm", ".xltx"):
        original, member = table.original
        content = _into_workbook(original, member, {layout.start: titles} | added)
    elif form in ("json", "jsonl") and table.form in ("json", "jsonl"):
        document, records = table.original
        cells = [added.get(number, [None] * 3) for number in table.rows]
        if form == table.form == "json":
            for i, title in enumerate(titles):
                _add_field(document, records, title, [own[i] for own in cells])
        else:
            pairs = zip(records, cells, strict=True)
            document = [old | dict(zip(titles, own, strict=True)) for old, own in pairs if old]
        content = _json(document, form)
    else:
        content = _converted(layout, added, form or ",")
    packer = PACKERS.get(output.suffix.lower()) if output else None
    return packer.compress(content) if packer else content


def _add_field(document: Any, records: list[Any], title: str, cells: list[Any]) -> None:
    """In the document's own layout: by records, by lists of cells, or by columns."""
    parts = list(document.values()) if isinstance(document, dict) else []
    rows = document.get("data") if parts and "columns" in document else document
    if isinstance(rows, list) and rows and isinstance(rows[0], list):
        for row, cell in zip(rows, cells, strict=True):
            row.append(cell)
        if parts:
            document["columns"].append(title)
    elif parts and records[0].keys() <= document.keys():
        places = dict.fromkeys(key for part in parts if isinstance(part, dict) for key in part)
        document[title] = dict(zip(places, cells, strict=True)) if places else cells
    else:
        for record, cell in zip(records, cells, strict=True):
            record[title] = cell


def _converted(layout: Layout, added: Added, form: str) -> bytes:
    """Any table in any format, with every old cell as text."""
    table, width, names = layout.table, len(layout.names), layout.names
    if table.form == "xlsx":
        note(
            "The output is a plain table of that sheet's values, with nothing else of the workbook"
        )
    rows = {number: [*row, *[""] * width][:width] for number, row in table.rows.items()}
    if form in ("json", "jsonl", "parquet"):
        if any(any(row) for number, row in rows.items() if number < layout.start):
            note("What stands above the header is no record, and is left out")
        keys = [n if n and n not in names[:i] else f"column {i + 1}" for i, n in enumerate(names)]
        if form == "parquet":
            old = {key: [rows[number][i] for number in added] for i, key in enumerate(keys)}
            return _parquet(old, layout.titles, list(added.values()))
        keys += layout.titles
        return _json([dict(zip(keys, [*rows[n], *added[n]], strict=True)) for n in added], form)
    rows, added = ({0: names} if table.header else {}) | rows, {layout.start: layout.titles} | added
    grid = [[*row, *added.get(number, [None] * 3)] for number, row in rows.items()]
    if form == "xlsx":
        return _new_workbook(grid)
    return _csv([["" if cell is None else str(cell) for cell in row] for row in grid], form)


def _csv(grid: Sequence[Sequence[str]], separator: str) -> bytes:
    if risky := sum(bool(_FORMULA.match(cell)) for row in grid for cell in row):
        note(f"Cells that would be taken for a formula ({risky:,}) now start with an apostrophe")
    text = io.StringIO()
    safe = (["'" + cell if _FORMULA.match(cell) else cell for cell in row] for row in grid)
    csv.writer(text, delimiter=separator).writerows(safe)
    # Excel needs the byte-order mark to read anything but ASCII.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", "replace")


def _for_xlsx(text: str, row: int) -> str:
    if len(text) > 32_767 or _NOT_IN_XML.search(text):
        raise SentxError(f"Row {row} has a text that xlsx cannot hold; write CSV instead.")
    return text


def _new_workbook(grid: Sequence[Sequence[Any]]) -> bytes:
    from openpyxl import Workbook

    book = Workbook()
    for number, row in enumerate(grid, 1):
        for column, value in enumerate(row, 1):
            if isinstance(value, float):
                book.active.cell(number, column, value)
            elif value:  # text, and never a formula
                book.active.cell(number, column, _for_xlsx(value, number)).data_type = "s"
    book.save(content := io.BytesIO())
    return content.getvalue()


def _into_workbook(original: bytes, member: str, added: Added) -> bytes:
    """Only this sheet's XML changes. openpyxl would lose charts, and the values of formulas."""
    from lxml import etree
    from openpyxl.utils.cell import coordinate_to_tuple, get_column_letter

    old = ZipFile(io.BytesIO(original))
    sheet = etree.fromstring(old.read(member), etree.XMLParser(resolve_entities=False))
    space, rows, number = sheet.tag.removesuffix("worksheet"), {}, 0
    for row in sheet.iterfind("{*}sheetData/{*}row"):
        number, column, cells = int(row.get("r", number + 1)), 0, {}
        for cell in row.iterfind("{*}c"):  # one that has no address follows the one before
            column = coordinate_to_tuple(cell.get("r"))[1] if cell.get("r") else column + 1
            cells[column] = cell
        rows[number] = row, cells
    width = max(column for _, cells in rows.values() for column in cells if len(cells[column]))
    for number in added.keys() & rows.keys():
        row, cells = rows[number]
        for column, value in enumerate(added[number], width + 1):
            cell = cells[column] = etree.SubElement(row, space + "c")
            cell.set("r", f"{get_column_letter(column)}{number}")
            if isinstance(value, float):
                etree.SubElement(cell, space + "v").text = str(value)
            elif value:
                cell.set("t", "inlineStr")
                text = etree.SubElement(etree.SubElement(cell, space + "is"), space + "t")
                text.set("{http://www.w3.org/XML/1998/namespace}space", "preserve")
                text.text = _for_xlsx(value, number)
        row[:] = [cells[column] for column in sorted(cells)]
        row.attrib.pop("spans", None)
    last = max(column for _, cells in rows.values() for column in cells)
    for extent in sheet.iterfind("{*}dimension"):
        extent.set("ref", f"A1:{get_column_letter(last)}{max(rows)}")
    edited = etree.tostring(sheet, encoding="UTF-8", standalone=True)
    with ZipFile(content := io.BytesIO(), "w") as new:
        for part in old.infolist():
            new.writestr(part, edited if part.filename == member else old.read(part))
    return content.getvalue()


def _json(value: Any, form: str) -> bytes:
    parts = value if form == "jsonl" else [value]
    lines = (json.dumps(part, ensure_ascii=False) + "\n" for part in parts)
    return "".join(lines).encode("utf-8", "backslashreplace")


def _parquet(old: Any, titles: list[str], cells: list[Sequence[Any]]) -> bytes:
    import pyarrow as pa
    from pyarrow import parquet

    table = pa.table(old) if isinstance(old, dict) else old
    for i, kind in enumerate([pa.string(), pa.string(), pa.float64()]):
        table = table.append_column(titles[i], pa.array([own[i] for own in cells], kind))
    parquet.write_table(table, content := io.BytesIO())
    return content.getvalue()
