"""An AC-MLM with its word pieces and label names: sentences and masks go straight in."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass

import torch
from torch import Tensor, nn
from transformers import BertForMaskedLM

from sentx_utils import hardware
from sentx_utils.data.word_pieces import WordPieces
from sentx_utils.errors import SentxError
from sentx_utils.hub import pretrained
from sentx_utils.models.ac_mlm import ACMLM
from sentx_utils.models.adapters import add_adapters
from sentx_utils.models.unpadded import unpadded_logits
from sentx_utils.text import Words, spell_out
from sentx_utils.training import trainable


@dataclass(repr=False)
class Infiller:
    model: nn.Module
    pieces: WordPieces
    labels: list[str]

    @classmethod
    def from_bert(
        cls,
        bert: str,
        labels: Sequence[str],
        rank: int | None,
        model: Callable[..., nn.Module] = ACMLM,
        adapt: Callable[[nn.Module, int], None] = add_adapters,
    ) -> "Infiller":
        """Pretrained BERT, not yet fine-tuned. With no `rank`, every weight is trainable."""
        network = model(pretrained(BertForMaskedLM, bert).float(), len(labels))
        if rank is not None:
            adapt(network, rank)
        return cls(network.to(hardware.device()).eval(), WordPieces(bert), list(labels))

    @property
    def word_table(self) -> Tensor:
        """BERT's vector for each word piece."""
        return self.model.get_parameter("encoder.embeddings.word_embeddings.weight").detach()

    def copy(self) -> "Infiller":
        """A copy that can be trained apart. The frozen weights are shared, to save memory."""
        shared = {id(w): w for w in self.model.parameters() if not w.requires_grad}
        return Infiller(deepcopy(self.model, shared), self.pieces, self.labels)

    def load(self, weights: Mapping[str, Tensor]) -> "Infiller":
        """Take on fine-tuned weights: exactly the trainable ones, no more and no fewer."""
        own = trainable(self.model)
        if {n: w.shape for n, w in own.items()} != {n: w.shape for n, w in weights.items()}:
            raise SentxError(
                "These weights come from another AC-MLM architecture; "
                "use the same model definition and profile that trained them."
            )
        for name, weight in weights.items():
            own[name].data.copy_(weight)
        return self

    def length(self, words: Words, mask: Sequence[int]) -> int:
        """The pieces that `logits` gives BERT for this sentence: one for each masked word."""
        return sum(
            1 if i in mask else len(self.pieces.of(w)) for i, w in enumerate(spell_out(words))
        )

    @torch.no_grad()
    def logits(
        self, sentences: Sequence[Words], masks: Sequence[Sequence[int]], labels: Sequence[str]
    ) -> Tensor:
        """(masked words, vocabulary), in reading order; minus infinity for all but whole words."""
        numbers = [self.labels.index(label) for label in labels]
        batch = self.pieces.encode(sentences, masks, numbers, one_blank=True)
        batch = {name: t.to(hardware.device()) for name, t in batch.items()}
        model = self.model
        with hardware.autocast():  # a notebook's class may have been edited, so it runs as written
            logits = unpadded_logits(model, batch) if type(model) is ACMLM else model(batch)
        return logits.cpu().masked_fill_(~self.pieces.fillers, -torch.inf)

    def top_fillers(self, words: Words, position: int, label: str, k: int = 8) -> dict[str, float]:
        """The `k` likeliest words for one blank, with their probabilities."""
        best = self.logits([words], [[position]], [label])[0].softmax(-1).topk(k)
        names = [self.pieces.names[i] for i in best.indices.tolist()]
        return dict(zip(names, best.values.tolist(), strict=True))
