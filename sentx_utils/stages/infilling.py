"""The AC-MLM, the CNN, and the AC-MLM-SS that is made from the two."""

import random
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn

from sentx_utils import hardware
from sentx_utils.data.corpora import Split
from sentx_utils.data.word_pieces import WordPieces
from sentx_utils.errors import SentxError
from sentx_utils.masking import Mask, Masker
from sentx_utils.models.ac_mlm import ACMLM, reconstruction_loss
from sentx_utils.models.adapters import add_adapters
from sentx_utils.models.infiller import Infiller
from sentx_utils.models.soft_sampling import soft_sampling_loss
from sentx_utils.models.text_cnn import TextCNN, cnn_loss
from sentx_utils.profiles import Schedule
from sentx_utils.stages.run import Run, inherit, load_or_train
from sentx_utils.training import History, Loss, Trained, train


class Examples:
    """The masked training sentences for one schedule: only as many as it will get to see."""

    def __init__(
        self, run: Run, masker: Masker, pieces: WordPieces, schedule: Schedule, stage: str
    ) -> None:
        data, rng = run.corpus.train, random.Random(f"{stage} {run.seed}")
        needed = (schedule.max_steps or len(data)) * schedule.batch_size
        data = data.take(rng.sample(range(len(data)), min(len(data), 2 * needed)))
        masks = masker(data.sentences, data.labels)
        rows = [row for row, mask in enumerate(masks) if mask][:needed]
        self.data: Split = data.take(rows)
        self.masks: list[Mask] = [masks[row] for row in rows]
        self.pieces = pieces
        self.lengths = [pieces.length(words) for words in self.data.sentences]
        count = len(run.corpus.labels)
        self.labels = [run.corpus.labels.index(label) for label in self.data.labels]
        self.targets = [(label + rng.randrange(1, count)) % count for label in self.labels]

    def own(self, rows: list[int]) -> dict[str, Tensor]:
        """A batch for Eq. 7: each sentence under its own label."""
        return self._encode(rows, self.labels, one_blank=False)

    def both(self, rows: list[int]) -> dict[str, Any]:
        """A batch for Eq. 10: each sentence under its own label, and under another."""
        target = self._encode(rows, self.targets, one_blank=True)
        return {"own": self.own(rows), "target": target, "fillers": self.pieces.fillers}

    def _encode(self, rows: list[int], labels: list[int], one_blank: bool) -> dict[str, Tensor]:
        sentences, masks = [self.data.sentences[i] for i in rows], [self.masks[i] for i in rows]
        return self.pieces.encode(sentences, masks, [labels[i] for i in rows], one_blank)


def _fine_tune(
    run: Run,
    name: str,
    key: str,
    infiller: Infiller,
    loss: Loss,
    batch: Callable[[list[int]], Any],
    examples: Examples,
    schedule: Schedule,
) -> Trained[Infiller]:
    def fit(folder: Path) -> History:
        options: dict[str, Any] = {"seed": run.seed, "checkpoints": folder, "mixed_precision": True}
        return train(infiller.model, loss, batch, examples.lengths, schedule, name=name, **options)

    key = run.key(key, run.profile.bert, run.profile.adapter_rank, schedule, examples.masks)
    return load_or_train(name, key, infiller, infiller.model, fit)


def ac_mlm(
    run: Run,
    masker: Masker,
    model: Callable[..., nn.Module] = ACMLM,
    adapt: Callable[[nn.Module, int], None] = add_adapters,
    loss: Loss = reconstruction_loss,
    parent: Infiller | None = None,
) -> Trained[Infiller]:
    """BERT, fine-tuned to restore what `masker` hides. The masks themselves are in the key."""
    profile, schedule = run.profile, run.profile.ac_mlm
    torch.manual_seed(run.seed)
    infiller = Infiller.from_bert(
        profile.bert, run.corpus.labels, profile.adapter_rank, model, adapt
    )
    examples = Examples(run, masker, infiller.pieces, schedule, "reconstruction")
    key = run.key(model, adapt, loss, parent and inherit(infiller.model, parent.model))
    return _fine_tune(run, "AC-MLM", key, infiller, loss, examples.own, examples, schedule)


def cnn(
    run: Run, model: Callable[..., TextCNN] = TextCNN, loss: Loss = cnn_loss
) -> Trained[TextCNN]:
    """The word-piece CNN, trained on whole sentences and then frozen."""
    data, labels, schedule = run.corpus.train, run.corpus.labels, run.profile.cnn
    pieces = WordPieces(run.profile.bert)
    torch.manual_seed(run.seed)
    network = model(len(pieces), len(labels)).to(hardware.device())

    def batch(rows: list[int]) -> dict[str, Tensor]:
        numbers = [labels.index(data.labels[i]) for i in rows]
        return pieces.encode([data.sentences[i] for i in rows], [[]] * len(rows), numbers)

    def fit(folder: Path) -> History:
        lengths = [len(words) for words in data.sentences]
        return train(
            network, loss, batch, lengths, schedule, name="CNN", seed=run.seed, checkpoints=folder
        )

    key = run.key(run.profile.bert, schedule, model, loss)
    trained = load_or_train("CNN", key, network, network, fit)
    network.requires_grad_(False)
    return trained


def ac_mlm_ss(
    run: Run,
    masker: Masker,
    start: Trained[Infiller],
    critic: Trained[TextCNN],
    loss: Callable[..., dict[str, Tensor]] = soft_sampling_loss,
    eta: float | None = None,
    tau: float | None = None,
) -> Trained[Infiller]:
    """A copy of the AC-MLM `start`, trained further to convince `critic`."""
    profile, schedule = run.profile, run.profile.soft_sampling
    eta, tau = profile.eta if eta is None else eta, profile.tau if tau is None else tau
    if not (eta >= 0 and tau > 0):
        raise SentxError(f"eta is {eta} and tau is {tau}; use eta of 0 or more and tau above 0.")
    infiller = start.model.copy()
    examples = Examples(run, masker, infiller.pieces, schedule, "soft sampling")
    key = run.key(start.key, critic.key, loss, float(eta), float(tau))
    objective = partial(loss, cnn=critic.model, eta=eta, tau=tau)
    return _fine_tune(run, "AC-MLM-SS", key, infiller, objective, examples.both, examples, schedule)
