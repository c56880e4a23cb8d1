"""The conformance suite. In a file that pytest collects, write:

class TestMine(Conformance):
    backend = MyBackend()
"""

from dataclasses import replace
from functools import cache
from random import Random
from typing import ClassVar
from unittest import SkipTest

from contrastive.extension.backend import Backend, why_missing, why_unfit
from contrastive.extension.registry import installed
from contrastive.harness.randomized import random_problems, with_objective
from contrastive.ir.objective import Objective
from contrastive.ir.problem import Problem
from contrastive.ir.result import Status
from contrastive.result import Result
from contrastive.runtime.solve import Options, solve, solve_all
from contrastive.testing.reference import MAX_ATOMS, Optimum, Reference

__all__ = ["Conformance", "Optimum", "Reference"]

_CORNER_CASES = [
    Problem("global", "true", "false"),
    Problem("global", "false", "a & b"),
    Problem("global", "a", "a"),
    Problem("separator", "false", "false"),
    Problem("separator", "a", "false"),
    Problem("separator", "a & b", "~a & ~b"),
    Problem("separator", '"x y" & größe', '~"x y"'),
    Problem("separator", "a | b", vocabulary=["a"]),
    Problem("separator", "a ^ b", max_width=1),
    Problem("contrastive", "true", "false", instance="false", other="false"),
    Problem("contrastive", "a", instance="a & b", other="b & ~b"),
    Problem("counterfactual", "a", instance="a & ~a"),
    Problem("counterfactual", "x & (a | b)", "~x & ~a & b", instance="x & a & ~b"),
    Problem("difference", "a | b | c", instance="a & b & c"),
    Problem("difference", "a", instance="a & b", allowed="~b", max_width=1),
    Problem(
        "difference",
        "a",
        instance="a",
        background="exactly(1, a, b, c)",
        vocabulary=["a", "b", "c"],
    ),
]


class Conformance:
    """Compares a backend with brute force on every problem that it declares it can take."""

    backend: ClassVar[Backend | str]
    """The backend under test, or its name."""
    options: ClassVar[Options | None] = None
    """The values of the backend's options."""
    count: ClassVar[int] = 200
    """How many random problems to try, beside the corner cases."""
    seed: ClassVar[int] = 0
    """The seed of the random problems."""

    def test_finds_the_optimum(self) -> None:
        self._check_optimum(Objective.SIZE, priced=False)

    def test_lists_every_optimum_if_it_declares_so(self) -> None:
        self._check_optima(Objective.SIZE, priced=False)

    def test_finds_the_optimum_with_costs(self) -> None:
        self._check_optimum(Objective.SIZE, priced=True)

    def test_lists_every_optimum_with_costs(self) -> None:
        self._check_optima(Objective.SIZE, priced=True)

    def test_finds_the_optimum_under_sides(self) -> None:
        self._check_optimum(Objective.SIDES, priced=False)

    def test_lists_every_optimum_under_sides(self) -> None:
        self._check_optima(Objective.SIDES, priced=False)

    def test_finds_the_optimum_under_cost(self) -> None:
        self._check_optimum(Objective.COST, priced=True)

    def test_lists_every_optimum_under_cost(self) -> None:
        self._check_optima(Objective.COST, priced=True)

    def _check_optimum(self, objective: Objective, priced: bool) -> None:
        """Asserts that the backend's optimum is that of brute force, on each problem."""
        for problem in self._problems(objective, priced, all_optima=False):
            result = solve(problem, self.backend, options=self.options)
            _compare(result, Reference(problem).optimum())

    def _check_optima(self, objective: Objective, priced: bool) -> None:
        """Asserts that the backend lists the same distinct optima as brute force."""
        for problem in self._problems(objective, priced, all_optima=True):
            reference = Reference(problem)
            optimum = reference.optimum()
            optima = solve_all(problem, self.backend, options=self.options)
            listed = []
            for result in optima:
                _compare(result, optimum)
                if result.explanation:
                    listed.append(reference.meaning(result.explanation))
            expected = sorted(optimum.meanings) if optimum else []
            assert optima.complete, f"the list was cut short on {problem.to_dict()}"
            assert sorted(listed) == expected, (
                f"listed {len(listed)} of {len(expected)} optima on {problem.to_dict()}"
            )

    def _problems(self, objective: Objective, priced: bool, all_optima: bool) -> list[Problem]:
        """Returns the problems that the backend takes. With none, the test is skipped."""
        backend = installed().backend(self.backend)
        missing = why_missing(backend)
        assert not missing, f"backend {backend.name!r} {missing}"
        problems = [*_CORNER_CASES, *_cached_random_problems(self.count, self.seed)]
        dice = Random(self.seed) if priced else None
        if backend.max_width:
            problems = [replace(problem, max_width=backend.max_width) for problem in problems]
        if objective is Objective.COST:
            problems = [problem for problem in problems if problem.kind.is_counterfactual]
        problems = [with_objective(problem, objective, dice) for problem in problems]
        reasons = [why_unfit(backend, problem, all_optima) for problem in problems]
        if None not in reasons:
            raise SkipTest(f"backend {backend.name!r} " + "; ".join(sorted(set(map(str, reasons)))))
        return [problem for problem, reason in zip(problems, reasons, strict=True) if not reason]


@cache
def _cached_random_problems(count: int, seed: int) -> tuple[Problem, ...]:
    """Returns random problems that are small enough for brute force."""
    return tuple(random_problems(count, seed, MAX_ATOMS, objectives=False))


def _compare(result: Result, optimum: Optimum | None) -> None:
    """Asserts that a result has the optimum's status, sizes and cost. None is unsolvable."""
    expected = (
        (Status.OPTIMAL, optimum.size, optimum.shared_size)
        if optimum
        else (Status.UNSOLVABLE, None, None)
    )
    actual = result.status, result.size, result.shared_size
    assert actual == expected, (
        f"(status, size, shared size) is {actual}, not {expected}, on {result.problem.to_dict()}"
    )
    if optimum and optimum.cost is not None:
        assert result.cost == optimum.cost, (
            f"the cost is {result.cost}, not {optimum.cost}, on {result.problem.to_dict()}"
        )
