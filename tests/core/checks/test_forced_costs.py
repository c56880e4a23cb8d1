"""A listed cost is paid whenever its literal changes."""

import pytest

from contrastive import Problem, load, save, solve, solve_all

each_backend = pytest.mark.parametrize("backend", ["sat", "asp", "bdd"])
CHEAPEST = {"instance": {"only": []}, "max_width": 1, "objective": "cost"}


@each_backend
@pytest.mark.parametrize("kind", ["difference", "counterfactual"])
@pytest.mark.parametrize(
    "background",
    [
        "enterprise -> premium",
        "(enterprise -> team) & (team -> premium)",
        "enterprise & ~trial -> premium",
        "enterprise -> premium | gold",
    ],
)
def test_a_forced_change_is_no_bargain(backend, kind, background):
    costs = {"premium": 1000, "gold": 900, "coupon": 5}
    problem = Problem(
        kind, "~(premium | gold | coupon)", background=background, costs=costs, **CHEAPEST
    )
    result = solve(problem, backend)
    assert (result.status, result.cost, result.lower_bound) == ("optimal", 5, 5)
    assert result.to_dict()["changed"] == ["coupon"]


@each_backend
def test_what_cannot_be_avoided_is_in_the_cost(backend):
    keys = {"background": "streaming -> network", "costs": {"network": 7, "streaming": 2}}
    result = solve(Problem("difference", "~streaming", **keys, **CHEAPEST), backend)
    assert (result.status, result.cost) == ("optimal", 9)
    assert result.to_dict()["changed"] == ["network", "streaming"]


@each_backend
def test_changes_that_are_chained_in_chi_break_ties(backend):
    costs = {"a": 1, "b": 50, "c": 3, "d": 3}
    problem = Problem("difference", "~(a & b | c & d)", instance={"only": []}, costs=costs)
    assert [each.cost for each in solve_all(problem, backend, limit=1)] == [6]


def test_a_listed_cost_of_one_survives_a_file(tmp_path):
    keys = {"background": "a -> b", "costs": {"b": 1}}
    save(Problem("difference", "~a", **keys, **CHEAPEST), tmp_path / "p.toml")
    assert solve(load(tmp_path / "p.toml")).cost == 2
