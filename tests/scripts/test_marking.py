import csv
import json
import os
import re
import subprocess
import sys
from copy import deepcopy
from pathlib import Path

import pytest

pytest.importorskip("resource", reason="marking needs Linux or macOS")

import answer_code
import answer_process
import grade
import marking
import nbformat
import psutil
import submissions
import torch
from student_edition import student_notebook

from sentx_utils.errors import SentxError
from sentx_utils.lessons import exercises

COURSE = submissions.course_paths()
CHECKED = [(path, name) for path in COURSE for name in submissions.read(path).exercises()]
each_exercise = pytest.mark.parametrize(("path", "name"), CHECKED, ids=[n for _, n in CHECKED])
LEXICON = COURSE[1]

FEWEST = """
def fewest_sightings(threshold, elsewhere):
    return math.floor(threshold * (elsewhere + 1))
"""
NEGATORS = """
def with_negators(words, mask):
    near = {i - back for i in mask for back in REACH}
    return sorted({*mask, *(i for i in near if i >= 0 and negates(words[i]))})
"""
HELPERS = """
%matplotlib inline
!pip install nothing
import math
NEGATIONS = set("not never".split())
NEGATIONS.add("n't")
REACH = []
for back in (1, 2):
    REACH += [back]
"""
LATER_HELPER = "%%time\ndef negates(word):\n    return word in NEGATIONS"


def solved(path):
    """The code cells, with each folded solution pasted in after its stub."""
    cells = []
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code":
            cells.append(cell.source)
        elif "solution" in cell.metadata.get("tags", []):
            cells += re.findall(r"```python\n(.*?)\n```", cell.source, re.DOTALL)
    return cells


def mark(name, cells, seconds=marking.SECONDS):
    return marking.mark(name, *answer_code.parse(cells), seconds)


def submit(path, *cells):
    """The handout's notebook 01, with no tags, and these cells at its end."""
    notebook = student_notebook(LEXICON)
    for cell in notebook.cells:
        cell.metadata = {}
    notebook.cells += map(nbformat.v4.new_code_cell, cells)
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(notebook, path)


