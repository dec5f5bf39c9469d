"""Words to BERT's word pieces, a word at a time, so that a mask always covers a whole word."""

from collections.abc import Sequence

import torch
from torch import Tensor
from torch.nn import functional as F
from transformers import AutoTokenizer

from sentx_utils.data.vocabulary import PAD, pad
from sentx_utils.hub import pretrained
from sentx_utils.text import Words, is_word, spell_out

MAX_PIECES = 7  # BERT sees this much of a word, so MAX_WORDS of them fit its 512 positions
_CACHE_SIZE = 100_000


class WordPieces:
    def __init__(self, bert: str) -> None:
        self.tokenizer = pretrained(AutoTokenizer, bert)
        self.names: list[str] = self.tokenizer.convert_ids_to_tokens(range(len(self.tokenizer)))
        # What may go into a blank: a whole word, never "##ing", "[UNK]", "," or a stray letter.
        self.fillers = torch.tensor([is_word(n) and (len(n) > 1 or n in "ai") for n in self.names])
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
        """A batch: `ids` and `blanks` (batch, pieces), `labels` (batch), `answers` (blanks).

        A masked word of k pieces becomes k blanks, whose answers are those pieces. With
        `one_blank` it becomes a single blank, which is how a sentence is transferred.
        """
        tokenizer, rows, answers = self.tokenizer, [], []
        blank = tokenizer.mask_token_id
        for words, mask in zip(sentences, masks, strict=True):
            row = [tokenizer.cls_token_id]
            for i, word in enumerate(spell_out(words)):
                pieces = self.of(word)
                if i in mask:
                    pieces = pieces[:1] if one_blank else pieces
                    answers += pieces
                row += [blank] * len(pieces) if i in mask else pieces
            rows.append([*row, tokenizer.sep_token_id])
        ids = pad(rows)
        return {
            "ids": ids,
            "blanks": ids == blank,
            "labels": torch.tensor(labels),
            "answers": torch.tensor(answers, dtype=torch.long),
        }
