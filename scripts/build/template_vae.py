"""Train the shipped template VAE with the `full` profile on Yelp.

The script carries on where it was stopped. Use --dev-only while choosing settings: it prints the
dev figures, and writes and tests nothing.
"""

import argparse
import json
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

import torch
from vae_study import changed

from sentx_utils.data import resumable
from sentx_utils.data.corpora import load_corpus
from sentx_utils.data.progress import note, show_notes
from sentx_utils.evaluation.leaderboard import write_scores
from sentx_utils.evaluation.scorer import Scorer
from sentx_utils.methods import Method
from sentx_utils.methods.template_vae import (
    SHIPPED_VAE,
    LightestTouch,
    load_vae,
    save_vae,
    train_vae,
    train_word_cnn,
    word_vectors,
)
from sentx_utils.profiles import PROFILES
from sentx_utils.training import Run, hardware

DEV_SENTENCES = 1000
CHOICES: dict[str, dict[str, Any]] = {  # the shipped settings, each with one change
    "The same, no blur": {"blur": 0.0},
    "The same, critic from the first step": {"critic_from": 0},
    "The same, β = 0.5": {"beta": 0.5},
}


def build(run: Run, dev_only: bool) -> None:
    vectors = word_vectors(run.corpus, run.profile.vae)
    critic = train_word_cnn(run, vectors)
    decode = train_vae(run, vectors, critic)
    methods: dict[str, Method] = {"The paper's decoding": decode}
    for name, changes in CHOICES.items():
        methods[name] = train_vae(changed(run, **changes), vectors, critic)
    methods["Lightest touch"] = lightest = LightestTouch(decode, critic)
    dev = Scorer(run.corpus, "dev", DEV_SENTENCES)
    choices = {name: dev.score(dev.rewrite(method)) for name, method in methods.items()}
    note(json.dumps(choices))
    if dev_only:
        return

    scorer = Scorer(run.corpus, "test")
    with tempfile.TemporaryDirectory() as scratch:  # the old model stays until the new is scored
        folder = Path(scratch, "model")
        save_vae(folder, lightest)
        stored = load_vae(folder)
        outputs = {
            "Copy the input": scorer.split.sentences,
            "Shipped VAE, the paper's decoding": scorer.rewrite(stored.decode),
            "Shipped VAE, lightest touch": scorer.rewrite(stored),
        }
        rows = {name: scorer.score(o) | scorer.brief(o) for name, o in outputs.items()}
        human = {scorer.author: scorer.anchors()[scorer.author] | {"bleu_one": None}}
        rows = {"Copy the input": {}} | human | rows
        note(json.dumps(rows))
        shutil.copytree(folder, SHIPPED_VAE, dirs_exist_ok=True)

    record = {
        "hardware": hardware.describe(),
        "choices": {"caption": dev.caption, "rows": choices},
        "test": {"caption": scorer.caption, "rows": rows},
    }
    write_scores("vae_scores", record)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dev-only", action="store_true")
    show_notes(sys.stderr)
    dev_only = parser.parse_args().dev_only
    torch.set_num_threads(1)  # the number of threads changes the rounding
    with resumable("the shipped VAE", keep=dev_only) as checkpoints:
        build(Run(PROFILES["full"], load_corpus("yelp"), 0, checkpoints), dev_only)
