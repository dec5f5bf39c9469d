"""What other authors released for the test sentences: outputs, and Li et al.'s raw references."""

import json

from sentx_utils.data.corpora import Corpus, bare
from sentx_utils.data.sources import decode_lines, fetch, roles, sources
from sentx_utils.errors import SentxError
from sentx_utils.text import Words, normalize


def published_systems(corpus: Corpus) -> list[str]:
    prefix = f"{corpus.name} output: "
    return [role.removeprefix(prefix) for role in roles() if role.startswith(prefix)]


def _lines(role: str) -> list[str]:
    """`sources.tsv` lists each role's file of negative sources first, whatever it is called."""
    return [line for file in sources(role) for line in decode_lines(fetch(file))]


def _in_test_order(corpus: Corpus, lines: list[str]) -> list[str]:
    """The second column, joined on the first. A sentence with no line counts as left unchanged."""
    by_source = {bare(row[0]): row[1] for row in (line.split("\t") for line in lines)}
    return [by_source.get(bare(words), " ".join(words)) for words in corpus.test.sentences]


def published_lines(corpus: Corpus, system: str) -> list[str]:
    """One output for each test sentence of `corpus`, in test order, as its authors wrote it."""
    if system not in published_systems(corpus):
        raise SentxError(
            f"{system} released no outputs for {corpus.name}; choose another system or data set."
        )
    lines = _lines(f"{corpus.name} output: {system}")
    if system == "RACoLN":
        return [json.loads(line)["X"] for line in lines]
    if (corpus.name, system) == ("amazon", "ChatGPT"):  # in the order of the references
        order = (line.split("\t")[0] for line in _lines("amazon reference"))
        lines = [f"{source}\t{line}" for source, line in zip(order, lines, strict=True)]
    return _in_test_order(corpus, lines) if "\t" in lines[0] else lines


def published_outputs(corpus: Corpus, system: str) -> list[Words]:
    return [normalize(line) for line in published_lines(corpus, system)]


def raw_references(corpus: Corpus) -> list[str]:
    """Li et al.'s rewrite of each test sentence, with its capitals and attached punctuation."""
    return _in_test_order(corpus, _lines(f"{corpus.name} reference"))


def li_word_list() -> frozenset[str]:
    """The words that Li et al.'s BLEU keeps."""
    return frozenset(line.split("\t")[0] for line in _lines("word list of Li BLEU"))
