"""The searches on a single tree. They need no compiled code, as each answer lies in its leaves.

A *cell* is an interval or a category that the model tells apart, and an *axis* is a feature with
its cells. A *point* has one cell of each axis, and a *box* has a set of cells of each. A *term* is
a conjunction of cells. The *foil* is the outcome that is wanted in place of the row's.

The best change is the row, moved into the cheapest leaf that has the foil. Nodes are taken from
the cheapest up. A node's cost is a lower bound for the leaves below it, because each further test
can only force a further move.

For the other kinds (`searcher.py`), a term must contradict each leaf of another outcome.
That is solved as MaxSAT.
"""

from collections.abc import Iterator
from heapq import heappop, heappush
from math import inf
from typing import cast

import numpy as np
from pysat.examples.rc2 import RC2
from pysat.formula import WCNF, IDPool

from contrastive import combined_weights
from contrastive_trees.arrays import Array, flags_of
from contrastive_trees.ensemble.boxes import (
    Cells,
    Point,
    Region,
    Sides,
    box_at,
    changed,
    members,
    nearest_two,
    span,
    within,
)
from contrastive_trees.ensemble.goals import Goal, LeafTarget, Target
from contrastive_trees.ensemble.tasks import Progress, RowTask, Terms
from contrastive_trees.ensemble.trees import Trees, branches_of, path_to_leaf
from contrastive_trees.search.hitting import MaxSatSearch, cheapest_model
from contrastive_trees.search.interleaving import Best, reported
from contrastive_trees.search.searcher import Change, Searcher


class TreeSearcher(Searcher):
    """Answers the queries of `Searcher` for one tree, whose targets are all `LeafTarget`s."""

    def totals_at(self, goal: Goal, point: Point) -> Array:
        """Returns each margin's value in the leaf that the point reaches."""
        return goal.arrays.values[:, path_to_leaf(goal.trees, 0, point)[-1].leaf]

    def totals_along(self, goal: Goal, point: Point, axis: int) -> Array:
        """Returns the value of each margin (rows) in each cell of one axis (columns)."""
        size = goal.trees.grid.sizes[axis]
        totals = np.empty((len(goal.margins), size))
        for leaf, cells in _leaves_along(goal.trees, point, axis):
            totals[:, flags_of(cells, size)] = goal.arrays.values[:, leaf, None]
        return totals

    def holds(self, target: Target, point: Point) -> bool:
        """Returns whether the point has the outcome."""
        return bool(self.totals_at(target.goals[0], point)[0] > 0)

    def where(self, target: Target, point: Point, axis: int, among: Cells) -> Cells:
        """Returns those cells of an axis to which the point could move, and have the outcome."""
        tree, signs = _tree_and_signs(target)
        leaves = _leaves_along(tree, point, axis)
        return among & sum(cells for leaf, cells in leaves if signs[leaf] > 0)

    def find(
        self, target: Target, region: Region, near: Point, budget: float = inf
    ) -> Point | None:
        """Returns a point of the region that has the outcome, if there is one."""
        tree, signs = _tree_and_signs(target)
        for _, leaf, sides in self.clock.during(tree.paths(region.box)):
            inside = Region(within(region.box, sides), region.forbidden)
            if signs[leaf] > 0 and (point := next(inside.points(near), None)):
                return point
        return None

    def changes(self, task: RowTask) -> Iterator[Change]:
        """Yields only the best change. It has no point if no permitted row has the foil."""
        tree, signs = _tree_and_signs(task.foil)
        row, (box, forbidden) = task.row, task.allowed
        branches, pricing = branches_of(tree), _Pricing(task)
        # The limits may rule out some of the row's own cells.
        forced = (axis for axis, cells in enumerate(box) if not cells >> row[axis] & 1)
        root_cost = sum(pricing.least(axis, box[axis]) for axis in forced)
        pending: list[tuple[int, int, Sides]] = [(root_cost, 0, {})]
        best, best_cost = None, inf
        while pending and pending[0][0] < best_cost:
            self.clock.check()
            node_cost, node, sides = heappop(pending)
            if branches[node].leaf >= 0:
                for point in Region(within(box, sides), forbidden).points(row, pricing.cheapest):
                    self.clock.check()
                    cost = pricing.of(point) if forbidden else node_cost
                    if cost < best_cost:
                        best, best_cost = point, cost
            child = node + 1
            while child < node + branches[node].size:
                axis, cells, size, leaf = branches[child]
                cells &= box[axis]
                if cells and (leaf < 0 or signs[leaf] > 0):
                    other_axes_cost = node_cost - pricing.least(axis, sides.get(axis, box[axis]))
                    child_cost = other_axes_cost + pricing.least(axis, cells)
                    heappush(pending, (child_cost, child, {**sides, axis: cells}))
                child += size
        yield Change(best)

    def reasons(self, task: RowTask, all_optima: bool) -> Iterator[Progress]:
        """Yields the complete rows, then the fewest of their cells that guarantee the outcomes.

        With `all_optima`, it goes on to list the other smallest reasons.
        """
        rows = [task.row, task.other] if task.other else [task.row]
        whole_rows = Terms(task.whole(task.row), task.whole(task.other) if task.other else {})
        yield Progress(whole_rows)
        formula, variables = WCNF(), IDPool()  # A variable says that a term has an axis's cell.
        for row, target in zip(rows, (task.fact, task.foil), strict=False):
            for sides in self.clock.during(cast(LeafTarget, ~target).boxes()):
                missed = (axis for axis, cells in sides.items() if not cells >> row[axis] & 1)
                formula.append([variables.id((axis, row[axis])) for axis in missed])
        penalties = {  # The size counts first, and then the cells that the rows do not share.
            variable: (1, int(any(row[axis] != cell for row in rows)))
            for (axis, cell), variable in variables.obj2id.items()
        }
        for variable, weight in combined_weights(penalties).items():
            formula.append([-variable], weight=weight)
        solver = RC2(formula, solver="glucose4", minz=True)
        model = cheapest_model(solver, self.clock.deadline)
        optimum = solver.cost
        while model is not None and solver.cost == optimum:
            chosen = [variable for variable in model if variable > 0]
            kept = set(map(variables.obj, chosen))
            yield Progress(Terms(*(dict(row.items() & kept) for row in whole_rows)), is_proved=True)
            if not all_optima or not chosen:
                break
            solver.add_clause([-variable for variable in chosen])
            model = cheapest_model(solver, self.clock.deadline)

    def _counterfactual(self, task: RowTask, nearest: Point) -> Iterator[Progress]:
        """Yields the progress on a `counterfactual`, given a point with the foil."""
        # The outcomes exclude each other, so θ and θ′ each need a literal.
        best = Best(Terms(task.whole(task.row), task.whole(nearest)), bound=2)
        yield Progress(best.terms)
        search = MaxSatSearch(task, self)
        for side, target in enumerate((task.fact, task.foil)):
            for sides in self.clock.during(cast(LeafTarget, ~target).boxes()):
                search.must_miss(side, sides)
        yield from reported(search.prove(best), lambda: best, self.clock)


