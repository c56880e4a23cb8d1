"""How a model treats a category that it was not trained on."""

from itertools import compress
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

from contrastive_trees.translation.translation import Translation
from contrastive_trees.values import Blank

_MOST_NAMED = 3


_said: WeakKeyDictionary[Translation, dict[tuple[int, Any], str]] = WeakKeyDictionary()


def treatment(translation: Translation, column: int, value: Any) -> str | None:
    """In words. None if no tree tests the column."""
    if not any(column in axis.feature.columns for axis in translation.axes):
        return None
    if (column, value) not in (said := _said.setdefault(translation, {})):
        name, model = translation.schema.names[column], translation.model
        like = _alike(translation, column, value, model.known(column, ()))
        shown = [("a missing value" if type(x) is Blank else repr(x)) for x in like[:_MOST_NAMED]]
        how = f"as it treats {' and '.join(shown)}" if like else "as none of those that it knows"
        said[column, value] = (
            f"the model was not trained on the category {value!r} of {name}, and treats it {how}"
        )
    return said[column, value]


def _alike(translation: Translation, column: int, value: Any, known: list[Any]) -> list[Any]:
    """The known values for which the trees get the same inputs."""
    schema, model = translation.schema, translation.model
    has_blank = column in model.blanks or column in model.imputed or column in model.category_dtypes
    values = [value, *known, *model.blanks.get(column, [Blank.NAN] * has_blank)]
    columns = [[each] * len(values) for each in schema.any_row(translation.features)]
    columns[column] = values
    try:
        seen = model.seen(schema.layout.table(columns, translation.dtypes))
    except (ValueError, TypeError):
        return []
    inputs = [own for own, source in enumerate(model.sources) if source == column]
    numbers = np.array([np.where(seen.missing(n), np.inf, seen.numbers(n)) for n in inputs])
    return list(compress(values, (numbers == numbers[:, :1]).all(axis=0)))[1:]
