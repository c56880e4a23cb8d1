"""Encodes a variable of a rule set in Boolean atoms.

The comparisons that the rules make cut a variable's values into *cells*, within which no rule tells
values apart. A variable with its cells is an *axis*. A number has the atoms `v < cut` and
`v <= cut`, each of which implies the next. An enumeration has the atoms `v = value`, of which just
one is true. So a comparison is one literal, and a move costs the sum of the atoms that it flips.

A date is an integer. Null is one more category of an enumeration, and the lowest cell of a number.

`Categories` and `Numbers` have the same methods. Their `truths` give some atoms' values, by name.
"""

import math
import operator
from collections.abc import Container, Iterator
from copy import copy
from datetime import date
from decimal import Decimal
from fractions import Fraction
from itertools import pairwise
from typing import Any, NamedTuple

from contrastive.logic.explanation import Literal
from contrastive.logic.formula import FALSE, TRUE, Formula, all_of, any_of, atom, exactly
from contrastive.variables.comparisons import Test
from contrastive.variables.dates import FIRST_DAY, LAST_DAY, Day
from contrastive.variables.quotients import Quotient
from contrastive.variables.variable import NULL, OTHER, Variable
from contrastive.variables.wording import Interval, categories_text, number_text

_DAYS_IN_YEAR = 365
_FRACTION_TYPES = (Fraction, Quotient)
"""The numbers beside which a float must count as the decimal that it is written as."""


class Cut(NamedTuple):
    """The numbers below a value and, if it `is_included`, that value too."""

    value: float
    is_included: bool

    def has(self, number: float | Fraction | None) -> bool:
        """Returns whether the number lies on the lower side of the cut. Null always does."""
        if number is None:
            return True
        bound: float | Fraction = self.value
        is_fraction = type(number) in _FRACTION_TYPES or type(bound) in _FRACTION_TYPES
        if is_fraction and math.isfinite(bound) and math.isfinite(number):
            number, bound = exact(number), exact(bound)
        return number < bound or (self.is_included and number == bound)


NULL_CUT = Cut(-math.inf, True)
"""The cut that parts null from all numbers."""


class Step(NamedTuple):
    """A literal that becomes true as a value moves away from its cell."""

    literal: Literal
    is_first: bool
    """Whether this is the step that leaves the value's own cell."""
    distance: Fraction
    """How far the value has moved by then, in the variable's own units."""
    is_vague: bool = False
    """Whether the move then ends just past a number, or at no named value."""


class Categories:
    """The axis of an enumeration, with an atom for each of its values."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.span = Fraction(1)
        """The distance between any two categories."""
        self._atoms = {
            category: atom(f"{variable.name} = {category}")
            for category in variable.categories or ()
        }
        self.null = _null_atom(variable)
        """The formula that the variable is null."""
        if variable.is_nullable:
            self._atoms[None] = self.null

    def apart(self) -> "Categories":
        """Returns the axis itself: it gains no cuts, so questions can share it."""
        return self

    def compared(self, test: Test, value: Any) -> Formula:
        """Returns the formula for a comparison of the variable with a value."""
        if test in (operator.eq, operator.ne):
            is_equal = self._atoms.get(value, FALSE)
            return is_equal if test is operator.eq else ~is_equal
        if value is None:
            return FALSE
        ordered = (category for category in self._atoms if category is not None)
        return any_of(self._atoms[category] for category in ordered if test(category, value))

    def atoms(self) -> list[str]:
        """Returns the names of the axis's atoms."""
        return [cell.name for cell in self._atoms.values()]

    def laws(self) -> list[Formula]:
        """Returns what holds between the axis's atoms for any value."""
        return [exactly(1, self._atoms.values())]

    def literals(self, value: Any) -> list[Literal]:
        """Returns each atom with the sign that this value gives it."""
        current = self.cell(value)
        return [Literal(cell.name, cell is current) for cell in self._atoms.values()]

    def cell(self, value: Any) -> Formula:
        """Returns the atom of the value's cell. Values that no rule names share one."""
        return self._atoms.get(value) or self._atoms[OTHER]

    def steps(self, value: Any) -> Iterator[Step]:
        """Yields a step from this value to each other cell."""
        for category, cell in self._atoms.items():
            if cell is not self.cell(value):
                yield Step(Literal(cell.name), True, Fraction(1), is_vague=category == OTHER)

    def nearest(self, true: Container[str], value: Any) -> Any:
        """Returns the category that makes these atoms true, which is `value` if that does."""
        if self.cell(value).name in true:
            return value
        return next(category for category, cell in self._atoms.items() if cell.name in true)

    def only_value(self, truths: dict[str, bool]) -> Any:
        """Returns the named category whose atom is true, or None."""
        true_categories = (
            category for category, cell in self._atoms.items() if truths.get(cell.name)
        )
        return next((category for category in true_categories if category != OTHER), None)

    def text(self, truths: dict[str, bool]) -> str:
        """Returns in words which values are left."""
        name = self.variable.name
        possible = [value for value, cell in self._atoms.items() if truths.get(cell.name)]
        if not possible:
            possible = [value for value, cell in self._atoms.items() if cell.name not in truths]
        if OTHER not in possible:
            spell = _flag_text if self.variable.is_nullable_flag else _category_text
            return categories_text(name, possible, self._atoms, spell)[0]
        included = set(possible)
        excluded = [_category_text(value) for value in self._atoms if value not in included]
        if not excluded:
            return f"{name} is anything"
        return f"{name} is anything but {' or '.join(excluded)}"


