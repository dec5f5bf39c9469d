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
from pathlib import Path

import torch
from sentx_utils.training.cache import Run

from sentx_utils.data.corpora import load_corpus
from sentx_utils.data.progress import note, show_notes
from sentx_utils.data.real_text import film_flips, restaurant_flips
from sentx_utils.evaluation.benchmark import own_held_out, public_held_out
from sentx_utils.lessons import tune_memory
from sentx_utils.methods.annotated import annotated_examples
from sentx_utils.methods.pairs import Example, read_lines, written_examples
from sentx_utils.methods.rewriter import (
    SHIPPED_REWRITER,
    BartReader,
    Rewriter,
    load_rewriter,
    public_pairs,
    save_rewriter,
    train_rewriter,
    without,
)
from sentx_utils.methods.subjects import subject_examples
from sentx_utils.profiles import BART_BASE, BART_RANK, PROFILES, Schedule

FIRST = Schedule(epochs=1, max_steps=None, batch_size=32, learning_rate=1.5e-3)
SECOND = Schedule(epochs=1, max_steps=None, batch_size=32, learning_rate=1e-3)
THIRD = Schedule(epochs=1, max_steps=None, batch_size=32, learning_rate=5e-4)


def some(examples: Sequence[Example], count: int) -> list[Example]:
    return random.Random(0).sample(examples, min(count, len(examples)))


def second_stage_examples(run: Run, first: Rewriter) -> dict[str, list[Example]]:
    flips = restaurant_flips("train")
    restaurants, films = map(public_pairs.raw_examples, (flips, film_flips("train")))
    close = [e for e in restaurants if public_pairs.overlap(e.request.text, e.answer) >= 0.6]
    whole = public_pairs.whole_flips(some(close, 1500) + some(films, 1500), first.reader)
    return {
        "model-written lines": some(written_examples(read_lines(), seed=1), 8000),
        "model-written flips of real sentences": annotated_examples(),
        "CEBaB and IMDb, whole flips": whole,
        "CEBaB, one subject": public_pairs.with_answers_as_they_are(some(close, 2400), 0.4),
        "CEBaB, other subjects": some(public_pairs.other_subjects(flips), 2200),
        "Yelp, back-translated": public_pairs.back_translated(
            run.corpus.train.sample(800), first.using(beams=1)
        ),
    }


def third_stage_examples() -> dict[str, list[Example]]:
    return {
        "model-written, one subject": subject_examples(),
        "model-written lines": some(written_examples(read_lines(), seed=2), 1200),
        "model-written flips of real sentences": some(annotated_examples(), 2400),
    }


def main(work: Path) -> None:
    run = Run(PROFILES["full"], load_corpus("yelp"))
    held_out = own_held_out(run.corpus) + public_held_out()
    first, second, third = work / "first", work / "second", work / "third"

    def go_on(start: Path, kinds: dict[str, list[Example]], schedule: Schedule, end: Path) -> None:
        examples = []
        for name, own in kinds.items():
            examples += (kept := without(own, held_out))
            note(f"{name}: {len(kept):,} examples")
        reader = load_rewriter(start, to_train=True).reader
        train_rewriter(run, reader, examples, schedule)
        save_rewriter(end, Rewriter(reader))

    if not first.exists():
        torch.manual_seed(0)
        reader = BartReader.from_bart(BART_BASE, BART_RANK)
        train_rewriter(run, reader, without(written_examples(read_lines()), held_out), FIRST)
        save_rewriter(first, Rewriter(reader))
    if not second.exists():
        go_on(first, second_stage_examples(run, load_rewriter(first)), SECOND, second)
    if not third.exists():
        go_on(second, third_stage_examples(), THIRD, third)
    shutil.copytree(third, SHIPPED_REWRITER, dirs_exist_ok=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", metavar="WORK", type=Path, help="a folder")
    tune_memory()
    show_notes(sys.stderr)
    main(parser.parse_args().work)
