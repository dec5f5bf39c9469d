"""Every metric for one system's rewrites, computed the same way for every system."""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

import numpy as np

from sentx_utils.data.corpora import LABELS, Corpus, corpus_title
from sentx_utils.data.published import li_word_list, raw_references
from sentx_utils.data.vectors import WordVectors
from sentx_utils.errors import SentxError, require_choice
from sentx_utils.evaluation import metrics
from sentx_utils.evaluation.judges import (
    LANGUAGE_MODEL,
    SST_JUDGE,
    InDomainJudge,
    cnn_judge,
    sentence_losses,
    sst_judge,
)
from sentx_utils.evaluation.metrics import LOWER_IS_BETTER, METRICS, TITLES, Measure
from sentx_utils.methods import Method
from sentx_utils.methods.template_vae import word_vectors
from sentx_utils.profiles import PROFILES
from sentx_utils.text import Words, normalize
from sentx_utils.training.folders import Artifact, kept

Scores = dict[str, float | None]  # None where a metric cannot be computed


class Scorer:
    """Scores rewrites of the "dev" or "test" sentences, or of a fixed sample of `size` of them.

    With no references, as on dev, BLEU is against the source. `among` limits the rows to draw on.
    """

    def __init__(
        self,
        corpus: Corpus,
        split: str,
        size: int | None = None,
        among: Sequence[int] | None = None,
    ) -> None:
        whole = corpus.split(split)
        among = among or range(len(whole))
        self.corpus, self.rows = corpus, [among[i] for i in whole.take(among).sample_rows(size)]
        self.split = whole.take(self.rows)
        self.targets = corpus.targets(self.split)
        self.references = self.split.references or [[words] for words in self.split.sentences]
        self.judge, self.strong = InDomainJudge(corpus), metrics.strong_words(corpus)
        count = len(self.references[0])
        against = f"{count} references" if count > 1 else "1 reference"
        against = against if whole.references else "the source"
        self.author = "Reference (model-written)" if corpus.name == "starter" else "Human"
        self.caption = (
            f"{corpus.title}, {len(self.split):,} {split} sentences; BLEU against {against}"
        )

    def rewrite(self, method: Method) -> list[Words]:
        return method(self.split.sentences, self.split.labels, self.targets)

    def _check(self, outputs: Sequence[Words]) -> None:
        if len(outputs) != len(self.split):
            raise SentxError(
                f"There are {len(outputs)} outputs for {len(self.split)} sentences; "
                "give one for each, in order."
            )

    def applies(self, name: str) -> bool:
        """SST knows only sentiment, and a half flip shows only where a label has strong words."""
        if name == "accuracy_sst":
            return set(self.targets) <= set(LABELS)
        if name == "half":
            return all(self.strong[label] for label in self.split.labels)
        return True

    def measure(self, name: str, outputs: Sequence[Words]) -> Measure:
        """One metric, as the sentences' counts. Every score and interval comes from here."""
        self._check(outputs)
        if not self.applies(name):
            raise SentxError(f"The metric {name} does not apply to this data; choose another.")
        sources = self.split.sentences
        if name == "accuracy":
            counts = _hits(self.judge(outputs), self.targets)
        elif name == "accuracy_sst":
            counts = _hits(self.neural(outputs)["sst"], self.targets)
        elif name == "accuracy_cnn":
            counts = _hits(cnn_judge(self.corpus).predict(outputs), self.targets)
        elif name == "bleu":
            counts = _bleu(outputs, self.references)
        elif name == "bleu_one":
            counts = _bleu(outputs, [group[:1] for group in self.references])
        elif name == "bleu_source":
            counts = _bleu(outputs, [[words] for words in sources])
        elif name == "wmd":
            counts = _mean(self.distances(outputs))
        elif name == "perplexity":
            counts = np.array(self.neural(outputs)["losses"])
        elif name == "rut":
            counts = _rut(sources, outputs, self.targets)
        else:
            require_choice("metric", name, ["half"])
            rows = zip(outputs, self.split.labels, strict=True)
            counts = _mean([metrics.half([words], [label], self.strong) for words, label in rows])
        return measure(name, counts)

    def brief(self, outputs: Sequence[Words]) -> Scores:
        """Wen et al.'s columns, with rut: no neural judge, and BLEU against one reference."""
        return {name: self.measure(name, outputs).value for name in ("accuracy", "bleu_one", "rut")}

    @cached_property
    def vectors(self) -> WordVectors:
        """The VAE's corpus vectors: those of `full` on every profile, so that distances compare."""
        return word_vectors(self.corpus, PROFILES["full"].vae)

    def distances(self, outputs: Sequence[Words]) -> list[float]:
        """Each output's Word Mover's Distance to its first reference."""
        self._check(outputs)
        first = [group[0] for group in self.references]
        bags = (map(self.vectors.bag, side) for side in (outputs, first))
        return list(map(metrics.word_movers_distance, *bags))

    def neural(self, outputs: Sequence[Words]) -> dict[str, Any]:
        """The two slow judges' verdicts, sentence by sentence. They depend on the outputs alone."""
        self._check(outputs)

        def build() -> Artifact:
            return Artifact({"sst": sst_judge(outputs), "losses": sentence_losses(outputs)})

        return kept("verdicts", (SST_JUDGE, LANGUAGE_MODEL, list(outputs)), build).info

    def score(self, outputs: Sequence[Words]) -> Scores:
        def value(name: str) -> float:
            return self.measure(name, outputs).value

        accuracy, bleu = value("accuracy"), value("bleu")
        return {
            "accuracy": accuracy,
            "accuracy_sst": value("accuracy_sst") if self.applies("accuracy_sst") else None,
            "bleu": bleu,
            "gm": math.sqrt(accuracy * bleu),
            "perplexity": value("perplexity") if any(outputs) else None,
            "rut": value("rut"),
            "half": value("half") if self.applies("half") else None,
        }

    def anchors(self) -> dict[str, Scores]:
        """The rows that every table starts with: doing nothing, and the first reference."""
        rows = {"Copy the input": self.score(self.split.sentences)}
        if self.split.references:  # it is one of the references, so its BLEU would mean nothing
            first = self.score([group[0] for group in self.references])
            rows[self.author] = first | {"bleu": None, "gm": None}
        return rows


