"""States a question about a change a second time, and holds the search's results against that.

A *case* gives each variable of a rule set a value. A *change* gives some of them new values, so
that the case keeps the rules and the user's limits, and meets a *goal* such as another outcome.
An *alternative* is a further change, which does not move all variables of an earlier one.
"""

import operator
from collections.abc import Iterable, Sequence
from dataclasses import replace
from fractions import Fraction
from functools import cached_property, partial
from typing import Any

from contrastive.errors import BackendError
from contrastive.ir.result import Status
from contrastive.logic.formula import FALSE, Formula, all_of, any_of
from contrastive.prose import joined
from contrastive.request import ChangeRequest
from contrastive.result import Result
from contrastive.rules import Rulebook
from contrastive.rulesets.answers import EVALUATION, SECOND_SOLVER
from contrastive.rulesets.breaches import broken_by
from contrastive.rulesets.cases import Case, Values
from contrastive.rulesets.changes import Change
from contrastive.rulesets.evidence.conditions import (
    Cases,
    Condition,
    atoms_true_of,
    prove_empty,
    prove_empty_by_smt,
    with_named_values,
)
from contrastive.rulesets.evidence.limits import Permitted, StatedLimits
from contrastive.rulesets.holding import held_values, premises_of
from contrastive.rulesets.words import MOST_LISTED, limit_lines, values_text
from contrastive.runtime.driver import Driver
from contrastive.variables import OTHER, Costs, Limits
from contrastive.variables.axis import Numbers, exact
from contrastive.variables.variable import NULL


