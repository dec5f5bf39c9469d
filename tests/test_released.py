"""What was written or stored against commit 0b74d2b. `released/` was made by that commit's code.

In `interface.json`, a signature is its parameters' names: ":" marks keyword-only, "=" a default.
"""

import inspect
import json
import shutil
import subprocess
import sys
from functools import reduce
from importlib import import_module
from pathlib import Path
from unittest import mock

import nbformat
import pytest
from notebook_tools import flipped, printed, rows

from sentx_utils import transfer
from sentx_utils.commands import main
from sentx_utils.commands.run import run_notebook
from sentx_utils.commands.train import model_key
from sentx_utils.profiles import PROFILES
from sentx_utils.tables import EXAMPLE, read_own
from sentx_utils.training import folders

RELEASED = Path(__file__).with_name("released")


def released(name):
    return json.loads((RELEASED / f"{name}.json").read_text(encoding="utf-8"))


def signature(function):
    marks = {"VAR_POSITIONAL": "*", "VAR_KEYWORD": "**", "KEYWORD_ONLY": ":"}
    return [
        marks.get(p.kind.name, "") + p.name + ("" if p.default is p.empty else "=")
        for p in inspect.signature(function).parameters.values()
    ]


@pytest.mark.parametrize(("module", "names"), released("interface").items())
def test_every_released_name_imports_with_its_signature(module, names):
    old = import_module(module)
    for name, before in names.items():
        thing = reduce(getattr, name.split("."), old)
        if before is not None:
            now, count = signature(thing), len(before.split())
            assert now[:count] == before.split(), name
            assert all(added.endswith("=") for added in now[count:]), name


def test_an_old_place_is_the_new_one_for_reading_and_for_setting():
    from sentx_utils import stages, training
    from sentx_utils.methods.masking import train_classifier

    assert stages.masking.classifier is train_classifier
    with mock.patch.object(training, "CHECKPOINT_SECONDS", 1):
        assert folders.CHECKPOINT_SECONDS == 1
    assert training.CHECKPOINT_SECONDS == folders.CHECKPOINT_SECONDS == 60
    everything = {}
    exec("from sentx_utils.models.gap_filler import *", everything)
    assert {"Filler", "GapFiller"} <= everything.keys()
    assert not hasattr(stages, "missing") and not hasattr(training, "missing")


def test_an_old_module_loads_nothing_until_it_is_asked():
    code = """import sys, sentx_utils.stages.masking, sentx_utils.training
sentx_utils.rewrites.Rewrite
sys.exit("torch" in sys.modules)"""
    assert subprocess.run([sys.executable, "-c", code], timeout=600).returncode == 0


@pytest.mark.parametrize(("method", "rewrites"), released("rewrites").items())
def test_a_format_1_model_gives_the_rewrites_that_it_gave(method, rewrites, monkeypatch):
    monkeypatch.setenv("SENTX_PRECISION", "fp32")
    assert transfer(list(rewrites), "positive", method, RELEASED / "model") == [*rewrites.values()]


def test_a_repeated_command_knows_its_released_folder(tmp_path, capsys):
    folder = shutil.copytree(RELEASED / "model", tmp_path / "model")
    options = ["--data", str(EXAMPLE), "--out", str(folder), "--profile", "smoke", "--vae"]
    assert main(["train", *options]) == 0
    assert "This model is already trained" in capsys.readouterr().err
    assert {
        name: model_key(read_own(EXAMPLE), PROFILES[name]) for name in PROFILES if name != "gpu"
    } == {
        "smoke": "bf4be5934b8c92b9",
        "quick": "586efe4e05c339be",
        "full": "eaea759ad73e33a7",
        "paper": "ff5d2a3e39ec8fd5",
    }


@pytest.mark.slow
@pytest.mark.parametrize("name", released("notebooks"))
def test_a_saved_copy_of_a_released_notebook_runs(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    cells = [nbformat.v4.new_code_cell(source) for source in released("notebooks")[name]]
    cells[0].metadata.tags = ["parameters"]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python", "language": "python"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), tmp_path / "old.ipynb")
    done = run_notebook(tmp_path / "old.ipynb", tmp_path / "out", PROFILE="smoke")
    assert "Correct: " in printed(done) and "Not quite" not in printed(done)
    if name[:2] in ("01", "03", "04", "07"):
        copy, *_, last = rows(done, "scores").values()
        assert flipped(last) > flipped(copy) + 25
