"""What was guessed and what was dropped while reading, so that nothing happens silently."""

from collections import defaultdict
from dataclasses import dataclass, field

_NAMED = 5  # places that a line of the account names


@dataclass(frozen=True)
class Record:
    place: str  # such as "row 12"
    text: str
    label: str
    review: str = ""  # rows with the same one stay together


@dataclass(repr=False)
class Ledger:
    guesses: list[str] = field(default_factory=list)
    dropped: dict[tuple[str, str], list[str]] = field(default_factory=lambda: defaultdict(list))

    def drop(self, place: str, reason: str, unit: str = "row") -> None:
        self.dropped[unit, reason].append(place)

    def count(self, unit: str = "row") -> int:
        return sum(len(places) for (kind, _), places in self.dropped.items() if kind == unit)

    def lines(self) -> list[str]:
        lines = list(self.guesses)
        for (unit, reason), places in self.dropped.items():
            named = ", ".join(places[:_NAMED]) + ", …" * (len(places) > _NAMED)
            lines.append(f"Dropped {counted(len(places), unit)}: {reason} ({named})")
        return lines


def counted(number: int, unit: str) -> str:
    return f"{number:,} {unit}{'s' * (number != 1)}"


def quoted(value: str) -> str:
    """A user's value for a message: short, and with no control characters."""
    return repr(value if len(value) <= 40 else value[:39] + "…")
