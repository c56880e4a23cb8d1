"""Turns limits into boxes, for the direct search.

A *fixed* limit, such as a range, forbids the same cases wherever a change starts. A *relative* one,
such as `frozen` or `move_by`, depends on the case, and permits one box around it.
"""

from dataclasses import replace

from contrastive.rules import Rulebook
from contrastive.rulesets.batch.boxes import Box, Field, Point, Space, TooHardError
from contrastive.rulesets.cases import Values
from contrastive.rulesets.permissions import LimitFormulas
from contrastive.variables import Ends, Limits, shifted


def fixed_limits(limits: Limits) -> Limits:
    """Returns the limits that do not depend on the case."""
    return Limits(ranges=limits.ranges, categories=limits.categories, rules=limits.rules)


def relative_limits(limits: Limits) -> Limits:
    """Returns the limits that depend on the case."""
    return replace(limits, ranges={}, categories={}, rules=())


class PermittedBoxes:
    """The rules and the limits on a change, as boxes.

    Making one raises TooHardError for a relative limit on a decision's output, and for one that
    forces a move.
    """

    def __init__(self, book: Rulebook, limits: Limits | None) -> None:
        limits = limits or Limits()
        book = book.apart()
        reader = LimitFormulas(book, {}, None)
        records = reader.records(relative_limits(limits))
        for record in records:
            low, high = record.move or (0, 0)
            if record.name not in book.names or not low <= 0 <= high:
                raise TooHardError
        formulas = reader.of(fixed_limits(limits))
        destinations = {
            record.name: reader.destinations(record)
            for record in records
            if record.move_within is not None
        }

        self.space = space = Space(book)
        """The cases, with cuts at the ends of the limits."""
        self.forbidden: list[Box] = []
        """The boxes that break a rule or a fixed limit."""
        self.left_out: set[int] = set()
        """The ids of the rules that take too many boxes. A change is the least if it keeps them."""
        for rule in book.rules:
            try:
                self.forbidden += space.breaches([rule])
            except TooHardError:
                self.left_out.add(id(rule))
        for formula in formulas:
            self.forbidden += space.boxes(formula, is_true=False)
        fields = {field.name: field for field in space.fields}
        self._unreachable = sum(fields[record.name].cells for record in records if record.is_frozen)
        """The cells that no variable may move to, although it may stay in them."""
        for name, formula in destinations.items():
            for box in space.boxes(formula, is_true=False):
                self._unreachable |= box & fields[name].cells
        self._moves = {
            record.name: (fields[record.name], record.move) for record in records if record.move
        }

    def box(self, values: Values, point: Point) -> Box:
        """Returns the box that the relative limits permit for a case."""
        box = self.space.everything ^ self._unreachable
        for name, (field, move) in self._moves.items():
            box &= ~field.cells | _cells_within(field, shifted(move, values[name]))
        return box | point

    def clipped(self, name: str, old: float, new: float) -> float:
        """Returns a suggested number, or the end of the permitted move if it lies beyond that."""
        if name not in self._moves:
            return new
        low, high = shifted(self._moves[name][1], old)
        return min(max(new, low), high)


def _cells_within(field: Field, ends: Ends) -> int:
    """Returns the cells of a variable that have a value in a range."""
    low, high = ends
    if field.categories:
        return sum(field.cell_of(value) for value in field.categories if low <= value <= high)
    # An integer's cuts lie just above whole numbers, so a fraction is in the cell of the next one.
    if field.variable.is_integer and high % 1 > 0:
        high //= 1
    return 2 * field.cell_of(high) - field.cell_of(low)