class Question:
    """What was asked about one case, in the terms of second proofs and certificates."""

    def __init__(
        self,
        book: Rulebook,
        case: Case,
        request: ChangeRequest,
        goal: Condition | None = None,
        must_decide: Sequence[str] = (),
    ) -> None:
        """With no `goal`, it is enough to keep the rules.

        `must_decide` names the decisions for which the book has gained the rule that they give an
        outcome. The file has no such rule, so the name of the `rules` mentions it.
        """
        self._file_book = book
        self.book = book.apart()
        """A copy of the rulebook, which gains atoms for the limits."""
        self.case = case.values
        self.costs = request.costs or Costs()
        self.wanted_changes = request.alternatives or 1
        rules_name = f"the rules of {book.file}"
        if must_decide:
            rules_name += f", with an outcome for {joined(must_decide, MOST_LISTED)}"
        self.rules = Condition(rules_name, book.rules)
        self._goal = goal
        self._one_stays: dict[tuple[str, ...], Condition] = {}
        """For the variables of each earlier change, that not all of them change."""
        self._limit_texts = [*limit_lines(request.limits), *premises_of(book, case.values)]
        self._read_limits = partial(StatedLimits, self.book, case, request.limits or Limits())

    @cached_property
    def _limits(self) -> StatedLimits:
        """The limits, which are read only if a change is needed."""
        return self._read_limits()

    @cached_property
    def _requirements(self) -> list[Condition]:
        """What every changed case must meet."""
        limits_name = f"the limits: {'; '.join(self._limit_texts)}"
        conditions = [self.rules, Condition.of(limits_name, self._limits.formulas)]
        return conditions if self._goal is None else [*conditions, self._goal]

    def changed_cases(self, earlier: Sequence[Change]) -> Cases:
        """Returns the cases that a change may lead to, if it comes after the `earlier` ones."""
        conditions = list(self._requirements)
        for change in earlier:
            names = tuple(change.moves or ())
            if names not in self._one_stays:
                staying = any_of(self._limits.unchanged(name).formula(self.book) for name in names)
                subject = names[0] if len(names) == 1 else f"at least one of {joined(names)}"
                self._one_stays[names] = Condition.single(f"{subject} keeps its value", staying)
            conditions.append(self._one_stays[names])
        return Cases(conditions)

    def _has_value(self, name: str, value: Any) -> Formula:
        """Returns the formula that a variable or an output has just this value."""
        named_value = with_named_values(self.book, {name: value})[name]
        if named_value == OTHER:
            return self._lies_in(name, [OTHER])
        return Permitted(name, [named_value]).formula(self.book)

    def has_values(self, values: Values) -> Condition:
        """Returns the condition that some variables or outputs have just these values."""
        formulas = [
            (values_text({name: value}), self._has_value(name, value))
            for name, value in values.items()
        ]
        return Condition.of(values_text(values, MOST_LISTED), formulas)

    def given_for_reason(self, keeps_rules: bool) -> list[Condition]:
        """Returns what a reason takes as given: the held values, and the rules if they are kept."""
        held = held_values(self.book, self.case)
        rules = [self.rules] if keeps_rules else []
        return [*rules, self.has_values(held)] if held else rules

    def conditions_of(self, region: Values, texts: list[str]) -> list[Condition]:
        """Returns the conditions of a region, as `Region.to_dict` gives it, under their texts."""
        return [
            Condition.single(text, self._lies_in(name, extent))
            for text, (name, extent) in zip(texts, region.items(), strict=True)
        ]

    def _lies_in(self, name: str, extent: Any) -> Formula:
        """Returns the formula that a variable is in an interval or a list, or has one value."""
        book = self.book
        if isinstance(extent, dict):
            above = operator.ge if extent["low_included"] else operator.gt
            below = operator.le if extent["high_included"] else operator.lt
            bounds = [(above, extent["low"]), (below, extent["high"])]
            within = all_of(
                book.compared(name, test, end) for test, end in bounds if end is not None
            )
            null = book.axes[name].null
            if null is FALSE:
                return within
            return within | null if extent[NULL] else within & ~null
        if not isinstance(extent, list):
            return self._has_value(name, extent)
        if OTHER not in extent:
            return Permitted(name, extent).formula(book)
        # A limit may yet name some of the values that the file does not.
        named = self._file_book.variable(name).categories or ()
        return ~any_of(book.axes[name].cell(value) for value in named if value not in extent)

    def is_met(self, condition: Condition) -> bool:
        """Returns whether the case that was asked about, which must be whole, meets a condition."""
        return not broken_by(self.book, atoms_true_of(self.book, self.case), list(condition.rules))

    def exceptions_to(self, forced: Values) -> Cases:
        """Returns the valid cases that have the chosen values, but not all of the forced ones."""
        return Cases([self.rules], self.has_values(forced), is_fixed=True)

    def prove_empty(self, cases: Cases, claim: str, driver: Driver, share: float = 1) -> None:
        """Proves a claim a second time. Raises BackendError if it is false, or TimeoutError."""
        driver.call(
            partial(prove_empty, self.book.variables_only(), self.case, cases, claim), share
        )

    def prove_reason(self, exceptions: Cases, driver: Driver, share: float) -> None:
        """Proves a second time that a reason has no exceptions. It raises as `prove_empty` does."""
        prove = prove_empty_by_smt if self.book.sums else prove_empty
        book = self.book.variables_only()
        driver.call(partial(prove, book, self.case, exceptions, "that the reason suffices"), share)

    def rate(self, name: str) -> Fraction:
        """Returns what it costs to move a variable by a distance of 1."""
        scale = self.book.axes[name].span if name in self.book.axes else Fraction(1)
        if name in self.costs.scales:
            scale = exact(self.costs.scales[name])
        return exact(self.costs.weights.get(name, 1)) / scale

    def distance(self, change: Change) -> Fraction:
        """Returns a change's weighted distance. A number that passes a bound is measured to it."""
        total = Fraction(0)
        for name, (old, new) in (change.moves or {}).items():
            axis = self.book.axes.get(name)
            end = change.open_ends.get(name, new)
            distance = axis.distance(old, end) if isinstance(axis, Numbers) else Fraction(1)
            total += self.rate(name) * distance
        return total

    def confirmed(self, changes: Iterable[Change], driver: Driver) -> list[Change]:
        """Returns the search's changes, each checked. Raises BackendError if one is false.

        That there is no change is proved a second time, and is `unknown` if time runs out for that.
        That there is no further alternative shows only in the length of the list.
        """
        confirmed: list[Change] = []
        for change in changes:
            if change.moves is not None:
                self._check(change, confirmed)
                change = replace(change, checks=(EVALUATION,))
            elif change.status is Status.UNSOLVABLE:
                change = self._proved_again(change, confirmed, driver)
            if not confirmed or change.status is not Status.UNSOLVABLE:
                confirmed.append(change)
        return confirmed

    def _check(self, change: Change, earlier: Sequence[Change]) -> None:
        """Raises BackendError unless the values that the user reads keep the rules and limits."""
        values = change.completion | self.case | change.new_values
        broken_limit = self._limits.first_broken(values)
        if broken_limit is not None:
            raise BackendError(f"the search's change breaks a limit: {broken_limit}")
        self.check_moves(change, earlier)
        broken_rules = broken_by(self.book, atoms_true_of(self.book, values))
        if broken_rules:
            raise BackendError(f"the search's change breaks the rule at {broken_rules[0].place}")

    def check_moves(self, change: Change, earlier: Sequence[Change]) -> None:
        """Raises BackendError for an impossible value, a wrong cost, or a repeated alternative."""
        moves = change.moves or {}
        for name, value in (change.completion | change.new_values).items():
            if name in self.book.axes and not self.book.axes[name].variable.admits(value):
                raise BackendError(f"the search's change makes {name} {value!r}")
        if change.cost is not None:
            cost = round(float(len(moves) * exact(self.costs.fee) + self.distance(change)), 4)
            if cost != change.cost:
                raise BackendError(f"the search's change costs {cost}, and not {change.cost}")
        if any(moves.keys() >= (other.moves or {}).keys() for other in earlier):
            raise BackendError("the search's alternative changes all that an earlier one does")

    def _proved_again(self, no_change: Change, earlier: Sequence[Change], driver: Driver) -> Change:
        """Returns the search's "no way" with its second proof, or as `unknown` without one."""
        cases = self.changed_cases(earlier)
        claim = f"that there is no {'other alternative' if earlier else 'such change'}"
        try:
            self.prove_empty(cases, claim, driver)
        except TimeoutError:
            if not isinstance(no_change.result, Result):
                return Change(no_change.result, Status.UNKNOWN)
            return Change(replace(no_change.result, status=Status.UNKNOWN), Status.UNKNOWN)
        return replace(no_change, checks=(SECOND_SOLVER,))
