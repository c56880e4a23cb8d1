"""`asp` beyond the conformance suite: its reach, its first answers, and the program it writes."""

from contextlib import suppress

import clingo
import pytest

from contrastive import Explanation, Literal, Problem, all_of, atom, load, solve, solve_all, verify
from contrastive.harness.randomized import random_problems
from contrastive_asp import AspBackend
from support import CONFIGS, SHARED, assert_expected, needs_shared

NAMES = ['a "b"', "c\\", "%* d", '"). #show. x("', "#script (python) 1 #end.", "größe", "not"]


class AnsweredError(Exception):
    """Ends a search."""


def last_answer(path):
    """The best answer of a written program, as clingo finds it with no options."""
    control, shown = clingo.Control(logger=lambda *_: None), []
    control.load(str(path))
    control.ground()
    outcome = control.solve(on_model=lambda model: shown.append(model.symbols(shown=True)))
    assert outcome.exhausted
    if not shown:
        return None
    parts = {"theta": {}, "theta_prime": {}, "chi": {}}
    for symbol in shown[-1]:
        number, said = symbol.arguments
        clause = parts[symbol.name].setdefault(number, [])
        if said.type is clingo.SymbolType.String:
            clause.append(Literal(said.string, True))
        elif said.name == "neg":
            clause.append(Literal(said.arguments[0].string, False))
    return Explanation(*(clauses.values() for clauses in parts.values()))


def assert_program_agrees(problem, path):
    result = solve(problem, "asp", options={"program": path})
    if result.explanation is not None:
        answer = last_answer(path)
        assert verify(problem, answer) is None
        assert problem.criteria.of(answer) == problem.criteria.of(result.explanation)


def test_the_written_program_finds_an_optimum(tmp_path):
    for problem in random_problems(60, seed=13, max_atoms=5):
        if AspBackend().why_unfit(problem) is None:
            assert_program_agrees(problem, tmp_path / "program.lp")


@pytest.mark.parametrize("kind", ["difference", "counterfactual"])
@pytest.mark.parametrize("width", [1, None])
def test_names_stay_text_in_the_written_program(kind, width, tmp_path):
    atoms = list(map(atom, NAMES))
    fact = atoms[0] | ~atoms[1] | atoms[3] | atoms[4] & atoms[6]
    instance = all_of([atoms[0], ~atoms[1], *atoms[2:]])
    problem = Problem(kind, fact, instance=instance, max_width=width)
    assert_program_agrees(problem, tmp_path / "program.lp")


def test_control_characters_are_spelt_out_in_the_written_program(tmp_path):
    solve(Problem("separator", atom("a\0\nb")), "asp", options={"program": tmp_path / "p.lp"})
    assert last_answer(tmp_path / "p.lp") == Explanation([[Literal("a\\x00\nb", True)]])


def test_there_is_an_answer_and_a_program_long_before_the_proof(tmp_path):
    problem, answers = load(CONFIGS / "open/digits-168-global.toml"), []

    def stop_at_an_answer(result):
        if result.explanation is not None:
            answers.append(result)
            raise AnsweredError

    with suppress(AnsweredError):
        solve(problem, "asp", on_progress=stop_at_an_answer, options={"program": tmp_path / "p"})
    assert answers[0].status == "feasible"
    assert "did not finish" in (tmp_path / "p").read_text()


def test_every_nearest_case_is_listed():
    problem = Problem("difference", "a & b & c | d", instance="a & b & c & d", max_width=1)
    optima = solve_all(problem, "asp")
    assert [(result.size, result.shared_size) for result in optima] == [(6, 2)] * 3
    assert optima.complete


@pytest.mark.parametrize(
    "name", ["digits-168-counterfactual", "digits-80-separator", "digits-40-global"]
)
def test_large_trees(name):
    assert_expected(solve(load(CONFIGS / f"ladder/{name}.toml"), "asp"))


@needs_shared
@pytest.mark.parametrize("pattern", ["rule-lists/*", "configurations/ecos-*"])
def test_public_rule_sets(pattern):
    paths = sorted((SHARED / "cases").glob(pattern))
    assert paths
    for path in paths:
        assert_expected(solve(load(path), "asp"))
