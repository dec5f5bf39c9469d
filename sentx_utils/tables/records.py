"""JSON and Parquet, whose rows are records with named and typed fields, as rows of text."""

import io
import json
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sentx_utils.data.files import require_small
from sentx_utils.errors import SentxError

NESTED = " > "  # between the names of an object and of a field inside it
MAX_KEYS = 1000

Numbered = dict[int, list[str]]


def _fields(record: dict[str, Any], prefix: str = "", depth: int = 3) -> Iterator[tuple[str, str]]:
    for key, value in record.items():
        if isinstance(value, dict) and value and depth:
            yield from _fields(value, f"{prefix}{key}{NESTED}", depth - 1)
        elif isinstance(value, dict | list | bool):
            yield f"{prefix}{key}", json.dumps(value, default=str, ensure_ascii=False)
        else:
            yield f"{prefix}{key}", "" if value is None or value != value else str(value)  # or NaN


def _as_rows(path: Path, records: Sequence[Any]) -> tuple[Numbered, list[str]]:
    for number, record in enumerate(records, 1):
        if not isinstance(record, dict):
            raise SentxError(f"Row {number} of {path} is not a JSON object; remove or mend it.")
    flat = [dict(_fields(record)) for record in records]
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


def parse_json(path: Path, lines: list[str]) -> tuple[Any, list[Any], str]:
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


def json_rows(path: Path, lines: list[str]) -> tuple[Numbered, list[str], str, str]:
    """The rows, the header, the form, and a few words on where the rows were found."""
    document, records, where = parse_json(path, lines)
    return *_as_rows(path, records), "jsonl" if document is None else "json", where


def parse_parquet(path: Path, content: bytes) -> Any:
    import pyarrow as pa  # slow to import
    from pyarrow import parquet

    batches, size = [], 0
    try:
        file = parquet.ParquetFile(io.BytesIO(content))
        groups = map(file.metadata.row_group, range(file.num_row_groups))
        require_small(path, sum(group.total_byte_size for group in groups))
        for batch in file.iter_batches(batch_size=256):  # a repeated value is stored only once
            batches.append(batch)
            require_small(path, size := size + batch.nbytes)
    except (pa.ArrowException, OSError) as error:
        raise SentxError(f"{path} is not a whole Parquet file; fetch it again.") from error
    return pa.Table.from_batches(batches, file.schema_arrow)


def parquet_rows(path: Path, content: bytes) -> tuple[Numbered, list[str]]:
    return _as_rows(path, parse_parquet(path, content).to_pylist())
