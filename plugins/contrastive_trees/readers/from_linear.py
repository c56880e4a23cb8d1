"""Scorecards that are linear models: scikit-learn's on bins and categories, and optbinning's."""

from copy import copy
from typing import Any

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.base import is_regressor

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import Family, Tree, base_scores, not_fitted
from contrastive_trees.readers.links import regression, softmax

_LOGISTIC = (linear_model.LogisticRegression, linear_model.LogisticRegressionCV)


class Linear(Family):
    """It has no trees of its own: they follow from its slopes, once its inputs' cells are known."""

    takes_blanks = False
    terms = ()

    def __init__(self, estimator: Any) -> None:
        self.estimator, self.categorical = estimator, {}
        self.classes = [] if is_regressor(estimator) else estimator.classes_.tolist()
        slopes = (
            estimator.coef_.toarray() if hasattr(estimator.coef_, "toarray") else estimator.coef_
        )
        slopes, name = np.atleast_2d(slopes), type(estimator).__name__
        if not self.classes and len(slopes) > 1:
            raise InputError(f"the {name} predicts several numbers; train one model for each")
        self.column_count = slopes.shape[1]
        self.column_names = list(getattr(estimator, "feature_names_in_", ())) or None
        # A feature's inputs are added up into one leaf, and may cancel there.
        self.rounding = float(np.finfo(slopes.dtype).eps) * (self.column_count + 1)
        self.base = base_scores(estimator.intercept_ + np.zeros(len(slopes)), len(self.classes))
        self.slopes = np.pad(slopes.T.astype(float), ((0, 0), (len(self.base) - len(slopes), 0)))
        link = getattr(getattr(estimator, "_base_loss", None), "link", None)
        curve = np.exp if type(link).__name__ == "LogLink" else None
        self.link = softmax(self.rounding) if self.classes else regression(self.rounding, curve)

    def cast(self, values: Array) -> Array:
        return values.astype(float)

    def trees(self) -> list[Tree]:
        return []


class BinningProcess:
    """That of optbinning's `Scorecard`, as the card applies it before its linear model."""

    def __init__(self, card: Any) -> None:
        self.process = card.binning_process_
        self.feature_names_in_ = self.process.variable_names
        self.metrics = {
            "metric_special": card._metric_special,
            "metric_missing": card._metric_missing,
        }

    def transform(self, rows: Any) -> Any:
        return self.process.transform(rows, **self.metrics)


class Scorecard(Linear):
    """optbinning's: a linear model on the bins' weights of evidence, with a table of points."""

    def __init__(self, card: Any) -> None:
        if card.estimator_ is None:
            raise not_fitted(card)
        if not _is_readable(card.estimator_):
            raise _no_probabilities(card.estimator_)
        super().__init__(card.estimator_)
        self.estimator = card
        self.steps = [BinningProcess(card)]
        options = card.binning_process_.binning_transform_params or {}
        self.has_own_points = all(map(_keeps_points_valid, options.values()))

    def own_points(self, rows: Any) -> Any:
        card = self.estimator
        process = card.binning_process_
        table = card._df_scorecard.groupby("Variable")["Points"]
        points = {}
        for name in process.get_support(names=True):
            bin_points = table.get_group(name).to_numpy()
            points[name] = _points_of(rows[name], process.get_binned_variable(name), bin_points)
        return pd.DataFrame(points), float(card.intercept_)


def _keeps_points_valid(options: dict[str, Any]) -> bool:
    """Whether the card's table and its `score` still follow its model under a variable's options.

    The table ignores another metric, and `score` takes a whole value for the index of a bin.
    """
    fixed_values = (options.get("metric_special"), options.get("metric_missing"))
    is_usual_metric = options.get("metric") in (None, "woe", "mean")
    return is_usual_metric and not any(isinstance(value, int) for value in fixed_values)


def _points_of(values: Any, binning: Any, bin_points: Array) -> Array:
    """Returns the points of one variable's values, and NaN where the card's table has none."""
    indexing = copy(binning)
    indexing.cat_unknown = None  # It is a weight of evidence, and would be taken for an index.
    bins = indexing.transform(values, "indices", "empirical", "empirical").astype(int)
    # An unknown category has the index -1, so the card's `score` gives it the points of "Missing".
    points = bin_points[bins]
    if binning.cat_unknown is not None:
        points = np.where(bins < 0, np.nan, points)
    return np.asarray(points)


def _is_readable(fitted: Any) -> bool:
    is_logistic = type(fitted) in _LOGISTIC or (
        getattr(fitted, "loss", None) == "log_loss" and len(fitted.classes_) == 2
    )
    return is_logistic or is_regressor(fitted)


def _no_probabilities(fitted: Any) -> InputError:
    return InputError(
        f"the {type(fitted).__name__} gives no logistic probabilities; train a LogisticRegression"
    )


def read(fitted: Any) -> Family | None:
    if not (
        type(fitted).__module__.startswith("sklearn.linear_model") and hasattr(fitted, "coef_")
    ):
        return None
    if not _is_readable(fitted):
        raise _no_probabilities(fitted)
    return Linear(fitted)


def read_scorecard(fitted: Any) -> Family | None:
    return Scorecard(fitted) if type(fitted).__name__ == "Scorecard" else None
