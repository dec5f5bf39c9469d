"""The published outputs, the metrics of `sentx score`, and the saved leaderboard."""

import json
import math
from dataclasses import replace
from functools import partial
from statistics import mean

import matplotlib.pyplot as plt
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from nltk.translate.bleu_score import corpus_bleu
from pytest import approx
from scipy.stats import binomtest, wasserstein_distance

from sentx_utils import SentxError, transfer
from sentx_utils.commands import main
from sentx_utils.commands.score import read_outputs
from sentx_utils.data import published
from sentx_utils.data.corpora import load_corpus
from sentx_utils.data.published import RATED_SYSTEMS
from sentx_utils.evaluation import leaderboard, metrics, scorer
from sentx_utils.evaluation.judges import sentence_vectors
from sentx_utils.evaluation.leaderboard import systems
from sentx_utils.evaluation.metrics import Measure, interval, paired_test
from sentx_utils.evaluation.scorer import Scorer
from sentx_utils.lessons import baselines, plots, result_plots
from sentx_utils.methods import REGISTRY, on_raw_text
from sentx_utils.profiles import PROFILES
from sentx_utils.text import normalize
from sentx_utils.training import Run

FOUR_REFERENCES = {  # computed with another implementation
    "TemplateBased": 45.4,
    "DualRL": 55.0,
    "NAST": 58.5,
    "UnsuperMT": 44.4,
    "LEWIS": 51.8,
    "ChatGPT": 33.4,
    "Wu fusion AC-MLM": 54.9,
}


def share(hits):
    return Measure(np.array([[100 * hit, 1] for hit in hits]), lambda sums: sums[0] / sums[1])


@pytest.mark.parametrize(
    ("output", "reference", "expected"),
    [
        ("a b c d e", "a b c d f", 100 * (4 / 5 * 3 / 4 * 2 / 3 * 1 / 2) ** 0.25),
        ("a b", "a b c", 100),  # no 3-grams to count, and no penalty while the gap is under 2
        ("a b", "a b c d e f", 100 / math.e),
        ("a UNLISTED b", "a b.", 100 * (1 / 2 * 1e-9) ** 0.25),
        ("a a", "a b", 100 * (1 / 2 * 1e-9) ** 0.25),
        ("UNLISTED", "a", 0),
    ],
)
def test_lis_bleu_by_hand(output, reference, expected):
    assert metrics.li_bleu(output, reference, set("abcdef")) == approx(expected)


def test_summed_counts_give_nltks_corpus_bleu():
    outputs = [list("abcdefg"), list("abcxe")]
    references = [[list("abcdxfgh"), list("bcdefghij")], [list("abcdef"), list("cxezzzzz")]]
    counts = np.sum(list(map(metrics.bleu_counts, outputs, references)), 0)
    assert metrics.bleu_from_counts(counts) == approx(100 * corpus_bleu(references, outputs))


@given(*[st.lists(st.integers(-9, 9), min_size=1, max_size=6)] * 2)
def test_wmd_along_a_line_is_the_wasserstein_distance(ours, theirs):
    bags = (np.outer(points, [0.6, 0.8]) for points in (ours, theirs))
    expected = wasserstein_distance(ours, theirs)
    assert metrics.word_movers_distance(*bags) == approx(expected, abs=1e-6)


def test_the_interval_of_an_accuracy_is_the_binomial_one():
    reach = 196 * math.sqrt(0.8 * 0.2 / 1000)
    assert interval(share([1] * 800 + [0] * 200)) == approx((80 - reach, 80 + reach), abs=0.3)


def test_the_paired_test_agrees_with_the_sign_test():
    first, second = (share([1] * 400 + [x] * 60 + [1 - x] * 40 + [0] * 500) for x in (1, 0))
    assert paired_test(first, second) == approx(binomtest(60, 100).pvalue, abs=0.02)
    assert paired_test(first, second) == paired_test(second, first)
    assert paired_test(first, first) == 1


