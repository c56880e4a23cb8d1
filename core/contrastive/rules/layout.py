"""Records how a decision table's columns were read, and finds edits that this would hide.

Each row of the table is a rule, and each column is an input, an outcome or ignored. A header may
*mark* the role, as `out: rate` does. Where it does not, the file's reader infers the role.
"""

from collections import defaultdict
from collections.abc import Collection
from typing import Any, NamedTuple


class Layout(NamedTuple):
    """The names of the columns in each role, for a table that does not mark all roles."""

    inputs: tuple[str, ...]
    outcomes: tuple[str, ...]
    ignored: tuple[str, ...]
    outcomes_are_marked: bool = False
    """Whether the table marks its outcomes, so that only the other roles were inferred."""


class EditedCell(NamedTuple):
    """A cell that differs between two versions of a table."""

    column: str
    old_value: Any
    new_value: Any
    line: int
    """The cell's line in the new version."""


class TableCells(NamedTuple):
    """The cells of a table that has unmarked columns which may be meant as outcomes.

    If such a column was read as an input or ignored, an edit to it may change no case's outcome,
    although its author meant a change. `contrastive diff` must not call the versions equivalent.
    """

    columns: dict[str, list[Any]]
    """Each column's value in each rule, with None for a dash or an empty cell."""
    possible_outcomes: tuple[str, ...]
    """The unmarked columns that may be outcomes."""
    lines: list[int]
    """Each rule's line in the file."""

    def edited_outcome(self, new: "TableCells") -> EditedCell | None:
        """Returns the first cell of a possible outcome that `new` changes, or None.

        Rules are matched by their other columns.
        """
        candidates = [name for name in self.possible_outcomes if name in new.possible_outcomes]
        others = [name for name in self.columns if name in new.columns and name not in candidates]
        for name in candidates:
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
