"""Reads one `decisionTable` of a DMN file by itself: its columns, its rules and its hit policy.

The *hit policy* says what happens when several rules match. FEEL is the language of the cells.
"""

from collections.abc import Collection
from typing import Any, NamedTuple

from contrastive import InputError
from contrastive.rules import Policy
from contrastive.textfiles import at_line
from contrastive_formats.dmn import feel
from contrastive_formats.dmn.data_types import DataType, name_of
from contrastive_formats.dmn.diagram import Diagram, input_expression
from contrastive_formats.xml_files import Element

_POLICIES = {
    "UNIQUE": Policy.UNIQUE,
    "ANY": Policy.ANY,
    "FIRST": Policy.FIRST,
    "PRIORITY": Policy.FIRST,  # The rules are sorted by their priority.
}
Outcome = tuple[Any, ...]
"""A value for each output, which is None for null."""


class UnaryTests(NamedTuple):
    """A cell's tests, such as `< 5, > 10`, or a list of allowed values: as written, and parsed."""

    text: str
    line: int
    cell: feel.Cell


class Column(NamedTuple):
    """An input of a table."""

    expression: str
    """What heads the column, such as `Client.age`. It is empty for a blank column."""
    element: Element
    data_type: DataType
    entries: dict[str, UnaryTests]
    """The column's input entries by their text, without those that every value passes."""
    input_values: list[UnaryTests]
    """The lists of values that this table allows for the input."""
    suggested_values: list[UnaryTests]
    """The predefined values of Camunda's editor, which its engine does not check."""


class TableRule(NamedTuple):
    """A row of a table: its tests as text, and its value for each output."""

    name: str
    line: int
    entries: list[str]
    """The text of the rule's input entry in each column."""
    outcome: Outcome
    output_entries: list[str]
    """The outcome as it is written."""
    number: int
    """Its place in the file, from 1. The default comes after all rules."""
    annotation: str = ""


