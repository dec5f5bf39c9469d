"""Train the course's models, so that the next `sentx run` finds every training finished.

It executes the notebooks' own code cells, as far as each one's last training. On several GPUs:
accelerate launch --multi_gpu scripts/teaching/train_course.py --profile paper --dataset yelp
"""

import argparse
import io
import os
import re
import sys
from contextlib import redirect_stdout
from pathlib import Path

import matplotlib.pyplot
import nbformat

from sentx_utils.commands.run import find_notebook, job
from sentx_utils.data import RESUME, resumable
from sentx_utils.data.corpora import DATASETS
from sentx_utils.data.progress import BULLET
from sentx_utils.errors import SentxError
from sentx_utils.profiles import PROFILES
from sentx_utils.training import hardware

NOTEBOOKS = ["02", "03", "04", "05", "07"]
TRAINS = re.compile(r"\b(fit|course\.save)\(")


class Notes(io.StringIO):
    """Of all that the cells print, only the first process's notes are shown."""

    def write(self, text: str) -> int:
        if text.startswith(BULLET) and hardware.processes()[0] == 0:
            sys.stderr.write(text)
        return len(text)


def training_cells(path: Path) -> list[nbformat.NotebookNode]:
    """The code cells up to the last that trains or saves. An unsolved exercise trains nothing."""
    cells = [cell for cell in nbformat.read(path, as_version=4).cells if cell.cell_type == "code"]
    while cells and (
        "exercise" in cells[-1].metadata.get("tags", []) or not TRAINS.search(cells[-1].source)
    ):
        cells.pop()
    return cells


def train(path: Path, parameters: dict[str, object]) -> None:
    names: dict[str, object] = {"__name__": "__main__", "display": print}
    with resumable(*job(path, parameters), keep=True) as checkpoints, redirect_stdout(Notes()):
        os.environ[RESUME] = str(checkpoints)
        print(f"{BULLET}{path.stem}\n", end="")
        for number, cell in enumerate(training_cells(path), 1):
            exec(compile(cell.source, f"<{path.name}, code cell {number}>", "exec"), names)
            if "parameters" in cell.metadata.get("tags", []):
                names |= parameters
    names.clear()  # or its functions would keep its models on the GPU


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", choices=PROFILES, default="paper")
    parser.add_argument("--dataset", choices=DATASETS, default="yelp")
    parser.add_argument("notebooks", nargs="*", default=NOTEBOOKS, help="as for `sentx run`")
    args = parser.parse_args()
    matplotlib.use("agg")
    matplotlib.pyplot.show = lambda *_, **__: matplotlib.pyplot.close("all")
    try:
        for path in [find_notebook(name) for name in args.notebooks]:
            train(path, {"PROFILE": args.profile, "DATASET": args.dataset})
    except SentxError as error:
        raise SystemExit(str(error)) from error
