"""The marker table, the attention classifier and the fusion masker."""

from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor, nn

from sentx_utils import hardware
from sentx_utils.artifacts import Artifact, load_or_build
from sentx_utils.data.corpora import Split
from sentx_utils.data.vocabulary import Vocabulary
from sentx_utils.masking.attention import AttentionMasker
from sentx_utils.masking.frequency import Markers, find_markers
from sentx_utils.masking.fusion import FusionMasker, vet_markers
from sentx_utils.models.attention_classifier import AttentionClassifier, classifier_loss
from sentx_utils.models.word_classifier import WordClassifier
from sentx_utils.profiles import MARKER_THRESHOLDS
from sentx_utils.stages.run import Run, inherit, load_or_train
from sentx_utils.training import History, Loss, Trained, train


def markers(run: Run, find: Callable[[Split, float], Markers] = find_markers) -> Markers:
    """The n-grams that pass Eq. 1's threshold."""
    threshold = MARKER_THRESHOLDS[run.corpus.name].frequency
    key = run.key(threshold, find)
    return load_or_build("Markers", key, lambda _: Artifact(find(run.corpus.train, threshold))).info


def classifier(
    run: Run,
    model: Callable[..., nn.Module] = AttentionClassifier,
    loss: Loss = classifier_loss,
    parent: WordClassifier | None = None,
) -> Trained[WordClassifier]:
    """The BiLSTM with attention."""
    data, labels, schedule = run.corpus.train, run.corpus.labels, run.profile.classifier
    vocabulary = Vocabulary.of(data.sentences)
    vocabulary = vocabulary.after(parent.vocabulary) if parent else vocabulary
    torch.manual_seed(run.seed)
    network = model(len(vocabulary), len(labels)).to(hardware.device())
    name = "Attention classifier"

    def batch(rows: list[int]) -> dict[str, Tensor]:
        return {
            "ids": vocabulary.encode([data.sentences[i] for i in rows]),
            "labels": torch.tensor([labels.index(data.labels[i]) for i in rows]),
        }

    def fit(folder: Path) -> History:
        lengths = [len(words) for words in data.sentences]
        return train(
            network, loss, batch, lengths, schedule, name=name, seed=run.seed, checkpoints=folder
        )

    key = run.key(schedule, model, loss, Vocabulary, parent and inherit(network, parent.model))
    return load_or_train(name, key, WordClassifier(network, vocabulary, labels), network, fit)


def maskers(run: Run) -> tuple[FusionMasker, AttentionMasker]:
    """The masker that BERT is trained with, and the one that sentences are transferred with."""
    reader = classifier(run).model
    vetted = vet_markers(markers(run), reader, MARKER_THRESHOLDS[run.corpus.name].fusion)
    fusion = FusionMasker(vetted, AttentionMasker(reader))
    return fusion, AttentionMasker(reader, run.profile.attention_bar)
