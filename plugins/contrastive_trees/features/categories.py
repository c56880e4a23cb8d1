"""The values that a model does not know: those that are misspelt, and those that are new."""

from collections.abc import Collection, Hashable, Iterable, Sequence
from typing import Any

from contrastive import InputError, unknown
from contrastive.variables import as_list
from contrastive_trees.features.feature import Row
from contrastive_trees.pipeline.model import Model
from contrastive_trees.spelling import Spellings
from contrastive_trees.values import Blank


class Categories:
    """What the model knows of each column of categories, as far as its values have been met."""

    def __init__(self, model: Model, names: Sequence[Any], categorical: Collection[str]) -> None:
        """In `categorical` columns, each spelling is a category of its own."""
        self._model, self._names, texts = model, names, list(map(str, names))
        for name in (name for name in as_list(categorical) if str(name) not in texts):
            raise unknown("column", name, texts)
        self.declared = {texts.index(str(name)) for name in as_list(categorical)}
        self._known = {column: Spellings(model.known(column, ())) for column in model.categories}

    def meet(self, column: int, values: Collection[Any]) -> None:
        """A model that keeps no names of categories can only be asked about given ones."""
        known = self._known[column].known
        if new := [each for each in self._model.known(column, values) if each not in known]:
            self._known[column] = Spellings([*known, *new])

    def is_misspelt(self, column: int, value: Any) -> bool:
        return self._complaint(column, value) is not None

    def refuse_misspelt(self, row: Row) -> None:
        for column in self._strange(row):
            self.meet(column, [value := row[column]])
            if complaint := self._complaint(column, value):
                name = self._names[column]
                raise InputError(
                    f"column {name!r}: {value!r} {complaint}, or declare "
                    f"categorical=[{name!r}] if they differ"
                )

    def new_in(self, row: Row) -> list[int]:
        """The columns in which the row has a category that the model was not trained on."""
        return list(filter(self._model.recognises_all, self._strange(row)))

    def _strange(self, row: Row) -> Iterable[int]:
        return [
            column
            for column, own in self._known.items()
            if isinstance(value := row[column], Hashable)
            and value not in own.known
            and type(value) is not Blank
        ]

    def _complaint(self, column: int, value: Any) -> str | None:
        if column in self.declared or column not in self._known:
            return None
        return self._known[column].complaint(value)
