"""Adds steps to a rulebook as its decisions, once the inputs are declared.

Simple tests of an input, or of a table's literals, become formulas directly. All else goes through
*terms*, which say what an expression comes to in every case.
"""

from typing import Any, cast

from contrastive import FALSE, TRUE, Formula, InputError, all_of, any_of
from contrastive.expressions import Expression, constant, kind_of
from contrastive.rules import (
    NOT_CALLED,
    OTHERWISE,
    Aggregation,
    ColumnRole,
    Decision,
    Entry,
    Heading,
    Policy,
    Row,
    Rule,
    Rulebook,
)
from contrastive.terms import Term, Terms, decision_of_terms, output_term, rows_of
from contrastive.textfiles import at_line
from contrastive_formats.dmn import feel, inputs
from contrastive_formats.dmn.decision_table import (
    DecisionTable,
    OutputExpression,
    SimpleTests,
    TableRule,
    UnaryTests,
)
from contrastive_formats.dmn.diagram import Diagram
from contrastive_formats.dmn.steps import (
    BoundColumn,
    ExpressionStep,
    Output,
    Step,
    TableStep,
    input_path,
    needed_for,
    outputs_of,
)
from contrastive_formats.entries import column_entries

_POLICIES = {
    "UNIQUE": Policy.UNIQUE,
    "ANY": Policy.ANY,
    "FIRST": Policy.FIRST,
    "PRIORITY": Policy.FIRST,  # The rules are sorted by their priority.
    "COLLECT": Policy.COLLECT,
    "RULE ORDER": Policy.RULE_ORDER,
    "OUTPUT ORDER": Policy.OUTPUT_ORDER,
}


