"""Every metric, with its interval, for one system's outputs on a whole test set."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from sentx_utils.data.corpora import Corpus
from sentx_utils.data.published import li_word_list, raw_references
from sentx_utils.evaluation import metrics, overlap
from sentx_utils.evaluation.bootstrap import Measure, interval
from sentx_utils.evaluation.cnn_judge import cnn_judge
from sentx_utils.evaluation.scorer import Scorer
from sentx_utils.text import Words, normalize

METRICS = {
    "accuracy": "Accuracy, in-domain judge",
    "accuracy_sst": "Accuracy, SST-2 judge",
    "accuracy_cnn": "Accuracy, TextCNN judge",
    "bleu": "BLEU, all references",
    "bleu_one": "BLEU, one reference",
    "bleu_source": "BLEU against the source",
    "li_bleu": "Li's BLEU",
    "multi_bleu": "multi-bleu, raw reference",
    "wmd": "Word Mover's Distance",
    "perplexity": "Perplexity",
    "rut": "Rut",
    "half": "Half",
}
NEED_A_REFERENCE = ("bleu", "bleu_one", "li_bleu", "multi_bleu", "wmd")


def measure(name: str, counts: np.ndarray) -> Measure:
    """A metric from its counts: those of `bleu_counts`, or else an amount and its weight."""
    if name in ("bleu", "bleu_one", "bleu_source", "multi_bleu"):
        return Measure(counts, overlap.bleu_from_counts)
    finish = math.exp if name == "perplexity" else float
    return Measure(counts, lambda sums: finish(sums[0] / max(1, sums[1])))


def _mean(values: Sequence[float]) -> np.ndarray:
    return np.array([[value, 1] for value in values])


def _bleu(outputs: Sequence[Words], references: Sequence[Sequence[Words]]) -> np.ndarray:
    return np.array([overlap.bleu_counts(*pair) for pair in zip(outputs, references, strict=True)])


def _rut(sources: Sequence[Words], outputs: Sequence[Words], targets: Sequence[str]) -> np.ndarray:
    """The favourite word and its direction are found once, and stay fixed in every resample."""
    gained = metrics.gained_words(sources, outputs, targets)
    favourites = [(words[0][1], words[0][0], target) for target, words in gained.items() if words]
    _, word, direction = max(favourites, default=(0, "", targets[0]))
    counts = [
        [100 * (word in output and word not in source), 1] if target == direction else [0, 0]
        for source, output, target in zip(sources, outputs, targets, strict=True)
    ]
    return np.array(counts)


def measures(corpus: Corpus, lines: Sequence[str]) -> dict[str, Measure]:
    """Raw outputs in test order -> each metric that this corpus and these outputs allow."""
    scorer, outputs = Scorer(corpus, "test"), [normalize(line) for line in lines]
    sources, targets = scorer.split.sentences, scorer.targets
    neural, first = scorer.neural(outputs), [group[0] for group in scorer.references]
    verdicts = {
        "accuracy": scorer.judge(outputs),
        "accuracy_sst": neural["sst"],
        "accuracy_cnn": cnn_judge(corpus).predict(outputs),
    }
    found = {
        name: _mean([100 * (v == t) for v, t in zip(said, targets, strict=True)])
        for name, said in verdicts.items()
    }
    found["bleu"] = _bleu(outputs, scorer.references)
    found["bleu_one"] = _bleu(outputs, [[words] for words in first])
    found["bleu_source"] = _bleu(outputs, [[words] for words in sources])
    if corpus.name != "starter":
        raw, listed = raw_references(corpus), li_word_list()
        pairs = zip(lines, raw, strict=True)
        found["li_bleu"] = _mean([overlap.li_bleu(line, text, listed) for line, text in pairs])
        found["multi_bleu"] = _bleu([line.split() for line in lines], [[r.split()] for r in raw])

    found["wmd"] = _mean(scorer.distances(outputs))
    if any(outputs):
        found["perplexity"] = np.array(neural["losses"])
    found["rut"] = _rut(sources, outputs, targets)
    halves = zip(outputs, scorer.split.labels, strict=True)
    found["half"] = _mean([metrics.half([o], [label], scorer.strong) for o, label in halves])
    return {name: measure(name, counts) for name, counts in found.items()}


def report(corpus: Corpus, found: dict[str, Measure]) -> dict[str, Any]:
    """What `sentx score --json` prints. A metric that cannot be computed is None."""
    return {
        "dataset": corpus.name,
        "sentences": len(corpus.test),
        **{name: round(found[name].value, 3) if name in found else None for name in METRICS},
        "intervals": {name: [round(x, 3) for x in interval(m)] for name, m in found.items()},
    }


def as_text(record: dict[str, Any]) -> str:
    name = record["dataset"]
    name = "Model-written starter corpus" if name == "starter" else name.title()
    lines = [f"{name}, {record['sentences']:,} test sentences; 95% intervals in brackets"]
    for key, title in METRICS.items():
        digits = 2 if key == "wmd" else 1
        if record[key] is None:
            lines.append(f"{title:27}{'n/a':>7}")
        else:
            low, high = (f"{x:.{digits}f}" for x in record["intervals"][key])
            lines.append(f"{title:27}{record[key]:7.{digits}f}  [{low}, {high}]")
    return "\n".join(lines)
