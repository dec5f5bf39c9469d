"""The shipped models' speed, beside the machine's limit, a pipeline and a prompted model."""

import argparse
import resource
import sys
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import torch
from cases import cases
from reading import CHAT
from timing import timed
from torch.ao.quantization import quantize_dynamic
from transformers import (
    AutoModelForCausalLM,
    AutoModelForSeq2SeqLM,
    AutoTokenizer,
    BertForMaskedLM,
    pipeline,
)

from sentx_utils.api import transfer
from sentx_utils.data.corpora import DATASETS, Corpus, load_corpus
from sentx_utils.data.hub import pretrained
from sentx_utils.data.progress import note, show_notes
from sentx_utils.evaluation.leaderboard import update_scores
from sentx_utils.evaluation.scorer import Scorer
from sentx_utils.lessons import tune_memory
from sentx_utils.methods import Method
from sentx_utils.methods.edit_search.train import load_search
from sentx_utils.methods.mask_and_infill import MaskAndInfillFolder, merge_adapters
from sentx_utils.methods.prompting import SHOTS, conversation, reply
from sentx_utils.methods.rewriter import PADDING, Example, Request, load_rewriter, make_batch
from sentx_utils.profiles import BERT_BASE, LARGE_CHAT
from sentx_utils.text import Words, detokenize, normalize
from sentx_utils.training import batches_by_length, hardware

FLAN = "google/flan-t5-base"
PROMPTS = {  # the examples are model-written
    "an instruction": "Rewrite this {source} review so that it is {target}: {text}",
    "three examples": "Rewrite each review with the opposite sentiment.\n\n"
    "Review: The bread was stale.\nOpposite: The bread was fresh.\n\n"
    "Review: I love this little shop.\nOpposite: I hate this little shop.\n\n"
    "Review: We would not stay here again.\nOpposite: We would stay here again.\n\n"
    "Review: {text}\nOpposite:",
}
WIDTH, LAYERS = 768, 12
ROUNDS = 7
ALONE, TOGETHER = 4, 16  # reviews


def product_rate() -> float:
    """Operations a second in products of the size of BERT's largest."""
    options: dict[str, Any] = {"device": hardware.device(), "dtype": hardware.dtype()}
    x, weight = torch.randn(1024, WIDTH, **options), torch.randn(4 * WIDTH, WIDTH, **options)
    _, seconds = timed(lambda: [(x @ weight.T)[0, 0].item() for _ in range(50)])
    return 50 * 2 * x.numel() * len(weight) / seconds


def infilling(corpus: Corpus) -> dict[str, Any]:
    method, dev = MaskAndInfillFolder().method("ac-mlm"), corpus.dev.sample(400)
    pieces, masks = method.infiller.pieces, method.masker(dev.sentences, dev.labels)
    rows = [i for i, mask in enumerate(masks) if mask]
    dev, masks = dev.take(rows), [masks[i] for i in rows]
    batch = pieces.encode(dev.sentences, masks, [0] * len(dev), one_blank=True)
    tokens, blanks = int((batch["ids"] != 0).sum()), int(batch["blanks"].sum())
    # Only what BERT itself must multiply: no padding, adapters, masker or attention scores.
    operations = 2 * (tokens * LAYERS * 12 * WIDTH**2 + blanks * WIDTH * (WIDTH + len(pieces)))
    bert, device = pretrained(BertForMaskedLM, BERT_BASE), hardware.device()
    fill = pipeline("fill-mask", model=bert, tokenizer=pieces.tokenizer, top_k=1, device=device)
    texts = [
        " ".join("[MASK]" if i in mask else word for i, word in enumerate(words))
        for words, mask in zip(dev.sentences, masks, strict=True)
    ]
    ours = partial(method, dev.sentences, dev.labels, corpus.targets(dev))
    batched = partial(fill, texts, batch_size=64)
    rounds = [  # in turn, so that each has its chance while a shared machine is at its fastest
        {
            "The limit set by matrix products": len(dev) * product_rate() / operations,
            "AC-MLM, masking included": len(dev) / timed(ours)[1],
            "`fill-mask` pipeline, batches of 64": len(dev) / timed(batched)[1],
            "`fill-mask` pipeline, as it comes": 25 / timed(lambda: fill(texts[:25]))[1],
        }
        for _ in range(ROUNDS)
    ]
    note(f"Sentences a second: {[[round(v) for v in each.values()] for each in rounds]}")
    speeds = {name: max(each[name] for each in rounds) for name in rounds[0]}
    limit, own = list(speeds.values())[:2]
    table = {
        name: {
            "sentences a second": v,
            "of the limit (%)": 100 * v / limit,
            "AC-MLM's ratio": own / v,
        }
        for name, v in speeds.items()
    }
    rate = limit * operations / len(dev)
    caption = f"{len(dev)} dev sentences; {rate / 1e9:.0f} GFLOP/s; {hardware.describe()}"
    return {"rows": table, "caption": caption}


