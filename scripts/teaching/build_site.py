"""Build the course as a book, from the committed notebooks and docs. No notebook is run."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from urllib.parse import unquote, urlsplit

import nbformat
from built_folders import replacing
from markdown_it import MarkdownIt

from sentx_utils.errors import SentxError

ROOT = Path(__file__).resolve().parents[2]
CARDS = "sentx_utils/shipped/README.md"
PARTS = {
    "Part I. The two papers": ["notebooks/0[0-6]_*"],
    "Part II. Beyond them": ["notebooks/0[7-9]_*"],
    "Part III. Their rivals": ["notebooks/1*"],
}
SHOWN = {".py": "python", ".txt": "text", ".tsv": "text", ".csv": "text", ".json": "json"}
FOLD = {"code_prompt_show": "Show the set-up code", "code_prompt_hide": "Hide the set-up code"}
CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
LEFT_OUT = "*This cell prints lines of the corpus, so its output is left out. Run it to see them.*"


def contents(entries: list[str], caption: str = "") -> str:
    options = [":hidden:", ":glob:", *([f":caption: {caption}"] if caption else [])]
    return "\n".join(["", "", "```{toctree}", *options, "", *entries, "```", ""])


def leading_docs(root: Path) -> list[str]:
    """The docs that go under no other, as those in results/ go under results.md."""
    pages = sorted(root.glob("docs/**/*.md"))
    leading = [page for page in pages if page.parent.with_suffix(".md") not in pages]
    return [page.relative_to(root).as_posix() for page in leading]


def without_badges(markdown: str) -> str:
    """Colab's badge is a picture on its server, so a page keeps only the link."""
    return re.sub(r"!\[Open in Colab\]\([^)]*\)", "Open in Colab", markdown)


def book_notebook(path: Path) -> nbformat.NotebookNode:
    """The notebook with its fold and its alt texts, in the form that myst-nb reads.

    A picture's alt text is its cell's, or else its title, or else where it stands.
    """
    notebook = nbformat.read(path, as_version=4)
    cells, unnamed = [], "A plot"
    for cell in notebook.cells:
        cells.append(cell)
        if cell.cell_type == "markdown":
            cell.source = without_badges(cell.source)
            for heading in re.findall(r"^#+ (.+)", CODE.sub("", cell.source), re.MULTILINE):
                unnamed = f"A plot in the section “{heading}”"
            continue
        pictures = [out for out in cell.get("outputs", []) if "image/png" in out.get("data", {})]
        titles = [picture.metadata.get("alt", unnamed) for picture in pictures]
        cell.metadata["alts"] = [cell.metadata.get("alt", title) for title in titles]
        tags = cell.metadata.get("tags", [])
        if "set-up" in tags:
            tags.append("hide-input")
            cell.metadata["mystnb"] = FOLD
        if "corpus-lines" in tags and not cell.outputs:
            cells.append(nbformat.v4.new_markdown_cell(LEFT_OUT))
    notebook.cells = cells
    return notebook


def linked_files(page: Path, markdown: str) -> set[Path]:
    """The files and folders that a page links to, or shows as pictures."""
    found = set()
    for block in MarkdownIt().enable("table").parse(markdown):
        for token in block.children or []:
            address = urlsplit(str(token.attrs.get("href") or token.attrs.get("src") or ""))
            if address.path and not address.scheme:
                found.add((page.parent / unquote(address.path)).resolve())
    return found


def file_page(path: Path, name: Path) -> str:
    """Where a link to one of the repository's files leads. Only the package's are printed."""
    head = f"---\norphan: true\nnosearch: true\n---\n# `{name.as_posix()}`\n\n"
    if path.is_file() and path.suffix in SHOWN and name.parent.parts[:1] in [(), ("sentx_utils",)]:
        return f"{head}``````{SHOWN[path.suffix]}\n{path.read_text(encoding='utf-8')}\n``````\n"
    kind = "folder" if path.is_dir() else "file"
    return f"{head}This {kind} is not part of the book. It is at that path in the repository.\n"


def write(path: Path, text: str) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8")


def gather(root: Path, source: Path) -> None:
    """Lay out the book's pages in `source` as they lie in `root`, so that their links hold."""
    linked = set()
    for path in root.glob("notebooks/[0-9]*.ipynb"):
        notebook = book_notebook(path)
        write(source / path.relative_to(root), json.dumps(notebook))
        for cell in notebook.cells:
            if cell.cell_type == "markdown":
                linked |= linked_files(path, cell.source)
    for path in [root / "README.md", root / CARDS, *root.glob("docs/**/*.md")]:
        text = without_badges(path.read_text(encoding="utf-8"))
        linked |= linked_files(path, text)
        if path == root / "README.md":
            text += "".join(contents(entries, part) for part, entries in PARTS.items())
            text += contents([*leading_docs(root), CARDS], "Documentation")
        elif any(path.with_suffix("").glob("*.md")):
            text += contents([f"{path.stem}/*"])
        write(source / path.relative_to(root), text)
    for path in linked:
        if not (path.exists() and path.is_relative_to(root)):
            continue  # Sphinx reports the dead link, with its page and line
        name = path.relative_to(root)
        if path.suffix in (".png", ".svg", ".jpg"):
            (source / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, source / name)
        elif not (source / name).is_file():
            write(source / f"{name}.md", file_page(path, name))


def build(out: Path, root: Path = ROOT) -> None:
    """Any warning, such as a dead link, fails the build and leaves the last book as it was."""
    with tempfile.TemporaryDirectory() as folder, replacing(out.resolve(), "book") as draft:
        source, work = Path(folder, "source"), Path(folder, "html")
        gather(root.resolve(), source)
        options = ["--quiet", "--fail-on-warning", "--doctree-dir", Path(folder, "trees")]
        command = [sys.executable, "-m", "sphinx", *options, "--conf-dir", ROOT / "book"]
        if subprocess.run([*map(str, command), source, work]).returncode:
            raise SentxError("Sphinx found the faults above; mend them, and build again.")
        shutil.copytree(work, draft)
        shutil.copyfile(draft / "README.html", draft / "index.html")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="the folder to build it in, such as site")
    book = parser.parse_args().out
    try:
        build(book)
    except SentxError as error:
        raise SystemExit(str(error)) from error
    print(f"The book is built; open {book / 'index.html'}")
