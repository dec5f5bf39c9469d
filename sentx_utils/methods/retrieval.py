"""Find the training sentence of a given label that is about the same thing."""

from collections.abc import Sequence

from sklearn.feature_extraction.text import TfidfVectorizer

from sentx_utils.data.corpora import Split
from sentx_utils.masking import Mask, Masker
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
