"""Train the shipped edit search with the `full` profile on Yelp, and measure it.

Training is cached in SENTX_HOME. Name parts to redo only those; each is saved as it ends.
"""

import argparse
import shutil
import sys
import tempfile
from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from pathlib import Path
from timeit import timeit
from typing import Any

import torch
from sentx_utils.training.cache import Run

from sentx_utils.data.corpora import Corpus, load_corpus
from sentx_utils.data.progress import show_notes
from sentx_utils.errors import require_choice
from sentx_utils.evaluation.leaderboard import add_row, update_scores
from sentx_utils.evaluation.scorer import Scorer
from sentx_utils.evaluation.studies import ROW, ablations, as_transfer, curve
from sentx_utils.lessons import tune_memory
from sentx_utils.methods.edit_search import EditSearch
from sentx_utils.methods.edit_search.train import (
    SHIPPED_SEARCH,
    load_search,
    save_search,
    starting_point,
    train_advisers,
)
from sentx_utils.profiles import PROFILES
from sentx_utils.training import hardware

PARTS = ("model", "yelp", "amazon", "curve", "ablations", "speed")
DEV_SENTENCES, CURVE_SENTENCES = 200, 400


def remembering(search: EditSearch) -> EditSearch:
    """The same search, but BERT answers each question once: the variants ask much the same."""
    filler, critic = search.advisers.filler, search.advisers.critic
    memory: dict[str, Any] = {}

    def once(questions: Sequence[Any], ask: Callable[[list[Any]], Any]) -> list[Any]:
        new = {repr(q): q for q in questions if repr(q) not in memory}
        memory.update(zip(new, ask(list(new.values())), strict=True))
        return [memory[repr(q)] for q in questions]

    def fill(questions: Sequence[Any], labels: Sequence[str], k: int) -> list[Any]:
        pairs = list(zip(questions, labels, strict=True))
        return once(pairs, lambda new: filler.fill([q for q, _ in new], [a for _, a in new], k))

    def read(sentences: Sequence[Any]) -> Any:
        rows = once(sentences, lambda new: zip(*critic.read(new), strict=True))
        return tuple(map(torch.stack, zip(*rows, strict=True))) or critic.read([])

    twins: list[Any] = [copy(filler), copy(critic)]
    twins[0].fill, twins[1].read = fill, read
    return replace(search, advisers=replace(search.advisers, filler=twins[0], critic=twins[1]))


def speed(corpus: Corpus) -> dict[str, Any]:
    """The search's time as a multiple of one batched pass over the same sentences, unaided."""
    search, dev = load_search(), corpus.dev.sample(DEV_SENTENCES)

    one = sorted(
        timeit(lambda: search.advisers.critic.read(dev.sentences), number=1) for _ in range(3)
    )[1]
    whole = timeit(lambda: search(dev.sentences, dev.labels, corpus.targets(dev)), number=1)
    row = {"sentences a second": len(dev) / whole, "BERT passes a sentence": whole / one}
    return {"caption": f"{len(dev)} Yelp dev sentences; {hardware.describe()}", "rows": {ROW: row}}


def main(parts: Sequence[str]) -> None:
    for part in parts:
        require_choice("part", part, PARTS)
    yelp = load_corpus("yelp")
    if "model" in parts:
        run = Run(PROFILES["full"], yelp)
        search = EditSearch(train_advisers(run, starting_point(run)))
        with tempfile.TemporaryDirectory() as scratch:
            save_search(Path(scratch, "model"), run.profile, search)
            shutil.copytree(Path(scratch, "model"), SHIPPED_SEARCH, dirs_exist_ok=True)
    search = remembering(load_search())
    for part in parts:
        if part in ("yelp", "amazon"):
            corpus = load_corpus(part)
            outputs = Scorer(corpus, "test").rewrite(as_transfer(search))
            add_row(corpus, ROW, list(map(" ".join, outputs)))
        elif part == "curve":
            update_scores(
                "search_scores", part, curve(search, Scorer(yelp, "test", CURVE_SENTENCES))
            )
        elif part == "ablations":
            update_scores(
                "search_scores", part, ablations(search, Scorer(yelp, "dev", DEV_SENTENCES))
            )
        elif part == "speed":
            update_scores("search_scores", part, speed(yelp))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(PARTS)}")
    tune_memory()
    show_notes(sys.stderr)
    main(parser.parse_args().parts or PARTS)
