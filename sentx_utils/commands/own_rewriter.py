"""A rewriter of the user's own: `sentx train --pairs` makes one, and `sentx export` hands it on."""

import math
from dataclasses import astuple, dataclass
from pathlib import Path

import pandas as pd
import torch
from transformers import GenerationConfig

from sentx_utils.api import dated
from sentx_utils.data import is_free, plain_key, require_room, resumable, written_whole
from sentx_utils.data.corpora import LABELS, bare
from sentx_utils.errors import SentxError
from sentx_utils.evaluation.metrics import bleu
from sentx_utils.methods.mask_and_infill import merge_adapters
from sentx_utils.methods.pairs import as_read
from sentx_utils.methods.rewriter import (
    BEGIN,
    END,
    PADDING,
    SHIPPED_REWRITER,
    Example,
    Request,
    Rewriter,
    Settings,
    explain_with,
    load_rewriter,
    make_batch,
    rewriting_loss,
    save_rewriter,
)
from sentx_utils.profiles import Profile, Schedule
from sentx_utils.tables.columns import cell_of, find_header, fold, named_column, parse_renames
from sentx_utils.tables.files import Ledger, counted, quoted, read_table
from sentx_utils.text import normalize
from sentx_utils.text.passages import LONGEST
from sentx_utils.training import fit

FEWEST, HELD_OUT, MOST_HELD_OUT, SAMPLES = 20, 0.2, 100, 5
EPOCHS, BATCH, FEWEST_STEPS = 2, 16, 20
STEPS = {"smoke": 3, "quick": 120}  # at most; the other profiles finish their epochs
Pair = tuple[str, str]


@dataclass(frozen=True, repr=False)
class Pairs:
    labels: list[str]  # the source's, and then the target's
    train: list[Pair]
    held_out: list[Pair]
    account: list[str]  # what was guessed, dropped and kept


