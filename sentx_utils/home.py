"""Where downloads and trained artifacts are kept."""

import os
from pathlib import Path


def home() -> Path:
    return Path(os.environ.get("SENTX_HOME") or "~/.cache/sentx").expanduser().resolve()
