"""Who may import whom, and what a wheel holds."""

import ast
import re
import subprocess
import sys
import zipfile
from collections import defaultdict
from importlib import import_module

import pytest

from support import ROOT

PACKAGES = {
    "contrastive": ROOT / "core",
    "contrastive_sat": ROOT / "backends",
    "contrastive_asp": ROOT / "backends",
    "contrastive_bdd": ROOT / "backends",
    "contrastive_formats": ROOT / "plugins",
    "contrastive_trees": ROOT / "plugins",
}


def documented():
    """The modules and names of the tutorial's last table."""
    table = (ROOT / "docs/writing-a-backend.md").read_text().partition("## The whole API")[2]
    names = defaultdict(list)
    for module, listed in re.findall(r"^\| `([\w.]+)` \|.*\|(.*)\|$", table, re.MULTILINE):
        names[module] += re.findall(r"`(\w+)`", listed)
    return names


def core_names(path):
    """The dotted names in core that a file imports, or reads from a module that it imports."""
    nodes, bound = list(ast.walk(ast.parse(path.read_text()))), {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            for alias in node.names:
                if (name := prefix + alias.name).split(".")[0] == "contrastive":
                    bound[alias.asname or alias.name] = name
                    yield name
    modules = documented()
    for node in nodes:
        if (
            isinstance(node, ast.Attribute)
            and (of := bound.get(ast.unparse(node.value))) in modules
        ):
            yield f"{of}.{node.attr}"


def imports(package):
    for path in (PACKAGES[package] / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


def test_the_tutorial_lists_each_public_modules_names():
    assert len(documented()) == 19
    for name, listed in documented().items():
        module = import_module(name)
        assert sorted(listed) == sorted(module.__all__), name
        assert all(hasattr(module, each) for each in listed)


def test_backends_and_plugins_use_only_what_the_tutorial_lists():
    public = {f"{module}.{name}" for module, names in documented().items() for name in names}
    folders = [home / package for package, home in PACKAGES.items() if package != "contrastive"]
    paths = [path for folder in folders for path in folder.rglob("*.py")]
    for path in [*paths, *ROOT.glob("plugins/example/*.py")]:
        assert set(core_names(path)) - public - documented().keys() == set(), path


@pytest.mark.parametrize("package", PACKAGES)
def test_no_package_imports_another_backend_or_plugin(package):
    others = PACKAGES.keys() - {package, "contrastive"}
    assert others.isdisjoint(name.split(".")[0] for name in imports(package))


def test_core_names_no_backend_and_no_solver_but_its_verifiers():
    assert {"clingo", "pyeda", "highspy", "sklearn", "pandas"}.isdisjoint(
        name.split(".")[0] for name in imports("contrastive")
    )
    for path in (ROOT / "core").rglob("*.py"):
        constants = {
            n.value for n in ast.walk(ast.parse(path.read_text())) if isinstance(n, ast.Constant)
        }
        assert constants.isdisjoint({"sat", "asp", "bdd", "boxes", "explain"}), path


def test_a_wheel_built_from_the_sdist_is_whole(tmp_path):
    build = [sys.executable, "-m", "build", "--no-isolation", "--outdir", tmp_path, ROOT]
    subprocess.run(build, check=True, capture_output=True)
    (wheel,) = tmp_path.glob("*.whl")
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info" not in name}
    assert packed == {
        str(path.relative_to(home))
        for package, home in PACKAGES.items()
        for path in (home / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    } | {
        "contrastive_checker.py",
        *(f"contrastive_examples/{path.name}" for path in ROOT.glob("configs/examples/*")),
    }
