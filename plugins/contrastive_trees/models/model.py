"""A fitted model with its pipeline, behind one interface."""

from collections.abc import Callable
from itertools import count
from typing import Any

from sklearn import config_context
from sklearn.base import BaseEstimator, is_regressor
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import check_is_fitted

from contrastive import InputError
from contrastive_trees.models.calling import undisturbed
from contrastive_trees.models.family import Family, Seen, untranslatable
from contrastive_trees.models.from_sklearn import FAMILIES
from contrastive_trees.models.lineage import Lineage


class Model:
    def __init__(self, fitted: Any, missing: float | None = None) -> None:
        """`missing` is the marker of an XGBoost model that has lost its own."""
        self.steps: list[Any] = []
        if missing is not None:
            fitted = _with_missing(fitted, missing)
        self.fitted = fitted
        """What the user calls `predict` on."""
        while (inner := self._unwrapped(fitted)) is not None:
            fitted = inner
        self.family = family = _family(fitted, missing)
        self.classes = family.classes
        self.column_count: int = family.column_count
        self.column_names = family.column_names
        if self.steps:
            self.column_count = getattr(self.steps[0], "n_features_in_", family.column_count)
            names = getattr(self.steps[0], "feature_names_in_", None)
            self.column_names = None if names is None else list(names)
        self._trace()

    def adapt_to(self, column: Callable[[int], Any] | None) -> None:
        """Some libraries leave it to the data's dtypes to say what a category's code is."""
        if self.family.needs_category_dtype:
            raw = {n: each.column for n, each in enumerate(self._outputs) if each.is_raw}
            self.family.adapt_to({n: column(c) for n, c in raw.items()} if column else None)
            self._trace()

    def seen(self, rows: Any, bounded: bool = True) -> Seen:
        """What the trees are given for these rows. Unless `bounded`, a step may overflow."""
        with undisturbed(), config_context(assume_finite=not bounded):
            for step in self.steps:
                rows = step.transform(rows)
            return Seen(self.family, rows)

    def predict(self, rows: Any) -> list[int]:
        """The index of the class that the model's own `predict` gives to each row."""
        with undisturbed():
            labels = self.family.predict(self.fitted, rows).tolist()
        return [self.classes.index(label) for label in labels]

    def _unwrapped(self, fitted: Any) -> Any:
        """The model inside a pipeline or a search, if `fitted` is one."""
        own = getattr(fitted, "__dict__", {})
        if "predict" in own:
            raise untranslatable(f"the replaced predict of this {type(fitted).__name__}")
        if isinstance(fitted, Pipeline):
            if not _inherits_predict(fitted, Pipeline):
                raise untranslatable(f"the predict that {type(fitted).__name__} defines")
            self.steps += [s for _, s in fitted.steps[:-1] if s not in (None, "passthrough")]
            return fitted.steps[-1][1]
        if isinstance(fitted, GridSearchCV.__base__) and not _inherits_predict(
            fitted, GridSearchCV
        ):
            raise untranslatable(f"the predict that {type(fitted).__name__} defines")
        return own.get("best_estimator_")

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
            marker = lineage.marked_missing[column]
            raise untranslatable(f"SimpleImputer(missing_values={marker!r}) on a numeric column")
        self.sources = [source.column for source in outputs]
        """For each input of the trees, the user's column that it comes from."""
        self.dropped = frozenset(range(self.column_count)) - lineage.read
        """The columns that nothing looks at."""
        self.categories = {c: list(dict.fromkeys(known)) for c, known in lineage.categories.items()}
        """The columns that are read as categories, with those that the model is known to take."""
        self.blanks, self.imputed = lineage.blanks, lineage.imputed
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


def _inherits_predict(fitted: Any, base: type) -> bool:
    def owner(cls: type) -> type:
        return next(each for each in cls.__mro__ if "predict" in vars(each))

    # imbalanced-learn's pipeline differs only in passing over its samplers.
    return (
        owner(type(fitted)) is owner(base) or owner(type(fitted)).__module__ == "imblearn.pipeline"
    )


def _with_missing(fitted: Any, missing: float) -> Any:
    if type(fitted).__module__.partition(".")[0] != "xgboost":
        raise InputError("`missing` is for an XGBoost model, whose own files do not keep it")
    if not isinstance(missing, int | float):
        raise InputError(f"`missing` must be a number, not {missing!r}")
    from contrastive_trees.models.from_xgboost import with_missing

    return with_missing(fitted, missing)


def _family(fitted: Any, missing: float | None) -> Family:
    name, library = type(fitted).__name__, type(fitted).__module__.partition(".")[0]
    if isinstance(fitted, BaseEstimator):
        if is_regressor(fitted):
            raise InputError(f"{name} is a regressor; only a classifier's classes are explained")
        try:
            check_is_fitted(fitted)
        except NotFittedError:
            raise InputError(f"the {name} is not fitted; call its fit method first") from None
    if library == "xgboost":
        from contrastive_trees.models.from_xgboost import XGBoost

        return XGBoost(fitted, missing)
    if library == "lightgbm":
        from contrastive_trees.models.from_lightgbm import LightGBM

        return LightGBM(fitted)
    if type(fitted) not in FAMILIES:
        raise InputError(
            f"{name} is not a decision tree, a forest or boosted trees that we can read"
        )
    return FAMILIES[type(fitted)](fitted)
