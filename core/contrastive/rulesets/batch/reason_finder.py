"""Finds the smallest reasons of many cases, widens them, and proves each a second time.

The steps are in `sufficient.py`, `widening.py` and `confirming.py`. A case that a step gives up on
is left out of the results, for the backends to answer.
"""

from collections.abc import Mapping
from contextlib import suppress
from functools import cache, cached_property, lru_cache
from typing import NamedTuple

from contrastive.errors import BackendError
from contrastive.logic.formula import Formula
from contrastive.request import ChangeRequest
from contrastive.rules import Decision, Row, Rulebook
from contrastive.rules.decisions import Outcome
from contrastive.rulesets.batch.boxes import Box, Point, Space, TooHardError
from contrastive.rulesets.batch.confirming import Prover
from contrastive.rulesets.batch.nearest import seconds_for_a_case
from contrastive.rulesets.batch.sufficient import BoxTable, ReasonSearch
from contrastive.rulesets.batch.targets import Target, decision_list
from contrastive.rulesets.batch.widening import Condition, condition_of, widened
from contrastive.rulesets.cases import Values
from contrastive.variables import OTHER

_MOST_REMEMBERED = 2**15
"""How many reasons are kept for later cases."""


class _Fact(NamedTuple):
    """An outcome, among all cases or among those that keep the rules, ready to be explained."""

    search: ReasonSearch
    exceptions: Target
    """The cases that lack the outcome."""
    valid: Target | None
    """The cases that keep the rules, if the others do not count."""
    exception_wires: list[int]
    """The same exceptions for the second proof, as literals that are all true in them."""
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
