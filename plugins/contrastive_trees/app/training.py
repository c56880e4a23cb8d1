"""Trains a decision tree as the paper's case studies do."""

import logging
from typing import Any, NamedTuple

import numpy as np
from pandas.api.types import is_numeric_dtype
from sklearn.base import is_regressor
from sklearn.compose import make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from contrastive import InputError
from contrastive_trees.features.feature import LARGEST

SEED = 42
MAX_CATEGORIES = 5000
MAX_CLASSES = 1000
MAX_NUMBERED_CLASSES = 100
"""More distinct numbers than this are a quantity, such as a price."""
_FEWEST_ROWS, _TELLING_ROWS = 5, 20
_QUICK_CELLS = 250_000
"""Up to this size of table, a tree is grown for each depth."""
_log = logging.getLogger("contrastive")


class Trained(NamedTuple):
    model: Any
    depth: int
    accuracy: float
    """On the fifth of the rows that was held out. For a regression tree, R²."""
    is_regression: bool


def train(
    features: Any, target: Any, depth: int | None = None, is_quantity: bool = False
) -> Trained:
    """An 80/20 split and, unless it is given, the least depth with the best accuracy.

    With `is_quantity`, even a few distinct numbers are not classes.
    """
    features, target = features[target.notna()], target.dropna().infer_objects()
    is_regression = _is_quantity(target, is_quantity)
    if is_numeric_dtype(target) and target.dtype != bool:
        target = target.astype(float if is_regression else int)
    grower = DecisionTreeRegressor if is_regression else DecisionTreeClassifier
    _check(features)
    features = features.astype(dict.fromkeys(features.select_dtypes("number"), float))
    width = sum(1 if is_numeric_dtype(each) else each.nunique() for _, each in features.items())
    if is_large := len(features) * width > _QUICK_CELLS:
        _log.warning("Training a tree on %d rows and %d inputs...", len(features), width)
    steps = []
    encoded = features
    if text := [name for name, column in features.items() if not is_numeric_dtype(column)]:
        encoder = OneHotEncoder(sparse_output=False, dtype=np.float32)
        steps.append(make_column_transformer((encoder, text), remainder="passthrough"))
        encoded = steps[0].fit_transform(features).astype(float)
    rows, held_out, classes, truth = train_test_split(
        encoded, target, test_size=0.2, random_state=SEED
    )

    def fitted(limit: int | None) -> Any:
        return grower(max_depth=limit, random_state=SEED).fit(rows, classes)

    if is_large and not depth:
        depth = _best_cut(fitted(None), held_out, truth)
    depths = [depth] if depth else range(1, max(fitted(None).get_depth(), 1) + 1)
    best = max(map(fitted, depths), key=lambda tree: tree.score(held_out, truth))
    model = make_pipeline(*steps, best) if steps else best
    return Trained(model, best.get_depth(), best.score(held_out, truth), is_regression)


def _best_cut(full: Any, rows: Any, truth: Any) -> int:
    """The least depth at which the full tree, cut off there, does best."""
    paths = full.decision_path(rows)
    values = full.tree_.value[:, 0]
    labels = values[:, 0] if is_regressor(full) else full.classes_[values.argmax(axis=1)]
    roots, leaves, truth = paths.indptr[:-1], paths.indptr[1:] - 1, truth.to_numpy()

    def loss(depth: int) -> float:
        given = labels[paths.indices[np.minimum(roots + depth, leaves)]]
        return float(((given - truth) ** 2 if is_regressor(full) else given != truth).sum())

    return min(range(1, max(full.get_depth(), 1) + 1), key=loss)


def naming_rows(features: Any) -> list[str]:
    """Columns with another text in every row. No test on one can hold for a second row."""
    return [
        name
        for name, column in features.items()
        if not is_numeric_dtype(column) and column.nunique() == len(column) >= _TELLING_ROWS
    ]


def repeating_target(features: Any, target: Any) -> list[str]:
    """Columns that are the target under another name, from which a tree learns nothing."""
    codes = target.factorize()[0]
    if codes.max(initial=0) >= len(codes) / 2:  # Any two columns of distinct values would match.
        return [name for name, column in features.items() if column.equals(target)]
    return [name for name, column in features.items() if (column.factorize()[0] == codes).all()]


def _is_quantity(target: Any, is_asked: bool) -> bool:
    count, is_number = target.nunique(), is_numeric_dtype(target) and target.dtype != bool
    if len(target) < _FEWEST_ROWS or count < 2:
        raise InputError(f"training needs {_FEWEST_ROWS} rows and two classes in {target.name!r}")
    could_be_classes = count <= min(max(len(target) / 2, 20), MAX_CLASSES)
    if not is_number and not could_be_classes:
        raise InputError(
            f"the column {target.name!r} does not hold classes: it has {count:,} distinct values; "
            "name one with --target"
        )
    if not is_number:
        return False
    if (target.astype(float).abs() >= LARGEST).any():
        raise InputError(f"column {target.name!r} has a number that is too large for a tree")
    is_whole = ((target % 1 == 0) & (target.abs() < 2**63)).all()
    return is_asked or not (is_whole and could_be_classes and count <= MAX_NUMBERED_CLASSES)


def _check(features: Any) -> None:
    if features.columns.empty:
        raise InputError("there is no column to learn from beside the target")
    for name, column in features.items():
        if not is_numeric_dtype(column):
            if column.nunique() > MAX_CATEGORIES:
                raise InputError(f"column {name!r} has over {MAX_CATEGORIES} categories; --drop it")
        elif (column.astype(float).abs() >= LARGEST).any():
            raise InputError(f"column {name!r} has a number that is too large for a tree")