class _Pricing:
    """Weighs moves of a row. The number of changes and their price are joined in one number."""

    def __init__(self, task: RowTask) -> None:
        self._row, self._prices, self._grid = task.row, task.prices, task.grid
        # One step of the first criterion outweighs all of the second.
        self._per_change = 1 if task.price_first else 2**64
        self._per_price = len(task.row) + 1 if task.price_first else 1

    def least(self, axis: int, cells: Cells) -> int:
        """Returns the least cost of having one of these cells on an axis."""
        return 0 if cells >> self._row[axis] & 1 else self._move(axis, self.cheapest(axis, cells))

    def of(self, point: Point) -> int:
        """Returns the cost of moving the row to a point."""
        return sum(self._move(axis, point[axis]) for axis in changed(point, self._row))

    def cheapest(self, axis: int, cells: Cells) -> int:
        """Returns the one of these cells that costs least. Of the numbers, it is a nearest one."""
        row_cell = self._row[axis]
        if cells >> row_cell & 1:
            return row_cell
        count = self._grid.ordered[axis]
        ordered = cells & span(0, count - 1)
        nearest = nearest_two(ordered, row_cell if row_cell < count else 0)
        options = [*nearest, *members(cells - ordered)]
        if len(options) == 1:
            return options[0]
        return min(options, key=lambda cell: self._move(axis, cell))

    def _move(self, axis: int, cell: int) -> int:
        """Returns the cost of moving one axis to a cell."""
        price = 0 if self._prices is None else self._prices.item(self._grid.firsts[axis] + cell)
        return self._per_change + self._per_price * price


def _tree_and_signs(target: Target) -> tuple[Trees, Array]:
    """Returns the tree, and a number for each leaf that is positive if it gives the outcome."""
    signs = cast(LeafTarget, target).sum
    return signs.trees, signs.values


def _leaves_along(tree: Trees, point: Point, axis: int) -> Iterator[tuple[int, Cells]]:
    """Yields the leaves that the point passes as it moves along an axis, with their cells on it."""
    line = box_at(point)
    line[axis] = tree.grid.everything[axis]
    return ((leaf, sides.get(axis, line[axis])) for _, leaf, sides in tree.paths(line))
