"""Declares a DMN file's inputs as variables, from their types and the columns that test them.

A file may list the values of an input, in its type or over a column. A list is *binding* if every
case must satisfy it, so that it narrows the variable itself.

A *flag* is a Boolean variable.
"""

import math
import operator
from dataclasses import dataclass, field, replace
from datetime import date
from typing import Any

from contrastive import Formula, InputError, all_of, any_of
from contrastive.expressions import kind_of
from contrastive.rules import Rulebook
from contrastive.textfiles import at_line
from contrastive.variables import OTHER, Day, Variable
from contrastive_formats.dmn import feel
from contrastive_formats.dmn.data_types import DataType
from contrastive_formats.dmn.decision_table import Column, SimpleTests, read_value_lists
from contrastive_formats.dmn.diagram import Diagram


@dataclass
class Usage:
    """How the decisions that are asked about read one input."""

    name: str
    data_type: DataType
    """The type of the input data or of its field, which binds every table."""
    line: int
    """Where it is first read."""
    columns_by_decision: list[list[Column]] = field(default_factory=list)
    """For each decision that depends on the input, the columns that it heads there or upstream."""
    kind: str | None = None
    """The type that expressions take it to have."""
    compared_values: dict[Any, None] = field(default_factory=dict)
    """The strings that expressions compare it with, and None if they test it for null."""

    @property
    def columns(self) -> list[Column]:
        """The columns that read the input, each once."""
        by_element = {
            column.element: column for columns in self.columns_by_decision for column in columns
        }
        return list(by_element.values())


def declare(book: Rulebook, diagram: Diagram, usage: Usage) -> None:
    """Declares an input, with the lists of values that bind it in the whole rulebook.

    Those are its type's allowed values, and the input values without which none of the decisions
    has an outcome. Other input values bind only their own tables.
    """
    name, data_type = usage.name, usage.data_type
    binding = read_value_lists(diagram, data_type.allowed_values)
    for column in usage.columns:
        for tests in column.input_values:
            is_new = all(tests.cell != other.cell for other in binding)
            if is_new and _binds_every_decision(tests, usage):
                binding.append(tests)
    all_tests = list(binding)
    for column in usage.columns:
        all_tests += [*column.input_values, *column.suggested_values, *column.simple_entries]
    kind = _kind(diagram, usage, all_tests)
    refuse_other_kinds(diagram, name, {kind}, all_tests)
    for tests in all_tests:
        if any(value == OTHER for _, value in tests.cell.comparisons):
            raise InputError(
                f'{diagram.path}:{tests.line}: the string "{OTHER}" is reserved for the values '
                "that no rule names; rename it"
            )
    variable = _variable(usage, kind, [tests.cell for tests in binding], all_tests)
    places = dict.fromkeys(f"{diagram.path}:{tests.line}" for tests in binding)
    variable = replace(variable, bounds_place=" and ".join(places))
    if _is_tested_for_null(usage):
        variable = variable.or_null()
    line = usage.columns[0].element.line if usage.columns else usage.line
    with at_line(diagram.path, line):
        book.declare(variable, line)
    if kind == "boolean" or variable.categories is None or variable.is_open:
        for tests in binding:
            text = feel.condition_text(name, tests.text)
            book.add(allows(book, name, tests.cell), tests.line, text, is_structural=True)


def condition(book: Rulebook, name: str, cell: feel.Cell) -> Formula:
    """Returns the formula that an input passes a cell. A value that it cannot have never does."""
    formula = any_of(
        all_of(book.compared(name, test, value) for test, value in option)
        for option in cell.options
    )
    if not cell.is_negated:
        return formula
    if book.variable(name).is_nullable and not cell.passes(None):
        return ~formula & book.compared(name, operator.ne, None)
    return ~formula


def allows(book: Rulebook, name: str, cell: feel.Cell) -> Formula:
    """Returns the formula that an input is in a list of values. Null belongs to every type."""
    is_listed = condition(book, name, cell)
    if book.variable(name).is_nullable:
        return is_listed | book.compared(name, operator.eq, None)
    return is_listed


