"""`sentx check`: is this machine ready, and about how long will each notebook take on it?

It times a few steps of a few kinds of work, and scales times that were measured on one machine.
"""

import math
import time
from collections.abc import Callable
from itertools import pairwise
from statistics import mean, median
from timeit import repeat

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from transformers import AutoModel, AutoTokenizer, BertConfig, BertForMaskedLM

from sentx_utils.data import home, require_room
from sentx_utils.data.corpora import Corpus, load_corpus
from sentx_utils.data.hub import pretrained
from sentx_utils.data.progress import duration, quietly
from sentx_utils.data.sources import Unavailable
from sentx_utils.errors import SentxError
from sentx_utils.evaluation import judges
from sentx_utils.methods.mask_and_infill import ACMLM, add_adapters, reconstruction_loss
from sentx_utils.methods.masking import find_markers
from sentx_utils.profiles import (
    BART_BASE,
    BART_LARGE,
    BERT_BASE,
    PROFILES,
    TRANSLATOR,
    Profile,
    Schedule,
)
from sentx_utils.training import fit, hardware

# Seconds, on `quick` and Yelp, in one thread of an AMD EPYC in fp32. Each notebook's total is
# shared out roughly, by its cells' times, among the parts that `work` names.
MEASURED: dict[str, dict[str, float]] = {
    "00_start_here": {"start": 18, "corpus": 3, "examples": 30},
    "01_lexicon_masking": {"start": 10, "corpus": 21, "scoring": 80},
    "02_attention_classifier": {"start": 10, "corpus": 11, "classifier": 43},
    "02b_inside_bert": {"start": 10, "corpus": 3, "examples": 6},
    "03_ac_mlm_fine_tuning": {"start": 12, "corpus": 10, "ac_mlm": 213, "scoring": 47},
    "04_soft_sampling": {"start": 12, "corpus": 12, "cnn": 25, "soft": 125, "scoring": 82},
    "04b_sentence_vae": {"start": 10, "corpus": 3, "short": 47},
    "05_template_vae": {"start": 20, "corpus": 8, "critic": 36, "vae": 143, "scoring": 15},
    "05b_does_it_hold": {"start": 13, "corpus": 5, "short": 17},
    "06_evaluation": {"start": 15, "corpus": 8, "examples": 8, "scoring": 50},
    "06b_trusting_scores": {"start": 15, "corpus": 35, "examples": 5, "scoring": 25},
    "07_edit_search": {"start": 20, "corpus": 15, "editing": 230, "examples": 236},
    "08_your_own_data": {"start": 15, "own": 90, "examples": 118},
    "09_rewriter": {"start": 15, "examples": 292, "chat": 55, "rewriter": 75},
    "10_seq2seq_baselines": {"start": 15, "corpus": 15, "seq2seq": 325, "scoring": 26},
    "11_feedback_baselines": {"start": 12, "corpus": 10, "feedback": 300, "scoring": 12},
}
MEASURED_RATES = {  # what `measure` gave there
    "BERT": 0.088,
    "judge": 0.044,
    "small": 0.00019,
    "VAE": 0.00053,
    "seq2seq": 0.0022,
    "Python": 0.000057,
}
YELP = 163_798, 1000  # its training and test sentences
NOTEBOOK_10 = ("Autoencoder", "Delete", "StyleEmbedding", "MultiDecoder", "Sweep")


def work(profile: Profile, train: int, test: int) -> dict[str, tuple[str, float]]:
    """{a part of a notebook: the rate that it follows, and how much of it there is}"""

    def read(schedule: Schedule, rows: int = train) -> float:
        return min(schedule.epochs * rows, (schedule.max_steps or math.inf) * schedule.batch_size)

    baselines, editing = profile.baselines, profile.editing
    live = {name: read(own) for name, own in baselines.schedules.items() if baselines.trains(name)}
    in_10 = sum(count for name, count in live.items() if name.startswith(NOTEBOOK_10))
    return {
        "start": ("Python", 1),
        "corpus": ("Python", train),
        "scoring": ("judge", min(test, profile.scored or test)),
        "examples": ("judge", 1),
        "classifier": ("small", read(profile.classifier)),
        "cnn": ("small", read(profile.cnn)),
        "ac_mlm": ("BERT", read(profile.ac_mlm)),
        "soft": ("BERT", read(profile.soft_sampling)),
        "short": ("VAE", 1),  # training that is the same on every profile
        "critic": ("small", read(profile.vae.critic)),
        "vae": ("VAE", read(profile.vae.schedule)),
        "editing": ("BERT", read(editing.filler) + read(editing.critic)),
        "own": ("BERT", 1),
        "chat": ("judge", 5 + profile.rewriter.compared),
        "rewriter": ("judge", read(profile.rewriter.schedule, 20_000)),  # about so many pairs
        "seq2seq": ("seq2seq", in_10),
        "feedback": ("seq2seq", sum(live.values()) - in_10),
    }


