"""`transfer()` and `sentx transfer`, on a machine with no corpus and an empty SENTX_HOME."""

import subprocess
import sys

import pytest

from sentx_utils import SentxError, explain, transfer
from sentx_utils.commands import main
from sentx_utils.evaluation.judges import sst_judge
from sentx_utils.methods.mask_and_infill import (
    SHIPPED_MASK_AND_INFILL,
    MaskAndInfillFolder,
    save_mask_and_infill,
    train_ac_mlm,
)
from sentx_utils.methods.masking import fusion_masker, train_classifier
from sentx_utils.methods.template_vae import SHIPPED_VAE, load_vae
from sentx_utils.text import normalize
from sentx_utils.training import folders

pytestmark = pytest.mark.usefixtures("empty_home")
TEXT = "The café was terrible.\n\nOur waiter was rude.\n"


@pytest.mark.parametrize("method", [None, "edit-search", "ac-mlm-ss", "ac-mlm", "template-vae"])
def test_the_shipped_models_flip_both_ways(method, empty_home):
    up = transfer("The service was terrible.", to="positive", method=method)
    [down] = transfer(["The service was excellent."], to="negative", method=method)
    assert up.startswith("The service ") and down.startswith("The service ")
    assert sst_judge([normalize(up), normalize(down)]) == ["positive", "negative"]
    assert not empty_home.exists()


@pytest.mark.parametrize("method", [None, "edit-search", "template-vae"])
def test_everything_but_the_opinion_survives(method):
    text = "  We met  Zoë at Happy Joe’s.\tThe $4.50 <b>soup</b> was TERRIBLE 🍜 [MASK]"
    output = transfer(text, to="positive", method=method)
    assert "TERRIBLE" not in output and output.split(" 🍜")[0].split()[-1].isupper()
    for part in ("  We ", "  Zoë ", " Happy Joe’s.\t", " $4.50 <b>", "</b> ", " 🍜 [MASK]"):
        assert part in output


@pytest.mark.parametrize("text", ["", " \n", "!!!", "汤很难喝。", "The food was delicious!"])
@pytest.mark.parametrize("method", [None, "edit-search", "template-vae"])
def test_text_with_nothing_to_flip_comes_back_unchanged(text, method):
    assert transfer(text, to="positive", method=method) == text


@pytest.mark.parametrize("method", [None, "template-vae"])
def test_each_text_may_have_its_own_target(method, monkeypatch):
    monkeypatch.setattr("sentx_utils.api.warn", (warnings := []).append)
    bad, good = "The service was terrible.", "The service was excellent."
    up, down = transfer(bad, "positive", method), transfer(good, "negative", method)
    to = ["positive", "negative", "negative", "opposite", None, "neutral", float("nan"), ""]
    found = transfer([bad, good, bad, good, bad, good, bad, good], iter(to), method)
    assert found == [up, down, bad, down, bad, good, bad, good]
    assert len(warnings) == 1 and "4 had an empty or a neutral target" in warnings[0]


def test_explain_says_which_way_each_text_went():
    texts = ["The service was terrible.", "The service was excellent.", "It is a Monday."]
    found = explain(texts, ["opposite", "opposite", None], alternatives=1)
    assert [one.target for one in found] == ["positive", "negative", None]
    assert found[0].runners_up[0].target == "positive"


def test_a_table_says_which_way_each_row_went(tmp_path, capsys):
    (tmp_path / "a.csv").write_text("text\nThe service was terrible.\nThe food was great.\n")
    command = ["transfer", "--to", "opposite", "--input", str(tmp_path / "a.csv"), "--text-column"]
    for method in ("rewriter", "template-vae"):
        assert main([*command, "text", "--method", method]) == 0
        out, err = capsys.readouterr()
        targets, confidences = zip(
            *(row.split(",")[2:] for row in out.splitlines()[1:]), strict=True
        )
        assert targets == ("positive", "negative") and "1 to negative, 1 to positive" in err
        assert all(float(c) > 0.5 if method == "rewriter" else c == "" for c in confidences)


def test_a_sentence_longer_than_berts_window_is_not_cut():
    output = transfer("the food was terrible and " * 150 + "Zanzibar", "positive", "ac-mlm-ss")
    assert len(output.split()) == 751 and output.endswith(" Zanzibar")
    assert output.count("terrible") < 150


@pytest.mark.parametrize("method", ["template-based", "retrieve-only"])
def test_the_baselines_use_the_corpus_at_hand(method):
    output = transfer("The staff were rude.", to="positive", method=method)
    assert "rude" not in output and sst_judge([normalize(output)]) == ["positive"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"to": "happy"}, "no label called 'happy'; choose from negative, positive"),
        ({"to": ["positive", "negative"]}, "2 targets for 1 texts"),
        ({"to": [5]}, "no label called 5"),
        ({"to": None}, "no label called None"),
        ({"method": "magic"}, "no method called 'magic'"),
        ({"model": "nowhere"}, "no model folder"),
        ({"model": SHIPPED_MASK_AND_INFILL, "method": "retrieve-only"}, "leave the model out"),
        ({"model": SHIPPED_MASK_AND_INFILL, "method": "template-vae"}, "not a whole template VAE"),
        ({"text": ["fine", None]}, "NoneType"),
        ({"text": 3}, "int"),
        (
            {"model": SHIPPED_MASK_AND_INFILL, "method": "edit-search"},
            "not a whole edit search model",
        ),
        ({"strength": 2, "method": "ac-mlm"}, "no strength setting"),
        *(({"strength": s}, "use a number above 0") for s in (0, "2", True, float("nan"), 1e9)),
    ],
)
def test_bad_arguments_are_named(arguments, message):
    with pytest.raises(SentxError, match=message):
        transfer(**{"text": "Bad.", "to": "positive"} | arguments)


