"""Finds a smallest sufficient reason for each of many cases, and widens it to a region.

The *exceptions* are the cases that lack the outcome, as a target (`targets.py`). A *conflict* is
the set of variables in which some exception differs from the case. A reason has a variable of every
conflict, so a smallest hitting set of some conflicts is a lower bound. If no exception agrees with
the case on that set, it is a smallest reason. Otherwise the exception gives one more conflict.

Most conflicts are known from the start: the variables by which the case misses each wanted box.
"""

from collections.abc import Sequence

import numpy as np

from contrastive.rulesets.batch.boxes import Box, Field, Point, TooHardError
from contrastive.rulesets.batch.hitting import Words, smallest_hitting_sets
from contrastive.rulesets.batch.targets import Target

_MOST_ROUNDS = 200


class ReasonSearch:
    """Finds the smallest reasons of cases that share an outcome. It takes up to 64 variables."""

    def __init__(self, exceptions: Target) -> None:
        self._exceptions = exceptions
        self._space = space = exceptions.space
        boxes = [*exceptions.wanted, *exceptions.unwanted]
        self._misses = [_misses(field, boxes) for field in space.fields]
        self._blocked = self._blocked_boxes()

    def regions(self, points: Sequence[Point]) -> list[Box | None]:
        """Returns for each point the box that fixes just the variables of a smallest reason.

        It is None where the search gave up.
        """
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
            if not new_conflicts:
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
        missed = self._missed_variables(points)
        conflicts = missed[: len(self._exceptions.wanted)]
        is_blocked = np.zeros(conflicts.shape, bool)
        for blocker, indices, missed_by_witness in self._blocked:
            moved = conflicts[indices]
            outside = (missed[blocker] & ~moved) | (missed_by_witness & moved)
            is_blocked[indices] |= outside == 0
        return np.where(is_blocked, np.uint64(0), conflicts).T

    def _missed_variables(self, points: Sequence[Point]) -> Words:
        """Returns for each box, wanted ones first, and each point the variables outside it."""
        box_count = len(self._exceptions.wanted) + len(self._exceptions.unwanted)
        missed = np.zeros((len(points), box_count), np.uint64)
        for field, misses in zip(self._space.fields, self._misses, strict=True):
            lengths = np.array([(point & field.cells).bit_length() for point in points], np.intp)
            missed |= misses[lengths - 1 - field.start]
        return np.ascontiguousarray(missed.T)

    def _blocked_boxes(self) -> list[tuple[int, list[int], Words]]:
        """Returns each blocker's row among all boxes, with the wanted boxes that it blocks.

        With those come the variables by which their witnesses miss the blocker. A box's *witness*
        is a point of it that lies in few unwanted boxes.
        """
        target = self._exceptions
        wanted_count = len(target.wanted)
        witnesses = [0] * wanted_count
        for field, misses in zip(self._space.fields, self._misses, strict=True):
            escapes = np.count_nonzero(misses[:, wanted_count:], axis=1)
            scores = np.where(misses[:, :wanted_count] == 0, escapes[:, None], -1)
            for index, position in enumerate(scores.argmax(axis=0).tolist()):
                witnesses[index] |= 1 << (field.start + position)
        missed_by_witness = self._missed_variables(witnesses)

        rows = {box: row for row, box in enumerate(target.unwanted, start=wanted_count)}
        blocked: dict[int, list[int]] = {}
        for index in range(wanted_count):
            for blocker in target.blockers(index):
                blocked.setdefault(rows[blocker], []).append(index)
        return [
            (row, indices, missed_by_witness[row, indices, None])
            for row, indices in blocked.items()
        ]


def _misses(field: Field, boxes: Sequence[Box]) -> Words:
    """Returns for each cell of a variable and each box the variable's bit if the box lacks it."""
    byte_count = field.size // 8 + 1
    packed = b"".join(
        ((box & field.cells) >> field.start).to_bytes(byte_count, "little") for box in boxes
    )
    rows = np.frombuffer(packed, np.uint8).reshape(len(boxes), byte_count)
    has_cell = np.unpackbits(rows, axis=1, count=field.size, bitorder="little")
    return np.where(has_cell.T, np.uint64(0), np.uint64(1 << field.index))
