"""DIMACS dialects, helper variables, and names that do not meet."""

import json
import pickle
from itertools import product
from random import Random

import pytest

import contrastive
from contrastive import InputError, Problem, Reader, all_of, parse
from contrastive.errors import nearest
from contrastive.extension.registry import installed
from contrastive.formats.dimacs import read_dimacs
from contrastive.formats.elimination import eliminate
from contrastive.formats.problem_files import load_all, read_formula
from contrastive.harness.randomized import random_problems
from support import SHARED, needs_shared

RULE = "p cnf 2 1\n-1 2 0\n"
RAIN = "c 1 rain\nc 2 wet\n" + RULE
CHAIN = "c 1 a\nc 2 b\np cnf 3 2\n-1 3 0\n-3 2 0\n"
"""a -> b, by way of variable 3."""


@pytest.fixture
def read(write):
    return lambda text, name="r.cnf": read_formula(write(name, text))


def test_dimacs_as_it_is_found(read):
    text = "\ufeffc 2 rain\r\nc 3 of them\r\np cnf 3 3\r\n1 -2\r\n3 0 2 0\r\n-1 0\r\n%\r\n0\r\n"
    assert read(text) == parse("(x1 | ~rain | x3) & rain & ~x1")


@pytest.mark.parametrize(
    ("comment", "name"),
    [
        ("c 1 Seat Heating", "Seat Heating"),
        ("c 1 2x 8GB DDR4-2133", "2x 8GB DDR4-2133"),
        ("c 1 Query string", "Query string"),
        ('c 1 "of them"', "of them"),
        ("c 1 CONFIG_A bool", "CONFIG_A"),
        ("c 1 CONFIG_A choice_bool", "CONFIG_A"),
        ('c 1 CONFIG_A nonbool "-R -n"', "CONFIG_A"),
        ("c varname 1 rain", "rain"),
        ("c\t1\train ", "rain"),
        ("c 1 = rain", "rain"),
        ("c 1 rain\nc 1 rain", "rain"),
        ("c 1 rain\nc 1 clauses", "rain"),
        ("c 2 variables, 1 clause\nc 1 -2 0\nc clause length = 2\nc seed 1", "x1"),
    ],
)
def test_dialects(read, comment, name):
    for text in (f"{comment}\n{RULE}", f"{RULE}%\n0\n{comment}"):
        problem = Problem("global", read(text))
        assert (problem.atoms, problem.notes) == ((name, "x2"), ())


def test_a_name_may_read_as_a_tally_where_all_variables_have_one(read):
    assert read("c 1 Editor\nc 2 Variables\n" + RULE).atoms() == ("Editor", "Variables")
    problem = Problem("global", read("c 1 Editor\nc 2 variables\n" + RULE))
    assert problem.atoms == ("Editor", "x2")
    assert "put it in quotes" in problem.notes[0]


@pytest.mark.parametrize(
    "comment",
    ["rain = 1", "rain 1", "feature 1 rain", "x1 = rain", "1 is rain", "9 rain", "1:rain"],
)
def test_no_naming_comment_is_ignored_without_a_word(read, comment):
    problem = Problem("global", read(f"c {comment}\n{RULE}"))
    assert problem.atoms == ("x1", "x2")
    assert f"r.cnf:1: the comment {comment!r} is not read as a name" in problem.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("1 0", "r.cnf:1: expected 'p cnf"),
        ("p cnf 1 1\n1 x 0", "r.cnf:2: expected a whole number"),
        ("p cnf 1 1\n2 0", "r.cnf:2: variable 2"),
        ("p cnf 2 2\n1 0\n2", "cut short"),
        ("p cnf 2 2\n1 0", "declares 2 clauses, not 1"),
        ("c 1 x2\n" + RULE, "both named"),
        ("c 1 a\nc 2 a\nc ind 1 2 0\n" + RULE, "both named"),
        ("c 1 a\nc 1 b\n" + RULE, "r.cnf:2: variable 1 is named 'b' here, and 'a' on line 1"),
        ("c ind 1 7 0\n" + RULE, "r.cnf:1: expected a variable from 1 to 2"),
    ],
)
def test_broken_dimacs(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content)


