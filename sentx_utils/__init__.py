"""The package behind the sentiment transfer course. Importing it does not load torch."""

from sentx_utils.api import transfer
from sentx_utils.errors import SentxError

__all__ = ["SentxError", "transfer"]
