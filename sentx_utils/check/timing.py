"""A few real steps of every model, timed: seconds for a training step, or for a sentence."""

import time
from collections.abc import Callable
from dataclasses import fields, is_dataclass, replace
from functools import partial
from itertools import cycle, pairwise
from statistics import mean, median
from typing import Any, TypeVar

import torch
from accelerate.utils import send_to_device
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM

from sentx_utils.data.corpora import Corpus, Split, load_corpus
from sentx_utils.data.hub import pretrained
from sentx_utils.evaluation.judges import sentence_losses, sentence_vectors, sst_judge
from sentx_utils.methods import seq2seq
from sentx_utils.methods.edit_search.store import load_search
from sentx_utils.methods.edit_search.train import train_critic, train_filler, train_lexicon
from sentx_utils.methods.mask_and_infill import MaskAndInfill
from sentx_utils.methods.mask_and_infill.train import train_ac_mlm, train_ac_mlm_ss, train_cnn
from sentx_utils.methods.masking import AttentionMasker, Mask, find_markers
from sentx_utils.methods.masking.train import train_classifier
from sentx_utils.methods.rewriter.examples import Example, Request
from sentx_utils.methods.rewriter.model import BartReader
from sentx_utils.methods.rewriter.train import train_rewriter
from sentx_utils.methods.template_vae import LightestTouch
from sentx_utils.methods.template_vae.train import train_vae, train_word_cnn, word_vectors
from sentx_utils.profiles import (
    BART_BASE,
    BART_RANK,
    BASELINES,
    REWRITER,
    TRANSLATOR,
    Profile,
    Schedule,
)
from sentx_utils.text import Words, detokenize
from sentx_utils.training import hardware
from sentx_utils.training.cache import Run
from sentx_utils.training.loop import train as train_loop

SMALL_STEPS, BERT_STEPS = 12, 5
SENTENCES, SEARCHED = 64, 12
MOST_SENTENCES = 20_000  # to train on: enough for a vocabulary of a realistic size
# Every other rate is that of a training step.
SENTENCE_RATES = (
    "decode",
    "infill",
    "search",
    "rewrite",
    "chat",
    "beam",
    "translate",
    "judge",
    "embed",
)
BERT_STAGES = ("ac_mlm", "soft_sampling", "filler", "critic", "rewriter")

T = TypeVar("T")


def _shortened(settings: Any, name: str = "") -> Any:
    if isinstance(settings, Schedule):
        steps = BERT_STEPS if name in BERT_STAGES else SMALL_STEPS
        return replace(settings, epochs=steps, max_steps=steps)
    if is_dataclass(settings) and not isinstance(settings, type):
        parts = {f.name: _shortened(getattr(settings, f.name), f.name) for f in fields(settings)}
        return replace(settings, **parts)
    return settings


def _typical(split: Split) -> Split:
    """Sentences of about the mean length, so that a few batches cost what the mean one does."""
    usual = mean(split.lengths)
    rows = [row for row, length in enumerate(split.lengths) if abs(length - usual) <= 1]
    return split.take(rows).sample(MOST_SENTENCES)


def _two_words(sentences: Any, labels: Any) -> list[Mask]:
    """A masker that hides about as much as a trained one."""
    return [[1, len(words) - 2] for words in sentences]


