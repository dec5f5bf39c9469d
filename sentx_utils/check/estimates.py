"""Each notebook's time: what its cells do, counted, times what one of each costs here."""

import math

from sentx_utils.data.corpora import Corpus
from sentx_utils.profiles import (
    BASELINES,
    REWRITER,
    Profile,
    Schedule,
    for_edit_lesson,
    for_own_data,
    with_adapters,
)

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
