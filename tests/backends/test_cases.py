"""Every backend on the problems whose optima are known."""

from types import MappingProxyType

import pytest

from contrastive import Problem, load, solve, solve_all
from contrastive.formats.problem_files import load_all
from contrastive.testing import Conformance
from contrastive_sat.cover import cheapest_cover
from support import CONFIGS, SEEDS, SHARED, assert_expected, needs_shared, sweep, wide

BACKENDS = ["sat", "asp", "bdd"]


class Sampled(Conformance):
    count = Conformance.count if SEEDS else 30


class TestSat(Sampled):
    backend = "sat"


class TestSatByCounterexamples(Sampled):
    backend = "sat"
    options = MappingProxyType({"tables": 0})


class TestAsp(Sampled):
    backend = "asp"


class TestBdd(Sampled):
    backend = "bdd"


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize("cases", ["paper", "small.jsonl"])
def test_small_cases(backend, cases):
    for _, problem in sweep(load_all(CONFIGS / cases), 1 if cases == "paper" else 5):
        assert_expected(solve(problem, backend))


@pytest.mark.parametrize(
    "path", sweep(sorted(CONFIGS.glob("ladder/*")), 3), ids=lambda path: path.stem
)
def test_ladder(path):
    problem = load(path)
    for backend in BACKENDS if len(problem.atoms) <= 21 else ["sat"]:
        assert_expected(solve(problem, backend))
    assert_expected(solve(problem, "sat", options={"tables": 0}))


@wide
@pytest.mark.parametrize(("kind", "sizes"), [("separator", (146, 0)), ("global", (747, 171))])
def test_the_unpruned_digits_tree(kind, sizes):
    result = solve(load(CONFIGS / f"open/digits-168-{kind}.toml"), "sat")
    assert (result.status, result.size, result.shared_size) == ("optimal", *sizes)


@wide
@needs_shared
def test_public_circuits():
    for _, problem in load_all(SHARED / "cases/public"):
        assert_expected(solve(problem, "sat"))


@pytest.mark.parametrize("backend", BACKENDS)
def test_one_change_is_listed_once_however_many_ways_it_can_be_written(backend):
    atoms = [f"x{number}" for number in range(5)]
    optima = solve_all(Problem("difference", " | ".join(atoms), instance=atoms), backend)
    assert [(result.size, result.shared_size) for result in optima] == [(10, 8)]
    assert optima.complete


def test_wide_clauses_on_a_large_tree():
    problem = load(CONFIGS / "ladder/digits-168-difference.toml", max_width=None)
    result = solve(problem, "sat")
    assert (result.status, result.size, result.shared_size) == ("optimal", 65, 63)


def test_the_empty_clause_is_free_in_a_cover():
    rows = [frozenset(row) for row in ({0, 1}, {0, 2}, {1, 3}, {2, 4}, {3, 4})]
    assert cheapest_cover(rows, {0: 0, 1: 3, 2: 3, 3: 1, 4: 1}) == {0, 3, 4}
    problem = Problem(
        "contrastive",
        "x2 -> x1",
        "(~x2 ^ x4) & (~x3 | ~x4)",
        instance="(~x1 & ~x2 & x3 & x4 & x5) | (x1 & x2 & ~x3 & ~x4 & ~x5)",
        other="false",
    )
    assert solve(problem, "sat", options={"tables": 0}).size == solve(problem, "bdd").size
