"""A linear model as trees: each feature gets one, with the points of each of its cells."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from contrastive import InputError
from contrastive_trees.features.axis import Axis
from contrastive_trees.pipeline.inputs import Inputs
from contrastive_trees.pipeline.model import Model
from contrastive_trees.readers.family import Tree
from contrastive_trees.readers.lookups import tree_of
from contrastive_trees.translation.splits import Input


class Lookup(NamedTuple):
    """A tree that tests an input of its own, which is numbered after the model's."""

    feature: int
    cells: Input
    tree: Tree


def sloped(model: Model) -> list[int]:
    """The inputs that have a slope."""
    slopes = model.family.slopes
    return [] if slopes is None else np.flatnonzero(slopes.any(axis=1)).tolist()


def lookups_of(
    model: Model, seen: Inputs, axes: Mapping[int, Axis], feature_of: Sequence[int]
) -> Iterator[Lookup]:
    """`seen` is for the cells of all axes. The members of a mean share no tree."""
    if (slopes := model.family.slopes) is None:
        return
    tables = {index: np.zeros((axis.size, slopes.shape[1])) for index, axis in axes.items()}
    for column in sloped(model):
        table = tables[feature_of[column]]
        table += np.outer(np.nan_to_num(seen.numbers(column)[: len(table)]), slopes[column])
    count = len(model.readers)
    for sums in np.eye(slopes.shape[1]) if model.family.bends else [1]:
        for index, table in tables.items():
            own, axis = table * sums, axes[index]
            # Categories with like points lie together, which tightens the bounds of a search.
            order = np.r_[: axis.ordered, axis.ordered + np.argsort(own[axis.ordered :, -1])]
            cells = Input(np.argsort(order).astype(float), np.zeros(axis.size, bool), True)
            if (slopes[np.equal(feature_of, index)] * sums).any():
                yield Lookup(
                    index, cells, tree_of(own[order], [count], [np.arange(axis.size)], None)
                )
                count += 1


def refuse_slopes_on_numbers(model: Model, axes: Sequence[Axis]) -> None:
    """Between two cuts, a sloped input must not change."""
    numbers = {axis.feature.columns[0]: axis.feature.name for axis in axes if axis.ordered}
    for column in sloped(model):
        if (source := model.outputs[column]).column in numbers and not source.is_stepped:
            raise InputError(
                f"the {type(model.readers[column][0].estimator).__name__} takes "
                f"{numbers[source.column]!r} as a number, so it is no scorecard and cannot be "
                "explained; train it on bins of that column or, if the column holds codes or "
                "weights of evidence already, declare it with `categorical` or --categorical"
            )
