"""Works out the *computed* variables of a case: the arithmetic that is not linear."""

from collections.abc import Mapping
from datetime import date
from typing import Any

from contrastive.errors import InputError
from contrastive.logic.formula import Assignment
from contrastive.rules import Rulebook
from contrastive.variables.functions import DivisionByZeroError, value_text
from contrastive.variables.quotients import plain_number


def computed_values(book: Rulebook, values: Mapping[str, Any]) -> dict[str, Any]:
    """Returns the value of each computed variable whose inputs all have one.

    Raises InputError, with the place and the inputs, if an expression has no value for them.
    """
    return {
        name: _computed_value(book, name, values)
        for name, expression in book.computed.items()
        if all(input_name in values for input_name in expression.names)
    }


def _computed_value(book: Rulebook, name: str, values: Mapping[str, Any]) -> Any:
    """Returns the value of one computed variable.

    Where it is null, it is false or 0. No rule then reads it, since its term tests for that case.
    """
    expression = book.computed[name]
    try:
        value = expression.at(values)
    except InputError as error:
        is_null = isinstance(error, DivisionByZeroError) and error.divisor is not None
        if not is_null:
            inputs = [f"{key} = {value_text(values[key])}" for key in expression.names]
            raise InputError(
                f"{book.computed_places[name]}: in {name}, {error} (with {', '.join(inputs)})"
            ) from None
        value = None
    if name in book.flags:
        return value is True
    if value is None:
        return 0
    return value.toordinal() if isinstance(value, date) else plain_number(value)


def division_notes(book: Rulebook, case_atoms: Assignment) -> list[str]:
    """Returns a note for each division by zero in the case that has these true atoms."""
    notes = [
        f"{division.place}: {division.text} is a division by zero in this case, so it is null"
        for division in book.divisions
        if division.is_by_zero.value(case_atoms)
    ]
    return list(dict.fromkeys(notes))
