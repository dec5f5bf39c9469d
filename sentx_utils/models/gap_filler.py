"""An AC-MLM whose blank is a gap of any size: it takes a word, a phrase, or nothing at all."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sentx_utils import hardware
from sentx_utils.data.gaps import GAP, NOTHING
from sentx_utils.data.vocabulary import PAD
from sentx_utils.data.word_pieces import WordPieces
from sentx_utils.models.ac_mlm import ACMLM
from sentx_utils.models.infiller import Infiller
from sentx_utils.progress import batches_by_length
from sentx_utils.text import Words


class GapFiller(nn.Module):
    phrases: Tensor

    def __init__(self, ac_mlm: ACMLM, phrases: Tensor) -> None:
        """`phrases` (extra answers, width) holds a first vector for each answer that BERT lacks."""
        super().__init__()
        self.encoder, self.head = ac_mlm.encoder, ac_mlm.head.predictions
        self.register_buffer("phrases", phrases, persistent=False)
        self.shift = nn.Parameter(torch.zeros(len(phrases), phrases.shape[1] + 1))

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        """Logits for every gap in the batch: (gaps, BERT's vocabulary + the extra answers)."""
        ids = batch["ids"]
        attributes = batch["labels"].unsqueeze(1).expand_as(ids)
        output = self.encoder(ids, attention_mask=ids != PAD, token_type_ids=attributes)
        h = self.head.transform(output.last_hidden_state[batch["blanks"]])  # (gaps, width)
        extra = F.linear(h, self.phrases + 0.1 * self.shift[:, 1:], 10 * self.shift[:, 0])
        return torch.cat([self.head.decoder(h), extra], -1).float()


@dataclass(repr=False)
class Filler:
    """A `GapFiller` with the names of its answers: sentences with gaps go straight in."""

    model: nn.Module
    pieces: WordPieces
    labels: list[str]
    phrases: list[str]  # the extra answers; the first is NOTHING

    @classmethod
    def from_infiller(
        cls, start: Infiller, phrases: list[str], model: Callable[..., nn.Module] = GapFiller
    ) -> "Filler":
        """A copy of `start`. A phrase begins as the mean of its pieces, and NOTHING as zeros."""
        vectors = start.pieces.mean_vectors(phrases, start.word_table)
        vectors[0] = 0
        network = model(start.copy().model, vectors).to(hardware.device()).eval()
        return cls(network, start.pieces, start.labels, phrases)

    @cached_property
    def answers(self) -> list[str]:
        return self.pieces.names + self.phrases

    @cached_property
    def allowed(self) -> Tensor:
        return torch.cat([self.pieces.fillers, torch.ones(len(self.phrases), dtype=torch.bool)])

    def encode(self, sentences: Sequence[Words], labels: Sequence[str]) -> dict[str, Tensor]:
        gaps = [[i for i, word in enumerate(words) if word == GAP] for words in sentences]
        return self.pieces.encode(sentences, gaps, list(map(self.labels.index, labels)), True)

    @torch.no_grad()
    def fill(
        self, questions: Sequence[tuple[Words, int]], labels: Sequence[str], k: int
    ) -> list[dict[str, float]]:
        """The `k` likeliest answers and NOTHING, with their log-probabilities.

        A question is a sentence with gaps, and the number of the one that is meant, from 0.
        """
        sentences, gaps = [words for words, _ in questions], [gap for _, gap in questions]
        result: list[dict[str, float]] = [{} for _ in sentences]
        lengths = list(map(self.pieces.length, sentences))
        for rows in batches_by_length(lengths, 64, "Filling", tight=True):
            batch = self.encode([sentences[i] for i in rows], [labels[i] for i in rows])
            meant = torch.tensor([gaps[i] + 1 for i in rows]).unsqueeze(1)
            batch["blanks"] &= batch["blanks"].cumsum(1) == meant
            with hardware.autocast():
                logits = self.model({name: t.to(hardware.device()) for name, t in batch.items()})
            logs = logits.cpu().log_softmax(-1).masked_fill(~self.allowed, -torch.inf)
            best, empty = logs.topk(k), logs[:, len(self.pieces)].tolist()
            for n, row in enumerate(rows):
                names = [self.answers[i] for i in best.indices[n].tolist()]
                result[row] = dict(zip(names, best.values[n].tolist(), strict=True))
                result[row][NOTHING] = empty[n]
        return result
