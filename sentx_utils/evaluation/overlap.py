"""How near one output is to its references: the counts behind BLEU, Li's BLEU, and WMD."""

import math
from collections import Counter
from collections.abc import Container, Sequence

import numpy as np
from sacrebleu.metrics import BLEU
from scipy import sparse
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from sentx_utils.text import Words

_SENTENCE_BLEU = BLEU(tokenize="none", force=True, effective_order=True)


def bleu_counts(output: Words, references: Sequence[Words]) -> list[int]:
    """Matched 1- to 4-grams, all 1- to 4-grams, the output's length and the nearest reference's."""
    score = _SENTENCE_BLEU.sentence_score(" ".join(output), [" ".join(r) for r in references])
    return [*score.counts, *score.totals, score.sys_len, score.ref_len]


def bleu_from_counts(totals: Sequence[float]) -> float:
    """Corpus BLEU, from `bleu_counts` summed over the sentences."""
    *grams, length, reference_length = map(int, totals)
    return BLEU.compute_bleu(grams[:4], grams[4:], length, reference_length, "exp").score


def li_bleu(output: str, reference: str, word_list: Container[str]) -> float:
    """One sentence's BLEU as Li et al. (2018) compute it: on raw text, less the unlisted words."""
    ours, theirs = ([w for w in text.split() if w in word_list] for text in (output, reference))
    if not ours:
        return 0.0
    score = 100.0
    for n in range(1, min(4, len(ours)) + 1):
        grams, wanted = (
            Counter(tuple(words[i : i + n]) for i in range(len(words) - n + 1))
            for words in (ours, theirs)
        )
        matched = sum(min(count, wanted[gram]) or 1e-9 for gram, count in grams.items())
        score *= (matched / grams.total()) ** 0.25
    gap = abs(len(ours) - len(theirs))  # so only an output under half the length is charged
    return score if len(ours) > gap else score * math.exp(1 - gap / len(ours))


def word_movers_distance(ours: np.ndarray, theirs: np.ndarray) -> float:
    """The least mean distance that moves one bag of word vectors onto another (Kusner et al.)."""
    n, m = len(ours), len(theirs)
    leaving = sparse.kron(sparse.eye(n), np.ones((1, m)))
    arriving = sparse.kron(np.ones((1, n)), sparse.eye(m))
    shares = [1 / n] * n + [1 / m] * m
    costs = cdist(ours, theirs).ravel()
    return float(linprog(costs, A_eq=sparse.vstack([leaving, arriving]), b_eq=shares).fun)
