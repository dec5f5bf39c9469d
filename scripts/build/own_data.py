"""Measure `sentx train` and `sentx transfer` as a user runs them, on files made from public data.

Name parts to redo only those; each is saved as it ends. Needs Linux or macOS, for the memory.
"""

import argparse
import os
import random
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

from openpyxl import Workbook

from sentx_utils.data.corpora import LABELS, Corpus, Split, load_corpus, without_leaks
from sentx_utils.data.progress import note, show_notes
from sentx_utils.data.sources import decode_lines, fetch, sources
from sentx_utils.errors import require_choice
from sentx_utils.evaluation import metrics
from sentx_utils.evaluation.judges import InDomainJudge
from sentx_utils.evaluation.leaderboard import update_scores
from sentx_utils.evaluation.scorer import Scorer
from sentx_utils.methods import Method
from sentx_utils.methods.edit_search.train import load_search
from sentx_utils.methods.mask_and_infill import MaskAndInfillFolder
from sentx_utils.methods.registry import part_for
from sentx_utils.tables import read_own
from sentx_utils.text import detokenize, normalize
from sentx_utils.training import folders, hardware

STYLES = ("humorous", "romantic")  # the captions' files end in .0 and .1


def sentx(*arguments: object, home: Path | None = None) -> tuple[float, float]:
    """Run the command; (its seconds, its peak memory in MB)."""
    environment = os.environ | ({"SENTX_HOME": str(home)} if home else {})
    command, started = [sys.executable, "-m", "sentx_utils", *map(str, arguments)], time.monotonic()
    process = subprocess.Popen(command, env=environment, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit(f"{' '.join(command)} failed")
    return time.monotonic() - started, usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


def methods(model: Path) -> dict[str, Method]:
    return {
        "Edit search": load_search(part_for(model, "edit-search")),
        "AC-MLM-SS": MaskAndInfillFolder(part_for(model, "ac-mlm-ss")).method("ac-mlm-ss"),
    }


def spreadsheet(yelp: Corpus, work: Path) -> dict[str, Any]:
    """5,000 sentences with star ratings, trained on from an empty SENTX_HOME."""
    book, rng, data = Workbook(), random.Random(0), yelp.train
    book.active.append(["Review", "Stars"])
    for i in rng.sample(range(len(data)), 5000):
        stars = rng.choice((4, 5) if data.labels[i] == "positive" else (1, 2))
        book.active.append([detokenize(data.sentences[i]), stars])
    book.save(work / "yelp.xlsx")
    model = work / "spreadsheet"
    seconds, peak = sentx("train", "--data", work / "yelp.xlsx", "--out", model, home=work / "home")
    held_out = folders.read(model).info["report"]
    rows = {f"{name}, held out": row for name, row in held_out["scores"].items()}
    # The shipped models have met those sentences, so also score some that no model has.
    scorer = Scorer(yelp, "dev", 200)
    for name, method in methods(model).items():
        scores = scorer.score(scorer.rewrite(method))
        rows[f"{name}, dev"] = {key: scores[key] for key in rows["Edit search, held out"]}
    caption = (
        f"{held_out['sentences']} held-out and {len(scorer.split)} dev sentences; BLEU against the "
        f"source. The command took {seconds / 60:.1f} minutes and {peak / 1000:.1f} GB; "
        f"{hardware.describe()}"
    )
    return {"rows": rows, "caption": caption}


def _captions(part: str) -> Split:
    rows = [
        (normalize(line), STYLES[int(source.path[-1])])
        for source in sources(f"captions {part}")
        for line in decode_lines(fetch(source))
    ]
    return Split([words for words, _ in rows], [label for _, label in rows])


def styles(yelp: Corpus, work: Path) -> dict[str, Any]:
    """One model with four labels, scored on the two corpora's own dev sets."""
    captions_dev, folder, model = _captions("dev"), work / "four-labels", work / "styles"
    folder.mkdir(exist_ok=True)
    for split in (yelp.train.sample(12_000), without_leaks(_captions("train"), captions_dev)):
        for name in set(split.labels):
            rows = zip(split.sentences, split.labels, strict=True)
            lines = [detokenize(words) + "\n" for words, label in rows if label == name]
            (folder / f"{name}.txt").write_text("".join(lines), encoding="utf-8")
    seconds, _ = sentx("train", "--data", folder, "--out", model, home=work / "home")
    judge, systems = InDomainJudge(read_own(folder).corpus), methods(model)
    directions = {f"{a} to {b}".capitalize(): [(a, b)] for a, b in (LABELS, LABELS[::-1])}
    directions |= {f"{a} to {b}".capitalize(): [(a, b)] for a, b in (STYLES, STYLES[::-1])}
    directions["A review to a caption's style"] = list(product(LABELS, STYLES))
    directions["A caption to a sentiment"] = list(product(STYLES, LABELS))
    table: dict[str, dict[str, float]] = {}
    for name, pairs in directions.items():
        sentences, labels, targets = [], [], []
        for source, target in pairs:
            dev = (yelp.dev if source in LABELS else captions_dev).sample(120 // len(pairs))
            own = dev.take([i for i, label in enumerate(dev.labels) if label == source])
            sentences += own.sentences
            labels += own.labels
            targets += [target] * len(own)
        table[name] = {"Copying: accuracy": metrics.accuracy(judge(sentences), targets)}
        for system, method in systems.items():
            outputs = method(sentences, labels, targets)
            table[name][f"{system}: accuracy"] = metrics.accuracy(judge(outputs), targets)
            table[name][f"{system}: BLEU"] = metrics.bleu(outputs, [[words] for words in sentences])
            for words, output in list(zip(sentences, outputs, strict=True))[:6]:
                note(f"{name}, {system}: {detokenize(words)} -> {detokenize(output)}")
    caption = (
        f"{len(sentences)} dev sentences a row; accuracy by a four-way in-domain judge, BLEU "
        f"against the source. The command took {seconds / 60:.0f} minutes"
    )
    return {"rows": table, "caption": caption}


def streaming(yelp: Corpus, work: Path) -> dict[str, Any]:
    """Distinct lines, so that no cache helps. Edit search is slow, so it gets fewer to flip."""
    data, rows = yelp.train.sample(24_000), {}
    pairs = list(zip(data.sentences, data.labels, strict=True))
    bad, good = ([detokenize(words) for words, label in pairs if label == name] for name in LABELS)
    for (method, every), size in product((("ac-mlm-ss", 2), ("edit-search", 50)), (1000, 10_000)):
        lines = [(good if i % every else bad)[i] + "\n" for i in range(size)]
        (work / "lines.txt").write_text("".join(lines), encoding="utf-8")
        options = ("--to", "positive", "--method", method, "--input", work / "lines.txt")
        seconds, peak = sentx("transfer", *options)
        name = f"{method}, {size:,} lines, 1 in {every} negative"
        rows[name] = {"seconds": round(seconds), "peak memory (MB)": round(peak)}
    return {"rows": rows, "caption": f"Start-up included; {hardware.describe()}"}


PARTS = {"spreadsheet": spreadsheet, "styles": styles, "streaming": streaming}


def main(parts: Sequence[str], work: Path) -> None:
    for part in parts:
        require_choice("part", part, PARTS)
    yelp = load_corpus("yelp")
    work.mkdir(parents=True, exist_ok=True)
    for part in parts:
        update_scores("own_data_scores", part, PARTS[part](yelp, work))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"default: {' '.join(PARTS)}")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="a new folder for the models")
    args = parser.parse_args()
    show_notes(sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        main(args.parts or list(PARTS), args.keep or Path(scratch))
