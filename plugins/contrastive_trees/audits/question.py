"""One question of an audit while it runs: it enforces the time limit and fills in the finding.

A claim is refuted by a *witness*, which is a row or two that the models' own `predict` confirms.
It is proved if the search finds none, the verifier's own search finds none either (see `checks`),
and both are known to cover every row of the data.

The *space* is all rows that the claim speaks of. A *point* of it stands for rows that take the same
paths through the trees (see `space.py`).
"""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from itertools import chain
from math import inf
from typing import Any, NamedTuple

from contrastive import BackendError, InputError, Status
from contrastive_trees.answers.conditions import Condition
from contrastive_trees.audits import examples
from contrastive_trees.audits.checks import scope
from contrastive_trees.audits.checks.proof import SecondProof
from contrastive_trees.audits.finding import Exhibit, Finding
from contrastive_trees.audits.sample import PredictionTest
from contrastive_trees.audits.search import Attained, AuditSearch, Objective, Witness
from contrastive_trees.audits.space import Values
from contrastive_trees.audits.statements import AtMost, Never, Statement
from contrastive_trees.ensemble.boxes import Box
from contrastive_trees.ensemble.goals import Target
from contrastive_trees.ensemble.quantities import bound_of, reaching, resolution_of
from contrastive_trees.search.maximum import Maximum

