"""Edit search: its parts against small worked cases, and the shipped model on raw text."""

import math
import random
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from sentx_utils import SentxError, explain, transfer
from sentx_utils.commands import main
from sentx_utils.data import SHIPPED
from sentx_utils.data.corpora import everyday_reviews
from sentx_utils.lessons import show
from sentx_utils.methods.edit_search import EditSearch, Settings, lead, verdict_words
from sentx_utils.methods.edit_search.drafts import GAP, Draft, free_spans, write_out
from sentx_utils.methods.edit_search.model import (
    EDGE,
    RARE,
    LearntLexicon,
    WordPairs,
    count_pairs,
    critic_loss,
)
from sentx_utils.methods.edit_search.train import (
    SHIPPED_SEARCH,
    common_phrases,
    damage,
    load_search,
    punch_gaps,
    save_search,
    train_advisers,
)
from sentx_utils.methods.mask_and_infill import ACMLMReader, MaskAndInfillFolder
from sentx_utils.profiles import EditSchedules
from sentx_utils.text import normalize, tokenize
from sentx_utils.text.rewrites import changes, edited
from sentx_utils.text.splicing import splice

WORDS = ["the", "soup", "was", "not", "very", "good", "bad", "and", ",", "-", "'s", "Zoe"]
sentences = st.lists(st.sampled_from(WORDS), min_size=1, max_size=12)


def test_a_negation_reverses_votes_and_fades():
    lexicon = LearntLexicon(words=2, labels=2, width=1).eval()
    for weight in lexicon.parameters():
        weight.data.zero_()  # so half of a negation carries past each word
    lexicon.own.data[1] = torch.tensor([0.0, 4.0])  # "good": -2 and 2, once centred
    batch = {"ids": torch.tensor([0, 1]), "vectors": torch.zeros(2, 1)}
    batch |= {"negates": torch.tensor([1.0, 0.0]), "rows": torch.tensor([[1, 0, 1, 1, 1, -1]])}
    assert lexicon(batch)[0, :, 1].tolist() == approx([2, 0, -2, 0, 1, 0])


def test_word_pairs_by_a_worked_case():
    pairs = WordPairs(count_pairs([["a", "b"], ["a", "b"], ["a", "z"]], {"a", "b"}), discount=0.5)
    # Five kinds of pair. "a" leads three pairs of two kinds, and "b" follows one kind of word.
    assert pairs.probability("a", "b") == approx((2 - 0.5 + 0.5 * 2 / 5) / 3)
    assert sum(pairs.probability("a", word) for word in ("a", "b", RARE, EDGE)) == approx(1)
    assert pairs.surprises(["a", "new"])[1] == approx(-math.log((0.5 + 0.2) / 3))


def test_the_critic_learns_labels_from_sound_sentences_only():
    def model(_):
        return torch.tensor([[0.0, math.log(3)], [9.0, -9.0]]), torch.zeros(2)

    batch = {"ids": None, "labels": torch.tensor([1, 1]), "sound": torch.tensor([1.0, 0.0])}
    assert critic_loss(model, batch)["loss"].item() == approx(-math.log(0.75) + math.log(2))


def test_a_lead_is_over_the_best_other_label():
    assert lead(torch.tensor([[1.0, 5.0, 3.0]]), 2).tolist() == [-2]


def test_phrases_and_verdicts_name_no_topic():
    text = [normalize("the soup was not very good soup")] * 3
    assert set(common_phrases(text, {"good"}, 9)) == {"very good", "not very good"}
    assert verdict_words(normalize("The zip is cheap and flimsy, and red ink ran.")) == [
        "cheap",
        "flimsy",
    ]


@given(sentences, st.integers(0, 99))
def test_the_answers_refill_the_gaps_and_damage_leaves_words(words, seed):
    answers = {"", "not good", "very good", *WORDS[:8]}
    gapped, hidden = punch_gaps(words, {"good", "bad"}, answers, random.Random(seed))
    assert gapped.count(GAP) == len(hidden) and set(hidden) <= answers
    fills = iter(hidden)
    assert " ".join(next(fills) if w == GAP else w for w in gapped).split() == words
    assert damage(words, "up", {"up": ["good"], "down": ["bad"]}, random.Random(seed))


@given(sentences, st.randoms(use_true_random=False))
def test_edits_never_touch_names_marks_or_each_other(words, rng):
    draft, length = Draft(words), len(words)
    while spans := list(free_spans(draft, 0, 3)):
        (start, end), new = rng.choice(spans), ["new"] * rng.randrange(3)
        draft, length = draft.edited(start, end, *new), length + len(new) - (end - start)
    fixed = ["Zoe", ",", "-", "'s", "and"]
    assert [w for w in draft.words if w in fixed] == [w for w in words if w in fixed]
    assert len(draft.words) == length


@pytest.mark.parametrize(
    ("source", "edit", "expected"),
    [
        ("i wo n't go", (2, 3), "i will go"),
        ("i will go", (2, 2, "not"), "i wo n't go"),
        ("a great day", (1, 2, "awful"), "an awful day"),
        ("an awful day", (1, 2, "useful"), "a useful day"),
        ("it didn t work", (2, 3), "it did work"),
        ("i can t go , bad", (5, 6, "good"), "i can t go , good"),
    ],
)
def test_a_draft_is_written_out_in_good_english(source, edit, expected):
    assert write_out(source.split(), Draft(source.split()).edited(*edit)) == expected.split()


