"""Rewrite the marked tables of README.md and docs/results.md from the saved scores."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sentx_utils.course.show import HEADINGS, format_cell
from sentx_utils.evaluation.leaderboard import saved_rows
from sentx_utils.evaluation.sweep import saved_scores
from sentx_utils.evaluation.vae_study import (
    ABLATIONS,
    LEXICON_SIZES,
    beside_the_paper,
    saved_vae_scores,
)

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs" / "results.md"]
HEADLINE = (
    *("Copy the input", "Human", "Shipped AC-MLM-SS", "Shipped VAE, lightest touch"),
    "Wu fusion AC-MLM-SS",
)
MAIN = ("accuracy", "accuracy_sst", "bleu", "gm", "perplexity", "rut", "half")
PAPERS = ("accuracy_cnn", "bleu_one", "bleu_source", "li_bleu", "multi_bleu", "wmd")


def table(first: str, caption: str, rows: dict[str, dict[str, Any]]) -> str:
    columns = [HEADINGS.get(name, name[0].upper() + name[1:]) for name in next(iter(rows.values()))]
    lines = [[first, *columns], ["---", *["---:"] * len(columns)]]
    lines += [[name, *map(format_cell, row.values())] for name, row in rows.items()]
    return f"*{caption}.*\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def leaderboard(columns: Sequence[str], systems: Sequence[str] = (), spread: bool = False) -> str:
    """With `spread`, each figure is followed by half the width of its interval."""
    rows = saved_rows("yelp")

    def cell(row: dict[str, Any], name: str) -> Any:
        if name == "gm":
            return row["bleu"] and round(math.sqrt(row["accuracy"] * row["bleu"]), 3)
        if row[name] is None:
            return None
        low, high = row["intervals"][name]
        return f"{row[name]:.{2 if name == 'wmd' else 1}f}" + spread * f" ±{(high - low) / 2:.1f}"

    cells = {system: {n: cell(rows[system], n) for n in columns} for system in systems or rows}
    caption = f"Yelp, {rows['Human']['sentences']:,} test sentences"
    return table("System", caption + ("bleu" in columns) * "; BLEU against 4 references", cells)


def rewritten(page: str) -> str:
    saved, vae = saved_scores(), saved_vae_scores()
    study = vae["study"]
    blocks = {
        "run": f"{saved['hardware']}; seed {saved['seed']}; "
        f"{saved['training sentences']:,} training sentences.",
        "classifier": f"The attention classifier is {saved['classifier accuracy']:.1f}% accurate "
        "on dev.",
        "masks": table("Masker", **saved["masks"]),
        "choice": table("Masker at transfer", **saved["choice"]),
        "sweep": table("η", **saved["sweep"]),
        "test": leaderboard(MAIN, spread=True),
        "papers": leaderboard(PAPERS),
        "vae_choices": table("Decoding and training", **vae["choices"]),
        "ablations": table(
            "Variant", study["caption"], beside_the_paper(study["rows"], [*ABLATIONS])
        ),
        "lexicon": table(
            "Variant", study["caption"], beside_the_paper(study["rows"], [*LEXICON_SIZES])
        ),
        "headline": leaderboard(MAIN, HEADLINE),
    }
    return re.sub(
        r"<!-- (\w+) -->.*?<!-- end -->",
        lambda match: f"<!-- {match[1]} -->\n{blocks[match[1]]}\n<!-- end -->",
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(rewritten(path.read_text(encoding="utf-8")), encoding="utf-8")