NEED_A_REFERENCE = ("bleu", "bleu_one", "li_bleu", "multi_bleu", "wmd")
_ON_RAW_TEXT = ("li_bleu", "multi_bleu")  # against Li et al.'s raw references


def measure(name: str, counts: np.ndarray) -> Measure:
    """A metric from its counts: those of `bleu_counts`, or else an amount and its weight."""
    if name in ("bleu", "bleu_one", "bleu_source", "multi_bleu"):
        return Measure(counts, metrics.bleu_from_counts)
    finish = math.exp if name == "perplexity" else float
    return Measure(counts, lambda sums: finish(sums[0] / max(1, sums[1])))


def _mean(values: Sequence[float]) -> np.ndarray:
    return np.array([[value, 1] for value in values])


def _hits(verdicts: Sequence[str], targets: Sequence[str]) -> np.ndarray:
    return _mean([metrics.accuracy([v], [t]) for v, t in zip(verdicts, targets, strict=True)])


def _bleu(outputs: Sequence[Words], references: Sequence[Sequence[Words]]) -> np.ndarray:
    return np.array([metrics.bleu_counts(*pair) for pair in zip(outputs, references, strict=True)])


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


def measures(corpus: Corpus, lines: Sequence[str], split: str = "test") -> dict[str, Measure]:
    """Raw outputs in the split's order -> each metric that this split and these outputs allow."""
    scorer, outputs = Scorer(corpus, split), [normalize(line) for line in lines]
    skipped = set(_ON_RAW_TEXT)
    if not scorer.split.references:  # the source would stand in, and `bleu_source` says so
        skipped.update(NEED_A_REFERENCE)
    if not any(outputs):
        skipped.add("perplexity")
    names = [name for name in METRICS if name not in skipped and scorer.applies(name)]
    found = {name: scorer.measure(name, outputs) for name in names}
    if scorer.split.references and corpus.name != "starter":
        raw, listed = raw_references(corpus), li_word_list()
        each = [metrics.li_bleu(line, text, listed) for line, text in zip(lines, raw, strict=True)]
        found["li_bleu"] = measure("li_bleu", _mean(each))
        counts = _bleu([line.split() for line in lines], [[text.split()] for text in raw])
        found["multi_bleu"] = measure("multi_bleu", counts)
    return found


