"""How edit search's models are trained, on examples made from plain sentences, and stored."""

import random
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from sentx_utils.data import SHIPPED
from sentx_utils.data.corpora import Split
from sentx_utils.data.vocabulary import Vocabulary, label_ids
from sentx_utils.methods.edit_search import Advisers, EditSearch, Settings
from sentx_utils.methods.edit_search.drafts import GAP, HELPERS, NOTHING
from sentx_utils.methods.edit_search.model import (
    EDGE,
    RARE,
    CriticReader,
    GapFillerReader,
    LearntLexicon,
    LexiconReader,
    WordPairs,
    count_pairs,
    critic_loss,
    lexicon_loss,
)
from sentx_utils.methods.mask_and_infill import ACMLMReader, rank_of, reconstruction_loss
from sentx_utils.methods.masking import WordClassifier, stored_classifier
from sentx_utils.profiles import Schedule
from sentx_utils.text import Words, is_word, spell_out
from sentx_utils.training import Run, fit, folders, hardware, inherit
from sentx_utils.training.folders import stored_part, trainable

SHIPPED_SEARCH = SHIPPED / "edit-search"
_KIND, _TITLE = "edit-search", "edit search model"
LONGEST_PHRASE = 3
PHRASES, LONG_WORDS = 200, 200  # the gap filler's extra answers
DAMAGED = 0.4  # the share of the critic's examples that get a careless edit
OWN_PAIRS = 4  # a word pair of the label's own sentences counts this many times more


def common_phrases(sentences: Iterable[Words], opinions: Container[str], count: int) -> list[str]:
    """The commonest runs of two or three words that end in an opinion and name no topic."""
    found: Counter[str] = Counter()
    for words in sentences:
        for last in (i for i, word in enumerate(words) if word in opinions):
            for first in range(last - 1, max(-1, last - LONGEST_PHRASE), -1):
                if words[first] not in HELPERS:
                    break
                found[" ".join(words[first : last + 1])] += 1
    return [phrase for phrase, seen in found.most_common(count) if seen > 2]


