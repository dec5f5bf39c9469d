"""Train what is missing, and score every system of the leaderboard on a whole test set.

Each row is saved as it ends, and a saved row is skipped. Name systems to score them again.
"""

import argparse
import sys
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "benchmark"))  # for the crowd's ratings

import numpy as np
import pandas as pd
from crowd import crowd_ratings

from sentx_utils.data import resumable
from sentx_utils.data.corpora import Corpus, load_corpus
from sentx_utils.data.progress import note, show_notes
from sentx_utils.data.published import CRITERIA, published_outputs
from sentx_utils.errors import require_choice
from sentx_utils.evaluation.judges import InDomainJudge, sentence_vectors
from sentx_utils.evaluation.leaderboard import (
    COPY,
    HUMAN,
    add_row,
    saved_measures,
    saved_rows,
    systems,
    write_scores,
)
from sentx_utils.evaluation.metrics import LOWER_IS_BETTER, gained_words, joint_score
from sentx_utils.methods.masking import train_classifier
from sentx_utils.profiles import PROFILES
from sentx_utils.text import normalize
from sentx_utils.training import Run, hardware

COMPARED = (  # the repeated word is left out, as one sentence has none
    *("accuracy", "accuracy_sst", "accuracy_cnn", "bleu", "bleu_source", "li_bleu"),
    *("wmd", "perplexity", "half"),
)
PROBES = ("I love this game.", "I love this knife.", "This game is fine.", "This knife is fine.")


def beside_the_metrics(dataset: str, ratings: pd.DataFrame) -> pd.DataFrame:
    """The crowd's ratings of the systems, each with what every metric gives that one rewrite."""
    frames = []
    for system, own in ratings[ratings["system"] != HUMAN].groupby("system"):
        measures = saved_measures(dataset, system)
        scores = {
            name: [measures[name].combine(measures[name].counts[row]) for row in own["row"]]
            for name in COMPARED
        }
        frames.append(own.assign(**scores))
    return pd.concat(frames, ignore_index=True)


def correlations(rated: pd.DataFrame) -> dict[str, dict[str, float]]:
    """{metric: {criterion: Spearman's correlation}}, signed so that agreement is positive."""
    matrix = rated[[*COMPARED, *CRITERIA]].corr("spearman").loc[list(COMPARED), list(CRITERIA)]
    matrix.loc[matrix.index.isin(LOWER_IS_BETTER)] *= -1
    return matrix.to_dict("index")


def learned_correlations(corpus: Corpus, rated: pd.DataFrame) -> dict[str, dict[str, float]]:
    """`correlations` for the similarity, the joint score and their rivals, with `success` too."""
    outputs = {system: published_outputs(corpus, system) for system in set(rated["system"])}
    rewrites = [outputs[system][row] for system, row in rated[["system", "row"]].to_numpy()]
    sources = sentence_vectors(corpus.test.sentences)[rated["row"].tolist()]
    frame = rated.assign(similarity=(sources * sentence_vectors(rewrites)).sum(1).tolist())
    losses, tokens = saved_measures(corpus.name, COPY)["perplexity"].counts.T
    bar = np.percentile(np.exp(losses / tokens), 90)  # nine in ten sources count as fluent
    flipped, fluent = frame["accuracy_sst"] > 0, frame["perplexity"] < bar
    frame["joint"] = list(map(joint_score, flipped, frame["similarity"], fluent))
    names, asked = ["accuracy_sst", "bleu_source", "similarity", "joint"], [*CRITERIA, "success"]
    return frame[names + asked].corr("spearman").loc[names, asked].to_dict("index")


def findings(corpus: Corpus) -> dict[str, Any]:
    """What notebook 06 shows of the judge and the crowd. The rated systems' rows must be saved."""
    ratings, judge, test = crowd_ratings(corpus), InDomainJudge(corpus), corpus.test
    rated = beside_the_metrics(corpus.name, ratings)
    outputs = published_outputs(corpus, "Wu fusion AC-MLM-SS")
    gained = gained_words(test.sentences, outputs, corpus.targets(test))
    return {
        "people": ratings.drop(columns="row").groupby("system").mean().to_dict("index"),
        "rewrites": len(rated),
        "correlations": correlations(rated),
        "learned": learned_correlations(corpus, rated),
        "telling words": judge.telling_words(8),
        "probes": dict(zip(PROBES, judge([normalize(text) for text in PROBES]), strict=True)),
        "gained words": {label: dict(gained[label][:2]) for label in corpus.labels},
    }


def main(run: Run, names: list[str]) -> None:
    corpus, dataset = run.corpus, run.corpus.name
    known = systems(run)
    for name in names:
        require_choice("system", name, known)
    todo = names or [name for name in known if name not in saved_rows(dataset)]
    if todo:
        facts = {
            "hardware": hardware.describe(),
            "seed": run.seed,
            "training sentences": len(corpus.train),
            "classifier accuracy": train_classifier(run).accuracy(corpus.dev),
        }
        write_scores(f"leaderboard/{dataset}-run", facts)
    for done, system in enumerate(todo, 1):
        add_row(corpus, system, known[system]())
        note(f"[{done}/{len(todo)}] {system}")
    write_scores(f"findings/{dataset}", findings(corpus))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=("yelp", "amazon"))
    parser.add_argument("systems", nargs="*")
    arguments = parser.parse_args()
    show_notes(sys.stderr)
    corpus = load_corpus(arguments.dataset)
    with resumable("leaderboard", arguments.dataset, arguments.systems) as checkpoints:
        main(Run(PROFILES["full"], corpus, checkpoints=checkpoints), arguments.systems)