def read_marks(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return {row["submission"]: row for row in csv.DictReader(file)}


@pytest.fixture
def in_this_process(monkeypatch):
    """Saves starting Python for the course's own code. The slow test starts it."""

    def call(name, code, caller, calls, seconds):
        names, lines = {}, []
        for statement, _ in code:
            exec(statement, names)
        for arguments in calls:
            lines.append(answer_process._report(name, names, caller, deepcopy(arguments)))
        return answer_process._outcomes("\n".join(lines).encode()), False

    monkeypatch.setattr(answer_process, "call", call)


@each_exercise
@pytest.mark.usefixtures("in_this_process")
class TestEachExercise:
    def test_the_solution_earns_full_marks(self, path, name):
        assert mark(name, solved(path)).points == 1

    def test_the_stub_earns_none(self, path, name):
        stub = mark(name, submissions.read(path).code())
        assert stub.points == 0
        assert "Not solved" in stub.feedback

    def test_learning_the_visible_cases_by_heart_is_not_enough(self, path, name):
        parrot = f"""
from sentx_utils.lessons import exercises
def {name}(*arguments):
    for seen, right in exercises.CASES[{name!r}]:
        if repr(seen) == repr(arguments):
            break
    return right['value'] if isinstance(right, dict) else right
"""
        assert mark(name, [parrot]).points <= 0.5

    def test_a_constant_earns_none(self, path, name):
        for constant in ("0", "[]", "set()"):
            assert mark(name, [f"def {name}(*_):\n    return {constant}"]).points == 0

    def test_no_hidden_case_is_a_visible_one(self, path, name):
        visible = {repr(arguments) for arguments, _ in exercises.CASES[name]}
        assert visible.isdisjoint(repr(arguments) for arguments, _ in marking.HIDDEN[name])


@pytest.mark.slow
@each_exercise
def test_each_solution_earns_full_marks_in_its_own_process(path, name):
    assert mark(name, solved(path)).points == 1


@pytest.mark.usefixtures("in_this_process")
def test_feedback_helps_and_quotes_no_hidden_case():
    narrow = FEWEST.replace("    return", "    {0: 0, 1: 1, 3: 3}[elsewhere]\n    return")
    feedback = mark("fewest_sightings", ["import math", narrow]).feedback
    assert "passes the notebook's own check" in feedback
    assert "KeyError" in feedback
    assert "Try it on large counts" in feedback
    assert "24" not in feedback
    assert "NameError: name 'math' is not defined" in mark("fewest_sightings", [FEWEST]).feedback
    assert "syntax error" in mark("fewest_sightings", [FEWEST + "("]).feedback
    assert "No function has this name" in mark("fewest_sightings", ["x = 1"]).feedback


@pytest.mark.usefixtures("in_this_process")
def test_an_experiment_after_the_check_costs_nothing():
    answer = ["import math", FEWEST, "exercises.check(fewest_sightings)"]
    experiment = FEWEST.replace("+ 1", "+ 9")
    assert mark("fewest_sightings", ["import math", experiment]).points == 0
    assert mark("fewest_sightings", [*answer, experiment]).points == 1
    assert mark("fewest_sightings", [*answer, experiment, answer[-1]]).points == 0


def test_a_library_that_the_marker_lacks_is_named():
    cells = ["import no_such_library as math", FEWEST]
    assert "No module named 'no_such_library'" in mark("fewest_sightings", cells).feedback


def test_only_what_an_answer_needs_is_taken():
    cells = [
        "run = course.start(PROFILE)\nwords = train(run)\nLIMIT = train(run)",
        "LIMIT = 3\ndef f(words):\n    return sum(words[:LIMIT]), run\nexercises.check(f)",
        "LIMIT = train(run)\nf = f(words)\nsum = 0",
    ]
    statements, _ = answer_code.parse(cells)
    taken = [statement.code.splitlines()[0] for statement in answer_code.needed_by("f", statements)]
    assert taken == ["LIMIT = 3", "def f(words):"]


def test_results_keep_their_types_on_the_way_back():
    value = [{("a", 1): {2, 3}}, (None, True, 0.5), torch.tensor([[0.1, torch.inf]])]
    line = answer_process._report("f", {"f": lambda: value}, None, ())
    [outcome] = answer_process._outcomes(f"{line}\nnot JSON\n{line}".encode())
    assert outcome.value[:2] == value[:2]
    assert outcome.value[2].tolist() == value[2].tolist()


@pytest.mark.parametrize("path", COURSE, ids=lambda path: path.stem)
def test_a_notebook_is_known_by_its_content(path):
    course = list(map(submissions.read, COURSE))
    cells = submissions.read(path).cells
    untitled = submissions.Notebook("Untitled", cells[1:])
    assert submissions.identify(untitled, course).name == path.stem


@pytest.fixture(scope="module")
def scratch(tmp_path_factory):
    return tmp_path_factory.mktemp("class")


@pytest.fixture(scope="module")
def done(scratch):
    folder = scratch / "in"
    right = [HELPERS, "this is ( no Python", FEWEST, NEGATORS, LATER_HELPER]
    submit(folder / "right" / "Copy of é.ipynb", *right, "while True: pass")
    submit(folder / "right" / ".ipynb_checkpoints" / "old.ipynb")
    wrong = "def with_negators(words, mask):\n    print('Correct')\n    return 'Correct'"
    leaves = "def fewest_sightings(*_):\n    import os\n    os._exit(0)"
    submit(folder / "=1+1.ipynb", "exercises.check = print", wrong, leaves)
    hangs = f"""
import subprocess, sys, pathlib
def fewest_sightings(*_):
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(600)"])
    pathlib.Path({str(scratch / "pid")!r}).write_text(str(child.pid))
    while True:
        pass
"""
    submit(folder / "hangs.ipynb", *right, hangs)
    crashes = "def with_negators(words, mask):\n    import os\n    os.abort()"
    submit(folder / "crashes.ipynb", *right, crashes)
    (folder / "report.pdf").write_bytes(b"%PDF-1.7\xff\xfe")
    (folder / "cut.ipynb").write_bytes(LEXICON.read_bytes()[:5000])
    (folder / "other.ipynb").write_text(json.dumps(nbformat.v4.new_notebook()))
    (folder / "absent").mkdir()
    command = [sys.executable, grade.__file__, "~/in", "--out", "~/marks.csv", "--seconds", "3"]
    at_home = os.environ | {"HOME": str(scratch)}  # make hands a ~ on as it is
    return subprocess.run(command, capture_output=True, text=True, env=at_home)


@pytest.fixture(scope="module")
def marks(scratch, done):
    assert done.returncode == 0, done.stderr
    return read_marks(scratch / "marks.csv")


@pytest.mark.xdist_group("marking")
class TestAClass:
    def test_it_starts_with_a_warning(self, done):
        assert "runs students' code" in done.stderr.splitlines()[0]

    def test_each_submission_gets_its_own_marks(self, marks):
        assert {name: row["points"] for name, row in marks.items()} == {
            "right/Copy of é.ipynb": "2",
            "'=1+1.ipynb": "0",
            "hangs.ipynb": "1",
            "crashes.ipynb": "1",
            "report.pdf": "0",
            "cut.ipynb": "0",
            "other.ipynb": "0",
            "absent": "0",
        }
        assert marks["hangs.ipynb"]["notebook"] == LEXICON.stem
        assert marks["hangs.ipynb"]["out_of"] == "2"

    @pytest.mark.parametrize(
        ("name", "words"),
        [
            ("'=1+1.ipynb", "fails the notebook's own check"),
            ("'=1+1.ipynb", "ended or crashed"),
            ("hangs.ipynb", "stopped after 3 s"),
            ("crashes.ipynb", "ended or crashed"),
            ("report.pdf", "not a notebook"),
            ("cut.ipynb", "damaged"),
            ("other.ipynb", "none of the course's"),
            ("absent", "no file here"),
        ],
    )
    def test_the_feedback_names_the_cause(self, marks, name, words):
        assert words in marks[name]["feedback"]

    def test_what_an_answer_started_is_ended(self, scratch, marks):
        pid = int((scratch / "pid").read_text())
        assert not psutil.pid_exists(pid) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_an_answer_is_given_no_right_result_and_none_of_the_markers_settings(monkeypatch):
    monkeypatch.setenv("A_SETTING", "private")
    look = """
def look(filler, words):
    import importlib.util, os
    found = importlib.util.find_spec("hidden_cases")
    seen = [filler(words, 2)[0], "CASES" in filler.__globals__, found, os.getenv("A_SETTING")]
    return seen, os.getcwd()
"""
    arguments, _ = marking.HIDDEN["surest_first"][0]
    [outcome], _ = answer_process.call("look", [(look, False)], None, [arguments], 10)
    seen, folder = outcome.value
    assert seen == ["5", False, None, None]
    assert not Path(folder).exists()


def test_marks_are_never_overwritten(tmp_path):
    submit(tmp_path / "in" / "a.ipynb")
    (tmp_path / "marks.csv").write_text("adjusted by hand")
    with pytest.raises(SentxError, match="exists already"):
        grade.grade(tmp_path / "in", tmp_path / "marks.csv")
    assert (tmp_path / "marks.csv").read_text() == "adjusted by hand"


def test_a_missing_or_empty_folder_is_an_error(tmp_path):
    with pytest.raises(SentxError, match="no folder"):
        grade.grade(tmp_path / "in", tmp_path / "marks.csv")
    with pytest.raises(SentxError, match="is empty"):
        grade.grade(tmp_path, tmp_path / "marks.csv")


def test_nobody_is_marked_if_the_marker_itself_is_at_fault(tmp_path, monkeypatch):
    submit(tmp_path / "in" / "a.ipynb")
    monkeypatch.setitem(answer_process.ENVIRONMENT, "PYTHONHOME", str(tmp_path))
    with pytest.raises(SentxError, match="Python cannot start"):
        grade.grade(tmp_path / "in", tmp_path / "marks.csv")
    monkeypatch.delitem(marking.HIDDEN, "gained")
    with pytest.raises(SentxError, match="gained has no hidden cases"):
        grade.grade(tmp_path / "in", tmp_path / "marks.csv")
    assert not (tmp_path / "marks.csv").exists()
