"""Builds the rulebook of a DMN file: of all its decisions, or of one and those that it requires.

A `Rulebook` has the variables, rules and decision tables of a file. A file may hold a decision that
cannot be read. The others can then still be asked about by name.

DMN (Decision Model and Notation) is an XML standard for decision tables. A decision *requires*
those whose outputs it tests. A *case* gives a value to each input, and a *cell* is one parsed test
of a table, such as `>= 18`.
"""

import re
from itertools import accumulate
from pathlib import Path
from typing import cast

from contrastive import FALSE, TRUE, Formula, InputError, all_of
from contrastive.rules import OTHERWISE, ColumnRole, Decision, Entry, Heading, Row, Rule, Rulebook
from contrastive_formats.dmn import feel, inputs
from contrastive_formats.dmn.data_types import name_of
from contrastive_formats.dmn.decision_table import Column, DecisionTable, TableRule, UnaryTests
from contrastive_formats.dmn.diagram import Diagram, aliases, input_expressions
from contrastive_formats.dmn.scope import Input, Output, Source, declared_prefix, source_of
from contrastive_formats.entries import column_entries
from contrastive_formats.xml_files import Element

_DOTTED_NAME = re.compile(r"[^\W\d][\w.]*")


def read_dmn(path: Path, root: Element) -> Rulebook:
    """Returns the rulebook of a whole file, given its `root` element.

    Raises InputError if no decision can be read.
    """
    diagram = Diagram(path, root)
    if not diagram.decisions:
        raise InputError(f"{path} has no decision")
    book = DmnRulebook(diagram)
    try:
        _Builder(diagram, diagram.decisions, book).build()
    except InputError as error:
        if not any(_is_readable(diagram, decision) for decision in diagram.decisions):
            raise
        return DmnRulebook(diagram, refusal=str(error))
    return book


def _is_readable(diagram: Diagram, decision: Element) -> bool:
    """Whether a decision, and all that it requires, can be read."""
    try:
        _Builder(diagram, [decision], Rulebook(diagram.path)).build()
    except InputError:
        return False
    return True


class DmnRulebook(Rulebook):
    """The rulebook of a whole file. Its method `part` builds a smaller one for one decision."""

    def __init__(self, diagram: Diagram, refusal: str | None = None) -> None:
        """Makes an empty rulebook. A `refusal` says why the file cannot be read as a whole."""
        super().__init__(diagram.path)
        self._diagram = diagram
        self._refusal = refusal

    def final_decisions(self) -> list[str]:
        """Returns the names of the decisions that no other requires."""
        return [self._diagram.names[decision] for decision in self._diagram.final_decisions()]

    def part(self, decision: str | None) -> Rulebook:
        """Returns the rulebook of one decision and what it requires or, for None, of all."""
        if decision is None:
            if self._refusal is not None:
                readable = [
                    self._diagram.names[element]
                    for element in self._diagram.decisions
                    if _is_readable(self._diagram, element)
                ]
                raise InputError(
                    f"{self._refusal}; with --decision, name a decision that does not depend on "
                    f"this: {', '.join(readable)}"
                )
            return self
        chosen = self._diagram.decision(decision)
        if len(self._diagram.decisions) == 1:
            return self
        book = Rulebook(self.path)
        _Builder(self._diagram, [chosen], book).build()
        return book


