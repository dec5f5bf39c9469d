"""How a model trained on a user's data does on the reviews that were held out."""

from collections.abc import Mapping
from dataclasses import dataclass

import pandas as pd

from sentx_utils.evaluation import metrics
from sentx_utils.evaluation.scorer import Scorer, Scores
from sentx_utils.methods import Method
from sentx_utils.methods.masking import Masker
from sentx_utils.own_data import OwnData
from sentx_utils.text import tokenize
from sentx_utils.text.splicing import splice

SAMPLES = 8
_COLUMNS = ("accuracy", "accuracy_sst", "bleu", "perplexity", "rut")
_MASKS = """Masks. The last column is how often the in-domain judge still finds a sentence's label
once the masked words are gone; lower is better."""
_SCORES = """Scores on {} held-out sentences. Accuracy is the per cent given the target label: by
a judge trained on your data (in-domain) and, for sentiment only, by SST. BLEU is against the
source. Lower is better for perplexity and for repeated word, the per cent that gain one and the
same word († this course's own measure)."""


@dataclass(frozen=True, repr=False)
class Report:
    account: list[str]
    sentences: int
    masks: dict[str, Scores]
    scores: dict[str, Scores]
    samples: dict[str, dict[str, str]]

    def text(self) -> str:
        def table(rows: dict[str, Scores]) -> str:
            frame = pd.DataFrame.from_dict(rows, orient="index", dtype=float)
            return frame.rename(columns=metrics.HEADINGS).to_string(float_format="{:.1f}".format)

        samples = [
            "\n".join([source, *(f"  {name}: {text}" for name, text in rewrites.items())])
            for source, rewrites in self.samples.items()
        ]
        parts = ["\n".join(self.account), _MASKS, table(self.masks)]
        parts += [_SCORES.format(self.sentences), table(self.scores), "Sample rewrites."]
        return "\n\n".join(parts + samples)


def _mask_quality(scorer: Scorer, masker: Masker) -> Scores:
    """Needs no lexicon, so it suits any style."""
    data = scorer.corpus.test
    masks = masker(data.sentences, data.labels)
    rows = zip(data.sentences, masks, strict=True)
    rest = [[word for i, word in enumerate(words) if i not in mask] for words, mask in rows]
    return {
        "Words masked": sum(map(len, masks)) / len(masks),
        "No mask (%)": 100 * sum(not mask for mask in masks) / len(masks),
        "Label still found (%)": metrics.accuracy(scorer.judge(rest), data.labels),
    }


def own_report(
    data: OwnData,
    maskers: Mapping[str, Masker],
    methods: Mapping[str, Method],
    size: int | None,
    origin: str,
) -> Report:
    scorer = Scorer(data.corpus, "test", size, among=data.scored_rows)
    outputs = {name: scorer.rewrite(method) for name, method in methods.items()}
    scores = {}
    for name, rewrites in ({"Copy the input": scorer.split.sentences} | outputs).items():
        found = scorer.score(rewrites)
        scores[name] = {key: found[key] for key in _COLUMNS if found[key] is not None}
    samples = {}
    for i in scorer.split.sample_rows(max(SAMPLES, len(data.corpus.labels))):
        text = data.held_out[scorer.rows[i]]
        samples[text] = {
            f"{name}, to {scorer.targets[i]}": splice(text, [tokenize(text)], [rewrites[i]])
            for name, rewrites in outputs.items()
        }
    maskers = {"Nothing": lambda sentences, _: [[] for _ in sentences], **maskers}
    masks = {name: _mask_quality(scorer, masker) for name, masker in maskers.items()}
    return Report(
        account=[*data.account, origin],
        sentences=len(scorer.split),
        masks=masks,
        scores=scores,
        samples=samples,
    )
