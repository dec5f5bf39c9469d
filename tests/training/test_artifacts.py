import json
import linecache
from dataclasses import replace

import pytest
import torch
from sentx_utils.training.cache import load_or_build
from sentx_utils.training.keys import fingerprint

from sentx_utils import SentxError
from sentx_utils.methods.masking import train_classifier
from sentx_utils.training import folders
from sentx_utils.training.folders import Artifact

CELL = """
LIMIT = 3
def helper(x): return x + LIMIT
class Model:
    size = 2
    def __init__(self): super().__init__()
    def forward(self, x, scale=1):
        return helper(x) * scale
"""


def cell(source):
    """The class that `source` defines, as a notebook's kernel would make it."""
    name, namespace = f"<cell {hash(source)}>", {"__name__": "__main__"}
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    exec(compile(source, name, "exec"), namespace)
    return namespace["Model"]


@pytest.mark.parametrize(
    ("old", "new"),
    [("* scale", "/ scale"), ("x + L", "x - L"), ("= 3", "= 4"), ("e=1", "e=2"), ("= 2", "= 5")],
)
def test_an_edit_to_code_a_helper_or_a_constant_changes_the_key(old, new):
    assert fingerprint(cell(CELL)) != fingerprint(cell(CELL.replace(old, new)))


def test_comments_docstrings_and_annotations_do_not():
    tidied = CELL.replace("x, scale=1):", 'x: int, scale=1) -> int:  # note\n        "Doc."')
    tidied = tidied.replace("size = 2", "size: int = 2")
    assert tidied != CELL and fingerprint(cell(CELL)) == fingerprint(cell(tidied))


def test_data_settings_and_seed_are_in_the_key(smoke):
    brief = replace(smoke.profile, classifier=replace(smoke.profile.classifier, max_steps=2))
    run = replace(smoke, profile=brief)
    fewer = replace(run.corpus, train=run.corpus.train.sample(500))
    runs = [run, run, smoke, replace(run, seed=1), replace(run, corpus=fewer)]
    keys = [train_classifier(each).key for each in runs]
    assert keys[0] == keys[1] and len(set(keys)) == 4


def test_an_artifact_is_built_once_and_never_half(empty_home):
    def broken(_):
        return Artifact({"not json": object()})

    with pytest.raises(TypeError):
        load_or_build("Thing", "key", broken)
    assert list((empty_home / "artifacts").iterdir()) == []
    load_or_build("Thing", "key", lambda _: Artifact({"a": "é"}, {"w": torch.ones(2)}))
    again = load_or_build("Thing", "key", broken)
    assert (again.info, again.tensors["w"].tolist()) == ({"a": "é"}, [1, 1])


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("weights.safetensors", "cut", "does not match its hash"),
        ("weights.safetensors", None, "cannot read weights.safetensors"),
        ("artifact.json", "{", "artifact.json is not valid"),
        ("artifact.json", "[]", "artifact.json is not valid"),
        ("artifact.json", json.dumps({"format_version": 2}), "upgrade the package"),
    ],
)
def test_a_damaged_or_newer_folder_is_named_as_such(tmp_path, name, content, message):
    folders.write(tmp_path / "a", Artifact({}, {"w": torch.ones(2)}))
    (tmp_path / "a" / name).unlink()
    if content:
        (tmp_path / "a" / name).write_text(content)
    with pytest.raises(SentxError, match=message):
        folders.read(tmp_path / "a")
