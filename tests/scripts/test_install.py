"""Which torch each kind of machine is given."""

from unittest import mock

import choose_torch
import pytest
from packaging.requirements import Requirement


@pytest.mark.parametrize(
    ("platform", "version", "allowed"),
    [("darwin", "2.11.0", True), ("darwin", "2.14.0", False), ("linux", "2.13.0+cpu", True)]
    + [(platform, "2.11.0", False) for platform in ("linux", "win32")],
)
def test_only_a_mac_may_take_an_older_torch(platform, version, allowed):
    lines = choose_torch.CONSTRAINTS.read_text(encoding="utf-8").splitlines()
    pins = [Requirement(line) for line in lines if not line.startswith("#")]
    (pin,) = [pin for pin in pins if pin.marker.evaluate({"sys_platform": platform})]
    assert pin.specifier.contains(version) == allowed


def choose(build, system, machine="x86_64", driver=None, status=0):
    with (
        mock.patch("platform.system", return_value=system),
        mock.patch("platform.machine", return_value=machine),
        mock.patch("shutil.which", return_value=driver),
        mock.patch("subprocess.run", return_value=mock.Mock(returncode=status)) as pip,
    ):
        choose_torch.main(build)
    return pip.called and choose_torch.CPU_INDEX in pip.call_args.args[0]


def test_linux_with_no_gpu_gets_the_cpu_build_if_it_can(capsys):
    assert choose("auto", "Linux") and choose("cpu", "Linux", driver="nvidia-smi")
    assert not choose("auto", "Linux", driver="nvidia-smi") and not choose("default", "Linux")
    assert not choose("auto", "Darwin", "arm64") and not capsys.readouterr().out
    assert choose("auto", "Linux", status=1) and "usual one is used" in capsys.readouterr().out


def test_an_intel_mac_is_sent_to_conda_or_colab():
    with pytest.raises(SystemExit, match="Intel Mac.*conda.*Colab"):
        choose("auto", "Darwin")
