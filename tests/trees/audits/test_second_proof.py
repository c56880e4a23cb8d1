"""With any kernel or narrowing step of an audit broken, nothing false reaches the user."""

import ast
from dataclasses import replace
from functools import cache
from itertools import pairwise, product
from typing import NamedTuple

import numpy as np
import pandas as pd
import pytest
from scipy.special import logit
from sklearn.compose import make_column_transformer
from sklearn.ensemble import GradientBoostingClassifier, VotingClassifier
from sklearn.pipeline import make_pipeline

from contrastive import BackendError, InputError
from contrastive_trees import Audit, Explainer
from contrastive_trees.audits import examples, pairs, search, space
from contrastive_trees.audits.checks import proof, scope
from contrastive_trees.audits.checks.proof import SecondProof
from contrastive_trees.audits.derived_values import DerivedSolver
from contrastive_trees.audits.pairs import Pairs
from contrastive_trees.audits.question import AuditQuestion
from contrastive_trees.audits.search import AuditSearch
from contrastive_trees.audits.space import Space
from contrastive_trees.check.verifier import find_point
from contrastive_trees.ensemble.boxes import Region
from contrastive_trees.ensemble.differences import Difference, Differences
from contrastive_trees.ensemble.goals import Goal, Levels
from contrastive_trees.ensemble.link_tables import LinkTable
from contrastive_trees.questions.rules import Rule
from contrastive_trees.search import driver, maximum
from contrastive_trees.search.kernels.records import DONE, FOUND
from support import ROOT

NAMES = ["a", "b", "c", "d"]
GRID = pd.DataFrame(product(range(5), repeat=4), columns=NAMES)
GRID["gap"] = GRID.a - GRID.b
MERIT = GRID.a + GRID.b + 2 * (GRID.c == 2) * (GRID.b > 2) + 2 * (GRID.d > 3) * (GRID.a > 2)
IN_GRID = [f"0 <= {name} <= 4" for name in NAMES]
RULES = {
    None: lambda rows: rows.a == rows.a,
    "a <= 3": lambda rows: rows.a <= 3,
    "a >= 3 -> b <= 1": lambda rows: (rows.a < 3) | (rows.b <= 1),
    "b >= 3 -> c != 3": lambda rows: (rows.b < 3) | (rows.c != 3),
    "a + b <= 5": lambda rows: rows.a + rows.b <= 5,
}


def booster(seed=0):
    return GradientBoostingClassifier(
        n_estimators=8, learning_rate=0.5, max_features=3, random_state=seed
    )


@cache
def fitted(name):
    """A model with its columns. Each is fitted on the whole grid."""
    mean = VotingClassifier([("one", booster(1)), ("other", booster(2))], voting="soft")
    model, columns, labels = {
        "booster": (booster(), NAMES, MERIT > 6),
        "challenger": (booster(), NAMES, MERIT > 7),
        "mean": (mean, NAMES, MERIT > 6),
        "classes": (booster(), NAMES, np.digitize(MERIT, [5, 7])),
        "derived": (booster(), [*NAMES, "gap"], MERIT + 3 * (GRID.gap > 1) > 6),
    }[name]
    return model.fit(GRID[columns], labels), columns


DATA = GRID[(GRID.a <= 2) & (GRID.b <= 2) & (GRID.c <= 1) & (GRID.d <= 1)]
"""Rows so far from the cut-off that the data shows few of the faults."""
NEAR_DATA = pd.concat([DATA, GRID.query("a in (1, 4) and b == 4 and c in (0, 2) and d == 0")])


@cache
def explainer(name, is_near=False):
    model, columns = fitted(name)
    derived = {"gap": "a - b"} if name == "derived" else None
    data = (NEAR_DATA if is_near else DATA)[columns]
    return Explainer(model, data, whole=columns, derived=derived, linked=False)


