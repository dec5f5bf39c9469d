"""The models that edit search adds: a learnt lexicon, a gap filler, a critic and word pairs."""

import math
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sentx_utils.data.vocabulary import PAD, UNKNOWN, Vocabulary, WordPieces, label_ids, pad
from sentx_utils.methods.edit_search.drafts import GAP, NOTHING
from sentx_utils.methods.mask_and_infill import ACMLM, ACMLMReader
from sentx_utils.text import NEGATIONS, Words, is_word, spell_out
from sentx_utils.training import batches_by_length, hardware

CLEAR = 1.8  # an opinion word multiplies the odds of its label by e to this power, about 6


class LearntLexicon(nn.Module):
    def __init__(self, words: int, labels: int, width: int) -> None:
        super().__init__()
        self.guess = nn.Linear(width, labels)  # from BERT's vector: an unseen word gets a vote too
        self.own = nn.Parameter(torch.zeros(words, labels))  # a correction for each corpus word
        self.carries = nn.Parameter(torch.zeros(words))  # does a negation reach past this word?

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        """Each word's vote for each label: (batch, N, labels). A negated word votes backwards."""
        ids, rows = batch["ids"], batch["rows"]  # the batch's distinct words, and where each stands
        opinion = self.guess(batch["vectors"]) + F.dropout1d(self.own[ids], 0.3, self.training)
        opinion = (opinion - opinion.mean(-1, keepdim=True))[rows] * (rows >= 0).unsqueeze(-1)
        negates, carries = batch["negates"][rows], (4 * self.carries[ids]).sigmoid()[rows]
        negated = [torch.zeros_like(negates[:, 0])]
        for i in range(rows.shape[1] - 1):
            negated.append(torch.maximum(negates[:, i], carries[:, i] * negated[-1]))
        return opinion * (1 - 2 * torch.stack(negated, 1)).unsqueeze(-1)


