"""Evaluates a decision on a case, and writes each of its outcomes as a formula.

A *decision* is a table of rows, each with a condition and an *outcome*: a value for every output.
Its hit policy says which row decides if several match, or else collects them all. The outcome is
then their aggregate, or a list with an *entry* for each.
"""

from collections.abc import Hashable, Mapping
from datetime import date
from enum import StrEnum
from fractions import Fraction
from typing import Any, NamedTuple

from contrastive.errors import InputError
from contrastive.logic.formula import FALSE, Assignment, Formula, all_of, any_of, truths
from contrastive.rules import Decision, Policy, Row, Rule
from contrastive.rules.aggregation import simplest
from contrastive.rules.decisions import Outcome
from contrastive.variables.linear import Linear
from contrastive.variables.quotients import Quotient, plain_number


class Cause(StrEnum):
    """Why a decision gives no outcome."""

    GAP = "gap"
    """No row matches."""
    OVERLAP = "overlap"
    """Several rows match, which the hit policy forbids."""
    OUTSIDE = "outside"
    """An input has a value that the table does not take."""


class NoOutcome(NamedTuple):
    """That a decision gives a case no outcome, with the cause and the rules to blame."""

    decision: str
    cause: Cause | None
    """None for a partial case, where it may depend on the values that are open."""
    rules: list[Rule]
    """The rows that overlap, or the input values that the case is outside of."""

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON form."""
        return {
            "decision": self.decision,
            "cause": self.cause and str(self.cause),
            "rules": [rule.to_dict() for rule in self.rules],
        }


def decide(decision: Decision, case_atoms: Assignment) -> Row | NoOutcome:
    """Returns the row that decides the case with these true atoms, or else why none does.

    An overlap in a table that feeds the decision leaves it without an outcome too.
    """
    unmet = decision.unmet(case_atoms)
    if unmet:
        return NoOutcome(decision.name, Cause.OUTSIDE, list(unmet))
    tables = (*decision.sources, decision)
    # Later tables share the formulas of earlier ones, so all are evaluated at once.
    holds = truths((row.condition for table in tables for row in table.rows), case_atoms)
    for table in tables:
        rows = table.matching_by(holds)
        if len(rows) > 1:
            return NoOutcome(decision.name, Cause.OVERLAP, [row.rule for row in rows])
    return rows[0] if rows else NoOutcome(decision.name, Cause.GAP, [])


def deciding_rules(row: Row) -> list[Rule]:
    """Returns the rule of a row that `decide` gave or, if the table collects, all that match."""
    return [row.rule] if row.hits is None else [hit.rule for hit in row.hits]


def has_outcome(decision: Decision) -> Formula:
    """Returns the formula that the decision gives some outcome."""
    return decision.has_outcome()


def outcome_formulas(
    decision: Decision, outputs: slice = slice(None)
) -> list[tuple[Outcome, Formula]]:
    """Returns each distinct outcome, with the formula that the decision gives it.

    Only the values of `outputs` count, which by default are all. The formulas share their parts,
    so that all of them together are as large as the table. For a list it returns each distinct
    entry, with the formula that the list has it.
    """
    is_usable = all_of([decision.in_domain(), decision.keeps_policy()])
    if decision.aggregation is not None:
        totals = decision.totals.formulas
        return [(total, formula & is_usable) for total, formula in totals.items()]
    outcomes: dict[Hashable, Outcome] = {}
    conditions: dict[Hashable, list[Formula]] = {}

    def add(row: Row, condition: Formula) -> None:
        key = tuple(map(value_key, row.outcome[outputs]))
        outcomes.setdefault(key, row.outcome[outputs])
        conditions.setdefault(key, []).append(condition)

    earlier_matches = FALSE
    for row in decision.rows:
        if decision.policy is Policy.FIRST:
            add(row, row.condition & ~earlier_matches)
        else:
            add(row, row.condition)
        earlier_matches = earlier_matches | row.condition
    if decision.default:
        add(decision.default, ~earlier_matches)
    return [(outcome, any_of(conditions[key]) & is_usable) for key, outcome in outcomes.items()]


def value_key(value: Any) -> Hashable:
    """Returns a key by which to compare values. It tells 1 from True, which `==` does not."""
    return isinstance(value, bool), value.fraction if isinstance(value, Quotient) else value


def outcome_key(outcome: Any) -> Hashable:
    """Returns a key that equal outcomes share, whatever the order of their outputs."""
    if isinstance(outcome, dict):
        return frozenset((output, outcome_key(value)) for output, value in outcome.items())
    if isinstance(outcome, list):
        return "list", *map(outcome_key, outcome)
    return value_key(outcome)


def entries_of(outcome: Outcome) -> list[Outcome]:
    """Returns the entries of the list that a table collects, each with a value for every output."""
    return list(zip(*outcome, strict=True))


def computed_for(value: Any, values: Mapping[str, Any]) -> Any:
    """Returns an outcome, or a part of one, with each sum replaced by its value for a case."""
    if isinstance(value, tuple):
        return tuple(computed_for(part, values) for part in value)
    return simplest(value.at(values)) if isinstance(value, Linear) else value


def computed_outcome(row: Row, values: Mapping[str, Any]) -> Outcome:
    """Returns a deciding row's outcome for a case. Raises InputError, with its place, for none."""
    try:
        return tuple(computed_for(value, values) for value in row.outcome)
    except InputError as error:
        places = ", ".join(rule.place for rule in deciding_rules(row))
        raise InputError(f"{places}: {error}") from None


def outcome_for_answer(
    decision: Decision, outcome: Outcome, values: Mapping[str, Any] | None = None
) -> Any:
    """Returns an outcome as answers give it: a value, a mapping for several outputs, or a list.

    A computed value is worked out from a case's `values`. Without those, it is its expression.
    """
    if values is not None:
        outcome = computed_for(outcome, values)
    if decision.is_list and all(isinstance(column, tuple) for column in outcome):
        return [_entry_for_answer(decision, entry) for entry in entries_of(outcome)]
    return _entry_for_answer(decision, outcome)


def _entry_for_answer(decision: Decision, outcome: Outcome) -> Any:
    """Returns one value, or a mapping for several outputs."""
    if len(outcome) == 1:
        return value_for_answer(outcome[0])
    return dict(zip(decision.outputs, map(value_for_answer, outcome), strict=True))


def value_for_answer(value: Any) -> Any:
    """Returns an output's value in a type that JSON has."""
    if isinstance(value, tuple):
        return list(map(value_for_answer, value))
    if isinstance(value, Fraction):
        return plain_number(value)
    return str(value) if isinstance(value, Linear | date) else value
