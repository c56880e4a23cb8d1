"""One question of an audit under way: from targets or sums to a finding."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from itertools import chain
from math import inf
from typing import Any, NamedTuple

from contrastive import BackendError
from contrastive_trees.audits import examples
from contrastive_trees.audits.finding import Exhibit, Finding
from contrastive_trees.audits.search import AuditSearch, Maximum, Witness
from contrastive_trees.audits.space import Values
from contrastive_trees.ensemble.boxes import Box
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.quantities import Quantity, bound_of, reaching, resolution_of

_FIRST_ROWS = 200
_DATA_SHARE = 0.5
"""Of the time limit, for putting the data to the models before the search has its turn."""
Scan = Callable[[int], Iterator[Witness]]
"""The witnesses among the rows of the data, taken with a stride."""


class Fault(NamedTuple):
    """One way in which a claim can fail."""

    target: Target
    is_shown: Callable[[list[Values]], bool]
    """By the models' own `predict`."""
    scored: Sequence[int]


class AuditQuestion:
    def __init__(self, search: AuditSearch, finding: Finding, seconds: float | None) -> None:
        self.search, self.finding, self._seconds = search, finding, seconds or inf
        self._started, self._is_covering = time.monotonic(), False
        self._allow(_DATA_SHARE)
        with suppress(TimeoutError):
            search.sample.predict_all(search.clock)
        self._resume()

    def _resume(self) -> None:
        """Give the question what is left of its time limit."""
        self.search.clock.deadline = self._started + self._seconds

    def _allow(self, share: float) -> None:
        self.search.clock.deadline = time.monotonic() + share * self._seconds

    def done(self) -> Finding:
        """The finding. It claims a proof only if that is known to cover every row of the data."""
        finding = self.finding
        if finding.proved and finding.holds is not False and not self.covers_the_data():
            finding.holds, finding.proved = None, False
        finding.seconds = time.monotonic() - self._started
        finding.notes = [*finding.notes, *self.search.sample.notes]
        finding.has_other_data = self.search.sample.has_other_data
        if finding.holds and self.search.sample.size:
            finding.affected = 0
        return finding

    def covers_the_data(self) -> bool:
        """False if the time runs out first. See `AuditSearch.cover_the_data`."""
        self._resume()
        with suppress(TimeoutError):
            if not self._is_covering:
                self.search.cover_the_data()
                self._is_covering = True
        return self._is_covering

    def refute(
        self,
        faults: Sequence[Fault],
        scan: Scan,
        by_predictions: Callable[[], Iterator[Witness]],
        searched: Sequence[Fault] | None = None,
    ) -> Finding:
        """Look for a fault in some rows of the data, and then in all rows that there can be.

        The `searched` faults imply all. If there is none, `by_predictions` has the last word: it
        gives the rows of the data that show one by the models' own predictions alone.
        """
        search, finding = self.search, self.finding
        with suppress(TimeoutError):
            stride = len(search.sample.inside) // _FIRST_ROWS + 1
            found = (search.find(each.target) for each in searched or faults)
            witness = next(filter(None, chain(scan(stride), found)), None)
            if witness is None and self.covers_the_data():
                witness = next(by_predictions(), None)
            finding.holds, finding.proved = witness is None, True
            if witness:
                self._illustrate(faults, scan, witness)
        return self.done()

    def _illustrate(self, faults: Sequence[Fault], scan: Scan, found: Witness) -> None:
        search = self.search

        def confirmed(witness: Witness) -> tuple[Witness, Fault]:
            search.clock.deadline = inf
            fault = next(
                each for each in faults if search.searcher.holds(each.target, witness.point)
            )
            if not fault.is_shown((witness := search.near_the_data(witness, fault.target)).rows):
                raise BackendError(f"the model's own predict does not confirm {witness.rows}")
            return witness, fault

        first = confirmed(found)

        @cache
        def best() -> tuple[Witness, Fault]:
            own = None if found.is_in_data else self.first_in_data(scan)
            return confirmed(own) if own else first

        def region() -> Any:
            witness, fault = best()
            return examples.region(search, witness, fault.target, self._seconds)

        later = self.finding.later
        later["exhibit"] = lambda: examples.exhibit(search.space, best()[0], best()[1].scored)
        later["affected"] = lambda: self.count(scan)
        later |= {} if search.space.twins else {"region": region}

    def count(self, scan: Scan) -> int | None:
        self._allow(1)
        with suppress(TimeoutError):
            self.search.sample.predict_all(self.search.clock)
            return len({each.row for each in scan(1)}) if self.search.sample.size else None
        self.finding.notes = [*self.finding.notes, "the time ran out while rows were counted"]
        return None

    def first_in_data(self, scan: Scan) -> Witness | None:
        self._allow(1)
        with suppress(TimeoutError):
            return next(scan(1), None) if self.finding.affected != 0 else None
        return None

    def greatest(
        self, sums: Sequence[Callable[[], tuple[Quantity, Box | None]]], floor: float = -inf
    ) -> Maximum:
        """Over all of them. If time runs out, the bound allows for those not yet searched."""
        maximum, rest = Maximum(floor), iter(sums)
        try:
            for each in rest:
                maximum.bound = inf
                self.search.raise_to(maximum, *each())
            maximum.bound, self.finding.proved = maximum.value, True
        except TimeoutError:
            bounds = (bound_of(each()[0]) for each in rest)
            maximum.bound = max(maximum.value, maximum.bound, *bounds)
        self.search.clock.deadline = inf
        return maximum

    def confirm(self, maximum: Maximum) -> None:
        """That the model's own scores for the rows at the top are those of the sums."""
        if maximum.witness:
            space, view = self.search.space, self.search.space.views[0]
            points = [tuple(maximum.witness.point[n] for n in places) for places in space.places]
            totals = view.scoring.values[view.scoring.trees.leaves_at(points)].sum(axis=1)
            if not view.scoring.may_give(
                totals, view.predict(maximum.witness.rows, True).scores
            ).all():
                raise BackendError(
                    f"the model's own predict does not confirm {maximum.witness.rows}"
                )

    def at_the_top(self, maximum: Maximum, scored: int) -> Exhibit | None:
        """Rows near the data that have the greatest value."""
        if not (maximum.witness and maximum.total):
            return None
        self.search.clock.deadline = inf
        target = reaching(maximum.total, maximum.value - resolution_of(maximum.total))
        witness = self.search.near_the_data(maximum.witness, target, maximum.box)
        return examples.exhibit(self.search.space, witness, [scored])
