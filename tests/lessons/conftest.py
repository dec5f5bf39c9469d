import nbformat
import pytest
from build_workbook import workbook
from notebook_tools import with_solutions

from sentx_utils.commands.run import find_notebook, run_course

PRECISION = "fp32"  # in bf16, a model and its saved copy can break a tie between words otherwise
BUILDS_ON = {  # whose saved models each notebook loads
    "03": ["02"],
    "04": ["03"],
    "05b": ["05"],
    "06": ["04", "05"],
    "06b": ["04", "05"],
    "07": ["03"],
}


class Course(dict):
    """{number: its executed workbook, with all solved}. Each runs when first asked."""

    def __init__(self, folder):
        self.folder = folder
        for name in ("solved", "cwd"):
            (folder / name).mkdir()

    def __missing__(self, number):
        if isinstance(number, int):
            return self[f"{number:02}"]
        for earlier in BUILDS_ON.get(number, []):
            self[earlier]
        path = find_notebook(number)
        nbformat.write(workbook(path, solved=True), self.folder / path.name)
        solved = with_solutions(self.folder / path.name, self.folder / "solved")
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("SENTX_HOME", str(self.folder / "home"))
            patch.setenv("SENTX_PRECISION", PRECISION)
            out, cwd = self.folder / "out", self.folder / "cwd"
            [self[number]] = run_course([str(solved)], "smoke", "auto", out, cwd)
        return self[number]


@pytest.fixture(scope="session")
def one_run(tmp_path_factory):
    return Course(tmp_path_factory.mktemp("course"))


@pytest.fixture
def course(one_run, monkeypatch):
    """The one run of the course on `smoke`. A test that runs more shares its SENTX_HOME."""
    monkeypatch.setenv("SENTX_HOME", str(one_run.folder / "home"))
    monkeypatch.setenv("SENTX_PRECISION", PRECISION)
    return one_run
