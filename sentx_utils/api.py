"""`transfer`: raw text in, raw text out."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import overload

from sentx_utils.errors import SentxError, require_choice
from sentx_utils.progress import note

# The default comes first.
METHODS = ("ac-mlm-ss", "ac-mlm", "template-vae", "template-based", "retrieve-only")
Folder = str | os.PathLike[str]


@overload
def transfer(  # type: ignore[overload-overlap]
    text: str, to: str, method: str | None = None, model: Folder | None = None
) -> str: ...
@overload
def transfer(
    text: Iterable[str], to: str, method: str | None = None, model: Folder | None = None
) -> list[str]: ...
def transfer(
    text: str | Iterable[str], to: str, method: str | None = None, model: Folder | None = None
) -> str | list[str]:
    """Rewrite `text`, a string or a list of them, so that its sentiment is `to`.

    Each sentence is handled on its own, and one that already reads as `to` is left alone.
    `method` is one of `METHODS`. `model` is a model folder to use in place of the shipped one.
    """
    texts = list(text) if isinstance(text, Iterable) and not isinstance(text, str) else [text]
    for item in texts:
        if not isinstance(item, str):
            raise SentxError(f"Got {type(item).__name__} as text; give a string or a list of them.")
    method = METHODS[0] if method is None else method
    require_choice("method", method, METHODS)
    folder = None if model is None else Path(model).expanduser().resolve()
    if folder is not None and not folder.is_dir():
        raise SentxError(f"There is no model folder at {folder}; check the path.")
    rewritten = _rewriter(method, folder, folder and folder.stat().st_mtime_ns)(texts, to)
    return rewritten[0] if isinstance(text, str) else rewritten


@lru_cache(maxsize=2)
def _rewriter(
    method: str, folder: Path | None, _changed_at: int | None
) -> Callable[[Sequence[str], str], list[str]]:
    # Imported here because they load torch, which `sentx --help` should not wait for.
    from sentx_utils import stages
    from sentx_utils.data.corpora import load_corpus
    from sentx_utils.masking.frequency import FrequencyMasker
    from sentx_utils.methods import Method
    from sentx_utils.methods.baselines import RetrieveOnly, TemplateBased
    from sentx_utils.methods.model_folder import SHIPPED, ModelFolder
    from sentx_utils.methods.raw_text import rewrite
    from sentx_utils.methods.retrieval import Retriever
    from sentx_utils.methods.vae_folder import SHIPPED_VAE, VAEFolder
    from sentx_utils.profiles import PROFILES

    if method == "template-vae":
        vae = VAEFolder(folder or SHIPPED_VAE)
        return partial(rewrite, method=vae.method, labels=vae.labels, predict=vae.critic.predict)
    stored = ModelFolder(folder or SHIPPED)
    baselines: dict[str, Callable[[Retriever], Method]] = {
        "template-based": TemplateBased,
        "retrieve-only": RetrieveOnly,
    }
    if method in baselines:
        if folder is not None:
            raise SentxError(f"{method} borrows from a corpus, not a model; leave the model out.")
        corpus = load_corpus()
        note(f"{method} borrows its words from the {corpus.name} corpus")
        masker = FrequencyMasker(stages.masking.markers(stages.Run(PROFILES["quick"], corpus)))
        chosen = baselines[method](Retriever(corpus.train, masker))
    else:
        chosen = stored.method(method)
    return partial(rewrite, method=chosen, labels=stored.labels, predict=stored.classifier.predict)
