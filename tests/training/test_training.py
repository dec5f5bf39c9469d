"""`fit` and its batches."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from IPython.core.interactiveshell import InteractiveShell

from sentx_utils import SentxError
from sentx_utils.methods.masking import FrequencyMasker
from sentx_utils.profiles import Schedule
from sentx_utils.training import batches_by_length, fit, hardware, learning_rate, plan_batches


@given(st.lists(st.integers(1, 20), min_size=1, max_size=300), st.integers(1, 5), st.integers(0, 9))
def test_every_row_is_seen_once_an_epoch(lengths, size, seed):
    plan = plan_batches(lengths, Schedule(2, None, size, 1), seed)
    assert sorted(row for batch in plan for row in batch) == sorted([*range(len(lengths))] * 2)
    assert plan_batches(lengths, Schedule(2, 3, size, 1), seed) == plan[:3]


def test_batches_hold_sentences_of_one_length():
    plan = plan_batches([3, 9] * 20, Schedule(1, None, 4, 1), 0)
    assert all(len({row % 2 for row in batch}) == 1 for batch in plan)


def test_the_learning_rate_warms_up_then_falls():
    rates = [learning_rate(step, 20, 18.0) for step in (0, 1, 2, 11, 19)]
    assert rates == pytest.approx([9, 18, 18, 9, 1])


@pytest.mark.parametrize(
    ("gpu", "cpu_bf16", "expected"),
    [((7, 5), True, "fp16"), ((8, 0), False, "bf16"), (None, True, "bf16"), (None, False, "fp32")],
)
def test_bf16_is_chosen_only_where_it_is_native(monkeypatch, gpu, cpu_bf16, expected):
    monkeypatch.delenv("SENTX_DEVICE", raising=False)
    monkeypatch.delenv("SENTX_PRECISION", raising=False)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: bool(gpu))
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda: gpu)
    monkeypatch.setattr(hardware, "_cpu_has_bf16", lambda: cpu_bf16)
    assert hardware.precision() == expected


@given(st.lists(st.integers(0, 80), max_size=60), st.integers(1, 20), st.booleans())
def test_every_row_is_in_one_batch_of_at_most_the_size(lengths, size, tight):
    batches = list(batches_by_length(lengths, size, "Test", tight))
    assert sorted(row for rows in batches for row in rows) == list(range(len(lengths)))
    assert all(1 <= len(rows) <= size for rows in batches)


def test_a_tight_batch_ends_before_it_needs_much_padding():
    lengths = [10, 40, 10, 10, 10]  # beside the long row, each short one needs 30 of padding
    assert list(batches_by_length(lengths, 8, "Test")) == [[1, 0, 2, 3, 4]]
    assert list(batches_by_length(lengths, 8, "Test", tight=True)) == [[1, 0, 2], [3, 4]]


def test_fit_trains_the_model_itself_by_clipped_steps_at_the_scheduled_rate():
    model = torch.nn.Linear(2, 1, bias=False)
    torch.nn.init.zeros_(model.weight)
    slopes = [torch.tensor([30.0, 40.0]), torch.tensor([0.3, 0.0]), torch.tensor([0.0, -2.0])]

    def loss(model, batch):
        assert model.training
        return {"loss": model(slopes[batch["step"]]).sum(), "step": batch["step"]}

    schedule = Schedule(epochs=3, max_steps=None, batch_size=1, learning_rate=0.1)
    assert fit(model, loss, lambda _: {}, [1], schedule, algorithm=torch.optim.SGD) is model
    # The rates are 0.1, 0.1 and 0.05; the clipped gradients (0.6, 0.8), (0.3, 0) and (0, -1).
    assert model.weight[0].tolist() == pytest.approx([-0.09, -0.03], abs=1e-6)
    assert [record["step"] for record in model.history] == [0, 1, 2] and not model.training


def test_a_second_fit_trains_again_and_leaves_nothing_on_disk(empty_home):
    model = torch.nn.Linear(1, 1)
    before = model.weight.item()
    for _ in range(2):
        fit(model, lambda m, _: {"loss": m.weight.sum()}, lambda _: {}, [1], Schedule(1, 1, 1, 0.5))
    assert model.weight.item() == pytest.approx(before - 1) and not empty_home.exists()


@pytest.mark.parametrize(("lengths", "message"), [([], "nothing to train on"), ([1], "not finite")])
def test_hopeless_training_stops_with_the_cause(lengths, message):
    def loss(model, _):
        return {"loss": model.weight.sum() * torch.nan}

    with pytest.raises(SentxError, match=message):
        fit(torch.nn.Linear(1, 1), loss, lambda _: {}, lengths, Schedule(1, None, 1, 1))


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
        fit(
            model,
            lambda m, _: returned(m(torch.ones(4, 3))),
            lambda _: {},
            [1],
            Schedule(1, 1, 1, 1),
        )


def test_a_misspelt_label_is_one_line_in_a_notebook(capsys):
    shell = InteractiveShell(user_ns={"masker": FrequencyMasker({"negative": {}, "positive": {}})})
    shell.run_cell("masker([['bad']], ['Negative'])")
    assert capsys.readouterr().out.splitlines() == [
        "SentxError: There is no label called 'Negative'; choose from negative, positive."
    ]
