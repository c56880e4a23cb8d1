"""What may change and what that costs, for rule sets and models alike.

`Limits` and `Costs` are what a user states. `read_limits` sorts the limits by variable and refuses
those that contradict each other. The *row* is the case to be changed, and a *move* is what a change
adds to one of its values.
"""

import math
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Integral, Real
from typing import Any

from contrastive.errors import InputError
from contrastive.variables.dates import Day, is_date, read_day

Range = tuple[float | None, float | None]
"""The least and the greatest value, as a user states them. None is no bound."""
Ends = tuple[float, float]
"""A range that `ends_of` has checked. An open end is infinite."""
ANYWHERE = (-math.inf, math.inf)
"""The range that rules nothing out."""
_LARGEST_COST = 10**18


class Share(float):
    """A percentage of a variable's current value, as in `move_by={"debt": ("-30%", 0)}`."""

    def __repr__(self) -> str:
        return f"{self:g}%"


@dataclass(frozen=True)
class Limits:
    """What may change, by the names of variables, columns or groups. All limits hold together."""

    frozen: Collection[str] = ()
    """The names that may not change."""
    rise_only: Collection[str] = ()
    """The names whose values may not fall."""
    fall_only: Collection[str] = ()
    """The names whose values may not rise."""
    ranges: Mapping[str, Range] = field(default_factory=dict)
    """Where the value must end, even if that takes a change."""
    categories: Mapping[str, Collection[Any]] = field(default_factory=dict)
    """The categories among which the value must end."""
    only: Collection[str] | None = None
    """The only names that may change. None is no such limit."""
    move_by: Mapping[str, tuple[Any, Any]] = field(default_factory=dict)
    """What may be added to the row's value. An end such as "-30%" is a share of its size."""
    move_within: Mapping[str, Any] = field(default_factory=dict)
    """The value may stay, but if it moves it ends in this range, or among these categories."""
    rules: Collection[str] = ()
    """Formulas that the changed row meets, such as `housing = own -> age >= 25`."""

    def __bool__(self) -> bool:
        """Whether any limit is stated."""
        stated = (limit for limit in vars(self).values() if limit is not None)
        return self.only is not None or any(map(len, stated))


@dataclass
class VariableLimits:
    """All the limits on one variable, or on one group of columns. None is no such limit."""

    name: str
    is_frozen: bool = False
    range: Ends | None = None
    categories: list[Any] | None = None
    """The permitted values, as the user spells them."""
    direction: Ends | None = None
    """What `rise_only` and `fall_only` permit to be added to the value, such as (0, inf)."""
    move_by: Ends | None = None
    move_within: Any = None
    """A range or some categories. Only the variable's kind tells which."""

    @property
    def move(self) -> Ends | None:
        """What may be added to the value, under `direction` and `move_by` together."""
        if self.direction and self.move_by:
            return _intersection(self.direction, self.move_by)
        return self.direction or self.move_by

    def target_range(self) -> Ends:
        """Returns `move_within` as a range. Raises InputError if it is none."""
        return ends_of(f"move_within of {self.name!r}", self.move_within)

    def require_fit(self, is_date: bool) -> None:
        """Raises InputError if a limit has a date in the place of a number, or the reverse."""
        ranges = [self.range or ANYWHERE]
        if is_date and self.move_within is not None:
            ranges.append(self.target_range())
        for end in (end for ends in ranges for end in ends if math.isfinite(end)):
            if isinstance(end, Day) != is_date:
                kind = "dates, such as 2026-01-31" if is_date else "numbers"
                raise InputError(f"a range of {self.name!r} is given in {kind}, not as {end}")
        for end in self.move_by or ():
            if isinstance(end, Day) or (is_date and isinstance(end, Share)):
                unit = "a number of days" if is_date else "a number"
                raise InputError(f"{self.name!r} moves by {unit}, not by {end!r}")

    def lacks_order(self) -> InputError:
        """Returns the error for a range or a move on a variable whose values have no order."""
        return InputError(f"{self.name!r} has categories, not an order; list the permitted ones")

    def lacks_categories(self) -> InputError:
        """Returns the error for a list of categories on a variable that holds numbers."""
        return InputError(f"{self.name!r} holds numbers, not categories; give it a range")


def read_limits(
    limits: Limits,
    inputs: Iterable[str],
    members: Callable[[str], Iterable[str]],
    freed_by: Callable[[str], Iterable[str]],
) -> list[VariableLimits]:
    """Returns a record for each name that the limits bind. Their `rules` are left to the caller.

    `inputs` are the variables that `only` freezes unless it frees them. `members` gives the
    variables that a name in `frozen` stands for, and `freed_by` those for a name in `only`.
    Raises InputError if the limits contradict each other.
    """
    records: dict[str, VariableLimits] = {}

    def record_of(name: object) -> VariableLimits:
        return records.setdefault(str(name), VariableLimits(str(name)))

    for name, ends in limits.ranges.items():
        record_of(name).range = ends_of(f"the range of {name!r}", ends)
    for names, direction in ((limits.rise_only, (0, math.inf)), (limits.fall_only, (-math.inf, 0))):
        for record in map(record_of, as_list(names)):
            record.direction = _intersection(record.direction or ANYWHERE, direction)
    for name, ends in limits.move_by.items():
        record_of(name).move_by = ends_of(f"move_by of {name!r}", ends, takes_shares=True)
    for name, targets in limits.move_within.items():
        record_of(name).move_within = targets
    for name, categories in limits.categories.items():
        record_of(name).categories = as_list(categories)

    frozen = {member for name in as_list(limits.frozen) for member in members(name)}
    if limits.only is not None:
        free = {member for name in as_list(limits.only) for member in freed_by(name)}
        if free and free <= frozen:
            raise InputError("the limits contradict each other: all that may change is frozen")
        frozen |= set(inputs) - free
    for name in sorted(frozen):
        record_of(name).is_frozen = True

    for record in records.values():
        low, high = record.move or ANYWHERE
        # Of a share and a number with one sign, the row decides which is the greater.
        is_empty = low > high and low * high <= 0
        if is_empty or (record.is_frozen and not low <= 0 <= high):
            raise InputError(
                f"the limits contradict each other: move_by makes {record.name!r} move in a way "
                "that another limit rules out"
            )
    return list(records.values())


