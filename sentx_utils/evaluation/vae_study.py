"""Wen et al.'s ablations (Table 5) and lexicon sizes (Table 6), over several seeds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from statistics import mean, stdev
from typing import Any

from sentx_utils.evaluation.score_files import read_scores
from sentx_utils.evaluation.scorer import Scorer, Scores
from sentx_utils.methods import Method
from sentx_utils.stages import Run
from sentx_utils.stages.decoding import WHOLE, Variant

ABLATIONS = {
    "Whole method": WHOLE,
    "No template": Variant(without="template"),
    "No content (random z)": Variant(without="content"),
    "No critic": Variant(without="critic"),
    "Eq. 2 as printed": Variant(rescale=False),  # on `paper`, so is the whole method
}
LEXICON_SIZES = {f"{n}% of the lexicon": Variant(lexicon_share=n / 100) for n in (25, 50, 75, 100)}
VARIANTS = ABLATIONS | LEXICON_SIZES

# Quoted for Yelp: the authors' own classifier and BLEU, and Li et al.'s full training set.
QUOTED: dict[str, Scores] = {
    "Whole method": {"accuracy": 93.0, "bleu_one": 25.2},
    "No template": {"bleu_one": 4.5},
    "No content (random z)": {"accuracy": 91.2, "bleu_one": 17.6},
    "No critic": {"accuracy": 88.4, "bleu_one": 22.2},
    "25% of the lexicon": {"accuracy": 88.5},
    "50% of the lexicon": {"accuracy": 87.8},
    "75% of the lexicon": {"accuracy": 92.2},
    "100% of the lexicon": {"accuracy": 93.0},
}

Study = Mapping[str, Sequence[Scores]]  # variant -> its scores under each seed


def study(run: Run, method_for: Callable[[Run, Variant], Method], scorer: Scorer) -> Study:
    """Train and score every variant. A seed also draws its own critic and part of the lexicon."""
    runs = [replace(run, seed=run.seed + i) for i in range(run.profile.seeds)]
    return {
        name: [scorer.brief(scorer.rewrite(method_for(each, variant))) for each in runs]
        for name, variant in VARIANTS.items()
    }


def beside_the_paper(rows: Study, names: Sequence[str]) -> dict[str, dict[str, Any]]:
    """Mean ± standard deviation over the seeds, and then the quoted figures."""

    def spread(name: str, metric: str) -> str:
        values: list[Any] = [scores[metric] for scores in rows[name]]
        return f"{mean(values):.1f}" + (f" ± {stdev(values):.1f}" if len(values) > 1 else "")

    return {
        name: {metric: spread(name, metric) for metric in ("accuracy", "bleu_one", "rut")}
        | {
            "Quoted accuracy": QUOTED.get(name, {}).get("accuracy"),
            "Quoted BLEU": QUOTED.get(name, {}).get("bleu_one"),
        }
        for name in names
    }


def saved_vae_scores() -> dict[str, Any]:
    """The figures of the `full` run on Yelp that made the shipped VAE."""
    return read_scores("vae_scores")
