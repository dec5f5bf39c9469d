"""The demo's controls, and what happens when they are used."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import gradio as gr

from sentx_utils.api import METHODS
from sentx_utils.demo.cards import board, message
from sentx_utils.demo.results import MAX_CHARACTERS, Request, Result, attempt, read
from sentx_utils.errors import SentxError

EXAMPLE = "The soup was cold and the waiter was rude."
WEAKEST, STRONGEST = 0.1, 5
HINT = f"Type a review of up to {MAX_CHARACTERS} characters, then press Enter."
LOOK: dict[str, Any] = {
    "theme": gr.themes.Base(
        text_size="lg", font=["system-ui", "sans-serif"], font_mono=["monospace"]
    ).set(
        button_primary_background_fill="*primary_700",
        input_placeholder_color="*neutral_500",
        input_placeholder_color_dark="*neutral_400",
    ),
    "css_paths": Path(__file__).with_name("style.css"),
    "footer_links": [],
}


def boards(request: Request, unavailable: dict[str, str]) -> Iterator[str]:
    """The results so far, again after each method."""
    if not request.text.strip():
        yield message(HINT)
        return
    try:
        request.check()
    except SentxError as error:
        yield message(str(error), role="alert")
        return
    readings = read(request, unavailable)
    outcomes: dict[str, Result | str] = dict(unavailable)
    yield board(outcomes, readings)
    for method in METHODS:
        if method not in unavailable:
            outcomes[method] = attempt(method, request)
            yield board(outcomes, readings)


def build(unavailable: dict[str, str]) -> gr.Blocks:
    def flip(text: str, to: str, strength: float, keep: str, about: str) -> Iterator[str]:
        strength = min(max(strength or 0, WEAKEST), STRONGEST)  # as its number box will, once left
        yield from boards(Request(text or "", to, strength, keep or "", about or ""), unavailable)

    with gr.Blocks(title="Sentiment transfer", analytics_enabled=False, fill_width=True) as page:
        with gr.Row(equal_height=True):
            text = gr.Textbox(
                EXAMPLE,
                label="Review",
                container=False,
                max_lines=6,
                autofocus=True,
                scale=8,
                min_width=300,
                elem_id="review",
            )
            button = gr.Button("Flip", variant="primary", scale=1, min_width=120)
        with gr.Row(elem_id="controls"):
            to = gr.Radio(
                ["opposite", "positive", "negative"],
                value="opposite",
                label="Target (every method)",
                min_width=380,
            )
            strength = gr.Slider(
                minimum=WEAKEST,
                maximum=STRONGEST,
                value=1,
                step=0.1,
                label="Strength (Rewriter, Edit search)",
                buttons=[],
                min_width=400,
            )
            keep = gr.Textbox(
                label="Keep (every method)",
                placeholder="words, with commas",
                max_lines=1,
                min_width=200,
            )
            about = gr.Textbox(label="About (Rewriter)", placeholder="one subject", max_lines=1)
        results = gr.HTML(message(HINT), elem_id="results", apply_default_css=False)
        gr.on(
            [button.click, text.submit, keep.submit, about.submit, to.input, strength.release],
            flip,
            inputs=[text, to, strength, keep, about],
            outputs=results,
            preprocess=False,  # or a strength typed out of range prints a traceback
            show_progress="hidden",
            trigger_mode="always_last",
            api_visibility="private",
        )
    return page
