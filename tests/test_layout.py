"""The shape of the package: one direction of imports, new places only, and one registry."""

import ast
import re
from graphlib import TopologicalSorter

from publish_notebooks import ROOT
from sentx_utils._moved import MOVED

from sentx_utils.methods import registry

PACKAGE = ROOT / "sentx_utils"
FILES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
LAYERS = ["text", "data", "training", "methods", "evaluation", "own_data", "course", "cli"]


def imports(code):
    """(module, name) for each import from the package."""
    for node in ast.walk(ast.parse(code)):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("sentx_utils"):
            module = node.module.partition(".")[2]
            yield from ((module, alias.name) for alias in node.names)


def test_imports_point_one_way_and_make_no_cycle():
    graph = {
        name: {
            f"{module}.{child}" if f"{module}.{child}" in FILES else module
            for module, child in imports(path.read_text(encoding="utf-8"))
        }
        for name, path in FILES.items()
    }
    TopologicalSorter(graph).prepare()  # raises on a cycle
    for name, used in graph.items():
        if (layer := name.split(".")[0]) in LAYERS:
            above = LAYERS[LAYERS.index(layer) + 1 :]
            assert not [module for module in used if module.split(".")[0] in above], name


def test_the_project_uses_only_the_new_places():
    gone = [re.escape(old) for old in MOVED if ":" not in old and old not in FILES]
    pattern = re.compile(rf"sentx_utils(\.| import )({'|'.join(gone)})\b")
    assert pattern.search("from sentx_utils import stages")
    for path in [*FILES.values(), *ROOT.glob("scripts/*/*.py"), *ROOT.glob("notebooks/*.ipynb")]:
        if path.name != "_moved.py":
            assert not pattern.search(path.read_text(encoding="utf-8")), path


def test_each_method_with_a_model_is_one_folder_of_the_same_files():
    for entry in registry.REGISTRY.values():
        if entry.has_model:
            files = {path.stem for path in (PACKAGE / "methods" / entry.code).glob("*.py")}
            assert files >= {"__init__", "model", "train", "store"}
            assert (registry.SHIPPED / entry.kind).is_dir()
