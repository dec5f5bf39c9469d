"""Train what is missing, and score every system of the leaderboard on a whole test set.

Each row is saved as it ends, and a saved row is skipped. Name systems to score them again.
"""

import argparse
import sys

from sentx_utils.training.cache import Run

from sentx_utils.data.corpora import load_corpus
from sentx_utils.data.progress import note, show_notes
from sentx_utils.errors import require_choice
from sentx_utils.evaluation.leaderboard import (
    add_row,
    saved_rows,
    systems,
    write_scores,
)
from sentx_utils.evaluation.ratings import findings
from sentx_utils.methods.masking import train_classifier
from sentx_utils.profiles import PROFILES
from sentx_utils.training import hardware


def main(dataset: str, names: list[str]) -> None:
    corpus = load_corpus(dataset)
    run = Run(PROFILES["full"], corpus)
    known = systems(run)
    for name in names:
        require_choice("system", name, known)
    todo = names or [name for name in known if name not in saved_rows(dataset)]
    if todo:
        facts = {
            "hardware": hardware.describe(),
            "seed": run.seed,
            "training sentences": len(corpus.train),
            "classifier accuracy": train_classifier(run).model.accuracy(corpus.dev),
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
    main(arguments.dataset, arguments.systems)
