"""The form into which every model is read: sums of trees, and how its library treats inputs.

A reader subclasses `Family` for one kind of model, as docs/writing-a-model-reader.md shows.
`TreeInputs` applies a family's casts and its rules for missing values to a table of inputs.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.readers.links import Bounds, Link
from contrastive_trees.values import native

_UNIFORM_FLOATS = ({np.dtype(np.float32)}, {np.dtype(np.float64)})


def untranslatable(what: str, advice: str = "") -> InputError:
    """Returns the error for a model with a setting that sums of trees cannot represent.

    `what` names the setting, and `advice` says what the user can do instead.
    """
    cause = f"{what} cannot be translated exactly, so this model cannot be explained"
    return InputError(f"{cause}; {advice}" if advice else cause)


def not_fitted(model: Any) -> InputError:
    """Returns the error for a model that has not been fitted."""
    return InputError(f"the {type(model).__name__} is not fitted; call its fit method first")


def several_targets() -> InputError:
    """Returns the error for a model with more than one output."""
    return InputError("the model predicts several targets at once; explain one of them")


@dataclass
class Tree:
    """Nodes in parallel arrays, the root first. A value at or below the threshold goes left."""

    left: Array
    """The position of each node's left child, or -1 at a leaf."""
    right: Array
    """The position of each inner node's right child."""
    column: Array
    """The column that each inner node tests."""
    threshold: Array
    """The number that each inner node compares its column with."""
    missing_left: Array
    """Whether a missing value goes left."""
    values: Array
    """At a leaf, what is added to each class's score."""
    listed: dict[int, frozenset[int]] = field(default_factory=dict)
    """For a node that tests a category, the codes that go left; see `Family.listed_go_left`."""
    is_reached: Array | None = None
    """At a leaf, whether a training row is known to lie in it. None says that one does in each."""


class DamageError(Exception):
    """A model is damaged. The message says how."""


def require(condition: object, cause: str = "a tree has an index out of range") -> None:
    """Raises DamageError unless the condition holds."""
    if not condition:
        raise DamageError(cause)


def are_below(indices: Array, count: int) -> bool:
    """Whether all indices are from 0 up to, but not including, `count`."""
    return bool(((indices >= 0) & (indices < count)).all())


def check_nodes(
    inner: Array, left: Array, right: Array, columns: Array, count: int, in_order: bool = True
) -> None:
    """Raises DamageError if a walk from the root could leave the nodes or loop.

    The libraries follow these indices unchecked, in C. `inner` marks the nodes that are no leaves,
    and `count` is the number of columns. With `in_order`, each child must also come after its
    parent.
    """
    children = np.concatenate([left[inner], right[inner]]).astype(np.int64)
    require(len(inner) and are_below(children - 1, len(inner) - 1))
    require(np.bincount(children).max(initial=0) < 2, "a tree has a node with two parents")
    require(not in_order or (children > np.tile(np.flatnonzero(inner), 2)).all())
    require(are_below(columns[inner], count))


class TreeInputs:
    """A table of inputs as one library's trees see it: cast, coded, and with missing values."""

    def __init__(self, family: "Family", inputs: Any) -> None:
        family.check_inputs(inputs)
        self.family = family
        self._omits_zero = family.sparse_zero_is_absent and sparse.issparse(inputs)
        self._inputs = inputs if sparse.issparse(inputs) else family.converted(inputs)
        if isinstance(self._inputs, pd.DataFrame) and set(self._inputs.dtypes) in _UNIFORM_FLOATS:
            self._inputs = self._inputs.to_numpy()  # Picking a column from a frame is slow.
        self._sparse = sparse.csc_array(self._inputs) if sparse.issparse(self._inputs) else None
        markers = {family.absent, 0.0 if self._omits_zero else None}
        self.absent: list[float] = sorted(marker for marker in markers if marker is not None)
        """The numbers that may count as missing."""

    def numbers(self, column: int) -> Array:
        """Returns a column as it is compared with thresholds, or the codes of its categories."""
        family, values = self.family, self._values(column)
        if column in family.categorical:
            return family.codes(column, values)
        cast = family.cast(_blanks_as_nan(values))
        # A sparse matrix omits only a true zero, and not a number that float32 makes one.
        return (
            np.where(cast == 0, np.sign(values) * math.ulp(0), cast) if self._omits_zero else cast
        )

    def missing(self, column: int) -> Array:
        """Returns whether each value of a column counts as missing."""
        family, numbers = self.family, self.numbers(column)
        missing = np.isnan(numbers)
        if family.absent is not None and family.has_absent(column):
            missing |= family.cast(numbers) == family.absent
        if self._omits_zero and self._sparse is not None:
            # An imputer stores the zeros that it fills in, and those are values.
            omitted = np.ones(len(numbers), dtype=bool)
            omitted[self._sparse.indices[slice(*self._sparse.indptr[column : column + 2])]] = False
            missing |= omitted
        return np.asarray(missing)

    def _values(self, column: int) -> Array:
        """Returns a column of the inputs as a dense array."""
        if self._sparse is not None:
            return np.ravel(self._sparse[:, [column]].toarray())
        return column_of(self._inputs, column)


