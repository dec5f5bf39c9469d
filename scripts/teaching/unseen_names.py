"""List the package's names that each lesson uses, and that no page up to it has defined.

Those that no earlier lesson has used either are new to the reader, and are marked with a star.
The set-up cell, and whatever only displays or checks, are left out.
"""

import ast
from collections.abc import Iterator
from pathlib import Path

import nbformat
from sync_notebooks import ROOT, definitions, module_file

ASIDE = {"show", "plots", "result_plots", "exercises", "compare", "require_choice"}


def _uses(code: str) -> set[str]:
    """The names that are imported from the package, or taken from one of its modules."""
    names, modules, nodes = set(), {"course"}, list(ast.walk(ast.parse(code)))
    for node in nodes:
        if isinstance(node, ast.ImportFrom) and str(node.module).startswith("sentx_utils"):
            for alias in (alias for alias in node.names if alias.name not in ASIDE):
                if module_file(f"{node.module}.{alias.name}").exists():
                    modules.add(alias.asname or alias.name)
                else:
                    names.add(alias.name)
    for node in nodes:
        if isinstance(node, ast.Attribute) and ast.unparse(node.value) in modules:
            names.add(node.attr)
    return names - ASIDE


def unseen_names() -> Iterator[tuple[Path, set[str], set[str]]]:
    """Each lesson, the names in it that no page has defined, and the new ones among those."""
    defined: set[str] = set()
    met: set[str] = set()
    for path in sorted(ROOT.glob("notebooks/*.ipynb")):
        cells = [c for c in nbformat.read(path, as_version=4).cells if c.cell_type == "code"]
        taught = (c.source for c in cells if c.source.startswith("# From sentx_utils"))
        defined.update(*map(definitions, taught))
        lesson = (c.source for c in cells if "set-up" not in c.metadata.get("tags", []))
        used = _uses("\n".join(lesson)) - defined
        yield path, used, used - met
        met |= used


if __name__ == "__main__":
    for path, used, new in unseen_names():
        names = (name + "*" * (name in new) for name in sorted(used))
        print(f"{path.stem}: {len(used)}, of which {len(new)} new:", *names)
