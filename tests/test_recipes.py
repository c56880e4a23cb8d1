"""The recipes give the answers that their page states."""

import pytest

from contrastive import load, solve, solve_all
from support import CONFIGS, ROOT

RECIPES = CONFIGS / "recipes"


@pytest.mark.parametrize(
    "name", ["player.rules", "turn-on.toml", "why-invalid.toml", "repair.toml"]
)
def test_the_page_shows_the_file(name):
    body = (RECIPES / name).read_text().partition("\n")[2]
    assert body in (ROOT / "docs/recipes.md").read_text()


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
