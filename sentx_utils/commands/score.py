"""`sentx score`: the sentences to rewrite, the scores of their rewrites, and a comparison."""

import io
import json
import re
import sys
import unicodedata
from argparse import Namespace
from collections import Counter
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from sentx_utils.data.corpora import LABELS, Corpus, Split, load_corpus, read_hu_liu
from sentx_utils.data.files import opened, read_lines
from sentx_utils.data.progress import note
from sentx_utils.errors import SentxError
from sentx_utils.tables import LONGEST_SCORED, read_own
from sentx_utils.text import Words, normalize

# The shares of the outputs that must be nearest to other sources, for a file to be out of order.
# Published systems reach at most 0.05 and 0.03 when they are in order.
SCATTERED, SHIFTED = 0.2, 0.1

# What loads torch or pandas is imported late, so that --sources is quick and a bad file fails soon.


def score_command(args: Namespace) -> None:
    if args.sources and args.against:
        raise SentxError("--sources scores nothing; give --against with a file of outputs instead.")
    corpus, texts = _own_sentences(args) if args.data else _course_sentences(args)
    if args.sources:
        _print_sources(corpus, args.split, texts, args.json)
    else:
        encoding = None if args.data else args.encoding
        _print_scores(corpus, args.split, args.outputs, args.against, args.json, encoding)


def _course_sentences(args: Namespace) -> tuple[Corpus, list[str]]:
    if args.text_column or args.label_column or args.labels or args.sheet:
        raise SentxError("Columns, --labels and --sheet belong to --data; leave them out.")
    corpus = load_corpus(args.dataset)
    return corpus, [" ".join(words) for words in corpus.split(args.split).sentences]


def _own_sentences(args: Namespace) -> tuple[Corpus, list[str]]:
    """What `sentx train` holds out, cut into words just as the outputs will be."""
    if args.split == "dev":
        raise SentxError("Your own data has one held-out part, and no dev; leave out --split.")
    data = read_own(
        args.data, args.text_column, args.label_column, args.labels, args.sheet, args.encoding
    )
    for line in data.account:
        note(line)
    rows = data.scored_rows
    if not rows:
        raise SentxError(f"Every held-out sentence has over {LONGEST_SCORED} bytes; shorten them.")
    if long := len(data.held_out) - len(rows):
        note(f"Held-out sentences of over {LONGEST_SCORED} bytes ({long:,}) are left out")
    texts = [data.held_out[i] for i in rows]
    test = Split([normalize(text) for text in texts], data.corpus.test.take(rows).labels)
    return replace(data.corpus, test=test), texts


def _print_sources(corpus: Corpus, split: str, texts: list[str], as_json: bool) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8")
    sources = corpus.split(split)
    for text, label, target in zip(texts, sources.labels, corpus.targets(sources), strict=True):
        if as_json:
            print(json.dumps({"text": text, "label": label, "target": target}))
        else:
            print(target, text, sep="\t")


def read_outputs(
    path: Path, corpus: Corpus, split: str = "test", encoding: str | None = None
) -> list[str]:
    """A blank line is an empty output, unless it comes after the split's last sentence.

    The lines may keep the column of targets that `sentx score --sources` gave them.
    """
    with opened(path) as file:
        typed = read_lines(file, str(path), encoding=encoding)
        lines = [unicodedata.normalize("NFC", line.strip()) for line in typed]
    sources = corpus.split(split)
    while len(lines) > len(sources) and not lines[-1]:
        lines.pop()
    if len(lines) != len(sources):
        raise SentxError(
            f"{path} has {len(lines):,} lines, but the {corpus.name} {split} set has "
            f"{len(sources):,} sentences; give one output for each line of --sources, "
            "with the same --split."
        )
    cells = [line.partition("\t") for line in lines]
    targets = [unicodedata.normalize("NFC", target) for target in corpus.targets(sources)]
    if [first.strip() for first, _, _ in cells] == targets and any(tab for _, tab, _ in cells):
        lines = [rest.strip() for _, _, rest in cells]
    elif [re.split("[,;|]", line)[0].strip('" ') for line in lines] == targets:
        raise SentxError(f"{path} has a column of targets; give only the outputs, one a line.")
    if sum("\t" in line for line in lines) > len(lines) / 2:
        raise SentxError(f"{path} has columns separated by tabs; keep only the column of outputs.")
    _require_order(path, list(map(normalize, lines)), sources.sentences)
    return lines


