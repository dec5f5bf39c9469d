"""`sentx train`: a user's data in, a model folder and its report out."""

import tempfile
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from pathlib import Path

from sentx_utils import artifacts
from sentx_utils.data.own.corpus import OwnData
from sentx_utils.errors import SentxError
from sentx_utils.evaluation.own_report import Report, own_report
from sentx_utils.masking import Masker
from sentx_utils.masking.attention import AttentionMasker
from sentx_utils.methods import Method
from sentx_utils.methods.bundle import PARTS, is_free, part_for, save_bundle
from sentx_utils.methods.edit_folder import save_search
from sentx_utils.methods.lightest_touch import LightestTouch
from sentx_utils.methods.mask_and_infill import MaskAndInfill
from sentx_utils.methods.model_folder import save_model
from sentx_utils.methods.vae_folder import save_vae
from sentx_utils.profiles import Profile
from sentx_utils.progress import note
from sentx_utils.stages import Run
from sentx_utils.stages.adapting import adapt


def model_key(data: OwnData, profile: Profile, seed: int = 0, vae: bool = False) -> str:
    return Run(profile, data.corpus, seed).key(profile, vae, data.held_out)


def _earlier_report(out: Path, key: str) -> Report:
    """The report of the same run, if that is what `out` holds, whole."""
    try:
        info = artifacts.read(out).info
        if info["key"] == key:
            for method in PARTS.keys() & info["methods"]:
                artifacts.read(part_for(out, method))
            note("This model is already trained")
            return Report(**info["report"])
    except (SentxError, LookupError, TypeError):
        pass
    raise SentxError(f"{out} already holds something else; move it away, or name a new folder.")


def train_model(
    data: OwnData, out: Path, profile: Profile, seed: int = 0, vae: bool = False
) -> Report:
    """Nothing is written to `out` until the end. Until then, SENTX_HOME keeps the progress."""
    out, key = out.expanduser().resolve(), model_key(data, profile, seed, vae)
    if not is_free(out):
        return _earlier_report(out, key)
    if out == Path.cwd():
        raise SentxError("The model cannot replace the current folder; name a new one inside it.")
    out.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=out.parent).close()  # better to fail now than after training

    found = adapt(Run(profile, data.corpus, seed), vae)
    profile, reader = found.profile, found.search.advisers.classifier
    attention = AttentionMasker(reader, profile.attention_bar)
    maskers: dict[str, Masker] = {
        "Fusion, in training": found.fusion,
        "Attention, in use": attention,
    }
    methods: dict[str, Method] = {
        "Edit search": found.search,
        "AC-MLM-SS": MaskAndInfill(attention, found.infiller.model),
    }
    savers: dict[str, Callable[[Path], None]] = {
        "edit-search": partial(save_search, profile=profile, search=found.search),
        "ac-mlm-ss": lambda folder: save_model(
            folder, profile, found.fusion, reader, {"ac-mlm-ss": found.infiller}
        ),
    }
    if found.vae:
        trained, critic = found.vae
        methods["Template VAE"] = LightestTouch(trained.model, critic)
        savers["template-vae"] = partial(save_vae, trained=trained, critic=critic)

    note("Scoring the held-out sentences")
    origin = f"Trained with the {profile.name} profile, from {found.origin}"
    report = own_report(data, maskers, methods, profile.scored, origin)
    info = {"key": key, "labels": data.corpus.labels, "report": asdict(report)}
    save_bundle(out, savers, info, report.text())
    return report
