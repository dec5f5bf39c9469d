"""The shape of the package: small, with imports that point one way and no patching."""

import ast
from graphlib import TopologicalSorter

import pytest
from publish_notebooks import ROOT
from unseen_names import unseen_names

PACKAGE = ROOT / "sentx_utils"
FILES = {
    ".".join(path.relative_to(PACKAGE).with_suffix("").parts).removesuffix(".__init__"): path
    for path in PACKAGE.rglob("*.py")
}
LAYERS = ["text", "data", "training", "methods", "evaluation", "tables", "lessons", "commands"]


def nodes(path):
    return ast.walk(ast.parse(path.read_text(encoding="utf-8")))


def imports(path):
    """(module, name) for each import from the package."""
    for node in nodes(path):
        if isinstance(node, ast.ImportFrom) and node.module.startswith("sentx_utils"):
            module = node.module.partition(".")[2]
            yield from ((module, alias.name) for alias in node.names)


def test_imports_point_one_way_and_make_no_cycle():
    graph = {
        name: {
            f"{module}.{child}" if f"{module}.{child}" in FILES else module
            for module, child in imports(path)
        }
        for name, path in FILES.items()
    }
    TopologicalSorter(graph).prepare()  # raises on a cycle
    for name, used in graph.items():
        if (layer := name.split(".")[0]) in LAYERS:
            above = LAYERS[LAYERS.index(layer) + 1 :]
            assert not [module for module in used if module.split(".")[0] in above], name


def test_the_package_stays_small():
    assert len(list(PACKAGE.glob("*.py"))) <= 5 and len(FILES) <= 65


def test_the_package_patches_nothing_and_rebinds_no_global():
    for name, path in FILES.items():
        for node in nodes(path):
            assert not isinstance(node, ast.Global), name
            if isinstance(node, ast.Import | ast.ImportFrom):
                assert "unittest" not in ast.unparse(node), name


@pytest.mark.parametrize(("path", "new"), [(p.stem, new) for p, _, new in unseen_names()])
def test_a_lesson_brings_in_at_most_eight_names_that_it_does_not_define(path, new):
    assert len(new) <= 8, sorted(new)