def with_gm(found: dict[str, Measure]) -> dict[str, Measure]:
    """Also the leaderboard's GM, if there is a BLEU against references."""
    if "bleu" not in found:
        return found
    accuracy, bleu = found["accuracy"], found["bleu"]
    width = accuracy.counts.shape[1]

    def combine(sums: np.ndarray) -> float:
        return math.sqrt(accuracy.combine(sums[:width]) * bleu.combine(sums[width:]))

    return found | {"gm": Measure(np.hstack([accuracy.counts, bleu.counts]), combine)}


def report(
    corpus: Corpus, found: dict[str, Measure], split: str = "test", names: Iterable[str] = METRICS
) -> dict[str, Any]:
    """What `sentx score --json` prints. A metric that cannot be computed is None."""
    return {
        "dataset": corpus.name,
        "split": split,
        "sentences": len(corpus.split(split)),
        **{name: round(found[name].value, 3) if name in found else None for name in names},
        "intervals": {
            name: [round(x, 3) for x in metrics.interval(m)] for name, m in found.items()
        },
    }


def compare(ours: dict[str, Measure], theirs: dict[str, Measure]) -> dict[str, Any]:
    """Each metric's gap, ours less theirs, and its p-value. None unless both have the metric."""
    gaps: dict[str, float | None] = dict.fromkeys(TITLES)
    p_values: dict[str, float | None] = dict.fromkeys(TITLES)
    for name in ours.keys() & theirs.keys():
        gaps[name] = gap = round(ours[name].value - theirs[name].value, 3) or 0.0
        # A saved row's counts are rounded, and the test would detect even that.
        p_values[name] = round(metrics.paired_test(ours[name], theirs[name]), 4) if gap else 1.0
    return {"gaps": gaps, "p_values": p_values}


SIGNIFICANT = 0.05


def as_text(record: dict[str, Any]) -> str:
    """A `report` as a table. If it has an `against`, that system stands beside it."""
    other = record.get("against")
    what = f"{corpus_title(record['dataset'])}, {record['sentences']:,} {record['split']} sentences"
    against = f", against {other['system']}" if other else ""
    lines = [f"{what}{against}; 95% intervals in brackets"]
    if other:
        lines.append(f"{'':27}{'Yours':>7}{'Theirs':>25}{'Gap':>25}{'p':>7}")
    for name in (name for name in TITLES if name in record):
        line = f"{TITLES[name]:27}{_figure(record, name):25}"
        if other:
            line += f"{_figure(other, name):25}{_gap(other, name)}"
        lines.append(line.rstrip())
    lines.append(metrics.OUR_OWN)
    if record["bleu"] is None:
        lines.append("With no references, the only BLEU is against the source.")
    if other:
        lines.append(
            'The gap is yours less theirs. "Better" or "worse" means '
            f"p < {SIGNIFICANT} in the paired test."
        )
    return "\n".join(lines)


def decimals(name: str) -> int:
    return 2 if name == "wmd" else 1


def _figure(record: dict[str, Any], name: str) -> str:
    """A metric's value and its interval, so that the values of a column line up."""
    if record[name] is None:
        return f"{'n/a':>7}"
    low, high = (f"{x:.{decimals(name)}f}" for x in record["intervals"][name])
    return f"{record[name]:7.{decimals(name)}f}  [{low}, {high}]"


def _gap(other: dict[str, Any], name: str) -> str:
    gap, p = other["gaps"][name], other["p_values"][name]
    if gap is None:
        return ""
    verdict = "better" if (gap < 0) == (name in LOWER_IS_BETTER) else "worse"
    return f"{gap:+7.{decimals(name)}f}{p:7.3f}  {verdict if p < SIGNIFICANT else ''}"
