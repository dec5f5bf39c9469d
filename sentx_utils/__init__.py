"""The package behind the sentiment transfer course.

Importing it loads no library, as a notebook's set-up cell does so before it has installed them.
"""

import warnings
from importlib import import_module
from typing import TYPE_CHECKING, Any

from sentx_utils.errors import SentxError

if TYPE_CHECKING:
    from sentx_utils.api import explain, transfer

__all__ = ["SentxError", "explain", "transfer"]

# In a notebook, importing transformers asks for ipywidgets. Our progress is plain text.
warnings.filterwarnings("ignore", "IProgress not found")


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'sentx_utils' has no attribute {name!r}")
    return getattr(import_module("sentx_utils.api"), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
