"""Sorts a table's rows into groups by the column of `--group-by`, for a report to compare."""

import re
from typing import Any

import numpy as np
import pandas as pd

from contrastive_trees.arrays import Array
from contrastive_trees.features.wording import value_text
from contrastive_trees.values import native

_MOST_GROUPS = 20
_BANDS = 5
_QUANTITY = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
"""Text that is a number. With a leading zero, it is a code."""


class Grouping:
    """The groups of one column: one for each value, and a last one for missing values.

    If there are too many values, numbers are put into ranges (*bands*), and the rarest texts share
    one group.
    """

    def __init__(self, column: Any) -> None:
        self.name = str(column.name)
        self.labels: list[str] = []
        """The name of each group."""
        self.note = ""
        """How values were put together, if they were."""
        self._values = list(column.dropna().unique())
        is_numeric = column.dtype.kind in "iufmM"
        is_ordered = is_numeric or all(_QUANTITY.fullmatch(str(value)) for value in self._values)
        if is_ordered:
            self._values.sort(key=None if is_numeric else float)
        # A row's code is the position of its value, or -1 if that is missing.
        self._codes = pd.Index(self._values, dtype=object).get_indexer(column.astype(object))
        counts = np.bincount(self._codes[self._codes >= 0], minlength=len(self._values))
        if is_ordered and len(counts) > _MOST_GROUPS:
            groups = self._form_bands(counts)
        elif is_ordered:
            groups = self._form_groups(np.arange(len(counts)))
        else:
            groups = self._form_groups(np.argsort(-counts, kind="stable"))
        self._group_of_code = [*groups.tolist(), len(self.labels)]
        self.labels.append(value_text(None))

    def place_of(self, row: int) -> int:
        """Returns the position of a row's group among the `labels`."""
        return int(self._group_of_code[self._codes[row]])

    def value_of(self, row: int) -> str:
        """Returns the row's own value in words."""
        return self._text(self._codes[row])

    def _form_bands(self, counts: Array) -> Array:
        """Labels bands with about as many rows each, and returns the band of each value."""
        quantiles = (counts.cumsum() - counts / 2) / counts.sum()
        _, starts, bands = np.unique(
            (quantiles * _BANDS).astype(int), return_index=True, return_inverse=True
        )
        self.labels = [
            " to ".join(dict.fromkeys(map(self._text, (start, stop - 1))))
            for start, stop in zip(starts, [*starts[1:], len(counts)], strict=True)
        ]
        self.note = f"The {len(counts):,} values are put into bands of about equal size."
        return bands

    def _form_groups(self, codes: Array) -> Array:
        """Labels a group for each value, in the order of `codes`, and returns each value's group.

        If there are too many, the last ones share a group.
        """
        kept = codes if len(codes) <= _MOST_GROUPS else codes[: _MOST_GROUPS - 1]
        self.labels = list(map(self._text, kept))
        groups = np.full(len(codes), len(kept))
        groups[kept] = np.arange(len(kept))
        if len(kept) < len(codes):
            self.labels.append(f"the other {len(codes) - len(kept):,} values")
            self.note = f"Only the {len(kept)} most common values have a group of their own."
        return groups

    def _text(self, code: int) -> str:
        return value_text(None if code < 0 else native(self._values[code]))
