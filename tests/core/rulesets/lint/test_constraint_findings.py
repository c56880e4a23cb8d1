"""Void, dead, false-optional and redundant, against exhaustive search and on public models."""

from collections import Counter
from itertools import product
from pathlib import Path
from random import Random
from typing import NamedTuple

import pytest

from contrastive import BackendError, read_rules
from contrastive.rules import Rulebook
from contrastive.rulesets.lint.constraint_crosscheck import crosscheck_constraints
from contrastive.rulesets.lint.constraint_findings import ConstraintReview
from contrastive.rulesets.lint.findings import Kind
from contrastive.rulesets.lint.solvers import CheckedSolver
from rule_worlds import CASES, DOMAINS, HEADS, World
from support import SHARED, needs_shared, seeds


class Model(NamedTuple):
    """A file's text beside its meaning in plain Python."""

    text: str
    cases: list
    values: list
    """Each variable with a value that may be dead."""
    constraints: dict
    """A test of a case for each rule that may be redundant, by its line."""
    tree: dict = {}  # noqa: RUF012
    """A test for each of the tree's own rules, by its text."""
    optional: dict = {}  # noqa: RUF012
    """The parent of each feature that is not mandatory."""


def random_rule_file(seed):
    world = World(seed)
    rules = [world.some_rule() for _ in range(world.random.randint(2, 9))]
    for name in world.random.sample(list(DOMAINS), 2):
        text, _, test = world.some_cell(name)
        rules.append((text, lambda case, name=name, test=test: test(case[name])))
    world.random.shuffle(rules)
    lines = [f"var {head}" for head in HEADS] + [text for text, _ in rules]
    values = [("card", True), ("vip", True), *(("region", value) for value in DOMAINS["region"])]
    constraints = {line: test for line, (_, test) in enumerate(rules, start=len(HEADS) + 1)}
    return Model("\n".join(lines), CASES, values, constraints)


def random_feature_model(seed):
    random = Random(seed)
    names = [f"f{number}" for number in range(8)]
    unplaced = names[1:]
    lines = ["features"]
    tree = {"f0 is the root": lambda case: case["f0"]}
    optional = {}

    def add_feature(parent, depth):
        lines.append("  " * depth + parent + random.choice(["", " {abstract}"]))
        while unplaced and (parent == "f0" or random.random() < 0.4):
            group = random.choice(["mandatory", "optional", "optional", "or", "alternative"])
            members = [unplaced.pop() for _ in range(min(random.randint(1, 3), len(unplaced)))]
            lines.append("  " * (depth + 1) + group)
            add_group(group, parent, members)
            for member in members:
                add_feature(member, depth + 2)

    def add_group(group, parent, members):
        listed = ", ".join(members)
        for member in members:
            tree[f"{member} => {parent}"] = lambda case, member=member: case[parent] >= case[member]
            if group == "mandatory":
                tree[f"{parent} => {member}"] = lambda case, name=member: case[name] >= case[parent]
            else:
                optional[member] = parent
        if group in ("or", "alternative"):
            text = f"{parent} => {'one of ' if len(members) > 1 else ''}{listed}"
            tree[text] = lambda case: sum(map(case.get, members)) >= case[parent]
        if group == "alternative":
            tree[f"at most one of {listed}"] = lambda case: sum(map(case.get, members)) <= 1

    add_feature("f0", 1)
    lines.append("constraints")
    forms = {
        "{0} => {1}": lambda a, b, c: b or not a,
        "!{0} | !{1}": lambda a, b, c: not (a and b),
        "{0} => {1} & !{2}": lambda a, b, c: not a or (b and not c),
        "{0} <=> {1} | {2}": lambda a, b, c: a == (b or c),
    }
    constraints = {}
    for form in random.choices(list(forms), k=random.randint(1, 4)):
        chosen = random.choices(names, k=3)
        lines.append("  " + form.format(*chosen))
        constraints[len(lines)] = lambda case, test=forms[form], chosen=chosen: test(
            *map(case.get, chosen)
        )
    cases = [dict(zip(names, values, strict=True)) for values in product([False, True], repeat=8)]
    values = [(name, True) for name in names]
    return Model("\n".join(lines), cases, values, constraints, tree, optional)


