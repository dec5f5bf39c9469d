"""The bench for notebooks 10 and 11: it trains, shows and scores the systems that they define."""

import hashlib
import math
import os
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from inspect import getsource
from pathlib import Path
from typing import Any, TypeVar

from accelerate.utils import send_to_device
from torch import nn

from sentx_utils.data import published
from sentx_utils.data.progress import note
from sentx_utils.data.vocabulary import Vocabulary, label_ids
from sentx_utils.errors import SentxError, require_choice
from sentx_utils.evaluation import leaderboard
from sentx_utils.evaluation.scorer import Scorer, Scores
from sentx_utils.lessons import show
from sentx_utils.lessons.course import EXAMPLES, flip
from sentx_utils.methods import Method
from sentx_utils.methods.seq2seq import Batch, Example, Seq2Seq, words_of
from sentx_utils.profiles import BASELINES
from sentx_utils.text import Words
from sentx_utils.training import hardware
from sentx_utils.training.batches import batches_by_length
from sentx_utils.training.cache import Batches, Run, fit, load_or_build
from sentx_utils.training.folders import Artifact
from sentx_utils.training.keys import cache_key
from sentx_utils.training.loop import History, Loss

Network = TypeVar("Network", bound=nn.Module)
# (sentences, their labels, the labels they should get) -> what the system reads, and its markers
Prepare = Callable[[Sequence[Words], Sequence[str], Sequence[str]], Sequence[tuple[Words, Words]]]
SAVED = "baseline_scores"
SYSTEMS = (
    *("DeleteOnly", "DeleteAndRetrieve", "StyleEmbedding", "MultiDecoder"),
    *("CrossAligned", "CtrlGen", "LM", "LM+Classifier", "CycledReinforce", "BST"),
)
CONTROLS = ("Untrained decoder", "Conditional autoencoder")
_SHOWN = [*EXAMPLES][::2]


def as_they_are(
    sentences: Sequence[Words], sources: Sequence[str], targets: Sequence[str]
) -> list[tuple[Words, Words]]:
    return [(words, []) for words in sentences]


def _made(work: Callable[[list[Words]], list[Words]], some: list[Words], _: Path) -> Artifact:
    return Artifact({"outputs": work(some)})


def _gm(row: Mapping[str, Any]) -> float:
    return math.sqrt(row["accuracy"] * row["bleu"])