def _intersection(first: Ends, second: Ends) -> Ends:
    """Returns the range that lies within both."""
    return max(first[0], second[0]), min(first[1], second[1])


def ends_of(what: str, ends: Range, takes_shares: bool = False) -> Ends:
    """Returns a user's range as two numbers. Raises InputError if it is malformed or empty.

    `what` names the range in the message. With `takes_shares`, an end may be a percentage.
    """
    try:
        if isinstance(ends, str):
            raise TypeError
        low, high = ends
        low = -math.inf if low is None else _number(low, takes_shares)
        high = math.inf if high is None else _number(high, takes_shares)
    except (TypeError, ValueError):
        raise InputError(f"{what} must be (low, high), not {ends!r}") from None
    if not (depends_on_row(low, high) or low <= high) or low == math.inf or high == -math.inf:
        low_text, high_text = (end if isinstance(end, Day) else f"{end:g}" for end in (low, high))
        raise InputError(f"{what} is empty: {low_text} is not at most {high_text}")
    return low, high


def depends_on_row(first: float | None, second: float | None) -> bool:
    """Whether only the row tells the greater of two ends: a `Share` and a number of one sign."""
    if first is None or second is None or math.isinf(first) or math.isinf(second):
        return False
    return isinstance(first, Share) != isinstance(second, Share) and first * second > 0


def _number(end: Any, takes_shares: bool) -> float:
    """Returns one end of a range as a number, a `Day` or a `Share`. Raises ValueError if not."""
    if is_date(end):
        return read_day(end)
    if takes_shares and (isinstance(end, Share) or str(end).strip().endswith("%")):
        return Share(str(end).strip().removesuffix("%").replace("−", "-"))
    if isinstance(end, Share):
        raise ValueError
    # A float cannot hold every integer, such as a time in nanoseconds.
    return int(end) if isinstance(end, Integral) else float(end)


def shifted(ends: Ends, value: float) -> Ends:
    """Returns the range that a value reaches by a move within `ends`.

    It adds in decimals, as people do, so that 0.1 and 0.2 more are 0.3.
    """
    start = Decimal(str(value + 0))  # Adding 0 makes a number of a flag.

    def moved(step: float) -> float:
        if isinstance(step, Share):
            return float(start + abs(start) * Decimal(float.__repr__(step)) / 100)
        if isinstance(step, int) and isinstance(value, int):
            return value + step
        return float(start + Decimal(str(step)))

    return moved(ends[0]), moved(ends[1])


@dataclass(frozen=True)
class Costs:
    """What a change costs: for each changed feature, `fee` + weight × distance ÷ scale."""

    weights: Mapping[str, float] = field(default_factory=dict)
    """How much a move counts, by name. The default is 1."""
    scales: Mapping[str, float] = field(default_factory=dict)
    """The distance that counts as 1, by name.

    The default is a column's standard deviation, or the range of the numbers that a rule set states
    for a variable.
    """
    fee: float = 1.0
    """What any change of a feature costs, whatever its distance."""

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
    """Raises InputError, which names `what`, unless the number can be a cost."""
    if not isinstance(number, Real) or not 0 <= float(number) < math.inf:
        raise InputError(f"{what} must be a number from 0 up, not {number!r}")
    if float(number) > _LARGEST_COST:
        raise InputError(f"{what} can be at most 1e18, not {number!r}")


def as_list(names: Iterable[Any]) -> list[Any]:
    """Returns the names as a list. One text alone stands for itself, and not for its letters."""
    if not isinstance(names, Iterable):
        raise InputError(f"expected a text or a list, not {names!r}")
    return [names] if isinstance(names, str) else list(names)


def rejoined(
    pieces: Sequence[str], known_names: Collection[str], split: Callable[[str], list[str]]
) -> list[str]:
    """Returns the pieces of a list, with each known name that `split` cut apart joined again.

    Pieces that are all known names themselves stay apart.
    """
    if all(piece in known_names for piece in pieces):
        return list(pieces)
    names_by_pieces = {tuple(split(name)): name for name in sorted(known_names)}
    longest = max(map(len, names_by_pieces), default=1)
    names = []
    start = 0
    while start < len(pieces):
        name, length = pieces[start], 1
        for end in range(start + 2, min(start + longest, len(pieces)) + 1):
            run = tuple(pieces[start:end])
            if run in names_by_pieces and not all(piece in known_names for piece in run):
                name, length = names_by_pieces[run], len(run)
        names.append(name)
        start += length
    return names
