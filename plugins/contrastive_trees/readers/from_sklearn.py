"""Reads scikit-learn's trees, forests and gradient boosting.

A value at or below the threshold goes left. It is rounded to float32 first, except in histogram
boosting, which compares in float64. Each split says which way NaN goes, but classic gradient
boosting refuses NaN. Sums are in float64, and a tie goes to the first class.

A `Family` is the adapter that presents one fitted model as sums of trees.
"""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, tree
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import check_array

from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import (
    Family,
    Tree,
    base_scores,
    classes_of,
    codes_in,
    scores_for,
    several_targets,
    untranslatable,
)
from contrastive_trees.readers.links import Link, regression, softmax
from contrastive_trees.values import native

_BITSET_SPLIT = 1
"""The `split_kind` of a node that lists its categories in a bitset."""
_CURVES = {"IdentityLink": None, "LogLink": np.exp}


class _Sklearn(Family):
    """What scikit-learn's tree models have in common."""

    takes_bare_floats = True
    float_type: type = np.float32

    def __init__(self, estimator: Any) -> None:
        if getattr(estimator, "n_outputs_", 1) != 1:
            raise several_targets()
        self.estimator = estimator
        self.classes = classes_of(estimator)
        self.column_count = estimator.n_features_in_
        self.column_names = list(getattr(estimator, "feature_names_in_", ())) or None
        self.base = np.zeros(max(len(self.classes), 1))
        self.categorical = {}
        if (is_categorical := getattr(estimator, "is_categorical_", None)) is not None:
            encoder = estimator._preprocessor.transformers_[0][1]
            columns = np.flatnonzero(is_categorical).tolist()
            for column, categories in zip(columns, encoder.categories_, strict=True):
                self.categorical[column] = [
                    native(value) for value in categories if not pd.isna(value)
                ]

    def converted(self, inputs: Any) -> Any:
        """Returns the table after scikit-learn's own conversion to floats."""
        if self.categorical:
            return super().converted(inputs)
        with np.errstate(over="ignore"):
            return check_array(inputs, "csc", dtype=self.float_type, ensure_all_finite=False)

    def _tree(self, fitted: Any, values: Array) -> Tree:
        """Returns the splits of a fitted decision tree, with these values at its nodes."""
        nodes = fitted.tree_.__getstate__()["nodes"]
        listed = {}
        if self.categorical:
            for node in np.flatnonzero(nodes["split_kind"] > 0).tolist():
                if nodes["split_kind"][node] != _BITSET_SPLIT:
                    raise untranslatable("a split on hashed categories")
                listed[node] = codes_in(nodes["left_cat_bitset"][node])
        return Tree(
            nodes["left_child"],
            nodes["right_child"],
            nodes["feature"],
            nodes["threshold"],
            nodes["missing_go_to_left"].astype(bool),
            values,
            listed,
        )


class Forest(_Sklearn):
    """Averages its trees' probabilities or predictions. A single tree is a forest of one."""

    votes = True

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self.link = Link(divisor=len(getattr(estimator, "estimators_", [estimator])))

    def scores(self, fitted: Any, rows: Any) -> Array:
        """Returns the library's own probabilities, or a regressor's predictions.

        A lone tree spends nine tenths of a call on validating its input, so it is spared that for
        an array of finite floats.
        """
        is_lone_tree = type(fitted) is tree.DecisionTreeClassifier and not self.categorical
        if is_lone_tree and type(rows) is np.ndarray and rows.dtype.kind == "f":
            floats = rows.astype(np.float32)
            if np.isfinite(floats).all() and floats.shape[1] == self.column_count:
                return np.asarray(fitted.predict_proba(floats, check_input=False))
        return super().scores(fitted, rows)

    def trees(self) -> list[Tree]:
        """Returns the trees, with each class's probability or the prediction in their leaves."""
        members = getattr(self.estimator, "estimators_", [self.estimator])
        return [self._tree(member, member.tree_.value[:, 0, :]) for member in members]


class Boosting(_Sklearn):
    """Classic gradient boosting: an initial score, plus each tree times the learning rate."""

    takes_blanks = False

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        slope = 0.5 if estimator.loss == "exponential" else 1
        self.link = softmax(self.rounding, slope) if self.classes else Link()
        start = estimator.init_
        is_prior = type(start) is DummyClassifier and start.strategy == "prior"
        if not (start == "zero" or is_prior or type(start) is DummyRegressor):
            raise untranslatable(f"the initial estimator {type(start).__name__}")
        initial = estimator._raw_predict_init(np.zeros((1, self.column_count)))
        self.base = base_scores(initial, len(self.classes))

    def trees(self) -> list[Tree]:
        """Returns the trees. A round has one for each class, or one for the second of two."""
        class_count, rate = len(self.classes), self.estimator.learning_rate
        return [
            self._tree(member, scores_for(index, class_count, rate * member.tree_.value[:, 0, 0]))
            for stage in self.estimator.estimators_
            for index, member in enumerate(stage, start=class_count - len(stage))
        ]


