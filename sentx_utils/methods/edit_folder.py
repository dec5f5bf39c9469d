"""A whole edit search in one folder: all it needs but BERT's own weights."""

from dataclasses import asdict
from pathlib import Path

import torch

from sentx_utils import artifacts, hardware
from sentx_utils.data.vocabulary import Vocabulary
from sentx_utils.errors import SentxError
from sentx_utils.methods.edit_search import EditSearch
from sentx_utils.methods.model_folder import stored_classifier, stored_part
from sentx_utils.models.critic import CriticReader
from sentx_utils.models.gap_filler import Filler
from sentx_utils.models.infiller import Infiller
from sentx_utils.models.learnt_lexicon import LearntLexicon, LexiconReader
from sentx_utils.models.word_pairs import EDGE, RARE, WordPairs
from sentx_utils.profiles import Profile
from sentx_utils.search.advisers import Advisers
from sentx_utils.search.costs import Settings
from sentx_utils.training import trainable

SHIPPED_SEARCH = Path(__file__).parents[1] / "shipped" / "edit-search"
_KIND = "edit-search"
_NETWORKS = ("lexicon", "filler", "critic", "classifier")


def save_search(folder: Path, profile: Profile, search: EditSearch) -> None:
    """Write a new folder, in half precision."""
    if folder.exists():
        raise SentxError(f"{folder} already exists; move it away, or choose another folder.")
    advisers = search.advisers
    info = {
        "kind": _KIND,
        "labels": search.labels,
        "bert": profile.bert,
        "adapter_rank": profile.adapter_rank,
        "vocabulary": advisers.classifier.vocabulary.words,
        "lexicon": advisers.lexicon.vocabulary.words,
        "phrases": advisers.filler.phrases,
        "settings": asdict(search.settings),
    }
    tensors = {
        f"{part}/{name}": weight.half()
        for part in _NETWORKS
        for name, weight in trainable(getattr(advisers, part).model).items()
    }
    numbers = {word: i for i, word in enumerate([EDGE, RARE, *advisers.lexicon.vocabulary.words])}
    small = torch.int16 if len(numbers) < 2**15 else torch.int32
    for n, pairs in enumerate(advisers.pairs):
        rows = [[numbers[word] for word in pair] for pair in pairs.counts]
        tensors[f"pairs/{n}"] = torch.tensor(rows, dtype=small)
        tensors[f"counts/{n}"] = torch.tensor(list(pairs.counts.values()), dtype=torch.int32)
    artifacts.write(folder, artifacts.Artifact(info, tensors))


def load_search(folder: Path = SHIPPED_SEARCH) -> EditSearch:
    artifact = artifacts.read(folder)
    info, tensors = artifact.info, artifact.tensors
    try:
        if info["kind"] != _KIND:
            raise KeyError("kind")
        bert = Infiller.from_bert(info["bert"], info["labels"], info["adapter_rank"])
        vocabulary, table = Vocabulary(info["lexicon"]), bert.word_table
        network = LearntLexicon(len(vocabulary), len(bert.labels), table.shape[1])
        words, pairs = [EDGE, RARE, *vocabulary.words], []
        for n in range(len(bert.labels)):
            rows = zip(tensors[f"pairs/{n}"].tolist(), tensors[f"counts/{n}"].tolist(), strict=True)
            pairs.append(WordPairs({(words[a], words[b]): count for (a, b), count in rows}))
        advisers = Advisers(
            LexiconReader(network.to(hardware.device()).eval(), vocabulary, bert.pieces, table),
            Filler.from_infiller(bert, info["phrases"]),
            CriticReader.from_infiller(bert),
            stored_classifier(artifact),
            pairs,
        )
        for part in _NETWORKS[:-1]:
            stored = stored_part(artifact, part)
            for name, weight in trainable(getattr(advisers, part).model).items():
                weight.data.copy_(stored[name].reshape(weight.shape))
        return EditSearch(advisers, Settings(**info["settings"]))
    except (LookupError, TypeError, ValueError, RuntimeError) as error:
        raise SentxError(
            f"{folder} is not a whole edit search model; name one, or another method."
        ) from error
