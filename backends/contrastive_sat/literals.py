"""Sets of literals as bit masks: atom n has bit 2n, and its negation bit 2n + 1."""

from collections.abc import Iterable, Iterator

Mask = int


def bit(literal: int) -> Mask:
    return 1 << (2 * literal if literal > 0 else 1 - 2 * literal)


def mask(literals: Iterable[int]) -> Mask:
    total = 0
    for literal in literals:
        total |= bit(literal)
    return total


def bits(members: Mask) -> Iterator[Mask]:
    while members:
        lowest = members & -members
        yield lowest
        members ^= lowest


def literals(members: Mask) -> list[int]:
    places = (each.bit_length() - 1 for each in bits(members))
    return [-(place >> 1) if place & 1 else place >> 1 for place in places]


def negated(members: Mask) -> Mask:
    positives = (1 << (members.bit_length() + 2 & ~1)) // 3  # 0b0101...01
    return (members & positives) << 1 | (members >> 1) & positives
