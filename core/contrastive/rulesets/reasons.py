"""Finds a smallest sufficient reason: the fewest values of a case that rule out a formula.

It is posed as a `separator` problem, which asks for the fewest literals of a *fact* that contradict
a formula. Here the fact has one literal for each value.

A `Rulebook` has the variables and rules of a file, and a *case* gives each variable a value. The
formula to rule out is the *foil*. A value's *cell* has all values that the rules treat alike.

A backend does not know what ties a sum to its variables. So with sums, a search with the
arithmetic solver finds the reason. A backend that the user names confirms it, and gets the
facts of arithmetic that this takes as clauses.
"""

import time
from contextlib import suppress
from functools import partial
from typing import NamedTuple

from contrastive.checks.probe import Probe
from contrastive.errors import BackendError
from contrastive.ir.problem import Kind, Problem
from contrastive.ir.result import Status
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import TRUE, Formula, all_of, atom
from contrastive.logic.terms import formula_of
from contrastive.rules import Rulebook
from contrastive.rulesets.cases import Values, pinned, probe_of
from contrastive.rulesets.lemmas import lemmas_against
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
        reason = driver.call(partial(_by_arithmetic, book, values, foil, seconds), share)
    except TimeoutError:
        return Reason(None, is_proved=False)
    if reason.values is None or not reason.is_proved or not (driver.named or driver.crosscheck):
        return reason
    with suppress(TimeoutError):
        exceptions = all_of([foil, *(has_value(book, *pair) for pair in reason.values.items())])
        lemmas = driver.call(partial(lemmas_against, book, exceptions), share)
        second = _by_backend(book, values, foil & lemmas, driver, share)
        if second.is_proved and len(second.values or ()) != len(reason.values):
            raise BackendError("the searches for a reason disagree on its size")
    return reason


def quickest_probe(book: Rulebook, background: Formula) -> Probe:
    """Returns a solver for the book's cases that meet a formula. It may keep no lemmas."""
    if not book.sums:
        return probe_of(book, background)
    from contrastive.rulesets.arithmetic.smt import smt_probe  # Loads z3.

    return smt_probe(book, background)


def _by_arithmetic(book: Rulebook, values: Values, foil: Formula, seconds: float) -> Reason:
    """Returns the smallest reason that the arithmetic solver finds in some seconds."""
    names = list(values)
    cells = [has_value(book, name, values[name]) for name in names]
    probe = quickest_probe(book, TRUE)
    *_, (positions, is_smallest) = probe.conflicts(foil, cells, time.monotonic() + seconds)
    return Reason({names[position]: values[names[position]] for position in positions}, is_smallest)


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