@pytest.mark.parametrize("name", ["yelp", "amazon"])
def test_lis_bleu_gives_wus_table_2(name, request):
    corpus = request.getfixturevalue(name)
    references, listed = published.raw_references(corpus), published.li_word_list()
    for system in RATED_SYSTEMS:
        pairs = zip(published.published_lines(corpus, system), references, strict=True)
        measured = mean(metrics.li_bleu(*pair, listed) for pair in pairs)
        assert measured == approx(published.WU_TABLE_2[name][system]["li_bleu"], abs=0.5), system


def test_bleu_of_published_systems_matches_independent_figures(yelp):
    for system, expected in FOUR_REFERENCES.items():
        outputs = published.published_outputs(yelp, system)
        assert metrics.bleu(outputs, yelp.test.references) == approx(expected, abs=0.1), system


@pytest.mark.parametrize(("name", "count"), [("yelp", 22), ("amazon", 15)])
def test_every_published_system_lines_up_with_the_test_set(name, count, request):
    corpus = request.getfixturevalue(name)
    sources, systems = corpus.test.sentences, published.published_systems(corpus)
    assert len(systems) == count
    for system in systems:
        outputs = published.published_outputs(corpus, system)
        for half in (range(500), range(500, 1000)):
            own, other = (
                sum(len({*sources[i]} & {*outputs[i - shift]}) for i in half) for shift in (0, 1)
            )
            assert len(outputs) == 1000 and own > 1.2 * other, system


def test_the_saved_multi_bleu_is_wus_table_3():
    rows = leaderboard.saved_rows("yelp")
    for system, cells in published.WU_TABLE_3.items():
        assert rows[system]["multi_bleu"] == approx(cells["multi_bleu"], abs=0.4)


@pytest.mark.parametrize("name", ["yelp", "amazon"])
def test_the_leaderboard_has_every_system_and_each_row_follows_from_its_counts(name, smoke):
    rows = leaderboard.saved_rows(name)
    built = {*systems(Run(PROFILES["full"], replace(smoke.corpus, name=name)))}
    from_notebooks = {f"Our {system}" for system in baselines.SYSTEMS if name == "yelp"}
    assert {*rows} == built | from_notebooks
    for system, row in rows.items():
        values = {n: m.value for n, m in leaderboard.saved_measures(name, system).items()}
        assert values == approx({metric: row[metric] for metric in row["intervals"]}, abs=0.002)


def test_the_leaderboard_agrees_with_the_build_that_was_told_the_labels():
    name = "Shipped VAE, the paper's decoding"
    row = leaderboard.saved_rows("yelp")[name]
    built = leaderboard.read_scores("vae_scores")["test"]["rows"][name]
    del built["gm"]
    assert {metric: row[metric] for metric in built} == approx(built, abs=0.2)


@pytest.mark.parametrize(
    "method",
    ["template-vae", "ac-mlm-ss", pytest.param("edit-search", marks=pytest.mark.slow), "rewriter"],
)
def test_a_shipped_row_is_what_transfer_gives(yelp, method):
    rows = yelp.test.sample_rows(30)
    outputs = Scorer(yelp, "test", among=rows).rewrite(
        on_raw_text(partial(transfer, method=method))
    )
    saved = leaderboard.saved_measures("yelp", REGISTRY[method].row)["bleu"].counts[rows].tolist()
    counts = list(map(metrics.bleu_counts, outputs, yelp.test.take(rows).references))
    assert sum(a == b for a, b in zip(saved, counts, strict=True)) >= 27  # bf16 breaks ties


def test_the_ranked_table_is_by_gm_and_stars_the_best_system():
    table, _ = leaderboard.ranked_table("yelp")
    rows, (_, _, *ranked) = leaderboard.saved_rows("yelp"), table
    gms = [float(table[system]["gm"].rstrip(" ★")) for system in ranked]
    assert gms == sorted(gms, reverse=True)
    for metric, pick in {"bleu": max, "perplexity": min}.items():
        best = pick(ranked, key=lambda system: rows[system][metric])  # noqa: B023
        assert [system for system in table if "★" in (table[system][metric] or "")] == [best]


