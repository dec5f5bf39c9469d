"""The bench for notebooks 10 and 11: it scores and shows the systems that they build."""

import math
import os
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import torch
from torch import Tensor, nn

from sentx_utils.data import published
from sentx_utils.data.progress import note
from sentx_utils.errors import SentxError, require_choice
from sentx_utils.evaluation import leaderboard
from sentx_utils.evaluation.metrics import HEADINGS
from sentx_utils.evaluation.scorer import Scorer, Scores
from sentx_utils.lessons import show
from sentx_utils.lessons.course import EXAMPLES, flip
from sentx_utils.methods import Method
from sentx_utils.training import Run
from sentx_utils.training.folders import trainable
from sentx_utils.training.hardware import to_device

Table = tuple[dict[str, dict[str, Any]], str]  # rows, and a caption
SAVED = "baseline_scores"
SYSTEMS = (
    *("DeleteOnly", "DeleteAndRetrieve", "StyleEmbedding", "MultiDecoder"),
    *("CrossAligned", "CtrlGen", "LM", "LM+Classifier", "CycledReinforce", "BST"),
)
CONTROLS = ("Untrained decoder", "Conditional autoencoder")
_SHOWN = [*EXAMPLES][::2]


class Bench:
    def __init__(self, run: Run, also: Sequence[str] = ()) -> None:
        """`also` names systems to train, besides those that the profile trains."""
        if not isinstance(also, list | tuple):
            raise SentxError(f'ALSO is {also!r}; make it a list, such as ["StyleEmbedding"].')
        known = [name for name in run.profile.baselines.schedules if ":" not in name]
        for name in also:
            require_choice("system", name, known)
        self.also = [*also, "Language model"] if {"LM", "LM+Classifier"} & set(also) else also
        self.run, self.scorer = run, Scorer(run.corpus, "dev", run.profile.scored or 1000)
        self.live: dict[str, Scores] = {}

    def trains(self, name: str) -> bool:
        return self.run.profile.baselines.trains(name, self.also)

    def one_batch(
        self, name: str, model: nn.Module, loss: Callable[..., dict[str, Tensor]], batch: dict
    ) -> None:
        """Show each term of a loss, and the layers that its gradient reaches. No weight moves."""
        torch.manual_seed(self.run.seed)  # a loss may draw at random
        weights, rows = trainable(to_device(model)), {}
        for term, value in loss(model.train(), to_device(batch) | {"step": 0}).items():
            value, reached = torch.as_tensor(value), []
            if value.requires_grad:
                slopes = torch.autograd.grad(
                    value, [*weights.values()], retain_graph=True, allow_unused=True
                )
                pairs = zip(weights, slopes, strict=True)
                reached = [path.split(".")[0] for path, s in pairs if s is not None and s.any()]
            layers = ", ".join(dict.fromkeys(reached)) or "nothing"
            rows[term] = {"Value": f"{value.item():.2f}", "Its gradient reaches": layers}
        model.eval()
        caption = f"{name} is not trained in this run. Its loss on one batch; {self.run.origin}"
        show.table(rows, caption, name=f"one batch of {name}")

    def score(self, method: Method, scorer: Scorer | None = None) -> Scores:
        """By the measures that need no pretrained judge; on dev, unless given another scorer."""
        scorer = scorer or self.scorer
        outputs = scorer.rewrite(method)
        row = {name: scorer.measure(name, outputs).value for name in ("accuracy", "bleu")}
        return {**row, "gm": _gm(row)}

    def control(self, name: str, method: Method) -> None:
        """Score what the systems have to beat. It gets no row on the leaderboard."""
        self.live[name] = self.score(method)
        if self.publishes:
            self.save(name, self.score(method, Scorer(self.run.corpus, "test")))

    def report(self, name: str, method: Method) -> None:
        """Show its rewrites: this run's if it was trained, or else the `full` run's."""
        if not self.trains(name):
            note(f'To train {name} in this run, put "{name}" in ALSO')
            show.rewrites({text: {"Saved full run": new} for text, new in saved(name).items()})
            return
        self.live[name] = self.score(method)
        rewrites = {text: flip(method, text, EXAMPLES[text]) for text in _SHOWN}
        show.rewrites({text: {f"Your {name}": new} for text, new in rewrites.items()}, name)
        if self.publishes:
            corpus = self.run.corpus
            outputs = Scorer(corpus, "test").rewrite(method)
            leaderboard.add_row(corpus, f"Our {name}", list(map(" ".join, outputs)))
            self.save(name, rewrites)
            note(f"Saved the leaderboard's row for Our {name}")

    def show_live(self) -> None:
        copied = {leaderboard.COPY: self.score(lambda sentences, *_: list(sentences))}
        show.table(copied | self.live, self.scorer.caption, name="live")

    def show_saved(self, names: Sequence[str], controls: Sequence[str] = ()) -> None:
        show.table(*beside_released(names, controls), name="saved")
        show.table(*beside_quoted(names), name="quoted")

    @property
    def publishes(self) -> bool:
        """Whether this run's results are to replace the package's saved ones."""
        run, asked = self.run, os.environ.get("SENTX_SAVE_SCORES") == "1"
        return (
            asked and (run.profile.name, run.seed) == ("full", 0) and run.corpus.name != "starter"
        )

    def save(self, name: str, record: dict[str, Any]) -> None:
        if self.publishes:
            leaderboard.update_scores(SAVED, f"{self.run.corpus.name}, {name}", record)


def _gm(row: Mapping[str, Any]) -> float:
    return math.sqrt(row["accuracy"] * row["bleu"])


def saved(name: str) -> dict[str, Any]:
    """What `Bench.save` kept of the `full` run on Yelp."""
    return leaderboard.read_scores(SAVED)[f"yelp, {name}"]


def beside_released(names: Sequence[str], controls: Sequence[str] = ()) -> Table:
    """Our saved Yelp rows, beside those of the outputs that others released."""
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
        }
    measures = "accuracy / BLEU against 4 references / GM"
    return table, f"Saved full run. Yelp, 1,000 test sentences; {measures}"


def beside_quoted(names: Sequence[str]) -> Table:
    """The figures that our two papers print for these systems, and ours on the same BLEU."""
    quoted = {
        name: ("Wu et al., Table 2", row["accuracy"], "li_bleu", row["li_bleu"])
        for name, row in published.WU_TABLE_2["yelp"].items()
    }
    for name, title, kind in [
        ("CtrlGen", "CtrlGen, Yelp", "bleu_one"),
        ("LM", "Yang et al.'s LM, Yelp", "multi_bleu"),
        ("LM+Classifier", "Yang et al.'s LM+Classifier, Yelp", "multi_bleu"),
    ]:
        row = published.NO_OUTPUTS[title]
        quoted[name] = (row["Quoted from"], row["Accuracy"], kind, row["BLEU"])
    rows, table = leaderboard.saved_rows("yelp"), {}
    for name in (name for name in names if name in quoted):
        (source, accuracy, kind, bleu), ours = quoted[name], rows[f"Our {name}"]
        table[name] = {
            "Ours": f"{ours['accuracy']:.1f} / {ours[kind]:.1f}",
            "Quoted": f"{show.format_cell(accuracy)} / {bleu}",
            "Both on": HEADINGS[kind],
            "Quoted from": source,
        }
    return table, "Yelp, test; accuracy / BLEU. A quoted accuracy comes from another classifier"
