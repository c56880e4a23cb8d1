"""Sequences of partial checks on one rule set give what exhaustive search and a new one give."""

import gc
import pickle
from concurrent.futures import ThreadPoolExecutor
from itertools import combinations, product
from pathlib import Path
from random import Random

import pytest

from contrastive import Costs, RuleSet, read_rules
from contrastive.rules import Rulebook
from contrastive.rulesets import backbone, conflicts, witnesses
from contrastive.rulesets.backbone import Backbone
from contrastive.rulesets.configurator import Configurator
from contrastive.rulesets.evidence import choices
from contrastive.runtime.processes import pool
from rule_worlds import CASES, DOMAINS, World, agrees, distance, fewest_that_rule_out, moved
from support import CONFIGS, SHARED, needs_shared, seeds

PLAYER = CONFIGS / "examples" / "player.uvl"


def clicks(random, domains, count):
    """Yields the choices after each click, which makes, changes or takes back one of them."""
    chosen = {}
    for _ in range(count):
        name = random.choice(list(domains))
        if name in chosen and random.random() < 0.7:
            del chosen[name]
        else:
            chosen[name] = random.choice(domains[name])
        yield dict(chosen)


def settled(answer):
    """The parts of an answer that leave no choice among equally good ones."""
    sizes = len(answer.conflict or ()), len(answer.changes or ()), answer.cost
    consequences = list((answer.forced or {}).items()), answer.narrowed, answer.outcomes
    return answer.valid, answer.status, answer.checked_by, consequences, sizes


def assert_as_exhaustive(answer, chosen, valid):
    completions = [case for case in valid if agrees(case, chosen)]
    assert answer.valid == bool(completions)
    if completions:
        left = {name: {case[name] for case in completions} for name in valid[0].keys() - chosen}
        assert answer.forced == {name: min(left[name]) for name in left if len(left[name]) == 1}
        return
    assert not any(agrees(case, answer.conflict) for case in valid)
    assert len(answer.conflict) == fewest_that_rule_out(chosen, valid)
    if valid:
        repaired = chosen | {name: new for name, (_, new) in answer.changes.items()}
        best = min((len(moved(chosen, case)), distance(chosen, case)) for case in valid)
        assert (len(answer.changes), distance(chosen, repaired)) == best
    else:
        assert answer.status == "unsolvable"


def random_clauses(random, variable_count, clause_count):
    variables = range(1, variable_count + 1)
    return [
        [random.choice([number, -number]) for number in random.sample(variables, width)]
        for width in random.choices([1, 2, 3, 4], [1, 10, 20, 5], k=clause_count)
    ]


def models_of(clauses, variable_count):
    assignments = map(set, product(*((number, -number) for number in range(1, variable_count + 1))))
    return [model for model in assignments if not any(map(model.isdisjoint, clauses))]


@pytest.mark.parametrize("seed", seeds(6))
def test_clicks_on_numbers_enumerations_and_a_decision(seed, write):
    world = World(f"clicks {seed}")
    rules = read_rules(write("w.rules", world.as_rules()))
    valid = [case for case in CASES if world.outcome(case) and not world.broken(case)]
    # A number between two whole ones has no exact distance in `rule_worlds`.
    for chosen in clicks(world.random, DOMAINS | {"load": range(5)}, 15):
        answer = rules.check(chosen, partial=True)
        assert_as_exhaustive(answer, chosen, valid)
        assert settled(answer) == settled(RuleSet(rules.book).check(chosen, partial=True))
        if answer.valid:
            outcomes = {world.outcome(case) for case in valid if agrees(case, chosen)}
            assert answer.outcomes == ({"d": min(outcomes)} if len(outcomes) == 1 else {})


@pytest.mark.parametrize("seed", seeds(6))
def test_clicks_on_flags_and_helpers(seed, write):
    random = Random(seed)
    clauses = random_clauses(random, 9, 16)
    names = {number: f"f{number}" for number in range(1, 8)}
    lines = [f"c {number} {name}" for number, name in names.items()]
    lines += [f"c ind {' '.join(map(str, names))} 0", f"p cnf 9 {len(clauses)}"]
    lines += [" ".join(map(str, [*clause, 0])) for clause in clauses]
    rules = read_rules(write("m.cnf", "\n".join(lines)))
    assert rules.book.helpers
    models = models_of(clauses, 9)
    valid = [{name: number in model for number, name in names.items()} for model in models]
    for chosen in clicks(random, dict.fromkeys(names.values(), (False, True)), 15):
        assert_as_exhaustive(rules.check(chosen, partial=True), chosen, valid)
        keywords = {"n": 2, "objective": "cost", "costs": Costs(weights={"f1": 3, "f2": 0.5})}
        answer = rules.check(chosen, partial=True, **keywords)
        general = rules.check(chosen, partial=True, backend="sat", **keywords)
        assert (answer.status, answer.cost) == (general.status, general.cost)
        assert len(answer.alternatives) == len(general.alternatives)


