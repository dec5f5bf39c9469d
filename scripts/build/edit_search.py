"""Train the shipped edit search with the `full` profile on Yelp, and measure it.

Training carries on after a kill. Name parts to redo only those; each is saved as it ends.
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

from sentx_utils.data import resumable
from sentx_utils.data.corpora import Corpus, load_corpus
from sentx_utils.data.progress import show_notes
from sentx_utils.errors import require_choice
from sentx_utils.evaluation.leaderboard import add_row, update_scores
from sentx_utils.evaluation.scorer import Scorer
from sentx_utils.lessons import tune_memory
from sentx_utils.methods import REGISTRY, Method, on_raw_text
from sentx_utils.methods.edit_search import EditSearch, explain_with
from sentx_utils.methods.edit_search.train import (
    SHIPPED_SEARCH,
    load_search,
    save_search,
    train_advisers,
)
from sentx_utils.methods.mask_and_infill import MaskAndInfillFolder
from sentx_utils.profiles import PROFILES
from sentx_utils.training import Run, hardware

PARTS = ("model", "yelp", "amazon", "curve", "ablations", "speed")
DEV_SENTENCES, CURVE_SENTENCES = 200, 400
ROW = REGISTRY["edit-search"].row
STRENGTHS = (0.2, 0.35, 0.6, 1.0, 1.6)
ABLATIONS: dict[str, dict[str, Any]] = {  # saved beside their scores, for notebook 07 to rerun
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


def train(yelp: Corpus) -> None:
    """On from the shipped AC-MLM, and with its classifier."""
    shipped, profile = MaskAndInfillFolder(), PROFILES["full"]
    with resumable("shipped edit search", yelp.digest) as checkpoints:
        run = Run(profile, yelp, checkpoints=checkpoints)
        advisers = train_advisers(run, shipped.infiller("ac-mlm"), shipped.classifier)
        with tempfile.TemporaryDirectory() as scratch:
            save_search(Path(scratch, "model"), EditSearch(advisers))
            shutil.copytree(Path(scratch, "model"), SHIPPED_SEARCH, dirs_exist_ok=True)


def as_transfer(search: EditSearch) -> Method:
    """`search` as `transfer` would run it."""
    return on_raw_text(lambda texts, to: [found.text for found in explain_with(search, texts, to)])


def study(
    search: EditSearch, scorer: Scorer, settings: dict[str, dict[str, Any]]
) -> dict[str, Any]:
    """The scores under each of {a row's name: the settings that it changes}."""
    rows = {
        name: scorer.score(scorer.rewrite(as_transfer(search.using(**changes))))
        for name, changes in settings.items()
    }
    return {"rows": rows, "caption": scorer.caption, "settings": settings}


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
        train(yelp)
    search = remembering(load_search())
    for part in parts:
        if part in ("yelp", "amazon"):
            corpus = load_corpus(part)
            outputs = Scorer(corpus, "test").rewrite(as_transfer(search))
            add_row(corpus, ROW, list(map(" ".join, outputs)))
        elif part == "curve":
            settings = {f"{strength:g}": {"strength": strength} for strength in STRENGTHS}
            table = study(search, Scorer(yelp, "test", CURVE_SENTENCES), settings)
            for name, row in table["rows"].items():
                table["rows"][name] = {key: row[key] for key in ("accuracy", "bleu", "half")}
            update_scores("search_scores", part, table)
        elif part == "ablations":
            table = study(search, Scorer(yelp, "dev", DEV_SENTENCES), ABLATIONS)
            update_scores("search_scores", part, table)
        elif part == "speed":
            update_scores("search_scores", part, speed(yelp))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(PARTS)}")
    tune_memory()
    show_notes(sys.stderr)
    main(parser.parse_args().parts or PARTS)
