"""Small helpers for NumPy arrays, and their conversion to and from the bits of a Python integer."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
"""A NumPy array of any shape and dtype."""


def flags_of(mask: int, size: int) -> Array:
    """Returns the lowest `size` bits of a mask as booleans, bit 0 first."""
    packed = np.frombuffer(mask.to_bytes((size + 7) // 8, "little"), dtype=np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(bool)


def mask_of(flags: Array) -> int:
    """Returns the integer whose bits are these booleans, bit 0 first."""
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def offsets_of(sizes: Any) -> Array:
    """Returns where blocks of these sizes begin, and then the end: [2, 3] gives [0, 2, 5]."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def spread(sizes: Array) -> tuple[Array, Array]:
    """Returns the block of each item in blocks of these sizes, and its position in that block.

    For example, [2, 1] gives [0, 0, 1] and [0, 1, 0].
    """
    blocks = np.repeat(np.arange(len(sizes)), sizes)
    return blocks, np.arange(len(blocks)) - offsets_of(sizes)[blocks]


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """Returns the distinct rows in order, and for each of the rows its index among them.

    `np.unique(axis=0, return_inverse=True)` does the same, but is ten times slower.
    """
    order = np.lexsort(rows.T[::-1])
    is_new = np.ones(len(rows), dtype=bool)
    is_new[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    indices = np.empty(len(rows), dtype=int)
    indices[order] = np.cumsum(is_new) - 1
    return rows[order[is_new]], indices
