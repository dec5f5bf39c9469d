"""An edit always takes effect, and a stopped or damaged run is never taken for a finished one."""

import linecache
import logging
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path
from unittest import mock

import pytest
import torch
from IPython.core.interactiveshell import InteractiveShell
from sentx_utils.training.cache import Batches, fit
from sentx_utils.training.keys import Unvouched, fingerprint
from sentx_utils.training.loop import train

import sentx_utils
from sentx_utils import SentxError
from sentx_utils.methods.masking import FrequencyMasker, train_classifier
from sentx_utils.profiles import Schedule
from sentx_utils.training import keys

SCHEDULE = Schedule(epochs=3, max_steps=None, batch_size=4, learning_rate=0.05)
X = torch.randn(40, 3, generator=torch.Generator().manual_seed(0))
HEAD = "import functools, os, numpy, torch\nnn, F = torch.nn, torch.nn.functional\n"


def cell(source):
    """The names that `source` defines, as a notebook's kernel would make them."""
    source, namespace = HEAD + source, {"__name__": "__main__"}
    name = f"<cell {hash(source)}>"
    linecache.cache[name] = (len(source), None, source.splitlines(True), name)
    exec(compile(source, name, "exec"), namespace)
    return namespace


@pytest.fixture
def notes(monkeypatch):
    said = []
    monkeypatch.setattr(logging.getLogger("sentx"), "info", said.append)
    return said


@pytest.mark.parametrize(
    ("definition", "old", "new"),
    [
        ("mine = torch.tensor([1.0, {}])", "1.0", "0.0"),
        ("mine = torch.cat([torch.zeros(5000), torch.ones(1) * {}, torch.zeros(5000)])", "1", "2"),
        ("mine = torch.{}", "tanh", "cos"),
        ("mine = F.{}", "relu", "gelu"),
        ("mine = numpy.array([{}])", "1", "2"),
        ("mine = nn.LeakyReLU({})", "0.1", "0.2"),
        ("mine = nn.CrossEntropyLoss(weight=torch.ones(2) * {})", "1", "2"),
        ("mine = dict(a=[torch.{}])", "tanh", "cos"),
        ("mine = dict({})", "a=1, b=2", "b=2, a=1"),
        ("mine = functools.partial(F.dropout, p={})", "0.1", "0.2"),
        ("class mine:\n    _size = {}", "1", "2"),
        ("class Box:\n    pass\nmine = Box()\nmine.size = {}", "1", "2"),
        ("def mine(): pass\nmine.size = {}", "1", "2"),
        ("@torch.no_grad()\ndef mine(): return {}", "1", "2"),
        (
            "def make(n):\n    def add(): return n\n    return add\nmine = make(1), make({})",
            "2",
            "3",
        ),
        (
            "def scaled(f, n):\n    @functools.wraps(f)\n    def g(): return n * f()\n"
            "    return g\ndef one(): return 1\nmine = scaled(one, {})",
            "2",
            "3",
        ),
    ],
)
def test_the_key_follows_any_value_that_a_cell_uses(definition, old, new):
    def key(value):
        return fingerprint(cell(definition.format(value) + "\ndef loss(): return mine")["loss"])

    assert key(old) == key(old) != key(new)


@pytest.mark.parametrize(
    ("source", "why"),
    [
        ("def loss(): return os.environ['W']", "which loss uses as os"),
        ("def loss(): return open('w.txt').read()", "open(), which loss uses"),
        ("def loss(): return torch.load('w')", "what load reads"),
        ("def loss():\n    import mine", "the import inside loss"),
        ("mine = iter([1])\ndef loss(): return next(mine)", "which loss uses as mine"),
        ("loss = lambda: 1", "define it with def"),
        ("def f(): pass\nloss = torch.no_grad()(f)", "f()"),
    ],
)
def test_what_a_key_cannot_see_into_is_never_vouched_for(source, why):
    loss = cell(source)["loss"]
    key = fingerprint(loss)
    assert isinstance(key, Unvouched) and why in key.why and key != fingerprint(loss)
    assert isinstance(fingerprint("built on", key), Unvouched)


def test_a_reweighted_loss_trains_again(smoke, empty_home, notes):
    source = """mine = torch.tensor([1.0, {}])
def loss(model, batch):
    return dict(loss=F.cross_entropy(model(batch["ids"])[0], batch["labels"], weight=mine))"""
    scores = [
        train_classifier(smoke, loss=cell(source.format(weight))["loss"]).model.accuracy(
            smoke.corpus.dev
        )
        for weight in (1.0, 0.0, 1.0)
    ]
    assert scores[0] == scores[2] > 80 and scores[1] == 50
    assert sum("loaded from the cache" in line for line in notes) == 1


def toy(run, loss):
    torch.manual_seed(0)
    network = torch.nn.Sequential(torch.nn.BatchNorm1d(3), torch.nn.Linear(3, 1))
    batches = Batches(lambda rows: X[rows], [1] * len(X), made_by=X)
    return fit(run, "Toy", network, network, loss, batches, SCHEDULE).model(X).tolist()


def squares(model, batch):
    return {"loss": (model(batch) - 1).square().mean()}


def test_a_cached_model_is_the_trained_one_buffers_and_all(smoke, empty_home, notes):
    assert toy(smoke, squares) == toy(smoke, squares)
    assert "loaded from the cache" in notes[-1]


