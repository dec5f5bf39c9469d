"""What every stage is given, and how a training stage meets the artifact store."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from torch import nn

from sentx_utils.artifacts import Artifact, digest, load_or_build
from sentx_utils.data.corpora import Corpus
from sentx_utils.fingerprint import fingerprint
from sentx_utils.profiles import Profile
from sentx_utils.training import History, Trained, trainable

T = TypeVar("T")


@dataclass(frozen=True, repr=False)
class Run:
    profile: Profile
    corpus: Corpus
    seed: int = 0

    def key(self, *ingredients: object) -> str:
        """An artifact's key: this data and seed, plus the settings and code that build it."""
        return fingerprint(self.corpus.digest, self.corpus.labels, self.seed, ingredients)


def inherit(network: nn.Module, parent: nn.Module) -> str:
    """Start from `parent`'s weights, and return their hash. Rows for new words or labels stay."""
    weights = trainable(parent)
    for name, weight in trainable(network).items():
        weight.data[tuple(map(slice, weights[name].shape))] = weights[name].data
    return digest(weights)


def load_or_train(
    name: str, key: str, model: T, network: nn.Module, fit: Callable[[Path], History]
) -> Trained[T]:
    """Give `network`, which is `model` or part of it, its weights: from the cache, or by `fit`."""
    artifact = load_or_build(
        name, key, lambda folder: Artifact({"history": fit(folder)}, trainable(network))
    )
    for weight_name, weight in trainable(network).items():
        weight.data.copy_(artifact.tensors[weight_name])
    network.eval()
    return Trained(model, artifact.info["history"], key, artifact.tensors)
