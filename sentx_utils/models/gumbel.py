"""A critic's gradient, passed back through sampled words (Wen et al., Eq. 5-8)."""

import math

import torch
from torch import Tensor
from torch.nn import functional as F

from sentx_utils.models.template_vae import (
    Batch,
    TemplateVAE,
    active_units,
    blur,
    kl_divergence,
    kl_weight,
    sample,
)
from sentx_utils.models.text_cnn import TextCNN
from sentx_utils.profiles import VAESettings


def gumbel_softmax(logits: Tensor, tau: float) -> Tensor:
    """Nearly a one-hot sample from softmax(logits), with a gradient: (..., vocabulary)."""
    g = -(-torch.rand_like(logits).clamp_min(1e-20).log()).log()  # Gumbel(0, 1)
    log_p = ((logits + g) / tau).log_softmax(-1)  # Eq. 6
    return log_p.clamp_min(-30).exp()  # numbers any nearer to zero make a CPU crawl


def temperature(step: float) -> float:
    """After batch 100, 200, ..., tau is multiplied by exp(-0.00003 * that batch's number)."""
    return max(0.1, math.exp(-0.00003 * sum(range(100, int(step) + 1, 100))))


def sentiment_loss(vae: TemplateVAE, batch: dict, z: Tensor, cnn: TextCNN, tau: float) -> Tensor:
    """Decode under the target label, and ask the critic for that label."""
    p = gumbel_softmax(vae.decode(batch, z, batch["targets"]), tau)
    vectors = cnn.embedding(batch["ids"]).clone()  # (batch, words, width)
    vectors[batch["open"]] = p @ cnn.embedding.weight[: p.shape[1]]  # Eq. 7
    return F.cross_entropy(cnn(vectors), batch["targets"])  # Eq. 5


def objective(vae: TemplateVAE, batch: dict, cnn: TextCNN, settings: VAESettings) -> Batch:
    step = batch["step"] * settings.pace  # in the paper's batches
    mean, log_variance = vae.encode(batch)
    z = sample(mean, log_variance)

    logits = vae.decode(blur(batch, settings.blur), z, batch["labels"])
    rec = F.cross_entropy(logits, batch["answers"], reduction="sum") / len(z)
    kl = kl_divergence(mean, log_variance).mean()
    loss = settings.alpha * (rec + kl_weight(step) * kl)  # Eq. 3, negated
    parts = {"reconstruction": rec, "kl": kl, "active": active_units(mean)}

    if settings.beta and step >= settings.critic_from:
        parts["sentiment"] = sentiment_loss(vae, batch, z, cnn, temperature(step))
        loss = loss + settings.beta * parts["sentiment"]  # Eq. 8
    return {"loss": loss, **parts}