@needs_shared
def test_satlib_files():
    rules = read_dimacs(SHARED / "data/dimacs/uuf50-01.cnf")
    assert (len(rules.operands), len(rules.atoms())) == (218, 50)
    result = contrastive.solve(Problem("separator", rules), time_limit=None)
    assert ("contradictory" in result.degenerate, result.notes) == (True, [])


@needs_shared
@pytest.mark.parametrize(
    ("model", "count", "name"),
    [("pc", 377, "Intel Pentium"), ("busybox", 998, "CONFIG_PREFIX"), ("eshop", 173, "eShop")],
)
def test_public_feature_models_keep_their_names(model, count, name):
    source = read_dimacs(SHARED / f"data/feature-models/{model}.dimacs").source
    assert (len(source.names), name in source.names, source.notes) == (count, True, ())


def test_every_output_notes_an_atom_that_no_file_knows(cli, write, tmp_path):
    write("r.cnf", RAIN)
    text = 'kind = "global"\nfact = "rain & wett"\nbackground = { file = "r.cnf" }'
    path, note = write("p.toml", text), "knows the atom 'wett'; the nearest name is 'wet'"
    result = contrastive.solve(contrastive.load(path))
    assert result.notes == pickle.loads(pickle.dumps(result)).notes == [f"no loaded file {note}"]
    answer = write("answer.json", json.dumps(result.to_dict()))
    for line in (["solve", path], ["race", path], ["crosscheck", path], ["verify", path, answer]):
        assert note in cli(*line).out
        assert note in cli(*line, "--json").out
    assert "the nearest name is &#39;wet&#39;" in result._repr_html_()


def test_many_unknown_atoms_are_counted(read):
    notes = Problem("global", ["rain", *(f"a{n}" for n in range(50))], background=read(RAIN)).notes
    assert len(notes) == 21
    assert "30 more atoms" in notes[-1]


def test_the_nearest_of_many_similar_names():
    random = Random(0)
    names = [f"N_379925076__F_{random.getrandbits(48):012X}" for _ in range(14_010)]
    assert nearest(names[777][:-3].lower() + names[777][-2:], names) == names[777]


def test_a_third_partys_reader_gets_the_same_checks(read, monkeypatch):
    reader = Reader((".txt",), lambda path: parse(path.read_text()))
    monkeypatch.setitem(installed().readers, ".txt", reader)
    rules = read("rain -> wet", "r.txt")
    assert "'wet'" in Problem("global", "rain & wt", background=rules).notes[0]
    with pytest.raises(InputError, match="shares no atom"):
        Problem("global", "snow", background=rules)


@pytest.mark.parametrize("key", ["background", "allowed"])
def test_rules_that_bind_nothing_are_refused(read, key):
    for rules in (read(RULE), "x1 -> x2", ["rain -> wet", read(RULE)]):
        with pytest.raises(InputError, match=f"{key}: .* shares no atom with the question"):
            Problem("difference", "rain", instance="rain & wet", **{key: rules})


@pytest.mark.parametrize(
    "keys",
    [
        {"background": "true", "allowed": "false"},
        {"background": "b -> c", "instance": "a & b"},
        {"background": "a -> c", "allowed": "c"},
        {"background": "b -> c", "labels": {"b": "is big"}},
        {"background": parse("b -> c")},
    ],
)
def test_rules_that_stay_legal(keys):
    assert Problem("counterfactual", "a", **{"instance": "a", **keys}).notes == ()


def test_random_problems_can_be_saved_and_loaded(write):
    problems = list(random_problems(150, seed=5))
    path = write("all.jsonl", "\n".join(json.dumps(each.to_dict()) for each in problems))
    assert [each.atoms for _, each in load_all(path)] == [each.atoms for each in problems]


