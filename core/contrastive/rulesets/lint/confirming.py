"""Confirms findings about decisions, by other means than those that found them.

The search works on boxes, and on tables whose feeding outputs are variables. Here each example is
evaluated on the file's own rules. Each claim about many cases is read back from the finding, and
proved on the file's own formulas by the second solver.

A *case* gives each input a value, and is *valid* if it keeps the file's rules. A decision's
*sources* are the decisions that feed it. Each check raises BackendError if it fails.
"""

import operator
from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import Any

from contrastive.errors import BackendError
from contrastive.logic.formula import Assignment, Formula, all_of, any_of, atom
from contrastive.rules import Decision, Policy, Row, Rulebook
from contrastive.rulesets.breaches import broken_by
from contrastive.rulesets.cases import Values
from contrastive.rulesets.evidence.conditions import SecondSolver, atoms_true_of
from contrastive.rulesets.lint.tables import (
    Constraint,
    OutputAxis,
    Role,
    input_domain,
    tested_sources,
)
from contrastive.rulesets.outcomes import NoOutcome, decide, has_outcome
from contrastive.rulesets.regions import has_numbers
from contrastive.rulesets.words import MOST_LISTED, values_text
from contrastive.variables.axis import exact


def applies(decision: Decision) -> Formula:
    """Returns the formula that a case is in the input values, and in no overlap of a source."""
    return all_of([decision.in_domain(), *(source.keeps_policy() for source in decision.sources)])


def is_gap(book: Rulebook, decision: Decision) -> Formula:
    """Returns the formula that a case falls in a gap of this decision, and not of a source."""
    parts = book.formulas(input_domain(book, decision))
    parts += map(applies, decision.sources)
    parts += (source.keeps_policy() for source in decision.sources)
    parts += map(has_outcome, tested_sources(book, decision))
    return all_of([*parts, ~(decision.in_domain() & decision.is_covered())])


def region_formula(book: Rulebook, conditions: Values, outputs: Iterable[OutputAxis]) -> Formula:
    """Returns the formula of a finding's `conditions`, which may name these outputs."""
    outputs_by_name = {output.variable.name: output for output in outputs}
    parts = []
    for name, condition in conditions.items():
        if name in outputs_by_name:
            parts.append(_has_output(outputs_by_name[name], condition))
        elif isinstance(condition, bool):
            parts.append(atom(name) if condition else ~atom(name))
        elif isinstance(condition, list):
            parts.append(any_of(book.compared(name, operator.eq, value) for value in condition))
        else:
            parts.append(_within(book, name, condition))
    return all_of(parts)


def _has_output(output: OutputAxis, values: Collection[Any]) -> Formula:
    """Returns the formula that an output has one of the values. With no outcome, it is None."""
    decision = output.decision
    has_value = decision.is_decided(lambda outcome: outcome[output.place] in values)
    return has_value | ~has_outcome(decision) if None in values else has_value


def _within(book: Rulebook, name: str, interval: Mapping[str, Any] | None) -> Formula:
    """Returns the formula that a number or a sum is in an interval, or null if that is None."""
    axis = book.all_axes()[name]
    if interval is None:
        return axis.null
    total = next((total for total, sum_axis in book.sums.items() if sum_axis is axis), None)
    parts = [~axis.null if total is None else has_numbers(book, total)]
    above = operator.ge if interval["low_included"] else operator.gt
    below = operator.le if interval["high_included"] else operator.lt
    for test, end in ((above, interval["low"]), (below, interval["high"])):
        if end is not None:
            parts.append(axis.compared(test, end if total is None else exact(end)))
    return all_of(parts) | axis.null if interval.get("null") else all_of(parts)


def evaluated(book: Rulebook, example: Values, claims: Formula) -> Assignment:
    """Checks that an example is valid and meets the claims about it. Returns its true atoms."""
    case_atoms = atoms_true_of(book, example)
    is_declared = all(axis.variable.admits(example[name]) for name, axis in book.axes.items())
    if not is_declared or broken_by(book, case_atoms) or not claims.value(case_atoms):
        raise _false_example(example)
    return case_atoms


