"""Adds up the leaves that each of many points reaches, as a model's own `predict` does.

A *cell* is an interval or a category of a feature that the model tells apart. A *point* has one
cell of each feature.
"""

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import entry
from contrastive_trees.ensemble.grid import WORD_BITS
from contrastive_trees.ensemble.trees import Trees


def totals_at(trees: Trees, values: Array, points: Array) -> Array:
    """Returns a row of sums for each point. `values` has what each leaf adds to each sum."""
    grid = trees.grid
    cells = np.ascontiguousarray(points + grid.offsets[:-1], np.int64)
    totals = np.zeros((len(points), values.shape[1]))
    values = np.ascontiguousarray(values, float)
    _add_leaves(grid.axes, trees.nodes, trees.masks, values, cells, totals)
    return totals


@entry
def _add_leaves(
    axes: Array, nodes: Array, masks: Array, values: Array, cells: Array, totals: Array
) -> None:
    """Adds to each row of `totals` the leaves that the same row of numbered `cells` reaches."""
    root = 0
    while root < len(nodes):
        for point in range(len(cells)):
            place = root
            while nodes[place].leaf < 0:
                place += 1
                while True:
                    node = nodes[place]
                    cell = cells[point, node.axis]
                    bit = cell - axes[node.axis].unordered
                    if bit < 0 and node.start <= cell < node.end:
                        break
                    if bit >= 0 and masks[node.mask + bit // WORD_BITS] >> bit % WORD_BITS & 1:
                        break
                    place += node.size
            for column in range(totals.shape[1]):
                totals[point, column] += values[nodes[place].leaf, column]
        root += nodes[root].size
