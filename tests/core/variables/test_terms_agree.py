"""A term's formulas agree with the value of its expression, on every case."""

from datetime import date
from fractions import Fraction
from itertools import product
from pathlib import Path
from random import Random

import pytest

from contrastive.errors import InputError
from contrastive.rules import Rulebook
from contrastive.rules.terms import Terms
from contrastive.rulesets.cases import read_case, true_atoms
from contrastive.variables import Variable, declared
from contrastive.variables.expressions import CONSTANT, NAME, Expression, constant, named
from contrastive.variables.functions import DivisionByZeroError, applied

DOMAINS = {
    "count": [-1, 0, 2],
    "share": [None, 0, 0.1, 0.3],
    "start": [None, date(2024, 2, 28), date(2024, 3, 1)],
    "end": [date(2024, 2, 29), date(2024, 3, 1)],
    "city": ["Oslo", "OSLO", "Bonn"],
    "card": [False, True],
}
LEAVES = {
    "number": [named("count"), named("share"), *map(constant, (1, 2, -3, 0.1, 0.2))],
    "date": [named("start"), named("end"), constant(date(2024, 2, 29))],
    "string": [named("city"), constant("Oslo"), constant("OSLO"), constant("o")],
    "boolean": [named("card")],
    "days": [named("count"), constant(1)],
    "span": [constant(7)],
    "null": [constant(None)],
}
FORMS = {
    "number": [
        *((sign, "number", "number") for sign in ("+", "-", "*", "/", "min", "max", "modulo")),
        *((function, "number") for function in ("neg", "abs", "floor")),
        ("mean", "number", "number", "number"),
        ("-", "date", "date"),
        ("day", "date"),
        ("*", "number", "span"),
        ("string length", "string"),
        ("if", "boolean", "number", "number"),
    ],
    "date": [("+", "date", "days"), ("-", "date", "days"), ("max", "date", "date")],
    "span": [("-", "date", "date")],
    "string": [("upper case", "string"), ("+", "string", "string")],
    "boolean": [
        *((sign, kind, kind) for sign in ("<", ">=", "=", "!=") for kind in ("number", "date")),
        ("<=", "number", "number"),
        (">", "number", "number"),
        ("=", "string", "string"),
        ("contains", "string", "string"),
        ("=", "number", "null"),
        ("not", "boolean"),
        ("and", "boolean", "boolean"),
        ("or", "boolean", "boolean"),
    ],
}


def new_book():
    book = Rulebook(Path("terms.rules"))
    kinds = {"count": "integer", "share": "number or null", "start": "date or null"}
    for name, kind in (kinds | {"end": "date", "card": "flag"}).items():
        book.declare(declared(name, kind))
    book.declare(Variable("city", ("Oslo", "(other)"), is_exact=True))
    return book


def random_expression(random, kind, depth):
    if depth == 0 or kind not in FORMS or (depth < 3 and random.random() < 0.25):
        return random.choice(LEAVES[kind])
    operation, *kinds = random.choice(FORMS[kind])
    operands = tuple(random_expression(random, operand, depth - 1) for operand in kinds)
    return Expression(operation, operands)


def feel_value(expression, values):
    """As `Expression.at`, but a division by zero is null."""
    if expression.operation in (CONSTANT, NAME):
        return expression.at(values)
    operands = [feel_value(operand, values) for operand in expression.operands]
    if expression.operation == "if":
        return operands[1] if operands[0] is True else operands[2]
    try:
        return applied(expression.operation, *operands)
    except DivisionByZeroError:
        return None


@pytest.mark.parametrize("seed", range(300))
def test_just_one_piece_holds_and_has_the_value(seed):
    random = Random(seed)
    kind = random.choice(["boolean", "boolean", "boolean", "number", "date", "string"])
    expression = random_expression(random, kind, 3)
    book = new_book()
    try:
        term = Terms(book).of(expression)
    except DivisionByZeroError:
        pytest.skip("the divisor is 0 in every case")
    domains = [
        values if name in expression.names else values[-1:] for name, values in DOMAINS.items()
    ]
    for row in product(*domains):
        values = read_case(book, dict(zip(DOMAINS, row, strict=True))).values
        atoms = true_atoms(book, values)
        (piece,) = [piece for piece, formula in term.items() if formula.value(atoms)]
        value = piece.at(values)
        assert constant(value) == constant(feel_value(expression, values)), str(expression)
        assert all(law.value(atoms) for law in book.laws())


def call(function, *arguments):
    return Expression(function, tuple(map(constant, arguments))).at({})


@pytest.mark.parametrize(
    ("function", "arguments", "expected"),
    [
        ("+", (0.1, 0.2), 0.3),
        ("decimal", (Fraction(1, 3), 2), 0.33),
        ("decimal", (1.5, 0), 2),
        ("decimal", (2.5, 0), 2),
        ("floor", (-1.5,), -2),
        ("ceiling", (-1.56, 1), -1.5),
        ("modulo", (-10.1, 4.5), 3.4),
        ("modulo", (12, -5), -3),
        ("sqrt", (0.0625,), 0.25),
        ("sqrt", (2,), Fraction("1.414213562373095048801688724209698")),
        ("mean", ((1, 2, 6),), 3),
        ("sum", ((),), None),
        ("count", ((),), 0),
        ("max", (1, None), None),
        ("list contains", ((1, None), None), True),
        ("list contains", ((1, 2), True), False),
        ("substring", ("lending", 3, 3), "ndi"),
        ("substring", ("lending", -2, 1), "n"),
        ("substring before", ("lending", "x"), ""),
        ("substring after", ("lending", "nd"), "ing"),
        ("string length", ("🐎ab",), 3),
        ("not", (None,), None),
        ("-", (date(2024, 3, 1), date(2024, 2, 28)), 2),
        ("date", (2024, 2, 29), date(2024, 2, 29)),
    ],
)
def test_functions_have_feels_meanings(function, arguments, expected):
    assert constant(call(function, *arguments)) == constant(expected)


@pytest.mark.parametrize(
    ("function", "arguments", "cause"),
    [
        ("**", (10, 10**9), "too large"),
        ("**", (10, 301), "over 1e300"),
        ("**", (-8, 0.5), "has no value"),
        ("sqrt", (-4,), "has no value"),
        ("decimal", (1, 10**9), "at most 1,000 decimals"),
        ("modulo", (1, 0), "division by zero"),
        ("upper case", (1,), "does not fit 1"),
        ("<", (1, "a"), "a number and a string"),
        ("date", ("2023-02-29",), "2023-02-29 does not exist"),
        ("+", (date(9999, 12, 31), 1), "too large"),
        ("+", (date(2024, 1, 1), 0.5), "whole days"),
    ],
)
def test_an_operation_with_no_value_names_its_cause(function, arguments, cause):
    with pytest.raises(InputError, match=cause):
        call(function, *arguments)


def test_repeated_squaring_is_refused_before_it_grows():
    terms = Terms(new_book())
    term = terms.of(named("count"))
    with pytest.raises(InputError, match="over 5,000 parts"):
        for _ in range(100):
            term = terms.applied("*", term, term)
