"""Says in words how a model treats an unknown category: one that it was not trained on."""

from itertools import compress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from contrastive_trees.translation.translation import Translation
from contrastive_trees.values import Blank

_MOST_NAMED = 3
"""A sentence names at most so many of the values that are treated alike."""


_sentences: WeakKeyDictionary[Translation, dict[tuple[int, Any], str]] = WeakKeyDictionary()
"""A cache by column and category, since many rows of a table may have the same one."""


def describe_unknown_category(translation: Translation, column: int, value: Any) -> str | None:
    """Returns a sentence on how the model treats a category, or None if no tree tests it."""
    if not any(column in axis.feature.columns for axis in translation.axes):
        return None
    sentences = _sentences.setdefault(translation, {})
    if (column, value) not in sentences:
        alike = _treated_alike(translation, column, value)[:_MOST_NAMED]
        shown = ["a missing value" if type(other) is Blank else repr(other) for other in alike]
        how = f"as it treats {' and '.join(shown)}" if alike else "as none of those that it knows"
        sentences[column, value] = (
            f"the model was not trained on the category {value!r} of "
            f"{translation.schema.names[column]}, and treats it {how}"
        )
    return sentences[column, value]


def _treated_alike(translation: Translation, column: int, value: Any) -> list[Any]:
    """Returns the fitted categories and missing values that the trees cannot tell from `value`."""
    schema, model = translation.schema, translation.model
    takes_nan = column in model.lineage.imputed or column in model.category_dtypes
    blanks = model.blanks.get(column, (Blank.NAN,) if takes_nan else ())
    values = [value, *model.known_categories(column, ()), *blanks]
    columns = [[cell] * len(values) for cell in schema.any_row(translation.features)]
    columns[column] = values
    try:
        seen = model.inputs_for(schema.layout.table(columns, translation.dtypes))
    except (ValueError, TypeError):
        return []
    inputs = [place for place, source in enumerate(model.sources) if source == column]
    numbers = np.array(
        [np.where(seen.missing(place), np.inf, seen.numbers(place)) for place in inputs]
    )
    return list(compress(values, (numbers == numbers[:, :1]).all(axis=0)))[1:]
