"""The shared encoder-decoder, and the losses that notebooks 10 and 11 define on it."""

import ast
import itertools
import json
import math
from copy import deepcopy
from dataclasses import replace
from functools import partial
from types import SimpleNamespace

import nbformat
import pytest
import torch
from pytest import approx

from sentx_utils import SentxError
from sentx_utils.commands.run import find_notebook
from sentx_utils.evaluation import leaderboard
from sentx_utils.lessons import show
from sentx_utils.lessons.baselines import (
    SAVED,
    SYSTEMS,
    Bench,
    beside_quoted,
    beside_released,
    saved,
)
from sentx_utils.methods.masking import AttentionClassifier
from sentx_utils.methods.seq2seq import (
    END,
    Example,
    Seq2Seq,
    as_method,
    beam_search,
    commonest,
    make_batch,
    reconstruction_loss,
    words_of,
)
from sentx_utils.methods.text_cnn import TextCNN
from sentx_utils.profiles import PROFILES

EXAMPLES = [
    Example(["a", "b", "c"], ["a", "b", "c"], 0, ["b"]),
    Example(["c", "a"], ["c", "a"], 1, ["c", "a"]),
    Example(["b", "b", "a", "c"], ["b", "b", "a", "c"], 1, ["a"]),
]
WORDS = commonest([example.answer for example in EXAMPLES], 3)
batch_of = partial(make_batch, WORDS, WORDS)


@pytest.fixture
def start():
    torch.manual_seed(0)
    return Seq2Seq(len(WORDS), width=4, hidden=6)


def definitions(number):
    """A notebook's imports, constants, functions and classes, with nothing trained."""
    names = {"vocabulary": WORDS}
    for cell in nbformat.read(find_notebook(number), as_version=4).cells:
        for node in ast.parse(cell.source).body if cell.cell_type == "code" else []:
            constant = isinstance(node, ast.Assign) and isinstance(node.value, ast.Constant)
            defines = isinstance(node, ast.Import | ast.ImportFrom | ast.FunctionDef | ast.ClassDef)
            if constant or defines or cell.source.startswith("# From sentx_utils"):
                exec(ast.unparse(node), names)
    return names


@pytest.fixture
def taught(start):
    names = definitions("11")
    names["cnn"] = TextCNN(len(WORDS), 2).eval()
    names["attender"] = AttentionClassifier(len(WORDS), 2).eval()
    names["lm"] = names["LanguageModel"](*start.sizes)
    return {"10": SimpleNamespace(**definitions("10")), "11": SimpleNamespace(**names)}


def built(taught, number, kind, start):
    if number == "10":
        return getattr(taught["10"], kind)(start)
    if kind in ("Labelled", "LanguageModel"):
        return getattr(taught["11"], kind)(*start.sizes)
    return getattr(taught["11"], kind)(taught["11"].Labelled(*start.sizes))


def test_padding_changes_neither_z_nor_the_loss(start):
    together = batch_of(EXAMPLES)
    alone = [batch_of([example]) for example in EXAMPLES]
    assert torch.allclose(start.encode(together), torch.cat([*map(start.encode, alone)]), atol=1e-6)
    nats = sum(
        n * reconstruction_loss(start, b)["loss"] for n, b in zip((4, 3, 5), alone, strict=True)
    )
    assert reconstruction_loss(start, together)["loss"].item() == approx(nats.item() / 12, abs=1e-5)


def test_a_decoder_that_knows_nothing_pays_for_the_whole_vocabulary(start):
    start.embedding.weight.data.zero_()
    assert reconstruction_loss(start, batch_of(EXAMPLES))["loss"].item() == approx(math.log(7))


