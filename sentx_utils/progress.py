"""Progress as plain lines of text, which read well in a terminal, a notebook and a log."""

import logging
import time
from collections.abc import Iterator, Sequence
from itertools import accumulate
from typing import TextIO

BULLET = "· "  # starts every note, so that `sentx run` can pick notes out of a notebook's output
_MOST_PADDING = 64  # tokens; starting another batch costs BERT about as much on a CPU
_log = logging.getLogger("sentx")


def note(message: str) -> None:
    """Tell the user what is going on. Silent until `show_notes` has been called."""
    _log.info(message)


def show_notes(stream: TextIO) -> None:
    """Send notes to `stream`, and nowhere else."""
    handler = logging.StreamHandler(stream)
    handler.setFormatter(logging.Formatter(BULLET + "%(message)s"))
    _log.handlers, _log.propagate = [handler], False
    _log.setLevel(logging.INFO)


def duration(seconds: float) -> str:
    return f"{seconds:.0f} s" if seconds < 100 else f"{seconds / 60:.0f} min"


class Progress:
    """Reports the time left: first after 10 seconds, then every 30. Short jobs stay silent."""

    def __init__(self, name: str, total: int, done: int = 0) -> None:
        self.name, self.total, self.first = name, total, done
        self.started = time.monotonic()
        self.due = self.started + 10

    def update(self, done: int, detail: str = "") -> None:
        now = time.monotonic()
        if now >= self.due and done < self.total:
            left = (now - self.started) / (done - self.first) * (self.total - done)
            if left >= 10:
                note(f"{self.name}: {done}/{self.total}{detail}, about {duration(left)} left")
            self.due = now + 30


def batches_by_length(
    lengths: Sequence[int], size: int, name: str, tight: bool = False
) -> Iterator[list[int]]:
    """Row numbers in batches of similar length, so that little time is spent on padding.

    For a large model, `tight` ends a batch early rather than pad it much.
    """
    order = sorted(range(len(lengths)), key=lambda row: -lengths[row])
    progress, done = Progress(name, len(order)), 0
    while rows := order[done : done + size]:
        if tight:
            padding = accumulate(lengths[rows[0]] - lengths[row] for row in rows)
            rows = rows[: sum(total <= _MOST_PADDING for total in padding)]
        yield rows
        done += len(rows)
        progress.update(done)
