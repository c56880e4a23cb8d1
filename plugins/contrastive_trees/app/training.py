"""Trains a decision tree for a table that comes with no model, as the paper's case studies do."""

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
"""Fixes the split and the tree, so that the same table always gives the same model."""
MAX_CATEGORIES = 5000
"""The most categories that a column may have for training."""
MAX_CLASSES = 1000
"""The most distinct values that the target column may have as classes."""
MAX_NUMBERED_CLASSES = 100
"""More distinct numbers than this are a quantity, such as a price."""
_FEWEST_ROWS = 5
_FEWEST_ROWS_WITH_IDS = 20
"""In fewer rows, a column's texts may all differ by chance."""
_MOST_CELLS_TO_REFIT = 250_000
"""Up to this size of table, a tree is grown for each depth. Beyond it, one is grown and cut."""
_log = logging.getLogger("contrastive")


class Trained(NamedTuple):
    """A fitted tree, behind an encoder if there are categories, and how good it is."""

    model: Any
    depth: int
    accuracy: float
    """The accuracy on the fifth of the rows that was held out. For a regression tree, R²."""
    is_regression: bool


def train(
    features: Any, target: Any, depth: int | None = None, is_quantity: bool = False
) -> Trained:
    """Returns a tree fitted on 80% of the rows, by default of the least depth that scores best.

    A target of numbers gets a regression tree if they are no classes, or with `is_quantity`.
    """
    features = features[target.notna()]
    target = target.dropna().infer_objects()
    is_regression = _needs_regression(target, is_quantity)
    if _holds_numbers(target):
        target = target.astype(float if is_regression else int)
    _check_features(features)
    features = features.astype(dict.fromkeys(features.select_dtypes("number"), float))
    categorical = [name for name, column in features.items() if not is_numeric_dtype(column)]
    encoded_width = sum(features[name].nunique() if name in categorical else 1 for name in features)
    is_large = len(features) * encoded_width > _MOST_CELLS_TO_REFIT
    if is_large:
        _log.warning("Training a tree on %d rows and %d inputs...", len(features), encoded_width)

    one_hot = OneHotEncoder(sparse_output=False, dtype=np.float32)
    encoder = make_column_transformer((one_hot, categorical), remainder="passthrough")
    encoded = encoder.fit_transform(features).astype(float) if categorical else features
    train_rows, test_rows, train_target, test_target = train_test_split(
        encoded, target, test_size=0.2, random_state=SEED
    )

    def fitted(max_depth: int | None) -> Any:
        tree_class = DecisionTreeRegressor if is_regression else DecisionTreeClassifier
        return tree_class(max_depth=max_depth, random_state=SEED).fit(train_rows, train_target)

    if is_large and not depth:
        depth = _best_depth_to_cut(fitted(None), test_rows, test_target.to_numpy())
    depths = [depth] if depth else _depths_of(fitted(None))
    best = max(map(fitted, depths), key=lambda tree: tree.score(test_rows, test_target))
    model = make_pipeline(encoder, best) if categorical else best
    return Trained(model, best.get_depth(), best.score(test_rows, test_target), is_regression)


def _depths_of(tree: Any) -> range:
    """Returns the depths from 1 up to that of a fitted tree."""
    return range(1, max(tree.get_depth(), 1) + 1)


def _best_depth_to_cut(tree: Any, rows: Any, target: Any) -> int:
    """Returns the least depth at which a fully grown tree, cut off there, does best on the rows."""
    paths = tree.decision_path(rows)  # `indices` has each row's nodes in turn, from root to leaf.
    path_starts, path_ends = paths.indptr[:-1], paths.indptr[1:] - 1
    values = tree.tree_.value[:, 0]
    node_predictions = values[:, 0] if is_regressor(tree) else tree.classes_[values.argmax(axis=1)]

    def loss(depth: int) -> float:
        predictions = node_predictions[paths.indices[np.minimum(path_starts + depth, path_ends)]]
        errors = (predictions - target) ** 2 if is_regressor(tree) else predictions != target
        return float(errors.sum())

    return min(_depths_of(tree), key=loss)


def id_like_columns(features: Any) -> list[str]:
    """Returns the columns that have another text in every row, as ids do, and so teach nothing."""
    return [
        name
        for name, column in features.items()
        if not is_numeric_dtype(column) and column.nunique() == len(column) >= _FEWEST_ROWS_WITH_IDS
    ]


def copies_of_target(features: Any, target: Any) -> list[str]:
    """Returns the columns that are the target under another name, or in other words."""
    codes = target.factorize()[0]
    if codes.max(initial=0) >= len(codes) / 2:  # Any two columns of distinct values would match.
        return [name for name, column in features.items() if column.equals(target)]
    return [name for name, column in features.items() if (column.factorize()[0] == codes).all()]


def _holds_numbers(target: Any) -> bool:
    return bool(is_numeric_dtype(target) and target.dtype != bool)


def _needs_regression(target: Any, is_quantity: bool) -> bool:
    """Whether the target is a quantity. Raises InputError if it is neither that nor classes."""
    count = target.nunique()
    if len(target) < _FEWEST_ROWS or count < 2:
        raise InputError(f"training needs {_FEWEST_ROWS} rows and two classes in {target.name!r}")
    could_be_classes = count <= min(max(len(target) / 2, 20), MAX_CLASSES)
    if not _holds_numbers(target):
        if could_be_classes:
            return False
        raise InputError(
            f"the column {target.name!r} does not hold classes: it has {count:,} distinct values; "
            "name one with --target"
        )
    _refuse_huge_numbers(target)
    is_whole = ((target % 1 == 0) & (target.abs() < 2**63)).all()
    return is_quantity or not (is_whole and could_be_classes and count <= MAX_NUMBERED_CLASSES)


def _check_features(features: Any) -> None:
    """Raises InputError if there is no column, or one that a tree cannot take."""
    if features.columns.empty:
        raise InputError("there is no column to learn from beside the target")
    for name, column in features.items():
        if is_numeric_dtype(column):
            _refuse_huge_numbers(column)
        elif column.nunique() > MAX_CATEGORIES:
            raise InputError(f"column {name!r} has over {MAX_CATEGORIES} categories; --drop it")


def _refuse_huge_numbers(column: Any) -> None:
    if (column.astype(float).abs() >= LARGEST).any():
        raise InputError(f"column {column.name!r} has a number that is too large for a tree")
