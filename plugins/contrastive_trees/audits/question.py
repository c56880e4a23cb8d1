"""One question of an audit while it runs: it enforces the time limit and fills in the finding.

A claim is refuted by a *witness*, which is a row or two that the models' own `predict` confirms.
It is proved if the search finds none, and the search is known to cover every row of the data.

The *space* is all rows that the claim speaks of. A *point* of it stands for rows that take the same
paths through the trees (see `space.py`).
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from itertools import chain
from math import inf
from typing import NamedTuple

from contrastive import BackendError, InputError
from contrastive_trees.audits import examples
from contrastive_trees.audits.finding import Exhibit, Finding
from contrastive_trees.audits.sample import PredictionTest
from contrastive_trees.audits.search import Attained, AuditSearch, Objective, Witness
from contrastive_trees.audits.space import Values
from contrastive_trees.ensemble.boxes import Box
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.quantities import bound_of, reaching, resolution_of
from contrastive_trees.search.maximum import Maximum

_FIRST_ROWS = 200
"""About so many rows of the data are tried before the search, as a real row convinces most."""
_DATA_SHARE = 0.5
"""The share of the time limit for putting the data to the models before the search starts."""
Scan = Callable[[int], Iterator[Witness]]
"""Yields the witnesses among the rows of the data. Given n, it may try only every nth row."""


class Fault(NamedTuple):
    """One way in which a claim can fail."""

    target: Target
    """The points that fail in this way."""
    is_shown_by: Callable[[list[Values]], bool]
    """Whether a witness's rows fail in this way by the models' own `predict`."""
    scored: Sequence[int]
    """For each model, the class whose score the finding shows."""


class AuditQuestion:
    """The steps that the questions of an audit share. Its clock starts when it is made."""

    def __init__(self, search: AuditSearch, finding: Finding, time_limit: float | None) -> None:
        self.search, self.space, self.finding = search, search.space, finding
        self._seconds, self._started = time_limit or inf, time.monotonic()
        self._is_data_covered = False
        self.shows_disagreement: PredictionTest | None = None
        """In a claim about two models, which rows refute it by their predictions."""
        self._allow(_DATA_SHARE * self._seconds)
        with suppress(TimeoutError):
            search.sample.predict_all(search.clock)
        search.clock.deadline = self._started + self._seconds

    def _allow(self, seconds: float) -> None:
        """Sets the search's deadline to so many seconds from now."""
        self.search.clock.deadline = time.monotonic() + seconds

    def add_notes(self, *notes: str) -> None:
        """Adds remarks to the finding."""
        self.finding.notes = [*self.finding.notes, *notes]

    def covers_the_data(self) -> bool:
        """Whether the space is known to have every row of the data. False if time runs out first.

        Raises InputError if it lacks one.
        """
        self.search.clock.deadline = self._started + self._seconds
        with suppress(TimeoutError):
            if not self._is_data_covered:
                self.search.cover_the_data()
                self._compare_across_tables()
                self._is_data_covered = True
        return self._is_data_covered

    def _compare_across_tables(self) -> None:
        """Puts each model's rows to the other too. Raises InputError if one refutes the claim.

        A model's steps were probed on its own data, so they may be misread on the other's rows.
        """
        sample = self.search.sample
        if self.shows_disagreement is None or all(sample.has_own_rows):
            return
        samples = {"first model": sample, "challenger": sample.of_challenger()}
        for owner, owner_sample in samples.items():
            row = owner_sample.first_row_passing(self.shows_disagreement, self.search.clock)
            if row is not None:
                raise InputError(
                    f"the models disagree on row {row} of the {owner}'s data, but the other model "
                    "cannot be read exactly for that row; give it that table's rows too"
                )

    def finish(self) -> Finding:
        """Returns the finding. It claims a proof only if that is complete and covers the data."""
        finding, sample, driver = self.finding, self.search.sample, self.search.driver
        is_claimed = finding.proved and finding.holds is not False
        if is_claimed and (driver.notes or not self.covers_the_data()):
            finding.holds, finding.proved = None, False
        if finding.proved or finding.holds is False or (finding.is_of_value and finding.value):
            searches = driver.proved_by or ["boxes"]
            # A claim that holds has no witness, so only data lets `predict` test it.
            is_predicted = sample.size or not finding.holds
            finding.checked_by = [*searches, "predict"] if is_predicted else searches
        if finding.holds and sample.size:
            finding.affected = 0
        self.add_notes(*driver.notes, *sample.notes)
        finding.has_other_data = sample.has_other_data
        finding.seconds = time.monotonic() - self._started
        return finding

    def holds_trivially(self) -> Finding:
        """Returns the finding for a claim that needs no search."""
        self.finding.holds = self.finding.proved = True
        return self.finish()

    def refute(
        self,
        faults: Sequence[Fault],
        scan: Scan,
        by_predictions: Callable[[], Iterator[Witness]],
        searched: Sequence[Fault] | None = None,
    ) -> Finding:
        """Returns the finding, after looking for a fault in the data and then in the whole space.

        Only the `searched` faults are looked for in the space, if they imply the others. If there
        is none, `by_predictions` has the last word: it yields the rows of the data that show a
        fault by the models' own predictions alone.
        """
        with suppress(TimeoutError):
            stride = len(self.search.sample.inside) // _FIRST_ROWS + 1
            in_space = (self.search.find(fault.target) for fault in searched or faults)
            witness = next(filter(None, chain(scan(stride), in_space)), None)
            if witness is None and self.covers_the_data():
                witness = next(by_predictions(), None)
            self.finding.holds, self.finding.proved = witness is None, True
            if witness:
                self._illustrate(faults, scan, witness)
        return self.finish()

    def _confirmed(self, faults: Sequence[Fault], witness: Witness) -> tuple[Witness, Fault]:
        """Returns the witness, moved near the data, and its fault. `predict` must show that."""
        self._allow(inf)
        fault = next(
            fault for fault in faults if self.search.searcher.holds(fault.target, witness.point)
        )
        witness = self.search.near_the_data(witness, fault.target)
        if not fault.is_shown_by(witness.rows):
            raise BackendError(f"the model's own predict does not confirm {witness.rows}")
        return witness, fault

    def _illustrate(self, faults: Sequence[Fault], scan: Scan, witness: Witness) -> None:
        """Confirms the witness now, and leaves the finding's examples for when they are read."""
        confirmed = self._confirmed(faults, witness)

        @cache
        def best() -> tuple[Witness, Fault]:
            """Returns a witness from the data if there is one, or else the search's."""
            in_data = None if witness.is_in_data else self.first_in_data(scan)
            return self._confirmed(faults, in_data) if in_data else confirmed

        later = self.finding.later
        later["affected"] = partial(self.count, scan)
        later["exhibit"] = lambda: examples.exhibit(self.space, best()[0], best()[1].scored)
        if not self.space.twins:
            later["region"] = lambda: examples.region(
                self.search, best()[0], best()[1].target, self._seconds
            )

    def count(self, scan: Scan) -> int | None:
        """Returns how many rows of the data have a witness. None with no data, or out of time."""
        self._allow(self._seconds)
        with suppress(TimeoutError):
            self.search.sample.predict_all(self.search.clock)
            return len({witness.row for witness in scan(1)}) if self.search.sample.size else None
        self.add_notes("the time ran out while rows were counted")
        return None

    def first_in_data(self, scan: Scan) -> Witness | None:
        """Returns a witness from the data, if one is found within a new time limit."""
        self._allow(self._seconds)
        with suppress(TimeoutError):
            return next(scan(1), None) if self.finding.affected != 0 else None
        return None

    def maximum_of(self, objectives: Iterable[Objective], floor: float = -inf) -> Maximum[Attained]:
        """Returns the greatest value of any objective, or the floor, confirmed by `predict`.

        It sets the finding's `proved`. If time runs out, the bound allows for the objectives left.
        """
        best, remaining = Maximum[Attained](floor, floor), iter(objectives)
        try:
            for objective in remaining:
                self.search.maximize(objective, best)
            self.finding.proved = True
        except TimeoutError:
            bounds = [bound_of(objective.quantity) for objective in remaining]
            best.bound = max(best.value, best.bound, *bounds)
        if best.witness:
            self._confirm_scores(best.witness.witness)
        return best

    def _confirm_scores(self, witness: Witness) -> None:
        """Raises BackendError unless the model's own scores for the rows are those of the trees."""
        view = self.space.views[0]
        points = [tuple(witness.point[place] for place in places) for places in self.space.places]
        totals = view.scoring.totals_at(points)
        if not view.scoring.may_give(totals, view.predict(witness.rows, True).scores).all():
            raise BackendError(f"the model's own predict does not confirm {witness.rows}")

    def exhibit_of(self, best: Maximum[Attained], scored: int) -> Exhibit | None:
        """Returns rows near the data that attain a maximum, with their scores for one class."""
        if best.witness is None:
            return None
        witness, (quantity, box) = best.witness
        target = reaching(quantity, best.value - resolution_of(quantity))
        return self.exhibit_near_the_data(witness, scored, target, box)

    def exhibit_near_the_data(
        self, witness: Witness, scored: int, target: Target | None = None, box: Box | None = None
    ) -> Exhibit:
        """Returns a witness as the finding shows it. See `AuditSearch.near_the_data`."""
        self._allow(inf)
        witness = self.search.near_the_data(witness, target, box)
        return examples.exhibit(self.space, witness, [scored])
