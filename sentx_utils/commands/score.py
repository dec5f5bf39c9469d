"""`sentx score`: the sentences to rewrite, the scores of their rewrites, and a comparison."""

import io
import json
import sys
from argparse import Namespace
from dataclasses import replace
from difflib import get_close_matches
from pathlib import Path

from sentx_utils.data.corpora import LABELS, Corpus, Split, load_corpus, read_hu_liu
from sentx_utils.data.files import read_outputs
from sentx_utils.data.progress import note
from sentx_utils.errors import SentxError
from sentx_utils.tables import LONGEST_SCORED, read_own
from sentx_utils.text import normalize

# What loads torch or pandas is imported late, so that --sources is quick and a bad file fails soon.


def score_command(args: Namespace) -> None:
    if args.sources and args.against:
        raise SentxError("--sources scores nothing; give --against with a file of outputs instead.")
    corpus, texts = _own_sentences(args) if args.data else _course_sentences(args)
    if args.sources:
        _print_sources(corpus, args.split, texts, args.json)
    else:
        _print_scores(corpus, args.split, args.outputs, args.against, args.json)


def _course_sentences(args: Namespace) -> tuple[Corpus, list[str]]:
    if args.text_column or args.label_column or args.labels or args.sheet:
        raise SentxError("Columns, --labels and --sheet belong to --data; leave them out.")
    corpus = load_corpus(args.dataset)
    return corpus, [" ".join(words) for words in corpus.split(args.split).sentences]


def _own_sentences(args: Namespace) -> tuple[Corpus, list[str]]:
    """What `sentx train` holds out, cut into words just as the outputs will be."""
    if args.split == "dev":
        raise SentxError("Your own data has one held-out part, and no dev; leave out --split.")
    data = read_own(args.data, args.text_column, args.label_column, args.labels, args.sheet)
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
    corpus: Corpus, split: str, outputs: Path, against: str | None, as_json: bool
) -> None:
    files = {outputs: read_outputs(outputs, corpus, split)}
    row = None if against is None else _row_named(against, corpus, split)
    if against and not row:
        files[Path(against)] = read_outputs(Path(against), corpus, split)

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
