"""Decode with Template: its word vectors, its critic and the VAE."""

import hashlib
import random
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from sentx_utils import artifacts, hardware
from sentx_utils.artifacts import Artifact, load_or_build
from sentx_utils.data.corpora import Split
from sentx_utils.data.glove import download_glove, read_glove
from sentx_utils.data.lexicons import Lexicon
from sentx_utils.data.templates import Templates, common_first
from sentx_utils.data.vectors import corpus_vectors
from sentx_utils.data.vocabulary import UNKNOWN, Vocabulary
from sentx_utils.errors import SentxError, require_choice
from sentx_utils.fingerprint import fingerprint
from sentx_utils.masking.lexicon import LexiconMasker
from sentx_utils.methods.decode_with_template import DecodeWithTemplate
from sentx_utils.models.gumbel import objective
from sentx_utils.models.sentiment_memory import SentimentMemory
from sentx_utils.models.template_vae import TemplateVAE
from sentx_utils.models.text_cnn import TextCNN, cnn_loss
from sentx_utils.models.word_cnn import WordCNN
from sentx_utils.profiles import Schedule
from sentx_utils.stages.run import Run, load_or_train
from sentx_utils.text import Words, is_word
from sentx_utils.training import History, Trained, plan_batches, train


@dataclass(frozen=True, repr=False)
class WordVectors:
    vocabulary: Vocabulary
    table: Tensor  # (vocabulary, width)
    origin: str  # in words

    @property
    def key(self) -> str:
        return fingerprint(self.vocabulary.words, artifacts.digest({"table": self.table}))

    def of(self, words: frozenset[str]) -> Tensor:
        """The vectors of those of `words` that the vocabulary has, in alphabetical order."""
        return self.table[[self.vocabulary.ids[w] for w in sorted(words) if w in self.vocabulary]]

    def bag(self, words: Words) -> np.ndarray:
        """One vector for each token. Unknown words share one, which an empty sentence also gets."""
        return self.table[self.vocabulary.encode([words])[0]].numpy()


@dataclass(frozen=True)
class Variant:
    """One row of the paper's Table 5 or 6. The default is the whole method."""

    without: str | None = None  # "template", "content" or "critic"
    lexicon_share: float = 1.0
    rescale: bool | None = None  # None follows the profile


WHOLE = Variant()


def word_vectors(run: Run, source: str = "auto") -> WordVectors:
    """`source` is "corpus", "glove", the path of a GloVe-format file, or "auto": the profile's."""
    settings, sentences = run.profile.vae, run.corpus.train.sentences
    vocabulary = common_first(sentences, 2 if run.corpus.name == "starter" else settings.min_count)
    source = settings.vectors if source == "auto" else source
    if source == "corpus":
        build = partial(corpus_vectors, sentences, vocabulary, settings.width)
        identity, origin = [corpus_vectors, settings.width], "counted from the training sentences"
    elif source == "glove":
        build = partial(download_glove, vocabulary)
        identity, origin = [source], "GloVe, trained on Wikipedia and Gigaword"
    elif isinstance(source, str) and (path := Path(source).expanduser()).is_file():
        with path.open("rb") as file:
            identity = [hashlib.file_digest(file, "sha256").hexdigest()]
        build, origin = partial(read_glove, path, vocabulary), f"read from {path.name}"
    else:
        raise SentxError(
            f"There is no file called {source!r}; set VECTORS to auto, corpus, glove, "
            "or the path of a file in GloVe's format."
        )
    key = fingerprint(run.corpus.digest, vocabulary.words, identity)
    artifact = load_or_build("Word vectors", key, lambda _: Artifact({}, {"table": build()}))
    return WordVectors(vocabulary, artifact.tensors["table"], origin)


def sample_lexicon(lexicon: Lexicon, share: float, seed: int) -> Lexicon:
    """That share of each label's words, at random (section 4.7)."""
    rng = random.Random(seed)
    return {
        label: frozenset(rng.sample(sorted(words), round(share * len(words))))
        for label, words in sorted(lexicon.items())
    }


def templates(run: Run, vectors: WordVectors, lexicon: Lexicon) -> Templates:
    """The lexicon masker, asked once about each word of the vocabulary."""
    words, specials = vectors.vocabulary.words, UNKNOWN + 1
    masks = LexiconMasker(lexicon)([[word] for word in words], [])
    flags = torch.tensor([False] * specials + [bool(mask) for mask in masks])
    written = min(sum(map(is_word, words)), run.profile.vae.written or len(words))
    return Templates(vectors.vocabulary, run.corpus.labels, flags, specials + written)


