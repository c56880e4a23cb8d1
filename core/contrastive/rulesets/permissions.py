"""Limits as a formula over the atoms of the changed case."""

import math
import operator
from collections.abc import Iterator

from contrastive.errors import InputError
from contrastive.logic.formula import Formula, all_of, any_of, atom
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import Values
from contrastive.variables import ANYWHERE, Ends, Limits, as_list, ends_of, shifted


def permitted(book: Rulebook, values: Values, limits: Limits) -> Iterator[Formula]:
    """It cuts the book's variables at the limits."""
    if not isinstance(limits, Limits):
        raise InputError(f"expected limits such as Limits(frozen=['age']), not {limits!r}")

    def within(name: str, ends: Ends) -> Formula:
        variable = book.variable(name)
        if not all(isinstance(each, int | float) for each in variable.categories or ()):
            raise InputError(f"{name!r} has categories, not an order; list the permitted ones")
        if variable.is_flag:
            return any_of(
                unchanged(book, name, x) for x in (False, True) if ends[0] <= x <= ends[1]
            )
        return book.compared(name, operator.ge, ends[0]) & book.compared(name, operator.le, ends[1])

    def value_of(name: str) -> float:
        within(name, ANYWHERE)
        if name not in values:
            raise InputError(f"a limit speaks of moving {name!r}, which the case does not set")
        return values[name]  # type: ignore[no-any-return]

    yield from (
        within(x, ends_of(f"the range of {x!r}", ends)) for x, ends in limits.ranges.items()
    )
    yield from (within(name, (value_of(name), math.inf)) for name in as_list(limits.rise_only))
    yield from (within(name, (-math.inf, value_of(name))) for name in as_list(limits.fall_only))
    for name, ends in limits.move_by.items():
        yield within(name, shifted(ends_of(f"move_by of {name!r}", ends, True), value_of(name)))
    for name, given in limits.move_within.items():
        if (variable := book.variable(name)).categories is None:
            ends = ends_of(f"move_within of {name!r}", given)
            yield within(name, ends) | within(name, (value_of(name), value_of(name)))
        else:
            own = [*map(variable.read, as_list(given)), *([values[name]] if name in values else [])]
            yield any_of(unchanged(book, name, each) for each in own)
    for name, categories in limits.categories.items():
        if (variable := book.variable(name)).categories is None:
            raise InputError(f"{name!r} holds numbers, not categories; give it a range")
        yield any_of(unchanged(book, name, variable.read(each)) for each in as_list(categories))
    for text in as_list(limits.rules):
        try:
            yield book.parse(text, adds_flags=False)
        except InputError as error:
            raise InputError(f"the rule {text!r}: {error}") from None
    frozen = {book.variable(name).name for name in as_list(limits.frozen)}
    if limits.only is not None:
        frozen |= set(book.names) - {book.variable(name).name for name in as_list(limits.only)}
    yield all_of(unchanged(book, name, values[name]) for name in values if name in frozen)


def unchanged(book: Rulebook, name: str, value: object) -> Formula:
    """That a variable is in the cell of this value."""
    if name in book.axes:
        return book.axes[name].cell(value)  # type: ignore[arg-type]
    return atom(name) if value else ~atom(name)
