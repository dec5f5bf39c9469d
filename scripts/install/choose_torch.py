"""Run by `make` before it installs the course, so that torch suits the machine.

It uses only the standard library. If it installs nothing, pip takes the usual build afterwards.
"""

import platform
import shutil
import subprocess
import sys
from pathlib import Path

CPU_INDEX = "https://download.pytorch.org/whl/cpu"  # PyTorch's own
CONSTRAINTS = Path(__file__).parents[2] / "constraints.txt"


def main(build: str) -> None:
    """`build` is "cpu", "default", or "auto": the CPU build on Linux with no NVIDIA driver."""
    if build not in ("auto", "cpu", "default"):
        sys.exit(f"TORCH is {build!r}; use auto, cpu or default.")
    if (platform.system(), platform.machine()) == ("Darwin", "x86_64"):
        sys.exit(
            "pip has no torch that is new enough for an Intel Mac, or for an Intel build of "
            "Python; use `conda env create --file environment.yml`, or Colab."
        )
    wanted = build == "cpu" or (build == "auto" and not shutil.which("nvidia-smi"))
    if platform.system() != "Linux" or not wanted:  # only Linux's usual build brings CUDA
        return
    command = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "torch"]
    command += ["--constraint", str(CONSTRAINTS), "--index-url", CPU_INDEX]
    command += ["--retries", "1", "--timeout", "15", "--no-compile"]
    if subprocess.run(command, capture_output=True).returncode:
        print("PyTorch's CPU build cannot be had, so the usual one is used; it may be several GB.")


if __name__ == "__main__":
    main(sys.argv[1])
