"""Certificates of rule sets: the checker accepts true ones, and rejects false ones."""

import copy
import json
import operator
from fractions import Fraction
from itertools import product

import dratify
import pytest
from pysat.solvers import Minisat22

import contrastive_checker as checker
from contrastive import BackendError, Costs, Limits, read_rules
from contrastive.rulesets import deciding, impasses
from contrastive.rulesets.evidence import certifying
from contrastive.runtime.driver import Driver
from rule_worlds import CASES, DOMAINS, World
from support import CONFIGS, SHARED, command, needs_shared, seeds

LOAN = CONFIGS / "examples" / "loan.rules"
MINOR = {"age": 15, "income": 30000, "region": "EU", "card": True}
SET_MINOR = [f"--set={name}={value}" for name, value in MINOR.items()]
TESTS = {"=": operator.eq, "<": operator.lt, "<=": operator.le}
# A limit may cut `load` at a half, so quarters are needed to meet every cell.
FINE_DOMAINS = DOMAINS | {"load": [n / 4 for n in range(17)]}
FINE_CASES = [dict(zip(DOMAINS, row, strict=True)) for row in product(*FINE_DOMAINS.values())]
LIMITS = [
    None,
    Limits(frozen=["load", "vip"]),
    Limits(only=["load", "region"]),
    Limits(ranges={"age": (2, 4)}, fall_only="card"),
    Limits(move_by={"age": (-1, 2)}, move_within={"load": (3, None)}),
    Limits(categories={"region": ["US"]}, rules="vip -> age > 3"),
]


@pytest.fixture
def in_process(monkeypatch):
    monkeypatch.setattr(Driver, "call", lambda _, function, share=1: function())


def answers_in(world, write):
    random = world.random
    rules = read_rules(write("old.rules", world.as_rules()))

    def keywords():
        return {
            "n": 2,
            "limits": random.choice(LIMITS),
            "costs": Costs(random.choice([{}, {"age": 3, "vip": 0}]), fee=random.choice([0, 1.5])),
            "objective": random.choice(["size", "cost"]),
        }

    yield rules.check(random.choice(CASES), **keywords())
    yield rules.why(random.choice(CASES), **keywords())
    yield rules.check(dict(random.sample(sorted(random.choice(CASES).items()), 3)), partial=True)
    world.rules.reverse()
    yield rules.diff(write("same.rules", world.as_rules()))
    world.rules[0] = world.some_rule()
    world.rows.reverse()
    yield rules.diff(write("new.rules", world.as_rules()))


def is_true(certificate, claim):
    """Judges a claim by trying every case. A SAT solver only works out the gates."""
    case, lists = certificate["case"], certificate["rules"]
    atoms = list(enumerate(certificate["atoms"], 1))

    def literals(values):
        return [
            number if TESTS[test](values[name], edge) else -number
            for number, (name, test, edge) in atoms
        ]

    def clauses(*names):
        return [clause for name in names for rule in lists[name] for clause in rule["clauses"]]

    def is_in_scope(values):
        if claim["fixed"] and not case.items() <= values.items():
            return False
        if not solver.solve(literals(values)):
            return False
        true = set(solver.get_model())
        return "broken" not in claim or any(map(true.isdisjoint, clauses(claim["broken"])))

    def size_and_cost(values):
        distances = {}
        for _, (name, test, edge) in atoms:
            if name in case and TESTS[test](case[name], edge) != TESTS[test](values[name], edge):
                distance = 1 if test == "=" else abs(Fraction(edge) - Fraction(case[name]))
                distance += name == "age" and values[name] > case[name]
                distances[name] = max(distances.get(name, 0), distance)
        prices = (claim["fee"] + claim["rates"].get(n, 0) * d for n, d in distances.items())
        return len(distances), Fraction(sum(prices)) / claim["unit"]

    with Minisat22(bootstrap_with=clauses(*claim["given"])) as solver:
        cells = {tuple(literals(values)): values for values in FINE_CASES}
        candidates = FINE_CASES if claim["fixed"] else cells.values()
        in_scope = list(filter(is_in_scope, candidates))
    if claim["kind"] != "best":
        return bool(in_scope) == (claim["kind"] == "some")
    changed = case | claim["changes"]
    reached = [values for values in in_scope if literals(values | changed) == literals(values)]
    if not reached:
        return False
    size, cost = size_and_cost(reached[0])
    rivals = [
        rival_cost
        for rival_size, rival_cost in map(size_and_cost, in_scope)
        if rival_size <= size or not claim["same_size"]
    ]
    return min(rivals) == cost and round(float(cost), 4) == claim["cost"]


