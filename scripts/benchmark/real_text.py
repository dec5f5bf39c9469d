"""The benchmark of real text, step by step. FOLDER holds corpus lines: keep it out of the project.

rewrite   each system, or each named one, rewrites the sets for which FOLDER has no outputs yet
sheets    write FOLDER/SET.sheet.txt, for a reader who answers in FOLDER/SET.answers.txt
collect   save the verdicts by row number, in shipped/reading/SPLIT.tsv; other systems' rows stay
crowd     write a sheet of rewrites that Li et al.'s crowd rated; once it is answered, save both
"""

import argparse
import json
import random
import sys
from collections.abc import Sequence
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import pandas as pd
import reading
from cases import SETS, SIZES, SPLITS, Case, cases
from crowd import crowd_ratings
from transformers import AutoModelForCausalLM, AutoTokenizer

from sentx_utils.api import EXPLAINED, explain, transfer
from sentx_utils.data.corpora import load_corpus
from sentx_utils.data.hub import pretrained
from sentx_utils.data.progress import note, show_notes
from sentx_utils.data.published import published_lines, raw_references
from sentx_utils.evaluation.leaderboard import HUMAN
from sentx_utils.lessons import tune_memory
from sentx_utils.methods import REGISTRY
from sentx_utils.methods.prompting import SHOTS, conversation, reply
from sentx_utils.methods.rewriter import Request, opposite
from sentx_utils.profiles import LARGE_CHAT
from sentx_utils.text import normalize
from sentx_utils.training import hardware

TITLES = {name: entry.title for name, entry in REGISTRY.items()}
TITLES |= {"chat": reading.CHAT, "human": HUMAN}
# These three's outputs come from clones, at the commits that docs/results.md names.
SHEETED = TITLES | {"earlier": reading.EARLIER, "small": reading.SMALL}
SHEETED |= {"uncorrected": reading.UNCORRECTED}
WHOLE_SHOTS = {  # model-written; for the unseen reviews, the chat model is shown these too
    Request(
        "Two stars. The lamp is dim and it flickers, so it is going back. Get the other brand.",
        "positive",
    ): "Five stars. The lamp is bright and it never flickers, so it is staying. Get this brand.",
    Request(
        "Ordered a size 9 on Monday. They fit well and the leather is soft. Will buy again!",
        "negative",
    ): "Ordered a size 9 on Monday. They fit badly and the leather is stiff. Won't buy again!",
}
ABOUT = ("rewriter", "chat", "human")  # the systems that can be told a subject
Found = dict[str, tuple[str, float | None]]  # a case's row -> (its rewrite, its confidence)

cases_of = cache(cases)


@cache
def chat_model() -> tuple[Any, Any]:
    model = pretrained(AutoModelForCausalLM, LARGE_CHAT).to(hardware.device(), hardware.dtype())
    return model, pretrained(AutoTokenizer, LARGE_CHAT)


def rewrites(system: str, some: Sequence[Case], shots: dict[Request, str]) -> Found:
    if system == "human":
        return {case.row: (case.human, None) for case in some if case.human}
    if system == "chat":
        some = sorted(some, key=lambda case: -len(case.text))  # so that a batch needs less padding
        asked = [conversation(Request(case.text, case.to, case.about), shots) for case in some]
        replies = reply(*chat_model(), asked)
        return {case.row: (text, None) for case, text in zip(some, replies, strict=True)}
    found: Found = {}
    for to, about in dict.fromkeys((case.to, case.about) for case in some):
        own = {case.row: case.text for case in some if (case.to, case.about) == (to, about)}
        texts, pairs = list(own.values()), list[tuple[str, float | None]]()
        if system in EXPLAINED:  # `transfer` gives these same texts
            results = explain(texts, to, method=system, about=about or None, alternatives=0)
            pairs += [(one.text, one.confidence) for one in results]
        else:
            pairs += [(text, None) for text in transfer(texts, to, system)]
        found.update(zip(own, pairs, strict=True))
    return found