def _false_example(example: Values) -> BackendError:
    return BackendError(f"refutes the example {values_text(example, MOST_LISTED)}")


class TableChecks:
    """The checks of the findings about one decision."""

    def __init__(self, book: Rulebook, decision: Decision, outputs: Iterable[OutputAxis]) -> None:
        self._book = book
        self._decision = decision
        self._outputs = list(outputs)
        self._solver = SecondSolver(book)
        self._valid = book.formula()
        self._applies = applies(decision)
        self._gap = is_gap(book, decision)
        self._index_of = {id(row.rule): index for index, row in enumerate(decision.rows)}
        self._gap_regions: list[Formula] = []

    def gap(self, conditions: Values, example: Values) -> NoOutcome:
        """Checks that no rule decides a valid case of a region. Returns the example's verdict."""
        region = region_formula(self._book, conditions, self._outputs)
        verdict = decide(self._decision, evaluated(self._book, example, region))
        if isinstance(verdict, Row):
            raise _false_example(example)
        self._solver.refute([self._valid, region, ~self._gap], "that no rule decides a region")
        self._gap_regions.append(region)
        return verdict

    def overlap(self, first: int, second: int, conditions: Values, example: Values) -> None:
        """Checks that two rows match all valid cases of a region, against the hit policy."""
        rows = self._decision.rows
        region = region_formula(self._book, conditions, self._outputs)
        both_match = all_of([self._applies, rows[first].condition, rows[second].condition])
        evaluated(self._book, example, region & both_match)
        if not self._clash(first, second):
            raise _false_example(example)
        self._solver.refute([self._valid, region, ~both_match], "that two rules overlap")

    def unreachable(self, index: int, causes: Sequence[Constraint]) -> None:
        """Checks that a row decides no case, given only the rules and rivals among the causes."""
        rows = self._decision.rows
        claim = f"that {rows[index].rule.name} never decides"
        rules = [cause.rule for cause in causes if cause.role is Role.RULE]
        rivals = [self._index_of[id(cause.rule)] for cause in causes if cause.role is Role.RIVAL]
        if not all(self._is_rival(rival, index) for rival in rivals):
            raise BackendError(f"refutes the search's claim {claim}")
        parts = [rows[index].condition, self._applies, *self._book.formulas(rules)]
        self._solver.refute(parts, claim, false_parts=[rows[rival].condition for rival in rivals])

    def no_other_gap(self, known: Formula) -> None:
        """Checks that each case in a gap is `known`, or in a region that was checked."""
        listed = [known, *self._gap_regions]
        self._solver.refute([self._valid, self._gap], "that there is no other gap", listed)

    def no_other_overlap(self, pairs: Collection[tuple[int, int]], known: Formula) -> None:
        """Checks that only these pairs of rows overlap, apart from the `known` cases."""
        rows = self._decision.rows
        for first, row in enumerate(rows):
            others = [
                rows[second].condition
                for second in range(first + 1, len(rows))
                if self._clash(first, second) and (first, second) not in pairs
            ]
            parts = [self._valid, self._applies, row.condition, any_of(others)]
            self._solver.refute(parts, "that no other rules overlap", [known])

    def reachable(self, index: int) -> None:
        """Checks that a row decides some valid case."""
        rows = self._decision.rows
        rivals = [row.condition for rival, row in enumerate(rows) if self._is_rival(rival, index)]
        if not self._solver.is_possible(
            [self._valid, self._applies, rows[index].condition], rivals
        ):
            raise BackendError(f"refutes the search's claim that {rows[index].rule.name} decides")

    def _clash(self, first: int, second: int) -> bool:
        """Whether the hit policy forbids that two rows both match."""
        rows = self._decision.rows
        if self._decision.policy is Policy.ANY:
            return rows[first].outcome != rows[second].outcome
        return self._decision.policy is Policy.UNIQUE and first != second

    def _is_rival(self, rival: int, index: int) -> bool:
        """Whether a match of `rival` keeps the row at `index` from deciding."""
        if self._decision.policy.collects:
            return False
        return rival < index or self._clash(rival, index)
