"""What a library's model looks like once its own format is read."""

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
from contrastive_trees.readers.indices import DamageError, check_nodes
from contrastive_trees.readers.links import Bounds, Link
from contrastive_trees.values import native

_ONE_FLOAT = ({np.dtype(np.float32)}, {np.dtype(np.float64)})


def untranslatable(what: str, advice: str = "") -> InputError:
    cause = f"{what} cannot be translated exactly, so this model cannot be explained"
    return InputError(f"{cause}; {advice}" if advice else cause)


def not_fitted(model: Any) -> InputError:
    return InputError(f"the {type(model).__name__} is not fitted; call its fit method first")


@dataclass
class Tree:
    """Nodes in parallel arrays, the root first. A value at or below the threshold goes left."""

    left: Array
    """Negative at a leaf."""
    right: Array
    column: Array
    threshold: Array
    missing_left: Array
    values: Array
    """At a leaf, what is added to each class's score."""
    listed: dict[int, frozenset[int]] = field(default_factory=dict)
    """For a node that tests a category, the codes that it sends one way."""
    is_reached: Array | None = None
    """At a leaf, whether a training row is known to lie in it. None says that one does in each."""

    def check(self, column_count: int) -> None:
        """A model file is not trusted: a bad index would crash the library's own `predict`."""
        inner = self.left != -1
        check_nodes(inner, self.left, self.right, self.column, column_count, in_order=False)


class Seen:
    """The inputs of one library's trees for some rows, as it reads them."""

    def __init__(self, family: "Family", inputs: Any) -> None:
        family.check_inputs(inputs)
        self.family = family
        self._omits_zero = family.sparse_zero_is_absent and sparse.issparse(inputs)
        self._inputs = inputs if sparse.issparse(inputs) else family.converted(inputs)
        if isinstance(frame := self._inputs, pd.DataFrame) and set(frame.dtypes) in _ONE_FLOAT:
            self._inputs = frame.to_numpy()  # Picking a column from a frame is slow.
        self._stored = sparse.csc_array(self._inputs) if sparse.issparse(self._inputs) else None
        marked = [] if family.absent is None else [family.absent]
        self.absent: list[float] = sorted({*marked, *[0.0] * self._omits_zero})
        """The numbers that may count as missing."""

    def numbers(self, column: int) -> Array:
        """What is compared with thresholds, or the codes of categories."""
        family, values = self.family, self._values(column)
        if column in family.categorical:
            return family.codes(column, values)
        cast = family.cast(_without_blanks(values))
        # A sparse matrix omits only a true zero, and not a number that float32 makes one.
        return (
            np.where(cast == 0, np.sign(values) * math.ulp(0), cast) if self._omits_zero else cast
        )

    def missing(self, column: int) -> Array:
        family, numbers = self.family, self.numbers(column)
        missing = np.isnan(numbers)
        if family.absent is not None and family.has_absent(column):
            missing |= family.cast(numbers) == family.absent
        if self._omits_zero and self._stored is not None:
            # An imputer stores the zeros that it fills in, and those are values.
            omitted = np.ones(len(numbers), dtype=bool)
            omitted[self._stored.indices[slice(*self._stored.indptr[column : column + 2])]] = False
            missing |= omitted
        return np.asarray(missing)

    def _values(self, column: int) -> Array:
        if self._stored is not None:
            return np.ravel(self._stored[:, [column]].toarray())
        inputs: Any = self._inputs
        is_frame = isinstance(inputs, pd.DataFrame)
        return np.asarray(inputs.iloc[:, column] if is_frame else inputs[:, column])


def _without_blanks(values: Array) -> Array:
    return np.where(pd.isna(values), np.nan, values) if values.dtype == object else values


