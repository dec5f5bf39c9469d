"""The notebooks without their solutions, and the pages that they link to."""

import re
import shutil
from pathlib import Path

import nbformat
from set_address import _BADGE, with_address
from submissions import course_paths

from sentx_utils.errors import SentxError

FOR_INSTRUCTORS = {
    "docs/development.md",
    "docs/marking.md",
    "docs/teaching.md",
}
_PROJECTS = "teaching.md#project-ideas"  # the one section of those pages that students need
_LINK = re.compile(r"!?\[([^\]]*)\]\(([^)#\s]+)[^)\s]*\)")
_WHEEL_HERE = '*Path.cwd().glob("sentx*-any.whl")'
_WHEEL_ABOVE = '*Path.cwd().parent.glob("sentx*-any.whl")'


def student_notebook(path: Path) -> nbformat.NotebookNode:
    notebook = nbformat.read(path, as_version=4)
    notebook.cells = [c for c in notebook.cells if "solution" not in c.metadata.get("tags", [])]
    for cell in notebook.cells:
        if re.search(r"<summary>[^<]*solution", cell.source, re.IGNORECASE):
            raise SentxError(f"{path.name} has a solution with no tag; tag its cell `solution`.")
        # The badge and the address lead to the repository, which has the solutions.
        cell.source = with_address(_BADGE.sub("", cell.source), "")
        if "set-up" in cell.metadata.get("tags", []):
            cell.source = cell.source.replace(_WHEEL_HERE, f"{_WHEEL_HERE}, {_WHEEL_ABOVE}")
    return notebook


def _projects(root: Path) -> str:
    guide = (root / "docs" / "teaching.md").read_text(encoding="utf-8")
    section = guide.partition("## Project ideas\n")[2].partition("\n## ")[0]
    table = [line for line in section.splitlines() if line.startswith("|")]
    return "\n".join(["# Project ideas", "", *table, ""])


def _relink(text: str, page: Path, root: Path, waiting: list[Path]) -> str:
    """Add what `page` links to to `waiting`. A link to what students lack becomes plain text."""

    def follow(link: re.Match[str]) -> str:
        target = (page.parent / link[2]).resolve()
        if link[0].endswith(f"{_PROJECTS})"):
            waiting.append(root / "docs" / "projects.md")
            return link[0].replace(_PROJECTS, "projects.md")
        if not target.is_relative_to(root) or not target.exists() or target in course_paths(root):
            return link[0]
        name = target.relative_to(root).as_posix()
        if name.startswith(("docs/", "figures/")) and name not in FOR_INSTRUCTORS:
            waiting.append(target)
            return link[0]
        return link[1]

    return _LINK.sub(follow, text)


def write(root: Path, out: Path) -> None:
    """Write the student edition of the course at `root` into `out`, in the same layout."""
    root = root.resolve()
    waiting = [*course_paths(root), root / "docs" / "usage.md"]
    while waiting:
        path = waiting.pop()
        copy = out / path.relative_to(root)
        if copy.exists():
            continue
        copy.parent.mkdir(parents=True, exist_ok=True)
        if path.suffix == ".ipynb":
            notebook = student_notebook(path)
            for cell in notebook.cells:
                if cell.cell_type == "markdown":
                    cell.source = _relink(cell.source, path, root, waiting)
            nbformat.write(notebook, copy)
        elif path.suffix == ".md":
            text = path.read_text(encoding="utf-8") if path.exists() else _projects(root)
            copy.write_text(_relink(text, path, root, waiting), encoding="utf-8")
        else:
            shutil.copyfile(path, copy)
