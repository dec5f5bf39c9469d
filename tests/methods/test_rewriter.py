"""The rewriter: its examples, its loss, its decoding, and the shipped model."""

import math
import random
import shutil

import pytest
import torch
from checker import fitted
from corrections import Correction, corrections, second_look, stressing_mends
from eight_bits import use_eight_bits
from pytest import approx
from review_flips import ReviewFlip, judged_examples, review_flips
from rewriter_examples import subject_examples, subject_lessons, without
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    BartConfig,
    BartForConditionalGeneration,
    LlamaConfig,
    LlamaForCausalLM,
)
from whole_reviews import UNSEEN, whole_reviews

from sentx_utils import SentxError, explain, transfer
from sentx_utils.api import METHODS
from sentx_utils.commands import main
from sentx_utils.data import SHIPPED
from sentx_utils.data.corpora import bare
from sentx_utils.data.hub import pretrained
from sentx_utils.evaluation.judges import sst_judge
from sentx_utils.lessons import course
from sentx_utils.methods.mask_and_infill import Adapter
from sentx_utils.methods.pairs import (
    joined,
    lessons,
    parse,
    read_lines,
)
from sentx_utils.methods.prompting import SHOTS, conversation, reply
from sentx_utils.methods.rewriter import (
    SHIPPED_REWRITER,
    CheckedBart,
    Example,
    Request,
    Rewriter,
    add_lora,
    coins_a_compound,
    edit_marks,
    explain_with,
    load_rewriter,
    make_batch,
    new_network,
    rewriting_loss,
    save_rewriter,
)
from sentx_utils.profiles import BART_BASE, PROFILES
from sentx_utils.text import normalize
from sentx_utils.training import folders
from sentx_utils.training.hardware import device, to_device

ROOM = "The room was {spotless|filthy|room} {&} the bed was {soft|lumpy|bed}."


def test_a_line_is_filled_with_the_right_conjunction():
    line = parse(ROOM)
    assert line.whole("negative") == "The room was filthy and the bed was lumpy."
    assert line.filled(["positive", "negative"]) == "The room was spotless but the bed was lumpy."
    both = joined(parse("It {works|broke|fan}!"), parse("{Good|Bad|price} price."))
    assert both.filled(["negative", "positive"]) == "It broke but good price."
    assert parse("{Glad|Sad|~} it {works|broke|fan}").slots[0].subjects == ("fan",)


def test_every_shipped_line_parses_and_its_two_wordings_differ():
    lines = read_lines()
    assert len(lines) > 6000
    for line in lines:
        positive, negative = line.whole("positive"), line.whole("negative")
        assert not set("{|}") & set(positive + negative), positive
        assert (positive != negative) == bool(line.slots), positive


@pytest.mark.parametrize("seed", range(40))
def test_a_lesson_is_wrong_exactly_when_a_word_of_the_other_label_is_in_scope(seed):
    words = {"positive": {"room": "filthy", "bed": "lumpy"}}
    words["negative"] = {"room": "spotless", "bed": "soft"}
    other = parse("The pasta was {delicious|overcooked|pasta}.")
    for example in lessons(parse(ROOM), other, other, random.Random(seed)):
        request = example.request
        barred = [w for subject, w in words[request.to].items() if request.about in ("", subject)]
        assert example.wrong == any(word in request.text for word in barred)
        assert bool(example.answer) == example.wrong
        assert not any(word in example.answer for word in barred)
        if request.about == "room" and example.answer:
            assert example.answer.split()[-1] == request.text.split()[-1]


def test_a_subject_line_gives_each_flip_and_each_subject_to_spare():
    line = "Good food and service. || food - Bad food but good service. || noise - ="
    found = list(subject_lessons(line, random.Random(0)))  # which draws no optional lesson
    assert found == [
        Example(
            Request("Good food and service.", "negative", "food"),
            wrong=True,
            answer="Bad food but good service.",
        ),
        Example(Request("Good food and service.", "negative", "noise"), wrong=False),
    ]
    shipped = subject_examples()
    assert len(shipped) > 2000
    assert all(e.request.about and e.answer != e.request.text for e in shipped)