class Family(ABC):
    """The class with the greatest sum over the trees wins. A regressor has one sum."""

    estimator: Any
    classes: list[Any]
    """None at all for a regressor."""
    column_count: int
    column_names: list[str] | None
    base: Array
    """Each class's score before any tree."""
    categorical: dict[int, list[Any] | None]
    """The columns that it treats as categories, with the value of each code.

    None means that the values are the codes.
    """
    link: Link
    rounding = 2.0**-52
    """The relative error of one addition in the library's own arithmetic."""
    votes = False
    """Whether sums of whole numbers are exact, with ties going to the first class."""
    has_raw_scores = False
    """Whether a classifier's scores are not probabilities."""
    turning_margin: float | None = None
    """By how much the second of two classes must lead, if the model has a threshold of its own."""
    decision_divisor = 1.0
    """What `decision_function`, if the model has one, divides the second class's margin by."""
    listed_go_left = True
    absent: float | None = None
    """A number that is treated as missing."""
    sparse_zero_is_absent = False
    needs_category_dtype = False
    forgets_categories = False
    """Whether it keeps no names of categories, so that only the data can give them."""
    numbers_columns = False
    """Whether, with no names, it takes a frame's labels 0, 1 and so on for positions."""
    refuses_unseen = False
    """Whether a category that it was not trained on is an error, and not a missing value."""
    takes_bare_floats = False
    """Whether an array of floats gets what a frame of them does, which takes longer."""
    forgets_marker = False
    """Whether its files do not keep `absent`."""
    takes_blanks = True
    integer_arrays_as: type = np.float64
    """What an array of integers is cast to before any other rounding."""
    whole_cut_step = 0.5
    """Trained on whole numbers, its thresholds are multiples of this."""
    steps: Sequence[Any] = ()
    """Transformers that the model itself applies to its columns. The trees get their output."""
    slopes: Array | None = None
    """For a linear model, what a unit of each column adds to each sum."""
    bends: Sequence[Bounds] = ()
    """For a mean that is no sum over trees: it has a sum for each member, and adds up these."""
    terms: Sequence[Sequence[int]] | None = None
    """For a scorecard, the columns of each of its trees. Those of its slopes follow."""
    has_own_points = False

    @abstractmethod
    def trees(self) -> Sequence[Tree]: ...

    @abstractmethod
    def cast(self, values: Array) -> Array:
        """The numbers as they are compared with thresholds. This never reverses their order."""

    def readers(self) -> list["Family"]:
        """Itself or, if its members each get their own inputs, those. Their columns follow on."""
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
        try:
            for tree in (trees := self.trees()):
                tree.check(self.column_count)
        except (IndexError, DamageError):
            raise InputError("the model is damaged: a tree has an index out of range") from None
        return trees

    def converted(self, inputs: Any) -> Any:
        """A dense table after the library's conversion of it as a whole, if it has one."""
        return inputs if isinstance(inputs, pd.DataFrame) else np.asarray(inputs)

    def predict(self, fitted: Any, rows: Any) -> Array:
        """The labels that `fitted`, which is the estimator or holds it, gives to the rows."""
        return np.asarray(fitted.predict(rows))

    def scores(self, fitted: Any, rows: Any) -> Array:
        """Each class's probability, in the precision that the library gives it in.

        A regressor's prediction is one column.
        """
        if not self.classes:
            return self.predict(fitted, rows).reshape(-1, 1)
        return np.asarray(fitted.predict_proba(rows))

    def adapt_to(self, columns: Mapping[int, Any] | None) -> None:  # noqa: B027
        """Settle `categorical`, given a Series for each input that is still the user's column."""

    def check_data(self, data: Any) -> None:  # noqa: B027
        """Refuse data in which the library sees more than its values."""

    def check_inputs(self, inputs: Any) -> None:  # noqa: B027
        """Refuse a form in which the data, or the pipeline, gives the trees their inputs."""

    def has_absent(self, column: int) -> bool:
        return True

    def known_codes(self, column: int) -> list[int]:
        """For a column of codes, those that the model shows."""
        lists = (
            codes
            for tree in self.trees()
            for node, codes in tree.listed.items()
            if tree.column[node] == column
        )
        return sorted(set().union(*lists))

    def known_among(self, column: int, texts: Collection[str]) -> list[str]:
        """If it `forgets_categories`, those of these texts that it can tell to be one."""
        return []

    def recognises_all(self, column: int) -> bool:
        """Whether each category that it was trained on can be told from a new one."""
        return self.categorical[column] is not None

    def lacks_categories(self, column: int) -> bool:
        """Whether it shows that it was trained on a category that the data does not have."""
        return False

    def category_dtype(self, column: int) -> Any:
        return pd.CategoricalDtype(self.categorical[column])

    def codes(self, column: int, values: Array) -> Array:
        """The codes of categories. One that the model has not seen counts as missing."""
        if (known := self.categorical[column]) is None:
            return _without_blanks(values).astype(float)
        code_of = {value: float(code) for code, value in enumerate(known)}
        return np.array([code_of.get(value, np.nan) for value in map(native, values)])


def as_float32(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(float)


def scores_for(class_index: int, class_count: int, values: Array) -> Array:
    """A boosted tree adds to one class. With two classes, that is the second."""
    scores = np.zeros((len(values), max(class_count, 1)))
    scores[:, class_index if class_count else 0] = values
    return scores


def both_classes(output: Array) -> Array:
    """A booster gives only the second class's probability."""
    return output if output.ndim == 2 else np.column_stack([1 - output, output])


def base_scores(initial: Array, class_count: int) -> Array:
    initial = np.ravel(initial).astype(float)
    return np.array([0.0, initial[0]]) if len(initial) < class_count else initial


def codes_in(bitset: Array) -> frozenset[int]:
    """The members of a set of categories that is stored in words of 32 bits."""
    flags = np.unpackbits(bitset.astype("<u4").view(np.uint8), bitorder="little")
    return frozenset(np.flatnonzero(flags).tolist())
