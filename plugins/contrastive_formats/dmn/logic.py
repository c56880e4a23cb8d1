"""Reads the logic of decisions into steps: tables, literal expressions, contexts and invocations.

DMN calls these *boxed expressions*. A call of a business knowledge model is read as that model's
logic, with its parameters bound. What we cannot compute becomes a *free* input under its label.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from contrastive import InputError, unknown
from contrastive.expressions import CONSTANT, NAME, Expression
from contrastive_formats.dmn import feel, names
from contrastive_formats.dmn.data_types import DataType, name_of
from contrastive_formats.dmn.decision_table import (
    Column,
    DecisionTable,
    OutputExpression,
    UnaryTests,
)
from contrastive_formats.dmn.diagram import (
    BOXED_TAGS,
    FEEL,
    Diagram,
    input_variable,
    variable_names,
)
from contrastive_formats.dmn.free_inputs import FreeInputs
from contrastive_formats.dmn.resolving import Resolver, chosen, simple_condition, single
from contrastive_formats.dmn.results import literal_list, results_of, with_outputs
from contrastive_formats.dmn.scope import (
    NULL,
    Function,
    ReadDecision,
    Scope,
    UncomputableError,
    Value,
)
from contrastive_formats.dmn.steps import (
    BoundColumn,
    ExpressionStep,
    Step,
    TableStep,
    input_path,
    is_collected,
    outputs_of,
)
from contrastive_formats.xml_files import Element

MAX_CALLS = 2000
"""The most calls of knowledge models that the decisions of one question may make in all."""
MAX_NESTING = 40
"""The most levels of boxed expressions and calls within each other."""


class Logic:
    """The steps of some decisions, and of those that they require."""

    def __init__(self, diagram: Diagram, asked: list[Element]) -> None:
        self._diagram = diagram
        self._tables: dict[Element, DecisionTable] = {}
        self._new_tables: set[TableStep] = set()
        """The tables within the decision that is being read."""
        self._step_names = set(diagram.names.values())
        self._call_count = self._nesting = 0
        self.free = FreeInputs(diagram)
        self._resolver = Resolver(self._call, self._kept, self.free)
        self.decisions: dict[Element, ReadDecision] = {}
        """Each after those that it requires."""
        self.free_owners: dict[str, Element] = {}
        """For the label of each free input, the first decision that has it."""
        for decision in diagram.in_order(asked):
            self.decisions[decision] = self._decision(decision)
            for label in self.free.by_label:
                self.free_owners.setdefault(label, decision)

    @contextmanager
    def _at(self, line: object) -> Iterator[None]:
        """Puts the place before an error's message, unless that has a nearer one."""
        try:
            yield
        except InputError as error:
            if str(error).startswith(f"{self._diagram.path}:"):
                raise
            raise InputError(f"{self._diagram.path}:{line}: {error}") from None

    def _decision(self, decision: Element) -> ReadDecision:
        """Reads a decision, after those that it requires."""
        name = self._diagram.names[decision]
        scope = Scope(self._diagram, self.decisions, decision, name)
        required = [self.decisions[other] for other in self._diagram.required_by(decision)]
        variable = decision.first("variable")
        self._new_tables.clear()
        try:
            value = self._logic_of(decision, scope, variable)
        except RecursionError:
            raise self._diagram.error(decision, f"{name!r} is nested too deeply") from None
        table_step = self._whole_table(value)
        if table_step is None:
            read = self._expression_decision(decision, value, scope)
        else:
            table_step.name, table_step.line = name, decision.line
            places = enumerate(table_step.output_names)
            outputs: dict[str, Value] = {key: table_step.output(place) for place, key in places}
            read = ReadDecision(table_step, value, outputs)
        # The case gives a free decision's value, so that needs nothing, and is read as an input.
        if not self._is_free(read.step):
            steps = [other.step for other in required]
            read.step.required = [step for step in steps if not self._is_free(step)]
        return read

    def _is_free(self, step: Step) -> bool:
        """Whether a step only hands on free inputs."""
        paths = map(input_path, step.expressions)
        return isinstance(step, ExpressionStep) and all(
            path in self.free.by_label for path in paths
        )

    def _whole_table(self, value: Value) -> TableStep | None:
        """Returns the table whose whole value this is, unless that belongs to another decision."""
        first = next(iter(value.values()), None) if isinstance(value, dict) else value
        for step, _ in outputs_of(first):
            if (
                isinstance(step, TableStep)
                and step in self._new_tables
                and value == _value_of(step)
            ):
                return step
        return None

    def _expression_decision(self, decision: Element, value: Value, scope: Scope) -> ReadDecision:
        """Returns a decision that is no table. A structure has an output for each field."""
        name = scope.owner
        logic = next(iter(decision.all(*BOXED_TAGS)), decision)
        try:
            results = results_of(value, name, scope)
        except UncomputableError:
            value = self.free.of_element(name, _text_of(logic), decision.first("variable"), scope)
            results = results_of(value, name, scope)
        step = ExpressionStep(name, logic.line, results, _text_of(logic))
        outputs = {result: step.output(place) for place, result in enumerate(step.expressions)}
        value = with_outputs(value, outputs)
        parts = dict.fromkeys(variable_names(decision), value)
        return ReadDecision(step, value, value if isinstance(value, dict) else parts)

    def _logic_of(self, owner: Element, scope: Scope, variable: Element | None = None) -> Value:
        """Returns the value of the boxed expression within an element. `variable` has its type."""
        logic = next(iter(owner.all(*BOXED_TAGS)), None)
        if logic is None and owner.tag != "decision":
            return NULL
        logic = logic or owner
        self._nesting += 1
        try:
            with self._at(logic.line):
                if self._nesting > MAX_NESTING:
                    raise InputError(f"the logic is nested past the limit of {MAX_NESTING} levels")
                return self._boxed(logic, scope, variable)
        except UncomputableError:
            return self.free.of_element(scope.owner, _text_of(logic), variable or logic, scope)
        finally:
            self._nesting -= 1

    def _boxed(self, logic: Element, scope: Scope, variable: Element | None) -> Value:
        """Returns the value of a boxed expression."""
        match logic.tag:
            case "decisionTable":
                return _value_of(self._table(logic, scope, variable))
            case "literalExpression":
                if not feel.without_comments(logic.text_at("text")):
                    raise InputError(f"the expression of {scope.owner!r} is empty")
                return self._literal(logic.text_at("text"), self._diagram.language_of(logic), scope)
            case "context":
                return self._context(logic, scope, variable)
            case "invocation":
                return self._invocation(logic, scope)
            case "functionDefinition":
                return Function(scope.owner, logic, scope)
            case "list":
                return [self._boxed(item, scope, None) for item in logic.all(*BOXED_TAGS)]
            case "conditional":
                return self._conditional(logic, scope)
        raise UncomputableError

    def _literal(self, text: str, language: str, scope: Scope, is_entry: bool = False) -> Value:
        """Returns the value of an expression's text. That of a script is uncomputable."""
        if language != FEEL:
            raise UncomputableError
        try:
            return self._resolver.value(text, scope, is_entry)
        except feel.NotFeelError:
            if self._diagram.is_camunda:  # Camunda 7 takes it to be in the script language JUEL.
                raise UncomputableError from None
            raise

    def _context(self, context: Element, scope: Scope, variable: Element | None) -> Value:
        """Returns the value of a context's entry that has no name, or else all as a structure."""
        entries: dict[str, Value] = {}
        for entry in context.all("contextEntry"):
            entry_variable = entry.first("variable")
            name = "" if entry_variable is None else name_of(entry_variable)
            if not name:
                return self._logic_of(entry, scope.with_values(entries), variable)
            entry_scope = scope.with_values(entries).within(name)
            value = self._logic_of(entry, entry_scope, entry_variable)
            entries[name] = self._kept(value, entry_scope, entry.line)
        return entries

    def _conditional(self, logic: Element, scope: Scope) -> Value:
        """Returns the value of a boxed `if`."""

        def part(tag: str, part_scope: Scope) -> Value:
            element = logic.first(tag)
            if element is None:
                raise InputError(f"the conditional has no {tag!r}")
            return self._logic_of(element, part_scope.within(tag))

        return chosen(
            single(self._kept(part("if", scope), scope, logic.line), scope),
            lambda branch: part("then", branch),
            lambda branch: part("else", branch),
            scope,
        )

    def _invocation(self, invocation: Element, scope: Scope) -> Value:
        """Returns the value of a boxed call."""
        name = feel.on_one_line(invocation.text_at("literalExpression", "text"))
        function = scope.function(name.strip("`"))
        if function is None:
            raise UncomputableError
        arguments = {}
        for binding in invocation.all("binding"):
            parameter = binding.first("parameter") or binding
            argument_scope = scope.within(name_of(parameter))
            arguments[name_of(parameter)] = self._logic_of(binding, argument_scope, parameter)
        return self._call(function, arguments, scope)

    def _call(self, function: Function, arguments: dict[str, Value], scope: Scope) -> Value:
        """Returns the value of a function's logic for some arguments. One left out is null."""
        definition = function.definition
        if any(definition is caller.definition for caller in scope.calls):
            cycle = " -> ".join(caller.name for caller in (*scope.calls, function))
            raise InputError(f"the knowledge models call each other: {cycle}")
        self._call_count += 1
        if self._call_count > MAX_CALLS:
            raise InputError(f"the decisions make more than the limit of {MAX_CALLS:,} calls")
        if not function.is_computable:
            raise UncomputableError
        parameters = function.parameters
        for name in arguments:
            if name not in parameters:
                raise unknown(f"parameter of {function.name}:", name, parameters)
        values = {
            name: self._kept(arguments.get(name, NULL), scope, definition.line)
            for name in parameters
        }
        outer = function.closure or replace(scope, decision=None, local_values={})
        inner = replace(outer, owner=scope.owner, guard=scope.guard, calls=(*scope.calls, function))
        return self._logic_of(definition, inner.with_values(values))

    def _kept(self, value: Value, scope: Scope, line: int = 0) -> Value:
        """Returns a value as the name of a step of its own, so that its uses share one term."""
        if not isinstance(value, Expression) or value.operation in (CONSTANT, NAME):
            return value
        if scope.guard is not None:  # The `if` around it may be there to prevent a division by 0.
            value = Expression("if", (scope.guard, value, NULL))
        line = line or (scope.decision or scope.calls[-1].definition).line
        return ExpressionStep(scope.owner, line, {scope.owner: value}, is_local=True).output(0)

    def _table(self, element: Element, scope: Scope, variable: Element | None) -> TableStep:
        """Returns the step for one use of a table."""
        if element not in self._tables:
            name = scope.calls[-1].name if scope.calls else scope.owner
            self._tables[element] = DecisionTable(self._diagram, element, name, variable)
        table = self._tables[element]
        columns = [self._column(column, scope) for column in table.columns]
        results = {}
        for rule in table.rules_with_default():
            for entry, data_type in zip(rule.outcome, table.output_types, strict=True):
                if isinstance(entry, OutputExpression) and entry.text not in results:
                    with self._at(rule.line):
                        results[entry.text] = self._output_entry(entry, data_type, scope)
        name = self._unused_name(scope.owner)
        step = TableStep(name, element.line, table, columns, results, scope.guard)
        self._new_tables.add(step)
        return step

    def _unused_name(self, name: str) -> str:
        """Returns a name for a table that no other has, with a number after it if need be."""
        unused, number = name, 1
        while unused in self._step_names:
            number += 1
            unused = f"{name} ({number})"
        self._step_names.add(unused)
        return unused

    def _column(self, column: Column, scope: Scope) -> BoundColumn:
        """Returns a column with the meaning of its head and of its tests."""
        if not column.expression:
            if column.entries:
                raise self._diagram.error(column.element, "the column names no input to test")
            return BoundColumn(column, None, {})
        with self._at(column.element.line):
            subject = self._subject(column, scope)
        simple_tests = [*column.simple_entries, *column.input_values]
        conditions = {}
        if not _is_simple_subject(subject, scope):
            conditions = {
                tests.text: simple_condition(subject, tests.cell) for tests in simple_tests
            }
        for tests in column.entries.values():
            if tests.cell is None:
                with self._at(f"{tests.line}: column {column.expression!r}"):
                    conditions[tests.text] = self._condition(column, tests, subject, scope)
        is_read = bool(simple_tests) or any(
            set(subject.names) & set(condition.names) for condition in conditions.values()
        )
        return BoundColumn(column, subject if is_read or not column.entries else None, conditions)

    def _subject(self, column: Column, scope: Scope) -> Expression:
        """Returns the value that a column tests."""
        head = column.element.first("inputExpression") or column.element
        is_name = names.path_of(column.expression, scope.names_for(column.expression)) is not None
        # A name means the same in every language.
        language = FEEL if is_name else self._diagram.language_of(head)
        try:
            value = self._literal(head.text_at("text") or column.expression, language, scope)
            if isinstance(value, dict):
                choices = ", ".join(f"{column.expression}.{key}" for key in value)
                raise InputError(f"{column.expression!r} is no single value; choose from {choices}")
            if not isinstance(value, Expression) or is_collected(value):
                raise UncomputableError
        except UncomputableError:
            label = column.element.attributes.get("label") or column.expression
            data_type = column.data_type
            return self.free.of_type(label, column.expression, data_type, scope)
        return single(self._kept(value, scope, head.line), scope) if value.operands else value

    def _condition(
        self, column: Column, tests: UnaryTests, subject: Expression, scope: Scope
    ) -> Expression:
        """Returns the meaning of a cell that is more than simple tests."""
        try:
            if tests.language != FEEL:
                raise UncomputableError
            placeholders = ["?"]
            if self._diagram.is_camunda:
                placeholders.append(input_variable(column.element) or "cellInput")
            return self._resolver.condition(tests.text, subject, scope, placeholders)
        except UncomputableError:
            text = feel.condition_text(column.expression, tests.text)
            return self.free.of_type(text, text, DataType("boolean", False, [], {}), scope)

    def _output_entry(
        self, entry: OutputExpression, data_type: DataType, scope: Scope
    ) -> Expression:
        """Returns the meaning of an output entry that is no literal."""
        try:
            value = self._literal(entry.text, entry.language, scope, is_entry=True)
            return literal_list(value) or single(value, scope)
        except UncomputableError:
            text = feel.on_one_line(entry.text)
            return self.free.of_type(text, text, data_type, scope)