class DecisionBuilder:
    """Makes the decision of each step. The steps that it reads must be added before it."""

    def __init__(self, diagram: Diagram, book: Rulebook) -> None:
        self._diagram = diagram
        self._book = book
        self._terms = Terms(book)
        self._decisions: dict[Step, Decision] = {}
        self._output_terms: dict[Output, Term] = {}

    def add(self, step: Step) -> None:
        """Adds a step's decision to the rulebook. A local step only gets its term."""
        if isinstance(step, TableStep):
            decision = self._table_decision(step)
        else:
            assert isinstance(step, ExpressionStep)
            terms = {name: self._term(result, step.line) for name, result in step.results.items()}
            if step.is_local:
                self._output_terms[Output(step, 0)] = terms[step.name]
                return
            rule = Rule(TRUE, self._book.file, step.line, step.text)
            with at_line(self._diagram.path, step.line):
                decision = decision_of_terms(step.name, terms, rule, sources=self._sources(step))
        self._book.add_decision(decision)
        self._decisions[step] = decision

    def _sources(self, step: Step) -> tuple[Decision, ...]:
        """Returns the decisions that a step needs, each after those that it needs itself."""
        earlier_steps = needed_for([step])[:-1]
        return tuple(self._decisions[other] for other in earlier_steps if other in self._decisions)

    def _term(self, expression: Expression, line: int) -> Term:
        """Returns the term of an expression. Raises InputError, with the line, if it has none."""
        self._book.line = line
        with at_line(self._diagram.path, line):
            outputs = [name for name in expression.names if isinstance(name, tuple)]
            scope: dict[Any, Term] = {name: self._last_with_value(name) for name in outputs}
            return self._terms.of(expression, scope)

    def _last_with_value(self, outputs: tuple[Output, ...]) -> Term:
        """Returns the term of the last of some outputs that is not null."""
        term, *later_terms = map(self._output_term, outputs)
        for later in later_terms:
            is_null = self._terms.applied("=", later, {constant(None): TRUE})
            term = self._terms.applied("if", is_null, term, later)
        return term

    def _output_term(self, output: Output) -> Term:
        if output not in self._output_terms:
            decision = self._decisions[output.step]
            self._output_terms[output] = output_term(self._book, decision, output.place)
        return self._output_terms[output]

    def _table_decision(self, step: TableStep) -> Decision:
        """Returns a table as a decision."""
        table = step.table
        conditions = [
            {text: self._rule(bound, tests) for text, tests in bound.column.entries.items()}
            for bound in step.columns
        ]
        rules = table.rules_with_default()
        has_annotations = any(rule.annotation for rule in rules)
        entries_by_rule = _entries(rules, conditions, has_annotations)
        is_called = TRUE if step.guard is None else Terms.truth(self._term(step.guard, step.line))
        rows_by_rule = [
            self._rows(step, rule, self._row_condition(rule, conditions), entries)
            for rule, entries in zip(rules, entries_by_rule, strict=True)
        ]
        default_rows = [] if table.default is None else rows_by_rule.pop()
        rows = [row for rule_rows in rows_by_rule for row in rule_rows]
        file_order = _file_order(table, rows_by_rule)
        if len(default_rows) > 1:
            # A decision has one default, so one with branches is rows for what no other matches.
            is_unmatched = ~any_of(row.condition for row in rows)
            rows += [_restricted(row, is_unmatched) for row in default_rows]
        headings = _headings(step, has_annotations)
        if is_called is not TRUE and not table.collects:
            # Where the table is not called, no rules can clash, and none is missing.
            skipped = Rule(~is_called, self._book.file, step.line, NOT_CALLED, "no call")
            blank_row = Row(skipped, (None,) * len(step.output_names), (Entry(""),) * len(headings))
            rows = [*(_restricted(row, is_called) for row in rows), blank_row]
        if file_order:
            file_order += tuple(range(len(file_order), len(rows)))
        domain = self._domain(step, is_called)
        with at_line(self._diagram.path, step.line):
            return Decision(
                step.name,
                step.output_names,
                rows,
                _POLICIES[table.hit_policy],
                default_rows[0] if len(default_rows) == 1 else None,
                self._sources(step),
                domain,
                headings=headings,
                file_order=file_order,
                line=step.line,
                declared_texts=table.declared_texts(),
                aggregation=Aggregation[table.aggregation] if table.aggregation else None,
            )

    def _domain(self, step: TableStep, is_called: Formula) -> tuple[Rule, ...]:
        """Returns the rules that the columns' lists of values set, wherever the table is called."""
        rules = []
        for bound in step.columns:
            for tests in bound.column.input_values if bound.subject else ():
                rule = self._rule(bound, tests)._replace(given_name=step.name)
                path = input_path(bound.subject)
                if path is not None:
                    rule = rule._replace(body=inputs.allows(self._book, path, tests.cell))
                if is_called is not TRUE:
                    rule = rule._replace(body=~is_called | cast(Formula, rule.body))
                rules.append(rule)
        return tuple(rules)

    def _row_condition(self, rule: TableRule, conditions: list[dict[str, Rule]]) -> Rule:
        """Returns the condition of a table's rule, given that of each text in each column."""
        tests = [
            by_text[text]
            for text, by_text in zip(rule.entries, conditions, strict=True)
            if text in by_text
        ]
        formula = all_of(self._book.formulas(tests))
        text = " & ".join(test.text for test in tests) or OTHERWISE
        return Rule(formula, self._book.file, rule.line, text, rule.name, is_catch_all=not tests)

    def _rows(
        self, step: TableStep, rule: TableRule, condition: Rule, entries: tuple[Entry, ...]
    ) -> list[Row]:
        """Returns the row of a table's rule or, if its outputs have branches, one for each."""
        if not any(isinstance(value, OutputExpression) for value in rule.outcome):
            return [Row(condition, rule.outcome, entries)]
        results = [step.result(rule, place) for place in range(len(rule.outcome))]
        terms = [self._term(result, rule.line) for result in results]
        with at_line(self._diagram.path, rule.line):
            return rows_of(condition, terms, entries)

    def _rule(self, bound: BoundColumn, tests: UnaryTests | SimpleTests) -> Rule:
        """Returns the condition that a column's value passes the tests."""
        path = input_path(bound.subject)
        if tests.cell is None or tests.text in bound.conditions:
            formula = self._truth(bound, tests)
        elif path is not None:
            formula = inputs.condition(self._book, path, tests.cell)
        else:
            if self._diagram.is_camunda:
                self._refuse_conversion(bound, SimpleTests(tests.text, tests.line, tests.cell))
            formula = self._output_condition(outputs_of(bound.subject), tests.cell)
        text = feel.condition_text(bound.column.expression, tests.text)
        return Rule(formula, self._book.file, tests.line, text)

    def _truth(self, bound: BoundColumn, tests: UnaryTests | SimpleTests) -> Formula:
        """Returns the formula of a cell whose meaning is an expression."""
        term = self._term(bound.conditions[tests.text], tests.line)
        for piece in term:
            if not isinstance(piece, Expression) or piece.kind not in ("boolean", "null"):
                cause = f"the test {tests.text!r} is neither true nor false"
                raise InputError(f"{self._diagram.path}:{tests.line}: {cause}")
        return Terms.truth(term)

    def _refuse_conversion(self, bound: BoundColumn, tests: SimpleTests) -> None:
        """Refuses a test such as `1` on the output `"1"`, which Camunda may convert to match."""
        values = [
            row.outcome[place]
            for step, place in outputs_of(bound.subject)
            for row in self._decisions[step].rows
        ]
        kinds = {kind_of(value) for value in values if value is not None}
        if kinds:
            inputs.refuse_other_kinds(self._diagram, bound.column.expression, kinds, [tests])

    def _output_condition(self, outputs: tuple[Output, ...], cell: feel.Cell) -> Formula:
        """Returns the formula that the last output with a value, or else null, passes a cell."""
        formula = TRUE if cell.passes(None) else FALSE
        for output in outputs:
            formula = self._passes_or_is_null(output, cell, formula)
        return formula

    def _passes_or_is_null(self, output: Output, cell: feel.Cell, if_null: Formula) -> Formula:
        """Returns the formula that the output passes a cell, or is null and `if_null` holds."""
        upstream = self._decisions[output.step]
        passes = self._book.output_passes(upstream, output.place, cell.passes)
        if if_null is FALSE:
            return passes
        has_value = self._book.output_passes(upstream, output.place, lambda _: True)
        return passes | (~has_value & if_null)


