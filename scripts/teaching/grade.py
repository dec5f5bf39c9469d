"""Mark the checked exercises of every notebook in a folder, and write the marks as CSV.

This runs students' code. See docs/marking.md for how to contain it.
"""

import argparse
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import answer_code
import answer_process
import marking
import submissions
from submissions import Notebook

from sentx_utils.data import require_room, written_whole
from sentx_utils.data.progress import note, show_notes, warn
from sentx_utils.errors import SentxError
from sentx_utils.tables.rewritten import _csv

COLUMNS = ["submission", "notebook", "points", "out_of", "feedback"]
WARNING = (
    "Marking runs students' code with your rights: it can read and change your files, and use "
    "the network. Run it in a container or a spare account, with no network; see docs/marking.md."
)


def _row(path: Path, course: list[Notebook], seconds: int) -> list[str]:
    try:
        submission = submissions.read(path)
        notebook = submissions.identify(submission, course)
    except SentxError as error:
        return ["", "0", "", str(error)]
    statements, broken = answer_code.parse(submission.code())
    names = notebook.exercises()
    marks = [marking.mark(name, statements, broken, seconds) for name in names]
    points = sum(mark.points for mark in marks)
    feedback = [f"{name}: {mark.feedback}" for name, mark in zip(names, marks, strict=True)]
    return [notebook.name, f"{round(points, 2):g}", str(len(names)), "\n".join(feedback)]


def _require_new(out: Path) -> None:
    if out.exists():
        raise SentxError(f"{out} exists already; move it, or name another file with MARKS=.")


def grade(folder: Path, out: Path, seconds: int = marking.SECONDS, jobs: int = 2) -> None:
    if seconds < 1 or jobs < 1:
        raise SentxError("--seconds and --jobs cannot be under 1; give whole numbers from 1 up.")
    paths = submissions.submitted(folder)
    _require_new(out)
    require_room(out)
    course = list(map(submissions.read, submissions.course_paths()))
    for notebook in course:
        for name in notebook.exercises():
            if not marking.HIDDEN.get(name):
                raise SentxError(f"{name} has no hidden cases; add some to hidden_cases.py.")
    if not answer_process.starts():
        raise SentxError(
            "Python cannot start with a bare environment here; use the one from `make install`."
        )

    warn(WARNING)
    rows = [COLUMNS]
    with ThreadPoolExecutor(jobs) as pool:
        marked = pool.map(lambda path: _row(path, course, seconds), paths)
        for path, row in zip(paths, marked, strict=True):
            name = path.relative_to(folder).as_posix()
            result = f"{row[1]} of {row[2]}" if row[0] else row[3]
            note(f"[{len(rows)}/{len(paths)}] {name!r}: {result}")
            rows.append([name, *row])
    _require_new(out)
    with written_whole(out) as draft:
        draft.write_bytes(_csv(rows, ","))
    note(f"The marks are in {out}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="of submissions, at any depth")
    parser.add_argument("--out", type=Path, default=Path("marks.csv"), help="default: marks.csv")
    parser.add_argument(
        "--seconds", type=int, default=marking.SECONDS, help="for an exercise; default: %(default)s"
    )
    parser.add_argument("--jobs", type=int, default=2, help="notebooks at once; default: 2")
    args = parser.parse_args()
    show_notes(sys.stderr)
    try:
        grade(args.folder.expanduser(), args.out.expanduser(), args.seconds, args.jobs)
    except SentxError as error:
        sys.exit(str(error))
    except KeyboardInterrupt:
        sys.exit("Stopped, and no marks were written; run the command again to start afresh.")