def test_half_a_review_is_flipped_clause_by_clause():
    edits = [(0, 1, "Good"), (2, 3, "and"), (3, 4, "hot"), (6, 8, "kept it.")]
    flip = ReviewFlip("Bad tea but cold milk. I returned it.", "positive", edits)
    assert flip.clauses() == [edits[:3], edits[3:]]
    half = flip.example(done=edits[:3])
    assert half.request.text == "Good tea and hot milk. I returned it."
    assert half.answer == "Good tea and hot milk. I kept it."


def test_every_stored_flip_finds_its_review_and_none_is_of_an_unseen_kind(yelp):
    reviews = {flip.review for flip in review_flips()}
    assert len(reviews) > 7400 and not any(reviews & whole_reviews(k).keys() for k in UNSEEN)


def test_a_judged_flip_teaches_the_checker_alone(yelp):
    kinds = {(e.wrong, e.broken, e.answer) for e in judged_examples()}
    assert kinds == {(wrong, broken, "") for wrong in (False, True) for broken in (False, True)}


def test_every_correction_finds_its_text_and_none_is_of_an_unseen_kind(yelp):
    found = corrections()
    assert 4000 < sum(one.answer != one.draft for one in found) < len(found)
    unseen = {bare(text) for kind in UNSEEN for text in whole_reviews(kind)}
    assert unseen.isdisjoint(bare(one.request.text) for one in found)


def test_a_piece_that_starts_a_mend_weighs_most(tiny):
    request = Request("Bad tea and cold milk", "positive")
    answer = "Good tea and hot milk"
    examples = [Correction(request, True, answer, draft="Good tea but loud milk")]
    examples += [Correction(request, True, answer, draft="Good tea and cold milk")]
    examples += [Correction(request, True, answer, draft=answer), Example(request, True, answer)]
    assert stressing_mends(tiny[1], examples)["starts"][:, 1:-1].tolist() == [
        [1, 0, 2, 1, 0],
        [1, 0, 0, 3, 0],
        [1, 0, 0, 1, 0],
        [1, 0, 0, 1, 0],
    ]


def test_a_draft_is_broken_only_if_a_word_of_its_own_is_mended():
    request, good = Request("Bad tea and cold milk", "positive"), "Good tea and warm milk"
    sound = Example(Request(good, "positive"), wrong=False)
    assert second_look(request, good, []) == [sound]
    for word, broken in {"cold": False, "loud": True}.items():
        draft = f"Good tea and {word} milk"
        faulty = Example(Request(draft, "positive"), True, good, broken)
        assert second_look(request, draft, [(3, 4, "warm")]) == [faulty, sound]


def test_eight_bits_are_close_both_ways_though_one_feature_dwarfs_the_rest():
    torch.manual_seed(0)
    layer, x = Adapter(torch.nn.Linear(64, 32), rank=1), torch.randn(4, 9, 64)
    x[..., 0] += 300
    x.requires_grad = True

    def both_ways():
        y = layer(x)
        return y - y.mean((0, 1)), *torch.autograd.grad((y * torch.arange(32)).sum(), x)

    exact = both_ways()
    use_eight_bits(layer, lambda: layer(x))
    for rounded, right in zip(both_ways(), exact, strict=True):
        assert 0 < (rounded - right).norm() < 0.05 * right.norm()


def test_a_fitted_checker_finds_the_share_of_each_kind_of_text():
    """With one piece to a text and no penalty, it is a logistic regression: 1 in 4, and 3 in 4."""
    kinds = [(5.0, [1.0, 0.0])] + [(5.0, [0.0, 1.0])] * 3
    kinds += [(9.0, [1.0, 0.0])] * 3 + [(9.0, [0.0, 1.0])]
    rows = [{"states": [[x]], "verdicts": y, "touched": y[:1], "answered": True} for x, y in kinds]
    checker = torch.nn.Linear(1, 2)
    rows = [{name: torch.tensor(part) for name, part in row.items()} for row in rows]
    checker.load_state_dict(fitted(checker, rows, penalty=0.0))
    found = checker(torch.tensor([[5.0], [9.0]])).sigmoid().flatten().tolist()
    assert found == approx([0.25, 0.75, 0.75, 0.25], abs=0.01)


def test_a_held_out_sentence_is_neither_read_nor_written():
    pairs = [("Bad soup.", "Good soup."), ("Good soup!", ""), ("Bad tea.", "Good tea.")]
    examples = [Example(Request(text, "positive"), True, answer) for text, answer in pairs]
    assert without(examples, ["good soup .", "?"]) == examples[2:]


