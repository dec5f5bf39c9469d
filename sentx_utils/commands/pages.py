"""The HTML pages that `sentx run` leaves: one for each notebook, and an index."""

import ast
import re
from copy import deepcopy
from html import escape
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import quote, unquote, urlsplit

from bs4 import BeautifulSoup
from jinja2 import pass_context
from nbconvert import HTMLExporter
from nbconvert.filters.markdown_mistune import IPythonRenderer, MarkdownWithMath
from nbformat import NotebookNode

from sentx_utils.data.progress import note

_TEMPLATES = Path(__file__).parent / "templates"
_BADGE = re.compile(r"!\[Open in Colab\]\([^)]*\)")
_HEADING = re.compile(r"^#+ (.+)", re.MULTILINE)
_CODE = re.compile(r"^```.*?^```", re.MULTILINE | re.DOTALL)
_PLAIN_PAGE = """<!DOCTYPE html>
<html lang="en"><head><meta charset="utf-8"><meta name="sentx" content="{kind}">
<meta name="viewport" content="width=device-width, initial-scale=1"><title>{title}</title>
<style>body {{ font: 1rem/1.7 system-ui; max-width: 40em; margin: 2em auto; padding: 0 1em }}
</style></head><body><h1>{title}</h1>{body}</body></html>
"""


def can_typeset() -> bool:
    return find_spec("latex2mathml") is not None


def without_badges(markdown: str) -> str:
    """Colab's badge is a picture on its server, so a page keeps only the link."""
    return _BADGE.sub("Open in Colab", markdown)


def describe_pictures(notebook: NotebookNode) -> None:
    """Give each picture an `alt`: its cell's, or else its title, or else where it stands."""
    unnamed = "A plot"
    for cell in notebook.cells:
        if cell.cell_type == "markdown":
            for heading in _HEADING.findall(_CODE.sub("", cell.source)):
                unnamed = f"A plot in the section “{heading}”"
        for output in cell.get("outputs", []):
            if "image/png" in output.get("data", {}):
                title = output.metadata.get("alt", unnamed)
                output.metadata["alt"] = cell.metadata.get("alt", title)


def _assignments(source: str) -> dict[str, ast.Assign | ast.AnnAssign]:
    found: dict[str, ast.Assign | ast.AnnAssign] = {}
    for node in ast.parse(source).body:
        if isinstance(node, ast.Assign):
            found[ast.unparse(node.targets[0])] = node
        elif isinstance(node, ast.AnnAssign):
            found[ast.unparse(node.target)] = node
    return found


def _merge_parameters(notebook: NotebookNode) -> None:
    """Move the values that papermill injected into the parameters cell, beside their comments."""
    tagged = {tag: cell for cell in notebook.cells for tag in cell.metadata.get("tags", [])}
    if not {"parameters", "injected-parameters"} <= set(tagged):
        return
    cell, injected = tagged["parameters"], tagged["injected-parameters"]
    try:
        for name, given in _assignments(injected.source).items():
            default = _assignments(cell.source)[name]
            lines = cell.source.encode().splitlines(keepends=True)  # ast's columns count bytes
            start = len(b"".join(lines[: default.lineno - 1])) + default.col_offset
            end = len(b"".join(lines[: (default.end_lineno or 0) - 1]))
            end += default.end_col_offset or 0
            whole = b"".join(lines)
            line = ast.get_source_segment(injected.source, given)
            cell.source = f"{whole[:start].decode()}{line}{whole[end:].decode()}"
    except (SyntaxError, KeyError):  # a cell with a %magic, say; the injected one still stands
        return
    notebook.cells.remove(injected)


def _write_plain(path: Path, kind: str, title: str, body: str) -> None:
    page = _PLAIN_PAGE.format(kind=kind, title=escape(title), body=body)
    path.write_text(page, encoding="utf-8")


