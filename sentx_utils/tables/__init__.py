"""A user's reviews as a corpus of sentences, with some whole reviews held out."""

import hashlib
import html
import os
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import filterfalse
from pathlib import Path

from sentx_utils.data.corpora import LABELS, Corpus, Split, bare
from sentx_utils.data.files import is_litter, lines_of, require_small, unpacked
from sentx_utils.errors import SentxError
from sentx_utils.methods import everyday_words
from sentx_utils.tables.columns import name_labels, parse_renames, read_records
from sentx_utils.tables.files import Ledger, Record, counted, quoted, read_table
from sentx_utils.text import MAX_WORDS, Words, is_word
from sentx_utils.text.sentences import is_foreign, scan, split_sentences

EXAMPLE = Path(__file__).with_name("example_reviews.csv")  # model-written
MAX_SENTENCE = 1000  # tokens; a longer run with no full stop is no sentence
MAX_PER_LABEL = 100_000  # sentences, which is more than any profile but `paper` gets to see
FEWEST_FOR_SENTIMENT, FEWEST = 20, 100  # sentences of each label
HELD_OUT, MOST_HELD_OUT = 0.1, 500  # of each label's sentences
LONGEST_SCORED = 500  # bytes of a sentence, so that it fits the neural judges
_LANGUAGE_SAMPLE = 300  # rows

_LABEL_LAST = re.compile(r"\.(?:\d|pos|neg)", re.IGNORECASE)  # "sentiment.train.0"
_SPLITS = {"train", "dev", "val", "valid", "validation", "test"}
_BREAK = re.compile(r"<br\s*/?>", re.IGNORECASE)
_BLANK_LINE = re.compile(r"\n[^\S\n]*\n")
_ENTITY = re.compile(r"&(?:amp;)*#?\w{2,8};")
_ESCAPE = re.compile(  # a Windows path is matched too, so as to be left alone
    r"""(?P<path>\b[A-Z]:\\(?!n\\n|n[A-Z])\S*)|\\(?:[nrt"']|u[0-9a-fA-F]{4})"""
)
_UNSEEN = re.compile(r"[\x00-\x1f\x7f-\x9f\u200b\ufeff\ud800-\udfff]")


@dataclass(frozen=True)
class Sentence:
    text: str
    words: Words
    label: str


@dataclass(frozen=True, repr=False)
class OwnData:
    corpus: Corpus  # `test` is the held-out part, and `dev` is empty
    held_out: list[str]  # the test sentences as they were written
    account: list[str]  # what was guessed, dropped and kept

    @property
    def scored_rows(self) -> list[int]:
        """The held-out sentences that are short enough to score."""
        return [i for i, text in enumerate(self.held_out) if len(text.encode()) <= LONGEST_SCORED]


