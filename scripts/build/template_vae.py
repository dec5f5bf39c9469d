"""Train the shipped template VAE with the `full` profile on Yelp.

Every model is cached in SENTX_HOME, so the script carries on where it was stopped. Use
--dev-only while choosing settings: it prints the dev figures, and writes and tests nothing.
"""

import argparse
import json
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from typing import Any

from sentx_utils.training.cache import Run
from vae_pool import train_all

from sentx_utils.data.corpora import load_corpus
from sentx_utils.data.progress import note, show_notes
from sentx_utils.evaluation.leaderboard import write_scores
from sentx_utils.evaluation.scorer import Scorer
from sentx_utils.methods.template_vae import (
    SHIPPED_VAE,
    WHOLE,
    LightestTouch,
    VAEFolder,
    save_vae,
    train_decoder,
    train_vae,
    train_word_cnn,
    word_vectors,
)
from sentx_utils.profiles import PROFILES
from sentx_utils.training import hardware

DEV_SENTENCES = 1000
CHOICES: dict[str, dict[str, Any]] = {  # the shipped settings, and each with one change
    "The paper's decoding": {},
    "The same, no blur": {"blur": 0.0},
    "The same, critic from the first step": {"critic_from": 0},
    "The same, β = 0.5": {"beta": 0.5},
}


def changed(run: Run, changes: dict[str, Any]) -> Run:
    return replace(run, profile=replace(run.profile, vae=replace(run.profile.vae, **changes)))


def main(dev_only: bool) -> None:
    run = Run(PROFILES["full"], load_corpus("yelp"))
    train_all([(changed(run, changes), WHOLE) for changes in CHOICES.values()])
    dev = Scorer(run.corpus, "dev", DEV_SENTENCES)
    choices = {
        name: dev.score(dev.rewrite(train_decoder(changed(run, changes))))
        for name, changes in CHOICES.items()
    }
    vectors = word_vectors(run)
    critic = train_word_cnn(run, vectors)
    trained = train_vae(run, vectors, critic)
    choices["Lightest touch"] = dev.score(dev.rewrite(LightestTouch(trained.model, critic.model)))
    note(json.dumps(choices))
    if dev_only:
        return

    scorer = Scorer(run.corpus, "test")
    with tempfile.TemporaryDirectory() as scratch:  # the old model stays until the new is scored
        folder = Path(scratch, "model")
        save_vae(folder, trained, critic.model)
        stored = VAEFolder(folder)
        outputs = {
            "Copy the input": scorer.split.sentences,
            "Shipped VAE, the paper's decoding": scorer.rewrite(stored.decode),
            "Shipped VAE, lightest touch": scorer.rewrite(stored.method),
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
    main(parser.parse_args().dev_only)