@pytest.mark.parametrize("mark", ["c ind 1 2 0", "c p show 1 0\nc p show 2 0", "c 3$ h"])
@pytest.mark.parametrize(
    "keys",
    [
        lambda rules: {"kind": "global", "fact": rules},
        lambda rules: {"kind": "global", "fact": "a", "foil": rules},
        lambda rules: {"kind": "separator", "fact": rules},
        lambda rules: {"kind": "global", "fact": "a", "background": ~rules},
        lambda rules: {"kind": "global", "fact": "a", "background": rules ^ parse("a")},
        lambda rules: {"kind": "difference", "fact": "a", "instance": "a", "allowed": rules},
        lambda rules: {"kind": "difference", "fact": "a", "instance": ["a", rules]},
        lambda rules: {"kind": "global", "fact": "a & x3 & h", "background": rules},
        lambda rules: {
            "kind": "global",
            "fact": "a",
            "background": rules,
            "vocabulary": ["x3", "h"],
        },
    ],
)
def test_helpers_are_never_taken_for_atoms(read, mark, keys):
    with pytest.raises(InputError, match="helper variable"):
        Problem(**keys(read(f"{mark}\n{CHAIN}")))


@pytest.mark.parametrize(
    "keys",
    [
        lambda rules: {"kind": "global", "fact": "~a | b & c", "background": rules},
        lambda rules: {
            "kind": "difference",
            "fact": "~a",
            "instance": "~a & ~b",
            "background": rules,
        },
        lambda rules: {"kind": "counterfactual", "fact": "~a", "instance": "~a", "allowed": rules},
        lambda rules: {"kind": "contrastive", "fact": "b", "instance": ["a", rules], "other": "~b"},
        lambda rules: {"kind": "separator", "fact": "a & ~b & c", "foil": rules},
        lambda rules: {"kind": "separator", "fact": rules, "foil": "a & ~b"},
        lambda rules: {"kind": "separator", "fact": rules, "foil": "a"},
    ],
)
def test_helpers_work_where_they_keep_their_meaning(read, keys, tmp_path):
    plain = contrastive.solve(Problem(**keys(parse("a -> b"))))
    problem = Problem(**keys(read("c ind 1 2 0\n" + CHAIN)))
    contrastive.save(problem, tmp_path / "p.toml")
    for each in (problem, contrastive.load(tmp_path / "p.toml")):
        race = contrastive.race(each, wait=True)
        assert (race.result.status, race.result.size) == (plain.status, plain.size)
        assert race.disagreements == race.faults == []
    assert "helper" not in json.dumps(contrastive.solve(problem).to_dict())


def test_each_file_has_helpers_of_its_own(read):
    first = read("c ind 1 0\np cnf 2 1\n2 0\nc 1 a")
    second = read("c ind 1 0\np cnf 2 1\n-2 0\nc 1 a")
    assert contrastive.solve(Problem("global", "a", background=[first, second])).size == 2


def test_helpers_of_one_name_are_resolved_away(read, monkeypatch):
    text = "c 1 a\nc 2 b\nc 3 and\nc 4 and\np cnf 4 3\n-1 3 0\n-3 4 0\n-4 2 0\n"
    problem = Problem("global", read(text))
    assert problem.fact == parse("~a | b")
    assert "share a name ('and')" in problem.notes[0]
    monkeypatch.setattr("contrastive.formats.elimination.MAX_RESOLVED_LITERALS", 0)
    with pytest.raises(InputError, match="has helper variables"):
        Problem("global", all_of([read(text)]))


def test_elimination_keeps_the_meaning():
    def models(clauses):
        worlds = product(*((n, -n) for n in range(1, 7)))
        return {world[:3] for world in worlds if all(set(c) & set(world) for c in clauses)}

    random, literals = Random(0), [n for n in range(-6, 7) if n]
    for _ in range(200):
        clauses = [random.choices(literals, k=random.randint(1, 3)) for _ in range(8)]
        without = eliminate(clauses, [4, 5, 6])
        assert all(abs(literal) < 4 for clause in without for literal in clause)
        assert models(without) == models(clauses)