def prompted(prompt: str) -> Method:
    tokenizer = pretrained(AutoTokenizer, FLAN)
    model = pretrained(AutoModelForSeq2SeqLM, FLAN).to(hardware.device())

    def rewrite(
        sentences: Sequence[Words], sources: Sequence[str], targets: Sequence[str]
    ) -> list[Words]:
        rows = zip(sentences, sources, targets, strict=True)
        asked = [prompt.format(text=detokenize(w), source=s, target=t) for w, s, t in rows]
        outputs: list[Words] = [[] for _ in asked]
        for chosen in batches_by_length(list(map(len, asked)), 20, "Prompting"):
            batch = tokenizer([asked[i] for i in chosen], padding=True, return_tensors="pt")
            with hardware.autocast():
                written = model.generate(**batch.to(model.device), max_new_tokens=32)
            for i, ids in zip(chosen, written, strict=True):
                outputs[i] = normalize(tokenizer.decode(ids, skip_special_tokens=True))
        return outputs

    return rewrite


def prompting(corpus: Corpus) -> dict[str, Any]:
    scorer, table = Scorer(corpus, "dev", 60), {}
    systems: dict[str, Callable[[], Method]] = {"Edit search": load_search}
    systems |= {f"Flan-T5, {name}": partial(prompted, text) for name, text in PROMPTS.items()}
    for name, load in systems.items():
        outputs, seconds = timed(partial(scorer.rewrite, load()))
        scores = scorer.score(outputs)
        kept = {key: scores[key] for key in ("accuracy", "accuracy_sst", "bleu", "perplexity")}
        table[name] = {"sentences a second": len(outputs) / seconds} | kept
        for words, output in list(zip(scorer.split.sentences, outputs, strict=True))[::12]:
            note(f"{name}: {detokenize(words)} -> {detokenize(output)}")
    return {"rows": table, "caption": f"{scorer.caption}; {hardware.describe()}"}


def _reviews_a_second(
    work: Callable[[list[Request]], object], some: list[Request]
) -> dict[str, float]:
    """In CPU time, which a shared machine disturbs less."""

    def rate(batches: list[list[Request]]) -> float:
        started = time.process_time()
        for batch in batches:
            work(batch)
        return sum(map(len, batches)) / (time.process_time() - started)

    return {"one at a time": rate([[one] for one in some[:ALONE]]), "together": rate([some])}


def rewriting(_: Corpus) -> dict[str, Any]:
    """Whole reviews. The first peak of memory is that of `transfer()` alone."""
    some = [Request(case.text, case.to) for case in cases("unseen", "dev")[:TOGETHER]]

    def whole(batch: list[Request]) -> object:
        return transfer([request.text for request in batch], [request.to for request in batch])

    whole([Request("Bad.", "positive")])  # loads it
    speeds = {"`transfer()`, with its checks and second tries": _reviews_a_second(whole, some)}
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    pages = int(Path("/proc/self/statm").read_text(encoding="ascii").split()[2])
    mapped = pages * resource.getpagesize() / 1024 / 1e6
    speeds["Our greedy decoding"] = _reviews_a_second(load_rewriter().write, some)

    plain = load_rewriter(to_train=True)
    merge_adapters(plain.model)
    plain.model.to(hardware.dtype())

    def generate(batch: list[Request]) -> object:
        asked = make_batch(plain.tokenizer, [Example(request, wrong=True) for request in batch])
        ids = hardware.to_device(asked["ids"])
        greedy = {"num_beams": 1, "no_repeat_ngram_size": 0, "min_length": 0, "max_length": 200}
        return plain.model.bart.generate(ids, attention_mask=ids != PADDING, **greedy)

    speeds["`generate`, greedy, on the same weights"] = _reviews_a_second(generate, some)
    if hardware.device().type == "cpu" and hardware.precision() == "fp32":
        quantize_dynamic(plain.model.bart, {torch.nn.Linear}, inplace=True)
        speeds["Our greedy decoding, in int8"] = _reviews_a_second(plain.write, some)
    chat = pretrained(AutoModelForCausalLM, LARGE_CHAT).to(hardware.device(), hardware.dtype())
    tokenizer, started = pretrained(AutoTokenizer, LARGE_CHAT), time.process_time()
    for request in some[:ALONE]:
        reply(chat, tokenizer, [conversation(request, SHOTS)])
    table: dict[str, Any] = speeds | {
        CHAT: {"one at a time": ALONE / (time.process_time() - started), "together": None}
    }
    rows = {
        name: {f"reviews a minute, {how}": rate and 60 * rate for how, rate in row.items()}
        for name, row in table.items()
    }
    counts = f"{ALONE} unseen dev reviews alone, and {TOGETHER} together"
    memory = f"{peak:.1f} GB, of which {mapped:.1f} is mapped files"
    caption = f"{counts}; CPU time; `transfer()` took {memory}; {hardware.describe()}"
    return {"rows": rows, "caption": caption}


if __name__ == "__main__":
    parts = {"rewriting": rewriting, "infilling": infilling, "prompting": prompting}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dataset", choices=DATASETS, default="auto")
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--save", action="store_true", help="as the figures of the docs")
    args = parser.parse_args()
    tune_memory()
    show_notes(sys.stderr)
    for part in [args.only] if args.only else parts:
        found = parts[part](load_corpus(args.dataset))
        if args.save:
            update_scores("speed", part, found)
        else:
            note(f"{part}: {found}")
