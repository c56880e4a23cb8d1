"""Finds a smallest sufficient reason: the fewest values of a case that rule out a formula.

It is posed as a `separator` problem, which asks for the fewest literals of a *fact* that contradict
a formula. Here the fact has one literal for each value.

A `Rulebook` has the variables and rules of a file, and a *case* gives each variable a value. The
formula to rule out is the *foil*. A value's *cell* has all values that the rules treat alike.

A backend does not know what ties a sum to its variables. So with sums, a search with the
arithmetic solver finds the reason. A backend that the user names confirms it, and gets the
conflicts of that search as clauses.
"""

import time
from functools import partial
from typing import NamedTuple

from contrastive.errors import BackendError
from contrastive.ir.problem import Kind, Problem
from contrastive.ir.result import Status
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import TRUE, Formula, all_of, atom
from contrastive.logic.terms import formula_of
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import Values, pinned, probe_of
from contrastive.rulesets.permissions import has_value
from contrastive.runtime.driver import Driver


class Reason(NamedTuple):
    """A sufficient reason, and whether it is proved to be a smallest."""

    values: Values | None
    """None if the time ran out before any was found."""
    is_proved: bool


def smallest_reason_against(
    book: Rulebook, values: Values, foil: Formula, driver: Driver, share: float
) -> Reason:
    """Returns the fewest of the values with which no case meets the foil.

    All of the values together must rule it out. The search may use this `share` of the driver's
    remaining time.
    """
    if not book.sums:
        return _by_backend(book, values, foil, driver, share)
    book = pinned(book, values)
    seconds = (driver.deadline - time.monotonic()) * share / 2
    try:
        search = partial(_with_arithmetic, book, values, foil, seconds)
        names, is_smallest, lemmas = driver.call(search, share)
    except TimeoutError:
        return Reason(None, is_proved=False)
    if is_smallest and (driver.named or driver.crosscheck):
        second = _by_backend(book, values, foil & book.packed([lemmas]), driver, share)
        if second.is_proved and len(second.values or ()) != len(names):
            raise BackendError("the searches for a reason disagree on its size")
    return Reason({name: values[name] for name in names}, is_smallest)


def _with_arithmetic(
    book: Rulebook, values: Values, foil: Formula, seconds: float
) -> tuple[list[str], bool, Formula]:
    """Returns a reason's variables, whether no fewer do, and the conflicts that prove it."""
    names = list(values)
    cells = [has_value(book, name, values[name]) for name in names]
    probe = probe_of(book)
    *_, (positions, is_smallest) = probe.conflicts(foil, cells, time.monotonic() + seconds)
    return [names[position] for position in positions], is_smallest, formula_of(probe.lemmas)


def _by_backend(
    book: Rulebook, values: Values, foil: Formula, driver: Driver, share: float
) -> Reason:
    """Returns the fewest values whose cells contradict the foil, by a `separator` problem."""
    variable_of: dict[Literal, str] = {}
    definitions = []
    for name, value in values.items():
        cell = has_value(book, name, value)
        if cell == TRUE:
            continue
        literal = Literal.of(cell)
        if literal is None:
            # A number between two cuts takes two literals. A new atom makes it count once.
            literal = Literal(f"{name} = {value}")
            definitions.append(~atom(literal.atom) | cell)
        variable_of[literal] = name
    problem = Problem(
        Kind.SEPARATOR,
        fact=formula_of([(literal,) for literal in variable_of]),
        foil=all_of([foil, *book.laws(), *definitions]),
        vocabulary=variable_of.keys(),
        max_width=1,
    )
    result = driver.solve(problem, share)
    if result.status is Status.UNSOLVABLE:
        raise BackendError("the search finds no reason, although all values together are one")
    if result.explanation is None:
        return Reason(None, is_proved=False)
    needed = {variable_of[literal] for clause in result.explanation.theta for literal in clause}
    return Reason({name: value for name, value in values.items() if name in needed}, result.proved)