def punch_gaps(
    words: Words, opinions: Container[str], answers: Container[str], rng: random.Random
) -> tuple[Words, list[str]]:
    """The sentence with a few gaps, no two of them touching, and what each gap hides."""
    strong = [i for i, word in enumerate(words) if word in opinions]
    wanted = []  # (start, end); a span with no words in it is a gap that hides NOTHING
    for i in rng.sample(strong, min(len(strong), rng.choice((1, 2)))):
        size = rng.choice((1, 2, 2, 3))
        is_phrase = i >= size - 1 and " ".join(words[i - size + 1 : i + 1]) in answers
        wanted.append((i - size + 1 if is_phrase else i, i + 1))
    empty = rng.choice(strong) if strong and rng.random() < 0.5 else rng.randrange(len(words))
    if rng.random() < 0.7:
        wanted.insert(0 if rng.random() < 0.25 else len(wanted), (empty, empty))
    wanted += [(i, i + 1) for i in rng.sample(range(len(words)), 1 + len(words) // 16)]

    spans: list[tuple[int, int]] = []
    for start, end in wanted:
        apart = all(end < other_start or other_end < start for other_start, other_end in spans)
        if apart and " ".join(words[start:end]) in answers:
            spans.append((start, end))
    gapped = list(words)
    for start, end in sorted(spans, reverse=True):
        gapped[start:end] = [GAP]
    return gapped, [" ".join(words[start:end]) for start, end in sorted(spans)]


def damage(
    words: Words, label: str, opinions: Mapping[str, Sequence[str]], rng: random.Random
) -> Words:
    """The sentence after one careless edit, of the kinds that a search is tempted by.

    `opinions` lists each label's opinion words, a common word many times.
    """
    places = [i for i, word in enumerate(words) if is_word(word)] or [0]
    own = [i for i in places if words[i] in opinions[label]]
    foreign = rng.choice(opinions[rng.choice([other for other in opinions if other != label])])
    any_opinion = rng.choice([foreign, rng.choice(opinions[label]), "not"])
    i, kind = rng.choice(places), rng.random()
    if len(own) > 1 and kind < 0.4:  # half a flip
        i = rng.choice(own)
        return [*words[:i], foreign, *words[i + 1 :]]
    size, put = rng.choice([(1, []), (2, []), (0, [any_opinion]), (1, [any_opinion])])
    return [*words[:i], *put, *words[i + size :]] or [foreign]


def train_lexicon(run: Run, start: ACMLMReader, parent: LexiconReader | None) -> LexiconReader:
    """The learnt lexicon, over the word vectors of the AC-MLM `start`."""
    data, labels, schedule = run.corpus.train, run.corpus.labels, run.profile.editing.lexicon
    vocabulary = Vocabulary.of(map(spell_out, data.sentences), min_count=5)
    vocabulary = vocabulary.after(parent.vocabulary) if parent else vocabulary
    table = start.word_table.cpu()
    torch.manual_seed(run.seed)
    network = LearntLexicon(len(vocabulary), len(labels), table.shape[1]).to(hardware.device())
    reader = LexiconReader(network, vocabulary, start.pieces, table)
    if parent:
        inherit(network, parent.model)

    def batch(rows: list[int]) -> dict[str, Tensor]:
        part = data.take(rows)
        numbers = torch.tensor(label_ids(labels, part.labels))
        return reader.encode(part.sentences) | {"labels": numbers}

    fit(network, lexicon_loss, batch, data.lengths, schedule, "Learnt lexicon", **run.options)
    network.cpu()  # a search asks it many tiny questions, and would wait for a GPU at each
    return reader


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


def train_filler(
    run: Run, start: ACMLMReader, lexicon: LexiconReader, parent: GapFillerReader | None
) -> GapFillerReader:
    """A copy of the AC-MLM `start`, taught to fill gaps of any size."""
    schedule, labels = run.profile.editing.filler, run.corpus.labels
    sentences = list(map(spell_out, run.corpus.train.sentences))
    opinions = {w for words in lexicon.opinion_words(labels).values() for w in words}
    # What a gap may take besides one of BERT's words: nothing, a phrase, or a longer word.
    long = {word for word in opinions if len(lexicon.pieces.of(word)) > 1}
    counts = Counter(word for words in sentences for word in words if word in long)
    extra = [*(parent.phrases if parent else []), NOTHING]
    extra += common_phrases(sentences, opinions, PHRASES)
    extra += [word for word, _ in counts.most_common(LONG_WORDS)]
    reader = GapFillerReader.from_infiller(start, list(dict.fromkeys(extra)))
    numbers = {name: i for i, name in enumerate(reader.answers) if reader.allowed[i]}
    data = _sample(run, schedule, "gaps")

    def batch(rows: list[int]) -> dict[str, Tensor]:
        rng = random.Random(str(rows))  # so that a resumed run draws the same
        punched = [punch_gaps(data.sentences[i], opinions, numbers, rng) for i in rows]
        answers = [numbers[answer] for _, hidden in punched for answer in hidden]
        encoded = reader.encode([words for words, _ in punched], [data.labels[i] for i in rows])
        return encoded | {"answers": torch.tensor(answers, dtype=torch.long)}

    if parent:
        inherit(reader.model, parent.model)
    lengths = list(map(reader.pieces.length, data.sentences))
    fit(reader.model, reconstruction_loss, batch, lengths, schedule, "Gap filler", **run.options)
    return reader


def train_critic(
    run: Run, start: ACMLMReader, lexicon: LexiconReader, parent: CriticReader | None
) -> CriticReader:
    """Another copy of `start`, taught to label sentences and to tell real ones from damaged."""
    schedule, labels = run.profile.editing.critic, run.corpus.labels
    torch.manual_seed(run.seed)
    reader = CriticReader.from_infiller(start)
    data, listed = _sample(run, schedule, "damage"), lexicon.opinion_words(labels)
    counts = Counter(word for words in data.sentences for word in words)
    opinions = {  # a word is drawn in step with the root of its count
        label: [w for w in listed[label] for _ in range(round(counts[w] ** 0.5))] or ["not"]
        for label in labels
    }

    def batch(rows: list[int]) -> dict[str, Tensor]:
        rng = random.Random(str(rows))  # so that a resumed run draws the same
        real = [data.sentences[i] for i in rows]
        shown = [
            damage(words, data.labels[i], opinions, rng) if rng.random() < DAMAGED else words
            for i, words in zip(rows, real, strict=True)
        ]
        return {
            "ids": reader.encode(shown),
            "labels": torch.tensor([labels.index(data.labels[i]) for i in rows]),
            "sound": torch.tensor([float(a == b) for a, b in zip(real, shown, strict=True)]),
        }

    if parent:
        inherit(reader.model, parent.model)
        # Soundness is the last output, however many labels come before it.
        for weight in reader.model.get_submodule("output").parameters():
            weight.data[[len(parent.labels), -1]] = weight.data[[-1, len(parent.labels)]]
    lengths = list(map(reader.pieces.length, data.sentences))
    fit(reader.model, critic_loss, batch, lengths, schedule, "Reranker", **run.options)
    return reader


def count_word_pairs(run: Run, known: Container[str], parent: Advisers | None) -> list[WordPairs]:
    """One for each label. A user's corpus is small, so each borrows the others' and a parent's."""
    data = run.corpus.train
    rows = list(zip(map(spell_out, data.sentences), data.labels, strict=True))
    own = [
        count_pairs((words for words, label in rows if label == name), known)
        for name in run.corpus.labels
    ]
    if run.corpus.name != "own":
        return list(map(WordPairs, own))
    inherited = [Counter(pairs.counts) for pairs in parent.pairs] if parent else []
    pooled = sum(inherited, Counter[tuple[str, str]]())
    between = Counter({pair: count // len(inherited) for pair, count in pooled.items()})
    inherited += [between] * (len(own) - len(inherited))
    return [
        WordPairs(sum([*own, *[mine] * OWN_PAIRS], theirs))
        for mine, theirs in zip(own, inherited, strict=True)
    ]


def train_advisers(
    run: Run, start: ACMLMReader, classifier: WordClassifier, parent: Advisers | None = None
) -> Advisers:
    """Everything that edit search consults, built on the AC-MLM `start`, or on from `parent`."""
    lexicon = train_lexicon(run, start, parent.lexicon if parent else None)
    filler = train_filler(run, start, lexicon, parent.filler if parent else None)
    critic = train_critic(run, start, lexicon, parent.critic if parent else None)
    pairs = count_word_pairs(run, lexicon.vocabulary.ids, parent)
    return Advisers(lexicon, filler, critic, classifier, pairs)


def save_search(folder: Path, search: EditSearch) -> None:
    """Write a new folder, with all but BERT's own weights."""
    advisers = search.advisers
    info = {
        "labels": search.labels,
        "bert": advisers.filler.pieces.bert,
        "adapter_rank": rank_of(advisers.filler.model),
        "vocabulary": advisers.classifier.vocabulary.words,
        "lexicon": advisers.lexicon.vocabulary.words,
        "phrases": advisers.filler.phrases,
        "settings": asdict(search.settings),
    }
    tensors = {
        f"{part}/{name}": weight
        for part in ("lexicon", "filler", "critic", "classifier")
        for name, weight in trainable(getattr(advisers, part).model).items()
    }
    numbers = {word: i for i, word in enumerate([EDGE, RARE, *advisers.lexicon.vocabulary.words])}
    small = torch.int16 if len(numbers) < 2**15 else torch.int32
    for n, pairs in enumerate(advisers.pairs):
        rows = [[numbers[word] for word in pair] for pair in pairs.counts]
        tensors[f"pairs/{n}"] = torch.tensor(rows, dtype=small)
        tensors[f"counts/{n}"] = torch.tensor(list(pairs.counts.values()), dtype=torch.int32)
    folders.write_model(folder, _KIND, info, tensors)


def load_search(folder: Path = SHIPPED_SEARCH) -> EditSearch:
    with folders.reading_model(folder, _KIND, _TITLE) as artifact:
        info, tensors = artifact.info, artifact.tensors
        name, labels, rank = info["bert"], info["labels"], info["adapter_rank"]
    bert = ACMLMReader.from_bert(name, labels, rank)
    folders.compare_revisions(info)
    with folders.taking_parts(folder, _TITLE):
        vocabulary, table = Vocabulary(info["lexicon"]), bert.word_table.cpu()
        network = LearntLexicon(len(vocabulary), len(bert.labels), table.shape[1])
        words, pairs = [EDGE, RARE, *vocabulary.words], []
        for n in range(len(bert.labels)):
            rows = zip(tensors[f"pairs/{n}"].tolist(), tensors[f"counts/{n}"].tolist(), strict=True)
            pairs.append(WordPairs({(words[a], words[b]): count for (a, b), count in rows}))
        advisers = Advisers(
            lexicon=LexiconReader(network.eval(), vocabulary, bert.pieces, table),
            filler=GapFillerReader.from_infiller(bert, info["phrases"]),
            critic=CriticReader.from_infiller(bert),
            classifier=stored_classifier(artifact),
            pairs=pairs,
        )
        for part in ("lexicon", "filler", "critic"):
            stored = stored_part(artifact, part)
            for name, weight in trainable(getattr(advisers, part).model).items():
                weight.data.copy_(stored[name].reshape(weight.shape))
        return EditSearch(advisers, Settings(**info["settings"]))
