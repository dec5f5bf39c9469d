"""The three assignments: their form, their solutions and cases, and whole runs on `smoke`."""

import re
import subprocess
import sys

import hidden_assignment_cases
import nbformat
import pytest
import torch
from notebook_tools import printed, rows, with_solutions
from publish_notebooks import ROOT, code_hash

from sentx_utils.commands.run import find_notebook, results, run_notebook
from sentx_utils.lessons import exercises

ASSIGNMENTS = sorted((ROOT / "assignments").glob("*.ipynb"))
each_assignment = pytest.mark.parametrize("path", ASSIGNMENTS, ids=lambda path: path.stem)


def cells_of(path):
    return nbformat.read(path, as_version=4).cells


def tagged(path, tag):
    return [cell.source for cell in cells_of(path) if tag in cell.metadata.get("tags", [])]


def checked(path):
    return re.findall(r"exercises\.check\((\w+)\)", "\n".join(tagged(path, "exercise")))


def solution_code(name):
    for path in ASSIGNMENTS:
        for source in tagged(path, "solution"):
            if found := re.search(rf"(?s)```python\n(def {name}\(.*?)\n+exercises\.check", source):
                return found[1]
    raise LookupError(name)


def defined(name, code):
    """With nothing else of its notebook's in reach."""
    names = {}
    exec(code, names)
    return names[name]


NAMES = [name for path in ASSIGNMENTS for name in checked(path)]


@pytest.fixture(params=["visible", "hidden"])
def either_cases(request, monkeypatch):
    if request.param == "hidden":
        monkeypatch.setattr(exercises, "CASES", hidden_assignment_cases.CASES)


def test_each_part_has_an_assignment_and_each_function_has_other_hidden_cases():
    assert [path.name[0] for path in ASSIGNMENTS] == ["1", "2", "3"]
    assert sorted(NAMES) == sorted(hidden_assignment_cases.CASES)
    for name in NAMES:
        visible = [repr(arguments) for arguments, _ in exercises.CASES[name]]
        for arguments, _ in hidden_assignment_cases.CASES[name]:
            assert repr(arguments) not in visible


@each_assignment
def test_it_has_the_form_of_a_notebook_of_the_course(path):
    cells, first = cells_of(path), cells_of(find_notebook("00"))
    assert cells[1].metadata.tags == ["parameters"]
    assert (cells[2].source, cells[2].metadata) == (first[2].source, first[2].metadata)
    stubs = [i for i, cell in enumerate(cells) if "exercise" in cell.metadata.get("tags", [])]
    assert len(stubs) == len(tagged(path, "solution")) == 4
    for i in stubs:
        assert re.search(r"(?s)\(\d+ minutes.*<summary>Hint", cells[i - 1].source)
        assert cells[i + 1].metadata.tags == ["solution"]


@each_assignment
def test_its_outputs_are_those_of_this_code_unsolved_and_give_no_result_away(path):
    notebook = nbformat.read(path, as_version=4)
    assert notebook.metadata.sentx.outputs_of == code_hash(notebook), "run it, and publish it"
    assert "Data: yelp" in printed(path)
    assert f"Still to solve: {', '.join(checked(path))}." in printed(path)
    assert "trained for" not in printed(path) and not results(path)


@each_assignment
def test_its_rubric_adds_up_and_names_every_function(path):
    table = re.findall(r"(?m)^\| (.+?) \| (\d+) \| (.*) \|$", cells_of(path)[-1].source)
    assert sum(int(points) for _, points, _ in table) == 100
    assert [part for part, _, _ in table[:3]] == [f"`{name}`" for name in checked(path)]
    for _, points, how in table:
        if shares := re.findall(r"\((\d+)\)", how):
            assert sum(map(int, shares)) == int(points)


@each_assignment
def test_its_functions_are_used_and_given_away_nowhere(path):
    public = [file.read_text(encoding="utf-8") for file in ROOT.glob("sentx_utils/**/*.py")]
    for notebook in [*ASSIGNMENTS, *ROOT.glob("notebooks/*.ipynb")]:
        public += [c.source for c in cells_of(notebook) if c.metadata.get("tags") != ["solution"]]
    given = [c.source for c in cells_of(path) if c.cell_type == "code" and not c.metadata]
    for name in checked(path):
        assert any(f"{name}(" in source for source in given)
        longest = max(solution_code(name).splitlines()[2:], key=len).strip()
        assert not any(longest in text for text in public)


