"""Train the course's models into SENTX_HOME, where the notebooks then find them.

On several GPUs: accelerate launch --multi_gpu scripts/train_course.py --profile paper
"""

import argparse
import os
import sys

from sentx_utils import stages
from sentx_utils.data.corpora import DATASETS, load_corpus
from sentx_utils.profiles import PROFILES, Profile
from sentx_utils.progress import show_notes
from sentx_utils.stages import decoding


def main(profile: Profile, dataset: str, seed: int) -> None:
    run = stages.Run(profile, load_corpus(dataset, profile.whole_corpus), seed)
    fusion, _ = stages.masking.maskers(run)
    start = stages.infilling.ac_mlm(run, fusion)
    stages.infilling.ac_mlm_ss(run, fusion, start, stages.infilling.cnn(run))
    vectors = decoding.word_vectors(run)
    decoding.template_vae(run, vectors, decoding.critic(run, vectors))
    stages.editing.advisers(run, stages.editing.starting_point(run))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--profile", choices=PROFILES, default="paper")
    parser.add_argument("--dataset", choices=DATASETS, default="yelp")
    parser.add_argument("--seed", type=int, default=0)
    args = parser.parse_args()
    if os.environ.get("RANK", "0") == "0":
        show_notes(sys.stderr)
    main(PROFILES[args.profile], args.dataset, args.seed)
