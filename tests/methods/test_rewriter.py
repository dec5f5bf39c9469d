"""The rewriter: its examples, its loss, its way back to words, and the shipped model."""

import math
import random
import shutil

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx
from rewriter_examples import subject_examples, subject_lessons, without
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    BartConfig,
    BartForConditionalGeneration,
    LlamaConfig,
    LlamaForCausalLM,
)

from sentx_utils import SentxError, explain, transfer
from sentx_utils.api import METHODS
from sentx_utils.commands import main
from sentx_utils.data.hub import pretrained
from sentx_utils.evaluation.judges import sst_judge
from sentx_utils.lessons import course
from sentx_utils.methods.pairs import (
    Flip,
    Review,
    crowd_examples,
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
    Task,
    add_lora,
    as_words,
    load_rewriter,
    make_batch,
    new_network,
    rewriting_loss,
    save_rewriter,
)
from sentx_utils.profiles import BART_BASE, PROFILES
from sentx_utils.text import detokenize, normalize
from sentx_utils.training import folders
from sentx_utils.training.hardware import device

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


def test_a_workers_flip_gives_each_edited_sentence_in_both_directions():
    before = Review(0, "We came at noon. The soup was cold. Bye now.", "negative", {})
    after = Review(1, "We came at noon. The soup was hot. What a fine view!", "positive", {})
    assert crowd_examples([Flip(before, after, "positive", "food")]) == [
        Example(Request("The soup was cold.", "positive", "food"), True, "The soup was hot."),
        Example(Request("The soup was hot.", "negative", "food"), True, "The soup was cold."),
    ]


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
    assert batch["so_far"][0].tolist() == [2, *batch["answers"][0, :-1].tolist()]
    # The untrained checker gives -3 for each piece, so the odds are pieces / e³: 6 and 8 pieces.
    p, q = (n / (n + math.exp(3)) for n in (6, 8))
    checking = -(math.log(p) + math.log(1 - p) + math.log(1 - q) + math.log(q)) / 4
    alone = tokenizer("Bad", "positive", return_tensors="pt").input_ids
    writing = model.bart(alone, labels=batch["answers"][:1]).loss.item()
    losses = rewriting_loss(model, batch)
    assert losses["checking"].item() == approx(checking, abs=1e-5)
    assert losses["writing"].item() == approx(writing, abs=1e-4)
    assert losses["loss"].item() == approx(writing + checking, abs=1e-4)


def test_an_example_with_no_answer_does_not_reach_the_decoder(tiny):
    model, tokenizer = tiny
    batch = make_batch(tokenizer, [Example(Request("Good", "positive"), wrong=False)])
    rewriting_loss(model, batch)["loss"].backward()
    reached = [name for name, weight in model.named_parameters() if weight.grad is not None]
    assert "checker.weight" in reached and any(".encoder." in name for name in reached)
    assert not any(".decoder." in name or "frozen" in name for name in reached)


@pytest.mark.parametrize(
    ("text", "source", "locked", "words"),
    [
        ("It was hot.", "it|was|n't|hot|.", (), "it|was|hot|."),
        ("Happy Garden is great", "Happy Garden|is|bad", {0}, "Happy Garden|is|great"),
        ("Sad Garden is great", "Happy Garden|is|bad", {0}, "Happy Garden|is|great"),
        ("Happy old Garden is bad", "Happy Garden|is|bad", (), "Happy Garden|is|bad"),
        ("Top-notch for 5 days", "poor|for|_num_|days", (), "top-notch|for|_num_|days"),
        ("Good tea \ufffd", "bad|tea|🍜", (), "good|tea|🍜"),
    ],
)
def test_free_text_is_read_back_as_the_sources_own_words(text, source, locked, words):
    assert as_words(text, source.split("|"), locked) == words.split("|")


WORDS = st.lists(st.sampled_from(["it", "n't", "bad", "Old Mill", "é", "so-so", ".", "_num_", "$"]))


@given(WORDS, WORDS)
def test_a_copy_reads_back_as_its_source_and_a_name_survives_any_text(source, other):
    assert as_words(detokenize(source), source) == source
    locked = {i for i, word in enumerate(source) if word == "Old Mill"}
    assert as_words(detokenize(other), source, locked).count("Old Mill") == len(locked)