def forge(certificate, claim, random):
    """Alters one thing: the claim, a clause, a limit, the case, a price or a step."""
    structural = ("the definitions", "the variables' declared")
    stated = [name for name in certificate["rules"] if not name.startswith(structural)]
    target = random.choice(["kind", "given", "clause", "clause", "case", "change", "price", "step"])
    name = random.choice(list(DOMAINS))
    if target == "kind":
        claim["kind"] = "some" if claim["kind"] == "none" else "none"
    elif target == "given" and claim["given"][0] in stated:
        claim["given"].remove(random.choice([name for name in claim["given"] if name in stated]))
    elif target == "clause":
        rules = certificate["rules"][random.choice(stated)]
        for clause in random.choice(rules)["clauses"][:1] if rules else ():
            clause[0] = random.choice([1, -1]) * random.randint(1, len(certificate["atoms"]))
    elif target == "case" and name in certificate["case"]:
        certificate["case"][name] = random.choice(DOMAINS[name])
    elif target == "change" and claim["kind"] == "best" and name in certificate["case"]:
        claim["changes"][name] = random.choice(DOMAINS[name])
        claim["cost"] += random.choice([0, 1])
    elif target == "price" and claim["kind"] == "best":
        claim["rates"][name] = random.randint(0, 2 * claim["unit"])
        claim["same_size"] = random.random() < 0.5
    elif target == "step" and claim["kind"] != "some":
        # A forged step matters only beside a false claim.
        claim["given"] = [name for name in claim["given"] if name not in stated]
        claim["proof"] = [[[], [random.randint(-1, 9) for _ in range(random.randint(0, 3))]]]


@pytest.mark.parametrize("seed", seeds(6))
def test_true_claims_are_accepted_and_false_ones_are_not(seed, write, in_process):
    world = World(f"certificates {seed}")
    rejections = 0
    for answer in answers_in(world, write):
        certificate = json.loads(json.dumps(answer.certificate()))
        assert len(checker.check(certificate)) == len(certificate["claims"])
        assert not any("too large" in text for text in certificate["uncovered"])
        for claim in certificate["claims"]:
            assert is_true(certificate, claim)
            for _ in range(8):
                forged = copy.deepcopy(certificate | {"claims": [claim]})
                forge(forged, forged["claims"][0], world.random)
                try:
                    checker.check(forged)
                except checker.Rejected:
                    rejections += 1
                else:
                    assert is_true(forged, forged["claims"][0])
    assert rejections > 20


def test_the_claims_have_the_answers_cost_and_change():
    answer = read_rules(LOAN).check(MINOR, objective="cost")
    claim = answer.certificate()["claims"][-1]
    assert (claim["cost"], claim["changes"]) == (answer.cost, {"age": 18}) and answer.cost == 1.025


def test_the_names_of_the_lists_say_what_is_in_them(in_process):
    limits = Limits(frozen=["region"], rise_only=["income"])
    sentences = checker.check(read_rules(LOAN).check(MINOR, limits=limits, n=2).certificate())
    assert "loan.rules, with an outcome for loan'" in sentences[0]
    assert "'the limits: region may not change; income may not fall'" in sentences[1]
    assert "'age keeps its value'" in sentences[-1]


def test_the_case_is_shown_to_meet_its_reason(in_process):
    answer = read_rules(LOAN).why(MINOR)
    certificate = answer.certificate()
    assert answer.conditions and set(answer.conditions) < set(certificate["claims"][0]["given"])
    assert "loan gives an outcome other than Declined" in checker.check(certificate)[-1]
    assert "which of the wanted outcomes a change gives" in certificate["uncovered"]


def test_a_reason_that_suffices_for_other_cases_only_is_an_error(monkeypatch, in_process):
    infants = {"age": {"low": None, "low_included": False, "high": 3, "high_included": True}}
    monkeypatch.setattr(deciding, "_widened", lambda *_: (infants, ["age <= 3"]))
    with pytest.raises(BackendError, match="does not meet"):
        read_rules(LOAN).why(MINOR)


