"""Widens a case to a region: a condition on each variable, within which a goal always holds.

The *goal* is a formula, such as that a decision gives some outcome. The comparisons of all rules
*cut* a number into intervals, its *cells*. So the cell of a case has bounds from rules that have
nothing to do with the goal, and widening removes those. Each step is proved by a SAT call.

A sum that the rules compare, such as `debt - 3 * income`, may have a condition as a number does.

A *case* gives each variable of a rule set a value. A `Probe` is a SAT solver over those.
"""

from bisect import bisect_left
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from contrastive.checks.probe import Probe
from contrastive.logic.formula import FALSE, TRUE, Formula, all_of, any_of, atom
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import Values
from contrastive.rulesets.words import MOST_LISTED, values_text
from contrastive.variables import OTHER, Interval
from contrastive.variables.axis import Categories, Numbers
from contrastive.variables.dates import FIRST_DAY, LAST_DAY, Day
from contrastive.variables.linear import Linear
from contrastive.variables.quotients import plain_number

_FEW_CATEGORIES = 16
"""Up to this many are tried one by one. More are first tried together, and then in halves."""


class _Flag:
    """The condition that a flag has a value."""

    def __init__(self, name: str, value: bool) -> None:
        self._name = name
        self._value = value
        self.formula = atom(name) if value else ~atom(name)

    def widen(self, probe: Probe, others: list[Formula], goal: Formula) -> None:
        """Does nothing, since a flag's condition can only be dropped."""

    def text(self) -> str:
        """Returns the condition in words."""
        return values_text({self._name: self._value})

    def to_json(self) -> Any:
        """Returns the flag's value."""
        return self._value


class _Interval:
    """The condition that a number lies in a run of adjacent cells."""

    def __init__(self, axis: Numbers, value: float) -> None:
        self._axis = axis
        self._cuts = [FALSE, *(axis.cuts[cut] for cut in sorted(axis.cuts)), TRUE]
        """For each cut, that the number is below it. Cell i lies between the cuts i and i + 1."""
        self._first = self._last = sum(not cut.has(value) for cut in axis.cuts)
        self.formula = self._cells(self._first, self._last)

    def _cells(self, first: int, last: int) -> Formula:
        """Returns the formula that the number is in one of the cells from `first` to `last`."""
        return ~self._cuts[first] & self._cuts[last + 1]

    def widen(self, probe: Probe, others: list[Formula], goal: Formula) -> None:
        """Moves each end outwards, up to the first cell in which the goal can fail.

        `others` are the region's conditions on the other variables.
        """
        downwards = range(self._first, -1, -1)
        upwards = range(self._last, len(self._cuts) - 1)
        self._first = self._furthest(downwards, probe, others, goal)
        self._last = self._furthest(upwards, probe, others, goal)
        self.formula = self._cells(self._first, self._last)

    def _furthest(self, cells: range, probe: Probe, others: list[Formula], goal: Formula) -> int:
        """Returns the furthest of the cells up to which the goal holds, as it does in the first."""

        def has_case(start: int, end: int, *conditions: Formula) -> bool:
            return probe.is_possible([*conditions, self._cells(*sorted((start, end))), *others])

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

    def _ends(self) -> dict[str, bool]:
        """Returns the truth values of the cuts at both ends. An unbounded end has no atom."""
        ends = {self._cuts[self._first].name: False, self._cuts[self._last + 1].name: True}
        return {name: is_below for name, is_below in ends.items() if name}

    def text(self) -> str:
        """Returns the condition in words."""
        return self._axis.text(self._ends())

    def to_json(self) -> Any:
        """Returns the ends of the interval, and whether each is included."""
        return self._axis.to_json(self._ends())


class _SumInterval(_Interval):
    """The condition that a sum lies in a run of adjacent cells, whose ends are fractions."""

    def __init__(self, book: Rulebook, total: Linear, values: Values) -> None:
        factors = total.factors.items()
        dates = sum(factor for name, factor in factors if book.variable(name).is_date)
        self._is_date = dates != 0
        """Whether it is a date such as `start + term`, unlike the number `end - start`."""
        self._scale = Fraction(1) / dates if dates else book.sum_scales[total]
        self._written = total * self._scale
        self._has_value = has_numbers(book, total)
        super().__init__(book.sums[total], total.at(values))

    def _cells(self, first: int, last: int) -> Formula:
        """Returns the formula that the sum has a value, in the cells from `first` to `last`."""
        return self._has_value & super()._cells(first, last)

    def text(self) -> str:
        """Returns the condition in words, about the sum as the rules write it."""
        low, low_included, high, high_included = self._axis.interval(self._ends())
        ends: list[Any] = [None if end is None else end * self._scale for end in (low, high)]
        if self._is_date:
            ends = [Day(end) if _is_day(end) else end for end in ends]
        if self._scale > 0:
            interval = Interval(ends[0], low_included, ends[1], high_included)
        else:
            interval = Interval(ends[1], high_included, ends[0], low_included)
        return interval.text(str(self._written))

    def to_json(self) -> Any:
        """Returns the ends of the interval, and whether each is included."""
        ends = super().to_json().items()
        return {key: plain_number(end) if isinstance(end, Fraction) else end for key, end in ends}


