"""Questions about a whole configuration and its rules, which `sat` answers by direct searches."""

import pickle
import random
from itertools import islice
from math import inf

import pytest

from contrastive import (
    Circuit,
    Explanation,
    Problem,
    Task,
    all_of,
    any_of,
    atom,
    load,
    parse,
    solve,
    verify,
)
from contrastive.checks.referee import referee
from contrastive.checks.verifier import Verifier
from contrastive.formats.dimacs import read_dimacs
from contrastive.runtime import wire
from contrastive.runtime.solve import job_for
from contrastive_sat import first_answers
from contrastive_sat.terms import given_term
from support import SHARED, assert_expected, needs_shared, sweep

CASES = SHARED / "cases" / "configurations"
NAMES = [f"x{number}" for number in range(1, 7)]
LITERALS = [sign + name for name in NAMES for sign in ("", "~")]


def rules_file(folder, clauses, variables=6):
    lines = [f"c {number} x{number}" for number in range(1, variables + 1)]
    lines += [f"p cnf {variables} {len(clauses)}"]
    lines += [" ".join(map(str, [*clause, 0])) for clause in clauses]
    (path := folder / "rules.cnf").write_text("\n".join(lines))
    return read_dimacs(path)


def random_rules(chance, folder):
    clauses = [
        [chance.choice((1, -1)) * each for each in chance.sample(range(1, 7), chance.randint(2, 3))]
        for _ in range(chance.randint(1, 9))
    ]
    return rules_file(folder, clauses)


def random_term(chance):
    return [chance.choice(("", "~")) + name for name in NAMES]


def optima(problem, backend, all_optima):
    options = {"tables": 0} if backend == "sat" else {}
    updates = referee(job_for(problem, backend, options, all_optima), inf)
    return [
        update["status"] == "optimal"
        and problem.criteria.of(update["explanation"], update["forced_cost"])
        for update in updates
        if update.get("status") in ("optimal", "unsolvable")
    ]


def assert_agrees_with_bdd(problem):
    for all_optima in (False, True):
        assert optima(problem, "sat", all_optima) == optima(problem, "bdd", all_optima)


@pytest.mark.parametrize("seed", sweep(range(120), 5))
def test_the_least_change(seed, tmp_path):
    chance = random.Random(seed)
    term, objective = random_term(chance), chance.choice(["size", "size", "cost", "sides"])
    is_priced = objective != "sides" and chance.random() < 0.5
    problem = Problem(
        "difference",
        chance.choice([" | ", " | ", " & "]).join(chance.sample(term, chance.randint(1, 3))),
        instance=term,
        allowed=random_rules(chance, tmp_path),
        max_width=1 if objective == "cost" else chance.choice([1, 1, 2, None]),
        objective=objective,
        costs={each: chance.randint(0, 3) for each in LITERALS} if is_priced else None,
        vocabulary=term + chance.sample(LITERALS, 9) if seed % 4 == 0 else None,
    )
    assert_agrees_with_bdd(problem)


@pytest.mark.parametrize("seed", range(120))
def test_the_smallest_conflict(seed, tmp_path):
    chance = random.Random(seed)
    problem = Problem(
        "separator",
        random_term(chance)[: chance.choice([6, 6, 4])],
        random_rules(chance, tmp_path) & random_rules(chance, tmp_path),
        background=parse("x1 | ~x2") & parse("x3 -> x6") if seed % 3 == 0 else None,
        max_width=chance.choice([1, None]),
        vocabulary=chance.sample(LITERALS, 10) if seed % 4 == 0 else None,
    )
    assert_agrees_with_bdd(problem)


@pytest.mark.parametrize("kind", ["difference", "counterfactual"])
def test_first_answers_are_valid(kind, tmp_path):
    count = 0
    for seed in range(150):
        chance = random.Random(seed)
        term = random_term(chance)[: chance.choice([6, 6, 4])]
        problem = Problem(
            kind,
            term[0],
            instance=term,
            background=random_rules(chance, tmp_path),
            allowed=parse("x1 | x2 ^ x5") if seed % 3 == 0 else None,
            vocabulary=chance.sample(LITERALS, 11) if seed % 4 == 0 else None,
        )
        if (verifier := Verifier(problem)).instance_is_satisfiable:
            task = Task(problem, verifier.sides, options={"solver": "glucose4"})
            for found in first_answers.search(task, given_term(task)):
                assert verifier.violation(found.explanation) is None
                count += 1
    assert count > 30


