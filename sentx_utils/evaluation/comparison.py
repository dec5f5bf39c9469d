"""Two systems on the same sentences, metric by metric, with the paired test."""

from typing import Any

from sentx_utils.evaluation.metrics import LOWER_IS_BETTER, TITLES, Measure, paired_test
from sentx_utils.evaluation.scorer import decimals, figure, footnotes, what_was_scored

SIGNIFICANT = 0.05
_VERDICTS = f"""The gap is yours less theirs. "Better" or "worse" means p < {SIGNIFICANT} \
in the paired test."""


def compare(ours: dict[str, Measure], theirs: dict[str, Measure]) -> dict[str, Any]:
    """Each metric's gap, ours less theirs, and its p-value. None unless both have the metric."""
    gaps: dict[str, float | None] = dict.fromkeys(TITLES)
    p_values: dict[str, float | None] = dict.fromkeys(TITLES)
    for name in ours.keys() & theirs.keys():
        gap = round(ours[name].value - theirs[name].value, 3)
        if gap == 0:  # a saved row's counts are rounded, and the test would detect even that
            gaps[name], p_values[name] = 0.0, 1.0
        else:
            gaps[name], p_values[name] = gap, round(paired_test(ours[name], theirs[name]), 4)
    return {"gaps": gaps, "p_values": p_values}


def _verdict(name: str, gap: float, p: float) -> str:
    if p >= SIGNIFICANT:
        return ""
    return "better" if (gap < 0) == (name in LOWER_IS_BETTER) else "worse"


def side_by_side(record: dict[str, Any]) -> str:
    """A record that has an `against`, as a table."""
    other = record["against"]
    lines = [
        f"{what_was_scored(record)}, against {other['system']}; 95% intervals in brackets",
        f"{'':27}{'Yours':>7}{'Theirs':>25}{'Gap':>25}{'p':>7}",
    ]
    for name, title in TITLES.items():
        line = f"{title:27}{figure(record, name):25}{figure(other, name):25}"
        gap, p = other["gaps"][name], other["p_values"][name]
        if gap is not None:
            line += f"{gap:+7.{decimals(name)}f}{p:7.3f}  {_verdict(name, gap, p)}"
        lines.append(line.rstrip())
    return "\n".join([*lines, *footnotes(record), _VERDICTS])
