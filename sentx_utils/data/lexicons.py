"""Lists of opinion words, by label."""

import io
import zipfile
from pathlib import Path

from sentx_utils.data.sources import decode_lines, fetch, sources

Lexicon = dict[str, frozenset[str]]

STARTER = Path(__file__).with_name("starter")
_LABELS = ("negative", "positive")


def _words(content: bytes) -> frozenset[str]:
    lines = (line.strip().lower() for line in decode_lines(content))
    return frozenset(line for line in lines if line and not line.startswith(";"))


def read_zeng(insist: bool = True) -> Lexicon:
    """Zeng et al.'s lexicon, the one that Wen et al. mask with."""
    return {Path(file.path).stem: _words(fetch(file, insist)) for file in sources("lexicon: Zeng")}


def read_hu_liu(insist: bool = True) -> Lexicon:
    """Hu and Liu's opinion lexicon."""
    (file,) = sources("lexicon: Hu and Liu")
    with zipfile.ZipFile(io.BytesIO(fetch(file, insist))) as archive:
        return {name: _words(archive.read(f"opinion_lexicon/{name}-words.txt")) for name in _LABELS}


def read_starter() -> Lexicon:
    """The starter corpus's own small, model-written lexicon."""
    return {name: _words((STARTER / f"{name}.txt").read_bytes()) for name in _LABELS}
