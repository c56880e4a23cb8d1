"""Finds a smallest sufficient reason: the fewest values of a case that rule out a formula.

It is posed as a `separator` problem, which asks for the fewest literals of a *fact* that contradict
a formula. Here the fact has one literal for each value.

A `Rulebook` has the variables and rules of a file, and a *case* gives each variable a value. The
formula to rule out is the *foil*. A value's *cell* has all values that the rules treat alike.
"""

from typing import NamedTuple

from contrastive.errors import BackendError
from contrastive.ir.problem import Kind, Problem
from contrastive.ir.result import Status
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import TRUE, Formula, all_of, atom
from contrastive.logic.terms import formula_of
from contrastive.result import Result
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import Values
from contrastive.rulesets.permissions import has_value
from contrastive.runtime.driver import Driver


class Reason(NamedTuple):
    """A sufficient reason, with the result that tells whether it is proved to be a smallest."""

    result: Result
    values: Values | None
    """None if the time ran out before any was found."""


def smallest_reason_against(
    book: Rulebook, values: Values, foil: Formula, driver: Driver, share: float
) -> Reason:
    """Returns the fewest of the values with which no case meets the foil.

    All of the values together must rule it out. The search may use this `share` of the driver's
    remaining time.
    """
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
        return Reason(result, None)
    needed = {variable_of[literal] for clause in result.explanation.theta for literal in clause}
    return Reason(result, {name: value for name, value in values.items() if name in needed})
