import pickle
from itertools import product

import pytest
from pysat.solvers import Glucose4

from contrastive import Circuit, InputError, atom, parse
from contrastive.harness.randomized import random_problems


@pytest.mark.parametrize(
    ("text", "meaning"),
    [
        ("~a & b ^ c | d -> e <-> f", "(((((~a) & b) ^ c) | d) -> e) <-> f"),
        ("a -> b -> c", "a -> (b -> c)"),
        ("a <-> b <-> c", "(a <-> b) <-> c"),
        ("!a && -b || not c AND d Or e", "~a & ~b | ~c & d | e"),
        ("¬a∧b∨⊤→⊥↔c", "~a & b | true -> false <-> c"),
        ("a->-b", "a -> ~b"),
        ("True | FALSE", "true | false"),
        ('"größe" & exactly', "gro\u0308ße & exactly"),
        ("AtLeast (1, a | b,\n c)", "atleast(1, (a | b), c)"),
    ],
)
def test_precedence_and_spellings(text, meaning):
    assert parse(text) == parse(meaning)


@pytest.mark.parametrize(
    "name", ['a"b', "[red]x", "not", "True", "1x", "a\\b\n", "", "हिन्दी", "o\u0308"]
)
def test_any_name_parses_back(name):
    assert parse(str(atom(name))) == atom(name)


def test_random_formulas_parse_back_and_their_circuits_agree():
    for problem in random_problems(100, max_atoms=4):
        formula, circuit = problem.fact ^ problem.foil, Circuit(problem.atoms)
        assert parse(str(formula)) == formula
        wire = circuit.wire(formula)
        solver = Glucose4(bootstrap_with=circuit.clauses())
        for model in product(*((n, -n) for n in range(1, circuit.true))):
            assert solver.solve([*model, wire]) == formula.value(circuit.assignment(model))


@pytest.mark.parametrize(
    ("text", "cause", "column"),
    [
        ("a & & b", "expected a formula", 5),
        ("a b", "expected an operator", 3),
        ("a-b", "double quotes", 2),
        ("(a | b", "never closed", 1),
        ("a)", "closes nothing", 2),
        ('a & "b', "quote is never closed", 5),
        ("a &", "expected a formula", 4),
        ("atleast(a, b)", "whole number", 9),
        ("atleast(1 & a)", "expected ','", 11),
        ("a, b", "join formulas", 2),
        ("“a”", "straight double quotes", 1),
    ],
)
def test_errors_show_the_line_and_a_caret(text, cause, column):
    with pytest.raises(InputError, match=cause) as caught:
        parse(text)
    assert str(caught.value).splitlines()[1:] == [f"  {text}", " " * (column + 1) + "^"]


@pytest.mark.parametrize(
    "text",
    [
        " | ".join(f"x{number}" for number in range(100_000)),
        "".join(f"(x{number} & ~" for number in range(5000)) + "y" + ")" * 5000,
        " -> ".join(["a"] * 5000),
    ],
    ids=["wide", "deep", "chained"],
)
def test_large_formulas_need_no_recursion(text):
    formula = parse(text)
    assert parse(str(formula)) == formula == pickle.loads(pickle.dumps(formula))
    assert Circuit(formula.atoms()).wire(formula)


def test_a_huge_count_is_refused():
    with pytest.raises(InputError, match="too large"):
        parse("atleast(1500" + ", a" * 3000 + ")")