def _is_tested_for_null(usage: Usage) -> bool:
    """Whether an expression or a table's entry compares the input with null."""
    entries = [tests for column in usage.columns for tests in column.simple_entries]
    values = [value for tests in entries for _, value in tests.cell.comparisons]
    return None in usage.compared_values or None in values


def _literals(all_tests: list[SimpleTests]) -> list[Any]:
    """Returns the values other than null that some tests name."""
    values = [value for tests in all_tests for _, value in tests.cell.comparisons]
    return [value for value in values if value is not None]


def refuse_other_kinds(
    diagram: Diagram, name: str, kinds: set[str], all_tests: list[SimpleTests]
) -> None:
    """Raises InputError for a test on a type that is not in `kinds`, such as `"1"` on a number."""
    for tests in all_tests:
        for _, value in tests.cell.comparisons:
            if value is not None and kind_of(value) not in kinds:
                raise InputError(
                    f"{diagram.path}:{tests.line}: {name!r} is a {' or a '.join(sorted(kinds))}, "
                    f"but {tests.text} compares it with a {kind_of(value)}"
                )


def _binds_every_decision(tests: SimpleTests, usage: Usage) -> bool:
    """Whether each decision that reads the input has a column with these input values."""
    return all(
        any(tests.cell == other.cell for column in columns for other in column.input_values)
        for columns in usage.columns_by_decision
    )


def _kind(diagram: Diagram, usage: Usage, all_tests: list[SimpleTests]) -> str:
    """Returns the input's type: "number", "string", "boolean" or "date"."""
    stated = [column.data_type.kind for column in usage.columns]
    tested = [*map(kind_of, _literals(all_tests)), usage.kind]
    # Camunda converts a value to its column's type. For Drools that type is a mere annotation.
    by_precedence = [*stated, *tested] if diagram.is_camunda else [*tested, *stated]
    return usage.data_type.kind or next(filter(None, by_precedence), "string")


def _variable(
    usage: Usage, kind: str, binding: list[feel.Cell], all_tests: list[SimpleTests]
) -> Variable:
    """Returns a flag, a date, an enumeration or a number, within the `binding` lists of values."""
    name, data_type = usage.name, usage.data_type
    if kind == "boolean":
        return Variable.flag(name)
    if kind == "date":
        first_day, last_day = _bounds(binding, date.min, date.max)
        return Variable.date(name, Day.of(first_day), Day.of(last_day))
    enumerations = [cell for cell in binding if cell.listed_values]
    if enumerations:
        shortest = min(enumerations, key=lambda cell: len(cell.options))
        others = [cell for cell in binding if cell is not shortest]
        values = [
            value
            for value in shortest.listed_values
            if value is not None and all(cell.passes(value) for cell in others)
        ]
        return Variable(name, tuple(values), is_exact=kind == "string")
    if kind != "number":
        compared = [value for value in usage.compared_values if value is not None]
        named = dict.fromkeys([*_literals(all_tests), *compared])
        return Variable(name, (*named, OTHER), is_exact=True)
    is_integer = data_type.is_integer or all(
        any(column.data_type.is_integer for column in columns)
        for columns in usage.columns_by_decision
    )
    return Variable(name, None, is_integer, *_bounds(binding, -math.inf, math.inf))


def _bounds(binding: list[feel.Cell], low: Any, high: Any) -> tuple[Any, Any]:
    """Returns the lowest and the highest value that the ranges among these lists allow."""
    for cell in binding:
        options = [option for option in cell.options if option != ((operator.eq, None),)]
        if len(options) != 1 or cell.is_negated:
            continue
        for test, value in options[0]:
            if test in (operator.ge, operator.gt):
                low = max(low, value)
            elif test in (operator.le, operator.lt):
                high = min(high, value)
    return low, high