def column_of(table: Any, column: int) -> Array:
    """Returns the column at a position of a frame or a dense array."""
    is_frame = isinstance(table, pd.DataFrame)
    return np.asarray(table.iloc[:, column] if is_frame else table[:, column])


def _blanks_as_nan(values: Array) -> Array:
    """Returns the values with NaN for None and pandas' other missing values."""
    return np.where(pd.isna(values), np.nan, values) if values.dtype == object else values


class Family(ABC):
    """A fitted model, described as sums of trees. A model reader subclasses this.

    Each class has a sum, which starts at its `base` and adds one leaf of each tree. The class with
    the greatest sum wins, and a regressor has one sum. A subclass sets the attributes that have no
    default, and implements `trees`.
    """

    estimator: Any
    """The library's own model."""
    classes: list[Any]
    """The labels that `predict` gives, in the order of the sums. A regressor has none."""
    column_count: int
    """How many columns the model takes."""
    column_names: list[str] | None
    """The names of those columns, or None if the model has none."""
    base: Array
    """Each class's score before any tree."""
    categorical: dict[int, list[Any] | None]
    """The columns that it treats as categories, with the value of each code.

    None means that the values are the codes.
    """
    link: Link
    """How the sums become probabilities or a prediction."""
    float_type: type = np.float64
    """What the library rounds a number to before it compares it with a threshold."""
    rounding = 2.0**-52
    """The relative error of one addition in the library's own arithmetic."""
    votes = False
    """Whether sums of whole numbers are exact, with ties going to the first class."""
    has_raw_scores = False
    """Whether a classifier's scores are not probabilities."""
    turning_margin: float | None = None
    """The lead that the second of two classes needs, if the model has its own threshold."""
    decision_divisor = 1.0
    """What `decision_function`, if the model has one, divides the second class's margin by."""
    listed_go_left = True
    """Whether the categories in `Tree.listed` go left, and not right."""
    absent: float | None = None
    """A number that is treated as missing."""
    sparse_zero_is_absent = False
    """Whether an entry that a sparse matrix omits is missing, and not zero."""
    needs_category_dtype = False
    """Whether a frame must give its categories in pandas' dtype `category`."""
    forgets_categories = False
    """Whether the model stores no names of categories, so that only the data can give them."""
    numbers_columns = False
    """Whether a model with no column names takes a frame's labels 0, 1, ... for positions."""
    refuses_unseen = False
    """Whether a category that it was not trained on is an error, and not a missing value."""
    takes_bare_floats = False
    """Whether an array of floats gets what a frame of them does, which takes longer."""
    forgets_marker = False
    """Whether the model's files omit `absent`."""
    takes_blanks = True
    """Whether it accepts missing values."""
    integer_arrays_as: type = np.float64
    """What an array of integers is cast to before any other rounding."""
    whole_cut_step = 0.5
    """Trained on whole numbers, its thresholds are multiples of this."""
    steps: Sequence[Any] = ()
    """Transformers that the model itself applies to its columns. The trees get their output."""
    slopes: Array | None = None
    """For a linear model, what a unit of each column adds to each sum."""
    member_links: Sequence[Bounds] = ()
    """For a mean that is no sum of trees, the link of each member's sum. The results are added."""
    terms: Sequence[Sequence[int]] | None = None
    """For a scorecard, the columns of each of its trees. Those of its slopes follow."""
    has_own_points = False
    """Whether it has a table of points, which `own_points` reads."""

    @abstractmethod
    def trees(self) -> Sequence[Tree]:
        """Returns the trees that `predict` uses."""

    def cast(self, values: Array) -> Array:
        """Returns the numbers as they are compared with thresholds. Their order must not change."""
        with np.errstate(over="ignore"):
            return values.astype(self.float_type).astype(float, copy=False)

    def column_name(self, column: int) -> str:
        """Returns a column's name for a message."""
        return self.column_names[column] if self.column_names else f"x{column}"

    def readers(self) -> list["Family"]:
        """Returns the families that take inputs: this one, or members that each get their own.

        The columns of each are numbered on from those of the one before.
        """
        return [self]

    def for_decision_function(self) -> "Family":
        """Returns the family whose margin gives `decision_function`, which is usually this one."""
        return self

    def own_points(self, rows: Any) -> Any:
        """If it `has_own_points`, returns a frame with those of each column, and the base.

        A value for which the card has no points gets NaN.
        """
        raise NotImplementedError

    def checked_trees(self) -> Sequence[Tree]:
        """Returns the trees. Raises InputError for a bad index, which would crash `predict`."""
        try:
            trees = self.trees()
            for tree in trees:
                inner = tree.left != -1
                check_nodes(
                    inner, tree.left, tree.right, tree.column, self.column_count, in_order=False
                )
        except (IndexError, DamageError):
            raise InputError("the model is damaged: a tree has an index out of range") from None
        return trees

    def converted(self, inputs: Any) -> Any:
        """Returns a dense table after the library's conversion of it as a whole, if it has one."""
        return inputs if isinstance(inputs, pd.DataFrame) else np.asarray(inputs)

    def predict(self, fitted: Any, rows: Any) -> Array:
        """Returns the labels that `fitted`, which is the estimator or holds it, gives the rows."""
        return np.asarray(fitted.predict(rows))

    def scores(self, fitted: Any, rows: Any) -> Array:
        """Returns each class's probability, in the precision that the library gives it in.

        A regressor's prediction is one column.
        """
        if not self.classes:
            return self.predict(fitted, rows).reshape(-1, 1)
        return np.asarray(fitted.predict_proba(rows))

    def adapt_to(self, columns: Mapping[int, Any] | None) -> None:  # noqa: B027
        """Completes `categorical`, given a Series for each input that is still a user's column."""

    def check_data(self, data: Any) -> None:  # noqa: B027
        """Raises InputError for data in which the library sees more than its values."""

    def check_inputs(self, inputs: Any) -> None:  # noqa: B027
        """Raises InputError if the data or the pipeline gives the trees a form that they refuse."""

    def has_absent(self, column: int) -> bool:
        """Whether the number `absent` counts as missing in this column."""
        return True

    def known_codes(self, column: int) -> list[int]:
        """Returns the codes of a categorical column that occur in the model."""
        lists = (
            codes
            for tree in self.trees()
            for node, codes in tree.listed.items()
            if tree.column[node] == column
        )
        return sorted(set().union(*lists))

    def known_among(self, column: int, texts: Collection[str]) -> list[str]:
        """If it `forgets_categories`, returns those of the texts that it recognises as one."""
        return []

    def recognises_all(self, column: int) -> bool:
        """Whether each category that it was trained on can be told from a new one."""
        return self.categorical[column] is not None

    def lacks_categories(self, column: int) -> bool:
        """Whether it shows that it was trained on a category that the data does not have."""
        return False

    def category_dtype(self, column: int) -> Any:
        """Returns the pandas dtype in which `predict` takes a categorical column."""
        return pd.CategoricalDtype(self.categorical[column])

    def codes(self, column: int, values: Array) -> Array:
        """Returns the code of each category. One that the model has not seen gets NaN."""
        if (categories := self.categorical[column]) is None:
            return _blanks_as_nan(values).astype(float)
        code_of = {value: float(code) for code, value in enumerate(categories)}
        return np.array([code_of.get(value, np.nan) for value in map(native, values)])


