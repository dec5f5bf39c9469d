"""Rewrite the marked tables of README.md and docs/results.md from the saved scores."""

import re
from pathlib import Path
from typing import Any

from sentx_utils.course.show import HEADINGS, format_cell
from sentx_utils.evaluation.sweep import saved_scores

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "docs" / "results.md"]
HEADLINE = ("Copy the input", "Human", "Shipped AC-MLM-SS", "Wu et al.'s AC-MLM-SS")


def table(first: str, caption: str, rows: dict[str, dict[str, Any]]) -> str:
    columns = [HEADINGS.get(name, name.capitalize()) for name in next(iter(rows.values()))]
    lines = [[first, *columns], ["---", *["---:"] * len(columns)]]
    lines += [[name, *map(format_cell, row.values())] for name, row in rows.items()]
    return f"*{caption}.*\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def rewritten(page: str) -> str:
    saved = saved_scores()
    test = saved["test"]
    blocks = {
        "run": f"{saved['hardware']}; seed {saved['seed']}; "
        f"{saved['training sentences']:,} training sentences.",
        "classifier": f"The attention classifier is {saved['classifier accuracy']:.1f}% accurate "
        "on dev.",
        "masks": table("Masker", **saved["masks"]),
        "choice": table("Masker at transfer", **saved["choice"]),
        "sweep": table("η", **saved["sweep"]),
        "test": table("System", **test),
        "headline": table("System", test["caption"], {n: test["rows"][n] for n in HEADLINE}),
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
