"""Puts a condition on one variable into words, such as `18 ≤ age < 65` or `region is EU or US`."""

import math
from collections.abc import Callable, Collection
from fractions import Fraction
from typing import Any, NamedTuple


class Interval(NamedTuple):
    """The numbers between two ends. None is no end."""

    low: float | None
    low_included: bool
    high: float | None
    high_included: bool = True

    def __contains__(self, value: Any) -> bool:
        is_above = self.low is None or value > self.low or (self.low_included and value == self.low)
        return is_above and (
            self.high is None or value < self.high or (self.high_included and value == self.high)
        )

    def ends(self) -> list[float]:
        """Returns the least and the greatest float in it, on the sides where it has an end."""
        ends = []
        if self.low is not None:
            ends.append(self.low if self.low_included else math.nextafter(self.low, math.inf))
        if self.high is not None:
            ends.append(self.high if self.high_included else math.nextafter(self.high, -math.inf))
        return ends

    def text(self, name: str) -> str:
        """Returns the condition that the variable with this name lies in the interval."""
        low, high = number_text(self.low), number_text(self.high)
        high_sign = "≤" if self.high_included else "<"
        if self.low is None:
            return f"{name} is known" if self.high is None else f"{name} {high_sign} {high}"
        if self.high is None:
            return f"{name} {'≥' if self.low_included else '>'} {low}"
        if self.low == self.high:
            return f"{name} = {low}"
        return f"{low} {'≤' if self.low_included else '<'} {name} {high_sign} {high}"


class Phrase(NamedTuple):
    """A condition in words, and the values that meet it."""

    text: str
    intervals: list[Interval]
    categories: list[Any]
    missing: bool
    """Whether a missing value meets it."""


def categories_text(
    name: str, chosen: Collection[Any], known: Collection[Any], spell: Callable[[Any], str] = str
) -> list[str]:
    """Returns the words that a variable is one of the `chosen` among its `known` categories.

    The list has one text, or none if nothing is chosen. Many are worded by those that they omit.
    """
    if not chosen:
        return []
    included = set(chosen)
    excluded = [category for category in known if category not in included]
    if len(chosen) <= max(3, len(excluded)):
        return [f"{name} is {' or '.join(map(spell, chosen))}"]
    if not excluded:
        return [f"{name} is known"]
    return [f"{name} is anything but {' or '.join(map(spell, excluded))}"]


def number_text(number: float | Fraction | None) -> str:
    """Returns a number with all its digits, but without a closing `.0`. A third is `1/3`."""
    if isinstance(number, Fraction):
        is_decimal = number.denominator > 1 and Fraction(repr(float(number))) == number
        return repr(float(number)) if is_decimal else str(number)
    return repr(number).removesuffix(".0")
