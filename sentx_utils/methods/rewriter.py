"""The rewriter: check a review, rewrite it, check the rewrite, and try again if in doubt.

In order: what it is asked, the network, its batches and loss, decoding, the method, and its folder.
"""

import math
import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from difflib import SequenceMatcher
from itertools import islice
from operator import mul
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, BartForConditionalGeneration

from sentx_utils.data import SHIPPED
from sentx_utils.data.corpora import LABELS
from sentx_utils.data.hub import pretrained, revision_of
from sentx_utils.data.progress import Progress, quietly
from sentx_utils.errors import SentxError, require_choice
from sentx_utils.methods import english_sentences, everyday_words, on_raw_text
from sentx_utils.methods.mask_and_infill import Adapter, merge_adapters, rank_of
from sentx_utils.text import NEGATIONS, Words, detokenize, is_word, normalize
from sentx_utils.text.passages import Passage, passages
from sentx_utils.text.rewrites import Change, Option, Rewrite, combine
from sentx_utils.text.sentences import Span, kept_places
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


BEGIN, PADDING, END = 0, 1, 2  # BART's numbers for <s>, <pad> and </s>


class CheckedBart(nn.Module):
    def __init__(self, bart: BartForConditionalGeneration) -> None:
        super().__init__()
        self.bart = bart
        self.checker = nn.Linear(bart.config.d_model, 2)  # leans the wrong way? is broken?
        nn.init.zeros_(self.checker.weight)
        nn.init.constant_(self.checker.bias, -3.0)  # so that 20 pieces start at even odds

    def read(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """The encoder's states, and the checker's two logits for each piece."""
        real = ids != PADDING  # (batch, pieces)
        states = self.bart.model.encoder(ids, attention_mask=real).last_hidden_state
        return states, self.checker(states).float()  # (batch, pieces, 768), (batch, pieces, 2)

    def write(self, ids: Tensor, states: Tensor, so_far: Tensor) -> Tensor:
        """After each piece of `so_far`, logits for the next: (batch, written, vocabulary)."""
        output = self.bart.model.decoder(
            so_far,
            encoder_hidden_states=states,
            encoder_attention_mask=ids != PADDING,
            use_cache=False,
        )
        return self.bart.lm_head(output.last_hidden_state).float()


def pooled(by_piece: Tensor, counted: Tensor) -> Tensor:
    """The checker's two logits for each text, from those of its pieces that are `counted`."""
    by_piece = by_piece.masked_fill(~counted.unsqueeze(2), -torch.inf)
    return by_piece.logsumexp(1)  # a soft maximum: one bad piece is enough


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


def edit_marks(old: list[int], new: list[int]) -> tuple[Tensor, Tensor]:
    """1 at each piece of `old` that an edit touches, and at each piece of `new` that starts one."""
    touched, starts = torch.zeros(len(old)), torch.zeros(len(new))
    for kind, i, j, k, _ in SequenceMatcher(None, old, new, autojunk=False).get_opcodes():
        if kind != "equal":
            touched[i : max(j, i + 1)] = 1  # an insertion touches the piece after it
            starts[k : k + 1] = 1
    return touched, starts


def make_batch(tokenizer: Any, examples: Sequence[Example]) -> dict[str, Tensor]:
    texts = [example.request.text for example in examples]
    instructions = [example.request.instruction for example in examples]
    ids = tokenizer(texts, instructions, padding=True, return_tensors="pt").input_ids
    answers = [example.answer for example in examples]
    answer_ids = tokenizer(answers, padding=True, return_tensors="pt").input_ids
    start = torch.full((len(examples), 1), END)  # BART's decoder starts from </s>
    touched, starts = torch.zeros(ids.shape), torch.zeros(answer_ids.shape)
    for row, (text, answer) in enumerate(zip(texts, answers, strict=True)):
        if answer:
            old, new = tokenizer([text, answer]).input_ids
            touched[row, : len(old)], starts[row, : len(new)] = edit_marks(old, new)
    so_far = torch.cat([start, answer_ids[:, :-1]], dim=1)
    answer_ids[:, 0] = PADDING  # <s> is always given, so it need not be learnt
    verdicts = [[example.wrong, example.broken] for example in examples]
    return {
        "ids": ids,  # (batch, pieces)
        "touched": touched,  # (batch, pieces)
        "verdicts": torch.tensor(verdicts, dtype=torch.float),  # (batch, 2)
        "answered": torch.tensor([answer != "" for answer in answers]),  # (batch,)
        "so_far": so_far,  # the answer, one place late
        "answers": answer_ids,  # (batch, written)
        "starts": starts,  # (batch, written)
    }


def writing_loss(logits: Tensor, answers: Tensor, starts: Tensor) -> Tensor:
    """A weighted mean of cross-entropies, in which a piece that starts an edit counts twice."""
    losses = F.cross_entropy(logits.flatten(0, 1), answers.flatten(), reduction="none")
    weights = ((1 + starts) * (answers != PADDING)).flatten()
    return (weights * losses).sum() / weights.sum()


def rewriting_loss(model: CheckedBart, batch: dict[str, Tensor]) -> dict[str, Tensor]:
    """The checker learns from every row. A row with an answer also teaches where, and what."""
    real, rows = batch["ids"] != PADDING, batch["answered"]
    states, by_piece = model.read(batch["ids"])
    checking = F.binary_cross_entropy_with_logits(pooled(by_piece, real), batch["verdicts"])

    writing = marking = torch.zeros_like(checking)
    if rows.any():
        known = real & rows.unsqueeze(1)
        wrong = by_piece[..., 0]
        marking = F.binary_cross_entropy_with_logits(wrong[known], batch["touched"][known])
        logits = model.write(batch["ids"][rows], states[rows], batch["so_far"][rows])
        writing = writing_loss(logits, batch["answers"][rows], batch["starts"][rows])
    loss = writing + marking + checking / 4  # one verdict a row is a far noisier lesson
    return {"loss": loss, "writing": writing, "checking": checking}


class _Decoder:
    """BART's decoder with its keys and values kept, for rows that have reached different places.

    The library's own cache moves all rows on together, which would waste most of a draft.
    """

    def __init__(self, bart: Any, ids: Tensor, states: Tensor, longest: int) -> None:
        self.net, self.head = bart.model.decoder, bart.lm_head
        self.heads = bart.config.decoder_attention_heads
        self.real = [(ids != PADDING)[:, None, None]]
        across = [layer.encoder_attn for layer in self.net.layers]
        self.read = [[self._split(f(states)) for f in (one.k_proj, one.v_proj)] for one in across]
        shape = (len(ids), self.heads, longest, states.shape[2] // self.heads)
        self.own = [[self.read[0][0].new_zeros(shape) for _ in "kv"] for _ in across]

    def _split(self, x: Tensor) -> Tensor:
        return x.unflatten(2, (self.heads, -1)).transpose(1, 2)  # (rows, heads, pieces, 64)

    def _attend(self, part: Any, x: Tensor, memory: list[Tensor], seen: Tensor) -> Tensor:
        keys, values = (tensor[:, :, : seen.shape[3]] for tensor in memory)
        mixed = F.scaled_dot_product_attention(self._split(part.q_proj(x)), keys, values, seen)
        return part.out_proj(mixed.transpose(1, 2).flatten(2))

    def step(self, pieces: Tensor, places: Tensor) -> Tensor:
        """Logits for what follows each of `pieces`, (rows, drafted), which stand at `places`."""
        x = self.net.embed_tokens(pieces) + self.net.embed_positions.weight[places + 2]
        x = self.net.layernorm_embedding(x)
        earlier = torch.arange(int(places.max()) + 1, device=x.device) <= places[:, None, :, None]
        rows = torch.arange(len(x), device=x.device)[:, None]
        for layer, own, read in zip(self.net.layers, self.own, self.read, strict=True):
            for kept, f in zip(own, (layer.self_attn.k_proj, layer.self_attn.v_proj), strict=True):
                # It overwrites what a refused draft left. `scatter_` would copy all of it in bf16.
                kept[rows, :, places] = f(x).unflatten(2, (self.heads, -1))
            x = layer.self_attn_layer_norm(x + self._attend(layer.self_attn, x, own, earlier))
            x = x + self._attend(layer.encoder_attn, x, read, *self.real)
            x = layer.encoder_attn_layer_norm(x)
            x = layer.final_layer_norm(x + layer.fc2(layer.activation_fn(layer.fc1(x))))
        return self.head(x).float()

    def drop(self, row: int) -> None:
        """The last row takes this one's place, so that no other is copied."""
        for tensors in (self.real, *self.read, *self.own):
            for n, tensor in enumerate(tensors):
                tensor[row], tensors[n] = tensor[-1], tensor[:-1]


def _place_after(source: list[int], written: list[int], at: int) -> int:
    """Where to copy from next, when the last piece written was not `source[at]`."""
    for size, reach in ((3, 60), (2, 20), (1, 6)):
        near = range(max(size, at - reach), min(len(source), at + reach + 1))
        if found := [end for end in near if source[end - size : end] == written[-size:]]:
            return min(found, key=lambda end: abs(end - at - 1))
    return min(at + 1, len(source) - 1)


DRAFTED = 6  # a CPU takes about as long over this many pieces at once as over one
_STUTTER = 3.0


def decode(
    bart: Any, ids: Tensor, states: Tensor, pushes: Tensor, blocked: Tensor, drafted: int = DRAFTED
) -> list[tuple[list[int], float]]:
    """Greedy decoding: (pieces, their log-probability) for each row of `ids`.

    Most of a rewrite is a copy, so the source's next pieces are a draft, which one pass verifies.
    `pushes`, (batch, pieces), comes off the logit of going on copying with that piece. `blocked`,
    (batch, vocabulary), marks what may not be written.
    """
    sources = [row[: row.index(END) + 1] for row in ids.tolist()]
    limits = [len(source) * 3 // 2 + 10 for source in sources]
    decoder, blocks = _Decoder(bart, ids, states, max(limits) + drafted), bool(blocked.any())
    written, at, log_p = [[END, BEGIN] for _ in sources], [1] * len(ids), [0.0] * len(ids)
    decoder.step(ids.new_full((len(ids), 1), END), ids.new_zeros(len(ids), 1))
    live, pushed, steers = list(range(len(ids))), pushes.tolist(), bool((pushes > 0).any())
    while live:
        size = max(1, drafted // len(live))
        drafts = [(sources[r][at[r] :] + [PADDING] * size)[:size] for r in live]
        fed = [[written[r][-1], *draft[:-1]] for r, draft in zip(live, drafts, strict=True)]
        places = [[len(written[r]) - 1 + n for n in range(size)] for r in live]
        logs = decoder.step(ids.new_tensor(fed), ids.new_tensor(places)).log_softmax(2)

        costs = logs.new_tensor([(pushed[r][at[r] :] + [0.0] * size)[:size] for r in live])
        copying = [written[r][-1] == sources[r][at[r] - 1] for r in live]
        costs[:, 0] *= logs.new_tensor(copying)  # inside an edit, the next piece is only a guess
        steered = logs.scatter_add(2, ids.new_tensor(drafts)[..., None], -costs[..., None])
        if steers:  # and no stutter, as in "clean and clean", unless the source has it
            before = [[*written[r][-2:][:1], *own[:-1]] for r, own in zip(live, fed, strict=True)]
            repeats = ids.new_tensor(before)[..., None]
            new = repeats != ids.new_tensor(drafts)[..., None]
            steered = steered.scatter_add(2, repeats, -_STUTTER * new.to(logs.dtype))
        if blocks:
            steered = steered.masked_fill(blocked[live, None], -torch.inf)
        best = steered.argmax(2, keepdim=True)
        chosen = zip(best[..., 0].tolist(), logs.gather(2, best)[..., 0].tolist(), strict=True)
        for r, draft, (pieces, own_logs) in zip(live, drafts, chosen, strict=True):
            for guess, piece, log in zip(draft, pieces, own_logs, strict=True):
                written[r].append(piece)
                log_p[r] += log
                if piece != guess or piece == END or len(written[r]) == limits[r]:
                    at[r] = _place_after(sources[r], written[r], at[r])
                    break
                at[r] += 1
        for n, r in reversed(list(enumerate(live))):
            if written[r][-1] == END or len(written[r]) == limits[r]:
                decoder.drop(n)
                live[n] = live[-1]
                live.pop()
    return list(zip(written, log_p, strict=True))


_ROWS = 16  # that are read or decoded together
_TASKS = 96  # that are seen through to the end together
_MOST_PIECES = 660  # more than a passage has, and few enough for its rewrite to fit BART's window
_TINY = 1e-4
_HARDER = 4.0  # what a second try adds to the push
_HOLD = -50.0  # a push that makes it copy
Spans = Sequence[Sequence[Span]]  # some stretches of each request's text


@dataclass(frozen=True)
class Settings:
    """The shipped rewriter's own were chosen on the dev part of the real-text benchmark."""

    strength: float = 1.0  # multiplies the odds that an opinion leans the wrong way
    bar: float = 0.5  # the probability of that from which it edits
    subject_bar: float = 0.5  # the same, where a subject is named
    sure: float = 0.75  # how sure the checker must be of a first rewrite, for it to stand
    likelihood: float = 0.25  # the weight of the decoder's log-probability, beside the checker's
    passage: int = 0  # the bytes that it reads at once; 0 for one sentence
    push: float = 0.0  # against copying a piece that the checker is sure is wrong
    trust: Sequence[float] = (1.0, 1.0, 0.03)  # the confidence's weights on a candidate's `signs`


@dataclass(frozen=True)
class Task:
    passage: Passage
    to: str
    about: str = ""

    def request(self, text: str | None = None) -> Request:
        return Request(self.passage.text if text is None else text, self.to, self.about)


@dataclass(frozen=True)
class Candidate:
    text: str  # as the model reads it
    wrong: float  # the checker's two probabilities
    broken: float = 0.0
    log_p: float = 0.0  # the decoder's
    edits: Sequence[Change] = ()  # of the user's own text

    @property
    def signs(self) -> tuple[float, float, float]:
        """Logs of the probabilities that it is flipped, that it is sound, and of writing it."""
        flipped, sound = (math.log(max(1 - p, _TINY)) for p in (self.wrong, self.broken))
        return flipped, sound, self.log_p


@dataclass(repr=False)
class Rewriter:
    """The method. `check` and `write` run the network, and `best` decides when to do which."""

    model: CheckedBart
    tokenizer: Any
    settings: Settings = Settings()
    labels: list[str] = field(default_factory=lambda: list(LABELS))
    memory: dict[tuple[int, ...], Tensor] | None = None  # the encoder's states, by a text's pieces

    def using(self, **settings: Any) -> "Rewriter":
        """The same model, with some settings changed."""
        return replace(self, settings=replace(self.settings, **settings))

    def _read(self, ids: Tensor) -> tuple[Tensor, Tensor]:
        """As the model's `read`. With a `memory`, what was checked is not encoded again."""
        if self.memory is None:
            return self.model.read(ids)
        texts = [tuple(row[row != PADDING].tolist()) for row in ids]
        if any(text not in self.memory for text in texts):
            for text, own in zip(texts, self.model.read(ids)[0], strict=True):
                self.memory[text] = own[: len(text)]
        states = pad_sequence([self.memory[text] for text in texts], batch_first=True)
        return states, self.model.checker(states).float()

    def _in_batches(
        self,
        requests: Sequence[Request],
        spans: Spans,
        work: Callable[[Tensor, Tensor, list[int]], list[Any]],
        tight: bool = False,
    ) -> list[Any]:
        """`work` is given the pieces, which of them lie in `spans`, and the requests' numbers."""
        cut = {"truncation": True, "max_length": _MOST_PIECES, "return_offsets_mapping": True}
        read = [self.tokenizer(r.text, r.instruction, **cut) for r in requests]
        found: dict[int, Any] = {}
        for rows in batches_by_length([len(r.input_ids) for r in read], _ROWS, "Rewriter", tight):
            ids = pad_sequence([torch.tensor(read[i].input_ids) for i in rows], True, PADDING)
            inside = torch.zeros_like(ids, dtype=torch.bool)
            for n, row in enumerate(rows):
                own = read[row].offset_mapping[: read[row].input_ids.index(END)]
                for start, end in spans[row] if spans else ():
                    inside[n, : len(own)] |= torch.tensor([a < end and start < b for a, b in own])
            with torch.no_grad(), hardware.autocast():
                done = work(hardware.to_device(ids), hardware.to_device(inside), rows)
            found.update(zip(rows, done, strict=True))
        return [found[row] for row in range(len(requests))]

    def check(self, requests: Sequence[Request], spared: Spans = ()) -> list[tuple[float, float]]:
        """The probabilities that an opinion leans the wrong way, and that the text is broken."""

        def work(ids: Tensor, inside: Tensor, _: list[int]) -> list[Any]:
            return pooled(self._read(ids)[1], (ids != PADDING) & ~inside).sigmoid().tolist()

        return self._in_batches(requests, spared, work, tight=True)

    def write(
        self,
        requests: Sequence[Request],
        push: float = 0.0,
        held: Spans = (),
        banned: Sequence[Collection[str]] = (),
    ) -> list[tuple[str, float]]:
        """For each request, a rewrite and its log-probability. None starts a `banned` word.

        `push` makes it keener to edit where the checker sees something wrong. It copies `held`.
        """

        def work(ids: Tensor, inside: Tensor, rows: list[int]) -> list[tuple[str, float]]:
            blocked = torch.zeros(len(rows), self.model.bart.config.vocab_size, dtype=torch.bool)
            for n, row in enumerate(rows):
                for word in banned[row] if banned else ():
                    forms = [word, f" {word}", word.capitalize(), f" {word.capitalize()}"]
                    firsts = self.tokenizer(forms, add_special_tokens=False).input_ids
                    blocked[n, [pieces[0] for pieces in firsts]] = True
                blocked[n, ids[n].tolist()] = False
            states, by_piece = self._read(ids)
            pushes = (push * by_piece[..., 0].sigmoid()).masked_fill(inside, _HOLD)
            found = decode(self.model.bart, ids, states, pushes, blocked.to(ids.device))
            return [(self.tokenizer.decode(own, skip_special_tokens=True), p) for own, p in found]

        return self._in_batches(requests, held, work)

    def leanings(self, texts: Sequence[str], about: str = "") -> list[float]:
        """From -1, for a text with only the first label's opinions, to 1. A fact is near 0."""
        first, second = (self.check([Request(t, to, about) for t in texts]) for to in self.labels)
        return [a[0] - b[0] for a, b in zip(first, second, strict=True)]

    def predict(self, sentences: Sequence[Words]) -> list[str]:
        return [self.labels[lean > 0] for lean in self.leanings(list(map(detokenize, sentences)))]

    def opposites(self, texts: Sequence[str], about: str = "") -> list[str]:
        """For each raw text, the label that its sentences, taken together, lean away from."""
        split = read_passages(texts, size=0, quiet=True)
        leanings = iter(self.leanings([one.text for group in split for one in group], about))
        return [self.labels[sum(next(leanings) for _ in group) <= 0] for group in split]

    def confidence(self, candidate: Candidate) -> float:
        return math.exp(sum(map(mul, self.settings.trust, candidate.signs)))

    def score(self, candidate: Candidate) -> float:
        weights = (self.settings.strength, 1.0, self.settings.likelihood)
        return sum(map(mul, weights, candidate.signs))

    def _needs_an_edit(self, task: Task, source: Candidate) -> bool:
        bar = self.settings.subject_bar if task.about else self.settings.bar
        return self.settings.strength**2 * source.wrong * (1 - bar) > (1 - source.wrong) * bar

    def checked(self, tasks: Sequence[Task], drafts: Sequence[Candidate]) -> list[Candidate]:
        """With the checker's verdicts, in which a kept word or a passage's context has no part."""
        pairs = list(zip(tasks, drafts, strict=True))
        spared = [task.passage.locked(one.text, "kept", "context") for task, one in pairs]
        verdicts = self.check([task.request(one.text) for task, one in pairs], spared)
        return [replace(d, wrong=w, broken=b) for d, (w, b) in zip(drafts, verdicts, strict=True)]

    def _extend(
        self,
        tasks: Sequence[Task],
        found: Mapping[int, list[Candidate]],
        starts: Mapping[int, Candidate],
        push: float = 0.0,
        fresh: bool = False,
    ) -> None:
        """Rewrite each start, and add to `found` what is new. If `fresh`, in other words."""
        written = self.write(
            [tasks[i].request(start.text) for i, start in starts.items()],
            self.settings.push + push + math.log(self.settings.strength),
            [tasks[i].passage.locked(start.text, "kept") for i, start in starts.items()],
            [_new_words(tasks[i], found[i]) if fresh else () for i in starts],
        )
        drafts = {}
        for (i, start), (rewrite, log_p) in zip(starts.items(), written, strict=True):
            text, edits = tasks[i].passage.accept(rewrite)
            if edits and re.search(r"\w", text) and all(text != one.text for one in found[i]):
                drafts[i] = Candidate(text, 1.0, log_p=start.log_p + log_p, edits=edits)
        verdicts = self.checked([tasks[i] for i in drafts], list(drafts.values()))
        for i, candidate in zip(drafts, verdicts, strict=True):
            coined = coins_a_compound(tasks[i].passage.text, candidate.text)
            found[i].append(replace(candidate, broken=1.0) if coined else candidate)

    def best(self, tasks: Sequence[Task]) -> list[Candidate]:
        """Each task's rewrite; or its source, where no opinion leans the wrong way."""
        sources = self.checked(tasks, [Candidate(task.passage.text, 1.0) for task in tasks])
        sources = [replace(source, broken=0.0) for source in sources]
        found: dict[int, list[Candidate]] = {
            i: [] for i, source in enumerate(sources) if self._needs_an_edit(tasks[i], source)
        }

        def leader(i: int) -> Candidate:
            return max(found.get(i, []), key=self.score, default=sources[i])

        def doubted(fault: str) -> list[int]:
            return [i for i in found if 1 - getattr(leader(i), fault) < self.settings.sure]

        self._extend(tasks, found, {i: sources[i] for i in found})
        self._extend(tasks, found, {i: sources[i] for i in doubted("wrong")}, _HARDER)
        self._extend(tasks, found, {i: leader(i) for i in doubted("wrong")}, _HARDER)
        self._extend(tasks, found, {i: sources[i] for i in doubted("broken")}, fresh=True)
        return [leader(i) for i in range(len(tasks))]

    def others(
        self, tasks: Sequence[Task], chosen: Sequence[Candidate], count: int
    ) -> list[list[Candidate]]:
        """Up to `count` more rewrites of each. None may use the new words of an earlier one."""
        found = {i: [candidate] for i, candidate in enumerate(chosen)}
        for done in range(count):
            rows = [i for i, own in found.items() if own[0].edits and len(own) > done]
            starts = {i: Candidate(tasks[i].passage.text, 1.0) for i in rows}
            self._extend(tasks, found, starts, _HARDER, fresh=True)
        return [candidates[1:] for candidates in found.values()]

    def __call__(
        self, sentences: Sequence[Words], labels: Sequence[str], targets: Sequence[str]
    ) -> list[Words]:
        method = on_raw_text(lambda texts, to: [one.text for one in explain_with(self, texts, to)])
        return method(sentences, labels, targets)


_FREE = re.compile(  # these go before all sorts of words, as in "badly-lit" and "low-key"
    r"(?:\w+ly|well|ill|easy|hard|high|low|good|bad|poor|long|short|over|under|non)-"
)


def coins_a_compound(source: str, rewrite: str) -> bool:
    """Whether it edits half of a hyphenated word, which the checker misses: "bottom-notch"."""
    old, new = (set(re.findall(r"[a-z]+(?:-[a-z]+)+", text.lower())) for text in (source, rewrite))
    halves = {half for word in old - new for half in word.split("-")}
    return any(halves & set(word.split("-")) for word in new - old if not _FREE.match(word))


def _new_words(task: Task, candidates: Sequence[Candidate]) -> set[str]:
    """The words that carry these rewrites. Small words, which any rewrite may need, do not."""
    new = {word for candidate in candidates for word in normalize(candidate.text)}
    new = {word for word in new if is_word(word)} - {"n't", *normalize(task.passage.text)}
    return {word for word in new if len(word) > 2} - NEGATIONS - {"and", "but", "the"} or new


def read_passages(
    texts: Sequence[str], size: int, keep: Sequence[str | Span] = (), quiet: bool = False
) -> list[list[Passage]]:
    """The English of each raw text, in the parts that the model reads."""
    split = english_sentences(texts, quiet, wordless=size > 0)
    return [
        passages(text, sentences, size, kept_places(text, keep), everyday_words())
        for text, sentences in zip(texts, split, strict=True)
    ]


def _options(rewriter: Rewriter, tasks: Sequence[Task], others: int) -> Iterator[list[Option]]:
    """Each task's best rewrite, and then some others. A few tasks at a time share a memory."""
    progress = Progress("Rewriter", len(tasks))
    for start in range(0, len(tasks), _TASKS):
        own, some = replace(rewriter, memory={}), tasks[start : start + _TASKS]
        with quietly():
            best = own.best(some)
            rest = own.others(some, best, others)
        progress.update(start + len(some))
        for first, more in zip(best, rest, strict=True):
            yield [Option(c.edits, own.confidence(c), n) for n, c in enumerate([first, *more])]


def explain_with(
    rewriter: Rewriter,
    texts: Sequence[str],
    to: str,
    *,
    keep: Sequence[str | Span] = (),
    about: str = "",
    alternatives: int = 0,
) -> list[Rewrite]:
    """Rewrite each text in which an opinion, or one `about` a subject, lacks the label `to`."""
    require_choice("label", to, rewriter.labels)
    if about and rewriter.labels != list(LABELS):
        raise SentxError("This rewriter never learnt to edit one subject alone; leave that out.")
    # Stars and advice follow from a whole review, and not from one subject.
    split = read_passages(texts, 0 if about else rewriter.settings.passage, keep)
    tasks = [Task(passage, to, about) for group in split for passage in group]
    options = _options(rewriter, tasks, alternatives)
    found = [
        combine(text, list(islice(options, len(group))), alternatives)
        for text, group in zip(texts, split, strict=True)
    ]

    # A text that needed no edit has the target only if some part of it already did.
    quiet = [(n, one) for n, group in enumerate(split) if not found[n].edits for one in group]
    other = rewriter.labels[to == rewriter.labels[0]]
    verdicts = rewriter.check([Request(one.text, other, about) for _, one in quiet])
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
    name = rewriter.model.bart.name_or_path
    info = {
        "labels": rewriter.labels,
        "bart": name,
        "bart_revision": revision_of(name),
        "adapter_rank": rank_of(rewriter.model),
        "settings": asdict(rewriter.settings),
    }
    folders.write_model(folder, _KIND, info, trainable(rewriter.model))


def load_rewriter(folder: Path = SHIPPED_REWRITER, to_train: bool = False) -> Rewriter:
    """Unless it is `to_train`, LoRA is folded into BART, in this machine's fastest form."""
    with folders.reading_model(folder, _KIND, _TITLE) as artifact:
        name, rank, labels = (artifact.info[key] for key in ("bart", "adapter_rank", "labels"))
        stored = dict(artifact.info["settings"])
        settings = Settings(**{key: stored[key] for key in stored.keys() & asdict(Settings())})
    model = new_network(name, rank).to(hardware.device())
    folders.compare_revisions(artifact.info, "bart")
    with folders.taking_parts(folder, _TITLE):
        for part, weight in trainable(model).items():
            weight.data.copy_(artifact.tensors[part].reshape(weight.shape))
    if not to_train:
        inner: Any = model.bart.model
        for layer in (*inner.encoder.layers, *inner.decoder.layers):  # in turn, to spare memory
            merge_adapters(layer)
            hardware.for_decoding(layer)
        hardware.for_decoding(model)
    tokenizer = pretrained(AutoTokenizer, name)
    tokenizer.split_special_tokens = True  # a user's "<mask>" is text
    return Rewriter(model, tokenizer, settings, labels)
