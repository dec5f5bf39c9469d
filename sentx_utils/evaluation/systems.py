"""The leaderboard's systems, each as a function that gives its raw outputs on the test set."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

from sentx_utils.data.published import published_lines, published_systems
from sentx_utils.evaluation.leaderboard import COPY, HUMAN
from sentx_utils.masking.frequency import FrequencyMasker
from sentx_utils.methods import Method
from sentx_utils.methods.baselines import RetrieveOnly, TemplateBased
from sentx_utils.methods.edit_folder import load_search
from sentx_utils.methods.mask_and_infill import MaskAndInfill
from sentx_utils.methods.model_folder import ModelFolder
from sentx_utils.methods.retrieval import Retriever
from sentx_utils.methods.vae_folder import VAEFolder
from sentx_utils.profiles import UNSHIPPED
from sentx_utils.stages import Run, decoding, infilling, masking

MASKERS = ("frequency", "attention", "fusion")
MODELS = ("AC-MLM", "AC-MLM-SS")


def mask_and_infill(run: Run, masker_name: str, model_name: str) -> Method:
    """One of Wu et al.'s six rows: as in the paper, one masker serves training and transfer."""
    fusion, _ = masking.maskers(run)
    maskers = (FrequencyMasker(masking.markers(run)), fusion.fall_back, fusion)
    masker = maskers[MASKERS.index(masker_name)]
    trained = infilling.ac_mlm(run, masker)
    if model_name == "AC-MLM-SS":
        trained = infilling.ac_mlm_ss(run, masker, trained, infilling.cnn(run))
    return MaskAndInfill(masker, trained.model)


def _shipped_with_fusion(model_name: str) -> Method:
    shipped = ModelFolder()
    return MaskAndInfill(shipped.fusion, shipped.trained(model_name.lower()).model)


def ready_methods(run: Run) -> dict[str, Callable[[], Method]]:
    """{row: a function that loads its method}, for those of ours that need no training."""

    @cache
    def retriever() -> Retriever:
        return Retriever(run.corpus.train, FrequencyMasker(masking.markers(run)))

    methods: dict[str, Callable[[], Method]] = {
        "Shipped edit search": load_search,
        "Shipped AC-MLM": lambda: ModelFolder().method("ac-mlm"),
        "Shipped AC-MLM-SS": lambda: ModelFolder().method("ac-mlm-ss"),
        "Shipped VAE, the paper's decoding": lambda: VAEFolder().decode,
        "Shipped VAE, lightest touch": lambda: VAEFolder().method,
        "Our RetrieveOnly": lambda: RetrieveOnly(retriever()),
        "Our TemplateBased": lambda: TemplateBased(retriever()),
    }
    if run.corpus.name != "yelp":  # away from home, one row for each shipped model is enough
        del methods["Shipped AC-MLM"], methods["Shipped VAE, the paper's decoding"]
    return methods


def trained_methods(run: Run) -> dict[str, Callable[[], Method]]:
    """The same for the rest of ours, which the function trains unless they are cached."""
    full, yelp = run.profile.name == "full", run.corpus.name == "yelp"
    shorter = replace(run, profile=UNSHIPPED) if full else run
    methods: dict[str, Callable[[], Method]] = {
        f"Our {masker} {model}": partial(_shipped_with_fusion, model)  # their training masks
        if full and yelp and masker == "fusion"
        else partial(mask_and_infill, shorter, masker, model)
        for masker in MASKERS
        for model in MODELS
    }
    if not (full and yelp):  # or else it is the shipped one
        methods["Our VAE, the paper's decoding"] = lambda: decoding.method(run)
    return methods


def systems(run: Run) -> dict[str, Callable[[], list[str]]]:
    """{row: a function that gives its outputs}, for the whole leaderboard."""
    corpus, test = run.corpus, run.corpus.test

    def rewrite(make: Callable[[], Method]) -> list[str]:
        return list(map(" ".join, make()(test.sentences, test.labels, corpus.targets(test))))

    ours = ready_methods(run) | trained_methods(run)
    return {
        COPY: lambda: list(map(" ".join, test.sentences)),
        HUMAN: lambda: [" ".join(group[0]) for group in test.references],
        **{name: partial(rewrite, make) for name, make in ours.items()},
        **{name: partial(published_lines, corpus, name) for name in published_systems(corpus)},
    }
