"""A fitted model with its pipeline, behind one interface."""

from collections.abc import Callable, Collection, Iterable
from functools import partial
from itertools import count, filterfalse
from numbers import Real
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn import config_context

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.calling import undisturbed
from contrastive_trees.pipeline.custom_steps import Probed, ProbingError
from contrastive_trees.pipeline.expectations import Expected
from contrastive_trees.pipeline.inputs import Inputs, is_sampler, tables_of
from contrastive_trees.pipeline.lineage import Lineage, Source, columns_of
from contrastive_trees.pipeline.wrappers import Wrappers
from contrastive_trees.readers.family import Family, untranslatable
from contrastive_trees.spelling import hashed_text, respellings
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
        self.family = family = wrappers.family()
        if missing is not None:
            family.absent = None if np.isnan(missing) else float(np.float32(missing))
        self.missing = missing
        self.classes, self.link = wrappers.classes(family), wrappers.link(family)
        self.calibration = wrappers.calibration(family)
        self.cutoff = wrappers.cutoff(family) if threshold is None else None
        """A wrapper's rule for the class. The user's threshold replaces it."""
        self.threshold = None if threshold is None else _checked(threshold, self.classes)
        steps = [*wrappers.steps, *family.steps]
        self._samples = any(map(is_sampler, steps))
        self.steps = [step for step in steps if not is_sampler(step)]
        self.column_count, self.column_names = columns_of(self.steps, family)
        self.readers = [(each, n) for each in family.readers() for n in range(each.column_count)]
        """For each input of the trees, the family that reads it, and its place there."""
        self._probed: dict[int, Probed] = {}
        self.lookups: dict[int, tuple[Any, ...]] = {}
        """The irregular columns of numbers, each with the values that are considered."""
        self.undefined_taken: dict[tuple[int, int, int], bool] = {}
        """Whether it predicts from a step's undefined values, by step, input and level."""
        self._needs_data = False
        try:
            self._trace()
        except ProbingError:
            # `adapt_to` tries again with the data. Until then, nothing is known of any column.
            self._needs_data = True
            self._take(Lineage([], self.column_count, self.column_names, {}), outputs=[])

    def adapt_to(self, column: Callable[[int], Any] | None) -> None:
        """Completes what is known of the model from the data, of which `column` gives each Series.

        Custom steps are tested on it, and some libraries leave it to the data's dtypes to say what
        a category's code is.
        """
        if column and self.probed_steps and any(column(n).dtype.kind in "mM" for n in self.sources):
            self._probed.clear()  # No made-up row has dates.
            self._needs_data = True
        if self._needs_data or (column and self.custom):
            self._trace(data=self._table_of(column) if column else None)
            self._needs_data = False
        given: dict[Family, dict[int, Any]] = {
            family: {}
            for family in self.family.readers()
            if family.needs_category_dtype or family.categorical
        }
        for (family, own), source in zip(self.readers, self.outputs, strict=True):
            if column and source.is_raw and family in given:
                given[family][own] = series = column(source.column)
                if family.forgets_categories and source.filler is not None:
                    given[family][own] = pd.Series([*series, source.filler], dtype=object)
        for family, columns in given.items():
            family.adapt_to(columns if column else None)
        worded = [c for c in self._reworded if column and _holds_words(column(c))]
        if given or worded:
            self._trace(worded)

    def _table_of(self, column: Callable[[int], Any]) -> Any:
        """Returns the data as the steps take it: a frame if there are names, or else an array."""
        columns = list(map(column, range(self.column_count)))
        frame = pd.concat(columns, axis=1, ignore_index=True).reset_index(drop=True)
        names = self.column_names or [series.name for series in columns]
        return frame.to_numpy() if names[0] is None else frame.set_axis(names, axis=1)

    def expected(self) -> list[Expected]:
        """What it knows of each column, for the reader of a table."""
        return [
            Expected(
                self.column_names[column] if self.column_names else None,
                column not in self.dropped,
                partial(self.known, column) if column in self.categories else None,
                self.blanks.get(column) or self._imputed_blanks.get(column, ()),
                column in self.hashed and column not in self.imputed,
                not self._needs_data
                and (column in self.categories or column not in self._reworded),
            )
            for column in range(self.column_count)
        ]

    def known(self, column: int, met: Collection[Any]) -> list[Any]:
        """The categories that it was trained on, and its marker of missing ones.

        Of a column that it only hashes, those that it can tell among spellings of what is `met`.
        """
        categories = list(self.categories[column])
        if column in self.hashed:
            by_text = {hashed_text(value): value for value in met}
            categories = []
            for family, place in self._categorical[column]:
                texts = family.known_among(place, by_text)
                unknown = by_text.keys() - texts
                respelt = {spelling for text in unknown for spelling in respellings(text)}
                categories += map(by_text.get, texts)
                categories += family.known_among(place, sorted(respelt - by_text.keys()))
        return list(dict.fromkeys([*categories, *self.markers.get(column, ())]))

    def recognises_all(self, column: int) -> bool:
        """Whether a category that is not `known` is surely new to it."""
        own = self._categorical.get(column, ())
        return column not in self._open and all(each.recognises_all(n) for each, n in own)

    def lacks_categories(self, column: int) -> bool:
        """Whether it was trained on categories that only other data could name."""
        return any(each.lacks_categories(n) for each, n in self._categorical.get(column, ()))

    def refuses_unseen(self, column: int) -> bool:
        own = self._categorical[column] if column in self.category_dtypes else ()
        return any(family.refuses_unseen for family, _ in own)

    def seen(self, rows: Any, bounded: bool = True) -> Inputs:
        """What the trees are given for these rows. Unless `bounded`, a step may overflow."""
        with undisturbed(), config_context(assume_finite=not bounded):
            return Inputs(self.family, tables_of(self.steps, rows))

    @property
    def trusted(self) -> list[str]:
        """What is taken on trust about its steps, in words."""
        names = ", ".join(self.probed_steps)
        return [f"what probing showed of {names} is taken to hold for all values"] * bool(names)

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

    def _trace(self, worded: Iterable[int] = (), data: Any = None) -> None:
        """Follows each column through the steps. The data holds words in the `worded` ones."""
        lineage = Lineage(self.steps, self.column_count, self.column_names, self._probed, data)
        for column in worded:
            lineage.note_words(column)
        if len(lineage.outputs) != self.family.column_count:
            raise InputError("the pipeline's steps do not give the columns that its model takes")
        self._take(lineage, lineage.outputs)

    def _take(self, lineage: Lineage, outputs: list[Source]) -> None:
        """Keeps what a lineage shows, with what the trees' library knows of its outputs."""
        self._reworded = lineage.reworded
        self.outputs = outputs
        """For each input of the trees, where it comes from."""
        self._categorical: dict[int, list[tuple[Family, int]]] = {}
        """The columns that reach a library's own handling of categories, with their readers."""
        self.spare_codes: dict[int, int] = {}
        """For a column of codes, one that no tree lists, in case a leaf shows that there is one."""
        self.category_dtypes: dict[int, Any] = {}
        self.hashed: set[int] = set()
        """The columns whose categories it keeps no names of."""
        for (family, own), source in zip(self.readers, outputs, strict=False):
            if own in family.categorical:
                self._note_categories(lineage, family, own, source)
        for column in lineage.markers.keys() - lineage.categories.keys():
            for marker in filterfalse(is_number, lineage.markers[column]):
                raise untranslatable(
                    f"the marker {marker!r} in a column of numbers",
                    "replace it by NaN in the data, and impute that",
                )
        for (family, _), source in zip(self.readers, outputs, strict=False):
            if family.absent and source.is_raw and source.column not in lineage.categories:
                lineage.mark(source, family.absent)
        self.markers = lineage.markers
        """For some columns, ordinary values that stand for a missing one. Zero never does."""
        self.breakpoints, self.probed_steps = lineage.breakpoints, lineage.probed_steps
        self.custom, self.irregular = lineage.custom, lineage.irregular
        self.is_resampled = self._samples or lineage.is_resampled
        """Whether it may have been trained on made-up rows."""
        self.sources = [source.column for source in outputs]
        """For each input of the trees, the user's column that it comes from."""
        self.dropped = frozenset(range(self.column_count)) - lineage.read
        """The columns that nothing looks at."""
        self.categories = {c: list(dict.fromkeys(known)) for c, known in lineage.categories.items()}
        """The columns that are read as categories, with those that the model is known to take."""
        self.blanks, self.imputed = lineage.blanks, lineage.imputed
        self.as_objects, self._open = lineage.as_objects, lineage.open
        self._imputed_blanks = {c: (blank,) for c, blank in lineage.imputed_blanks.items()}

    def _note_categories(self, lineage: Lineage, family: Family, own: int, source: Source) -> None:
        known, column = family.categorical[own], source.column
        codes = family.known_codes(own) if known is None else known
        lineage.note_categories(source, codes, "a categorical feature")
        if not source.is_raw:
            return
        self._categorical.setdefault(column, []).append((family, own))
        if known is None:
            self.spare_codes[column] = next(
                n for n in count() if n not in lineage.categories[column]
            )
        elif family.needs_category_dtype:
            self.category_dtypes[column] = family.category_dtype(own)
        if family.forgets_categories:
            self.hashed.add(column)


def _holds_words(series: Any) -> bool:
    present = series.dropna().astype(object)
    return bool(2 * pd.to_numeric(present, errors="coerce").isna().sum() > len(present))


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
