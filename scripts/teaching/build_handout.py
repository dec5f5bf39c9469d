"""Write the student edition: notebooks with no solution, their docs, and the package's wheel."""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import student_edition
from submissions import ROOT

from sentx_utils.errors import SentxError
from sentx_utils.home import is_free, written_whole

MANIFEST = ".handout.json"  # each file's hash, to tell later whether anyone has saved work here
README = Path(__file__).with_name("student_readme.md")


def _hashes(folder: Path) -> dict[str, str]:
    hashes = {}
    for path in sorted(folder.rglob("*")):
        if path.is_file() and path.name not in (MANIFEST, ".DS_Store"):
            name = path.relative_to(folder).as_posix()
            hashes[name] = hashlib.sha256(path.read_bytes()).hexdigest()
    return hashes


def _require_replaceable(out: Path) -> None:
    if is_free(out):
        return
    try:
        made = dict(json.loads((out / MANIFEST).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise SentxError(f"{out} exists, and is not a handout; move it out of the way.") from error
    for name, digest in _hashes(out).items():
        if made.get(name) != digest:
            raise SentxError(
                f"{out / name} was saved after the handout was made; move {out} out of the way."
            )


def _build_wheel(root: Path, edition: Path) -> Path:
    """Build from a tree that has the package and the student edition, and nothing else."""
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(scratch, "tree")
        shutil.copytree(edition, tree)
        litter = shutil.ignore_patterns(".*", "__pycache__")
        shutil.copytree(root / "sentx_utils", tree / "sentx_utils", ignore=litter)
        shutil.copyfile(root / "pyproject.toml", tree / "pyproject.toml")
        shutil.copyfile(README, tree / "README.md")
        command = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", edition, tree]
        if subprocess.run(list(map(str, command))).returncode:
            raise SentxError("pip could not build the wheel; mend what it reports above.")
    [wheel] = edition.glob("*.whl")
    return wheel


def build(out: Path, root: Path = ROOT) -> None:
    _require_replaceable(out)
    with written_whole(out) as draft:
        student_edition.write(root, draft)
        shutil.copyfile(root / "LICENSE", draft / "LICENSE")
        wheel = _build_wheel(root, draft)
        readme = README.read_text(encoding="utf-8").replace("WHEEL", wheel.name)
        (draft / "README.md").write_text(readme, encoding="utf-8")
        (draft / MANIFEST).write_text(json.dumps(_hashes(draft), indent=1), encoding="utf-8")

        _require_replaceable(out)  # again, as building takes a while
        for old in list(out.glob("*")):
            if old.is_dir():
                shutil.rmtree(old)
            else:
                old.unlink()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder, or an untouched handout to replace")
    args = parser.parse_args()
    try:
        build(args.out)
    except SentxError as error:
        sys.exit(str(error))
    print(f"The student edition is in {args.out}; give students the whole folder.")
