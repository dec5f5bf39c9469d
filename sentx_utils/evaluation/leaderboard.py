"""The saved leaderboard: each system's scores, and the per-sentence counts behind them."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from sentx_utils.errors import require_choice
from sentx_utils.evaluation.bootstrap import Measure
from sentx_utils.evaluation.report import measure
from sentx_utils.evaluation.score_files import FOLDER, read_scores, write_scores

COPY, HUMAN = "Copy the input", "Human"
MAIN = ("accuracy", "accuracy_sst", "bleu", "gm", "perplexity", "rut", "half")
PAPERS = ("accuracy_cnn", "bleu_one", "bleu_source", "li_bleu", "multi_bleu", "wmd")
_ORDER = (COPY, HUMAN, "Shipped ", "Our ", "")  # by how a row's name starts


def is_ours(system: str) -> bool:
    return system.startswith(("Shipped ", "Our "))


def saved_rows(dataset: str) -> dict[str, dict[str, Any]]:
    """{system: its record, as `sentx score --json` prints it}"""
    name = f"leaderboard/{dataset}"
    rows = read_scores(name) if (FOLDER / f"{name}.json").exists() else {}
    order = sorted(rows, key=lambda system: [*map(system.startswith, _ORDER)].index(True))
    return {system: rows[system] for system in order}


def saved_table(
    dataset: str, columns: Sequence[str] = MAIN, systems: Sequence[str] = (), spread: bool = False
) -> tuple[dict[str, dict[str, str | None]], str]:
    """Cells and a caption. With `spread`, a figure is followed by half its interval's width."""
    rows = saved_rows(dataset)

    def cell(row: dict[str, Any], name: str) -> str | None:
        if row["bleu" if name == "gm" else name] is None:
            return None
        if name == "gm":
            return f"{round(math.sqrt(row['accuracy'] * row['bleu']), 3):.1f}"
        low, high = row["intervals"][name]
        return f"{row[name]:.{2 if name == 'wmd' else 1}f}" + spread * f" ±{(high - low) / 2:.1f}"

    caption = f"{dataset.title()}, {rows[HUMAN]['sentences']:,} test sentences"
    if "bleu" in columns:
        caption += f"; BLEU against {'4 references' if dataset == 'yelp' else '1 reference'}"
    return {
        system: {n: cell(rows[system], n) for n in columns} for system in systems or rows
    }, caption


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
