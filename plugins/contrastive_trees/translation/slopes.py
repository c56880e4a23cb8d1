"""Turns a linear model on binned or categorical features, such as a scorecard, into trees.

Each feature gets one tree, which looks up the points of the feature's cell.

A *slope* is a coefficient of the linear model, and an *input* is a column that it takes, after all
steps of the pipeline. A feature's *cells* are its bins or categories, and with them it is an
*axis*.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import NamedTuple

import numpy as np

from contrastive import InputError
from contrastive_trees.features.axis import Axis
from contrastive_trees.pipeline.inputs import Inputs
from contrastive_trees.pipeline.model import Model
from contrastive_trees.readers.family import Tree
from contrastive_trees.readers.lookups import lookup_tree
from contrastive_trees.translation.splits import Input


class Lookup(NamedTuple):
    """The tree of one feature's points. It tests an extra input, numbered after the model's."""

    feature: int
    """The index of the feature."""
    cells: Input
    """The extra input, which gives each cell of the feature a rank."""
    tree: Tree


def sloped(model: Model) -> list[int]:
    """Returns the inputs that have a nonzero coefficient in a linear model."""
    slopes = model.family.slopes
    return [] if slopes is None else np.flatnonzero(slopes.any(axis=1)).tolist()


def lookups_of(
    model: Model, seen: Inputs, axes: Mapping[int, Axis], feature_of: Sequence[int]
) -> Iterator[Lookup]:
    """Yields a tree for each feature that has a slope, or for each member of a mean that has one.

    `seen` has the model's inputs for the cells of all axes, and `feature_of` each input's feature.
    """
    slopes = model.family.slopes
    if slopes is None:
        return
    tables = {index: np.zeros((axis.size, slopes.shape[1])) for index, axis in axes.items()}
    for column in sloped(model):
        table = tables[feature_of[column]]
        table += np.outer(np.nan_to_num(seen.numbers(column)[: len(table)]), slopes[column])
    extra_input = len(model.readers)
    # The members of a mean share no tree, so each selects its own sum.
    selections = np.eye(slopes.shape[1]) if model.family.member_links else np.ones((1, 1))
    for selection, index in product(selections, tables):
        if not (slopes[np.equal(feature_of, index)] * selection).any():
            continue
        points, axis = tables[index] * selection, axes[index]
        # Categories with like points lie together, which tightens the bounds of a search.
        order = np.r_[: axis.ordered, axis.ordered + np.argsort(points[axis.ordered :, -1])]
        cells = Input(
            np.argsort(order).astype(float), np.zeros(axis.size, bool), listed_go_left=True
        )
        yield Lookup(
            index,
            cells,
            lookup_tree(points[order], [extra_input], [np.arange(axis.size)], is_reached=None),
        )
        extra_input += 1


def refuse_slopes_on_numbers(model: Model, axes: Sequence[Axis]) -> None:
    """Raises InputError if a linear model takes a number unbinned, so that it varies in a cell."""
    numbers = {axis.feature.columns[0]: axis.feature.name for axis in axes if axis.ordered}
    for column in sloped(model):
        source = model.outputs[column]
        if source.column in numbers and not source.is_stepped:
            raise InputError(
                f"the {type(model.readers[column][0].estimator).__name__} takes "
                f"{numbers[source.column]!r} as a number, so it is no scorecard and cannot be "
                "explained; train it on bins of that column or, if the column holds codes or "
                "weights of evidence already, declare it with `categorical` or --categorical"
            )
