"""Syncing taught cells and the package, in both directions, without losing an edit."""

import subprocess

import nbformat
import pytest
from sync_notebooks import sync_safely
from tiny_lesson import write_lesson

HEADER = "# From sentx_utils.toy: first, second\nimport math\n\n"
CODE = "def first():\n    return {}\n\n\ndef second():\n    return {}"


class Clone:
    def __init__(self, root):
        self.root, self.notebook = root, root / "04_toy.ipynb"
        self.module = root / "sentx_utils" / "toy.py"
        self.module.parent.mkdir()

    def edit_cell(self, *values, extra=""):
        write_lesson(self.notebook, HEADER + CODE.format(*values) + extra)

    def edit_package(self, *values):
        self.module.write_text(f"# Above\n{CODE.format(*values)}\n# Below\n", encoding="utf-8")

    def sync(self, back=False, force=False):
        return sync_safely(self.notebook, back, force, self.root)

    def holds(self, cell, package):
        assert nbformat.read(self.notebook, 4).cells[-1].source == HEADER + CODE.format(*cell)
        code = self.module.read_text(encoding="utf-8")
        assert code == f"# Above\n{CODE.format(*package)}\n# Below\n"


@pytest.fixture
def clone(tmp_path):
    clone = Clone(tmp_path)
    clone.edit_cell(1, 2)
    clone.edit_package(1, 2)
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.com", "-c", "commit.gpgsign=0"]
    for command in ("init -q", "add .", "commit -qm First"):
        subprocess.run([*git, *command.split()], cwd=tmp_path, check=True)
    return clone


def test_the_package_may_be_edited_and_synced_again_and_again_before_a_commit(clone):
    for value in (3, 4):
        clone.edit_package(value, 2)
        assert clone.sync() == ["# From sentx_utils.toy: first, second"]
        clone.holds(cell=(value, 2), package=(value, 2))
    assert clone.sync() == []


def test_an_edit_in_a_cell_stops_a_sync_until_it_goes_back_or_is_dropped(clone):
    for value in (3, 4, 1):
        clone.edit_cell(value, 2)
        if value != 1:  # which is in the commit
            with pytest.raises(SystemExit, match="def first.*make lesson N=04 SYNC=back"):
                clone.sync()
        assert clone.sync(back=True) == ["sentx_utils.toy: first"]
        clone.holds(cell=(value, 2), package=(value, 2))
    clone.edit_cell(5, 2)
    clone.sync(force=True)
    clone.holds(cell=(1, 2), package=(1, 2))


def test_edits_on_both_sides_are_merged_unless_they_are_of_one_definition(clone):
    clone.edit_cell(3, 2)
    clone.edit_package(1, 4)
    clone.sync(back=True)
    clone.holds(cell=(3, 4), package=(3, 4))
    clone.edit_cell(5, 6)
    clone.edit_package(3, 7)
    with pytest.raises(SystemExit, match="second was edited both"):
        clone.sync(back=True)
    clone.holds(cell=(5, 6), package=(3, 7))
    clone.sync(back=True, force=True)
    clone.holds(cell=(5, 6), package=(5, 6))


@pytest.mark.parametrize("back", [False, True])
@pytest.mark.parametrize("extra", ["\nprint(1)", "\n\n\ndef third():\n    pass", "\ndef ("])
def test_what_cannot_go_back_is_not_lost(clone, extra, back):
    clone.edit_cell(1, 2, extra=extra)
    with pytest.raises(SystemExit, match="package lacks|not valid Python"):
        clone.sync(back)
    assert nbformat.read(clone.notebook, 4).cells[-1].source.endswith(extra)


def test_a_new_cell_needs_only_its_header(clone):
    write_lesson(clone.notebook, HEADER)
    clone.sync()
    clone.holds(cell=(1, 2), package=(1, 2))
