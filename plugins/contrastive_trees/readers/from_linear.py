"""Reads scorecards that are linear: scikit-learn's on bins and categories, and optbinning's.

A linear model compares nothing itself, and takes no missing values. The binning before it does
that. It adds in the precision of its coefficients.

Which of optbinning's variables are categorical is read from its fitted bins, because running the
binning on trial values cannot tell. A category may get the same weight of evidence as an unknown
one, and a number with a single bin looks like a list of its special codes. The binning process
hands those codes to every variable, even to one that never holds them.

A `Family` is the adapter that presents one fitted model as sums of trees.
"""

from copy import copy
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import linear_model
from sklearn.base import is_regressor

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import Family, Tree, base_scores, classes_of, not_fitted
from contrastive_trees.readers.links import regression, softmax
from contrastive_trees.values import native

_LOGISTIC = (linear_model.LogisticRegression, linear_model.LogisticRegressionCV)


class Linear(Family):
    """A linear model. Its trees are made later from its slopes, once its inputs' bins are known."""

    takes_blanks = False
    terms = ()

    def __init__(self, estimator: Any) -> None:
        _require_readable(estimator)
        self.estimator = estimator
        self.categorical = {}
        self.classes = classes_of(estimator)
        slopes = (
            estimator.coef_.toarray() if hasattr(estimator.coef_, "toarray") else estimator.coef_
        )
        slopes = np.atleast_2d(slopes)
        if not self.classes and len(slopes) > 1:
            raise InputError(
                f"the {type(estimator).__name__} predicts several numbers; train one model for each"
            )
        self.column_count = slopes.shape[1]
        self.column_names = list(getattr(estimator, "feature_names_in_", ())) or None
        # A feature's inputs are added up into one leaf, and may cancel there.
        self.rounding = float(np.finfo(slopes.dtype).eps) * (self.column_count + 1)
        self.base = base_scores(estimator.intercept_ + np.zeros(len(slopes)), len(self.classes))
        self.slopes = np.pad(slopes.T.astype(float), ((0, 0), (len(self.base) - len(slopes), 0)))
        link = getattr(getattr(estimator, "_base_loss", None), "link", None)
        curve = np.exp if type(link).__name__ == "LogLink" else None
        self.link = softmax(self.rounding) if self.classes else regression(self.rounding, curve)

    def trees(self) -> list[Tree]:
        """Returns no trees, since `slopes` holds the model."""
        return []


class BinningProcess:
    """The binning of optbinning's `Scorecard`, as a transformer before its linear model."""

    def __init__(self, card: Any) -> None:
        self.process = card.binning_process_
        self.feature_names_in_ = self.process.variable_names
        self.metrics = {
            "metric_special": card._metric_special,
            "metric_missing": card._metric_missing,
        }

    def transform(self, rows: Any) -> Any:
        """Returns what the card's linear model gets for the rows."""
        return self.process.transform(rows, **self.metrics)


class Scorecard(Linear):
    """optbinning's `Scorecard`: a linear model on weights of evidence, with a table of points."""

    def __init__(self, card: Any) -> None:
        if card.estimator_ is None:
            raise not_fitted(card)
        super().__init__(card.estimator_)
        self.estimator = card
        self.steps = [BinningProcess(card)]
        options = card.binning_process_.binning_transform_params or {}
        self.has_own_points = all(map(_keeps_points_valid, options.values()))

    def own_points(self, rows: Any) -> Any:
        """Returns a frame with the card's points for each variable, and its intercept."""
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


class CategoricalVariable(NamedTuple):
    """A variable that the process bins by category."""

    categories: list[Any]
    """The categories that it was fitted on. No special code is among them."""
    special_codes: list[Any]
    """The values that optbinning was told to bin apart, such as -999."""


def categorical_variables(step: Any) -> dict[int, CategoricalVariable]:
    """Returns an optbinning step's categorical variables by position. Any other step has none."""
    variables = {}
    for position, binning in _binnings(step).items():
        if getattr(binning, "dtype", None) != "categorical":
            continue
        special_codes = _listed_codes(binning.special_codes)
        binned = [native(category) for group in binning.splits for category in group]
        categories = [category for category in binned if category not in special_codes]
        variables[position] = CategoricalVariable(categories, special_codes)
    return variables


def numerical_variables(step: Any) -> set[int]:
    """Returns the positions of the inputs that the step bins as numbers, if it is optbinning's."""
    return _binnings(step).keys() - categorical_variables(step).keys()


def _binnings(step: Any) -> dict[int, Any]:
    """Returns the fitted binning of each variable that the process selects, by its position."""
    process = step.process if isinstance(step, BinningProcess) else step
    library = type(process).__module__.partition(".")[0]
    if library != "optbinning" or type(process).__name__ != "BinningProcess":
        return {}
    return {
        position: process.get_binned_variable(process.variable_names[position])
        for position in process.get_support(indices=True).tolist()
    }


def _listed_codes(special_codes: Any) -> list[Any]:
    """Flattens optbinning's option: None, a list, or a dict of single codes and lists of them."""
    if special_codes is None:
        return []
    groups = special_codes.values() if isinstance(special_codes, dict) else [special_codes]
    return [native(code) for group in groups for code in np.ravel(np.array(group, dtype=object))]


def _require_readable(fitted: Any) -> None:
    """Raises InputError unless a linear model is a regressor or a logistic classifier."""
    is_logistic = type(fitted) in _LOGISTIC or (
        getattr(fitted, "loss", None) == "log_loss" and len(fitted.classes_) == 2
    )
    if not is_logistic and not is_regressor(fitted):
        raise InputError(
            f"the {type(fitted).__name__} gives no logistic probabilities; "
            "train a LogisticRegression"
        )


def read(fitted: Any) -> Family | None:
    """Returns the family of one of scikit-learn's linear models, and None for anything else."""
    is_linear = type(fitted).__module__.startswith("sklearn.linear_model")
    return Linear(fitted) if is_linear and hasattr(fitted, "coef_") else None


def read_scorecard(fitted: Any) -> Family | None:
    """Returns the family of optbinning's `Scorecard`, and None for anything else."""
    return Scorecard(fitted) if type(fitted).__name__ == "Scorecard" else None
