"""Finds the inputs that some steps read, and what the steps tell about each one's type and values.

A variable must be declared before any formula is made, but many files state no types, and none
lists the strings that its expressions compare an input with.
"""

import re
from collections.abc import Iterator

from contrastive.expressions import CONSTANT, FUNCTIONS, NAME, Expression, constant
from contrastive.variables import TESTS
from contrastive_formats.dmn.decision_table import Column
from contrastive_formats.dmn.diagram import Diagram
from contrastive_formats.dmn.inputs import Usage
from contrastive_formats.dmn.logic import Logic
from contrastive_formats.dmn.scope import NULL, input_type
from contrastive_formats.dmn.steps import (
    ExpressionStep,
    Output,
    Step,
    TableStep,
    input_path,
    needed_for,
    outputs_of,
)
from contrastive_formats.xml_files import Element

_COMPARING = (*TESTS, "list contains")
_OF_ONE_TYPE = ("+", "-", "min", "max")
"""Their operands are numbers, unless one of them is known to be a string or a date."""


def usages_of(diagram: Diagram, logic: Logic, asked: list[Element]) -> list[Usage]:
    """Returns how each input is read by the decisions that are asked about."""
    usages: dict[str, Usage] = {}
    all_steps: dict[Step, None] = {}
    for decision in asked:
        columns_by_input: dict[str, list[Column]] = {}
        for step in needed_for([logic.decisions[decision].step]):
            all_steps[step] = None
            for name, column in _reads(step):
                if name not in usages:
                    free = logic.free.by_label.get(name)
                    data_type = input_type(diagram, name) if free is None else free.data_type
                    usages[name] = Usage(name, data_type, step.line)
                columns_by_input.setdefault(name, []).extend(filter(None, [column]))
        for name, columns in columns_by_input.items():
            usages[name].columns_by_decision.append(columns)
    _Inference(usages).run(list(all_steps))
    return list(usages.values())


def _reads(step: Step) -> Iterator[tuple[str, Column | None]]:
    """Yields each input that a step reads, with the column that it heads, if any."""
    if isinstance(step, TableStep) and step.guard is None:
        for bound in step.columns:
            path = input_path(bound.subject)
            if path is not None:
                yield path, bound.column
    for expression in step.expressions:
        yield from ((name, None) for name in expression.names if isinstance(name, str))


class _Inference:
    """Fills in the `kind` and the `compared_values` of some usages."""

    def __init__(self, usages: dict[str, Usage]) -> None:
        self._usages = usages
        self._sources_by_output: dict[Output, list[Expression]] = {}
        self._kinds: dict[Expression, str | None] = {}
        """The type of the operands of each sum, as far as it is known in this round."""

    def run(self, steps: list[Step]) -> None:
        """Learns from all expressions of some steps, of which each comes after those it reads."""
        nodes = [node for step in steps for node in reversed(_operations(step.expressions))]
        if not nodes:
            return
        for step in steps:
            for place in range(len(step.output_names)):
                self._sources_by_output[Output(step, place)] = self._step_sources(step, place)
        # Guesses come last, so that what any expression says for certain goes before them.
        for may_guess in (False, False, True, True):
            self._kinds.clear()
            for node in nodes:
                self._learn(node, may_guess)

    def _step_sources(self, step: Step, place: int) -> list[Expression]:
        """Returns the `_sources` of a step's output."""
        if isinstance(step, ExpressionStep):
            return self._sources(step.expressions[place])
        assert isinstance(step, TableStep)
        if step.table.aggregation == "COUNT":
            return [constant(0)]
        results = [step.result(rule, place) for rule in step.table.rules_with_default()]
        return self._sources(*results)

    def _sources(self, *expressions: Expression) -> list[Expression]:
        """Returns the constants, inputs and operations whose value some expressions hand on."""
        sources: list[Expression] = []
        for expression in expressions:
            if expression.operation == "if":
                sources += self._sources(*expression.operands[1:])
            elif outputs_of(expression):
                for output in outputs_of(expression):
                    sources += self._sources_by_output[output]
            else:
                sources.append(expression)
        return list(dict.fromkeys(sources))

    def _learn(self, node: Expression, may_guess: bool) -> None:
        """Notes what one operation says about the inputs among its operands."""
        if node.operation in _COMPARING or node.operation in _OF_ONE_TYPE:
            sources = self._sources(*node.operands)
            kind = self._kind(sources)
            is_equality = node.operation in ("=", "!=", "list contains")
            if kind is None and may_guess and not is_equality:
                kind = "number"
            if kind != "date" or node.operation != "+":
                self._expect(sources, kind)
            if node.operation in _COMPARING:
                self._note_values(sources, is_null_test=NULL in node.operands)
            return
        argument_kind, _ = _signature(node.operation)
        is_condition = node.operation == "if"
        has_one_kind = not is_condition and node.operation != "substring"
        operands = node.operands if has_one_kind else node.operands[:1]
        if node.operation not in ("string", "date", "count"):
            self._expect(self._sources(*operands), "boolean" if is_condition else argument_kind)
        if is_condition:
            branches = self._sources(node)
            self._expect(branches, self._kind(branches))

    def _kind(self, sources: list[Expression]) -> str | None:
        """Returns the type of the first of these whose type is known."""
        for source in sources:
            kind = self._source_kind(source)
            if kind not in (None, "null"):
                return kind
        return None

    def _source_kind(self, source: Expression) -> str | None:
        if source.operation == CONSTANT:
            return source.kind
        if source.operation == NAME:
            usage = self._usages[source.value]
            stated = [column.data_type.kind for column in usage.columns]
            return next(filter(None, [usage.data_type.kind, usage.kind, *stated]), None)
        if source.operation in _COMPARING:
            return "boolean"
        if source.operation in _OF_ONE_TYPE:
            if source not in self._kinds:
                self._kinds[source] = self._kind(self._sources(*source.operands))
            # The difference of two dates is a number, and a date less some days is a date.
            is_open = source.operation == "-" and self._kinds[source] == "date"
            return None if is_open else self._kinds[source]
        return _signature(source.operation)[1]

    def _expect(self, sources: list[Expression], kind: str | None) -> None:
        """Gives this type to the inputs that have none yet."""
        for path in filter(None, map(input_path, sources)):
            self._usages[path].kind = self._usages[path].kind or kind

    def _note_values(self, sources: list[Expression], is_null_test: bool) -> None:
        """Makes the strings on one side of a comparison known to the inputs on the other."""
        values = [source.value for source in sources if source.kind == "string"]
        if is_null_test:
            values.append(None)
        for path in filter(None, map(input_path, sources)):
            self._usages[path].compared_values |= dict.fromkeys(values)


def _signature(operation: str) -> tuple[str, str]:
    """Returns the types of the first operand and of the result, in an operation's usual form."""
    if operation in ("and", "or"):
        return "boolean", "boolean"
    if operation not in FUNCTIONS:
        return "number", "number"
    function = FUNCTIONS[operation][0]
    return re.findall(r"\w+", function.parameters)[0], function.result


def _operations(expressions: list[Expression]) -> list[Expression]:
    """Returns the nodes of some expressions that are no leaves, each before its operands."""
    nodes = [expression for expression in expressions if expression.operands]
    for node in nodes:  # The list grows as it is walked.
        nodes += [operand for operand in node.operands if operand.operands]
    return nodes