def test_a_deletion_and_an_insertion_do_not_shift_the_words_between():
    text, new = "Not for Wi-Fi at $4.50, fast", normalize("for Wi-Fi at $4.50, very fast")
    assert splice(text, [tokenize(text)], [new]) == "For Wi-Fi at $4.50, very fast"


@given(*[st.text("ab c'.{<\n🍜", max_size=20)] * 2)
def test_changes_turn_the_old_text_into_the_new(old, new):
    edits = changes(old, new)
    assert edited(old, edits, 1.0).text == new
    assert all(old[edit.start : edit.end] == edit.old for edit in edits)


def test_a_diff_keeps_text_as_text(monkeypatch):
    old, shown = "<script>x</script> bad <i>", []
    found = edited(old, changes(old, "<script>x</script> good <img>"), 0.5)
    assert found.diff() == "<script>x</script> [-bad <i>-]{+good <img>+}"
    monkeypatch.setattr(show, "display", lambda data, **_: shown.append(data["text/html"]))
    show.diffs([found])
    for html in (*shown, found._repr_html_()):
        assert "&lt;script&gt;" in html and "<script" not in html and "<ins" in html


def test_the_shipped_search_deletes_inserts_and_flips_every_opinion():
    deleted, whole, review, done = explain(
        [
            "Honestly, the tacos weren't very good.",
            "The steak was tough, the wine was sour, and the service was slow.",
            "We stayed three nights in March. The staff were unfriendly the whole time.",
            "The soup was hot and tasty.",
        ],
        to="positive",
        method="edit-search",
    )
    assert [(edit.old, edit.new) for edit in deleted.edits] == [("weren't", "were")]
    assert [edit.old for edit in whole.edits] == ["tough", "sour", "slow"]
    assert review.text.startswith("We stayed three nights in March. The staff were ")
    assert "unfriendly" not in review.text
    assert done.text == done.source and not done.edits and done.confidence > 0.9
    assert len({whole.text, *(other.text for other in whole.runners_up)}) == 4
    assert "n't" in transfer("I would buy them again and again!", "negative", "edit-search")


def test_the_caller_can_tell_when_nothing_good_was_found(capsys):
    text = "The soup was cold and bland."
    weak, usual = (explain(text, "positive", method="edit-search", strength=s) for s in (0.01, 1))
    assert weak.text == text and weak.confidence < 0.1 < 0.7 < usual.confidence
    assert explain("汤很难喝。", "positive").confidence == 0
    assert main(["transfer", "--to", "positive", "--strength", "0.01", text]) == 0
    assert capsys.readouterr().out == text + "\n"


def test_the_saved_reading_is_of_the_shipped_models_rewrites(monkeypatch):
    monkeypatch.setenv("SENTX_PRECISION", "fp32")  # as they were read; bf16 breaks ties otherwise
    lines = (SHIPPED / "everyday_rewrites.tsv").read_text(encoding="utf-8").splitlines()
    reading = dict(line.split("\t")[:2] for line in lines[1:])
    assert list(reading) == list(everyday_reviews()) and len(reading) == 100
    sample = [text for text, label in everyday_reviews().items() if label == "negative"][::4]
    assert transfer(sample, "positive", "edit-search") == [reading[text] for text in sample]


def test_a_trained_search_is_saved_whole_and_found_by_its_kind(smoke, tmp_path):
    editing = smoke.profile.editing
    brief = EditSchedules(editing.lexicon, *[replace(editing.filler, max_steps=20)] * 2)
    run = replace(smoke, profile=replace(smoke.profile, editing=brief))
    start = ACMLMReader.from_bert(run.profile.bert, run.corpus.labels, run.profile.adapter_rank)
    search = EditSearch(train_advisers(run, start, MaskAndInfillFolder().classifier))
    save_search(tmp_path / "mine", search.using(strength=3.0, kinship=12.0, variety=3.0))
    loaded, words = load_search(tmp_path / "mine"), [normalize("the staff were rude .")]
    assert loaded.settings == Settings(strength=3, kinship=12, variety=3)
    mine, theirs = search.advisers, loaded.advisers
    assert [p.counts for p in theirs.pairs] == [p.counts for p in mine.pairs]
    assert torch.allclose(theirs.lexicon.votes(words), mine.lexicon.votes(words), atol=0.02)
    assert torch.allclose(theirs.critic.read(words)[0], mine.critic.read(words)[0], atol=0.1)
    asked = [(["the", "staff", "were", GAP], 0)], ["positive"], 1
    assert theirs.filler.fill(*asked)[0][""] == approx(mine.filler.fill(*asked)[0][""], abs=0.2)
    assert "rude" not in transfer("The staff were rude.", "positive", model=tmp_path / "mine")
    with pytest.raises(SentxError, match="already exists"):
        save_search(tmp_path / "mine", search)


def test_the_shipped_search_fits_its_allowance():
    assert 1e6 < sum(path.stat().st_size for path in SHIPPED_SEARCH.iterdir()) <= 12e6
