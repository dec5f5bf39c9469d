"""The demo's results as HTML. Whatever was typed stays text."""

from collections.abc import Mapping, Sequence
from html import escape
from math import isnan

from sentx_utils.demo.results import Reading, Result
from sentx_utils.methods import REGISTRY

MASKERS = {  # each one's title, and what uses it
    "attention": ("Attention", "both AC-MLMs"),
    "fusion": ("Fusion", "AC-MLM training"),
    "lexicon": ("Lexicon", "Template VAE"),
    "frequency": ("Frequency ratio", "both baselines"),
}
KEY = (
    '<aside class="key"><p><del>removed</del> <ins>added</ins></p>'
    "<p>Only the first two methods give a confidence. It is their own estimate.</p></aside>"
)


def message(text: str, role: str = "status") -> str:
    return f'<p class="message" role="{role}">{escape(text)}</p>'


def _card(method: str, outcome: Result | str | None) -> str:
    """`outcome` is a string if the method failed, and None until it has run."""
    aside = ""
    if outcome is None:
        body = '<p class="waiting">Working…</p>'
    elif isinstance(outcome, str):
        body = f'<p class="why"><b>No rewrite.</b> {escape(outcome)}</p>'
    else:
        body = f'<p class="diff">{outcome.rewrite.diff(html=True)}</p>'
        if not outcome.rewrite.edits:
            body += "<small>Unchanged.</small> "
        if outcome.ignored:
            body += f"<small>Ignores {' and '.join(outcome.ignored)}.</small>"
        if not isnan(outcome.rewrite.confidence):
            aside = f'<span class="confidence">confidence {outcome.rewrite.confidence:.2f}</span>'
    header = f"<header><h2>{REGISTRY[method].title}</h2>{aside}</header>"
    return f'<article id="{method}">{header}{body}</article>'


def _attention(reading: Reading) -> str:
    html = ""
    for word, weight in zip(reading.words, reading.attention, strict=True):
        bar = f'<i style="width:{2 * weight / max(reading.attention):.2f}em"></i>'
        html += f'<span class="weight">{escape(word)}{bar}<small>{weight:.2f}</small></span>'
    return f'<div class="weights">{html}<small>reads as {reading.label}</small></div>'


def _masked(readings: Sequence[Reading], masker: str) -> str:
    shown = []
    for reading in readings:
        for i, word in enumerate(map(escape, reading.words)):
            shown.append(f"<mark>[{word}]</mark>" if i in reading.masks[masker] else word)
    title, users = MASKERS[masker]
    name = f"<dt><b>{title}</b> <small>{users}</small></dt>"
    return f'<div id="{masker}-mask">{name}<dd>{" ".join(shown)}</dd></div>'


def _inside(readings: Sequence[Reading]) -> str:
    if not readings:
        return message("There is no English sentence here, so there is nothing to mask.")
    weights = "".join(map(_attention, readings))
    masks = "".join(_masked(readings, masker) for masker in readings[0].masks)
    return (
        f'<div class="inside"><section><h2>The BiLSTM\'s attention</h2>{weights}</section>'
        f"<section><h2>Masks</h2><dl>{masks}</dl></section></div>"
    )


def board(outcomes: Mapping[str, Result | str], readings: Sequence[Reading]) -> str:
    """A card for every method, finished or not, then the attention and the masks."""
    cards = "".join(_card(method, outcomes.get(method)) for method in REGISTRY)
    return f'<div class="cards">{cards}{KEY}</div>{_inside(readings)}'
