"""Train the shipped rewriter, in five stages that are kept in WORK and resume after a kill.

The first learns mostly from sentences, which are cheap and dense in edits. The second learns mostly
from whole reviews, and leaves snapshots. The third fits the checker alone. In the fourth, the
decoder learns from corrections of its own drafts. In the fifth, it reads those drafts, to check and
mend them. `ship_rewriter.py` does the rest. On a CPU, start one process for each core, as
docs/development.md shows.
"""

import argparse
import math
import random
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import astuple, replace
from itertools import chain
from pathlib import Path
from typing import Any

import torch
from transformers import AutoTokenizer

sys.path.append(str(Path(__file__).parents[1] / "benchmark"))  # which says what is held out

import rewriter_examples as more
from cases import held_out
from checker import encoded, fitted
from corrections import corrections, drafts, second_look, stressing_mends
from eight_bits import use_eight_bits
from review_flips import (
    HELD_OUT,
    consequence_examples,
    judged_examples,
    review_examples,
    review_flips,
)

from sentx_utils.data import resumable
from sentx_utils.data.corpora import load_corpus
from sentx_utils.data.hub import pretrained
from sentx_utils.data.progress import note, show_notes
from sentx_utils.methods.pairs import written_examples
from sentx_utils.methods.rewriter import (
    PADDING,
    CheckedBart,
    Example,
    Rewriter,
    load_rewriter,
    make_batch,
    new_network,
    rewriting_loss,
    save_rewriter,
)
from sentx_utils.profiles import BART_LARGE, BART_RANK, Schedule
from sentx_utils.training import fit, hardware

SENTENCES = Schedule(epochs=1, max_steps=None, batch_size=32, learning_rate=1e-3)
REVIEWS = Schedule(epochs=1, max_steps=600, batch_size=20, learning_rate=7e-4)
CORRECTING = Schedule(epochs=2, max_steps=600, batch_size=16, learning_rate=5e-4)
MENDING = Schedule(epochs=1, max_steps=None, batch_size=24, learning_rate=5e-4)
COMMONEST = 4000  # new pieces, which stay in the softmax of every training step
EARLY = 600  # whole reviews that the first stage takes
POINTS = (0.0, 0.275, 0.55)  # of the learning curve, as shares of the steps


def part(examples: Sequence[Example], start: int, end: int | None) -> list[Example]:
    """A slice of them, shuffled always alike, so that the stages share no example."""
    return random.Random(0).sample(examples, len(examples))[start:end]


def sentence_stage() -> dict[str, list[Example]]:
    early = review_flips()[HELD_OUT : HELD_OUT + EARLY]
    return {
        "flips of real sentences": part(more.annotated_examples(), 0, 6500),
        "lines": part(written_examples(), 0, 2500),
        "lines, one subject": part(more.subject_examples(), 0, 2000),
        "consequences": consequence_examples(),
        "flips of whole reviews": [flip.example() for flip in early],
    }


def review_stage() -> dict[str, list[Example]]:
    lines = part(written_examples(), 2500, None)
    facts = [e for e in lines[700:] if not (e.wrong or e.broken or e.request.about)]
    return {
        "flips of whole reviews": review_examples(review_flips()[HELD_OUT + EARLY :]),
        "judged flips": judged_examples(),
        "flips of real sentences": part(more.annotated_examples(), 6500, 8800),
        "real sentences, one subject": more.real_subject_examples(),
        "lines": lines[:700],
        "lines, one subject": part(more.subject_examples(), 2000, None),
        "consequences": consequence_examples(),
        "copies": [replace(e, answer=e.request.text) for e in facts[:300]],
    }


def checker_stage() -> dict[str, list[Example]]:
    sentences = written_examples(seed=1) + more.annotated_examples()
    flips = review_flips()[HELD_OUT:]
    return {
        "broken sentences": part([e for e in sentences if e.broken], 0, 600),
        "sound sentences": part([e for e in sentences if not e.broken], 0, 1700),
        "facts and quiet opinions": more.leaning_examples(),
        "half flips": part(more.half_flipped_lines(), 0, 400),
        "consequences": list(dict.fromkeys(consequence_examples())),
        "real sentences, one subject": part(more.real_subject_examples(), 0, 250),
        "judged flips": part(judged_examples(), 0, 350),
        "flips of whole reviews": part(review_examples(flips[::20]), 0, 350),
    }


def correction_stage() -> dict[str, list[Example]]:
    """With a few of the earlier examples, lest it forget them."""

    def some(examples: Sequence[Example], count: int) -> list[Example]:
        return part([e for e in examples if e.answer], 0, count)

    return {
        "corrections": [*corrections()],
        "real sentences, one subject": some(more.real_subject_examples(), 350),
        "lines, one subject": some(more.subject_examples(), 200),
        "lines": some(written_examples(), 200),
        "consequences": some(consequence_examples(), 200),
    }


def mending_stage() -> dict[str, list[Example]]:
    looks = [example for row in drafts() for example in second_look(*row)]
    return {
        "drafts to mend": [e for e in looks if e.wrong],
        "sound drafts": part([e for e in looks if not e.wrong], 0, 5500),
        "the fourth stage's": part([*chain(*correction_stage().values())], 0, 2500),
        "the checker's": part([*chain(*checker_stage().values())], 0, 2500),
    }


