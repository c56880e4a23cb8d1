"""A variable, cut into cells by the comparisons that are made with it. Each cut is an atom.

A number has the atoms `x < cut` and `x <= cut`, each of which implies the next. An enumeration has
`x = value`, of which exactly one is true. So a comparison is one literal, and a move costs what the
atoms that it flips add up to.
"""

import math
import operator
from collections.abc import Container, Iterator
from copy import copy
from decimal import Decimal
from fractions import Fraction
from itertools import count, pairwise
from typing import Any, NamedTuple

from contrastive.logic.explanation import Literal
from contrastive.logic.formula import FALSE, TRUE, Formula, all_of, any_of, atom, exactly
from contrastive.variables.comparisons import Test
from contrastive.variables.variable import OTHER, Variable
from contrastive.variables.wording import Interval, categories_text, number_text


class Cut(NamedTuple):
    """The numbers below a value, and perhaps that too."""

    value: float
    is_included: bool

    def has(self, number: float) -> bool:
        return number < self.value or (self.is_included and number == self.value)


class Step(NamedTuple):
    """A literal that becomes true on a way out of a value's cell."""

    literal: Literal
    is_first: bool
    """Whether it is the one that leaves the cell."""
    distance: Fraction
    """That of the whole way up to it, in the variable's own units."""
    is_vague: bool = False
    """Whether the way then ends just past a number, or at no named value."""


def axis_of(variable: Variable) -> "Axis":
    return Numbers(variable) if variable.categories is None else Categories(variable)


class Categories:
    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self._atoms = {x: atom(f"{variable.name} = {x}") for x in variable.categories or ()}
        self.span = Fraction(1)

    def apart(self) -> "Categories":
        return self

    def compared(self, test: Test, value: Any) -> Formula:
        if test in (operator.eq, operator.ne):
            is_it = self._atoms.get(value, FALSE)
            return is_it if test is operator.eq else ~is_it
        return any_of(each for category, each in self._atoms.items() if test(category, value))

    def atoms(self) -> list[str]:
        return [each.name for each in self._atoms.values()]

    def laws(self) -> list[Formula]:
        return [exactly(1, self._atoms.values())]

    def literals(self, value: Any) -> list[Literal]:
        own = self.cell(value)
        return [Literal(each.name, each is own) for each in self._atoms.values()]

    def cell(self, value: Any) -> Formula:
        return self._atoms.get(value) or self._atoms[OTHER]

    def steps(self, value: Any) -> Iterator[Step]:
        for category, each in self._atoms.items():
            if each is not self.cell(value):
                yield Step(Literal(each.name), True, Fraction(1), category == OTHER)

    def nearest(self, true: Container[str], value: Any) -> Any:
        """The value that makes these atoms true."""
        if self.cell(value).name in true:
            return value
        return next(category for category, each in self._atoms.items() if each.name in true)

    def only_value(self, known: dict[str, bool]) -> Any:
        return next(
            (x for x, each in self._atoms.items() if known.get(each.name) and x != OTHER), None
        )

    def text(self, known: dict[str, bool]) -> str:
        """What is known of some of its atoms, in words."""
        name, atoms = self.variable.name, self._atoms.items()
        possible = [value for value, is_value in atoms if known.get(is_value.name)]
        if not possible:
            possible = [value for value, is_value in atoms if is_value.name not in known]
        if OTHER not in possible:
            return categories_text(name, possible, self._atoms, _category_text)[0]
        included = set(possible)
        excluded = [_category_text(value) for value in self._atoms if value not in included]
        if not excluded:
            return f"{name} is anything"
        return f"{name} is anything but {' or '.join(excluded)}"


def _category_text(category: Any) -> str:
    return str(category) or '""'


