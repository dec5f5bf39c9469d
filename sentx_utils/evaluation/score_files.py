"""The committed figures of the `full` runs, which the notebooks and the docs draw on."""

import json
from pathlib import Path
from typing import Any

from sentx_utils.progress import note

FOLDER = Path(__file__).parents[1] / "shipped"


def read_scores(name: str) -> dict[str, Any]:
    return json.loads((FOLDER / f"{name}.json").read_text(encoding="utf-8"))


def write_scores(name: str, record: dict[str, Any]) -> None:
    rounded = json.loads(json.dumps(record), parse_float=lambda x: round(float(x), 3))
    draft = FOLDER / f"{name}.draft"
    draft.parent.mkdir(exist_ok=True)
    draft.write_text(json.dumps(rounded, indent=1) + "\n", encoding="utf-8")
    draft.replace(FOLDER / f"{name}.json")


def update_scores(name: str, part: str, table: dict[str, Any]) -> None:
    """Replace one table of a file, and keep the others."""
    saved = read_scores(name) if (FOLDER / f"{name}.json").exists() else {}
    write_scores(name, saved | {part: table})
    note(f"{part}: {table}")
