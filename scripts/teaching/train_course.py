"""Train the course's models into SENTX_HOME, where the notebooks then find them.

On several GPUs: accelerate launch --multi_gpu scripts/teaching/train_course.py --profile paper
"""

import argparse
import os
import sys

from sentx_utils.training.cache import Run

from sentx_utils.data.corpora import DATASETS, load_corpus
from sentx_utils.data.progress import show_notes
from sentx_utils.methods.edit_search.train import starting_point, train_advisers
from sentx_utils.methods.mask_and_infill import train_ac_mlm, train_ac_mlm_ss, train_cnn
from sentx_utils.methods.masking import train_maskers
from sentx_utils.methods.template_vae import train_vae, train_word_cnn, word_vectors
from sentx_utils.profiles import PROFILES, Profile


def main(profile: Profile, dataset: str, seed: int) -> None:
    run = Run(profile, load_corpus(dataset, profile.whole_corpus), seed)
    fusion, _ = train_maskers(run)
    start = train_ac_mlm(run, fusion)
    train_ac_mlm_ss(run, fusion, start, train_cnn(run))
    vectors = word_vectors(run)
    train_vae(run, vectors, train_word_cnn(run, vectors))
    train_advisers(run, starting_point(run))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", choices=PROFILES, default="paper")
    parser.add_argument("--dataset", choices=DATASETS, default="yelp")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if os.environ.get("RANK", "0") == "0":
        show_notes(sys.stderr)
    main(PROFILES[args.profile], args.dataset, args.seed)
