"""Rewrite the marked tables of the README and the docs from the saved scores."""

import re
import sys
from functools import cache
from pathlib import Path
from typing import Any

sys.path.append(str(Path(__file__).parents[1] / "benchmark"))  # for the blind reading

import reading
from cases import SETS
from vae_study import beside_the_paper

from sentx_utils.data import published
from sentx_utils.evaluation.leaderboard import (
    MAIN,
    ranked_table,
    read_scores,
    saved_rows,
    saved_table,
)
from sentx_utils.evaluation.metrics import HEADINGS, OUR_OWN, ROW_TITLES
from sentx_utils.lessons.show import format_cell

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "docs" / "results.md", *sorted(ROOT.glob("docs/results/*.md"))]
SENTENCES = ("restaurants", "products", "films")
DATASETS = ("yelp", "amazon")
PAPERS = ("accuracy_cnn", "bleu_one", "bleu_source", "li_bleu", "multi_bleu", "wmd")
HEADLINE = (
    *("Copy the input", "Human", "Shipped rewriter (from pairs)", "Shipped edit search"),
    *("Shipped AC-MLM-SS", "Shipped VAE, lightest touch", "Wu fusion AC-MLM-SS", "DualRL", "NAST"),
)


def table(first: str, rows: dict[str, dict[str, Any]], caption: str) -> str:
    columns = [HEADINGS.get(name, name[0].upper() + name[1:]) for name in next(iter(rows.values()))]
    lines = [[first, *columns], ["---", *["---:"] * len(columns)]]
    for name, row in rows.items():
        lines.append([ROW_TITLES.get(name, name), *map(format_cell, row.values())])
    footnote = f" {OUR_OWN}" if any("†" in column for column in columns) else ""
    return f"*{caption}.{footnote}*\n\n" + "\n".join(f"| {' | '.join(line)} |" for line in lines)


def wu_table(dataset: str) -> str:
    """What the paper prints, what its released outputs score here, and what our models score."""
    saved, rows = saved_rows(dataset), {}
    for name, printed in published.WU_TABLE_2[dataset].items():
        kinds = {"Released": saved.get(name), "Ours": saved.get(f"Our {name.removeprefix('Wu ')}")}
        rows[name] = {
            kind: row and f"{row['accuracy']:.1f} / {row['li_bleu']:.1f}"
            for kind, row in ({"Table 2, quoted": printed} | kinds).items()
        }
        if dataset == "yelp":
            third = published.WU_TABLE_3.get(name)
            cell = third and f"{third['accuracy']} / {third['multi_bleu']}"
            rows[name]["Table 3, quoted (multi-bleu)"] = cell
    return table("System", rows, f"{dataset.title()}; accuracy / Li's BLEU")


def runs() -> str:
    facts = {dataset.title(): read_scores(f"leaderboard/{dataset}-run") for dataset in DATASETS}
    return table(
        "Data set", facts, "The `full` runs; the attention classifier's accuracy is on dev"
    )


def blind_reading() -> dict[str, str]:
    verdicts = reading.saved_verdicts()
    accepted, read = reading.acceptance(verdicts), verdicts[verdicts["set"].isin(SENTENCES)]
    counts = verdicts[verdicts["system"] == "Rewriter"]["set"].value_counts()
    sizes = ", ".join(f"{counts[name]} {name}" for name in SETS)
    caption = f"Per cent acceptable, on test ({sizes}); model-labelled verdicts"
    brief = {
        system: accepted[system]
        for system in ("Rewriter", reading.UNCORRECTED, reading.CHAT, "Edit search", "AC-MLM-SS")
    }
    faults = {
        system: {v: int((own["verdict"] == v).sum()) for v in reading.VERDICTS.values()}
        for system, own in read.groupby("system", sort=False)
    }
    areas = {
        system: {"area under the ROC curve": f"{reading.confidence_auc(verdicts, system):.2f}"}
        for system in ("Rewriter", "Edit search")
    }
    unseen = verdicts[verdicts["set"] == "unseen"]
    area = reading.confidence_auc(unseen, "Rewriter")
    areas["Rewriter, on the unseen reviews alone"] = {"area under the ROC curve": f"{area:.2f}"}
    curve = read_scores("rewriter_curve")
    points = {n: row | {"loss": f"{row['loss']:.3f}"} for n, row in curve["rows"].items()}
    polite = reading.saved_verdicts("paradetox")
    shares = 100 * (polite["verdict"] == reading.ACCEPTABLE).groupby(polite["system"]).mean()
    return {
        "reading_pairs": table(
            "System",
            {str(system): {"polite, with the meaning kept (%)": v} for system, v in shares.items()},
            f"{polite['row'].nunique()} held-out ParaDetox sentences; model-labelled verdicts",
        ),
        "reading_unseen": table(
            "System", reading.by_direction(verdicts), "Per cent of the unseen reviews acceptable"
        ),
        "rewriter_curve": table("Examples", points, curve["caption"]),
        "reading_headline": table("System", brief, caption),
        "reading": table("System", accepted, caption),
        "reading_faults": table("System", faults, "Verdicts on the three sets of sentences"),
        "reading_confidence": table("Confidence of", areas, "Against all verdicts but the facts'"),
    }


@cache
def blocks() -> dict[str, str]:
    study, speed = read_scores("vae_study/amazon"), read_scores("search_scores")["speed"]
    variants = beside_the_paper(study["rows"], "amazon")
    found = {
        "runs": runs(),
        "headline": table("System", *saved_table("yelp", MAIN, HEADLINE)),
        "masks": table("Masker", **read_scores("scores")["masks"]),
        "vae_choices": table("Decoding and training", **read_scores("vae_scores")["choices"]),
        "amazon_study": table("Variant", variants, study["caption"]),
        "search_speed": table("Method", speed["rows"], speed["caption"]),
    }
    found |= blind_reading()
    found |= {f"speed_{name}": table("Run", **part) for name, part in read_scores("speed").items()}
    for part, first in {"spreadsheet": "System", "streaming": "Run"}.items():
        found[f"own_{part}"] = table(first, **read_scores("own_data_scores")[part])
    for dataset in DATASETS:
        found[f"{dataset}_main"] = table("System", *ranked_table(dataset))
        found[f"{dataset}_wu"] = wu_table(dataset)
    return found


def rewritten(page: str) -> str:
    tables = blocks()
    return re.sub(
        r"<!-- (\w+) -->.*?<!-- end -->",
        lambda match: f"<!-- {match[1]} -->\n{tables[match[1]]}\n<!-- end -->",
        page,
        flags=re.DOTALL,
    )


if __name__ == "__main__":
    for path in PAGES:
        path.write_text(rewritten(path.read_text(encoding="utf-8")), encoding="utf-8")
