"""The points that may have the foil, as an integer program.

A binary for each cell says that the point lies in it or in a later one of its axis. Each tree has
a weight of 1 to share between its leaves, and a leaf gets none unless the point lies in it. The
margins are sums over those weights. Every point with the foil is a solution, and so are near-ties.
"""

from collections import defaultdict
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from contrastive_trees.cells.ensemble import starts_of
from contrastive_trees.cells.outcomes import EXACT, MAYBE
from contrastive_trees.cells.space import Cells, Point, Sides, span
from contrastive_trees.encoding.expansion import until
from contrastive_trees.encoding.reading import RowTask
from contrastive_trees.milp.program import Program, Sum
from contrastive_trees.models.family import Array


class Formulation:
    def __init__(self, asked: RowTask, deadline: float) -> None:
        self.ensemble, self.program = asked.ensemble, Program()
        self._steps = [self._add_axis(axis.size) for axis in self.ensemble.axes]
        self._leaves = self.program.variables(len(self.ensemble.tree), is_binary=False)
        self._starts = starts_of(self.ensemble.tree)
        for first, stop in until(deadline, pairwise([*self._starts.tolist(), len(self._leaves)])):
            self._add_tree(range(first, stop))
        self._add_foil(asked)
        for axis, cells in enumerate(asked.allowed.box):
            self.forbid({axis: self.ensemble.axes[axis].everything & ~cells})
        for sides in asked.allowed.forbidden:
            self.forbid(sides)

    def forbid(self, sides: Sides) -> None:
        terms = {key: n for side in sides.items() for key, n in self._lies_in(*side).items()}
        self.program.require(terms, most=len(sides) - 1)

    def forbid_leaves_of(self, point: Point) -> None:
        """The model gives the same to all points that reach the same leaves."""
        reached = self.ensemble.leaves_in(self.ensemble.sets_holding(point))
        self.program.require(self._weight_of(reached.tolist()), most=len(reached) - 1)

    def total(self, numbers: Array) -> Sum:
        """The sum, over the point's cells, of these numbers, which are one for each cell."""
        terms: dict[int, float] = {}
        for steps, own in zip(
            self._steps, np.split(numbers, self.ensemble.offsets[1:-1]), strict=True
        ):
            terms.update(zip(steps, np.diff(own, prepend=0).tolist(), strict=True))
        return terms

    def point_of(self, values: Array) -> Point:
        return tuple(int((values[each.start : each.stop] > 0.5).sum()) - 1 for each in self._steps)

    def _add_axis(self, size: int) -> range:
        steps = self.program.variables(size, is_binary=True)
        self.program.require({steps[0]: 1}, least=1)
        for earlier, later in pairwise(steps):
            self.program.require({earlier: 1, later: -1}, least=0)
        return steps

    def _lies_in(self, axis: int, cells: Cells, sign: int = 1) -> dict[int, float]:
        steps, terms = self._steps[axis], defaultdict[int, float](float)
        for first, last in self.ensemble.axes[axis].runs(cells):
            terms[steps[first]] += sign
            if last + 1 < len(steps):
                terms[steps[last + 1]] -= sign
        return terms

    def _weight_of(self, leaves: Iterable[int]) -> dict[int, float]:
        return {self._leaves[leaf]: 1 for leaf in leaves}

    def _add_tree(self, leaves: range) -> None:
        self.program.require(self._weight_of(leaves), 1, 1)
        by_axis: dict[int, dict[Cells, list[int]]] = defaultdict(lambda: defaultdict(list))
        for leaf in leaves:
            for axis, cells in self.ensemble.sides_of(leaf).items():
                by_axis[axis][cells].append(leaf)
        for axis, groups in by_axis.items():
            ordered = span(0, self.ensemble.axes[axis].ordered - 1)
            for outer in sorted({half for cells in groups for half in _halves(cells, ordered)}):
                inside = (leaf for cells in groups if not cells & ~outer for leaf in groups[cells])
                terms = self._weight_of(inside) | self._lies_in(axis, outer, sign=-1)
                self.program.require(terms, most=0)

    def _add_foil(self, asked: RowTask) -> None:
        scoring = self.ensemble.scoring
        if scoring.is_one_tree:
            holds = scoring.leaves_having(asked.foil)
            self.program.require(self._weight_of(np.flatnonzero(~holds).tolist()), most=0)
            return
        goals = scoring.goals(asked.foil)
        choices = self.program.variables(len(goals), is_binary=True)
        self.program.require(dict.fromkeys(choices, 1), 1, 1)
        for goal, is_chosen in zip(goals, choices, strict=True):
            levels = goal.levels[EXACT if scoring.is_exact.all() else MAYBE] - goal.base
            for values, level in zip(goal.values.T, levels, strict=True):
                self._add_margin(values, float(level), is_chosen)

    def _add_margin(self, values: Array, level: float, is_chosen: int) -> None:
        """Counted from each tree's least value, a goal that is not chosen needs 0."""
        least = np.minimum.reduceat(values, self._starts)
        gains = values - np.repeat(least, np.diff(self._starts, append=len(values)))
        beyond_reach = np.maximum.reduceat(gains, self._starts).sum() + 1
        needed = float(np.clip(level - least.sum(), 0, beyond_reach))
        terms = dict(zip(self._leaves, (-gains).tolist(), strict=True))
        self.program.require_roughly({**terms, is_chosen: needed}, most=0)


def _halves(cells: Cells, ordered: Cells) -> tuple[Cells, ...]:
    """Two sets that overlap in just these cells. More leaves share them, which tightens bounds."""
    if not (own := cells & ordered):
        return (cells,)
    below, above = (own & -own) - 1, ordered >> own.bit_length() << own.bit_length()
    return (cells | below, cells | above) if below and above else (cells,)
