"""The folder that `sentx train` writes: one folder for each method, under an index."""

import hashlib
import tempfile
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

from sentx_utils import artifacts
from sentx_utils.errors import SentxError

KIND = "bundle"
PARTS = {
    "edit-search": "edit-search",
    "ac-mlm-ss": "mask-and-infill",
    "template-vae": "template-vae",
}


def _hash(part: Path) -> str:
    """Of a part's record, which in turn holds the hash of its weights."""
    return hashlib.sha256((part / artifacts.INFO).read_bytes()).hexdigest()


def is_free(folder: Path) -> bool:
    return not folder.exists() or (folder.is_dir() and not any(folder.iterdir()))


def save_bundle(
    folder: Path, savers: Mapping[str, Callable[[Path], None]], info: dict[str, Any], report: str
) -> None:
    """Create `folder`, whole or not at all. `savers` write each method into a given folder."""
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".writing-") as scratch:
        draft = Path(scratch, "model")
        for method, save in savers.items():
            save(Path(scratch, PARTS[method]))
        hashes = {method: _hash(Path(scratch, PARTS[method])) for method in savers}
        artifacts.write(draft, artifacts.Artifact({"kind": KIND, "methods": hashes} | info))
        for method in savers:
            Path(scratch, PARTS[method]).rename(draft / PARTS[method])
        (draft / "report.txt").write_text(report + "\n", encoding="utf-8")
        if not is_free(folder):
            raise SentxError(f"{folder} was filled during training; name a new folder.")
        if folder.exists():
            folder.rmdir()
        draft.rename(folder)


def part_for(folder: Path, method: str) -> Path:
    """Where `method` is stored: in a part of a bundle, or else in `folder` itself."""
    info = artifacts.read(folder).info
    if not isinstance(info, dict) or info.get("kind") != KIND:
        return folder
    if not isinstance(hashes := info.get("methods"), dict):
        raise artifacts.damaged(folder, "it lists no methods")
    if method not in hashes:
        cure = ", or train again with --vae" * (method == "template-vae")
        raise SentxError(f"{folder} has no {method}; choose from {', '.join(hashes)}{cure}.")
    part = folder / PARTS[method]
    if not (part / artifacts.INFO).is_file() or _hash(part) != hashes[method]:
        raise artifacts.damaged(folder, f"{part.name} is missing or was changed")
    return part
