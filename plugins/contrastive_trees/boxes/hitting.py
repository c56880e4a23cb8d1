"""Lower bounds and proofs for `counterfactual`: each term must miss every box of another class.

A single tree lists those boxes as its leaves. For an ensemble they come from counterexamples.
"""

import time
from itertools import count
from threading import TIMEOUT_MAX, Timer

import numpy as np
from pysat.card import CardEnc, EncType
from pysat.examples.rc2 import RC2
from pysat.formula import WCNF

from contrastive_trees.boxes.reasons import Entailment, Terms
from contrastive_trees.cells.space import Box, Point, members, moved, point_in


class Hitting:
    def __init__(self, classes: tuple[Entailment, Entailment], row: Point, allowed: Box) -> None:
        self.classes, self.row, self.allowed = classes, row, allowed
        self.ensemble = ensemble = classes[0].reach.ensemble
        numbers = count(1)
        self._kept = [next(numbers) for _ in row]
        self._cells = [{cell: next(numbers) for cell in members(cells)} for cells in allowed]
        formula, literal = WCNF(), 2 * len(row) + 1  # One literal outweighs all sharing.
        for kept, cells, own in zip(self._kept, self._cells, row, strict=True):
            used, unshared, changed = next(numbers), next(numbers), next(numbers)
            same = [cells[own]] if own in cells else []
            formula.extend([[-kept, used], [-kept, unshared, *same]])
            formula.extend(
                rule for each in same for rule in ([-each, used], [-each, unshared, kept])
            )
            formula.extend([-variable, changed] for cell, variable in cells.items() if cell != own)
            for variable, weight in ((used, literal), (unshared, 1), (changed, literal + 1)):
                formula.append([-variable], weight=weight)
        for cells in self._cells:
            choices = list(cells.values())
            formula.extend(CardEnc.atmost(choices, top_id=formula.nv, encoding=EncType.seqcounter))
        self._solver = RC2(formula, solver="glucose4", minz=True)
        for leaf in range(len(ensemble.values)) if ensemble.is_one_tree else ():
            box = ensemble.sides_of(leaf)
            for side in (0, 1):
                if not ensemble.values[leaf, classes[side].index]:
                    self._must_miss(side, box)

    def cheapest(self) -> Terms | None:
        """The best pair of terms that misses all known boxes. Nothing valid is better."""
        if (model := self._solved()) is None:
            return None
        true = set(model)
        return Terms(
            {axis: self.row[axis] for axis, variable in enumerate(self._kept) if variable in true},
            {a: c for a, cells in enumerate(self._cells) for c, v in cells.items() if v in true},
        )

    def _solved(self) -> list[int] | None:
        left = self.classes[0].reach.deadline - time.monotonic()
        alarm = Timer(min(left, TIMEOUT_MAX), self._solver.interrupt)
        alarm.start()
        try:
            model: list[int] | None = self._solver.compute(expect_interrupt=True)
        finally:
            alarm.cancel()
        self.classes[0].reach.step()
        return model

    def refute(self, terms: Terms) -> bool:
        """Learn a box for each term that does not entail its class. Say whether there was one."""
        refuted = False
        for side, (formula, term) in enumerate(zip(self.classes, terms, strict=True)):
            if point := formula.counterexample(term, self.row):
                self._must_miss(side, self._grown(side, point, list(term)))
                refuted = True
        return refuted

    def _must_miss(self, side: int, box: dict[int, int]) -> None:
        if side == 0:
            row = [
                self._kept[axis] for axis, cells in box.items() if not cells >> self.row[axis] & 1
            ]
        else:
            row = [
                self._cells[a][c]
                for a, cells in box.items()
                for c in members(self.allowed[a] & ~cells)
            ]
        self._solver.add_clause(row)

    def _grown(self, side: int, point: Point, fixed: list[int]) -> dict[int, int]:
        """A large box around `point` in which the side's class is nowhere."""
        ensemble, formula = self.ensemble, self.classes[side]
        if side == 0:  # Only the row's own cells can be kept, so return to those where possible.
            for axis in np.flatnonzero(np.array(point) != self.row).tolist():
                nearer = moved(point, axis, self.row[axis])
                point = nearer if ensemble.class_at(nearer) != formula.index else point
            return {axis: 1 << cell for axis, cell in enumerate(point)}
        box = ensemble.box_of(ensemble.leaves_at(point))
        ranking = formula.reach.ranking(formula.index, ensemble.class_at(point))
        touching = [ranking.touching(axis, cells) for axis, cells in enumerate(box)]
        for axis in sorted(range(len(box)), key=lambda each: each not in fixed):
            others = ranking.everything
            for leaves in touching[:axis] + touching[axis + 1 :]:
                others &= leaves
            for cells in self._wider(axis, box[axis]):
                if ranking.slack(others & (leaves := ranking.touching(axis, cells))) < 0:
                    box[axis], touching[axis] = cells, leaves
                    break
        return dict(enumerate(box))

    def _wider(self, axis: int, cells: int) -> list[int]:
        along = self.ensemble.axes[axis]
        lowest, ordered = point_in([cells])[0], (1 << along.ordered) - 1
        downwards, upwards = ordered & (1 << lowest) - 1, ordered >> lowest << lowest
        return [along.everything, cells | downwards, cells | upwards]