@pytest.fixture(scope="module")
def tiny():
    torch.manual_seed(0)
    sizes = {"encoder_layers": 1, "decoder_layers": 1, "encoder_ffn_dim": 8, "decoder_ffn_dim": 8}
    model = CheckedBart(BartForConditionalGeneration(BartConfig(d_model=16, **sizes)))
    add_lora(model, rank=2)
    return model.eval(), pretrained(AutoTokenizer, BART_BASE)


def test_the_loss_of_a_case_worked_by_hand(tiny):
    model, tokenizer = tiny
    short = Example(Request("Bad", "positive"), wrong=True, answer="Good")
    long = Example(Request("It is good", "positive"), wrong=False, broken=True)
    batch = make_batch(tokenizer, [short, long])
    good = tokenizer.convert_tokens_to_ids("Good")
    assert batch["so_far"][0].tolist() == [2, 0, good]
    assert batch["answers"][0].tolist() == [1, good, 2]  # <s> is given, so it is padding
    # The untrained checker gives -3 for each piece, so the odds are pieces / e³: 6 and 8 pieces.
    p, q = (n / (n + math.exp(3)) for n in (6, 8))
    checking = -(math.log(p) + math.log(1 - p) + math.log(1 - q) + math.log(q)) / 4
    alone = tokenizer("Bad", "positive", return_tensors="pt").input_ids
    answer = torch.tensor([[0, good, 2]])  # "Good" starts an edit, and counts twice
    logs = model.bart(alone, labels=answer).logits.log_softmax(2)[0, [0, 1, 2], answer[0]]
    writing = -(2 * logs[1] + logs[2]).item() / 3
    s = 1 / (1 + math.exp(3))  # each piece's probability; of the first row's 6, "Bad" is touched
    marking = -(math.log(s) + 5 * math.log(1 - s)) / 6
    losses = rewriting_loss(model, batch)
    assert losses["checking"].item() == approx(checking, abs=1e-5)
    assert losses["writing"].item() == approx(writing, abs=1e-4)
    assert losses["loss"].item() == approx(writing + marking + checking / 4, abs=1e-4)


def test_marks_fall_on_a_swap_a_deletion_and_an_insertion():
    touched, starts = edit_marks([0, 5, 6, 7, 8, 9, 2], [0, 3, 4, 6, 8, 9, 1, 2])
    assert touched.tolist() == [0, 1, 0, 1, 0, 0, 1]
    assert starts.tolist() == [0, 1, 0, 0, 1, 0, 1, 0]


def test_an_example_with_no_answer_does_not_reach_the_decoder(tiny):
    model, tokenizer = tiny
    batch = make_batch(tokenizer, [Example(Request("Good", "positive"), wrong=False)])
    rewriting_loss(model, batch)["loss"].backward()
    reached = [name for name, weight in model.named_parameters() if weight.grad is not None]
    assert "checker.weight" in reached and any(".encoder." in name for name in reached)
    assert not any(".decoder." in name or "frozen" in name for name in reached)


class Scripted(Rewriter):
    """Stands in for BART: it mends one word at a time, and its checker looks for "bad"."""

    def check(self, requests, spared=()):
        texts = [request.text for request in requests]
        return [(0.9 if "bad" in text else 0.4 * ("so-so" in text), 0.0) for text in texts]

    def write(self, requests, push=0.0, held=(), banned=()):
        return [(r.text.replace("bad", "good", 1).replace("so-so", "fine"), -1.0) for r in requests]


def test_half_a_flip_is_rewritten_again_and_strength_moves_the_bar():
    texts, rewriter = ["bad and bad", "a fact", "so-so"], Scripted(model=None, tokenizer=None)

    def found(**settings):
        return explain_with(rewriter.using(**settings), texts, "positive")

    assert [one.text for one in found()] == ["good and good", "a fact", "so-so"]
    once = found(sure=0.0)[0]
    assert once.text == "good and bad" and once.confidence == approx(0.1 * math.exp(-0.03))
    assert found(sure=0.0, trust=(2, 1, 0.5))[0].confidence == approx(0.01 * math.exp(-0.5))
    assert found(bar=0.95)[0].text == texts[0]
    assert found(subject_bar=0.95)[0].text == "good and good"
    for bar, text in {"bar": "good and good", "subject_bar": texts[0]}.items():
        strict = rewriter.using(**{bar: 0.95})
        assert explain_with(strict, texts, "positive", about="tea")[0].text == text
    assert found(strength=2)[2].text == "fine"
    assert found(strength=0.1)[0].text == texts[0]


