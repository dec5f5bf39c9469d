"""Progress as plain lines of text, which read well in a terminal, a notebook and a log."""

import logging
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TextIO

BULLET = "· "  # starts every note, so that `sentx run` can pick notes out of a notebook's output
_log = logging.getLogger("sentx")


def note(message: str) -> None:
    """Tell the user what is going on. Silent until `show_notes` has been called."""
    _log.info(message)


def warn(message: str) -> None:
    """A note that reaches standard error even in a program that never asked for notes."""
    _log.warning(message)


def show_notes(stream: TextIO) -> None:
    """Send notes to `stream`, and nowhere else."""
    handler = logging.StreamHandler(stream)
    handler.setFormatter(logging.Formatter(BULLET + "%(message)s"))
    _log.handlers, _log.propagate = [handler], False
    _log.setLevel(logging.INFO)


@contextmanager
def quietly() -> Iterator[None]:
    """Inside the block, only warnings are shown."""
    level = _log.level
    _log.setLevel(logging.WARNING)
    try:
        yield
    finally:
        _log.setLevel(level)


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
