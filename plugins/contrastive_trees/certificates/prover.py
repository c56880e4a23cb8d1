"""Finds the proof of a claim in a certificate: a tree of box splits, written out in preorder.

Thresholds cut each feature into *cells*, and a *box* has a set of cells of each. A box is *closed*
if it is plain that none of its rows meets the *goal*, a list of conditions on the model's sums.

The prover sees only the certificate, as the checker reads it, and shares no code with the search
whose answer it proves. `splitting.py` has its compiled step, which looks at one row of each box,
the *anchor*.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from contrastive_checker import NEVER, Box, Cells, Leaves, Rows
from contrastive_trees.arrays import Array
from contrastive_trees.certificates.encoding import Json, values_of
from contrastive_trees.certificates.splitting import CLOSED, OPEN, LeafTable, Scratch, examine
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import span


class Counterexample(NamedTuple):
    """A row that refutes the claim as it stands."""

    cells: dict[str, int]
    """The row's cell of each feature."""
    goal: int
    """The position of the goal that it meets."""
    totals: list[float]
    """What it reaches in each condition of that goal."""


class Prover:
    """Fills in the `proof` of one claim."""

    def __init__(self, leaves: Leaves, table: LeafTable, claim: Json, clock: Clock) -> None:
        self._leaves, self._table, self._claim, self._clock = leaves, table, claim, clock
        self._scratch = Scratch.for_table(table)
        self._names = list(leaves.features)
        self._firsts = dict(zip(self._names, table.features["first"].tolist(), strict=True))
        self._rows = Rows(leaves, claim)

    def counterexamples(self) -> Iterator[Counterexample]:
        """Writes the proof, and yields each row that stands in its way.

        Before going on, the caller must weaken the claim until it leaves that row out: by raising
        a level, or by lowering the cost. What was closed stays so. Raises TimeoutError.
        """
        self._claim["proof"] = []
        for goal in range(len(self._claim["goals"])):
            for cells in self._rows.starts(self._claim.get("rising")):
                yield from self._close(goal, cells)

    def _close(self, goal: int, start: Cells) -> Iterator[Counterexample]:
        """Adds the steps that close one box for one goal."""
        steps = self._claim["proof"]
        adds, levels = self._conditions(goal)
        pending = [(self._rows.whole, self._prices_in(self._rows.whole.cells), start)]
        while pending:
            self._clock.check()
            parent, prices, part = pending.pop()
            box = self._rows.within(parent, part)
            prices = self._prices_in({name: box.cells[name] for name in part}, prices)
            split = self._split_of(box, prices, adds, levels)
            if split is None:
                steps.append("closed")
            elif split:
                ((name, cells),) = split.items()
                steps.append({name: values_of(self._leaves.features[name], cells)})
                pending += [(box, prices, {name: ~cells}), (box, prices, split)]
            else:
                yield self._anchor_as_counterexample(box, goal, adds)
                self._rows = Rows(self._leaves, self._claim)
                adds, levels = self._conditions(goal)
                # The box is tried again. To narrow it to all cells of a feature, which is the mask
                # -1, drops the leaves that a lowered cost has made too dear.
                pending.append((box, prices, {self._names[0]: -1}))

    def _split_of(self, box: Box, prices: Array, adds: Array, levels: Array) -> Cells | None:
        """Returns the cells of one feature that are to be split off a box.

        Returns None if the box is closed, and an empty dict if its anchor refutes the claim.
        """
        arrays = adds, levels, box.leaves, box.costs, prices
        feature, first, last = examine(self._table, self._scratch, *arrays)
        if feature == CLOSED:
            return None
        anchor = self._anchor() if self._rows.forbidden else {}
        for sides in self._rows.forbidden:
            if all(cells >> anchor[name] & 1 for name, cells in sides.items()):
                exits = ({name: sides[name]} for name in sides if box.cells[name] & ~sides[name])
                return next(exits, None)
        if feature == OPEN:
            return {}
        name = self._names[feature]
        return {name: span(first, last) >> self._firsts[name]}

    def _conditions(self, goal: int) -> tuple[Array, Array]:
        """Returns what each leaf adds to each condition of a goal, and the levels as int64."""
        adds, levels = self._rows.goals[goal]
        return adds, np.array([min(max(level, -NEVER), NEVER) for level in levels])

    def _prices_in(self, cells: Cells, before: Array | None = None) -> Array:
        """Returns the prices of the cells of all features in turn, with NEVER outside these."""
        prices = np.empty(len(self._scratch.misses), np.int64) if before is None else before.copy()
        for name, kept in cells.items():
            feature, first = self._leaves.features[name], self._firsts[name]
            of_feature = np.where(feature.flags(kept), self._rows.prices.get(name, 0), NEVER)
            prices[first : first + feature.size] = of_feature
        return np.asarray(prices)

    def _anchor(self) -> dict[str, int]:
        """Returns the cells of the row that `examine` has last looked at."""
        features = self._scratch.features
        cells = features["anchor"] - features["first"]
        return dict(zip(self._names, cells.tolist(), strict=True))

    def _anchor_as_counterexample(self, box: Box, goal: int, adds: Array) -> Counterexample:
        """Returns the anchor of a box that cannot be closed, with what it reaches."""
        anchor = self._anchor()
        reached = self._rows.within(box, {name: 1 << cell for name, cell in anchor.items()}).leaves
        totals = adds[:, reached].sum(axis=1) * float(self._leaves.unit)
        return Counterexample(anchor, goal, totals.tolist())
