"""The rows of a decision table, from the texts of its cells. CSV, Excel and DMN share this."""

from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

from contrastive import Formula, InputError, all_of
from contrastive.rules import Row, Rule, Rulebook
from contrastive_formats import feel


class Line(NamedTuple):
    number: int
    name: str
    tests: Sequence[str]
    outcome: tuple[Any, ...]


class Grid:
    """A column repeats few texts, so each is read once."""

    def __init__(
        self,
        book: Rulebook,
        inputs: Sequence[str],
        lines: Sequence[Line],
        names: Collection[str],
        takes_words: bool,
    ) -> None:
        self._book, self.inputs, self._lines = book, inputs, lines
        self._cells: dict[tuple[str, str], tuple[int, feel.Cell]] = {}
        for line in lines:
            for key in zip(inputs, line.tests, strict=True):
                if key not in self._cells:
                    try:
                        self._cells[key] = line.number, feel.cell_of(key[1], names, takes_words)
                    except InputError as error:
                        raise self._error(line.number, key[0], error) from None

    def cells_of(self, name: str) -> list[feel.Cell]:
        return [cell for (own, _), (_, cell) in self._cells.items() if own == name]

    def rows(self) -> list[Row]:
        """The inputs must be declared by now."""
        conditions: dict[tuple[str, str], tuple[Formula, str]] = {}
        for (name, text), (number, cell) in self._cells.items():
            try:
                if cell.comparisons or cell.is_negated:
                    formula = feel.condition(self._book, name, cell)
                    conditions[name, text] = formula, feel.condition_text(name, text)
            except InputError as error:
                raise self._error(number, name, error) from None
        rows = []
        for line in self._lines:
            own = list(filter(None, map(conditions.get, zip(self.inputs, line.tests, strict=True))))
            formula, text = all_of(x for x, _ in own), " & ".join(text for _, text in own)
            rule = Rule(formula, self._book.file, line.number, text or "otherwise", line.name)
            rows.append(Row(rule, line.outcome))
        return rows

    def _error(self, line: int, name: str, error: InputError) -> InputError:
        return InputError(f"{self._book.file}:{line}: column {name!r}: {error}")
