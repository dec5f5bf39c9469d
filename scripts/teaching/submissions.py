"""Read a submitted file, and tell from its content which of the course's notebooks it is."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from sentx_utils.errors import SentxError

ROOT = Path(__file__).resolve().parents[2]
MAX_MB = 100


@dataclass(frozen=True)
class Notebook:
    name: str
    cells: list[tuple[str, str]]  # (kind, source)

    def code(self) -> list[str]:
        return [source for kind, source in self.cells if kind == "code"]

    def lines(self) -> set[str]:
        return {line.strip() for _, source in self.cells for line in source.splitlines()}

    def exercises(self) -> list[str]:
        """The names of the functions that it checks, in order."""
        names = re.findall(r"^exercises\.check\((\w+)\)", "\n".join(self.code()), re.MULTILINE)
        return list(dict.fromkeys(names))


def course_paths(root: Path = ROOT) -> list[Path]:
    """The notebooks, and then the assignments."""
    folders = (root / "notebooks", root / "assignments")
    return [path for folder in folders for path in sorted(folder.glob("[0-9]*.ipynb"))]


def submitted(folder: Path) -> list[Path]:
    """Every file, and every folder with none, but not what Jupyter or a Mac hides there."""
    if not folder.is_dir():
        raise SentxError(f"There is no folder at {folder}; unpack the submissions into one.")
    shown = [
        path
        for path in sorted(folder.rglob("*"))
        if not any(part.startswith((".", "__MACOSX")) for part in path.relative_to(folder).parts)
    ]
    if not shown:
        raise SentxError(f"{folder} is empty; put the submitted notebooks in it.")
    parents = {path.parent for path in shown}
    return [path for path in shown if path not in parents]


def read(path: Path) -> Notebook:
    """Only the cells' text is needed, so a notebook that breaks the schema is still read."""
    if not path.is_file():
        raise SentxError("There is no file here; submit the .ipynb file.")
    if path.stat().st_size > MAX_MB * 1e6:
        raise SentxError(f"This file is over {MAX_MB} MB; clear its outputs and submit it again.")
    try:
        cells = json.loads(path.read_bytes())["cells"]
        return Notebook(path.stem, [(cell["cell_type"], "".join(cell["source"])) for cell in cells])
    except OSError as error:
        raise SentxError(f"This file cannot be read ({error.strerror}); copy it again.") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise SentxError(
            "This file is not a notebook, or is damaged; submit the .ipynb file itself."
        ) from error


def identify(submission: Notebook, course: list[Notebook]) -> Notebook:
    """Of the notebooks whose title or exercises it has, the one that shares the most lines."""
    lines = submission.lines()
    defined = set(re.findall(r"\bdef (\w+)", "\n".join(submission.code())))
    names = defined | set(submission.exercises())
    candidates = []
    for notebook in course:
        title = notebook.cells[0][1].splitlines()[0]
        if title in lines or names.intersection(notebook.exercises()):
            candidates.append(notebook)
    if not candidates:
        raise SentxError("This notebook is none of the course's; submit the one that was set.")
    return max(candidates, key=lambda notebook: len(lines & notebook.lines()))
