"""`sentx check`: how it scales the measured times, and that it works on a bare machine."""

import os
import re
import subprocess
import sys
from dataclasses import replace

import pytest

from sentx_utils.commands.check import MEASURED, MEASURED_RATES, estimates
from sentx_utils.commands.run import course_notebooks
from sentx_utils.profiles import PROFILES, Schedule


def test_the_machine_that_was_measured_gets_its_own_times(yelp):
    times = estimates(PROFILES["quick"], yelp, MEASURED_RATES)
    assert times == pytest.approx({name: sum(parts.values()) for name, parts in MEASURED.items()})


def test_a_part_scales_with_its_rate_and_its_schedule(smoke):
    assert list(MEASURED) == [path.stem for path in course_notebooks()]
    quick, lesson = PROFILES["quick"], "03_ac_mlm_fine_tuning"
    rates = dict.fromkeys(MEASURED_RATES, 0.0) | {"BERT": 3 * MEASURED_RATES["BERT"]}

    def estimate(schedule):
        return estimates(replace(quick, ac_mlm=schedule), smoke.corpus, rates)[lesson]

    usual = estimate(quick.ac_mlm)
    assert usual == pytest.approx(3 * MEASURED[lesson]["ac_mlm"])
    halved = replace(quick.ac_mlm, max_steps=quick.ac_mlm.max_steps // 2)
    assert estimate(halved) == pytest.approx(usual / 2)
    # Where the epochs end before the steps do, they count.
    assert estimate(Schedule(4, 10_000, 16, 1.0)) == 4 * estimate(Schedule(1, None, 32, 1.0))
    for profile in PROFILES.values():
        assert min(estimates(profile, smoke.corpus, MEASURED_RATES).values()) > 0


@pytest.mark.parametrize("hub", [pytest.param(True, marks=pytest.mark.slow), False])
def test_the_machine_is_timed_with_no_jupyter_and_perhaps_no_hub(hub, tmp_path):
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
    assert rates.keys() == MEASURED_RATES.keys()
    assert all(float(rate) > 0 for rate in rates.values())
    assert all(path.stem in done.stdout for path in course_notebooks())
    assert not [path for path in (tmp_path / "home").rglob("*") if path.is_file()]
