"""The rewriter's rival, which needs no training: ask a chat model."""

from collections.abc import Mapping, Sequence
from inspect import signature
from os.path import commonprefix
from typing import Any

import torch
from transformers import DynamicCache

from sentx_utils.methods.rewriter import Request
from sentx_utils.training.hardware import device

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


@torch.no_grad()
def reply(model: Any, tokenizer: Any, chats: Sequence[Any], **sampling: Any) -> list[str]:
    """The first line of the model's answer to each conversation."""
    if len(chats) > 32:  # too many for one batch
        parts = (chats[:32], chats[32:])
        return [line for part in parts for line in reply(model, tokenizer, part, **sampling)]
    prompts = tokenizer.apply_chat_template(chats, add_generation_prompt=True, return_dict=False)

    # Read once what all the prompts start with, and copy its keys and values for each of them.
    shared, cache = commonprefix([prompt[:-1] for prompt in prompts]), DynamicCache()
    model.model(torch.tensor([shared], device=device()), None, None, cache)
    cache.batch_repeat_interleave(len(prompts))
    newer = "cache" in signature(model.forward).parameters  # transformers has renamed it

    longest, ids, real = max(map(len, prompts)), [], []
    for prompt in prompts:  # the padding goes between the shared part and the prompt's own
        gap, own = longest - len(prompt), prompt[len(shared) :]
        ids.append([*shared, *[tokenizer.pad_token_id] * gap, *own])
        real.append([1] * len(shared) + [0] * gap + [1] * len(own))
    asked = max(len(tokenizer.encode(turns[-1]["content"])) for turns in chats)
    output = model.generate(
        torch.tensor(ids, device=device()),
        attention_mask=torch.tensor(real, device=device()),
        max_new_tokens=max(8, asked - 10),  # the review is written back, but not the instruction
        **{"cache" if newer else "past_key_values": cache},
        **sampling,
    )
    answers = tokenizer.batch_decode(output[:, longest:].tolist(), skip_special_tokens=True)
    return [answer.strip().partition("\n")[0] for answer in answers]
