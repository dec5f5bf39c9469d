"""The pictures of the template VAE."""

from collections.abc import Callable, Mapping, Sequence
from statistics import mean
from typing import Any

import numpy as np
import pandas as pd
import seaborn as sns
from sklearn.decomposition import PCA

from sentx_utils.course.plots import BLUE, COLOURS, ORANGE, finish, new_figure
from sentx_utils.evaluation.quoted import WEN_TABLES_5_AND_6
from sentx_utils.evaluation.vae_study import Study

Curve = Callable[[float], float]


def schedules(curves: Mapping[str, Mapping[str, Curve]], title: str) -> None:
    """{quantity: {reading: its function of the batch}}. The first reading is the one we use."""
    figure, axes = new_figure(3.2, len(curves))
    steps = range(0, 5001, 20)
    for axis, (quantity, readings) in zip(axes, curves.items(), strict=True):
        styles = ({"color": BLUE}, {"color": ORANGE, "linestyle": "--"})
        for (name, curve), style in zip(readings.items(), styles, strict=False):
            axis.plot(steps, [curve(step) for step in steps], label=name, linewidth=2, **style)
        axis.set(xlabel="Batch, as the paper counts them", ylabel=quantity, ylim=(-0.05, 1.05))
        axis.legend()
    finish(figure, title, "The paper's constants")


def latent_use(
    histories: Mapping[str, Sequence[Mapping[str, float]]], title: str, origin: str | None = None
) -> None:
    """The KL and the number of active units through training, for one or two models."""
    figure, axes = new_figure(3.2, 2)
    for (name, history), colour in zip(histories.items(), (BLUE, ORANGE), strict=False):
        frame = pd.DataFrame(history).rolling(max(1, len(history) // 40), min_periods=1).mean()
        for axis, part in zip(axes, ("kl", "active"), strict=True):
            axis.plot(frame[part], color=colour, label=name)
    axes[0].set(xlabel="Step", ylabel="KL (nats a sentence)", ylim=(0, None))
    axes[1].set(xlabel="Step", ylabel="Active units in the batch", ylim=(0, None))
    axes[0].legend()
    finish(figure, title, origin)


def latent_space(
    clouds: Mapping[str, tuple[np.ndarray, np.ndarray]], labels: Sequence[str], title: str
) -> None:
    """{name: (points, a probe's score for each)}: the score against the points' main direction."""
    figure, axes = new_figure(3.8, len(clouds))
    mixed = np.random.default_rng(0).permutation(len(labels))  # or one label hides the other
    hue = np.array(labels)[mixed]
    for axis, (name, (points, scores)) in zip(axes, clouds.items(), strict=True):
        (y,) = PCA(1, whiten=True, random_state=0).fit_transform(points).T
        options: dict[str, Any] = {"palette": COLOURS, "s": 12, "alpha": 0.6, "linewidth": 0}
        sns.scatterplot(
            x=scores[mixed], y=y[mixed], hue=hue, ax=axis, legend=axis is axes[0], **options
        )
        axis.set(title=name, xlabel="The probe's log odds of positive")
    axes[0].set(ylabel="Direction of greatest spread")
    finish(figure, title)


def ablations(rows: Study, names: Sequence[str], title: str, origin: str) -> None:
    """Each variant's mean as a bar, each seed as a dot, and the paper's figure as a diamond."""
    figure, axes = new_figure(1.7 + 0.4 * len(names), 2, sharey=True)
    measures = {"accuracy": "Accuracy (%)", "bleu_one": "BLEU, one reference"}
    for axis, (metric, measure) in zip(axes, measures.items(), strict=True):
        for y, name in enumerate(names):
            values: list[Any] = [scores[metric] for scores in rows[name]]
            bar = axis.barh(y, mean(values), 0.6, color=BLUE, alpha=0.35)
            (dots,) = axis.plot(values, [y] * len(values), "o", color=BLUE, ms=4)
            if (quoted := WEN_TABLES_5_AND_6["yelp"].get(name, {}).get(metric)) is not None:
                (mark,) = axis.plot(quoted, y, "D", mfc="none", mec=ORANGE, mew=1.8, ms=8)
        axis.set_yticks(range(len(names)), names)
        axis.set(xlabel=measure, ylim=(len(names) - 0.5, -0.5))
        axis.grid(False, axis="y")
    keys = ["Mean", "One seed", "Quoted from the paper"]
    figure.legend([bar, dots, mark], keys, loc="outside lower left", ncols=3, frameon=False)
    finish(figure, title, origin)
