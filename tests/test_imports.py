"""Who may import whom, and what a wheel holds."""

import ast
import subprocess
import sys
import zipfile

import pytest

from support import ROOT

PACKAGES = {
    "contrastive": ROOT / "core",
    "contrastive_sat": ROOT / "backends",
    "contrastive_asp": ROOT / "backends",
    "contrastive_bdd": ROOT / "backends",
    "contrastive_trees": ROOT / "plugins",
}
PUBLIC = {
    "contrastive",
    "contrastive.cli",
    "contrastive.cli.common",
    "contrastive.console",
    "contrastive.textfiles",
}


def imports(package):
    for path in (PACKAGES[package] / package).rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                yield from (alias.name for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                yield node.module


@pytest.mark.parametrize("package", PACKAGES)
def test_each_package_imports_only_itself_and_the_public_core(package):
    ours = {name for name in imports(package) if name.split(".")[0] in PACKAGES.keys() - {package}}
    assert ours <= (set() if package == "contrastive" else PUBLIC)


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
    }
