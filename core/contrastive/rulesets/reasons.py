"""The fewest values of a case that rule something out, as a `separator`."""

from typing import NamedTuple

from contrastive.ir.problem import Kind, Problem
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import TRUE, Formula, all_of, atom
from contrastive.logic.terms import formula_of
from contrastive.result import Result
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import Values
from contrastive.rulesets.permissions import has_value
from contrastive.runtime.driver import Driver


class Reason(NamedTuple):
    result: Result
    values: Values | None
    """None if the time ran out before any was found."""


def fewest_against(
    book: Rulebook, values: Values, foil: Formula, driver: Driver, share: float
) -> Reason:
    """One literal stands for each value. A number between two cuts gets an atom for that."""
    names, links = {}, []
    for name, value in values.items():
        if (cell := has_value(book, name, value)) == TRUE:
            continue
        if (literal := Literal.of(cell)) is None:
            literal = Literal(f"{name} = {value}")
            links.append(~atom(literal.atom) | cell)
        names[literal] = name
    fact, foil = formula_of([(each,) for each in names]), all_of([foil, *book.laws(), *links])
    problem = Problem(Kind.SEPARATOR, fact, foil, vocabulary=names.keys(), max_width=1)
    result = driver.solve(problem, share)
    if result.explanation is None:
        return Reason(result, None)
    kept = {names[each] for clause in result.explanation.theta for each in clause}
    return Reason(result, {name: value for name, value in values.items() if name in kept})
