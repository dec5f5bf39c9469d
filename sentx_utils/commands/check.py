"""Models of the hub's sizes with random weights, so that a machine with no hub can be timed."""

import math
import os
import string
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from dataclasses import fields, is_dataclass, replace
from functools import partial
from itertools import cycle, pairwise
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory
from typing import Any, TypeVar
from unittest import mock

import torch
import transformers as hf
from accelerate.utils import send_to_device
from torch.optim.optimizer import register_optimizer_step_post_hook
from transformers import AutoModel, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from sentx_utils.data import home, hub, require_room
from sentx_utils.data.corpora import Corpus, Split, load_corpus
from sentx_utils.data.hub import pretrained
from sentx_utils.data.progress import duration, quietly
from sentx_utils.data.sources import Unavailable
from sentx_utils.errors import SentxError
from sentx_utils.evaluation import judges
from sentx_utils.evaluation.judges import sentence_losses, sentence_vectors, sst_judge
from sentx_utils.methods import seq2seq
from sentx_utils.methods.edit_search.train import (
    load_search,
    train_critic,
    train_filler,
    train_lexicon,
)
from sentx_utils.methods.mask_and_infill import (
    MaskAndInfill,
    train_ac_mlm,
    train_ac_mlm_ss,
    train_cnn,
)
from sentx_utils.methods.masking import AttentionMasker, Mask, find_markers, train_classifier
from sentx_utils.methods.pairs import Example, Request
from sentx_utils.methods.rewriter import BartReader, train_rewriter
from sentx_utils.methods.template_vae import LightestTouch, train_vae, train_word_cnn, word_vectors
from sentx_utils.profiles import (
    BART_BASE,
    BART_RANK,
    BASELINES,
    BERT_BASE,
    PROFILES,
    REWRITER,
    TRANSLATOR,
    Profile,
    Schedule,
    for_edit_lesson,
    for_own_data,
    with_adapters,
)
from sentx_utils.text import Words, detokenize
from sentx_utils.training import hardware
from sentx_utils.training.cache import Run
from sentx_utils.training.loop import train as train_loop

PIECES = 30_522  # as many as BERT has


def _bert(layers: int, width: int, heads: int) -> hf.BertConfig:
    return hf.BertConfig(
        num_hidden_layers=layers,
        hidden_size=width,
        num_attention_heads=heads,
        intermediate_size=4 * width,
    )


def _bart() -> hf.BartConfig:
    half = {"layers": 6, "attention_heads": 12, "ffn_dim": 3072}
    sizes = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in half.items()}
    return hf.BartConfig(d_model=768, **sizes)


def _chat(
    layers: int, width: int, heads: int, shared_heads: int, inner: int
) -> hf.LlamaForCausalLM:
    config = hf.LlamaConfig(
        vocab_size=49_152,
        num_hidden_layers=layers,
        hidden_size=width,
        num_attention_heads=heads,
        num_key_value_heads=shared_heads,
        intermediate_size=inner,
        tie_word_embeddings=True,
    )
    return hf.LlamaForCausalLM(config)


MODELS = {
    BERT_BASE: lambda: hf.BertForMaskedLM(_bert(layers=12, width=768, heads=12)),
    PROFILES["smoke"].bert: lambda: hf.BertForMaskedLM(_bert(layers=2, width=128, heads=2)),
    judges.SST_JUDGE: lambda: hf.DistilBertForSequenceClassification(hf.DistilBertConfig()),
    judges.LANGUAGE_MODEL: lambda: hf.GPT2LMHeadModel(hf.GPT2Config()),
    judges.SENTENCE_ENCODER: lambda: hf.BertModel(_bert(layers=6, width=384, heads=12)),
    BART_BASE: lambda: hf.BartForConditionalGeneration(_bart()),
    TRANSLATOR: lambda: hf.T5ForConditionalGeneration(hf.T5Config(decoder_start_token_id=0)),
    REWRITER["smoke"].chat_model: lambda: _chat(30, 576, heads=9, shared_heads=3, inner=1536),
    REWRITER["quick"].chat_model: lambda: _chat(32, 960, heads=15, shared_heads=5, inner=2560),
    REWRITER["paper"].chat_model: lambda: _chat(24, 2048, heads=32, shared_heads=32, inner=8192),
}


def _tokenizer() -> hf.BertTokenizer:
    """It knows the starter corpus's words, and takes any other for one unknown piece."""
    words = sorted({word for words in load_corpus("starter").train.sentences for word in words})
    names = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation])
    names |= dict.fromkeys(words)
    names |= dict.fromkeys(f"[unused{n}]" for n in range(PIECES - len(names)))
    return hf.BertTokenizer(vocab={name: n for n, name in enumerate(names)}, eos_token="[SEP]")


