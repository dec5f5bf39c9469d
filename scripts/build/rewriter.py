"""Train the shipped rewriter, in three stages that are kept in WORK and resume after a kill.

The first learns from the model-written lines alone. Its checker then cleans the crowd workers'
pairs, and its rewrites of Yelp give back-translations. The second learns from all of these, and
from model-written flips of real training sentences. The third teaches it to flip one subject alone,
with some of the earlier lessons mixed in so that it does not forget them.
"""

import argparse
import random
import shutil
import sys
from collections.abc import Sequence
from dataclasses import astuple
from pathlib import Path

import torch
from transformers import AutoTokenizer

sys.path.append(str(Path(__file__).parents[1] / "benchmark"))  # which says what is held out

import rewriter_examples as more
from cases import film_flips, held_out

from sentx_utils.data import resumable
from sentx_utils.data.corpora import Corpus, load_corpus
from sentx_utils.data.hub import pretrained
from sentx_utils.data.progress import note, show_notes
from sentx_utils.lessons import tune_memory
from sentx_utils.methods.pairs import (
    crowd_examples,
    overlap,
    plain,
    restaurant_flips,
    written_examples,
)
from sentx_utils.methods.rewriter import (
    SHIPPED_REWRITER,
    Example,
    Rewriter,
    load_rewriter,
    make_batch,
    new_network,
    rewriting_loss,
    save_rewriter,
)
from sentx_utils.profiles import BART_BASE, BART_RANK, Schedule
from sentx_utils.training import fit

FIRST = Schedule(epochs=1, max_steps=None, batch_size=32, learning_rate=1.5e-3)
SECOND = Schedule(epochs=1, max_steps=None, batch_size=32, learning_rate=1e-3)
THIRD = Schedule(epochs=1, max_steps=None, batch_size=32, learning_rate=5e-4)


def some(examples: Sequence[Example], count: int) -> list[Example]:
    return random.Random(0).sample(examples, min(count, len(examples)))


def second_stage_examples(corpus: Corpus, first: Rewriter) -> dict[str, list[Example]]:
    flips = restaurant_flips("train")
    restaurants, films = map(crowd_examples, (flips, film_flips("train")))
    close = [e for e in restaurants if overlap(plain(e.request.text), plain(e.answer)) >= 0.6]
    whole = more.whole_flips(some(close, 1500) + some(films, 1500), first)
    return {
        "model-written lines": some(written_examples(seed=1), 8000),
        "model-written flips of real sentences": more.annotated_examples(),
        "CEBaB and IMDb, whole flips": whole,
        "CEBaB, one subject": more.with_answers_as_they_are(some(close, 2400), 0.4),
        "CEBaB, other subjects": some(more.other_subjects(flips), 2200),
        "Yelp, back-translated": more.back_translated(
            corpus.train.sample(800), first.using(beams=1)
        ),
    }


def third_stage_examples() -> dict[str, list[Example]]:
    return {
        "model-written, one subject": more.subject_examples(),
        "model-written lines": some(written_examples(seed=2), 1200),
        "model-written flips of real sentences": some(more.annotated_examples(), 2400),
    }


def train(rewriter: Rewriter, examples: Sequence[Example], schedule: Schedule, end: Path) -> None:
    """Train `rewriter` from the weights that it has, and save it as `end`."""
    asked = [f"{example.request.text} {example.request.instruction}" for example in examples]
    lengths = [len(rewriter.tokenizer.tokenize(text)) for text in asked]

    def batch_of(rows: list[int]) -> dict[str, torch.Tensor]:
        return make_batch(rewriter.tokenizer, [examples[row] for row in rows])

    with resumable("rewriter", str(end.resolve()), astuple(schedule)) as checkpoints:
        fit(
            rewriter.model,
            rewriting_loss,
            batch_of,
            lengths,
            schedule,
            "Rewriter",
            checkpoints=checkpoints,
        )
        save_rewriter(end, rewriter)


def main(work: Path) -> None:
    corpus = load_corpus("yelp")
    barred = held_out(corpus)
    first, second, third = work / "first", work / "second", work / "third"

    def go_on(start: Path, kinds: dict[str, list[Example]], schedule: Schedule, end: Path) -> None:
        examples = []
        for name, own in kinds.items():
            examples += (kept := more.without(own, barred))
            note(f"{name}: {len(kept):,} examples")
        train(load_rewriter(start, to_train=True), examples, schedule, end)

    if not first.exists():
        torch.manual_seed(0)
        fresh = Rewriter(new_network(BART_BASE, BART_RANK), pretrained(AutoTokenizer, BART_BASE))
        train(fresh, more.without(written_examples(), barred), FIRST, first)
    if not second.exists():
        go_on(first, second_stage_examples(corpus, load_rewriter(first)), SECOND, second)
    if not third.exists():
        go_on(second, third_stage_examples(), THIRD, third)
    shutil.copytree(third, SHIPPED_REWRITER, dirs_exist_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", metavar="WORK", type=Path, help="a folder")
    tune_memory()
    show_notes(sys.stderr)
    main(parser.parse_args().work)
