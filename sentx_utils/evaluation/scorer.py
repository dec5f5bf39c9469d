"""Every metric for one system's rewrites, computed the same way for every system."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from sentx_utils.artifacts import Artifact, load_or_build
from sentx_utils.data.corpora import Corpus
from sentx_utils.errors import SentxError, require_choice
from sentx_utils.evaluation import metrics
from sentx_utils.evaluation.judges import (
    InDomainJudge,
    pooled_perplexity,
    sentence_losses,
    sst_judge,
)
from sentx_utils.evaluation.opinion_words import strong_words
from sentx_utils.evaluation.overlap import word_movers_distance
from sentx_utils.fingerprint import fingerprint
from sentx_utils.methods import Method
from sentx_utils.profiles import PROFILES
from sentx_utils.stages import Run, decoding
from sentx_utils.text import Words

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
        require_choice("split", split, ("dev", "test"))
        whole = corpus.dev if split == "dev" else corpus.test
        among = among or range(len(whole))
        self.corpus, self.rows = corpus, [among[i] for i in whole.take(among).sample_rows(size)]
        self.split = whole.take(self.rows)
        self.targets = corpus.targets(self.split)
        self.references = self.split.references or [[words] for words in self.split.sentences]
        self.judge, self.strong = InDomainJudge(corpus), strong_words(corpus)
        count = len(self.references[0])
        against = f"{count} reference{'s' * (count > 1)}" if whole.references else "the source"
        name = "Model-written starter corpus" if corpus.name == "starter" else corpus.name.title()
        self.author = "Reference (model-written)" if corpus.name == "starter" else "Human"
        self.caption = f"{name}, {len(self.split):,} {split} sentences; BLEU against {against}"

    def rewrite(self, method: Method) -> list[Words]:
        return method(self.split.sentences, self.split.labels, self.targets)

    def _check(self, outputs: Sequence[Words]) -> None:
        if len(outputs) != len(self.split):
            raise SentxError(
                f"There are {len(outputs)} outputs for {len(self.split)} sentences; "
                "give one for each, in order."
            )

    def brief(self, outputs: Sequence[Words]) -> Scores:
        """Wen et al.'s columns, with rut: no neural judge, and BLEU against one reference."""
        self._check(outputs)
        return {
            "accuracy": metrics.accuracy(self.judge(outputs), self.targets),
            "bleu_one": metrics.bleu(outputs, [group[:1] for group in self.references]),
            "rut": metrics.rut(self.split.sentences, outputs, self.targets),
        }

    @cached_property
    def vectors(self) -> decoding.WordVectors:
        """The VAE's corpus vectors: those of `full` on every profile, so that distances compare."""
        return decoding.word_vectors(Run(PROFILES["full"], self.corpus))

    def distances(self, outputs: Sequence[Words]) -> list[float]:
        """Each output's Word Mover's Distance to its first reference."""
        self._check(outputs)
        first = [group[0] for group in self.references]
        bags = (map(self.vectors.bag, side) for side in (outputs, first))
        return list(map(word_movers_distance, *bags))

    def neural(self, outputs: Sequence[Words]) -> dict[str, Any]:
        """The two slow judges' verdicts, sentence by sentence. They depend on the outputs alone."""
        self._check(outputs)
        return load_or_build(
            "Verdicts",
            fingerprint([" ".join(words) for words in outputs], sst_judge, sentence_losses),
            lambda _: Artifact({"sst": sst_judge(outputs), "losses": sentence_losses(outputs)}),
            quiet=True,
        ).info

    def score(self, outputs: Sequence[Words]) -> Scores:
        neural = self.neural(outputs)
        accuracy = metrics.accuracy(self.judge(outputs), self.targets)
        bleu = metrics.bleu(outputs, self.references)
        sentiment = set(self.targets) <= {"negative", "positive"}
        return {
            "accuracy": accuracy,
            "accuracy_sst": metrics.accuracy(neural["sst"], self.targets) if sentiment else None,
            "bleu": bleu,
            "gm": math.sqrt(accuracy * bleu),
            "perplexity": pooled_perplexity(neural["losses"]),
            "rut": metrics.rut(self.split.sentences, outputs, self.targets),
            "half": metrics.half(outputs, self.split.labels, self.strong),
        }

    def anchors(self) -> dict[str, Scores]:
        """The rows that every table starts with: doing nothing, and the first reference."""
        rows = {"Copy the input": self.score(self.split.sentences)}
        if self.split.references:  # it is one of the references, so its BLEU would mean nothing
            first = self.score([group[0] for group in self.references])
            rows[self.author] = first | {"bleu": None, "gm": None}
        return rows
