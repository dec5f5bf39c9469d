"""`transfer` and `explain`: raw text in, raw text out."""

import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import lru_cache, partial
from numbers import Integral, Real
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast, overload

from sentx_utils.errors import SentxError, require_choice
from sentx_utils.methods import REGISTRY, opposites, rewrite
from sentx_utils.text import normalize
from sentx_utils.text.rewrites import RUNNERS_UP, Rewrite
from sentx_utils.text.sentences import Keep, kept_items

if TYPE_CHECKING:
    from sentx_utils.methods.registry import Loaded

# The default comes first.
METHODS = tuple(REGISTRY)
Folder = str | os.PathLike[str]
EXPLAINED = tuple(name for name, entry in REGISTRY.items() if entry.explains)
MAX_STRENGTH, MAX_ALTERNATIVES = 100, 20
T = TypeVar("T")


@overload
def transfer(  # type: ignore[overload-overlap]
    text: str,
    to: str,
    method: str | None = None,
    model: Folder | None = None,
    *,
    strength: float | None = None,
    keep: Keep | None = None,
    about: str | None = None,
) -> str: ...
@overload
def transfer(
    text: Iterable[str],
    to: str,
    method: str | None = None,
    model: Folder | None = None,
    *,
    strength: float | None = None,
    keep: Keep | None = None,
    about: str | None = None,
) -> list[str]: ...
def transfer(
    text: str | Iterable[str],
    to: str,
    method: str | None = None,
    model: Folder | None = None,
    *,
    strength: float | None = None,
    keep: Keep | None = None,
    about: str | None = None,
) -> str | list[str]:
    """Rewrite `text`, a string or a list of them, so that its sentiment is `to`.

    Each sentence is handled on its own, and one that already reads as `to` is left alone.
    "opposite" flips each text, whichever way it leans. `method` is one of `METHODS`.
    `model` is a model folder to use in place of the shipped one; with no `method`, its kind
    decides. For `strength`, `keep` and `about`, see `explain`.
    """
    texts, method = _texts(text), method_for(method, model)
    if method in EXPLAINED:
        options: dict[str, Any] = {"strength": strength, "keep": keep, "about": about}
        found = explain(texts, to, model, method=method, alternatives=0, **options)
        rewritten = [one.text for one in found]
    elif strength is not None:
        raise SentxError(f"{method} has no strength setting; leave it out, or use edit-search.")
    else:
        _subject(about, method)
        kept, loaded = kept_items(keep, texts), _load(method, *_folder(model))
        flip = partial(
            rewrite, method=loaded.method, labels=loaded.labels, predict=loaded.predict, keep=kept
        )
        rewritten = _each_way(flip, texts, to, loaded)
    return rewritten[0] if isinstance(text, str) else rewritten


@overload
def explain(  # type: ignore[overload-overlap]
    text: str,
    to: str,
    model: Folder | None = None,
    *,
    strength: float | None = None,
    method: str | None = None,
    keep: Keep | None = None,
    about: str | None = None,
    alternatives: int = RUNNERS_UP,
) -> Rewrite: ...
@overload
def explain(
    text: Iterable[str],
    to: str,
    model: Folder | None = None,
    *,
    strength: float | None = None,
    method: str | None = None,
    keep: Keep | None = None,
    about: str | None = None,
    alternatives: int = RUNNERS_UP,
) -> list[Rewrite]: ...
def explain(
    text: str | Iterable[str],
    to: str,
    model: Folder | None = None,
    *,
    strength: float | None = None,
    method: str | None = None,
    keep: Keep | None = None,
    about: str | None = None,
    alternatives: int = RUNNERS_UP,
) -> Rewrite | list[Rewrite]:
    """`transfer`, with each rewrite's edits, confidence and up to `alternatives` runners-up.

    `method` is the rewriter or edit search. `strength` is 1 by default: a smaller one keeps closer
    to the source, and a larger one flips more. `keep` is a word, a phrase or a (start, end) span
    to leave as it is, or a list of them. With `about`, only the opinions on that subject flip.
    """
    texts = _texts(text)
    number = isinstance(strength, Real) and not isinstance(strength, bool)
    if strength is not None and not (number and 0 < strength <= MAX_STRENGTH):
        raise SentxError(
            f"The strength is {strength!r}; use a number above 0 and up to {MAX_STRENGTH}."
        )
    whole = isinstance(alternatives, Integral) and not isinstance(alternatives, bool)
    if not (whole and 0 <= alternatives <= MAX_ALTERNATIVES):
        raise SentxError(
            f"Cannot give {alternatives!r} alternatives; ask for 0 to {MAX_ALTERNATIVES}."
        )
    if (chosen := method_for(method, model)) not in EXPLAINED:
        if method is not None:
            raise SentxError(f"{method} cannot explain itself; use {' or '.join(EXPLAINED)}.")
        chosen = "edit-search"  # whose loader says what the folder lacks
    options: dict[str, Any] = {"keep": kept_items(keep, texts), "alternatives": alternatives}
    if subject := _subject(about, chosen):
        options["about"] = subject
    loaded = _load(chosen, *_folder(model))
    worker: Any = loaded.method
    if strength is not None:
        worker = worker.using(strength=float(strength))
    flip = partial(cast(Any, loaded.explain), worker, **options)
    aim = partial(worker.opposites, about=subject) if chosen == "rewriter" else None
    found = _each_way(flip, texts, to, loaded, aim)
    return found[0] if isinstance(text, str) else found


