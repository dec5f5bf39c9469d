"""Write the student edition: notebooks with no solution, their docs, and the package's wheel."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import student_edition
from built_folders import replacing
from submissions import ROOT

from sentx_utils.errors import SentxError

README = Path(__file__).with_name("student_readme.md")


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
    with replacing(out, "handout") as draft:
        student_edition.write(root, draft)
        shutil.copyfile(root / "LICENSE", draft / "LICENSE")
        wheel = _build_wheel(root, draft)
        readme = README.read_text(encoding="utf-8").replace("WHEEL", wheel.name)
        (draft / "README.md").write_text(readme, encoding="utf-8")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a new folder, or an untouched handout to replace")
    args = parser.parse_args()
    try:
        build(args.out)
    except SentxError as error:
        sys.exit(str(error))
    print(f"The student edition is in {args.out}; give students the whole folder.")