class DecisionTable:
    """A decision's table: its `columns`, `rules`, `output_names`, `policy` and `default`."""

    def __init__(self, diagram: Diagram, decision: Element) -> None:
        """Raises an InputError, with the line, for whatever is not a table of simple tests."""
        self._diagram = diagram
        self.decision = decision
        self.name = diagram.names[decision]
        table = decision.first("decisionTable")
        if table is None:
            raise diagram.error(
                decision, f"{self.name!r} is no decision table, and only those are supported"
            )
        self._table = table
        hit_policy = table.attributes.get("hitPolicy", "UNIQUE")
        self.policy = self._policy(hit_policy)
        self._outputs = table.all("output")
        self.output_names = self._output_names()
        self.output_labels = [output.attributes.get("label", "") for output in self._outputs]
        inputs = table.all("input")
        self.rules = [
            self._rule(number, rule, len(inputs))
            for number, rule in enumerate(table.all("rule"), start=1)
        ]
        if not self._outputs or not self.rules:
            raise diagram.error(table, f"{self.name!r} needs an output and a rule")
        variables = {*diagram.input_data, *map(input_expression, inputs)}
        self.columns = [
            self._column(place, element, variables) for place, element in enumerate(inputs)
        ]
        self.default = self._default()
        """The outputs for a case that no rule matches, as a rule with no test, or None."""
        self.is_by_priority = hit_policy == "PRIORITY"
        """Whether the `rules` are sorted by their outcomes' priority, and not as in the file."""
        self._apply_output_values(self.is_by_priority)

    def _policy(self, hit_policy: str) -> Policy:
        if hit_policy in _POLICIES:
            return _POLICIES[hit_policy]
        raise self._diagram.error(
            self._table,
            f"the hit policy {hit_policy} of {self.name!r} is not supported, "
            f"only those by which one rule decides: {', '.join(_POLICIES)}",
        )

    def _output_names(self) -> tuple[str, ...]:
        """Returns the name of each output. A single one may take that of the decision."""
        if len(self._outputs) == 1:
            return (name_of(self._outputs[0]) or self.name,)
        names = [name_of(output) or output.attributes.get("label", "") for output in self._outputs]
        if not all(names) or len(set(names)) < len(names):
            raise self._diagram.error(
                self._table, f"each output of {self.name!r} needs a name of its own"
            )
        return tuple(names)

    def _rule(self, number: int, rule: Element, input_count: int) -> TableRule:
        inputs, outputs = rule.all("inputEntry"), rule.all("outputEntry")
        with at_line(self._diagram.path, rule.line):
            if len(inputs) != input_count or len(outputs) != len(self._outputs):
                raise InputError("the rule needs one entry for each input and each output")
            entries = [_input_entry(self._diagram, entry) for entry in inputs]
            output_entries = [entry.text_at("text") for entry in outputs]
            outcome = tuple(map(_output_value, output_entries))
        name = rule.attributes.get("label") or f"rule {number}"
        remarks = [entry.text_at("text") for entry in rule.all("annotationEntry")]
        annotation = "\n".join(filter(None, [rule.text_at("description"), *remarks]))
        return TableRule(name, rule.line, entries, outcome, output_entries, number, annotation)

    def _column(self, place: int, element: Element, variables: Collection[str]) -> Column:
        """Returns the input at this place, with its entries in all rules parsed."""
        expression = input_expression(element)
        entries: dict[str, UnaryTests] = {}
        for rule in self.rules:
            text = rule.entries[place]
            if text not in entries:
                with at_line(self._diagram.path, f"{rule.line}: column {expression!r}"):
                    cell = feel.cell_of(text, variables)
                entries[text] = UnaryTests(text, rule.line, cell)
        entries = {text: tests for text, tests in entries.items() if tests.cell != feel.ANYTHING}
        data_type = self._diagram.types.of(element.first("inputExpression"))
        input_values, suggested_values = [], []
        value_lists = [*element.all("inputValues"), *data_type.allowed_values]
        for tests in read_value_lists(self._diagram, value_lists):
            if self._is_suggestion(tests):
                suggested_values.append(tests)
            else:
                input_values.append(tests)
        return Column(expression, element, data_type, entries, input_values, suggested_values)

    def _is_suggestion(self, tests: UnaryTests) -> bool:
        """Whether these are the predefined values of Camunda's editor, which lists only strings."""
        values = tests.cell.listed_values
        are_strings = bool(values) and all(isinstance(value, str) for value in values)
        return self._diagram.is_camunda and are_strings

    def _default(self) -> TableRule | None:
        """Returns the default outputs as a rule with no test, or None if there are none."""
        line = self._outputs[0].line
        texts = [output.text_at("defaultOutputEntry", "text") for output in self._outputs]
        with at_line(self._diagram.path, line):
            outcome = tuple(map(_output_value, texts))
        if all(value is None for value in outcome):
            return None
        no_tests = [""] * len(self.columns)
        return TableRule("default", line, no_tests, outcome, texts, len(self.rules) + 1)

    def _apply_output_values(self, is_priority: bool) -> None:
        """Refuses an outcome that its output does not allow, and sorts the rules by priority."""
        value_lists = [self._output_values(output) for output in self._outputs]
        if is_priority and not any(value_lists):
            raise self._diagram.error(
                self._table, "the hit policy PRIORITY needs a list of output values"
            )
        priorities: dict[Outcome, list[int]] = {}
        for rule in self.rules:
            if rule.outcome not in priorities:
                priorities[rule.outcome] = [
                    self._priority(rule, value, tests)
                    for value, tests in zip(rule.outcome, value_lists, strict=True)
                    if tests is not None
                ]
        if is_priority:
            self.rules.sort(key=lambda rule: priorities[rule.outcome])

    def declared_texts(self) -> dict[int, list[str]]:
        """Returns by each output's place the texts that it lists as its values."""
        texts = {}
        for place, output in enumerate(self._outputs):
            tests = self._output_values(output)
            values = () if tests is None else tests.cell.listed_values
            texts[place] = [value for value in values if isinstance(value, str)]
        return texts

    def _output_values(self, output: Element) -> UnaryTests | None:
        """Returns the values that an output lists, or else that its type allows, or None.

        A single output also has its decision's type.
        """
        typed = [output]
        if len(self._outputs) == 1:
            typed += [self._table, *self.decision.all("variable")]
        value_lists = output.all("outputValues")
        for element in typed:
            value_lists += self._diagram.types.of(element).allowed_values
        return next(iter(read_value_lists(self._diagram, value_lists)), None)

    def _priority(self, rule: TableRule, value: Any, output_values: UnaryTests) -> int:
        """Returns the place in the list of the first test that a value passes. Null is last."""
        cell = output_values.cell
        if cell.passes(value):
            return cell.first_option_with(value) or 0  # A negated list gives no order.
        if value is None or self._is_suggestion(output_values):
            return len(cell.options)
        raise InputError(
            f"{self._diagram.path}:{rule.line}: the outcome {value!r} is not among the values "
            f"that line {output_values.line} allows: {output_values.text}"
        )


def read_value_lists(diagram: Diagram, elements: list[Element]) -> list[UnaryTests]:
    """Reads `inputValues`, `allowedValues` and the like. Those that allow anything are left out."""
    value_lists = []
    for element in elements:
        text = element.text_at("text")
        with at_line(diagram.path, element.line):
            cell = feel.cell_of(text, diagram.input_data)
        if cell != feel.ANYTHING:
            value_lists.append(UnaryTests(text, element.line, cell))
    return value_lists


def _input_entry(diagram: Diagram, entry: Element) -> str:
    """Returns an entry's text. A script is refused, since its `true` would match any input."""
    text = entry.text_at("text")
    language = entry.attributes.get("expressionLanguage") or diagram.expression_language
    if text and "feel" not in language.lower():
        raise InputError(f"the test {text!r} is written in {language}, and only FEEL is supported")
    return text


def _output_value(text: str) -> Any:
    """Returns the value of an output entry, or None if it has none."""
    text = feel.without_comments(text)
    if text in ("", "-", "null"):
        return None
    return feel.value_of(text)
