"""Finds a smallest sufficient reason for each of many cases, as the box that fixes its values.

The *exceptions* are the cases that lack the outcome, as a target (`targets.py`). A *conflict* is
the set of variables in which some exception differs from the case. A reason has a variable of every
conflict, so a smallest hitting set of some conflicts is a lower bound. If no exception agrees with
the case on that set, it is a smallest reason. Otherwise the exception gives one more conflict.

Most conflicts are known from the start: the variables by which the case misses each wanted box.
"""

import time
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from contrastive.rulesets.batch.boxes import Box, Field, Point, Space, TooHardError
from contrastive.rulesets.batch.hitting import Words, smallest_hitting_sets
from contrastive.rulesets.batch.targets import Target

Positions = NDArray[np.intp]
_MOST_ROUNDS = 200


class BoxTable:
    """The boxes of a rule set as arrays, which the searches for all outcomes share."""

    def __init__(self, space: Space, boxes: Iterable[Box]) -> None:
        self._fields = space.fields
        self._rows = {box: row for row, box in enumerate(dict.fromkeys(boxes))}
        self._misses = [_misses(field, list(self._rows)) for field in space.fields]
        self._witnesses = []
        """For each variable, the cell of each box that the most other boxes lack."""
        for misses in self._misses:
            escapes = np.count_nonzero(misses, axis=0)
            self._witnesses.append(np.where(misses == 0, escapes, -1).argmax(axis=1))

    def rows(self, boxes: Iterable[Box]) -> Positions:
        """Returns the positions of some of the boxes."""
        return np.array([self._rows[box] for box in boxes], np.intp)

    def cells(self, points: Sequence[Point]) -> list[Positions]:
        """Returns for each variable the position of each point's cell."""
        return [
            np.array([(point & field.cells).bit_length() for point in points]) - (field.start + 1)
            for field in self._fields
        ]

    def witnesses(self, rows: Positions) -> list[Positions]:
        """Returns the `cells` of each box's *witness*, a point of it that few other boxes hold."""
        return [cells[rows] for cells in self._witnesses]

    def missed(self, rows: Positions, cells: list[Positions]) -> Words:
        """Returns for each box and each point the variables in which the point lies outside."""
        missed = np.zeros((len(rows), len(cells[0])), np.uint64)
        for misses, positions in zip(self._misses, cells, strict=True):
            missed |= misses.take(rows, axis=0).take(positions, axis=1)
        return missed


class ReasonSearch:
    """Finds the smallest reasons of cases that share an outcome. It takes 1 to 64 variables."""

    def __init__(self, exceptions: Target, table: BoxTable) -> None:
        self._exceptions = exceptions
        self._space = exceptions.space
        self._table = table
        blocked: dict[Box, list[int]] = {}
        for index in range(len(exceptions.wanted)):
            for blocker in exceptions.blockers(index):
                blocked.setdefault(blocker, []).append(index)
        self._wanted_rows = table.rows(exceptions.wanted)
        self._blocker_rows = table.rows(blocked)
        missed = table.missed(self._blocker_rows, table.witnesses(self._wanted_rows))
        self._blocked = [
            (np.array(indices), missed[position, indices, None])
            for position, indices in enumerate(blocked.values())
        ]
        """For each blocker the wanted boxes that it blocks, and how their witnesses miss it."""

    def regions(self, points: Sequence[Point], seconds: float) -> list[Box | None]:
        """Returns for each point the box that fixes just the variables of a smallest reason.

        It is None where the search gave up, as it does after so many `seconds`.
        """
        deadline = time.monotonic() + seconds
        regions: list[Box | None] = [None] * len(points)
        unsolved = list(range(len(points)))
        conflicts = self._first_conflicts(points)
        for _ in range(_MOST_ROUNDS):
            candidates = smallest_hitting_sets(conflicts, len(self._space.fields))
            new_conflicts = {}
            for row, index in enumerate(unsolved):
                try:
                    regions[index], learnt = self._first_sufficient(points[index], candidates[row])
                except TooHardError:
                    continue
                if regions[index] is None and learnt:
                    new_conflicts[row] = learnt
            if not new_conflicts or time.monotonic() > deadline:
                break
            width = max(map(len, new_conflicts.values()))
            padded = [learnt + [0] * (width - len(learnt)) for learnt in new_conflicts.values()]
            conflicts = np.hstack([conflicts[list(new_conflicts)], np.array(padded, np.uint64)])
            unsolved = [unsolved[row] for row in new_conflicts]
        return regions

    def _first_sufficient(
        self, point: Point, candidates: list[int]
    ) -> tuple[Box | None, list[int]]:
        """Returns the region of the first set of variables that is a reason, and new conflicts."""
        space = self._space
        conflicts: list[int] = []
        for variables in candidates:
            if not all(variables & conflict for conflict in conflicts):
                continue
            free = [field.cells for field in space.fields if not variables >> field.index & 1]
            region = point | sum(free)
            exception = self._exceptions.point_in(region, point)
            if exception is None:
                return region, conflicts
            conflicts.append(sum(1 << field.index for field in space.fields_in(exception ^ point)))
        return None, conflicts

    def _first_conflicts(self, points: Sequence[Point]) -> Words:
        """Returns for each point and wanted box a conflict, or 0 where none is certain.

        The case is moved into the box, by taking the values of the box's witness where it must. If
        no blocker holds it then, the moved variables are a conflict.
        """
        cells = self._table.cells(points)
        conflicts = self._table.missed(self._wanted_rows, cells)
        missed_blockers = self._table.missed(self._blocker_rows, cells)
        is_blocked = np.zeros(conflicts.shape, bool)
        for missed, (indices, missed_by_witness) in zip(
            missed_blockers, self._blocked, strict=True
        ):
            moved = conflicts[indices]
            outside = (missed & ~moved) | (missed_by_witness & moved)
            is_blocked[indices] |= outside == 0
        return np.where(is_blocked, np.uint64(0), conflicts).T


def _misses(field: Field, boxes: Sequence[Box]) -> Words:
    """Returns for each box and each cell of a variable the variable's bit if the box lacks it."""
    byte_count = field.size // 8 + 1
    packed = b"".join(
        ((box & field.cells) >> field.start).to_bytes(byte_count, "little") for box in boxes
    )
    rows = np.frombuffer(packed, np.uint8).reshape(len(boxes), byte_count)
    has_cell = np.unpackbits(rows, axis=1, count=field.size, bitorder="little")
    return np.where(has_cell, np.uint64(0), np.uint64(1 << field.index))
