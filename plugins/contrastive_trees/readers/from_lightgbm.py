"""Reads LightGBM's classifier, regressor and booster.

LightGBM compares in float64, and a value at or below the threshold goes left. It first reads
anything within 1e-35 of zero as zero, and rounds an array of integers to float32. Each split says
whether NaN, or zero too, is missing and which way that goes; if neither is, NaN counts as zero. At
a categorical split the listed codes go left, and all else goes right.

A `Family` is the adapter that presents one fitted model as sums of trees. A *link* function turns a
sum of trees into a score.
"""

import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import lightgbm
import numpy as np
from pandas.api.types import is_numeric_dtype
from scipy import special

from contrastive import InputError
from contrastive.textfiles import read_text
from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import (
    Family,
    Tree,
    both_classes,
    codes_in,
    scores_for,
    untranslatable,
)
from contrastive_trees.readers.integrity import check_lightgbm, lightgbm_parts
from contrastive_trees.readers.links import Link, regression, signed_square, softmax

_ZERO = float(np.float32(1e-35))
"""LightGBM reads anything this small as zero."""
_FARTHEST = 1e300

_CATEGORICAL, _DEFAULT_LEFT = 1, 2
"""The two lowest bits of a split's `decision_type`."""
_ZERO_IS_MISSING = 1
"""One of the missing types, which are stored above those bits. 0 is none, and 2 is NaN."""
_LOGISTIC = ("binary", "cross_entropy")
_LOGARITHMIC = ("gamma", "poisson", "tweedie")
_RAW = ("custom", "fair", "huber", "lambdarank", "mape", "quantile", "rank_xendcg", "regression")