class Ask(NamedTuple):
    """A question, which knows its true answer from the model's predictions on the whole grid."""

    kind: str
    feature: str | None = None
    rule: str | None = None
    model: str = "booster"
    is_near: bool = False

    def finding(self, **keywords):
        where = [self.rule] if self.rule else []
        if self.model == "derived" or "+" in str(self.rule):
            where += IN_GRID
        if self.model == "classes" and self.kind != "ignores":
            keywords["of"] = 2
        subject = {"always": [False], "agrees": [explainer("challenger")], "highest": []}
        ask = getattr(Audit(explainer(self.model, self.is_near)), self.kind)
        finding = ask(*subject.get(self.kind, [self.feature]), where=where, **keywords)
        finding.to_dict()  # The examples and the counts are worked out only now.
        return finding

    def measure(self, rows):
        """The number of which the question asks for the greatest, or the greatest change."""
        model, columns = fitted(self.model)
        if self.kind == "agrees":
            return 1.0 * (
                model.predict(rows[NAMES]) != fitted("challenger")[0].predict(rows[NAMES])
            )
        if self.kind in ("always", "ignores"):
            return 1.0 * model.predict(rows[columns])
        scores = model.predict_proba(rows[columns])[:, -1]
        return scores if self.kind == "highest" or self.model == "mean" else logit(scores)

    def values(self):
        """For each audited row, its measure or the most that this moves with the feature."""
        rows = GRID[RULES[self.rule](GRID)]
        values = pd.Series(self.measure(rows), rows.index)
        if self.feature is None:
            return values
        lines = values.groupby([rows[name] for name in NAMES if name != self.feature])
        if self.kind == "monotone":
            return lines.diff(-1).fillna(0).clip(lower=0)
        return np.maximum(lines.transform("max") - values, values - lines.transform("min"))

    def falsehoods(self, finding):
        """Yields what the finding states although it is not so."""
        values = self.values()
        if finding.holds is not None and finding.holds != (values.max() < 1e-6):
            yield "verdict"
        if finding.bound is not None and finding.bound < values.max() - 1e-6:
            yield "bound"
        if finding.value is not None and finding.value > values.max() + 1e-6:
            yield "value"
        data = NEAR_DATA if self.is_near else DATA
        if finding.affected == 0 and values.reindex(data.index).max() > 1e-6:
            yield "no row of the data"
        if finding.rows is not None and not self.is_shown_by(finding):
            yield "example"
        if finding.region is not None:
            meets = np.ones(len(GRID), bool)
            for condition in finding.region:
                intervals = condition.phrase.intervals
                numbers = [n for n in range(5) if any(n in interval for interval in intervals)]
                meets &= GRID[condition.feature.name].isin(numbers)
            if not values.reindex(GRID.index[meets], fill_value=0).all():
                yield "region"

    def is_shown_by(self, finding):
        rows = finding.rows
        differing = {name for name in NAMES if rows[name].nunique() > 1}
        if differing - {self.feature} or not RULES[self.rule](rows).all():
            return False
        if "gap" in rows and (rows.gap != rows.a - rows.b).any():
            return False
        measures = self.measure(rows)
        value = measures[0] if self.feature is None else abs(measures[0] - measures[1])
        if self.kind == "monotone":
            return measures[0] > measures[1] and rows[self.feature].is_monotonic_increasing
        return value > 0 if finding.value is None else value == pytest.approx(finding.value)


ALWAYS, AGREES, HIGHEST = Ask("always"), Ask("agrees"), Ask("highest")
IGNORES, EFFECT, MONOTONE = Ask("ignores", "d"), Ask("effect", "d"), Ask("monotone", "c")
IN_DATA, WITH_A_REGION = Ask("ignores", "a", is_near=True), Ask("always", is_near=True)
RULED = Ask("highest", rule="a >= 3 -> b <= 1")
RULED_PAIRS = Ask("effect", "a", rule="a >= 3 -> b <= 1")
BOXED = Ask("always", rule="a <= 3")
COMPARED = Ask("highest", rule="a + b <= 5")
ACROSS_A_GAP = Ask("monotone", "c", rule="b >= 3 -> c != 3")
DERIVED, DERIVED_PAIRS = Ask("always", model="derived"), Ask("effect", "b", model="derived")
OF_A_MEAN, EFFECT_ON_A_MEAN = Ask("ignores", "d", model="mean"), Ask("effect", "d", model="mean")
CLASSES, PROBABILITY = Ask("ignores", "d", model="classes"), Ask("highest", model="classes")


# A fault takes the function that it breaks, and returns the broken one.


def returns(result):
    return lambda _: lambda *_: result


def changes(change):
    """The fault of passing a function's result through `change`."""
    return lambda function: lambda *arguments, **keys: change(function(*arguments, **keys))


def finds_the_start(_):
    def reach(_goal, stack, _scratch, near, permitted, _prices):
        stack.state[0]["found"], stack.boxes[0, : len(near)]["cell"] = 0, near
        return FOUND if len(permitted) else DONE

    return reach


