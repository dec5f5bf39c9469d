"""Metrics that need no model. All take normalised words and give a figure from 0 to 100."""

from collections import Counter, defaultdict
from collections.abc import Sequence

from sacrebleu.metrics import BLEU

from sentx_utils.data.lexicons import Lexicon
from sentx_utils.text import Words

NEGATORS = frozenset(
    {"not", "n't", "t", "no", "never", "without", "nothing", "less", "hardly", "nor"}
)


def accuracy(verdicts: Sequence[str], targets: Sequence[str]) -> float:
    return 100 * sum(v == t for v, t in zip(verdicts, targets, strict=True)) / len(targets)


def bleu(outputs: Sequence[Words], references: Sequence[Sequence[Words]]) -> float:
    """Corpus BLEU. `references[i]` holds every accepted rewrite of sentence i."""
    streams = [[" ".join(words) for words in stream] for stream in zip(*references, strict=True)]
    scorer = BLEU(tokenize="none", force=True)
    return scorer.corpus_score([" ".join(words) for words in outputs], streams).score


def gained_words(
    sources: Sequence[Words], outputs: Sequence[Words], targets: Sequence[str]
) -> dict[str, list[tuple[str, float]]]:
    """For each target: the words that rewrites gain, commonest first, with the share that do."""
    gained: dict[str, Counter[str]] = defaultdict(Counter)
    for source, output, target in zip(sources, outputs, targets, strict=True):
        gained[target].update(sorted(set(output) - set(source)))
    sizes = Counter(targets)
    return {
        target: [(word, 100 * n / sizes[target]) for word, n in counts.most_common()]
        for target, counts in gained.items()
    }


def rut(sources: Sequence[Words], outputs: Sequence[Words], targets: Sequence[str]) -> float:
    """The share of rewrites that gain the same one word, in the direction where it is largest."""
    ranked = gained_words(sources, outputs, targets).values()
    return max((words[0][1] for words in ranked if words), default=0.0)


def half(outputs: Sequence[Words], source_labels: Sequence[str], strong: Lexicon) -> float:
    """The share of rewrites with a strong word of the old label, un-negated, still in them."""
    halves = [
        any(
            word in strong[label] and NEGATORS.isdisjoint(words[max(0, i - 4) : i])
            for i, word in enumerate(words)
        )
        for words, label in zip(outputs, source_labels, strict=True)
    ]
    return 100 * sum(halves) / len(halves)
