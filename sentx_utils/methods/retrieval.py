"""Li et al.'s two baselines, which borrow words from a neighbour and train no network."""

from collections.abc import Sequence

from sklearn.feature_extraction.text import TfidfVectorizer

from sentx_utils.data.corpora import Split, load_corpus
from sentx_utils.data.progress import note
from sentx_utils.methods.masking import FrequencyMasker, Mask, Masker, count_markers
from sentx_utils.text import PLACEHOLDER, Words


def _content(words: Words, mask: Mask) -> Words:
    return [word.lower() for i, word in enumerate(words) if i not in mask]


class Retriever:
    """Nearest neighbours by the TF-IDF cosine of their content: the words that are not masked."""

    def __init__(self, train: Split, masker: Masker) -> None:
        self.masker = masker
        masks = masker(train.sentences, train.labels)
        self.pool: dict[str, list[tuple[Words, Mask]]] = {label: [] for label in train.labels}
        for words, label, mask in zip(train.sentences, train.labels, masks, strict=True):
            # A neighbour needs an opinion to lend, and no "_num_" to leak into a rewrite.
            if mask and not PLACEHOLDER.search(" ".join(words)):
                self.pool[label].append((words, mask))
        contents = {label: [_content(*row) for row in rows] for label, rows in self.pool.items()}
        self.tfidf = TfidfVectorizer(analyzer=list)
        self.tfidf.fit(words for group in contents.values() for words in group)
        self.index = {k: self.tfidf.transform(v).T.tocsr() for k, v in contents.items() if v}

    def nearest(self, words: Words, mask: Mask, label: str) -> tuple[Words, Mask]:
        """The closest sentence of `label`, and its mask; the sentence itself if there is none."""
        if label not in self.index:
            return words, mask
        cosines = self.tfidf.transform([_content(words, mask)]) @ self.index[label]
        return self.pool[label][int(cosines.toarray().argmax())]

    def neighbours(
        self, sentences: Sequence[Words], sources: Sequence[str], targets: Sequence[str]
    ) -> list[tuple[Mask, Words, Mask]]:
        """For each sentence: its mask, its neighbour under the target label, and that one's."""
        rows = zip(sentences, self.masker(sentences, sources), targets, strict=True)
        return [(mask, *self.nearest(words, mask, target)) for words, mask, target in rows]


class RetrieveOnly:
    def __init__(self, retriever: Retriever) -> None:
        self.retriever = retriever

    def __call__(
        self, sentences: Sequence[Words], sources: Sequence[str], targets: Sequence[str]
    ) -> list[Words]:
        found = self.retriever.neighbours(sentences, sources, targets)
        return [list(neighbour) for _, neighbour, _ in found]


def slots(mask: Mask) -> list[slice]:
    """Runs of adjacent positions: [1, 2, 5] -> [1:3, 5:6]."""
    runs: list[slice] = []
    for i in mask:
        if runs and runs[-1].stop == i:
            runs[-1] = slice(runs[-1].start, i + 1)
        else:
            runs.append(slice(i, i + 1))
    return runs


def fill_slots(words: Words, mask: Mask, neighbour: Words, neighbour_mask: Mask) -> Words:
    """The neighbour's markers, in order, in the sentence's slots. A slot left over is emptied."""
    phrases = [neighbour[slot] for slot in slots(neighbour_mask)]
    output: Words = []
    done = 0  # how far through `words` we are
    for n, slot in enumerate(slots(mask)):
        output += words[done : slot.start]
        if n < len(phrases):
            output += phrases[n]
        done = slot.stop
    output += words[done:]
    return output


class TemplateBased:
    def __init__(self, retriever: Retriever) -> None:
        self.retriever = retriever

    def __call__(
        self, sentences: Sequence[Words], sources: Sequence[str], targets: Sequence[str]
    ) -> list[Words]:
        found = self.retriever.neighbours(sentences, sources, targets)
        outputs = []
        for words, (mask, neighbour, neighbour_mask) in zip(sentences, found, strict=True):
            outputs.append(fill_slots(words, mask, neighbour, neighbour_mask))
        return outputs


def default_retriever(name: str) -> Retriever:
    """What `transfer` borrows from: Yelp if it can be had, and the starter corpus if not."""
    corpus = load_corpus()
    note(f"{name} borrows its words from the {corpus.name} corpus")
    return Retriever(corpus.train, FrequencyMasker(count_markers(corpus)))