def _write_stand_in(path: Path) -> None:
    """A page for a notebook that has not run here. Its run replaces it, so no link goes stale."""
    command = f"<code>sentx run {escape(path.stem)}</code>"
    body = f"<p>Run {command} with the same options, and it will be here.</p>"
    body += '<p><a href="index.html">All pages</a></p>'
    _write_plain(path, "page", f"{path.stem}: not run yet", body)


class _Renderer(IPythonRenderer):
    """Markdown whose equations and links work in the folder `out`."""

    def __init__(self, out: Path, **options: Any) -> None:
        super().__init__(escape=False, **options)
        self.out = out

    def _typeset(self, latex: str, block: bool, as_written: str) -> str:
        if not can_typeset():
            return as_written
        from sentx_utils.commands.equations import mathml

        try:
            return mathml(latex, block)
        except ValueError:  # a user's own LaTeX must not cost them the page
            return as_written

    def block_math(self, body: str) -> str:
        return self._typeset(body, True, super().block_math(body))

    def latex_environment(self, name: str, body: str) -> str:
        latex = f"\\begin{{{name}}}{body}\\end{{{name}}}"
        return self._typeset(latex, True, super().latex_environment(name, body))

    def inline_math(self, body: str) -> str:
        as_written = super().inline_math(body)
        if body != body.strip():  # "$5 or $6"
            return as_written
        return self._typeset(body, False, as_written)

    def link(self, text: str, url: str, title: str | None = None) -> str:
        address = urlsplit(url)
        path = Path(unquote(address.path))
        if address.scheme or address.netloc or not address.path:
            return super().link(text, url, title)
        if path.suffix == ".ipynb" and len(path.parts) == 1:
            page = self.out / path.with_suffix(".html")
            if not page.exists():
                _write_stand_in(page)
            return super().link(text, address._replace(path=quote(page.name)).geturl(), title)
        if (self.out / path).exists():
            return super().link(text, url, title)
        return f"{text} (<code>{escape(path.as_posix().removeprefix('../'))}</code>)"


class _Exporter(HTMLExporter):
    @pass_context
    def markdown2html(self, context: Any, source: str) -> str:
        attachments = context.get("cell", {}).get("attachments", {})
        renderer = _Renderer(context["resources"]["out"], attachments=attachments)
        return MarkdownWithMath(renderer=renderer).render(without_badges(source))


def _kind_and_title(path: Path) -> tuple[str, str]:
    """What a page of ours says of itself. The kind of anyone else's page is empty."""
    with path.open(encoding="utf-8", errors="replace") as file:
        head = BeautifulSoup(file.read(2000), "html.parser")
    mark = head.select_one("meta[name=sentx]")
    if not mark or not head.title:
        return "", ""
    return str(mark.get("content")), head.title.get_text()


def _write_index(out: Path) -> None:
    index = out / "index.html"
    if index.exists() and _kind_and_title(index)[0] != "index":
        note(f"    {index} is not an index of these pages, so it was left as it is")
        return
    items = []
    for path in sorted(out.glob("*.html")):
        kind, title = _kind_and_title(path)
        if kind == "page":
            items.append(f'<li><a href="{quote(path.name)}">{escape(title)}</a></li>')
    _write_plain(index, "index", f"The pages of {out.resolve().name}", f"<ul>{''.join(items)}</ul>")


def write_page(notebook: NotebookNode, path: Path) -> None:
    """Write an executed notebook's page at `path`, and bring the index beside it up to date."""
    notebook = deepcopy(notebook)
    notebook.metadata.pop("widgets", None)  # their scripts are on the network; their text stays
    _merge_parameters(notebook)
    describe_pictures(notebook)
    prose = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    title = _HEADING.match(prose[0]) if prose else None
    resources = {"metadata": {"name": title[1] if title else path.stem}, "out": path.parent}
    if can_typeset():
        from sentx_utils.commands.equations import STYLE

        resources["equation_style"] = STYLE
    exporter = _Exporter(template_file="page.html.j2", extra_template_paths=[str(_TEMPLATES)])
    page, _ = exporter.from_notebook_node(notebook, resources)
    path.write_text(page, encoding="utf-8")
    _write_index(path.parent)
