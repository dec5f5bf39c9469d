"""Call one answer in a process of its own, which is given arguments and never the right results.

Run as a script, this file is that process. The job goes in as a pickle, which the marker made.
Only JSON comes back, as the student's code may have written it.
"""

import json
import numbers
import os
import pickle
import resource
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Set
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import cloudpickle
import numpy as np
import torch

IMPORT_SECONDS = 90  # allowed on top of an answer's own time, for loading libraries
MAX_FILE_BYTES = 10_000_000
MAX_MEMORY_BYTES = 4_000_000_000
ENVIRONMENT = {
    "OMP_NUM_THREADS": "1",
    "CUDA_VISIBLE_DEVICES": "",
    "HF_HUB_OFFLINE": "1",
    "MPLBACKEND": "agg",
    "PYTHONHASHSEED": "0",
    "LD_LIBRARY_PATH": os.environ.get("LD_LIBRARY_PATH", ""),  # some builds of Python need it
}


@dataclass(frozen=True)
class Outcome:
    value: Any = None
    error: str = ""  # the exception's class
    message: str = ""


def _encode(value: Any) -> Any:
    """As JSON, keeping the differences of type that `exercises.check` would see."""
    if isinstance(value, torch.Tensor):
        return {"tensor": value.tolist()}
    if isinstance(value, np.ndarray):
        return {"array": value.tolist()}
    if isinstance(value, np.generic):
        return _encode(value.item())
    if isinstance(value, Mapping):
        kind = "counter" if isinstance(value, Counter) else "dict"
        return {kind: [[_encode(key), _encode(part)] for key, part in value.items()]}
    if isinstance(value, Set):
        return {"set": list(map(_encode, value))}
    if isinstance(value, tuple):
        return {"tuple": list(map(_encode, value))}
    if isinstance(value, list):
        return list(map(_encode, value))
    if value is None or isinstance(value, str | int):
        return value
    if isinstance(value, numbers.Real):
        return float(value)
    raise TypeError(f"the answer is a {type(value).__name__}, and not plain data or a tensor")


_DECODERS: dict[str, Callable[[Any], Any]] = {
    "tensor": lambda numbers: torch.from_numpy(np.array(numbers)),
    "array": np.array,
    "counter": lambda items: Counter(dict(items)),
    "dict": dict,
    "set": frozenset,
    "tuple": tuple,
}


def _decode(tagged: dict[str, Any]) -> Any:
    [(kind, content)] = tagged.items()
    return _DECODERS[kind](content)


def _outcomes(report: bytes) -> list[Outcome]:
    outcomes = []
    with suppress(Exception):  # whatever is wrong with a line, it and the rest earn nothing
        for line in report.splitlines():
            value, error, message = json.loads(line, object_hook=_decode)
            outcomes.append(Outcome(value, str(error), str(message)))
    return outcomes


def call(
    name: str,
    code: list[tuple[str, bool]],
    caller: Callable[..., Any] | None,
    calls: list[tuple[Any, ...]],
    seconds: int,
) -> tuple[list[Outcome], bool]:
    """Run each (statement, is it an import?), then call `name` on each tuple of arguments.

    Returns the outcomes of the calls that ended, and whether time ran out.
    """
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch,
        tempfile.TemporaryFile() as job,
        tempfile.TemporaryFile() as report,
    ):
        cloudpickle.dump((name, code, caller, list(map(cloudpickle.dumps, calls)), seconds), job)
        job.seek(0)
        child = subprocess.Popen(
            [sys.executable, "-P", __file__, str(report.fileno())],  # -P: not this folder's modules
            stdin=job,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            pass_fds=[report.fileno()],
            cwd=scratch,
            env=ENVIRONMENT | {"HOME": scratch, "TMPDIR": scratch},
            start_new_session=True,
        )
        try:
            late = child.wait(seconds + IMPORT_SECONDS) == -signal.SIGALRM
        except subprocess.TimeoutExpired:
            late = True
        finally:
            with suppress(ProcessLookupError, PermissionError):
                os.killpg(child.pid, signal.SIGKILL)
            child.wait()
        report.seek(0)
        return _outcomes(report.read(MAX_FILE_BYTES)), late


def starts() -> bool:
    """Whether such a process works here. If not, every answer would seem to have crashed."""
    outcomes, _ = call("abs", [], None, [(-1,)], IMPORT_SECONDS)
    return outcomes == [Outcome(1)]


def _report(
    name: str,
    names: dict[str, Any],
    caller: Callable[..., Any] | None,
    arguments: tuple[Any, ...],
    earlier: BaseException | None = None,
) -> str:
    """`earlier` is what stopped an import or a definition, and so explains a missing name."""
    try:
        answer = eval(name, names)
        value = caller(answer, *arguments) if caller else answer(*arguments)
        return json.dumps([_encode(value), "", ""])
    except BaseException as error:
        cause = earlier if earlier and isinstance(error, NameError) else error
        return json.dumps([None, type(cause).__name__, str(cause)])


def _serve(report: int) -> None:
    name, code, caller, calls, seconds = pickle.loads(sys.stdin.buffer.read())
    calls = list(map(pickle.loads, calls))  # each is a copy, as an answer may change its arguments
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    resource.setrlimit(resource.RLIMIT_FSIZE, (MAX_FILE_BYTES, MAX_FILE_BYTES))
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY_BYTES, MAX_MEMORY_BYTES))
    torch.manual_seed(0)

    names: dict[str, Any] = {"__name__": "__main__"}
    earlier = None
    for statement, is_import in code:
        signal.alarm(0 if is_import else seconds)  # when it rings, the process dies
        try:
            exec(statement, names)
        except BaseException as error:  # the answer may yet do without it
            earlier = earlier or error

    signal.alarm(seconds)
    with os.fdopen(report, "w", encoding="utf-8") as out:
        for arguments in calls:
            print(_report(name, names, caller, arguments, earlier), file=out, flush=True)
    os._exit(0)  # without waiting for any thread that the answer started


if __name__ == "__main__":
    _serve(int(sys.argv[1]))
