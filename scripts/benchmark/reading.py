"""The blind reading: sheets that name no system, a reader's verdicts, and what they add up to."""

import random
import re
from collections.abc import Mapping, Sequence

import pandas as pd
from cases import SETS, Case
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from sentx_utils.data import SHIPPED
from sentx_utils.errors import SentxError

FOLDER = SHIPPED / "reading"
ACCEPTABLE, SET_ASIDE, CHANGED, UNCHANGED = "acceptable", "set aside", "changed", "unchanged"
CHAT, EARLIER = "Chat model, 1.7B", "Sentence-level rewriter"  # their rows
SMALL, UNCORRECTED = "Rewriter on BART-base", "Rewriter before corrections"
VERDICTS = {
    "A": ACCEPTABLE,
    "N": "not flipped",
    "H": "half flipped",
    "U": "nonsense or ungrammatical",
    "F": "facts changed",
}
INSTRUCTIONS = """\
Each item is a source text, a target sentiment, and rewrites in random order. Give each rewrite
one verdict, on its own merits:
  A  acceptable: every opinion has the target, and so does what follows from it (stars, returns,
     advice, emoji); it is as grammatical as the source, the new words fit their subject, it agrees
     with itself, and neutral facts are kept. A fault that the source had does not count against it.
  N  not flipped
  H  half flipped: some opinions, or what follows from them, have the target and some do not
  U  nonsense or ungrammatical
  F  facts changed, or it is about something else
Where an item names a SUBJECT, only the opinions on that subject must have the target, and all
other opinions must stay as they were; one that did not counts as F.
Answer with one line for each item, such as "7 a=A b=U c=N". If the source holds no opinion that
would have to flip, answer "7 skip".
"""
Outputs = Mapping[str, Mapping[str, str]]  # system -> a case's row -> its rewrite


def _lettered(case: Case, outputs: Outputs) -> dict[str, str]:
    """{letter: rewrite}, shuffled. Systems that wrote the same share a letter, and so a verdict."""
    texts = sorted({own[case.row] for own in outputs.values() if case.row in own})
    random.Random(case.row).shuffle(texts)
    return {chr(ord("a") + n): text for n, text in enumerate(texts)}


def sheet(cases: Sequence[Case], outputs: Outputs, instructions: str = INSTRUCTIONS) -> str:
    lines = [instructions]
    for number, case in enumerate(cases, 1):
        subject = f"; SUBJECT: {case.about}" if case.about else ""
        lines += [f"{number}. TARGET: {case.to}{subject}", f"SOURCE: {' '.join(case.text.split())}"]
        lines += [
            f"  {x}) {' '.join(text.split())}" for x, text in _lettered(case, outputs).items()
        ]
    return "\n".join(lines) + "\n"


def read_answers(answers: str, cases: Sequence[Case], outputs: Outputs) -> list[dict[str, str]]:
    """A record of `row`, `to`, `system` and `verdict` for every rewrite on the sheet."""
    lines = dict(re.findall(r"(?m)^\s*(\d+)\.?[ \t]+(.*?)\s*$", answers))
    records = []
    for number, case in enumerate(cases, 1):
        line, texts = lines.get(str(number), ""), _lettered(case, outputs)
        marks = dict(re.findall(rf"\b([a-z])=([{''.join(VERDICTS)}])\b", line))
        if line != "skip" and marks.keys() != texts.keys():
            raise SentxError(f"Item {number} needs 'skip', or a verdict on {', '.join(texts)}.")
        verdicts = {text: VERDICTS[marks[x]] if marks else SET_ASIDE for x, text in texts.items()}
        records += [
            {"row": case.row, "to": case.to, "system": system, "verdict": verdicts[own[case.row]]}
            for system, own in outputs.items()
            if case.row in own
        ]
    return records


def saved_verdicts(name: str = "test") -> pd.DataFrame:
    """Model-labelled verdicts by row number: `set`, `row`, `system`, `verdict`, `confidence`."""
    frame = pd.read_csv(FOLDER / f"{name}.tsv", sep="\t", dtype={"row": str})
    return frame[frame["verdict"] != SET_ASIDE]


def acceptance(verdicts: pd.DataFrame) -> dict[str, dict[str, float | None]]:
    """{system: {set: per cent acceptable}}. A fact is acceptable if it is unchanged."""
    passed = 100.0 * verdicts["verdict"].isin([ACCEPTABLE, UNCHANGED])
    means = passed.groupby([verdicts["system"], verdicts["set"]]).mean()
    return {
        system: {name.title(): means.get((system, name)) for name in SETS}
        for system in verdicts["system"].unique()
    }


def by_direction(verdicts: pd.DataFrame) -> dict[str, dict[str, float]]:
    """Per cent acceptable among the unseen reviews."""
    own = verdicts[verdicts["set"] == "unseen"]
    return {
        str(system): {"All": 100 * (rows["verdict"] == ACCEPTABLE).mean()}
        | {
            f"To {to}": 100 * (part["verdict"] == ACCEPTABLE).mean()
            for to, part in rows.groupby("to")
        }
        for system, rows in own.groupby("system", sort=False)
    }


def confidence_auc(verdicts: pd.DataFrame, system: str) -> float:
    """The chance that an acceptable rewrite has a higher confidence than one that is not."""
    own = verdicts[(verdicts["system"] == system) & (verdicts["set"] != "facts")]
    return float(roc_auc_score(own["verdict"] == ACCEPTABLE, own["confidence"]))


def against_the_crowd() -> dict[str, dict[str, float]]:
    """The reader's verdicts beside those of Li et al.'s crowd workers, on the same rewrites."""
    frame = saved_verdicts("crowd")
    reader, crowd = frame["verdict"] == ACCEPTABLE, frame["crowd success"] >= 50
    return {
        "Reader and crowd": {
            "rewrites": len(frame),
            "the reader accepts (%)": 100 * reader.mean(),
            "the crowd accepts (%)": 100 * crowd.mean(),
            "they agree (%)": 100 * (reader == crowd).mean(),
            "Cohen's κ × 100": 100 * cohen_kappa_score(reader, crowd),
        }
    }
