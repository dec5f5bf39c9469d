"""A hash of settings and code: the same for a notebook cell as for the package's copy of it.

Comments, docstrings, annotations and layout do not count. The project's own functions, classes
and constants that the code refers to do count, so editing a helper changes the hash too.
"""

import ast
import dataclasses
import dis
import hashlib
import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import partial
from types import CodeType
from typing import Any

_CONSTANTS = (bool, int, float, str, tuple, list, dict, set, frozenset, re.Pattern)


def fingerprint(*things: object) -> str:
    return hashlib.sha256("\n".join(_describe(things, set())).encode()).hexdigest()[:16]


def _describe(thing: Any, seen: set[str]) -> Iterator[str]:
    if inspect.isfunction(thing) or inspect.isclass(thing):
        yield from _describe_code(inspect.unwrap(thing), seen)
    elif isinstance(thing, partial):
        yield from _describe((thing.func, thing.args, thing.keywords), seen)
    elif dataclasses.is_dataclass(thing):
        yield from _describe(vars(thing), seen)
    elif isinstance(thing, dict):
        yield from _describe(sorted(thing.items(), key=lambda item: str(item[0])), seen)
    elif isinstance(thing, set | frozenset):
        yield repr(sorted(thing))
    elif isinstance(thing, list | tuple):
        yield f"[{len(thing)}"
        for item in thing:
            yield from _describe(item, seen)
    else:
        yield thing.pattern if isinstance(thing, re.Pattern) else repr(thing)


def _is_ours(thing: Any) -> bool:
    """Whether the project or the reader wrote it, as opposed to a library."""
    if not (inspect.isfunction(thing) or inspect.isclass(thing)):
        return False
    return thing.__module__.split(".")[0] in ("__main__", "sentx_utils")


def _describe_code(thing: Any, seen: set[str]) -> Iterator[str]:
    yield thing.__qualname__
    # A cell's class and the package's copy are one thing while their code is the same.
    parts = list(_parts(thing))
    text = "\n".join(source for source, _ in parts)
    if text in seen:
        return
    seen.add(text)
    yield text
    for _, used in parts:
        yield from _describe(used, seen)


def _parts(thing: Any) -> Iterator[tuple[str, list[object]]]:
    """Each function's syntax tree, with the values that it depends on."""
    if inspect.isclass(thing):  # inspect cannot find a class in a cell, but it finds its methods
        yield thing.__qualname__, [base for base in thing.__bases__ if _is_ours(base)]
        for name, member in sorted(vars(thing).items()):
            member = getattr(member, "fget", None) or getattr(member, "__func__", member)
            # From Python 3.14, a class keeps its annotations in a function.
            if inspect.isfunction(member) and name != "__annotate_func__":
                function = inspect.unwrap(member)
                generated = function.__code__.co_filename.startswith("<string")  # by a dataclass
                if not generated and function.__module__ == thing.__module__:
                    yield from _parts(function)
            elif isinstance(member, _CONSTANTS) and not name.startswith("_"):
                yield name, [member]
        return
    values = [thing.__globals__.get(name) for name in _global_names(thing.__code__)]
    values += [cell.cell_contents for cell in thing.__closure__ or ()]
    used = [value for value in values if _is_ours(value) or isinstance(value, _CONSTANTS)]
    yield _syntax(thing), [*used, thing.__defaults__, thing.__kwdefaults__]


def _global_names(code: CodeType) -> list[str]:
    names = {op.argval for op in dis.get_instructions(code) if op.opname == "LOAD_GLOBAL"}
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            names.update(_global_names(constant))
    return sorted(names)


def _syntax(function: Any) -> str:
    try:
        tree = ast.parse(textwrap.dedent(inspect.getsource(function)))
    except (OSError, SyntaxError):  # typed at a prompt, or a lambda inside a longer statement
        code = function.__code__
        return repr((code.co_code, code.co_names, code.co_consts))
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef):
            node.returns = None
            node.body = node.body[1:] if ast.get_docstring(node) else node.body
    return ast.dump(tree)
