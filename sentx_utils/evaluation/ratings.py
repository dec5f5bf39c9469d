"""A class's rating study: a blind sheet out, filled sheets in, and how far the raters agree."""

import hashlib
import json
import random
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import variance
from typing import Any

import pandas as pd
from openpyxl import Workbook
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE
from openpyxl.styles import Alignment, Font
from openpyxl.worksheet.datavalidation import DataValidation

from sentx_utils.data import is_free, written_whole
from sentx_utils.data.files import is_litter, read_columns
from sentx_utils.data.progress import note
from sentx_utils.data.published import CRITERIA
from sentx_utils.errors import SentxError


def krippendorff_alpha(items: Iterable[Sequence[float]]) -> float | None:
    """Agreement on an interval scale, from each item's ratings. None if there is no telling."""
    shared = [ratings for ratings in items if len(ratings) > 1]
    everything = [rating for ratings in shared for rating in ratings]
    if len(set(everything)) < 2:
        return None
    within = sum(len(ratings) * variance(ratings) for ratings in shared) / len(everything)
    return 1 - within / variance(everything)


def class_results(ratings: pd.DataFrame) -> tuple[dict[str, Any], dict[str, float | None]]:
    """From `read_sheets`: each system's mean ratings, and the raters' alpha for each criterion."""
    criteria = ratings.columns.drop(["rater", "item", "system"])
    # Each rewrite counts once in a mean, however many people rated it.
    items = ratings.groupby(["system", "item"])[criteria].mean().groupby("system")
    means = items.mean().assign(rewrites=items.size()).astype(object)
    once = ratings.drop_duplicates(["rater", "item"])  # two systems may share a rewrite
    alphas = {}
    for name in criteria:
        given = [own.dropna().tolist() for _, own in once.groupby("item")[name]]
        alphas[name] = krippendorff_alpha(given)
    return means.where(means.notna(), None).to_dict("index"), alphas


KEY_VERSION = 1
_INSTRUCTIONS = (
    "Rate each rewrite from 1 (very bad) to 5 (very good), on your own. Judge each column apart.",
    "Grammar: does it read as natural English? Ignore capitals and punctuation.",
    "Sentiment: how clearly does it have the sentiment that it should have?",
    "Content: apart from the opinion, does it say what the source says?",
)
_RATED = [name.title() for name in CRITERIA]
_WIDTHS = {"Item": 12, "Source": 48, "Should be": 11, "Rewrite": 48} | dict.fromkeys(_RATED, 11)


def _write_workbook(path: Path, rows: Sequence[Sequence[str]]) -> None:
    book, top = Workbook(), len(_INSTRUCTIONS) + 2
    sheet = book.worksheets[0]
    for number, line in enumerate(_INSTRUCTIONS, 1):
        sheet.cell(number, 1, line)
        sheet.merge_cells(f"A{number}:G{number}")
    for column, (name, width) in enumerate(_WIDTHS.items(), 1):
        heading = sheet.cell(top, column, name)
        heading.font = Font(bold=True)
        sheet.column_dimensions[heading.column_letter].width = width
    for number, row in enumerate(rows, top + 1):
        for column, text in enumerate(row, 1):
            cell = sheet.cell(number, column, ILLEGAL_CHARACTERS_RE.sub(" ", text))
            cell.data_type, cell.quotePrefix = "s", True  # "=1+1" stays text, even when edited
            cell.alignment = Alignment(wrap_text=True, vertical="top")
    scale = DataValidation("whole", "1", "5", showErrorMessage=True, error="Rate from 1 to 5.")
    scale.add(f"E{top + 1}:G{top + len(rows)}")
    sheet.add_data_validation(scale)
    sheet.freeze_panes = f"A{top + 1}"
    book.save(path)


