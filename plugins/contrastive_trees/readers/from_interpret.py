"""Reads interpret's Explainable Boosting Machines: a table of points for each feature or pair.

A number is compared in float64, and a bin begins at its cut. A category is looked up by its text.
The first bin of each feature is for missing values, and the last for unknown categories.

A `Family` is the adapter that presents one fitted model as sums of trees.
"""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
import pandas as pd
from interpret.utils import EBMPreprocessor

from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import Family, Tree, base_scores, classes_of, untranslatable
from contrastive_trees.readers.links import regression, softmax
from contrastive_trees.readers.lookups import lookup_tree
from contrastive_trees.values import Blank, native

_LINKS = ("logit", "mlogit", "identity", "log")


class Explainable(Family):
    """An Explainable Boosting Machine, with a tree for each of its tables."""

    def __init__(self, estimator: Any) -> None:
        if estimator.link_ not in _LINKS:
            raise untranslatable(f"the link {estimator.link_!r}", "train it with the usual one")
        self.estimator, self.terms = estimator, estimator.term_features_
        self.classes = classes_of(estimator)
        names = list(estimator.feature_names_in_)
        self.column_count = len(names)
        self.column_names = None if names[0] == "feature_0000" else names
        self.base = base_scores(estimator.intercept_, len(self.classes))
        curve = np.exp if estimator.link_ == "log" else None
        self.link = softmax(self.rounding) if self.classes else regression(self.rounding, curve)
        self._texts = {
            column: list(dict.fromkeys(text for level in levels for text in level))
            for column, levels in enumerate(estimator.bins_)
            if levels and isinstance(levels[0], dict)
        }
        """The categories of each column. The model keeps them as text, whatever they were."""
        self.adapt_to(None)

    def adapt_to(self, columns: Mapping[int, Any] | None) -> None:
        """Matches the model's texts to the values in the data, where there is any."""
        self.categorical = {}
        for column, texts in self._texts.items():
            series = (columns or {}).get(column)
            data_values = [] if series is None else list(map(native, series.dropna().unique()))
            self.categorical[column] = _categories_of(texts, data_values)

    def codes(self, column: int, values: Array) -> Array:
        """Returns the code of each category. An unknown one gets the code after the last."""
        code_of = {text: code for code, text in enumerate(self._texts[column])}
        unknown_code = len(code_of)
        return np.array(
            [
                np.nan if type(value) is Blank else code_of.get(_text_of(value), unknown_code)
                for value in map(native, values)
            ]
        )

    def trees(self) -> list[Tree]:
        """Returns a tree for each table of points."""
        model = self.estimator
        trees = []
        for columns, points, weights in zip(
            self.terms or (), model.term_scores_, model.bin_weights_, strict=True
        ):
            bins, thresholds = zip(
                *(self._bins(column, len(columns)) for column in columns), strict=True
            )
            table = points.reshape(*weights.shape, -1)[np.ix_(*bins)]
            # Of two classes, only the second has points.
            table = np.pad(table, [*[(0, 0)] * len(bins), (len(self.base) - table.shape[-1], 0)])
            # Noise is added to the weights of a private model.
            is_counted = not hasattr(model, "epsilon") and len(columns) == 1
            is_reached = weights[np.ix_(*bins)] > 0 if is_counted else None
            trees.append(lookup_tree(table, columns, thresholds, is_reached))
        return trees

    def _bins(self, column: int, width: int) -> tuple[list[int], Array]:
        """Returns a column's bins in the order of its numbers, and the thresholds between them.

        `width` is the number of columns in the term, since a pair may have coarser bins.
        """
        level = self.estimator.bins_[column][:width][-1]
        if column not in self._texts:  # A bin begins at its cut.
            return list(range(len(level) + 2)), np.append(-np.inf, np.nextafter(level, -np.inf))
        texts = self._texts[column]
        return [0, *(level.get(text, -1) for text in texts), -1], np.arange(len(texts) + 1) - 0.5


def _categories_of(texts: list[str], data_values: list[Any]) -> list[Any]:
    """Returns the value behind each text: the data's, or else a number, or else the text itself."""
    value_of = {_text_of(value): value for value in data_values}
    has_words = any(isinstance(value, str) for value in data_values)
    if not has_words:
        numbers = pd.to_numeric(texts, errors="coerce").tolist()
        # "01" was never a number, since the model would have written that otherwise.
        if list(map(_text_of, numbers)) == texts and np.isfinite(numbers).all():
            value_of = dict(zip(texts, numbers, strict=True)) | value_of
    return [value_of.get(text, text) for text in texts]


def _text_of(value: Any) -> str:
    """Returns the text under which the model looks a value up."""
    if isinstance(value, bool):
        return _text_in_this_release(value)
    if isinstance(value, float):
        text = str(value + 0.0)  # The sum turns -0.0 into 0.0.
        keeps_point = _text_in_this_release(1.0) == "1.0"
        return text if keeps_point else text.removesuffix(".0")
    return str(value)


@lru_cache(typed=True)
def _text_in_this_release(value: bool | float) -> str:
    """Asks interpret how it writes a flag or a whole float, which differs between its releases."""
    preprocessor = EBMPreprocessor(feature_types=["nominal"]).fit(pd.DataFrame({"value": [value]}))
    (text,) = preprocessor.bins_[0]
    return str(text)


def read(fitted: Any) -> Family | None:
    """Returns the family of an Explainable Boosting Machine, and None for anything else."""
    return Explainable(fitted) if hasattr(fitted, "term_scores_") else None
