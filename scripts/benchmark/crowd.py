"""The ratings that Li et al.'s crowd workers gave to eight rewrites of some test sentences."""

import csv
import io

import pandas as pd

from sentx_utils.data.corpora import Corpus, bare
from sentx_utils.data.published import (
    CRITERIA,
    RATED_SYSTEMS,
    if_available,
    published_lines,
    raw_references,
)
from sentx_utils.data.sources import fetch, sources
from sentx_utils.errors import SentxError

_ANSWERS = ("grammaticality", "sentiment", "topic")  # the files' names for the criteria
_COLUMNS = ("Input.origs", "Input.mods", "Answer.responses")


def crowd_ratings(corpus: Corpus) -> pd.DataFrame:
    """One record for each `system` and test `row`: the criteria, and `success` in per cent.

    The files name no systems, so a rating goes to each system that wrote that text for that
    source. A text that was rated more than once gets the mean. A success is 4 or more on all three.
    """
    if not (files := sources(f"{corpus.name} human ratings")):
        raise SentxError(f"Nobody has rated rewrites of {corpus.name}; choose yelp or amazon.")
    outputs = {"Human": raw_references(corpus)}
    for system in RATED_SYSTEMS:
        with if_available(system):
            outputs[system] = published_lines(corpus, system)
    row_of = {bare(words): row for row, words in enumerate(corpus.test.sentences)}
    text, records = fetch(files[0]).decode("utf-8-sig", "replace"), []
    for task in csv.DictReader(io.StringIO(text, newline="")):
        for source, rewrite, response in zip(*(task[c].split("\t") for c in _COLUMNS), strict=True):
            answers = dict(answer.split("=") for answer in response.split())
            row, given = row_of[bare(source)], [int(answers[name]) for name in _ANSWERS]
            records += [
                (system, row, *given, 100 * (min(given) >= 4))
                for system, lines in outputs.items()
                if lines[row].strip().lower() == rewrite.strip().lower()
            ]
    frame = pd.DataFrame(records, columns=["system", "row", *CRITERIA, "success"])
    return frame.groupby(["system", "row"], as_index=False).mean()
