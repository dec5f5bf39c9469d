"""What a draft costs: the price of its edits, plus the doubt that it has flipped."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor
from torch.nn import functional as F

from sentx_utils.data.gaps import HELPERS, SMALL_WORDS
from sentx_utils.search.advisers import OPINION, Job, lead
from sentx_utils.search.drafts import Draft
from sentx_utils.text import Words

TENSES = frozenset({"do", "does", "did", "will", "would", "can", "could"})


@dataclass(frozen=True)
class Settings:
    """The defaults were chosen on Yelp's dev set and the everyday reviews."""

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
    kinship: float = 12.0
    topic: float = 3.0
    variety: float = 3.0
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
