"""`sentx check`: is this machine ready, and how long will each notebook take on it?"""

import os
import time
from tempfile import TemporaryDirectory
from unittest import mock

from transformers import AutoModel, AutoTokenizer

from sentx_utils.check.estimates import estimates
from sentx_utils.check.stand_ins import standing_in
from sentx_utils.check.timing import SENTENCE_RATES, measure
from sentx_utils.data import hub
from sentx_utils.data.corpora import Corpus, load_corpus
from sentx_utils.data.sources import Unavailable
from sentx_utils.errors import SentxError
from sentx_utils.evaluation import judges
from sentx_utils.home import home, require_room
from sentx_utils.profiles import BART_BASE, BERT_BASE, REWRITER, TRANSLATOR, Profile
from sentx_utils.progress import duration, quietly
from sentx_utils.training import hardware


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
