"""Which of the user's columns each input of the model comes from.

Only steps that treat each column alone, and never reverse the order of numbers, are accepted.
What they do to the values is never copied here: it is found by running them.
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from sklearn import feature_selection, impute, preprocessing
from sklearn.compose import ColumnTransformer
from sklearn.pipeline import Pipeline

from contrastive_trees.data.values import Blank, native
from contrastive_trees.models.family import untranslatable

_SCALERS = (
    preprocessing.StandardScaler,
    preprocessing.MinMaxScaler,
    preprocessing.MaxAbsScaler,
    preprocessing.RobustScaler,
)
_SELECTORS = (
    feature_selection.SelectKBest,
    feature_selection.SelectFromModel,
    feature_selection.SelectPercentile,
    feature_selection.VarianceThreshold,
)


@dataclass(frozen=True)
class Source:
    column: int
    is_raw: bool = True
    """Whether the values are still the user's own."""
    filler: Any = None
    """A constant that an imputer put in for missing values."""


class Lineage:
    def __init__(self, steps: list[Any], column_count: int) -> None:
        self.categories: dict[int, list[Any]] = {}
        """What the encoders know of each column."""
        self.marked_missing: dict[int, Any] = {}
        """Columns in which an imputer takes an ordinary value for a missing one."""
        self.blanks: dict[int, tuple[Blank, ...]] = {}
        """The sorts of missing value that an encoder has as categories."""
        self.imputed: set[int] = set()
        self.read: set[int] = set() if steps else set(range(column_count))
        """The columns that some step, or the model, looks at."""
        self.outputs = [Source(column) for column in range(column_count)]
        for step in steps:
            self.outputs = self._through(step, self.outputs)
        self.read.update(source.column for source in self.outputs)

    def note_categories(self, source: Source, known: list[Any] | None, owner: str) -> None:
        if source.is_raw:
            values = list(map(native, known or ()))
            own = [x for x in values if not isinstance(x, Blank) and x != source.filler]
            self.categories[source.column] = [*self.categories.get(source.column, ()), *own]
            if blanks := tuple(x for x in values if isinstance(x, Blank)):
                self.blanks[source.column] = blanks
        elif source.column not in self.categories:
            raise untranslatable(f"{owner} on numbers that an earlier step has changed")

    def _through(self, step: Any, inputs: list[Source]) -> list[Source]:
        kind = type(step)
        changed = [replace(source, is_raw=False) for source in inputs]
        if step is None or isinstance(step, str):
            return [] if step == "drop" else inputs
        if kind is Pipeline:
            for _, inner in step.steps:
                inputs = self._through(inner, inputs)
            return inputs
        if kind is ColumnTransformer:
            return self._side_by_side(step, inputs)
        if kind is preprocessing.FunctionTransformer and step.func is None:
            return inputs
        self.read.update(source.column for source in inputs)
        if kind in _SCALERS:
            return changed
        if kind in _SELECTORS:
            return [inputs[index] for index in step.get_support(indices=True)]
        if kind is impute.SimpleImputer:
            return self._imputed(step, inputs, changed)
        if kind in (preprocessing.OrdinalEncoder, preprocessing.OneHotEncoder):
            for source, known in zip(inputs, step.categories_, strict=True):
                self.note_categories(source, list(known), kind.__name__)
            if kind is preprocessing.OrdinalEncoder:
                return changed
            return [each for i, each in enumerate(changed) for _ in range(_width(step, i))]
        raise untranslatable(f"the pipeline step {kind.__name__}")

    def _side_by_side(self, step: Any, inputs: list[Source]) -> list[Source]:
        if any(weight < 0 for weight in (step.transformer_weights or {}).values()):
            raise untranslatable("a negative transformer weight")
        outputs = []
        for name, inner, _ in step.transformers_:
            if indices := step._transformer_to_input_indices[name]:
                outputs += self._through(inner, [inputs[index] for index in indices])
        return outputs

    def _imputed(self, step: Any, inputs: list[Source], changed: list[Source]) -> list[Source]:
        self.imputed.update(source.column for source in inputs)
        if not pd.isna(step.missing_values):
            self.marked_missing |= {source.column: step.missing_values for source in inputs}
        outputs = [
            replace(source, filler=filler) if step.strategy == "constant" else source
            for source, filler in zip(inputs, step.statistics_, strict=True)
            if step.keep_empty_features or not (isinstance(filler, float) and np.isnan(filler))
        ]
        flagged = step.indicator_.features_ if step.add_indicator else ()
        return [*outputs, *(changed[index] for index in flagged)]


def _width(encoder: Any, index: int) -> int:
    width = len(encoder.categories_[index])
    rare = getattr(encoder, "infrequent_categories_", None)
    if rare is not None and rare[index] is not None:
        width -= len(rare[index]) - 1
    return width - (encoder.drop_idx_ is not None and encoder.drop_idx_[index] is not None)
