"""Turns terms (`pieces.py`) into the outputs of decisions, and tests such outputs."""

from collections.abc import Mapping, Sequence
from itertools import product
from math import prod
from typing import Any

from contrastive.errors import InputError
from contrastive.logic.formula import FALSE, TRUE, Formula, all_of, any_of
from contrastive.rules.aggregation import simplest
from contrastive.rules.book_protocol import Book
from contrastive.rules.decisions import Decision, Entry, Row, Rule
from contrastive.rules.foils import Demand
from contrastive.rules.pieces import Piece, Term
from contrastive.rules.table_terms import spelt_out
from contrastive.rules.terms import Terms
from contrastive.variables.comparisons import TESTS, Test
from contrastive.variables.expressions import constant
from contrastive.variables.linear import Linear

MOST_BRANCHES = 10_000
"""The most combinations of pieces that the outputs of one row may have."""


def computed_passes(book: Book, decision: Decision, place: int, test: Test, value: Any) -> Formula:
    """Returns the formula that a computed output, or an entry of it, passes a test."""
    outputs = dict.fromkeys(outcome[place] for outcome in decision.outcomes)
    demand = Demand(place, test, value)
    return any_of(
        book.output_is(decision, place, (output,)) & meets(book, output, demand)
        for output in outputs
        if output is not None
    )


def meets(book: Book, output: Any, demand: Demand) -> Formula:
    """Returns the formula that a constant or a sum meets a demand. The book may gain atoms."""
    if not isinstance(output, Linear):
        return TRUE if demand.is_met_by(output) else FALSE
    terms = Terms(book)
    sign = next(sign for sign, test in TESTS.items() if test is demand.test)
    return terms.truth(terms.applied(sign, {output: TRUE}, {constant(demand.value): TRUE}))


def rows_of(rule: Rule, outputs: Sequence[Term], entries: tuple[Entry, ...] = ()) -> list[Row]:
    """Returns the rows for a rule whose outputs are terms: one for each combination of pieces."""
    outputs = list(map(spelt_out, outputs))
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
