"""The outputs that Wu et al. released for the test sentences."""

from sentx_utils.data.corpora import Corpus, bare
from sentx_utils.data.sources import decode_lines, fetch, sources
from sentx_utils.errors import SentxError
from sentx_utils.text import Words, normalize


def published_outputs(corpus: Corpus, system: str) -> list[Words]:
    """One output for each test sentence of `corpus`, in test order."""
    files = sources(f"{corpus.name} output: {system}")
    if not files:
        raise SentxError(f"{system} released no outputs for {corpus.name}; use yelp or amazon.")
    rows = [line.split("\t") for file in files for line in decode_lines(fetch(file))]
    by_source = {bare(row[0]): normalize(row[1]) for row in rows}
    return [by_source[bare(words)] for words in corpus.test.sentences]
