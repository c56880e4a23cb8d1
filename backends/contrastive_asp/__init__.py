"""The `asp` backend: weak constraints, saturation and counterexamples, with clingo.

`search.py` has the general search. `nearest.py` and `implicant.py` are shortcuts for the question
`difference`, which asks for the least change to a case: one for a case that sets every atom, and
one for a partial case.

A *backend* is a solver that searches for the smallest explanation. An *opaque* formula, such as a
model's class, is not written out but answers queries.
"""

import shlex
from collections.abc import Iterator
from pathlib import Path
from types import MappingProxyType
from typing import Any

from contrastive import Backend, Event, Objective, Option, Problem, Task, hookimpl, whole_number
from contrastive.textfiles import check_writable


def _checked_arguments(value: Any) -> list[str]:
    """Returns the option `args` as a list. Raises ValueError if clingo refuses it."""
    import clingo

    arguments = (
        shlex.split(value) if isinstance(value, str) else [str(argument) for argument in value]
    )
    try:
        clingo.Control(arguments)
    except RuntimeError as error:
        raise ValueError(f"clingo refuses {shlex.join(arguments)}: {error}") from None
    return arguments


def _checked_program_path(value: Any) -> Path:
    """Returns the option `program` as a path, once it is known to be writable."""
    check_writable(Path(value), "asp.program")
    return Path(value)


class AspBackend(Backend):
    """Solves any problem without opaque formulas, by answer set programming."""

    name = "asp"
    description = "clingo: saturation and weak constraints"
    priority = 20
    objectives = frozenset({Objective.SIZE, Objective.SIDES, Objective.COST})
    takes_costs = True
    all_optima = True
    options = MappingProxyType(
        {
            "args": Option("clingo's arguments for the optimising program", (), _checked_arguments),
            "threads": Option("solver threads", 1, whole_number(1, 64)),
            "program": Option(
                "write the optimising program to this file", None, _checked_program_path
            ),
        }
    )

    def why_unfit(self, problem: Problem) -> str | None:
        """Returns a reason if the costs overflow clingo's integers, and otherwise None."""
        from contrastive_asp.question import Weights

        if problem.costs is None or Weights(problem).fit:
            return None
        return "does not take costs that add up to more than 2^31 times their common divisor"

    def version(self) -> str:
        """Returns clingo's version, and imports the searches so that their loading is not timed."""
        import clingo

        from contrastive_asp import implicant, nearest, search  # noqa: F401

        return f"clingo {clingo.__version__}"

    def solve(self, task: Task) -> Iterator[Event]:
        """Yields the explanations and bounds of the search that suits the task."""
        from contrastive_asp import implicant, nearest, search
        from contrastive_asp.question import Question

        if (events := implicant.search_if_applicable(task)) is not None:
            return events
        question = Question(task)
        direct = nearest.NearestSearch(question)
        return direct.run() if direct.applies() else search.Search(question).run()


@hookimpl
def contrastive_backends() -> list[Backend]:
    """Registers the backend."""
    return [AspBackend()]
