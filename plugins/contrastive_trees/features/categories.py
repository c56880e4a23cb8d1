"""Tells apart two sorts of category that a model does not know: misspelt ones, and new ones.

"Rent " for a known "rent" is misspelt, and is refused. "lease" is new, and is answered with a note.
"""

from collections.abc import Collection, Hashable, Sequence
from typing import Any

from contrastive import InputError, unknown
from contrastive.variables import as_list
from contrastive_trees.features.feature import Row
from contrastive_trees.pipeline.model import Model
from contrastive_trees.spelling import Spellings
from contrastive_trees.values import Blank


class Categories:
    """The categories that a model knows in its columns of categories."""

    def __init__(self, model: Model, names: Sequence[Any], categorical: Collection[str]) -> None:
        """Raises InputError if `categorical` has a name that is not among the columns' `names`."""
        self._model = model
        self._names = names
        self.declared: set[int] = set()
        """The columns in `categorical`. There, every spelling is a category of its own."""
        texts = list(map(str, names))
        for name in as_list(categorical):
            if str(name) not in texts:
                raise unknown("column", name, texts)
            self.declared.add(texts.index(str(name)))
        self._spellings = {
            column: Spellings(model.known(column, ())) for column in model.categories
        }

    def learn(self, column: int, values: Collection[Any]) -> None:
        """Asks the model about these values, and remembers those that it knows.

        A model that keeps only hashes of its categories cannot list them.
        """
        earlier = self._spellings[column].known
        if new := [value for value in self._model.known(column, values) if value not in earlier]:
            self._spellings[column] = Spellings([*earlier, *new])

    def is_misspelt(self, column: int, value: Any) -> bool:
        """Returns whether a value is another spelling of a category that the model knows."""
        return self._complaint(column, value) is not None

    def refuse_misspelt(self, row: Row) -> None:
        """Raises InputError if the row has a misspelt category."""
        for column in self._columns_with_unknown(row):
            name, value = self._names[column], row[column]
            self.learn(column, [value])
            if complaint := self._complaint(column, value):
                raise InputError(
                    f"column {name!r}: {value!r} {complaint}, or declare "
                    f"categorical=[{name!r}] if they differ"
                )

    def new_in(self, row: Row) -> list[int]:
        """Returns the columns in which the row has a category that the model was not trained on."""
        return list(filter(self._model.recognises_all, self._columns_with_unknown(row)))

    def _columns_with_unknown(self, row: Row) -> list[int]:
        return [
            column
            for column, spellings in self._spellings.items()
            if isinstance(row[column], Hashable)
            and row[column] not in spellings.known
            and type(row[column]) is not Blank
        ]

    def _complaint(self, column: int, value: Any) -> str | None:
        """Returns the words for how a value is misspelt, or None if it is not."""
        if column in self.declared or column not in self._spellings:
            return None
        return self._spellings[column].complaint(value)
