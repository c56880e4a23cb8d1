"""Turns decisions into terms, and terms into decisions.

A *term* lists the *pieces* that an expression can come to, each with the formula under which it
does (`terms.py`). A table that collects can give a list for each set of its rows. So its term has
one piece that stands for all of them, and most functions on it go straight to the rows.
"""

from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

from contrastive.errors import InputError
from contrastive.logic.formula import FALSE, TRUE, Formula, all_of, any_of
from contrastive.rules.aggregation import Aggregation, simplest
from contrastive.rules.decisions import Decision, Entry, Row, Rule
from contrastive.rules.foils import Demand
from contrastive.rules.outputs import OutputTest
from contrastive.rules.partial_results import PartialResults
from contrastive.rules.rulebook import Rulebook
from contrastive.rules.terms import COLLECTED, Piece, Term, Terms, TotalTerm, piece_of, term_of
from contrastive.variables.comparisons import TESTS, Test
from contrastive.variables.expressions import Expression, constant
from contrastive.variables.linear import Linear

MOST_BRANCHES = 10_000
"""The most combinations of pieces that the outputs of one row may have."""


def output_term(book: Rulebook, decision: Decision, place: int) -> Term:
    """Returns the term of a decision's output, which is null where it has no value."""
    book.consult(decision)
    if decision.is_list:
        return {Expression(COLLECTED, value=(decision, place)): TRUE}
    if decision.aggregation is not None:
        return _total_term(book, decision)
    values = dict.fromkeys(outcome[place] for outcome in decision.outcomes)
    pieces = [
        (piece_of(value), book.output_is(decision, place, (value,)))
        for value in values
        if value is not None
    ]
    return term_of([*pieces, (constant(None), ~any_of(formula for _, formula in pieces))])


def _total_term(book: Rulebook, decision: Decision) -> Term:
    """Returns the term of a table that aggregates."""
    values = {piece_of(value): value for (value,) in decision.outcomes if value is not None}
    is_null = ~book.output_is(decision, 0, tuple(values.values()))

    def among(pieces: Sequence[Piece]) -> Formula:
        totals = tuple(values[piece] for piece in pieces if piece in values)
        is_total = book.output_is(decision, 0, totals)
        return is_total if len(totals) == len(pieces) else is_total | is_null

    term = TotalTerm(among)
    for piece, value in values.items():
        test = OutputTest(decision, 0, (value,))
        book.output_tests[test.name] = test
        term[piece] = test.wrapped(decision.totals[value,])
    term[constant(None)] = is_null
    return term


def computed_passes(
    book: Rulebook, decision: Decision, place: int, test: Test, value: Any
) -> Formula:
    """Returns the formula that a computed output, or an entry of it, passes a test."""
    outputs = dict.fromkeys(outcome[place] for outcome in decision.outcomes)
    demand = Demand(place, test, value)
    return any_of(
        book.output_is(decision, place, (output,)) & meets(book, output, demand)
        for output in outputs
        if output is not None
    )


def meets(book: Rulebook, output: Any, demand: Demand) -> Formula:
    """Returns the formula that a constant or a sum meets a demand. The book may gain atoms."""
    if not isinstance(output, Linear):
        return TRUE if demand.is_met_by(output) else FALSE
    terms = Terms(book)
    sign = next(sign for sign, test in TESTS.items() if test is demand.test)
    return terms.truth(terms.applied(sign, {output: TRUE}, {constant(demand.value): TRUE}))


def applied_to_list(terms: Terms, operation: str, operands: Sequence[Piece]) -> Term:
    """Returns the term of an operation, one of whose operands is the list of a table."""
    first, *others = operands
    if isinstance(first, Expression) and first.operation == COLLECTED:
        decision, place = first.value
        entries = decision.entries(place)
        if operation == "list contains" and len(others) == 1:
            holds = any_of(
                condition
                & terms.truth(terms.applied("=", {piece_of(value): TRUE}, {others[0]: TRUE}))
                for value, condition in entries
            )
            return {constant(True): holds, constant(False): ~holds}
        is_order_unknown = operation in ("min", "max") and decision.is_computed
        if operation in list(Aggregation) and not others and not is_order_unknown:
            aggregation = Aggregation(operation)
            decision.require_fit(aggregation, place)
            default = [entries[-1:]] if decision.default else []
            subject = f"the {operation} of {decision.name}"
            results = aggregation.results([*decision.groups(place), *default], subject).formulas
            return term_of((piece_of(result), formula) for result, formula in results.items())
    return terms.applied(operation, *(_spelt_out({operand: TRUE}) for operand in operands))


def rows_of(rule: Rule, outputs: Sequence[Term], entries: tuple[Entry, ...] = ()) -> list[Row]:
    """Returns the rows for a rule whose outputs are terms: one for each combination of pieces."""
    outputs = list(map(_spelt_out, outputs))
    if prod(map(len, outputs)) > MOST_BRANCHES:
        raise InputError(f"the outputs have over {MOST_BRANCHES:,} combinations of values")
    rows = []
    for combination in product(*(term.items() for term in outputs)):
        outcome = tuple(_outcome_value(piece) for piece, _ in combination)
        row = Row(rule, outcome, entries)
        branch = [formula for _, formula in combination if formula is not TRUE]
        rows.append(row._replace(rule=rule._replace(body=all_of([row.condition, *branch]))))
    return rows


def decision_of_terms(
    name: str, outputs: Mapping[str, Term], rule: Rule, **fields: Any
) -> Decision:
    """Returns the decision of a literal expression, or of a context with several outputs.

    `rule` has the expression's place and text. The `fields`, such as `sources`, are `Decision`'s.
    """
    rows = rows_of(rule._replace(body=TRUE), list(outputs.values()))
    return Decision(name, tuple(outputs), rows, line=rule.line, is_expression=True, **fields)


def _outcome_value(piece: Piece) -> Any:
    """Returns a piece as an outcome holds it."""
    return piece if isinstance(piece, Linear) else simplest(piece.value)


def _spelt_out(term: Term) -> Term:
    """Returns a term with each list that a table can give as a constant of its own."""
    return term_of(
        (constant_piece, formula if condition is TRUE else formula & condition)
        for piece, formula in term.items()
        for constant_piece, condition in _lists(piece)
    )


def _lists(piece: Piece) -> Iterator[tuple[Piece, Formula]]:
    """Yields the lists that a piece stands for, each with its formula, or else the piece itself."""
    if isinstance(piece, Linear) or piece.operation != COLLECTED:
        yield piece, TRUE
        return
    decision, place = piece.value
    if decision.is_computed:
        raise InputError(
            f"the list of {decision.name} has computed entries, so it can only be given to "
            "'list contains', 'count' and 'sum'"
        )
    rows = [[(constant(value).value, condition)] for value, condition in decision.entries(place)]
    subject = f"the list of {decision.name}"
    lists = PartialResults(rows, lambda values, value: (*values, value), (), subject).formulas
    yield from ((constant(values), formula) for values, formula in lists.items())