def climbs_anywhere(climb):
    return lambda goal, scratch, point, row, permitted, roles: climb(
        goal, scratch, point, row, np.ones_like(permitted), roles
    )


def climbs_back(_):
    def climb(_goal, _scratch, point, _row, permitted, _roles):
        point[0] = permitted.argmax()
        return 0

    return climb


def shifts(columns, change):
    """The fault of changing the sums at the point, in the last column, or the gains of moves."""

    def fault(profile):
        def broken(goal, point, is_free, gains, path):
            work = profile(goal, point, is_free, gains, path)
            gains[:-1, columns] = change(gains[:-1, columns])
            return work

        return broken

    return fault


def pairs_no_leaves(within):
    def broken(differences, box):
        differences._tests = {}
        return within(differences, box)

    return broken


def out_of_reach(margins):
    return [margin._replace(levels=Levels.at(1e6)) for margin in margins]


def keeps_only_implied_margins(flip):
    def broken(*arguments):
        fault = flip(*arguments)
        implied = [goal.margins[-1]._replace(levels=Levels.at(0)) for goal in fault.target.goals]
        goals = tuple(Goal([margin]) for margin in implied)
        return fault._replace(target=replace(fault.target, goals=goals))

    return broken


def gains_nothing(_):
    return property(lambda _table: LinkTable(np.zeros((4, 2)), -1.0, 1.0))


def ignores_gaps(_):
    def steps(self, order):
        for cell, higher in pairwise(order):
            box = list(self._space.grid.everything)
            box[self._axis], box[self._twin] = 1 << cell, 1 << higher
            yield box

    return steps


def takes_any_two_cells(_):
    return lambda self, _order: iter([self._space.grid.everything])


def ignores_formulas(_):
    return lambda solver, point, near, *_: solver._space.rows_at(point, near)


def without_highest_cells(region):
    box = [cells & ~(1 << cells.bit_length() - 1) or cells for cells in region.box]
    return region._replace(box=box)


def frees_the_second_row(doubled):
    def broken(single, axes):
        pair = doubled(single, axes)
        pair.region = Region(pair.region.box, single.region.forbidden)
        return pair

    return broken


def doubles(change):
    return lambda doubled: lambda single, axes: doubled(single, change(axes))


def leaves_derived_columns_behind(doubled):
    def broken(single, axes):
        single.formulas = lambda: iter(())
        pair = doubled(single, axes)
        del single.formulas, pair.formulas
        return pair

    return broken


def searches_no_flip(refute):
    def broken(question, faults, scan, by_predictions, _searched):
        impossible = [Goal(out_of_reach(faults[0].target.goals[0].margins))]
        searched = faults[0]._replace(target=replace(faults[0].target, goals=impossible))
        return refute(question, faults, scan, by_predictions, [searched])

    return broken


