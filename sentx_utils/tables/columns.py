"""Which row is the header, which column holds the text, and which the label."""

import random
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from sentx_utils.errors import SentxError
from sentx_utils.tables.files import Ledger, Record, Table, quoted
from sentx_utils.tables.labels import MAX_LABELS, as_number
from sentx_utils.tables.records import NESTED

# The likeliest comes first.
TEXT_NAMES = ("text", "sentence", "review", "comment", "content", "body", "tweet", "caption")
_MORE_TEXT_NAMES = ("feedback", "message", "phrase", "opinion")
_NOT_THE_TEXT = {"reply", "response", "answer", "owner", "developer", "title", "summary", "short"}
LABEL_NAMES = (
    *("label", "sentiment", "polarity", "style", "stars", "star", "rating", "score", "overall"),
    *("class", "target", "category"),
)
_SAMPLE, _TOP = 5000, 30  # rows that the guesses look at; rows that may be the header

Row = Sequence[str]


def _words(name: str) -> list[str]:
    """ "reviewText" and "Review_text" are both ["review", "text"]."""
    return re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())


def _rank(name: str, known: Sequence[str]) -> tuple[int, int] | None:
    """Smaller is likelier: by the known name that it holds, then by its length."""
    words = _words(name.rpartition(NESTED)[2])
    found = [i for i, word in enumerate(known) if word in words or word + "s" in words]
    return (found[0], len(words)) if found and "id" not in words else None


def _cell(row: Row, column: int) -> str:
    return row[column].strip() if column < len(row) else ""


def _header(rows: dict[int, Row], asked: Sequence[str]) -> int | None:
    """The header's row number: by the names in it, or else the row above the first that repeats."""
    seen = Counter(
        (i, cell.strip().casefold()) for row in rows.values() for i, cell in enumerate(row)
    )

    def repeats(column: int, cell: str) -> bool:
        return bool(cell.strip()) and seen[column, cell.strip().casefold()] > often

    def is_value(column: int, cell: str) -> bool:
        return repeats(column, cell) or as_number(cell) is not None

    def evidence(row: Row) -> int:
        names = [c for i, c in enumerate(row) if len(c.split()) <= 5 and not is_value(i, c)]
        wanted = sum(_words(name) in map(_words, names) for name in asked if not name.isdigit())
        known = [any(_rank(name, kind) for name in names) for kind in (TEXT_NAMES, LABEL_NAMES)]
        if len(names) < 2 and any(is_value(i, cell) for i, cell in enumerate(row)):
            return 3 * wanted  # "0, my pottery class was awful" is a label and a text
        return 3 * wanted + known[0] + 2 * known[1]

    often = max(2, len(rows) // 50)
    top = {n: row for n, row in islice(rows.items(), _TOP) if sum(map(bool, row)) > 1}
    data = [n for n, row in top.items() if any(repeats(i, cell) for i, cell in enumerate(row))]
    before = [n for n in top if n < min(data, default=n + 1)]  # a header comes before any data
    best = max(before, key=lambda n: (evidence(top[n]), sum(map(bool, top[n]))), default=None)
    if best is not None and evidence(top[best]) >= 2:
        return best
    above = None
    for number, row in top.items():
        if any(is_value(i, cell) for i, cell in enumerate(row)):
            break
        above = number
    return above


def named_column(asked: str, names: Sequence[str], source: str) -> int:
    found = [i for i, name in enumerate(names) if _words(name) == _words(asked)]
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
    last = "".join(_words(name)[-1:])
    return bool(_rank(last, TEXT_NAMES + _MORE_TEXT_NAMES)) and not _NOT_THE_TEXT & {*_words(name)}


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
    table: Table, asked: Sequence[str], ledger: Ledger
) -> tuple[Row | None, int, list[Row]]:
    """The header if there is one, its row number or else 0, and a sample of the rows below it."""
    filled = [number for number, row in table.rows.items() if any(map(str.strip, row))]
    rest = filled[_TOP:]  # a file may be sorted by its label
    chosen = filled[:_TOP] + sorted(random.Random(0).sample(rest, min(len(rest), _SAMPLE)))
    sample: dict[int, Row] = {number: table.rows[number] for number in chosen}
    header, start = table.header, 0
    if header is None:
        if (found := _header(sample, asked)) is None:
            ledger.guesses.append("Found no header, so the columns go by number")
        else:
            header, start = table.rows[found], found
            ledger.guesses.append(f"Took row {start} for the header")
    return header, start, [row for number, row in sample.items() if number > start]


def _perhaps_cut(rows: dict[int, Row], at_text: int, at_label: int) -> list[str]:
    """Rows whose next cell may be the rest of the text: "cold, and bland" with no quotes."""
    usual = Counter(map(len, rows.values())).most_common(1)[0][0]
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
    header, start, body = find_header(table, [name for name in (text, label) if name], ledger)
    if not body:
        raise SentxError(f"{source} has no rows of data; give a text and a label in each row.")
    width = len(header) if header else Counter(map(len, body)).most_common(1)[0][0]
    if width < 2:
        raise SentxError(
            f"{source} has only one column; add one for the label, or name a folder with one "
            ".txt file for each label."
        )
    names = [_cell(header or [], i) or f"column {i + 1}" for i in range(width)]
    columns = {i: [_cell(row, i) for row in body] for i in range(width)}

    at_label = [named_column(label, names, source)] if label else []
    rest = {i: cells for i, cells in columns.items() if i not in at_label}
    at_text = named_column(text, names, source) if text else _guess_text(rest, names, source)
    if at_text in at_label:
        raise SentxError("The text and the label cannot be the same column; name two.")
    del rest[at_text]
    at_label = at_label or _guess_label(rest, names, source)
    text_line, label_line = (
        f"Text: {quoted(names[at_text])}",
        f"Label: {quoted(names[at_label[0]])}",
    )
    if at_label[1:]:
        label_line += ", not " + " or ".join(quoted(names[i]) for i in at_label[1:])
    ledger.guesses.append(text_line if text else f"{text_line} (guessed; see --text-column)")
    ledger.guesses.append(label_line if label else f"{label_line} (guessed; see --label-column)")
    ids = [i for i, name in enumerate(names) if _words(name) == ["review", "id"]]
    if ids:
        ledger.guesses.append(f"Rows with the same {quoted(names[ids[0]])} are one review")

    records, ragged = [], []
    for number, row in table.rows.items():
        place, review = f"row {number}", _cell(row, ids[0]) if ids else ""
        if number <= start:
            if number < start:
                ledger.drop(place, "above the header")
        elif any(map(str.strip, row[width:])):  # using it would cut its text short
            ledger.drop(place, "more cells than there are columns")
            ragged.append(number)
        else:
            records.append(Record(place, _cell(row, at_text), _cell(row, at_label[0]), review))
    if len(ragged) > len(records) / 20:
        raise SentxError(
            f"{len(ragged):,} rows of {source}, such as row {ragged[0]}, have more cells than "
            "there are columns; put each text in quotes, or save the file as xlsx."
        )
    if table.form in (",", ";"):
        rows = {n: row for n, row in table.rows.items() if n > start and 0 < len(row) <= width}
        cut = f"the text may be cut short at a {table.form!r}; if so, put it in quotes"
        ledger.remark(_perhaps_cut({**rows}, at_text, at_label[0]) if rows else [], cut)
    return records, names[at_label[0]]
