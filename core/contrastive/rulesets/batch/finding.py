"""The direct searches for one rulebook and request, each joined with its check.

A *verdict* is the row that decides a case, or else the cause of its having no outcome. Whatever a
search gives up on is left out of its results, for the backends to answer.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from contrastive.errors import BackendError
from contrastive.logic.formula import Formula, all_of
from contrastive.request import ChangeRequest
from contrastive.rules import Decision, Row, Rulebook
from contrastive.rules.decisions import Outcome
from contrastive.rulesets.answers import EVALUATION, SECOND_SOLVER
from contrastive.rulesets.batch.boxes import Box, Point, Space, TooHardError
from contrastive.rulesets.batch.confirming import ChangeChecks, Prover
from contrastive.rulesets.batch.nearest import ChangeSearch, seconds_for_a_case
from contrastive.rulesets.batch.sufficient import BoxTable, ReasonSearch
from contrastive.rulesets.batch.targets import Target, decision_list
from contrastive.rulesets.batch.widening import Condition, condition_of, widened
from contrastive.rulesets.cases import Case, Values
from contrastive.rulesets.changes import Change
from contrastive.rulesets.outcomes import has_outcome
from contrastive.variables import OTHER

_MOST_REMEMBERED = 2**15


class Goal(NamedTuple):
    """What a changed case must reach, beside keeping the rules and the limits."""

    is_wanted: Callable[[Outcome], bool]
    """The test that the first decision's outcome must pass. The others may give any outcome."""
    target: Target
    wire: int


class FoundChanges(NamedTuple):
    """The best changes to one case, as `Question.confirmed` gives them."""

    alternatives: list[Change]
    new_outcomes: list[Outcome]
    """What the first decision gives after each change."""


class ChangeFinder:
    """Finds and checks least changes. Making one raises TooHardError if it can take no case."""

    def __init__(
        self, book: Rulebook, decisions: Sequence[Decision], request: ChangeRequest, sample: Case
    ) -> None:
        self._decisions = decisions
        self._search = ChangeSearch(book, request)
        space = self._search.space
        self._forbidden = list(self._search.permitted.forbidden)
        for decision in decisions[1:]:
            self._forbidden += space.boxes(has_outcome(decision), is_true=False)
        self._rows = decision_list(space, decisions[0]) if decisions else []
        self.checks = ChangeChecks(book, decisions, request, sample)

    def goal(self, is_wanted: Callable[[Outcome], bool]) -> Goal:
        """Returns the goal of an outcome that passes a test. With no decision, all cases do."""
        space = self._search.space
        entries = [(box, False) for box in self._forbidden]
        entries += [(box, row is not None and is_wanted(row.outcome)) for box, row in self._rows]
        formulas = [decision.is_decided(is_wanted) for decision in self._decisions[:1]]
        formulas += map(has_outcome, self._decisions[1:])
        target = Target(space, [*entries, (space.everything, True)])
        return Goal(is_wanted, target, self.checks.prover.wire(all_of(formulas)))

    def changes(self, questions: Mapping[int, tuple[Case, Goal]]) -> dict[int, FoundChanges]:
        """Returns the changes for cases that miss their goals, under the same keys.

        Raises BackendError if a check refutes the search.
        """
        results = {}
        changed_cases: list[Values] = []
        keys = []
        for key, (case, goal) in questions.items():
            with suppress(TooHardError):
                results[key] = FoundChanges(self._alternatives(case, goal), [])
                for change in results[key].alternatives:
                    if change.moves:
                        changed_cases.append(case.values | change.new_values)
                        keys.append(key)
        evaluations = self.checks.evaluator.evaluate(changed_cases)
        left_out = self._search.permitted.left_out
        too_hard = set()
        for key, (broken, verdicts) in zip(keys, evaluations, strict=True):
            if any(id(rule) in left_out for rule in broken):
                too_hard.add(key)
                continue
            _, goal = questions[key]
            outcomes = [verdict.outcome for verdict in verdicts if isinstance(verdict, Row)]
            if broken:
                raise BackendError(f"the search's change breaks {broken[0].name}")
            if len(outcomes) < len(verdicts) or (outcomes and not goal.is_wanted(outcomes[0])):
                raise BackendError("the search's change does not give the wanted outcome")
            results[key].new_outcomes.extend(outcomes[:1])
        return {key: changes for key, changes in results.items() if key not in too_hard}

    def _alternatives(self, case: Case, goal: Goal) -> list[Change]:
        """Returns the changes to one case, with all checks done but the evaluation of the rules."""
        changes: list[Change] = []
        for change in self._search.changes(goal.target, case.values):
            if change.moves is not None:
                self.checks.check_change(case, change, changes)
                changes.append(replace(change, checks=(EVALUATION,)))
                continue
            self.checks.prove_no_change(case, goal.wire, changes)
            if not changes:
                changes.append(replace(change, checks=(SECOND_SOLVER,)))
        return changes


