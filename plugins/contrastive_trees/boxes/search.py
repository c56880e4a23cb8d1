"""The two searches of the `boxes` backend, as events."""

import time
from collections.abc import Generator, Iterator

from contrastive import (
    Event,
    Explanation,
    Found,
    Kind,
    LowerBound,
    Optimal,
    Task,
    Unsolvable,
)
from contrastive_trees.boxes.hitting import Hitting
from contrastive_trees.boxes.reasons import Entailment, Reasons, Terms
from contrastive_trees.cells.space import Point
from contrastive_trees.encoding.opaque import CellNames
from contrastive_trees.encoding.reading import read
from contrastive_trees.engine.fewest import Fewest
from contrastive_trees.engine.reach import Reach

NO_CHANGE = Unsolvable("no permitted change gives the foil")
_FIRST_ATTEMPTS = 4


def search(task: Task) -> Iterator[Event]:
    names, row, fact, foil, allowed = read(task)
    reach = Reach(fact.ensemble, task.deadline)
    classes = Entailment(reach, fact.index), Entailment(reach, foil.index)
    questions = _Search(names, classes, Fewest(reach, row, allowed.box, foil.index))
    is_difference = task.problem.kind is Kind.DIFFERENCE
    yield from questions.difference() if is_difference else questions.counterfactual()


class _Search:
    def __init__(
        self, names: CellNames, classes: tuple[Entailment, Entailment], fewest: Fewest
    ) -> None:
        self.names, self.classes, self.fewest = names, classes, fewest
        self.row, self.allowed = fewest.row, fewest.allowed
        # The background alone settles an axis that has one cell.
        self.open = [index for index, axis in enumerate(fewest.ensemble.axes) if axis.size > 1]

    def difference(self) -> Iterator[Event]:
        best = None
        for step in self.fewest.search():
            if isinstance(step, int):
                yield LowerBound(len(self.open) + step)
            else:
                yield Found(best := self._explanation(self._whole(step)))
        yield Optimal(best) if best else NO_CHANGE

    def counterfactual(self) -> Iterator[Event]:
        nearest = self.fewest.first_point()
        if nearest is None:
            yield NO_CHANGE
            return
        best = self._whole(nearest)
        yield Found(self._explanation(best))
        yield LowerBound(2)  # The classes exclude each other, so θ and θ′ each need a literal.
        reasons = Reasons(self.classes, self.fewest.climber)
        is_one_tree = self.fewest.ensemble.is_one_tree
        for attempt in range(0 if is_one_tree else _FIRST_ATTEMPTS):
            best = yield from self._improve(reasons, nearest, best, is_first=attempt == 0)
        hitting, lead = Hitting(self.classes, self.row, self.allowed), 0.0
        while True:  # Proving and improving get equal time.
            started = time.monotonic()
            if lead > 0:
                best = yield from self._improve(reasons, nearest, best)
                lead -= time.monotonic() - started
                continue
            bound = hitting.cheapest()
            assert bound is not None
            yield LowerBound(bound.cost[0])
            if bound.cost == best.cost or not hitting.refute(bound):
                yield Optimal(self._explanation(best if bound.cost == best.cost else bound))
                return
            lead += time.monotonic() - started

    def _improve(
        self, reasons: Reasons, nearest: Point, best: Terms, is_first: bool = False
    ) -> Generator[Event, None, Terms]:
        for terms in reasons.attempt(nearest, None if is_first else best):
            if terms.cost < best.cost:
                yield Found(self._explanation(best := terms))
        return best

    def _whole(self, case: Point) -> Terms:
        return Terms(*({axis: point[axis] for axis in self.open} for point in (self.row, case)))

    def _explanation(self, terms: Terms) -> Explanation:
        literals = self.names.literals
        actual, would_be = terms.actual.items(), terms.would_be.items()
        parts = actual - would_be, would_be - actual, actual & would_be
        return Explanation(*([[literals[axis][cell]] for axis, cell in part] for part in parts))
