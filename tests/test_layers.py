"""A folder imports only from those before it, and no module imports itself in a circle."""

import ast
from graphlib import TopologicalSorter

import pytest

from support import ROOT

ORDER = {
    "core/contrastive": "errors ledger textfiles logic ir extension formats checks runtime harness "
    "prose report console testing cli __init__ __main__",
    "plugins/contrastive_trees": "data models columns cells engine encoding boxes milp questions "
    "answers answering recording batch explainer outputs reports conformance case_studies "
    "cli plugin __init__",
}
FOR_NOTEBOOKS = {
    ("contrastive.ir.result", "contrastive.report"),
    ("contrastive.ir.result", "contrastive.prose"),
}
"""A result imports its words when it is printed, and its picture when a notebook asks for it."""


def imports(home):
    """Each module of a package, with those of the package that it imports."""
    paths = {
        ".".join(path.relative_to(home.parent).with_suffix("").parts).removesuffix(
            ".__init__"
        ): path
        for path in home.rglob("*.py")
    }

    def named(node):
        for alias in node.names:
            full = f"{node.module}.{alias.name}" if isinstance(node, ast.ImportFrom) else alias.name
            yield full if full in paths else getattr(node, "module", None)

    return {
        name: {
            target
            for node in ast.walk(ast.parse(path.read_text()))
            if isinstance(node, ast.Import | ast.ImportFrom)
            for target in named(node)
            if target in paths and (name, target) not in FOR_NOTEBOOKS
        }
        for name, path in paths.items()
    }


@pytest.mark.parametrize("home", ORDER)
def test_folders_keep_their_order(home):
    def rank(module):
        return ORDER[home].split().index([*module.split("."), "__init__"][1])

    graph = imports(ROOT / home)
    assert [(a, b) for a in graph for b in graph[a] if rank(a) < rank(b)] == []


@pytest.mark.parametrize(
    "home", [*ORDER, *(f"backends/contrastive_{x}" for x in ("sat", "asp", "bdd"))]
)
def test_there_is_no_circle(home):
    graph = imports(ROOT / home)
    assert len(list(TopologicalSorter(graph).static_order())) == len(graph)
