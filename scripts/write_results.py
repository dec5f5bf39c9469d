"""Rewrite the marked tables of README.md and docs/results.md from the saved scores."""

import re
from pathlib import Path
from typing import Any

from sentx_utils.course.show import HEADINGS, format_cell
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
    "Copy the input",
    "Human",
    "Shipped AC-MLM-SS",
    "Wu et al.'s AC-MLM-SS",
    "Shipped VAE, lightest touch",
)


def table(first: str, caption: str, rows: dict[str, dict[str, Any]]) -> str:
    columns = [HEADINGS.get(name, name[0].upper() + name[1:]) for name in next(iter(rows.values()))]
    lines = [[first, *columns], ["---", *["---:"] * len(columns)]]
    lines += [[name, *map(format_cell, row.values())] for name, row in rows.items()]
    return f"*{caption}.*\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def rewritten(page: str) -> str:
    saved, vae = saved_scores(), saved_vae_scores()
    test, study = saved["test"], vae["study"]
    one_reference = {name: row.pop("bleu_one") for name, row in vae["test"]["rows"].items()}
    test["rows"] |= vae["test"]["rows"]
    blocks = {
        "run": f"{saved['hardware']}; seed {saved['seed']}; "
        f"{saved['training sentences']:,} training sentences.",
        "classifier": f"The attention classifier is {saved['classifier accuracy']:.1f}% accurate "
        "on dev.",
        "masks": table("Masker", **saved["masks"]),
        "choice": table("Masker at transfer", **saved["choice"]),
        "sweep": table("η", **saved["sweep"]),
        "test": table("System", **test),
        "one_reference": "Against the first reference alone, as in Wen et al.'s tables, BLEU is: "
        + "; ".join(f"{bleu:.1f} for “{name}”" for name, bleu in one_reference.items() if bleu)
        + ".",
        "vae_choices": table("Decoding and training", **vae["choices"]),
        "ablations": table(
            "Variant", study["caption"], beside_the_paper(study["rows"], [*ABLATIONS])
        ),
        "lexicon": table(
            "Variant", study["caption"], beside_the_paper(study["rows"], [*LEXICON_SIZES])
        ),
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
