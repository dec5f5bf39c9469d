"""Real reviews of eight kinds, as typed. Two kinds are kept out of all training."""

import csv
import io
import re
from collections.abc import Iterator
from functools import cache

from sentx_utils.data.sources import fetch, sources

UNSEEN = ("baby goods", "airport lounges")
SEEN = ("apparel", "electronics", "groceries", "airline seats", "apps", "restaurants")
SHORTEST, LONGEST = 50, 380  # characters
_COLUMNS = {  # the text, the rating, and the best rating; any other kind is in Blitzer's format
    "apps": ("review_description", "rating", 5),
    "restaurants": ("Review", "Rating", 5),
    "groceries": ("review", "rating", 5),
    "airline seats": ("content", "overall_rating", 10),
    "airport lounges": ("content", "overall_rating", 5),
}
_BLITZER = re.compile(r"<rating>(.*?)</rating>.*?<review_text>(.*?)</review_text>", re.DOTALL)


def _rated(kind: str) -> Iterator[tuple[str, float]]:
    """Each text, and its stars out of five."""
    for source in sorted(sources(f"reviews of {kind}"), key=lambda source: source.path):
        content = fetch(source)
        if kind not in _COLUMNS:
            found = _BLITZER.findall(content.decode("latin-1"))
            yield from ((text, float(stars)) for stars, text in found)
            continue
        try:
            table = content.decode("utf-8")
        except UnicodeDecodeError:
            table = content.decode("latin-1")
        text, rating, best = _COLUMNS[kind]
        for row in csv.DictReader(io.StringIO(table, newline="")):
            if re.fullmatch(r"[\d.]+", row[rating] or "") and float(row[rating]) <= best:
                yield row[text] or "", 5 * float(row[rating]) / best


@cache
def _for_or_against(kind: str) -> dict[str, str]:
    """{text: label}. White space is collapsed."""
    tidy = ((" ".join(text.split()), stars) for text, stars in _rated(kind))
    return {t: "negative" if stars <= 2 else "positive" for t, stars in tidy if not 2 < stars < 4}


def whole_reviews(kind: str) -> dict[str, str]:
    """{text: label}, for the short reviews that are clearly for or against."""
    return {t: label for t, label in _for_or_against(kind).items() if SHORTEST <= len(t) <= LONGEST}


def excerpts(kind: str) -> dict[str, str]:
    """{text: label}, for the first and the last few sentences of each longer review."""
    return {
        found[1]: label
        for text, label in _for_or_against(kind).items()
        for pattern in (r"^(.{80,280}[.!?]) [A-Z]", r"[.!?] ([A-Z].{80,280})$")
        if len(text) > LONGEST and (found := re.search(pattern, text))
    }