def fit_word_cnn(
    model: WordCNN,
    data: Split,
    schedule: Schedule,
    name: str,
    seed: int,
    optimizer: str,
    folder: Path,
) -> History:
    def batch(rows: list[int]) -> dict[str, Tensor]:
        ids = model.vocabulary.encode([data.sentences[i] for i in rows])
        return {
            "ids": ids,
            "labels": torch.tensor([model.labels.index(data.labels[i]) for i in rows]),
        }

    lengths = [len(words) for words in data.sentences]
    options: dict[str, Any] = {"seed": seed, "checkpoints": folder, "optimizer": optimizer}
    return train(model.cnn, cnn_loss, batch, lengths, schedule, name=name, **options)


def critic(run: Run, vectors: WordVectors) -> Trained[WordCNN]:
    """A CNN over whole words that starts from the word vectors: trained, and then frozen."""
    data, labels, settings = run.corpus.train, run.corpus.labels, run.profile.vae
    torch.manual_seed(run.seed)
    network = TextCNN(len(vectors.table), len(labels), vectors.table.shape[1])
    network.embedding.weight.data.copy_(vectors.table)
    network.embedding.requires_grad_(settings.tune_critic_vectors)
    network.to(hardware.device())
    optimizer, tuned = settings.critic_optimizer, settings.tune_critic_vectors
    key = run.key(vectors.key, settings.critic, optimizer, tuned, TextCNN, cnn_loss)
    model = WordCNN(network, vectors.vocabulary, labels)
    fit = partial(fit_word_cnn, model, data, settings.critic, "Critic", run.seed, optimizer)
    trained = load_or_train("Critic", key, model, network, fit)
    network.requires_grad_(False)
    return trained


def template_vae(
    run: Run,
    vectors: WordVectors,
    cnn: Trained[WordCNN],
    variant: Variant = WHOLE,
    memory: Callable[..., nn.Module] = SentimentMemory,
    model: Callable[..., TemplateVAE] = TemplateVAE,
    loss: Callable[..., dict[str, Tensor]] = objective,
) -> Trained[DecodeWithTemplate]:
    """The VAE, trained to rebuild each sentence and to convince `cnn` of another label."""
    settings, data = run.profile.vae, run.corpus.train
    require_choice("part", variant.without or "none", ("none", "template", "content", "critic"))
    lexicon = sample_lexicon(run.corpus.lexicon, variant.lexicon_share, run.seed)
    opinions = [vectors.of(lexicon[label]) for label in run.corpus.labels]
    if not all(map(len, opinions)):
        raise SentxError("A label has no lexicon word in the vocabulary; use a larger lexicon.")
    rescale = settings.rescale if variant.rescale is None else variant.rescale
    encoder = templates(run, vectors, lexicon)
    torch.manual_seed(run.seed)
    sizes = (settings.hidden, settings.latent)
    vae = model(vectors.table, encoder.written, memory(opinions, rescale), *sizes, variant.without)
    vae.to(hardware.device())
    if variant.without == "critic":
        settings = replace(settings, beta=0.0)
    lengths, budget = [len(words) for words in data.sentences], settings.schedule.max_steps
    steps = len(plan_batches(lengths, settings.schedule, run.seed))
    if budget and steps < budget:  # a small corpus runs out of epochs first
        settings = replace(settings, pace=settings.pace * budget / steps)

    def batch(rows: list[int]) -> dict[str, Tensor]:
        encoded = encoder.encode([data.sentences[i] for i in rows], [data.labels[i] for i in rows])
        shifts = 1 + torch.tensor(rows) % (len(encoder.labels) - 1)
        return encoded | {"targets": (encoded["labels"] + shifts) % len(encoder.labels)}

    def fit(folder: Path) -> History:
        bound = partial(loss, cnn=cnn.model.cnn, settings=settings)
        options: dict[str, Any] = {"name": "Template VAE", "seed": run.seed, "checkpoints": folder}
        return train(vae, bound, batch, lengths, settings.schedule, **options)

    key = run.key(vectors.key, cnn.key, settings, variant, lexicon, memory, model, loss, Templates)
    return load_or_train("Template VAE", key, DecodeWithTemplate(encoder, vae), vae, fit)


def method(
    run: Run, variant: Variant = WHOLE, source: str = "auto", **taught: Any
) -> DecodeWithTemplate:
    """All three stages in one call. `taught` goes to `template_vae`."""
    vectors = word_vectors(run, source)
    return template_vae(run, vectors, critic(run, vectors), variant, **taught).model
