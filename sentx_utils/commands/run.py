"""Execute the notebooks with papermill, and gather what they report."""

import io
import json
import os
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest import mock

import nbformat
import papermill
from nbclient.exceptions import CellTimeoutError, DeadKernelError

from sentx_utils.commands.pages import can_typeset, write_page
from sentx_utils.data.progress import BULLET, note
from sentx_utils.errors import SentxError
from sentx_utils.profiles import PROFILES

_PACKAGE = Path(__file__).parents[1]
_CELL_SECONDS = {"smoke": 600, "quick": 3600}  # the other profiles train for as long as it takes
_FOLDERS = ("SENTX_HOME", "SENTX_DATA", "HF_HOME", "HF_HUB_CACHE")

Results = dict[str, dict[str, Any]]  # name -> {"rows": ..., "text": ...}; see `show.table`


def course_notebooks() -> list[Path]:
    """The course, in order: from the wheel, or from the checkout that is installed."""
    folder = _PACKAGE / "notebooks"
    return sorted(
        (folder if folder.is_dir() else _PACKAGE.parent / "notebooks").glob("[0-9]*.ipynb")
    )


def find_notebook(name: str) -> Path:
    if name.endswith(".ipynb") and Path(name).is_file():
        return Path(name)
    for path in course_notebooks():
        if name in (path.name, path.stem) or name.zfill(2) == path.name[:2]:
            return path
    names = ", ".join(path.stem for path in course_notebooks())
    raise SentxError(f"There is no notebook called {name!r}; give a path or one of {names}.")


class _Notes(io.StringIO):
    """Passes a running notebook's notes on, and none of the rest that it prints."""

    def write(self, text: str) -> int:
        for line in text.splitlines():
            if line.startswith(BULLET):
                note("    " + line.removeprefix(BULLET))
        return len(text)


@contextmanager
def _own_kernel() -> Iterator[None]:
    """Make the kernel called python3 this very Python, whatever else the user has installed."""
    named = (name for name in _FOLDERS if os.environ.get(name))  # a kernel may work elsewhere
    folders = {name: str(Path(os.environ[name]).expanduser().resolve()) for name in named}
    argv = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
    spec = {
        "argv": [*argv, "--log-level=CRITICAL"],
        "display_name": "Python 3",
        "language": "python",
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "kernels", "python3", "kernel.json")
        path.parent.mkdir(parents=True)
        path.write_text(json.dumps(spec), encoding="utf-8")
        with mock.patch.dict(os.environ, folders, JUPYTER_PATH=folder):
            yield


def run_notebook(path: Path, out: Path, **parameters: object) -> Path:
    """Execute a copy of the notebook in `out`, write its HTML page, and return the copy."""
    return _run_in(None, path, out, parameters)


def _run_in(folder: Path | None, path: Path, out: Path, parameters: dict[str, object]) -> Path:
    copy = out / path.name
    if copy.resolve() == path.resolve():
        raise SentxError(f"Running in {out} would overwrite {path.name}; choose another --out.")
    try:
        known = papermill.inspect_notebook(str(path))
    except (ValueError, AttributeError, KeyError, nbformat.ValidationError) as error:
        raise SentxError(f"{path} is not a valid notebook; save it again from Jupyter.") from error
    if unknown := sorted(set(parameters) - set(known)):
        raise SentxError(
            f"{path.name} has no parameter {unknown[0]}; add it to its parameters cell."
        )
    if parameters.get("DATASET") == "auto" and known["DATASET"]["default"] == '"none"':
        parameters = parameters | {"DATASET": "none"}  # it brings its own data
    out.mkdir(parents=True, exist_ok=True)
    try:
        with _own_kernel():
            notebook = papermill.execute_notebook(
                str(path),
                str(copy.resolve()),
                parameters,
                kernel_name="python3",
                cwd=folder,
                progress_bar=False,
                request_save_on_cell_execute=False,
                shutdown_kernel="immediate",
                stdout_file=_Notes(),
                execution_timeout=_CELL_SECONDS.get(str(parameters.get("PROFILE"))),
            )
    except papermill.PapermillExecutionError as error:
        ours = error.ename in ("SentxError", "Unavailable")  # these speak for themselves
        cause = error.evalue if ours else f"{error.ename}: {error.evalue}"
        raise SentxError(f"{copy} stopped: {' '.join(cause.split())}") from error
    except CellTimeoutError as error:
        raise SentxError(f"A cell of {copy} ran out of time; run it again to resume.") from error
    except DeadKernelError as error:
        raise SentxError(
            f"Python died in {copy}, most often for lack of memory; "
            "run it again to resume, or use a smaller profile."
        ) from error
    # papermill counts a clean SystemExit as success.
    cells = [cell for cell in notebook.cells if cell.cell_type == "code" and cell.source.strip()]
    if any(not c.execution_count or "error" in [o.output_type for o in c.outputs] for c in cells):
        raise SentxError(f"{copy} did not run to its end; open it to see where it left off.")
    write_page(notebook, copy.with_suffix(".html"))
    return copy


def run_course(
    names: Sequence[str], profile: str, dataset: str, out: Path, cwd: Path | None = None
) -> list[Path]:
    """The course's notebooks work in the present folder, and a user's own where they lie."""
    paths = [find_notebook(name) for name in names] or course_notebooks()
    if cwd and not cwd.is_dir():
        raise SentxError(f"There is no folder at {cwd}; check --cwd.")
    note(f"On {profile}, the whole course takes {PROFILES[profile].takes}, downloads aside")
    if not can_typeset():
        note("The pages' equations will need the network; `pip install latex2mathml` ends that")
    copies, ours = [], {path.resolve() for path in course_notebooks()}
    for number, path in enumerate(paths, 1):
        note(f"[{number}/{len(paths)}] {path.stem}")
        started = time.monotonic()
        folder = cwd or (None if path.resolve() in ours else path.parent)
        copies.append(_run_in(folder, path, out, {"PROFILE": profile, "DATASET": dataset}))
        note(f"    Done in {time.monotonic() - started:.0f} s")
    return copies


def results(notebook: Path) -> Results:
    """The named tables of an executed notebook."""
    found: Results = {}
    for cell in nbformat.read(notebook, as_version=4).cells:
        for output in cell.get("outputs", []):
            if record := output.get("metadata", {}).get("sentx"):
                found[record["name"]] = {"rows": record["rows"], "text": output.data["text/plain"]}
    return found


def summary(notebooks: Sequence[Path]) -> str:
    """The last scores and the last flips that these notebooks showed."""
    latest: Results = {}
    for notebook in notebooks:
        latest |= results(notebook)
    names = ("masks", "scores", "metrics", "flips")
    return "".join(f"\n{latest[name]['text']}\n" for name in names if name in latest).rstrip()
