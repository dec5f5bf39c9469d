"""Trained things on disk, as safetensors and JSON: model folders, and what is kept."""

import hashlib
import json
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from safetensors.torch import load, save
from torch import Tensor, nn

from sentx_utils.data import home, plain_key, require_room, written_whole
from sentx_utils.data.hub import revision_of
from sentx_utils.data.progress import note
from sentx_utils.errors import SentxError

FORMAT_VERSION = 1
INFO, _WEIGHTS = "artifact.json", "weights.safetensors"
_MISFIT = re.compile(r"Error\(s\) in loading state_dict|shape .* is invalid")  # as torch says it


@dataclass
class Artifact:
    info: dict[str, Any]
    tensors: dict[str, Tensor] = field(default_factory=dict)


def trainable(model: nn.Module) -> dict[str, Tensor]:
    """The weights that training changes, each once even if it is tied."""
    return {name: p for name, p in model.named_parameters() if p.requires_grad}


def serialize(tensors: dict[str, Tensor], metadata: dict[str, str] | None = None) -> bytes:
    return save({name: t.detach().cpu().contiguous() for name, t in tensors.items()}, metadata)


def digest(tensors: dict[str, Tensor]) -> str:
    return hashlib.sha256(serialize(tensors)).hexdigest()[:16]


def write(folder: Path, artifact: Artifact) -> None:
    """Create `folder`. If another process got there first, its copy stays."""
    weights = serialize(artifact.tensors)
    record = {
        "format_version": FORMAT_VERSION,
        "weights_sha256": hashlib.sha256(weights).hexdigest(),
        "info": artifact.info,
    }
    try:
        with written_whole(folder) as draft:
            draft.mkdir()
            (draft / _WEIGHTS).write_bytes(weights)
            (draft / INFO).write_text(json.dumps(record, separators=(",", ":")), encoding="utf-8")
    except SentxError:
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
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError) as error:
        raise damaged(folder, f"cannot read {Path(error.filename).name}") from error
    except OSError as error:
        cure = "check its permissions and the disk"
        raise SentxError(f"Cannot read {folder} ({error.strerror}); {cure}.") from error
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


def kept(name: str, made_from: object, build: Callable[[], Artifact]) -> Artifact:
    """Build once what no reader edits, such as a judge. `made_from` is its data and settings."""
    folder = home() / "kept" / f"{name}-{plain_key(made_from)}"
    if not folder.exists():
        require_room(folder)
        write(folder, build())
    return read(folder)


def stored_part(artifact: Artifact, part: str) -> dict[str, Tensor]:
    items = artifact.tensors.items()
    return {n.removeprefix(f"{part}/"): t for n, t in items if n.startswith(f"{part}/")}


def _hash_of_words(info: dict[str, Any]) -> str:
    """Of the lists whose order must match the tensors' rows."""
    lists = [info.get(name) for name in ("vocabulary", "lexicon", "phrases")]
    return hashlib.sha256(json.dumps(lists).encode()).hexdigest()


def write_model(folder: Path, kind: str, info: dict[str, Any], tensors: dict[str, Tensor]) -> None:
    """Write a method's model folder, in half precision, with the revision of its BERT."""
    if "bert" in info:
        info = info | {"bert_revision": revision_of(info["bert"])}
    info = info | {"words_sha256": _hash_of_words(info)}
    if folder.exists():
        raise SentxError(f"{folder} already exists; move it away, or choose another folder.")
    halved = {name: t.half() if t.is_floating_point() else t for name, t in tensors.items()}
    write(folder, Artifact({"kind": kind} | info, halved))


@contextmanager
def taking_parts(folder: Path, title: str) -> Iterator[None]:
    """A part that is missing or does not fit is the folder's fault, and nothing else is.

    Keep whatever loads a pretrained model out of the block.
    """
    try:
        yield
    except (LookupError, TypeError, RuntimeError) as error:
        if isinstance(error, RuntimeError) and not _MISFIT.match(str(error)):
            raise
        cause = f"it lacks {error}" if isinstance(error, KeyError) else "its parts do not fit"
        raise SentxError(f"{folder} is not a whole {title} ({cause}); restore it.") from error


def read_model(folder: Path, kind: str, title: str) -> Artifact:
    """A method's model folder, if it is of this kind."""
    artifact = read(folder)
    if not isinstance(artifact.info, dict) or artifact.info.get("kind") != kind:
        raise SentxError(f"{folder} is not a whole {title}; name one, or another method.")
    if artifact.info.get("words_sha256") not in (None, _hash_of_words(artifact.info)):
        raise damaged(folder, f"the words in {INFO} were changed")
    return artifact


@contextmanager
def reading_model(folder: Path, kind: str, title: str) -> Iterator[Artifact]:
    """`read_model`, for a block that takes its parts."""
    artifact = read_model(folder, kind, title)
    with taking_parts(folder, title):
        yield artifact


def compare_revisions(info: dict[str, Any], base: str = "bert") -> None:
    """Warn if the pretrained model that is here is not the one that a folder was trained on."""
    then, now = info.get(f"{base}_revision"), revision_of(info[base])
    if then and now and then != now:
        note(
            f"This model was trained on revision {then[:7]} of {info[base]}, and {now[:7]} "
            "is here, so its rewrites may differ"
        )
