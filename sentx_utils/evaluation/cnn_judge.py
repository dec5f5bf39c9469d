"""A TextCNN as a judge, as in Wen et al.'s Table 3. It shares no weight with any critic."""

from functools import partial

import torch

from sentx_utils import hardware
from sentx_utils.data.corpora import Corpus
from sentx_utils.data.vocabulary import Vocabulary
from sentx_utils.fingerprint import fingerprint
from sentx_utils.models.text_cnn import TextCNN
from sentx_utils.models.word_cnn import WordCNN
from sentx_utils.profiles import Schedule
from sentx_utils.stages.decoding import fit_word_cnn
from sentx_utils.stages.run import load_or_train

SCHEDULE = Schedule(4, 2560, 64, 3e-3)  # the same on every profile, so that scores compare
SEED = 2014


def cnn_judge(corpus: Corpus) -> WordCNN:
    vocabulary = Vocabulary.of(corpus.train.sentences)
    torch.manual_seed(SEED)
    network = TextCNN(len(vocabulary), len(corpus.labels)).to(hardware.device())
    judge, name = WordCNN(network, vocabulary, corpus.labels), "CNN judge"
    fit = partial(fit_word_cnn, judge, corpus.train, SCHEDULE, name, SEED, "adam")
    key = fingerprint(corpus.digest, SCHEDULE, SEED, TextCNN, Vocabulary)
    return load_or_train(name, key, judge, network, fit).model
