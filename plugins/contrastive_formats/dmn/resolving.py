"""Turns FEEL text into a value whose names are resolved, and whose operations are the core's.

Ranges, `in` and unary tests become comparisons, and functions of a list become operations on its
items. What is left, such as a loop or an unknown function, raises UncomputableError.
"""

import re
from collections.abc import Callable, Sequence

from contrastive import InputError
from contrastive.expressions import CONSTANT, FUNCTIONS, NAME, Expression, constant, named
from contrastive.variables import TESTS
from contrastive_formats.dmn import feel, names
from contrastive_formats.dmn.data_types import VARIABLE_KINDS
from contrastive_formats.dmn.feel import Form
from contrastive_formats.dmn.free_inputs import FreeInputs
from contrastive_formats.dmn.scope import (
    NULL,
    Function,
    Scope,
    UncomputableError,
    Value,
    input_type,
)
from contrastive_formats.dmn.steps import input_path, is_collected, is_list_output, outputs_of

TRUE, FALSE = constant(True), constant(False)
_SIGNS = {TESTS[sign]: sign for sign in ("<", "<=", "=", "!=", ">=", ">")}
_DAYS = re.compile(r"(-?)P([0-9]{1,9})D")
_LIST_FUNCTIONS = ("sum", "mean", "min", "max", "count", "all", "any")

Call = Callable[[Function, dict[str, Value], Scope], Value]
"""Evaluates a function of the file, given its arguments by name."""


class Resolver:
    """Resolves FEEL. What adds steps, such as a call of a knowledge model, is left to its owner."""

    def __init__(self, call: Call, keep: Callable[[Value, Scope], Value], free: FreeInputs) -> None:
        self._free = free
        self._call = call
        self._keep = keep
        """Gives a value a step of its own, so that each use of it does not repeat it."""

    def value(self, text: str, scope: Scope, is_entry: bool = False) -> Value:
        """Returns the value of an expression, which with `is_entry` is a table's output entry."""
        text = feel.on_one_line(text)
        path = names.path_of(text, scope.names_for(text))
        if path is not None:
            if is_entry:
                refuse_unquoted_text(named(path), scope)
            return scope.value(path)
        return self._value(_parse(text, "expression", scope), scope)

    def condition(
        self, text: str, subject: Value, scope: Scope, placeholders: Sequence[str]
    ) -> Expression:
        """Returns the condition that a value passes a cell, which may call it by `placeholders`."""
        tests = _parse(feel.on_one_line(text), "tests", scope)
        scope = scope.with_values(dict.fromkeys(placeholders, subject))
        first, *others = tests.operands
        if not others and first.operation == Form.CALL and first.value == "not":
            passes = self._passes(
                subject, Expression(Form.TESTS, first.operands), scope, placeholders
            )
            return Expression("not", (passes,))
        return self._passes(subject, tests, scope, placeholders)

    def _value(self, node: Expression, scope: Scope) -> Value:
        """Returns the value of a node of the syntax tree."""
        match node.operation:
            case operation if operation == CONSTANT:
                return node
            case operation if operation == NAME:
                return scope.value(node.value)
            case Form.FIELD:
                return scope.field(self._value(node.operands[0], scope), node.value)
            case Form.LIST:
                return [self._value(item, scope) for item in node.operands]
            case Form.CONTEXT:
                return self._context(node, scope)
            case Form.CALL:
                return self._called(node, scope)
            case Form.IN:
                return self._membership(node, scope)
            case Form.RANGE | Form.TESTS | Form.ENTRY | Form.UNCOMPUTABLE:
                raise UncomputableError
            case "if":
                condition, if_true, otherwise = node.operands
                return chosen(
                    single(self._keep(self._value(condition, scope), scope), scope),
                    lambda branch: self._value(if_true, branch),
                    lambda branch: self._value(otherwise, branch),
                    scope,
                )
        operands = [self._single(operand, scope) for operand in node.operands]
        return Expression(node.operation, tuple(operands))

    def _membership(self, node: Expression, scope: Scope) -> Expression:
        """Returns the condition `value in tests`, in whose tests `?` stands for the value."""
        left, tests = node.operands
        subject = self._keep(self._value(left, scope), scope)
        scope = scope.with_values({"?": subject})
        if tests.operation == NAME:
            path = input_path(scope.value(tests.value))
            if path is not None and input_type(scope.diagram, path).kind is None:
                raise UncomputableError  # As in `"vip" in tags`, the input is a list.
        return self._passes(subject, tests, scope, ["?"], is_cell=False)

    def _single(self, node: Expression, scope: Scope) -> Expression:
        return single(self._value(node, scope), scope)

    def _context(self, node: Expression, scope: Scope) -> Value:
        """Returns the structure `{a: 1, b: a + 1}`, in which an entry sees those before it."""
        entries: dict[str, Value] = {}
        for entry in node.operands:
            entry_scope = scope.with_values(entries).within(entry.value)
            value = self._value(entry.operands[0], entry_scope)
            entries[entry.value] = self._keep(value, entry_scope)
        return entries

    def _passes(
        self,
        subject: Value,
        test: Expression,
        scope: Scope,
        placeholders: Sequence[str],
        is_cell: bool = True,
    ) -> Expression:
        """Returns the condition that a value passes a unary test, or any of a list of tests.

        A test that names one of the `placeholders` is a condition by itself.
        """
        if test.operation in (Form.TESTS, Form.LIST):
            return _any(
                [
                    self._passes(subject, part, scope, placeholders, is_cell)
                    for part in test.operands
                ]
            )
        if test.operation == Form.RANGE:
            comparisons = [
                Expression(sign, (single(subject, scope), self._single(end, scope)))
                for sign, end in zip(test.value, test.operands, strict=True)
            ]
            return _all(comparisons)
        if _has_placeholder(test, placeholders):
            return self._single(test, scope)
        if is_cell:
            refuse_unquoted_text(test, scope)
        allowed = self._value(test, scope)
        if self._free.is_untyped(allowed) or is_list_output(allowed):
            raise UncomputableError  # To test for equality would misread a list.
        return _is_among(subject, allowed, scope)

    def _called(self, node: Expression, scope: Scope) -> Value:
        """Returns the value of a call of one of the file's functions, or of a built-in one."""
        by_position, by_name = [], {}
        for argument in node.operands:
            if argument.operation == Form.ENTRY:
                by_name[argument.value] = self._value(argument.operands[0], scope)
            else:
                by_position.append(self._value(argument, scope))
        function = scope.function(node.value)
        if function is not None:
            arguments = _arguments_by_name(function, by_position, by_name)
            return self._call(function, arguments, scope.within(node.value))
        if by_name or not by_position:
            raise UncomputableError
        return _built_in(node.value, by_position, scope)


