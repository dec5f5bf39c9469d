"""Pretrained models from the Hugging Face hub, each at a pinned revision."""

import errno
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from json import JSONDecodeError
from pathlib import Path
from traceback import walk_tb
from typing import Any

from safetensors import SafetensorError

from sentx_utils.data.progress import note
from sentx_utils.data.sources import Unavailable
from sentx_utils.errors import SentxError

REVISIONS = {
    "google-bert/bert-base-uncased": "86b5e0934494bd15c9632b12f734a8a67f723594",
    "google/bert_uncased_L-2_H-128_A-2": "30b0a37ccaaa32f332884b96992754e246e48c5f",
    "distilbert/distilbert-base-uncased-finetuned-sst-2-english": (
        "714eb0fa89d2f80546fda750413ed43d93601a13"
    ),
    "openai-community/gpt2": "607a30d783dfa663caf39e06633721c8d4cfcd7e",
    "sentence-transformers/all-MiniLM-L6-v2": "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    "google-t5/t5-small": "df1b051c49625cf57a3d0d8d3863ed4d13564fe4",
    "facebook/bart-base": "aadd2ab0ae0c8268c7c9693540e9904811f36177",
    "facebook/bart-large-cnn": "37f520fa929c961707657b28798b30c003dd100b",
    "HuggingFaceTB/SmolLM2-135M-Instruct": "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    "HuggingFaceTB/SmolLM2-360M-Instruct": "a10cc1512eabd3dde888204e902eca88bddb4951",
    "HuggingFaceTB/SmolLM2-1.7B-Instruct": "31b70e2e869a7173562077fd711b654946d38674",
}
_DISK_FAULTS = (errno.ENOSPC, errno.EDQUOT, errno.EACCES, errno.EROFS)


def cache_option() -> dict[str, Any]:
    """The hub's client reads HF_HUB_CACHE only at import, and the set-up cell may set it later."""
    return {"cache_dir": folder} if (folder := os.environ.get("HF_HUB_CACHE")) else {}


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__cause__ or error.__context__


def _status(error: BaseException) -> int | None:
    """The HTTP status that lies behind an error, if any does."""
    responses = (getattr(cause, "response", None) for cause in _causes(error))
    return next((response.status_code for response in responses if response is not None), None)


@contextmanager
def from_the_hub(name: str, cure: str) -> Iterator[None]:
    """Say whether the disk, Xet, the hub or the network stopped a download. Other errors pass."""
    try:
        yield
    except Exception as error:  # the hub's client raises the errors of several libraries
        causes = list(_causes(error))
        for cause in causes:
            # Xet, the hub's transfer program, gives the number only in its message.
            told = re.search(r"\(os error (\d+)\)", str(cause))
            if (number := int(told[1]) if told else getattr(cause, "errno", 0)) in _DISK_FAULTS:
                raise SentxError(
                    f"Cannot keep {name} in Hugging Face's cache ({os.strerror(number)}); "
                    "set HF_HOME to a folder that is writable and has room."
                ) from error
        frames = (frame for cause in causes for frame, _ in walk_tb(cause.__traceback__))
        if any(frame.f_code.co_name == "xet_get" for frame in frames):
            raise Unavailable(
                f"The Hugging Face hub's Xet transfer of {name} failed; set HF_HUB_DISABLE_XET=1 "
                "for a plain download, and try again (in a notebook, restart and set it first)."
            ) from error
        kinds = [f"{type(cause).__module__}.{type(cause).__name__}" for cause in causes]
        if status := _status(error):
            why = f"HTTP {status}); try again later"
        elif any(kind.startswith("httpx") or "LocalEntryNotFound" in kind for kind in kinds):
            why = "no whole answer); check the connection and HF_HUB_OFFLINE"
        else:
            raise
        message = f"Could not get {name} from the Hugging Face hub ({why}, or {cure}."
        raise Unavailable(message) from error