def test_a_label_in_the_crowd_is_nearer_its_own_dot_than_its_neighbours(monkeypatch):
    monkeypatch.setattr(plt, "show", lambda: None)
    rows = leaderboard.saved_rows("yelp")
    with plt.rc_context():
        plots.use_theme()
        result_plots.leaderboard(rows, "", "")
    close = plt.gcf().axes[1]
    middles = {t.get_text(): t.get_window_extent().get_points().mean(0) for t in close.texts}
    pair = ["DualRL", "RACoLN"]
    dots = close.transData.transform([(rows[s]["accuracy"], rows[s]["bleu"]) for s in pair])
    plt.close()
    assert [np.linalg.norm(dots - middles[s], axis=1).argmin() for s in pair] == [0, 1]


def test_leaving_one_reference_out():
    same, other = list("abcd"), list("wxyz")
    assert metrics.bleu_leaving_one_out(None, [[same, same, other]]) == approx(200 / 3)
    assert metrics.bleu_leaving_one_out([other], [[same, same, other]]) == approx(200 / 3)
    assert metrics.bleu_leaving_one_out([same], [[same, same, other]]) == approx(100)


def test_the_joint_score_needs_all_three():
    assert metrics.joint_score(True, 0.7, True) == approx(70)
    for case in [(False, 0.7, True), (True, 0.7, False), (True, -0.2, True)]:
        assert metrics.joint_score(*case) == 0


def test_a_sentences_vector_has_length_one_whatever_shares_its_batch():
    soup, long = normalize("Hot soup."), normalize("The parking was free all day long, they said.")
    alone, padded = sentence_vectors([soup])[0], sentence_vectors([soup, long])[0]
    assert (alone @ padded).item() == approx(1, abs=1e-5)


def test_the_command_scores_as_the_notebooks_do(smoke, tmp_path, capsys):
    test = smoke.corpus.test  # every other output is the reference, and one is empty
    outputs = [[], *(test.references[i][0] if i % 2 else test.sentences[i] for i in range(1, 120))]
    path = tmp_path / "outputs.txt"
    path.write_bytes("".join(" ".join(w) + "\r\n" for w in [*outputs, []]).encode("utf-16"))
    assert main(["score", "--dataset", "starter", "--json", str(path)]) == 0
    record = json.loads(capsys.readouterr().out)
    expected = Scorer(smoke.corpus, "test").score(outputs)
    del expected["gm"]
    assert {name: record[name] for name in expected} == approx(expected, abs=0.001)
    assert 35 < record["accuracy_cnn"] < 65 and record["li_bleu"] is None
    for name, (low, high) in record["intervals"].items():
        assert low < record[name] < high
    assert main(["score", "--dataset", "starter", str(path)]) == 0
    assert capsys.readouterr().out.startswith("Model-written starter corpus, 120 test")


def test_the_references_and_silence_are_the_two_extremes(smoke):
    lines = [" ".join(group[0]) for group in smoke.corpus.test.references]
    best, worst = (scorer.measures(smoke.corpus, given) for given in (lines, [""] * 120))
    assert (best["bleu"].value, best["wmd"].value) == approx((100, 0), abs=1e-6)
    assert best["accuracy_cnn"].value > 75
    assert worst["bleu"].value == worst["rut"].value == 0 and "perplexity" not in worst


def test_an_accent_reads_the_same_however_it_is_stored(smoke, tmp_path):
    (tmp_path / "outputs.txt").write_text("cafe\u0301\ncaf\xe9\n" * 60, encoding="utf-8")
    assert set(read_outputs(tmp_path / "outputs.txt", smoke.corpus)) == {"caf\xe9"}


def test_an_unknown_system_is_named(smoke):
    with pytest.raises(SentxError, match="NAST released no outputs for starter"):
        published.published_lines(smoke.corpus, "NAST")


def test_an_output_that_is_too_long_is_named_by_its_line(tmp_path, capsys):
    lines = ["fine"] * len(load_corpus("starter").test)
    lines[6] = "very " * 600
    (tmp_path / "out.txt").write_text("\n".join(lines))
    assert main(["score", "--dataset", "starter", str(tmp_path / "out.txt")]) == 1
    assert "Line 7 of" in capsys.readouterr().err
