"""Conditions on one variable in words."""

import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple


class Interval(NamedTuple):
    """The numbers between two ends. None is no end."""

    low: float | None
    low_included: bool
    high: float | None
    high_included: bool = True

    def __contains__(self, value: Any) -> bool:
        above = self.low is None or value > self.low or (self.low_included and value == self.low)
        return above and (
            self.high is None or value < self.high or (self.high_included and value == self.high)
        )

    def ends(self) -> list[float]:
        """The least and the greatest number in it, where it has them."""
        sides = (self.low, self.low_included, math.inf), (self.high, self.high_included, -math.inf)
        return [
            end if is_included else math.nextafter(end, inwards)
            for end, is_included, inwards in sides
            if end is not None
        ]

    def text(self, name: str) -> str:
        low, high, below = number_text(self.low), number_text(self.high), "<≤"[self.high_included]
        if self.low is None:
            return f"{name} is known" if self.high is None else f"{name} {below} {high}"
        if self.high is None:
            return f"{name} {'>≥'[self.low_included]} {low}"
        if self.low == self.high:
            return f"{name} = {low}"
        return f"{low} {'<≤'[self.low_included]} {name} {below} {high}"


class Phrase(NamedTuple):
    """A condition, and the values that meet it."""

    text: str
    intervals: list[Interval]
    categories: list[Any]
    missing: bool


def categories_text(
    name: str, chosen: Collection[Any], known: Collection[Any], spell: Callable[[Any], str] = str
) -> list[str]:
    """That the value is one of the chosen, by the shorter list. With none, nothing."""
    included = set(chosen)
    excluded = [category for category in known if category not in included]
    if not chosen:
        return []
    if len(chosen) <= max(3, len(excluded)):
        return [f"{name} is {' or '.join(map(spell, chosen))}"]
    if not excluded:
        return [f"{name} is known"]
    return [f"{name} is anything but {' or '.join(map(spell, excluded))}"]


def number_text(number: float | None) -> str:
    return repr(number).removesuffix(".0")
