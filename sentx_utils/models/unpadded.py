"""The AC-MLM's logits for less work: it skips padding, and in the last layer all but the blanks."""

from torch import Tensor
from torch.nn import functional as F

from sentx_utils.data.vocabulary import PAD
from sentx_utils.models.ac_mlm import ACMLM


def unpadded_logits(model: ACMLM, batch: dict[str, Tensor]) -> Tensor:
    """What `model(batch)` gives in eval mode."""
    ids, bert = batch["ids"], model.encoder
    real, layers = ids != PAD, bert.encoder.layer

    def by_head(rows: Tensor) -> Tensor:
        """(real pieces, width) -> (batch, heads, pieces, width / heads): attention needs a grid."""
        grid = rows.new_zeros(*ids.shape, rows.shape[-1]).index_put_((real,), rows)
        return grid.unflatten(-1, (bert.config.num_attention_heads, -1)).transpose(1, 2)

    attributes = batch["labels"].unsqueeze(1).expand_as(ids)
    x = bert.embeddings(input_ids=ids, token_type_ids=attributes)[real]  # (real pieces, width)
    for layer in layers:
        own = layer.attention.self
        query, key, value = (by_head(project(x)) for project in (own.query, own.key, own.value))
        mixed = F.scaled_dot_product_attention(query, key, value, real[:, None, None])
        kept = batch["blanks"] if layer is layers[-1] else real
        x = layer.attention.output(mixed.transpose(1, 2)[kept].flatten(1), x[kept[real]])
        x = layer.output(layer.intermediate(x), x)
    return model.head(x).float()