def _has_placeholder(test: Expression, placeholders: Sequence[str]) -> bool:
    """Whether a test names the value that it tests."""
    return any(name.partition(".")[0] in placeholders for name in test.names)


def _arguments_by_name(
    function: Function, by_position: list[Value], by_name: dict[str, Value]
) -> dict[str, Value]:
    """Returns a call's arguments. Raises InputError unless all are named, or all are there."""
    if by_name and not by_position:
        return by_name
    parameters = function.parameters
    if not function.is_computable:
        raise UncomputableError
    if by_name or len(by_position) != len(parameters):
        raise InputError(f"{function.name!r} takes the arguments ({', '.join(parameters)})")
    return dict(zip(parameters, by_position, strict=True))


def _parse(text: str, start: str, scope: Scope) -> Expression:
    """Returns the syntax tree of a text, by the rule `start` of the grammar."""
    from contrastive_formats.dmn.parsing import parse  # A plain table does not wait for lark.

    try:
        return parse(names.with_backticks(text, scope.names_for(text)), start)
    except feel.NotFeelError as error:
        raise feel.NotFeelError(f"{text!r} is not FEEL: {error}") from None


def refuse_unquoted_text(entry: Expression, scope: Scope) -> None:
    """Raises InputError for a table's entry that is only a name, and one that the file lacks.

    Camunda's files declare no inputs, so there any name may be one.
    """
    diagram = scope.diagram
    if entry.operation != NAME or diagram.is_camunda or entry.value in diagram.column_heads:
        return
    if not {entry.value, entry.value.partition(".")[0]} & scope.declared_names:
        raise InputError(f"{entry.value!r} is no value and no known name; a text goes in quotes")


def single(value: Value, scope: Scope) -> Expression:
    """Returns a value if it is one number, string, truth value or date, or else raises."""
    if not isinstance(value, Expression):
        raise UncomputableError
    path = input_path(value)
    if path is not None and input_type(scope.diagram, path).kind not in VARIABLE_KINDS:
        raise UncomputableError
    if is_collected(value):
        raise UncomputableError
    return value


