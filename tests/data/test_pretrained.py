"""A pretrained model that is not whole, or of no use, is refused. The tests build their own."""

import pytest
import torch
import transformers as hf

from sentx_utils import SentxError
from sentx_utils.data import hub
from sentx_utils.data.vocabulary import WordPieces
from sentx_utils.methods.mask_and_infill import ACMLMReader

NAMES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "good", "bad"]
SIZES = {"vocab_size": len(NAMES), "hidden_size": 8, "intermediate_size": 8}
SIZES |= {"num_hidden_layers": 1, "num_attention_heads": 1}


def save(folder, kind, names=NAMES):
    model = kind(kind.config_class(**SIZES))
    model.save_pretrained(folder)
    hf.BertTokenizer(vocab={name: n for n, name in enumerate(names)}).save_pretrained(folder)
    return model


def test_a_whole_bert_keeps_its_weights(tmp_path):
    saved = save(tmp_path, hf.BertForMaskedLM)
    reader = ACMLMReader.from_bert(str(tmp_path), ["a", "b"], rank=None)
    assert torch.equal(reader.word_table.cpu(), saved.get_input_embeddings().weight)


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        (hf.RobertaForMaskedLM, "type roberta, whose weights .* choose one of type bert"),
        (hf.ElectraForMaskedLM, "type electra"),
        (hf.BertModel, "lacks .* such as cls.predictions.*, which would be random"),
    ],
)
def test_weights_that_would_be_random_are_refused(tmp_path, kind, message):
    save(tmp_path, kind)
    with pytest.raises(SentxError, match=message):
        ACMLMReader.from_bert(str(tmp_path), ["a", "b"], rank=4)


def test_a_cached_roberta_is_not_taken_for_a_missing_download(tmp_path, monkeypatch):
    stored = tmp_path / "models--test--roberta"
    save(stored / "snapshots" / ("a" * 40), hf.RobertaForMaskedLM)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setitem(hub.REVISIONS, "test/roberta", "a" * 40)
    monkeypatch.setattr(hub, "_download", lambda *_: pytest.fail("It asked the hub"))
    with pytest.raises(SentxError, match="^test/roberta is a model of type roberta"):
        hub.pretrained(hf.BertForMaskedLM, "test/roberta")


def test_a_tokenizer_that_pads_with_another_piece_is_refused(tmp_path):
    save(tmp_path, hf.BertForMaskedLM, NAMES[::-1])
    with pytest.raises(SentxError, match="does not pad with piece 0"):
        WordPieces(str(tmp_path))


@pytest.mark.parametrize("harm", ["gone", "cut"])
@pytest.mark.parametrize(
    ("file", "kind"),
    [
        ("model.safetensors", hf.BertForMaskedLM),
        ("model.safetensors", hf.AutoModel),
        ("tokenizer.json", hf.AutoTokenizer),
    ],
)
def test_half_a_download_is_named_with_the_folder_to_delete(
    tmp_path, monkeypatch, file, kind, harm
):
    stored = tmp_path / "models--test--half"
    path = stored / "snapshots" / ("a" * 40) / file
    save(path.parent, hf.BertForMaskedLM)
    monkeypatch.setenv("HF_HUB_CACHE", str(tmp_path))
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setitem(hub.REVISIONS, "test/half", "a" * 40)
    hub.pretrained(kind, "test/half")
    path.unlink() if harm == "gone" else path.write_bytes(path.read_bytes()[:-50])
    with pytest.raises(SentxError, match="test/half is unfinished or damaged") as caught:
        hub.pretrained(kind, "test/half")
    assert f"delete {stored}," in str(caught.value)
