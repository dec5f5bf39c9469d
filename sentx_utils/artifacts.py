"""Trained things on disk: a folder of safetensors and JSON, written whole or not at all."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load, save

from sentx_utils.errors import SentxError
from sentx_utils.home import home
from sentx_utils.progress import note

FORMAT_VERSION = 1
INFO, _WEIGHTS = "artifact.json", "weights.safetensors"


@dataclass
class Artifact:
    info: dict[str, Any]
    tensors: dict[str, torch.Tensor] = field(default_factory=dict)


def _serialize(tensors: dict[str, torch.Tensor]) -> bytes:
    return save({name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()})


def digest(tensors: dict[str, torch.Tensor]) -> str:
    return hashlib.sha256(_serialize(tensors)).hexdigest()[:16]


def write(folder: Path, artifact: Artifact) -> None:
    """Create `folder`. If another process got there first, its copy stays."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    weights = _serialize(artifact.tensors)
    record = {
        "format_version": FORMAT_VERSION,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "info": artifact.info,
    }
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".writing-") as scratch:
        draft = Path(scratch, "draft")
        draft.mkdir()
        (draft / _WEIGHTS).write_bytes(weights)
        (draft / INFO).write_text(json.dumps(record, separators=(",", ":")), encoding="utf-8")
        try:
            draft.rename(folder)
        except OSError:
            if not (folder / INFO).exists():
                raise


def damaged(folder: Path, cause: str) -> SentxError:
    return SentxError(
        f"{folder} is damaged ({cause}); restore it, or delete it and train it again."
    )


def read(folder: Path) -> Artifact:
    try:
        record = json.loads((folder / INFO).read_text(encoding="utf-8"))
        newer = record["format_version"] > FORMAT_VERSION
        if not newer:
            weights = (folder / _WEIGHTS).read_bytes()
            info, expected = record["info"], record["weights_sha256"]
    except OSError as error:
        raise damaged(folder, f"cannot read {Path(error.filename).name}") from error
    except (ValueError, KeyError, TypeError) as error:
        raise damaged(folder, f"{INFO} is not valid") from error
    if newer:
        raise SentxError(
            f"{folder} is in format {record['format_version']}, newer than this package's "
            f"{FORMAT_VERSION}; upgrade the package."
        )
    if hashlib.sha256(weights).hexdigest() != expected:
        raise damaged(folder, f"{_WEIGHTS} does not match its hash")
    return Artifact(info, load(weights))


def load_or_build(
    name: str, key: str, build: Callable[[Path], Artifact], quiet: bool = False
) -> Artifact:
    """The artifact with this key, built first if need be. Says which of the two it did.

    `build` is given a folder for checkpoints, which outlives a kill and is removed on success.
    """
    slug = name.lower().replace(" ", "-")
    folder = home() / "artifacts" / f"{slug}-{key}"
    if not quiet:
        note(f"{name}: {'loaded from the cache' if folder.exists() else 'building'} ({key})")
    if not folder.exists():
        checkpoints = home() / "checkpoints" / folder.name
        write(folder, build(checkpoints))
        shutil.rmtree(checkpoints, ignore_errors=True)
    return read(folder)