def estimates(profile: Profile, corpus: Corpus, rates: dict[str, float]) -> dict[str, float]:
    """{notebook: seconds}"""
    there, here = work(PROFILES["quick"], *YELP), work(profile, len(corpus.train), len(corpus.test))
    scale = {
        part: rates[rate] / MEASURED_RATES[rate] * amount / there[part][1]
        for part, (rate, amount) in here.items()
    }
    return {
        notebook: sum(seconds * scale[part] for part, seconds in parts.items())
        for notebook, parts in MEASURED.items()
    }


def _batch(size: int, length: int) -> dict[str, Tensor]:
    """Made-up sentences with two blanks each. Which words they hold changes no time."""
    ids = torch.randint(1, 100, (size, length))
    blanks = (torch.arange(length) < 2).expand_as(ids)
    return {"ids": ids, "blanks": blanks, "answers": ids[blanks], "labels": ids[:, 0] % 2}


def _training(model: nn.Module, loss: Callable, size: int, length: int, steps: int) -> float:
    """Seconds for each sentence, in the median step of `fit`."""
    stamps = []

    def make_batch(rows: list[int]) -> dict[str, Tensor]:
        stamps.append(time.perf_counter())
        return _batch(size, length)

    fit(model, loss, make_batch, [length] * size, Schedule(steps + 2, None, size, 1e-4))
    return median(after - before for before, after in pairwise(stamps[1:])) / size


def _recurrent(size: int, length: int, words: int, width: int, hidden: int) -> float:
    """A GRU that predicts words stands for a small network of these sizes."""
    embed, head = nn.Embedding(words, width), nn.Linear(hidden, words)
    gru = nn.GRU(width, hidden, batch_first=True)

    def loss(_: nn.Module, batch: dict[str, Tensor]) -> dict[str, Tensor]:
        return {"loss": F.cross_entropy(head(gru(embed(batch["ids"]))[0]).mT, batch["ids"])}

    return _training(nn.ModuleList([embed, gru, head]), loss, size, length, steps=20)


def _ac_mlm(name: str, missing: list[str]) -> ACMLM:
    if name not in missing:
        return ACMLM(pretrained(BertForMaskedLM, name), labels=2)
    tiny = BertConfig(
        num_hidden_layers=2, hidden_size=128, num_attention_heads=2, intermediate_size=512
    )
    return ACMLM(BertForMaskedLM(BertConfig() if name == BERT_BASE else tiny), labels=2)


def measure(profile: Profile, corpus: Corpus, missing: list[str]) -> dict[str, float]:
    """Seconds for each sentence: of training, or for "judge" and "Python" of reading it."""
    length, vae, seq2seq = round(mean(corpus.train.lengths)) + 2, profile.vae, profile.baselines
    bert = _ac_mlm(profile.bert, missing)
    if profile.adapter_rank:
        add_adapters(bert, profile.adapter_rank)
    rates = {"BERT": _training(bert, reconstruction_loss, profile.ac_mlm.batch_size, length, 5)}

    bert = hardware.to_device(_ac_mlm(BERT_BASE, missing).eval())  # for every pretrained model
    batch = hardware.to_device(_batch(16, length))
    with torch.no_grad(), hardware.autocast():
        rates["judge"] = median(repeat(lambda: bert(batch).sum().item(), number=1, repeat=5)) / 16

    rates["small"] = _recurrent(64, length, words=100, width=64, hidden=64)
    written = vae.written or 10_000  # about a whole vocabulary
    rates["VAE"] = _recurrent(vae.schedule.batch_size, length, written, vae.width, vae.hidden)
    rates["seq2seq"] = _recurrent(64, length, seq2seq.words, seq2seq.width, seq2seq.hidden)
    starter = load_corpus("starter").train
    rates["Python"] = median(repeat(lambda: find_markers(starter, 5.0), number=1)) / len(starter)
    return rates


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
    names += [judges.SENTENCE_ENCODER, BART_BASE, BART_LARGE, profile.rewriter.chat_model]
    names = list(dict.fromkeys([*names, TRANSLATOR]))
    faults = {}
    for name in names:
        try:
            pretrained(AutoTokenizer, name)
            pretrained(AutoModel, name)
        except Unavailable as error:
            faults[name] = error
    if faults:
        _say("Models", f"{len(faults)} of {len(names)} are missing. {next(iter(faults.values()))}")
        _say("Models", "A missing BERT is timed with random weights of the right size")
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

    with quietly():
        rates = measure(profile, corpus, missing)
    print()
    for name, seconds in rates.items():
        print(f"{name:26}{1000 * seconds:8.3f} ms a sentence")

    print(
        f"\nRough estimates for {profile.name}, with the notebooks run in order; downloads aside."
    )
    print("They are another machine's times on quick, scaled by these speeds and by the schedules.")
    times = estimates(profile, corpus, rates)
    for name, seconds in (times | {"The whole course": sum(times.values())}).items():
        print(f"{name:26}{seconds / 60:8.1f} min")
    print(f"\nThis check took {duration(time.perf_counter() - started)}")
    if missing or not has_data:
        lacks = "the pretrained models" if missing else f"the {dataset} data"
        raise SentxError(f"This machine is not ready, as it lacks {lacks}; see above.")