def random_dimacs(seed):
    """Variables 6 and 7 are helpers."""
    random = Random(seed)
    clauses = [
        [random.choice([-1, 1]) * random.randint(1, 7) for _ in range(random.randint(2, 3))]
        for _ in range(random.randint(5, 22))
    ]
    lines = [f"c {number} v{number}" for number in range(1, 6)]
    lines += ["c ind 1 2 3 4 5 0", f"p cnf 7 {len(clauses)}"]
    constraints = {}
    for clause in clauses:
        lines.append(" ".join(map(str, [*clause, 0])))
        constraints[len(lines)] = lambda case, clause=clause: any(
            case[f"v{abs(literal)}"] == (literal > 0) for literal in clause
        )
    names = [f"v{number}" for number in range(1, 8)]
    cases = [dict(zip(names, values, strict=True)) for values in product([False, True], repeat=7)]
    return Model("\n".join(lines), cases, [(name, True) for name in names[:5]], constraints)


def keeping(cases, tests):
    return [case for case in cases if all(test(case) for test in tests)]


def expected_findings(model):
    """Each finding by exhaustive search, with the cases that its cause must rule out."""
    in_tree = keeping(model.cases, model.tree.values())
    valid = keeping(in_tree, model.constraints.values())
    if not valid:
        return {("void", None): model.cases}
    findings = {}
    for name, value in model.values:
        if all(case[name] != value for case in valid):
            findings["dead", (name, value)] = [case for case in model.cases if case[name] == value]
    for name, parent in model.optional.items():
        without = [case for case in model.cases if case[parent] and not case[name]]
        if any(case[name] for case in valid) and all(case[name] >= case[parent] for case in valid):
            findings["false_optional", name] = without
    for line, test in model.constraints.items():
        others = [other for other in model.constraints.values() if other is not test]
        if all(map(test, keeping(in_tree, others))):
            findings["redundant", line] = [case for case in model.cases if not test(case)]
    return findings


def key_of(finding):
    subjects = {
        "void": None,
        "dead": (finding.variable, finding.value),
        "false_optional": finding.variable,
        "redundant": finding.line,
    }
    return finding.kind, subjects[finding.kind]


@pytest.mark.parametrize(
    ("name", "make_model", "kinds"),
    [
        ("m.rules", random_rule_file, {"void", "dead", "redundant"}),
        ("m.uvl", random_feature_model, {"void", "dead", "false_optional", "redundant"}),
        ("m.cnf", random_dimacs, {"void", "dead", "redundant"}),
    ],
)
def test_the_findings_are_those_of_exhaustive_search(write, name, make_model, kinds):
    seen_kinds = set()
    for seed in seeds(50):
        model = make_model(seed)
        expected = expected_findings(model)
        answer = read_rules(write(name, model.text)).lint(details=True, crosscheck=True)
        assert Counter(map(key_of, answer.findings)) == Counter(expected.keys()), model.text
        for finding in answer.findings:
            seen_kinds.add(finding.kind)
            if finding.kind == "redundant":
                assert finding.line not in [rule.line for rule in finding.because]
            cause = [
                model.constraints.get(rule.line) or model.tree[rule.text]
                for rule in finding.because
            ]
            ruled_out = expected[key_of(finding)]
            assert not keeping(ruled_out, cause), model.text
            for spared in range(len(cause)):
                assert keeping(ruled_out, cause[:spared] + cause[spared + 1 :]), model.text
    assert seen_kinds == kinds


def test_since_leaves_out_just_what_the_old_version_had(write):
    for seed in seeds(25):
        new = random_feature_model(seed)
        *kept_lines, _ = new.text.split("\n")
        old = new._replace(constraints=dict(list(new.constraints.items())[:-1]))
        old_file = write("old.uvl", "// Each line has moved.\n" + "\n".join(kept_lines))
        answer = read_rules(write("new.uvl", new.text)).lint(since=old_file)
        expected = expected_findings(new).keys() - expected_findings(old).keys()
        # Of two equal rules, either may count as the old one.
        assert Counter(finding.kind for finding in answer.findings) == Counter(
            kind for kind, _ in expected
        )
        assert set(map(key_of, answer.errors)) <= expected


