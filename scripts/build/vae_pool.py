"""Fill the cache with several VAEs at once. One is too small to keep two cores busy."""

import multiprocessing
import os
import sys
from collections.abc import Sequence

import torch
from sentx_utils.training.cache import Run

from sentx_utils.data.progress import show_notes
from sentx_utils.methods.template_vae import (
    Variant,
    train_decoder,
    train_word_cnn,
    word_vectors,
)
from sentx_utils.training import hardware


def _train(run: Run, variant: Variant) -> None:
    show_notes(sys.stderr)
    torch.set_num_threads(1)
    train_decoder(run, variant)


def train_all(jobs: Sequence[tuple[Run, Variant]]) -> None:
    """The jobs share their corpus, seed and critic, which is trained first."""
    run, threads = jobs[0][0], torch.get_num_threads()
    torch.set_num_threads(1)  # the number of threads changes the rounding
    train_word_cnn(run, word_vectors(run))
    torch.set_num_threads(threads)
    processes = min(os.cpu_count() or 1, 4) if hardware.device().type == "cpu" else 1
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        pool.starmap(_train, jobs, 1)
