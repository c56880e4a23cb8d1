"""What `sat` says before a long search: early, useful, and never wrong."""

from itertools import islice

import pytest

import contrastive
from contrastive import Found, LowerBound, Problem, Task
from contrastive.formats.problem_files import load_all
from contrastive.ir.task import sides_of
from contrastive_sat import SatBackend, bounded, lazy
from support import CONFIGS, assert_expected, hard_problem


def counting(kind, count, low, middle, high):
    atoms = ", ".join(f"x{number}" for number in range(count))
    fact = f"atmost({low}, {atoms}) | atleast({high}, {atoms})"
    return Problem(kind, fact, f"exactly({middle}, {atoms})")


@pytest.mark.parametrize("problem", [hard_problem(), counting("separator", 12, 3, 6, 9)])
def test_an_answer_and_a_bound_come_before_the_search(problem, monkeypatch):
    monkeypatch.delattr(lazy.LazyRows, "optimum")
    monkeypatch.delattr(bounded.Tables, "rows")
    task = Task(problem, sides_of(problem, True), options={"solver": "glucose4", "tables": 16})
    found, *bounds = islice(SatBackend().solve(task), 3)
    assert [type(event) for event in (found, *bounds)] == [Found, LowerBound, LowerBound]
    assert found.explanation.size / 3 < max(bound.size for bound in bounds)


def test_estimates_enclose_known_optima(monkeypatch):
    """The referee fails a run whose answer is invalid or whose bound is above its optimum."""
    monkeypatch.setattr(bounded, "_QUICK_COLUMNS", -1)
    problems = [problem for _, problem in load_all(CONFIGS / "small.jsonl")]
    for problem in problems:
        assert_expected(contrastive.solve(problem, "sat", time_limit=None))


def test_a_long_answer_is_estimated_beyond_the_tables():
    problem = hard_problem()
    task = Task(problem, sides_of(problem, True), options={"solver": "glucose4", "tables": 10})
    found, *bounds = islice(SatBackend().solve(task), 3)
    assert found.explanation.size / 3 < max(bound.size for bound in bounds)
