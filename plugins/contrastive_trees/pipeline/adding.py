"""A first step of a pipeline that only adds columns, such as a ratio of two others."""

from contextlib import suppress
from typing import Any, NamedTuple

import pandas as pd
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer

from contrastive import InputError
from contrastive_trees.pipeline.calling import undisturbed
from contrastive_trees.pipeline.lineage import Lineage, names_of


class Adding(NamedTuple):
    step: Any
    given: list[Any]
    """The names of the columns that it takes."""

    def __call__(self, table: Any) -> Any:
        with undisturbed():
            return self.step.transform(table[self.given].copy())


def without_adding(fitted: Any, data: Any) -> tuple[Any, Any, Adding | None]:
    """The rest of the pipeline, the data as that gets it, and the step. Or both as they are."""
    if may_add(fitted) and isinstance(data, pd.DataFrame):
        adding = Adding(fitted[0], list(fitted[0].feature_names_in_))
        with suppress(Exception):  # The user's own function; the step is then refused by name.
            wider = adding(data)
            if wider[adding.given].equals(data[adding.given]):
                return fitted[1:], wider, adding
    return fitted, data, None


def may_add(fitted: Any) -> bool:
    """Whether it is a pipeline whose second step takes more columns than the first, by name."""
    if not (isinstance(fitted, Pipeline) and len(fitted) > 1):
        return False
    given, wider = (set(getattr(step, "feature_names_in_", ())) for _, step in fitted.steps[:2])
    if not (given and given < wider):
        return False
    with suppress(InputError):  # One that flags missing values, say, is read like any other step.
        if type(step := fitted[0]) is not FunctionTransformer:
            return not Lineage([step], len(given), names_of(step), {}).outputs
    return True
