"""The pages that `sentx run` leaves, and their equations."""

import sys

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from sentx_utils import runner
from sentx_utils.commands.equations import mathml
from sentx_utils.commands.pages import write_page

PLOT = """from sentx_utils.lessons import plots, show
plots.bars({"Words": {"cold": 1}}, "Count", 'A "cold" <b>bar</b>')
show.masks([["$5", "or", "$6"]], [[]])"""


def parsed(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def lesson(markdown, *cells):
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    return new_notebook(cells=[new_markdown_cell(markdown), *cells], metadata=kernel)


def parameters(source):
    return new_code_cell(source, metadata={"tags": ["parameters"]})


def test_a_run_leaves_pages_that_work_with_no_network(tmp_path, page):
    prose = "# First\n\n$$\\frac{a}{b} \\tag{1}$$\n\n[On](second.ipynb), [map](../docs/papers.md)"
    defaults = parameters('# η\nPROFILE = "quick"  # how long\nDATASET: str = "auto"\nSEED = 0')
    set_up = new_code_cell("hidden = 1", metadata={"jupyter": {"source_hidden": True}})
    nbformat.write(lesson(prose, defaults, set_up, new_code_cell(PLOT)), tmp_path / "first.ipynb")
    out = tmp_path / "out"
    runner.run_course([str(tmp_path / "first.ipynb")], "smoke", "starter", out)

    page.goto((out / "index.html").as_uri())
    page.get_by_role("link", name="First").click()
    page.wait_for_url("**/first.html")
    text = page.inner_text("main")
    assert '# η\nPROFILE = "smoke"  # how long\nDATASET = "starter"\nSEED = 0' in text
    assert text.count("PROFILE") == 1 and "hidden" not in text
    assert "$5 or $6" in text and "map (docs/papers.md)" in text
    assert page.locator("math mfrac").bounding_box()["height"] > 20
    assert page.locator("img").get_attribute("alt") == 'A "cold" <b>bar</b>'
    page.locator("summary").click()
    assert "hidden = 1" in page.inner_text("main")

    page.get_by_role("link", name="On").click()
    page.wait_for_url("**/second.html")
    assert "sentx run second" in page.inner_text("body")
    write_page(lesson("# Second\n\n[Back](first.ipynb)"), out / "second.html")
    page.reload()
    page.get_by_role("link", name="All pages").click()
    page.wait_for_url("**/index.html")
    assert page.get_by_role("link").all_inner_texts() == ["First", "Second"]
    assert "not run yet" not in (out / "first.html").read_text(encoding="utf-8")
    assert not page.outside


@pytest.mark.slow
def test_a_course_notebook_is_typeset_and_described(tmp_path):
    notebook = nbformat.read(runner.find_notebook("05"), 4)
    write_page(notebook, tmp_path / "05.html")
    soup = parsed(tmp_path / "05.html")
    assert len(soup.select("math")) > 50 and not soup.select("script[src], link[href]")
    assert not any("$" in prose.get_text() for prose in soup.select(".jp-MarkdownOutput"))
    alts = [picture["alt"] for picture in soup.select("img")]
    assert len(alts) > 3 and not any("No description" in alt for alt in alts)
    assert {cell.metadata.alt for cell in notebook.cells if "alt" in cell.metadata} <= set(alts)


def test_without_latex2mathml_the_pages_are_written_and_one_note_says_so(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "latex2mathml", None)
    notes = []
    monkeypatch.setattr(runner, "note", notes.append)
    path = tmp_path / "mine.ipynb"
    nbformat.write(lesson("$x^2$", parameters('PROFILE = ""\nDATASET = ""')), path)
    runner.run_course([str(path)] * 2, "smoke", "auto", tmp_path / "out")
    assert sum("pip install latex2mathml" in note for note in notes) == 1
    soup = parsed(tmp_path / "out" / "mine.html")
    assert "$x^2$" in soup.get_text() and "mathjax" in soup.select_one("script[src]")["src"]


def test_a_users_index_and_odd_latex_survive(tmp_path):
    (tmp_path / "index.html").write_text("<title>Mine</title>", encoding="utf-8")
    write_page(lesson("It is $5 or $6"), tmp_path / "a.html")
    assert (tmp_path / "index.html").read_text(encoding="utf-8") == "<title>Mine</title>"
    write_page(lesson(r"$\frac{$ and $\unknown$"), tmp_path / "b.html")
    assert "It is $5 or $6" in parsed(tmp_path / "a.html").get_text()
    assert r"$\frac{$ and $\unknown$" in parsed(tmp_path / "b.html").get_text()


def test_a_title_stays_text_in_the_index(tmp_path):
    write_page(lesson("# Use `<b>` & more"), tmp_path / "a #1.html")
    link = parsed(tmp_path / "index.html").a
    assert link.get_text() == "Use `<b>` & more" and link["href"] == "a%20%231.html"


def test_text_in_an_equation_stays_text():
    soup = BeautifulSoup(mathml(r"y_{<t} \text{<b>&} \tag{<i>}", block=True), "html.parser")
    assert soup.get_text() == "y<t<b>&(<i>)" and not soup.select("b, i")


@pytest.mark.parametrize("latex", [r"x^", r"\unknown", r"\begin{aligned} a &= b \end{aligned}"])
def test_an_equation_that_cannot_be_typeset_is_refused(latex):
    with pytest.raises(ValueError, match="Cannot typeset"):
        mathml(latex)
