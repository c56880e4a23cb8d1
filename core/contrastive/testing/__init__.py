"""The conformance suite. In a file that pytest collects, write:

class TestMine(Conformance):
    backend = MyBackend()
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import ClassVar

from contrastive.extension.backend import Backend, why_unfit
from contrastive.extension.registry import installed
from contrastive.harness.randomized import random_problems
from contrastive.ir.problem import Problem
from contrastive.ir.result import Result, Status
from contrastive.runtime.solve import Options, solve, solve_all
from contrastive.testing.reference import MAX_ATOMS, Optimum, Reference

__all__ = ["Conformance", "Optimum", "Reference"]

_CORNERS = [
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
    options: ClassVar[Options | None] = None
    count: ClassVar[int] = 200
    seed: ClassVar[int] = 0

    def test_finds_the_optimum(self) -> None:
        for problem in self._problems():
            result = solve(problem, self.backend, options=self.options)
            _compare(result, Reference(problem).optimum())

    def test_lists_every_optimum_if_it_declares_so(self) -> None:
        if not installed().backend(self.backend).all_optima:
            return
        for problem in self._problems():
            reference = Reference(problem)
            optimum, optima = (
                reference.optimum(),
                solve_all(problem, self.backend, options=self.options),
            )
            listed = []
            for result in optima:
                _compare(result, optimum)
                listed += [reference.meaning(result.explanation)] if result.explanation else []
            expected = sorted(optimum.meanings) if optimum else []
            assert optima.complete, f"the list was cut short on {problem.to_dict()}"
            assert sorted(listed) == expected, (
                f"listed {len(listed)} of {len(expected)} optima on {problem.to_dict()}"
            )

    def _problems(self) -> Iterator[Problem]:
        backend = installed().backend(self.backend)
        every = [*_CORNERS, *random_problems(self.count, self.seed, MAX_ATOMS)]
        if backend.max_width:
            every = [replace(problem, max_width=backend.max_width) for problem in every]
        reasons = [why_unfit(backend, problem) for problem in every]
        assert None in reasons, f"backend {backend.name!r} takes no problem: it {reasons[0]}"
        return (problem for problem, reason in zip(every, reasons, strict=True) if not reason)


def _compare(result: Result, optimum: Optimum | None) -> None:
    expected = (
        (Status.OPTIMAL, optimum.size, optimum.shared_size)
        if optimum
        else (Status.UNSOLVABLE, None, None)
    )
    found = result.status, result.size, result.shared_size
    assert found == expected, (
        f"(status, size, shared size) is {found}, not {expected}, on {result.problem.to_dict()}"
    )
