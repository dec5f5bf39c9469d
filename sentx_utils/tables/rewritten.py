"""A user's table with one more column, of rewrites. Every other cell stays as it was."""

import csv
import io
import json
import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from sentx_utils.data.files import (
    PACKERS,
    SEPARATORS,
    likely_separators,
    text_lines,
    unpacked,
    workbook,
)
from sentx_utils.data.progress import note
from sentx_utils.errors import SentxError
from sentx_utils.tables.columns import find_header, named_column, says_text
from sentx_utils.tables.files import Ledger, Table, quoted, read_table
from sentx_utils.tables.records import parse_json, parse_parquet

FORMS = {".csv": ",", ".tsv": "\t", ".xlsx": "xlsx", ".parquet": "parquet"}
FORMS |= {".json": "json", ".jsonl": "jsonl", ".ndjson": "jsonl"}
_FORMULA = re.compile(r"(?![-+]?[\d.,]*(?:[eE][-+]?\d+)?%?\s*\Z)\s*[-+=@]")  # but not -5, or a dash

Rewrites = dict[int, str]  # by row number


def form_of(path: Path) -> str:
    """The kind of table that a file's name promises, if any."""
    name = path.with_suffix("") if path.suffix.lower() in PACKERS else path
    return FORMS.get(name.suffix.lower(), "")


def refuse_a_table(lines: Sequence[str], name: str, form: str = "") -> None:
    """Raise if these first lines are rows, and not prose. `form` is what the name promises."""
    lines = [line.replace("\r", " ")[:10_000] for line in lines if line.strip()]
    separator = likely_separators(lines)[0]
    first, *rest = [next(csv.reader([line], delimiter=separator)) for line in lines] or [[]]
    even = len(first) > 1 and sum(len(row) == len(first) for row in rest) >= 0.8 * len(rest)
    names = any(map(says_text, first)) and all(re.fullmatch(r"[\w -]{,30}", c) for c in first)
    tight = not any(cell.startswith(" ") for cell in first)  # prose has a space after a comma
    signs = [
        lines and re.match(r'\[?\s*\{\s*"[^"]*"\s*:|__label__', "".join(lines[:3])),
        form and (names or (len(first) > 1 and tight) or (even and len(rest) > 1)),
        even and rest and names and tight,
        even and len(rest) > 1 and separator == "\t" and all(map(str.strip, first)),
    ]
    if form not in ("", ",", "\t") or any(signs):
        raise SentxError(
            f"{name} looks like a table, not prose; give it with --input, and name the column to "
            "rewrite with --text-column, by its heading or its number."
        )


def with_rewrites(
    path: Path,
    column: str,
    sheet: str | None,
    output: Path | None,
    flip: Callable[[list[str]], list[str]],
) -> bytes:
    """What to write to `output`, in the format that its name gives. With none, it is CSV or TSV."""
    ledger = Ledger()
    table = read_table(path, sheet, ledger)
    form = form_of(output) if output else ","
    if table.form in SEPARATORS and form in ("", *SEPARATORS):
        form = table.form if not output or form == form_of(path) else form  # semicolons stay
    if not form:
        raise SentxError(f"{output} names no format; end it in one of {', '.join(FORMS)}.")

    header, start, _ = find_header(table, [column], ledger)
    width = max(map(len, [header or [], *table.rows.values()]))
    names = [*(header or []), *[""] * width][:width]
    at = named_column(column, [n or f"column {i}" for i, n in enumerate(names, 1)], str(path))
    title = next(t for n in range(width + 1) if (t := f"rewrite{n + 1 if n else ''}") not in names)
    rows = {n: row for n, row in table.rows.items() if n > start and any(map(str.strip, row))}
    longer = [f"row {n}" for n, row in rows.items() if header and any(row[len(header) :])]
    ledger.remark(longer, "there are more cells than headings, so the text may be cut short")
    for line in [*ledger.lines(), f"The rewrites go in the last column, {quoted(title)}"]:
        note(line)
    texts = [row[at] if at < len(row) else "" for row in rows.values()]
    new = dict(zip(rows, flip(texts), strict=True))

    if form == table.form == "parquet":
        content = _parquet(parse_parquet(path, unpacked(path)), title, new)
    elif form == table.form == "xlsx":
        with workbook(path, rich_text=True) as book:
            cells = {(n, width + 1): text for n, text in (new | {start: title}).items() if n}
            content = _xlsx(book, book[table.sheet], cells)
    elif form in ("json", "jsonl") and table.form in ("json", "jsonl"):
        document, records, _ = parse_json(path, text_lines(path))
        if form == table.form == "json":
            _add_field(document, records, title, new)
        else:
            document = [records[number - 1] | {title: text} for number, text in new.items()]
        content = _json(document, form)
    else:
        content = _converted(table, [*names, title], start, new, form)
    packer = PACKERS.get(output.suffix.lower()) if output else None
    return packer.compress(content) if packer else content


