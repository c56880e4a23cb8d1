"""`verify` checks all that a stored result claims."""

import json

import pytest

import contrastive
from support import CONFIGS

PROBLEM = """kind = "difference"
fact = "~(a | b)"
instance = { only = [] }
background = "c -> a"
max_width = 1
[costs]
a = 3
b = 2
"""


@pytest.fixture
def verify(cli, write):
    path = write("p.toml", PROBLEM)
    stored = cli("solve", path, "--json").json

    def check(changes=(), *options, problem=path):
        return cli("verify", problem, write("a.json", json.dumps(stored | dict(changes))), *options)

    check.stored = stored
    return check


def test_a_true_result_passes_and_is_told_what_was_not_checked(verify):
    assert verify.stored["solver_version"].startswith("PySAT")
    outcome = verify()
    assert outcome.code == 0
    assert "Not checked: status; --optimal checks status." in outcome.out


@pytest.mark.parametrize(
    "claim",
    [
        {"size": 1},
        {"shared_size": 9},
        {"cost": 0},
        {"changed": ["a"]},
        {"changed": []},
        {"lower_bound": 99},
        {"lower_bound": 1},
        {"kind": "counterfactual"},
        {"objective": "cost"},
        {"status": "unsolvable"},
        {"degenerate": "the instance is contradictory"},
        {"roles": {"theta": ["likeness"]}},
        {"problem_hash": "0" * 64},
    ],
    ids=str,
)
def test_each_false_claim_fails(verify, claim):
    outcome = verify(claim, "--json")
    assert (outcome.code, outcome.json["valid"]) == (4, False)
    assert [next(iter(claim)) in each for each in outcome.json["false_claims"]] == [True]


def test_the_optimum_is_proved_again_by_another_backend(verify):
    found = verify((), "--optimal", "--json").json
    assert (found["optimal"], found["proved_by"], found["unchecked"]) == (True, "asp", [])


def test_a_worse_answer_or_none_does_not_pass_for_the_optimum(cli, write):
    path = write("p.toml", PROBLEM)
    worse = {"theta": [["~a"], ["~b"]], "theta_prime": [["a"], ["b"]], "status": "optimal"}
    for stored, claim in ((worse, "not optimal"), ({"status": "unsolvable"}, "solvable")):
        answer = write("a.json", json.dumps(stored))
        assert cli("verify", path, answer).code == 0
        outcome = cli("verify", path, answer, "--optimal")
        assert (outcome.code, f"it is {claim}" in outcome.out) == (4, True)


def test_the_hash_is_of_the_question_and_not_of_its_file(verify, write):
    same = PROBLEM.replace('"~(a | b)"', "'not (a or b)'\nfact_label = 'off'")
    assert verify(problem=write("same.toml", same)).code == 0
    assert "another problem" in verify(problem=write("q.toml", PROBLEM + "c = 9")).out
    assert "another problem" in verify((), "--max-width", 2).out


@pytest.mark.parametrize("name", ["paper/iris-global-ordered.toml", None])
def test_a_saved_problem_keeps_its_hash(tmp_path, write, name):
    rules = write(
        "r.cnf", "p cnf 70 70\n" + "".join(f"-{n} {n % 70 + 1} 0\n" for n in range(1, 71))
    )
    keys = {"instance": [f"x{n}" for n in range(1, 71)], "allowed": contrastive.read_formula(rules)}
    problem = contrastive.Problem("difference", "x1", **keys)
    problem = contrastive.load(CONFIGS / name) if name else problem
    contrastive.save(problem, tmp_path / "saved.toml")
    assert contrastive.load(tmp_path / "saved.toml").digest == problem.digest


def test_an_answer_to_a_problem_in_options_is_read_in_the_named_encoding(cli, tmp_path):
    problem = ("--kind", "difference", "--fact", "a & b", "--foil", "~a", "--instance", "a & b")
    answer = tmp_path / "answer.json"
    answer.write_text(cli("solve", *problem, "--json").out, encoding="cp037")
    assert cli("verify", *problem, "--encoding", "cp037", answer).code == 0
