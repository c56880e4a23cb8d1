"""Writes as a formula that a decision gives one particular outcome, or one that a foil asks for.

The *foil* is what the user wants of an outcome. A table that collects gives a list, which has an
*entry* for each row that matches. An outcome that is *computed* from the case is compared with a
value by an atom of its own, so these functions may add atoms to the rulebook.
"""

import operator
from collections import Counter
from collections.abc import Sequence

from contrastive.logic.formula import FALSE, TRUE, Formula, all_of, any_of, exactly, implies
from contrastive.rules import Decision, Policy, Rulebook
from contrastive.rules.decisions import Outcome
from contrastive.rules.foils import Demand, Foil
from contrastive.rules.output_terms import meets
from contrastive.rulesets.outcomes import entries_of, outcome_formulas, value_key
from contrastive.variables.linear import Linear


def has_foil(decision: Decision, outcome: Outcome, foils: Sequence[Foil]) -> bool:
    """Returns whether an outcome of constants, or some entry of a list, meets each of the foils."""
    entries = entries_of(outcome) if decision.is_list else [outcome]
    return all(any(map(foil, entries)) for foil in foils)


def gives_foil(book: Rulebook, decision: Decision, foils: Sequence[Foil]) -> Formula:
    """Returns the formula that a case's outcome, or some entry of its list, meets each foil."""
    if not decision.is_computed:
        return all_of(map(decision.is_decided, foils))
    outcomes = outcome_formulas(decision)
    return all_of(
        any_of(
            all_of(
                [formula, *(meets(book, outcome[demand.place], demand) for demand in foil.demands)]
            )
            for outcome, formula in outcomes
        )
        for foil in foils
    )


def gives_exactly(book: Rulebook, decision: Decision, outcome: Outcome) -> Formula:
    """Returns the formula that a case gets this outcome, which holds only constants."""
    if decision.is_list:
        gives_list = _gives_in_any_order if decision.policy is Policy.COLLECT else _gives_in_order
        return decision.has_outcome() & gives_list(book, decision, entries_of(outcome))
    if not decision.is_computed:
        return decision.is_decided(lambda other: _equals(book, other, outcome) is TRUE)
    return any_of(
        formula & _equals(book, other, outcome) for other, formula in outcome_formulas(decision)
    )


def _gives_in_order(book: Rulebook, decision: Decision, entries: Sequence[Outcome]) -> Formula:
    """Returns the formula that a table's list has just these entries, in this order."""
    # At each length: that the rows so far give just that many of the entries.
    prefixes = [TRUE, *(FALSE for _ in entries)]
    for row, matches in decision.collected_rows():
        longer = [
            prefix & matches & _equals(book, row.outcome, entry)
            for prefix, entry in zip(prefixes, entries, strict=False)
        ]
        prefixes = [
            (kept & ~matches) | extended
            for kept, extended in zip(prefixes, [FALSE, *longer], strict=True)
        ]
    return prefixes[-1]


def _gives_in_any_order(book: Rulebook, decision: Decision, entries: Sequence[Outcome]) -> Formula:
    """Returns the formula that a table's list has just these entries, each as often as here."""
    rows = decision.collected_rows()
    parts = [
        implies(matches, any_of(_equals(book, row.outcome, entry) for entry in entries))
        for row, matches in rows
    ]
    for entry, count in Counter(entries).items():
        tests = [(matches, _equals(book, row.outcome, entry)) for row, matches in rows]
        givers = [matches & is_equal for matches, is_equal in tests if is_equal is not FALSE]
        parts.append(exactly(count, givers))
    return all_of(parts)


def _equals(book: Rulebook, outcome: Outcome, constants: Outcome) -> Formula:
    """Returns the formula that an outcome has these values. With no sum, it is TRUE or FALSE."""
    parts = []
    for place, (value, wanted) in enumerate(zip(outcome, constants, strict=True)):
        if isinstance(value, Linear):
            parts.append(meets(book, value, Demand(place, operator.eq, wanted)))
        elif value_key(value) != value_key(wanted):
            return FALSE
    return all_of(parts) if parts else TRUE