def classes_of(estimator: Any) -> list[Any]:
    """Returns the labels of a model that follows scikit-learn, and none for a regressor."""
    return list(np.asarray(getattr(estimator, "classes_", [])).tolist())


def scores_for(class_index: int, class_count: int, values: Array) -> Array:
    """Returns `Tree.values` for a boosted tree, which adds to the sum of one class only.

    With two classes that is the second. A regressor has a `class_count` of 0.
    """
    scores = np.zeros((len(values), max(class_count, 1)))
    scores[:, class_index if class_count else 0] = values
    return scores


def both_classes(output: Array) -> Array:
    """Returns a column for each class, where a booster gives only the second's probability."""
    return output if output.ndim == 2 else np.column_stack([1 - output, output])


def base_scores(initial: Array, class_count: int) -> Array:
    """Returns `Family.base` for a library's initial scores, of which two classes have one."""
    initial = np.ravel(initial).astype(float)
    return np.array([0.0, initial[0]]) if len(initial) < class_count else initial


def codes_in(bitset: Array) -> frozenset[int]:
    """Returns the members of a set of categories that is stored in words of 32 bits."""
    flags = np.unpackbits(bitset.astype("<u4").view(np.uint8), bitorder="little")
    return frozenset(np.flatnonzero(flags).tolist())
