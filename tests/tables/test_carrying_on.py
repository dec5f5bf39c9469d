"""`sentx transfer` loses no work to an interruption, and writes wherever --output leads."""

import io
import os
import signal
import stat
import subprocess
import sys
import threading
from pathlib import Path

import pytest
from test_tables_out import stand_in

from sentx_utils.commands import main
from sentx_utils.data import scratch_prefix

pytestmark = pytest.mark.skipif(os.name == "nt", reason="needs POSIX signals, pipes and modes")
LINES = [f"Soup {n} was bad." for n in range(300)]
FLIPPED = "".join(line.replace("bad", "good") + "\n" for line in LINES)
TABLE = "--input in.csv --text-column review --output out.csv"

# The command, which sends itself a signal in its third batch.
STOPPED = """import os, signal, sys
from sentx_utils.commands import main, transfer
from sentx_utils.text.rewrites import Rewrite

def rewrites(texts, to, **_):
    if "Soup 100 was bad." in texts:
        os.kill(os.getpid(), int(sys.argv[1]))
    return [Rewrite(text, text.replace("bad", "good"), (), 0.75, (), to[0]) for text in texts]

signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
transfer.rewrites = rewrites
sys.exit(main(["transfer", "--to", "positive", *sys.argv[2:]]))"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys, empty_home):
    """Runs the command in a folder of its own. `run.asked` lists what the model was given."""
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    Path("in.txt").write_text("\n".join(LINES))
    Path("in.csv").write_text("\n".join(["review", *LINES]))

    def run(options, stop_at=None, typed=LINES):
        def rewrites(texts, to, **_):
            if stop_at is not None and LINES[stop_at] in texts:
                raise KeyboardInterrupt
            run.asked += texts
            return stand_in(texts, to)

        run.asked = []
        monkeypatch.setattr("sentx_utils.commands.transfer.rewrites", rewrites)
        piped = io.BufferedReader(io.BytesIO("\n".join(typed).encode()))
        monkeypatch.setattr("sys.stdin", io.TextIOWrapper(piped))
        status = main(["transfer", "--to", "positive", *options.split()])
        assert status == (0 if stop_at is None else 130)
        return capsys.readouterr()

    return run


@pytest.mark.parametrize(
    ("options", "stop"),
    [
        ("--input in.txt --output out.txt", "SIGKILL"),
        ("--input in.txt --output out.txt", "SIGINT"),
        (TABLE, "SIGKILL"),
        (TABLE, "SIGTERM"),
    ],
)
def test_a_repeat_carries_on_after_a_signal(run, empty_home, options, stop):
    output, number = Path(options.split()[-1]), getattr(signal, stop)
    run(options)
    whole = output.read_bytes()
    output.write_text("earlier")
    command = [sys.executable, "-c", STOPPED, str(int(number)), *options.split()]
    stopped = subprocess.run(command, capture_output=True, text=True, timeout=600)
    if stop == "SIGKILL":
        assert stopped.returncode == -number
    else:
        assert stopped.returncode == 130 and "Interrupted; 64 " in stopped.stderr
    assert sorted(map(str, Path().iterdir())) == ["in.csv", "in.txt", output.name]
    assert output.read_text() == "earlier"
    run(options)
    assert run.asked == LINES[64:] and output.read_bytes() == whole
    assert not any((empty_home / "checkpoints").iterdir())


def test_a_repeat_between_pipes_writes_the_whole_output(run):
    out, err = run("", stop_at=200)
    assert out.count("\n") == 128 and "128 lines are done" in err and "the same input" in err
    assert run("").out == FLIPPED and run.asked == LINES[128:]


def test_work_is_used_again_only_for_the_same_texts_and_options(run):
    run("", stop_at=200)
    run("--strength 2")
    assert run.asked == LINES
    mended = [*LINES[:40], "Tea was bad.", *LINES[41:]]
    assert run("", typed=mended).out.splitlines()[40] == "Tea was good."
    assert run.asked == mended[32:64] + mended[128:]


def test_nothing_is_promised_where_nothing_is_kept(run, empty_home):
    assert run("", stop_at=0).err == "sentx: Interrupted.\n"
    (blocked := empty_home / "file").touch()
    os.environ["SENTX_HOME"] = str(blocked)  # `empty_home` puts it back
    assert run("", stop_at=200).err.endswith("sentx: Interrupted.\n")
    assert run("").out == FLIPPED


@pytest.mark.parametrize(
    ("command", "name", "carries_on"),
    [
        ("train --data a --out b", "_train", True),
        ("train --data a --out b --dry-run", "_train", False),
        ("run", "_run", True),
        ("mirror a", "_mirror", True),
        ("score --dataset starter a", "score_command", False),
        ("check", "_check", False),
    ],
)
def test_only_a_command_that_carries_on_says_so(monkeypatch, capsys, command, name, carries_on):
    monkeypatch.setattr(
        f"sentx_utils.commands.{name}", lambda _: signal.default_int_handler(2, None)
    )
    assert main(command.split()) == 130
    assert ("carry on" in capsys.readouterr().err) == carries_on


def test_the_draft_of_a_run_killed_as_it_wrote_is_cleared(run):
    Path(scratch_prefix(Path("out.txt")) + "x").mkdir()
    run("--output out.txt")
    assert sorted(map(str, Path().iterdir())) == ["in.csv", "in.txt", "out.txt"]


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_a_link_is_written_through_and_a_private_file_stays_private(run, link):
    (real := Path("real.txt")).touch(0o600)
    link(real, "out.txt")
    run("--output out.txt")
    assert real.samefile("out.txt") and real.read_text() == FLIPPED
    assert stat.S_IMODE(real.stat().st_mode) == 0o600


@pytest.mark.parametrize("options", ["", "--input in.csv --text-column review"])
def test_a_named_pipe_gets_what_standard_output_would(run, options):
    os.mkfifo(pipe := Path("pipe"))
    got = []
    reader = threading.Thread(target=lambda: got.append(pipe.read_bytes()), daemon=True)
    reader.start()
    run(f"{options} --output pipe")
    reader.join(60)
    assert pipe.is_fifo() and got == [run(options).out.encode()]


def test_a_device_is_written_to(run):
    reader, terminal = os.openpty()
    run(f"--output {os.ttyname(terminal)}", typed=LINES[:1])
    assert os.read(reader, 99).strip() == b"Soup 0 was good."
    os.close(reader), os.close(terminal)


def test_a_table_can_come_through_a_pipe(run):
    reader, writer = os.pipe()
    os.write(writer, Path("in.csv").read_bytes())
    os.close(writer)
    run(f"--input /dev/fd/{reader} --text-column review")
    os.close(reader)
    assert run.asked == LINES
