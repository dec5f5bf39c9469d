"""What the demo shows: each method's rewrite, and the attention and masks behind them."""

import logging
import os
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from sentx_utils import api
from sentx_utils.data import home
from sentx_utils.data.progress import note
from sentx_utils.data.sources import sources
from sentx_utils.errors import SentxError
from sentx_utils.methods import REGISTRY, english_sentences
from sentx_utils.methods.mask_and_infill import MaskAndInfillFolder
from sentx_utils.methods.masking import Mask
from sentx_utils.text.rewrites import Rewrite, changes, edited

MAX_CHARACTERS = 500
_log = logging.getLogger("sentx")
_shipped = cache(MaskAndInfillFolder)


@dataclass(frozen=True)
class Request:
    text: str
    to: str = "opposite"
    strength: float = 1.0
    keep: str = ""  # words or phrases, with commas between them
    about: str = ""

    def check(self) -> None:
        for box, typed in {"review": self.text, "Keep box": self.keep}.items():
            if len(typed) > MAX_CHARACTERS:
                raise SentxError(
                    f"The {box} has {len(typed):,} characters, and the demo takes "
                    f"{MAX_CHARACTERS}; shorten it, or use sentx transfer."
                )

    @property
    def kept(self) -> list[str]:
        return [phrase for phrase in self.keep.split(",") if phrase.strip()]


@dataclass(frozen=True)
class Result:
    rewrite: Rewrite
    ignored: list[str]  # the controls that were set, and that this method lacks


@dataclass(frozen=True)
class Reading:
    """One sentence as the BiLSTM and the maskers see it."""

    words: list[str]  # as typed
    label: str
    attention: list[float]
    masks: dict[str, Mask]


def _has_yelp() -> bool:
    """Whether the corpus is on this machine already. The demo does not fetch it."""
    folders = [home() / "downloads"]
    if mirror := os.environ.get("SENTX_DATA"):
        folders.append(Path(mirror).expanduser())
    for source in sources("yelp train subset"):
        if not any((folder / source.repository / source.path).is_file() for folder in folders):
            return False
    return True


def load_methods() -> dict[str, str]:
    """Load every method, once. Returns why, for each one that cannot be had."""
    unavailable = {}
    for method, entry in REGISTRY.items():
        if entry.kind is None and not _has_yelp():
            unavailable[method] = (
                "It needs the Yelp corpus; run notebook 00 or set SENTX_DATA, then start again."
            )
            continue
        note(f"Loading {entry.title}")
        if isinstance(outcome := attempt(method, Request("It was good.")), str):
            unavailable[method] = outcome
    return unavailable


def attempt(method: str, request: Request) -> Result | str:
    """The method's result, or why it has none. One method's fault must not stop the others."""
    try:
        return _run(method, request)
    except SentxError as error:
        return str(error)
    except Exception as error:
        _log.exception("%s failed", method)
        return f"It failed with {type(error).__name__}: {error}"


def _run(method: str, request: Request) -> Result:
    options: dict[str, Any] = {"method": method, "keep": request.kept}
    ignored = []
    if method in api.EXPLAINED:
        options["strength"] = request.strength
    elif request.strength != 1:
        ignored.append("Strength")
    if request.about.strip() and method == "rewriter":
        options["about"] = request.about
    elif request.about.strip():
        ignored.append("About")

    if method in api.EXPLAINED:
        return Result(api.explain(request.text, request.to, alternatives=0, **options), ignored)
    text = api.transfer(request.text, request.to, **options)
    no_confidence = float("nan")
    return Result(edited(request.text, changes(request.text, text), no_confidence), ignored)


def _loaded(method: str) -> Any:
    return api._load(method, None, None).method


def read(request: Request, unavailable: dict[str, str]) -> list[Reading]:
    """Each English sentence, with the masks of the very maskers that the methods hold."""
    shipped, readings = _shipped(), []
    for tokens in english_sentences([request.text], quiet=True, keep=request.kept)[0]:
        words = [token.word for token in tokens]
        label = shipped.classifier.predict([words])[0]
        attention = shipped.classifier.read([words])[1][0]
        masks = {
            "attention": shipped.masker([words], [label])[0],
            "fusion": shipped.fusion([words], [label])[0],
        }
        if "template-vae" not in unavailable:
            templates = _loaded("template-vae").decode.templates
            slots = templates.encode([words], [label])["slots"][0]
            masks["lexicon"] = slots.nonzero().flatten().tolist()
        if "template-based" not in unavailable:
            masks["frequency"] = _loaded("template-based").retriever.masker([words], [label])[0]
        typed = [request.text[token.start : token.end] for token in tokens]
        readings.append(Reading(typed, label, attention, masks))
    return readings
