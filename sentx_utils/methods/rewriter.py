"""The rewriter: check a sentence, rewrite it, check the rewrite, and try again if in doubt.

In order: what it is asked, the network, its batches and loss, decoding, the method, and its folder.
"""

import math
import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import asdict, dataclass, replace
from difflib import SequenceMatcher
from itertools import islice
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import (
    AutoTokenizer,
    BartForConditionalGeneration,
    DynamicCache,
    EncoderDecoderCache,
)

from sentx_utils.data import SHIPPED
from sentx_utils.data.corpora import LABELS
from sentx_utils.data.hub import pretrained, revision_of
from sentx_utils.errors import require_choice
from sentx_utils.methods import english_sentences, everyday_words
from sentx_utils.methods.mask_and_infill import Adapter, merge_adapters, rank_of
from sentx_utils.profiles import BART_BASE
from sentx_utils.text import APOSTROPHES, NEGATIONS, PLACEHOLDER, Token, Words, detokenize, is_word
from sentx_utils.text.rewrites import RUNNERS_UP, Rewrite, Version, assemble
from sentx_utils.text.sentences import Span
from sentx_utils.training import batches_by_length, folders, hardware
from sentx_utils.training.folders import trainable


def opposite(label: str) -> str:
    return {"negative": "positive", "positive": "negative"}[label]


@dataclass(frozen=True)
class Request:
    text: str
    to: str
    about: str = ""

    @property
    def instruction(self) -> str:
        return f"{self.to} about {self.about}" if self.about else self.to


@dataclass(frozen=True)
class Example:
    request: Request
    wrong: bool  # some opinion in the text still lacks the target
    answer: str = ""  # its rewrite; with none, only the checker learns
    broken: bool = False  # the text is ungrammatical, or makes no sense


PADDING, END = 1, 2  # BART's numbers for <pad> and </s>


