"""Which group each row of a table belongs to."""

import re
from typing import Any

import numpy as np
import pandas as pd

from contrastive_trees.features.wording import value_text
from contrastive_trees.values import native

_MOST_GROUPS = 20
_BANDS = 5
_QUANTITY = re.compile(r"-?(0|[1-9][0-9]*)(\.[0-9]+)?")
"""With a leading zero, it is a code."""


class Grouping:
    """A group for each value. Many numbers form bands, and many texts leave the rarest in one."""

    def __init__(self, column: Any) -> None:
        self.name = str(column.name)
        self.note = ""
        """How values were put together, if they were."""
        is_ordered, values = column.dtype.kind in "iufmM", list(column.dropna().unique())
        if is_ordered:
            values.sort()
        elif is_ordered := all(_QUANTITY.fullmatch(str(value)) for value in values):
            values.sort(key=float)
        codes = pd.Index(values, dtype=object).get_indexer(column.astype(object))
        self._codes, self._values = codes, values
        counts = np.bincount(codes[codes >= 0], minlength=len(values))
        if is_ordered and len(values) > _MOST_GROUPS:
            middles = (counts.cumsum() - counts / 2) / counts.sum()
            _, starts, places = np.unique(
                (middles * _BANDS).astype(int), return_index=True, return_inverse=True
            )
            self.labels = [
                " to ".join(dict.fromkeys(map(self._text, (start, stop - 1))))
                for start, stop in zip(starts, [*starts[1:], len(values)], strict=True)
            ]
            self.note = f"The {len(values):,} values are put into bands of about equal size."
        else:
            order = np.arange(len(values)) if is_ordered else np.argsort(-counts, kind="stable")
            kept = order if len(values) <= _MOST_GROUPS else order[: _MOST_GROUPS - 1]
            self.labels = list(map(self._text, kept))
            places = np.full(len(values), len(kept))
            places[kept] = np.arange(len(kept))
            if rest := len(values) - len(kept):
                self.labels.append(f"the other {rest:,} values")
                self.note = f"Only the {len(kept)} most common values have a group of their own."
        self._places = [*places.tolist(), len(self.labels)]  # A missing value has the code -1.
        self.labels.append(value_text(None))

    def place_of(self, row: int) -> int:
        """Among the labels."""
        return int(self._places[self._codes[row]])

    def value_of(self, row: int) -> str:
        return self._text(self._codes[row])

    def _text(self, code: int) -> str:
        return value_text(None if code < 0 else native(self._values[code]))