def chosen(
    condition: Expression,
    if_true: Callable[[Scope], Value],
    otherwise: Callable[[Scope], Value],
    scope: Scope,
) -> Value:
    """Returns the value of an `if`, given how to evaluate each branch in a scope."""
    fails = Expression("if", (condition, FALSE, TRUE))  # Null takes the second branch too.
    branches = if_true(scope.where(condition)), otherwise(scope.where(fails))
    return _either(condition, *branches, scope)


def _either(condition: Expression, first: Value, second: Value, scope: Scope) -> Value:
    """Returns one of two values by a condition. Structures are chosen field by field."""
    structures = [value for value in (first, second) if isinstance(value, dict)]
    if not structures:
        return Expression("if", (condition, single(first, scope), single(second, scope)))

    def part(value: Value, key: str) -> Value:
        return value.get(key, NULL) if isinstance(value, dict) else scope.field(value, key)

    keys = dict.fromkeys(key for structure in structures for key in structure)
    return {key: _either(condition, part(first, key), part(second, key), scope) for key in keys}


def simple_condition(subject: Expression, cell: feel.Cell) -> Expression:
    """Returns the condition that a value passes a cell of simple tests."""
    options = [
        _all([Expression(_SIGNS[test], (subject, constant(value))) for test, value in option])
        for option in cell.options
    ]
    return Expression("not", (_any(options),)) if cell.is_negated else _any(options)


def _built_in(name: str, arguments: list[Value], scope: Scope) -> Expression:
    """Returns the value of one of FEEL's own functions."""
    first = arguments[0]
    is_list = isinstance(first, list) or is_collected(first)
    if name == "list contains" and is_list and len(arguments) == 2:
        return _is_among(arguments[1], first, scope)
    if name in _LIST_FUNCTIONS:
        return _of_list(name, first if len(arguments) == 1 else arguments, scope)
    if name == "list contains":
        raise UncomputableError
    operands = tuple(single(argument, scope) for argument in arguments)
    if name in ("date", "duration") and [operand.kind for operand in operands] == ["string"]:
        return _temporal(name, operands[0].value)
    if name in FUNCTIONS:
        return Expression(name, operands)
    raise UncomputableError


def _temporal(name: str, text: str) -> Expression:
    """Returns the date that a text spells, or its duration as a number of whole days."""
    if name == "date" and ":" not in text:
        return constant(feel.date_of(text))
    days = _DAYS.fullmatch(text)
    if days is None:
        raise UncomputableError
    return constant(int(days[1] + days[2]))


def _of_list(name: str, items: Value, scope: Scope) -> Expression:
    """Returns the value of a function of a list that is written out, or that a table collects."""
    if isinstance(items, list):
        return _of_items(name, [single(item, scope) for item in items])
    if name == "count" and isinstance(items, dict):
        tables = {step for part in items.values() for step, _ in outputs_of(part)}
        if len(tables) == 1 and all(map(is_collected, items.values())):
            items = next(iter(items.values()))  # Each output of a table has as many entries.
    if isinstance(items, Expression) and is_collected(items) and name not in ("all", "any"):
        return Expression(name, (items,))
    raise UncomputableError


def _of_items(name: str, items: list[Expression]) -> Expression:
    """Returns the value of a function of a list, such as `sum`."""
    if name == "count":
        return constant(len(items))
    if name in ("all", "any"):
        return _all(items) if name == "all" else _any(items)
    if len(items) < 2:
        return items[0] if items else NULL
    if name in ("min", "max"):
        return Expression(name, tuple(items))
    total = _sum(items)
    return total if name == "sum" else Expression("/", (total, constant(len(items))))


def _sum(items: list[Expression]) -> Expression:
    """Returns the sum of some items, as a tree that stays shallow for a long list."""
    if len(items) == 1:
        return items[0]
    middle = len(items) // 2
    return Expression("+", (_sum(items[:middle]), _sum(items[middle:])))


def _is_among(subject: Value, allowed: Value, scope: Scope) -> Expression:
    """Returns the condition that a value is in a list, or equals a single value."""
    if isinstance(allowed, Expression) and is_collected(allowed):
        return Expression("list contains", (allowed, single(subject, scope)))
    items = allowed if isinstance(allowed, list) else [allowed]
    return _any([Expression("=", (single(subject, scope), single(item, scope))) for item in items])


def _any(conditions: list[Expression]) -> Expression:
    if len(conditions) < 2:
        return conditions[0] if conditions else FALSE
    return Expression("or", tuple(conditions))


def _all(conditions: list[Expression]) -> Expression:
    if len(conditions) < 2:
        return conditions[0] if conditions else TRUE
    return Expression("and", tuple(conditions))