def _require_order(path: Path, outputs: list[Words], sources: list[Words]) -> None:
    """A free rewrite may be unlike its own source. One that is out of order is like another."""
    from sklearn.feature_extraction.text import TfidfVectorizer

    size, step = len(sources), 1 + len(sources) // 2000
    vectors = TfidfVectorizer(analyzer=list, binary=True).fit_transform(outputs + sources)
    likeness = (vectors[:size:step] @ vectors[size:].T).toarray()  # (some outputs, the sources)
    rows = list(zip(range(0, size, step), likeness, strict=True))
    astray = {row: int(like.argmax()) for row, like in rows if like[row] < like.max() / 3}
    close = {source: row for row, source in astray.items() if likeness[row // step, source] > 0.5}
    shifts = Counter((source - row) % size for row, source in astray.items())
    shift, shifted = max(shifts.items(), key=lambda item: item[1], default=(0, 0))
    if shifted >= max(5, SHIFTED * len(rows)):
        row = next(row for row, source in astray.items() if (source - row) % size == shift)
    elif len(close) >= max(5, SCATTERED * len(rows)):
        row = min(close.values())
    else:
        if sum(like[row] for row, like in rows) < 1.5 * sum(like.mean() for _, like in rows):
            note(f"Warning: {path} has little in common with its sources; is it in their order?")
        return
    raise SentxError(
        f"{path} is not in the order of --sources, as its line {row + 1} rewrites source "
        f"{astray[row] + 1}; give one output for each source, in that order."
    )


def _row_named(name: str, corpus: Corpus, split: str) -> str | None:
    """The leaderboard's spelling of `name`, or None if it names a file."""
    from sentx_utils.evaluation.leaderboard import saved_rows

    rows = {row.casefold(): row for row in saved_rows(corpus.name)}
    wanted = name.casefold()
    if wanted in rows and split == "test":
        return rows[wanted]
    if Path(name).exists() and not Path(name).is_dir():  # a pipe will do
        return None
    if not rows:
        raise SentxError(
            f"There is no file at {name!r}, and only yelp and amazon have a leaderboard; "
            "give --against another file of outputs."
        )
    if split == "dev":
        raise SentxError(
            f"There is no file at {name!r}, and the leaderboard's rows exist for test only; "
            "give --against another file of dev outputs, or score test."
        )
    near = [row for row in rows if wanted in row] or get_close_matches(wanted, rows)
    choices = ", ".join(f'"{rows[row]}"' for row in near or rows)
    raise SentxError(
        f"There is no file, and no row of the {corpus.name} leaderboard, called {name!r}; "
        f"check the path, or choose from {choices}."
    )


def _with_judging_lexicon(corpus: Corpus) -> Corpus:
    """A user's corpus has no lexicon for the half flips, but Hu and Liu's suits sentiment."""
    from sentx_utils.data.published import if_available

    if corpus.name == "own" and corpus.labels == list(LABELS):
        with if_available("the half flips"):
            return replace(corpus, judging_lexicon=read_hu_liu())
    return corpus


def _print_scores(
    corpus: Corpus,
    split: str,
    outputs: Path,
    against: str | None,
    as_json: bool,
    encoding: str | None,
) -> None:
    files = {outputs: read_outputs(outputs, corpus, split, encoding)}
    row = None if against is None else _row_named(against, corpus, split)
    if against and not row:
        files[Path(against)] = read_outputs(Path(against), corpus, split, encoding)

    from sentx_utils.evaluation.judges import require_short
    from sentx_utils.evaluation.leaderboard import saved_measures
    from sentx_utils.evaluation.metrics import TITLES
    from sentx_utils.evaluation.scorer import as_text, compare, measures, report, with_gm

    for path, lines in files.items():
        require_short(lines, path)
    corpus = _with_judging_lexicon(corpus)
    found = {path: with_gm(measures(corpus, lines, split)) for path, lines in files.items()}
    record = report(corpus, found[outputs], split, TITLES)
    if against:
        theirs = with_gm(saved_measures(corpus.name, row)) if row else found[Path(against)]
        record["against"] = {
            "system": row or against,
            **report(corpus, theirs, split, TITLES),
            **compare(found[outputs], theirs),
        }
    if as_json:
        print(json.dumps(record))
    else:
        print(as_text(record))
