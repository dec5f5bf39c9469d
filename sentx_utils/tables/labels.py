"""Labels as people write them, such as "Positive ", "neg" or "4 stars", as a few plain names."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace

from sentx_utils.data.corpora import LABELS, read_starter
from sentx_utils.errors import SentxError
from sentx_utils.tables.files import Ledger, Record, quoted

MAX_LABELS = 20
STRAY = 5  # a label on no more rows than this, and under 2% of them, is taken for a slip
_SHORT = {"neg": "negative", "pos": "positive", "neu": "neutral"}
_NUMBER = re.compile(
    r"(?P<value>[-+]?\d{1,9}(?:[.,]\d+)?)"
    r"(?P<scale>\s*(?:/|out of|of)\s*(?P<top>5|10)(?:\.0)?)?(?P<unit>[\s-]*(?:stars?|[★⭐*]))?"
)
_STARS = re.compile(r"[★⭐*]{1,10}☆*")
_RATED = re.compile(r"star|rating|score|overall", re.IGNORECASE)


def fold(label: str) -> str:
    """One spelling for each label: "Pos " is "positive", and "4.0" is "4"."""
    label = " ".join(label.replace("\ufe0f", "").casefold().split()).removeprefix("__label__")
    if re.fullmatch(r"[-+]?\d(?:[.,]\d+)?e[-+]0[0-4]", label):  # as numpy.savetxt writes a number
        label = f"{float(label.replace(',', '.')):g}"
    return _SHORT.get(label) or re.sub(r"^\+?(-?\d+)(?:[.,]0+)?$", r"\1", label)


def as_number(label: str) -> float | None:
    """The 4 in "4", "4,0", "4 stars", "4/5" or "★★★★☆"."""
    if _STARS.fullmatch(label := fold(label)):
        return float(len(label.rstrip("☆")))
    match = _NUMBER.fullmatch(label)
    return float(match["value"].replace(",", ".")) if match else None


def parse_renames(text: str) -> dict[str, str]:
    """ "0=negative,1=positive,2=" as a table. An empty name drops the label's rows."""
    pairs = [part.split("=") for part in text.split(",") if part.strip()]
    if not pairs or any(len(pair) != 2 or not pair[0].strip() for pair in pairs):
        raise SentxError(f"Cannot read the labels {quoted(text)}; write 0=negative,1=positive.")
    return {fold(old): fold(new) for old, new in pairs}


def _scale(counts: Counter[str], column: str, source: str) -> int | None:
    """5 or 10 if these labels are ratings. A few odd values do not decide it."""
    rated = {label: value for label in counts if (value := as_number(label)) is not None}
    values = sorted(value for label, value in rated.items() for _ in range(counts[label]))
    if len(values) <= counts.total() / 2:
        return None
    low, high = values[len(values) // 50], values[-1 - len(values) // 50]
    matches = [_NUMBER.fullmatch(label) for label in rated]
    if tops := {int(match["top"]) for match in matches if match and match["top"]}:
        return max(tops)
    starred = any(not match or match["unit"] for match in matches) or _RATED.search(column)
    if (starred and 4 <= high <= 10 and (low, high) != (0, 4)) or (low >= 1 and high in (5, 10)):
        return 5 if high <= 5 else 10
    if starred and len(rated) > 2 and low >= 0:
        raise SentxError(
            f"The ratings in {source} run from {low:g} to {high:g}, not from 1 to 5 or 10; say "
            f"what they mean, as in --labels {low:g}=negative,{high:g}=positive."
        )
    return None


def _by_stars(label: str, top: int) -> tuple[str, str]:
    """(the sentiment, or else the reason to drop the row)"""
    value, middle = as_number(label), (1 + top) / 2
    if value is None or not 0 < value <= top:
        return "", f"not a rating from 1 to {top}"
    if abs(value - middle) < top / 10 - 0.01:
        return "", "a middle rating"
    return LABELS[value > middle], ""


def _by_tone(records: Sequence[Record], numbers: Sequence[str]) -> dict[str, str]:
    """Numbers such as 0 and 1 could mean anything; name them only if their texts are clear."""
    lexicon, tone = read_starter(), {}
    for number in numbers:
        texts = (record.text for record in records[:50_000] if record.label == number)
        words = Counter(re.findall(r"[a-z]+", " ".join(texts).lower()))
        bad, good = (sum(words[word] for word in lexicon[label]) for label in LABELS)
        tone[number] = (good + 5) / (good + bad + 10)
    order = sorted(numbers, key=tone.__getitem__)
    if tone[order[0]] < 0.55 and tone[order[-1]] > max(0.7, tone[order[0]] + 0.25):
        names = LABELS if len(order) == 2 else ("negative", "neutral", "positive")
        if len(order) == 2 or order[1] == sorted(numbers, key=int)[1]:
            return dict(zip(order, names, strict=True))
    return {}


def name_labels(
    records: Sequence[Record], column: str, renames: Mapping[str, str], source: str, ledger: Ledger
) -> list[Record]:
    """The records that have a text and a usable label, with that label in its final form."""
    kept = []
    for record in records:
        text, label = record.text.strip(), fold(record.label)
        if text and label:
            kept.append(replace(record, label=label))
        else:
            ledger.drop(record.place, "no label" if text else "no text" if label else "empty")
    counts = Counter(record.label for record in kept)
    if not counts:
        raise SentxError(f"No row of {source} has both a text and a label; check its columns.")
    if unknown := [label for label in renames if label not in counts]:
        known = ", ".join(map(quoted, sorted(counts)[:MAX_LABELS]))
        raise SentxError(f"{source} has no label {quoted(unknown[0])} to rename; it has {known}.")

    fates = {label: (renames.get(label, label), "left out by --labels") for label in counts}
    if not renames and (top := _scale(counts, column, source)):
        fates = {label: _by_stars(label, top) for label in counts}
        sides = "1 and 2 are negative, 4 and 5" if top == 5 else "1 to 4 are negative, 7 to 10"
        ledger.guesses.append(f"Ratings out of {top}: {sides} positive (guessed; see --labels)")
    else:
        sizes = Counter(fates[record.label][0] for record in kept)
        for label, (name, _) in fates.items():
            if name and sizes[name] <= min(STRAY, len(kept) / 50):
                fates[label] = "", f"a label that is on {STRAY} rows or fewer"
        common = [label for label, (name, _) in fates.items() if name]
        if len(sizes) > 10 * MAX_LABELS or len({fates[label] for label in common}) > MAX_LABELS:
            raise SentxError(
                f"{source} has {len(sizes):,} different labels, over the limit of {MAX_LABELS}; "
                "name the right column with --label-column, or merge them with --labels."
            )
        numbers = all(re.fullmatch(r"-?\d{1,9}", label) for label in common)
        if not renames and numbers and len(common) in (2, 3) and (tones := _by_tone(kept, common)):
            fates |= {label: (name, "") for label, name in tones.items()}
            said = ", ".join(f"{label} is {name}" for label, name in tones.items())
            ledger.guesses.append(f"By their texts' words, {said} (guessed; see --labels)")

    named = []
    for record in kept:
        name, reason = fates[record.label]
        if name:
            named.append(replace(record, label=name))
        else:
            ledger.drop(record.place, reason)
    return named
