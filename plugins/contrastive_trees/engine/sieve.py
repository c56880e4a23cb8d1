"""Picks out the leaves near a point with a bit for each, so that no kernel need read them all."""

from collections.abc import Iterable

import numpy as np

from contrastive_trees.cells.ensemble import flags_of
from contrastive_trees.cells.leaves import mask_of
from contrastive_trees.engine.arrays import WORD_BITS, Table, uses_of
from contrastive_trees.models.family import Array

_FEWEST_LEAVES, _MOST_BITS = 1000, 2**28
_USES_FIRST = 100
"""Making it takes about as long as reading all leaves this often."""


class Sieve:
    def __init__(self, table: Table) -> None:
        self._table, self._count, self._uses = table, len(table.tree), 0
        self._pays = _FEWEST_LEAVES <= self._count <= _MOST_BITS // table.offset[-1]
        self._ruled_out: list[int] = []
        """For each cell, the leaves that no point with it reaches."""

    def leaves(self, cells: Iterable[int], most: int = 0) -> Array | None:
        """Those that at most this many of the cells rule out. None while a sieve does not pay."""
        if not self._ruled_out:
            self._uses += 1
            if not self._pays or self._uses < _USES_FIRST:
                return None
            self._ruled_out = self._by_cell()
        oftener = [0] * (most + 1)  # At n, the leaves that are ruled out more than n times.
        for leaves in map(self._ruled_out.__getitem__, cells):
            for times in range(most, 0, -1):
                oftener[times] |= oftener[times - 1] & leaves
            oftener[0] |= leaves
        return np.flatnonzero(~flags_of(oftener[most], self._count)).astype(np.int32)

    def _by_cell(self) -> list[int]:
        table, uses, found = self._table, uses_of(self._table), []
        for axis, first_loose in enumerate(table.first_loose.tolist()):
            leaf, start, end, mask = uses.sets[uses.first[axis] : uses.first[axis + 1]].T.copy()
            for cell in range(table.offset[axis], table.offset[axis + 1]):
                if cell < first_loose:
                    is_out = (cell < start) | (cell >= end)
                else:
                    word, bit = divmod(cell - first_loose, WORD_BITS)
                    is_out = table.masks[mask, word] >> bit & 1 == 0
                flags = np.zeros(self._count, dtype=bool)
                flags[leaf[is_out]] = True
                found.append(mask_of(flags))
        return found
