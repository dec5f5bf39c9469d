"""Words to numbers: whole words for our own models, and word pieces for BERT."""

from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from sentx_utils.data.corpora import Split
from sentx_utils.data.hub import pretrained
from sentx_utils.errors import SentxError, require_choice
from sentx_utils.text import Words, is_word, spell_out

PAD, UNKNOWN = 0, 1


def pad(rows: Sequence[Sequence[int]], value: int = PAD) -> Tensor:
    """Rows of unequal length as one (batch, longest) tensor, at least one column wide."""
    width = max(1, *map(len, rows))
    padded = [[*row, *[value] * (width - len(row))] for row in rows]
    return torch.from_numpy(np.array(padded, np.int64))  # several times as fast as torch.tensor


def label_ids(names: Sequence[str], labels: Sequence[str]) -> list[int]:
    """Each of `labels` as its place among `names`."""
    for label in dict.fromkeys(labels):
        require_choice("label", label, names)
    return [names.index(label) for label in labels]


class Vocabulary:
    def __init__(self, words: Sequence[str]) -> None:
        self.words = list(words)
        self.ids = {word: i for i, word in enumerate(self.words, UNKNOWN + 1)}

    @classmethod
    def of(cls, sentences: Iterable[Words], min_count: int = 2) -> "Vocabulary":
        counts = Counter(word for words in sentences for word in words)
        return cls(sorted(word for word, count in counts.items() if count >= min_count))

    def after(self, first: "Vocabulary") -> "Vocabulary":
        """These words added to `first`, whose own words keep their ids."""
        return Vocabulary([*first.words, *(word for word in self.words if word not in first)])

    def __len__(self) -> int:
        return len(self.words) + UNKNOWN + 1

    def __contains__(self, word: str) -> bool:
        return word in self.ids

    def encode(self, sentences: Sequence[Words]) -> Tensor:
        """(batch, longest) ids. An empty sentence counts as one unknown word."""
        return pad([[self.ids.get(w, UNKNOWN) for w in words] or [UNKNOWN] for words in sentences])


MAX_PIECES = 7  # BERT sees this much of a word, so MAX_WORDS of them fit its 512 positions
_CACHE_SIZE = 100_000


class WordPieces:
    """BERT's tokenizer, a word at a time, so that a mask always covers a whole word."""

    def __init__(self, bert: str) -> None:
        from transformers import AutoTokenizer  # slow, and the VAE has no need of it

        self.bert, self.tokenizer = bert, pretrained(AutoTokenizer, bert)
        if self.tokenizer.pad_token_id != PAD or self.tokenizer.mask_token_id is None:
            raise SentxError(
                f"The tokenizer of {bert} does not pad with piece {PAD} or has no mask, so the "
                "AC-MLM cannot use it; choose a BERT, such as google-bert/bert-base-uncased."
            )
        self.names: list[str] = self.tokenizer.convert_ids_to_tokens(range(len(self.tokenizer)))
        # What may go into a blank: a whole word, never "##ing", "[UNK]", "," or a stray letter.
        self.fillers = torch.tensor([is_word(n) and (len(n) > 1 or n in "ai") for n in self.names])
        self.cls, self.sep = self.tokenizer.cls_token_id, self.tokenizer.sep_token_id
        self.blank = self.tokenizer.mask_token_id
        self._cache: dict[str, list[int]] = {}

    def __len__(self) -> int:
        return len(self.names)

    def of(self, word: str) -> list[int]:
        if word not in self._cache:
            if len(self._cache) >= _CACHE_SIZE:
                self._cache.clear()
            ids = self.tokenizer.backend_tokenizer.encode(
                word.lower(), add_special_tokens=False
            ).ids
            self._cache[word] = ids[:MAX_PIECES] or [self.tokenizer.unk_token_id]
        return self._cache[word]

    def length(self, words: Words) -> int:
        return sum(len(self.of(word)) for word in spell_out(words))

    def mean_vectors(self, phrases: Sequence[str], table: Tensor) -> Tensor:
        """For each word or phrase, the mean of its pieces' rows in `table`."""
        rows = pad([self.of(phrase) for phrase in phrases]).to(table.device)
        return F.embedding_bag(rows, table, mode="mean", padding_idx=PAD).cpu()

    def encode(
        self,
        sentences: Sequence[Words],
        masks: Sequence[Sequence[int]],
        labels: Sequence[int],
        one_blank: bool = False,
    ) -> dict[str, Tensor]:
        return piece_batch(self, sentences, masks, labels, one_blank)


def align(
    pieces: WordPieces, words: Words, mask: Sequence[int], one_blank: bool = False
) -> tuple[list[int], list[int]]:
    """A sentence as BERT's ids, with blanks; and the ids that the blanks hide."""
    ids, answers = [pieces.cls], []
    for i, word in enumerate(spell_out(words)):
        own = pieces.of(word)
        if i in mask:
            hidden = own[:1] if one_blank else own
            ids += [pieces.blank] * len(hidden)
            answers += hidden
        else:
            ids += own
    return [*ids, pieces.sep], answers


def piece_batch(
    pieces: WordPieces,
    sentences: Sequence[Words],
    masks: Sequence[Sequence[int]],
    labels: Sequence[int],
    one_blank: bool = False,
) -> dict[str, Tensor]:
    rows, answers = [], []
    for words, mask in zip(sentences, masks, strict=True):
        row, hidden = align(pieces, words, mask, one_blank)
        rows.append(row)
        answers += hidden
    ids = pad(rows)
    return {
        "ids": ids,  # (batch, pieces)
        "blanks": ids == pieces.blank,  # (batch, pieces)
        "labels": torch.tensor(labels),  # (batch)
        "answers": torch.tensor(answers, dtype=torch.long),  # (blanks)
    }


def word_batch(
    vocabulary: Vocabulary, labels: Sequence[str], data: Split, rows: list[int]
) -> dict[str, Tensor]:
    """These rows as a classifier's batch: `ids` (batch, longest) and `labels` (batch)."""
    part = data.take(rows)
    numbers = torch.tensor(label_ids(labels, part.labels))
    return {"ids": vocabulary.encode(part.sentences), "labels": numbers}


def common_first(sentences: Sequence[Words], min_count: int) -> Vocabulary:
    """Words by falling frequency, then marks and numbers: the decoder writes only a prefix."""
    counts = Counter(word for words in sentences for word in words)
    kept = (word for word, count in counts.items() if count >= min_count)
    return Vocabulary(sorted(kept, key=lambda word: (not is_word(word), -counts[word], word)))