_FIRST_ROWS = 200
"""About so many rows of the data are tried before the search, as a real row convinces most."""
_DATA_SHARE = 0.5
"""The share of the time limit for putting the data to the models before the search starts."""
_SEARCH_SHARE = 2 / 3
"""The share of the time left in which a maximum is searched for. The rest is to confirm its bound.

The search for a counterexample gets all the time, since one that it finds needs no second proof.
"""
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

    def __init__(
        self, statement: Statement, search: AuditSearch, finding: Finding, time_limit: float | None
    ) -> None:
        self.search, self.space, self.finding = search, search.space, finding
        finding.statement = statement
        self.proof = SecondProof(statement, search.clock, search.ruled_out)
        self._checks: set[str] = set()
        """Which of "boxes" and "predict" have confirmed the finding."""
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

    def refuse_an_empty_space(self) -> None:
        """Raises InputError if no row meets `where`, and the verifier confirms that in time."""
        if not self.search.is_empty():
            return
        if not self.search.ruled_out:  # Without any cells, there is nothing else to go on with.
            self._allow(inf)
        with suppress(TimeoutError):
            self.proof.confirm_no_rows()
            raise self.space.no_row()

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
        if finding.proved and finding.holds is not False and sample.size:
            self._checks.add("predict")
        if finding.status is not Status.UNKNOWN:
            finding.checked_by = self._checked_by()
        if finding.holds and sample.size:
            finding.affected = 0
        self.add_notes(*driver.notes, *sample.notes)
        finding.has_other_data = sample.has_other_data
        finding.seconds = time.monotonic() - self._started
        return finding

    def _checked_by(self) -> list[str]:
        """Returns the names of the searches and checks that have confirmed the finding."""
        names = []
        if "boxes" in self._checks:
            names += self.search.driver.proved_by or ["boxes"]
        if self.proof.has_confirmed:
            names.append("verifier")
        if "predict" in self._checks:
            names.append("predict")
        return names

    def holds_trivially(self) -> Finding:
        """Returns the finding for a claim that needs no search. The verifier must agree."""
        finding = self.finding
        if isinstance(finding.statement, Never):
            self._prove_again()
            return self.finish()
        best = Maximum[Attained](value=0.0, bound=0.0)
        self._confirm_bound(best, is_proved=True)
        finding.value, finding.bound = best.value, best.bound
        if finding.proved and not finding.is_of_value:
            finding.holds = True
        return self.finish()

    def _prove_again(self) -> None:
        """Has the verifier prove that there is no counterexample. Only then does the claim hold."""
        try:
            self.proof.confirm_never()
        except TimeoutError:
            self.add_notes("the search found no counterexample, but the second proof did not end")
            return
        self.finding.holds = self.finding.proved = True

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
        self._checks.add("boxes")
        with suppress(TimeoutError):
            stride = len(self.search.sample.inside) // _FIRST_ROWS + 1
            in_space = (self.search.find(fault.target) for fault in searched or faults)
            witness = next(filter(None, chain(scan(stride), in_space)), None)
            if witness is None and self.covers_the_data():
                witness = next(by_predictions(), None)
            if witness is None:
                self._prove_again()
            else:
                self._illustrate(faults, scan, witness)
                self.finding.holds, self.finding.proved = False, True
        return self.finish()

    def _confirmed(self, faults: Sequence[Fault], witness: Witness) -> tuple[Witness, Fault]:
        """Returns the witness, moved near the data, and its fault. `predict` must show that."""
        self._allow(inf)
        fault = next((fault for fault in faults if fault.target.holds_at(witness.point)), None)
        if fault is None:
            raise BackendError("the search's counterexample does not refute the claim")
        witness = self.search.near_the_data(witness, fault.target)
        self._check_rows(witness)
        if not fault.is_shown_by(witness.rows):
            raise BackendError(f"the model's own predict does not confirm {witness.rows}")
        self._checks.add("predict")
        return witness, fault

    def _check_rows(self, witness: Witness) -> None:
        """Raises BackendError unless the witness's rows are among those that are audited."""
        data_row = None if witness.row is None else self.search.sample.values(witness.row)
        scope.check_rows(self.space, witness.rows, data_row)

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
        later["exhibit"] = lambda: self.exhibit(best()[0], best()[1].scored)
        if not self.space.twins:
            later["region"] = lambda: self._region(*best())

    def _region(self, witness: Witness, fault: Fault) -> list[Condition] | None:
        """Returns conditions under which every row has the fault. None if the time runs out."""
        self._allow(self._seconds)
        try:
            self.proof.check_scope()
        except TimeoutError:
            return None
        return examples.region(self.search, witness, fault.target, self._seconds)

    def count(self, scan: Scan) -> int | None:
        """Returns how many rows of the data have a witness. None with no data, or out of time.

        That there is none is a claim of its own. For one row, it rests on `predict` alone. For
        pairs it rests on the search, so the verifier proves it again.
        """
        sample = self.search.sample
        if not sample.size:
            return None
        self._allow(self._seconds)
        with suppress(TimeoutError):
            sample.predict_all(self.search.clock)
            self.proof.check_scope()
            count = len({witness.row for witness in scan(1)})
            if count == 0 and self.space.twins:
                self.proof.confirm_unaffected(sample.points(sample.inside), sample.values)
            return count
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

        def search_all() -> None:
            try:
                for objective in remaining:
                    self.search.maximize(objective, best)
            except TimeoutError:
                bounds = [bound_of(objective.quantity) for objective in remaining]
                best.bound = max(best.value, best.bound, *bounds)
                raise

        self.maximize(best, search_all)
        if best.witness:
            self.proof.confirm_value(best.witness.witness.point, best.value, is_greatest=True)
            self._confirm_scores(best.witness.witness)
        return best

    def maximize(self, best: Maximum[Any], improve: Callable[[], None]) -> None:
        """Runs a search that improves `best`, and then has the verifier confirm its bound."""
        clock, deadline = self.search.clock, self.search.clock.deadline
        self._checks.add("boxes")
        self._allow(_SEARCH_SHARE * (deadline - time.monotonic()))
        is_proved = False
        with suppress(TimeoutError):
            improve()
            is_proved = True
        clock.deadline = deadline
        self._confirm_bound(best, is_proved)

    def _confirm_bound(self, best: Maximum[Any], is_proved: bool) -> None:
        """Leaves `best` with a bound that the verifier has confirmed, or that needs no search.

        The finding is proved only if the search `is_proved`, and that bound is the search's own.
        """
        statement = self.finding.statement
        assert isinstance(statement, AtMost)
        bound = self.proof.confirmed_bound(best.bound)
        self.finding.proved = is_proved and self.proof.has_confirmed and bound == best.bound
        self.finding.statement = replace(statement, bound=bound)
        best.bound = bound

    def _confirm_scores(self, witness: Witness) -> None:
        """Raises BackendError unless the witness has audited rows that score as its point does."""
        self._check_rows(witness)
        view = self.space.views[0]
        points = [tuple(witness.point[place] for place in places) for places in self.space.places]
        totals = view.scoring.totals_at(points)
        if not view.scoring.may_give(totals, view.predict(witness.rows, True).scores).all():
            raise BackendError(f"the model's own predict does not confirm {witness.rows}")
        self._checks.add("predict")

    def exhibit_of(self, best: Maximum[Attained], scored: int) -> Exhibit | None:
        """Returns rows near the data that attain a maximum, with their scores for one class."""
        if best.witness is None:
            return None
        witness, (quantity, box) = best.witness
        least_value = best.value - resolution_of(quantity)
        return self.exhibit_with(least_value, witness, scored, reaching(quantity, least_value), box)

    def exhibit_with(
        self,
        least_value: float,
        witness: Witness,
        scored: int,
        target: Target | None = None,
        box: Box | None = None,
    ) -> Exhibit:
        """Returns a witness of a value as the finding shows it, after checking that it has that.

        It is first moved towards the data, as far as the target and the box allow.
        """
        self._allow(inf)
        witness = self.search.near_the_data(witness, target, box)
        self.proof.confirm_value(witness.point, least_value, is_greatest=False)
        self._confirm_scores(witness)
        return self.exhibit(witness, [scored])

    def exhibit(self, witness: Witness, scored: Sequence[int]) -> Exhibit:
        """Returns a witness's rows with each model's own score, for its class in `scored`."""
        self._check_rows(witness)
        self._checks.add("predict")
        return examples.exhibit(self.space, witness, scored)
