import ast
import re
import subprocess
import sys
import zipfile

import build_handout
import nbformat
import pytest
import student_edition
from submissions import ROOT, course_paths, read

from sentx_utils.errors import SentxError

pytestmark = pytest.mark.xdist_group("handout")
each_notebook = pytest.mark.parametrize("path", course_paths(), ids=lambda path: path.stem)


@pytest.fixture(scope="module")
def handout(tmp_path_factory):
    out = tmp_path_factory.mktemp("handout") / "handout"
    build_handout.build(out)
    return out


@pytest.fixture(scope="module")
def wheel(handout):
    [path] = handout.glob("*.whl")
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


@pytest.fixture
def no_wheel(monkeypatch):
    monkeypatch.setattr(build_handout, "_build_wheel", lambda root, edition: edition / "none.whl")


def cells(path):
    return nbformat.read(path, as_version=4).cells


def is_solution(cell):
    return "solution" in cell.metadata.get("tags", [])


def prose(path):
    if path.suffix == ".md":
        return path.read_text(encoding="utf-8")
    return "\n".join(cell.source for cell in cells(path) if cell.cell_type == "markdown")


@each_notebook
def test_the_solutions_go_and_all_else_stays(handout, path):
    copy = handout / path.relative_to(ROOT)
    assert any(map(is_solution, cells(path)))
    assert [c.id for c in cells(copy)] == [c.id for c in cells(path) if not is_solution(c)]
    assert prose(copy).count("<summary>Hint") == prose(path).count("<summary>Hint") > 0
    assert "solution</summary>" not in prose(copy).lower()


def test_the_wheel_has_the_student_notebooks(handout, wheel):
    inside = {name: data for name, data in wheel.items() if name.endswith(".ipynb")}
    assert len(inside) >= 12
    for name, data in inside.items():
        assert data == (handout / name.removeprefix("sentx_utils/")).read_bytes()
    assert "sentx_utils/shipped/rewriter/weights.safetensors" in wheel


def test_no_answer_or_hidden_case_is_in_the_package(handout, wheel):
    defined = set()
    for name, data in wheel.items():
        if name.endswith(".py"):
            nodes = ast.walk(ast.parse(data))
            defined |= {node.name for node in nodes if isinstance(node, ast.FunctionDef)}
    assert "salience" in defined
    assert defined.isdisjoint(name for path in course_paths() for name in read(path).exercises())
    names = [*wheel, *(path.name for path in handout.rglob("*"))]
    assert not [name for name in names if "hidden_" in name]


def test_every_link_leads_somewhere_and_no_page_is_for_instructors(handout):
    for page in [*handout.rglob("*.md"), *handout.rglob("*.ipynb")]:
        for target in re.findall(r"\]\((?!https?:)([\w./-]+\.\w+)[#)]", prose(page)):
            assert (page.parent / target).exists(), (page.name, target)
    pages = {path.name for path in handout.glob("docs/*.md")}
    assert {"papers.md", "usage.md"} <= pages
    assert pages.isdisjoint({"teaching.md", "marking.md", "development.md"})
    assert "| Notebook 08 |" in prose(handout / "docs" / "projects.md")
    assert next(handout.glob("*.whl")).name in prose(handout / "README.md")


@each_notebook
def test_the_set_up_cell_finds_the_wheel(handout, path, monkeypatch):
    copy = handout / path.relative_to(ROOT)
    [source] = [c.source for c in cells(copy) if "set-up" in c.metadata.get("tags", [])]
    commands = []
    monkeypatch.setattr("importlib.metadata.distributions", lambda name: [])
    monkeypatch.setattr(subprocess, "run", lambda command, check: commands.append(command))
    for folder in (copy.parent, handout):  # as on a laptop; and beside the wheel, as in Colab
        monkeypatch.chdir(folder)
        exec(source.partition("importlib.import_module")[0], {})
    assert [command[-1] for command in commands] == [str(next(handout.glob("*.whl")))] * 2


@pytest.mark.slow
def test_the_installed_wheel_runs_a_notebook(handout, tmp_path, monkeypatch):
    install = ["pip", "install", "-q", "--no-deps", "--target", tmp_path / "lib"]
    subprocess.run([sys.executable, "-m", *install, next(handout.glob("*.whl"))], check=True)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "lib"))
    run = ["sentx_utils", "run", "--profile", "smoke", "--out", "out", "01"]
    subprocess.run([sys.executable, "-m", *run], cwd=tmp_path, check=True)
    [executed] = tmp_path.glob("out/*.ipynb")
    assert "Not solved yet" in executed.read_text(encoding="utf-8")
    assert not any(map(is_solution, cells(executed)))


def test_nothing_leads_to_the_repository_and_a_lost_tag_is_an_error(tmp_path):
    notebook = nbformat.read(course_paths()[0], as_version=4)
    notebook.cells[0].source += "\n[![Open in Colab](badge.svg)](github/OWNER/NAME)"
    notebook.cells[2].source = notebook.cells[2].source.replace('= ""', '= "OWNER/NAME"')
    nbformat.write(notebook, tmp_path / "a.ipynb")
    assert "OWNER/NAME" not in str(student_edition.student_notebook(tmp_path / "a.ipynb"))
    next(filter(is_solution, notebook.cells)).metadata = {}
    nbformat.write(notebook, tmp_path / "a.ipynb")
    with pytest.raises(SentxError, match="solution with no tag"):
        student_edition.student_notebook(tmp_path / "a.ipynb")


def test_a_folder_that_it_did_not_make_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for out in (tmp_path, tmp_path / "notes.txt"):
        with pytest.raises(SentxError, match="not a handout"):
            build_handout.build(out)
    assert (tmp_path / "notes.txt").read_text() == "mine"


@pytest.mark.usefixtures("no_wheel")
def test_a_handout_is_replaced_only_while_nobody_has_saved_work_in_it(tmp_path):
    build_handout.build(tmp_path)
    (tmp_path / "LICENSE").unlink()
    build_handout.build(tmp_path)
    assert (tmp_path / "LICENSE").exists()
    for name in ("notebooks/mine.ipynb", "notebooks/00_start_here.ipynb"):
        (tmp_path / name).write_text("my work")
        with pytest.raises(SentxError, match=f"{name} was saved after"):
            build_handout.build(tmp_path)
        assert (tmp_path / name).read_text() == "my work"
        (tmp_path / name).unlink()
