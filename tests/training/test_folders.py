"""Folders on disk."""

import json

import pytest
import torch

from sentx_utils import SentxError
from sentx_utils.training import folders
from sentx_utils.training.folders import Artifact


def test_an_artifact_is_built_once_and_never_half(empty_home):
    def broken():
        return Artifact({"not json": object()})

    with pytest.raises(TypeError):
        folders.kept("thing", ["data", 1], broken)
    assert list((empty_home / "kept").iterdir()) == []
    folders.kept("thing", ["data", 1], lambda: Artifact({"a": "é"}, {"w": torch.ones(2)}))
    again = folders.kept("thing", ["data", 1], broken)
    assert (again.info, again.tensors["w"].tolist()) == ({"a": "é"}, [1, 1])
    assert folders.kept("thing", ["data", 2], lambda: Artifact({"a": "new"})).info == {"a": "new"}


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
