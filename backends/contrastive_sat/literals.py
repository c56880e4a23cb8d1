"""Sets of literals as bit masks: atom n has bit 2n, and its negation bit 2n + 1.

A literal is numbered as in DIMACS. A mask can stand for a clause, a term or an assignment.
"""

from collections.abc import Iterable, Iterator

Mask = int
"""A set of literals, as the bits of an integer."""


def bit(literal: int) -> Mask:
    """Returns the mask that holds just this literal."""
    return 1 << (2 * literal if literal > 0 else 1 - 2 * literal)


def mask(literals: Iterable[int]) -> Mask:
    """Returns the mask that holds these literals."""
    return sum(map(bit, set(literals)))


def bits(members: Mask) -> Iterator[Mask]:
    """Yields a mask of one literal for each member, lowest atom first."""
    while members:
        lowest = members & -members
        yield lowest
        members ^= lowest


def literals(members: Mask) -> list[int]:
    """Returns the members of a mask as numbers, lowest atom first."""
    places = (member.bit_length() - 1 for member in bits(members))
    return [-(place >> 1) if place & 1 else place >> 1 for place in places]


def negated(members: Mask) -> Mask:
    """Returns the mask with each literal replaced by its negation."""
    positives = (1 << (members.bit_length() + 2 & ~1)) // 3  # 0b0101...01
    return (members & positives) << 1 | (members >> 1) & positives
