"""Pretrained models from the Hugging Face hub, without progress widgets or loading reports."""

from typing import Any

import transformers

from sentx_utils.errors import SentxError
from sentx_utils.progress import note


def pretrained(kind: Any, name: str) -> Any:
    """`kind.from_pretrained(name)`, which asks the hub only if the files are not here yet."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for here in (True, False):
        try:
            loaded = kind.from_pretrained(name, local_files_only=here)
            # With the model cached but not its vocabulary, a tokenizer loads "fine" and is empty.
            if getattr(loaded, "vocab_size", 1000) >= 1000:
                return loaded
        except (OSError, ValueError):
            pass
        if here:
            note(f"Downloading {name} from the Hugging Face hub (once)")
    raise SentxError(
        f"Could not get {name} from the Hugging Face hub; check the connection, "
        "or set HF_HOME to a cache that holds it."
    )
