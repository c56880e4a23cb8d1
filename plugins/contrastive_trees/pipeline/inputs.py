"""Runs rows through the steps of a pipeline, and reads the results as the trees' library does.

An *input* is a column that the trees test. Usually all trees share one table of inputs, but each
member of a voting ensemble or a calibrator may make its own.
"""

from collections.abc import Sequence
from typing import Any

from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import Family, TreeInputs


class Tables(list[Any]):
    """The tables of inputs for some rows: one for each of `Family.readers()`."""


class Branches:
    """A step that gives the same rows to each member of a mean, to pass through its own steps."""

    def __init__(self, branches: list[list[Any]], count: int, names: list[Any] | None) -> None:
        """Takes each member's steps, and the count and names of the user's columns."""
        self.branches, self.n_features_in_, self.feature_names_in_ = branches, count, names

    def transform(self, rows: Any) -> Tables:
        """Returns the members' tables of inputs, in order."""
        return Tables(table for steps in self.branches for table in tables_of(steps, rows))


def tables_of(steps: Sequence[Any], rows: Any) -> Tables:
    """Returns what the steps make of the rows. Samplers are passed over."""
    for step in steps:
        rows = rows if is_sampler(step) else step.transform(rows)
    return rows if isinstance(rows, Tables) else Tables([rows])


def is_sampler(step: Any) -> bool:
    """Whether a step resamples training rows, as SMOTE does. It does nothing at prediction."""
    return hasattr(step, "fit_resample")


class Inputs:
    """The inputs of the trees for some rows, numbered through all the tables."""

    def __init__(self, family: Family, tables: Tables) -> None:
        views = list(map(TreeInputs, family.readers(), tables))
        self._places = [
            (view, place) for view in views for place in range(view.family.column_count)
        ]
        self.absent = sorted({number for view in views for number in view.absent})
        """The numbers that may count as missing."""

    def numbers(self, column: int) -> Array:
        """Returns an input's values as they are compared with thresholds, or its category codes."""
        return TreeInputs.numbers(*self._places[column])

    def missing(self, column: int) -> Array:
        """Returns, for each row, whether the trees take an input for missing."""
        return TreeInputs.missing(*self._places[column])
