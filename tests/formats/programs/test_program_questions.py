"""What a clingo user asks of a program with its facts, and what is printed."""

import json

import clingo
import pytest

from contrastive import BackendError, Costs, InputError, Limits, read_rules
from contrastive_formats.programs.circuit import ProgramCircuit

BIRDS = """bird(X) :- penguin(X).
fly(X) :- bird(X),  % Most birds do.
    not ab(X).
ab(X) :- penguin(X).
"""
FACTS = "bird(tweety; polly).\npenguin(tweety).\n"


@pytest.fixture
def ask(write):
    def why(program, facts, foil, **keywords):
        case = None if facts is None else write("facts.lp", facts)
        return read_rules(write("p.lp", program)).why(case, foil, **keywords)

    return why


def test_the_command_answers_in_atoms_and_lines(cli, write, tmp_path, monkeypatch):
    write("p.lp", BIRDS)
    write("facts.lp", FACTS)
    monkeypatch.chdir(tmp_path)
    assert cli("why", "p.lp", "facts.lp", "--foil", "fly( tweety )").out.splitlines() == [
        "fly(tweety) does not hold.",
        "p.lp:2  fly(X) :- bird(X), not ab(X).  % fly(tweety) is blocked by ab(tweety)",
        "p.lp:4  ab(X) :- penguin(X).  % derives ab(tweety)",
        "facts.lp:2  penguin(tweety).  % states penguin(tweety)",
        "Remove penguin(tweety). One change is enough (proved).",
        "p.lp:2  fly(X) :- bird(X), not ab(X).  % then derives fly(tweety)",
        "Smallest reason (proved): the fact penguin(tweety)",
        "Only facts of facts.lp may be removed; to add an atom, declare it #external.",
    ]


@pytest.mark.parametrize("backend", ["sat", "asp", "bdd"])
def test_the_json_and_the_certificate(backend, cli, write, tmp_path):
    files = write("p.lp", BIRDS), write("facts.lp", FACTS)
    options = "--backend", backend, "--json", "--certificate", tmp_path / "why.json"
    keys = cli("why", *files, "--foil", "fly(tweety)", *options).json
    assert (keys["status"], keys["changes"]) == ("optimal", {"penguin(tweety)": [True, False]})
    assert (keys["add"], keys["remove"]) == ([], ["penguin(tweety)"])
    assert {backend, "clingo", "certificate"} <= set(keys["checked_by"])
    assert [(rule["line"], rule["present"]) for rule in keys["blocked"]] == [(2, ["ab(tweety)"])]
    assert "may be removed" in keys["assumptions"][0]


@pytest.mark.parametrize(
    ("program", "facts", "foil", "add", "remove"),
    [
        (BIRDS, FACTS, "not fly(polly)", [], ["bird(polly)"]),
        (BIRDS + FACTS, None, "fly(tweety).", [], ["penguin(tweety)"]),
        (BIRDS, FACTS + "#external bird(sam).", "fly(sam)", ["bird(sam)"], []),
        ("#external b(X) : n(X). a(X) :- b(X).", "n(1..2).", "a(2)", ["b(2)"], []),
        ("#external b. [true]\na :- not b.", "", "a", [], ["b"]),
        ("#external b. b :- c. a :- b, not c.", "c.", "a", ["b"], ["c"]),
        ("#const k = 2. a(k) :- not n(k).", "n(1..k).", "a(k)", [], ["n(2)"]),
        ("a :- not k. n(k).", "#const k = 1. k.", "a", [], ["k"]),
        ("-a(X) :- n(X), not -b(X).", "n(1). -b(1).", "-a(1)", [], ["-b(1)"]),
        (
            "a(X) :- n(X), not b(X).",
            'n("é, \\"%"). b("é, \\"%").',
            'a("é, \\"%")',
            [],
            ['b("é, \\"%")'],
        ),
        ("s(S) :- S = #sum { X : n(X) }.", "n(1;2;4).", "s(5)", [], ["n(2)"]),
        ("a :- ok(X) : n(X). ok(1).", "n(1..3).", "a", [], ["n(2)", "n(3)"]),
        ("w(X) :- m(X,Y), not w(Y).", "m(1,2). m(2,3).", "w(1)", [], ["m(2,3)"]),
        ("a :- not c. #show b/0.", "b. c :- b.", "a", [], ["b"]),
        ("a :- not b. #program step(t). { c(t) }.", "b.", "a", [], ["b"]),
        ("a :- b. :- b, c.", "b. c.", "a", [], ["c"]),
    ],
)
def test_the_least_change(program, facts, foil, add, remove, ask):
    answer = ask(program, facts, foil)
    assert (answer.add, answer.remove) == (add, remove)
    assert "clingo" in answer.checked_by


