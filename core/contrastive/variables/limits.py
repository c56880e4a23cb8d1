"""What may change and what that costs, as the user states it."""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from contrastive.errors import InputError

Range = tuple[float | None, float | None]
"""The least and the greatest value. None is no bound."""
Ends = tuple[float, float]
ANYWHERE = (-math.inf, math.inf)
_LARGEST_COST = 10**18


@dataclass(frozen=True)
class Limits:
    """All by the name of a variable, a column or a group of columns. They all hold together."""

    frozen: Collection[str] = ()
    rise_only: Collection[str] = ()
    fall_only: Collection[str] = ()
    ranges: Mapping[str, Range] = field(default_factory=dict)
    """Where the value must end, even if that takes a change."""
    categories: Mapping[str, Collection[Any]] = field(default_factory=dict)
    only: Collection[str] | None = None
    """No other column changes."""
    move_by: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    """What may be added to the row's value. An end such as "-30%" is a share of its size."""
    move_within: Mapping[str, Any] = field(default_factory=dict)
    """The value may stay, but if it moves it ends in this range, or among these categories."""
    rules: Collection[str] = ()
    """Formulas that the changed row meets, such as `housing = own -> age >= 25`."""

    def __bool__(self) -> bool:
        return self.only is not None or any(len(x) for x in vars(self).values() if x is not None)


def ends_of(what: str, ends: Range, takes_shares: bool = False) -> Ends:
    try:
        if isinstance(ends, str):
            raise TypeError
        low, high = (
            far if end is None else _number(end, takes_shares)
            for end, far in zip(ends, ANYWHERE, strict=True)
        )
    except (TypeError, ValueError):
        raise InputError(f"{what} must be (low, high), not {ends!r}") from None
    is_mixed = isinstance(low, Share) != isinstance(high, Share) and low * high > 0
    if not (is_mixed or low <= high) or low == math.inf or high == -math.inf:
        raise InputError(f"{what} is empty: {low:g} is not at most {high:g}")
    return low, high


class Share(float):
    """An end of a move, in hundredths of the size of the value that moves."""

    def __repr__(self) -> str:
        return f"{self:g}%"


def _number(end: Any, takes_shares: bool) -> float:
    """A float cannot hold every whole number, such as a time in nanoseconds."""
    if takes_shares and (isinstance(end, Share) or str(end).strip().endswith("%")):
        return Share(str(end).strip().removesuffix("%").replace("−", "-"))
    if isinstance(end, Share):
        raise ValueError
    return int(end) if isinstance(end, Integral) else float(end)


@dataclass(frozen=True)
class Costs:
    """A changed feature costs `fee` + its weight × its distance ÷ its scale."""

    weights: Mapping[str, float] = field(default_factory=dict)
    """By name. The default is 1."""
    scales: Mapping[str, float] = field(default_factory=dict)
    """By name. The default is a column's standard deviation, or a variable's span."""
    fee: float = 1.0

    def __post_init__(self) -> None:
        _check_cost("the fee", self.fee)
        for what, table in (("weight", self.weights), ("scale", self.scales)):
            if not hasattr(table, "items"):
                raise InputError(
                    f"the {what}s must be a mapping, such as {{'age': 2}}, not {table!r}"
                )
        for name, weight in self.weights.items():
            _check_cost(f"the weight of {name!r}", weight)
        for name, scale in self.scales.items():
            if not isinstance(scale, Real) or not 0 < float(scale) < math.inf:
                raise InputError(f"the scale of {name!r} must be a number above 0, not {scale!r}")


def _check_cost(what: str, number: object) -> None:
    if not isinstance(number, Real) or not 0 <= float(number) < math.inf:
        raise InputError(f"{what} must be a number from 0 up, not {number!r}")
    if float(number) > _LARGEST_COST:
        raise InputError(f"{what} can be at most 1e18, not {number!r}")


def rejoined(
    pieces: Sequence[str], known: Collection[str], split: Callable[[str], list[str]]
) -> list[str]:
    """The pieces of a list, with each known name that `split` has cut apart made whole again.

    Pieces that are all known names themselves stay apart.
    """
    if all(piece in known for piece in pieces):
        return list(pieces)
    names_by_pieces = {tuple(split(name)): name for name in sorted(known)}
    longest = max(map(len, names_by_pieces), default=1)
    names = []
    start = 0
    while start < len(pieces):
        name, length = pieces[start], 1
        for end in range(start + 2, min(start + longest, len(pieces)) + 1):
            run = tuple(pieces[start:end])
            if run in names_by_pieces and not all(piece in known for piece in run):
                name, length = names_by_pieces[run], len(run)
        names.append(name)
        start += length
    return names


def as_list(names: Iterable[Any]) -> list[Any]:
    """One name alone stands for a list of it, and not for its letters."""
    return [names] if isinstance(names, str) else list(names)


def shifted(ends: Ends, value: float) -> Ends:
    """In decimals, as people reckon: 0.1 and 0.2 more are 0.3."""
    own = Decimal(str(value + 0))
    steps = (
        abs(own) * Decimal(float.__repr__(x)) / 100 if isinstance(x, Share) else x for x in ends
    )
    low, high = (
        value + step
        if isinstance(step, int) and isinstance(value, int)
        else float(own + Decimal(str(step)))
        for step in steps
    )
    return low, high