MOVES, AT_POINT = slice(0, -1), -1
EVERY_KIND = [ALWAYS, AGREES, IGNORES, CLASSES, PROBABILITY, OF_A_MEAN, DERIVED, RULED]
FAULTS = {
    "reach prunes": (driver, "reach", returns(DONE), [*EVERY_KIND, WITH_A_REGION]),
    "the ascent prunes": (search, "points_above", returns(()), [EFFECT, MONOTONE, HIGHEST]),
    "reach accepts": (driver, "reach", finds_the_start, [ALWAYS, IGNORES, RULED]),
    "climb prunes": (driver, "climb", climbs_back, [HIGHEST]),
    "climb accepts": (driver, "climb", climbs_anywhere, [Ask("highest", rule="a <= 3")]),
    "profile sees no gain": (driver, "profile", shifts(MOVES, np.zeros_like), [IN_DATA]),
    "profile sees gains": (driver, "profile", shifts(MOVES, lambda gain: gain + 99), [EFFECT]),
    "profile adds too little": (driver, "profile", shifts(AT_POINT, lambda x: x - 1), [EFFECT]),
    "profile adds too much": (driver, "profile", shifts(AT_POINT, lambda x: x + 1), [EFFECT]),
    "the first bound prunes": (search, "bound_of", returns(0.0), [EFFECT, MONOTONE]),
    "the bound of a level prunes": (maximum, "bound_of", returns(0.0), [EFFECT]),
    "difference trees prune": (Differences, "within", pairs_no_leaves, [IGNORES, EFFECT, MONOTONE]),
    "differences are too small": (Difference, "of", changes(lambda rise: rise * 0.5), [EFFECT]),
    "differences are too large": (Difference, "of", changes(lambda rise: rise * 2), [EFFECT]),
    "implied margins prune": (Pairs, "_rises_of_sums", changes(out_of_reach), [IGNORES, CLASSES]),
    "implied margins accept": (Pairs, "flip", keeps_only_implied_margins, [IGNORES]),
    "gains of means prune": (
        pairs, "_gains", changes(out_of_reach), [OF_A_MEAN, EFFECT_ON_A_MEAN],
    ),
    "the table of gains prunes": (LinkTable, "gains", gains_nothing, [OF_A_MEAN, EFFECT_ON_A_MEAN]),
    "the scan for flips prunes": (
        Pairs, "flips_in_data", returns(iter(())), [IN_DATA, IN_DATA._replace(model="derived")],
    ),
    "the scan for falls prunes": (
        Pairs, "falls_in_data", returns(iter(())), [MONOTONE._replace(is_near=True)],
    ),
    "symmetry prunes": (AuditQuestion, "refute", searches_no_flip, [IGNORES]),
    "steps prune": (Pairs, "steps", changes(lambda boxes: list(boxes)[:1]), [MONOTONE]),
    "steps stop at a gap": (Pairs, "steps", ignores_gaps, [ACROSS_A_GAP]),
    "steps accept": (Pairs, "steps", takes_any_two_cells, [Ask("monotone", "a")]),
    "formulas prune a point": (DerivedSolver, "find_rows", returns(None), [DERIVED, COMPARED]),
    "formulas prune a box": (DerivedSolver, "box_without_rows", returns({}), [COMPARED]),
    "formulas accept": (DerivedSolver, "find_rows", ignores_formulas, [COMPARED, DERIVED_PAIRS]),
    "a rule prunes": (Rule, "forbidden", returns([{0: 0b11110, 1: 0b11110}]), [RULED]),
    "a rule accepts": (Rule, "forbidden", returns([]), [RULED, BOXED]),
    "the region prunes": (space, "_region_without", changes(without_highest_cells), [HIGHEST]),
    "the second row's region accepts": (Space, "doubled", frees_the_second_row, [RULED_PAIRS]),
    "doubling prunes": (Space, "doubled", leaves_derived_columns_behind, [DERIVED_PAIRS]),
    "doubling accepts": (Space, "doubled", doubles(lambda axes: [*axes, 0]), [EFFECT]),
    "two models count as one": (Space, "has_one_model", lambda _: True, [AGREES]),
    "a feature counts as unused": (
        Audit, "_feature_named", returns(None), [IGNORES, EFFECT, MONOTONE],
    ),
    "the space counts as empty": (AuditSearch, "is_empty", returns(True), [BOXED, COMPARED]),
}  # fmt: skip
CASES = [
    pytest.param(owner, name, fault, ask, id=f"{title}: {ask.kind}, {ask.model}")
    for title, (owner, name, fault, asks) in FAULTS.items()
    for ask in asks
]


def outcome_of(ask):
    """What goes wrong with a question: an error, or the false parts of its finding."""
    try:
        finding = ask.finding(time_limit=None)
    except (BackendError, InputError) as error:
        return [type(error)]
    return list(ask.falsehoods(finding))


def switch_off_the_second_proof(monkeypatch):
    def confirms(second_proof, claimed=None):
        second_proof.has_confirmed = True
        return claimed

    for name in ("confirm_never", "confirmed_bound"):
        monkeypatch.setattr(SecondProof, name, confirms)
    for name in ("check_scope", "confirm_no_rows", "confirm_value", "confirm_unaffected"):
        monkeypatch.setattr(SecondProof, name, lambda *_, **__: None)
    monkeypatch.setattr(scope, "check_rows", lambda *_: None)
    monkeypatch.setattr(examples, "counterexample", lambda *_: None)


@pytest.mark.parametrize("ask", dict.fromkeys(case.values[3] for case in CASES), ids=str)
def test_with_nothing_broken_every_finding_is_proved_and_true(ask):
    finding = ask.finding()
    assert finding.proved and list(ask.falsehoods(finding)) == []


@pytest.mark.parametrize(("owner", "name", "fault", "ask"), CASES)
def test_a_fault_does_harm_that_the_checks_stop(monkeypatch, owner, name, fault, ask):
    monkeypatch.setattr(owner, name, fault(getattr(owner, name)))
    assert outcome_of(ask) == [BackendError]
    switch_off_the_second_proof(monkeypatch)
    assert outcome_of(ask)


