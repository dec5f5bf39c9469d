"""The saved leaderboard: each system's scores, and the per-sentence counts behind them."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from sentx_utils.errors import require_choice
from sentx_utils.evaluation.bootstrap import Measure
from sentx_utils.evaluation.report import measure
from sentx_utils.evaluation.score_files import FOLDER, read_scores, write_scores


def saved_rows(dataset: str) -> dict[str, dict[str, Any]]:
    """{system: its record, as `sentx score --json` prints it}"""
    name = f"leaderboard/{dataset}"
    return read_scores(name) if (FOLDER / f"{name}.json").exists() else {}


def _counts_file(dataset: str, system: str) -> Path:
    return FOLDER / "leaderboard" / dataset / f"{re.sub(r'[^a-z]+', '-', system.lower())}.npz"


def save_row(system: str, record: dict[str, Any], counts: dict[str, Any]) -> None:
    dataset = record["dataset"]
    path = _counts_file(dataset, system)
    path.parent.mkdir(parents=True, exist_ok=True)
    np.savez_compressed(path, **{name: c.astype(np.float32) for name, c in counts.items()})
    write_scores(f"leaderboard/{dataset}", saved_rows(dataset) | {system: record})


def saved_measures(dataset: str, system: str) -> dict[str, Measure]:
    """A saved row in the form that `bootstrap.paired_test` takes. It needs no corpus or judge."""
    require_choice("system", system, saved_rows(dataset))
    with np.load(_counts_file(dataset, system), allow_pickle=False) as counts:
        return {name: measure(name, counts[name].astype(float)) for name in counts}
