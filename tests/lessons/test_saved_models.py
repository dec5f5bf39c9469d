"""`course.save` and `course.load`: whose model a later notebook gets, and what it is told."""

from dataclasses import replace

import pytest
import torch
from transformers import BertForMaskedLM

from sentx_utils import SentxError, transfer
from sentx_utils.data.hub import pretrained
from sentx_utils.data.vocabulary import Vocabulary, WordPieces
from sentx_utils.lessons import course
from sentx_utils.methods.mask_and_infill import ACMLM, ACMLMReader, add_adapters, rank_of
from sentx_utils.methods.masking import (
    AttentionClassifier,
    AttentionMasker,
    FusionMasker,
    WordClassifier,
)
from sentx_utils.training.hardware import to_device

SOME = course.as_split(course.EXAMPLES)
LABELS = ["negative", "positive"]


@pytest.fixture(autouse=True)
def notes(empty_home, monkeypatch):
    said = []
    monkeypatch.setattr(course, "note", said.append)
    return said


def maskers(network=AttentionClassifier, marker="bland", **sizes):
    torch.manual_seed(0)
    vocabulary = Vocabulary.of(SOME.sentences, min_count=1)
    model = network(len(vocabulary), 2, **sizes)
    for weight in model.parameters():
        weight.data.normal_(std=0.3)
    classifier = WordClassifier(to_device(model).eval(), vocabulary, LABELS)
    return FusionMasker({"negative": {marker: 9.0}, "positive": {}}, AttentionMasker(classifier))


def infiller(run, network=ACMLM, rank=4):
    torch.manual_seed(0)
    model = network(pretrained(BertForMaskedLM, run.profile.bert), 2)
    if rank:
        add_adapters(model, rank)
    for weight in model.parameters():
        weight.data += 0.01 * torch.randn_like(weight) * weight.requires_grad
    model.history = [{"loss": 1.0}]
    return ACMLMReader(to_device(model).eval(), WordPieces(run.profile.bert), LABELS)


def probabilities(reader):
    return reader.logits(SOME.sentences, [[3]] * len(SOME), SOME.labels).softmax(-1)


def test_the_readers_last_maskers_serve_only_their_own_profile_and_data_set(smoke, notes):
    shipped = course.load(smoke, "maskers").frequency.markers
    assert notes[-1].startswith("Using the shipped maskers")
    course.save(smoke, "maskers", maskers())
    course.save(smoke, "maskers", own := maskers(marker="cold", units=5))
    loaded = course.load(smoke, "maskers")
    assert notes[-1].startswith("Using your maskers")
    assert loaded.frequency.markers == own.frequency.markers != shipped
    assert loaded(SOME.sentences, SOME.labels) == own(SOME.sentences, SOME.labels)
    for other in (
        replace(smoke, profile=replace(smoke.profile, name="quick")),
        replace(smoke, corpus=replace(smoke.corpus, name="amazon")),
    ):
        assert course.load(other, "maskers").frequency.markers == shipped


@pytest.mark.parametrize("rank", [4, None])
def test_a_saved_ac_mlm_can_be_trained_further_and_works_in_transfer(smoke, notes, rank):
    course.save(smoke, "ac-mlm", own := infiller(smoke, rank=rank))
    loaded = course.load(smoke, "ac-mlm")
    assert notes[-1].startswith("Using your ac-mlm") and loaded.model.history == [{"loss": 1.0}]
    torch.testing.assert_close(probabilities(loaded), probabilities(own), atol=0.02, rtol=0)
    frozen = [[w.requires_grad for w in each.model.parameters()] for each in (loaded, own)]
    assert frozen[0] == frozen[1]
    best = next(iter(own.top_fillers(["the", "soup", "was", "awful", "."], 3, "positive")))
    folder = course.folder_of(smoke, "ac-mlm")
    assert transfer("The soup was awful.", "positive", model=folder) == f"The soup was {best}."


class WithALayer(AttentionClassifier):
    def __init__(self, *sizes):
        super().__init__(*sizes)
        self.extra = torch.nn.Linear(2, 2)


class Sharper(AttentionClassifier):
    def forward(self, ids):
        logits, a = super().forward(ids)
        return logits, a**2 / (a**2).sum(-1, keepdim=True)


@pytest.mark.parametrize("network", [WithALayer, Sharper])
def test_an_edited_classifier_is_not_saved_and_the_note_names_its_stand_in(smoke, notes, network):
    folder = course.folder_of(smoke, "maskers")
    course.save(smoke, "maskers", maskers(network))
    assert notes[-1].startswith("Not saving your maskers")
    assert notes[-1].endswith("will use the shipped maskers") and not any(folder.parent.iterdir())
    course.save(smoke, "maskers", maskers(marker="cold"))
    course.save(smoke, "maskers", maskers(network))
    assert notes[-1].endswith("will use what you saved before")
    assert course.load(smoke, "maskers").frequency.markers["negative"] == {"cold": 9.0}


class Deaf(ACMLM):
    def forward(self, batch):
        return super().forward(batch | {"labels": 0 * batch["labels"]})


class WithAWeight(ACMLM):
    def __init__(self, bert, labels):
        super().__init__(bert, labels)
        self.extra = torch.nn.Parameter(torch.zeros(3))


@pytest.mark.parametrize(("network", "rank"), [(Deaf, 4), (WithAWeight, None)])
def test_an_edited_ac_mlm_is_not_saved(smoke, notes, network, rank):
    course.save(smoke, "ac-mlm", infiller(smoke, network, rank))
    assert notes[-1].endswith("will use the shipped ac-mlm")
    assert not course.folder_of(smoke, "ac-mlm").exists()


def test_where_every_weight_trains_the_shipped_model_is_merged_and_can_be_saved(smoke, notes):
    every = replace(smoke, profile=replace(smoke.profile, adapter_rank=None))
    adapted, whole = course.load(smoke, "ac-mlm"), course.load(every, "ac-mlm")
    assert (rank_of(adapted.model), rank_of(whole.model)) == (8, None)
    assert all(weight.requires_grad for weight in whole.model.parameters())
    assert {m.p for m in whole.model.modules() if isinstance(m, torch.nn.Dropout)} == {0.1}
    torch.testing.assert_close(probabilities(whole), probabilities(adapted), atol=0.03, rtol=0)
    course.save(every, "ac-mlm-ss", whole)  # rounding all of BERT-base must not look like an edit
    assert notes[-1].startswith("Saved your ac-mlm-ss")


@pytest.mark.parametrize("file", ["weights.safetensors", "artifact.json"])
@pytest.mark.parametrize("harm", [lambda path: path.unlink(), lambda path: path.write_text("{")])
def test_a_damaged_folder_is_named_and_saving_again_mends_it(smoke, file, harm):
    course.save(smoke, "maskers", maskers())
    harm(course.folder_of(smoke, "maskers") / file)
    with pytest.raises(SentxError, match=r"smoke-starter.maskers is damaged .* delete it"):
        course.load(smoke, "maskers")
    course.save(smoke, "maskers", maskers())
    assert course.load(smoke, "maskers").frequency.markers["negative"] == {"bland": 9.0}


def test_a_folder_of_maskers_alone_cannot_transfer_and_an_unknown_name_is_refused(smoke):
    course.save(smoke, "maskers", maskers())
    with pytest.raises(SentxError, match="holds maskers, and no AC-MLM"):
        transfer("The soup was awful.", "positive", model=course.folder_of(smoke, "maskers"))
    with pytest.raises(SentxError, match="ac-mlm-ss"):
        course.load(smoke, "bert")
