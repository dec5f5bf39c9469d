"""A BERT that reads a whole rewrite: which label does it have, and is it sound?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sentx_utils import hardware
from sentx_utils.data.vocabulary import PAD
from sentx_utils.data.word_pieces import WordPieces
from sentx_utils.models.ac_mlm import ACMLM
from sentx_utils.models.infiller import Infiller
from sentx_utils.progress import batches_by_length
from sentx_utils.text import Words


class Critic(nn.Module):
    def __init__(self, ac_mlm: ACMLM, labels: int) -> None:
        super().__init__()
        self.encoder = ac_mlm.encoder
        self.output = nn.Linear(self.encoder.config.hidden_size, labels + 1)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Label logits (batch, labels), and the logit that the sentence is undamaged (batch)."""
        real = (ids != PAD).unsqueeze(-1)
        states = self.encoder(ids, attention_mask=real.squeeze(-1)).last_hidden_state
        logits = self.output((states * real).sum(1) / real.sum(1)).float()
        return logits[:, :-1], logits[:, -1]


def critic_loss(model: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Learn the label from the undamaged sentences, and soundness from all of them."""
    logits, sound = model(batch["ids"])
    errors = F.cross_entropy(logits, batch["labels"], reduction="none")
    label = (errors * batch["sound"]).sum() / batch["sound"].sum().clamp_min(1)
    soundness = F.binary_cross_entropy_with_logits(sound, batch["sound"])
    return {"loss": label + soundness, "label": label, "soundness": soundness}


@dataclass(repr=False)
class CriticReader:
    """A `Critic` with its word pieces and label names: sentences go straight in."""

    model: nn.Module
    pieces: WordPieces
    labels: list[str]

    @classmethod
    def from_infiller(
        cls, start: Infiller, model: Callable[..., nn.Module] = Critic
    ) -> "CriticReader":
        network = model(start.copy().model, len(start.labels)).to(hardware.device()).eval()
        return cls(network, start.pieces, start.labels)

    def encode(self, sentences: Sequence[Words]) -> Tensor:
        return self.pieces.encode(sentences, [[]] * len(sentences), [0] * len(sentences))["ids"]

    @torch.no_grad()
    def read(self, sentences: Sequence[Words]) -> tuple[Tensor, Tensor]:
        """Log-probabilities of each label (sentences, labels), and the logit of soundness."""
        unknown = [self.pieces.tokenizer.unk_token_id]  # an emoji would pass for damage
        sentences = [[w for w in words if self.pieces.of(w) != unknown] for words in sentences]
        labels, sound = torch.zeros(len(sentences), len(self.labels)), torch.zeros(len(sentences))
        lengths = list(map(self.pieces.length, sentences))
        for rows in batches_by_length(lengths, 64, "Reading", tight=True):
            ids = self.encode([sentences[i] for i in rows]).to(hardware.device())
            with hardware.autocast():
                logits, soundness = self.model(ids)
            labels[rows], sound[rows] = logits.log_softmax(-1).cpu(), soundness.cpu()
        return labels, sound
