"""Finds the least changes to many cases by `nearest.py`, and checks each by `confirming.py`.

A case that the search gives up on is left out of the results, for the backends to answer.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from contrastive.errors import BackendError
from contrastive.logic.formula import all_of
from contrastive.request import ChangeRequest
from contrastive.rules import Decision, Row, Rulebook
from contrastive.rules.decisions import Outcome
from contrastive.rulesets.answers import EVALUATION, SECOND_SOLVER
from contrastive.rulesets.batch.boxes import TooHardError
from contrastive.rulesets.batch.confirming import ChangeChecks
from contrastive.rulesets.batch.nearest import ChangeSearch
from contrastive.rulesets.batch.targets import Target, decision_list
from contrastive.rulesets.cases import Case, Values
from contrastive.rulesets.changes import Change
from contrastive.rulesets.outcomes import has_outcome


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
            # The search did not know these rules, so breaking one is no fault of it.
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
