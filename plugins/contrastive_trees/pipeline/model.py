"""A fitted model with its pipeline, behind one interface."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import count
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import config_context

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.calling import undisturbed
from contrastive_trees.pipeline.expectations import Expected
from contrastive_trees.pipeline.lineage import Lineage, first_reader, is_sampler
from contrastive_trees.pipeline.wrappers import Wrappers
from contrastive_trees.readers.family import Seen, untranslatable
from contrastive_trees.readers.registry import family_of
from contrastive_trees.spelling import respellings
from contrastive_trees.values import is_number

_CLEAR_LEAD = 1e-4


class Prediction(NamedTuple):
    classes: Array
    """Indices into the model's. For a regressor, zeros."""
    scores: Array


class Model:
    def __init__(
        self, fitted: Any, missing: float | None = None, threshold: float | None = None
    ) -> None:
        """`missing` is the marker of an XGBoost model that has lost its own."""
        if missing is not None:
            fitted = _with_missing(fitted, missing)
        self.fitted = fitted
        """What the user calls `predict` on."""
        wrappers = Wrappers(fitted)
        self.family = family = family_of(wrappers.estimator)
        if missing is not None:
            family.absent = None if np.isnan(missing) else float(np.float32(missing))
        self.missing = missing
        self.classes, self.link = wrappers.classes(family), wrappers.link(family)
        self.calibration = wrappers.calibration(family)
        self.cutoff = wrappers.cutoff(family) if threshold is None else None
        """A wrapper's rule for the class. The user's threshold replaces it."""
        self.threshold = None if threshold is None else _checked(threshold, self.classes)
        self.column_count: int = family.column_count
        self.column_names = family.column_names
        self._samples = any(map(is_sampler, wrappers.steps))
        self.steps = [step for step in wrappers.steps if not is_sampler(step)]
        if (first := first_reader(self.steps)) is not None:
            self.column_count = getattr(first, "n_features_in_", family.column_count)
            names = getattr(first, "feature_names_in_", None)
            self.column_names = None if names is None else list(names)
        self._trace()

    def adapt_to(self, column: Callable[[int], Any] | None) -> None:
        """Some libraries leave it to the data's dtypes to say what a category's code is."""
        if (family := self.family).needs_category_dtype or family.forgets_categories:
            given = {}
            for n, source in enumerate(self._outputs):
                if column and source.is_raw:
                    given[n] = column(source.column)
                    if family.forgets_categories and source.filler is not None:
                        given[n] = pd.Series([*given[n], source.filler], dtype=object)
            family.adapt_to(given if column else None)
            self._trace()

    def expected(self) -> list[Expected]:
        """What it knows of each column, for the reader of a table."""
        return [
            Expected(
                self.column_names[column] if self.column_names else None,
                column not in self.dropped,
                partial(self.known, column) if column in self.categories else None,
                self.blanks.get(column) or self._imputed_blanks.get(column, ()),
                column in self._hashed and column not in self.imputed,
            )
            for column in range(self.column_count)
        ]

    def known(self, column: int, met: Collection[Any]) -> list[Any]:
        """The categories that it was trained on, and its marker of missing ones.

        Of a column that it only hashes, those that it can tell among spellings of what is `met`.
        """
        marker = [self.markers[column]] if column in self.markers else []
        if (own := self._hashed.get(column)) is None:
            return [*self.categories[column], *marker]
        by_text = {str(each): each for each in met}
        known = self.family.known_among(own, by_text)
        others = {x for text in by_text.keys() - known for x in respellings(text)} - by_text.keys()
        return [*map(by_text.get, known), *self.family.known_among(own, sorted(others)), *marker]

    def recognises_all(self, column: int) -> bool:
        """Whether a category that is not `known` is surely new to it."""
        own = (
            n
            for n in self.family.categorical
            if self._outputs[n].is_raw and self.sources[n] == column
        )
        return all(map(self.family.recognises_all, own))

    def lacks_categories(self, column: int) -> bool:
        """Whether it was trained on categories that only other data could name."""
        return column in self._hashed and self.family.lacks_categories(self._hashed[column])

    def seen(self, rows: Any, bounded: bool = True) -> Seen:
        """What the trees are given for these rows. Unless `bounded`, a step may overflow."""
        with undisturbed(), config_context(assume_finite=not bounded):
            for step in self.steps:
                rows = step.transform(rows)
            return Seen(self.family, rows)

    def afresh(self) -> "Model":
        """The same model, before it has seen any data."""
        return Model(self.fitted, self.missing, self.threshold)

    def predict(self, rows: Any, is_thorough: bool = False) -> Prediction:
        """The model's own scores and classes.

        Where `predict` picks the best score, it is called only for close ones, or if `is_thorough`.
        """
        with undisturbed():
            scores = self.family.scores(self.fitted, rows)
            if not self.classes:
                return Prediction(self.classes_of(scores), scores)
            ranked = np.sort(scores, axis=1)
            is_clear = self.family.votes or (ranked[:, -1] - ranked[:, -2] > _CLEAR_LEAD).all()
            if (is_clear and not is_thorough and not self.cutoff) or self.threshold is not None:
                return Prediction(self.classes_of(scores), scores)
            labels = self.family.predict(self.fitted, rows).tolist()
        return Prediction(np.array([self.classes.index(label) for label in labels]), scores)

    def classes_of(self, scores: Array) -> Array:
        if self.threshold is None:
            return np.asarray(scores.argmax(axis=1))
        return np.asarray(scores[:, 1] >= self.threshold).astype(int)

    @property
    def turning_score(self) -> float | None:
        """The second class's probability at which a threshold, if any, turns the class."""
        if self.cutoff is None:
            return self.threshold
        positive, level, is_margin = self.cutoff
        level = self.link.score(level) if is_margin else level
        return level if positive else 1 - level

    def edges(self, ends: Iterable[float | None] | None) -> list[float]:
        """The scores at which an outcome turns: the ends of a range, and the cut-off."""
        wanted = [end for end in ends or () if end is not None]
        return [*wanted, self.turning_score or 0.5] if self.classes else wanted

    def _trace(self) -> None:
        family, lineage = self.family, Lineage(self.steps, self.column_count)
        self._outputs = outputs = lineage.outputs
        if len(outputs) != family.column_count:
            raise InputError("the pipeline's steps do not give the columns that its model takes")
        self.spare_codes: dict[int, int] = {}
        """For a column of codes, one that no tree lists, in case a leaf shows that there is one."""
        for column, known in family.categorical.items():
            codes = family.known_codes(column) if known is None else known
            lineage.note_categories(outputs[column], codes, "a categorical feature")
            if known is None and outputs[column].is_raw:
                self.spare_codes[outputs[column].column] = next(
                    n for n in count() if n not in codes
                )
        for column in lineage.marked_missing.keys() - lineage.categories.keys():
            if not is_number(marker := lineage.marked_missing[column]):
                raise untranslatable(
                    f"the marker {marker!r} in a column of numbers",
                    "replace it by NaN in the data, and impute that",
                )
        self.breakpoints = lineage.breakpoints
        self.is_resampled = self._samples or lineage.is_resampled
        """Whether it may have been trained on made-up rows."""
        self.sources = [source.column for source in outputs]
        """For each input of the trees, the user's column that it comes from."""
        self.dropped = frozenset(range(self.column_count)) - lineage.read
        """The columns that nothing looks at."""
        self.categories = {c: list(dict.fromkeys(known)) for c, known in lineage.categories.items()}
        """The columns that are read as categories, with those that the model is known to take."""
        self.blanks, self.imputed = lineage.blanks, lineage.imputed
        self.as_objects = lineage.as_objects
        self._imputed_blanks = {c: (blank,) for c, blank in lineage.imputed_blanks.items()}
        self._hashed = {
            outputs[own].column: own
            for own in family.categorical
            if family.forgets_categories and outputs[own].is_raw
        }
        """The columns whose categories it keeps no names of, each with its input of the trees."""
        self.markers = lineage.marked_missing
        """For some columns, an ordinary value that stands for a missing one. Zero never does."""
        for source in outputs if family.absent else ():
            if source.is_raw and source.column not in self.categories:
                self.markers[source.column] = family.absent
        self.category_dtypes = {
            outputs[column].column: family.category_dtype(column)
            for column, known in family.categorical.items()
            if known is not None and family.needs_category_dtype and outputs[column].is_raw
        }


def _checked(threshold: Any, classes: list[Any]) -> float:
    if not classes:
        raise InputError("a regressor has no classes to cut between; ask for a range of its score")
    if not isinstance(threshold, Real) or not 0 < float(threshold) < 1:
        raise InputError(f"the threshold must be a probability between 0 and 1, not {threshold!r}")
    if len(classes) != 2:
        raise InputError(
            f"a threshold needs two classes, and the model has {len(classes)}; "
            "ask for a range of the foil's score instead"
        )
    return float(threshold)


def _with_missing(fitted: Any, missing: float) -> Any:
    if type(fitted).__module__.partition(".")[0] != "xgboost":
        raise InputError("`missing` is for an XGBoost model, whose own files do not keep it")
    if not isinstance(missing, int | float):
        raise InputError(f"`missing` must be a number, not {missing!r}")
    from contrastive_trees.readers.from_xgboost import with_missing

    return with_missing(fitted, missing)
