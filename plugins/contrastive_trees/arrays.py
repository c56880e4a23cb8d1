"""Arrays, and their conversion to and from the bit masks of Python's integers."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


def flags_of(mask: int, size: int) -> Array:
    packed = np.frombuffer(mask.to_bytes((size + 7) // 8, "little"), dtype=np.uint8)
    return np.unpackbits(packed, count=size, bitorder="little").view(bool)


def mask_of(flags: Array) -> int:
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def offsets_of(sizes: Any) -> Array:
    """Where each of some stretches begins, and at last where they end."""
    return np.concatenate([[0], np.cumsum(sizes, dtype=np.int64)])


def spread(sizes: Array) -> tuple[Array, Array]:
    """For each member of stretches of these sizes: its stretch, and its place in that."""
    owners = np.repeat(np.arange(len(sizes)), sizes)
    return owners, np.arange(len(owners)) - offsets_of(sizes)[owners]


def distinct_rows(rows: Array) -> tuple[Array, Array]:
    """As `np.unique(axis=0, return_inverse=True)`, which is ten times slower."""
    order = np.lexsort(rows.T[::-1])
    is_new = np.ones(len(rows), dtype=bool)
    is_new[1:] = (rows[order[1:]] != rows[order[:-1]]).any(axis=1)
    which = np.empty(len(rows), dtype=int)
    which[order] = np.cumsum(is_new) - 1
    return rows[order[is_new]], which
