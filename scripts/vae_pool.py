"""Fill the cache with several VAEs at once. One is too small to keep two cores busy."""

import multiprocessing
import os
import sys
from collections.abc import Sequence

import torch

from sentx_utils import hardware
from sentx_utils.progress import show_notes
from sentx_utils.stages import Run, decoding
from sentx_utils.stages.decoding import Variant


def _train(run: Run, variant: Variant) -> None:
    show_notes(sys.stderr)
    torch.set_num_threads(1)
    decoding.method(run, variant)


def train_all(jobs: Sequence[tuple[Run, Variant]]) -> None:
    """The jobs share their corpus, seed and critic, which is trained first."""
    run, threads = jobs[0][0], torch.get_num_threads()
    torch.set_num_threads(1)  # the number of threads changes the rounding
    decoding.critic(run, decoding.word_vectors(run))
    torch.set_num_threads(threads)
    processes = min(os.cpu_count() or 1, 4) if hardware.device().type == "cpu" else 1
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        pool.starmap(_train, jobs, 1)
