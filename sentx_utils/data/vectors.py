"""Word vectors: counted from the corpus itself, or read from a file in GloVe's format."""

import io
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import torch
from huggingface_hub import hf_hub_download
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from torch import Tensor
from torch.nn import functional as F

from sentx_utils.data.files import read_lines
from sentx_utils.data.hub import cache_option, from_the_hub
from sentx_utils.data.progress import note
from sentx_utils.data.vocabulary import PAD, UNKNOWN, Vocabulary
from sentx_utils.errors import SentxError
from sentx_utils.text import Words

WINDOW = 4
LENGTH = 5.0  # of every vector; about that of GloVe's


@dataclass(frozen=True, repr=False)
class WordVectors:
    vocabulary: Vocabulary
    table: Tensor  # (vocabulary, width)
    origin: str  # in words

    def of(self, words: frozenset[str]) -> Tensor:
        """The vectors of those of `words` that the vocabulary has, in alphabetical order."""
        return self.table[[self.vocabulary.ids[w] for w in sorted(words) if w in self.vocabulary]]

    def bag(self, words: Words) -> np.ndarray:
        """One vector for each token. Unknown words share one, which an empty sentence also gets."""
        return self.table[self.vocabulary.encode([words])[0]].numpy()


def corpus_vectors(sentences: Sequence[Words], vocabulary: Vocabulary, width: int) -> Tensor:
    """(vocabulary, width): the SVD of positive pointwise mutual information (Levy et al., 2015).

    Like GloVe, it factorises a table of how often words occur near each other. It reads no label.
    """
    size, gap = len(vocabulary), [PAD] * WINDOW
    ids = np.array([i for s in sentences for i in [*(vocabulary.ids.get(w, PAD) for w in s), *gap]])
    counts = sparse.csr_matrix((size, size))
    for distance in range(1, WINDOW + 1):
        left, right = ids[:-distance], ids[distance:]
        known = (left != PAD) & (right != PAD)
        weights = np.full(known.sum(), 1 / distance)
        counts += sparse.csr_matrix((weights, (left[known], right[known])), (size, size))
    table = (counts + counts.T).tocoo()
    totals = np.asarray(table.sum(1)).ravel()
    contexts = totals**0.75 / (totals**0.75).sum()  # smoothed, or rare words would dominate
    table.data = np.log(table.data / totals[table.row] / contexts[table.col]).clip(0)
    u, s, _ = randomized_svd(table.tocsr(), min(width, size), random_state=0)
    vectors = F.normalize(torch.tensor(u * np.sqrt(s), dtype=torch.float32)) * LENGTH
    return with_specials(F.pad(vectors, (0, width - vectors.shape[1])))


def with_specials(vectors: Tensor) -> Tensor:
    """Padding is zero, and an unknown word is the average word."""
    vectors[PAD], vectors[UNKNOWN] = 0, vectors[UNKNOWN + 1 :].mean(0)
    return vectors


REPOSITORY, ARCHIVE, MEMBER = "stanfordnlp/glove", "glove.6B.zip", "glove.6B.300d.txt"
ARCHIVE_BYTES = 862_182_613
_CURE = "use a text file in GloVe's format, with a word and its numbers on each line."


def download_glove(vocabulary: Vocabulary) -> Tensor:
    """Pennington et al.'s 300-dimensional vectors, from the Hugging Face hub or its cache."""
    note(f"Getting {ARCHIVE} from the Hugging Face hub ({ARCHIVE_BYTES / 1e6:.0f} MB, once)")
    cure = f"set VECTORS to your own copy of {MEMBER}"
    with from_the_hub(ARCHIVE, cure):
        path = Path(hf_hub_download(REPOSITORY, ARCHIVE, **cache_option()))
    try:
        if path.stat().st_size != ARCHIVE_BYTES:
            raise zipfile.BadZipFile
        with zipfile.ZipFile(path) as archive, archive.open(MEMBER) as file:  # checks the CRC
            return _parse(read_lines(cast(io.BufferedReader, file), MEMBER), MEMBER, vocabulary)
    except (zipfile.BadZipFile, KeyError) as error:
        raise SentxError(f"{path} is not the expected archive; delete it, or {cure}.") from error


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