class HistogramBoosting(_Sklearn):
    """Histogram gradient boosting, whose leaves already include the learning rate."""

    float_type = np.float64

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self.base = base_scores(estimator._baseline_prediction, len(self.classes))
        if self.classes:
            self.link = softmax(self.rounding)
        elif (name := type(estimator._loss.link).__name__) in _CURVES:
            self.link = regression(self.rounding, _CURVES[name])
        else:
            raise untranslatable(f"a loss with the link {name}")

    def trees(self) -> list[Tree]:
        """Returns the trees. A round has one for each class, or one for the second of two."""
        # It moves the categorical columns to the front.
        columns = np.array(
            sorted(range(self.column_count), key=lambda column: column not in self.categorical)
        )
        class_count = len(self.classes)
        return [
            self._predictor(predictor, columns, index)
            for stage in self.estimator._predictors
            for index, predictor in enumerate(stage, start=class_count - len(stage))
        ]

    def _predictor(self, predictor: Any, columns: Array, class_index: int) -> Tree:
        """Returns one tree. `columns` maps its feature indices to the model's columns."""
        nodes, bitsets = predictor.nodes, predictor.raw_left_cat_bitsets
        inner = nodes["is_leaf"] == 0
        return Tree(
            np.where(inner, nodes["left"].astype(int), -1),
            nodes["right"].astype(int),
            columns[nodes["feature_idx"].astype(np.uint64)],
            nodes["num_threshold"],
            nodes["missing_go_to_left"].astype(bool),
            scores_for(class_index, len(self.classes), nodes["value"]),
            {
                node: codes_in(bitsets[nodes["bitset_idx"][node]])
                for node in np.flatnonzero(inner & (nodes["is_categorical"] != 0)).tolist()
            },
        )


class Isolation(_Sklearn):
    """An isolation forest. A row is an inlier if its paths through the trees are long enough."""

    rounding = 2.0**-44  # Its score passes through a power of two, and back.

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self.classes = [-1, 1]
        self._average_total = len(estimator.estimators_) * _average_path_length(
            np.array(estimator.max_samples_)
        )
        self.base = np.array([0, self._average_total * np.log2(-estimator.offset_)])
        self.link = softmax(self.rounding, float(self._average_total))

    def trees(self) -> list[Tree]:
        """Returns the trees, with the expected length of a path in each leaf."""
        trees = []
        for member, columns in zip(
            self.estimator.estimators_, self.estimator.estimators_features_, strict=True
        ):
            depths = member.tree_.compute_node_depths() - 1
            lengths = depths + _average_path_length(member.tree_.n_node_samples)
            path_tree = self._tree(member, scores_for(1, 2, lengths))
            if len(columns) < self.column_count:  # It numbers only the columns that it was given.
                inner = path_tree.left >= 0
                path_tree.column = np.where(
                    inner, columns[path_tree.column.clip(0)], path_tree.column
                )
            trees.append(path_tree)
        return trees

    def scores(self, fitted: Any, rows: Any) -> Array:
        """Returns stand-ins for probabilities, computed from `score_samples`."""
        lengths = -self._average_total * np.log2(-fitted.score_samples(rows))
        return self.link.scores(self.base + np.outer(lengths, [0, 1]))


def _average_path_length(counts: Array) -> Array:
    """Returns the average depth at which a random tree isolates one of so many rows."""
    sizes = np.maximum(counts, 2)
    return np.where(
        counts > 2, 2 * (np.log(sizes - 1) + np.euler_gamma - (sizes - 1) / sizes), counts - 1.0
    )


_FAMILIES: dict[type, type[_Sklearn]] = {
    tree.DecisionTreeClassifier: Forest,
    tree.ExtraTreeClassifier: Forest,
    ensemble.RandomForestClassifier: Forest,
    ensemble.ExtraTreesClassifier: Forest,
    ensemble.GradientBoostingClassifier: Boosting,
    ensemble.HistGradientBoostingClassifier: HistogramBoosting,
    ensemble.IsolationForest: Isolation,
    tree.DecisionTreeRegressor: Forest,
    tree.ExtraTreeRegressor: Forest,
    ensemble.RandomForestRegressor: Forest,
    ensemble.ExtraTreesRegressor: Forest,
    ensemble.GradientBoostingRegressor: Boosting,
    ensemble.HistGradientBoostingRegressor: HistogramBoosting,
}


def read(fitted: Any) -> Family | None:
    """Returns the family of one of scikit-learn's tree models, and None for anything else."""
    return _FAMILIES[type(fitted)](fitted) if type(fitted) in _FAMILIES else None
