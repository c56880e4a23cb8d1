"""Logic programs, against clingo's own answer sets."""

from itertools import product
from random import Random

import clingo
import pytest

from contrastive import InputError, read_formula
from contrastive_formats.programs import grounding
from support import seeds

INPUTS = ["e(1)", "e(2)", "e(3)", "e(4)"]


def some_program(random):
    lines, lower = ["#external e(1..4)."], list(INPUTS)
    for level in range(3):
        own = [f"p({level},{n})" for n in range(3)]
        for head in own * 2:
            body = random.sample(lower + own * 2, random.randint(1, 2))
            body += [f"not {random.choice(lower)}"] * (random.random() < 0.4)
            if random.random() < 0.3:
                terms = (f"{random.randint(-2, 3)},{x} : {x}" for x in random.sample(lower, 3))
                body.append(f"#sum {{ {'; '.join(terms)} }} {random.choice(['>=', '<', '='])} 2")
            lines.append(f"{head} :- {', '.join(body)}.")
        lines.append(f"{own[0]} :- {random.choice(lower)}.")
        lower += own
    return "\n".join(lines + [f":- {random.choice(lower)}, not e(1)."] * (random.random() < 0.3))


@pytest.mark.parametrize("seed", seeds(30))
def test_a_stratified_program_means_its_answer_set(seed, write):
    path = write("p.lp", text := some_program(Random(seed)))
    control = clingo.Control(logger=lambda *_: None)
    control.add(text)
    control.ground()
    formulas = {
        x.symbol: read_formula(path, output=x.symbol) for x in control.symbolic_atoms if x.literal
    }
    for values in product((False, True), repeat=4):
        for name, value in zip(INPUTS, values, strict=True):
            control.assign_external(clingo.parse_term(name), value)
        with control.solve(yield_=True) as models:
            expected = {x for model in models for x in model.symbols(atoms=True)}
        true = {name for name, value in zip(INPUTS, values, strict=True) if value}
        assert {x for x, formula in formulas.items() if formula.value(true)} == expected


def test_reachability_on_the_command_line(cli, write):
    text = "#external edge(1..3,1..3).\nreach(1).\nreach(Y) :- reach(X), edge(X,Y).\n"
    given = ["--fact", '"edge(1,2)" & "edge(2,3)" & "edge(3,1)"', "--kind", "separator"]
    path = write("reach.lp", text + "cut :- not reach(3).")
    assert cli("solve", *given, "--foil", f"@{path}:output=cut", "--json").json["size"] == 2


@pytest.mark.parametrize(
    ("rule", "cause"),
    [
        ("{ a } :- e.", "p.lp:2: a choice"),
        ("a ; b :- e.", "p.lp:2: a disjunction"),
        ("a :- e, not b. b :- not a.", "p.lp:2: . depends on itself through negation"),
        ("#script (python)\nprint(1)\n#end.", "p.lp:2: an embedded script"),
        ("a(X) :- e.", "p.lp:2:.*unsafe"),
        ("a :- e", "p.lp:.*syntax error"),
        ("n(0). n(X+1) :- n(X).", "grounding has over 1,000 rules"),
        ("b :- e.", "unknown atom 'a'"),
    ],
)
def test_what_is_no_formula_is_refused(rule, cause, write, monkeypatch):
    monkeypatch.setattr(grounding, "MAX_RULES", 1000)
    with pytest.raises(InputError, match=cause):
        read_formula(write("p.lp", f"#external e.\n{rule}"), output="a")
