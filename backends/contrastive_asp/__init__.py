"""The `asp` backend: weak constraints, saturation and counterexamples, with clingo."""

import shlex
from collections.abc import Iterator
from pathlib import Path
from types import MappingProxyType
from typing import Any

from contrastive import Backend, Event, Objective, Option, Problem, Task, hookimpl, whole_number
from contrastive.textfiles import check_writable


def _arguments(value: Any) -> list[str]:
    import clingo

    arguments = shlex.split(value) if isinstance(value, str) else [str(each) for each in value]
    try:
        clingo.Control(arguments)
    except RuntimeError as error:
        raise ValueError(f"clingo refuses {shlex.join(arguments)}: {error}") from None
    return arguments


def _output(value: Any) -> Path:
    check_writable(Path(value), "asp.program")
    return Path(value)


class AspBackend(Backend):
    name = "asp"
    description = "clingo: saturation and weak constraints"
    priority = 20
    objectives = frozenset({Objective.SIZE, Objective.SIDES, Objective.COST})
    takes_costs = True
    all_optima = True
    options = MappingProxyType(
        {
            "args": Option("clingo's arguments for the optimising program", (), _arguments),
            "threads": Option("solver threads", 1, whole_number(1, 64)),
            "program": Option("write the optimising program to this file", None, _output),
        }
    )

    def why_unfit(self, problem: Problem) -> str | None:
        from contrastive_asp.weights import Weights

        if problem.costs is None or Weights(problem).fit():
            return None
        return "does not take costs that add up to more than 2^31 times their common divisor"

    def version(self) -> str:
        import clingo

        from contrastive_asp import implicant, nearest, search  # noqa: F401 (before the clock starts)

        return f"clingo {clingo.__version__}"

    def solve(self, task: Task) -> Iterator[Event]:
        from contrastive_asp.implicant import Implicant
        from contrastive_asp.nearest import Nearest
        from contrastive_asp.question import Question
        from contrastive_asp.search import Search

        if (implicant := Implicant(task)).applies():
            return implicant.run()
        nearest = Nearest(question := Question(task))
        return nearest.run() if nearest.applies() else Search(question).run()


@hookimpl
def contrastive_backends() -> list[Backend]:
    return [AspBackend()]
