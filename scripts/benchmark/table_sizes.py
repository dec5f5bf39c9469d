"""Time `sentx transfer` on 5,000 and on 50,000 rows, in every format.

    python scripts/benchmark/table_sizes.py

A trivial flip stands in for the model, so that reading, writing and keeping progress are what is
timed. It fails if ten times the rows take over twelve times as long.
"""

import contextlib
import io
import os
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from unittest import mock

import pandas as pd

from sentx_utils.commands import main
from sentx_utils.text.rewrites import Rewrite

SIZES, MOST, REPEATS = (5_000, 50_000), 12, 3
WRITERS: dict[str, Callable[[pd.DataFrame, Path], object]] = {
    "txt": lambda frame, path: path.write_text("\n".join(frame["review"]), encoding="utf-8"),
    "csv": lambda frame, path: frame.to_csv(path, index=False),
    "csv.gz": lambda frame, path: frame.to_csv(path, index=False),
    "tsv": lambda frame, path: frame.to_csv(path, index=False, sep="\t"),
    "json": lambda frame, path: frame.to_json(path, orient="records"),
    "columns.json": lambda frame, path: frame.to_json(path),
    "jsonl": lambda frame, path: frame.to_json(path, orient="records", lines=True),
    "parquet": lambda frame, path: frame.to_parquet(path),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
}
PAIRS = [(form, form) for form in WRITERS]
PAIRS += [("xlsx", "csv"), ("csv", "xlsx"), ("csv", "jsonl"), ("csv", "parquet")]


def flip(texts: list[str], to: list[str], **_: object) -> list[Rewrite]:
    pairs = zip(texts, to, strict=False)
    return [Rewrite(text, text.replace("cold", "hot"), (), 1.0, (), own) for text, own in pairs]


def seconds(folder: Path, size: int, source: str, target: str) -> float:
    """The least processor time of a few runs."""
    if not (path := folder / f"{size}.{source}").exists():
        rows = [(n, f'Soup {n} was cold, and the "café" loud.', 1 + n % 5) for n in range(size)]
        WRITERS[source](pd.DataFrame(rows, columns=["id", "review", "stars"]), path)
    aim = "--to positive" if source == "txt" else "--text-column review --label-column stars"
    files = ["--input", str(path), "--output", str(folder / f"out.{target}")]
    times = []
    for _ in range(REPEATS):
        started = time.process_time()
        with contextlib.redirect_stderr(notes := io.StringIO()):
            status = main(["transfer", *aim.split(), *files])
        times.append(time.process_time() - started)
        if status:
            sys.exit(notes.getvalue())
    return min(times)


if __name__ == "__main__":
    labels = mock.Mock(return_value=["negative", "positive"])
    stand_ins = mock.patch.multiple(
        "sentx_utils.commands.transfer", rewrites=flip, labels_of=labels
    )
    ratios = []
    print(f"| From | To | {SIZES[0]:,} rows (s) | {SIZES[1]:,} rows (s) | Ratio |")
    print("| --- " * 5 + "|")
    with stand_ins, tempfile.TemporaryDirectory() as folder:
        os.environ["SENTX_HOME"] = folder
        for source, target in PAIRS:
            few, many = (seconds(Path(folder), size, source, target) for size in SIZES)
            ratios.append(many / few)
            print(
                f"| {source} | {target} | {few:.2f} | {many:.2f} | {many / few:.1f} |", flush=True
            )
    sys.exit(f"A ratio is over {MOST}." if max(ratios) > MOST else 0)