@dataclass(repr=False)
class Bench:
    run: Run
    vocabulary: Vocabulary
    make_batch: Callable[[Vocabulary, Vocabulary, Sequence[Example]], Batch]
    search: Callable[[Seq2Seq, Batch], list[int]]
    also: Sequence[str] = ()  # systems to train although the profile would take only a step
    histories: dict[str, History] = field(default_factory=dict)
    live: dict[str, Scores] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not isinstance(self.also, list | tuple):
            raise SentxError(f'ALSO is {self.also!r}; make it a list, such as ["StyleEmbedding"].')
        known = [name for name in BASELINES["full"].schedules if ":" not in name]
        for name in self.also:
            require_choice("system", name, known)
        if {"LM", "LM+Classifier"} & set(self.also):
            self.also = [*self.also, "Language model"]

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.run.corpus, "dev", self.run.profile.scored or 1000)

    @property
    def publishes(self) -> bool:
        """Whether this run's results are to replace the package's saved ones."""
        if os.environ.get("SENTX_SAVE_SCORES") != "1":
            return False
        run = self.run
        return (run.profile.name, run.seed) == ("full", 0) and run.corpus.name != "starter"

    def trains(self, name: str) -> bool:
        return BASELINES[self.run.profile.name].trains(name, self.also)

    def train(
        self,
        name: str,
        model: Network,
        loss: Loss,
        examples: Sequence[Example],
        reads: Vocabulary | None = None,
    ) -> Network:
        """Train `model` itself, through the cache, on the profile's schedule for `name`."""
        schedule = BASELINES[self.run.profile.name].schedules[name]
        if not self.trains(name):
            schedule, examples = replace(schedule, max_steps=1), examples[: 4 * schedule.batch_size]
        vocabularies = reads or self.vocabulary, self.vocabulary
        digest = hashlib.sha256(repr(examples).encode()).hexdigest()
        batches = Batches(
            make=lambda rows: self.make_batch(*vocabularies, [examples[row] for row in rows]),
            lengths=[len(example.answer) for example in examples],
            made_by=(self.make_batch, digest, [own.words for own in vocabularies]),
        )
        model.to(hardware.device())
        title = name.replace(":", ",")  # it names a folder, so it can hold no colon
        trained = fit(self.run, title, model, model, loss, batches, schedule, mixed_precision=True)
        self.histories[name] = trained.history
        return model

    def batch(self, examples: Sequence[Example], reads: Vocabulary | None = None) -> Batch:
        batch = self.make_batch(reads or self.vocabulary, self.vocabulary, examples)
        return send_to_device(batch, hardware.device())

    def method(
        self, model: Seq2Seq, prepare: Prepare = as_they_are, reads: Vocabulary | None = None
    ) -> Method:
        """Encode each sentence, and decode it under its target label."""

        def method(
            sentences: Sequence[Words], sources: Sequence[str], targets: Sequence[str]
        ) -> list[Words]:
            labels = label_ids(self.run.corpus.labels, targets)
            rows = zip(prepare(sentences, sources, targets), labels, strict=True)
            asked = [Example(words, [], label, markers) for (words, markers), label in rows]
            written = [self.search(model, self.batch([example], reads)) for example in asked]
            return [words_of(self.vocabulary, ids) for ids in written]

        return method

    def in_batches(
        self,
        name: str,
        work: Callable[[list[Words]], list[Words]],
        sentences: Sequence[Words],
        model: str,
    ) -> list[Words]:
        """What `work` makes of each sentence, with a pretrained `model`. Each batch is cached."""
        found: dict[int, Words] = {}
        for rows in batches_by_length(list(map(len, sentences)), 128, name):
            some = [sentences[row] for row in rows]
            key = cache_key(getsource(work), model, some)
            made = load_or_build(name, key, partial(_made, work, some), quiet=True)
            found.update(zip(rows, made.info["outputs"], strict=True))
        return [found[row] for row in range(len(sentences))]

    def score(self, outputs: Sequence[Words], scorer: Scorer | None = None) -> Scores:
        """By the measures that need no pretrained judge; on dev, unless given another scorer."""
        scorer = scorer or self.scorer
        row = {name: scorer.measure(name, outputs).value for name in ("accuracy", "bleu")}
        return {**row, "gm": _gm(row)}

    def control(self, name: str, method: Method) -> None:
        """Score what the systems have to beat. It gets no row on the leaderboard."""
        self.live[name] = self.score(self.scorer.rewrite(method))
        if self.publishes:
            test = Scorer(self.run.corpus, "test")
            self.save(name, self.score(test.rewrite(method), test))

    def report(self, name: str, method: Method) -> None:
        """Show its rewrites: this run's if it was trained, or else the `full` run's."""
        if not self.trains(name):
            first = self.histories[name][0]
            show.table({name: {part: f"{v:.2f}" for part, v in first.items()}}, "Its first step")
            show.rewrites({text: {"Saved full run": new} for text, new in saved(name).items()})
            return
        self.live[name] = self.score(self.scorer.rewrite(method))
        rewrites = {text: flip(method, text, EXAMPLES[text]) for text in _SHOWN}
        show.rewrites({text: {f"Your {name}": new} for text, new in rewrites.items()}, name)
        if self.publishes:
            corpus = self.run.corpus
            outputs = Scorer(corpus, "test").rewrite(method)
            leaderboard.add_row(corpus, f"Our {name}", list(map(" ".join, outputs)))
            self.save(name, rewrites)
            note(f"Saved the leaderboard's row for Our {name}")

    def save(self, name: str, record: dict[str, Any]) -> None:
        if self.publishes:
            leaderboard.update_scores(SAVED, f"{self.run.corpus.name}, {name}", record)

    def show_live(self) -> None:
        copied = {leaderboard.COPY: self.score(self.scorer.split.sentences)}
        show.table(copied | self.live, self.scorer.caption, name="live")


def saved(name: str) -> dict[str, Any]:
    """What `Bench.save` kept of the `full` run on Yelp."""
    return leaderboard.read_scores(SAVED)[f"yelp, {name}"]


def beside_released(
    names: Sequence[str], controls: Sequence[str] = ()
) -> tuple[dict[str, dict[str, Any]], str]:
    """Our saved Yelp rows, beside the outputs that others released and the figures they printed."""
    rows = leaderboard.saved_rows("yelp")
    ours = {leaderboard.COPY: rows[leaderboard.COPY]} | {name: saved(name) for name in controls}
    ours |= {name: rows[f"Our {name}"] for name in names}

    def cell(row: Scores) -> str:
        return f"{row['accuracy']:.1f} / {row['bleu']:.1f} / {_gm(row):.1f}"

    table = {}
    for name, row in ours.items():
        released = rows.get(name) if name in names else None
        table[name] = {
            "Ours": cell(row),
            "Released": cell(released) if released else None,
            "Our share of its GM (%)": 100 * _gm(row) / _gm(released) if released else None,
            "Quoted": _quoted(name),
        }
    caption = (
        "Saved full run. Yelp, 1,000 test sentences; accuracy / BLEU against 4 references / GM. "
        "A quoted accuracy / BLEU comes from another classifier, and another kind of BLEU"
    )
    return table, caption


def _quoted(name: str) -> str | None:
    if row := published.WU_TABLE_2["yelp"].get(name):
        return f"{row['accuracy']} / {row['li_bleu']}"
    for title in (f"Yang et al.'s {name}, Yelp", f"{name}, Yelp"):
        if row := published.NO_OUTPUTS.get(title):
            return f"{show.format_cell(row['Accuracy'])} / {row['BLEU']}"
    return None