def method_for(method: str | None, model: Folder | None) -> str:
    """The method that was named; or else the model folder's, or the default."""
    if method is not None:
        require_choice("method", method, METHODS)
    folder, changed_at = _folder(model)
    return method or (METHODS[0] if folder is None else _method_of(folder, changed_at))


def _subject(about: object, method: str) -> str:
    if about is None:
        return ""
    if method != "rewriter":
        raise SentxError(f"{method} cannot flip one subject alone; use the rewriter for that.")
    if not isinstance(about, str) or not 1 <= len(about.split()) <= 6 or len(about) > 60:
        raise SentxError(f"Cannot flip about {about!r}; name a subject in a few words: 'battery'.")
    return re.sub(r"^(?:the|an?|my|our) ", "", " ".join(normalize(about)))


def _each_way(
    flip: Callable[[list[str], str], list[T]],
    texts: list[str],
    to: str,
    loaded: "Loaded",
    aim: Callable[[list[str]], list[str]] | None = None,  # a method's own choice of opposites
) -> list[T]:
    """`flip`, where `to` may also be "opposite", unless the model has a label of that name."""
    if not isinstance(to, str) or to != "opposite" or to in loaded.labels:
        return flip(texts, to)
    targets = aim(texts) if aim else opposites(texts, loaded.labels, loaded.predict)
    found: dict[int, T] = {}
    for target in dict.fromkeys(targets):
        rows = [row for row, own in enumerate(targets) if own == target]
        found.update(zip(rows, flip([texts[row] for row in rows], target), strict=True))
    return [found[row] for row in range(len(texts))]


def _texts(text: str | Iterable[str]) -> list[str]:
    if isinstance(text, str):
        return [text]
    kind = type(text).__name__
    if isinstance(text, Mapping) or hasattr(text, "columns") or hasattr(text, "column_names"):
        raise SentxError(f"Got a {kind} as text; pass one column of it, such as table['review'].")
    if isinstance(text, bytes | bytearray | memoryview) or not isinstance(text, Iterable):
        raise SentxError(f"Got {kind} as text; give a string or a list of them.")
    texts = list(text)
    for position, item in enumerate(texts):
        if not isinstance(item, str):
            kind = type(item).__name__
            empty = str(item) in ("None", "nan", "<NA>", "NaT")
            cure = "fill empty cells first, as with .fillna('')" if empty else "give only strings"
            what = f"empty ({kind})" if empty else f"of type {kind}"
            raise SentxError(f"The text at position {position} is {what}; {cure}.")
    return texts


def _folder(model: Folder | None) -> tuple[Path | None, int | None]:
    """The folder, and when it last changed, so that a replaced model is loaded again."""
    if model is None:
        return None, None
    folder = Path(model).expanduser().resolve()
    if not folder.is_dir():
        raise SentxError(f"There is no model folder at {folder}; check the path.")
    return folder, folder.stat().st_mtime_ns


@lru_cache(maxsize=8)
def _method_of(folder: Path, _changed_at: int | None) -> str:
    from sentx_utils.methods.registry import default_method  # it loads torch

    return default_method(folder)


@lru_cache(maxsize=len(METHODS))  # the demo uses them all in turn
def _load(method: str, folder: Path | None, _changed_at: int | None) -> "Loaded":
    from sentx_utils.methods.registry import load  # it loads torch

    return load(method, folder)