@pytest.mark.parametrize(
    ("rule", "remark"),
    [
        ("a(X) :- n(X), m(X).", "a(5) lacks n(5) and m(5)"),
        ("a(X) :- n(Y), m(Y,X).", "a(5) lacks m(1,5) and m(2,5)"),
        ("a(X) :- m(X,_).", "a(5) lacks m(5,_)"),
        ("a(X+1) :- n(X).", "a(5) lacks n(4)"),
        ("a(5) :- n(X), X > 4.", "a(5) fails on 1 > 4 and 2 > 4"),
        ("a(5) :- not n(_).", "a(5) is blocked by n(1) and n(2)"),
        ("a(X) :- X = 5, #count { Y : n(Y) } >= X.", "a(5) fails on 5 <= #count { Y: n(Y) }"),
        ("a(1..4) :- n(1).", "No rule has a head that matches a(5)."),
    ],
)
def test_what_blocks_a_rule_that_has_no_instance(rule, remark, ask):
    answer = ask(rule, "n(1..2).", "a(5)")
    assert str(answer).splitlines()[1].endswith(remark)


def test_a_derivation_does_not_rest_on_itself(ask):
    answer = ask("a :- b.\nb :- a.\nb :- c.", "c.", "not a")
    assert [(step.atom, step.rule.line) for step in answer.derivation] == [
        ("a", 1),
        ("b", 3),
        ("c", 1),
    ]


def test_an_aggregate_does_not_derive_what_it_rests_on(ask):
    answer = ask("a :- #count { 1 : b } > 0.\nb :- a.\na :- #count { 1 : c } > 0.", "c.", "not a")
    assert answer.decided_by.line == 3


def test_facts_in_the_program_are_fixed_beside_a_file_of_facts(ask):
    assert ask(BIRDS + "penguin(tweety).", FACTS, "fly(tweety)").status == "unsolvable"


def test_the_constraints_that_rule_out_every_change_are_named(ask):
    answer = ask("a :- not b.\n:- c, not b.\n:- d.\n:- not c.", "b. c.", "a")
    assert [rule.line for rule in answer.obstacles] == [2, 4]


def test_broken_constraints_have_their_instances(write):
    rules = read_rules(write("p.lp", "n(1).\n:- e(X,Y), not n(Y).\n:- e(3,3)."))
    answer = rules.check(write("facts.lp", "e(1,1). e(1,2)."))
    assert [(rule["line"], rule["instances"]) for rule in answer.to_dict()["broken"]] == [
        (2, [{"X": "1", "Y": "2"}])
    ]
    assert answer.remove == ["e(1,2)"]
    assert rules.check(write("empty.lp", "")).valid


@pytest.mark.parametrize("frozen", ["e", "e/2", 'e(1, "x")', 'e(1,"x"),n'])
def test_a_limit_names_an_atom_or_a_predicate(frozen, cli, write):
    files = write("p.lp", "a :- e(_,_), b, n. n."), write("facts.lp", 'e(1,"x"). b.')
    keys = cli("why", *files, "--foil", "not a", "--freeze", frozen, "--json").json
    assert keys["remove"] == ["b"]


