"""Decode with Template, changing no more than it takes. This step is not in the paper."""

from collections.abc import Sequence

import torch

from sentx_utils.methods.decode_with_template import DecodeWithTemplate
from sentx_utils.models.word_cnn import WordCNN
from sentx_utils.text import Words


class LightestTouch:
    def __init__(self, decode: DecodeWithTemplate, critic: WordCNN, sure: float = 0.9) -> None:
        self.decode, self.critic, self.sure = decode, critic, sure

    def __call__(
        self, sentences: Sequence[Words], sources: Sequence[str], targets: Sequence[str]
    ) -> list[Words]:
        """The first draft that the critic is sure of; else the best it accepts; else the first."""
        drafts = [self.decode(sentences, sources, targets, keep) for keep in range(6, -3, -1)]
        wanted = range(len(targets)), [self.critic.labels.index(target) for target in targets]
        belief = torch.stack([self.critic.probabilities(draft)[wanted] for draft in drafts])
        merit = belief.clamp_max(self.sure) * (belief > 0.5)  # (drafts, sentences)
        return [drafts[best][row] for row, best in enumerate(merit.argmax(0).tolist())]