def test_shortcuts_that_are_never_taken_only_cost_time(monkeypatch):
    monkeypatch.setattr(Space, "has_one_model", False)
    monkeypatch.setattr(AuditSearch, "is_empty", lambda _: False)
    audit = Audit(explainer("booster"))
    assert audit.agrees(explainer("booster")).holds
    with pytest.raises(InputError, match="no row can meet"):
        audit.highest(where=["a < b", "b < 0 & a > 0"])


def run_out_of_time(monkeypatch, calls):
    """Makes the verifier's first so many searches that have a deadline end without a result."""
    timeouts = iter(range(calls))

    def find_in_time(target, region, clock):
        if np.isfinite(clock.deadline) and next(timeouts, None) is not None:
            raise TimeoutError
        return find_point(target, region, clock)

    monkeypatch.setattr(proof, "find_point", find_in_time)


def test_without_the_second_proof_a_claim_is_not_proved(monkeypatch):
    audit = Audit(explainer("booster"))
    finding = audit.always(False, where="a <= 1 & b <= 1")
    assert finding.holds and finding.checked_by == ["boxes", "verifier", "predict"]
    run_out_of_time(monkeypatch, calls=99)
    finding = audit.always(False, where="a <= 1 & b <= 1")
    assert (finding.verdict, finding.status, list(finding.checked_by)) == (
        "undecided",
        "unknown",
        [],
    )
    assert "the second proof did not end" in str(finding)


@pytest.mark.parametrize("ask", [EFFECT, MONOTONE, RULED, PROBABILITY, EFFECT_ON_A_MEAN], ids=str)
def test_a_bound_that_was_not_confirmed_gives_way_to_one_that_was(monkeypatch, ask):
    bounds = []
    for calls in (1, 99):
        run_out_of_time(monkeypatch, calls)
        finding = ask.finding()
        assert (finding.proved, finding.status) == (False, "feasible")
        assert list(ask.falsehoods(finding)) == []
        bounds.append(finding.bound)
    assert finding.value < bounds[0] < bounds[1]


def test_a_false_bound_does_not_outlive_a_time_out(monkeypatch):
    run_out_of_time(monkeypatch, calls=99)
    monkeypatch.setattr(driver, "reach", lambda *_: DONE)
    assert EFFECT.finding().bound >= EFFECT.values().max()


def test_checked_by_names_only_what_ran():
    model, columns = fitted("booster")
    without_data, with_data = Audit(Explainer(model)), Audit(Explainer(model, GRID))
    assert without_data.always(False, where="a <= 1 & b <= 1").checked_by == ["boxes", "verifier"]
    assert without_data.always(False).checked_by == ["boxes", "predict"]
    assert without_data.effect(columns[0]).checked_by == ["boxes", "verifier", "predict"]
    assert with_data.ignores("gap").checked_by == ["verifier", "predict"]


def test_the_second_proof_imports_nothing_that_narrows_the_first():
    imported = {
        node.module
        for path in (ROOT / "plugins/contrastive_trees/audits/checks").glob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.ImportFrom)
    }
    words = {word for module in imported for word in module.split(".")}
    assert "verifier" in words
    assert not words & {"search", "pairs", "differences", "derived_values", "measures"}


def test_a_sum_that_divides_is_never_zero_in_an_example():
    data = GRID.loc[GRID.a + GRID.b > 0, NAMES].eval("share = c / (a + b)")
    model = booster().fit(data, data.share > 1)
    audit = Audit(Explainer(model, data, whole=NAMES, derived={"share": "c / (a + b)"}))
    finding = audit.always(False, where=["0 <= a <= 4", "0 <= b <= 4", "0 <= c <= 1"])
    assert finding.holds and "the divisor of share is not 0" in finding.assumptions


def test_a_named_column_that_only_where_reads_may_differ_too():
    data = GRID[NAMES]
    columns = make_column_transformer(("passthrough", ["a", "b"]))
    audit = Audit(Explainer(make_pipeline(columns, booster()).fit(data, data.a > 2), data))
    where = "c > 2 <-> a > 2"
    assert audit.ignores(["a"], where=where).holds and audit.ignores(["c"], where=where).holds
    assert audit.ignores(["a", "c"], where=where).changes.keys() == {"a", "c"}
