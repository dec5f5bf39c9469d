"""Train and score the VAE's ablations, lexicon sizes and KL penalties with the `full` profile.

The scores are saved as each seed ends, and every model is cached in SENTX_HOME.
"""

import argparse
import sys
from dataclasses import replace

from sentx_utils.training.cache import Run
from vae_pool import train_all

from sentx_utils.data.corpora import load_corpus
from sentx_utils.data.progress import note, show_notes
from sentx_utils.evaluation.leaderboard import update_scores, write_scores
from sentx_utils.evaluation.scorer import Scorer
from sentx_utils.evaluation.studies import KL_PENALTIES, VARIANTS, study, use_of_z
from sentx_utils.methods.template_vae import (
    Variant,
    train_decoder,
    train_vae,
    train_word_cnn,
    word_vectors,
)
from sentx_utils.profiles import PROFILES


def main(dataset: str, seeds: int) -> None:
    corpus = load_corpus(dataset)
    scorer, profile = Scorer(corpus, "test"), replace(PROFILES["full"], seeds=1)
    rows: dict[str, list[object]] = {name: [] for name in VARIANTS}
    for seed in range(seeds):
        run = Run(profile, corpus, seed)
        train_all([(run, variant) for variant in dict.fromkeys(VARIANTS.values())])
        for name, scores in study(run, train_decoder, scorer).items():
            rows[name] += scores
        count = f"{seed + 1} seeds" if seed else "1 seed"
        caption = f"{dataset.title()}, {len(corpus.test):,} test sentences; {count}"
        write_scores(f"vae_study/{dataset}", {"caption": caption, "rows": rows})
        note(f"Saved {count}")


def latent(dataset: str, seeds: int) -> None:
    corpus = load_corpus(dataset)
    scorer = Scorer(corpus, "test")
    rows: dict[str, list[object]] = {name: [] for name in KL_PENALTIES}
    for seed in range(seeds):
        run = Run(PROFILES["full"], corpus, seed)
        vectors = word_vectors(run)
        classifier = train_word_cnn(run, vectors)
        for name, penalty in KL_PENALTIES.items():
            trained = train_vae(run, vectors, classifier, Variant(kl_penalty=penalty))
            rows[name].append(use_of_z(trained.model, trained.history, scorer))
        caption = f"{scorer.caption.split(';')[0]}; BLEU against 1 reference; seeds: {seed + 1}"
        update_scores("vae_study/latent", dataset, {"caption": caption, "rows": rows})


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=("yelp", "amazon"))
    parser.add_argument("--seeds", type=int, default=PROFILES["full"].seeds)
    parser.add_argument("--latent", action="store_true", help="the KL penalties, not the rest")
    arguments = parser.parse_args()
    show_notes(sys.stderr)
    build = latent if arguments.latent else main
    build(arguments.dataset, arguments.seeds)
