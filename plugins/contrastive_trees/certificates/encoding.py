"""Writes a model as a certificate holds it: trees over the user's own columns and units.

A model's thresholds cut each feature into *cells*, and an *axis* is a feature with its cells. A
certificate calls a category or a missing value a *label*, and lists a set of cells as intervals and
labels. docs/certificate-format.md has the format.
"""

import math
from collections.abc import Sequence
from datetime import datetime, time
from functools import reduce
from operator import or_
from typing import Any

import numpy as np

import contrastive_checker as checker
from contrastive_trees.arrays import Array
from contrastive_trees.ensemble.boxes import Cells, members, runs
from contrastive_trees.ensemble.trees import Branch, branches_of
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.wording import value_text
from contrastive_trees.translation.scoring import Scoring
from contrastive_trees.values import Blank, for_json, native

Json = Any
"""A part of a certificate, in the types that JSON has."""
_MOST_BITS = 900
"""A model whose sums are tinier still keeps fewer digits."""
_SUM_BITS = 50
"""Leaves are rounded so that the greatest possible sum is a whole number of this many bits."""


def labels_of(axis: Axis) -> list[str]:
    """Returns a distinct name for each category and each kind of missing value."""
    labels = list(map(value_text, axis.unordered))
    if len(set(labels)) == len(labels):
        return labels
    return [
        f"missing as {value.value}" if type(value) is Blank else repr(value)
        for value in axis.unordered
    ]


def feature_entry(axis: Axis, columns: Sequence[Any]) -> Json:
    """Returns a feature with its cuts, and with what its `columns` hold for each label."""
    by_label = [axis.feature.spread(value) for value in axis.unordered]
    by_column = map(_as_in_csv, zip(*by_label, strict=True))
    held = map(list, zip(*by_column, strict=True))
    labels = dict(zip(labels_of(axis), held, strict=True))
    entry = {"columns": list(map(str, columns)), "labels": labels}
    return entry | {"cuts": for_json(list(axis.cuts))} if axis.ordered else entry


def _as_in_csv(column: Sequence[Any]) -> list[Json]:
    """Returns a column's values in JSON's types, with dates as pandas writes them to a CSV file."""
    values = list(map(native, column))
    moments = [value for value in values if isinstance(value, datetime)]
    has_times = any(moment.tzinfo or moment.time() != time() for moment in moments)
    texts = {moment: str(moment if has_times else moment.date()) for moment in moments}
    return [texts[value] if isinstance(value, datetime) else for_json(value) for value in values]


def value_entry(axis: Axis, value: Any) -> Json:
    """Returns a feature's value as a number or a label."""
    cell = axis.cell_of(value)
    return for_json(value) if cell < axis.ordered else labels_of(axis)[cell - axis.ordered]


def values_of(feature: checker.Feature, cells: Cells) -> Json:
    """Returns some cells as a list of intervals (low, high] and labels. An open end is None."""
    values: list[Any] = []
    for first, last in runs(cells & ((1 << feature.ordered) - 1), feature.ordered):
        low = feature.edges[first] if first else None
        values.append([low, feature.edges[last + 1] if last + 1 < feature.ordered else None])
    if cells >> feature.ordered:
        values += [label for label, cell in feature.labels.items() if cells >> cell & 1]
    return values


def bits_for(scorings: Sequence[Scoring]) -> int:
    """Returns how many binary digits the leaves of these models keep after the point."""
    greatest = sum(scoring.magnitude for scoring in scorings)
    return min(_SUM_BITS - math.frexp(greatest)[1], _MOST_BITS)


def tree_entries(
    scoring: Scoring, axes: Sequence[Axis], names: Sequence[str], bits: int
) -> list[Json]:
    """Returns a model's trees. The first has a single leaf, with the base score."""
    values, base = (
        np.ldexp(np.rint(np.ldexp(numbers, bits)), -bits)
        for numbers in (scoring.values.astype(float), scoring.base.astype(float))
    )
    branches, labels = branches_of(scoring.trees), list(map(labels_of, axes))
    tests = [
        _binary_tree(branches, root, axes, names, labels) for root in scoring.trees.roots.tolist()
    ]
    base_tree = {"feature": [None], "at_most": [None], "labels": [None], "otherwise": [None]}
    return [
        base_tree | {"adds": _adds(base[None], [0])},
        *(tree | {"adds": _adds(values, leaves)} for tree, leaves in tests),
    ]


def _adds(values: Array, leaves: Sequence[int]) -> Json:
    """Returns for each sum what each node adds, or None if no node does. An inner node is −1."""
    by_node = np.where(np.array(leaves)[:, None] >= 0, values[leaves], 0)
    return [column.tolist() if column.any() else None for column in by_node.T]


def _binary_tree(
    branches: Sequence[Branch],
    root: int,
    axes: Sequence[Axis],
    names: Sequence[str],
    labels: Sequence[Sequence[str]],
) -> tuple[Json, list[int]]:
    """Returns one tree with tests of two outcomes, and the number of the leaf at each node.

    A row that passes a test goes to the next node, and any other to the node `otherwise`.
    """
    nodes: list[list[Any]] = []
    leaves = []
    # Each entry has the siblings among which a row is yet to choose, and the test that it failed.
    pending: list[tuple[list[int], int | None]] = [([root], None)]
    while pending:
        siblings, failed = pending.pop()
        if failed is not None:
            nodes[failed][-1] = len(nodes)
        while len(siblings) == 1 and branches[siblings[0]].leaf < 0:
            siblings = _children(branches, siblings[0])
        if len(siblings) == 1:
            nodes.append([None, None, None, None])
            leaves.append(branches[siblings[0]].leaf)
            continue
        index = branches[siblings[0]].axis
        axis, intervals = axes[index], (1 << axes[index].ordered) - 1
        passing, failing = siblings[: len(siblings) // 2], siblings[len(siblings) // 2 :]
        if not branches[failing[0]].cells & intervals:  # No threshold lies above all numbers.
            passing, failing = failing, passing
        cells = reduce(or_, (branches[sibling].cells for sibling in passing))
        at_most = axis.cuts[(cells & intervals).bit_length() - 1] if cells & intervals else None
        passed = [labels[index][place] for place in members(cells >> axis.ordered)]
        pending += [(failing, len(nodes)), (passing, None)]
        nodes.append([names[index], for_json(at_most), passed or None, None])
        leaves.append(-1)
    columns = map(list, zip(*nodes, strict=True))
    return dict(zip(("feature", "at_most", "labels", "otherwise"), columns, strict=True)), leaves


def _children(branches: Sequence[Branch], parent: int) -> list[int]:
    """Returns the children that some cell leads to, from that of the lowest cell upwards."""
    children, child = [], parent + 1
    while child < parent + branches[parent].size:
        if branches[child].cells:
            children.append(child)
        child += branches[child].size
    return sorted(children, key=lambda child: branches[child].cells & -branches[child].cells)
