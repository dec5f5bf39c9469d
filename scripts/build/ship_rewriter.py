"""Ship the model that `rewriter.py` left in WORK, with its confidence and its curve.

`rewriter_verdicts.tsv` has model-labelled verdicts on its rewrites of the benchmark's dev part,
each with the three signs that the confidence weighs.
"""

import argparse
import shutil
import sys
from pathlib import Path

import pandas as pd
import torch
from torch.nn import functional as F

sys.path.append(str(Path(__file__).parents[1] / "benchmark"))

from review_flips import HELD_OUT, review_flips
from rewriter import POINTS, REVIEWS

from sentx_utils.evaluation.leaderboard import write_scores
from sentx_utils.methods.rewriter import (
    PADDING,
    SHIPPED_REWRITER,
    Example,
    load_rewriter,
    make_batch,
    save_rewriter,
)
from sentx_utils.training import batches_by_length, hardware

VERDICTS = Path(__file__).with_name("rewriter_verdicts.tsv")
SETTINGS = {  # chosen on dev
    "passage": 450,
    "bar": 0.75,
    "subject_bar": 0.85,
    "push": 2.0,
    "sure": 0.3,
    "likelihood": 0.1,
}


def fitted_trust(verdicts: pd.DataFrame) -> list[float]:
    """The weights, all positive, under which the confidence makes these verdicts likeliest."""
    signs = torch.tensor(verdicts[["flipped", "sound", "log_p"]].to_numpy())
    accepted = torch.tensor(verdicts["acceptable"].to_numpy(), dtype=signs.dtype)
    logs = torch.full((3,), -1.0, dtype=signs.dtype, requires_grad=True)
    optimiser = torch.optim.Adam([logs], lr=0.05)
    for _ in range(500):
        optimiser.zero_grad()
        F.binary_cross_entropy((signs @ logs.exp()).exp(), accepted).backward()
        optimiser.step()
    return [round(weight, 3) for weight in logs.exp().tolist()]


@torch.no_grad()
def point(folder: Path, examples: list[Example]) -> dict[str, float]:
    """By teacher forcing: the loss, and how often an edit starts with the likeliest piece."""
    rewriter, sums = load_rewriter(folder), torch.zeros(4)
    for rows in batches_by_length([len(e.answer) for e in examples], 8, folder.name):
        batch = hardware.to_device(make_batch(rewriter.tokenizer, [examples[row] for row in rows]))
        states, _ = rewriter.model.read(batch["ids"])
        logs = rewriter.model.write(batch["ids"], states, batch["so_far"]).log_softmax(2)
        real, starts = batch["answers"] != PADDING, batch["starts"].bool()
        losses = -logs.gather(2, batch["answers"].unsqueeze(2)).squeeze(2)
        right = logs.argmax(2) == batch["answers"]
        sums += torch.stack(
            [losses[real].sum(), real.sum(), right[starts].sum(), starts.sum()]
        ).cpu()
    loss, pieces, right_starts, edits = sums.tolist()
    return {"loss": round(loss / pieces, 3), "edits begun alike (%)": 100 * right_starts / edits}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", metavar="WORK", type=Path)
    work, flips = parser.parse_args().work, review_flips()
    folders = {share: work / f"reviews-{share}" for share in POINTS} | {1.0: work / "reviews"}
    trust = fitted_trust(pd.read_csv(VERDICTS, sep="\t"))
    rewriter = load_rewriter(work / "mending", to_train=True).using(trust=trust, **SETTINGS)
    shutil.rmtree(SHIPPED_REWRITER)
    save_rewriter(SHIPPED_REWRITER, rewriter)

    held = [flip.example() for flip in flips[:HELD_OUT]]
    seen = REVIEWS.batch_size * (REVIEWS.max_steps or 0)
    rows = {str(round(share * seen)): point(folder, held) for share, folder in folders.items()}
    caption = f"{HELD_OUT} held-out flips, by the examples of the second stage"
    write_scores("rewriter_curve", {"caption": caption, "rows": rows})