class LightGBM(Family):
    """A LightGBM model, read from its text format. It may be wrapped as a scikit-learn model."""

    needs_category_dtype = takes_bare_floats = True
    integer_arrays_as = np.float32

    def __init__(self, estimator: Any) -> None:
        self.estimator = estimator
        self._is_wrapped = not isinstance(estimator, lightgbm.Booster)
        self._booster = estimator.booster_ if self._is_wrapped else estimator
        if self._is_wrapped and _stops_early(estimator):
            raise untranslatable(
                "pred_early_stop, which passes over the later trees for some rows,",
                "call set_params(pred_early_stop=False)",
            )
        # As `predict` does, the text stops at the best iteration.
        self._header, self._trees, _, _ = lightgbm_parts(self._booster.model_to_string())
        self._trees_per_round = int(self._header["num_tree_per_iteration"])
        self._read_objective(self._header.get("objective", "custom"))
        self.base = np.zeros(max(len(self.classes), 1))  # The first tree holds the initial score.
        names = self._booster.feature_name()
        self.column_count, self.column_names = len(names), None if names[0] == "Column_0" else names
        kinds = (_numbers(tree, "decision_type", int) for tree in self._trees)
        if any((tree_kinds >> 2 == _ZERO_IS_MISSING).any() for tree_kinds in kinds):
            self.absent = 0.0
        self._infos = self._header["feature_infos"].split(" ")
        """For each column "none", its range as in "[0:9]", or its codes as in "-1:0:2"."""
        params = self._booster.params
        declared = params.get("categorical_column") or params.get("categorical_feature") or ()
        self._declared = sorted(
            {column for column, info in enumerate(self._infos) if info != "none" and info[0] != "["}
            | {column for column in declared if isinstance(column, int)}
        )
        """The columns that training treated as categorical."""
        self._category_lists: list[list[Any]] = self._booster.pandas_categorical or []
        """The categories of each column that had pandas' dtype `category`, but not which column."""
        self._assign_categories(self._columns_of_lists({}) or [])

    def _read_objective(self, text: str) -> None:
        """Sets `classes` and `link` from the header's objective, such as "binary sigmoid:1"."""
        objective, class_count = text.split()[0], int(self._header["num_class"])
        slope = re.search(r"sigmoid:(\S+)", text)
        rounds = (
            len(self._trees) // self._trees_per_round if "average_output" in self._header else 1
        )
        divisor = rounds / (float(slope[1]) if slope else 1)
        is_classifier = isinstance(self.estimator, lightgbm.LGBMClassifier)
        is_binary = objective in _LOGISTIC and (is_classifier or not self._is_wrapped)
        count = 2 if is_binary else class_count
        self.classes = list(self.estimator.classes_.tolist() if is_classifier else range(count))
        if is_binary or objective == "multiclass":
            self.link = softmax(self.rounding, divisor)
        elif objective == "custom" and count > 1:
            self.link, self.has_raw_scores = Link(divisor=divisor), True
        elif objective not in (*_LOGISTIC, *_LOGARITHMIC) and not objective.startswith(_RAW):
            raise untranslatable(f"the objective {objective}")
        elif is_classifier and objective != "custom":
            raise InputError(
                f"with the objective {objective}, a classifier gives no probabilities; "
                "explain its booster_, and ask for a range of the score"
            )
        else:
            curves = dict.fromkeys(_LOGISTIC, special.expit) | dict.fromkeys(_LOGARITHMIC, np.exp)
            curve = curves.get(objective, signed_square if "sqrt" in text.split() else None)
            self.classes, self.link = [], regression(self.rounding, curve, divisor)

    def adapt_to(self, columns: Mapping[int, Any] | None) -> None:
        """Finds the column of each list of categories. Raises InputError if that is ambiguous."""
        if (owners := self._columns_of_lists(columns or {})) is None:
            raise InputError(
                "LightGBM does not record which columns had the dtype category, and here that is "
                "unclear; give the data as a DataFrame in the dtypes that the model was trained on"
            )
        self._assign_categories(owners)

    def _assign_categories(self, owners: list[int]) -> None:
        """Sets `categorical`, given the column of each list of categories."""
        self.categorical = {
            **dict.fromkeys(self._declared),
            **dict(zip(owners, self._category_lists, strict=False)),
        }

    def _columns_of_lists(self, columns: Mapping[int, Any]) -> list[int] | None:
        """Returns the column of each list of categories, or None if that is ambiguous.

        The lists are in the order of their columns. An ordered one is not among those declared.
        """
        typed = [column for column, series in columns.items() if series.dtype == "category"]
        if len(typed) == len(self._category_lists) or not self._category_lists:
            return typed[: len(self._category_lists)]
        fitting = [
            [
                column
                for column in range(self.column_count)
                if self._may_have_list(column, categories, columns.get(column))
            ]
            for categories in self._category_lists
        ]
        # The assignment is unique if the earliest one is also the latest.
        first = _least_rising(fitting)
        last = _least_rising(
            [[-column for column in candidates[::-1]] for candidates in fitting[::-1]]
        )
        if first and last and first == [-column for column in last[::-1]]:
            return first
        matches_declared = len(self._declared) == len(self._category_lists) and all(
            column in candidates
            and (
                len(self.known_codes(column)) == len(categories)
                or set(candidates) <= set(self._declared)
            )
            for column, categories, candidates in zip(
                self._declared, self._category_lists, fitting, strict=True
            )
        )
        return self._declared if matches_declared else None

    def _may_have_list(self, column: int, categories: list[Any], series: Any) -> bool:
        """Whether a list of categories can be this column's, by the model and the data."""
        if series is not None and series.notna().any() and not series.isin(categories).any():
            return False
        if column in self._declared:
            return max(self.known_codes(column), default=0) < len(categories)
        is_text = series is not None and not is_numeric_dtype(series)
        return is_text or self._infos[column] == f"[0:{len(categories) - 1}]"

    def known_codes(self, column: int) -> list[int]:
        """Returns the codes that the header lists for a column."""
        return sorted(int(code) for code in self._infos[column].split(":") if code.isdecimal())

    def has_absent(self, column: int) -> bool:
        """Whether zero can be missing in this column. In a categorical one it is a code."""
        return column not in self._declared

    def converted(self, inputs: Any) -> Any:
        """Returns the table, in float32 if it is an array that LightGBM would round so."""
        inputs = super().converted(inputs)
        rounded_kinds = "iu" if self._is_wrapped else "iuO"  # Integers, and objects.
        is_cast = isinstance(inputs, np.ndarray) and inputs.dtype.kind in rounded_kinds
        return inputs.astype(np.float32) if is_cast else inputs

    def cast(self, values: Array) -> Array:
        """Returns the values in float64, with the tiniest read as zero."""
        values = values.astype(float)
        return np.where(np.abs(values) <= _ZERO, 0.0, values)

    def codes(self, column: int, values: Array) -> Array:
        """Returns the codes as LightGBM reads them: truncated, and missing if negative."""
        codes = np.trunc(super().codes(column, values))
        return np.where(codes < 0, np.nan, codes)

    def predict(self, fitted: Any, rows: Any) -> Array:
        """Returns labels or predictions. A bare booster gives only scores, so those decide."""
        output = super().predict(fitted, rows)
        if self.has_raw_scores:
            return np.array([self.classes[index] for index in output.argmax(axis=1)])
        if self._is_wrapped or not self.classes:
            return output
        return output.argmax(axis=1) if output.ndim == 2 else (output > 0.5).astype(int)

    def scores(self, fitted: Any, rows: Any) -> Array:
        """Returns the scores, which a bare booster gives through `predict`."""
        if self._is_wrapped or not self.classes:
            return super().scores(fitted, rows)
        return both_classes(fitted.predict(rows))

    def trees(self) -> list[Tree]:
        """Returns the trees. In each round, the classes get one tree in turn."""
        return [
            self._tree(fields, index % self._trees_per_round if self._trees_per_round > 1 else 1)
            for index, fields in enumerate(self._trees)
        ]

    def _tree(self, fields: dict[str, str], class_index: int) -> Tree:
        """Returns one tree, with its leaves after its splits. The text writes leaf n as ~n."""
        if fields.get("is_linear") == "1":
            raise untranslatable("linear_tree=True")
        values, thresholds = (_numbers(fields, key, float) for key in ("leaf_value", "threshold"))
        left, right, columns, kinds, bounds, bitsets = (
            _numbers(fields, key, int)
            for key in (
                "left_child",
                "right_child",
                "split_feature",
                "decision_type",
                "cat_boundaries",
                "cat_threshold",
            )
        )
        is_listed, split_count = kinds & _CATEGORICAL > 0, len(left)
        listed = {}
        for node in np.flatnonzero(is_listed).tolist():
            set_number = int(thresholds[node])  # Such a split has that for its threshold.
            listed[node] = codes_in(bitsets[bounds[set_number] : bounds[set_number + 1]])
        # With no missing type, NaN is read as zero.
        missing_left = np.where(kinds >> 2, kinds & _DEFAULT_LEFT > 0, thresholds >= 0) & ~is_listed

        def then_leaves(splits: Array, filler: int) -> Array:
            """Returns an array over the splits, extended by a filler for each leaf."""
            return np.append(splits, np.full(len(values), filler, splits.dtype))

        return Tree(
            then_leaves(np.where(left < 0, split_count + ~left, left), -1),
            then_leaves(np.where(right < 0, split_count + ~right, right), -1),
            then_leaves(columns, 0),
            then_leaves(np.where(is_listed, 0, thresholds.clip(-_FARTHEST, _FARTHEST)), 0),
            then_leaves(missing_left, filler=False),
            scores_for(class_index, len(self.classes), np.append(np.zeros(split_count), values)),
            listed,
        )


