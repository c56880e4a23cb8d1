"""A local search for small `counterfactual` explanations, in case the proof runs out of time.

It keeps and changes more axes than are needed, and then drops all that can go. Every step is
checked exactly, so each explanation is valid. It gives no lower bound.

An explanation *keeps* the row's cells on some axes, which must guarantee the fact, and *changes*
some axes so as to give the foil.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. The *fact* is the row's outcome, and the *foil* the outcome that it is contrasted with. A
*reason* is a set of the row's values that guarantees its outcome.
"""

from collections.abc import Generator
from math import inf
from random import Random

from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.tasks import RowTask, Terms
from contrastive_trees.search.counterfactual_side import CounterfactualSide
from contrastive_trees.search.interleaving import Best, Work
from contrastive_trees.search.reasons import FIRST_BUDGET, SPARE_AXES, Axes, Reason
from contrastive_trees.search.searcher import OverBudgetError

_Draft = tuple[Axes, Axes, Array]
"""An explanation as its kept axes, its changed axes, and a numbered point with their new cells."""
_FRESH_FRACTION = 0.2
"""Of the attempts, these start from the smallest known reason, and change all that may change."""


class Improver:
    """Offers ever smaller explanations to `best`."""

    def __init__(self, task: RowTask, best: Best, reason: Reason, side: CounterfactualSide) -> None:
        self._task, self._best, self._reason, self._side = task, best, reason, side
        self._random = Random(0)
        self._budget = self._next_budget = FIRST_BUDGET
        """How many boxes one check may visit, in this attempt and in the next."""
        self._last_trimmed: Terms | None = None

    def improve(self) -> Work:
        """Makes one attempt after another, without end."""
        is_fresh = True
        while True:
            yield from self.attempt(is_fresh)
            is_fresh = self._random.random() < _FRESH_FRACTION
            yield

    def attempt(self, is_fresh: bool) -> Work:
        """Tries once to improve on the best explanation, which then has no literal to spare.

        With `is_fresh` it starts from the smallest known reason, and else from that explanation.
        """
        side = self._side
        kept, changed, point = self._best_draft()
        if is_fresh:
            wider = self._reason.best, side.movable, side.strongest(side.movable)
        else:
            more_changed = changed | self._a_few(side.movable & ~changed)
            more_kept = kept | self._a_few(self._reason.all_axes & ~kept)
            wider = more_kept, more_changed, side.climbed(point, more_changed)
        for draft in (wider, (kept, changed, point)):
            if (yield from self._gives_foil(draft, self._budget)):
                yield from self._trim(draft, self._budget, noise=0.3 if is_fresh else 1.0)
                break
        self._budget = self._next_budget
        while self._last_trimmed != self._best.terms:
            self._last_trimmed = self._best.terms
            draft = self._best_draft()
            if self._keeps_rules(draft):
                yield from self._trim(draft, inf, noise=0)

    def _best_draft(self) -> _Draft:
        """Returns the best explanation so far, as a draft."""
        actual, counterfactual = self._best.terms
        kept = sum(1 << axis for axis in actual)
        changed = sum(1 << axis for axis, _ in counterfactual.items() - actual.items())
        point = tuple(counterfactual.get(axis, cell) for axis, cell in enumerate(self._task.row))
        return kept, changed, self._task.grid.numbered(point)

    def _trim(self, draft: _Draft, budget: float, noise: float) -> Work:
        """Drops each axis of a valid draft that it can do without, and offers the results."""
        kept, changed, point = draft
        for axis in self._reason.lightest_first(kept | changed, noise):
            bit = 1 << axis
            if changed & bit and (
                yield from self._gives_foil((kept, changed ^ bit, point), budget)
            ):
                changed ^= bit
            if kept & bit and (yield from self._gives_fact(kept ^ bit, budget)):
                # The foil's side does not rest on the row's cell of an axis that it changes.
                fewer = kept ^ bit, changed, point
                if changed & bit or (yield from self._gives_foil(fewer, budget)):
                    kept ^= bit
            self._best.offer(self._side.terms(kept, changed, point))
            yield

    def _gives_fact(self, kept: Axes, budget: float) -> Generator[None, None, bool]:
        """Returns whether the kept axes are shown, within the budget, to be a reason."""
        return self._finds_nothing(self._reason.conflicts.outside(kept, budget=budget))

    def _gives_foil(self, draft: _Draft, budget: float) -> Generator[None, None, bool]:
        """Returns whether the draft is shown, within the budget, to give the foil."""
        if not self._keeps_rules(draft):
            return False
        return (yield from self._finds_nothing(self._side.bad_setting(*draft, budget)))

    def _finds_nothing(self, search: Generator[None, None, object]) -> Generator[None, None, bool]:
        """Returns whether a search for a counterexample ends within its budget, and with none."""
        try:
            return (yield from search) is None
        except OverBudgetError:
            self._next_budget = 2 * self._budget
            return False

    def _keeps_rules(self, draft: _Draft) -> bool:
        """Returns whether some row of the draft's foil side is allowed."""
        allowed = self._task.allowed
        if not allowed.forbidden:
            return True
        box = self._task.box_of(self._side.terms(*draft).changed_case)
        return any(allowed.limited_to(box).points())

    def _a_few(self, axes: Axes) -> Axes:
        """Returns a few of the axes at random, the weighty ones more likely."""
        return sum(1 << axis for axis in self._reason.lightest_first(axes, 1.0)[-SPARE_AXES:])
