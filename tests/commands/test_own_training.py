"""`sentx train` on the `smoke` profile, and the folder that it writes."""

import csv
import json
import shutil
from collections import Counter
from unittest import mock

import pytest
from sentx_utils.training.cache import Run

from sentx_utils import SentxError, explain, transfer
from sentx_utils.commands import main
from sentx_utils.commands.train import adapt, balanced
from sentx_utils.data.corpora import Split, load_corpus
from sentx_utils.methods.edit_search import EditSearch
from sentx_utils.methods.edit_search.drafts import GAP
from sentx_utils.methods.edit_search.train import load_search, save_search, train_advisers
from sentx_utils.methods.mask_and_infill import save_mask_and_infill, train_ac_mlm
from sentx_utils.methods.masking import train_maskers
from sentx_utils.tables import read_own
from sentx_utils.text import detokenize
from sentx_utils.training import folders

pytestmark = pytest.mark.xdist_group("own")  # one worker, so that the model trains once
PLAIN = ["average", "ordinary", "adequate"]


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    """Three labels. The neutral sentences are made by toning the others down."""
    starter, path = load_corpus("starter"), tmp_path_factory.mktemp("own") / "reviews.csv"
    opinions, rows = frozenset().union(*starter.lexicon.values()), [("text", "label")]
    for i, words in enumerate(starter.train.sentences):
        label = starter.train.labels[i]
        if i % 3 == 0 and opinions.intersection(words):
            words, label = [PLAIN[i // 3 % 3] if w in opinions else w for w in words], "Neutral"
        rows.append((detokenize(words), label))
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)
    return path


def train(data, out, *options):
    return main(["train", "--data", str(data), "--out", str(out), "--profile", "smoke", *options])


@pytest.fixture(scope="module")
def model(data):
    """Stopped once, and then run again with the finished stages forbidden to train."""
    out = data.with_name("model")
    with mock.patch("sentx_utils.commands.train.own_report", side_effect=KeyboardInterrupt):
        assert train(data, out, "--vae") == 130
    assert not out.exists()
    with mock.patch.object(folders.Checkpoint, "restore", side_effect=AssertionError):
        assert train(data, out, "--vae") == 0
    return out


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_the_report_has_masks_scores_and_samples(model):
    report = folders.read(model).info["report"]
    scores, masks = report["scores"], report["masks"]
    for method in ("Edit search", "AC-MLM-SS", "Template VAE"):
        assert scores[method]["accuracy"] > scores["Copy the input"]["accuracy"] + 15
        assert "accuracy_sst" not in scores[method]  # it knows no neutral
    found = {name: row["Label still found (%)"] for name, row in masks.items()}
    assert found["Attention, in use"] + 15 < found["Nothing"]
    text = (model / "report.txt").read_text(encoding="utf-8")
    assert "Label: 'label' (guessed" in text and all(s in text for s in report["samples"])


@pytest.mark.parametrize("method", [None, "ac-mlm-ss", "template-vae"])
def test_a_moved_folder_writes_a_third_label_with_no_cache(model, method, empty_home, tmp_path):
    moved = shutil.copytree(model, tmp_path / "moved")
    texts = ["The food was terrible.", "The staff were rude.", "Our room was excellent."]
    outputs = transfer(texts, "neutral", method, moved)
    assert sum(any(word in output.lower() for word in PLAIN) for output in outputs) >= 2, outputs
    assert not empty_home.exists()


def test_explain_and_the_command_take_the_folder(model, capsys):
    found = explain("The food was terrible.", "neutral", model)
    assert main(["transfer", "--to", "neutral", "--model", str(model), found.source]) == 0
    assert capsys.readouterr().out == found.text + "\n" and found.edits
    with pytest.raises(SentxError, match="choose from negative, positive, neutral"):
        transfer("Bad.", "happy", model=model)
    with pytest.raises(SentxError, match="has no ac-mlm; choose from edit-search, ac-mlm-ss"):
        transfer("Bad.", "neutral", "ac-mlm", model)


def test_an_existing_folder_is_never_touched(data, model, capsys):
    before = contents(model)
    with mock.patch("sentx_utils.commands.train.adapt", side_effect=AssertionError):
        assert train(data, model, "--vae") == 0  # the same run: it only prints the report
        assert capsys.readouterr().out == (model / "report.txt").read_text(encoding="utf-8")
        for occupied in (model, data, data.parent):
            assert train(data, occupied) == 1
            assert "already holds something else" in capsys.readouterr().err
        assert train(data, data / "inside a file") == 1
    assert contents(model) == before


def newer(path):
    path.write_text(json.dumps(json.loads(path.read_text()) | {"format_version": 2}))


@pytest.mark.parametrize(
    ("name", "harm", "message"),
    [
        ("artifact.json", newer, "in format 2, newer than this package's 1"),
        ("artifact.json", lambda p: p.write_text("{"), "damaged"),
        ("edit-search", shutil.rmtree, "damaged .edit-search is missing"),
        ("edit-search/weights.safetensors", lambda p: p.write_bytes(b"0"), "damaged"),
        (
            "edit-search/artifact.json",
            lambda p: p.write_text(p.read_text().replace("rude", "rode")),
            "damaged .edit-search is missing or was changed",
        ),
    ],
)
def test_a_damaged_or_newer_folder_is_named(model, tmp_path, name, harm, message):
    harm(shutil.copytree(model, tmp_path / "copy") / name)
    with pytest.raises(SentxError, match=message):
        transfer("Bad.", "positive", model=tmp_path / "copy")


@pytest.fixture(scope="module")
def parents(smoke, tmp_path_factory):
    """Two-label models that stand in for the shipped ones."""
    folder, masker = tmp_path_factory.mktemp("parents"), train_maskers(smoke)[0]
    start = train_ac_mlm(smoke, masker)
    advisers = train_advisers(smoke, start)
    save_mask_and_infill(
        folder / "a", smoke.profile, masker, advisers.classifier, {"ac-mlm-ss": start}
    )
    save_search(folder / "b", smoke.profile, EditSearch(advisers))
    return folder / "a", folder / "b"


@pytest.mark.parametrize("labels", [None, "neutral="])
def test_training_starts_from_all_that_the_parent_knows(smoke, data, parents, labels, empty_home):
    corpus = read_own(data, labels=labels).corpus
    with mock.patch("sentx_utils.training.loop.plan_batches", return_value=[]):  # no steps at all
        found = adapt(Run(smoke.profile, corpus), parents=parents)
    child, parent = found.search.advisers, load_search(parents[1]).advisers
    sentences = [["the", "staff", "were", "not", "rude", "."]]

    def gap(scores):
        return scores[..., 1] - scores[..., 0]

    def views(advisers):
        logs, sound = advisers.critic.read(sentences)
        classified = advisers.classifier.read(sentences)[0].log()
        answers = advisers.filler.fill([(["it", "was", GAP], 0)], ["positive"], 50)[0]
        ratio = answers["great"] - answers["good"]
        votes = gap(advisers.lexicon.votes(sentences))[0].tolist()
        return [gap(logs).item(), sound.item(), gap(classified).item(), ratio, *votes]

    assert views(child) == pytest.approx(views(parent), abs=1e-3)
    assert len(child.pairs) == len(corpus.labels) == (2 if labels else 3)
    assert child.pairs[1].counts["was", "great"] > parent.pairs[1].counts["was", "great"]


def test_uneven_labels_are_balanced():
    split = Split([[str(i)] for i in range(25)], ["a"] * 20 + ["b"] * 5)
    assert Counter(balanced(split, repeat=True).labels) == {"a": 20, "b": 20}
    assert Counter(balanced(split, repeat=False).labels) == {"a": 5, "b": 5}


def test_each_label_is_sent_to_every_other(data):
    corpus = read_own(data).corpus
    pairs = set(zip(corpus.test.labels, corpus.targets(corpus.test), strict=True))
    assert pairs == {(a, b) for a in corpus.labels for b in corpus.labels if a != b}
