"""Word vectors from a file in GloVe's format: a word and its numbers on each line."""

import io
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import cast

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from torch import Tensor
from torch.nn import functional as F

from sentx_utils.data.lines import read_lines
from sentx_utils.data.vectors import with_specials
from sentx_utils.data.vocabulary import Vocabulary
from sentx_utils.errors import SentxError
from sentx_utils.progress import note

REPOSITORY, ARCHIVE, MEMBER = "stanfordnlp/glove", "glove.6B.zip", "glove.6B.300d.txt"
ARCHIVE_BYTES = 862_182_613
_CURE = "use a text file in GloVe's format, with a word and its numbers on each line."


def download_glove(vocabulary: Vocabulary) -> Tensor:
    """Pennington et al.'s 300-dimensional vectors, from the Hugging Face hub or its cache."""
    note(f"Getting {ARCHIVE} from the Hugging Face hub ({ARCHIVE_BYTES / 1e6:.0f} MB, once)")
    cure = f"or set VECTORS to your own copy of {MEMBER}."
    try:
        path = Path(hf_hub_download(REPOSITORY, ARCHIVE))
    except Exception as error:  # the hub's client raises the errors of several libraries
        raise SentxError(
            f"Could not get {ARCHIVE} from {REPOSITORY}; check the connection, {cure}"
        ) from error
    try:
        if path.stat().st_size != ARCHIVE_BYTES:
            raise zipfile.BadZipFile
        with zipfile.ZipFile(path) as archive, archive.open(MEMBER) as file:  # checks the CRC
            return _parse(read_lines(cast(io.BufferedReader, file), MEMBER), MEMBER, vocabulary)
    except (zipfile.BadZipFile, KeyError) as error:
        raise SentxError(f"{path} is not the expected archive; delete it, {cure}") from error


def read_glove(path: Path, vocabulary: Vocabulary) -> Tensor:
    """(vocabulary, the file's width). A word that the file lacks gets a fixed random vector."""
    try:
        with path.open("rb") as file:
            return _parse(read_lines(file, str(path)), str(path), vocabulary)
    except OSError as error:
        raise SentxError(f"Cannot read {path} ({error.strerror}); check the path.") from error


def _parse(lines: Iterable[str], name: str, vocabulary: Vocabulary) -> Tensor:
    found: dict[str, np.ndarray] = {}
    width = 0
    for number, line in enumerate(lines, 1):
        fields = line.replace("\t", " ").split(" ")  # not split(): a word may be a no-break space
        if not line.strip() or (not width and len(line.split()) == 2 and line.split()[0].isdigit()):
            continue  # blank, or word2vec's "count width" header
        word, *numbers = filter(None, fields)
        width = width or len(numbers)
        if len(numbers) > width and not _is_number(numbers[0]):
            continue  # a phrase, which is in no vocabulary
        if width < 2 or len(numbers) != width:
            expected = f"{width} are expected" if width > 1 else "a vector is expected"
            raise SentxError(
                f"Line {number} of {name} has {len(numbers)} numbers where {expected}; {_CURE}"
            )
        key = word.lower()
        wanted = key in vocabulary and (word == key or key not in found)  # "good" before "Good"
        if wanted or not found:
            if not all(map(_is_number, numbers)):
                raise SentxError(f"Line {number} of {name} has a value that is no number; {_CURE}")
            if wanted:
                found[key] = np.array(numbers, dtype=np.float32)
    if not found:
        raise SentxError(f"{name} has no word of the corpus; {_CURE}")
    note(f"{name} has {len(found):,} of the {len(vocabulary.words):,} words; the rest are random")
    known = torch.tensor(np.stack(list(found.values())))
    noise = torch.randn(len(vocabulary), width, generator=torch.Generator().manual_seed(0))
    vectors = F.normalize(noise) * known.norm(dim=-1).mean()
    vectors[[vocabulary.ids[word] for word in found]] = known
    return with_specials(vectors)


def _is_number(text: str) -> bool:
    try:
        return abs(float(text)) < 1e4  # which also rules out nan, and what half precision loses
    except ValueError:
        return False