def test_the_default_flips_what_leans_the_wrong_way_and_leaves_the_rest():
    fact, mixed = (
        "I bought this for my daughter.",
        "The screen is gorgeous, but the battery is terrible.",
    )
    assert METHODS[0] == "rewriter"
    assert transfer(fact, "negative") == transfer(fact, "positive") == fact
    down, up = transfer(mixed, "negative"), transfer(mixed, "positive")
    assert "gorgeous" not in down and down.endswith(" the battery is terrible.")
    assert "terrible" not in up and up.startswith("The screen is gorgeous, ")
    texts = ["The charger is flimsy and useless.", "I would not recommend this app."]
    *flips, idiom = transfer([*texts, "I can't stand this app."], "positive")
    assert sst_judge([normalize(text) for text in flips]) == ["positive"] * 2
    assert "stand" not in idiom and idiom.endswith(" this app.")
    assert not {"flimsy", "useless", "delicious", "fresh"} & set(normalize(flips[0]))


def test_about_flips_one_subject_alone():
    text = "The screen is gorgeous and the battery is excellent. The speakers sound great."
    [*edits] = explain(text, "negative", about="the Battery", alternatives=0).edits
    assert "excellent" in [edit.old for edit in edits]
    assert all(text.index(" and") <= edit.start < text.index(". The") for edit in edits)
    mixed = "The food was superb. The wine was lovely. The service was awful."
    assert "awful" not in transfer(mixed, "opposite", about="service")


@pytest.mark.parametrize("method", METHODS)
def test_what_is_kept_survives_every_method(method, monkeypatch):
    monkeypatch.delenv("SENTX_DATA", raising=False)  # indexing Yelp would take half a minute
    text = "The COLD  noodles were awful and the waiter was rude."
    for keep in ("cold noodles", ["cold", "noodles", " "], (4, 17), [(4, 10), (9, 17)]):
        output = transfer(text, "positive", method, keep=keep)
        assert "COLD" in output and "noodles" in output and output != text
        assert "COLD  noodles" in output or keep[0] == "cold"
    assert "rude" in transfer(text, "positive", method, keep="rude")


def test_what_follows_from_an_opinion_flips_too():
    text = "Two stars. The blender is loud and it leaks, so it is going back."
    flipped, size, strap = transfer([text, "These run very small.", "I don´t like it."], "positive")
    assert flipped.startswith("Five stars.") and "going back" not in flipped
    assert (size, strap) == ("These run true to size.", "I like it.")
    assert "Five" not in transfer("Five Stars", "negative")


def test_a_kept_word_keeps_its_meaning_and_the_rest_still_flips():
    cold = transfer("The soup was cold and the waiter was rude.", "positive", keep="cold")
    assert cold.startswith("The soup was cold") and "rude" not in cold
    kind = transfer("The staff were friendly and the pie was great.", "negative", keep="friendly")
    assert kind.startswith("The staff were friendly") and "great" not in kind


def test_alternatives_share_no_new_word_and_do_not_change_the_best():
    text = "The soup was cold and bland."
    found = explain(text, "positive", alternatives=4)
    assert found.text == transfer(text, "positive") and len(found.runners_up) == 4
    new = [set(normalize(one.text)) - set(normalize(text)) for one in (found, *found.runners_up)]
    long = [word for words in new for word in words if len(word) > 3]
    assert all(new) and len(long) == len(set(long))
    assert len(explain(text, "positive", method="edit-search", alternatives=1).runners_up) == 1


def test_confidence_is_low_for_half_a_flip_and_for_a_fact():
    text = "The van was dirty and noisy."
    assert explain(text, "positive", alternatives=0).confidence > 0.7
    assert explain("We rented it on Friday.", "positive").confidence < 0.3
    assert explain("We loved the van.", "positive").confidence > 0.7
    [(half, _)] = load_rewriter().check([Request("The van was clean and noisy.", "positive")])
    assert half > 0.5