@pytest.mark.parametrize("seed", range(5))
def test_a_wide_beam_finds_what_trying_every_sentence_finds(seed):
    torch.manual_seed(seed)
    model = Seq2Seq(len(WORDS), width=4, hidden=6)
    model.embedding.weight.data *= 10

    def mean_log_p(words):
        batch = batch_of([Example(["a"], words, 0)])
        states = model.decode(
            model.embedding(batch["so_far"]), model.encode(batch), model.style(batch)
        )
        log_p = model.scores(states)[0, :, END:].log_softmax(-1)
        each = log_p.gather(1, batch["answers"].T - END)
        if len(words) == 2:  # it is cut off here, whatever would have come next
            each[-1] = log_p[-1].max()
        return each.mean().item()

    every = [list(words) for n in range(3) for words in itertools.product("abc", repeat=n)]
    found = beam_search(model, batch_of([Example(["a"], [], 0)]), beams=40, longest=2)
    assert words_of(WORDS, found) == max(every, key=mean_log_p)


def test_a_method_decodes_under_the_target_label(start, taught):
    model = taught["10"].Labelled(start)
    model.styles.weight.data *= 10
    model.embedding.weight.data *= 10
    asked = [batch_of([Example(["a"], [], label)]) for label in (1, 0)]
    wanted = [words_of(WORDS, beam_search(model, batch, beams=1, longest=3)) for batch in asked]
    method = as_method(model, WORDS, beams=1, longest=3)
    assert method([["a"], ["a"]], ["negative", "positive"], ["positive", "negative"]) == wanted
    assert wanted[0] != wanted[1]


WRITER = {"embedding", "decoder", "project"}
LABELLED, TWO = WRITER | {"styles"}, WRITER | {"second"}
READER = {"encoder"}
REACH = [
    ("10", "Labelled", "reconstruction_loss", {"reconstruction": READER | LABELLED}),
    (
        "10",
        "DeleteAndRetrieve",
        "reconstruction_loss",
        {"reconstruction": READER | WRITER | {"markers"}},
    ),
    (
        "10",
        "StyleEmbedding",
        "adversarial_loss",
        {"reconstruction": READER | LABELLED, "adversary": {"adversary"}, "entropy": READER},
    ),
    (
        "10",
        "MultiDecoder",
        "adversarial_loss",
        {"reconstruction": READER | TWO, "adversary": {"adversary"}, "entropy": READER},
    ),
    (
        "11",
        "CrossAligned",
        "cross_aligned_loss",
        {
            "reconstruction": READER | LABELLED,
            "discriminator": {"discriminator"},
            "fooling": READER | LABELLED,
        },
    ),
    (
        "11",
        "CtrlGen",
        "ctrlgen_loss",
        {
            "reconstruction": READER | LABELLED | {"spread"},
            "kl": READER | {"spread"},
            "attribute": LABELLED,
            "independence": LABELLED,
        },
    ),
    ("11", "LanguageModel", "reconstruction_loss", {"reconstruction": LABELLED}),
    (
        "11",
        "Labelled",
        "lm_loss",
        {"reconstruction": READER | LABELLED, "surprisal": READER | LABELLED},
    ),
    (
        "11",
        "Labelled",
        "lm_classifier_loss",
        dict.fromkeys(("reconstruction", "surprisal", "attribute"), READER | LABELLED),
    ),
    (
        "11",
        "CycledReinforce",
        "imitation_loss",
        {"reconstruction": READER | TWO, "imitation": {"neutraliser"}},
    ),
    (
        "11",
        "CycledReinforce",
        "cycled_loss",
        {"reconstruction": READER | TWO, "policy": {"neutraliser"}, "reward": set()},
    ),
    ("11", "BST", "bst_loss", {"reconstruction": TWO, "attribute": TWO}),
]


@pytest.mark.parametrize(("number", "kind", "loss", "reach"), REACH)
def test_each_gradient_reaches_what_it_should_and_nothing_else(
    start, taught, number, kind, loss, reach
):
    model = built(taught, number, kind, start)

    def reached(value):
        model.zero_grad()
        if value.requires_grad:
            value.backward(retain_graph=True)
        moved = (
            name for name, w in model.named_parameters() if w.grad is not None and w.grad.any()
        )
        return {name.split(".")[0] for name in moved}

    parts = getattr(taught[number], loss)(model, batch_of(EXAMPLES))
    found = {part: reached(value) for part, value in parts.items()}
    assert found == reach | {"loss": set().union(*reach.values())}
    assert all(weight.grad is None for weight in start.parameters())


