"""Keep the notebooks' taught cells and the package equal: by default, the cells are rewritten.

A taught cell starts with a line such as `# From sentx_utils.methods.masking: ngrams, salience`.
Its own imports may follow, and then those functions, classes or constants.
"""

import argparse
import ast
import re
import sys
from pathlib import Path

import nbformat

ROOT = Path(__file__).parents[2]
HEADER = re.compile(r"# From (sentx_utils[\w.]*): (.+)")
IMPORTS = re.compile(r"(?:(?:from|import) (?:[^\n(]*\([^)]*\)|[^\n]*)\n+)+")


def definitions(code: str) -> dict[str, slice]:
    """The lines of each name that `code` defines at its top level."""
    found = {}
    for node in ast.parse(code).body:
        first = min(part.lineno for part in [node, *getattr(node, "decorator_list", [])])
        if isinstance(node, ast.FunctionDef | ast.ClassDef):
            found[node.name] = slice(first - 1, node.end_lineno)
        elif isinstance(node, ast.Assign):
            for name in ast.walk(node.targets[0]):
                if isinstance(name, ast.Name):
                    found[name.id] = slice(first - 1, node.end_lineno)
    return found


def module_file(module: str, root: Path = ROOT) -> Path:
    path = root.joinpath(*module.split("."))
    return path / "__init__.py" if path.is_dir() else path.with_suffix(".py")


def _texts(code: str, names: list[str], where: object) -> list[str]:
    places, lines = definitions(code), code.splitlines()
    if missing := [name for name in names if name not in places]:
        raise SystemExit(f"{where} does not define {missing[0]}; mend it, or the cell's header.")
    return ["\n".join(lines[places[name]]) for name in names]


def taught_source(source: str, root: Path = ROOT) -> str | None:
    """What a cell should hold, or None if it is not a taught cell."""
    if not (header := HEADER.match(source)):
        return None
    file = module_file(header[1], root)
    texts = _texts(file.read_text(encoding="utf-8"), header[2].split(", "), file)
    imports = IMPORTS.match(source, header.end() + 1)  # these are the cell's own, and stay
    return f"{header[0]}\n{imports[0] if imports else ''}" + "\n\n\n".join(dict.fromkeys(texts))


def sync(path: Path, write: bool, root: Path = ROOT) -> list[str]:
    """The headers of the cells that differ from the package."""
    notebook, stale = nbformat.read(path, as_version=4), []
    for cell in notebook.cells:
        source = taught_source(cell.source, root) if cell.cell_type == "code" else None
        if source is not None and source != cell.source:
            stale.append(source.splitlines()[0])
            cell.source = source
    if stale and write:
        nbformat.write(notebook, path)
    return stale


def sync_back(path: Path, root: Path = ROOT) -> list[str]:
    """Write the taught cells' definitions into the package; return those that were different."""
    changed = []
    for cell in nbformat.read(path, as_version=4).cells:
        if cell.cell_type == "code" and (header := HEADER.match(cell.source)):
            file, names = module_file(header[1], root), header[2].split(", ")
            edits = _texts(cell.source, names, f"The cell {header[0]!r}")
            for name, new in zip(names, edits, strict=True):
                code = file.read_text(encoding="utf-8")
                if [new] != _texts(code, [name], file):
                    lines = code.splitlines()
                    lines[definitions(code)[name]] = new.splitlines()
                    file.write_text("\n".join(lines) + "\n", encoding="utf-8")
                    changed.append(f"{header[1]}: {name}")
    return changed


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("numbers", nargs="*", metavar="N", help="such as 04; default: all")
    way = parser.add_mutually_exclusive_group()
    way.add_argument("--check", action="store_true", help="only compare")
    way.add_argument("--back", action="store_true", help="write the cells into the package")
    args = parser.parse_args()
    wanted = tuple(number.zfill(2) for number in args.numbers) or ""
    paths = [p for p in sorted(ROOT.glob("notebooks/*.ipynb")) if p.name.startswith(wanted)]
    if not paths or (args.back and not args.numbers):
        parser.error("name a notebook by its number, such as 04")
    found = [
        f"{path.name}: {what}"
        for path in paths
        for what in (sync_back(path) if args.back else sync(path, write=not args.check))
    ]
    print("\n".join(found) or "Every taught cell equals the package.")
    sys.exit(args.check and bool(found))
