"""Score the anchors, the published systems and the shipped models on a whole test set.

Each row is saved as it ends, and a saved row is skipped. Name systems to score them again.
"""

import argparse
import multiprocessing
import os
import sys
from collections.abc import Callable
from functools import cache, partial
from typing import Any

import torch

from sentx_utils import hardware, stages
from sentx_utils.data.corpora import Corpus, load_corpus
from sentx_utils.data.published import published_lines, published_systems
from sentx_utils.errors import require_choice
from sentx_utils.evaluation.leaderboard import save_row, saved_rows
from sentx_utils.evaluation.report import NEED_A_REFERENCE, measures, report
from sentx_utils.masking.frequency import FrequencyMasker
from sentx_utils.methods import Method
from sentx_utils.methods.baselines import RetrieveOnly, TemplateBased
from sentx_utils.methods.model_folder import ModelFolder
from sentx_utils.methods.retrieval import Retriever
from sentx_utils.methods.vae_folder import VAEFolder
from sentx_utils.profiles import PROFILES
from sentx_utils.progress import note, show_notes

corpus_called = cache(load_corpus)


def retriever(corpus: Corpus) -> Retriever:
    markers = stages.masking.markers(stages.Run(PROFILES["full"], corpus))
    return Retriever(corpus.train, FrequencyMasker(markers))


def systems(corpus: Corpus) -> dict[str, Callable[[], list[str]]]:
    """{row: a function that gives its outputs}"""
    test = corpus.test
    methods: dict[str, Callable[[], Method]] = {
        "Copy the input": lambda: lambda sentences, *_: list(sentences),
        "Human": lambda: lambda *_: [group[0] for group in test.references],
        "Our RetrieveOnly": lambda: RetrieveOnly(retriever(corpus)),
        "Our TemplateBased": lambda: TemplateBased(retriever(corpus)),
    }
    if corpus.name == "yelp":
        methods |= {
            "Shipped AC-MLM": lambda: ModelFolder().method("ac-mlm"),
            "Shipped AC-MLM-SS": lambda: ModelFolder().method("ac-mlm-ss"),
            "Shipped VAE, the paper's decoding": lambda: VAEFolder().decode,
            "Shipped VAE, lightest touch": lambda: VAEFolder().method,
        }

    def rewrite(make: Callable[[], Method]) -> list[str]:
        return list(map(" ".join, make()(test.sentences, test.labels, corpus.targets(test))))

    return {name: partial(rewrite, make) for name, make in methods.items()} | {
        name: partial(published_lines, corpus, name) for name in published_systems(corpus)
    }


def score(dataset: str, system: str) -> tuple[str, dict[str, Any], dict[str, Any]]:
    torch.set_num_threads(1)  # one process for each core is faster than one for all
    corpus = corpus_called(dataset)
    found = measures(corpus, systems(corpus)[system]())
    if system == "Human":  # it is the first reference
        found = {name: value for name, value in found.items() if name not in NEED_A_REFERENCE}
    return system, report(corpus, found), {name: value.counts for name, value in found.items()}


def main(dataset: str, names: list[str]) -> None:
    known = systems(corpus_called(dataset))
    for name in names:
        require_choice("system", name, known)
    todo = names or [name for name in known if name not in saved_rows(dataset)]
    processes = min(os.cpu_count() or 1, 4) if hardware.device().type == "cpu" else 1
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        for done, row in enumerate(pool.imap(partial(score, dataset), todo), 1):
            save_row(*row)
            note(f"[{done}/{len(todo)}] {row[0]}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", choices=("yelp", "amazon"))
    parser.add_argument("systems", nargs="*")
    arguments = parser.parse_args()
    show_notes(sys.stderr)
    main(arguments.dataset, arguments.systems)
