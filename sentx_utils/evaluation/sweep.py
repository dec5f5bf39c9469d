"""The trade-off between attribute and content: one AC-MLM-SS for each eta (Wu et al., Fig. 3)."""

from collections.abc import Callable, Iterator
from typing import Any

from sentx_utils.evaluation.score_files import read_scores
from sentx_utils.evaluation.scorer import Scorer, Scores
from sentx_utils.methods import Method

ETAS = (0.0, 0.3, 1.0, 3.0)


def sweep(
    plain: Method, method_for: Callable[[float], Method], scorer: Scorer
) -> Iterator[tuple[float, Scores]]:
    """Each eta with its scores, as soon as they are known. Eta 0 is the `plain` AC-MLM."""
    for eta in ETAS:
        yield eta, scorer.score(scorer.rewrite(method_for(eta) if eta else plain))


def saved_scores() -> dict[str, Any]:
    """The figures of the `full` run on Yelp that made the shipped models."""
    return read_scores("scores")