def test_a_file_equals_its_nodes(tmp_path):
    clauses = [[1 + n % 6, -(1 + n % 5)][: 1 + n % 2] for n in range(70)] + [[]]
    file = rules_file(tmp_path, clauses)
    nodes = all_of(
        any_of(atom(f"x{n}") if n > 0 else ~atom(f"x{-n}") for n in clause) for clause in clauses
    )
    assert (hash(file), file.atoms(), str(file)) == (hash(nodes), nodes.atoms(), str(nodes))
    assert pickle.loads(pickle.dumps(file)) == nodes


@pytest.mark.parametrize("body", ["1 -2 0 \n2 3 0", "1\n-2 0 2\t3 0\n\n", "+1 -2 0\nc\n2 03 0\n"])
def test_any_layout_of_clauses_is_read_alike(body, tmp_path):
    (path := tmp_path / "rules.cnf").write_text(f"p cnf 3 2\n{body}")
    assert read_dimacs(path) == parse("(x1 | ~x2) & (x2 | x3)")


def test_a_long_instance_equals_its_nodes():
    literals = [parse(f"{'~' * (n % 3 == 0)}x{n % 90}") for n in range(100)]
    instance = Problem("difference", "x1", instance=literals).instance
    arrived, nodes = pickle.loads(pickle.dumps(instance)), all_of(literals)
    assert (hash(arrived), arrived.atoms(), arrived) == (hash(nodes), nodes.atoms(), nodes)
    circuit = Circuit(nodes.atoms())
    assert circuit.wire(arrived) == circuit.wire(nodes)


def test_clauses_need_no_gates(tmp_path):
    circuit = Circuit(NAMES)
    formula = rules_file(tmp_path, [[2, -1], [3]]) & parse("~x4 & (x5 -> x6) & ~~(x1 | x2)")
    assert sorted(circuit.as_clauses(formula)) == [[-5, 6], [-4], [1, 2], [2, -1], [3]]
    assert circuit.size == circuit.true


def test_the_verifier_refuses_long_answers_that_are_slightly_wrong(tmp_path):
    rules = rules_file(tmp_path, [[-n, 1 + n // 10] for n in range(2, 201)], 200)
    instance = [f"~x{n}" for n in range(1, 201)]
    problem = Problem("difference", "~x200", instance=instance, allowed=rules, max_width=1)
    theta, theta_prime, chi = solve(problem).explanation.parts.values()
    assert "the instance" in verify(problem, Explanation(theta, theta_prime, chi[1:])).cause
    unflipped = Explanation(theta[1:], theta_prime[1:], chi + theta[:1])
    assert "'allowed'" in verify(problem, unflipped).cause
    left_open = Explanation(theta + chi[:1], theta_prime[1:], chi[1:])
    assert "'allowed'" in verify(problem, left_open).cause


def test_a_large_file_never_becomes_nodes(tmp_path):
    count = 20_000
    rules = rules_file(tmp_path, [[-n, 1 + n // 10] for n in range(2, count + 1)], count)
    instance = [~atom(f"x{n}") for n in range(1, count + 1)]
    problem = Problem("difference", instance[-1], instance=instance, allowed=rules, max_width=1)
    arrived = pickle.loads(wire.dumps(problem))
    assert optima(arrived, "sat", False) == [(count + 6, 12)]
    assert "operands" not in vars(rules) | vars(arrived.allowed)


@needs_shared
@pytest.mark.parametrize(
    "path", sweep(sorted(CASES.glob("*.toml")), 4, 2), ids=lambda path: path.stem
)
def test_public_feature_models(path):
    assert_expected(solve(load(path), time_limit=None))


@needs_shared
def test_a_feature_model_as_background_gets_ever_better_answers():
    case = load(CASES / "ecos-change.toml")
    problem = Problem(
        "difference", case.fact, instance=case.instance, background=case.allowed, max_width=1
    )
    updates = referee(job_for(problem, "sat", None), inf)
    answers = list(islice((each["explanation"] for each in updates if "explanation" in each), 3))
    assert answers[0].size > answers[1].size > answers[2].size
    assert verify(problem, answers[2]) is None