def rewrite(folder: Path, split: str, systems: Sequence[str]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for system, name in product(systems or TITLES, SETS):
        path = folder / f"{system}.{name}.json"
        if not path.exists() and (name != "subjects" or system in ABOUT):
            shots = SHOTS | WHOLE_SHOTS if name == "unseen" else SHOTS
            found = rewrites(system, cases_of(name, split), shots)
            path.write_text(json.dumps(found), encoding="utf-8")
            note(f"{system} has rewritten the {name}")


def saved(folder: Path, name: str) -> dict[str, Found]:
    files = {title: folder / f"{system}.{name}.json" for system, title in SHEETED.items()}
    found = {t: json.loads(f.read_text(encoding="utf-8")) for t, f in files.items() if f.exists()}
    return {title: own for title, own in found.items() if own}


def texts_of(found: dict[str, Found]) -> dict[str, dict[str, str]]:
    return {title: {row: text for row, (text, _) in own.items()} for title, own in found.items()}


def sheets(folder: Path, split: str) -> None:
    for name in SIZES:
        text = reading.sheet(cases_of(name, split), texts_of(saved(folder, name)))
        (folder / f"{name}.sheet.txt").write_text(text, encoding="utf-8")


def collect(folder: Path, split: str) -> None:
    records: list[dict[str, Any]] = []
    for name in SETS:
        found, some = saved(folder, name), cases_of(name, split)
        if name == "facts":  # these need no reader
            verdicts = [
                {"row": case.row, "system": title}
                | {
                    "verdict": reading.UNCHANGED
                    if own[case.row][0] == case.text
                    else reading.CHANGED
                }
                for case in some
                for title, own in found.items()
            ]
        else:
            answers = (folder / f"{name}.answers.txt").read_text(encoding="utf-8")
            verdicts = reading.read_answers(answers, some, texts_of(found))
        records += [
            {"set": name, **v, "confidence": found[v["system"]][v["row"]][1]} for v in verdicts
        ]
    if (path := reading.FOLDER / f"{split}.tsv").exists():
        read = {(record["set"], record["system"]) for record in records}
        before: Any = pd.read_csv(path, sep="\t", dtype={"row": str}).to_dict("records")
        records += [record for record in before if (record["set"], record["system"]) not in read]
    save(sorted(records, key=lambda record: SETS.index(record["set"])), split)


def save(records: Sequence[dict[str, Any]], name: str) -> None:
    reading.FOLDER.mkdir(exist_ok=True)
    path = reading.FOLDER / f"{name}.tsv"
    pd.DataFrame(records).to_csv(path, sep="\t", index=False, float_format="%.3f")


def crowd(folder: Path) -> None:
    corpus = load_corpus("yelp")
    ratings, test = crowd_ratings(corpus), corpus.test
    rows = random.Random(0).sample(sorted(set(ratings["row"])), 60)
    some = [Case(str(r), " ".join(test.sentences[r]), opposite(test.labels[r])) for r in rows]
    outputs: dict[str, dict[str, str]] = {}
    success: dict[tuple[object, str], float] = {}
    for system, rated in ratings[ratings["row"].isin(rows)].groupby("system"):
        lines = raw_references(corpus) if system == HUMAN else published_lines(corpus, str(system))
        outputs[str(system)] = {str(r): " ".join(normalize(lines[r])) for r in rated["row"]}
        success |= {
            (system, str(r)): s for r, s in zip(rated["row"], rated["success"], strict=True)
        }
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "crowd.sheet.txt").write_text(reading.sheet(some, outputs), encoding="utf-8")
    if (answers := folder / "crowd.answers.txt").exists():
        verdicts = reading.read_answers(answers.read_text(encoding="utf-8"), some, outputs)
        save([v | {"crowd success": success[v["system"], v["row"]]} for v in verdicts], "crowd")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("step", choices=("rewrite", "sheets", "collect", "crowd"))
    parser.add_argument("folder", metavar="FOLDER", type=Path)
    parser.add_argument("--split", choices=SPLITS, default="dev")
    parser.add_argument("--systems", nargs="+", choices=TITLES, default=[])
    args = parser.parse_args()
    tune_memory()
    show_notes(sys.stderr)
    if args.step == "rewrite":
        rewrite(args.folder, args.split, args.systems)
    elif args.step == "crowd":
        crowd(args.folder)
    else:
        {"sheets": sheets, "collect": collect}[args.step](args.folder, args.split)
