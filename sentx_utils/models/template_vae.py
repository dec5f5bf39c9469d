"""The bidirectionally guided VAE and its loss (Wen et al., section 3.5, Eq. 3-4)."""

import math

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from sentx_utils.data.vocabulary import PAD

Batch = dict[str, Tensor]  # see `Templates.encode`


def read(gru: nn.GRU, x: Tensor, ids: Tensor, first: Tensor | None = None) -> tuple[Tensor, Tensor]:
    """A GRU's states at every word, and its last ones. It skips padding, in both directions."""
    lengths = (ids != PAD).sum(1).cpu()
    states, last = gru(pack_padded_sequence(x, lengths, True, enforce_sorted=False), first)
    return pad_packed_sequence(states, True, total_length=ids.shape[1])[0], last


class Encoder(nn.Module):
    def __init__(self, width: int, hidden: int, latent: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, hidden, bidirectional=True)
        self.posterior = nn.Linear(2 * hidden, 2 * latent)

    def forward(self, template: Tensor, ids: Tensor) -> tuple[Tensor, Tensor]:
        """(batch, words, width) -> the mean and log variance of q(z | temp): (batch, latent)."""
        _, (forward, backward) = read(self.gru, template, ids)
        return self.posterior(torch.cat([forward, backward], -1)).chunk(2, -1)


class Decoder(nn.Module):
    def __init__(self, vectors: Tensor, hidden: int, latent: int) -> None:
        super().__init__()
        words, width = vectors.shape
        self.first = nn.Linear(latent, 2 * hidden)
        self.gru = nn.GRU(width, hidden, bidirectional=True)
        self.change = nn.Sequential(
            nn.Linear(2 * hidden + width, 2 * hidden), nn.GELU(), nn.Linear(2 * hidden, width)
        )
        self.output = nn.Linear(width, words)
        # Each word starts by scoring highest on its own vector, so copying is soon learnt.
        self.output.weight.data = F.normalize(vectors) * 8 / vectors.norm(dim=-1).mean()

    def forward(self, modified: Tensor, z: Tensor, ids: Tensor, wanted: Tensor) -> Tensor:
        """(batch, words, width) and z -> logits at the wanted positions: (wanted, vocabulary)."""
        first = torch.stack(self.first(z).tanh().chunk(2, -1))  # one for each direction
        h, _ = read(self.gru, modified, ids, first)  # h_i = [forward, backward]
        h, word = h[wanted], modified[wanted]
        return self.output(word + self.change(torch.cat([h, word], -1)))


class TemplateVAE(nn.Module):
    vectors: Tensor

    def __init__(
        self,
        vectors: Tensor,
        written: int,
        memory: nn.Module,
        hidden: int,
        latent: int,
        without: str | None = None,
    ) -> None:
        """The decoder writes the first `written` words. `without` names an ablation."""
        super().__init__()
        self.register_buffer("vectors", vectors)  # (vocabulary, width), never trained
        self.neutral = nn.Parameter(vectors.mean(0))  # the vector of <neutral>
        self.memory, self.without = memory, without
        self.encoder = Encoder(vectors.shape[1], hidden, latent)
        self.decoder = Decoder(vectors[:written], hidden, latent)

    def template(self, batch: Batch) -> Tensor:
        return torch.where(batch["slots"][..., None], self.neutral, self.vectors[batch["ids"]])

    def encode(self, batch: Batch) -> tuple[Tensor, Tensor]:
        return self.encoder(self.template(batch), batch["ids"])

    def decode(self, batch: Batch, z: Tensor, labels: Tensor) -> Tensor:
        template = self.template(batch)
        rep = self.memory(template, batch["content"], labels)
        modified = torch.where(batch["slots"][..., None], rep[:, None], template)  # F_modify
        if self.without == "template":
            modified = torch.zeros_like(modified)
        if self.without == "content":
            z = torch.randn_like(z)
        return self.decoder(modified, z, batch["ids"], batch["open"])


def blur(batch: Batch, share: float) -> Batch:
    """Turn that share of the open words into slots, and as many into other words of the batch."""
    ids, draw = batch["ids"], torch.rand(batch["ids"].shape, device=batch["ids"].device)
    content = ids[batch["content"]]
    others = content[torch.randint(len(content), ids.shape, device=ids.device)]
    return batch | {
        "slots": batch["slots"] | (batch["open"] & (draw < share)),
        "ids": torch.where(batch["open"] & (draw >= 1 - share), others, ids),
    }


def sample(mean: Tensor, log_variance: Tensor) -> Tensor:
    """A draw from q, written so that a gradient reaches the mean and the variance."""
    return mean + (log_variance / 2).exp() * torch.randn_like(mean)


def kl_divergence(mean: Tensor, log_variance: Tensor) -> Tensor:
    """KL(q || N(0, I)) for each sentence, in nats: (batch, latent) -> (batch)."""
    return (mean**2 + log_variance.exp() - log_variance - 1).sum(-1) / 2


def active_units(mean: Tensor) -> Tensor:
    """How many dimensions of z move from sentence to sentence (Burda et al., 2016)."""
    return (mean.var(0, correction=0) > 0.01).sum()


def kl_weight(step: float, k: float = 0.0025, step0: float = 2500) -> float:
    return (1 + math.tanh(k * (step - step0) / 2)) / 2  # Eq. 4: sigmoid(k * (step - step0))
