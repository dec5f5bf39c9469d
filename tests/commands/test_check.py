"""`sentx check`. How near its estimates come is a benchmark's business: see docs/results."""

import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from sentx_utils.commands.check import estimates, work
from sentx_utils.commands.run import course_notebooks
from sentx_utils.profiles import PROFILES, Schedule


def test_an_estimate_is_the_work_times_its_rates(smoke):
    counts = work(smoke.profile, smoke.corpus)
    assert list(counts) == [path.stem for path in course_notebooks()]
    free = {name: 0.0 for row in counts.values() for name in row}
    # 1,759 sentences make 4 batches of 500, so 3 epochs end before the 100 steps.
    schedule = Schedule(epochs=3, max_steps=100, batch_size=500, learning_rate=1.0)
    times = estimates(replace(smoke.profile, cnn=schedule), smoke.corpus, free | {"cnn": 0.5})
    assert {name: time for name, time in times.items() if time} == {"04_soft_sampling": 6.0}
    longer = work(PROFILES["full"], smoke.corpus)
    assert longer["03_ac_mlm_fine_tuning"]["judge"] == 3 * len(smoke.corpus.dev)


@pytest.mark.parametrize("hub", [pytest.param(True, marks=pytest.mark.slow), False])
def test_every_model_is_timed_with_no_jupyter_and_perhaps_no_hub(hub, tmp_path):
    code = """import sys
sys.modules.update(dict.fromkeys(["papermill", "nbformat", "nbconvert", "IPython", "ipykernel"]))
from sentx_utils.commands import main
sys.exit(main(["check", "--profile", "smoke"]))"""
    names = os.environ | {"SENTX_HOME": str(tmp_path / "home")}
    if not hub:
        names |= {"HF_HUB_CACHE": str(tmp_path / "hub"), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=names, capture_output=True, text=True)
    assert done.returncode == (0 if hub else 1), done.stderr
    assert ("random weights" in done.stdout) != hub
    assert ("lacks the pretrained models" in done.stderr) != hub
    rates = dict(re.findall(r"^(\w+) +([\d.]+) ms a", done.stdout, re.MULTILINE))
    assert {"classifier", "ac_mlm", "soft_sampling", "vae", "reranker", "search"} < rates.keys()
    assert all(float(rate) > 0 for rate in rates.values())
    assert all(path.stem in done.stdout for path in course_notebooks())
    assert not list((tmp_path / "home").glob("artifacts/*"))
