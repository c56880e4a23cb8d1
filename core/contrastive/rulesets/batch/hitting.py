"""Finds the smallest hitting sets of many families at once, with NumPy.

A set has up to 64 elements, and is the bits of one word. A *hitting set* of a family shares an
element with each of its sets.

The search is breadth first. A node takes the smallest set that it does not hit yet, and has a child
for each of its elements. A child may not choose the elements of its elder siblings, so no set is
reached twice. The first level at which a node hits every set has all smallest hitting sets.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint64]
WORD_BITS = 64
_MOST_WORDS = 2**19
"""How many words the nodes of one level may hold. Beyond that, the families take turns."""
_MOST_RETURNED = 32
_ONE = np.uint64(1)


class _Nodes(NamedTuple):
    """The nodes of one level, with an entry for each in every array."""

    family: NDArray[np.intp]
    chosen: Words
    banned: Words
    unhit: Words
    """A row of words for each node, with a bit for each set of its family that it does not hit."""

    def where(self, mask: NDArray[np.bool_]) -> "_Nodes":
        """Returns some of the nodes."""
        return _Nodes(self.family[mask], self.chosen[mask], self.banned[mask], self.unhit[mask])


def smallest_hitting_sets(families: Words, element_count: int) -> list[list[int]]:
    """Returns some smallest hitting sets for each row of `families`, in which 0 is padding.

    The list is empty for a family whose search would take too much memory.
    """
    sizes = np.bitwise_count(families) - np.uint8(1)  # Padding wraps round, and so comes last.
    order = np.argsort(sizes, axis=1, kind="stable")
    longest = int(np.count_nonzero(families, axis=1).max())
    sets = np.zeros((len(families), (longest // WORD_BITS + 1) * WORD_BITS), np.uint64)
    sets[:, :longest] = np.take_along_axis(families, order[:, :longest], axis=1)
    missed = [_packed(sets & np.uint64(1 << element) == 0) for element in range(element_count)]
    missed_by = np.stack(missed or [_packed(sets == 0)], axis=1)

    hitting_sets: list[list[int]] = [[] for _ in families]
    is_solved = np.zeros(len(families), bool)
    nothing = np.zeros(len(families), np.uint64)
    pending = [_Nodes(np.arange(len(families)), nothing, nothing, _packed(sets != 0))]
    while pending:
        nodes = pending.pop()
        first_unhit = _first_bits(nodes.unhit)
        is_hitting = first_unhit < 0
        if is_hitting.any():
            solved = nodes.family[is_hitting]
            for family, chosen in zip(
                solved.tolist(), nodes.chosen[is_hitting].tolist(), strict=True
            ):
                if len(hitting_sets[family]) < _MOST_RETURNED:
                    hitting_sets[family].append(chosen)
            is_solved[solved] = True
        options = sets.take(nodes.family * sets.shape[1] + first_unhit) & ~nodes.banned
        options[is_solved.take(nodes.family)] = 0
        if options.any():
            pending += _within_memory(_children(nodes, options, missed_by))
    return hitting_sets


def _children(nodes: _Nodes, options: Words, missed_by: Words) -> _Nodes:
    """Returns a child for each element of each node's `options`.

    `missed_by` has for each family and element the sets that lack the element.
    """
    parents = np.flatnonzero(options)
    remaining = options.take(parents)
    all_parents, all_bits = [], []
    while len(parents):
        bits = remaining & -remaining
        all_parents.append(parents)
        all_bits.append(bits)
        remaining = remaining ^ bits
        has_more = np.flatnonzero(remaining)
        parents, remaining = parents.take(has_more), remaining.take(has_more)
    parents, bits = np.concatenate(all_parents), np.concatenate(all_bits)
    lower_bits = bits - _ONE
    family = nodes.family.take(parents)
    _, element_count, word_count = missed_by.shape
    rows = family * element_count + np.bitwise_count(lower_bits)
    return _Nodes(
        family,
        nodes.chosen.take(parents) | bits,
        nodes.banned.take(parents) | (options.take(parents) & lower_bits),
        nodes.unhit.take(parents, axis=0) & missed_by.reshape(-1, word_count).take(rows, axis=0),
    )


def _within_memory(nodes: _Nodes) -> list[_Nodes]:
    """Returns the nodes in groups of whole families, without any family that alone is too large."""
    if nodes.unhit.size <= _MOST_WORDS:
        return [nodes]
    first, last = nodes.family.min(), nodes.family.max()
    if first == last:
        return []
    is_early = nodes.family <= (first + last) // 2
    return [*_within_memory(nodes.where(is_early)), *_within_memory(nodes.where(~is_early))]


def _packed(truths: NDArray[np.bool_]) -> Words:
    """Returns each row of truth values as words. Its length must be a multiple of 64."""
    return np.packbits(truths, axis=1, bitorder="little").view("<u8")


def _first_bits(rows: Words) -> NDArray[np.intp]:
    """Returns the position of the first set bit in each row of words, or -1 if it has none."""
    positions = np.full(len(rows), -1)
    for column in reversed(range(rows.shape[1])):
        words = rows[:, column]
        in_word = np.bitwise_count((words & -words) - _ONE).astype(np.intp)
        positions = np.where(words != 0, in_word + column * WORD_BITS, positions)
    return positions