class Scripted(Rewriter):
    """Stands in for BART: it mends one word at a time, and its checker looks for "bad"."""

    def check(self, requests):
        texts = [request.text.lower() for request in requests]
        return [(0.9 if "bad" in text else 0.4 * ("so-so" in text), 0.0) for text in texts]

    def write(self, requests, beams=1, banned=()):
        texts = (
            r.text.lower().replace("bad", "good", 1).replace("so-so", "fine") for r in requests
        )
        return [{text: -1.0} for text in texts]


def test_half_a_flip_is_rewritten_again_and_strength_moves_the_bar():
    tasks = [Task(text.split(), "positive") for text in ("bad and bad", "a fact", "so-so")]
    rewriter = Scripted(model=None, tokenizer=None)
    assert [" ".join(c.words) for c in rewriter.best(tasks)] == ["good and good", "a fact", "so-so"]
    [once] = rewriter.using(beams=1).best(tasks[:1])
    assert once.words == ["good", "and", "bad"] and once.confidence == approx(0.1 * math.exp(-0.03))
    assert rewriter.using(strength=2).best(tasks)[2].words == ["fine"]
    assert rewriter.using(strength=0.1).best(tasks)[0].words == tasks[0].words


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


def test_alternatives_share_no_new_word_and_do_not_change_the_best():
    text = "The soup was cold and bland."
    found = explain(text, "positive", alternatives=4)
    assert found.text == transfer(text, "positive") and len(found.runners_up) == 4
    new = [set(normalize(one.text)) - set(normalize(text)) for one in (found, *found.runners_up)]
    long = [word for words in new for word in words if len(word) > 3]
    assert all(new) and len(long) == len(set(long))
    assert len(explain(text, "positive", method="edit-search", alternatives=1).runners_up) == 1


def test_confidence_is_low_for_half_a_flip_for_nonsense_and_for_a_fact():
    text = "The van was dirty and noisy."
    assert explain(text, "positive", alternatives=0).confidence > 0.7
    assert explain("We rented it on Friday.", "positive").confidence < 0.3
    assert explain("We loved the van.", "positive").confidence > 0.7
    texts = ["The van was clean and noisy.", "The van was love and love."]
    half, nonsense = load_rewriter().check([Request(text, "positive") for text in texts])
    assert half[0] > 0.5 and nonsense[1] > 0.5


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
    assert 1e6 < sum(path.stat().st_size for path in SHIPPED_REWRITER.iterdir()) <= 10e6


def test_a_readers_rewriter_is_saved_at_its_own_rank_unless_its_code_differs(smoke, empty_home):
    model = new_network(BART_BASE, rank=2).to(device())
    rewriter = Rewriter(model, pretrained(AutoTokenizer, BART_BASE))
    course.save(smoke, "rewriter", rewriter)
    folder = course.folder_of(smoke, "rewriter")
    assert folders.read(folder).info["adapter_rank"] == 2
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


def test_our_decoding_finds_what_the_librarys_does_and_scores_it_rightly(monkeypatch):
    monkeypatch.setenv("SENTX_PRECISION", "fp32")
    rewriter = load_rewriter()
    texts = ["Awful.", "The van was dirty, and it rattled all the way to the coast.", "I hate it."]
    requests = [Request(text, "positive") for text in texts]
    for request, greedy, beams in zip(
        requests, rewriter.write(requests), rewriter.write(requests, beams=3), strict=True
    ):
        asked = rewriter.tokenizer(request.text, request.instruction, return_tensors="pt")
        plain = {"num_beams": 1, "no_repeat_ngram_size": 0, "early_stopping": False}
        [ids] = rewriter.model.bart.generate(**asked, **plain, max_new_tokens=40)
        assert list(greedy) == [rewriter.tokenizer.decode(ids, skip_special_tokens=True)]
        assert len(beams) == 3 and max(beams.values()) >= max(greedy.values()) - 1e-3
        for text, log_p in beams.items():
            batch = make_batch(rewriter.tokenizer, [Example(request, wrong=True, answer=text)])
            mean = rewriting_loss(rewriter.model, batch)["writing"].item()
            assert log_p == approx(-mean * batch["answers"].shape[1], abs=1e-2)
