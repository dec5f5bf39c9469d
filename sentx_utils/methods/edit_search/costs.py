"""The models that the search consults, and what they charge for a draft."""

import zlib
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace

import torch
from torch import Tensor
from torch.nn import functional as F

from sentx_utils.methods.edit_search.drafts import HELPERS, SMALL_WORDS, Draft
from sentx_utils.methods.edit_search.model import (
    CriticReader,
    GapFillerReader,
    LexiconReader,
    WordPairs,
)
from sentx_utils.methods.masking import WordClassifier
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
    filler: GapFillerReader
    critic: CriticReader
    classifier: WordClassifier
    pairs: Sequence[WordPairs]  # one for each label

    def __post_init__(self) -> None:
        """The classifier gets many tiny questions, and would wait for a GPU at each."""
        if any(weight.device.type != "cpu" for weight in self.classifier.model.parameters()):
            self.classifier = replace(self.classifier, model=deepcopy(self.classifier.model).cpu())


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


TENSES = frozenset({"do", "does", "did", "will", "would", "can", "could"})


@dataclass(frozen=True)
class Settings:
    """The defaults were chosen on Yelp's dev set and the everyday reviews.

    `kinship` and `variety` add nothing that can be measured. Stored models may still use them.
    """

    strength: float = 1.0  # multiplies the doubt: more flips, or closer to the source
    # The doubt
    lexicon: float = 2.3
    classifier: float = 4.8
    pairs: float = 4.8
    critic: float = 1.8
    leftover: float = 6.0
    # The price
    size: float = 3.5
    filler: float = 2.0
    flow: float = 0.9
    kinship: float = 0.0
    topic: float = 3.0
    variety: float = 0.0
    soundness: float = 3.5
    # The search
    swaps_only: bool = False
    second_opinions: bool = True
    sites: int = 5
    answers: int = 50
    checks: int = 4
    rounds: int = 6
    second_thoughts: int = 3  # how many earlier edits are made again, in the finished sentence
    enough: float = 2.0  # stop when the doubt is below this


def doubt(job: Job, sentences: Sequence[Words], weights: Settings) -> Tensor:
    """How far each sentence is from the target, by the three quick models. 0 is no doubt."""
    advisers, votes = job.advisers, job.votes(sentences)
    by_lexicon = lead(votes.sum(1), job.target)
    by_classifier = lead(advisers.classifier.read(sentences)[0].clamp_min(1e-9).log(), job.target)
    logs = [[-sum(pairs.surprises(words)) for pairs in advisers.pairs] for words in sentences]
    by_pairs = lead(torch.tensor(logs), job.target)
    leftover = (-lead(votes, job.target) - OPINION).relu().sum(1)  # old opinions, word by word
    return weights.strength * (
        weights.lexicon * F.softplus(1 - by_lexicon)
        + weights.classifier * F.softplus(1 - by_classifier)
        + weights.pairs * F.softplus(-by_pairs / 2)
        + weights.leftover * leftover
    )


def prices(
    job: Job, draft: Draft, start: int, end: int, answers: Mapping[str, float], weights: Settings
) -> list[Draft]:
    """`draft` with each of {answer: its log-probability} in the span, and charged for it."""
    old, lexicon = draft.source[start:end], job.advisers.lexicon
    vectors = lexicon.vectors([" ".join(old), *answers])
    cosines = (vectors[1:] @ vectors[0]).tolist()
    topic = job.topicality([*old, *(word for answer in answers for word in answer.split()), "."])
    roughness = Roughness(job, draft, start, end)
    found = []
    for (answer, log_p), cosine in zip(answers.items(), cosines, strict=True):
        new = draft.edited(start, end, *answer.split())
        gone, got = set(old) - set(answer.split()), set(answer.split()) - set(old)
        price = (
            weights.size * (max(len(gone), len(got)) + collateral(gone, got, draft.words))
            + weights.filler * -log_p
            + weights.flow * roughness(new)
            + weights.kinship * (0.5 - cosine if gone and got else 0)
            + weights.topic * sum(topic[word] for word in sorted(gone | got))
            + weights.variety * luck(job.source, answer)
        )
        new.prices += (price,)
        found.append(new)
    return found


def collateral(gone: set[str], got: set[str], sentence: Words) -> float:
    """Harm that counts as extra words: a lost word, a change of tense, a word said twice."""
    lost = max(0, len(gone - SMALL_WORDS) - len(got - SMALL_WORDS))
    retensed = bool(gone & TENSES and got & TENSES)
    return 2 * lost + 1.2 * retensed + 2.4 * bool((got - HELPERS).intersection(sentence))


class Roughness:
    """The word pairs' added surprise. Taking out a rare word earns back only part of its own."""

    ORDINARY = 5.5  # the surprise of a word that costs nothing

    def __init__(self, job: Job, draft: Draft, start: int, end: int) -> None:
        self.pairs = job.advisers.pairs[job.target]
        excess = [x - self.ORDINARY for x in self.pairs.surprises(draft.words)]
        own = dict(zip(draft.origins, excess, strict=False))
        self.before = sum(excess) - 0.6 * sum(own[i] for i in range(start, end))

    def __call__(self, new: Draft) -> float:
        return sum(x - self.ORDINARY for x in self.pairs.surprises(new.words)) - self.before


def luck(source: Words, answer: str) -> float:
    """From -0.5 to 0.5, and always the same for this sentence: it breaks ties between synonyms."""
    return zlib.crc32(" ".join([*source, answer]).encode(errors="replace")) / 2**32 - 0.5