def test_a_saved_model_gives_its_own_rewrites(smoke, tmp_path):
    masker, folder = fusion_masker(smoke.corpus, train_classifier(smoke)), tmp_path / "mine"
    trained = train_ac_mlm(smoke, masker)
    parts = (masker, smoke.profile.attention_bar, {"ac-mlm": trained})
    save_mask_and_infill(folder, *parts)
    words = normalize("the staff were rude")
    expected = trained.top_fillers(words, 3, "positive", k=1)
    stored = MaskAndInfillFolder(folder).infiller("ac-mlm")
    assert stored.top_fillers(words, 3, "positive", k=1) == pytest.approx(expected, rel=0.1)
    assert transfer("The staff were rude", "positive", "ac-mlm", folder).endswith(*expected)
    assert transfer("The staff were rude", "positive", model=folder).endswith(*expected)
    with pytest.raises(SentxError, match="choose from ac-mlm"):
        transfer("Bad.", "positive", "ac-mlm-ss", folder)
    with pytest.raises(SentxError, match="already exists"):
        save_mask_and_infill(folder, *parts)


def test_another_kind_of_artifact_is_not_taken_for_a_model(tmp_path):
    folders.write(tmp_path / "other", folders.Artifact({}))
    with pytest.raises(SentxError, match="not a whole Mask and Infill model"):
        transfer("Bad.", "positive", model=tmp_path / "other")


def test_the_command_runs_the_vae_and_keeps_words_outside_its_vocabulary(capsys):
    text = "The khachapuri was terrible."
    assert "khachapuri" not in load_vae().critic.vocabulary
    assert main(["transfer", "--to", "positive", "--method", "template-vae", text]) == 0
    output = capsys.readouterr().out
    assert output.startswith("The khachapuri was ") and "terrible" not in output


@pytest.mark.parametrize("folder", [SHIPPED_MASK_AND_INFILL, SHIPPED_VAE])
def test_a_shipped_model_fits_its_allowance(folder):
    assert 1e6 < sum(path.stat().st_size for path in folder.iterdir()) <= 10e6


@pytest.mark.parametrize(
    ("encoding", "ending"),
    [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n"), ("cp1252", "\r")],
)
def test_a_file_gives_one_line_for_each_line(tmp_path, capsys, encoding, ending):
    (tmp_path / "in.txt").write_bytes(TEXT.replace("\n", ending).encode(encoding))
    assert main(["transfer", "--to", "positive", "--input", str(tmp_path / "in.txt")]) == 0
    output = capsys.readouterr().out
    assert output.splitlines() == transfer(TEXT.splitlines(), "positive") != TEXT.splitlines()


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("transfer Bad.", "--to"),
        ("transfer --to up Bad.", "no label called 'up'"),
        ("transfer --to positive --input missing.txt", "missing.txt"),
        ("transfer --to positive --input binary.dat", "not plain text"),
        ("transfer --to positive --input binary.dat Bad.", "one or the other"),
        ("transfer --to positive --strength -1 Bad.", "above 0"),
        ("transfer --to positive --input long.txt", "Line 1 of long.txt has over 1,000,000"),
        ("train --data missing.csv --out model", "no file or folder at missing.csv"),
        ("run --profile fast", "invalid choice"),
        ("run 99", "no notebook called '99'"),
    ],
)
def test_an_error_is_one_line_and_a_failing_status(command, message, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "binary.dat").write_bytes(b"PK\x03\x04\0\0")
    (tmp_path / "long.txt").write_text("a" * 1_000_001)
    assert main(command.split()) == 1
    out, err = capsys.readouterr()
    assert out == "" and message in err and err.count("\n") == 1


@pytest.mark.parametrize("method", ["rewriter", "edit-search", "ac-mlm-ss", "template-vae"])
def test_odd_lines_pass_through_one_for_one(tmp_path, capsys, method):
    same = [
        "",
        "\t ",
        "Суп был холодный.",
        "الحساء بارد",
        "[MASK] [SEP]",
        "<gap>",
        "<br/>",
        "1\x0b2\u20283",
    ]
    flipped = "The [MASK] <gap> soup was <script>terrible</script> &amp; 冷"
    (tmp_path / "in").write_text("\n".join([*same, flipped]), encoding="utf-8")
    command = ["transfer", "--to", "positive", "--method", method, "--input", str(tmp_path / "in")]
    assert main(command) == 0
    *kept, last, end = capsys.readouterr().out.split("\n")
    assert kept == same and end == ""
    assert last.endswith("</script> &amp; 冷") and " [MASK] <gap> " in last and "<script>" in last


def test_the_command_writes_each_chunk_before_it_reads_the_next(monkeypatch, capsys):
    written = []

    def lines(*_, **__):
        for _ in range(3):
            yield from ["-"] * 256
            written.append(capsys.readouterr().out.count("\n"))

    monkeypatch.setattr("sentx_utils.commands.transfer.read_lines", lines)
    assert (
        main(["transfer", "--to", "positive", "--method", "template-vae", "--input", __file__]) == 0
    )
    assert written == [256] * 3


def test_the_command_reads_standard_input():
    command = [sys.executable, "-m", "sentx_utils", "transfer", "--to", "positive"]
    done = subprocess.run(command, input=TEXT, capture_output=True, encoding="utf-8", timeout=600)
    assert done.stdout.splitlines() == transfer(TEXT.splitlines(), "positive"), done.stderr


def test_the_command_starts_without_torch():
    code = "import sys, sentx_utils.commands; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], timeout=600).returncode == 0
