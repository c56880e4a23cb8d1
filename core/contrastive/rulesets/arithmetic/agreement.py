"""Finds where two versions of a decision compute the same outcome from different expressions.

A fee of `2 * debt` and one of `debt + 100` are different outcomes, except where the debt is 100.
Only outcomes that some case gets together are compared, since each comparison may add a sum.
"""

import operator
from collections.abc import Iterator, Mapping
from typing import Any

from contrastive.logic.formula import FALSE, TRUE, Formula, all_of, any_of
from contrastive.rules import Rulebook
from contrastive.rules.terms import Terms
from contrastive.rulesets.cases import probe_of
from contrastive.rulesets.outcomes import value_key
from contrastive.variables.expressions import constant
from contrastive.variables.functions import DATE, NUMBER, kind_of
from contrastive.variables.linear import Linear

Outcomes = list[tuple[Mapping[str, Any], Formula]]
"""Each outcome of a decision, as the values of its outputs, with the formula that it is given."""


def computed_agreement(joint: Rulebook, old: Outcomes, new: Outcomes) -> Formula:
    """Returns the formula that two outcomes are written differently, but have equal values.

    The formulas are over the atoms of `joint`, which gains those of the comparisons.
    """
    agreements = []
    for old_position, new_position in list(_given_together(joint, old, new)):
        before, is_old_given = old[old_position]
        after, is_new_given = new[new_position]
        if before != after and before.keys() == after.keys():
            are_equal = [_are_equal(joint, before[output], after[output]) for output in before]
            agreements.append(all_of([is_old_given, is_new_given, *are_equal]))
    return any_of(agreements)


def _given_together(joint: Rulebook, old: Outcomes, new: Outcomes) -> Iterator[tuple[int, int]]:
    """Yields the positions of each old and new outcome that some case gets together."""
    probe = probe_of(joint)
    probe.define([is_given for _, is_given in new])
    for old_position, (_, is_old_given) in enumerate(old):
        untried = {position: is_given for position, (_, is_given) in enumerate(new)}
        while probe.case([is_old_given, any_of(untried.values())]) is not None:
            new_position = next(position for position in untried if probe.holds(untried[position]))
            del untried[new_position]
            yield old_position, new_position


def _are_equal(joint: Rulebook, first: Any, second: Any) -> Formula:
    """Returns the formula that two values of an output, each a constant or a sum, are equal."""
    values = (first, second)
    if not any(isinstance(value, Linear) for value in values):
        return TRUE if value_key(first) == value_key(second) else FALSE
    kinds = {value.kind if isinstance(value, Linear) else kind_of(value) for value in values}
    if kinds not in ({NUMBER}, {DATE}):
        return FALSE
    before, after = (
        value if isinstance(value, Linear) else Linear.of(constant(value)) for value in values
    )
    return Terms(joint).compared(before - after, operator.eq)
