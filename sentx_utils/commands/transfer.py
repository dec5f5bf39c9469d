"""`sentx transfer`: lines or a table in, and rewrites out. A repeat carries on from a stop."""

import codecs
import csv
import io
import json
import math
import re
import shutil
import signal
import sys
import tempfile
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any, NamedTuple, cast

from sentx_utils.api import dated, labels_of, method_for, rewrites
from sentx_utils.data import plain_key, require_room, resumable, scratch_prefix, written_whole
from sentx_utils.data.corpora import LABELS
from sentx_utils.data.files import likely_separators, opened, read_lines
from sentx_utils.data.progress import Progress, note
from sentx_utils.errors import SentxError
from sentx_utils.tables.columns import fold, meanings, parse_renames, says_text
from sentx_utils.tables.files import Ledger, Record, quoted, read_table
from sentx_utils.tables.rewritten import FORMS, Layout, form_of, layout_of, with_columns

FIRST_BATCH, BATCH = 32, 256  # texts rewritten at a time; it grows, so that a stop loses little
DOUBTFUL = 0.5

Task = tuple[str, str | None]  # a text and its target, which is None to leave it alone


class Result(NamedTuple):
    text: str
    target: str | None = None
    confidence: float | None = None


class Job:
    """Rewrites batch by batch, and keeps each in SENTX_HOME until the whole output is written."""

    def __init__(self, args: Namespace, stack: ExitStack) -> None:
        self.options = {name: getattr(args, name) for name in ("model", "strength", "about")}
        self.options["method"] = method_for(args.method, args.model)
        self.options["keep"] = [phrase for words in args.keep or [] for phrase in words.split(",")]
        self.stack = stack
        self.folder: Path | None = None
        self.kept = 0  # texts that a repeat would not have to rewrite
        self.targets: Counter[str] = Counter()
        self.doubted = 0

    def batches(
        self, tasks: Iterator[Task], total: int = 0, size: int = FIRST_BATCH
    ) -> Iterator[list[Result]]:
        done, progress = 0, Progress("Rewriting", total)
        while batch := list(islice(tasks, size)):
            if done == 0 and len(batch) == FIRST_BATCH:
                self._open_folder(batch)
            done += len(batch)
            if results := self._recall(batch):
                progress = Progress("Rewriting", total, done)
            else:
                results = self._rewrite(batch)
                self._keep(batch, results)
                progress.update(done)
            self.kept = done if self.folder else self.kept
            for result in results:
                self.targets.update([result.target] if result.target else [])
                self.doubted += result.confidence is not None and result.confidence < DOUBTFUL
            yield results
            size = min(done, BATCH) if size > 1 else 1

    def _rewrite(self, batch: list[Task]) -> list[Result]:
        results = [Result(text) for text, _ in batch]
        rows = [row for row, (text, target) in enumerate(batch) if target and text.strip()]
        found = rewrites([batch[i][0] for i in rows], [batch[i][1] for i in rows], **self.options)
        for row, one in zip(rows, found, strict=True):
            confidence = None if math.isnan(one.confidence) else round(one.confidence, 3)
            results[row] = Result(one.text, one.target, confidence)
        return results

    def _open_folder(self, first: list[Task]) -> None:
        """It is known by what is read, and not by a file's name, so standard input has one too."""
        model = str(dated(self.options["model"]))
        try:
            attempt = self.stack.enter_context(resumable(self.options, model, first))
        except SentxError as error:
            note(f"An interrupted run will start afresh. {error}")
        else:
            self.folder = attempt.parent
            self.folder.chmod(0o700)  # the texts may be private

    def _recall(self, batch: list[Task]) -> list[Result]:
        if self.folder is None:
            return []
        try:
            saved = json.loads((self.folder / plain_key(batch)).read_bytes())
        except (OSError, ValueError):  # it is not there, or a kill cut it short
            return []
        if not self.kept:
            note("Carrying on from an earlier run")
        return [Result(*result) for result in saved]

    def _keep(self, batch: list[Task], results: list[Result]) -> None:
        if self.folder is not None:
            try:
                (self.folder / plain_key(batch)).write_text(json.dumps(results), encoding="ascii")
            except OSError as error:
                note(f"No more progress can be kept in {self.folder} ({error.strerror})")
                self.folder = None


