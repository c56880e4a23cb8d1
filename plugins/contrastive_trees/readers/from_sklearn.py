"""scikit-learn's trees, forests and gradient boosting."""

from typing import Any

import numpy as np
import pandas as pd
from sklearn import ensemble, tree
from sklearn.base import is_regressor
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.utils import check_array

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import (
    Family,
    Tree,
    as_float32,
    base_scores,
    codes_in,
    scores_for,
    untranslatable,
)
from contrastive_trees.readers.links import Link, regression, softmax
from contrastive_trees.values import native

_BITSET_SPLIT = 1
_CURVES = {"IdentityLink": None, "LogLink": np.exp}


class _Sklearn(Family):
    takes_bare_floats = True
    _precision: type = np.float32

    def __init__(self, estimator: Any) -> None:
        if getattr(estimator, "n_outputs_", 1) != 1:
            raise InputError("the model predicts several targets at once; explain one of them")
        self.estimator = estimator
        self.classes = [] if is_regressor(estimator) else estimator.classes_.tolist()
        self.column_count = estimator.n_features_in_
        names = getattr(estimator, "feature_names_in_", None)
        self.column_names = None if names is None else list(names)
        self.base = np.zeros(max(len(self.classes), 1))
        self.categorical = {}
        if (is_categorical := getattr(estimator, "is_categorical_", None)) is not None:
            encoder = estimator._preprocessor.transformers_[0][1]
            columns = np.flatnonzero(is_categorical).tolist()
            for column, known in zip(columns, encoder.categories_, strict=True):
                self.categorical[column] = [native(each) for each in known if not pd.isna(each)]

    def cast(self, values: Array) -> Array:
        return as_float32(values)

    def converted(self, inputs: Any) -> Any:
        if self.categorical:
            return super().converted(inputs)
        with np.errstate(over="ignore"):
            return check_array(inputs, "csc", dtype=self._precision, ensure_all_finite=False)

    def _tree(self, fitted: Any, values: Array) -> Tree:
        nodes = fitted.tree_.__getstate__()["nodes"]
        made = Tree(
            nodes["left_child"],
            nodes["right_child"],
            nodes["feature"],
            nodes["threshold"],
            nodes["missing_go_to_left"].astype(bool),
            values,
        )
        for node in np.flatnonzero(nodes["split_kind"] > 0).tolist() if self.categorical else ():
            if nodes["split_kind"][node] != _BITSET_SPLIT:
                raise untranslatable("a split on hashed categories")
            made.listed[node] = codes_in(nodes["left_cat_bitset"][node])
        return made


class Forest(_Sklearn):
    """Averages its trees' probabilities or predictions. A single tree is a forest of one."""

    votes = True

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self.link = Link(divisor=len(getattr(estimator, "estimators_", [estimator])))

    def trees(self) -> list[Tree]:
        members = getattr(self.estimator, "estimators_", [self.estimator])
        return [self._tree(each, each.tree_.value[:, 0, :]) for each in members]


class Boosting(_Sklearn):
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
        count, rate = len(self.classes), self.estimator.learning_rate
        return [
            self._tree(each, scores_for(index, count, rate * each.tree_.value[:, 0, 0]))
            for stage in self.estimator.estimators_
            for index, each in enumerate(stage, start=count - len(stage))
        ]


class HistogramBoosting(_Sklearn):
    _precision = np.float64

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        self.base = base_scores(estimator._baseline_prediction, len(self.classes))
        if self.classes:
            self.link = softmax(self.rounding)
        elif (name := type(estimator._loss.link).__name__) in _CURVES:
            self.link = regression(self.rounding, _CURVES[name])
        else:
            raise untranslatable(f"a loss with the link {name}")

    def cast(self, values: Array) -> Array:
        return values.astype(float)

    def trees(self) -> list[Tree]:
        # It moves the categorical columns to the front.
        columns = np.array(
            sorted(range(self.column_count), key=lambda c: c not in self.categorical)
        )
        count = len(self.classes)
        return [
            self._predictor(each, columns, index)
            for stage in self.estimator._predictors
            for index, each in enumerate(stage, start=count - len(stage))
        ]

    def _predictor(self, predictor: Any, columns: Array, class_index: int) -> Tree:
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
    """An inlier is a row whose paths through the trees are long enough in all."""

    rounding = 2.0**-44  # Its score passes through a power of two, and back.

    def __init__(self, estimator: Any) -> None:
        self.estimator, self.classes, self.categorical = estimator, [-1, 1], {}
        self.column_count = estimator.n_features_in_
        self.column_names = list(getattr(estimator, "feature_names_in_", ())) or None
        self._usual = len(estimator.estimators_) * _usual_length(np.array(estimator.max_samples_))
        self.base = np.array([0, self._usual * np.log2(-estimator.offset_)])
        self.link = softmax(self.rounding, float(self._usual))

    def trees(self) -> list[Tree]:
        made = []
        for member, columns in zip(
            self.estimator.estimators_, self.estimator.estimators_features_, strict=True
        ):
            lengths = (
                member.tree_.compute_node_depths() - 1 + _usual_length(member.tree_.n_node_samples)
            )
            made.append(own := self._tree(member, scores_for(1, 2, lengths)))
            if len(columns) < self.column_count:
                own.column = np.where(own.left < 0, own.column, columns[own.column.clip(0)])
        return made

    def scores(self, fitted: Any, rows: Any) -> Array:
        lengths = -self._usual * np.log2(-fitted.score_samples(rows))
        return self.link.scores(self.base + np.outer(lengths, [0, 1]))


def _usual_length(counts: Array) -> Array:
    """That of a search among so many rows."""
    many = np.maximum(counts, 2)
    return np.where(
        counts > 2, 2 * (np.log(many - 1) + np.euler_gamma - (many - 1) / many), counts - 1.0
    )


FAMILIES: dict[type, type[_Sklearn]] = {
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
    return FAMILIES[type(fitted)](fitted) if type(fitted) in FAMILIES else None
