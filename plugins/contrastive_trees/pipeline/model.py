"""`Model`: a fitted model with its pipeline and wrappers, behind one interface.

A *column* is one of the user's, by position. An *input* is a column that the trees test, after all
steps. A *blank* is a kind of missing value, such as NaN or None, and a *marker* is an ordinary
value that stands for a missing one, such as -999.

A *family* is the innermost model, as read from its library (see `readers/family.py`).
"""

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
from contrastive_trees.values import is_number, native

_CLEAR_LEAD = 1e-4
"""A class whose score leads by more than this is surely the one that `predict` picks."""


class Prediction(NamedTuple):
    """What a model gives some rows."""

    classes: Array
    """For each row, the index of its class in `Model.classes`. For a regressor, zeros."""
    scores: Array
    """For each row, the score of each class, or a regressor's one value."""


class Model:
    """A fitted model: what it predicts, and what it knows of each of the user's columns.

    What it knows is traced from its steps, and is completed from the data by `adapt_to`.
    """

    def __init__(
        self,
        fitted: Any,
        missing: float | None = None,
        threshold: float | None = None,
        probed: Iterable[Probed] = (),
    ) -> None:
        """Reads a model, or raises InputError if it cannot be translated exactly.

        `missing` is an XGBoost model's marker, and `threshold` the probability from which a row
        gets the second class. `probed` has the steps that were probed before, which are not probed
        again.
        """
        self.fitted = fitted if missing is None else _with_missing(fitted, missing)
        """The object that the user calls `predict` on."""
        self.missing = missing
        """The user's marker of missing values, for an XGBoost model whose file has lost it."""
        wrappers = Wrappers(self.fitted)
        self.family = family = wrappers.family()
        """The innermost model, as read from its library."""
        if missing is not None:
            family.absent = None if np.isnan(missing) else float(np.float32(missing))
        self.classes = wrappers.classes(family)
        """The class labels. A regressor has none."""
        self.link = wrappers.link(family)
        """The link function, from the sums over the trees to the scores."""
        self.calibration = wrappers.calibration(family)
        """The calibrators that follow the link function, or None."""
        self.cutoff = wrappers.cutoff(family) if threshold is None else None
        """The model's own decision threshold, unless it has none or the user has given one."""
        self.threshold = None if threshold is None else _checked_threshold(threshold, self.classes)
        """The user's decision threshold on the second class's probability, or None."""
        self._all_steps = [*wrappers.steps, *family.steps]
        self.steps = list(filterfalse(is_sampler, self._all_steps))
        """The transformers that a row passes through before the trees."""
        self.column_count, self.column_names = columns_of(self.steps, family)
        self.readers = [
            (reader, place) for reader in family.readers() for place in range(reader.column_count)
        ]
        """For each input of the trees, the family that reads it, and its place there."""
        self.lookups: dict[int, tuple[Any, ...]] = {}
        """The columns of numbers that are known only value by value, with those values.

        `translation/survey.py` fills this.
        """
        self.undefined_taken: dict[tuple[int, int, int], bool] = {}
        """Whether the model predicts where a step gives NaN or infinity, by step, input and level.

        `translation/probing.py` keeps its findings here.
        """
        self._probed = {id(result.runner.step): result for result in probed}
        self._needs_data = False
        try:
            self._trace()
        except ProbingError:
            # `adapt_to` tries again with the data. Until then, nothing is known of any column.
            self._needs_data = True
            lineage = Lineage([], self.column_count, self.column_names, {})
            lineage.outputs = []
            self._adopt(lineage)
        self._probed_without_data = list(self._probed.values())

    def adapt_to(self, series_of: Callable[[int], Any] | None) -> None:
        """Completes what is known of the model from the data.

        `series_of` returns a column of the data, and is None if there is no data. Custom steps are
        tested on the data, and some libraries take the codes of categories from its dtypes.
        """
        if (
            series_of
            and self.probed_steps
            and any(series_of(column).dtype.kind in "mM" for column in self.sources)
        ):
            self._probed.clear()  # No synthetic row has dates.
            self._needs_data = True
        if self._needs_data or (series_of and self.lineage.custom):
            self._trace(data=self._table_of(series_of) if series_of else None)
            self._needs_data = False
        family_columns: dict[Family, dict[int, Any]] = {
            family: {}
            for family in self.family.readers()
            if family.needs_category_dtype or family.categorical
        }
        for (family, place), source in zip(self.readers, self.outputs, strict=True):
            if series_of and source.is_raw and family in family_columns:
                series = series_of(source.column)
                if family.forgets_categories and source.filler is not None:
                    series = pd.Series([*series, source.filler], dtype=object)
                family_columns[family][place] = series
        for family, columns in family_columns.items():
            family.adapt_to(columns if series_of else None)
        text_columns = [
            column
            for column in self.lineage.reworded
            if series_of and _holds_text(series_of(column))
        ]
        if family_columns or text_columns:
            self._trace(text_columns)

    def _table_of(self, series_of: Callable[[int], Any]) -> Any:
        """Returns the data as the steps take it: a frame if there are names, or else an array."""
        columns = list(map(series_of, range(self.column_count)))
        frame = pd.concat(columns, axis=1, ignore_index=True).reset_index(drop=True)
        names = self.column_names or [series.name for series in columns]
        return frame.to_numpy() if names[0] is None else frame.set_axis(names, axis=1)

    def expected(self) -> list[Expected]:
        """Returns what the model expects of each column, for the reader of a table."""
        lineage = self.lineage
        takes_either = lineage.reworded.keys() - self.categories.keys()
        return [
            Expected(
                name=self.column_names[column] if self.column_names else None,
                is_used=column not in self.dropped,
                categories=partial(self.known_categories, column)
                if column in self.categories
                else None,
                blanks=self.blanks.get(column) or lineage.imputed_blanks.get(column, ()),
                is_always_text=column in self.hashed and column not in lineage.imputed,
                is_settled=not self._needs_data and column not in takes_either,
            )
            for column in range(self.column_count)
        ]

    def known_categories(self, column: int, values: Collection[Any]) -> list[Any]:
        """Returns the categories of a column that the model was trained on, and its markers.

        A model that keeps only hashes cannot list them. It returns those that it recognises among
        `values` and their other spellings.
        """
        categories = list(self.categories[column])
        if column in self.hashed:
            by_text = {hashed_text(value): value for value in values}
            categories = []
            for family, place in self._category_readers[column]:
                texts = family.known_among(place, by_text)
                unknown = by_text.keys() - texts
                respelt = {spelling for text in unknown for spelling in respellings(text)}
                categories += map(by_text.get, texts)
                categories += family.known_among(place, sorted(respelt - by_text.keys()))
        return list(dict.fromkeys([*categories, *self.markers.get(column, ())]))

    def recognises_all(self, column: int) -> bool:
        """Whether a category that `known_categories` does not return is surely new to the model."""
        return column not in self.lineage.open and all(
            family.recognises_all(place) for family, place in self._category_readers.get(column, ())
        )

    def lacks_categories(self, column: int) -> bool:
        """Whether the model was trained on categories that only other data could name."""
        return any(
            family.lacks_categories(place)
            for family, place in self._category_readers.get(column, ())
        )

    def refuses_unseen(self, column: int) -> bool:
        """Whether the trees' library raises an error for an unknown category in this column."""
        return column in self.category_dtypes and any(
            family.refuses_unseen for family, _ in self._category_readers[column]
        )

    def inputs_for(self, rows: Any, bounded: bool = True) -> Inputs:
        """Returns the inputs of the trees for these rows. Unless `bounded`, they may overflow."""
        with undisturbed(), config_context(assume_finite=not bounded):
            return Inputs(self.family, tables_of(self.steps, rows))

    @property
    def probing_assumptions(self) -> list[str]:
        """The assumptions that an answer makes about the model's steps, in words."""
        names = ", ".join(self.probed_steps)
        return [f"what probing showed of {names} is taken to hold for all values"] if names else []

    def afresh(self) -> "Model":
        """Returns the same model as it was before it saw any data."""
        return Model(self.fitted, self.missing, self.threshold, self._probed_without_data)

    def predict(self, rows: Any, is_thorough: bool = False) -> Prediction:
        """Returns the model's own scores and classes for a table of rows.

        To save a second call into the library, the classes are read off the scores where those
        decide. With `is_thorough`, the model's `predict` is called even then.
        """
        with undisturbed():
            scores = self.family.scores(self.fitted, rows)
            if not self.classes or self.threshold is not None:
                return Prediction(self.classes_of(scores), scores)
            if not (is_thorough or self.cutoff) and (self.family.votes or _has_clear_lead(scores)):
                return Prediction(self.classes_of(scores), scores)
            labels = self.family.predict(self.fitted, rows).tolist()
        return Prediction(np.array([self.classes.index(label) for label in labels]), scores)

    def classes_of(self, scores: Array) -> Array:
        """Returns each row's class by the user's threshold, or else by the highest score."""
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

    def outcome_boundaries(self, ends: Iterable[float | None] | None) -> list[float]:
        """Returns the scores at which an outcome changes: the ends of a range, and the cut-off.

        `ends` are those of the range of scores that is asked for, with None for an open one.
        """
        wanted = [end for end in ends or () if end is not None]
        return [*wanted, self.turning_score or 0.5] if self.classes else wanted

    def _trace(self, text_columns: Iterable[int] = (), data: Any = None) -> None:
        """Follows each column through the steps. The data holds words in the `text_columns`."""
        lineage = Lineage(self._all_steps, self.column_count, self.column_names, self._probed, data)
        for column in text_columns:
            lineage.note_words(column)
        if len(lineage.outputs) != self.family.column_count:
            raise InputError("the pipeline's steps do not give the columns that its model takes")
        self._adopt(lineage)

    def _adopt(self, lineage: Lineage) -> None:
        """Keeps a lineage, after adding what the trees' library knows of its outputs."""
        self.lineage = lineage
        """What the steps do to each column. It describes the attributes that are copied below."""
        self.outputs, self.probed_steps = lineage.outputs, lineage.probed_steps
        self.categories, self.as_objects = lineage.categories, lineage.as_objects
        self.markers, self.blanks = lineage.markers, lineage.blanks
        self.sources = [source.column for source in lineage.outputs]
        """For each input of the trees, the user's column that it comes from."""
        self.dropped = frozenset(range(self.column_count)) - lineage.read
        """The columns that neither a step nor the trees look at."""
        self._category_readers: dict[int, list[tuple[Family, int]]] = {}
        """The columns that a library takes as categories itself, with their `readers`."""
        self.spare_codes: dict[int, int] = {}
        """For a column of category codes, one that no tree lists. A leaf may show it to occur."""
        self.category_dtypes: dict[int, Any] = {}
        """The columns that must have a pandas `category` dtype, with that dtype."""
        self.hashed: set[int] = set()
        """The columns whose categories the model stores only as hashes, as CatBoost does."""
        inputs = list(zip(self.readers, lineage.outputs, strict=False))
        for (family, place), source in inputs:
            if place in family.categorical:
                self._note_categories(family, place, source)
        for column in self.markers.keys() - self.categories.keys():
            if words := list(filterfalse(is_number, self.markers[column])):
                raise untranslatable(
                    f"the marker {words[0]!r} in a column of numbers",
                    "replace it by NaN in the data, and impute that",
                )
        for (family, _), source in inputs:
            # A zero that counts as missing is no marker: it stays an ordinary value for the user.
            if family.absent and source.column not in self.categories:
                lineage.mark(source, family.absent)

    def _note_categories(self, family: Family, place: int, source: Source) -> None:
        """Records that a library takes its input at `place` as categories, with no encoder."""
        column = source.column
        takes_codes = family.categorical[place] is None
        categories = family.known_codes(place) if takes_codes else family.categorical[place]
        self.lineage.note_categories(source, categories, "a categorical feature")
        if not source.is_raw:
            return
        self._category_readers.setdefault(column, []).append((family, place))
        if takes_codes:
            self.spare_codes[column] = next(
                code for code in count() if code not in self.categories[column]
            )
        elif family.needs_category_dtype:
            self.category_dtypes[column] = family.category_dtype(place)
        if family.forgets_categories:
            self.hashed.add(column)


def _holds_text(series: Any) -> bool:
    """Whether most values of a column are no numbers. A stray word spoils only its own row."""
    present = series.dropna()
    if present.dtype.kind in "biuf":
        return False
    return 2 * sum(map(is_number, map(native, present))) < len(present)


def _has_clear_lead(scores: Array) -> bool:
    """Whether in every row the best score is clearly above the second best."""
    ranked = np.sort(scores, axis=1)
    return bool((ranked[:, -1] - ranked[:, -2] > _CLEAR_LEAD).all())


def _checked_threshold(threshold: Any, classes: list[Any]) -> float:
    """Returns the user's threshold, or raises InputError if it does not suit these classes."""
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
    """Returns an XGBoost model that has this marker of missing values."""
    if type(fitted).__module__.partition(".")[0] != "xgboost":
        raise InputError("`missing` is for an XGBoost model, whose own files do not keep it")
    if not isinstance(missing, int | float):
        raise InputError(f"`missing` must be a number, not {missing!r}")
    from contrastive_trees.readers.from_xgboost import with_missing

    return with_missing(fitted, missing)
