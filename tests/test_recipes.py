"""The problem files of configs/recipes give the answers that are known for them."""

import pytest

from contrastive import load, solve, solve_all
from support import CONFIGS

RECIPES = CONFIGS / "recipes"


@pytest.mark.parametrize(
    ("name", "changed"),
    [("turn-on", {"streaming", "network", "cache", "tls", "~tiny"}), ("repair", {"~tiny"})],
)
def test_least_changes(name, changed):
    assert set(solve(load(RECIPES / f"{name}.toml")).to_dict()["changed"]) == changed


def test_the_conflicts():
    found = [each.to_dict()["theta"] for each in solve_all(load(RECIPES / "why-invalid.toml"))]
    assert {frozenset(name for (name,) in theta) for theta in found} == {
        frozenset({"tiny", other}) for other in ("gui", "video", "subtitles")
    }
