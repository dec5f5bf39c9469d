"""Models of the hub's sizes with random weights, so that a machine with no hub can be timed."""

import string
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import transformers as hf

from sentx_utils.data import hub
from sentx_utils.data.corpora import load_corpus
from sentx_utils.evaluation import judges
from sentx_utils.profiles import BART_BASE, BERT_BASE, PROFILES, REWRITER, TRANSLATOR

PIECES = 30_522  # as many as BERT has


def _bert(layers: int, width: int, heads: int) -> hf.BertConfig:
    return hf.BertConfig(
        num_hidden_layers=layers,
        hidden_size=width,
        num_attention_heads=heads,
        intermediate_size=4 * width,
    )


def _bart() -> hf.BartConfig:
    half = {"layers": 6, "attention_heads": 12, "ffn_dim": 3072}
    sizes = {f"{side}_{name}": n for side in ("encoder", "decoder") for name, n in half.items()}
    return hf.BartConfig(d_model=768, **sizes)


def _chat(
    layers: int, width: int, heads: int, shared_heads: int, inner: int
) -> hf.LlamaForCausalLM:
    config = hf.LlamaConfig(
        vocab_size=49_152,
        num_hidden_layers=layers,
        hidden_size=width,
        num_attention_heads=heads,
        num_key_value_heads=shared_heads,
        intermediate_size=inner,
        tie_word_embeddings=True,
    )
    return hf.LlamaForCausalLM(config)


MODELS = {
    BERT_BASE: lambda: hf.BertForMaskedLM(_bert(layers=12, width=768, heads=12)),
    PROFILES["smoke"].bert: lambda: hf.BertForMaskedLM(_bert(layers=2, width=128, heads=2)),
    judges.SST_JUDGE: lambda: hf.DistilBertForSequenceClassification(hf.DistilBertConfig()),
    judges.LANGUAGE_MODEL: lambda: hf.GPT2LMHeadModel(hf.GPT2Config()),
    judges.SENTENCE_ENCODER: lambda: hf.BertModel(_bert(layers=6, width=384, heads=12)),
    BART_BASE: lambda: hf.BartForConditionalGeneration(_bart()),
    TRANSLATOR: lambda: hf.T5ForConditionalGeneration(hf.T5Config(decoder_start_token_id=0)),
    REWRITER["smoke"].chat_model: lambda: _chat(30, 576, heads=9, shared_heads=3, inner=1536),
    REWRITER["quick"].chat_model: lambda: _chat(32, 960, heads=15, shared_heads=5, inner=2560),
    REWRITER["paper"].chat_model: lambda: _chat(24, 2048, heads=32, shared_heads=32, inner=8192),
}


def _tokenizer() -> hf.BertTokenizer:
    """It knows the starter corpus's words, and takes any other for one unknown piece."""
    words = sorted({word for words in load_corpus("starter").train.sentences for word in words})
    names = dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *string.punctuation])
    names |= dict.fromkeys(words)
    names |= dict.fromkeys(f"[unused{n}]" for n in range(PIECES - len(names)))
    return hf.BertTokenizer(vocab={name: n for n, name in enumerate(names)}, eos_token="[SEP]")


@contextmanager
def standing_in(names: Collection[str]) -> Iterator[None]:
    """Inside the block, `hub.pretrained` gives random weights for these names."""
    with TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        try:
            for number, name in enumerate(names):
                folder = hub.STAND_INS[name] = Path(scratch, str(number))
                MODELS[name]().save_pretrained(folder)
                _tokenizer().save_pretrained(folder)
            yield
        finally:
            hub.STAND_INS.clear()
            judges.unload()
