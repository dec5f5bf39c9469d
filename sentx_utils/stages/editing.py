"""The models that edit search adds: a lexicon, a gap filler, a critic and word pairs."""

import random
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn

from sentx_utils import hardware
from sentx_utils.data.corpora import Split
from sentx_utils.data.gaps import NOTHING, common_phrases, damage, punch_gaps
from sentx_utils.data.vocabulary import Vocabulary
from sentx_utils.methods.model_folder import ModelFolder
from sentx_utils.models.ac_mlm import reconstruction_loss
from sentx_utils.models.critic import Critic, CriticReader, critic_loss
from sentx_utils.models.gap_filler import Filler, GapFiller
from sentx_utils.models.infiller import Infiller
from sentx_utils.models.learnt_lexicon import LearntLexicon, LexiconReader, lexicon_loss
from sentx_utils.models.word_pairs import WordPairs, count_pairs
from sentx_utils.profiles import Schedule
from sentx_utils.search.advisers import Advisers
from sentx_utils.stages import infilling, masking
from sentx_utils.stages.run import Run, inherit, load_or_train
from sentx_utils.text import spell_out
from sentx_utils.training import History, Loss, Trained, train

PHRASES, LONG_WORDS = 200, 200  # the gap filler's extra answers

T = TypeVar("T", Filler, CriticReader)


def lexicon(
    run: Run,
    start: Trained[Infiller],
    model: Callable[..., nn.Module] = LearntLexicon,
    loss: Loss = lexicon_loss,
    parent: LexiconReader | None = None,
) -> Trained[LexiconReader]:
    """The learnt lexicon, over the word vectors of the AC-MLM `start`."""
    data, labels, schedule = run.corpus.train, run.corpus.labels, run.profile.editing.lexicon
    vocabulary = Vocabulary.of(map(spell_out, data.sentences), min_count=5)
    vocabulary = vocabulary.after(parent.vocabulary) if parent else vocabulary
    table = start.model.word_table
    torch.manual_seed(run.seed)
    network = model(len(vocabulary), len(labels), table.shape[1]).to(hardware.device())
    reader, name = LexiconReader(network, vocabulary, start.model.pieces, table), "Learnt lexicon"

    def batch(rows: list[int]) -> dict[str, Tensor]:
        numbers = torch.tensor([labels.index(data.labels[i]) for i in rows])
        return reader.encode([data.sentences[i] for i in rows]) | {"labels": numbers}

    def fit(folder: Path) -> History:
        lengths = [len(words) for words in data.sentences]
        return train(
            network, loss, batch, lengths, schedule, name=name, seed=run.seed, checkpoints=folder
        )

    inherited = parent and inherit(network, parent.model)
    key = run.key(run.profile.bert, schedule, model, loss, Vocabulary, inherited)
    return load_or_train(name, key, reader, network, fit)


def _sample(run: Run, schedule: Schedule, stage: str) -> Split:
    """As many training sentences as the schedule will see, spelt out, and even among the labels."""
    data, rng = run.corpus.train, random.Random(f"{stage} {run.seed}")
    each = (schedule.max_steps or len(data)) * schedule.batch_size // len(run.corpus.labels)
    rows = []
    for name in run.corpus.labels:
        own = [i for i, label in enumerate(data.labels) if label == name]
        rows += rng.sample(own, min(each, len(own)))
    data = data.take(rows)
    return Split(list(map(spell_out, data.sentences)), data.labels)


def _fine_tune(
    run: Run,
    name: str,
    key: str,
    reader: T,
    loss: Loss,
    batch: Callable[[list[int], random.Random], Any],
    data: Split,
    schedule: Schedule,
) -> Trained[T]:
    def seeded(rows: list[int]) -> Any:
        return batch(rows, random.Random(str(rows)))  # so a resumed run draws the same gaps

    def fit(folder: Path) -> History:
        options: dict[str, Any] = {"seed": run.seed, "checkpoints": folder, "mixed_precision": True}
        lengths = list(map(reader.pieces.length, data.sentences))
        return train(reader.model, loss, seeded, lengths, schedule, name=name, **options)

    return load_or_train(name, run.key(key, schedule), reader, reader.model, fit)


def extra_answers(run: Run, lexicon: LexiconReader) -> list[str]:
    """What a gap may take besides one of BERT's words: nothing, a phrase, or a longer word."""
    sentences = list(map(spell_out, run.corpus.train.sentences))
    opinions = {w for words in lexicon.opinion_words(run.corpus.labels).values() for w in words}
    long = {word for word in opinions if len(lexicon.pieces.of(word)) > 1}
    counts = Counter(word for words in sentences for word in words if word in long)
    phrases = common_phrases(sentences, opinions, PHRASES)
    return [NOTHING, *phrases, *(word for word, _ in counts.most_common(LONG_WORDS))]


