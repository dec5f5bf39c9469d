"""A whole Mask and Infill system in one folder: all it needs but BERT's own weights."""

from collections.abc import Mapping
from pathlib import Path

from torch import Tensor

from sentx_utils import artifacts, hardware
from sentx_utils.data.vocabulary import Vocabulary
from sentx_utils.errors import SentxError, require_choice
from sentx_utils.masking.attention import AttentionMasker
from sentx_utils.masking.fusion import FusionMasker
from sentx_utils.methods.mask_and_infill import MaskAndInfill
from sentx_utils.models.adapters import merge_adapters
from sentx_utils.models.attention_classifier import AttentionClassifier
from sentx_utils.models.infiller import Infiller
from sentx_utils.models.word_classifier import WordClassifier
from sentx_utils.profiles import Profile
from sentx_utils.training import Trained

SHIPPED = Path(__file__).parents[1] / "shipped" / "mask-and-infill"
_KIND = "mask-and-infill"


def save_model(
    folder: Path,
    profile: Profile,
    masker: FusionMasker,
    classifier: WordClassifier,
    infillers: Mapping[str, Trained[Infiller]],
) -> None:
    """Write a new folder, in half precision. `infillers` maps method names to their models.

    `masker` is the one they were trained with. Transfer masks by the classifier's attention.
    """
    if folder.exists():
        raise SentxError(f"{folder} already exists; move it away, or choose another folder.")
    parts = {name: trained.weights for name, trained in infillers.items()}
    parts["classifier"] = classifier.model.state_dict()
    info = {
        "kind": _KIND,
        "labels": classifier.labels,
        "bert": profile.bert,
        "adapter_rank": profile.adapter_rank,
        "attention_bar": profile.attention_bar,
        "min_content": masker.min_content,
        "markers": {
            label: {gram: round(score, 1) for gram, score in markers.items()}
            for label, markers in masker.frequency.markers.items()
        },
        "vocabulary": classifier.vocabulary.words,
        "histories": {name: trained.history for name, trained in infillers.items()},
    }
    tensors = {f"{part}/{n}": t.half() for part, group in parts.items() for n, t in group.items()}
    artifacts.write(folder, artifacts.Artifact(info, tensors))


def stored_part(artifact: artifacts.Artifact, part: str) -> dict[str, Tensor]:
    items = artifact.tensors.items()
    return {n.removeprefix(f"{part}/"): t for n, t in items if n.startswith(f"{part}/")}


def stored_classifier(artifact: artifacts.Artifact) -> WordClassifier:
    weights, labels = stored_part(artifact, "classifier"), artifact.info["labels"]
    vocabulary = Vocabulary(artifact.info["vocabulary"])
    width, units = (weights[f"lstm.weight_{kind}_l0"].shape[1] for kind in ("ih", "hh"))
    network = AttentionClassifier(len(vocabulary), len(labels), width, units)
    network.load_state_dict(weights)
    return WordClassifier(network.to(hardware.device()).eval(), vocabulary, labels)


class ModelFolder:
    def __init__(self, folder: Path = SHIPPED) -> None:
        self.artifact = artifacts.read(folder)
        try:
            info = self.artifact.info
            if info["kind"] != _KIND:
                raise KeyError("kind")
            self.labels: list[str] = info["labels"]
            self.bert, self.rank = info["bert"], info["adapter_rank"]
            self.histories = info["histories"]
            self.classifier = stored_classifier(self.artifact)
            self.masker = AttentionMasker(self.classifier, info["attention_bar"])
            fall_back = AttentionMasker(self.classifier)
            self.fusion = FusionMasker(info["markers"], fall_back, info["min_content"])
        except (KeyError, TypeError, RuntimeError) as error:
            raise SentxError(
                f"{folder} is not a whole Mask and Infill model; name one, or another method."
            ) from error

    def trained(self, method: str) -> Trained[Infiller]:
        require_choice("method in this model", method, self.histories)
        weights = stored_part(self.artifact, method)
        infiller = Infiller.from_bert(self.bert, self.labels, self.rank).load(weights)
        return Trained(infiller, self.histories[method], artifacts.digest(weights), weights)

    def method(self, name: str) -> MaskAndInfill:
        infiller = self.trained(name).model
        merge_adapters(infiller.model)
        return MaskAndInfill(self.masker, infiller)
