"""Install the last commit from a wheel and from a git URL, and use each outside the checkout.

The new environments borrow this one's libraries, so only the package itself is installed.
"""

import os
import subprocess
import sys
import sysconfig
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PIP = ("-m", "pip", "--quiet", "--disable-pip-version-check")
SOURCE = "The soup was terrible."


def output(*command: object, cwd: Path) -> str:
    environment = os.environ | {"SENTX_HOME": str(cwd / "home"), "PYTHONPATH": ""}
    environment["JUPYTER_PATH"] = str(Path(sys.prefix, "share", "jupyter"))  # nbconvert's templates
    words = list(map(str, command))
    done = subprocess.run(words, cwd=cwd, env=environment, capture_output=True, encoding="utf-8")
    if done.returncode:
        raise SystemExit(f"{' '.join(words)} failed:\n{done.stderr}")
    return done.stdout.strip()


def check(name: str, requirement: object, work: Path) -> None:
    folder = work / name
    venv.create(folder)
    scripts = folder / ("Scripts" if os.name == "nt" else "bin")
    python, sentx = scripts / "python", scripts / "sentx"
    ask = "import sysconfig; print(sysconfig.get_path('purelib'))"
    libraries = Path(output(python, "-c", ask, cwd=work))
    (libraries / "borrowed.pth").write_text(sysconfig.get_path("purelib"), encoding="utf-8")
    output(python, *PIP, "install", "--no-deps", "--ignore-installed", requirement, cwd=work)
    ask = "from sentx_utils.tables import EXAMPLE; print(EXAMPLE)"
    example = Path(output(python, "-c", ask, cwd=work))
    if not example.is_relative_to(libraries):
        raise SystemExit(f"{name}: the package was imported from {example.parents[2]}")

    model = folder / "model"
    output(sentx, "train", "--data", example, "--out", model, "--profile", "smoke", cwd=work)
    shipped, own = (
        output(sentx, "transfer", "--to", "positive", *options, SOURCE, cwd=work)
        for options in ((), ("--model", model))
    )
    output(sentx, "run", "--profile", "smoke", "--out", folder / "run", "00", cwd=work)
    if shipped == SOURCE or not own or not (folder / "run" / "00_start_here.html").is_file():
        raise SystemExit(f"{name}: a command ran, but left no result")
    print(f"{name}: train, transfer and run work; {SOURCE!r} became {shipped!r}", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        work, url = Path(scratch).resolve(), f"git+{ROOT.as_uri()}"
        output(sys.executable, *PIP, "wheel", "--no-deps", url, cwd=work)
        check("wheel", next(work.glob("*.whl")), work)
        check("git", url, work)
