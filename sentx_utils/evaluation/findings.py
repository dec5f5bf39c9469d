"""What notebook 06 shows of a data set that it has not loaded. Numbers and single words only."""

from typing import Any

from sentx_utils.data.corpora import Corpus
from sentx_utils.data.crowd_ratings import crowd_ratings
from sentx_utils.data.published import published_outputs
from sentx_utils.evaluation.agreement import beside_the_metrics, correlations
from sentx_utils.evaluation.judges import InDomainJudge
from sentx_utils.evaluation.metrics import gained_words
from sentx_utils.evaluation.score_files import read_scores
from sentx_utils.text import normalize

PROBES = ("I love this game.", "I love this knife.", "This game is fine.", "This knife is fine.")


def findings(corpus: Corpus) -> dict[str, Any]:
    """The data set's rows for Li et al.'s seven systems must be on the leaderboard already."""
    ratings, judge, test = crowd_ratings(corpus), InDomainJudge(corpus), corpus.test
    rated = beside_the_metrics(corpus.name, ratings)
    outputs = published_outputs(corpus, "Wu fusion AC-MLM-SS")
    gained = gained_words(test.sentences, outputs, corpus.targets(test))
    return {
        "people": ratings.drop(columns="row").groupby("system").mean().to_dict("index"),
        "rewrites": len(rated),
        "correlations": correlations(rated),
        "telling words": judge.telling_words(8),
        "probes": dict(zip(PROBES, judge([normalize(text) for text in PROBES]), strict=True)),
        "gained words": {label: dict(gained[label][:2]) for label in corpus.labels},
    }


def saved_findings(dataset: str) -> dict[str, Any]:
    return read_scores(f"findings/{dataset}")
