"""Runs every capable backend on a problem to the end, and judges what they say.

A *backend* is a solver that searches for the smallest explanation. `[expect]` is the table in which
a problem file states its expected answer.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

from contrastive.errors import InputError
from contrastive.harness.shrinking import shrink
from contrastive.ir.problem import Problem
from contrastive.runtime.race import Entrants, capable, disagreements, race
from contrastive.runtime.runs import DEFAULT_TIME_LIMIT, Run, State
from contrastive.runtime.solve import Options


class Verdict(StrEnum):
    """How the cross-check of one problem ended."""

    AGREED = "agreed"
    INCONCLUSIVE = "inconclusive"
    """Fewer than two of the backends and `[expect]` gave a proved answer."""
    DISAGREED = "disagreed"
    FAILED = "failed"
    """A backend crashed or gave an invalid answer."""


@dataclass
class Check:
    """The cross-check of one named problem: the run of each backend, and what follows from them."""

    name: str
    problem: Problem
    runs: Sequence[Run]
    reproducer: Path | None = None
    """The file of a small problem that shows the disagreement."""

    @property
    def disagreements(self) -> list[str]:
        """A sentence for each claim that another backend, or `[expect]`, contradicts."""
        return disagreements(self.runs, self.problem.expect)

    @property
    def verdict(self) -> Verdict:
        """How the cross-check ended. A disagreement outweighs a fault."""
        if self.disagreements:
            return Verdict.DISAGREED
        if any(run.fault for run in self.runs):
            return Verdict.FAILED
        opinions = sum(run.result.proved for run in self.runs) + bool(self.problem.expect)
        return Verdict.AGREED if opinions > 1 else Verdict.INCONCLUSIVE

    @property
    def remarks(self) -> list[str]:
        """The lines to show to the user, with the most serious first."""
        remarks = [*self.disagreements]
        for run in self.runs:
            late = f"backend {run.name!r} timed out" if run.state is State.TIMED_OUT else None
            remarks += filter(None, (run.fault, run.warning, late))
        if self.verdict is Verdict.INCONCLUSIVE:
            takers = ", ".join(run.name for run in self.runs) or "no backend"
            remarks.append(f"not compared: it needs two proved answers, and {takers} took it")
        remarks += (f"note: {note}" for note in self.problem.notes)
        return [*remarks, f"reproduced by {self.reproducer}"] if self.reproducer else remarks

    def to_dict(self) -> dict[str, Any]:
        """Returns the check's entry in the JSON of `crosscheck`."""
        return {
            "name": self.name,
            "verdict": str(self.verdict),
            "runs": [run.to_dict() for run in self.runs],
            "disagreements": self.disagreements,
            "notes": list(self.problem.notes),
            "reproducer": self.reproducer and str(self.reproducer),
        }


@dataclass(frozen=True)
class Checker:
    """The settings with which problems are cross-checked. With no `backends`, all take part."""

    backends: Entrants | None = None
    time_limit: float = DEFAULT_TIME_LIMIT
    options: Options | None = None

    def check(self, name: str, problem: Problem) -> Check:
        """Runs the backends that take the problem to the end, and returns their runs."""
        if not capable(problem, self.backends):
            return Check(name, problem, [])
        try:
            ended = race(problem, self.backends, self.time_limit, wait=True, options=self.options)
        except InputError as error:
            raise InputError(f"{name}: {error}") from None
        return Check(name, problem, ended.runs)

    def smallest_disagreement(self, check: Check) -> Problem:
        """Returns a small problem on which the backends still disagree.

        If they only disagree with `[expect]`, that is the problem itself.
        """
        if not disagreements(check.runs):
            return check.problem
        # A backend that timed out would only make each trial wait.
        claimants = [
            run.job.backend
            for run in check.runs
            if run.result.proved or run.result.size or run.result.lower_bound
        ]
        quick = replace(self, backends=claimants)

        def still_disagree(problem: Problem) -> bool:
            try:
                return bool(disagreements(quick.check("", problem).runs))
            except InputError:
                return False

        return shrink(check.problem, still_disagree, self.time_limit)
