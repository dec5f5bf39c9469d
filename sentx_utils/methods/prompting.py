"""The rewriter's rival, which needs no training: ask a chat model."""

from collections.abc import Mapping, Sequence
from inspect import signature
from os.path import commonprefix
from typing import Any

import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from sentx_utils.data.hub import pretrained
from sentx_utils.methods.pairs import Request
from sentx_utils.training import batches_by_length, hardware

SHOTS = {  # model-written
    Request("The room was filthy and the bed was hard.", "positive"): (
        "The room was spotless and the bed was soft."
    ),
    Request("I love this kettle, and would buy it again.", "negative"): (
        "I hate this kettle, and would not buy it again."
    ),
    Request("We arrived on Friday. The pasta was superb.", "negative"): (
        "We arrived on Friday. The pasta was awful."
    ),
    Request("A dull plot and wooden acting.", "positive"): "A gripping plot and natural acting.",
}


def question(request: Request) -> str:
    which = f"only the opinion about the {request.about}" if request.about else "every opinion"
    return (
        f"Rewrite this review so that {which} is {request.to}. "
        f"Change as few words as you can, and keep the facts.\n\n{request.text}"
    )


def conversation(request: Request, shots: Mapping[Request, str]) -> list[dict[str, str]]:
    """Each worked example as a turn that has already happened, and then the real question."""
    turns = [{"role": "system", "content": "You edit reviews. Reply with the rewrite alone."}]
    for example, answer in shots.items():
        turns.append({"role": "user", "content": question(example)})
        turns.append({"role": "assistant", "content": answer})
    turns.append({"role": "user", "content": question(request)})
    return turns


class ChatModel:
    def __init__(self, name: str) -> None:
        self.tokenizer = pretrained(AutoTokenizer, name)
        model = pretrained(AutoModelForCausalLM, name)
        self.model = model.to(hardware.device(), hardware.dtype()).eval()

    def reply(self, conversations: Sequence[Any], temperature: float = 0.0) -> list[str]:
        """The first line of each reply: the likeliest, or with a `temperature`, a sample."""
        texts = [
            self.tokenizer.apply_chat_template(turns, add_generation_prompt=True, tokenize=False)
            for turns in conversations
        ]
        prompts = [self.tokenizer.encode(text, add_special_tokens=False) for text in texts]
        asked = [len(self.tokenizer.encode(turns[-1]["content"])) for turns in conversations]
        replies: dict[int, str] = {}
        for rows in batches_by_length(list(map(len, prompts)), 32, "Chat model"):
            limit = max(asked[row] for row in rows) - 10  # the instruction is not written back
            written = self._continue([prompts[row] for row in rows], max(8, limit), temperature)
            replies.update(zip(rows, written, strict=True))
        return [replies[row].strip().partition("\n")[0] for row in range(len(prompts))]

    @torch.no_grad()
    def _continue(self, prompts: list[list[int]], limit: int, temperature: float) -> list[str]:
        """What the prompts share is read once, and its keys and values are used for them all."""
        device, padding = hardware.device(), self.tokenizer.pad_token_id
        shared = list(commonprefix([prompt[:-1] for prompt in prompts]))  # type: ignore[type-var]
        renamed = "cache" in signature(self.model.forward).parameters  # in newer transformers
        name = "cache" if renamed else "past_key_values"
        cache = getattr(self.model.model(torch.tensor([shared], device=device)), name)
        cache.batch_repeat_interleave(len(prompts))

        longest, ids, real = max(map(len, prompts)), [], []
        for prompt in prompts:  # the padding goes between the shared part and the prompt's own
            gap, own = longest - len(prompt), prompt[len(shared) :]
            ids.append(shared + [padding] * gap + own)
            real.append([1] * len(shared) + [0] * gap + [1] * len(own))
        sampling = {"do_sample": True, "temperature": temperature} if temperature else {}
        output = self.model.generate(
            torch.tensor(ids, device=device),
            attention_mask=torch.tensor(real, device=device),
            max_new_tokens=limit,
            **{name: cache},
            **sampling,
        )
        return self.tokenizer.batch_decode(output[:, longest:].tolist(), skip_special_tokens=True)
