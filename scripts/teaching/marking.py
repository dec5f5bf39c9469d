"""Mark one exercise: compare what the answer returned with the right results, and say why."""

import builtins
import re
import sys
import textwrap
from dataclasses import dataclass
from typing import Any

import answer_code
import answer_process
import cloudpickle
import hidden_assignment_cases
import hidden_cases
from answer_process import Outcome

from sentx_utils.lessons import exercises

HIDDEN = hidden_cases.CASES | hidden_assignment_cases.CASES
SECONDS = 10

# An argument that is a function travels as its own code, without its module's right results.
for module in (exercises, hidden_cases, hidden_assignment_cases):
    cloudpickle.register_pickle_by_value(module)


@dataclass(frozen=True)
class Mark:
    points: float  # the share of the hidden cases that it passed
    feedback: str


def _right(outcome: Outcome, wanted: Any) -> bool:
    try:
        return outcome.value is not None and exercises._same(outcome.value, wanted)
    except Exception:  # a result of the wrong type or shape
        return False


def _visible_fault(name: str, outcomes: list[Outcome]) -> str:
    for outcome, (_, wanted) in zip(outcomes, exercises.CASES[name], strict=False):
        if outcome.error:
            cause = textwrap.shorten(f"{outcome.error}: {outcome.message}", 150)
            cause = "".join(filter(str.isprintable, cause))
            return f"On a case of the notebook's own check, it raises {cause}."
        if not _right(outcome, wanted):
            return "It fails the notebook's own check; run that to see the case."
    return ""


def _hidden_fault(name: str, outcomes: list[Outcome]) -> str:
    """An exception's message could quote a hidden case, so only its class is named."""
    feedback = "It passes the notebook's own check."
    if errors := sorted({o.error for o in outcomes if hasattr(builtins, o.error)}):
        feedback += f" On other cases it raises {', '.join(errors)}."
    if name in hidden_cases.ADVICE:
        feedback += f" Try it on {hidden_cases.ADVICE[name]}."
    return feedback


def mark(
    name: str, statements: list[answer_code.Statement], broken: list[str], seconds: int = SECONDS
) -> Mark:
    """`statements` and `broken` are what `answer_code.parse` made of the notebook.

    An experiment may redefine the function after its check, so the better of the two counts.
    """
    syntax = ""
    if any(re.search(rf"\bdef {name}\b", cell) for cell in broken):
        version = f"{sys.version_info.major}.{sys.version_info.minor}"
        syntax = f"A cell that defines it has a syntax error in the marker's Python, {version}."
    last = answer_code.needed_by(name, statements)
    if not last:
        return Mark(0, syntax or "No function has this name; keep it as it was.")
    found = _mark_one(name, last, syntax, seconds)
    checked = answer_code.needed_by(name, statements, checked=True)
    if found.points == 1 or checked == last:
        return found
    return max(found, _mark_one(name, checked, syntax, seconds), key=lambda one: one.points)


def _mark_one(name: str, needed: list[answer_code.Statement], syntax: str, seconds: int) -> Mark:
    visible, hidden = exercises.CASES[name], HIDDEN[name]
    outcomes, late = answer_process.call(
        name,
        code=[(statement.code, statement.is_import) for statement in needed],
        caller=exercises._CALLERS.get(name),
        calls=[arguments for arguments, _ in visible + hidden],
        seconds=seconds,
    )
    unseen = outcomes[len(visible) :]
    passed = sum(_right(got, wanted) for got, (_, wanted) in zip(unseen, hidden, strict=False))

    if passed and len(set(map(repr, outcomes))) == 1:  # `return 0` is right now and then
        return Mark(0, "Not solved: it returns the same whatever its arguments.")
    if passed == len(hidden):
        why = _visible_fault(name, outcomes)
    elif late:
        why = f"It was stopped after {seconds} s; look for an endless loop, or needless work."
    elif len(unseen) < len(hidden):
        why = "It ended or crashed Python before every case was tried."
    elif syntax:
        why = syntax
    elif all(outcome.value is None and not outcome.error for outcome in outcomes):
        why = "Not solved: it returns None."
    else:
        why = _visible_fault(name, outcomes) or _hidden_fault(name, unseen)
    return Mark(passed / len(hidden), f"Passes {passed} of {len(hidden)} cases. {why}".strip())
