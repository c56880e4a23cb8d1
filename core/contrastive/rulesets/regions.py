"""Widens a case to a region: a condition on each variable, within which a goal always holds.

The comparisons of all rules cut a number into cells. A case's own cell therefore has bounds from
rules that have nothing to do with it, which widening removes.
"""

from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from contrastive.checks.probe import Probe
from contrastive.logic.formula import TRUE, Formula, all_of, any_of, atom
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import Values
from contrastive.rulesets.words import values_text
from contrastive.variables.axis import Categories, Numbers

_FEW_CATEGORIES = 16
"""Up to this many are tried one by one. More are first tried together, and then in halves."""


class _Flag:
    """That a flag has a value."""

    def __init__(self, name: str, value: bool) -> None:
        self._name = name
        self._value = value
        self.formula = atom(name) if value else ~atom(name)

    def widen(self, probe: Probe, others: list[Formula], goal: Formula) -> None:
        """A flag's condition can only be dropped."""

    def text(self) -> str:
        return values_text({self._name: self._value})

    def to_json(self) -> Any:
        return self._value


class _Interval:
    """That a number is between two cuts."""

    def __init__(self, axis: Numbers, value: float) -> None:
        self._axis = axis
        self._cuts = [axis.cuts[cut] for cut in sorted(axis.cuts)]
        # Cell i lies between the cuts i - 1 and i. The interval is a run of cells.
        self._first = sum(not cut.has(value) for cut in axis.cuts)
        self._last = self._first
        self.formula = self._cells(self._first, self._last)

    def _cells(self, first: int, last: int) -> Formula:
        above = ~self._cuts[first - 1] if first > 0 else TRUE
        below = self._cuts[last] if last < len(self._cuts) else TRUE
        return above & below

    def widen(self, probe: Probe, others: list[Formula], goal: Formula) -> None:
        """Moves each end outwards, up to the first cell in which the goal can fail."""
        downwards = range(self._first, -1, -1)
        upwards = range(self._last, len(self._cuts) + 1)
        self._first = self._furthest(downwards, probe, others, goal)
        self._last = self._furthest(upwards, probe, others, goal)
        self.formula = self._cells(self._first, self._last)

    def _furthest(self, cells: range, probe: Probe, others: list[Formula], goal: Formula) -> int:
        """The furthest of these cells up to which the goal holds, as it does in the first."""

        def has_case(start: int, end: int, *more: Formula) -> bool:
            return probe.is_possible([*more, self._cells(*sorted((start, end))), *others])

        failure = ~goal
        if len(cells) == 1 or has_case(cells[1], cells[1], failure):
            return cells[0]  # The usual answer in a long table, with no search.
        count = bisect_left(cells, True, key=lambda cell: has_case(cells[0], cell, failure))
        if count == len(cells):
            return cells[-1]
        # A bound beyond cells that the rules forbid would suggest that those meet the goal.
        inwards = cells[:count][::-1]
        skipped = bisect_left(inwards, True, key=lambda cell: has_case(inwards[0], cell))
        return inwards[skipped]

    def _known(self) -> dict[str, bool]:
        known = {}
        if self._first > 0:
            known[self._cuts[self._first - 1].name] = False
        if self._last < len(self._cuts):
            known[self._cuts[self._last].name] = True
        return known

    def text(self) -> str:
        return self._axis.text(self._known())

    def to_json(self) -> Any:
        return self._axis.interval(self._known())._asdict()


class _Choice:
    """That an enumeration has one of some values."""

    def __init__(self, axis: Categories, value: Any) -> None:
        self._axis = axis
        self._chosen = [axis.cell(value)]
        self.formula = self._chosen[0]

    def widen(self, probe: Probe, others: list[Formula], goal: Formula) -> None:
        """Adds each value with which the goal holds too."""
        cells = [self._axis.cell(value) for value in self._axis.variable.categories or ()]
        harmless = _harmless(cells, probe, others, goal)
        self._chosen = list(dict.fromkeys([*self._chosen, *harmless]))
        self.formula = any_of(self._chosen)

    def text(self) -> str:
        excluded = set(self._axis.atoms()) - {cell.name for cell in self._chosen}
        return self._axis.text(dict.fromkeys(excluded, False))

    def to_json(self) -> Any:
        chosen = {cell.name for cell in self._chosen}
        values = self._axis.variable.categories or ()
        return [value for value in values if self._axis.cell(value).name in chosen]


def _harmless(
    cells: Sequence[Formula], probe: Probe, others: list[Formula], goal: Formula
) -> list[Formula]:
    """Those of an enumeration's cells in which the other conditions entail the goal."""
    failure = ~goal
    if len(cells) <= _FEW_CATEGORIES:
        return [cell for cell in cells if not probe.is_possible([failure, cell, *others])]
    among = any_of(cells)
    if not probe.is_possible([goal, among, *others]):
        return []
    # A single cell is a far easier question, and mostly shows a failure if there is one.
    if not any(probe.is_possible([failure, part, *others]) for part in (cells[0], among)):
        return list(cells)
    middle = len(cells) // 2
    first_half = _harmless(cells[:middle], probe, others, goal)
    return first_half + _harmless(cells[middle:], probe, others, goal)


class Region:
    """Starts as the cells of some values. Entailment is relative to the probe's background."""

    def __init__(self, book: Rulebook, probe: Probe, values: Values) -> None:
        self._probe = probe
        self._conditions: dict[str, _Flag | _Interval | _Choice] = {}
        for name, value in values.items():
            axis = book.axes.get(name)
            if axis is None:
                self._conditions[name] = _Flag(name, value)
            elif isinstance(axis, Numbers):
                self._conditions[name] = _Interval(axis, value)
            else:
                self._conditions[name] = _Choice(axis, value)

    @property
    def formula(self) -> Formula:
        return all_of(condition.formula for condition in self._conditions.values())

    def entails(self, goal: Formula) -> bool:
        return not self._probe.is_possible([~goal, self.formula])

    def drop_spare_variables(self, goal: Formula) -> None:
        """Drops each condition without which the goal still holds."""
        failure = ~goal
        for name in list(self._conditions):
            if not self._probe.is_possible([failure, *self._all_but(name)]):
                del self._conditions[name]

    def widen(self, goal: Formula, names: Sequence[str] | None = None) -> None:
        """Widens the conditions on these variables, or on all, as far as the goal holds."""
        for name in self._conditions if names is None else names:
            self._conditions[name].widen(self._probe, self._all_but(name), goal)

    def _all_but(self, left_out: str) -> list[Formula]:
        conditions = self._conditions.items()
        return [condition.formula for name, condition in conditions if name != left_out]

    def texts(self) -> list[str]:
        """Each condition in words."""
        return [condition.text() for condition in self._conditions.values()]

    def to_dict(self) -> dict[str, Any]:
        """For a flag its value, for an enumeration a list, and for a number its ends."""
        return {name: condition.to_json() for name, condition in self._conditions.items()}
