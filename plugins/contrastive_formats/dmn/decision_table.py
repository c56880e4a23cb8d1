"""Reads one `decisionTable` of a DMN file by itself: its columns, its rules and its hit policy.

The *hit policy* says what happens when several rules match. FEEL is the language of the cells.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from contrastive import InputError, unknown
from contrastive.textfiles import at_line
from contrastive_formats.dmn import feel
from contrastive_formats.dmn.data_types import DataType, name_of
from contrastive_formats.dmn.diagram import FEEL, Diagram, input_expression
from contrastive_formats.xml_files import Element

_HIT_POLICIES = ("UNIQUE", "ANY", "FIRST", "PRIORITY", "COLLECT", "RULE ORDER", "OUTPUT ORDER")
_AGGREGATIONS = ("SUM", "MIN", "MAX", "COUNT")
Outcome = tuple[Any, ...]
"""A value for each output, which is None for null, or else an `OutputExpression`."""


class OutputExpression(NamedTuple):
    """An output entry that is no literal."""

    text: str
    language: str


class UnaryTests(NamedTuple):
    """A cell's tests, such as `< 5, > 10`: as written, and parsed."""

    text: str
    line: int
    cell: feel.Cell | None
    """None if they are more than simple tests of literals."""
    language: str = FEEL


class SimpleTests(NamedTuple):
    """Simple tests of literals, in a cell or as the values that a type or a column allows."""

    text: str
    line: int
    cell: feel.Cell


