"""Chooses the value of a number or a date that a change takes away from null.

All such values are equally far from null, so a search may return any, such as the year 1. Here the
value moves to a bound that it must meet or, if it has none, to a date of the case. No comparison
changes its truth on the way, so the change stays as good.
"""

import math

from contrastive.rules import Rulebook
from contrastive.rulesets.cases import Values, true_atoms
from contrastive.variables.axis import Cut, Numbers, exact
from contrastive.variables.dates import Day
from contrastive.variables.quotients import Quotient, plain_number


def with_sensible_values(book: Rulebook, old: Values, new: Values) -> Values:
    """Returns the `new` case, with a telling value for each number that is null in the `old`."""
    axes = {
        name: axis
        for name, axis in book.axes.items()
        if isinstance(axis, Numbers) and old[name] is None and new[name] is not None
    }
    if not axes:
        return new
    case_atoms = true_atoms(book, new)
    shifted = new | _dates_near_case(axes, old, new)
    if true_atoms(book, shifted) == case_atoms:
        new = shifted
    for axis in axes.values():
        for value in _values_at_bound(book, axis, new):
            candidate = new | {axis.variable.name: value}
            if axis.variable.admits(value) and true_atoms(book, candidate) == case_atoms:
                new = candidate
                break
    return new


def _dates_near_case(axes: dict[str, Numbers], old: Values, new: Values) -> Values:
    """Returns the dates of these axes, shifted together to start at the case's latest date.

    It returns none if that would take one out of its bounds.
    """
    variables = [axis.variable for axis in axes.values() if axis.variable.is_date]
    if not variables:
        return {}
    case_dates = [value for value in old.values() if isinstance(value, Day)]
    origin = max(case_dates, default=variables[0].usual_value)
    shift = origin - min(new[variable.name] for variable in variables)
    if not all(variable.admits(new[variable.name] + shift) for variable in variables):
        return {}
    return {variable.name: Day(new[variable.name] + shift) for variable in variables}


def _values_at_bound(book: Rulebook, axis: Numbers, values: Values) -> list[float]:
    """Returns values to try beside a bound that a number has while all others stay as they are."""
    name = axis.variable.name
    axis = axis.apart()
    for total, sum_axis in book.sums.items():
        rest = total.at(values | {name: 0}) if name in total.factors else None
        if rest is None:
            continue
        factor = total.factors[name]
        for cut in sum_axis.cuts:
            bound = plain_number((exact(cut.value) - rest) / factor)
            axis.below(Cut(bound, cut.is_included == (factor > 0)))
    if len(axis.cuts) == 1:  # Only null is told apart, so there is no bound.
        return []
    cell_atoms = {atom for atom, is_true in axis.literals(values[name]) if is_true}
    nearest = axis.nearest(cell_atoms, None)
    assert nearest is not None
    if isinstance(nearest, Quotient):
        return [math.ceil(nearest * 100) / 100, math.floor(nearest * 100) / 100]
    return [axis.variable.value_at(nearest)]
