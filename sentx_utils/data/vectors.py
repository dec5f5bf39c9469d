"""Word vectors made from the corpus itself, so that nothing need be downloaded."""

from collections.abc import Sequence

import numpy as np
import torch
from scipy import sparse
from sklearn.utils.extmath import randomized_svd
from torch import Tensor
from torch.nn import functional as F

from sentx_utils.data.vocabulary import PAD, UNKNOWN, Vocabulary
from sentx_utils.text import Words

WINDOW = 4
LENGTH = 5.0  # of every vector; about that of GloVe's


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