def _read(kind: Any, name: str, **options: Any) -> Any:
    """Given another architecture's weights, or too few, transformers makes up the rest."""
    is_architecture = isinstance(kind, type) and hasattr(kind, "config_class")
    if not is_architecture:
        return kind.from_pretrained(name, **options)  # an Auto class follows the files
    wanted = kind.config_class.model_type
    config, _ = kind.config_class.get_config_dict(name, **options)
    if (found := config.get("model_type", wanted)) != wanted:
        raise SentxError(
            f"{name} is a model of type {found}, whose weights {kind.__name__} cannot use; "
            f"choose one of type {wanted}."
        )
    model, loading = kind.from_pretrained(name, output_loading_info=True, **options)
    if missing := sorted(loading["missing_keys"]):
        raise SentxError(
            f"{name} lacks {len(missing)} weights of {kind.__name__}, such as {missing[0]}, "
            f"which would be random; choose a model that was saved with them."
        )
    return model


def _from_disk(kind: Any, name: str, revision: str) -> Any:
    """None unless the cache holds all its files. Any other fault shows again in the download."""
    options = cache_option() | {"revision": revision, "local_files_only": True}
    try:
        return _read_whole(kind, name, options)
    except SentxError:
        raise
    except (OSError, ValueError, SafetensorError):
        return None


def _read_whole(kind: Any, name: str, options: dict[str, Any]) -> Any:
    """A tokenizer whose vocabulary is absent or cut short would load without a complaint."""
    from transformers import PretrainedConfig

    loaded = _read(kind, name, **options)
    if hasattr(loaded, "tokenize"):
        config, _ = PretrainedConfig.get_config_dict(name, **options)
        if len(loaded) < 0.99 * config["vocab_size"]:  # a model may round its table up
            raise OSError("The vocabulary is not whole")
    return loaded


def _download(kind: Any, name: str, revision: str) -> Any:
    from huggingface_hub import constants, hf_hub_download

    options: dict[str, Any] = cache_option() | {"revision": revision}
    try:
        with from_the_hub(name, "set HF_HOME to a cache that holds it"):
            hf_hub_download(name, "config.json", **options)  # `kind` would hide why this failed
            return _read_whole(kind, name, options)
    except (OSError, JSONDecodeError, SafetensorError) as error:
        cache = Path(options.get("cache_dir", constants.HF_HUB_CACHE))
        raise SentxError(
            f"The download of {name} is unfinished or damaged; delete "
            f"{cache / '--'.join(['models', *name.split('/')])}, and run this again with a "
            "connection, and with HF_HUB_OFFLINE unset."
        ) from error


def pretrained(kind: Any, name: str) -> Any:
    """`kind.from_pretrained(name)`, which asks the hub only if the files are not here yet.

    Where the pinned revision cannot be had, as from a proxy that keeps only `main`, that stands in.
    """
    loaded = _load(kind, name)
    if getattr(loaded, "use_kernels", False):  # or a GPU would fetch unpinned code from the hub
        loaded.use_kernels = False
    return loaded


@cache
def _announce(name: str) -> None:
    """A model and its tokenizer are fetched apart, and one note does for both."""
    note(f"Downloading {name} from the Hugging Face hub (once)")


def _load(kind: Any, name: str) -> Any:
    import transformers  # slow, and `sentx --help` imports this file

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if Path(name).is_dir():
        return _read(kind, name)
    pinned = REVISIONS.get(name, "main")
    if (loaded := _from_disk(kind, name, pinned)) is not None:
        return loaded
    _announce(name)
    try:
        return _download(kind, name, pinned)
    except Unavailable as error:
        loaded = _from_disk(kind, name, "main")
        if loaded is None and (pinned == "main" or _status(error) not in (403, 404)):
            raise
    note(f"Revision {pinned[:7]} of {name} cannot be had, so its main branch stands in")
    return _download(kind, name, "main") if loaded is None else loaded


def revision_of(name: str) -> str | None:
    """The commit that `pretrained` loads from the cache. None for a folder, or if there is none."""
    from huggingface_hub import try_to_load_from_cache

    if Path(name).is_dir():
        return None
    for revision in (REVISIONS.get(name, "main"), "main"):
        path = try_to_load_from_cache(name, "config.json", revision=revision, **cache_option())
        if isinstance(path, str):
            return Path(path).parent.name
    return None