def test_the_checker_calls_nonsense_broken():
    [(_, broken)] = load_rewriter().check([Request("The van was love and love.", "positive")])
    assert broken > 0.5


def test_the_command_steers_and_counts_its_doubts(capsys):
    lines = ["The pizza was awful and the waiter was rude.", "We came on Friday.", ""]
    assert main(["transfer", "--to", "positive", "--about", "pizza", *lines]) == 0
    out, err = capsys.readouterr()
    assert "awful" not in out and "rude" in out and "In doubt: 1 of 2 lines" in err
    assert main(["transfer", "--to", "positive", "--keep", "tea, awful", lines[0]]) == 0
    out = capsys.readouterr().out
    assert "awful" in out and "rude" not in out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"about": ""}, "name a subject"),
        ({"about": 3}, "name a subject"),
        ({"about": "soup", "method": "edit-search"}, "use the rewriter"),
        ({"keep": [3]}, "Cannot keep 3"),
        ({"keep": (2, 99)}, "not inside the text"),
        ({"keep": (0, 1), "text": ["Bad.", "Worse."]}, "belongs to one text"),
        ({"alternatives": -1}, "ask for 0 to"),
        ({"method": "ac-mlm"}, "cannot explain itself"),
    ],
)
def test_a_bad_control_is_named(arguments, message):
    with pytest.raises(SentxError, match=message):
        explain(**{"text": "Bad soup.", "to": "positive"} | arguments)


def test_a_saved_rewriter_is_found_by_its_kind_and_the_shipped_one_fits(tmp_path):
    save_rewriter(tmp_path / "shy", load_rewriter(to_train=True).using(strength=1e-3))
    text = "The soup was cold and bland."
    assert transfer(text, "positive", model=tmp_path / "shy") == text
    assert transfer(text, "positive", model=tmp_path / "shy", strength=1) == transfer(
        text, "positive"
    )
    assert 1e6 < sum(path.stat().st_size for path in SHIPPED_REWRITER.iterdir()) <= 20e6


def test_a_readers_rewriter_is_saved_at_its_own_rank_unless_its_code_differs(smoke, empty_home):
    model = new_network(BART_BASE, rank=2).to(device())
    rewriter = Rewriter(model, pretrained(AutoTokenizer, BART_BASE))
    course.save(smoke, "rewriter", rewriter)
    folder = course.folder_of(smoke, "rewriter")
    assert folders.read(folder).info["adapter_rank"] == 2
    assert load_rewriter(folder).model.bart.name_or_path == BART_BASE  # not the shipped one's base
    shutil.rmtree(folder)
    model.write = lambda *inputs: -CheckedBart.write(model, *inputs)
    course.save(smoke, "rewriter", rewriter)
    assert not folder.exists()


def test_the_chat_model_replies_the_same_with_a_shared_prefix_as_without():
    name = PROFILES["smoke"].rewriter.chat_model
    model = pretrained(AutoModelForCausalLM, name).to(device(), torch.float32)
    tokenizer = pretrained(AutoTokenizer, name)
    requests = [Request("Bad tea.", "positive"), Request("We loved the little shop.", "negative")]
    asked = [conversation(request, SHOTS) for request in requests]
    for turns, ours in zip(asked, reply(model, tokenizer, asked), strict=True):
        prompt = tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
        ids = tokenizer(prompt, return_tensors="pt").to(device())
        written = model.generate(**ids, max_new_tokens=12)[0, ids.input_ids.shape[1] :]
        plain = tokenizer.decode(written, skip_special_tokens=True).strip().partition("\n")[0]
        assert plain and ours.startswith(plain)


def test_many_chats_are_answered_in_their_order():
    torch.manual_seed(0)
    tokenizer = pretrained(AutoTokenizer, PROFILES["smoke"].rewriter.chat_model)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = LlamaConfig(
        vocab_size=len(tokenizer), intermediate_size=8, initializer_range=1.0, **sizes
    )
    model = LlamaForCausalLM(config).to(device()).eval()
    asked = [[{"role": "user", "content": f"Table {n}"}] for n in range(34)]
    replies = reply(model, tokenizer, asked)
    assert len(replies) == 34 and replies[0] != replies[33]
    assert [replies[33], replies[0]] == reply(model, tokenizer, [asked[33], asked[0]])


