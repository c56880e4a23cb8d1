"""A logic program's constraints as rules, and the text and the sizes that are refused."""

import sys
from itertools import product

import clingo
import pytest

from contrastive import InputError, read_formula, read_rules
from contrastive.cli import run
from contrastive_formats.programs import worker

DOOR = """#external day. #external night. #external key(ann;bob).
:- day, night.
% Größe
name("é"). :- key(X),
    night.
in(X) :- key(X).  :- not in(ann), day.
"""


@pytest.mark.parametrize(
    ("on", "expected"),
    [
        (["day", "night", "key(ann)"], [(2, ":- day, night."), (4, ":- key(X), night.")]),
        (["night", "key(ann)", "key(bob)"], [(4, ":- key(X), night.")]),
        (["day"], [(6, ":- not in(ann), day.")]),
        ([], []),
    ],
)
def test_each_broken_constraint_has_its_line_and_text(on, expected, write):
    answer = read_rules(write("door.lp", DOOR)).check({"only": on})
    assert [(rule.line, rule.text) for rule in answer.broken] == expected


def test_the_output_is_a_rule_beside_the_constraints(write):
    answer = read_rules(write("door.lp", DOOR), output="in( bob )").check({"day": True})
    assert [rule.name for rule in answer.broken] == ["output", "line 6"]


@pytest.mark.parametrize(
    "rules",
    [
        "#false :- e(1), e(2).",
        "#true :- e(1).",
        "not e(1) :- e(2).",
        "not e(1..2) :- e(3).",
        "not not e(1;2) :- e(3).",
        "X < 3 :- e(X).",
        "1 < X < 3 :- e(X).",
        "X = 1..2 :- e(X).",
        "p :- e(1). -p :- e(2).",
        "p. -p.",
        "p. :- p.",
        ":- #count { X : e(X) } != 2.",
        ":- e(X) : X = 1..2.",
        "#external r. [release]\n:- not r, e(1).",
        ":- e(1). #show X : e(X). #heuristic e(1). [1,true]",
    ],
)
def test_a_constraint_of_any_form_means_what_it_does_in_clingo(rules, write):
    text = f"#external e(1..3).\n{rules}"
    formula = read_formula(write("p.lp", text))
    control = clingo.Control(logger=lambda *_: None)
    control.add(text)
    control.ground()
    for values in product((False, True), repeat=3):
        inputs = dict(zip(["e(1)", "e(2)", "e(3)"], values, strict=True))
        for name, value in inputs.items():
            control.assign_external(clingo.parse_term(name), value)
        true_atoms = {name for name, value in inputs.items() if value}
        assert formula.value(true_atoms) == control.solve().satisfiable


def test_an_external_that_is_left_out_has_its_default(write):
    rules = read_rules(write("p.lp", "#external a. [true]\n#external b.\n:- not a.\n:- b."))
    assert rules.check({"b": False}).valid
    assert not rules.check({"a": False}).valid
    assert not rules.check({"only": []}).valid


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ('%* rules *% #include "other.lp".', "#include"),
        ('%* a %* b *% *% #include "other.lp".', "#include"),
        ('q("%"). #include "other.lp".', "#include"),
        ('q("\\""). #include <incmode>.', "#include"),
        ("q :- größe.", "'ö'"),
        ("q(“a”).", "'“'"),
        ('q("größe).', "'ö'"),
        ('q("\\größe").', "'ö'"),
        ("q :-\u00a0e.", "xa0"),
    ],
)
def test_text_that_clingo_must_not_see_is_refused(line, cause, write):
    with pytest.raises(InputError, match=rf"p\.lp:2: .*{cause}"):
        read_formula(write("p.lp", f"#external e.\n{line}\np :- e."), output="p")


@pytest.mark.parametrize(
    "line",
    [
        '%*\n#include "größe.lp".\n*%',
        "%* a %* b *% größe *%",
        "%* % *% größe\n größe *%",
        "#! größe",
        'q("#include größe").',
    ],
)
def test_comments_and_strings_may_hold_anything(line, write):
    assert str(read_formula(write("p.lp", f"#external e.\n{line}\np :- e."), output="p")) == "e"


@pytest.mark.parametrize("output", ["é", 'p("é', "p(", "\udce9", '"\udce9"x'])
def test_an_output_that_is_no_term_is_unknown(output, write):
    with pytest.raises(InputError, match="unknown atom"):
        read_formula(write("p.lp", "#external e.\np :- e."), output=output)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux limits the memory")
@pytest.mark.parametrize(
    "rule",
    [":- e, #count { X,Y,Z : n(X), n(Y), n(Z) } > 3.", f":- e, q({', '.join(['(1;2)'] * 40)})."],
)
def test_a_grounding_that_fills_the_memory_is_refused(rule, write, monkeypatch):
    monkeypatch.setattr(worker, "MAX_BYTES", 32 * 2**20)
    with pytest.raises(InputError, match="grounding is too large"):
        read_formula(write("p.lp", f"#external e.\nn(1..2000).\n{rule}"))


def test_a_grounding_without_end_is_stopped(write, monkeypatch):
    monkeypatch.setattr(worker, "MAX_SECONDS", 0.3)
    text = "#external e.\nn(1..2000).\n:- e, n(W), n(X), n(Y), n(Z), W + X + Y + Z < 0."
    with pytest.raises(InputError, match="grounding takes over"):
        read_formula(write("p.lp", text))


def test_a_count_past_the_limit_is_refused(write):
    with pytest.raises(InputError, match="this count is too large"):
        read_formula(write("p.lp", "#external e(1..3000).\n:- #count { X : e(X) } >= 1500."))


def test_grounding_keeps_the_time_limit_of_a_command(write, capsys):
    text = "#external e.\nn(1..2000).\n:- e, n(W), n(X), n(Y), n(Z), W + X + Y + Z < 0."
    assert run(["check", str(write("p.lp", text)), "--partial", "--time-limit", "1"]) == 2
    assert "grounding takes over the time limit of 1 s" in capsys.readouterr().err
