"""A decision table as a report draws it: its cells as written, and marks on the rows that matter.

A row is known by its *position* among the decision's rows, where the default comes last.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from enum import StrEnum
from itertools import groupby
from typing import NamedTuple

from contrastive.rules import ColumnRole, Decision, Policy, Rule, Rulebook
from contrastive.rulesets.reports.columns import with_columns

MOST_UNFOLDED_ROWS = 60
"""A longer table shows only its marked rows and their neighbours, until it is unfolded."""
MOST_FOLDED_CELLS = 30_000
"""If the other rows have more cells than this, the page leaves them out."""
_FIRST_ROWS = 5
"""A long table always shows this many rows at its top."""
_POLICIES = {
    Policy.FIRST: "The first row that matches decides.",
    Policy.UNIQUE: "The row that matches decides, and no two may match.",
    Policy.ANY: "Several rows may match, if they agree.",
    Policy.COLLECT: "All rows that match count.",
    Policy.RULE_ORDER: "All rows that match count, in the order of the rows.",
    Policy.OUTPUT_ORDER: "All rows that match count, in the order of their outcomes' priority.",
}
_BY_PRIORITY = "Of the rows that match, the one whose outcome has the highest priority decides."


class Style(StrEnum):
    """How a mark is drawn. Its words always say the same, so that it needs no colour."""

    BEFORE = "this"
    AFTER = "that"
    FAULT = "fault"
    ASIDE = "aside"


class Mark(NamedTuple):
    """A few words beside a row, which may link to what the report says about it."""

    text: str
    style: Style
    anchor: str = ""
    unfolds: bool = True
    """Whether a long table shows the row because of this mark."""


class Cell(NamedTuple):
    """A cell as it is drawn."""

    text: str
    style: str = ""
    span: int = 1


class Line(NamedTuple):
    """A line of the drawing: a row of the file, a case, or a row that could be added."""

    label: str
    cells: Sequence[Cell]
    marks: Sequence[Mark] = ()
    anchor: str = ""

    @property
    def style(self) -> str:
        """The style of the line's first mark that is more than an aside, if there is one."""
        return next((mark.style for mark in self.marks if mark.style is not Style.ASIDE), "")


class Stretch(NamedTuple):
    """Adjacent rows that are all shown, or all folded away."""

    is_folded: bool
    length: int
    lines: list[Line]
    """Empty if the rows are left out of the page."""


class Drawing:
    """One decision table, and what a report marks in it."""

    def __init__(self, book: Rulebook, decision: Decision, title: str, anchor: str) -> None:
        laid_out = with_columns(book, decision)
        self.decision = decision
        self.title = title
        self.anchor = anchor
        self.headings = laid_out.headings
        self.rows = laid_out.rows_with_default()
        self.marks: dict[int, list[Mark]] = defaultdict(list)
        """The marks of each row, by its position."""
        self.failed_cells: set[tuple[int, int]] = set()
        """The position and the column of each cell whose test the case fails."""
        self.cases: list[Line] = []
        """The lines above the rows, with a case's value in each column."""
        self.additions: list[Line] = []
        """The lines below the rows, each a row that could be added."""
        self.result = ""
        """What the table gives the case, as a sentence."""
        self.legend: list[str] = []
        """Sentences that explain the marks."""
        self._positions: dict[object, list[int]] = defaultdict(list)
        for position, row in enumerate(self.rows):
            self._positions[_identity(row.rule)].append(position)

    @property
    def policy(self) -> str:
        """The hit policy, as a sentence."""
        decision = self.decision
        if decision.is_expression:
            return "It is an expression, with a row for each result that it can have."
        is_by_priority = decision.file_order and not decision.policy.collects
        text = _BY_PRIORITY if is_by_priority else _POLICIES[decision.policy]
        if decision.aggregation is not None:
            text += f" The outcome is their {decision.aggregation}."
        return f"{text} If none does, the default applies." if self.decision.default else text

    def role_spans(self) -> list[tuple[ColumnRole, int]]:
        """Returns the role of each run of adjacent columns that share one, and its length."""
        runs = groupby(heading.role for heading in self.headings)
        return [(role, len(list(run))) for role, run in runs]

    def row_anchor(self, position: int) -> str:
        """Returns the id of a row in the page."""
        return f"{self.anchor}-{position}"

    def mark(self, rule: Rule, mark: Mark) -> str:
        """Marks the row with this rule, and returns its anchor. That is "" if there is none."""
        positions = self._positions.get(_identity(rule), [])
        for position in positions:
            self.marks[position].append(mark)
        return self.row_anchor(positions[0]) if positions else ""

    def stretches(self) -> Iterator[Stretch]:
        """Yields all rows in the order of the file, grouped by whether they are folded away."""
        order = list(self.decision.file_order or range(len(self.decision.rows)))
        if self.decision.default:
            order.append(len(order))
        shown = self._shown_positions(order)
        folded_cells = (len(order) - len(shown)) * len(self.headings)
        for is_shown, group in groupby(order, key=shown.__contains__):
            positions = list(group)
            is_in_page = is_shown or folded_cells <= MOST_FOLDED_CELLS
            lines = [self._line(position) for position in positions] if is_in_page else []
            yield Stretch(not is_shown, len(positions), lines)

    def _shown_positions(self, order: list[int]) -> set[int]:
        """Returns the rows that are not folded away. `order` has all, as in the file."""
        if len(order) <= MOST_UNFOLDED_ROWS:
            return set(order)
        shown = set(order[:_FIRST_ROWS])
        for index, position in enumerate(order):
            if any(mark.unfolds for mark in self.marks.get(position, ())):
                shown.update(order[max(index - 1, 0) : index + 2])
        return shown

    def _line(self, position: int) -> Line:
        """Returns a row with its marks."""
        row = self.rows[position]
        cells = [
            Cell(entry.text, "failed" if (position, column) in self.failed_cells else "")
            for column, entry in enumerate(row.entries)
        ]
        marks = self.marks.get(position, [])
        anchor = self.row_anchor(position) if marks else ""
        return Line(str(row.rule.line or ""), cells, marks, anchor)


def _identity(rule: Rule) -> object:
    """Returns what tells a row from the others, also in a copy that a worker has sent back."""
    return rule.line, rule.given_name, rule.text
