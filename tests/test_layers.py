"""A folder imports only from those before it, and no module imports itself in a circle."""

import ast
from graphlib import TopologicalSorter

import pytest

from support import ROOT

ORDER = {
    "core/contrastive": "errors ledger textfiles grids logic variables expressions rules terms "
    "ir extension formats checks certificates proofs prose report result runtime request "
    "rulesets harness console testing cli __init__ __main__",
    "plugins/contrastive_trees": "arrays clock values spelling compiled readers pipeline ensemble "
    "features check search translation backends questions recheck recourse certificates "
    "answers explainer audits app conformance case_studies plugin __init__",
}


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
            if target in paths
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


def test_the_searches_and_their_checks_share_no_code():
    graph = imports(ROOT / "plugins/contrastive_trees")
    folders = {(a.split(".")[1], b.split(".")[1]) for a in graph for b in graph[a] if "." in a}
    assert ("backends", "search") in folders
    assert not folders & {("check", "search")}
    assert [a for a in graph if ".search." in a and any(".check." in b for b in graph[a])] == []