def _is_day(end: Fraction | None) -> bool:
    """Whether the end of an interval is the number of a day in the calendar."""
    return end is not None and end.denominator == 1 and FIRST_DAY <= end <= LAST_DAY


class _Choice:
    """The condition that an enumeration has one of some values."""

    def __init__(self, axis: Categories, value: Any) -> None:
        self._axis = axis
        self._chosen = [axis.cell(value)]
        self.formula = self._chosen[0]

    def widen(self, probe: Probe, others: list[Formula], goal: Formula) -> None:
        """Adds each value with which the goal holds too."""
        cells = [self._axis.cell(value) for value in self._axis.variable.categories or ()]
        safe_cells = _cells_entailing(cells, probe, others, goal)
        self._chosen = list(dict.fromkeys([*self._chosen, *safe_cells]))
        self.formula = any_of(self._chosen)

    def drop_impossible_values(self, probe: Probe, others: list[Formula]) -> None:
        """Removes each value that no case has together with the other conditions."""
        self._chosen = [cell for cell in self._chosen if probe.is_possible([cell, *others])]
        self.formula = any_of(self._chosen)

    def text(self) -> str:
        """Returns the condition in words."""
        excluded = set(self._axis.atoms()) - {cell.name for cell in self._chosen}
        if len(excluded) > MOST_LISTED and self.to_json() == [OTHER]:
            return values_text({self._axis.variable.name: OTHER})
        return self._axis.text(dict.fromkeys(excluded, False))

    def to_json(self) -> Any:
        """Returns the list of values."""
        chosen = {cell.name for cell in self._chosen}
        values = self._axis.variable.categories or ()
        return [value for value in values if self._axis.cell(value).name in chosen]


def _cells_entailing(
    cells: Sequence[Formula], probe: Probe, others: list[Formula], goal: Formula
) -> list[Formula]:
    """Returns those of an enumeration's cells in which the other conditions entail the goal."""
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
    first_half = _cells_entailing(cells[:middle], probe, others, goal)
    return first_half + _cells_entailing(cells[middle:], probe, others, goal)


class Region:
    """A set of cases, given by a condition on each of some variables.

    It starts as the cells of the `values`. Only cases that meet the probe's background count.
    """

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

    @classmethod
    def around(cls, book: Rulebook, probe: Probe, values: Values, goal: Formula) -> "Region":
        """Returns a wide region that has the `values`, and in which the goal holds.

        The values must entail the goal. Those that come first are the first to be dropped.
        """
        region = cls(book, probe, values)
        region._add_sums(book, values, goal)
        region.drop_spare_variables(goal)
        region.widen(goal)
        return region

    def _add_sums(self, book: Rulebook, values: Values, goal: Formula) -> None:
        """Adds the cell of each sum of the values. Those that the goal tests are dropped last."""
        goal_atoms = set(goal.atoms()) if book.sums else set()
        for total, axis in book.sums.items():
            if all(values.get(name) is not None for name in total.factors):
                condition = {axis.variable.name: _SumInterval(book, total, values)}
                if goal_atoms.isdisjoint(axis.atoms()):
                    self._conditions = condition | self._conditions
                else:
                    self._conditions |= condition

    @property
    def formula(self) -> Formula:
        """The conjunction of the conditions."""
        return all_of(condition.formula for condition in self._conditions.values())

    def entails(self, goal: Formula) -> bool:
        """Returns whether the goal holds in every case of the region."""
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

    def drop_impossible_values(self) -> None:
        """Removes the enumerations' values that no case of the region has. Its cases stay."""
        for name, condition in self._conditions.items():
            if isinstance(condition, _Choice):
                condition.drop_impossible_values(self._probe, self._all_but(name))

    def _all_but(self, left_out: str) -> list[Formula]:
        """Returns the conditions on all other variables."""
        conditions = self._conditions.items()
        return [condition.formula for name, condition in conditions if name != left_out]

    def texts(self) -> list[str]:
        """Returns each condition in words."""
        return [condition.text() for condition in self._conditions.values()]

    def to_dict(self) -> dict[str, Any]:
        """Returns for a flag its value, for an enumeration a list, and for a number its ends."""
        return {name: condition.to_json() for name, condition in self._conditions.items()}


def has_numbers(book: Rulebook, total: Linear) -> Formula:
    """Returns the formula that no variable of a sum is null."""
    axes = [book.axes[name] for name in total.factors]
    return all_of(~axis.null for axis in axes if axis.variable.is_nullable)


def variables_of(book: Rulebook, formula: Formula) -> list[str]:
    """Returns the variables that a formula tests, alone or in a sum."""
    atoms = set(formula.atoms())
    sums = [total for total, axis in book.sums.items() if not atoms.isdisjoint(axis.atoms())]
    summed = {name for total in sums for name in total.factors}
    axes = [
        name
        for name, axis in book.axes.items()
        if name in summed or not atoms.isdisjoint(axis.atoms())
    ]
    return axes + [name for name in book.flags if name in atoms]


def without_covered(regions: Sequence[Region], probe: Probe) -> list[Region]:
    """Returns regions that hold the same cases of the probe, and of which none can be spared."""
    kept = {region: region.formula for region in regions}
    for region in regions:
        others = any_of(formula for other, formula in kept.items() if other is not region)
        if not probe.is_possible([kept[region], ~others]):
            del kept[region]
    return list(kept)
