"""Checks what the direct search claims, as `evidence/questions.py` does for a single answer.

Each change is evaluated on its new values. "No way" and each reason are proved a second time, by a
SAT solver that is kept for all rows. Nothing here knows of boxes.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from pysat.solvers import Cadical195

from contrastive.errors import BackendError
from contrastive.logic.formula import Formula
from contrastive.request import ChangeRequest
from contrastive.rules import Decision, Rulebook
from contrastive.rulesets.batch.boxes import TooHardError
from contrastive.rulesets.batch.evaluation import Evaluator
from contrastive.rulesets.batch.permitted import fixed_limits, relative_limits
from contrastive.rulesets.cases import Case
from contrastive.rulesets.changes import Change
from contrastive.rulesets.evidence.conditions import Condition, Encoding
from contrastive.rulesets.evidence.limits import Permitted, StatedLimits
from contrastive.rulesets.evidence.questions import Question
from contrastive.variables import Limits
from contrastive.variables.axis import Numbers
from contrastive.variables.wording import Interval

_MOST_CONFLICTS = 20_000
"""This process cannot be stopped in the solver, so a longer proof is left to a worker."""


class Prover:
    """Proves sets of cases empty. A set is given by *wires*, which are literals of the solver."""

    def __init__(self, book: Rulebook, limits: Sequence[Condition] = ()) -> None:
        """The book must gain no further atoms. The `limits` hold in every proof."""
        self._book = book
        encoding = Encoding(book)
        self._circuit = circuit = encoding.circuit
        self._solver = Cadical195(bootstrap_with=encoding.all_clauses([encoding.laws, *limits]))
        self._defined = 0
        rule_clauses = encoding.all_clauses([Condition("", book.rules)])
        self.keeps_rules = circuit.all_of(map(circuit.any_of, rule_clauses))
        self.wires_within = lru_cache(maxsize=2**14)(self._wires_within)
        self._is_possible = lru_cache(maxsize=2**12)(self._solve)

    def wire(self, formula: Formula) -> int:
        """Returns the wire of a formula."""
        return self._circuit.wire(formula)

    def prove_empty(self, wires: Iterable[int], claim: str) -> None:
        """Raises BackendError, which names the `claim`, if some case has all these wires true."""
        if self._is_possible(tuple(wires)):
            raise BackendError(f"the check refutes the search's claim {claim}")

    def _solve(self, wires: tuple[int, ...]) -> bool:
        """Returns whether the wires can all be true. Raises TooHardError if that takes long."""
        if self._defined < self._circuit.size:
            self._solver.append_formula(self._circuit.clauses(after=self._defined))
            self._defined = self._circuit.size
        self._solver.conf_budget(_MOST_CONFLICTS)
        is_possible = self._solver.solve_limited(wires)
        if is_possible is None:
            raise TooHardError
        return bool(is_possible)

    def _wires_within(self, name: str, extent: Interval | tuple[Any, ...]) -> list[int]:
        """Returns wires that are all true if a variable is in an interval, or among some values."""
        axis = self._book.axes.get(name)
        if not isinstance(extent, Interval):
            return [self.wire(Permitted(name, extent).formula(self._book))]
        assert isinstance(axis, Numbers)
        cuts = sorted(axis.cuts)
        wires = []
        if extent.low is not None:
            passed = [cut for cut in cuts if cut.value < extent.low]
            passed += [
                cut
                for cut in cuts
                if cut.value == extent.low and not (cut.is_included and extent.low_included)
            ]
            wires += [-self.wire(axis.cuts[cut]) for cut in passed[-1:]]
        if extent.high is not None and extent.high < math.inf:
            high = math.floor(extent.high) if axis.variable.is_integer else extent.high
            first_above = bisect_left(cuts, (high, extent.high_included))
            wires += [self.wire(axis.cuts[cut]) for cut in cuts[first_above : first_above + 1]]
        return wires

    def permits(self, limit: Permitted) -> int:
        """Returns a wire that is true in each cell which has a value that the limit permits."""
        categories = self._book.variable(limit.name).categories
        extents: list[Interval | tuple[Any, ...]]
        if categories is not None:
            extents = [tuple(filter(limit.accepts, categories))]
        else:
            extents = [Interval(value, True, value) for value in limit.values]
            if limit.ends is not None:
                extents.append(Interval(limit.ends[0], True, limit.ends[1]))
        circuit = self._circuit
        return circuit.any_of(
            circuit.all_of(self.wires_within(limit.name, extent)) for extent in extents
        )

    def permits_any(self, limits: Iterable[Permitted]) -> int:
        """Returns a wire that is true if one of these limits is kept."""
        return self._circuit.any_of(map(self.permits, limits))


class ChangeChecks:
    """The second reading of one request's limits and costs, for all cases."""

    def __init__(
        self, book: Rulebook, decisions: Sequence[Decision], request: ChangeRequest, sample: Case
    ) -> None:
        """`sample` is any case. The fixed limits read the same for all."""
        limits = request.limits or Limits()
        self._question = Question(book, sample, request)
        self._book = book = book.apart()
        self._relative_limits = relative_limits(limits)
        self._has_relative_limits = bool(self._relative_limits)
        # This gives the book its atoms for the ends and the values that `move_within` names.
        _ = StatedLimits(book, sample, Limits(move_within=limits.move_within)).formulas
        fixed = StatedLimits(book, sample, fixed_limits(limits)).formulas
        self._fixed = Condition.of("the limits", fixed)
        self.evaluator = Evaluator(book, [*book.rules, *self._fixed.rules], decisions)
        """Finds the rules and the fixed limits that changed cases break, and their outcomes."""
        self.prover = Prover(book, [self._fixed])

    def check_change(self, case: Case, change: Change, earlier: Sequence[Change]) -> None:
        """Raises BackendError for a change with a wrong cost, or that breaks a relative limit."""
        self._question.check_moves(change, earlier)
        if self._has_relative_limits:
            limits = StatedLimits(self._book, case, self._relative_limits)
            broken_limit = limits.first_broken(case.values | change.new_values)
            if broken_limit is not None:
                raise BackendError(f"the search's change breaks a limit: {broken_limit}")

    def prove_no_change(self, case: Case, goal: int, earlier: Sequence[Change]) -> None:
        """Proves that no change meets the `goal`, a wire, but those that include an earlier one."""
        prover = self.prover
        wires = [prover.keeps_rules, goal]
        if self._has_relative_limits or earlier:
            limits = StatedLimits(self._book, case, self._relative_limits)
            wires += map(prover.permits, limits.permitted)
            for change in earlier:
                wires.append(prover.permits_any(map(limits.unchanged, change.moves or ())))
        prover.prove_empty(wires, "that there is no such change")