@dataclass(frozen=True)
class Column:
    """An input of a table."""

    expression: str
    """What heads the column, such as `Client.age`. It is empty for a blank column."""
    element: Element
    data_type: DataType
    entries: dict[str, UnaryTests]
    """The column's input entries by their text, without those that every value passes."""
    input_values: list[SimpleTests]
    """The lists of values that this table allows for the input."""
    suggested_values: list[SimpleTests]
    """The predefined values of Camunda's editor, which its engine does not check."""

    @cached_property
    def simple_entries(self) -> list[SimpleTests]:
        """The entries that are simple tests of literals."""
        return [
            SimpleTests(tests.text, tests.line, tests.cell)
            for tests in self.entries.values()
            if tests.cell is not None
        ]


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
    """A table's `columns`, `rules`, `output_names`, `hit_policy` and `default`."""

    def __init__(
        self, diagram: Diagram, table: Element, name: str, variable: Element | None
    ) -> None:
        """Reads the table that gives `variable` its value. Raises InputError, with the line."""
        self._diagram = diagram
        self._table = table
        self._variable = variable
        self.name = name
        self.hit_policy = table.attributes.get("hitPolicy", "UNIQUE")
        self.aggregation = table.attributes.get("aggregation", "")
        """Such as `SUM`, or "" if the table does not aggregate."""
        self._outputs = table.all("output")
        self._check_policy()
        self.output_names = self._output_names()
        self.output_labels = [output.attributes.get("label", "") for output in self._outputs]
        self.output_types = [diagram.types.of(output) for output in self._outputs]
        inputs = table.all("input")
        self._languages: dict[tuple[int, str], str] = {}
        """The language of each input entry that states one, by its column's place and text."""
        self.rules = [
            self._rule(number, rule, len(inputs))
            for number, rule in enumerate(table.all("rule"), start=1)
        ]
        if not self._outputs or not self.rules:
            raise diagram.error(table, f"{self.name!r} needs an output and a rule")
        self.columns = [self._column(place, element) for place, element in enumerate(inputs)]
        self.default = self._default()
        """The outputs for a case that no rule matches, as a rule with no test, or None."""
        self.is_by_priority = self.hit_policy in ("PRIORITY", "OUTPUT ORDER")
        """Whether the `rules` are sorted by their outcomes' priority, and not as in the file."""
        self._apply_output_values()
        if self.aggregation == "COUNT" and diagram.is_drools:
            self._refuse_repeated_outcomes()

    @property
    def collects(self) -> bool:
        """Whether all rules that match count, and not just one."""
        return self.hit_policy in ("COLLECT", "RULE ORDER", "OUTPUT ORDER")

    @property
    def gives_list(self) -> bool:
        """Whether the table's value is the list of the outcomes of all rules that match."""
        return self.collects and not self.aggregation

    @cached_property
    def gives_literals(self) -> bool:
        """Whether the table's value is always that of one rule, which has only literals."""
        if self.collects:
            return False
        values = (value for rule in self.rules_with_default() for value in rule.outcome)
        return not any(isinstance(value, OutputExpression) for value in values)

    def rules_with_default(self) -> list[TableRule]:
        """Returns the rules, and then the default if there is one."""
        return self.rules if self.default is None else [*self.rules, self.default]

    def _check_policy(self) -> None:
        """Raises InputError for a hit policy or an aggregation that DMN does not have."""
        if self.hit_policy != "COLLECT":
            self.aggregation = ""  # Editors leave it behind when the policy is changed.
        with at_line(self._diagram.path, self._table.line):
            if self.hit_policy not in _HIT_POLICIES:
                raise unknown("hit policy", self.hit_policy, _HIT_POLICIES)
            if self.aggregation and self.aggregation not in _AGGREGATIONS:
                raise unknown("aggregation", self.aggregation, _AGGREGATIONS)
            if self.aggregation and len(self._outputs) > 1:
                raise InputError(f"the aggregation {self.aggregation} needs a single output")

    def _refuse_repeated_outcomes(self) -> None:
        """Raises InputError if two rules may give one value, which Drools would count once."""
        outcomes = {rule.outcome for rule in self.rules}
        is_computed = any(isinstance(value, OutputExpression) for (value,) in outcomes)
        if len(outcomes) < len(self.rules) or is_computed:
            raise self._diagram.error(
                self._table,
                f"Drools counts the distinct outcomes of {self.name!r}, and not its rules, which "
                "is not supported; give each rule a literal of its own",
            )

    def _output_names(self) -> tuple[str, ...]:
        """Returns the name of each output. That of a single one may be empty."""
        if len(self._outputs) == 1:
            return (name_of(self._outputs[0]),)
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
            entries = [entry.text_at("text") for entry in inputs]
            output_entries = [entry.text_at("text") for entry in outputs]
            outcome = tuple(map(self._output_value, outputs))
        for place, entry in enumerate(inputs):
            if "expressionLanguage" in entry.attributes:
                self._languages[place, entries[place]] = self._diagram.language_of(entry)
        name = rule.attributes.get("label") or f"rule {number}"
        remarks = [entry.text_at("text") for entry in rule.all("annotationEntry")]
        annotation = "\n".join(filter(None, [rule.text_at("description"), *remarks]))
        return TableRule(name, rule.line, entries, outcome, output_entries, number, annotation)

    def _output_value(self, entry: Element | None) -> Any:
        """Returns an output entry's literal or its expression, or None if it has neither."""
        text = "" if entry is None else entry.text_at("text")
        bare_text = feel.without_comments(text)
        if entry is None or bare_text in ("", "-"):
            return None
        try:
            return feel.value_of(bare_text)
        except feel.NotSimpleError:
            return OutputExpression(text, self._diagram.language_of(entry))

    def _column(self, place: int, element: Element) -> Column:
        """Returns the input at this place, with its entries in all rules parsed."""
        expression = input_expression(element)
        usual_language = self._diagram.language_of(self._table)
        entries: dict[str, UnaryTests] = {}
        for rule in self.rules:
            text = rule.entries[place]
            if text not in entries:
                language = self._languages.get((place, text), usual_language)
                with at_line(self._diagram.path, f"{rule.line}: column {expression!r}"):
                    # A script's `true` matches any input, so no script is read as a simple test.
                    cell = feel.cell_of(text) if language == FEEL or not text else None
                entries[text] = UnaryTests(text, rule.line, cell, language)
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

    def _is_suggestion(self, tests: SimpleTests) -> bool:
        """Whether these are the predefined values of Camunda's editor, which lists only strings."""
        values = tests.cell.listed_values
        are_strings = bool(values) and all(isinstance(value, str) for value in values)
        return self._diagram.is_camunda and are_strings

    def _default(self) -> TableRule | None:
        """Returns the default outputs as a rule with no test, or None if there are none."""
        line = self._outputs[0].line
        texts = [output.text_at("defaultOutputEntry", "text") for output in self._outputs]
        with at_line(self._diagram.path, line):
            outcome = tuple(
                self._output_value(output.first("defaultOutputEntry")) for output in self._outputs
            )
        if all(value is None for value in outcome):
            return None
        no_tests = [""] * len(self.columns)
        return TableRule("default", line, no_tests, outcome, texts, len(self.rules) + 1)

    def _apply_output_values(self) -> None:
        """Refuses an outcome that its output does not allow, and sorts the rules by priority."""
        value_lists = [self._output_values(output) for output in self._outputs]
        if self.is_by_priority and not any(value_lists):
            raise self._diagram.error(
                self._table, f"the hit policy {self.hit_policy} needs a list of output values"
            )
        priorities: dict[Outcome, list[int]] = {}
        for rule in self.rules:
            if rule.outcome not in priorities:
                priorities[rule.outcome] = [
                    self._priority(rule, value, tests)
                    for value, tests in zip(rule.outcome, value_lists, strict=True)
                    if tests is not None
                ]
        if self.is_by_priority:
            self.rules.sort(key=lambda rule: priorities[rule.outcome])

    def declared_texts(self) -> dict[int, list[str]]:
        """Returns by each output's place the texts that it lists as its values."""
        texts = {}
        for place, output in enumerate(self._outputs):
            tests = self._output_values(output)
            values = () if tests is None else tests.cell.listed_values
            texts[place] = [value for value in values if isinstance(value, str)]
        return texts

    def _output_values(self, output: Element) -> SimpleTests | None:
        """Returns the values that an output lists, or else that its type allows, or None.

        A single output also has its decision's type.
        """
        typed = [output]
        if len(self._outputs) == 1 and not self.aggregation:
            typed += filter(None, [self._table, self._variable])
        value_lists = output.all("outputValues")
        for element in typed:
            value_lists += self._diagram.types.of(element).allowed_values
        return next(iter(read_value_lists(self._diagram, value_lists)), None)

    def _priority(self, rule: TableRule, value: Any, output_values: SimpleTests) -> int:
        """Returns the place in the list of the first test that a value passes. Null is last."""
        cell = output_values.cell
        if isinstance(value, OutputExpression):
            if self.is_by_priority:
                cause = f"the outcome {value.text!r} needs to be a literal, to have a priority"
                raise InputError(f"{self._diagram.path}:{rule.line}: {cause}")
            return 0
        if cell.passes(value):
            return cell.first_option_with(value) or 0  # A negated list gives no order.
        if value is None or self._is_suggestion(output_values):
            return len(cell.options)
        raise InputError(
            f"{self._diagram.path}:{rule.line}: the outcome {value!r} is not among the values "
            f"that line {output_values.line} allows: {output_values.text}"
        )


def read_value_lists(diagram: Diagram, elements: list[Element]) -> list[SimpleTests]:
    """Reads `inputValues`, `allowedValues` and the like. Those that allow anything are left out."""
    value_lists = []
    for element in elements:
        text = element.text_at("text")
        with at_line(diagram.path, element.line):
            cell = feel.cell_of(text)
            if cell is None:
                raise InputError(f"the list of values {text!r} may hold only literals and ranges")
        if cell != feel.ANYTHING:
            value_lists.append(SimpleTests(text, element.line, cell))
    return value_lists