@pytest.mark.parametrize(("number", "kind"), [("10", "MultiDecoder"), ("11", "TwoDecoders")])
def test_a_sentence_trains_only_its_own_labels_decoder(start, taught, number, kind):
    model = built(taught, number, kind, start)
    reconstruction_loss(model, batch_of(EXAMPLES[1:]))["loss"].backward()
    assert model.decoder.weight_hh_l0.grad is None and model.second.weight_hh_l0.grad.any()


def test_the_adversarys_terms_worked_by_hand(start, taught):
    model = taught["10"].StyleEmbedding(start)
    model.adversary[-1].weight.data.zero_()
    model.adversary[-1].bias.data = torch.tensor([0, math.log(3)])  # always 1/4 and 3/4
    parts = taught["10"].adversarial_loss(model, batch_of(EXAMPLES))
    adversary = (math.log(4) + 2 * math.log(4 / 3)) / 3
    entropy = math.log(4) / 4 + 3 * math.log(4 / 3) / 4
    assert [parts["adversary"].item(), parts["entropy"].item()] == approx([adversary, entropy])
    rest = parts["loss"] - parts["reconstruction"]
    assert rest.item() == approx(adversary - taught["10"].CONFUSION * entropy, abs=1e-5)


def test_a_discriminator_is_judged_by_the_output_of_the_rows_own_label(taught):
    logits, labels = torch.tensor([[math.log(3), 9], [9, 0]]), torch.tensor([0, 1])
    assert taught["11"].mistake(logits, labels, 1.0).item() == approx(math.log(4 / 3 * 2) / 2)
    assert taught["11"].mistake(logits, labels, 0.0).item() == approx(math.log(4 * 2) / 2)


def test_soft_words_sum_to_one_as_far_as_the_sentence_goes(start, taught):
    batch = batch_of(EXAMPLES)
    words, _ = taught["11"].free_run(start, batch, start.encode(batch))
    assert torch.allclose(words.sum(-1), (batch["ids"] != 0).float())
    assert not words[..., : END + 1].any()


def test_the_surprisal_of_hard_words_is_their_cross_entropy(taught):
    eleven, batch = taught["11"], batch_of(EXAMPLES[:1])
    _, states = eleven.teacher_forced(eleven.lm, batch, eleven.lm.encode(batch))
    wanted = torch.nn.functional.cross_entropy(eleven.lm.scores(states[0, :3]), batch["ids"][0])
    assert eleven.surprisal(torch.eye(7)[batch["ids"]], batch).item() == approx(wanted.item())


def test_the_neutraliser_deletes_and_its_reward_is_worked_by_hand(start, taught):
    model = taught["11"].CycledReinforce(start)
    z = model.encode(batch_of(EXAMPLES[:1]), torch.tensor([[True, False, True]]))
    assert torch.allclose(z, start.encode(batch_of([Example(["a", "c"], [], 0)])), atol=1e-6)
    assert taught["11"].bigram_bleu([1, 2, 2, 4], [1, 2, 3, 4]) == approx((3 / 4 * 1 / 3) ** 0.5)
    assert taught["11"].harmonic_mean(0.5, 1.0) == approx(1.25 * 0.5 / 1.125)