class _Builder:
    """Fills a rulebook with the decisions that are asked about, and with those that they need."""

    def __init__(self, diagram: Diagram, asked: list[Element], book: Rulebook) -> None:
        self._diagram = diagram
        self._asked = asked
        self._book = book
        self._tables = {
            decision: DecisionTable(diagram, decision) for decision in diagram.in_order(asked)
        }
        self._sources: dict[Element, Source] = {}
        """Where each column gets its value. Editors leave blank columns, which are left out."""
        for table in self._tables.values():
            for column in table.columns:
                if column.expression:
                    self._sources[column.element] = source_of(diagram, self._tables, table, column)
                elif column.entries:
                    raise diagram.error(column.element, "the column names no input to test")

    def build(self) -> None:
        """Declares the inputs, and adds each decision after those that it requires."""
        for usage in self._usages():
            inputs.declare(self._book, self._diagram, usage)
        for table in self._tables.values():
            self._book.add_decision(self._decision(table))
        self._book.unused_inputs = self._unused_inputs()
        self._book.unread_outputs = self._unread_outputs()

    def _usages(self) -> list[inputs.Usage]:
        """Returns, for each input of a case, the columns that read it."""
        usages: dict[str, inputs.Usage] = {}
        for asked in self._asked:
            columns_by_input: dict[str, list[Column]] = {}
            for decision in self._diagram.in_order([asked]):
                for column in self._tables[decision].columns:
                    source = self._sources.get(column.element)
                    if isinstance(source, Input):
                        usages.setdefault(source.name, inputs.Usage(source, []))
                        columns_by_input.setdefault(source.name, []).append(column)
            for name, columns in columns_by_input.items():
                usages[name].columns_by_decision.append(columns)
        return list(usages.values())

    def _decision(self, table: DecisionTable) -> Decision:
        """Returns a table as a decision. Those that it requires must be in the rulebook."""
        conditions = [
            {text: self._rule(column, tests) for text, tests in column.entries.items()}
            for column in table.columns
        ]
        rules = table.rules if table.default is None else [*table.rules, table.default]
        has_annotations = any(rule.annotation for rule in rules)
        entries_by_rule = _entries(rules, conditions, has_annotations)
        rows = [
            self._row(rule, conditions, entries)
            for rule, entries in zip(rules, entries_by_rule, strict=True)
        ]
        default = None if table.default is None else rows.pop()
        sources = tuple(
            self._book.decisions[self._diagram.names[decision]]
            for decision in self._diagram.in_order([table.decision])[:-1]
        )
        domain = tuple(
            self._rule(column, tests)._replace(given_name=table.name)
            for column in table.columns
            if column.expression
            for tests in column.input_values
        )
        return Decision(
            table.name,
            table.output_names,
            rows,
            table.policy,
            default,
            sources,
            domain,
            headings=self._headings(table, has_annotations),
            file_order=_file_order(table),
            line=table.decision.line,
            declared_texts=table.declared_texts(),
        )

    def _headings(self, table: DecisionTable, has_annotations: bool) -> tuple[Heading, ...]:
        """Returns the headings over the rules' names, inputs, outputs and any annotations."""
        headings = [Heading("rule", ColumnRole.NOTE)]
        for column in table.columns:
            text = _labelled(column.expression, column.element.attributes.get("label", ""))
            source = self._sources.get(column.element, [])
            if isinstance(source, Input):
                headings.append(Heading(text, ColumnRole.INPUT, source.name))
            else:
                outputs = tuple((output.table.name, output.place) for output in source)
                headings.append(Heading(text, ColumnRole.INPUT, sources=outputs))
        for name, label in zip(table.output_names, table.output_labels, strict=True):
            headings.append(Heading(_labelled(name, label), ColumnRole.OUTPUT, name))
        if has_annotations:
            headings.append(Heading("annotation", ColumnRole.NOTE))
        return tuple(headings)

    def _row(
        self, rule: TableRule, conditions: list[dict[str, Rule]], entries: tuple[Entry, ...]
    ) -> Row:
        """Returns a table's rule as a row, given the condition for each text in each column."""
        tests = [
            by_text[text]
            for text, by_text in zip(rule.entries, conditions, strict=True)
            if text in by_text
        ]
        formula = all_of(self._book.formulas(tests))
        text = " & ".join(test.text for test in tests) or OTHERWISE
        condition = Rule(
            formula, self._book.file, rule.line, text, rule.name, is_catch_all=not tests
        )
        return Row(condition, rule.outcome, entries)

    def _rule(self, column: Column, tests: UnaryTests) -> Rule:
        """Returns the condition that a column's value passes the tests."""
        source = self._sources[column.element]
        if isinstance(source, Input):
            formula = inputs.condition(self._book, source.name, tests.cell)
        else:
            if self._diagram.is_camunda:
                self._refuse_conversion(column, source, tests)
            formula = self._output_condition(source, tests.cell)
        text = feel.condition_text(column.expression, tests.text)
        return Rule(formula, self._book.file, tests.line, text)

    def _refuse_conversion(self, column: Column, outputs: list[Output], tests: UnaryTests) -> None:
        """Refuses a test such as `1` on the output `"1"`, which Camunda may convert to match."""
        values = [rule.outcome[place] for table, place in outputs for rule in table.rules]
        kinds = {feel.kind_of(value) for value in values if value is not None}
        if kinds:
            inputs.refuse_other_kinds(self._diagram, column.expression, kinds, [tests])

    def _output_condition(self, outputs: list[Output], cell: feel.Cell) -> Formula:
        """Returns the formula that the last output with a value, or else null, passes a cell."""
        formula = TRUE if cell.passes(None) else FALSE
        for output in outputs:
            formula = self._passes_or_is_null(output, cell, formula)
        return formula

    def _passes_or_is_null(self, output: Output, cell: feel.Cell, if_null: Formula) -> Formula:
        """Returns the formula that the output passes a cell, or is null and `if_null` holds."""
        upstream = self._book.decisions[output.table.name]
        place = output.place
        passes = self._book.output_passes(upstream, place, cell.passes)
        if if_null is FALSE:
            return passes
        has_value = self._book.output_passes(upstream, place, lambda _: True)
        return passes | (~has_value & if_null)

    def _unread_outputs(self) -> set[str]:
        """Returns the names of the decisions that are not read, and of their outputs."""
        names: set[str] = set()
        for decision in self._diagram.decisions:
            if decision not in self._tables:
                names.update(aliases(decision))
                for table in decision.all("decisionTable"):
                    names.update(map(name_of, table.all("output")))
        return names - self._diagram.input_data.keys()

    def _unused_inputs(self) -> set[str]:
        """Returns the names that a case for the whole file may give, but that are not read."""
        diagram = self._diagram
        names = set(diagram.input_data)
        for decision in diagram.decisions:
            if decision not in self._tables:
                expressions = input_expressions(decision)
                names.update(expression.replace("`", "") for expression in expressions)
                expressions.append(decision.text_at("literalExpression", "text"))
                names.update(_DOTTED_NAME.findall(" ".join(expressions)))
        # Reading `Client.age` also reads `Client`, though not its other fields.
        read_paths = {
            path
            for name in self._book.names
            for path in accumulate(name.split("."), "{}.{}".format)
        }
        for path in read_paths:
            declared_path, data_type = declared_prefix(diagram, path)
            names.update(f"{declared_path}.{field}" for field in data_type.fields)
        return names - read_paths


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


def _file_order(table: DecisionTable) -> tuple[int, ...]:
    """Returns the positions of rules that were sorted by priority, in the order of the file."""
    if not table.is_by_priority:
        return ()
    positions = range(len(table.rules))
    return tuple(sorted(positions, key=lambda position: table.rules[position].number))