def _is_simple_subject(subject: Expression, scope: Scope) -> bool:
    """Whether simple tests of this value need no terms: it is an input, or a table's literals."""
    if input_path(subject) is not None:
        return scope.guard is None
    steps = [step for step, _ in outputs_of(subject)]
    return bool(steps) and all(
        isinstance(step, TableStep) and step.table.gives_literals for step in steps
    )


def _value_of(step: TableStep) -> Value:
    """Returns a table's only output, or the structure of its outputs."""
    if len(step.output_names) == 1:
        return step.output(0)
    return {name: step.output(place) for place, name in enumerate(step.output_names)}


def _text_of(logic: Element) -> str:
    """Returns a boxed expression on one line, as FEEL would write it, and a table by its kind."""
    if logic.tag == "literalExpression":
        return feel.on_one_line(logic.text_at("text"))
    if logic.tag == "invocation":
        arguments = ", ".join(map(_text_of, logic.all("binding")))
        return f"{logic.text_at('literalExpression', 'text')}({arguments})"
    if logic.tag == "context":
        return f"{{{', '.join(map(_text_of, logic.all('contextEntry')))}}}"
    if logic.tag in ("binding", "contextEntry"):
        parts = [*map(name_of, logic.all("variable", "parameter"))]
        return ": ".join([*parts, *map(_text_of, logic.all(*BOXED_TAGS))])
    return "(no logic)" if logic.tag == "decision" else f"({logic.tag} at line {logic.line})"
