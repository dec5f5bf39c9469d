"""A lexicon learnt from labelled sentences: each word's opinion, and the reach of a negation."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from sentx_utils.data.vocabulary import UNKNOWN, Vocabulary, pad
from sentx_utils.data.word_pieces import WordPieces
from sentx_utils.text import Words, is_word, spell_out

CLEAR = 1.8  # an opinion word multiplies the odds of its label by e to this power, about 6
NEGATIONS = frozenset({"not", "no", "never", "nothing", "without", "hardly", "neither", "nor"})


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
