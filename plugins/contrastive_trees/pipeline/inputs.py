"""The inputs of a model's trees, whether all get one table or each member makes its own."""

from collections.abc import Sequence
from typing import Any

from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import Family, Seen


class Tables(list[Any]):
    """One for each of a family's readers."""


class Branches:
    """The step that gives each member of a mean the same rows, to pass through its own steps."""

    def __init__(self, branches: list[list[Any]], count: int, names: list[Any] | None) -> None:
        self.branches, self.n_features_in_, self.feature_names_in_ = branches, count, names

    def transform(self, rows: Any) -> Tables:
        return Tables(table for steps in self.branches for table in tables_of(steps, rows))


def tables_of(steps: Sequence[Any], rows: Any) -> Tables:
    for step in steps:
        rows = rows if is_sampler(step) else step.transform(rows)
    return rows if isinstance(rows, Tables) else Tables([rows])


def is_sampler(step: Any) -> bool:
    """imbalanced-learn's pipeline passes over such a step when it predicts."""
    return hasattr(step, "fit_resample")


class Inputs:
    """Those of some rows, as the libraries read them."""

    def __init__(self, family: Family, tables: Tables) -> None:
        every = list(map(Seen, family.readers(), tables))
        self._places = [(seen, n) for seen in every for n in range(seen.family.column_count)]
        self.absent = sorted({number for seen in every for number in seen.absent})
        """The numbers that may count as missing."""

    def numbers(self, column: int) -> Array:
        return Seen.numbers(*self._places[column])

    def missing(self, column: int) -> Array:
        return Seen.missing(*self._places[column])