def test_only_a_full_run_on_real_data_writes_a_row_and_only_if_asked(
    yelp, smoke, tmp_path, monkeypatch
):
    monkeypatch.setattr(leaderboard, "SHIPPED", tmp_path)
    (tmp_path / "leaderboard").mkdir()
    rows = range(0, 1000, 250)
    small = replace(
        yelp, train=yelp.train.sample(400), dev=yelp.dev.sample(4), test=yelp.test.take(rows)
    )
    full = replace(smoke, profile=PROFILES["full"])

    def copy(sentences, sources, targets):
        return list(sentences)

    assert not Bench(replace(full, corpus=small)).publishes
    monkeypatch.setenv("SENTX_SAVE_SCORES", "1")
    for run in (full, replace(smoke, corpus=small), replace(full, corpus=small, seed=1)):
        assert not Bench(run).publishes
    monkeypatch.setattr("sentx_utils.evaluation.scorer.raw_references", lambda _: ["a"] * 4)
    Bench(replace(full, corpus=small)).report("Copier", copy)
    assert leaderboard.saved_rows("yelp")["Our Copier"]["bleu_source"] == 100
    saved = json.loads((tmp_path / f"{SAVED}.json").read_text(encoding="utf-8"))["yelp, Copier"]
    assert all(source == rewrite for source, rewrite in saved.items())


def test_a_system_stands_beside_its_own_released_outputs_only():
    (table, _), rows = beside_released(["DeleteOnly", "LM"]), leaderboard.saved_rows("yelp")
    assert table["DeleteOnly"]["Ours"].startswith(f"{rows['Our DeleteOnly']['accuracy']:.1f} /")
    assert table["DeleteOnly"]["Released"] == "85.1 / 29.1 / 49.7"
    assert table["LM"]["Released"] is None


def test_a_quoted_figure_stands_beside_ours_on_the_same_kind_of_bleu():
    table, _ = beside_quoted(["DeleteOnly", "CtrlGen", "LM+Classifier", "BST"])
    assert {name: (row["Ours"], row["Quoted"], row["Both on"]) for name, row in table.items()} == {
        "DeleteOnly": ("67.9 / 8.7", "85.7 / 7.5", "Li's BLEU"),
        "CtrlGen": ("84.6 / 13.8", "– / 3.4", "BLEU, one reference"),
        "LM+Classifier": ("85.8 / 11.5", "90.0 / 22.3", "multi-bleu"),
    }


def test_one_batch_shows_where_each_gradient_goes_and_moves_nothing(
    smoke, start, taught, monkeypatch
):
    shown = {}
    monkeypatch.setattr(show, "table", lambda rows, *_, **__: shown.update(rows))
    model = taught["10"].StyleEmbedding(start)
    before = deepcopy(model.state_dict())

    def edited(model, batch):
        parts = taught["10"].adversarial_loss(model, batch)
        return parts | {"cut off": parts["entropy"].detach(), "zero": 0 * parts["entropy"]}

    Bench(smoke).one_batch("StyleEmbedding", model, edited, batch_of(EXAMPLES))
    reach = {term: row["Its gradient reaches"] for term, row in shown.items()}
    assert (reach["adversary"], reach["entropy"]) == ("adversary", "encoder")
    assert reach["cut off"] == reach["zero"] == "nothing"
    assert shown["loss"]["Value"] == f"{edited(model, batch_of(EXAMPLES))['loss'].item():.2f}"
    assert all(torch.equal(before[name], weight) for name, weight in model.state_dict().items())
    assert not model.training and all(weight.grad is None for weight in model.parameters())


@pytest.mark.parametrize("name", SYSTEMS)
def test_the_saved_row_is_near_the_released_one_or_far_above_the_controls(name):
    rows = leaderboard.saved_rows("yelp")

    def gm(row):
        return math.sqrt(row["accuracy"] * row["bleu"])

    floor = max(gm(rows["Copy the input"]), gm(saved("Untrained decoder")))
    assert gm(rows[f"Our {name}"]) >= (0.8 * gm(rows[name]) if name in rows else 1.5 * floor)


def test_also_takes_a_list_of_known_systems_and_brings_their_parts(smoke):
    bench = partial(Bench, smoke)
    assert not bench([]).trains("Language model") and bench(["LM"]).trains("Language model")
    assert not bench([]).trains("BST: translator") and bench(["BST"]).trains("BST: translator")
    for also, message in (("BST", "make it a list"), (["bst"], "BST")):
        with pytest.raises(SentxError, match=message):
            bench(also)