def test_costs_and_rules_speak_of_atoms(ask):
    question = "a :- p(1), q(1). k(X) :- q(X).", "p(1). q(1).", "not a"
    assert ask(*question, costs=Costs({"p": 5})).remove == ["q(1)"]
    assert ask(*question, costs=Costs({"p": 5}), limits=Limits(rules=["k(1)"])).remove == ["p(1)"]
    with pytest.raises(InputError, match="k is derived by the rules"):
        ask(*question, limits=Limits(frozen=["k"]))


def test_a_case_in_python_is_a_list_of_atoms_or_a_mapping(write):
    rules = read_rules(write("p.lp", BIRDS))
    atoms = ["bird(sam)", clingo.parse_term("penguin(sam)")]
    assert rules.why(atoms, "fly(sam)").remove == ["penguin(sam)"]
    assert rules.why(dict.fromkeys(atoms, True), "fly(sam)").remove == ["penguin(sam)"]
    assert rules.why(atoms[:1], "fly(sam)", values={"penguin(sam)": "true"}).changes


def test_an_edited_file_of_facts_is_read_again(write):
    rules = read_rules(write("p.lp", "a :- not p(_)."))
    assert rules.why(write("facts.lp", "p(1)."), "a").remove == ["p(1)"]
    assert rules.why(write("facts.lp", "p(2)."), "a").remove == ["p(2)"]


def test_a_file_of_facts_opens_no_other_file(ask, write):
    write("more.lp", "penguin(tweety).")
    with pytest.raises(InputError, match="#include is not supported"):
        ask(BIRDS, '#include "more.lp". bird(tweety).', "fly(tweety)")


@pytest.mark.parametrize(
    ("program", "facts", "foil", "cause"),
    [
        (BIRDS, FACTS, "fly(polly)", r"has the foil already.*'not fly\(polly\)'"),
        (BIRDS, FACTS, "fli(polly)", "no rule has fli/1; did you mean 'fly/1'"),
        (BIRDS, FACTS, "fly(X)", "without variables"),
        (BIRDS, FACTS, None, "name the atom"),
        (BIRDS, FACTS, ["fly(a)", "not fly(a)"], "given as both"),
        (BIRDS, None, "fly(a)", "has no facts"),
        (BIRDS, "bird(a).\nbird(b", "fly(a)", "facts.lp:[23].*syntax error"),
        (BIRDS, "bird(a).\nbird(X).", "fly(a)", "facts.lp:2.*unsafe"),
        (BIRDS, "bird(a).\n{ bird(b) }.", "fly(a)", "facts.lp:2: a choice"),
        (BIRDS, "bird(a).\nbird(@f(1)).", "fly(a)", "facts.lp:2: the function @f"),
        ("a.\n:~ a. [1@2]", "b.", "a", "p.lp:2: an optimisation"),
        ("a :- c, not d.\na :- not b, c.\nb :- not a.", "c.", "a", "p.lp:2: a depends on itself"),
        ("c.\na :- #count { 1 : a; 2 : b } != 1.\nb :- a.", "d.", "a", "p.lp:2: a depends on"),
        ("#const k = 1. a.", "#const k = 2. b.", "a", "p.lp: .*redefinition of constant"),
    ],
)
def test_what_cannot_be_asked_gets_its_cause(program, facts, foil, cause, ask):
    with pytest.raises(InputError, match=cause):
        ask(program, facts, foil)


def test_clingo_catches_a_wrong_translation(ask, monkeypatch):
    formula_of = ProgramCircuit.formula_of
    monkeypatch.setattr(ProgramCircuit, "formula_of", lambda self, _: formula_of(self, "c"))
    with pytest.raises(BackendError, match="clingo refutes the claim that the change works"):
        ask("a :- not x. c :- not y.", "x. y.", "a")


def test_lint_proves_an_assertion_on_atoms(write):
    rules = read_rules(write("p.lp", BIRDS), facts=write("facts.lp", FACTS))
    answer = rules.lint(["penguin(tweety) -> not fly(tweety)", "bird(tweety) -> fly(tweety)"])
    assert len(answer.proved) == len(answer.errors) == 1
    assert "a subset of the facts" in json.dumps(answer.to_dict()["assumptions"])


