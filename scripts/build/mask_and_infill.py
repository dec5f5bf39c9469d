"""Train the shipped models with the `full` profile on Yelp, and measure them.

Every stage is cached in SENTX_HOME, so the script carries on where it was stopped. Use
--dev-only while choosing settings: it prints the dev figures, and writes and tests nothing.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from sentx_utils.training.cache import Run

from sentx_utils.data.corpora import Corpus, load_corpus
from sentx_utils.data.progress import note, show_notes
from sentx_utils.data.published import published_outputs
from sentx_utils.evaluation.leaderboard import write_scores
from sentx_utils.evaluation.metrics import mask_quality, strong_words
from sentx_utils.evaluation.scorer import Scorer
from sentx_utils.evaluation.studies import sweep
from sentx_utils.methods import Method
from sentx_utils.methods.mask_and_infill import (
    SHIPPED_MASK_AND_INFILL,
    MaskAndInfill,
    MaskAndInfillFolder,
    PieceByPiece,
    save_mask_and_infill,
    train_ac_mlm,
    train_ac_mlm_ss,
    train_cnn,
)
from sentx_utils.methods.masking import (
    FrequencyMasker,
    LexiconMasker,
    Masker,
    count_markers,
    train_maskers,
)
from sentx_utils.methods.retrieval import RetrieveOnly, Retriever, TemplateBased
from sentx_utils.profiles import PROFILES
from sentx_utils.training import hardware

SWEEP_SENTENCES = 500


def mask_table(corpus: Corpus, maskers: dict[str, Masker]) -> dict[str, Any]:
    dev, strong = corpus.dev, strong_words(corpus)
    rows = {
        name: mask_quality(dev, masker(dev.sentences, dev.labels), strong)
        for name, masker in maskers.items()
    }
    return {"caption": f"Yelp, {len(dev):,} dev sentences", "rows": rows}


def test_table(corpus: Corpus, methods: dict[str, Method]) -> dict[str, Any]:
    scorer = Scorer(corpus, "test")
    rows = scorer.anchors()
    for name, method in methods.items():
        rows[name] = scorer.score(scorer.rewrite(method))
    for name in ("AC-MLM", "AC-MLM-SS"):
        rows[f"Wu et al.'s {name}"] = scorer.score(published_outputs(corpus, f"Wu fusion {name}"))
    return {"caption": scorer.caption, "rows": rows}


def decoding_table(corpus: Corpus, stored: MaskAndInfillFolder) -> dict[str, Any]:
    scorer, rows = Scorer(corpus, "dev", SWEEP_SENTENCES), {}
    for name in ("AC-MLM", "AC-MLM-SS"):
        ours = stored.method(name.lower())
        theirs = PieceByPiece(ours.masker, ours.infiller)
        rows[f"{name}, a blank for each word"] = scorer.score(scorer.rewrite(ours))
        rows[f"{name}, a blank for each piece"] = scorer.score(scorer.rewrite(theirs))
    return {"caption": scorer.caption, "rows": rows}


def main(dev_only: bool) -> None:
    corpus = load_corpus("yelp")
    run = Run(PROFILES["full"], corpus)
    fusion, attention = train_maskers(run)
    classifier, stricter = attention.classifier, f"Attention above {attention.bar} times the mean"
    frequency = FrequencyMasker(count_markers(run))
    maskers: dict[str, Masker] = {
        "Lexicon": LexiconMasker(corpus.lexicon),
        "Frequency ratio": frequency,
        "Attention": fusion.fall_back,
        "Fusion": fusion,
        stricter: attention,
    }
    record: dict[str, Any] = {
        "hardware": hardware.describe(),
        "seed": run.seed,
        "training sentences": len(corpus.train),
        "classifier accuracy": classifier.accuracy(corpus.dev),
        "masks": mask_table(corpus, maskers),
    }
    note(json.dumps(record))

    start, critic = train_ac_mlm(run, fusion), train_cnn(run)

    def method_for(eta: float) -> Method:
        trained = train_ac_mlm_ss(run, fusion, start, critic, eta=eta)
        return MaskAndInfill(attention, trained.model)

    scorer = Scorer(corpus, "dev", SWEEP_SENTENCES)
    record["sweep"] = {"caption": scorer.caption, "rows": {}}
    for eta, scores in sweep(MaskAndInfill(attention, start.model), method_for, scorer):
        record["sweep"]["rows"][eta] = scores
        note(f"eta {eta}: {scores}")
    final = train_ac_mlm_ss(run, fusion, start, critic)
    rows = {
        name: scorer.score(scorer.rewrite(MaskAndInfill(maskers[name], final.model)))
        for name in ("Fusion", "Attention", stricter)
    }
    record["choice"] = {"caption": scorer.caption, "rows": rows}
    note(json.dumps(rows))
    if dev_only:
        return

    with tempfile.TemporaryDirectory() as scratch:  # the old model stays until the new is scored
        folder = Path(scratch, "model")
        save_mask_and_infill(
            folder, run.profile, fusion, classifier, {"ac-mlm": start, "ac-mlm-ss": final}
        )
        stored, retriever = MaskAndInfillFolder(folder), Retriever(corpus.train, frequency)
        methods: dict[str, Method] = {
            "RetrieveOnly": RetrieveOnly(retriever),
            "TemplateBased": TemplateBased(retriever),
            "Shipped AC-MLM": stored.method("ac-mlm"),
            "Shipped AC-MLM-SS": stored.method("ac-mlm-ss"),
        }
        record["decoding"] = decoding_table(corpus, stored)
        record["test"] = test_table(corpus, methods)
        shutil.copytree(folder, SHIPPED_MASK_AND_INFILL, dirs_exist_ok=True)
    write_scores("scores", record)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev-only", action="store_true")
    show_notes(sys.stderr)
    main(parser.parse_args().dev_only)
