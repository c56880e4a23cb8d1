"""A fitted model with its pipeline, behind one interface."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.base import BaseEstimator, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from contrastive import InputError
from contrastive_trees.models.family import Array, Family, untranslatable
from contrastive_trees.models.from_sklearn import FAMILIES
from contrastive_trees.models.lineage import Lineage


class Model:
    def __init__(self, fitted: Any) -> None:
        self.steps: list[Any] = []
        fitted = getattr(fitted, "best_estimator_", fitted)
        while isinstance(fitted, Pipeline):
            self.steps += [
                step for _, step in fitted.steps[:-1] if step not in (None, "passthrough")
            ]
            fitted = fitted.steps[-1][1]
        self.family = family = _family(fitted)
        self.classes = family.classes
        self.column_count: int = family.column_count
        self.column_names = family.column_names
        if self.steps:
            self.column_count = getattr(self.steps[0], "n_features_in_", family.column_count)
            names = getattr(self.steps[0], "feature_names_in_", None)
            self.column_names = None if names is None else list(names)
        lineage = Lineage(self.steps, self.column_count)
        if len(lineage.outputs) != family.column_count:
            raise InputError("the pipeline's steps do not give the columns that its model takes")
        for column, known in family.categorical.items():
            lineage.note_categories(lineage.outputs[column], known, "a categorical feature")
        for column in lineage.marked_missing.keys() - lineage.categories.keys():
            marker = lineage.marked_missing[column]
            raise untranslatable(f"SimpleImputer(missing_values={marker!r}) on a numeric column")
        self.sources = [source.column for source in lineage.outputs]
        """For each input of the trees, the user's column that it comes from."""
        self.categories = {c: list(dict.fromkeys(known)) for c, known in lineage.categories.items()}
        """The columns that are read as categories, with those that the model is known to take."""
        self.markers = lineage.marked_missing
        """For some columns, an ordinary value that stands for a missing one. Zero never does."""
        for source in lineage.outputs if family.absent else ():
            if source.is_raw and source.column not in self.categories:
                self.markers[source.column] = family.absent
        self.category_dtypes = {
            lineage.outputs[column].column: pd.CategoricalDtype(known)
            for column, known in family.categorical.items()
            if known is not None and family.needs_category_dtype and lineage.outputs[column].is_raw
        }

    def inputs(self, rows: Any) -> Any:
        """What the trees are given for these rows."""
        with _quiet():
            for step in self.steps:
                rows = step.transform(rows)
        return rows

    def predict(self, rows: Any) -> list[int]:
        """The index of the class that the model's own `predict` gives to each row."""
        with _quiet():
            labels = self.family.predict(self.inputs(rows)).tolist()
        return [self.classes.index(label) for label in labels]


def columns_of(inputs: Any) -> list[Array]:
    if isinstance(inputs, pd.DataFrame):
        return [column.to_numpy() for _, column in inputs.items()]
    return list((inputs.toarray() if sparse.issparse(inputs) else np.asarray(inputs)).T)


@contextmanager
def _quiet() -> Iterator[None]:
    """Probing meets unknown categories and huge numbers on purpose."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def _family(fitted: Any) -> Family:
    name, library = type(fitted).__name__, type(fitted).__module__.partition(".")[0]
    if isinstance(fitted, BaseEstimator):
        if is_regressor(fitted):
            raise InputError(f"{name} is a regressor; only a classifier's classes are explained")
        try:
            check_is_fitted(fitted)
        except NotFittedError:
            raise InputError(f"the {name} is not fitted; call its fit method first") from None
    if library == "xgboost":
        from contrastive_trees.models.from_xgboost import XGBoost

        return XGBoost(fitted)
    if library == "lightgbm":
        from contrastive_trees.models.from_lightgbm import LightGBM

        return LightGBM(fitted)
    if type(fitted) not in FAMILIES:
        raise InputError(
            f"{name} is not a decision tree, a forest or boosted trees that we can read"
        )
    return FAMILIES[type(fitted)](fitted)