TEXTS = ["Awful.", "The van was dirty, and it rattled all the way to the coast. 😠", "I hate it."]


def test_drafts_change_nothing_but_the_number_of_passes(monkeypatch):
    monkeypatch.setenv("SENTX_PRECISION", "fp32")
    rewriter = load_rewriter(to_train=True)
    requests, passes = [Request(text, "positive") for text in TEXTS], []
    together = rewriter.write(requests)
    for request, (text, log_p) in zip(requests, together, strict=True):
        batch = to_device(make_batch(rewriter.tokenizer, [Example(request, True, text)]))
        with torch.no_grad():
            states, _ = rewriter.model.read(batch["ids"])
            logs = rewriter.model.write(batch["ids"], states, batch["so_far"]).log_softmax(2)
        assert torch.equal(logs.argmax(2)[:, 1:], batch["answers"][:, 1:])  # so it is greedy
        assert log_p == approx(logs[:, 1:].amax(2).sum().item(), abs=1e-2)
    rewriter.model.bart.lm_head.register_forward_hook(lambda *_: passes.append(1))
    [(alone, _)] = rewriter.write(requests[1:2])
    assert alone == together[1][0] and len(passes) < 0.7 * len(rewriter.tokenizer.tokenize(alone))


def test_a_memory_changes_nothing_but_how_often_the_encoder_runs(tiny):
    plain, requests, runs = Rewriter(*tiny), [Request(text, "positive") for text in TEXTS], []
    expected, rewriter = plain.write(requests), Rewriter(*tiny, memory={})
    with plain.model.bart.model.encoder.register_forward_hook(lambda *_: runs.append(1)):
        rewriter.check(requests[::-1])
        assert rewriter.write(requests) == [(text, approx(p, abs=1e-2)) for text, p in expected]
    assert len(runs) == 1


def test_the_name_of_a_special_piece_is_text():
    text = "The &lt;mask&gt; and &lt;/s&gt; keys are awful."
    assert transfer(text, "positive").startswith("The &lt;mask&gt; and &lt;/s&gt; keys")
    assert "awful" not in transfer("The keys are awful.", "positive", about="<mask> keys")


def test_an_export_gives_the_same_greedy_rewrites_with_transformers_alone(tmp_path, monkeypatch):
    monkeypatch.setenv("SENTX_PRECISION", "fp32")
    assert main(["export", "--out", str(out := tmp_path / "plain")]) == 0
    assert not list(out.glob("*.py")) and "auto_map" not in (out / "config.json").read_text("utf-8")
    card = (out / "README.md").read_text(encoding="utf-8")
    exec(card.split("```")[1].removeprefix("python"), names := {"folder": out})
    tokenizer, model = names["tokenizer"], names["model"]
    asked = tokenizer(TEXTS, ["positive"] * 3, padding=True, return_tensors="pt")
    theirs = tokenizer.batch_decode(model.generate(**asked), skip_special_tokens=True)
    ours = load_rewriter().write([Request(text, "positive") for text in TEXTS])
    assert theirs == [text for text, _ in ours] != TEXTS
    assert main(["export", "--out", str(out)]) == 1
    assert main(["export", "--model", str(SHIPPED / "edit-search"), "--out", str(out / "a")]) == 1


def test_a_folder_with_the_settings_of_c1b0731_still_rewrites_a_sentence_at_a_time(tmp_path):
    stored = folders.read(SHIPPED_REWRITER)
    stored.info["settings"] = {"strength": 1.0, "sure": 0.75, "beams": 4, "likelihood": 0.25}
    folders.write(tmp_path / "old", stored)
    parts = ["The soup was cold.", "We came on Friday.", "The waiter was rude."]
    *alone, whole = transfer([*parts, " ".join(parts)], "positive", model=tmp_path / "old")
    assert whole == " ".join(alone) and "cold" not in whole and "rude" not in whole


@pytest.mark.parametrize(
    ("rewrite", "coined"),
    [("Bottom-notch tea.", True), ("Second-rate tea.", False), ("Badly-made tea.", False)],
)
def test_half_an_edit_of_a_compound_is_a_coinage(rewrite, coined):
    assert coins_a_compound("Top-notch, well-made tea.", rewrite) == coined