class CheckedBart(nn.Module):
    def __init__(self, bart: BartForConditionalGeneration) -> None:
        super().__init__()
        self.bart = bart
        self.checker = nn.Linear(bart.config.d_model, 2)  # leans the wrong way? is broken?
        nn.init.zeros_(self.checker.weight)
        nn.init.constant_(self.checker.bias, -3.0)  # so that 20 pieces start at even odds

    def read(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's states, and the checker's two logits for each sentence."""
        real = ids != PADDING  # (batch, pieces)
        states = self.bart.model.encoder(ids, attention_mask=real).last_hidden_state
        by_piece = self.checker(states).float()  # (batch, pieces, 768) -> (batch, pieces, 2)
        by_piece = by_piece.masked_fill(~real.unsqueeze(2), -torch.inf)
        return states, by_piece.logsumexp(1)  # a soft maximum: one bad piece is enough

    def write(self, ids: Tensor, states: Tensor, so_far: Tensor) -> Tensor:
        """After each piece of `so_far`, logits for the next: (batch, written, vocabulary)."""
        output = self.bart.model.decoder(
            so_far,
            encoder_hidden_states=states,
            encoder_attention_mask=ids != PADDING,
            use_cache=False,
        )
        return self.bart.lm_head(output.last_hidden_state).float()


def add_lora(model: CheckedBart, rank: int) -> None:
    """Freeze BART, and give LoRA to each linear layer but the one that scores the vocabulary."""
    model.bart.requires_grad_(False)
    for module in list(model.bart.model.modules()):
        for name, child in module.named_children():
            if isinstance(child, nn.Linear):
                setattr(module, name, Adapter(child, rank))


def new_network(name: str, rank: int) -> CheckedBart:
    """A pretrained BART with an untrained checker, LoRA, and no dropout."""
    bart = pretrained(BartForConditionalGeneration, name).float()
    for module in bart.modules():
        for rate in ("dropout", "activation_dropout"):
            if isinstance(getattr(module, rate, None), float):
                setattr(module, rate, 0.0)
    model = CheckedBart(bart)
    add_lora(model, rank)
    return model.eval()


def make_batch(tokenizer: Any, examples: Sequence[Example]) -> dict[str, Tensor]:
    sentences = [example.request.text for example in examples]
    instructions = [example.request.instruction for example in examples]
    ids = tokenizer(sentences, instructions, padding=True, return_tensors="pt").input_ids
    answers = [example.answer for example in examples]
    answer_ids = tokenizer(answers, padding=True, return_tensors="pt").input_ids
    start = torch.full((len(examples), 1), END)  # BART's decoder starts from </s>
    verdicts = [[example.wrong, example.broken] for example in examples]
    return {
        "ids": ids,  # (batch, pieces)
        "verdicts": torch.tensor(verdicts, dtype=torch.float),  # (batch, 2)
        "answered": torch.tensor([answer != "" for answer in answers]),  # (batch,)
        "so_far": torch.cat([start, answer_ids[:, :-1]], dim=1),  # the answer, one place late
        "answers": answer_ids,  # (batch, written)
    }


def rewriting_loss(model: CheckedBart, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """The checker learns from every row, and the decoder from the rows that have an answer."""
    states, verdicts = model.read(batch["ids"])
    checking = F.binary_cross_entropy_with_logits(verdicts, batch["verdicts"])

    rows = batch["answered"]
    writing = torch.zeros_like(checking)
    if rows.any():
        logits = model.write(batch["ids"][rows], states[rows], batch["so_far"][rows])
        answers = batch["answers"][rows]
        writing = F.cross_entropy(logits.flatten(0, 1), answers.flatten(), ignore_index=PADDING)
    return {"loss": writing + checking, "writing": writing, "checking": checking}


_LONGER = 10  # pieces by which a rewrite may outgrow its input


def beam_search(
    bart: BartForConditionalGeneration, ids: Tensor, states: Tensor, beams: int, blocked: Tensor
) -> list[list[tuple[list[int], float]]]:
    """For each row of `ids`, its `beams` likeliest (pieces, log-probability), best first.

    One beam is greedy decoding. `blocked`, (batch, vocabulary), marks what may not be written.
    """
    device, most = ids.device, (ids != PADDING).sum(1) + _LONGER
    live = torch.arange(len(ids), device=device)  # the sentences that are still being written
    written = torch.full((len(ids), 1, 1), END, device=device)  # (live, beams, so far)
    scores = torch.zeros(len(ids), 1, device=device)  # (live, beams); at first there is one beam
    ended = torch.zeros_like(scores, dtype=torch.bool)
    found, blocks = {}, bool(blocked.any())
    cache = EncoderDecoderCache(DynamicCache(), DynamicCache())
    while len(live):
        rows = live.repeat_interleave(scores.shape[1])
        last, real = written[:, :, -1].reshape(-1, 1), ids[rows] != PADDING
        # By position: the cache's keyword differs between versions of transformers.
        output = bart.model.decoder(last, None, states[rows], real, cache, use_cache=True)
        logits = bart.lm_head(output.last_hidden_state[:, 0]).float()
        if blocks:
            logits = logits.masked_fill(blocked[rows], -torch.inf)
        steps, pieces = logits.log_softmax(1).view(*scores.shape, -1).topk(beams)
        # A beam that has ended goes on in one way only: with padding, at no cost.
        pieces = pieces.masked_fill(ended[..., None], PADDING)
        steps = steps.masked_fill(ended[..., None], -torch.inf)
        steps[..., 0] = steps[..., 0].masked_fill(ended, 0.0)
        width = scores.shape[1]
        scores, best = (scores[..., None] + steps).flatten(1).topk(beams)
        pieces, parents = pieces.flatten(1).gather(1, best), best // beams
        parents = parents + width * torch.arange(len(live), device=device)[:, None]
        written = torch.cat([written.flatten(0, 1)[parents], pieces[..., None]], dim=2)

        ended = (pieces == END) | (pieces == PADDING)
        done = ended.all(1) | (written.shape[2] > most[live])
        finished = [t[done].tolist() for t in (live, written, scores)]
        for row, own, logs in zip(*finished, strict=True):
            found[row] = list(zip(own, logs, strict=True))
        live, written, scores, ended = (t[~done] for t in (live, written, scores, ended))
        if beams > 1 or done.any():
            cache.reorder_cache(parents[~done].flatten())
    return [found[row] for row in range(len(ids))]


_PIECE = re.compile(r"n't|'(?:s|m|d|re|ve|ll)\b|\w+(?:-\w+)*|\S")


def _pieces(text: str) -> Words:
    plain = PLACEHOLDER.sub("5", text).lower().translate(APOSTROPHES)
    return _PIECE.findall(plain.replace("n't", " n't "))


def as_words(text: str, source: Words, locked: Collection[int] = ()) -> Words:
    """`text`, with the source's own word wherever it kept one.

    An edit is dropped if it touches a `locked` word, part of a word, or anything but English.
    """
    owners = [i for i, word in enumerate(source) for _ in _pieces(word) or [""]]
    old = [piece for word in source for piece in _pieces(word) or [""]]
    new, words = _pieces(text), []

    def inside(at: int) -> bool:
        return 0 < at < len(old) and owners[at - 1] == owners[at]

    for kind, i, j, k, m in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        barred = any(owner in locked for owner in owners[i:j]) or inside(i) or inside(j)
        foreign = not "".join(old[i:j] + new[k:m]).isascii()
        if kind == "equal" or barred or foreign:
            words += [source[owners[at]] for at in range(i, j) if not inside(at)]
        else:
            words += new[k:m]
    return words


_MOST_PIECES = 256
_ROWS = 64  # that are decoded together
_TINY = 1e-4
_HESITATION = 0.03  # the confidence lost for each nat by which the decoder finds a rewrite unlikely


@dataclass(frozen=True)
class Settings:
    """Chosen on the dev part of the real-text benchmark."""

    strength: float = 1.0  # multiplies the odds that an opinion leans the wrong way
    sure: float = 0.75  # the confidence at which a first rewrite stands
    beams: int = 4  # for a second try; 1 for none
    likelihood: float = 0.25  # the weight of the decoder's log-probability, beside the checker's


@dataclass(frozen=True)
class Task:
    words: Words
    to: str
    about: str = ""
    locked: Collection[int] = ()  # the words that must stay

    def request(self, words: Words | None = None) -> Request:
        return Request(detokenize(self.words if words is None else words), self.to, self.about)


@dataclass(frozen=True)
class Candidate:
    words: Words
    wrong: float  # the checker's two probabilities
    broken: float = 0.0
    log_p: float = 0.0  # the decoder's

    @property
    def confidence(self) -> float:
        return (1 - self.wrong) * (1 - self.broken) * math.exp(_HESITATION * self.log_p)


@dataclass(repr=False)
class Rewriter:
    """The method. `check` and `write` run the network, and `best` decides when to do which."""

    model: CheckedBart
    tokenizer: Any
    settings: Settings = Settings()

    @property
    def labels(self) -> list[str]:
        return list(LABELS)

    def using(self, **settings: float) -> "Rewriter":
        """The same model, with some settings changed."""
        return replace(self, settings=replace(self.settings, **settings))  # type: ignore[arg-type]

    def _in_batches(
        self,
        requests: Sequence[Request],
        size: int,
        work: Callable[[Tensor, list[int]], list[Any]],
        tight: bool = False,
    ) -> list[Any]:
        cut = {"truncation": True, "max_length": _MOST_PIECES}
        pieces = [self.tokenizer(r.text, r.instruction, **cut).input_ids for r in requests]
        found: dict[int, Any] = {}
        for rows in batches_by_length(list(map(len, pieces)), size, "Rewriter", tight):
            ids = self.tokenizer.pad({"input_ids": [pieces[i] for i in rows]}, return_tensors="pt")
            with torch.no_grad(), hardware.autocast():
                found.update(
                    zip(rows, work(ids.input_ids.to(hardware.device()), rows), strict=True)
                )
        return [found[row] for row in range(len(requests))]

    def check(self, requests: Sequence[Request]) -> list[tuple[float, float]]:
        """The probabilities that an opinion leans the wrong way, and that the text is broken."""
        return self._in_batches(
            requests, _ROWS, lambda ids, _: self.model.read(ids)[1].sigmoid().tolist(), tight=True
        )

    def write(
        self, requests: Sequence[Request], beams: int = 1, banned: Sequence[Collection[str]] = ()
    ) -> list[dict[str, float]]:
        """For each request, {a rewrite: its log-probability}. None starts a `banned` word."""

        def work(ids: Tensor, rows: list[int]) -> list[dict[str, float]]:
            blocked = torch.zeros(len(rows), self.model.bart.config.vocab_size, dtype=torch.bool)
            for n, row in enumerate(rows):
                for word in banned[row] if banned else ():
                    forms = [word, f" {word}", word.capitalize()]
                    firsts = self.tokenizer(forms, add_special_tokens=False).input_ids
                    blocked[n, [pieces[0] for pieces in firsts]] = True
            states, _ = self.model.read(ids)
            found = beam_search(self.model.bart, ids, states, beams, blocked.to(ids.device))
            return [
                {self.tokenizer.decode(own, skip_special_tokens=True): log_p for own, log_p in row}
                for row in found
            ]

        return self._in_batches(requests, max(1, _ROWS // beams), work)

    def leanings(self, sentences: Sequence[Words], about: str = "") -> list[float]:
        """From -1, for a sentence with only negative opinions, to 1. A fact is near 0."""
        to_negative, to_positive = (
            self.check([Request(detokenize(words), to, about) for words in sentences])
            for to in LABELS
        )
        return [n[0] - p[0] for n, p in zip(to_negative, to_positive, strict=True)]

    def predict(self, sentences: Sequence[Words]) -> list[str]:
        return [LABELS[leaning > 0] for leaning in self.leanings(sentences)]

    def opposites(self, texts: Sequence[str], about: str = "") -> list[str]:
        """For each raw text, the label that its sentences, taken together, lean away from."""
        split = english_sentences(texts, quiet=True)
        sentences = [[token.word for token in tokens] for group in split for tokens in group]
        leanings = iter(self.leanings(sentences, about))
        return [LABELS[sum(next(leanings) for _ in group) <= 0] for group in split]

    def score(self, candidate: Candidate) -> float:
        flipped = self.settings.strength * math.log(1 - candidate.wrong + _TINY)
        sound = math.log(1 - candidate.broken + _TINY)
        return flipped + sound + self.settings.likelihood * candidate.log_p

    def _needs_an_edit(self, candidate: Candidate) -> bool:
        return self.settings.strength**2 * candidate.wrong > 1 - candidate.wrong

    def _propose(
        self,
        tasks: Sequence[Task],
        starts: Sequence[Candidate],
        beams: int = 1,
        banned: Sequence[Collection[str]] = (),
    ) -> list[list[Candidate]]:
        """For each task, checked rewrites of its start. None is the source, and none is empty."""
        pairs = list(zip(tasks, starts, strict=True))
        written = self.write([t.request(s.words) for t, s in pairs], beams, banned)
        found: list[tuple[int, Words, float]] = []
        for n, ((task, start), texts) in enumerate(zip(pairs, written, strict=True)):
            seen = [task.words, start.words]
            for text, log_p in texts.items():
                words = as_words(text, task.words, task.locked)
                if words not in seen and any(map(is_word, words)):
                    seen.append(words)
                    found.append((n, words, start.log_p + log_p))
        verdicts = self.check([tasks[n].request(words) for n, words, _ in found])
        candidates: list[list[Candidate]] = [[] for _ in tasks]
        for (n, words, log_p), (wrong, broken) in zip(found, verdicts, strict=True):
            candidates[n].append(Candidate(words, wrong, broken, log_p))
        return candidates

    def best(self, tasks: Sequence[Task]) -> list[Candidate]:
        """Each task's rewrite; or its source, where no opinion leans the wrong way."""
        verdicts = self.check([task.request() for task in tasks])
        sources = [Candidate(t.words, wrong) for t, (wrong, _) in zip(tasks, verdicts, strict=True)]
        found: dict[int, list[Candidate]] = {
            i: [] for i, source in enumerate(sources) if self._needs_an_edit(source)
        }

        def leader(i: int) -> Candidate:
            return max(found.get(i, []), key=self.score, default=sources[i])

        def attempt(starts: dict[int, Candidate], beams: int) -> None:
            proposed = self._propose([tasks[i] for i in starts], list(starts.values()), beams)
            for i, candidates in zip(starts, proposed, strict=True):
                found[i] += candidates

        attempt({i: sources[i] for i in found}, beams=1)
        if self.settings.beams > 1:
            doubted = [
                i for i in found if not found[i] or leader(i).confidence < self.settings.sure
            ]
            attempt({i: sources[i] for i in doubted}, self.settings.beams)
            halves = [i for i in doubted if found[i] and self._needs_an_edit(leader(i))]
            attempt({i: leader(i) for i in halves}, beams=2)  # rewrite the rewrite
        return [leader(i) for i in range(len(tasks))]

    def others(
        self, tasks: Sequence[Task], chosen: Sequence[Candidate], count: int
    ) -> list[list[Candidate]]:
        """Up to `count` more rewrites of each. None may use the new words of an earlier one."""
        found = [[candidate] for candidate in chosen]
        rows = [i for i, task in enumerate(tasks) if chosen[i].words != task.words]
        for _ in range(count):
            banned = [_new_words(tasks[i], found[i]) for i in rows]
            starts = [Candidate(tasks[i].words, wrong=1.0) for i in rows]
            proposed = self._propose([tasks[i] for i in rows], starts, 3, banned)
            for i, candidates in zip(list(rows), proposed, strict=True):
                earlier = [candidate.words for candidate in found[i]]
                if fresh := [one for one in candidates if one.words not in earlier]:
                    found[i].append(max(fresh, key=self.score))
                else:
                    rows.remove(i)
        return [candidates[1:] for candidates in found]

    def __call__(
        self, sentences: Sequence[Words], labels: Sequence[str], targets: Sequence[str]
    ) -> list[Words]:
        tasks = [Task(words, to) for words, to in zip(sentences, targets, strict=True)]
        return [candidate.words for candidate in self.best(tasks)]


def _new_words(task: Task, candidates: Sequence[Candidate]) -> set[str]:
    """The words that carry these rewrites. Small words, which any rewrite may need, do not."""
    new = {word for candidate in candidates for word in candidate.words} - set(task.words)
    new = {word for word in new if is_word(word) and word != "n't"}
    return {word for word in new if len(word) > 2} - NEGATIONS - {"and", "but", "the"} or new


def _task(tokens: Sequence[Token], to: str, about: str) -> Task:
    locked = {i for i, token in enumerate(tokens) if token.kind}
    return Task([token.word for token in tokens], to, about, locked)


def explain_with(
    rewriter: Rewriter,
    texts: Sequence[str],
    to: str,
    *,
    keep: Sequence[str | Span] = (),
    about: str = "",
    alternatives: int = RUNNERS_UP,
) -> list[Rewrite]:
    """Rewrite each sentence in which an opinion, or one `about` a subject, lacks the label `to`."""
    require_choice("label", to, rewriter.labels)
    split = english_sentences(texts, keep=keep)
    tasks = [_task(tokens, to, about) for group in split for tokens in group]
    best = rewriter.best(tasks)
    versions = [
        [Version(one.words, one.confidence, behind) for behind, one in enumerate([first, *rest])]
        for first, rest in zip(best, rewriter.others(tasks, best, alternatives), strict=True)
    ]
    in_order = iter(versions)
    found = [
        assemble(text, group, list(islice(in_order, len(group))), everyday_words(), alternatives)
        for text, group in zip(texts, split, strict=True)
    ]

    # A text that needed no edit has the target only if some sentence of it already did.
    quiet = [(n, tokens) for n, group in enumerate(split) if not found[n].edits for tokens in group]
    verdicts = rewriter.check([_task(t, opposite(to), about).request() for _, t in quiet])
    leans: dict[int, float] = {}
    for (n, _), (already, _broken) in zip(quiet, verdicts, strict=True):
        leans[n] = max(already, leans.get(n, 0.0))
    return [
        replace(one, confidence=one.confidence * leans.get(n, 1.0)) for n, one in enumerate(found)
    ]


SHIPPED_REWRITER = SHIPPED / "rewriter"
_KIND, _TITLE = "rewriter", "rewriter model"


def save_rewriter(folder: Path, rewriter: Rewriter) -> None:
    """Write a new folder, in half precision. It holds only the weights that train."""
    info = {
        "labels": rewriter.labels,
        "bart": BART_BASE,
        "bart_revision": revision_of(BART_BASE),
        "adapter_rank": rank_of(rewriter.model),
        "settings": asdict(rewriter.settings),
    }
    folders.write_model(folder, _KIND, info, trainable(rewriter.model))


def load_rewriter(folder: Path = SHIPPED_REWRITER, to_train: bool = False) -> Rewriter:
    """Unless it is `to_train`, LoRA is folded into BART, in this machine's precision."""
    with folders.reading_model(folder, _KIND, _TITLE) as artifact:
        name, rank = artifact.info["bart"], artifact.info["adapter_rank"]
        settings = Settings(**artifact.info["settings"])
    model = new_network(name, rank).to(hardware.device())
    folders.compare_revisions(artifact.info, "bart")
    with folders.taking_parts(folder, _TITLE):
        for part, weight in trainable(model).items():
            weight.data.copy_(artifact.tensors[part].reshape(weight.shape))
    if not to_train:
        merge_adapters(model)
        model.to(hardware.dtype())
    return Rewriter(model, pretrained(AutoTokenizer, name), settings)