def lexicon_loss(model: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """A random half of the votes must give the label, so no word can lean on its neighbours."""
    votes = model(batch)
    heard = torch.rand_like(votes[..., :1]) < 0.5
    error = F.cross_entropy((votes * heard).sum(1), batch["labels"])
    noise = votes.abs().mean(-1).sum(1).mean()  # a small charge keeps plain words silent
    return {"loss": error + 0.01 * noise, "cross-entropy": error}


@dataclass(repr=False)
class LexiconReader:
    """A `LearntLexicon` with all that it needs to read sentences."""

    model: nn.Module
    vocabulary: Vocabulary
    pieces: WordPieces
    table: Tensor  # BERT's vector for each word piece

    def vectors(self, phrases: Sequence[str]) -> Tensor:
        """The mean of each word's or phrase's pieces, at length 1."""
        return F.normalize(self.pieces.mean_vectors(phrases, self.table), dim=-1)

    def encode(self, sentences: Sequence[Words]) -> dict[str, Tensor]:
        numbers: dict[str, int] = {"": 0}
        rows = [[numbers.setdefault(w, len(numbers)) for w in spell_out(s)] for s in sentences]
        return {
            "rows": pad(rows, -1),
            "ids": torch.tensor([self.vocabulary.ids.get(w.lower(), UNKNOWN) for w in numbers]),
            "negates": torch.tensor([float(word in NEGATIONS) for word in numbers]),
            "vectors": 4 * self.vectors(list(numbers)),
        }

    def opinion_words(self, labels: Sequence[str]) -> dict[str, list[str]]:
        """For each label, the corpus words that vote for it clearly, strongest first."""
        words, votes = self._alone()
        lead = votes.max(-1).values - votes.min(-1).values
        bar = min(CLEAR, lead.quantile(0.9).item())  # a small corpus gives small votes
        ranked = [i for i in lead.argsort(descending=True).tolist() if lead[i] >= bar]
        winners = votes.argmax(-1).tolist()
        return {
            name: [words[i] for i in ranked if winners[i] == n] for n, name in enumerate(labels)
        }

    @cached_property
    def examples(self) -> list[str]:
        """For each label, a word whose lead is near 4, as a strong opinion's is."""
        words, votes = self._alone()
        leads = votes - votes.min(-1, keepdim=True).values
        return [words[i] for i in (leads - 4.2).abs().argmin(0).tolist()]

    def _alone(self) -> tuple[list[str], Tensor]:
        words = [word for word in self.vocabulary.words if is_word(word)]
        return words, self.votes([[word] for word in words])[:, 0]  # (words, labels)

    @torch.no_grad()
    def votes(self, sentences: Sequence[Words]) -> Tensor:
        """(sentences, longest, labels), with zeros for the padding."""
        device = next(self.model.parameters()).device
        return self.model({n: t.to(device) for n, t in self.encode(sentences).items()}).cpu()


class GapFiller(nn.Module):
    phrases: Tensor

    def __init__(self, ac_mlm: ACMLM, phrases: Tensor) -> None:
        """`phrases` (extra answers, width) holds a first vector for each answer that BERT lacks."""
        super().__init__()
        self.encoder, self.head = ac_mlm.encoder, ac_mlm.head.predictions
        self.register_buffer("phrases", phrases, persistent=False)
        self.shift = nn.Parameter(torch.zeros(len(phrases), phrases.shape[1] + 1))

    def forward(self, batch: dict[str, Tensor]) -> Tensor:
        """Logits for every gap in the batch: (gaps, BERT's vocabulary + the extra answers)."""
        ids = batch["ids"]
        attributes = batch["labels"].unsqueeze(1).expand_as(ids)
        output = self.encoder(ids, attention_mask=ids != PAD, token_type_ids=attributes)
        h = self.head.transform(output.last_hidden_state[batch["blanks"]])  # (gaps, width)
        vectors = self.phrases + 0.1 * self.shift[:, 1:]  # (extra answers, width)
        bias = 10 * self.shift[:, 0]
        extra = F.linear(h, vectors, bias)  # h @ vectors.T + bias
        return torch.cat([self.head.decoder(h), extra], -1).float()


@dataclass(repr=False)
class GapFillerReader:
    """A `GapFiller` with the names of its answers: sentences with gaps go straight in."""

    model: nn.Module
    pieces: WordPieces
    labels: list[str]
    phrases: list[str]  # the extra answers; the first is NOTHING

    @classmethod
    def from_infiller(cls, start: ACMLMReader, phrases: list[str]) -> "GapFillerReader":
        """A copy of `start`. A phrase begins as the mean of its pieces, and NOTHING as zeros."""
        vectors = start.pieces.mean_vectors(phrases, start.word_table)
        vectors[0] = 0
        network = GapFiller(start.copy().model, vectors).to(hardware.device()).eval()
        return cls(network, start.pieces, start.labels, phrases)

    @cached_property
    def answers(self) -> list[str]:
        return self.pieces.names + self.phrases

    @cached_property
    def allowed(self) -> Tensor:
        return torch.cat([self.pieces.fillers, torch.ones(len(self.phrases), dtype=torch.bool)])

    def encode(self, sentences: Sequence[Words], labels: Sequence[str]) -> dict[str, Tensor]:
        gaps = [[i for i, word in enumerate(words) if word == GAP] for words in sentences]
        return self.pieces.encode(sentences, gaps, label_ids(self.labels, labels), True)

    @torch.no_grad()
    def fill(
        self, questions: Sequence[tuple[Words, int]], labels: Sequence[str], k: int
    ) -> list[dict[str, float]]:
        """The `k` likeliest answers and NOTHING, with their log-probabilities.

        A question is a sentence with gaps, and the number of the one that is meant, from 0.
        """
        sentences, gaps = [words for words, _ in questions], [gap for _, gap in questions]
        result: list[dict[str, float]] = [{} for _ in sentences]
        lengths = list(map(self.pieces.length, sentences))
        for rows in batches_by_length(lengths, 64, "Filling", tight=True):
            batch = self.encode([sentences[i] for i in rows], [labels[i] for i in rows])
            meant = torch.tensor([gaps[i] + 1 for i in rows]).unsqueeze(1)
            batch["blanks"] &= batch["blanks"].cumsum(1) == meant
            with hardware.autocast():
                logits = self.model(hardware.to_device(batch))
            logs = logits.cpu().log_softmax(-1).masked_fill(~self.allowed, -torch.inf)
            best, empty = logs.topk(k), logs[:, len(self.pieces)].tolist()
            for n, row in enumerate(rows):
                names = [self.answers[i] for i in best.indices[n].tolist()]
                result[row] = dict(zip(names, best.values[n].tolist(), strict=True))
                result[row][NOTHING] = empty[n]
        return result


class Critic(nn.Module):
    def __init__(self, ac_mlm: ACMLM, labels: int) -> None:
        super().__init__()
        self.encoder = ac_mlm.encoder
        self.output = nn.Linear(self.encoder.config.hidden_size, labels + 1)

    def forward(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """Label logits (batch, labels), and the logit that the sentence is undamaged (batch)."""
        real = (ids != PAD).unsqueeze(-1)
        states = self.encoder(ids, attention_mask=real.squeeze(-1)).last_hidden_state
        logits = self.output((states * real).sum(1) / real.sum(1)).float()
        return logits[:, :-1], logits[:, -1]


def critic_loss(model: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """Learn the label from the undamaged sentences, and soundness from all of them."""
    logits, sound = model(batch["ids"])
    errors = F.cross_entropy(logits, batch["labels"], reduction="none")
    label = (errors * batch["sound"]).sum() / batch["sound"].sum().clamp_min(1)
    soundness = F.binary_cross_entropy_with_logits(sound, batch["sound"])
    return {"loss": label + soundness, "label": label, "soundness": soundness}


@dataclass(repr=False)
class CriticReader:
    """A `Critic` with its word pieces and label names: sentences go straight in."""

    model: nn.Module
    pieces: WordPieces
    labels: list[str]

    @classmethod
    def from_infiller(cls, start: ACMLMReader) -> "CriticReader":
        network = Critic(start.copy().model, len(start.labels)).to(hardware.device()).eval()
        return cls(network, start.pieces, start.labels)

    def encode(self, sentences: Sequence[Words]) -> Tensor:
        return self.pieces.encode(sentences, [[]] * len(sentences), [0] * len(sentences))["ids"]

    @torch.no_grad()
    def read(self, sentences: Sequence[Words]) -> tuple[Tensor, Tensor]:
        """Log-probabilities of each label (sentences, labels), and the logit of soundness."""
        unknown = [self.pieces.tokenizer.unk_token_id]  # an emoji would pass for damage
        sentences = [[w for w in words if self.pieces.of(w) != unknown] for words in sentences]
        labels, sound = torch.zeros(len(sentences), len(self.labels)), torch.zeros(len(sentences))
        lengths = list(map(self.pieces.length, sentences))
        for rows in batches_by_length(lengths, 64, "Reading", tight=True):
            ids = self.encode([sentences[i] for i in rows]).to(hardware.device())
            with hardware.autocast():
                logits, soundness = self.model(ids)
            labels[rows], sound[rows] = logits.log_softmax(-1).cpu(), soundness.cpu()
        return labels, sound


EDGE, RARE = "<edge>", "<rare>"  # either end of a sentence; any word outside the vocabulary


def count_pairs(sentences: Iterable[Words], known: Container[str]) -> Counter[tuple[str, str]]:
    marked = ([EDGE, *(w if w in known else RARE for w in words), EDGE] for words in sentences)
    return Counter(pair for words in marked for pair in pairwise(words))


class WordPairs:
    def __init__(self, counts: Mapping[tuple[str, str], int], discount: float = 0.8) -> None:
        self.counts, self.discount = counts, discount
        self.seen: Counter[str] = Counter()
        for (left, _), count in counts.items():
            self.seen[left] += count
        self.leads = Counter(left for left, _ in counts)  # how many different words follow it
        self.follows = Counter(right for _, right in counts)  # how many different words it follows
        self._surprise = lru_cache(100_000)(lambda pair: -math.log(self.probability(*pair)))

    def probability(self, left: str, right: str) -> float:
        """Each pair gives up a little of its count, to be shared among words that go anywhere."""
        anywhere = max(1, self.follows[right]) / len(self.counts)
        if left not in self.seen:
            return anywhere
        own = max(0, self.counts.get((left, right), 0) - self.discount)
        return (own + self.discount * self.leads[left] * anywhere) / self.seen[left]

    def surprises(self, words: Words) -> list[float]:
        """-log p(word | the word before it), for each word and for the sentence's end."""
        marked = [EDGE, *(word if word in self.seen else RARE for word in words), EDGE]
        return [self._surprise(pair) for pair in pairwise(marked)]
