"""What `milp` declares. Every command imports this, so HiGHS loads only when it is needed."""

from collections.abc import Iterator
from typing import cast

from contrastive import Event, Kind, Problem, Task
from contrastive_trees.encoding.backend import ModelBackend


class MilpBackend(ModelBackend):
    name = "milp"
    description = "an integer program over a model's leaves"
    priority = 35
    kinds = punctual = frozenset({Kind.DIFFERENCE})

    def version(self) -> str:
        import highspy

        return f"HiGHS {highspy.Highs().version()}"

    def why_unfit(self, problem: Problem) -> str | None:
        from contrastive_trees.encoding.opaque import OutcomeFormula

        if cause := super().why_unfit(problem):
            return cause
        foil = cast(OutcomeFormula, problem.foil)
        scoring = foil.ensemble.scoring
        if scoring.is_one_tree or not any(goal.modes.any() for goal in scoring.goals(foil.outcome)):
            return None
        return "takes no score range of a softmax over more than two classes, which is not linear"

    def solve(self, task: Task) -> Iterator[Event]:
        from contrastive_trees.milp.search import search

        return search(task)
