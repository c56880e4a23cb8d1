"""A set of cases as a decision list of boxes, and the search for any point of it in a region.

In a *decision list*, the first box that holds a point decides. A table under any hit policy becomes
one, with the cases that get no outcome in front. A *target* marks each box as wanted or not. The
*blockers* of a wanted box are the unwanted ones before it that overlap it.

To find a point, the search takes one from a wanted box. If a blocker holds that, it splits the box
into disjoint parts outside the blocker, one for each variable, and goes on with those.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import combinations

from contrastive.rules import Decision, Policy, Row
from contrastive.rulesets.batch.boxes import Box, Field, Point, Space, TooHardError

MOST_SPLITS = 5_000
"""A search that needs more leaves its case to the backends, which learn from their dead ends."""
_MOST_OVERLAPS = 20_000


def decision_list(space: Space, decision: Decision) -> list[tuple[Box, Row | None]]:
    """Returns boxes, each with its row or with None for no outcome. The last holds every case."""
    undecided: list[Box] = []
    for table in (*decision.sources, decision):
        undecided += space.breaches(table.domain)
        for overlap in _forbidden_overlaps(space, table):
            undecided.append(overlap)
            if len(undecided) > _MOST_OVERLAPS:
                raise TooHardError
    return [
        *((box, None) for box in dict.fromkeys(undecided)),
        *((box, row) for row in decision.rows for box in space.boxes(row.condition)),
        (space.everything, decision.default),
    ]


def _forbidden_overlaps(space: Space, table: Decision) -> Iterator[Box]:
    """Yields the boxes in which two rows match that may not under the table's hit policy."""
    if table.policy is Policy.FIRST:
        return
    boxes = [(box, row) for row in table.rows for box in space.boxes(row.condition)]
    for (box, row), (other_box, other_row) in combinations(boxes, 2):
        if row is other_row or space.is_empty(box & other_box):
            continue
        if table.policy is Policy.UNIQUE or row.outcome != other_row.outcome:
            yield box & other_box


class Target:
    """The cases whose first box in a decision list is a wanted one."""

    def __init__(self, space: Space, entries: Iterable[tuple[Box, bool]]) -> None:
        """Each entry is a box, and whether it is wanted."""
        self.space = space
        self.wanted: list[Box] = []
        self._unwanted: list[Box] = []
        self._unwanted_before: list[int] = []
        """For each wanted box, how many of the unwanted ones come before it."""
        for box, is_wanted in entries:
            if is_wanted:
                self.wanted.append(box)
                self._unwanted_before.append(len(self._unwanted))
            else:
                self._unwanted.append(box)
            if box == space.everything:
                break
        self.blockers = cache(self._blockers)
        self.blockers_by_field = cache(self._blockers_by_field)
        self._wanted_with = lru_cache(maxsize=2**14)(self._wanted_with_any)

    def _blockers(self, index: int) -> list[Box]:
        """Returns the blockers of the wanted box with this index."""
        box = self.wanted[index]
        earlier = self._unwanted[: self._unwanted_before[index]]
        return [blocker for blocker in earlier if not self.space.is_empty(box & blocker)]

    def _blockers_by_field(self, index: int) -> dict[Field, list[Box]]:
        """Returns for each variable those blockers of a wanted box that lack some of its cells."""
        blockers = defaultdict(list)
        for blocker in self.blockers(index):
            for field in self.space.fields_in(self.space.everything ^ blocker):
                blockers[field].append(blocker)
        return blockers

    def _wanted_with_any(self, cells: int) -> int:
        """Returns the wanted boxes that have any of a variable's `cells`, as a set of bits."""
        return sum(1 << index for index, box in enumerate(self.wanted) if box & cells)

    def point_in(self, region: Box, near: Point) -> Point | None:
        """Returns a point of the target in a region, or None. It tries to stay close to `near`."""
        space = self.space
        candidates = (1 << len(self.wanted)) - 1
        for field in space.fields_in(space.everything ^ region):
            candidates &= self._wanted_with(region & field.cells)
        splits = 0
        while candidates:
            index = (candidates & -candidates).bit_length() - 1
            candidates ^= 1 << index
            blockers = self.blockers(index)
            box = region & self.wanted[index]
            point = near & box
            for field in space.fields_in(near ^ point):
                point |= _next_cell(box & field.cells, near & field.cells)
            pending = [(box, point)]
            while pending:
                box, point = pending.pop()
                for blocker in blockers:
                    if point & blocker == point:
                        break
                else:
                    return point
                if region & blocker == region:
                    return None  # It blocks all later boxes too.
                splits += 1
                if splits > MOST_SPLITS:
                    raise TooHardError
                for field, part in parts_outside(space, box, blocker):
                    cell = _next_cell(part & field.cells, near & field.cells)
                    pending.append((part, point ^ (point & field.cells) | cell))
        return None


def parts_outside(space: Space, box: Box, blocker: Box) -> list[tuple[Field, Box]]:
    """Returns disjoint boxes that make up `box` without `blocker`, each with its way out.

    A part differs from the overlap of the two only in that variable, and in those of later parts.
    """
    parts = []
    outside = box ^ (box & blocker)
    for field in space.fields_in(outside):
        parts.append((field, box ^ (box & blocker & field.cells)))
        box ^= outside & field.cells
    return parts


def _next_cell(cells: int, start: int) -> int:
    """Returns the first of a variable's `cells` from `start` upwards, or else the last below it."""
    upwards = cells & -start
    if upwards:
        return upwards & -upwards
    return 1 << (cells.bit_length() - 1)
