"""Trains a decision tree as the paper's case studies do."""

import logging
from typing import Any, NamedTuple

import numpy as np
from pandas.api.types import is_float_dtype, is_numeric_dtype
from sklearn.compose import make_column_transformer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.tree import DecisionTreeClassifier

from contrastive import InputError
from contrastive_trees.data.features import LARGEST

SEED = 42
MAX_CATEGORIES = 5000
MAX_CLASSES = 1000
MAX_NUMBERED_CLASSES = 100
"""More distinct numbers than this are a quantity, such as a price."""
_FEWEST_ROWS = 5
_QUICK_CELLS = 250_000
"""Up to this size of table, a tree is grown for each depth."""
_log = logging.getLogger("contrastive")


class Trained(NamedTuple):
    model: Any
    depth: int
    accuracy: float
    """On the fifth of the rows that was held out."""


def train(features: Any, target: Any, depth: int | None = None) -> Trained:
    """An 80/20 split and, unless it is given, the least depth with the best accuracy."""
    features, target = features[target.notna()], _classes(target.dropna().infer_objects())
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
        return DecisionTreeClassifier(max_depth=limit, random_state=SEED).fit(rows, classes)

    if is_large and not depth:
        depth = _best_cut(fitted(None), held_out, truth)
    depths = [depth] if depth else range(1, max(fitted(None).get_depth(), 1) + 1)
    best = max(map(fitted, depths), key=lambda tree: tree.score(held_out, truth))
    model = make_pipeline(*steps, best) if steps else best
    return Trained(model, best.get_depth(), best.score(held_out, truth))


def _best_cut(full: Any, rows: Any, truth: Any) -> int:
    """The least depth at which the full tree, cut off there, is right on most rows."""
    paths = full.decision_path(rows)
    labels = full.classes_[full.tree_.value[:, 0].argmax(axis=1)]
    roots, leaves, truth = paths.indptr[:-1], paths.indptr[1:] - 1, truth.to_numpy()

    def hits(depth: int) -> int:
        return int((labels[paths.indices[np.minimum(roots + depth, leaves)]] == truth).sum())

    return max(range(1, max(full.get_depth(), 1) + 1), key=hits)


def repeating_target(features: Any, target: Any) -> list[str]:
    """Columns that are the target under another name, from which a tree learns nothing."""
    codes = target.factorize()[0]
    return [name for name, column in features.items() if (column.factorize()[0] == codes).all()]


def _classes(target: Any) -> Any:
    if len(target) < _FEWEST_ROWS or target.nunique() < 2:
        raise InputError(f"training needs {_FEWEST_ROWS} rows and two classes in {target.name!r}")
    count, is_number = target.nunique(), is_numeric_dtype(target)
    is_continuous = (
        is_float_dtype(target) and not ((target % 1 == 0) & (target.abs() < 2**63)).all()
    )
    could_be_classes = not is_continuous and count <= min(max(len(target) / 2, 20), MAX_CLASSES)
    if not could_be_classes or (is_number and count > MAX_NUMBERED_CLASSES):
        otherwise = f", or pass --categorical {target.name!r} if they are" * could_be_classes
        raise InputError(
            f"the column {target.name!r} does not hold classes: it has {count:,} distinct "
            f"{'numbers' if is_number else 'values'}; name one with --target{otherwise}"
        )
    return target.astype(int) if is_numeric_dtype(target) and target.dtype != bool else target


def _check(features: Any) -> None:
    if features.columns.empty:
        raise InputError("there is no column to learn from beside the target")
    for name, column in features.items():
        if not is_numeric_dtype(column):
            if column.nunique() > MAX_CATEGORIES:
                raise InputError(f"column {name!r} has over {MAX_CATEGORIES} categories; --drop it")
        elif (column.astype(float).abs() >= LARGEST).any():
            raise InputError(f"column {name!r} has a number that is too large for a tree")