def upper_half(folder: Path) -> Rewriter:
    """The encoder's lower half learns no more, which saves a tenth of the time."""
    rewriter = load_rewriter(folder, to_train=True)
    middle = rewriter.model.bart.model.encoder.layers[6]
    middle.register_forward_pre_hook(lambda _, inputs: (inputs[0].detach(), *inputs[1:]))
    return rewriter


def together() -> None:
    """Wait for the other processes."""
    if hardware.processes()[1] > 1:
        torch.distributed.barrier()


def train(rewriter: Rewriter, examples: Sequence[Example], schedule: Schedule, end: Path) -> None:
    """Train `rewriter` from the weights that it has. Save it as `end`, and on the way beside that.

    A step's softmax is over the batch's own pieces and the commonest new ones, and not all 50,000.
    """
    model, tokenizer, head = rewriter.model, rewriter.tokenizer, rewriter.model.bart.lm_head
    read = tokenizer([e.request.text for e in examples]).input_ids
    written = tokenizer([e.answer for e in examples]).input_ids
    new = Counter(p for a, b in zip(read, written, strict=True) for p in set(b) - set(a))
    always = torch.tensor([0, PADDING, *(piece for piece, _ in new.most_common(COMMONEST))])
    steps = schedule.max_steps or math.ceil(len(examples) / schedule.batch_size)
    points = POINTS if schedule == REVIEWS else ()
    stops = {round(share * steps): end.with_name(f"{end.name}-{share}") for share in points}

    def save(folder: Path | None) -> None:
        if folder and not folder.exists() and hardware.processes()[0] == 0:
            save_rewriter(folder, rewriter)

    def batch_of(rows: list[int]) -> dict[str, torch.Tensor]:
        batch = stressing_mends(tokenizer, [examples[row] for row in rows])
        scored = torch.cat([always, batch["ids"].flatten(), batch["answers"].flatten()]).unique()
        return batch | {"scored": scored, "answers": torch.searchsorted(scored, batch["answers"])}

    def loss(model: CheckedBart, batch: dict[str, Any]) -> dict[str, torch.Tensor]:
        save(stops.get(batch["step"]))
        scored = head.weight[batch["scored"]]
        model.bart.lm_head.weight = torch.nn.Parameter(scored, requires_grad=False)
        return rewriting_loss(model, batch)

    if hardware.device().type == "cpu" and hardware.precision() == "fp32":
        typical = [e for e in part(examples, 0, None) if 100 < len(e.answer) < 130][:24]
        use_eight_bits(model, lambda: rewriting_loss(model, make_batch(tokenizer, typical)))
    model.bart.lm_head = torch.nn.Linear(head.in_features, 1, bias=False).requires_grad_(False)
    # Rows with an answer sort together, so that each process gets as many of them.
    lengths = [2 * max(len(a), len(b)) + (len(b) > 2) for a, b in zip(read, written, strict=True)]
    with resumable("rewriter", str(end.resolve()), astuple(schedule)) as checkpoints:
        fit(model, loss, batch_of, lengths, schedule, "Rewriter", checkpoints=checkpoints)
        save(end)
        together()


def main(work: Path) -> None:
    barred = held_out(load_corpus("yelp"))

    def examples_of(kinds: dict[str, list[Example]]) -> list[Example]:
        kept = {name: more.without(own, barred) for name, own in kinds.items()}
        note(", ".join(f"{name}: {len(own):,}" for name, own in kept.items()))
        return [example for own in kept.values() for example in own]

    if not (work / "sentences").exists():
        torch.manual_seed(0)
        fresh = Rewriter(new_network(BART_LARGE, BART_RANK), pretrained(AutoTokenizer, BART_LARGE))
        train(fresh, examples_of(sentence_stage()), SENTENCES, work / "sentences")
    if not (work / "reviews").exists():
        train(
            upper_half(work / "sentences"), examples_of(review_stage()), REVIEWS, work / "reviews"
        )
    if not (work / "checked").exists() and hardware.processes()[0] == 0:
        rewriter = load_rewriter(work / "reviews", to_train=True)
        rows, checker = encoded(rewriter, examples_of(checker_stage())), rewriter.model.checker
        checker.load_state_dict(fitted(checker, rows))
        save_rewriter(work / "checked", rewriter)
    together()
    if not (work / "corrected").exists():
        rewriter = load_rewriter(work / "checked", to_train=True)
        # No gradient reaches the encoder or the checker, so their verdicts stay as they are.
        vars(rewriter.model)["read"] = torch.no_grad()(rewriter.model.read)
        train(rewriter, examples_of(correction_stage()), CORRECTING, work / "corrected")
    if not (work / "mending").exists():
        rewriter = upper_half(work / "corrected")
        train(rewriter, examples_of(mending_stage()), MENDING, work / "mending")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", metavar="WORK", type=Path, help="a folder")
    if hardware.processes()[0] == 0:
        show_notes(sys.stderr)
    main(parser.parse_args().work)
