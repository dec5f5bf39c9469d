"""Model-written lessons in flipping one subject, even where several share an opinion word.

A line of `data/subjects.txt` is `source || subject + answer || subject - answer`, where the sign
is the target, and the answer "=" means that the source must stay as it is.
"""

import random
import re
from collections.abc import Iterator

from sentx_utils.data.real_text import opposite
from sentx_utils.methods.pairs import PAIRS, Example, Request, plain

SUBJECTS = PAIRS.with_name("subjects.txt")
_TARGETS = {"+": "positive", "-": "negative"}


def lessons(line: str, rng: random.Random) -> Iterator[Example]:
    source, *fields = line.split(" || ")
    source = plain(source)
    for field in fields:
        subject, sign, answer = re.split(r" ([+-]) ", field, maxsplit=1)
        request = Request(source, _TARGETS[sign], subject)
        if answer == "=":
            yield Example(request, wrong=False)
            continue
        answer = plain(answer)
        yield Example(request, wrong=True, answer=answer)
        if rng.random() < 0.5:
            yield Example(Request(answer, request.to, subject), wrong=False)
        if rng.random() < 0.2:
            yield Example(Request(answer, opposite(request.to), subject), wrong=True, answer=source)


def subject_examples(seed: int = 0) -> list[Example]:
    rng, lines = random.Random(seed), SUBJECTS.read_text(encoding="utf-8").splitlines()
    return [example for line in lines for example in lessons(line, rng)]