@pytest.mark.parametrize("name", NAMES)
def test_a_solution_passes_by_itself(name, either_cases, capsys):
    exercises.check(defined(name, solution_code(name)))
    assert capsys.readouterr().out == f"Correct: {name} passes every case.\n"


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("relaxed_gates", "(logits + noise) / tau", "logits / tau + noise"),
        ("relaxed_gates", "gates * real", "gates"),
        ("leak", "= logits.log_softmax(-1)", "= logits.softmax(-1).log()"),
        ("leak", ".mean()", ".sum()"),
        ("budget_masks", "max(0, total - sum(map(len, masks)))", "total"),
        ("budget_masks", "if number is not None", "if number"),
        ("budget_masks", "sorted(mask) for", "mask for"),
        ("best_fillings", "word not in words", "True"),
        ("best_fillings", "(-filling[0], filling[1])", "-filling[0]"),
        ("ranking_loss", 'float("-inf")', "0"),
        ("ranking_loss", "logsumexp(-1)", "exp().sum(-1).log()"),
        ("calibration_error", "int(correct) - confidence", "abs(int(correct) - confidence)"),
        ("calibration_error", "min(int(confidence * bins), bins - 1)", "int(confidence * bins)"),
        ("drop_words", 'elif noisy[-1:] != ["<gap>"]', "else"),
        ("drop_words", ">= rate", "> rate"),
        ("look_back", " / keys.shape[-1] ** 0.5", ""),
        ("look_back", 'float("-inf")', "0"),
        ("write_or_copy", "(gate * written).scatter_add", "(gate * written).scatter"),
        ("write_or_copy", "(1 - gate) * weights", "gate * weights"),
    ],
)
def test_a_likely_slip_is_caught(name, right, wrong, either_cases, capsys):
    exercises.check(defined(name, solution_code(name).replace(right, wrong)))
    assert capsys.readouterr().out.startswith(f"Not quite: {name}(")


@pytest.mark.parametrize(
    "name", ["relaxed_gates", "leak", "ranking_loss", "look_back", "write_or_copy"]
)
def test_a_solution_that_training_needs_has_the_right_gradient(name):
    (first, *rest), _ = hidden_assignment_cases.CASES[name][0]
    rest = [x.double() if torch.is_tensor(x) and x.is_floating_point() else x for x in rest]
    function = defined(name, solution_code(name))
    assert torch.autograd.gradcheck(function, (first.double().requires_grad_(), *rest))


def test_solved_names_what_is_missing_wrong_or_broken(capsys):
    right = defined("leak", solution_code("leak"))
    stub = defined("look_back", "def look_back(*_): pass")
    wrong = defined("drop_words", "def drop_words(words, *_): return words")
    broken = defined("budget_masks", "def budget_masks(*_): return 1 / 0")
    assert not exercises.solved(right, stub, wrong, broken)
    assert "Still to solve: look_back, drop_words, budget_masks." in capsys.readouterr().out
    assert exercises.solved(right)


def test_the_solutions_pass_ruff(tmp_path):
    solved = [with_solutions(path, tmp_path) for path in ASSIGNMENTS]
    options = ["--config", ROOT / "pyproject.toml", "--ignore", "ANN,E402,F811", "--no-cache"]
    command = [sys.executable, "-m", "ruff", "check", *options, *solved]
    done = subprocess.run(command, capture_output=True, text=True, cwd=ROOT)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
@each_assignment
def test_unsolved_it_runs_to_the_end_and_says_what_is_missing(path, tmp_path):
    copy = run_notebook(path, tmp_path, PROFILE="smoke")
    assert f"Still to solve: {', '.join(checked(path))}." in printed(copy)
    assert not results(copy)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("number", "table", "system", "control", "metric"),
    [
        (1, "systems", "Comprehensive", "Random", "accuracy"),
        (2, "calibration", "Hard", "Easy", "Right (%)"),
        (3, "systems", "Pointer", "One vector", "bleu"),
    ],
)
def test_solved_it_flips_and_beats_its_control(number, table, system, control, metric, tmp_path):
    solved = with_solutions(ASSIGNMENTS[number - 1], tmp_path)
    copy = run_notebook(solved, tmp_path / "run", PROFILE="smoke")
    compared, scores = rows(copy, table), rows(copy, "systems")
    assert compared[system][metric] > compared[control][metric] + 10
    assert scores[system]["accuracy"] > scores["Copy the input"]["accuracy"] + 20
    assert {f"{system} against {control}", "reading", "own"} <= set(results(copy))
