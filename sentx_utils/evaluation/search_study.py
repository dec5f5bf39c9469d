"""Edit search with each part taken out, and at each strength."""

from typing import Any

from sentx_utils.evaluation import metrics
from sentx_utils.evaluation.score_files import FOLDER, read_scores
from sentx_utils.evaluation.scorer import Scorer
from sentx_utils.methods.edit_search import EditSearch

ROW = "Shipped edit search"
STRENGTHS = (0.2, 0.35, 0.6, 1.0, 1.6)
ABLATIONS: dict[str, dict[str, Any]] = {
    "Whole method": {},
    "One edit only": {"rounds": 1},
    "Swaps only": {"swaps_only": True},
    "No charge for leftovers": {"leftover": 0.0, "second_opinions": False},
    "No BiLSTM": {"classifier": 0.0},
    "No word pairs": {"pairs": 0.0, "flow": 0.0},
    "No critic in the cost": {"critic": 0.0, "soundness": 0.0},
    "No filler in the price": {"filler": 0.0},
    "No kinship or variety": {"kinship": 0.0, "variety": 0.0},
}


def ablations(search: EditSearch, scorer: Scorer) -> dict[str, Any]:
    rows = {
        name: scorer.score(scorer.rewrite(search.using(**changes)))
        for name, changes in ABLATIONS.items()
    }
    return {"rows": rows, "caption": scorer.caption}


def curve(search: EditSearch, scorer: Scorer) -> dict[str, Any]:
    rows = {}
    for strength in STRENGTHS:
        outputs = scorer.rewrite(search.using(strength=strength))
        rows[f"{strength:g}"] = {
            "accuracy": metrics.accuracy(scorer.judge(outputs), scorer.targets),
            "bleu": metrics.bleu(outputs, scorer.references),
            "half": metrics.half(outputs, scorer.split.labels, scorer.strong),
        }
    return {"rows": rows, "caption": scorer.caption}


def saved_search_scores() -> dict[str, Any]:
    return read_scores("search_scores")


def saved_reading() -> dict[str, tuple[str, str]]:
    """{an everyday review: the shipped model's rewrite, and a model-labelled verdict on it}"""
    lines = (FOLDER / "everyday_rewrites.tsv").read_text(encoding="utf-8").splitlines()
    return {text: (new, verdict) for text, new, verdict in (x.split("\t") for x in lines[1:])}