def test_an_unvouched_model_trains_each_time_says_why_and_is_not_kept(smoke, empty_home, notes):
    for _ in range(2):
        toy(smoke, lambda model, batch: squares(model, batch))
    assert sum("cannot vouch for <lambda>" in line for line in notes) == 2
    assert not (empty_home / "artifacts").exists()


def test_a_number_in_the_package_counts_in_memory_and_on_disk(smoke, tmp_path, monkeypatch):
    brief = replace(smoke.profile.classifier, max_steps=1)
    run = replace(smoke, profile=replace(smoke.profile, classifier=brief))
    before = train_classifier(run).key
    with mock.patch("sentx_utils.training.loop.WARM_UP", 0.5):
        assert train_classifier(run).key != before

    ignored = shutil.ignore_patterns("shipped", "__pycache__")
    copy = shutil.copytree(
        Path(sentx_utils.__file__).parent, tmp_path / "sentx_utils", ignore=ignored
    )
    code = """from pathlib import Path
from sentx_utils.training.keys import cache_key
print(cache_key())
stage = Path("sentx_utils/methods/edit_search/train.py")
stage.write_text(stage.read_text("utf-8").replace("DAMAGED = 0.4", "DAMAGED = 0.9"), "utf-8")
print(getattr(cache_key(), "why", cache_key()))"""
    first, second = (
        subprocess.check_output(
            [sys.executable, "-c", code], cwd=copy.parent, text=True
        ).splitlines()
        for _ in range(2)
    )
    assert first[0] == keys.cache_key() and "restart" in first[1]
    assert second[0] == second[1] != first[0]


def stopped_at(step, folder, within_the_update=False):
    """(the calls of the loss, the weights) of a toy run that is interrupted at `step`."""
    torch.manual_seed(0)
    model, calls, update = torch.nn.Linear(3, 1), [], torch.optim.Adam.step

    def loss(model, batch):
        calls.append(1)
        if len(calls) == step and not within_the_update:
            raise KeyboardInterrupt
        return squares(model, batch)

    def updating(self, *arguments):
        update(self, *arguments)
        if len(calls) == step:
            signal.raise_signal(signal.SIGINT)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with mock.patch.object(torch.optim.Adam, "step", updating):
            train(
                model,
                loss,
                lambda rows: X[rows],
                [1] * 40,
                SCHEDULE,
                name="Toy",
                checkpoints=folder,
            )
    finally:
        signal.signal(signal.SIGINT, previous)
    return len(calls), model.weight.tolist()


@pytest.mark.parametrize(("within_the_update", "left"), [(False, 24), (True, 23)])
def test_an_interrupt_in_the_first_minute_loses_no_step(tmp_path, within_the_update, left):
    with pytest.raises(KeyboardInterrupt):
        stopped_at(7, tmp_path, within_the_update)
    assert stopped_at(None, tmp_path) == (left, stopped_at(None, None)[1])


@pytest.mark.parametrize("harm", [lambda b: b"", lambda b: b[:-9], lambda b: b[:-1] + b"\x11"])
def test_a_damaged_checkpoint_is_set_aside(tmp_path, notes, harm):
    with pytest.raises(KeyboardInterrupt):
        stopped_at(7, tmp_path)
    (path,) = tmp_path.iterdir()
    path.write_bytes(harm(path.read_bytes()))
    assert stopped_at(None, tmp_path) == stopped_at(None, None)
    assert [*tmp_path.iterdir()] == [tmp_path / "checkpoint.damaged"] and "set aside" in " ".join(
        notes
    )


def test_a_full_or_unwritable_home_is_named_before_training(smoke, empty_home, notes):
    full = mock.patch("shutil.disk_usage", return_value=mock.Mock(free=8))
    with full, pytest.raises(SentxError, match="MB are free.*set SENTX_HOME"):
        toy(smoke, squares)
    shutil.rmtree(empty_home)
    empty_home.touch()  # permissions would not stop root
    with pytest.raises(SentxError, match=r"Cannot write to .*home \(.*set SENTX_HOME"):
        toy(smoke, squares)
    assert not any("trained for" in line for line in notes)


@pytest.mark.parametrize(
    ("returned", "message"),
    [
        (lambda y: {"loss": y[:, 0]}, r"'loss' is of shape \(4,\), not one number"),
        (lambda y: {"loss": y.mean(), "each": [1]}, "'each' is list, not one number"),
        (lambda y: {"total": y.mean()}, r"only \['total'\]; return a dict with a \"loss\" key"),
        (lambda y: y.mean(), 'returned Tensor; return a dict with a "loss" key'),
        (lambda y: {"loss": y.mean().item()}, "has no gradient"),
    ],
)
def test_a_slip_in_a_loss_is_named(returned, message):
    model = torch.nn.Linear(3, 1)
    with pytest.raises(SentxError, match=message):
        train(model, lambda m, x: returned(m(x)), lambda r: X[r], [1] * 40, SCHEDULE, name="Toy")


def test_a_misspelt_label_is_one_line_in_a_notebook(capsys):
    shell = InteractiveShell(user_ns={"masker": FrequencyMasker({"negative": {}, "positive": {}})})
    shell.run_cell("masker([['bad']], ['Negative'])")
    assert capsys.readouterr().out.splitlines() == [
        "SentxError: There is no label called 'Negative'; choose from negative, positive."
    ]