def _category_text(category: Any) -> str:
    """Returns a category for a sentence. The empty text is shown as a pair of quotes."""
    if category is None:
        return NULL
    return str(category) or '""'


def _flag_text(truth: bool | None) -> str:
    """Returns a value of a nullable flag, in the words for any other flag."""
    return {True: "on", False: "off", None: NULL}[truth]


def _null_atom(variable: Variable) -> Formula:
    """Returns the formula that a variable is null."""
    return atom(f"{variable.name} is {NULL}") if variable.is_nullable else FALSE


class Numbers:
    """The axis of a number. It gains a cut and an atom with each new comparison."""

    def __init__(self, variable: Variable) -> None:
        self.variable = variable
        self.cuts: dict[Cut, Formula] = {}
        """For each cut, the atom that the value lies on its lower side."""
        self.null = _null_atom(variable)
        """The formula that the variable is null."""
        if variable.is_nullable:
            self.cuts[NULL_CUT] = self.null
        no_bounds = {FIRST_DAY, LAST_DAY} if variable.is_date else {-math.inf, math.inf}
        self._stated_numbers = {variable.low, variable.high} - no_bounds
        """The variable's bounds, and the numbers that the rules compare it with."""
        self._is_copy = False
        """Whether the axis belongs to one question, whose limits are no stated numbers."""

    def apart(self) -> "Numbers":
        """Returns a copy for one question, whose further cuts leave the span as it is."""
        duplicate = copy(self)
        duplicate.cuts, duplicate._is_copy = dict(self.cuts), True
        return duplicate

    @property
    def span(self) -> Fraction:
        """The distance from the least to the greatest stated number.

        With just one, it is that number's size or, for a date, a year.
        """
        least = exact(min(self._stated_numbers, default=0))
        greatest = exact(max(self._stated_numbers, default=0))
        if self.variable.is_date:
            return greatest - least or Fraction(_DAYS_IN_YEAR)
        return greatest - least or abs(least) or Fraction(1)

    def compared(self, test: Test, value: Any) -> Formula:
        """Returns the formula for a comparison of the variable with a number, a date or null.

        Null equals only itself, and is neither below nor above anything.
        """
        if value is None:
            return {operator.eq: self.null, operator.ne: ~self.null}.get(test, FALSE)
        if isinstance(value, date):
            value = Day.of(value)
        if test in (operator.eq, operator.ne):
            at_most = self._below(value, is_included=True)
            less = self._below(value, is_included=False)
            is_equal = FALSE if at_most is less else at_most & ~less
            return is_equal if test is operator.eq else ~is_equal
        below = self._below(value, is_included=test in (operator.le, operator.gt))
        if test in (operator.ge, operator.gt):
            return ~below
        return below & ~self.null if self.variable.is_nullable else below

    def below(self, cut: Cut) -> Formula:
        """Returns the formula for the lower side of a cut, such as one of another axis."""
        return self._below(cut.value, cut.is_included)

    def _below(self, value: float, is_included: bool) -> Formula:
        """Returns the formula that the variable is null or on the lower side of a cut.

        The cut gets no atom if the variable's bounds lie on one side of it.
        """
        if math.isinf(value):
            return TRUE if value > 0 else self.null
        cut = Cut(value, is_included)
        if self.variable.is_integer:
            cut = Cut(math.floor(value) if is_included else math.ceil(value) - 1, True)
        if cut.has(self.variable.high) or not cut.has(self.variable.low):
            return TRUE if cut.has(self.variable.high) else self.null
        if self.variable.is_date:
            cut = Cut(Day(cut.value), True)
        if not self._is_copy:
            self._stated_numbers.add(value)
        if cut not in self.cuts:
            sign = "<=" if cut.is_included else "<"
            self.cuts[cut] = atom(f"{self.variable.name} {sign} {number_text(cut.value)}")
        return self.cuts[cut]

    def atoms(self) -> list[str]:
        """Returns the names of the axis's atoms."""
        return [below.name for below in self.cuts.values()]

    def laws(self) -> list[Formula]:
        """Returns what holds between the axis's atoms for any value: each implies the next."""
        return [~self.cuts[low] | self.cuts[high] for low, high in pairwise(sorted(self.cuts))]

    def literals(self, value: float | Fraction | None) -> list[Literal]:
        """Returns each atom with the sign that this value gives it."""
        return [Literal(below.name, cut.has(value)) for cut, below in self.cuts.items()]

    def cell(self, value: float | None) -> Formula:
        """Returns the formula that the variable is in the same cell as this value."""
        lower_cuts, higher_cuts = self._cuts_around(value)
        lower_bound = [~self.cuts[cut] for cut in lower_cuts[:1]]
        return all_of(lower_bound + [self.cuts[cut] for cut in higher_cuts[:1]])

    def steps(self, value: float | None) -> Iterator[Step]:
        """Yields a step across each cut: first downwards, then upwards, from the nearest on."""
        if value is None:
            for cut in sorted(self.cuts):
                yield Step(Literal(self.cuts[cut].name, False), cut == NULL_CUT, self.span)
            return
        is_integer = self.variable.is_integer
        for is_falling, cuts in zip((True, False), self._cuts_around(value), strict=True):
            for position, cut in enumerate(cuts):
                if cut == NULL_CUT:
                    yield Step(Literal(self.null.name), position == 0, self.distance(value, None))
                    continue
                edge = exact(cut.value)
                if is_integer and not is_falling:
                    edge += 1
                is_vague = not is_integer and cut.is_included != is_falling
                literal = Literal(self.cuts[cut].name, is_falling)
                yield Step(literal, position == 0, abs(edge - exact(value)), is_vague)

    def distance(self, old: float | None, new: float | None) -> Fraction:
        """Returns how far a move goes. One from or to null counts as the span.

        A move to null passes all lower cuts, so it counts as no less than a move to the lowest.
        """
        if old is None:
            return Fraction(0) if new is None else self.span
        if new is not None:
            return abs(exact(new) - exact(old))
        drops = [exact(old) - exact(cut.value) for cut in self.cuts if cut != NULL_CUT]
        return max([self.span, *drops])

    def _cuts_around(self, value: float | None) -> tuple[list[Cut], list[Cut]]:
        """Returns the cuts below a value, and those above it, each from the nearest on."""
        cuts = sorted(self.cuts)
        lower_cuts = [cut for cut in reversed(cuts) if not cut.has(value)]
        return lower_cuts, cuts[len(lower_cuts) :]

    def nearest(self, true: Container[str], value: float | None) -> float | None:
        """Returns the number nearest to `value` that makes just these atoms true.

        Past an open end there is no nearest, so it is a round one within a hundredth of the span.
        From null, it is the number nearest to an end of the cell.
        """
        if self.variable.is_nullable and self.null.name in true:
            return None
        cell = self.interval({name: name in true for name in self.atoms()})
        if value is None:
            ends = [end for end in (cell.low, cell.high) if end is not None]
            value = ends[0] if ends else self.variable.usual_value
        if value in cell:
            return value
        is_rising = cell.low is not None and value <= cell.low
        sign = 1 if is_rising else -1
        end = (cell.low if is_rising else cell.high) or 0
        number, digits = end, None
        while not (number in cell and self.variable.low <= number <= self.variable.high):
            digits = self._usual_decimals(value, end) if digits is None else digits + 1
            past = exact(end) + Fraction(sign, 10**digits)
            number = int(past) if past.denominator == 1 else float(past)
            if number == end:  # The cell is too narrow for any round number.
                return math.nextafter(end, sign * math.inf)
        return number

    def _usual_decimals(self, *numbers: float) -> int:
        """Returns enough decimals for these and the stated numbers, and for 1% of the span."""
        for_span = 2 - math.floor(math.log10(self.span))
        return max(for_span, *map(_decimals, [*self._stated_numbers, *numbers]))

    def interval(self, truths: dict[str, bool]) -> Interval:
        """Returns the numbers that are left, whatever the truths say of null."""
        sides = {cut: truths.get(below.name) for cut, below in self.cuts.items() if cut != NULL_CUT}
        low = max((cut for cut, is_below in sides.items() if is_below is False), default=None)
        high = min((cut for cut, is_below in sides.items() if is_below), default=None)
        if low and self.variable.is_integer:
            low = Cut(self.variable.value_at(low.value + 1), False)
        return Interval(
            low=low.value if low else None,
            low_included=bool(low and not low.is_included),
            high=high.value if high else None,
            high_included=not high or high.is_included,
        )

    def only_value(self, truths: dict[str, bool]) -> float | None:
        """Returns the one number that is left, or None if there are more."""
        if self._leaves_null(truths):
            return None
        interval = self.interval(truths)
        low = self.variable.low if interval.low is None else interval.low
        high = self.variable.high if interval.high is None else interval.high
        return low if low == high else None

    def text(self, truths: dict[str, bool]) -> str:
        """Returns in words which values are left."""
        name = self.variable.name
        interval = self.interval(truths)
        if not self.variable.is_nullable:
            return interval.text(name)
        if truths.get(self.null.name):
            return f"{name} is {NULL}"
        leaves_null = self._leaves_null(truths)
        if interval.low is None and interval.high is None:
            return f"{name} is anything" if leaves_null else f"{name} is not {NULL}"
        return f"{interval.text(name)} or {NULL}" if leaves_null else interval.text(name)

    def to_json(self, truths: dict[str, bool]) -> dict[str, Any] | None:
        """Returns the ends of the interval that is left, or None if only null is.

        For a nullable variable, the key `null` tells whether null is left too.
        """
        ends = self.interval(truths)._asdict()
        if not self.variable.is_nullable:
            return ends
        if truths.get(self.null.name):
            return None
        return ends | {NULL: self._leaves_null(truths)}

    def _leaves_null(self, truths: dict[str, bool]) -> bool:
        """Whether the variable may still be null, as it may until it is above some cut."""
        if not self.variable.is_nullable:
            return False
        return all(truths.get(below.name, True) for below in self.cuts.values())


Axis = Categories | Numbers
"""A variable that is not Boolean, with its atoms."""


def axis_of(variable: Variable) -> Axis:
    """Returns a new axis of the variable's kind."""
    return Numbers(variable) if variable.categories is None else Categories(variable)


def exact(number: float | Fraction) -> Fraction:
    """Returns a number as it is written, and not as a float holds it: 0.1 is 1/10."""
    if isinstance(number, Quotient):
        return number.fraction
    return Fraction(number) if isinstance(number, int | Fraction) else Fraction(repr(float(number)))


def _decimals(number: float) -> int:
    """Returns how many digits a number has after its decimal point. A third counts as none."""
    if isinstance(number, Quotient):
        return 0
    return max(-int(Decimal(repr(number)).normalize().as_tuple().exponent), 0)
