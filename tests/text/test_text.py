import pytest
from hypothesis import given
from hypothesis import strategies as st

from sentx_utils.text import (
    MAX_WORDS,
    detokenize,
    is_word,
    normalize,
    spell_out,
    tokenize,
)
from sentx_utils.text.sentences import mark_names, split_sentences
from sentx_utils.text.splicing import respell, splice

FRAGMENTS = [
    "Soup",
    "BAD",
    "can't",
    "it’s",
    "é",
    "$4.50",
    "🍜",
    "你好",
    "<b>",
    "[MASK]",
    *" \t\n.,!'",
]
messy = st.one_of(st.text(), st.lists(st.sampled_from(FRAGMENTS)).map("".join))


def words_of(sentences):
    return [[token.word for token in tokens] for tokens in sentences]


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        ("I don’t like Joe`s!", "i do n't like joe 's !"),
        ("we ca n 't pay $ _ num _ , or num _ extend", "we ca n't pay $ _num_ , or num_extend"),
        ("so-so...", "so - so . . ."),
        ("an 'thing", "an ' thing"),
        ("see https://a.example/x?y=1 <B>now</B>", "see https://a.example/x?y=1 <b> now </b>"),
    ],
)
def test_normalize(raw, expected):
    assert normalize(raw) == expected.split()


def test_detokenize():
    assert detokenize(normalize("well , i do n't owe $ _num_ !")) == "Well, I don't owe $5!"


def test_spell_out_keeps_positions():
    assert spell_out(["ca", "n't", "ca", "_num_"]) == ["can", "not", "ca", "5"]


def test_sentences_end_at_stops_but_not_at_titles_or_prices():
    text = 'Dr. Ito took $4.50. "Awful!" Never again\nReally'
    found = [text[tokens[0].start : tokens[-1].end] for tokens in split_sentences(text)]
    assert found == ["Dr. Ito took $4.50.", '"Awful!"', "Never again", "Really"]


def test_a_very_long_sentence_is_handled_in_parts():
    assert [len(part) for part in split_sentences("very " * 150)] == [MAX_WORDS, MAX_WORDS, 22]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Then I saw Maria at the Great Wall", ["Maria", "Great", "Wall"]),
        ("The food was Great", []),
        ("Worst Pizza In Town", []),
    ],
)
def test_names_are_put_out_of_reach(text, names):
    tokens = mark_names(text, tokenize(text), {"great"})
    assert [token.word for token in tokens if not is_word(token.word)] == names


@pytest.mark.parametrize(
    ("text", "rewrite", "expected"),
    [
        ("Cold  soup,BAD rice 🍚", "hot soup , good rice 🍚", "Hot  soup,GOOD rice 🍚"),
        ("It wasn’t bad", "it was n't good", "It wasn’t good"),
        ("It wasn't good", "it was really good", "It was really good"),
        ("We can't wait", "we ca always wait", "We can always wait"),
        ("We don't wait", "we would n't wait", "We wouldn't wait"),
        ("We don't wait", "we may n't wait", "We may not wait"),
        ("I would not go.", "i would go .", "I would go."),
        ("I would go.", "i would n't go , ever .", "I wouldn't go, ever."),
        ("Our tea", "and our tea", "And our tea"),
        ("Zoë came", "even zoë came", "Even Zoë came"),
        ("Not good!", "good !", "Good!"),
        ("GO THERE", "do not go there", "DO NOT GO THERE"),
        ("It was AWFUL today", "it was very good today", "It was VERY GOOD today"),
        ("The BBQ good", "the bbq was good", "The BBQ was good"),
        ("  (bad)  ", "( good )", "  (good)  "),
        ("And I went", "and we went", "And we went"),
    ],
)
def test_splice(text, rewrite, expected):
    assert splice(text, [tokenize(text)], [rewrite.split()]) == expected


@given(messy)
def test_tokens_cover_every_visible_character(text):
    covered = "".join(text[t.start : t.end] for tokens in split_sentences(text) for t in tokens)
    assert "".join(covered.split()) == "".join(text.split())


@given(messy)
def test_no_edit_gives_back_the_same_string(text):
    sentences = split_sentences(text)
    assert splice(text, sentences, words_of(sentences)) == text


@given(messy)
def test_a_swap_touches_only_its_own_characters(text):
    sentences = split_sentences(text)
    rewrites = [["stew" if w == "soup" else w for w in words] for words in words_of(sentences)]
    expected = list(text)
    for token in tokenize(text):
        if token.word == "soup":
            expected[token.start : token.end] = "stew"
    assert splice(text, sentences, rewrites).lower() == "".join(expected).lower()


edits = st.lists(
    st.tuples(
        st.integers(0, 30),
        st.integers(0, 2),
        st.lists(st.sampled_from(["stew", "fine"]), max_size=2),
    ),
    max_size=3,
)
prose = st.lists(st.sampled_from([*FRAGMENTS[:2], "the", *FRAGMENTS[4:10], ","]), min_size=1)


def edited_words(words, changes):
    """Replace, insert or delete, but only plain words, as the methods do."""
    words = list(words)
    for start, size, new in changes:
        start %= len(words) or 1
        if all(map(is_word, words[start : start + max(1, size)])):
            words[start : start + size] = new
    return words


@given(prose, st.sampled_from([" ", "  ", "\t"]), edits)
def test_any_edit_reads_back_as_its_words_and_spares_the_rest(parts, space, changes):
    text = space.join(parts)
    tokens = tokenize(text)
    words = edited_words([token.word for token in tokens], changes)
    output = splice(text, [tokens], [words])
    assert [token.word for token in tokenize(output)] == words
    for part in ("$4.50", "🍜", "你好", "<b>", "[MASK]"):
        assert output.count(part) == text.count(part)


@given(messy, messy, edits)
def test_an_edit_stays_inside_its_own_paragraph(before, after, changes):
    text = f"{before}\n\nThe soup was cold\n\n{after}"
    sentences = split_sentences(text)
    rewrites = [
        edited_words(words, changes) if tokens[0].start == len(before) + 2 else words
        for tokens, words in zip(sentences, words_of(sentences), strict=True)
    ]
    output = splice(text, sentences, rewrites)
    assert output.startswith(before + "\n") and output.endswith("\n" + after)
    assert output.count("\n") == text.count("\n")


@pytest.mark.parametrize(
    ("rewrite", "expected"),
    [
        ("i can not pay 5 for good soup", "i ca n't pay _num_ for good soup"),
        ("i can pay 5 for bad soup", "i can pay _num_ for bad soup"),
    ],
)
def test_kept_words_get_their_own_spelling_back(rewrite, expected):
    source = ["i", "ca", "n't", "pay", "_num_", "for", "bad", "soup"]
    assert " ".join(respell(source, rewrite.split())) == expected
