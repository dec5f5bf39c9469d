"""Wen et al.'s ablations (Table 5) and lexicon sizes (Table 6), over several seeds."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from statistics import mean, stdev
from typing import Any

from sentx_utils.evaluation.quoted import WEN_TABLES_5_AND_6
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

Study = Mapping[str, Sequence[Scores]]  # variant -> its scores under each seed


def study(run: Run, method_for: Callable[[Run, Variant], Method], scorer: Scorer) -> Study:
    """Train and score every variant. A seed also draws its own critic and part of the lexicon."""

    @cache  # two rows are the whole method
    def score(variant: Variant, seed: int) -> Scores:
        outputs = scorer.rewrite(method_for(replace(run, seed=seed), variant))
        return scorer.brief(outputs) | {"wmd": mean(scorer.distances(outputs))}

    seeds = range(run.seed, run.seed + run.profile.seeds)
    return {name: [score(variant, seed) for seed in seeds] for name, variant in VARIANTS.items()}


def beside_the_paper(
    rows: Study, names: Sequence[str], dataset: str = "yelp"
) -> dict[str, dict[str, Any]]:
    """Mean ± standard deviation over the seeds, and then the figures quoted for `dataset`."""

    def spread(name: str, metric: str) -> str:
        values: list[Any] = [scores[metric] for scores in rows[name]]
        parts = [mean(values), stdev(values)] if len(values) > 1 else values
        return " ± ".join(f"{x:.{2 if metric == 'wmd' else 1}f}" for x in parts)

    quoted = {name: WEN_TABLES_5_AND_6[dataset].get(name, {}) for name in names}
    columns = {"accuracy": "Quoted accuracy", "bleu_one": "Quoted BLEU", "wmd": "Quoted WMD"}
    given = [metric for metric in columns if any(metric in row for row in quoted.values())]
    return {
        name: {metric: spread(name, metric) for metric in ("accuracy", "bleu_one", "wmd", "rut")}
        | {columns[metric]: quoted[name].get(metric) for metric in given}
        for name in names
    }


def saved_study(dataset: str = "yelp") -> dict[str, Any]:
    """The caption and the rows of the `full` run's study."""
    return read_scores(f"vae_study/{dataset}")


def saved_vae_scores() -> dict[str, Any]:
    """The figures of the `full` run on Yelp that made the shipped VAE."""
    return read_scores("vae_scores")