class _Fact(NamedTuple):
    """An outcome, among all cases or among those that keep the rules, ready to be explained."""

    search: ReasonSearch
    exceptions: Target
    valid: Target | None
    """The cases that keep the rules, if the others do not count."""
    exception_wires: list[int]
    regions: dict[Point, Box | None]
    """The smallest reasons of recent cases, which others in the same cells share."""


class ReasonFinder:
    """Finds, widens and checks reasons. Making one raises TooHardError if it can take no case."""

    def __init__(self, book: Rulebook, decision: Decision, request: ChangeRequest) -> None:
        self._seconds = seconds_for_a_case(request)
        self._book = book
        self._decision = decision
        self._space = space = Space(book)
        self._breaches = space.breaches(book.rules)
        self._rows = decision_list(space, decision)
        self._table = BoxTable(space, [*self._breaches, *(box for box, _ in self._rows)])
        self._prover = Prover(book)
        self._fact = cache(self._new_fact)
        self._condition = lru_cache(maxsize=_MOST_REMEMBERED)(condition_of)
        self._conditions = lru_cache(maxsize=_MOST_REMEMBERED)(self._proved_conditions)

    def reasons(self, cases: Mapping[int, tuple[Values, Row, bool]]) -> dict[int, list[Condition]]:
        """Returns the conditions of each case's smallest reason, under the same keys.

        Each case comes with its deciding row, and with whether it keeps the rules. Raises
        BackendError if a check refutes the search.
        """
        groups: dict[tuple[Outcome, bool], dict[int, Point]] = {}
        for key, (values, row, is_valid) in cases.items():
            groups.setdefault((row.outcome, is_valid), {})[key] = self._space.point(values)
        reasons = {}
        for (outcome, is_valid), points in groups.items():
            regions = self._regions(self._fact(outcome, is_valid), list(points.values()))
            for key, point in points.items():
                values, row, _ = cases[key]
                with suppress(TooHardError):
                    reasons[key] = self._conditions(
                        regions[point], row.condition, outcome, is_valid
                    )
                    self._check_met(reasons[key], values)
        return reasons

    def _regions(self, fact: _Fact, points: list[Point]) -> dict[Point, Box | None]:
        """Returns the regions of smallest reasons, for these points among others."""
        if len(fact.regions) * self._fact.cache_info().currsize > _MOST_REMEMBERED:
            fact.regions.clear()
        new_points = [point for point in dict.fromkeys(points) if point not in fact.regions]
        if new_points:
            regions = fact.search.regions(new_points, self._seconds * len(new_points))
            fact.regions.update(zip(new_points, regions, strict=True))
        return fact.regions

    def _new_fact(self, outcome: Outcome, is_valid: bool) -> _Fact:
        """Returns what the searches and the checks need for one outcome."""
        entries = [(box, False) for box in self._breaches] if is_valid else []
        entries += [(box, row is None or row.outcome != outcome) for box, row in self._rows]
        exceptions = Target(self._space, entries)
        wires = [-self._prover.wire(self._decision.is_decided(lambda other: other == outcome))]
        if is_valid:
            wires.append(self._prover.keeps_rules)
        valid = self._valid if is_valid and self._breaches else None
        return _Fact(ReasonSearch(exceptions, self._table), exceptions, valid, wires, {})

    @cached_property
    def _valid(self) -> Target:
        """The cases that keep the rules."""
        entries = [(box, False) for box in self._breaches]
        return Target(self._space, [*entries, (self._space.everything, True)])

    def _proved_conditions(
        self, region: Box | None, row_condition: Formula, outcome: Outcome, is_valid: bool
    ) -> list[Condition]:
        """Returns a reason's widened conditions, after a second proof that they suffice."""
        if region is None:
            raise TooHardError
        space, fact = self._space, self._fact(outcome, is_valid)
        region = widened(fact.exceptions, region, space.boxes(row_condition), fact.valid)
        fields = reversed(space.fields_in(space.everything ^ region))
        conditions = [self._condition(field, region & field.cells) for field in fields]
        wires = list(fact.exception_wires)
        for condition in conditions:
            wires += self._prover.wires_within(condition.name, condition.extent)
        self._prover.prove_empty(wires, "that the reason suffices")
        return conditions

    def _check_met(self, conditions: list[Condition], values: Values) -> None:
        """Raises BackendError unless a case's own values meet the conditions."""
        for name, _, extent in conditions:
            value = values[name]
            categories = self._book.variable(name).categories if name in self._book.axes else None
            if categories is not None and value not in categories:
                value = OTHER
            if value not in extent:
                raise BackendError("the search gives a reason that the case does not meet")
