"""Which row is the header, which columns hold the text and the label, and what a label means."""

import random
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import islice
from statistics import mode

from sentx_utils.data.corpora import LABELS, read_starter
from sentx_utils.data.files import Rows, cell_of
from sentx_utils.errors import SentxError
from sentx_utils.methods import opinion_words
from sentx_utils.tables.files import NESTED, Ledger, Record, Table, headed, quoted, words_in

# The likeliest comes first.
TEXT_NAMES = ("text", "sentence", "review", "comment", "content", "body", "tweet", "caption")
_MORE_TEXT_NAMES = ("feedback", "message", "phrase", "opinion")
_NOT_THE_TEXT = {"reply", "response", "answer", "owner", "developer", "title", "summary", "short"}
LABEL_NAMES = (
    *("label", "sentiment", "polarity", "style", "stars", "star", "rating", "score", "overall"),
    *("class", "target", "category"),
)
_SAMPLE, _TOP = 5000, 30  # rows that the guesses look at; rows that may be the header

MAX_LABELS = 20
STRAY = 5  # a label on no more rows than this, and under 2% of them, is taken for a slip
_SHORT = {"neg": "negative", "pos": "positive", "neu": "neutral"}
_NUMBER = re.compile(
    r"(?P<value>[-+]?\d{1,9}(?:[.,]\d+)?)"
    r"(?P<scale>\s*(?:/|out of|of)\s*(?P<top>5|10)(?:\.0)?)?(?P<unit>[\s-]*(?:stars?|[★⭐*]))?"
)
_STARS = re.compile(r"[★⭐*]{1,10}☆*")
_RATED = re.compile(r"star|rating|score|overall", re.IGNORECASE)

Row = Sequence[str]


def _rank(name: str, known: Sequence[str]) -> tuple[int, int] | None:
    """Smaller is likelier: by the known name that it holds, then by its length."""
    words = words_in(name.rpartition(NESTED)[2])
    found = [i for i, word in enumerate(known) if word in words or word + "s" in words]
    return (found[0], len(words)) if found and "id" not in words else None


def _reads_as_a_review(cell: str) -> bool:
    words = cell.casefold().split()
    return len(words) > 3 or cell.endswith((".", "!", "?")) or bool(opinion_words() & {*words})


def _known_headings(row: Row) -> int:
    """2 for a text's name beside a label's, and 1 more for a name as plain as "review"."""
    names = [cell for cell in row if len(cell.split()) <= 5 and as_number(cell) is None]
    texts, labels = ({n for n in names if _rank(n, kind)} for kind in (TEXT_NAMES, LABEL_NAMES))
    plain = any(all(_rank(word, TEXT_NAMES) for word in words_in(name)) for name in texts)
    return 2 * bool(texts and labels and len(texts | labels) > 1) + plain


