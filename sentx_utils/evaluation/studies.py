"""Each method with one thing varied: soft sampling's eta, and the VAE's and the search's parts."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache, partial
from statistics import mean, stdev
from typing import Any

import pandas as pd

from sentx_utils.data import SHIPPED
from sentx_utils.data.published import WEN_TABLES_5_AND_6
from sentx_utils.evaluation.leaderboard import read_scores
from sentx_utils.evaluation.scorer import Scorer, Scores
from sentx_utils.methods import Method, on_raw_text
from sentx_utils.methods.edit_search import EditSearch, explain_with
from sentx_utils.methods.template_vae import (
    WHOLE,
    DecodeWithTemplate,
    Variant,
    annealed_kl,
    free_bits_kl,
    no_kl,
)
from sentx_utils.training import History, Run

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


VAE_ABLATIONS = {
    "Whole method": WHOLE,
    "No template": Variant(without="template"),
    "No content (random z)": Variant(without="content"),
    "No critic": Variant(without="critic"),
    "Eq. 2 as printed": Variant(rescale=False),  # on `paper`, so is the whole method
}
LEXICON_SIZES = {f"{n}% of the lexicon": Variant(lexicon_share=n / 100) for n in (25, 50, 75, 100)}
VARIANTS = VAE_ABLATIONS | LEXICON_SIZES

Study = Mapping[str, Sequence[Scores]]  # variant -> its scores under each seed


def study(run: Run, method_for: Callable[[Run, Variant], Method], scorer: Scorer) -> Study:
    """Train and score every variant. A seed also draws its own critic and part of the lexicon."""

    @cache  # two rows are the whole method
    def score(variant: Variant, seed: int) -> Scores:
        outputs = scorer.rewrite(method_for(replace(run, seed=seed), variant))
        return scorer.brief(outputs) | {"wmd": mean(scorer.distances(outputs))}

    seeds = range(run.seed, run.seed + run.profile.seeds)
    return {name: [score(variant, seed) for seed in seeds] for name, variant in VARIANTS.items()}


KL_PENALTIES = {
    "Annealed KL": annealed_kl,
    "Free bits": free_bits_kl,
    "No KL (Eq. 4 as printed)": no_kl,
}


def use_of_z(decode: DecodeWithTemplate, history: History, scorer: Scorer) -> Scores:
    """How much z holds at the end of training, and what is lost when it is replaced by noise."""
    own, random = (scorer.brief(scorer.rewrite(partial(decode, random_z=x))) for x in (False, True))
    return {
        "KL (nats)": mean(step["kl"] for step in history[-20:]),
        "accuracy": own["accuracy"],
        "Accuracy, random z": random["accuracy"],
        "bleu": own["bleu_one"],
        "BLEU, random z": random["bleu_one"],
    }


def mean_of_seeds(rows: Study) -> dict[str, dict[str, float]]:
    return {name: pd.DataFrame(seeds).mean().to_dict() for name, seeds in rows.items()}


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


ROW = "Shipped edit search"
STRENGTHS = (0.2, 0.35, 0.6, 1.0, 1.6)
SEARCH_ABLATIONS: dict[str, dict[str, Any]] = {
    "Whole method": {},
    "One edit only": {"rounds": 1},
    "Swaps only": {"swaps_only": True},
    "No charge for leftovers": {"leftover": 0.0, "second_opinions": False},
    "No BiLSTM": {"classifier": 0.0},
    "No word pairs": {"pairs": 0.0, "flow": 0.0},
    "No critic in the cost": {"critic": 0.0, "soundness": 0.0},
    "No filler in the price": {"filler": 0.0},
    "With kinship and variety": {"kinship": 12.0, "variety": 3.0},
}


def as_transfer(search: EditSearch) -> Method:
    """`search` as `transfer` would run it."""
    return on_raw_text(lambda texts, to: [found.text for found in explain_with(search, texts, to)])


def ablations(search: EditSearch, scorer: Scorer) -> dict[str, Any]:
    rows = {
        name: scorer.score(scorer.rewrite(as_transfer(search.using(**changes))))
        for name, changes in SEARCH_ABLATIONS.items()
    }
    return {"rows": rows, "caption": scorer.caption}


def curve(search: EditSearch, scorer: Scorer) -> dict[str, Any]:
    rows = {}
    for strength in STRENGTHS:
        outputs = scorer.rewrite(as_transfer(search.using(strength=strength)))
        names = ("accuracy", "bleu", "half")
        rows[f"{strength:g}"] = {name: scorer.measure(name, outputs).value for name in names}
    return {"rows": rows, "caption": scorer.caption}


def saved_search_scores() -> dict[str, Any]:
    return read_scores("search_scores")


def saved_reading() -> dict[str, tuple[str, str]]:
    """{an everyday review: the shipped model's rewrite, and a model-labelled verdict on it}"""
    lines = (SHIPPED / "everyday_rewrites.tsv").read_text(encoding="utf-8").splitlines()
    return {text: (new, verdict) for text, new, verdict in (x.split("\t") for x in lines[1:])}
