"""interpret's Explainable Boosting Machines: a table of points for each feature and each pair."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np
import pandas as pd

from contrastive_trees.arrays import Array
from contrastive_trees.readers.family import Family, Tree, base_scores, untranslatable
from contrastive_trees.readers.links import regression, softmax
from contrastive_trees.readers.lookups import tree_of
from contrastive_trees.values import Blank, is_number, native

_LINKS = ("logit", "mlogit", "identity", "log")


class Explainable(Family):
    """The first bin of each feature is that of missing values, and the last that of new ones."""

    def __init__(self, estimator: Any) -> None:
        if estimator.link_ not in _LINKS:
            raise untranslatable(f"the link {estimator.link_!r}", "train it with the usual one")
        self.estimator, self.terms = estimator, estimator.term_features_
        self.classes = np.asarray(getattr(estimator, "classes_", [])).tolist()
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
        """It keeps its categories as text, whatever they were."""
        self.adapt_to(None)

    def adapt_to(self, columns: Mapping[int, Any] | None) -> None:
        self.categorical = {}
        for column, texts in self._texts.items():
            given = list(map(native, pd.unique((columns or {}).get(column, np.array([])))))
            values, bare = {spell(x): x for x in given for spell in (str, _text_of)}, texts
            with suppress(ValueError):
                numbers, whole = pd.to_numeric(texts).tolist(), list(map(_bare, texts))
                if list(map(_text_of, numbers)) == whole and str not in map(type, given):
                    values, bare = dict(zip(whole, numbers, strict=True)) | values, whole
            self.categorical[column] = [values.get(text, text) for text in bare]

    def codes(self, column: int, values: Array) -> Array:
        known = {
            text: code for code, text in enumerate(map(_text_of, self.categorical[column] or ()))
        }
        return np.array(
            [
                np.nan if type(each) is Blank else known.get(_text_of(each), len(known))
                for each in map(native, values)
            ]
        )

    def cast(self, values: Array) -> Array:
        return values.astype(float)

    def trees(self) -> list[Tree]:
        model, trees = self.estimator, []
        for columns, points, weights in zip(
            self.terms or (), model.term_scores_, model.bin_weights_, strict=True
        ):
            bins, thresholds = zip(*(self._bins(c, len(columns)) for c in columns), strict=True)
            table = points.reshape(*weights.shape, -1)[np.ix_(*bins)]
            table = np.pad(table, [*[(0, 0)] * len(bins), (len(self.base) - table.shape[-1], 0)])
            # Noise is added to the weights of a private model.
            is_counted = not hasattr(model, "epsilon") and len(columns) == 1
            is_reached = weights[np.ix_(*bins)] > 0 if is_counted else None
            trees.append(tree_of(table, columns, thresholds, is_reached))
        return trees

    def _bins(self, column: int, width: int) -> tuple[list[int], Array]:
        """Those that a value can be in, in the order of its numbers; and the thresholds between."""
        level = self.estimator.bins_[column][:width][-1]
        if column not in self._texts:  # A bin begins at its cut.
            return list(range(len(level) + 2)), np.append(-np.inf, np.nextafter(level, -np.inf))
        texts = self._texts[column]
        return [0, *(level.get(each, -1) for each in texts), -1], np.arange(len(texts) + 1) - 0.5


def _text_of(value: Any) -> str:
    if isinstance(value, bool | int):
        return str(int(value))
    return _bare(str(value + 0.0)) if is_number(value) else str(value)


def _bare(text: str) -> str:
    """Only some releases write a whole float with its point."""
    return text.removesuffix(".0")


def read(fitted: Any) -> Family | None:
    return Explainable(fitted) if hasattr(fitted, "term_scores_") else None