def read(fitted: Any) -> Family | None:
    """Returns the family of a LightGBM model, and None for anything else."""
    if isinstance(fitted, lightgbm.CVBooster):
        raise InputError(
            "a CVBooster holds a model for each fold, and gives no single prediction; "
            "explain one of its boosters, or train one on all rows"
        )
    return LightGBM(fitted) if isinstance(fitted, lightgbm.Booster | lightgbm.LGBMModel) else None


def load(path: Path) -> Any:
    """Returns the booster in a text file, after checking it."""
    # LightGBM itself misreads Windows line ends, and never returns from a file with a NUL.
    lines = read_text(path, sys.maxsize).split("\n")
    # The header gives each tree's size in bytes. Only linear leaves end in spaces of their own.
    linear = ("leaf_features=", "leaf_coeff=")
    text = "\n".join(line if line.startswith(linear) else line.rstrip(" \t") for line in lines)
    check_lightgbm(text)
    return lightgbm.Booster(model_str=text)


def _stops_early(estimator: Any) -> bool:
    """Whether `predict` may stop before the last tree. LightGBM never does in a regression."""
    option = str(estimator.get_params().get("pred_early_stop")).lower()
    return option in ("true", "+") and not str(estimator.objective_).startswith("regression")


def _least_rising(options: list[list[int]]) -> list[int] | None:
    """Returns the least choice from each list that exceeds the one before, or None."""
    chosen: list[int] = []
    for candidates in options:
        later = [option for option in candidates if not chosen or option > chosen[-1]]
        if not later:
            return None
        chosen.append(later[0])
    return chosen


def _numbers(fields: dict[str, str], key: str, kind: type) -> Array:
    """Returns the numbers in one field of a tree."""
    return np.array(fields.get(key, "").split(), dtype=kind)
