"""Gives a decision's output as a term.

A *term* lists the *pieces* that an expression can come to, each with the formula under which it
does (`pieces.py`). A table that collects can give a list for each set of its rows. So its term has
one piece that stands for all of them, and most functions on it go straight to the rows.
"""

from collections.abc import Callable, Iterator, Sequence

from contrastive.errors import InputError
from contrastive.logic.formula import FALSE, TRUE, Formula, any_of
from contrastive.rules.aggregation import Aggregation
from contrastive.rules.book_protocol import Book
from contrastive.rules.decisions import Decision
from contrastive.rules.outputs import OutputTest
from contrastive.rules.partial_results import PartialResults
from contrastive.rules.pieces import COLLECTED, Piece, Term, TotalTerm, piece_of, term_of
from contrastive.variables.expressions import Expression, constant
from contrastive.variables.linear import Linear


def output_term(book: Book, decision: Decision, place: int) -> Term:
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


def _total_term(book: Book, decision: Decision) -> Term:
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
        term[piece] = test.wrapped(decision.totals.formulas[value,])
    term[constant(None)] = is_null
    return term


def applied_to_list(
    applied: Callable[..., Term], operation: str, operands: Sequence[Piece]
) -> Term:
    """Returns the term of an operation, one of whose operands is the list of a table.

    `applied` gives the term of an operation on other terms.
    """
    first, *others = operands
    if isinstance(first, Expression) and first.operation == COLLECTED:
        decision, place = first.value
        entries = decision.entries(place)
        if operation == "list contains" and len(others) == 1:
            holds = any_of(
                condition & _is_equal(applied, piece_of(value), others[0])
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
    return applied(operation, *(spelt_out({operand: TRUE}) for operand in operands))


def _is_equal(applied: Callable[..., Term], first: Piece, second: Piece) -> Formula:
    """Returns the formula that two pieces are equal."""
    return applied("=", {first: TRUE}, {second: TRUE}).get(constant(True), FALSE)


def spelt_out(term: Term) -> Term:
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