def transfer_command(args: Namespace) -> None:
    _check(args)
    with ExitStack() as stack:
        with suppress(ValueError):  # only the main thread gets signals
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, before)
        job, unit = Job(args, stack), "rows" if args.text_column else "lines"
        rewrites([], args.to, **job.options)  # a bad option fails before input is awaited
        try:
            (_write_table if args.text_column else _write_lines)(args, job)
        except KeyboardInterrupt:
            if not job.kept:
                raise
            same = "command" if args.input or args.text else "command, with the same input,"
            raise KeyboardInterrupt(
                f"{job.kept:,} {unit} are done, so run the same {same} to carry on; "
                "it writes the whole output"
            ) from None
        except BrokenPipeError:  # the reader has all it wants, so there is nothing to carry on
            stack.close()
            raise
    if args.to == "opposite" and job.targets:
        ways = ", ".join(f"{count:,} to {target}" for target, count in sorted(job.targets.items()))
        note(f"Flipped {ways}" if args.label_column else f"Guessed which way to flip: {ways}")
    if job.doubted:
        share = f"{job.doubted:,} of {job.targets.total():,} {unit}"
        note(f"In doubt: {share} (confidence under {DOUBTFUL})")


def _check(args: Namespace) -> None:
    if args.label_column and args.to not in (None, "opposite"):
        raise SentxError("--label-column flips each row away from its label; leave --to out.")
    if args.to is None and not args.label_column:
        raise SentxError("No target was given; add --to, or for a table --label-column.")
    args.to = "opposite" if args.to is None else args.to
    if args.input and args.text:
        raise SentxError("Both --input and text were given; give one or the other.")
    if args.labels and not args.label_column:
        raise SentxError("--labels renames the labels of --label-column; name that column too.")
    of_a_table = args.text_column or args.sheet or args.label_column
    if of_a_table and not (args.text_column and args.input):
        raise SentxError("A table needs both --input and --text-column; give the two.")
    if args.input and not args.input.exists():
        raise SentxError(f"There is no file at {args.input}; check the path.")
    if args.output and args.output.is_dir():
        raise SentxError(f"{args.output} is a folder; give --output the name of a file.")
    if args.output and args.input and args.output.is_file() and args.output.samefile(args.input):
        raise SentxError(f"Writing {args.output} would replace the input; choose another name.")
    if args.output and not _is_stream(args.output):
        if form_of(args.output) and not args.text_column:
            raise SentxError(f"{args.output} names a table; add --text-column, or write a .txt.")
        if args.text_column and not form_of(args.output):
            raise SentxError(f"{args.output} names no format; end it in one of {', '.join(FORMS)}.")
        require_room(args.output.resolve())


def _is_stream(path: Path) -> bool:
    """A pipe or a device. /dev/stdout is one even when the shell has pointed it at a file."""
    standard = path == Path("/dev/stdout") or path.parent == Path("/dev/fd")
    return standard or (path.exists() and not path.is_file())


@contextmanager
def _output(path: Path | None) -> Iterator[IO[str]]:
    """A file is written only at the end, from a draft that has no name for a kill to leave."""
    as_typed: dict[str, Any] = {"encoding": "utf-8", "errors": "surrogateescape"}
    if path is None:
        if isinstance(sys.stdout, io.TextIOWrapper):
            sys.stdout.reconfigure(**as_typed)
        yield sys.stdout
    elif _is_stream(path):
        with path.open("a", **as_typed) as stream:
            yield stream
    else:
        with tempfile.TemporaryFile("w+", **as_typed) as spool:
            yield spool
            spool.seek(0)
            real = path.resolve()
            for left in real.parent.glob(scratch_prefix(real) + "*"):  # by a kill in this very step
                shutil.rmtree(left, ignore_errors=True)
            with written_whole(path) as draft, draft.open("wb") as file:
                shutil.copyfileobj(cast(Any, spool).buffer, file)


def _write_lines(args: Namespace, job: Job) -> None:
    lines: Iterable[str] = args.text
    size = FIRST_BATCH
    if not args.text:
        name, form = (
            (str(args.input), form_of(args.input)) if args.input else ("standard input", "")
        )
        _refuse_a_table([], name, form)  # by its name alone
        stream: Any = (
            job.stack.enter_context(opened(args.input)) if args.input else sys.stdin.buffer
        )
        rest, size = (
            read_lines(stream, name, encoding=args.encoding),
            1 if stream.isatty() else size,
        )
        _refuse_a_table(first := list(islice(rest, size)), name, form)
        lines = chain(first, rest)
    with _output(args.output) as out:
        for results in job.batches(((line, args.to) for line in lines), size=size):
            print(*(result.text for result in results), sep="\n", file=out, flush=True)


