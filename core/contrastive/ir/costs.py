"""What literals cost, held exactly as integers that count ten-thousandths."""

from collections.abc import Collection, Iterable, Mapping
from decimal import Decimal
from fractions import Fraction
from numbers import Real
from types import MappingProxyType
from typing import ClassVar

from contrastive.errors import InputError, unknown
from contrastive.logic.explanation import Literal

_LARGEST = 10**18
_LARGEST_WITH_DECIMALS = 10**11
"""Up to here, a float in a file holds four decimals exactly."""


class LiteralCosts:
    """The cost of each literal, already checked, so that a problem takes it as it is.

    A subclass may override `of` to work a cost out when it is asked for.
    """

    UNIT: ClassVar[int] = 10_000
    """A cost of 1, in ten-thousandths."""
    _listed: Mapping[Literal, int] = MappingProxyType({})

    def __init__(self, ten_thousandths: Mapping[Literal, int] | None = None) -> None:
        self._listed = dict(ten_thousandths or {})

    def of(self, literal: Literal) -> int:
        """Returns a literal's cost in ten-thousandths. An unlisted literal costs one `UNIT`."""
        return self._listed.get(literal, self.UNIT)

    @property
    def listed(self) -> Mapping[Literal, int]:
        """The costs that are due whenever their literal changes, even if no explanation says so."""
        return self._listed

    def to_dict(self, atoms: Iterable[str]) -> dict[str, int | float]:
        """Returns the table `[costs]` of a problem file with these atoms."""
        return {
            str(literal): in_units(self.of(literal))
            for literal in both_signs(atoms)
            if literal in self._listed or self.of(literal) != self.UNIT
        }

    def __eq__(self, other: object) -> bool:
        if type(self) is LiteralCosts and type(other) is LiteralCosts:
            return self._listed == other._listed
        return self is other

    def __hash__(self) -> int:
        return hash(frozenset(self._listed.items()))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({dict(self._listed) or ''})"


def both_signs(atoms: Iterable[str]) -> list[Literal]:
    """Returns each atom as a literal, followed by its negation."""
    return [Literal(name, sign) for name in atoms for sign in (True, False)]


def in_units(ten_thousandths: int) -> int | float:
    """Returns a cost in the user's units, as an `int` if it has no decimals."""
    whole, remainder = divmod(ten_thousandths, LiteralCosts.UNIT)
    return ten_thousandths / LiteralCosts.UNIT if remainder else whole


def in_ten_thousandths(number: object) -> int:
    """Returns a user's cost in ten-thousandths. Raises InputError if that is not exact.

    Nothing is rounded, because that could change which explanation is the cheapest.
    """
    if isinstance(number, bool) or not isinstance(number, Real | Decimal):
        raise InputError(f"expected a number from 0 up, found {number!r:.60}")
    # As written, and not as a float holds it: 0.1 is one tenth.
    written: Fraction | Decimal = number if isinstance(number, Fraction) else Decimal(str(number))
    if (isinstance(written, Decimal) and written.is_nan()) or not 0 <= written <= _LARGEST:
        raise InputError(f"expected a number from 0 to 1e18, found {number}")
    # Rounded first, because a number such as 1e-999999999 would make a vast fraction.
    exact = Fraction(str(round(written, 4)))
    if exact != written:
        raise InputError(f"{number} has more than four decimals; round it, or scale all costs up")
    if exact.denominator > 1 and exact > _LARGEST_WITH_DECIMALS:
        raise InputError(f"a number above 1e11 must be whole, and {number} is not")
    return int(exact * LiteralCosts.UNIT)


def read_costs(table: object, atoms: Collection[str], keys: Collection[str]) -> LiteralCosts:
    """Returns the costs in a table from literals to numbers, or raises InputError.

    `keys` are those of a problem file, to recognise one that is misplaced.
    """
    if not isinstance(table, Mapping):
        raise InputError('expected a table from literals to numbers, such as { a = 2, "~a" = 0.5 }')
    costs: dict[Literal, int] = {}
    for key, number in table.items():
        if isinstance(number, Mapping):
            raise InputError(f"{key!r} holds a table; put a name with a dot in quotes")
        literal = _literal(key, atoms)
        if literal.atom not in atoms:
            # In TOML, a key that is typed below [costs] lands in it.
            if key in keys:
                raise InputError(f"{key!r} stands in [costs]; move that key above it")
            raise unknown("atom", literal.atom, atoms)
        try:
            cost = in_ten_thousandths(number)
        except InputError as error:
            raise InputError(f"{literal}: {error}") from None
        if costs.setdefault(literal, cost) != cost:
            raise InputError(f"{literal} is given both {in_units(costs[literal])} and {number}")
    return LiteralCosts(costs)


def _literal(key: object, atoms: Collection[str]) -> Literal:
    """Returns the literal that a key of the table names.

    A key is already in quotes, so a name with spaces needs no second pair.
    """
    if isinstance(key, Literal):
        return key
    try:
        literal = Literal.parse(key)
    except InputError:
        if not isinstance(key, str):
            raise
        return Literal(key.removeprefix("~"), not key.startswith("~"))
    is_bare_name = literal.atom not in atoms and key in atoms
    return Literal(str(key)) if is_bare_name else literal