def _header(rows: Rows, text: str | None, label: str | None) -> int:
    """The header's row number, or 0. Only its names can put it below the first full row."""
    top = dict(islice(rows.items(), _TOP))
    filled = {number: sum(map(bool, row)) for number, row in rows.items()}
    asked = [name for name in (text, label) if name and not name.isdecimal()]
    found = {number: sum(headed(row, name) for name in asked) for number, row in top.items()}
    if any(found.values()):
        return max(top, key=lambda number: (found[number], filled[number] > 1))

    seen = Counter((i, c.strip().casefold()) for row in rows.values() for i, c in enumerate(row))
    often, half = max(2, len(rows) // 50), mode(filled.values() or [0]) / 2
    above = []  # the full rows before the first that is plainly data
    for number, row in top.items():
        if filled[number] > half:
            cells = [(i, cell.strip().casefold()) for i, cell in enumerate(row) if cell.strip()]
            own = cell_of(row, int(text) - 1) if text and text.isdecimal() else ""
            is_review = _reads_as_a_review(own) and _known_headings(row) < 2
            if is_review or any(seen[cell] > often for cell in cells):
                break
            above.append(number)
    best = max(above, key=lambda number: _known_headings(top[number]), default=0)
    has_number = any(as_number(cell) is not None for cell in top.get(best, []))
    return 0 if has_number and not _known_headings(top[best]) else best


def named_column(asked: str, names: Sequence[str], source: str) -> int:
    found = [i for i, name in enumerate(names) if words_in(name) == words_in(asked)]
    if not found and asked.isdecimal() and 1 <= int(asked) <= len(names):
        return int(asked) - 1
    if len(found) == 1:
        return found[0]
    if found:
        raise SentxError(f"{source} has two columns called {quoted(asked)}; give one's number.")
    listed = ", ".join(map(quoted, names))
    raise SentxError(f"{source} has no column called {quoted(asked)}; choose from {listed}.")


def _choose(
    kind: str, likely: Sequence[int], names: Sequence[str], known: Sequence[str], source: str
) -> int:
    """The one likely column, or the one among them with the best name."""
    ranks = {i: rank for i in likely if (rank := _rank(names[i], known))}
    best = [i for i in ranks if ranks[i] == min(ranks.values())] or likely
    if len(best) == 1:
        return best[0]
    if best:
        cause = f"could have its {kind} in {' or '.join(quoted(names[i]) for i in best)}"
    else:
        cause = f"has no column that looks like a {kind} among {', '.join(map(quoted, names))}"
    raise SentxError(f"{source} {cause}; give the column's name or number with --{kind}-column.")


def says_text(name: str) -> bool:
    """ "reviewText" does, but not "review_date" or "replyContent"."""
    words, known = words_in(name), TEXT_NAMES + _MORE_TEXT_NAMES
    return bool(_rank("".join(words[-1:]), known)) and _NOT_THE_TEXT.isdisjoint(words)


def _is_prose(cells: Sequence[str]) -> bool:
    """Not a label or a number that happens to be called "review"."""
    filled = [cell for cell in cells if cell]
    varied = len(set(filled)) > min(MAX_LABELS, len(filled) / 2)
    return varied and sum(" " in cell for cell in filled) > len(filled) / 4


def _guess_text(columns: dict[int, list[str]], names: Sequence[str], source: str) -> int:
    sizes = {i: sum(len(cell.split()) for cell in set(cells)) for i, cells in columns.items()}
    named = [i for i in columns if says_text(names[i]) and _is_prose(columns[i])]
    likely = named or [i for i, size in sizes.items() if size > 0.6 * max(sizes.values())]
    return _choose("text", likely, names, TEXT_NAMES, source)


def _guess_label(columns: dict[int, list[str]], names: Sequence[str], source: str) -> list[int]:
    """The guess, and then the other columns that are named like a label."""
    kinds = {i: len({cell.casefold() for cell in cells if cell}) for i, cells in columns.items()}
    for i, cells in columns.items():  # an object, or a list, is no label
        if sum(cell.startswith(("{", "[")) for cell in cells) > sum(map(bool, cells)) / 2:
            kinds[i] = 0
    named = [i for i in columns if kinds[i] and _rank(names[i], LABEL_NAMES)]
    likely = named or [i for i in columns if 1 < kinds[i] <= MAX_LABELS]
    if not likely and len(columns) == 1:  # `labels` will say what is wrong with it
        likely = list(columns)
    best = _choose("label", likely, names, LABEL_NAMES, source)
    return [best, *(i for i in named if i != best)]


def find_header(
    table: Table, text: str | None, label: str | None, ledger: Ledger
) -> tuple[Row | None, int, list[Row]]:
    """The header if there is one, its row number or else 0, and a sample of the rows below it."""
    filled = [number for number, row in table.rows.items() if any(map(str.strip, row))]
    rest = filled[_TOP:]  # a file may be sorted by its label
    chosen = filled[:_TOP] + sorted(random.Random(0).sample(rest, min(len(rest), _SAMPLE)))
    sample = {number: table.rows[number] for number in chosen}
    start = _header(sample, text, label) if table.header is None else 0
    if start:
        ledger.guesses.append(f"Took row {start} for the header")
    elif table.header is None:
        ledger.guesses.append("Found no header, so the columns go by number")
    header = table.rows[start] if start else table.header
    return header, start, [row for number, row in sample.items() if number > start]


def _perhaps_cut(rows: Rows, at_text: int, at_label: int) -> list[str]:
    """Rows whose next cell may be the rest of the text: "cold, and bland" with no quotes."""
    usual = mode(map(len, rows.values()))
    after = {n: row[at_text + 1] for n, row in rows.items() if len(row) > at_text + 1}
    spaced = {n for n, cell in after.items() if re.match(r" \w", cell)}
    if at_label == at_text + 1:  # such a row has an odd label, and is counted for that
        return []
    if len(spaced) > 0.9 * len(rows):  # every separator has a space after it
        spaced = set()
    return [f"row {n}" for n in after if after[n].strip() and (n in spaced or len(rows[n]) > usual)]


def read_records(
    table: Table, source: str, text: str | None, label: str | None, ledger: Ledger
) -> tuple[list[Record], str]:
    """The rows below the header, and the name of the label column."""
    header, start, body = find_header(table, text, label, ledger)
    if not body:
        raise SentxError(f"{source} has no rows of data; give a text and a label in each row.")
    width = len(header) if header else mode(map(len, body))
    if width < 2:
        raise SentxError(
            f"{source} has only one column; add one for the label, or name a folder with one "
            ".txt file for each label."
        )
    names = [cell_of(header or [], i) or f"column {i + 1}" for i in range(width)]
    columns = {i: [cell_of(row, i) for row in body] for i in range(width)}

    at_label = [named_column(label, names, source)] if label else []
    rest = {i: cells for i, cells in columns.items() if i not in at_label}
    at_text = named_column(text, names, source) if text else _guess_text(rest, names, source)
    if at_text in at_label:
        raise SentxError("The text and the label cannot be the same column; name two.")
    del rest[at_text]
    at_label = at_label or _guess_label(rest, names, source)
    text_line = f"Text: {quoted(names[at_text])}"
    label_line = f"Label: {quoted(names[at_label[0]])}"
    if at_label[1:]:
        label_line += ", not " + " or ".join(quoted(names[i]) for i in at_label[1:])
    ledger.guesses.append(text_line if text else f"{text_line} (guessed; see --text-column)")
    ledger.guesses.append(label_line if label else f"{label_line} (guessed; see --label-column)")
    ids = [i for i, name in enumerate(names) if words_in(name) == ["review", "id"]]
    if ids:
        ledger.guesses.append(f"Rows with the same {quoted(names[ids[0]])} are one review")

    records, ragged = [], []
    for number, row in table.rows.items():
        place, review = f"row {number}", cell_of(row, ids[0]) if ids else ""
        if number <= start:
            if number < start:
                ledger.drop(place, "above the header")
        elif any(map(str.strip, row[width:])):  # using it would cut its text short
            ledger.drop(place, "more cells than there are columns")
            ragged.append(number)
        else:
            records.append(Record(place, cell_of(row, at_text), cell_of(row, at_label[0]), review))
    if len(ragged) > len(records) / 20:
        raise SentxError(
            f"{len(ragged):,} rows of {source}, such as row {ragged[0]}, have more cells than "
            "there are columns; put each text in quotes, or save the file as xlsx."
        )
    if table.form in (",", ";"):
        rows = {n: row for n, row in table.rows.items() if n > start and 0 < len(row) <= width}
        cut = f"the text may be cut short at a {table.form!r}; if so, put it in quotes"
        ledger.remark(_perhaps_cut(rows, at_text, at_label[0]) if rows else [], cut)
    return records, names[at_label[0]]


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
    """5 or 10 if these labels are plainly such ratings. A few odd values do not decide it."""
    rated = {label: value for label in counts if (value := as_number(label)) is not None}
    values = sorted(value for label, value in rated.items() for _ in range(counts[label]))
    if len(values) <= counts.total() / 2:
        return None
    odd = min(STRAY, len(values) // 50)
    low, high = values[odd], values[-1 - odd]
    matches = [_NUMBER.fullmatch(label) for label in rated]
    tops = {int(match["top"]) for match in matches if match and match["top"]}
    tops |= {len(label) for label in rated if "☆" in label} & {5, 10}
    starred = any(not match or match["unit"] for match in matches) or _RATED.search(column)
    if tops or (high in (5, 10) and low >= (0 if starred else 1)):
        return max(tops, default=int(high))
    if starred and len(rated) > 2 and low >= 0:
        middle, shown = (low + high) / 2, sorted({*values})[:MAX_LABELS]
        meant = [f"{v:g}={'' if v == middle else LABELS[v > middle]}" for v in shown]
        raise SentxError(
            f"The ratings in {source} run from {low:g} to {high:g}, not from 1 to 5 or 10; say "
            f"what each means, as in --labels {','.join(meant)}."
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


def meanings(
    records: Sequence[Record], column: str, renames: Mapping[str, str], source: str, ledger: Ledger
) -> dict[str, tuple[str, str]]:
    """For each of their folded labels: (its final form, or else the reason that it has none)."""
    counts = Counter(record.label for record in records)
    fates = {label: (renames.get(label, label), "left out by --labels") for label in counts}
    if renames:
        return fates
    if top := _scale(counts, column, source):
        sides = "1 and 2 are negative, 4 and 5" if top == 5 else "1 to 4 are negative, 7 to 10"
        ledger.guesses.append(f"Ratings out of {top}: {sides} positive (guessed; see --labels)")
        return {label: _by_stars(label, top) for label in counts}
    common = [label for label, count in counts.items() if count > min(STRAY, len(records) / 50)]
    numbers = all(re.fullmatch(r"-?\d{1,9}", label) for label in common)
    if numbers and len(common) in (2, 3) and (tones := _by_tone(records, common)):
        fates |= {label: (name, "") for label, name in tones.items()}
        said = ", ".join(f"{label} is {name}" for label, name in tones.items())
        ledger.guesses.append(f"By their texts' words, {said} (guessed; see --labels)")
    return fates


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

    fates = meanings(kept, column, renames, source, ledger)
    sizes = Counter(name for record in kept if (name := fates[record.label][0]))
    common = {name for name, size in sizes.items() if size > min(STRAY, len(kept) / 50)}
    if len(sizes) > 10 * MAX_LABELS or len(common) > MAX_LABELS:
        raise SentxError(
            f"{source} has {len(sizes):,} different labels, over the limit of {MAX_LABELS}; "
            "name the right column with --label-column, or merge them with --labels."
        )
    named = []
    for record in kept:
        name, reason = fates[record.label]
        if name in common:
            named.append(replace(record, label=name))
        else:
            ledger.drop(
                record.place, f"a label that is on {STRAY} rows or fewer" if name else reason
            )
    return named