def read_own(
    path: str | os.PathLike[str],
    text_column: str | None = None,
    label_column: str | None = None,
    labels: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> OwnData:
    """Read a table, or a folder with a text file or a folder for each label.

    Row order does not matter.
    """
    path, ledger = Path(path).expanduser(), Ledger()
    renames = parse_renames(labels) if labels else {}
    if path.is_dir():
        if text_column or label_column or sheet:
            raise SentxError(f"{path} is a folder, with no columns or sheets; leave those out.")
        records, column = _read_folder(path, encoding, ledger), ""
    elif path.is_file():
        table = read_table(path, sheet, encoding, ledger)
        records, column = read_records(table, str(path), text_column, label_column, ledger)
    else:
        raise SentxError(f"There is no file or folder at {path}; check the path.")
    records = name_labels(records, column, renames, str(path), ledger)
    records = _unescaped(records, ledger)
    _remark_on_language(records, ledger)
    reviews = _reviews(records, str(path), ledger)
    counts = Counter(sentence.label for review in reviews for sentence in review)
    _require_enough(counts, str(path), ledger)
    train, test = _hold_out(reviews, counts, str(path))

    names = sorted(counts, key=lambda name: (name not in LABELS, name))
    sizes = ", ".join(f"{counts[name]:,} {quoted(name)}" for name in names)
    kept = (
        f"Kept {counts.total():,} sentences from {counted(len(reviews), 'review')}: {sizes}; "
        f"{len(test):,} of them are held out"
    )
    no_words: dict[str, frozenset[str]] = dict.fromkeys(names, frozenset())
    corpus = Corpus(
        "own",
        names,
        train=_split(train),
        dev=_split([]),
        test=_split(test),
        lexicon=no_words,
        judging_lexicon=no_words,
    )
    return OwnData(corpus, [sentence.text for sentence in test], [*ledger.lines(), kept])


def _split(sentences: Sequence[Sentence]) -> Split:
    return Split([s.words for s in sentences], [s.label for s in sentences])


def _inside(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_litter(path))


def _is_text(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() == ".txt"


def _read_folder(folder: Path, encoding: str | None, ledger: Ledger) -> list[Record]:
    """A review on each line of a file in it, or in each file of a folder in it."""
    records, size = [], 0
    for path, label in _labelled_files(folder, ledger).items():
        require_small(folder, size := size + len(content := unpacked(path)))
        lines = lines_of(content, path, encoding)
        if path.parent != folder:
            records.append(Record(f"{label}/{path.name}", "\n".join(lines), label))
        elif any(map(str.strip, lines)):
            records += [Record(f"{path.name} line {n}", x, label) for n, x in enumerate(lines, 1)]
        else:
            raise SentxError(f"{path} is empty; fill it with one text a line, or remove it.")
    return records


def _labelled_files(folder: Path, ledger: Ledger) -> dict[Path, str]:
    """With their labels: the files of each LABEL/, or else NAME.0 and NAME.1, or each LABEL.txt."""
    found = _inside(folder)
    files = {path: path.stem for path in found if _is_text(path)}
    folders = {path: list(filter(_is_text, _inside(path))) for path in found if path.is_dir()}
    splits = [path for path in folders if path.name.lower() in _SPLITS]
    folders = {
        path: texts
        for path, texts in folders.items()
        if texts and path not in splits and path.name != "unsup"  # IMDb's unlabelled reviews
    }
    named = {"negative", "positive"} <= {label.lower() for label in files.values()}
    if len(folders) > 1 and sum(map(len, folders.values())) > 2 * len(files) and not named:
        names = ", ".join(f"{path.name}/" for path in folders)
        ledger.guesses.append(f"Read one label from each of {names}, and one review from each file")
        for path in found:
            if path not in folders:
                ledger.drop(path.name, "not the folder of a label", "file")
            for other in filterfalse(_is_text, _inside(path) if path in folders else []):
                ledger.drop(f"{path.name}/{other.name}", "not a .txt file", "file")
        return {path: label.name for label, texts in folders.items() for path in texts}

    numbered = [path for path in found if path.is_file() and _LABEL_LAST.fullmatch(path.suffix)]
    numbered = [path for path in numbered if not path.name.startswith("reference")]
    training = [path for path in numbered if "train" in path.name.split(".")]
    if len(numbered) > 1 and len(files) < 2 + len(training):
        files = {path: path.suffix[1:] for path in training or numbered}
    elif splits and len(files) < 2:
        raise SentxError(f"{folder} holds a folder for each split; name one, such as {splits[-1]}.")
    if not files:
        raise SentxError(
            f"{folder} holds no .txt file; give it a file or a folder of them for each label, "
            "such as positive.txt, or name a single table."
        )
    ledger.guesses.append(f"Read one label from each of {', '.join(f.name for f in files)}")
    for path in found:
        if path not in files:
            unused = "not training text" if numbered and files.keys() <= {*numbered} else ""
            ledger.drop(path.name, unused or "not a .txt file", "file")
    return files


def _unescaped(records: Sequence[Record], ledger: Ledger) -> list[Record]:
    """Scraped text often has "&#39;" for an apostrophe, and a backslash and an n for a new line."""

    def entity(match: re.Match[str]) -> str:
        name = match[0][1:].replace("amp;", "") or "amp;"
        return match[0] if (meant := html.unescape("&" + name))[1:].endswith(";") else meant

    def escape(match: re.Match[str]) -> str:
        return match["path"] or match[0].encode().decode("unicode_escape")

    texts = [_ESCAPE.sub(escape, _ENTITY.sub(entity, record.text)) for record in records]
    pairs = list(zip(records, texts, strict=True))
    changed = [record.place for record, text in pairs if text != record.text]
    ledger.remark(changed, "escapes such as &#39; and \\n are read as what they stand for")
    return [replace(record, text=text) for record, text in pairs]


def _remark_on_language(records: Sequence[Record], ledger: Ledger) -> None:
    sample = records[:: 1 + len(records) // _LANGUAGE_SAMPLE]
    foreign = sum(is_foreign(scan(record.text[:300]), everyday_words()) for record in sample)
    if foreign > len(sample) / 20:
        ledger.guesses.append(
            f"About {foreign / len(sample):.0%} of the texts are not English. The models are "
            "English, and leave such text unchanged"
        )


def _tidy(text: str) -> str:
    """Single spaces, but for the breaks that may end a sentence: a blank line, and a <br>."""
    text = re.sub("_x000D_", "", text, flags=re.IGNORECASE)  # Excel's carriage return
    lines = _BREAK.split(_BLANK_LINE.sub("<br><br>", unicodedata.normalize("NFC", text)))
    return "\n".join(" ".join(_UNSEEN.sub(" ", line).split()) for line in lines).strip()


def _shuffled(records: Sequence[Record]) -> list[list[tuple[str, Record]]]:
    """The rows of each review, with their tidy texts, in an order that depends on those alone."""
    groups: dict[str, list[tuple[str, Record]]] = defaultdict(list)
    for record in records:
        groups[record.review or record.place].append((_tidy(record.text), record))

    def order(group: list[tuple[str, Record]]) -> bytes:
        return hashlib.sha256(repr([(text, r.label) for text, r in group]).encode()).digest()

    return sorted((sorted(rows, key=lambda row: row[0]) for rows in groups.values()), key=order)


def _reviews(records: Sequence[Record], source: str, ledger: Ledger) -> list[list[Sentence]]:
    """Each review's sentences, less repeats, so that none can leak, and any with two labels."""
    reviews: list[list[tuple[str, Sentence]]] = []
    seen: dict[str, set[str]] = defaultdict(set)  # a sentence's labels
    long = 0
    counts: Counter[str] = Counter()
    for group in _shuffled(records):
        review = []
        for text, record in group:
            if counts[record.label] >= MAX_PER_LABEL:
                ledger.drop(record.place, f"beyond {MAX_PER_LABEL:,} sentences of its label")
                continue
            if not text:
                ledger.drop(record.place, "no text")
            for tokens in split_sentences(text, MAX_SENTENCE + 1):
                if len(tokens) > MAX_SENTENCE:
                    raise SentxError(
                        f"{source} has a sentence of over {MAX_SENTENCE:,} words and marks in "
                        f"{record.place}; split it with full stops, or remove it."
                    )
                long += len(tokens) > MAX_WORDS
                for start in range(0, len(tokens), MAX_WORDS):
                    part = tokens[start : start + MAX_WORDS]
                    words = [token.word for token in part]
                    if not any(map(is_word, words)):
                        ledger.drop(record.place, "no English word", "sentence")
                    elif record.label in seen[key := bare(words)]:
                        ledger.drop(record.place, "a repeat of another", "sentence")
                    else:
                        seen[key].add(record.label)
                        counts[record.label] += 1
                        raw = " ".join(text[part[0].start : part[-1].end].split())
                        review.append((record.place, Sentence(raw, words, record.label)))
        if review:
            reviews.append(review)
    if long:
        ledger.guesses.append(f"Split {counted(long, 'sentence')} into parts of {MAX_WORDS} tokens")

    def is_clear(place: str, sentence: Sentence) -> bool:
        if clash := len(seen[bare(sentence.words)]) > 1:
            ledger.drop(place, "also under another label", "sentence")
        return not clash

    clear = ([one for place, one in review if is_clear(place, one)] for review in reviews)
    return [review for review in clear if review]


def _require_enough(counts: Counter[str], source: str, ledger: Ledger) -> None:
    after = ""
    if ledger.dropped:
        (unit, reason), places = max(ledger.dropped.items(), key=lambda item: len(item[1]))
        after = f" (dropped {counted(len(places), unit)}: {reason})"
    if len(counts) < 2:
        has = f"only the label {quoted(next(iter(counts)))}" if counts else "no usable sentence"
        raise SentxError(f"{source} has {has}{after}; give English text with two labels or more.")
    for label, count in counts.most_common()[::-1]:
        fewest = FEWEST_FOR_SENTIMENT if label in LABELS and set(LABELS) <= set(counts) else FEWEST
        if count < fewest:
            raise SentxError(
                f"{source} has {counted(count, 'sentence')} labelled {quoted(label)}{after}, and "
                f"needs {fewest}; add more, or rename or drop that label with --labels."
            )


def _hold_out(
    reviews: Sequence[list[Sentence]], counts: Counter[str], source: str
) -> tuple[list[Sentence], list[Sentence]]:
    """(train, test). A review goes whole to one or the other."""
    train: list[Sentence] = []
    test: list[Sentence] = []
    held: Counter[str] = Counter()
    for review in reviews:
        own = Counter(sentence.label for sentence in review)
        wanted = any(held[name] < min(HELD_OUT * counts[name], MOST_HELD_OUT) for name in own)
        if wanted and all(held[name] + own[name] <= counts[name] / 2 for name in own):
            test += review
            held += own
        else:
            train += review
    if missing := [label for label in counts if not held[label]]:
        raise SentxError(
            f"{source} has too few separate reviews labelled {quoted(missing[0])} to hold one "
            "out; put each review on a row of its own."
        )
    return train, test