@pytest.mark.parametrize("seed", seeds(20))
def test_repaired_and_pruned_witnesses_hide_no_forced_literal(seed, monkeypatch):
    monkeypatch.setattr(witnesses, "_FEWEST_TO_PRUNE", 3)
    monkeypatch.setattr(backbone, "_NEIGHBOURS_PER_MODEL", 4)
    random = Random(seed)
    clauses = [*random_clauses(random, 10, random.randint(8, 25)), [11]]
    models = models_of(clauses, 11)
    literals = [*range(-10, 0), *range(1, 11)]
    solver = Backbone(Rulebook(Path("empty.rules")), clauses, 11, literals)
    for chosen in clicks(random, {number: (number, -number) for number in range(1, 6)}, 100):
        assumed = list(chosen.values())
        left = [model for model in models if model.issuperset(assumed)]
        model = solver.model(assumed)
        assert set(model) in left if left else model is None
        if left:
            assert solver.ruled_out(assumed) == set(literals).difference(*left)


def test_solvers_do_not_grow_with_the_number_of_clicks(monkeypatch):
    monkeypatch.setattr(choices, "_PROOFS_PER_SOLVER", 10)
    monkeypatch.setattr(conflicts, "_QUESTIONS_PER_SOLVER", 10)
    book = read_rules(PLAYER).book
    configurator = Configurator(book)
    sizes = []
    for chosen in clicks(Random(0), dict.fromkeys(book.names, (False, True)), 1000):
        configurator.choose(chosen)
        configurator.smallest_conflict(chosen | {"video": True, "tiny": True})
        solvers = configurator._prover, configurator._conflict_finder._probe
        sizes.append(sum(owner._solver.nof_vars() for owner in solvers))
    assert max(sizes[500:]) < 1.5 * max(sizes[:100])


def test_each_decision_has_its_own_solver(write):
    text = "decide first:\n  a => Yes\ndecide second:\n  b => Yes\n"
    rules = read_rules(write("two.rules", text))
    for decision, forced in [("first", "a"), (None, "ab"), ("second", "b"), ("first", "a")]:
        assert rules.check(partial=True, decision=decision).forced == dict.fromkeys(forced, True)


def test_a_click_after_a_time_out_is_right(write):
    pigeons = [[f"p{pigeon}h{hole}" for hole in range(15)] for pigeon in range(16)]
    lines = [f"hard -> {' | '.join(holes)}" for holes in pigeons]
    for hole in zip(*pigeons, strict=True):
        lines += [f"~{first} | ~{second}" for first, second in combinations(hole, 2)]
    rules = read_rules(write("pigeons.rules", "\n".join(lines)))
    easy = {"hard": False, "p0h0": True}
    expected = {holes[0]: False for holes in pigeons[1:]}
    assert rules.check(easy, partial=True).forced == expected
    stopped = rules.check({"hard": True}, partial=True, time_limit=0.2)
    assert (stopped.status, stopped.valid, stopped.forced) == ("unknown", None, None)
    assert rules.check(easy, partial=True).forced == expected


def test_threads_share_a_rule_set():
    rules = read_rules(PLAYER)
    sequence = list(clicks(Random(1), dict.fromkeys(["video", "tiny", "tls"], (False, True)), 30))

    def check(chosen):
        return settled(rules.check(chosen, partial=True))

    with ThreadPoolExecutor(3) as threads:
        assert list(threads.map(check, sequence)) == list(map(check, sequence))


def test_a_used_rule_set_can_be_pickled_and_leaves_nothing_held():
    def kept_keys():
        return {key for process in pool._all for key in process.kept_keys}

    earlier_keys = kept_keys()
    rules = read_rules(PLAYER)
    answer = rules.check({"video": True}, partial=True)
    copied = pickle.loads(pickle.dumps(rules))
    assert copied.check({"video": True}, partial=True).forced == answer.forced
    assert len(kept_keys() - earlier_keys) == 2
    del rules, copied
    gc.collect()
    assert not kept_keys() - earlier_keys


@needs_shared
def test_clicks_on_a_real_model_match_a_new_solver():
    book = read_rules(SHARED / "data" / "uvl" / "axtls.uvl").book
    configurator = Configurator(book)
    random = Random(0)
    chosen = {}
    for _ in range(60):
        consequences = configurator.choose(chosen)
        assert consequences == Configurator(book).choose(chosen)
        name = random.choice([name for name in book.names if name not in consequences.forced])
        if chosen.pop(name, None) is None:
            chosen[name] = random.random() < 0.5
