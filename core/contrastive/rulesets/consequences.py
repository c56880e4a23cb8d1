"""Works out what follows from a partial case, for its open variables and for the decisions.

A *partial case* gives values to some variables of a rule set. A `Probe` is a SAT solver over them.
An *axis* is a number or an enumeration with its atoms. The rules' comparisons *cut* a number into
intervals, its *cells*. One SAT call for each cell tells whether a valid case can still lie in it.
"""

from itertools import groupby, pairwise
from typing import NamedTuple

from contrastive.checks.probe import Probe
from contrastive.logic.formula import FALSE, TRUE
from contrastive.rules import Decision, Rulebook
from contrastive.rulesets.cases import Values
from contrastive.rulesets.outcomes import has_outcome, outcome_formulas
from contrastive.rulesets.words import outcome_text
from contrastive.variables import categories_text
from contrastive.variables.axis import Categories, Numbers


class Consequences(NamedTuple):
    """What holds in every valid case that has the chosen values."""

    forced: Values
    """The variables that have one value left."""
    narrowed: dict[str, str]
    """In words, the variables and outputs that have lost some values, but have several left."""
    outcomes: Values
    """The outputs of decisions that have one value left."""


def consequences_of(book: Rulebook, chosen: Values, probe: Probe) -> Consequences:
    """Returns what the choices imply. The probe's background must hold them and the rules."""
    open_flags = [name for name in book.names if name in book.flags and name not in chosen]
    consequences = Consequences(dict(probe.entailed(open_flags)), {}, {})
    open_axes = [axis for name, axis in book.axes.items() if name not in chosen]
    for axis in open_axes:
        if isinstance(axis, Numbers):
            _add_number(consequences, axis, probe)
        else:
            _add_enumeration(consequences, axis, probe)
    for name, (decision, position) in book.outputs.items():
        if decision.name in book.decisions:
            _add_output(consequences, name, decision, position, probe)
    return consequences


def _add_number(consequences: Consequences, axis: Numbers, probe: Probe) -> None:
    """Records the only value of a number, or the intervals that are left for it."""
    # A cut's atom says that the number is below it, so a cell is `~lower & upper`.
    cells = pairwise([FALSE, *(axis.cuts[cut] for cut in sorted(axis.cuts)), TRUE])
    intervals = []
    for is_possible, run in groupby(cells, lambda cell: probe.is_possible([~cell[0], cell[1]])):
        if is_possible:
            lower_cuts, upper_cuts = zip(*run, strict=True)
            ends = {lower_cuts[0].name: False, upper_cuts[-1].name: True}
            # An unbounded end is a constant, which has no name.
            intervals.append({atom: is_below for atom, is_below in ends.items() if atom})
    only_value = axis.only_value(intervals[0]) if len(intervals) == 1 else None
    if only_value is not None:
        consequences.forced[axis.variable.name] = only_value
    elif intervals != [{}]:
        consequences.narrowed[axis.variable.name] = " or ".join(map(axis.text, intervals))


def _add_enumeration(consequences: Consequences, axis: Categories, probe: Probe) -> None:
    """Records the only value of an enumeration, or the values that are left for it."""
    cells = [axis.cell(value) for value in axis.variable.categories or ()]
    excluded = {cell.name: False for cell in cells if not probe.is_possible([cell])}
    remaining = [cell.name for cell in cells if cell.name not in excluded]
    only_value = axis.only_value({remaining[0]: True}) if len(remaining) == 1 else None
    if only_value is not None:
        consequences.forced[axis.variable.name] = only_value
    elif excluded:
        consequences.narrowed[axis.variable.name] = axis.text(excluded)


def _add_output(
    consequences: Consequences, name: str, decision: Decision, position: int, probe: Probe
) -> None:
    """Records the only value of a decision's output, or the values that are left for it."""
    outcomes = outcome_formulas(decision, outputs=slice(position, position + 1))
    remaining = [value for (value,), formula in outcomes if probe.is_possible([formula])]
    # Only a decision that feeds another may be left without an outcome.
    may_lack_outcome = probe.is_possible([~has_outcome(decision)])
    if len(remaining) == 1 and not may_lack_outcome:
        consequences.outcomes[name] = remaining[0]
    elif not remaining:
        consequences.narrowed[name] = f"{name} has no outcome"
    elif len(remaining) < len(outcomes):
        remaining_texts = dict.fromkeys(map(outcome_text, remaining))
        all_texts = dict.fromkeys(outcome_text(value) for (value,), _ in outcomes)
        text = categories_text(name, remaining_texts, all_texts)[0]
        consequences.narrowed[name] = f"{text}, or has no outcome" if may_lack_outcome else text