def _refuse_a_table(lines: Sequence[str], name: str, form: str = "") -> None:
    """Raise if these first lines are rows, and not prose. `form` is what the name promises."""
    lines = [line.replace("\r", " ")[:10_000] for line in lines if line.strip()]
    separator = likely_separators(lines)[0]
    first, *rest = [next(csv.reader([line], delimiter=separator)) for line in lines] or [[]]
    even = len(first) > 1 and sum(len(row) == len(first) for row in rest) >= 0.8 * len(rest)
    names = any(map(says_text, first)) and all(re.fullmatch(r"[\w -]{,30}", c) for c in first)
    tight = not any(cell.startswith(" ") for cell in first)  # prose has a space after a comma
    signs = [
        lines and re.match(r'\[?\s*\{\s*"[^"]*"\s*:|__label__', "".join(lines[:3])),
        form and (names or (len(first) > 1 and tight) or (even and len(rest) > 1)),
        even and rest and names and tight,
        even and len(rest) > 1 and separator == "\t" and all(map(str.strip, first)),
    ]
    if form not in ("", ",", "\t") or any(signs):
        raise SentxError(
            f"{name} looks like a table, not prose; give it with --input, and name the column to "
            "rewrite with --text-column, by its heading or its number."
        )


def _write_table(args: Namespace, job: Job) -> None:
    ledger, only = Ledger(), None if args.label_column else args.text_column
    table = read_table(args.input, args.sheet, args.encoding, ledger, only)
    layout = layout_of(table, args.text_column, args.label_column, ledger)
    _, texts = layout.column(args.text_column, str(args.input))
    targets: list[str | None] = [args.to] * len(texts)
    if args.label_column:
        known = labels_of(job.options["method"], args.model)
        targets = _away_from_labels(args, layout, texts, known, ledger)
    for line in ledger.lines():
        note(line)
    results = chain.from_iterable(job.batches(zip(texts, targets, strict=True), len(texts)))
    added = dict(zip(layout.rows, results, strict=True))
    content = with_columns(layout, {**added}, args.input, args.output)
    if args.output is None or _is_stream(args.output):
        content = content.removeprefix(codecs.BOM_UTF8)
    with _output(args.output) as out:
        cast(Any, out).buffer.write(content)
        out.flush()


def _away_from_labels(
    args: Namespace, layout: Layout, texts: list[str], known: list[str], ledger: Ledger
) -> list[str | None]:
    """Each row's target: of the model's two labels, the one that the row does not have."""
    pair = known if len(known) == 2 else [label for label in LABELS if label in known]
    if len(pair) != 2:
        raise SentxError(
            f"This model's labels have no opposites; give --to one of {', '.join(known)}."
        )
    heading, cells = layout.column(args.label_column, str(args.input))
    records = [
        Record(f"row {number}", text, fold(cell) if text.strip() else "")  # not a row of totals
        for number, text, cell in zip(layout.rows, texts, cells, strict=True)
    ]
    labelled = [record for record in records if record.label]
    renames = parse_renames(args.labels) if args.labels else {}
    if not renames and all(record.label in known for record in labelled):
        renames = {label: label for label in known}  # nothing to guess, even if they are numbers
    fates = meanings(labelled, heading, renames, str(args.input), ledger)
    targets: list[str | None] = []
    alone: dict[str, list[str]] = {}
    for record in records:
        label, reason = fates.get(record.label, ("", "no label, or no text"))
        if label and label not in (*known, "neutral"):
            raise SentxError(
                f"{args.input} has the label {quoted(label)} in {record.place}; say what each "
                f"means, as in --labels bad={pair[0]},good={pair[1]},mixed= (which is left alone)."
            )
        targets.append(pair[1 - pair.index(label)] if label in pair else None)
        if label not in pair:
            alone.setdefault(f"labelled {label}" if label else reason, []).append(record.place)
    for reason, places in alone.items():
        ledger.remark(places, f"nothing is flipped: {reason}")
    return targets
