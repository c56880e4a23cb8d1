"""Splits off a first step of a pipeline that only adds columns, such as a ratio of two others.

Such a step mixes columns, so it cannot be traced. The rest of the pipeline is explained instead,
and the added columns count as derived ones.
"""

from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from contrastive import InputError
from contrastive_trees.pipeline.calling import undisturbed
from contrastive_trees.pipeline.lineage import Lineage


class ColumnAdder(NamedTuple):
    """A step that adds columns. Calling it with a frame returns the frame with those columns."""

    step: Any
    input_names: list[Any]
    """The names of the columns that it takes."""

    def __call__(self, table: Any) -> Any:
        with undisturbed():
            return self.step.transform(table[self.input_names].copy())


def split_column_adder(
    fitted: Any, data: Any, declared: Any = True
) -> tuple[Any, Any, ColumnAdder | None]:
    """Returns the rest of the pipeline, the data as that gets it, and the step that adds columns.

    `fitted` is the user's model, and `declared` is the option `derived`, which may map columns to
    their formulas. The pipeline and the data come back as they are if there is no such step. That
    is so too if each new column follows just one other, unless `declared` names one of them.
    """
    if not (may_add_columns(fitted) and isinstance(data, pd.DataFrame)):
        return fitted, data, None
    adder = ColumnAdder(fitted[0], list(fitted[0].feature_names_in_))
    try:
        wider = adder(data)
        only_adds = wider[adder.input_names].equals(data[adder.input_names])
    except Exception:  # The user's own function; the step is then refused by name.
        return fitted, data, None
    added = set(wider.columns).difference(adder.input_names)
    has_formula = isinstance(declared, Mapping) and not added.isdisjoint(declared)
    if only_adds and (has_formula or not _treats_columns_alone(adder, data[adder.input_names])):
        return fitted[1:], wider, adder
    return fitted, data, None


def may_add_columns(fitted: Any) -> bool:
    """Whether this is a pipeline whose first step may add columns that cannot be traced.

    The sign of that is a second step that was fitted on more named columns than the first.
    """
    if not (isinstance(fitted, Pipeline) and len(fitted) > 1):
        return False
    first_names, second_names = (
        set(getattr(step, "feature_names_in_", ())) for _, step in fitted.steps[:2]
    )
    if not (first_names and first_names < second_names):
        return False
    # A step that flags missing values, say, is read like any other.
    adder = ColumnAdder(fitted[0], list(fitted[0].feature_names_in_))
    is_function = type(adder.step) is FunctionTransformer
    return is_function or not _treats_columns_alone(adder, None)


def _treats_columns_alone(adder: ColumnAdder, data: Any) -> bool:
    """Whether each output of the step follows one input, so that it can be traced."""
    try:
        Lineage([adder.step], len(adder.input_names), adder.input_names, {}, data)
    except InputError:
        return False
    return True
