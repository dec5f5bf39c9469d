"""The rewriter's own drafts, as a large model corrected them.

A row of `corrections.tsv` has a real text's hash, its target, any subject, and its round: each
round was drafted by a model that had learnt from those before. Then come the edits that make the
draft, and the model-written edits that mend it, both as in `review_flips.tsv`. A draft with no
mends was acceptable. The corrector was asked to mend every fault, and to keep the draft's wording
wherever it was sound.
"""

import json
import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from review_flips import reviews
from rewriter_examples import HERE, Edit, applied, rows_of, training_sentences
from torch import Tensor

from sentx_utils.methods.rewriter import Example, Request, edit_marks, make_batch

CORRECTIONS = HERE / "corrections.tsv"
ACCEPTED = 0.5  # the share of the acceptable drafts that it learns from, as they teach less
MENDING = 2.0  # what a piece that starts a mend adds to its weight in the loss


@dataclass(frozen=True)
class Correction(Example):
    draft: str = ""


def drafts() -> list[tuple[Request, str, list[Edit]]]:
    """For each row: what was asked, the draft, and its mends."""
    texts, found = reviews() | training_sentences(), []
    for row in rows_of(CORRECTIONS):
        request = Request(applied(texts[row["text"]], []), row["to"], row["about"])
        draft = applied(request.text, json.loads(row["draft"]))
        found.append((request, draft, json.loads(row["mends"])))
    return found


def corrections() -> list[Correction]:
    rng = random.Random(0)
    return [
        Correction(request, wrong=True, answer=applied(draft, mends), draft=draft)
        for request, draft, mends in drafts()
        if mends or rng.random() < ACCEPTED
    ]


def second_look(request: Request, draft: str, mends: Sequence[Edit]) -> list[Example]:
    """The draft as a text to check and mend. It is broken if a word of its own had to go."""
    mended = applied(draft, mends)
    gone = {word for start, end, _ in mends for word in draft.split()[start:end]}
    broken = bool(gone - set(request.text.split()))
    faulty = Example(replace(request, text=draft), wrong=True, answer=mended, broken=broken)
    return [faulty] * bool(mends) + [Example(replace(request, text=mended), wrong=False)]


def stressing_mends(tokenizer: Any, examples: Sequence[Example]) -> dict[str, Tensor]:
    """A batch in which the pieces where a draft went astray weigh most.

    A slip has many possible mends, so with even weights it would stay the likeliest single piece.
    """
    batch = make_batch(tokenizer, examples)
    for row, example in enumerate(examples):
        if isinstance(example, Correction):
            draft, answer = tokenizer([example.draft, example.answer]).input_ids
            batch["starts"][row, : len(answer)] += MENDING * edit_marks(draft, answer)[1]
    return batch
