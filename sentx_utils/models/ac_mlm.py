"""The attribute-conditional masked language model (Wu et al., Eq. 7)."""

from torch import Tensor, nn
from torch.nn import functional as F
from transformers import BertForMaskedLM

from sentx_utils.data.vocabulary import PAD


class ACMLM(nn.Module):
    def __init__(self, bert: BertForMaskedLM, labels: int) -> None:
        super().__init__()
        self.encoder, self.head = bert.bert, bert.cls
        # One row for each label. All start as BERT's "first sentence" row, so nothing is lost.
        embeddings = self.encoder.embeddings
        rows = embeddings.token_type_embeddings.weight[0].detach().repeat(labels, 1)
        embeddings.token_type_embeddings = nn.Embedding.from_pretrained(rows, freeze=False)

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        """Logits over the vocabulary for every blank in the batch: (blanks, vocabulary)."""
        ids = batch["ids"]  # (batch, pieces)
        attributes = batch["labels"].unsqueeze(1).expand_as(ids)  # the label, at every position
        output = self.encoder(ids, attention_mask=ids != PAD, token_type_ids=attributes)
        return self.head(output.last_hidden_state[batch["blanks"]]).float()


def reconstruction_loss(model: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Eq. 7, averaged over the blanks. A batch with no blank costs 0, not 0/0."""
    total = F.cross_entropy(model(batch), batch["answers"], reduction="sum")
    return {"loss": total / max(1, len(batch["answers"]))}