def test_since_knows_a_clause_whose_variables_were_renumbered(write):
    old = write("old.cnf", "c 1 a\nc 2 b\nc 3 c\np cnf 3 2\n1 0\n1 2 0\n")
    new = write("new.cnf", "c 1 c\nc 2 b\nc 3 a\np cnf 3 3\n3 1 0\n2 3 0\n3 0\n")
    assert [finding.line for finding in read_rules(new).lint(since=old).findings] == [5]


def test_since_knows_a_rule_that_was_renamed_and_respelt(write):
    old = write("old.rules", "b\nfirst: a -> b")
    assert read_rules(write("new.rules", "second: b | ~a\nb")).lint(since=old).findings == []


def test_a_model_that_is_still_void_says_that_nothing_else_was_reviewed(write):
    path = write("m.rules", "a\n~a")
    answer = read_rules(path).lint("a", since=path)
    assert (answer.findings, answer.proved) == ([], [])
    assert "nothing else was reviewed" in str(answer)


def test_an_option_that_can_only_be_a_module_says_so(write):
    (finding,) = read_rules(write("m.rules", "~USB\nDISK -> USB | USB_MODULE")).lint().findings
    assert finding.message == "dead: no valid case has USB on, though USB_MODULE can be"


def test_the_only_member_of_a_group_is_mandatory_in_featureide(write):
    tree = '<alt name="r"><or name="a"><feature name="b"/><feature name="c"/></or></alt>'
    rule = "<rule><var>b</var></rule>"
    text = f"<featureModel><struct>{tree}</struct><constraints>{rule}</constraints></featureModel>"
    findings = read_rules(write("m.xml", text)).lint().findings
    assert list(map(key_of, findings)) == [("false_optional", "b")]


def test_the_input_values_of_a_table_are_not_redundant(write):
    text = """<definitions xmlns="https://www.omg.org/spec/DMN/20191111/MODEL/">
      <decision id="d" name="d"><decisionTable>
        <input><inputExpression typeRef="number"><text>age</text></inputExpression>
          <inputValues><text>[0..120]</text></inputValues></input>
        <output name="d"/>
        <rule><inputEntry><text>-</text></inputEntry><outputEntry><text>1</text></outputEntry></rule>
      </decisionTable></decision></definitions>"""
    rules = read_rules(write("m.dmn", text))
    assert len(rules.rules) == 1
    assert rules.lint().findings == []


def test_the_crosscheck_refuses_a_missed_finding_and_a_spare_cause(write):
    book = read_rules(write("m.rules", "a -> b\n~b\nc | d")).book
    review = ConstraintReview(book, None, details=False)
    assert len(list(review.findings(Kind.DEAD))) == 2
    crosscheck_constraints(book, review.proved)
    first, second = review.proved
    with pytest.raises(BackendError, match="minisat finds that b is dead"):
        crosscheck_constraints(book, {first: review.proved[first]})
    with pytest.raises(BackendError, match="the cause"):
        crosscheck_constraints(book, review.proved | {second: [1, 2]})


def test_a_refutation_that_the_second_solver_does_not_share_is_an_error():
    solver = CheckedSolver(Rulebook(Path("empty.rules")), [[1, 2]])
    solver.search.add_clause([-1])
    with pytest.raises(BackendError, match="first solver"):
        solver.is_refuted((1,))


@needs_shared
@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("busybox-2010-05", {"false_optional": 8, "redundant": 61}),
        ("automotive01", {"dead": 185, "false_optional": 61, "redundant": 883}),
        ("linux", {"dead": 310, "false_optional": 144, "redundant": 994}),
    ],
)
def test_the_counts_of_public_models(name, counts):
    answer = read_rules(SHARED / "data" / "uvl" / f"{name}.uvl").lint(time_limit=None)
    assert (answer.status, answer.counts) == ("optimal", counts)