def test_a_bare_reason_may_have_a_value_that_only_a_limit_names(write, monkeypatch, in_process):
    def too_late(*_):
        raise TimeoutError

    monkeypatch.setattr(deciding, "_widened", too_late)
    rules = read_rules(write("t.csv", "in: region,out: fee\nEU,low\n-,high\n"))
    answer = rules.why({"region": "Mars"}, limits=Limits(categories={"region": ["EU", "Mars"]}))
    assert answer.conditions == ["region is Mars"]
    assert "region is Mars" in checker.check(answer.certificate())[0]


def test_a_conflict_that_time_left_too_large_is_still_certified(monkeypatch, in_process):
    smallest_reason_against = impasses.smallest_reason_against

    def cut_short(book, values, *arguments):
        return smallest_reason_against(book, values, *arguments)._replace(
            values=values, is_proved=False
        )

    monkeypatch.setattr(impasses, "smallest_reason_against", cut_short)
    certificate = read_rules(LOAN).check(MINOR, partial=True, backend="sat").certificate()
    assert "'income is 30000'" in checker.check(certificate)[1]


def test_rules_that_contradict_each_other_are_proved_to(write, in_process):
    answer = read_rules(write("r.rules", "a | b\n~a\n~b\n")).check({"a": True}, partial=True)
    claim = answer.certificate()["claims"][1]
    assert "contradict" in str(answer) and (claim["kind"], claim["fixed"]) == ("none", False)
    assert len(answer.certificate()["claims"]) == 3


def test_new_options_are_listed_as_uncovered(write, in_process):
    answer = read_rules(write("old.rules", "a | b")).diff(write("new.rules", "a | b\nc -> a | b"))
    assert "which options are new or gone" in answer.certificate()["uncovered"]


def test_verify_takes_a_certificate_that_is_larger_than_any_answer(cli, write):
    text = json.dumps(read_rules(LOAN).check(MINOR).certificate())
    assert cli("verify", write("c.json", text + " " * 2**26)).out.startswith("Claim 1 is proved.")


def test_verify_refuses_rows_for_a_rule_set(cli, write):
    path = write("c.json", json.dumps(read_rules(LOAN).check(MINOR).certificate()))
    outcome = cli("verify", path, "--rows", write("rows.csv", "age\n1\n"))
    assert outcome.code == 2 and "--rows needs a model" in outcome.err


def test_a_dearer_change_is_not_passed_off_as_the_best():
    certificate = read_rules(LOAN).check(MINOR, n=2).certificate()
    first, second = (claim for claim in certificate["claims"] if claim.get("same_size"))
    forged = first | {key: second[key] for key in ("changes", "cost", "solution")}
    with pytest.raises(checker.Rejected, match="clause"):
        checker.check(certificate | {"claims": [forged]})


@pytest.mark.parametrize(
    "forgery",
    [
        {"proof": []},
        {"proof": [[[], []]]},
        {"proof": [[[], [0]]]},
        {"proof": [[[], [-1]]]},
        {"proof": "closed"},
        {"kind": "any"},
        {"cost": 2},
        {"cost": "1"},
        {"unit": 0},
        {"fee": -1},
        {"fee": "1e999999999"},
        {"given": ["no such rules"]},
        {"counted": {"age": [0]}},
        {"changes": {"age": 121}},
        {"changes": {"age": "18"}},
        {"solution": list(range(-30, 30))},
    ],
    ids=str,
)
def test_a_malformed_claim_is_rejected(forgery, in_process):
    certificate = read_rules(LOAN).check(MINOR).certificate()
    with pytest.raises(checker.Rejected, match="claim 1"):
        checker.check(certificate | {"claims": [certificate["claims"][1] | forgery]})


def test_a_small_file_cannot_blow_up_the_counter():
    names = [f"x{number}" for number in range(60)]
    claim = {"kind": "best", "given": [], "fixed": False, "changes": {"x59": True}, "cost": 1}
    claim |= {"unit": 2**59, "fee": 0, "rates": {name: 2**n for n, name in enumerate(names)}}
    claim |= {"same_size": False, "counted": {name: [-n] for n, name in enumerate(names, 1)}}
    certificate = {"format": 1, "rules": {}, "integers": [], "case": dict.fromkeys(names, False)}
    certificate |= {"atoms": [[name, "=", True] for name in names], "claims": [claim] * 100}
    certificate |= {"trusted": [], "uncovered": []}
    with pytest.raises(checker.Rejected, match="the counter is too large"):
        checker.check(certificate)