def test_diff_compares_the_derived_atoms(write):
    old = read_rules(write("old.lp", BIRDS), facts=write("facts.lp", FACTS))
    answer = old.diff(write("new.lp", BIRDS.replace("ab(X) :- penguin(X).", "")), decision="fly")
    assert [(move.decision, move.new, move.region) for move in answer.moved] == [
        ("fly(tweety)", True, {"penguin(tweety)": True})
    ]


@pytest.mark.parametrize(
    ("rules", "holds"),
    [("#external b. a :- b.", False), ("a :- b.", True), ("a :- z.", True), ("", True)],
)
def test_a_true_external_with_rules_has_the_value_that_clingo_gives_it(ask, rules, holds):
    program = f"#external a. [true]\n{rules}\nx :- a."
    control = clingo.Control(["--warn=none"])
    control.add(f"{program} z.")
    control.ground()
    with control.solve(yield_=True) as models:
        assert [model.contains(clingo.Function("x")) for model in models] == [holds]
    assert ask(program, "z.", "not x" if holds else "x").contrary == {"x": holds}


def test_an_external_with_two_defaults_is_refused(ask):
    with pytest.raises(InputError, match="a is declared #external both with and without"):
        ask("#external a. [true]\n#external a.\nx :- a.", "z.", "x")


def test_the_assumption_covers_a_change_that_undoes_a_value(ask):
    restored = ask(BIRDS, FACTS, "fly(polly)", values={"bird(polly)": False})
    assert restored.add == ["bird(polly)"]
    assert restored.permitted.endswith("and only facts that were set to false added")
    removed = ask(BIRDS, FACTS, "fly(polly)", values={"penguin(polly)": True})
    assert removed.remove == ["penguin(polly)"]
    assert removed.permitted.startswith("only facts of the case may be removed")


def test_the_assumption_covers_the_removal_of_a_true_external(ask):
    answer = ask("#external a. [true]\nx :- not a.", "z.", "x")
    assert answer.remove == ["a"]
    assert "and true #external atoms may be removed" in answer.permitted


def test_a_reason_that_needs_the_constraints_says_so_if_the_case_breaks_them(ask):
    answer = ask("q :- b, not r.\n:- a, b.", "a. b. r.", "q")
    assert answer.broken
    assert "given the constraints" in str(answer)


def test_values_may_name_constants(ask):
    program = "#const k = 3.\nx :- v(k), not w(k)."
    assert ask(program, "v(k).", "x", values={"v(k)": False}).add == ["v(3)"]
    assert ask(program, "v(k).", "x", values={"w(k)": True}).remove == ["w(3)"]


def test_a_set_of_atoms_is_a_foil(ask):
    assert ask(BIRDS, FACTS, {"fly(tweety)", "fly(polly)"}).remove == ["penguin(tweety)"]


def test_an_unsafe_fact_is_quoted_as_it_was_written(ask):
    with pytest.raises(InputError, match=r"facts.lp:2:.*unsafe variables in: bird\(X\)\. "):
        ask(BIRDS, "a.\nbird(X).", "fly(tweety)")


def test_the_condition_of_an_external_sees_a_fact_that_is_set_to_false(ask):
    program = "#external key(X) : user(X), not banned(X).\nin(X) :- key(X)."
    facts = "user(ann; bob). banned(bob)."
    assert ask(program, facts, "in(bob)", values={"banned(bob)": False}).add == ["key(bob)"]
    assert ask(program, facts, "in(ann)", values={"user(ann)": False}).changes is None


def test_set_takes_an_atom_with_an_equals_sign_in_a_string(cli, write):
    files = write("p.lp", 'ok :- tag("a=b").'), write("facts.lp", 'tag("a=b").')
    keys = cli("why", *files, "--foil", "ok", "--set", 'tag("a=b")=false', "--json").json
    assert keys["add"] == ['tag("a=b")']
