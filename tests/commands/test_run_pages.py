"""`sentx run`: how it carries on after a kill, and the pages that it leaves."""

import os
import signal
import subprocess
import sys
import time

import nbformat
import pytest
from bs4 import BeautifulSoup
from nbformat.v4 import new_markdown_cell
from tiny_lesson import report, write_lesson, write_training

from sentx_utils import SentxError
from sentx_utils.commands import run

# With dropout, and Adam's moments, a careless resumption ends with other weights.
STOPPABLE = """def make_model():
    return torch.nn.Sequential(torch.nn.Dropout(0.3), torch.nn.Linear(3, 1))

if "EVERY_STEP" in os.environ:
    harness.CHECKPOINT_SECONDS = 0

def during_step(step):
    if os.environ.get("PAUSE_AT") == str(step):
        pathlib.Path("kernel").write_text(str(os.getpid()))
        time.sleep(4)"""
PLOT = """from IPython.display import Image, display
from sentx_utils.data import PACKAGE
picture = Image(min(PACKAGE.rglob("*.png")))
display(picture, metadata={"alt": 'A "cold" <b>bar</b>'})
print("<i>$7 or $8</i>")"""


def parsed(path):
    return BeautifulSoup(path.read_text(encoding="utf-8"), "html.parser")


def stopped(folder, number, **variables):
    """What `sentx run` said, when it was sent this signal in the middle of a training step."""
    command = [sys.executable, "-m", "sentx_utils", "run", "--out", "out", "toy.ipynb"]
    options = {"cwd": folder, "env": os.environ | variables, "stderr": subprocess.PIPE}
    # The children of a background job would ignore Ctrl+C.
    options["preexec_fn"] = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    kernel = folder / "kernel"
    with subprocess.Popen(command, text=True, **options) as process:
        while not (kernel.exists() and kernel.read_text()):
            assert process.poll() is None, process.stderr.read()
            time.sleep(0.05)
        process.send_signal(number)
        if number == signal.SIGKILL:
            os.kill(int(kernel.read_text()), number)
        said = process.communicate(timeout=60)[1]
    kernel.unlink()
    return said


