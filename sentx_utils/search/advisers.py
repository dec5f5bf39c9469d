"""The models that the search consults, and their view of one sentence."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import torch
from torch import Tensor

from sentx_utils.data.gaps import SMALL_WORDS
from sentx_utils.models.critic import CriticReader
from sentx_utils.models.gap_filler import Filler
from sentx_utils.models.learnt_lexicon import LexiconReader
from sentx_utils.models.word_classifier import WordClassifier
from sentx_utils.models.word_pairs import WordPairs
from sentx_utils.text import Words, is_word

OPINION = 2.0  # a word that votes this much against the target holds an opinion
_BEFORE_A_VERDICT = frozenset(
    {"is", "was", "are", "were", "be", "been", "am", "'s", "'re", "'m", "and", "but", ","}
    | {"feel", "feels", "felt", "look", "looks", "looked", "tastes", "tasted", "seems", "seemed"}
    | {"very", "so", "too", "really", "not", "pretty", "super", "always"}
)
_AFTER_A_VERDICT = frozenset(
    {"and", "but", "or", "to", "for", "with", "at", "in", "on", "as", "too", "though", "so"}
)


@dataclass(repr=False)
class Advisers:
    lexicon: LexiconReader
    filler: Filler
    critic: CriticReader
    classifier: WordClassifier
    pairs: Sequence[WordPairs]  # one for each label


def lead(scores: Tensor, target: int) -> Tensor:
    """How far the target's score is ahead of the best other label's. The labels come last."""
    others = [i for i in range(scores.shape[-1]) if i != target]
    return scores[..., target] - scores[..., others].max(-1).values


@dataclass(repr=False)
class Job:
    """One sentence on its way to one label."""

    advisers: Advisers
    source: Words
    target: int
    stand_ins: Mapping[str, str] = field(default_factory=dict)  # see `second_opinions`

    def votes(self, sentences: Sequence[Words]) -> Tensor:
        read = [[self.stand_ins.get(word, word) for word in words] for words in sentences]
        return self.advisers.lexicon.votes(read)

    def against(self, sentences: Sequence[Words]) -> Tensor:
        """Each word's vote against the target: (sentences, longest)."""
        return -lead(self.votes(sentences), self.target)

    def topicality(self, words: Sequence[str]) -> dict[str, float]:
        """For each word, from 0 for an opinion or a small word to 1 for one that names a thing."""
        strengths = self.against([[word] for word in words])[:, 0].abs().tolist()
        return {
            word: 0.0 if word in SMALL_WORDS else max(0.0, 1 - strength / OPINION)
            for word, strength in zip(words, strengths, strict=True)
        }


def verdict_words(words: Words) -> list[str]:
    """The words that stand where a verdict would: "the zipper feels *cheap* and *flimsy*"."""
    return [
        word
        for before, word, after in zip(words, words[1:], [*words[2:], "."], strict=False)
        if before in _BEFORE_A_VERDICT and (after in _AFTER_A_VERDICT or not is_word(after))
        if is_word(word) and word not in SMALL_WORDS
    ]


def second_opinions(advisers: Advisers, words: Sequence[str]) -> dict[str, str]:
    """{a word that the critic takes for an opinion: a strong word to be read in its place}"""
    if not words:
        return {}
    logs, sound = advisers.critic.read([["the", "place", "is", "very", w, "."] for w in words])
    votes, found = advisers.lexicon.votes([[word] for word in words])[:, 0], {}
    for i, word in enumerate(words):
        label = int(logs[i].argmax())
        sure = torch.exp(logs[i, label]) > 0.93 and sound[i].sigmoid() > 0.55
        if sure and -0.8 < lead(votes[i], label) < 3:  # the lexicon is not against it, but is weak
            found[word] = advisers.lexicon.examples[label]
    return found