class Numbers:
    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self._atoms: dict[Cut, Formula] = {}
        self._landmarks = set(filter(math.isfinite, (variable.low, variable.high)))
        self._is_apart = False

    def apart(self) -> "Numbers":
        """A copy for one question, whose further cuts leave the span as it is."""
        made = copy(self)
        made._atoms, made._is_apart = dict(self._atoms), True
        return made

    @property
    def cuts(self) -> dict[Cut, Formula]:
        """Each with its atom."""
        return self._atoms

    @property
    def span(self) -> Fraction:
        """That of its bounds and cuts. With just one of those, its size."""
        ends = [exact(extreme(self._landmarks, default=0)) for extreme in (min, max)]
        return ends[1] - ends[0] or abs(ends[0]) or Fraction(1)

    def compared(self, test: Test, value: Any) -> Formula:
        if test in (operator.eq, operator.ne):
            is_it = self._below(value, True) & ~self._below(value, False)
            return is_it if test is operator.eq else ~is_it
        below = self._below(value, test in (operator.le, operator.gt))
        return below if test in (operator.le, operator.lt) else ~below

    def _below(self, value: float, is_included: bool) -> Formula:
        variable, cut = self.variable, Cut(value, is_included)
        if math.isinf(value):
            return TRUE if value > 0 else FALSE
        if variable.is_integer:
            cut = Cut(math.floor(value) if is_included else math.ceil(value) - 1, True)
        if cut.has(variable.high) or not cut.has(variable.low):
            return TRUE if cut.has(variable.high) else FALSE
        if not self._is_apart:
            self._landmarks.add(value)
        if cut not in self._atoms:
            sign = "<=" if cut.is_included else "<"
            self._atoms[cut] = atom(f"{variable.name} {sign} {number_text(cut.value)}")
        return self._atoms[cut]

    def atoms(self) -> list[str]:
        return [each.name for each in self._atoms.values()]

    def laws(self) -> list[Formula]:
        return [
            ~self._atoms[low] | self._atoms[high] for low, high in pairwise(sorted(self._atoms))
        ]

    def literals(self, value: float) -> list[Literal]:
        return [Literal(each.name, cut.has(value)) for cut, each in self._atoms.items()]

    def cell(self, value: float) -> Formula:
        below, above = self._ways(value)
        return all_of(
            [*(~self._atoms[x] for x in below[:1]), *map(self._atoms.__getitem__, above[:1])]
        )

    def steps(self, value: float) -> Iterator[Step]:
        for is_falling, cuts in zip((True, False), self._ways(value), strict=True):
            for place, cut in enumerate(cuts):
                edge = exact(cut.value) + (self.variable.is_integer and not is_falling)
                is_vague = not self.variable.is_integer and cut.is_included != is_falling
                literal = Literal(self._atoms[cut].name, is_falling)
                yield Step(literal, place == 0, abs(edge - exact(value)), is_vague)

    def _ways(self, value: float) -> tuple[list[Cut], list[Cut]]:
        """The cuts below a value, and those above it, each from the nearest on."""
        cuts = sorted(self._atoms)
        return [x for x in cuts[::-1] if not x.has(value)], [x for x in cuts if x.has(value)]

    def nearest(self, true: Container[str], value: float) -> float:
        """The nearest number that makes these atoms true.

        Past an open end, it is a round one within a hundredth of the span.
        """
        cell = self.interval({each.name: each.name in true for each in self._atoms.values()})
        if value in cell:
            return value
        is_rising = cell.low is not None and value <= cell.low
        end = (cell.low if is_rising else cell.high) or 0
        if end in cell and self.variable.low <= end <= self.variable.high:
            return end
        least = max(
            *map(_decimals, [*self._landmarks, value, end]), 2 - math.floor(math.log10(self.span))
        )
        steps = (Fraction(1 if is_rising else -1, 10**digits) for digits in count(least))
        number = end
        while not (number in cell and self.variable.low <= number <= self.variable.high):
            past = exact(end) + next(steps)
            number = int(past) if past.denominator == 1 else float(past)
            if number == end:  # The cell is too narrow for any round number.
                return math.nextafter(end, math.inf if is_rising else -math.inf)
        return number

    def interval(self, known: dict[str, bool]) -> Interval:
        """The numbers that are left, given what is known of some of its atoms."""
        low = max(
            (x for x, each in self._atoms.items() if known.get(each.name) is False), default=None
        )
        high = min((x for x, each in self._atoms.items() if known.get(each.name)), default=None)
        if low and self.variable.is_integer:
            low = Cut(low.value + 1, False)
        return Interval(
            low.value if low else None,
            bool(low and not low.is_included),
            high.value if high else None,
            not high or high.is_included,
        )

    def only_value(self, known: dict[str, bool]) -> float | None:
        low, _, high, _ = self.interval(known)
        low, high = (
            self.variable.low if low is None else low,
            self.variable.high if high is None else high,
        )
        return low if low == high else None

    def text(self, known: dict[str, bool]) -> str:
        return self.interval(known).text(self.variable.name)


Axis = Categories | Numbers


def exact(number: float) -> Fraction:
    """As it is written, and not as a float holds it."""
    return Fraction(number) if isinstance(number, int) else Fraction(repr(float(number)))


def _decimals(number: float) -> int:
    return max(-int(Decimal(repr(number)).normalize().as_tuple().exponent), 0)
