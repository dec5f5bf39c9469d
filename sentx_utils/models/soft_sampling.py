"""A classifier's gradient, passed back through soft words (Wu et al., Eq. 9-11)."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sentx_utils.models.ac_mlm import reconstruction_loss
from sentx_utils.models.text_cnn import TextCNN


def soft_words(logits: Tensor, table: Tensor, tau: float) -> Tensor:
    """Each blank as a weighted mean of word vectors: (blanks, vocabulary) -> (blanks, width)."""
    return (logits / tau).softmax(-1) @ table  # Eq. 11


def soft_sampling_loss(
    model: nn.Module, batch: dict, cnn: TextCNN, eta: float, tau: float
) -> dict[str, Tensor]:
    """Rebuild each sentence under its own label, and convince the CNN under the target label."""
    rec = reconstruction_loss(model, batch["own"])["loss"]  # Eq. 7

    target = batch["target"]
    logits = model(target).masked_fill(~batch["fillers"], -torch.inf)  # whole words only
    vectors = cnn.embedding(target["ids"]).clone()  # (batch, pieces, width)
    vectors[target["blanks"]] = soft_words(logits, cnn.embedding.weight, tau).float()
    acc = F.cross_entropy(cnn(vectors), target["labels"])  # Eq. 9

    return {"loss": rec + eta * acc, "reconstruction": rec, "attribute": acc}  # Eq. 10