def test_what_is_not_proved_in_time_is_uncovered(monkeypatch):
    def too_late(*_):
        raise TimeoutError

    answer = read_rules(LOAN).check(MINOR)
    monkeypatch.setattr(certifying.Driver, "call", too_late)
    certificate = answer.certificate()
    assert certificate["claims"] == [] and not certifying.has_all_proofs(certificate)
    assert "that the change is the smallest (the time ran out)" in certificate["uncovered"]


def test_an_outside_checker_accepts_the_exported_proofs(write, tmp_path):
    pairs = [f"(a{n} | b{n}) & (b{n} | c{n}) & (c{n} | a{n})" for n in range(4)]
    answer = read_rules(write("triangles.rules", "\n".join(pairs))).check({"a0": False})
    path = write("c.json", json.dumps(answer.certificate()))
    assert len(answer.changes) == 8
    assert checker.main([str(path), "--export", str(tmp_path / "proofs")]) == 0
    formula = dratify.parse_dimacs((tmp_path / "proofs/claim-2.cnf").read_text())
    proof = (tmp_path / "proofs/claim-2.drup").read_text()
    assert dratify.check_proof(formula, proof).ok
    assert not dratify.check_proof(formula, "0\n").ok


@pytest.mark.parametrize(
    "asked",
    [["check", LOAN, *SET_MINOR], ["why", LOAN, *SET_MINOR], ["diff", LOAN, LOAN]],
    ids=["check", "why", "diff"],
)
def test_each_command_writes_a_certificate_that_verify_takes(asked, cli, tmp_path):
    path = tmp_path / "c.json"
    plain, certified = cli(*asked, "--json"), cli(*asked, "--json", "--certificate", path)
    expected = plain.json | {"checked_by": [*plain.json["checked_by"], "certificate"]}
    assert (certified.code, certified.json) == (plain.code, expected)
    assert "Trusted: " in certified.err and checker.__file__ in certified.err
    assert cli("verify", path).out.startswith("Claim 1 is proved.")
    stored = json.loads(path.read_text())
    assert len(cli("verify", path, "--json").json["claims"]) == len(stored["claims"]) > 0
    stored["claims"][-1]["proof"] = []
    path.write_text(json.dumps(stored))
    rejected = cli("verify", path)
    assert rejected.code == 4 and rejected.out.startswith("Rejected: claim ")


def test_a_certificate_never_replaces_an_input(cli, write):
    rules = write("loan.rules", LOAN.read_text())
    outcome = cli("check", rules, *SET_MINOR, "--certificate", rules)
    assert outcome.code == 2 and rules.read_text() == LOAN.read_text()


def test_the_checker_is_loaded_only_for_a_certificate(monkeypatch):
    monkeypatch.setenv("PYTHONPROFILEIMPORTTIME", "1")
    imports = command("check", LOAN, *SET_MINOR).stderr
    assert "contrastive.cli" in imports and "contrastive_checker" not in imports


@needs_shared
def test_the_repair_of_linux_is_certified():
    answer = read_rules(SHARED / "data/uvl/linux.uvl").check(SHARED / "cases/rule-sets/linux.json")
    assert "No such change costs less than 4." in checker.check(answer.certificate())[-1]


def test_a_cost_beyond_the_precision_of_floats_is_certified(write, in_process):
    table = "in: x,out: y\n>0.3,high\n>0.1,high\n>-3,low\n"
    for start in range(2**53 + 1, 2**53 + 9):
        answer = read_rules(write("t.csv", table)).why({"x": start})
        assert "of its size costs less" in checker.check(answer.certificate())[-1]


def test_the_rows_of_a_table_are_listed_with_their_lines():
    rules = read_rules(LOAN)
    (table,) = rules.why(MINOR).certificate()["tables"]
    minor = table["rows"][0]
    assert (minor["name"], minor["line"], minor["outcome"]) == ("minor", 8, "Declined")
    changed = rules.diff(LOAN.with_name("loan-v2.rules")).certificate()
    files = [table["rows"][0]["file"] for table in changed["tables"]]
    assert files == [str(LOAN), str(LOAN.with_name("loan-v2.rules"))]
