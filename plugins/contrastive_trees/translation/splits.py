"""Finds which cells of an axis each test of the trees sends left, and which right.

Test `n` has two *sides*: `2n` is left and `2n + 1` is right. An axis has ordered cells, which are
ranges of numbers, followed by unordered ones, such as categories. A side consists of *pieces*, each
with one stretch of ordered cells and a bit mask of unordered ones.

An *input* is the column that a test reads, after all steps of the pipeline.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array, distinct_rows, mask_of
from contrastive_trees.ensemble.trees import Masks
from contrastive_trees.features.axis import Axis
from contrastive_trees.translation.nodes import Tests


class Input(NamedTuple):
    """The value of one input of the trees in each of some cells of its axis."""

    numbers: Array
    """For each cell, the number that is compared with thresholds, or the category's code."""
    missing: Array
    """For each cell, whether the trees take the input for missing."""
    listed_go_left: bool
    """Whether the library sends the categories that a test lists to the left."""

    def goes_left(self, tests: Tests, number: int) -> Array:
        """Returns for each cell whether the test with this number sends it left."""
        listed = tests.lists[tests.listed[number]]
        if listed is None:
            goes_left = self.numbers <= tests.threshold[number]
        else:
            goes_left = np.isin(self.numbers, list(listed)) == self.listed_go_left
        return np.asarray(np.where(self.missing, tests.missing_left[number], goes_left))


def pieces_of(cells: Input, axis: Axis, tests: Tests, masks: Masks) -> Array:
    """Returns the pieces of these tests as rows of side, start, end and mask, sorted by side.

    The mask is a place in `masks`. Only the first piece of a side has its unordered cells.
    """
    ordered, unordered = (
        Input(cells.numbers[part], cells.missing[part], cells.listed_go_left)
        for part in (slice(axis.ordered), slice(axis.ordered, axis.size))
    )
    stretches = _stretches(ordered, tests) if axis.ordered else np.zeros((0, 3), dtype=int)
    side_masks = _masks_of(unordered, tests, masks)
    has_only_mask = side_masks > 0
    has_only_mask[stretches[:, 0]] = False
    side = np.flatnonzero(has_only_mask)
    pieces = np.concatenate([stretches, np.column_stack([side, np.zeros((len(side), 2), int)])])
    pieces = pieces[np.argsort(pieces[:, 0], kind="stable")]
    is_first = np.diff(pieces[:, 0], prepend=-1) > 0
    return np.column_stack([pieces, np.where(is_first, side_masks[pieces[:, 0]], 0)])


def _stretches(cells: Input, tests: Tests) -> Array:
    """Returns the stretches of ordered cells on each side, as rows of side, start and end.

    Within a monotone run of the input, a test changes sides at most once. So each run is split in
    two, and neighbouring parts on the same side are then joined.
    """
    count, runs = len(tests.column), list(_runs(cells, is_constant=bool(tests.listed.any())))
    starts = np.repeat([start for start, _ in runs], 2) + np.zeros((count, 1), dtype=int)
    goes_left = np.zeros(starts.shape, dtype=bool)
    for place, (start, end) in enumerate(runs):
        run, turn = cells.numbers[start:end], np.full(count, end)
        if cells.missing[start]:
            begins_left = tests.missing_left
        elif run[0] <= run[-1]:
            begins_left = np.ones(count, bool)
            turn = start + np.searchsorted(run, tests.threshold, "right")
        else:
            begins_left = np.zeros(count, bool)
            turn = end - np.searchsorted(run[::-1], tests.threshold, "right")
        starts[:, 2 * place + 1] = turn
        goes_left[:, 2 * place], goes_left[:, 2 * place + 1] = begins_left, ~begins_left
    for number in np.flatnonzero(tests.listed).tolist():
        goes_left[number] = cells.goes_left(tests, number).take(starts[number], mode="clip")
    ends = np.column_stack([starts[:, 1:], np.full(count, len(cells.numbers))])
    side = 2 * np.arange(count)[:, None] + ~goes_left
    side, starts, ends = (array[starts < ends] for array in (side, starts, ends))
    is_first, is_last = np.diff(side, prepend=-1) != 0, np.diff(side, append=-1) != 0
    return np.column_stack([side[is_first], starts[is_first], ends[is_last]])


def _runs(cells: Input, is_constant: bool) -> Iterator[tuple[int, int]]:
    """Returns the (start, end) of runs of cells in which the input is missing or monotone.

    With `is_constant`, as tests of categories need, it is constant in each.
    """
    before, after = cells.numbers[:-1], cells.numbers[1:]
    moves = np.flatnonzero((before < after) | (before > after))
    rises = (before < after)[moves]
    turns = moves if is_constant else moves[1:][rises[1:] != rises[:-1]]
    edges = np.union1d(turns, np.flatnonzero(cells.missing[1:] != cells.missing[:-1])) + 1
    return pairwise([0, *edges.tolist(), len(cells.numbers)])


def _masks_of(cells: Input, tests: Tests, masks: Masks) -> Array:
    """Returns, for each side, the place in `masks` of its set of unordered cells."""
    if not len(cells.numbers):
        return np.zeros(2 * len(tests.column), dtype=int)
    # Tests whose thresholds lie between the same two values split alike, so only one is run.
    ranks = np.searchsorted(np.unique(cells.numbers[~cells.missing]), tests.threshold, "right")
    kinds, which = distinct_rows(np.column_stack([ranks, tests.missing_left, tests.listed]))
    examples = np.zeros(len(kinds), dtype=int)
    examples[which] = np.arange(len(which))
    lefts = (cells.goes_left(tests, number) for number in examples.tolist())
    numbers = [[masks.place(mask_of(side)) for side in (left, ~left)] for left in lefts]
    return np.array(numbers)[which].ravel()
