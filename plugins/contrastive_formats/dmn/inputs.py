"""Declares a DMN file's inputs as variables, from their types and the columns that test them.

A file may list the values of an input, in its type or over a column. A list is *binding* if every
case must satisfy it, so that it narrows the variable itself.

A *flag* is a Boolean variable.
"""

import math
import operator
from typing import NamedTuple

from contrastive import Formula, InputError, all_of, any_of
from contrastive.rules import Rulebook
from contrastive.textfiles import at_line
from contrastive.variables import OTHER, Variable
from contrastive_formats.dmn import feel
from contrastive_formats.dmn.decision_table import Column, UnaryTests, read_value_lists
from contrastive_formats.dmn.diagram import Diagram
from contrastive_formats.dmn.scope import Input


class Usage(NamedTuple):
    """How the decisions that are asked about read one input."""

    source: Input
    """The input's name and type."""
    columns_by_decision: list[list[Column]]
    """For each decision that depends on the input, the columns that read it there or upstream."""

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
    name, data_type = usage.source
    binding = read_value_lists(diagram, data_type.allowed_values)
    for column in usage.columns:
        for tests in column.input_values:
            is_new = all(tests.cell != other.cell for other in binding)
            if is_new and _binds_every_decision(tests, usage):
                binding.append(tests)
    all_tests = list(binding)
    for column in usage.columns:
        all_tests += [*column.input_values, *column.suggested_values, *column.entries.values()]
    kind = _kind(diagram, usage, all_tests)
    refuse_other_kinds(diagram, name, {kind}, all_tests)
    for tests in all_tests:
        if any(value == OTHER for _, value in tests.cell.comparisons):
            raise InputError(
                f'{diagram.path}:{tests.line}: the string "{OTHER}" is reserved for the values '
                "that no rule names; rename it"
            )
    variable = _variable(usage, kind, [tests.cell for tests in binding], all_tests)
    with at_line(diagram.path, usage.columns[0].element.line):
        book.declare(variable, usage.columns[0].element.line)
    if variable.categories is None or variable.is_open or variable.is_flag:
        for tests in binding:
            text = feel.condition_text(name, tests.text)
            book.add(condition(book, name, tests.cell), tests.line, text, is_structural=True)


def condition(book: Rulebook, name: str, cell: feel.Cell) -> Formula:
    """Returns the formula that an input passes a cell. A value that it cannot have never does."""
    formula = any_of(
        all_of(book.compared(name, test, value) for test, value in option)
        for option in cell.options
    )
    return ~formula if cell.is_negated else formula


def refuse_other_kinds(
    diagram: Diagram, name: str, kinds: set[str], all_tests: list[UnaryTests]
) -> None:
    """Raises InputError for a test on a type that is not in `kinds`, such as `"1"` on a number."""
    for tests in all_tests:
        for _, value in tests.cell.comparisons:
            if feel.kind_of(value) not in kinds:
                raise InputError(
                    f"{diagram.path}:{tests.line}: {name!r} is a {' or a '.join(sorted(kinds))}, "
                    f"but {tests.text} compares it with a {feel.kind_of(value)}"
                )


def _binds_every_decision(tests: UnaryTests, usage: Usage) -> bool:
    """Whether each decision that reads the input has a column with these input values."""
    return all(
        any(tests.cell == other.cell for column in columns for other in column.input_values)
        for columns in usage.columns_by_decision
    )


def _kind(diagram: Diagram, usage: Usage, all_tests: list[UnaryTests]) -> str:
    """Returns the input's type: "number", "string" or "boolean"."""
    stated = [column.data_type.kind for column in usage.columns]
    tested = [feel.kind_of(value) for tests in all_tests for _, value in tests.cell.comparisons]
    # Camunda converts a value to its column's type. For Drools that type is a mere annotation.
    by_precedence = [*stated, *tested] if diagram.is_camunda else [*tested, *stated]
    return usage.source.data_type.kind or next(filter(None, by_precedence), "string")


def _variable(
    usage: Usage, kind: str, binding: list[feel.Cell], all_tests: list[UnaryTests]
) -> Variable:
    """Returns a flag, an enumeration or a number, within the `binding` lists of values."""
    name, data_type = usage.source
    if kind == "boolean":
        return Variable.flag(name)
    enumerations = [cell for cell in binding if cell.listed_values]
    if enumerations:
        shortest = min(enumerations, key=lambda cell: len(cell.options))
        others = [cell for cell in binding if cell is not shortest]
        values = [
            value for value in shortest.listed_values if all(cell.passes(value) for cell in others)
        ]
        return Variable(name, tuple(values), is_exact=kind == "string")
    if kind != "number":
        named = dict.fromkeys(value for tests in all_tests for _, value in tests.cell.comparisons)
        return Variable(name, (*named, OTHER), is_exact=True)
    is_integer = data_type.is_integer or all(
        any(column.data_type.is_integer for column in columns)
        for columns in usage.columns_by_decision
    )
    return Variable(name, None, is_integer, *_bounds(binding))


def _bounds(binding: list[feel.Cell]) -> tuple[float, float]:
    """Returns the lowest and the highest number that the ranges among these lists allow."""
    low, high = -math.inf, math.inf
    for cell in binding:
        if len(cell.options) > 1 or cell.is_negated:
            continue
        for test, value in cell.comparisons:
            if test in (operator.ge, operator.gt):
                low = max(low, value)
            elif test in (operator.le, operator.lt):
                high = min(high, value)
    return low, high