@contextmanager
def standing_in(names: Collection[str]) -> Iterator[None]:
    """Inside the block, `hub.pretrained` gives random weights for these names."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            for number, name in enumerate(names):
                folder = hub.STAND_INS[name] = Path(scratch, str(number))
                MODELS[name]().save_pretrained(folder)
                _tokenizer().save_pretrained(folder)
            yield
        finally:
            hub.STAND_INS.clear()
            judges.unload()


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


YELP, EXAMPLE = 163_798, 227  # training sentences; the second are those of notebook 08
PAIRS = 20_000  # about as many examples as notebook 09 makes
PLAIN_PYTHON = 0.09  # the "python" rate of the machine on which the seconds below were measured

# What a sentence costs each baseline in training, if it costs the autoencoder 1. Writing word by
# word is the dear part. The models that are left out take a few seconds.
RECONSTRUCTION = dict.fromkeys(("Autoencoder", "DeleteOnly", "DeleteAndRetrieve"), 1.0)
RECONSTRUCTION |= {"StyleEmbedding": 1.0, "MultiDecoder": 1.1, "Sweep": 2 * 1.1}
FEEDBACK = dict.fromkeys(("Conditional autoencoder", "CycledReinforce: imitation"), 1.0)
FEEDBACK |= dict.fromkeys(("CrossAligned", "CtrlGen", "LM", "LM+Classifier", "BST"), 3.0)
FEEDBACK |= {"Language model": 0.7, "CycledReinforce": 2.2, "BST: translator": 1.0}


def _steps(schedule: Schedule, sentences: int) -> int:
    steps = schedule.epochs * math.ceil(sentences / schedule.batch_size)
    return min(steps, schedule.max_steps or steps)


def work(profile: Profile, corpus: Corpus) -> dict[str, dict[str, float]]:
    """{notebook: {a rate of `timing.measure`: how many of it}}

    "python" is all else: seconds that were measured on `quick`, in units of `PLAIN_PYTHON`.
    """
    size = len(corpus.train)
    dev, test = (min(len(s), profile.scored or len(s)) for s in (corpus.dev, corpus.test))
    lesson, few = for_edit_lesson(profile).editing, min(dev, 100)
    own = for_own_data(with_adapters(profile), EXAMPLE, fine_tuning=True)
    rewriting, baselines = REWRITER[profile.name], BASELINES[profile.name]
    decoded = min(len(corpus.dev), profile.scored or 1000)

    def steps(schedule: Schedule) -> int:
        return _steps(schedule, size)

    def own_steps(schedule: Schedule, timed: Schedule) -> float:
        return _steps(schedule, EXAMPLE) * schedule.batch_size / timed.batch_size

    def seq2seq(costs: dict[str, float]) -> float:
        """In steps of the autoencoder."""
        schedules = {name: baselines.schedules[name] for name in costs if baselines.trains(name)}
        read = sum(costs[name] * steps(own) * own.batch_size for name, own in schedules.items())
        return read / baselines.schedules["Autoencoder"].batch_size

    def python(fixed: float, on_yelp: float) -> float:
        return (fixed + on_yelp * size / YELP) / PLAIN_PYTHON

    return {
        "00_start_here": {"python": python(13, 3), "rewrite": 40},
        "01_lexicon_masking": {"python": python(10, 16), "judge": 4 * test},
        "02_attention_classifier": {
            "python": python(8, 10),
            "classifier": 300 + 2 * steps(profile.classifier),
        },
        "03_ac_mlm_fine_tuning": {
            "python": python(8, 6),
            "ac_mlm": 25 + steps(profile.ac_mlm),
            "infill": 3 * dev,
            "judge": 3 * dev,
        },
        "04_soft_sampling": {
            "python": python(15, 20),
            "cnn": steps(profile.cnn),
            "soft_sampling": 5 + steps(profile.soft_sampling),
            "infill": 2 * dev + 2 * test,
            "judge": 2 * dev + 3 * test,
        },
        "05_template_vae": {
            "python": python(15, 8),
            "word_cnn": steps(profile.vae.critic),
            "vae": 60 + (2 if profile.name == "quick" else 3) * steps(profile.vae.schedule),
            "decode": 10 * test,
            "judge": 2 * test,
        },
        "06_evaluation": {"python": python(25, 45), "judge": 8 * test, "embed": 8 * test},
        "07_edit_search": {
            "python": python(12, 16),
            "lexicon": steps(lesson.lexicon),
            "filler": 5 + steps(lesson.filler),
            "reranker": steps(lesson.critic),
            "search": 3 * few,
            "judge": 2 * few,
        },
        "08_your_own_data": {
            "python": python(8, 0),
            "ac_mlm": own_steps(own.ac_mlm, profile.ac_mlm),
            "soft_sampling": own_steps(own.soft_sampling, profile.soft_sampling),
            "filler": own_steps(own.editing.filler, profile.editing.filler),
            "reranker": own_steps(own.editing.critic, profile.editing.critic),
            "search": 120,
            "judge": 200,
        },
        "09_rewriter": {
            "python": python(30, 10),
            "search": 5,
            "chat": 5 * (5 + rewriting.compared),
            "rewriter": 4 + _steps(rewriting.schedule, PAIRS),
            "rewrite": 10 * (5 + rewriting.compared),
        },
        "10_seq2seq_baselines": {
            "python": python(12, 25),
            "seq2seq": 8 + seq2seq(RECONSTRUCTION),
            "beam": (4 if baselines.live else 10) * decoded,
        },
        "11_feedback_baselines": {
            "python": python(15, 20),
            "seq2seq": 10 + seq2seq(FEEDBACK),
            "beam": (5 if baselines.live else 9) * decoded,
            "translate": min(size, baselines.translated) + decoded
            if baselines.trains("BST")
            else 16,
        },
    }


def estimates(profile: Profile, corpus: Corpus, rates: dict[str, float]) -> dict[str, float]:
    """{notebook: seconds}"""
    return {
        notebook: sum(count * rates[name] for name, count in counts.items())
        for notebook, counts in work(profile, corpus).items()
    }


def _say(topic: str, finding: str) -> None:
    print(f"{topic + ':':10}{finding}", flush=True)


def _corpus(profile: Profile, dataset: str) -> tuple[Corpus, bool]:
    """What to time on, and whether it is what a class would need."""
    name = {"auto": "starter" if profile.name == "smoke" else "yelp"}.get(dataset, dataset)
    try:
        corpus = load_corpus(name, profile.whole_corpus)
    except Unavailable as error:
        _say("Data", f"{error} The times below are for the starter corpus.")
        return load_corpus("starter"), dataset == "auto"
    _say("Data", f"{name}, {len(corpus.train):,} training sentences")
    return corpus, True


def _missing_models(profile: Profile) -> list[str]:
    names = [profile.bert, BERT_BASE, judges.SST_JUDGE, judges.LANGUAGE_MODEL]
    names += [judges.SENTENCE_ENCODER, BART_BASE, REWRITER[profile.name].chat_model, TRANSLATOR]
    names = list(dict.fromkeys(names))
    faults = {}
    for name in names:
        try:
            hub.pretrained(AutoTokenizer, name)
            hub.pretrained(AutoModel, name)
        except Unavailable as error:
            faults[name] = error
    if faults:
        _say("Models", f"{len(faults)} of {len(names)} are missing. {next(iter(faults.values()))}")
        _say("Models", "Those are timed with random weights of the right size")
    else:
        _say("Models", f"all {len(names)} are here")
    return list(faults)


def check(profile: Profile, dataset: str) -> None:
    """Print the findings. Whatever would stop a class is then an error."""
    _say("Device", f"{hardware.device().type}: {hardware.describe()}")
    if advice := hardware.advice():
        _say("Device", advice)
    require_room(home() / "probe")
    started = time.perf_counter()
    corpus, has_data = _corpus(profile, dataset)
    missing = _missing_models(profile)

    with (
        TemporaryDirectory() as scratch,
        mock.patch.dict(os.environ, SENTX_HOME=scratch),  # so that nothing comes from the cache
        standing_in(missing),
        quietly(),
    ):
        rates = measure(profile, corpus)
    print()
    for name, seconds in rates.items():
        unit = "sentence" if name in SENTENCE_RATES else "step"
        if name != "python":
            print(f"{name:26}{1000 * seconds:8.1f} ms a {unit}")

    print(f"\nEstimates for {profile.name}, with the notebooks run in order; downloads aside")
    times = estimates(profile, corpus, rates)
    for name, seconds in (times | {"The whole course": sum(times.values())}).items():
        print(f"{name:26}{seconds / 60:8.1f} min")
    print(f"\nThis check took {duration(time.perf_counter() - started)}")
    if missing or not has_data:
        lacks = "the pretrained models" if missing else f"the {dataset} data"
        raise SentxError(f"This machine is not ready, as it lacks {lacks}; see above.")
