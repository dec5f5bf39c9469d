"""A whole Decode with Template system in one folder. It needs no lexicon and no download."""

from pathlib import Path

import torch

from sentx_utils import artifacts, hardware
from sentx_utils.data.templates import Templates
from sentx_utils.data.vocabulary import Vocabulary
from sentx_utils.errors import SentxError
from sentx_utils.methods.decode_with_template import DecodeWithTemplate
from sentx_utils.methods.lightest_touch import LightestTouch
from sentx_utils.models.sentiment_memory import SentimentMemory
from sentx_utils.models.template_vae import TemplateVAE
from sentx_utils.models.text_cnn import TextCNN
from sentx_utils.models.word_cnn import WordCNN
from sentx_utils.training import Trained

SHIPPED_VAE = Path(__file__).parents[1] / "shipped" / "template-vae"
_KIND = "template-vae"


def save_vae(folder: Path, trained: Trained[DecodeWithTemplate], critic: WordCNN) -> None:
    """Write a new folder, in half precision."""
    if folder.exists():
        raise SentxError(f"{folder} already exists; move it away, or choose another folder.")
    templates, vae = trained.model.templates, trained.model.vae
    info = {
        "kind": _KIND,
        "labels": templates.labels,
        "vocabulary": templates.vocabulary.words,
        "rescale": vae.memory.rescale,
        "without": vae.without,
        "history": trained.history,
    }
    both = torch.nn.ModuleDict({"vae": vae, "critic": critic.cnn})
    tensors = {name: tensor.half() for name, tensor in both.state_dict().items()}
    artifacts.write(folder, artifacts.Artifact(info, tensors | {"flags": templates.flags}))


class VAEFolder:
    def __init__(self, folder: Path = SHIPPED_VAE) -> None:
        artifact = artifacts.read(folder)
        info, tensors = artifact.info, artifact.tensors
        try:
            if info["kind"] != _KIND:
                raise KeyError("kind")
            self.labels: list[str] = info["labels"]
            self.history = info["history"]
            vectors = tensors["vae.vectors"].float()
            written = len(tensors["vae.decoder.output.bias"])
            both_ways, latent = tensors["vae.decoder.first.weight"].shape
            memory = SentimentMemory([vectors] * len(self.labels), info["rescale"])  # for its shape
            vae = TemplateVAE(vectors, written, memory, both_ways // 2, latent, info["without"])
            cnn = TextCNN(len(vectors), len(self.labels), vectors.shape[1])
            flags = tensors.pop("flags")
            both = torch.nn.ModuleDict({"vae": vae, "critic": cnn})
            both.load_state_dict(tensors)
            both.to(hardware.device()).eval()
            templates = Templates(Vocabulary(info["vocabulary"]), self.labels, flags, written)
            self.critic = WordCNN(cnn, templates.vocabulary, self.labels)
            self.decode = DecodeWithTemplate(templates, vae)
            self.method = LightestTouch(self.decode, self.critic)
        except (KeyError, TypeError, ValueError, RuntimeError) as error:
            raise SentxError(
                f"{folder} is not a whole template VAE; name one, or another method."
            ) from error