def _restricted(row: Row, formula: Formula) -> Row:
    """Returns a row that matches only where a formula holds too."""
    return row._replace(rule=row.rule._replace(body=row.condition & formula, is_catch_all=False))


def _headings(step: TableStep, has_annotations: bool) -> tuple[Heading, ...]:
    """Returns the headings over the rules' names, inputs, outputs and any annotations."""
    headings = [Heading("rule", ColumnRole.NOTE)]
    for column, subject, conditions in step.columns:
        text = _labelled(column.expression, column.element.attributes.get("label", ""))
        if conditions:
            headings.append(Heading(text, ColumnRole.INPUT))
        else:
            sources = tuple((source.name, place) for source, place in outputs_of(subject))
            headings.append(Heading(text, ColumnRole.INPUT, input_path(subject) or "", sources))
    for name, label in zip(step.output_names, step.table.output_labels, strict=True):
        headings.append(Heading(_labelled(name, label), ColumnRole.OUTPUT, name))
    if has_annotations:
        headings.append(Heading("annotation", ColumnRole.NOTE))
    return tuple(headings)


def _labelled(name: str, label: str) -> str:
    """Returns a column's heading: the label that an editor shows, and the name if that differs."""
    return f"{label} ({name})" if label and name and label != name else label or name


def _entries(
    rules: list[TableRule], conditions: list[dict[str, Rule]], has_annotations: bool
) -> list[tuple[Entry, ...]]:
    """Returns the cells of each rule, given the condition for each text in each input column."""
    columns = [[Entry(rule.name) for rule in rules]]
    input_texts = zip(*(rule.entries for rule in rules), strict=True)
    for texts, by_text in zip(input_texts, conditions, strict=True):
        tests = {text: cast(Formula, rule.body) for text, rule in by_text.items()}
        columns.append(column_entries(texts, tests))
    for texts in zip(*(rule.output_entries for rule in rules), strict=True):
        columns.append(column_entries(texts, {}))
    if has_annotations:
        columns.append([Entry(rule.annotation) for rule in rules])
    return list(zip(*columns, strict=True))


def _file_order(table: DecisionTable, rows_by_rule: list[list[Row]]) -> tuple[int, ...]:
    """Returns the positions of rows that were sorted by priority, in the order of the file."""
    if not table.is_by_priority:
        return ()
    rules_with_rows = zip(table.rules, rows_by_rule, strict=True)
    numbers = [rule.number for rule, rows in rules_with_rows for _ in rows]
    return tuple(sorted(range(len(numbers)), key=numbers.__getitem__))
