"""AC-MLM training on BERT-base: each loop gets the same time, and is then scored on dev."""

import argparse
import os
import sys
from collections.abc import Callable
from functools import partial
from typing import Any

import torch
from timing import timed
from transformers import BertForMaskedLM

from sentx_utils.data.corpora import DATASETS, LABELS, load_corpus
from sentx_utils.data.hub import pretrained
from sentx_utils.data.progress import note, show_notes
from sentx_utils.data.vocabulary import WordPieces
from sentx_utils.evaluation.leaderboard import update_scores
from sentx_utils.evaluation.scorer import Scorer
from sentx_utils.lessons import tune_memory
from sentx_utils.methods.mask_and_infill import (
    ACMLM,
    ACMLMReader,
    Examples,
    MaskAndInfill,
    reconstruction_loss,
)
from sentx_utils.methods.masking import AttentionMasker, fusion_masker, train_classifier
from sentx_utils.profiles import PROFILES, Schedule
from sentx_utils.training import Run, fit, hardware

PROFILE = PROFILES["full"]


Loop = Callable[[int], object]  # trains for that many steps
EVERY_WEIGHT_RATE = 1e-4  # the paper's 2e-5 is meant for ten epochs, and would handicap a short run


def plain_loop(examples: Examples, size: int) -> tuple[ACMLMReader, Loop]:
    """Every weight, fp32, batches as they come, and the output head at every position."""
    model = pretrained(BertForMaskedLM, PROFILE.bert).to(hardware.device())
    infiller = ACMLMReader(ACMLM(model, len(LABELS)), examples.pieces, list(LABELS))  # same weights
    optimizer = torch.optim.Adam(model.parameters(), EVERY_WEIGHT_RATE)

    def run(steps: int) -> None:
        model.train()
        for step in range(steps):
            rows = [i % len(examples.lengths) for i in range(step * size, (step + 1) * size)]
            batch = hardware.to_device(examples.own(rows))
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
        model.eval()

    return infiller, run


def course_loop(
    examples: Examples, size: int, rank: int | None, precision: str
) -> tuple[ACMLMReader, Loop]:
    infiller = ACMLMReader.from_bert(PROFILE.bert, LABELS, rank)
    rate = PROFILE.ac_mlm.learning_rate if rank else EVERY_WEIGHT_RATE

    def run(steps: int) -> None:
        lengths = examples.lengths[: steps * size]  # the sentences that the plain loop would see
        schedule, usual = Schedule(steps, steps, size, rate), hardware.precision()
        os.environ["SENTX_PRECISION"] = precision
        fit(infiller.model, reconstruction_loss, examples.own, lengths, schedule, "Benchmark")
        os.environ["SENTX_PRECISION"] = usual  # every loop's model is scored alike

    return infiller, run


def main(dataset: str, budget: float, trial: int) -> dict[str, Any]:
    run = Run(PROFILE, load_corpus(dataset))
    classifier, size = train_classifier(run), PROFILES["quick"].ac_mlm.batch_size
    fusion = fusion_masker(run.corpus, classifier)
    attention = AttentionMasker(classifier, PROFILE.attention_bar)
    examples = Examples(run, fusion, WordPieces(PROFILE.bert), PROFILE.ac_mlm, "benchmark")
    scorer, rank = Scorer(run.corpus, "dev", 200), PROFILE.adapter_rank
    loops = {"Plain `transformers` loop, fp32": partial(plain_loop, examples, size)}
    for precision in dict.fromkeys(("fp32", hardware.precision())):
        ours = partial(course_loop, examples, size, precision=precision)
        loops[f"The course's loop, every weight, {precision}"] = partial(ours, None)
        loops[f"The course's loop, adapters, {precision}"] = partial(ours, rank)
    rows, rates = {}, []
    for name, make in loops.items():
        torch.manual_seed(0)
        loop = make()[1]
        loop(1)  # warm-up
        steps = max(1, round(budget * trial / timed(partial(loop, trial))[1]))
        infiller, loop = make()
        _, seconds = timed(partial(loop, steps))
        rates.append(steps * size / seconds)
        scores = scorer.brief(scorer.rewrite(MaskAndInfill(attention, infiller)))
        rows[name] = {
            "sentences a second": rates[-1],
            "ratio": rates[-1] / rates[0],
            "seconds": round(seconds),
            "accuracy": scores["accuracy"],
            "bleu_source": scores["bleu_one"],
        }
        note(f"{name}: {rows[name]}")
    caption = f"Batches of {size}, then scored on {scorer.caption}; {hardware.describe()}"
    return {"rows": rows, "caption": caption}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", choices=DATASETS, default="auto")
    parser.add_argument("--seconds", type=float, default=90, help="for each loop")
    parser.add_argument("--steps", type=int, default=6, help="of the trial that sizes each run")
    parser.add_argument("--save", action="store_true", help="as the figures of the docs")
    args = parser.parse_args()
    tune_memory()
    show_notes(sys.stderr)
    table = main(args.dataset, args.seconds, args.steps)
    if args.save:
        update_scores("speed", "training", table)