def export_sheet(
    folder: Path,
    sources: Sequence[str],
    targets: Sequence[str],
    outputs: Mapping[str, Sequence[str]],
    seed: int = 0,
) -> None:
    """Start a study of {system: its rewrites of `sources`}. An existing study is left as it is.

    Sources are shuffled, and so are each one's rewrites. One that two systems share appears once.
    """
    if (folder / "key.json").exists():
        note(f"Keeping the study that is already in {folder}; name another folder for a new one")
        return
    if not is_free(folder):
        raise SentxError(f"{folder} is in use but has no key.json; name a new or empty folder.")
    if not (sources and outputs) or {*map(len, [targets, *outputs.values()])} != {len(sources)}:
        raise SentxError("A sheet needs sources, with a target and each system's rewrite for each.")
    rng, rows, systems = random.Random(seed), [], []
    for i in rng.sample(range(len(sources)), len(sources)):
        rewrites = sorted({lines[i] for lines in outputs.values()})
        for rewrite in rng.sample(rewrites, len(rewrites)):
            rows.append([sources[i], targets[i], rewrite])
            systems.append([name for name, lines in outputs.items() if lines[i] == rewrite])
    # Every item names its study, so that a sheet is never read with another study's key.
    study = hashlib.sha256(json.dumps([rows, systems]).encode()).hexdigest()[:5]
    items = [f"r{study}-{number:03}" for number in range(1, len(rows) + 1)]
    key = {"format_version": KEY_VERSION, "items": dict(zip(items, systems, strict=True))}
    with written_whole(folder) as draft:
        (draft / "filled").mkdir(parents=True)
        _write_workbook(draft / "sheet.xlsx", [[i, *r] for i, r in zip(items, rows, strict=True)])
        (draft / "key.json").write_text(json.dumps(key, indent=1), encoding="utf-8")
    note(f"Wrote {len(rows)} rewrites to {folder / 'sheet.xlsx'}")


def _read_key(path: Path) -> dict[str, list[str]]:
    try:
        key = json.loads(path.read_text(encoding="utf-8-sig"))
        if key["format_version"] > KEY_VERSION:
            raise SentxError(f"{path} is in a newer format; upgrade the package.")
        return {item: list(systems) for item, systems in key["items"].items()}
    except SentxError:
        raise
    except (FileNotFoundError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise SentxError(f"{path} is missing or damaged; restore the sheet's own key.") from error


def _read_sheet(path: Path, key: Mapping[str, object]) -> dict[str, list[int | None]]:
    given: dict[str, list[int | None]] = {}
    for number, (item, *cells) in read_columns(path, ["Item", *_RATED]).items():
        where, item = f"Row {number} of {path}", item.lower()
        if item not in key:
            raise SentxError(
                f"{where} has the item {item[:20]!r}, which is not in this study; "
                "restore the item, or move the sheet to its own study's folder."
            )
        if item in given:
            raise SentxError(f"{where} repeats the item {item}; give each rater their own file.")
        for name, cell in zip(_RATED, cells, strict=True):
            if cell and not re.fullmatch(r"[1-5]([.,]0+)?", cell):
                raise SentxError(
                    f"{where} has {cell[:20]!r} under {name}; use a whole number from 1 to 5."
                )
        given[item] = [int(cell[0]) if cell else None for cell in cells]
    count = sum(rating is not None for ratings in given.values() for rating in ratings)
    if not count:
        raise SentxError(f"{path} has no ratings; fill it in and save it, or take it out.")
    note(f"{path.name}: {count} of {len(_RATED) * len(key)} ratings")
    return given


def read_sheets(folder: Path) -> pd.DataFrame:
    """One record for each `rater`, `item` and `system`; a rating that was left blank is NaN."""
    key = _read_key(folder / "key.json")
    paths = sorted((folder / "filled").rglob("*"))
    paths = [path for path in paths if path.is_file() and not is_litter(path)]
    sheets = {str(path.relative_to(folder / "filled")): _read_sheet(path, key) for path in paths}
    for rater, given in sheets.items():
        if (first := next(name for name in sheets if sheets[name] == given)) != rater:
            note(f"Warning: {rater} has the very same ratings as {first}; a copy inflates alpha")
    records = [
        (rater, item, system, *ratings)
        for rater, given in sheets.items()
        for item, ratings in given.items()
        for system in key[item]
        if any(ratings)
    ]
    frame = pd.DataFrame(records, columns=["rater", "item", "system", *CRITERIA])
    return frame.astype(dict.fromkeys(CRITERIA, float))