@pytest.mark.skipif(sys.platform == "win32", reason="it sends POSIX signals")
def test_after_a_kill_or_ctrl_c_a_run_ends_with_an_unbroken_runs_weights(
    empty_home, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    write_training(tmp_path / "toy.ipynb", STOPPABLE)
    stopped(tmp_path, signal.SIGKILL, PAUSE_AT="3", EVERY_STEP="1")
    said = stopped(tmp_path, signal.SIGINT, PAUSE_AT="6")
    assert "run the same command again" in said and "Traceback" not in said

    before = dict(os.environ)
    run.run_course(["toy.ipynb"], "quick", "auto", tmp_path / "out")
    resumed = report(tmp_path)
    assert not list(empty_home.glob("checkpoints/*")) and os.environ == before
    run.run_course(["toy.ipynb"], "quick", "auto", tmp_path / "out")
    unbroken = report(tmp_path)
    assert len(unbroken["seen"]) == 40 and resumed["seen"] == unbroken["seen"][7 * 4 :]
    assert resumed["weights"] == unbroken["weights"] and resumed["losses"] == unbroken["losses"]


def test_a_repeat_skips_only_the_leading_notebooks_that_are_finished_and_unchanged(
    empty_home, tmp_path, monkeypatch
):
    paths, out = [write_lesson(tmp_path / f"{n}.ipynb", "1") for n in "abc"], tmp_path / "out"

    def executed(fails, profile="smoke"):
        ran = []

        def execute(path, copy, *_):
            ran.append(path.stem)
            if path.stem == fails:
                raise SentxError("stopped")
            copy.write_bytes(path.read_bytes())

        monkeypatch.setattr(run, "_execute", execute)
        monkeypatch.setattr(run, "write_page", lambda copy: None)
        try:
            copies = run.run_course(list(map(str, paths)), profile, "auto", out)
            assert copies == [out / path.name for path in paths]
        except SentxError:
            assert fails
        return "".join(ran)

    assert executed(fails="c") == "abc"
    assert executed(fails="c") == "c"
    assert executed(fails="a", profile="quick") == "a"
    write_lesson(paths[1], "2")
    assert executed(fails="c") == "bc"
    write_lesson(paths[1], "2", prose="# Reworded")
    assert executed(fails="c") == "bc"
    (out / "a.ipynb").unlink()
    assert executed(fails="b") == "ab"
    assert executed(fails="c") == "bc"  # though its copy from before is still there
    assert executed(fails=None) == "c"
    assert executed(fails=None) == "abc"


def test_a_job_is_the_parameters_and_the_code_so_far(tmp_path, monkeypatch):
    paths = [write_lesson(tmp_path / f"0{n}.ipynb", str(n)) for n in range(3)]
    monkeypatch.setattr(run, "course_notebooks", lambda: paths)
    first = run.job(paths[1], {"PROFILE": "smoke"})
    write_lesson(paths[1], "1", prose="# Reworded")
    write_lesson(paths[2], "later")
    assert run.job(paths[1], {"PROFILE": "smoke"}) == first != run.job(paths[1], {"PROFILE": "gpu"})
    write_lesson(paths[0], "earlier")
    assert run.job(paths[1], {"PROFILE": "smoke"}) != first


def test_a_run_leaves_pages_that_work_with_no_network(tmp_path, page):
    prose = "# First\n\n$$\\frac{a}{b} \\tag{1}$$\n\nIt is $5 or $6. [On](second.ipynb)"
    first, out = write_lesson(tmp_path / "first.ipynb", PLOT, prose=prose), tmp_path / "out"
    run.run_course([str(first)], "smoke", "starter", out)
    run.write_page(write_lesson(out / "second.ipynb"))

    page.goto((out / "index.html").as_uri())
    assert page.get_by_role("link").all_inner_texts() == ["first", "second"]
    page.get_by_role("link", name="first").click()
    page.wait_for_url("**/first.html")
    text = page.inner_text("main")
    assert 'PROFILE = "smoke"' in text and "$5 or $6" in text and "<i>$7 or $8</i>" in text
    assert page.locator("math mfrac").bounding_box()["height"] > 20
    assert page.locator("img").get_attribute("alt") == 'A "cold" <b>bar</b>'
    assert page.locator("img").evaluate("picture => picture.naturalWidth") > 100
    page.get_by_role("link", name="On").click()
    page.wait_for_url("**/second.html")
    assert not page.outside


@pytest.mark.slow
def test_a_course_notebook_is_typeset_and_described(tmp_path):
    notebook = nbformat.read(run.find_notebook("05"), 4)
    nbformat.write(notebook, tmp_path / "05.ipynb")
    run.write_page(tmp_path / "05.ipynb")
    soup = parsed(tmp_path / "05.html")
    assert len(soup.select("math")) > 50 and not soup.select("script[src^=http], link[href]")
    assert not any("$" in prose.get_text() for prose in soup.select(".jp-MarkdownOutput"))
    alts = [picture["alt"] for picture in soup.select("img")]
    assert len(alts) > 3 and not any("No description" in alt for alt in alts)
    assert {cell.metadata.alt for cell in notebook.cells if "alt" in cell.metadata} <= set(alts)


def test_without_latex2mathml_the_pages_are_written_and_one_note_says_so(tmp_path, monkeypatch):
    for module in ("latex2mathml", "latex2mathml.converter"):
        monkeypatch.setitem(sys.modules, module, None)
    notes = []
    monkeypatch.setattr(run, "note", notes.append)
    path = write_lesson(tmp_path / "mine.ipynb", prose="$x^2$")
    run.run_course([str(path)], "smoke", "auto", tmp_path / "out")
    assert sum("pip install latex2mathml" in note for note in notes) == 1
    soup = parsed(tmp_path / "out" / "mine.html")
    assert "$x^2$" in soup.get_text() and soup.select("script[src*=mathjax]")


def test_names_and_equations_stay_text_and_a_users_index_survives(tmp_path):
    path = write_lesson(tmp_path / "a &amp; #1.ipynb", prose=r"$\frac{$ and $y_{<t} \text{<b>&}$")
    notebook = nbformat.read(path, 4)
    attached = {"a.png": {"image/png": "AAAA"}}
    notebook.cells.append(new_markdown_cell("![Mine](attachment:a.png)", attachments=attached))
    nbformat.write(notebook, path)
    run.write_page(path)
    soup, link = parsed(path.with_suffix(".html")), parsed(tmp_path / "index.html").a
    assert r"$\frac{$" in soup.get_text() and soup.math.get_text() == "y<t<b>&" and not soup.b
    assert soup.img["src"] == "data:image/png;base64,AAAA"
    assert link.get_text() == "a &amp; #1" and link["href"] == "a%20%26amp%3B%20%231.html"

    (tmp_path / "index.html").write_text("<title>Mine</title>", encoding="utf-8")
    run.write_page(path)
    assert (tmp_path / "index.html").read_text(encoding="utf-8") == "<title>Mine</title>"


def test_a_file_that_is_no_notebook_is_one_sentence(tmp_path):
    for content in ("not JSON", "{}", "[]"):
        (tmp_path / "bad.ipynb").write_text(content, encoding="utf-8")
        with pytest.raises(SentxError, match="not a valid notebook"):
            run.run_course([str(tmp_path / "bad.ipynb")], "smoke", "auto", tmp_path / "out")
