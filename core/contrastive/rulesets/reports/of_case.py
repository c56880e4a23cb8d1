"""Draws the way of one case through the decision tables, for the reports of `why` and `check`."""

from contrastive.logic.formula import truths
from contrastive.rules import ColumnRole, Decision, Heading, Row, Rulebook
from contrastive.rulesets.cases import Values, true_atoms
from contrastive.rulesets.chains import step_of
from contrastive.rulesets.outcomes import Cause, NoOutcome, computed_for, decide, value_for_answer
from contrastive.rulesets.reports.contents import Report
from contrastive.rulesets.reports.drawing import Cell, Drawing, Line, Mark, Style
from contrastive.rulesets.words import cause_text, outcome_text

DECIDES = Mark("▶ decides", Style.BEFORE)
DECIDES_AFTER = Mark("◆ decides after the change", Style.AFTER)
OVERLAPS = Mark("! overlaps", Style.FAULT)
MATCHES = Mark("✓ matches too", Style.ASIDE, unfolds=False)


class _Evaluation:
    """A case, with what each decision gives it."""

    def __init__(self, book: Rulebook, values: Values) -> None:
        self.values = values
        self.atoms = true_atoms(book, values)
        self.verdicts = {name: decide(table, self.atoms) for name, table in book.decisions.items()}

    def is_stopped_by(self, source: str) -> bool:
        """Whether a table fails, so that those it feeds have no input. A gap only gives null."""
        verdict = self.verdicts[source]
        return isinstance(verdict, NoOutcome) and verdict.cause is not Cause.GAP

    def is_decided_by(self, decision: Decision, row: Row) -> bool:
        """Whether a row decides the case, or is one of those that its table collects."""
        verdict = self.verdicts[decision.name]
        return isinstance(verdict, Row) and any(row is hit for hit in verdict.hits or [verdict])

    def text_under(self, heading: Heading, decision: Decision) -> str:
        """Returns the case's value in a column of a decision's table."""
        outputs = heading.sources
        if heading.role is ColumnRole.OUTPUT:
            outputs = ((decision.name, decision.outputs.index(heading.name)),)
        if not outputs:
            return outcome_text(self.values[heading.name]) if heading.name in self.values else ""
        for name, place in reversed(outputs):
            verdict = self.verdicts[name]
            if isinstance(verdict, Row) and verdict.outcome[place] is not None:
                value = computed_for(verdict.outcome[place], self.values)
                return outcome_text(value_for_answer(value))
        return outcome_text(None)


def add_tables(report: Report, book: Rulebook, case: Values, new_values: Values) -> None:
    """Adds each decision's table, marked for the case and for its change to the `new_values`."""
    before = _Evaluation(book, case)
    after = _Evaluation(book, case | new_values) if new_values else None
    for decision in book.decisions.values():
        drawing = report.drawing(book, decision)
        report.parts.append(drawing)
        cells = [Cell(before.text_under(heading, decision)) for heading in drawing.headings]
        drawing.cases.append(Line("This case", cells))
        if any(before.is_stopped_by(source.name) for source in decision.sources):
            drawing.result = "It gives no outcome, because a table that feeds it fails."
        else:
            _mark_case(drawing, before)
        if after is not None:
            _mark_change(drawing, after)


def _mark_case(drawing: Drawing, case: _Evaluation) -> None:
    """Marks the row that decides, the others that match, and each cell that fails."""
    decision = drawing.decision
    verdict = case.verdicts[decision.name]
    if isinstance(verdict, Row):
        step = step_of(decision, verdict, case.values)
        drawing.result = f"It gives {outcome_text(step.outcome)}, {step.source_text()}."
    else:
        drawing.result = f"It gives no outcome: {cause_text(verdict)}."
    is_overlap = isinstance(verdict, NoOutcome) and verdict.cause is Cause.OVERLAP

    tests = {
        (position, column): entry.test
        for position, row in enumerate(drawing.rows)
        for column, entry in enumerate(row.entries)
        if entry.test is not None
    }
    holds = truths([*tests.values(), *(row.condition for row in decision.rows)], case.atoms)
    drawing.failed_cells = {place for place, test in tests.items() if not holds[id(test)]}
    if drawing.failed_cells:
        drawing.legend.append("✗ marks a test that this case fails.")
    for position, row in enumerate(decision.rows_with_default()):
        if case.is_decided_by(decision, row):
            drawing.marks[position].append(DECIDES)
        elif row is not decision.default and holds[id(row.condition)]:
            drawing.marks[position].append(OVERLAPS if is_overlap else MATCHES)


def _mark_change(drawing: Drawing, changed_case: _Evaluation) -> None:
    """Adds the changed case below the case, and marks the row that then decides."""
    decision = drawing.decision
    cells = []
    for heading, old_cell in zip(drawing.headings, drawing.cases[0].cells, strict=True):
        text = changed_case.text_under(heading, decision)
        cells.append(Cell(text, "" if text == old_cell.text else "changed"))
    drawing.cases.append(Line("After the change", cells))
    if any(cell.style for cell in cells):
        drawing.legend.append("→ marks a value that changes.")
    for position, row in enumerate(decision.rows_with_default()):
        if changed_case.is_decided_by(decision, row):
            drawing.marks[position].append(DECIDES_AFTER)
