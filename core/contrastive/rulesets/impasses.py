"""Explains and repairs choices that cannot be completed, without posing the whole rule set anew.

The *choices* give values to some variables. The `Configurator` in a worker has the rules loaded,
so it finds the conflict and the rules to blame. The repair is first sought under only those rules.
Fewer rules allow more repairs, so a best one that also suits all other rules is a best one overall.
If it breaks others, they join the excerpt. What is not soon settled so goes to the general search.
"""

import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from copy import copy
from dataclasses import replace
from functools import partial
from typing import NamedTuple, TypeVar

from contrastive.ir.result import Status
from contrastive.logic.formula import all_of
from contrastive.request import ChangeRequest
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.cases import Case, Values
from contrastive.rulesets.changes import Change, Changes
from contrastive.rulesets.configurator import Configurator
from contrastive.rulesets.reasons import smallest_reason_against
from contrastive.runtime.driver import Driver
from contrastive.runtime.kept import Kept
from contrastive.variables import Costs

T = TypeVar("T")
_SHORTCUT_SHARE = 1 / 5
"""The share of the remaining time after which a shortcut gives way to the general search."""
_MOST_EXCERPTS = 4


class Conflict(NamedTuple):
    """Some choices that cannot all hold, and whether it is proved that no fewer conflict."""

    choices: Values | None
    """None if the time ran out before any were found."""
    is_proved: bool


class Impasse:
    """The searches about one partial case that cannot be completed."""

    def __init__(
        self,
        book: Rulebook,
        case: Case,
        request: ChangeRequest,
        driver: Driver,
        kept: Kept[Configurator],
    ) -> None:
        self._book, self._case, self._request = book, case, request
        self._driver, self._kept = driver, kept
        self._may_choose_search = not driver.named and not driver.crosscheck
        """Whether the user has left open who searches."""

    def conflict(self) -> Conflict:
        """Returns the fewest choices that conflict."""
        book, chosen = self._book, self._case.values
        if self._may_choose_search:
            with suppress(TimeoutError):
                conflict = self._ask(
                    Configurator.smallest_conflict, chosen, self._shortcut_driver()
                )
                if conflict is not None:
                    return Conflict(conflict, is_proved=True)
        return Conflict(*smallest_reason_against(book, chosen, book.formula(), self._driver, 1 / 3))

    def blamed_rules(self, choices: Values) -> list[Rule]:
        """Returns a minimal set of rules that rules out these choices. Raises TimeoutError."""
        return self._clashing_rules(choices, self._driver)

    def repairs_from_excerpt(self, start: Values, blamed: list[Rule]) -> list[Change] | None:
        """Returns the best repairs, proved, or None if they take the general search.

        `start` has the choices, and a value for each other variable.
        """
        # Limits may bind open variables, and progress would show repairs that are none.
        if not self._may_choose_search or self._request.limits or self._driver.on_progress:
            return None
        driver = self._shortcut_driver()
        rules = list(blamed)
        with suppress(TimeoutError):
            for _ in range(_MOST_EXCERPTS):
                repairs: list[Change] = []
                for repair in self._repairs_under(rules, start, driver):
                    if repair.status is Status.UNSOLVABLE:
                        return [*repairs, repair]
                    if repair.status is not Status.OPTIMAL:
                        return None
                    repaired = self._case.values | repair.new_values
                    completion = self._ask(Configurator.completion, repaired, driver)
                    if completion is None:
                        rules += self._clashing_rules(repaired, driver)
                        break
                    repairs.append(replace(repair, completion=completion))
                else:
                    return repairs
        return None

    def _repairs_under(self, rules: list[Rule], start: Values, driver: Driver) -> Iterator[Change]:
        """Yields the best repairs, as if the book had only these rules, which the choices break."""
        book = self._book
        formulas = book.formulas(rules)
        goal = all_of(formulas)
        costs = self._request.costs or Costs()
        needed = {*goal.atoms(), *self._case.values, *costs.weights, *costs.scales}
        flags = [name for name in book.flags if name in needed]
        excerpt = copy(book)
        excerpt.flags = {name: number for number, name in enumerate(flags, start=1)}
        # Clauses would refer to the flags by their old numbers.
        excerpt.rules = [
            rule._replace(body=formula) for rule, formula in zip(rules, formulas, strict=True)
        ]
        values = {name: start[name] for name in (*book.axes, *flags)}
        return Changes(excerpt, values, self._case, self._request).to(goal, driver)

    def _clashing_rules(self, choices: Values, driver: Driver) -> list[Rule]:
        """Returns a minimal set of rules that rules out these choices."""
        positions = self._ask(Configurator.clashing_rules, choices, driver)
        return [self._book.rules[position] for position in positions]

    def _shortcut_driver(self) -> Driver:
        """Returns a driver whose deadline leaves most of the time to the general search."""
        driver = Driver(options=self._driver.options)
        now = time.monotonic()
        driver.deadline = now + (self._driver.deadline - now) * _SHORTCUT_SHARE
        return driver

    def _ask(self, method: Callable[..., T], choices: Values, driver: Driver) -> T:
        """Returns what a method of the kept `Configurator` says about some choices."""
        build = partial(Configurator, self._book)
        return driver.call_kept(self._kept, build, partial(method, chosen=choices))
