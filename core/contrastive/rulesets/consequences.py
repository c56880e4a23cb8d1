"""What follows from some choices, for the variables that are open and for the decisions."""

from collections.abc import Hashable
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from contrastive.checks.probe import Probe
from contrastive.logic.formula import FALSE, TRUE, Formula, any_of
from contrastive.rules import Decision, Rulebook
from contrastive.rulesets.cases import Values
from contrastive.rulesets.outcomes import has_outcome, outcome_formulas, value_key
from contrastive.rulesets.words import outcome_text
from contrastive.variables import categories_text
from contrastive.variables.axis import Categories, Numbers


class Consequences(NamedTuple):
    forced: Values
    """The variables that have one value left."""
    narrowed: dict[str, str]
    """In words, the variables and outputs that have lost some values, but have several left."""
    outcomes: Values
    """The outputs of decisions that have one value left."""


def consequences_of(book: Rulebook, chosen: Values, probe: Probe) -> Consequences:
    """What holds in all cases of the probe, whose background has the rules and the choices."""
    consequences = Consequences({}, {}, {})
    open_flags = [name for name in book.names if name in book.flags and name not in chosen]
    consequences.forced.update(probe.entailed(open_flags))
    for name, axis in book.axes.items():
        if name in chosen:
            continue
        if isinstance(axis, Numbers):
            _add_number(consequences, axis, probe)
        else:
            _add_enumeration(consequences, axis, probe)
    for name, (decision, position) in book.outputs.items():
        if decision.name in book.decisions:
            _add_output(consequences, name, decision, position, probe)
    return consequences


def _add_number(consequences: Consequences, axis: Numbers, probe: Probe) -> None:
    cuts = [axis.cuts[cut] for cut in sorted(axis.cuts)]
    cells = list(pairwise([FALSE, *cuts, TRUE]))
    stretches = []
    for is_possible, run in groupby(cells, lambda cell: probe.is_possible([~cell[0], cell[1]])):
        if is_possible:
            run_cells = list(run)
            ends = ((run_cells[0][0], False), (run_cells[-1][1], True))
            stretches.append({cut.name: is_below for cut, is_below in ends if cut.name})
    only_value = axis.only_value(stretches[0]) if len(stretches) == 1 else None
    if only_value is not None:
        consequences.forced[axis.variable.name] = only_value
    elif stretches != [{}]:
        consequences.narrowed[axis.variable.name] = " or ".join(map(axis.text, stretches))


def _add_enumeration(consequences: Consequences, axis: Categories, probe: Probe) -> None:
    cells = [axis.cell(value) for value in axis.variable.categories or ()]
    known = {cell.name: False for cell in cells if not probe.is_possible([cell])}
    remaining = [cell.name for cell in cells if cell.name not in known]
    only_value = axis.only_value({remaining[0]: True}) if len(remaining) == 1 else None
    if only_value is not None:
        consequences.forced[axis.variable.name] = only_value
    elif known:
        consequences.narrowed[axis.variable.name] = axis.text(known)


def _add_output(
    consequences: Consequences, name: str, decision: Decision, position: int, probe: Probe
) -> None:
    values: dict[Hashable, Any] = {}
    formulas: dict[Hashable, list[Formula]] = {}
    for outcome, formula in outcome_formulas(decision):
        key = value_key(outcome[position])
        values[key] = outcome[position]
        formulas.setdefault(key, []).append(formula)
    remaining = [values[key] for key in values if probe.is_possible([any_of(formulas[key])])]
    # Only a decision that feeds another may be left without an outcome.
    may_lack_outcome = probe.is_possible([~has_outcome(decision)])
    if len(remaining) == 1 and not may_lack_outcome:
        consequences.outcomes[name] = remaining[0]
    elif not remaining:
        consequences.narrowed[name] = f"{name} has no outcome"
    elif len(remaining) < len(values):
        remaining_texts = dict.fromkeys(map(outcome_text, remaining))
        all_texts = dict.fromkeys(map(outcome_text, values.values()))
        text = categories_text(name, remaining_texts, all_texts)[0]
        consequences.narrowed[name] = f"{text}, or has no outcome" if may_lack_outcome else text
