"""A user's file of outputs for a test set: one a line, in test order."""

import unicodedata
from pathlib import Path

from sentx_utils.data.corpora import Corpus
from sentx_utils.data.lines import read_lines
from sentx_utils.errors import SentxError
from sentx_utils.progress import note
from sentx_utils.text import normalize


def read_outputs(path: Path, corpus: Corpus) -> list[str]:
    """A blank line is an empty output, unless it comes after the last test sentence."""
    with path.open("rb") as file:
        lines = [unicodedata.normalize("NFC", line.strip()) for line in read_lines(file, str(path))]
    sources = corpus.test.sentences
    while len(lines) > len(sources) and not lines[-1]:
        lines.pop()
    if len(lines) != len(sources):
        raise SentxError(
            f"{path} has {len(lines):,} lines, but the {corpus.name} test set has "
            f"{len(sources):,} sentences; give one output a line, negative sources first."
        )
    if sum("\t" in line for line in lines) > len(lines) / 2:
        raise SentxError(f"{path} has columns separated by tabs; keep only the column of outputs.")

    def shared(order: list[str]) -> int:
        return sum(len({*s} & {*normalize(line)}) for s, line in zip(sources, order, strict=True))

    positives = corpus.test.labels.count("positive")
    if shared(lines[positives:] + lines[:positives]) > 1.5 * shared(lines):
        note(f"Warning: {path} seems to start with the positive sources, but is scored as it is")
    return lines
