"""Run notebooks' code cells on the pretend GPU, a few steps of each training, and print a report.

Usage: run_cells.py REPORT.json NOTEBOOK...
"""

import json
import linecache
import sys
import time
import traceback
from contextlib import redirect_stdout
from dataclasses import fields, is_dataclass, replace
from io import StringIO
from pathlib import Path

import device
import matplotlib.pyplot
import nbformat
from transformers import GenerationMixin

from sentx_utils.profiles import PROFILES, Schedule
from sentx_utils.training import hardware

STEPS = 3  # of each training, and of the library's own decoding


def shortened(settings):
    if isinstance(settings, Schedule):
        return replace(settings, max_steps=STEPS)
    if isinstance(settings, dict):
        return {name: shortened(part) for name, part in settings.items()}
    if is_dataclass(settings):
        parts = {field.name: shortened(getattr(settings, field.name)) for field in fields(settings)}
        return replace(settings, **parts)
    return settings


def generate_briefly(model, *args, _generate=GenerationMixin.generate, **kwargs):
    return _generate(model, *args, **kwargs | {"max_new_tokens": STEPS})


def run(path):
    """The number of cells that ran, what they printed, and the first error."""
    namespace = {"__name__": "__main__", "display": lambda *_, **__: None}
    report, printed, started = {"cells": 0, "error": None}, StringIO(), time.monotonic()
    device.events.clear()
    for number, cell in enumerate(nbformat.read(path, as_version=4).cells):
        tags = cell.metadata.get("tags", [])
        if cell.cell_type != "code" or "diagram" in tags:
            continue
        source, name = cell.source, f"<{path.stem} cell {number}>"
        linecache.cache[name] = (len(source), None, source.splitlines(True), name)
        try:
            with redirect_stdout(printed):
                exec(compile(source, name, "exec"), namespace)
        except Exception:
            report["error"] = traceback.format_exc()
            break
        if "parameters" in tags:
            namespace["PROFILE"] = "smoke"
        report["cells"] += 1
    seconds = round(time.monotonic() - started)
    return report | {"printed": printed.getvalue(), "seconds": seconds, **device.events}


if __name__ == "__main__":
    matplotlib.use("agg")
    matplotlib.pyplot.show = lambda *_: matplotlib.pyplot.close("all")
    hardware.device = lambda: device.DEVICE
    GenerationMixin.generate = generate_briefly
    smoke = shortened(PROFILES["smoke"])
    PROFILES["smoke"] = replace(
        smoke,
        scored=4,
        vae=replace(smoke.vae, critic_from=0),
        rewriter=replace(smoke.rewriter, compared=1),
        baselines=replace(smoke.baselines, live=None, translated=8),
    )
    reports = {path.stem: run(path) for path in map(Path, sys.argv[2:])}
    Path(sys.argv[1]).write_text(json.dumps(reports), encoding="utf-8")
