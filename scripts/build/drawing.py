"""Boxes and arrows, to draw a model before it is coded. Places are inches from the top left."""

from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib.colors import to_rgba
from matplotlib.patches import Rectangle

from sentx_utils.lessons.plots import BLUE, GREEN, GREY, ORANGE, WIDTH, YELLOW, finish, new_figure

LINE = 0.18  # the height of a line of text
KINDS = {  # the name in the legend, the fill, and the edge's colour, width and style
    "data": ("data", "white", GREY, 0.8, "-"),
    "blank": ("with blanks", to_rgba(YELLOW, 0.6), GREY, 0.8, "-"),
    "step": ("plain calculation", to_rgba(GREEN, 0.1), GREEN, 1.3, ":"),
    "trained": ("trained", to_rgba(BLUE, 0.2), BLUE, 2.0, "-"),
    "pretrained": ("pretrained", to_rgba(BLUE, 0.07), BLUE, 0.8, "-"),
    "frozen": ("frozen", to_rgba(GREY, 0.25), GREY, 0.0, "-"),
    "loss": ("loss or cost", to_rgba(ORANGE, 0.2), ORANGE, 1.3, "-"),
}


class Diagram:
    def __init__(self, height: float, box_width: float = 2.6) -> None:
        self.figure, (self.axis,) = new_figure(height + 0.9)
        self.axis.set(xlim=(0, WIDTH), ylim=(height, 0))
        self.axis.set_axis_off()
        self.box_width = box_width
        self.corners: dict[str, np.ndarray] = {}  # each box's top left and bottom right
        self.legend: dict[str, Any] = {}

    def text(self, x: float, y: float, text: str, shape: str = "", align: str = "left") -> None:
        """Lines of text, centred on `y`, over a tensor's shape. "# " makes a line bold."""
        lines = text.splitlines() + shape.splitlines()
        for i, line in enumerate(lines):
            font = {"size": 8.5, "family": "monospace"} if line == shape else {"size": 9.5}
            style = {"weight": "bold" if line.startswith("# ") else "normal", "color": "black"}
            place = x, y + LINE * (i - (len(lines) - 1) / 2)
            self.axis.text(*place, line.removeprefix("# "), ha=align, va="center", **style, **font)

    def box(
        self,
        name: str,
        x: float,
        y: float,
        text: str,
        shape: str = "",
        kind: str = "data",
        width: float = 0,
        height: float = 0,
    ) -> None:
        """A box centred on (x, y). `shape` is the shape of what comes out of it."""
        width = width or self.box_width
        height = height or LINE * (len(text.splitlines()) + bool(shape)) + 0.14
        left, top = x - width / 2, y - height / 2
        self.corners[name] = np.array([(left, top), (left + width, top + height)])
        label, fill, edge, weight, style = KINDS[kind]
        patch = Rectangle((left, top), width, height, fc=fill, ec=edge, lw=weight, ls=style)
        self.legend[label] = self.axis.add_patch(patch)
        self.text(x, y, text, shape, "center")

    def arrow(self, *names: str, via: list | None = None, gradient: bool = False) -> None:
        """Join each box to the next: directly, or by way of the points `via`."""
        colour, style, aside = (ORANGE, "--", 0.16) if gradient else ("black", "-", 0)
        for a, b in pairwise(self.corners[name] for name in names):
            between = (np.maximum(a[0], b[0]) + np.minimum(a[1], b[1])) / 2 + aside
            turns = np.array(via or [between])
            points = np.array([turns[0].clip(*a), *turns, turns[-1].clip(*b)])
            (line,) = self.axis.plot(*points.T, color=colour, ls=style, lw=1.2)
            head = {"arrowstyle": "-|>", "color": colour, "lw": 0, "shrinkA": 0, "shrinkB": 0}
            self.axis.annotate("", points[-1], points[-2], arrowprops=head, size=14)
            self.legend |= {"gradient": line} if gradient else {}

    def show(self, title: str, note: str = "Each shape is that of the box's output.") -> None:
        options = {"loc": "upper left", "bbox_to_anchor": (0, 0), "ncols": 8, "frameon": False}
        self.axis.legend(self.legend.values(), self.legend, fontsize=9, **options)
        finish(self.figure, title, note)


def sketch(
    title: str,
    reads: str = "# Sentence\nthe soup was\ncold .",
    encoder: str = "# Encoder\na GRU",
    decoder: str = "# Decoder\na GRU",
    told: str = "",
    judge: tuple[str, str, str] | None = None,
    loss: str = "",
    reaches: str = "",
    frozen_encoder: bool = False,
) -> None:
    """An encoder-decoder of notebooks 10 and 11, in one layout so that their differences show.

    `told` is what the decoder gets besides z. `judge` is (the box that it reads, its text, its
    kind). The gradient of its `loss` goes back to that box, unless it `reaches` another.
    """
    y = 1.6 if told else 0.55
    drawing = Diagram(y + (2.0 if reaches else 1.75 if judge else 0.55), box_width=1.55)
    drawing.box("reads", 0.8, y, reads, "(batch, N)", "trained" if reaches else "data")
    drawing.box("encoder", 2.65, y, encoder, kind="frozen" if frozen_encoder else "trained")
    drawing.box("z", 4.35, y, "# z", "(batch, hidden)", width=1.25)
    drawing.box("decoder", 6.1, y, decoder, "(batch, T, words)", "trained")
    drawing.box("rebuilt", 8.1, y, "# Reconstruction\nthe soup was\ncold . </s>", kind="loss")
    drawing.arrow("reads", "encoder", "z", "decoder", "rebuilt")
    if told:
        drawing.box("told", 6.1, 0.42, told, "(batch, 32)", "trained")
        drawing.arrow("told", "decoder")
    if judge:
        source, text, kind = judge
        x = 4.35 if source == "z" else 6.1
        drawing.box("judge", x, y + 1.25, text, kind=kind, width=2.3)
        drawing.box("loss", x - 2.7, y + 1.25, loss, kind="loss", width=2.0)
        drawing.arrow(source, "judge", "loss")
        if reaches:
            drawing.arrow("loss", reaches, via=[(0.8, y + 1.25)], gradient=True)
        else:
            drawing.arrow("loss", "judge", source, gradient=True)
    drawing.show(title)