def _seconds(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def _chatting(model: Any, split: Split) -> None:
    """What replies cost, whatever the weights: a question read, and eight pieces written."""
    asked = torch.ones(len(split), 40, dtype=torch.long, device=model.device)
    model.generate(asked, attention_mask=asked, min_new_tokens=8, max_new_tokens=8)


def _translating(model: Any, split: Split) -> None:
    asked = torch.ones(len(split), 20, dtype=torch.long, device=model.device)
    model.generate(asked, attention_mask=asked, min_new_tokens=20, max_new_tokens=20)


def _train_autoencoder(run: Run) -> Callable[[Split], object]:
    """A few steps of notebook 10's. What it returns decodes sentences, to their own length."""
    settings, sentences = BASELINES[run.profile.name], run.corpus.train.sentences
    vocabulary = seq2seq.commonest(sentences, settings.words)
    model = seq2seq.Seq2Seq(len(vocabulary), settings.width, settings.hidden)

    def batch(some: list[Words]) -> seq2seq.Batch:
        copies = [seq2seq.Example(source=words, answer=words, label=0) for words in some]
        return send_to_device(seq2seq.make_batch(vocabulary, vocabulary, copies), hardware.device())

    train_loop(
        model,
        seq2seq.reconstruction_loss,
        lambda rows: batch([sentences[row] for row in rows]),
        run.corpus.train.lengths,
        _shortened(settings.schedules["Autoencoder"]),
        name="Autoencoder",
        mixed_precision=True,
    )
    return lambda split: [
        seq2seq.beam_search(model, batch([words]), longest=len(words)) for words in split.sentences
    ]


def measure(profile: Profile, corpus: Corpus) -> dict[str, float]:
    """It trains through the cache, so call it with an empty SENTX_HOME."""
    profile = _shortened(replace(profile, vae=replace(profile.vae, critic_from=0)))
    run = Run(profile, replace(corpus, train=_typical(corpus.train)))
    rates: dict[str, float] = {}

    def steps(name: str, train: Callable[..., T], *args: Any) -> T:
        stamps: list[float] = []
        with register_optimizer_step_post_hook(lambda *_: stamps.append(time.perf_counter())):
            trained = train(run, *args)
        rates[name] = median(after - before for before, after in pairwise(stamps))
        return trained

    def sentences(name: str, work: Callable[[Split], object], count: int = SENTENCES) -> None:
        sample = corpus.dev.sample(count)
        work(corpus.dev.sample(2))  # loads the model, and warms it up
        rates[name] = _seconds(partial(work, sample)) / len(sample)

    def rewriting(method: Callable[..., list[Words]]) -> Callable[[Split], object]:
        return lambda split: method(split.sentences, split.labels, corpus.targets(split))

    classifier = steps("classifier", train_classifier).model
    vectors = word_vectors(run, "corpus")
    word_cnn = steps("word_cnn", train_word_cnn, vectors)
    vae = steps("vae", train_vae, vectors, word_cnn).model
    sentences("decode", rewriting(LightestTouch(vae, word_cnn.model)))

    cnn = steps("cnn", train_cnn)
    start = steps("ac_mlm", train_ac_mlm, _two_words)
    steps("soft_sampling", train_ac_mlm_ss, _two_words, start, cnn)
    sentences("infill", rewriting(MaskAndInfill(AttentionMasker(classifier), start.model)))

    lexicon = steps("lexicon", train_lexicon, start)
    steps("filler", train_filler, start, lexicon)
    steps("reranker", train_critic, start, lexicon)
    sentences("search", rewriting(load_search()), SEARCHED)

    settings = REWRITER[profile.name]
    reader = BartReader.from_bart(BART_BASE, BART_RANK)
    examples = [
        Example(Request(detokenize(words), label), wrong=True, answer=detokenize(words))
        for words, label in zip(run.corpus.train.sentences[:200], cycle(corpus.labels))
    ]
    steps("rewriter", train_rewriter, reader, examples, _shortened(settings.schedule, "rewriter"))
    sentences(
        "rewrite", lambda split: reader.write([e.request for e in examples[: len(split)]]), 16
    )
    chat = pretrained(AutoModelForCausalLM, settings.chat_model)
    sentences("chat", partial(_chatting, chat.to(hardware.device(), hardware.dtype())), 8)

    sentences("beam", steps("seq2seq", _train_autoencoder), 16)
    translator = pretrained(AutoModelForSeq2SeqLM, TRANSLATOR).to(hardware.device())
    sentences("translate", partial(_translating, translator), 16)

    sentences("judge", lambda split: (sst_judge(split.sentences), sentence_losses(split.sentences)))
    sentences("embed", lambda split: sentence_vectors(split.sentences))
    rates["python"] = min(_seconds(_plain_python) for _ in range(7))
    return rates


def _plain_python() -> None:
    """The same on every machine and data set: the unit for what no model does."""
    find_markers(load_corpus("starter").train, 5.0)
