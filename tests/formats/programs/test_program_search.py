"""Answers about random programs, against clingo on every subset of the facts and externals."""

from itertools import combinations
from random import Random

import clingo
import pytest

from contrastive import Limits, read_rules
from support import seeds

ATOMS = [*(f"n({n})" for n in (1, 2, 3)), *(f"e({a},{b})" for a in (1, 2, 3) for b in (1, 2, 3))]
ATOMS += ["p(1)", "p(2)", "-q(1)", "-q(2)"]
LAYERS = [
    [
        "p(X) :- n(X), not e(X,_).",
        "p(Y) :- p(X), e(X,Y).",
        "p(X+1) :- n(X), X < k.",
        "p(1..2) :- e(3,_).",
        "p(X) :- e(X,(1;2)).",
        "p(X) :- n(X), p(Y) : e(Y,X).",
        "p(X) :- X = 1..3, #count { Y : p(Y), e(Y,X) } >= 2.",
    ],
    [
        "q(X) :- p(X), not n(X).",
        "q(N) :- N = #count { X : p(X) }.",
        "q(X) :- n(X), not p(X..2).",
        "q(M) :- M = #max { X : n(X) }, p(M).",
        "q(X) :- n(X), e(X,Y) : p(Y).",
        "q(X*Y) :- e(X,Y), X * Y <= 3, not not p(X).",
    ],
    [
        "r(X) :- q(X), not p(X).",
        "r(X) :- X = 1..3, not q(X), 1 { p(1..3) } 2.",
        "r(X) :- -q(X), #sum { Y : q(Y); -1,Y : p(Y) } > 0.",
        "r(X) :- r(X-1), e(_,X).",
    ],
    [":- q(X), r(X).", ":- not p(1), not n(2).", ":- e(X,Y), e(Y,X), X < Y.", "", "", "", ""],
]


def answer_set(rules, facts):
    control = clingo.Control(["--warn=none", "0"])
    control.add(rules + "".join(f"{fact}." for fact in facts))
    control.ground()
    with control.solve(yield_=True) as models:
        found = [set(map(str, model.symbols(atoms=True))) for model in models]
    assert len(found) <= 1
    return found[0] if found else None


def subsets(items):
    return [frozenset(x) for size in range(len(items) + 1) for x in combinations(items, size)]


def some_rules(random):
    rules = [rule for layer in LAYERS for rule in random.sample(layer, 2)]
    return "\n".join(["#const k = 3.", *rules, ""])


@pytest.mark.parametrize("seed", seeds(18))
def test_why_agrees_with_exhaustive_search(seed, write):
    random = Random(seed)
    fixed, *inputs = random.sample(ATOMS, 7)
    facts, externals = frozenset(inputs[:4]), inputs[4:]
    text = some_rules(random) + f"{fixed}.\n"
    models = {subset: answer_set(text, subset) for subset in subsets(inputs)}
    rules = read_rules(write("p.lp", text + "".join(f"#external {x}.\n" for x in externals)))
    case = write("facts.lp", "".join(f"{fact}.\n" for fact in sorted(facts)))
    frozen = random.sample(inputs, random.randint(0, 2))
    allowed = [subset for subset in models if (subset ^ facts).isdisjoint(frozen)]
    keywords = {"backend": ["sat", "asp", "bdd"][seed % 3], "limits": Limits(frozen=frozen)}

    checked = rules.check(case, **keywords)
    repairs = [len(subset ^ facts) for subset in allowed if models[subset] is not None]
    assert checked.valid == (models[facts] is not None)
    assert (None if checked.changes is None else len(checked.changes)) == min(repairs, default=None)

    for name in (f"{predicate}({random.randint(1, 3)})" for predicate in "pqr"):
        wanted = name not in (models[facts] or ())
        foil = name if wanted else f"not {name}"
        good = {x for x, model in models.items() if model is not None and (name in model) == wanted}
        answer = rules.why(case, foil, **keywords)
        assert "clingo" in answer.checked_by
        sizes = [len(subset ^ facts) for subset in allowed if subset in good]
        if sizes:
            assert (answer.status, len(answer.changes)) == ("optimal", min(sizes))
            assert (facts - set(answer.remove)) | set(answer.add) in good.intersection(allowed)
        else:
            assert answer.status == "unsolvable"
        reasons = [part for part in subsets(inputs) if all((x ^ facts) & part for x in good)]
        assert frozenset(answer.reason) in reasons
        assert len(answer.reason) == len(reasons[0])
        if models[facts] is not None:
            assert_true_of(models[facts], answer, name)


def assert_true_of(model, answer, name):
    assert all(step.atom in model for step in answer.derivation)
    if name in model:
        assert answer.derivation[0].atom == name
    for blocked in answer.blocked:
        assert blocked.atom not in model
        assert blocked.missing or blocked.present or blocked.failed
        assert model.isdisjoint(blocked.missing)
        assert model.issuperset(blocked.present)
        assert set(blocked.present) <= {step.atom for step in answer.derivation}


@pytest.mark.parametrize("seed", seeds(6))
def test_diff_agrees_with_exhaustive_search(seed, write):
    random = Random(seed)
    old = some_rules(random)
    lines = old.split("\n")
    del lines[random.randrange(1, 7)]
    new = "\n".join(lines)
    facts = random.sample(ATOMS, 5)
    case = write("facts.lp", "".join(f"{fact}.\n" for fact in facts))
    is_same = all(answer_set(old, x) == answer_set(new, x) for x in subsets(facts))
    assert read_rules(write("a.lp", old), facts=case).diff(write("b.lp", new)).same == is_same


@pytest.mark.parametrize("seed", seeds(5))
def test_a_dense_loop_reaches_its_fixed_point(seed, write):
    random = Random(seed)
    edges = random.sample([f"e({a},{b})" for a in range(7) for b in range(7) if a != b], 16)
    text = "r(0). r(Y) :- r(X), e(X,Y).\n"
    book = read_rules(write("p.lp", text)).book_for(edges)
    formulas = {f"r({node})": book.parse(f"r({node})") for node in range(7)}
    for _ in range(60):
        facts = set(random.sample(edges, random.randint(5, 11)))
        derived = {name for name, formula in formulas.items() if formula.value(facts)}
        assert derived == answer_set(text, facts) - facts
