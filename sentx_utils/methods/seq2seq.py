"""The GRU encoder-decoder on which notebooks 10 and 11 build the papers' ten neural baselines."""

from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sentx_utils.data.vocabulary import PAD, UNKNOWN, Vocabulary
from sentx_utils.text import Words
from sentx_utils.training.hardware import to_device

START, END = UNKNOWN + 1, UNKNOWN + 2  # the ids of <s> and </s>
STYLE = 32  # the numbers in a style vector
Batch = dict[str, Tensor]


def commonest(sentences: Sequence[Words], size: int) -> Vocabulary:
    """The marks for a sentence's start and end, and then the `size` commonest words."""
    counts = Counter(word for words in sentences for word in words)
    return Vocabulary(["<s>", "</s>", *(word for word, _ in counts.most_common(size))])


def words_of(vocabulary: Vocabulary, ids: Sequence[int]) -> Words:
    return [vocabulary.words[number - START] for number in ids]


class Example(NamedTuple):
    source: Words  # what the encoder reads
    answer: Words  # what the decoder should write
    label: int  # the answer's: 0 for negative, 1 for positive
    markers: Sequence[str] = ()  # opinion words to use, for a system that takes them


def make_batch(reads: Vocabulary, writes: Vocabulary, examples: Sequence[Example]) -> Batch:
    return {
        "ids": reads.encode([e.source for e in examples]),  # (batch, N)
        "so_far": writes.encode([["<s>", *e.answer] for e in examples]),  # (batch, T)
        "answers": writes.encode([[*e.answer, "</s>"] for e in examples]),  # (batch, T)
        "labels": torch.tensor([e.label for e in examples]),  # (batch,)
        "markers": reads.encode([list(e.markers) for e in examples]),  # (batch, M)
    }


class Encoder(nn.Module):
    def __init__(self, words: int, width: int, hidden: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding(words, width, padding_idx=PAD)
        # Padding is a vector of zeros. With no bias, it leaves the first state, also zeros, alone.
        self.gru = nn.GRU(width, hidden, batch_first=True, bias=False)

    def forward(self, vectors: Tensor) -> Tensor:
        """Word vectors (batch, N, width) -> z (batch, hidden). It reads from right to left."""
        states, _ = self.gru(vectors.flip(1))
        return states[:, -1]


class Seq2Seq(nn.Module):
    def __init__(self, words: int, width: int, hidden: int) -> None:
        super().__init__()
        self.sizes = (words, width, hidden)
        self.encoder = Encoder(words, width, hidden)
        self.embedding = nn.Embedding(words, width)
        self.embedding.weight.data *= 0.3
        self.decoder = nn.GRU(width + STYLE, hidden, batch_first=True)
        self.project = nn.Linear(hidden, width)

    def encode(self, batch: Batch) -> Tensor:
        return self.encoder(self.encoder.embedding(batch["ids"]))  # z: (batch, hidden)

    def style(self, batch: Batch) -> Tensor:
        """What the decoder is told besides z: (batch, STYLE). So far, nothing."""
        return torch.zeros(len(batch["ids"]), STYLE, device=batch["ids"].device)

    def decode(self, vectors: Tensor, state: Tensor, style: Tensor) -> Tensor:
        """From `state`, read (batch, T, width), and give each new state: (batch, T, hidden)."""
        styles = style.unsqueeze(1).expand(-1, vectors.shape[1], -1)  # the same at every step
        states, _ = self.decoder(torch.cat([vectors, styles], -1), state.unsqueeze(0).contiguous())
        return states

    def scores(self, states: Tensor) -> Tensor:
        """(..., hidden) -> a logit for each next word: (..., words)."""
        return self.project(states) @ self.embedding.weight.T


def teacher_forced(model: Seq2Seq, batch: Batch, z: Tensor) -> tuple[Tensor, Tensor]:
    """The mean cross-entropy of the answers' words, and the decoder's states."""
    states = model.decode(model.embedding(batch["so_far"]), z, model.style(batch))
    real = batch["answers"] != PAD  # (batch, T)
    return F.cross_entropy(model.scores(states[real]), batch["answers"][real]), states


def reconstruction_loss(model: Seq2Seq, batch: Batch) -> Batch:
    reconstruction, _ = teacher_forced(model, batch, model.encode(batch))
    return {"loss": reconstruction, "reconstruction": reconstruction}


@torch.no_grad()
def beam_search(model: Seq2Seq, batch: Batch, beams: int = 4, longest: int = 24) -> list[int]:
    """The ids that the decoder writes for a batch of one. One beam is greedy decoding."""
    states, style = model.encode(batch), model.style(batch)
    live = [(0.0, [START])]  # (log-probability, ids), one for each row of `states`
    finished: list[tuple[float, list[int]]] = []
    while live:
        last = torch.tensor([[ids[-1]] for _, ids in live], device=states.device)
        states = model.decode(model.embedding(last), states, style.expand(len(live), -1))[:, 0]
        logits = model.scores(states)  # (live, words)
        logits[:, :END] = -torch.inf  # never padding, an unknown word or <s>
        so_far = torch.tensor([[log_p] for log_p, _ in live])
        totals = so_far + logits.log_softmax(-1).cpu()
        room = min(beams - len(finished), totals[:, END:].numel())
        best = totals.flatten().topk(room)

        longer, parents = [], []
        for log_p, place in zip(best.values.tolist(), best.indices.tolist(), strict=True):
            parent, word = divmod(place, totals.shape[1])
            ids = live[parent][1]
            if word == END or len(ids) > longest:
                finished.append((log_p / len(ids), ids[1:]))  # a mean, or the shortest would win
            else:
                longer.append((log_p, [*ids, word]))
                parents.append(parent)
        live, states = longer, states[parents]
    return max(finished)[1]


def as_method(
    model: Seq2Seq, writes: Vocabulary, reads: Vocabulary | None = None, **search: int
) -> Callable[..., list[Words]]:
    """A function that encodes each sentence, and decodes it under its target label."""

    def method(sentences: list[Words], sources: list[str], targets: list[str]) -> list[Words]:
        outputs = []
        for words, target in zip(sentences, targets, strict=True):
            asked = Example(source=words, answer=[], label=int(target == "positive"))
            batch = to_device(make_batch(reads or writes, writes, [asked]))
            outputs.append(words_of(writes, beam_search(model, batch, **search)))
        return outputs

    return method
