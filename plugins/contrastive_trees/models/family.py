"""What a library's model looks like once its own format is read."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from contrastive import InputError

Array = NDArray[Any]


def untranslatable(what: str) -> InputError:
    return InputError(f"{what} cannot be translated exactly, so this model cannot be explained")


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

    def check(self, column_count: int) -> None:
        """A model file is not trusted: a bad index would crash the library's own `predict`."""
        inner, seen, pending = self.left >= 0, set(), [0]
        sound = len(inner) > 0 and bool((self.left[~inner] == -1).all())
        sound &= bool(((self.column >= 0) & (self.column < column_count))[inner].all())
        left, right = self.left.tolist(), self.right.tolist()
        while sound and pending:
            node = pending.pop()
            sound = 0 <= node < len(left) and node not in seen
            seen.add(node)
            if sound and left[node] >= 0:
                pending += left[node], right[node]
        if not sound:
            raise InputError("the model is damaged: a tree has a node index out of range")


class Family(ABC):
    """The class with the greatest sum over the trees wins."""

    estimator: Any
    classes: list[Any]
    column_count: int
    column_names: list[str] | None
    base: Array
    """Each class's score before any tree."""
    categorical: dict[int, list[Any] | None]
    """The columns that it treats as categories, with the value of each code.

    None means that the values are the codes.
    """
    rounding = 2.0**-52
    """The relative error of one addition in the library's own arithmetic."""
    votes = False
    """Whether sums of whole numbers are exact, with ties going to the first class."""
    listed_go_left = True
    absent: float | None = None
    """A number that is treated as missing."""
    sparse_zero_is_absent = False
    needs_category_dtype = False
    refuses_unseen = False
    """Whether a category that it was not trained on is an error, and not a missing value."""

    @abstractmethod
    def trees(self) -> Sequence[Tree]: ...

    @abstractmethod
    def cast(self, values: Array) -> Array:
        """The numbers as they are compared with thresholds. This never reverses their order."""

    def predict(self, inputs: Any) -> Array:
        """The library's own prediction."""
        return np.asarray(self.estimator.predict(inputs))

    def codes(self, column: int, values: Array) -> Array:
        """The codes of categories. One that the model has not seen counts as missing."""
        if (known := self.categorical[column]) is None:
            return values.astype(float)
        code_of = {value: float(code) for code, value in enumerate(known)}
        return np.array([code_of.get(value, np.nan) for value in values])


def as_float32(values: Array) -> Array:
    with np.errstate(over="ignore"):
        return values.astype(np.float32).astype(float)


def scores_for(class_index: int, class_count: int, values: Array) -> Array:
    """A boosted tree adds to one class. With two classes, that is the second."""
    scores = np.zeros((len(values), class_count))
    scores[:, class_index] = values
    return scores


def base_scores(initial: Array) -> Array:
    initial = np.ravel(initial).astype(float)
    return np.array([0.0, initial[0]]) if len(initial) == 1 else initial