def filler(
    run: Run,
    start: Trained[Infiller],
    lexicon: Trained[LexiconReader],
    model: Callable[..., nn.Module] = GapFiller,
    punch: Callable[..., tuple[list[str], list[str]]] = punch_gaps,
    parent: Filler | None = None,
) -> Trained[Filler]:
    """A copy of the AC-MLM `start`, taught to fill gaps of any size."""
    schedule, labels = run.profile.editing.filler, run.corpus.labels
    phrases = [*(parent.phrases if parent else []), *extra_answers(run, lexicon.model)]
    reader = Filler.from_infiller(start.model, list(dict.fromkeys(phrases)), model)
    opinions = {w for words in lexicon.model.opinion_words(labels).values() for w in words}
    numbers = {name: i for i, name in enumerate(reader.answers) if reader.allowed[i]}
    data = _sample(run, schedule, "gaps")

    def batch(rows: list[int], rng: random.Random) -> dict[str, Tensor]:
        punched = [punch(data.sentences[i], opinions, numbers, rng) for i in rows]
        answers = [numbers[answer] for _, hidden in punched for answer in hidden]
        encoded = reader.encode([words for words, _ in punched], [data.labels[i] for i in rows])
        return encoded | {"answers": torch.tensor(answers, dtype=torch.long)}

    inherited = parent and inherit(reader.model, parent.model)
    key = run.key(start.key, lexicon.key, reader.phrases, model, punch, inherited)
    return _fine_tune(run, "Gap filler", key, reader, reconstruction_loss, batch, data, schedule)


def critic(
    run: Run,
    start: Trained[Infiller],
    lexicon: Trained[LexiconReader],
    model: Callable[..., nn.Module] = Critic,
    loss: Loss = critic_loss,
    parent: CriticReader | None = None,
) -> Trained[CriticReader]:
    """Another copy of `start`, taught to label sentences and to tell real ones from damaged."""
    schedule, labels = run.profile.editing.critic, run.corpus.labels
    torch.manual_seed(run.seed)
    reader = CriticReader.from_infiller(start.model, model)
    data, listed = _sample(run, schedule, "damage"), lexicon.model.opinion_words(labels)
    counts = Counter(word for words in data.sentences for word in words)
    opinions = {  # a word is drawn in step with the root of its count
        label: [w for w in listed[label] for _ in range(round(counts[w] ** 0.5))] or ["not"]
        for label in labels
    }

    def batch(rows: list[int], rng: random.Random) -> dict[str, Tensor]:
        real = [data.sentences[i] for i in rows]
        shown = [
            damage(words, data.labels[i], opinions, rng) if rng.random() < 0.4 else words
            for i, words in zip(rows, real, strict=True)
        ]
        return {
            "ids": reader.encode(shown),
            "labels": torch.tensor([labels.index(data.labels[i]) for i in rows]),
            "sound": torch.tensor([float(a == b) for a, b in zip(real, shown, strict=True)]),
        }

    inherited = parent and inherit(reader.model, parent.model)
    if parent:  # soundness is the last output, however many labels come before it
        for weight in reader.model.get_submodule("output").parameters():
            weight.data[[len(parent.labels), -1]] = weight.data[[-1, len(parent.labels)]]
    key = run.key(start.key, lexicon.key, model, loss, damage, inherited)
    return _fine_tune(run, "Critic", key, reader, loss, batch, data, schedule)


def word_pairs(
    run: Run, lexicon: LexiconReader, model: Callable[..., WordPairs] = WordPairs
) -> list[WordPairs]:
    """One for each label. Counting takes a few seconds, so nothing is cached."""
    data = run.corpus.train
    rows = list(zip(map(spell_out, data.sentences), data.labels, strict=True))
    return [
        model(
            count_pairs((words for words, label in rows if label == name), lexicon.vocabulary.ids)
        )
        for name in run.corpus.labels
    ]


def advisers(run: Run, start: Trained[Infiller]) -> Advisers:
    """Everything that edit search consults, built on the AC-MLM `start`."""
    words = lexicon(run, start)
    return Advisers(
        words.model,
        filler(run, start, words).model,
        critic(run, start, words).model,
        masking.classifier(run).model,
        word_pairs(run, words.model),
    )


def starting_point(run: Run) -> Trained[Infiller]:
    """The AC-MLM to build on: the shipped one where it fits the profile, or else this run's own."""
    shipped, profile = ModelFolder(), run.profile
    if (shipped.bert, shipped.rank, shipped.labels) == (
        profile.bert,
        profile.adapter_rank,
        run.corpus.labels,
    ):
        return shipped.trained("ac-mlm")
    return infilling.ac_mlm(run, masking.maskers(run)[0])
