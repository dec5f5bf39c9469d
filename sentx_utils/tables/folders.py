"""A folder in which a file's name, or that of the folder it lies in, is its label."""

import re
from pathlib import Path

from sentx_utils.data.files import is_litter, require_small, text_lines
from sentx_utils.errors import SentxError
from sentx_utils.tables.files import Ledger, Record, check_size

_LABEL_LAST = re.compile(r"\.(?:\d|pos|neg)", re.IGNORECASE)  # "sentiment.train.0"
_SPLITS = {"train", "dev", "val", "valid", "validation", "test"}


def _inside(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if not is_litter(path))


def _is_text(path: Path) -> bool:
    return path.is_file() and path.suffix.lower() == ".txt"


def read_folder(folder: Path, ledger: Ledger) -> list[Record]:
    """Each file of each LABEL/, or else each line of each NAME.0 and NAME.1, or LABEL.txt."""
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
        return _a_review_a_file(folder, folders, ledger)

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
    check_size(folder, files)
    ledger.guesses.append(f"Read one label from each of {', '.join(f.name for f in files)}")
    for path in found:
        if path not in files:
            unused = "not training text" if numbered and files.keys() <= {*numbered} else ""
            ledger.drop(path.name, unused or "not a .txt file", "file")
    records, size = [], 0
    for path, label in files.items():
        if not any(map(str.strip, lines := text_lines(path))):
            raise SentxError(f"{path} is empty; fill it with one text a line, or remove it.")
        require_small(folder, size := size + sum(map(len, lines)))
        records += [Record(f"{path.name} line {n}", line, label) for n, line in enumerate(lines, 1)]
    return records


def _a_review_a_file(folder: Path, labels: dict[Path, list[Path]], ledger: Ledger) -> list[Record]:
    check_size(folder, (path for texts in labels.values() for path in texts))
    names = ", ".join(f"{path.name}/" for path in labels)
    ledger.guesses.append(f"Read one label from each of {names}, and one review from each file")
    records, size = [], 0
    for label in _inside(folder):
        if label not in labels:
            ledger.drop(label.name, "not the folder of a label", "file")
            continue
        for path in _inside(label):
            place = f"{label.name}/{path.name}"
            if _is_text(path):
                records.append(Record(place, "\n".join(text_lines(path)), label.name))
                require_small(folder, size := size + len(records[-1].text))
            else:
                ledger.drop(place, "not a .txt file", "file")
    return records