def _add_field(document: Any, records: list[Any], title: str, new: Rewrites) -> None:
    """In the document's own layout: by records, by lists of cells, or by columns."""
    texts = [new.get(number, "") for number in range(1, len(records) + 1)]
    parts = list(document.values()) if isinstance(document, dict) else []
    rows = document.get("data") if parts and "columns" in document else document
    if isinstance(rows, list) and rows and isinstance(rows[0], list):
        for row, text in zip(rows, texts, strict=True):
            row.append(text)
        if parts:
            document["columns"].append(title)
    elif parts and records[0].keys() == document.keys():
        places = dict.fromkeys(key for part in parts if isinstance(part, dict) for key in part)
        document[title] = dict(zip(places, texts, strict=True)) if places else texts
    else:
        for record, text in zip(records, texts, strict=True):
            record[title] = text


def _converted(table: Table, names: list[str], start: int, new: Rewrites, form: str) -> bytes:
    """Any table in any format, with every cell as text."""
    blanks, last = [""] * len(names), new | {start: names[-1]}
    rows = {
        n: [*[*row, *blanks][: len(names) - 1], last.get(n, "")] for n, row in table.rows.items()
    }
    grid = [*([names] if table.header else []), *rows.values()]
    if form in SEPARATORS:
        return _csv(grid, form)
    if form == "xlsx":
        from openpyxl import Workbook

        book = Workbook()
        cells = {(r, c): text for r, row in enumerate(grid, 1) for c, text in enumerate(row, 1)}
        return _xlsx(book, book.active, cells)
    keys = [
        name if name and name not in names[:i] else f"column {i + 1}"
        for i, name in enumerate(names)
    ]
    records = [
        dict(zip(keys, row, strict=True)) for n, row in rows.items() if n != start and any(row)
    ]
    if form == "parquet":
        import pyarrow as pa

        return _parquet(pa.Table.from_pylist(records))
    return _json(records, form)


def _csv(grid: Sequence[Sequence[str]], separator: str) -> bytes:
    if risky := sum(bool(_FORMULA.match(cell)) for row in grid for cell in row):
        note(f"Cells that would be taken for a formula ({risky:,}) now start with an apostrophe")
    text = io.StringIO()
    safe = (["'" + cell if _FORMULA.match(cell) else cell for cell in row] for row in grid)
    csv.writer(text, delimiter=separator).writerows(safe)
    # Excel needs the byte-order mark to read anything but ASCII.
    return text.getvalue().encode("ascii" if text.getvalue().isascii() else "utf-8-sig", "replace")


def _xlsx(book: Any, sheet: Any, cells: dict[tuple[int, int], str]) -> bytes:
    from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE

    for (row, column), text in cells.items():
        if len(text) > 32_767 or ILLEGAL_CHARACTERS_RE.search(text):
            raise SentxError(f"Row {row} has a text that xlsx cannot hold; write CSV instead.")
        if text:
            sheet.cell(row, column, text).data_type = "s"  # never a formula
    book.save(content := io.BytesIO())
    return content.getvalue()


def _json(value: Any, form: str) -> bytes:
    parts = value if form == "jsonl" else [value]
    lines = (json.dumps(part, ensure_ascii=False) + "\n" for part in parts)
    return "".join(lines).encode("utf-8", "backslashreplace")


def _parquet(table: Any, title: str = "", new: Rewrites | None = None) -> bytes:
    import pyarrow as pa
    from pyarrow import parquet

    if new is not None:
        texts = [new.get(number, "") for number in range(1, len(table) + 1)]
        table = table.append_column(title, pa.array(texts, pa.string()))
    parquet.write_table(table, content := io.BytesIO())
    return content.getvalue()