def read_pairs(
    path: Path,
    columns: str,
    labels: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> Pairs:
    """Each column's heading is its label. Row order does not matter."""
    asked, ledger = [name.strip() for name in columns.split(",")], Ledger()
    if len(asked) != 2 or not all(asked):
        raise SentxError(f"Cannot read --pairs {quoted(columns)}; name two columns: rude,polite.")
    if not (path := path.expanduser()).is_file():
        raise SentxError(f"There is no file at {path}; --pairs needs a table with two columns.")
    table = read_table(path, sheet, encoding, ledger)
    header, start, body = find_header(table, asked[0], asked[1], ledger)
    width = max(map(len, [header or [], *body]))
    names = [cell_of(header or [], i) or f"column {i + 1}" for i in range(width)]
    places = [named_column(name, names, str(path)) for name in asked]
    headings, renames = [fold(names[i]) for i in places], parse_renames(labels) if labels else {}
    if unknown := sorted(renames.keys() - {*headings, *map(fold, asked)}):
        raise SentxError(f"--labels names {quoted(unknown[0])}; rename one of the two columns.")
    own = [renames.get(fold(a), renames.get(h, h)) for a, h in zip(asked, headings, strict=True)]
    if places[0] == places[1] or len({*own} - {"", "opposite"}) < 2:
        raise SentxError("The pairs need two columns with two labels; check --pairs and --labels.")

    groups: dict[str, set[Pair]] = {}  # the rewrites of one source stay on one side of the split
    for number, row in table.rows.items():
        if number <= start or not any(map(str.strip, row)):
            continue
        pair = cell_of(row, places[0]), cell_of(row, places[1])
        if max(len(text.encode(errors="replace")) for text in pair) > LONGEST:
            ledger.drop(f"row {number}", f"a side is over {LONGEST} bytes long")
        elif not all(map(bare, pair)):
            ledger.drop(f"row {number}", "a side has no words")
        elif pair[0] == pair[1] or pair in groups.get(bare(pair[0]), ()):
            ledger.drop(f"row {number}", "its sides are the same, or it repeats another")
        else:
            groups.setdefault(bare(pair[0]), set()).add(pair)
    if len(groups) < FEWEST:
        found = counted(len(groups), "usable pair")
        raise SentxError(f"{path} has {found}; give {FEWEST} at least, and better a few hundred.")
    order = [sorted(groups[source]) for source in sorted(groups, key=plain_key)]
    held = min(MOST_HELD_OUT, math.ceil(HELD_OUT * len(order)))
    train = [pair for group in order[held:] for pair in group]
    kept = f"From {quoted(own[0])} to {quoted(own[1])}: {len(train):,} pairs to learn from"
    account = [*ledger.lines(), f"{kept}, and {held} held out"]
    return Pairs(own, train, [group[0] for group in order[:held]], account)


def pair_examples(pairs: Pairs) -> list[Example]:
    """Each pair forwards. By turns, it also goes backwards, or shows that a side needs no edit."""
    (old, new), examples = pairs.labels, []
    for n, (source, target) in enumerate((as_read(a), as_read(b)) for a, b in pairs.train):
        examples += [Example(Request(source, new), wrong=True, answer=target)]
        backwards = Example(Request(target, old), wrong=True, answer=source)
        at_home = [Example(Request(*side), wrong=False) for side in ((target, new), (source, old))]
        examples += [at_home[0], backwards] if n % 3 == 0 else [at_home[n % 3 - 1]]
    return examples


def _report(pairs: Pairs, rewriter: Rewriter) -> str:
    sources, targets = ([pair[side] for pair in pairs.held_out] for side in (0, 1))
    written = [one.text for one in explain_with(rewriter, sources, pairs.labels[1])]
    scores = {}
    for name, texts in {"Copy the input": sources, "Rewriter": written, "Yours": targets}.items():
        words = list(map(normalize, texts))
        scores[name] = {
            "Edited (%)": 100 * sum(map(str.__ne__, texts, sources)) / len(texts),
            "BLEU, your rewrites": bleu(words, [[normalize(text)] for text in targets]),
            "BLEU, source": bleu(words, [[normalize(text)] for text in sources]),
        }
    table = pd.DataFrame(scores).T.to_string(float_format="{:.1f}".format)
    samples = [
        f"{source}\n  Rewriter: {text}\n  Yours: {target}"
        for (source, target), text in zip(pairs.held_out[:SAMPLES], written, strict=False)
    ]
    caption = f"Scores on {len(sources)} held-out pairs. A copy scores well on BLEU, so read some."
    return "\n\n".join(["\n".join(pairs.account), caption, table, "Sample rewrites.", *samples])


def _require_new(out: Path) -> Path:
    if not is_free(out := out.expanduser().resolve()):
        raise SentxError(f"{out} already holds something; move it away, or name a new folder.")
    require_room(out)
    return out


def train_rewriter(pairs: Pairs, out: Path, profile: Profile) -> str:
    """Save it in `out`, and return its report. Until then, SENTX_HOME keeps the progress."""
    out, examples = _require_new(out), pair_examples(pairs)
    rewriter = load_rewriter(to_train=True)  # it can copy and edit already
    if new_style := sorted(pairs.labels) != list(LABELS):
        longest = max(len(source.encode(errors="replace")) for source, _ in pairs.train)
        rewriter = Rewriter(rewriter.model, rewriter.tokenizer, Settings(passage=longest))
        rewriter.labels = pairs.labels
    epochs = max(EPOCHS, math.ceil(FEWEST_STEPS * BATCH / len(examples)))
    schedule = Schedule(epochs, STEPS.get(profile.name), BATCH, 1e-3 if new_style else 3e-4)
    lengths = [len(rewriter.tokenizer.tokenize(example.request.text)) for example in examples]

    def batch_of(rows: list[int]) -> dict[str, torch.Tensor]:
        return make_batch(rewriter.tokenizer, [examples[row] for row in rows])

    with resumable("pairs", pairs.labels, pairs.train, astuple(schedule)) as checkpoints:
        network, loss = rewriter.model, rewriting_loss
        fit(network, loss, batch_of, lengths, schedule, "Rewriter", checkpoints=checkpoints)
        with written_whole(out) as draft:
            save_rewriter(draft, rewriter)
            report = _report(pairs, load_rewriter(draft))  # as `transfer` will find it
            (draft / "report.txt").write_text(report + "\n", "utf-8", errors="backslashreplace")
    return report


_CARD = """---
language: en
library_name: transformers
base_model: {base}
---

# A rewriter to {labels[0]!r} or {labels[1]!r}

`{base}`, under its own licence, fine-tuned with LoRA, which is folded in. {origin}

```python
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

tokenizer = AutoTokenizer.from_pretrained(folder)
model = AutoModelForSeq2SeqLM.from_pretrained(folder)
asked = tokenizer("The soup was cold.", {labels[1]!r}, return_tensors="pt")  # text, and target
print(tokenizer.decode(model.generate(**asked)[0], skip_special_tokens=True))
```

Give it {size} at a time. This is the greedy rewrite alone. `sentx transfer` also decides whether
a text needs editing, tries again when in doubt, and guards names, addresses and numbers.

It carries the biases of BART and of its pairs, and it makes mistakes: read what it writes. Using it
to forge or alter reviews is a misuse.
"""
_SHIPPED = """It learnt from model-written flips of public reviews, not all
of which state a licence, among them CEBaB's (Abraham et al. 2022) and counterfactual IMDb's
(Kaushik et al. 2020). `sentx_utils/shipped/README.md` credits them all."""


def export(folder: Path | None, out: Path) -> None:
    """Write a rewriter's BART and tokenizer, for `transformers` alone, with a model card."""
    folder, out = dated(folder)[0], _require_new(out)
    rewriter = load_rewriter(folder or SHIPPED_REWRITER, to_train=True)
    merge_adapters(rewriter.model)
    bart, size = rewriter.model.bart.to("cpu"), rewriter.settings.passage
    ends = {"decoder_start_token_id": END, "forced_bos_token_id": BEGIN, "eos_token_id": END}
    bart.generation_config = GenerationConfig(pad_token_id=PADDING, max_length=512, **ends)
    card = _CARD.format(
        base=bart.name_or_path,
        labels=rewriter.labels,
        origin=_SHIPPED if folder is None else "It was trained by its user.",
        size=f"up to about {size} characters" if size else "one sentence",
    )
    with written_whole(out) as draft:
        bart.save_pretrained(draft)
        rewriter.tokenizer.save_pretrained(draft)
        (draft / "README.md").write_text(card, encoding="utf-8")
