"""AC-MLM training speed on BERT-base: the course's loop against a plain fp32 one, in one run."""

import argparse
import sys
import time
from collections.abc import Callable
from dataclasses import replace

import torch
from transformers import BertForMaskedLM

from sentx_utils import hardware, stages
from sentx_utils.data.corpora import DATASETS, load_corpus
from sentx_utils.data.word_pieces import WordPieces
from sentx_utils.hub import pretrained
from sentx_utils.models.ac_mlm import reconstruction_loss
from sentx_utils.models.infiller import Infiller
from sentx_utils.profiles import PROFILES, Schedule
from sentx_utils.progress import show_notes
from sentx_utils.stages.infilling import Examples
from sentx_utils.training import train

PROFILE = PROFILES["full"]


def plain_loop(examples: Examples, size: int) -> Callable[[int], object]:
    """Every weight, fp32, batches as they come, and the output head at every position."""
    model = pretrained(BertForMaskedLM, PROFILE.bert).to(hardware.device()).train()
    optimizer = torch.optim.Adam(model.parameters(), 2e-5)

    def run(steps: int) -> None:
        for step in range(steps):
            rows = list(range(step * size, (step + 1) * size))
            batch = {name: t.to(hardware.device()) for name, t in examples.own(rows).items()}
            ids = batch["ids"]
            loss = model(
                ids,
                attention_mask=ids != 0,
                token_type_ids=batch["labels"].unsqueeze(1).expand_as(ids),
                labels=torch.full_like(ids, -100).masked_scatter(batch["blanks"], batch["answers"]),
            ).loss
            loss.backward()
            optimizer.step()
            optimizer.zero_grad()
            loss.item()  # waits for a GPU to finish

    return run


def course_loop(examples: Examples, size: int, rank: int | None) -> Callable[[int], object]:
    model = Infiller.from_bert(PROFILE.bert, ["negative", "positive"], rank).model
    return lambda steps: train(
        model,
        reconstruction_loss,
        examples.own,
        examples.lengths[: steps * size],  # the very sentences that the plain loop sees
        Schedule(1, steps, size, 2e-5),
        name="Benchmark",
        mixed_precision=True,
    )


def main(dataset: str, steps: int) -> None:
    run = stages.Run(PROFILE, load_corpus(dataset))
    schedule, masker = replace(PROFILE.ac_mlm, max_steps=steps), stages.masking.maskers(run)[0]
    examples = Examples(run, masker, WordPieces(PROFILE.bert), schedule, "benchmark")
    size = schedule.batch_size
    steps = min(steps, len(examples.lengths) // size)
    loops = {
        "Plain fp32 loop": lambda: plain_loop(examples, size),
        "The course's loop, every weight": lambda: course_loop(examples, size, None),
        "The course's loop, adapters": lambda: course_loop(examples, size, PROFILE.adapter_rank),
    }
    print(f"{hardware.describe()}; {run.corpus.name}, {steps} steps of {size} sentences")
    rates = []
    for name, make in loops.items():
        loop = make()
        loop(1)  # warm-up
        started = time.perf_counter()
        loop(steps)
        rates.append(steps * size / (time.perf_counter() - started))
        print(f"{name}: {rates[-1]:.1f} sentences a second, {rates[-1] / rates[0]:.1f} times")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", choices=DATASETS, default="auto")
    parser.add_argument("--steps", type=int, default=12)
    args = parser.parse_args()
    show_notes(sys.stderr)
    main(args.dataset, args.steps)
