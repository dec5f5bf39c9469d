"""Edit search: what a draft costs, and the search for the cheapest one that has flipped.

`drafts` applies edits, `model` has the models that the cost consults, and `train` makes those.
"""

import zlib
from collections import Counter
from collections.abc import Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field, replace
from operator import attrgetter
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from sentx_utils.data.vocabulary import label_ids
from sentx_utils.errors import require_choice
from sentx_utils.methods import english_sentences, opinion_words
from sentx_utils.methods.edit_search.drafts import (
    GAP,
    HELPERS,
    SMALL_WORDS,
    Draft,
    Site,
    free_spans,
    with_apostrophes,
    write_out,
)
from sentx_utils.methods.edit_search.model import (
    CriticReader,
    GapFillerReader,
    LexiconReader,
    WordPairs,
)
from sentx_utils.methods.masking import WordClassifier
from sentx_utils.text import NEGATIONS, Token, Words, is_word, spell_out
from sentx_utils.text.rewrites import RUNNERS_UP, Rewrite, Version, assemble
from sentx_utils.text.sentences import Span
from sentx_utils.training import batches_by_length

OPINION = 2.0  # a word that votes this much against the target holds an opinion
ORDINARY = 5.5  # the surprisal of a word that costs nothing
COST = attrgetter("cost")
_TOGETHER = 128  # sentences that share BERT's batches
_ENDS = frozenset(".!?…")
_TENSES = frozenset({"do", "does", "did", "will", "would", "can", "could"})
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

    def excess(words: Words) -> list[float]:
        return [x - ORDINARY for x in job.advisers.pairs[job.target].surprises(words)]

    # Taking out a rare word earns back only part of its surprisal.
    own = dict(zip(draft.origins, excess(draft.words), strict=False))
    before = sum(excess(draft.words)) - 0.6 * sum(own[i] for i in range(start, end))
    found = []
    for (answer, log_p), cosine in zip(answers.items(), cosines, strict=True):
        new = draft.edited(start, end, *answer.split())
        gone, got = set(old) - set(answer.split()), set(answer.split()) - set(old)
        price = (
            weights.size * (max(len(gone), len(got)) + collateral(gone, got, draft.words))
            + weights.filler * -log_p
            + weights.flow * (sum(excess(new.words)) - before)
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
    retensed = bool(gone & _TENSES and got & _TENSES)
    return 2 * lost + 1.2 * retensed + 2.4 * bool((got - HELPERS).intersection(sentence))


def luck(source: Words, answer: str) -> float:
    """From -0.5 to 0.5, and always the same for this sentence: it breaks ties between synonyms."""
    return zlib.crc32(" ".join([*source, answer]).encode(errors="replace")) / 2**32 - 0.5


def choose_sites(job: Job, draft: Draft, settings: Settings) -> list[Site]:
    """The spans where an edit promises most, found by trying a crude one in every span."""
    spans = list(free_spans(draft, *((1, 1) if settings.swaps_only else (0, 3))))
    crude = [draft.edited(a, b, "not") if a == b else draft.edited(a, b) for a, b in spans]
    against = job.against([draft.words, *(new.words for new in crude)])
    trouble = ((against.sum(1) + against.relu().sum(1)) / 2).tolist()
    topic, promise = job.topicality(draft.source), {}
    own = dict(zip(draft.origins, against[0].relu().tolist(), strict=False))
    for (a, b), after in zip(spans, trouble[1:], strict=True):
        gain = trouble[0] - after
        if a == b:  # "not" is a blunt tool
            gain -= 2 + 0.3 * abs(gain)
        elif b - a > 1:  # a long span ("do not waste") will get new words, but must earn its length
            gain = max(gain, sum(own[i] for i in range(a, b)))
            gain -= 1.2 * (b - a - 1) + sum(topic[word] for word in draft.source[a:b])
        promise[a, b] = gain
    return sorted(spans, key=promise.__getitem__, reverse=True)[: settings.sites]


def question(job: Job, draft: Draft, start: int, end: int) -> tuple[Words, int]:
    """The draft with a gap in the span, and that gap's number.

    The other old opinions become gaps too, or the filler would agree with them.
    """
    against = dict(zip(draft.origins, job.against([draft.words])[0].tolist(), strict=False))
    asked = draft.edited(start, end, GAP)
    words, at = asked.words, asked.words.index(GAP)
    for i, origin in enumerate(asked.origins):
        if origin is not None and against[origin] > OPINION and abs(i - at) > 1:
            plain = NEGATIONS.isdisjoint(draft.source[max(0, origin - 3) : origin + 1])
            words[i] = GAP if plain and is_word(words[i]) else words[i]
    return words, words[:at].count(GAP)


def to_the_point(job: Job, draft: Draft, drafts: Sequence[Draft]) -> list[Draft]:
    """Those whose last edit moves the lexicon, and whose new words lean to the target.

    This keeps out edits that only please a classifier, such as "was" to "is".
    """
    before, *after = job.against([draft.words, *(new.words for new in drafts)]).tolist()
    kept = []
    for new, against in zip(drafts, after, strict=True):
        edit = new.edits[-1]
        fresh = set(edit.new) - HELPERS - set(draft.source[edit.start : edit.end])
        rows = zip(new.words, new.origins, against, strict=False)
        lean = -sum(vote for word, origin, vote in rows if origin is None and word in fresh)
        speaks = any(map(is_word, new.words))
        if speaks and sum(before) - sum(against) >= 1.5 and (lean >= 0.6 or not fresh):
            kept.append(new)
    return kept


def shortlist(
    job: Job, draft: Draft, filled: Mapping[Site, dict[str, float]], settings: Settings
) -> list[Draft]:
    """From {site: the filler's answers}, the few cheapest drafts; at most two from one site."""
    drafts = [new for site in filled for new in prices(job, draft, *site, filled[site], settings)]
    if settings.swaps_only:
        drafts = [new for new in drafts if len(new.words) == len(draft.words)]
    if not (drafts := to_the_point(job, draft, drafts)):
        return []
    doubts = doubt(job, [new.words for new in drafts], settings).tolist()
    for new, amount in zip(drafts, doubts, strict=True):
        new.doubt = amount
    chosen: dict[str, Draft] = {}
    used: Counter[Site] = Counter()
    for new in sorted(drafts, key=COST):
        site, text = new.edits[-1].site, " ".join(new.words)
        if len(chosen) < settings.checks and used[site] < 2 and text not in chosen:
            chosen[text] = new
            used[site] += 1
    return list(chosen.values())


def review(pairs: Sequence[tuple[Job, Draft]], advisers: Advisers, weights: Settings) -> None:
    """Add the critic's charges to each draft, at one BERT pass apiece."""
    logs, sound = advisers.critic.read([draft.words for _, draft in pairs])
    for (job, draft), log_p, logit in zip(pairs, logs, sound, strict=True):
        draft.doubt -= weights.strength * weights.critic * log_p[job.target].item()
        draft.flaw = weights.soundness * (3 - logit).relu().item()
        log_sound = F.logsigmoid(logit) if draft.edits else 0
        draft.confidence = (log_p[job.target] + log_sound).exp().item()


def one_round(
    tasks: Sequence[tuple[Job, Draft, list[Site]]], advisers: Advisers, settings: Settings
) -> list[list[Draft]]:
    """For each task, a few new drafts with one more edit. All the tasks share BERT's batches."""
    asked = [question(job, draft, *site) for job, draft, sites in tasks for site in sites]
    labels = [advisers.filler.labels[job.target] for job, _, sites in tasks for _ in sites]
    answers = iter(advisers.filler.fill(asked, labels, settings.answers))  # one pass for each site
    short = [
        shortlist(job, draft, {site: next(answers) for site in sites}, settings)
        for job, draft, sites in tasks
    ]
    pairs = [(task[0], new) for task, drafts in zip(tasks, short, strict=True) for new in drafts]
    review(pairs, advisers, settings)
    return short


def search(jobs: Sequence[Job], advisers: Advisers, settings: Settings) -> list[list[Draft]]:
    """For each job, every draft that the critic saw, cheapest first. One is the source itself."""
    sources = [Draft(job.source, doubt=doubt(job, [job.source], settings).item()) for job in jobs]
    review(list(zip(jobs, sources, strict=True)), advisers, settings)
    seen, live = [[draft] for draft in sources], dict(enumerate(sources))
    for _ in range(settings.rounds):
        live = {i: d for i, d in live.items() if d.doubt > settings.enough * settings.strength}
        tasks = [(jobs[i], d, choose_sites(jobs[i], d, settings)) for i, d in live.items()]
        for i, drafts in zip(list(live), one_round(tasks, advisers, settings), strict=True):
            seen[i] += drafts
            last, best = live.pop(i), min(drafts, key=COST, default=None)
            # A first edit may make matters worse, as half a flip does. A later one must help.
            if best and (best.cost < last.cost or not last.edits):
                live[i] = best

    earlier = [min(drafts, key=COST).edits[:-1] for drafts in seen]
    for turn in range(settings.second_thoughts):  # choose each earlier edit's words again
        sites = {i: edits[turn].site for i, edits in enumerate(earlier) if turn < len(edits)}
        tasks = [(jobs[i], min(seen[i], key=COST).undo(at), [at]) for i, at in sites.items()]
        for i, drafts in zip(sites, one_round(tasks, advisers, settings), strict=True):
            seen[i] += drafts
    return [sorted(drafts, key=COST) for drafts in seen]


@dataclass(repr=False)
class EditSearch:
    advisers: Advisers
    settings: Settings = field(default_factory=Settings)

    @property
    def labels(self) -> list[str]:
        return self.advisers.filler.labels

    def using(self, **settings: Any) -> "EditSearch":
        """The same models, with some settings changed."""
        return replace(self, settings=replace(self.settings, **settings))

    def jobs(self, sentences: Sequence[Words], targets: Sequence[str]) -> list[Job]:
        sources = [spell_out(with_apostrophes(words)) for words in sentences]
        asked = [verdict_words(words) if self.settings.second_opinions else [] for words in sources]
        found = second_opinions(self.advisers, sorted({word for row in asked for word in row}))
        return [
            Job(self.advisers, words, target, stand_ins={w: found[w] for w in row if w in found})
            for words, target, row in zip(
                sources, label_ids(self.labels, targets), asked, strict=True
            )
        ]

    def drafts(self, jobs: Sequence[Job]) -> list[list[Draft]]:
        """`search`, a group of similar lengths at a time."""
        found: list[list[Draft]] = [[] for _ in jobs]
        for rows in batches_by_length([len(job.source) for job in jobs], _TOGETHER, "Edit search"):
            searched = search([jobs[i] for i in rows], self.advisers, self.settings)
            for row, drafts in zip(rows, searched, strict=True):
                found[row] = drafts
        return found

    def __call__(
        self, sentences: Sequence[Words], labels: Sequence[str], targets: Sequence[str]
    ) -> list[Words]:
        found = self.drafts(self.jobs(sentences, targets))
        return [write_out(words, drafts[0]) for words, drafts in zip(sentences, found, strict=True)]


def explain_with(
    search: EditSearch,
    texts: Sequence[str],
    to: str,
    *,
    keep: Sequence[str | Span] = (),
    alternatives: int = RUNNERS_UP,
) -> list[Rewrite]:
    """Search each sentence that the critic does not already call `to`."""
    require_choice("label", to, search.labels)
    split = english_sentences(texts, keep=keep)
    sentences = [[token.word for token in tokens] for group in split for tokens in group]
    # The models learnt from sentences that end in a mark, and take one without for a fragment.
    sentences = [words if _ENDS.intersection(words[-3:]) else [*words, "."] for words in sentences]
    owners = [n for n, group in enumerate(split) for _ in group]
    target = search.labels.index(to)
    logs, _ = search.advisers.critic.read([spell_out(with_apostrophes(s)) for s in sentences])
    rows = [i for i, label in enumerate(logs.argmax(-1).tolist()) if label != target]
    jobs = dict(zip(rows, search.jobs([sentences[i] for i in rows], [to] * len(rows)), strict=True))

    # Beside a sentence with an opinion word, one with none is taken for a fact and left alone.
    opinionated = {i for i, job in jobs.items() if job.against([job.source]).max() > OPINION}
    reviews = {owners[i] for i in opinionated}
    rows = [i for i in rows if i in opinionated or owners[i] not in reviews]
    found = dict(zip(rows, search.drafts([jobs[i] for i in rows]), strict=True))
    for i, words in enumerate(sentences):
        confidence = 1.0 if i in jobs else logs[i, target].exp().item()
        found.setdefault(i, [Draft(words, confidence=confidence)])

    drafts = (found[i] for i in range(len(sentences)))
    openers = opinion_words() | SMALL_WORDS
    return [
        assemble(text, group, [_versions(t, next(drafts)) for t in group], openers, alternatives)
        for text, group in zip(texts, split, strict=True)
    ]


def _versions(tokens: Sequence[Token], drafts: Sequence[Draft]) -> list[Version]:
    """The cheapest draft, and then the others that edit something."""
    source, best = [token.word for token in tokens], drafts[0]
    return [
        Version(write_out(source, d) if d.edits else source, d.confidence, d.cost - best.cost)
        for d in drafts
        if d.edits or d is best
    ]
