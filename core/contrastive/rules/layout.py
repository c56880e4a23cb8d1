"""What a reader assumed about a decision table's columns, so that answers can say so."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple


class Layout(NamedTuple):
    """The roles that a reader inferred for the columns of a table that does not mark them."""

    inputs: tuple[str, ...]
    outcomes: tuple[str, ...]
    ignored: tuple[str, ...]
    outcomes_are_marked: bool = False


class EditedCell(NamedTuple):
    """A cell that differs between two versions of a table."""

    column: str
    old_value: Any
    new_value: Any
    line: int
    """The cell's line in the new version."""


class TableCells(NamedTuple):
    """The cells of a table that has unmarked columns which may be meant as outcomes.

    An edit in such a column can leave the table as it was read unchanged, and still change what
    its author meant. `diff` must not call that the same.
    """

    columns: dict[str, list[Any]]
    """Each column's value in each rule, with None for a dash or an empty cell."""
    possible_outcomes: tuple[str, ...]
    lines: list[int]

    def edited_outcome(self, new: "TableCells") -> EditedCell | None:
        """Returns a possible outcome whose value the new version replaces in one of the rules."""
        doubtful = [name for name in self.possible_outcomes if name in new.possible_outcomes]
        others = [name for name in self.columns if name in new.columns and name not in doubtful]
        for name in doubtful:
            old_groups = self._grouped_values(name, others)
            for key, new_lines in new._grouped_values(name, others).items():
                old_lines = old_groups.get(key, {})
                removed = [value for value in old_lines if value not in new_lines]
                added = [value for value in new_lines if value not in old_lines]
                if removed and added:
                    return EditedCell(name, removed[0], added[0], new_lines[added[0]])
        return None

    def _grouped_values(self, name: str, others: Collection[str]) -> dict[object, dict[Any, int]]:
        """Returns a column's values and their lines, for each group of rules alike in `others`."""
        groups: dict[object, dict[Any, int]] = defaultdict(dict)
        for index, value in enumerate(self.columns[name]):
            if value is not None:
                key = tuple(self.columns[other][index] for other in others)
                groups[key].setdefault(value, self.lines[index])
        return groups
