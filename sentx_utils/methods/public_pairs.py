"""Lessons from text that people wrote: crowd workers' flips, cleaned, and back-translation."""

import random
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from sentx_utils.data.corpora import Split
from sentx_utils.data.real_text import Flip, opposite
from sentx_utils.methods import named_sentences
from sentx_utils.methods.pairs import Example, Request, plain
from sentx_utils.methods.rewriter import BartReader, Rewriter, Task
from sentx_utils.text import detokenize

LONGEST = 32  # words
_ALIKE = 0.4  # the share of words from which two sentences may be versions of one


def raw_sentences(text: str) -> list[str]:
    return [text[tokens[0].start : tokens[-1].end] for tokens in named_sentences(text)]


def overlap(one: str, other: str) -> float:
    """The share of their words that two sentences have in common, in order."""
    return SequenceMatcher(None, plain(one).split(), plain(other).split(), autojunk=False).ratio()


def sentence_pairs(flip: Flip) -> list[tuple[str, str]]:
    """(before, after) for each sentence that kept its place, whether or not it was edited."""
    before, after = raw_sentences(flip.before.text), raw_sentences(flip.after.text)
    pairs: list[tuple[str, str]] = []
    for _, i, j, k, m in SequenceMatcher(None, before, after, autojunk=False).get_opcodes():
        if j - i == m - k:
            pairs += zip(before[i:j], after[k:m], strict=True)
    return [(old, new) for old, new in pairs if old == new or overlap(old, new) >= _ALIKE]


def _both_ways(flips: Iterable[Flip]) -> Iterator[tuple[Request, str]]:
    """A request for each sentence of each flip, with the other version as its answer."""
    for flip in flips:
        for old, new in sentence_pairs(flip):
            old, new = plain(old), plain(new)
            if all(2 <= len(text.split()) <= LONGEST for text in (old, new)):
                yield Request(old, flip.to, flip.about), new
                yield Request(new, opposite(flip.to), flip.about), old


def raw_examples(flips: Iterable[Flip]) -> list[Example]:
    """Every edited sentence, in both directions, as the crowd left it."""
    pairs = dict(_both_ways(flips))
    return [
        Example(r, wrong=True, answer=answer) for r, answer in pairs.items() if answer != r.text
    ]


def whole_flips(examples: Sequence[Example], reader: BartReader) -> list[Example]:
    """Those whose answer, by the checker, has no opinion left that leans the old way."""
    general = [replace(e, request=replace(e.request, about="")) for e in examples]
    after = reader.check([replace(e.request, text=e.answer) for e in general])
    done = [
        e
        for e, (wrong, broken) in zip(general, after, strict=True)
        if wrong < 0.12 and broken < 0.3
    ]
    # The answer must hold an opinion of its own, or the worker only took one out.
    back = reader.check([Request(e.answer, opposite(e.request.to)) for e in done])
    return [e for e, (wrong, _) in zip(done, back, strict=True) if wrong > 0.6]


def with_answers_as_they_are(examples: Sequence[Example], share: float) -> list[Example]:
    """The examples, and for a `share` of them the lesson that the answer needs no more editing."""
    some = random.Random(0).sample(list(examples), int(share * len(examples)))
    return [*examples, *(Example(replace(e.request, text=e.answer), wrong=False) for e in some)]


def other_subjects(flips: Sequence[Flip]) -> list[Example]:
    """CEBaB's sentences that a request must leave alone, as they are about something else."""
    requests = [request for request, answer in _both_ways(flips) if answer == request.text]
    for flip in flips:
        absent = [aspect for aspect, said in flip.before.aspects.items() if said == "unknown"]
        if absent and flip.before.label:
            texts = map(plain, raw_sentences(flip.before.text))
            to = opposite(flip.before.label)
            requests += [Request(text, to, absent[flip.after.row % len(absent)]) for text in texts]
    short = (r for r in dict.fromkeys(requests) if len(r.text.split()) <= LONGEST)
    return [Example(request, wrong=False) for request in short]


def back_translated(split: Split, rewriter: Rewriter) -> list[Example]:
    """Flip unpaired sentences, and where that went well, teach the way back to the real one."""
    rows = zip(split.sentences, split.labels, strict=True)
    tasks = [Task(words, opposite(label)) for words, label in rows]
    at_home = rewriter.reader.check([replace(t.request(), to=opposite(t.to)) for t in tasks])
    tasks = [task for task, (wrong, _) in zip(tasks, at_home, strict=True) if wrong < 0.1]
    examples = []
    for task, found in zip(tasks, rewriter.best(tasks), strict=True):
        real, flipped = detokenize(task.words), detokenize(found.words)
        if flipped != real and found.confidence > 0.8 and overlap(real, flipped) >= _ALIKE:
            examples.append(Example(Request(flipped, opposite(task.to)), wrong=True, answer=real))
    return examples
