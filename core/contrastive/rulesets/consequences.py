"""Works out what follows from a partial case, for its open variables and for the decisions.

A *partial case* gives values to some variables of a rule set. An *axis* is a number or an
enumeration with its atoms. The rules' comparisons *cut* a number into intervals, its *cells*. Each
state of a flag, each cell and each value of an output is a *wire*: a literal of the SAT solver. The
consequences are read off from the wires that no valid case can still make true.
"""

import operator
from collections.abc import Set as AbstractSet
from fractions import Fraction
from itertools import groupby, pairwise
from typing import NamedTuple

from contrastive.logic.circuit import Circuit
from contrastive.logic.formula import FALSE, TRUE
from contrastive.rules import Decision, Rulebook
from contrastive.rulesets.breaches import complete_case
from contrastive.rulesets.cases import Values, pinned
from contrastive.rulesets.outcomes import has_outcome, outcome_formulas
from contrastive.rulesets.words import outcome_text
from contrastive.variables import categories_text
from contrastive.variables.axis import Categories, Numbers, exact
from contrastive.variables.linear import Linear
from contrastive.variables.quotients import plain_number


class Consequences(NamedTuple):
    """What holds in every valid case that has the chosen values."""

    forced: Values
    """The variables that have one value left."""
    narrowed: dict[str, str]
    """In words, the variables and outputs that have lost some values, but have several left."""
    outcomes: Values
    """The outputs of decisions that have one value left."""

    def evaluated(self, chosen: Values) -> "Consequences":
        """Returns them with a value for each computed outcome whose variables are all settled.

        Any other computed outcome may still have several values, so it only counts as narrowed.
        """
        settled = chosen | self.forced
        narrowed = dict(self.narrowed)
        outcomes = {}
        for name, outcome in self.outcomes.items():
            if not isinstance(outcome, Linear):
                outcomes[name] = outcome
            elif settled.keys() >= set(outcome.expression.names):
                value = outcome.at(settled)
                outcomes[name] = plain_number(value) if isinstance(value, Fraction) else value
            else:
                narrowed[name] = f"{name} is {outcome}"
        return Consequences(self.forced, narrowed, outcomes)


def with_implied_cuts(book: Rulebook, chosen: Values) -> Rulebook:
    """Returns the book with the cuts at which the consequences of some choices can be read off.

    Given `income = 100`, the comparison `debt <= 3 * income` cuts `debt` at 300. Each number is
    also cut at its value in one completion, since that is its only value if it has just one.
    A book with no sums is returned as it is.
    """
    if not book.sums:
        return book
    book = pinned(pinned(book, chosen), complete_case(book, chosen))
    for total, axis in book.sums.items():
        open_names = [name for name in total.factors if chosen.get(name) is None]
        if len(open_names) != 1:
            continue
        (name,) = open_names
        rest = total.at(chosen | {name: 0})
        for cut in axis.cuts:
            value = plain_number((exact(cut.value) - rest) / total.factors[name])
            book.compared(name, operator.eq, value)
    return book


class Domains:
    """The values that a rulebook's variables and outputs can have, each as a wire of a circuit."""

    def __init__(self, book: Rulebook, circuit: Circuit) -> None:
        """The circuit must have the book's atoms, in their order. It gains the wires' gates."""
        self._flags = {book.flags[name]: name for name in book.names if name in book.flags}
        """The name of each flag but the helpers, by its wire."""
        self._others: list[_Number | _Enumeration | _Output] = [
            _Number(axis, circuit) if isinstance(axis, Numbers) else _Enumeration(axis, circuit)
            for axis in book.axes.values()
        ]
        for name, (decision, position) in book.outputs.items():
            # There are too many lists to rule them out one by one.
            if decision.name in book.decisions and not decision.is_list:
                self._others.append(_Output(name, decision, position, circuit))

    def wires(self) -> list[int]:
        """Returns the wires of all values."""
        flags_off = [-wire for wire in self._flags]
        return [*flags_off, *self._flags, *(wire for other in self._others for wire in other.wires)]

    def consequences(self, chosen: Values, ruled_out: AbstractSet[int]) -> Consequences:
        """Returns what the choices imply, given the wires that they rule out."""
        flags = self._flags
        forced = {
            flags[abs(wire)]: wire < 0 for wire in sorted(ruled_out, key=abs) if abs(wire) in flags
        }
        for name in chosen:
            forced.pop(name, None)
        consequences = Consequences(forced, {}, {})
        for other in self._others:
            if other.name not in chosen:
                other.record(consequences, ruled_out)
        return consequences


class _Number:
    """The cells of a number, from the lowest up."""

    def __init__(self, axis: Numbers, circuit: Circuit) -> None:
        self.name, self._axis = axis.variable.name, axis
        # A cut's atom says that the number is below it, so a cell is `~lower & upper`.
        self._cells = list(pairwise([FALSE, *(axis.cuts[cut] for cut in sorted(axis.cuts)), TRUE]))
        self.wires = [circuit.wire(~lower & upper) for lower, upper in self._cells]

    def record(self, consequences: Consequences, ruled_out: AbstractSet[int]) -> None:
        """Records the only value of the number, or the intervals that are left for it."""
        intervals = []
        cells = zip(self.wires, self._cells, strict=True)
        for is_ruled_out, run in groupby(cells, lambda pair: pair[0] in ruled_out):
            if not is_ruled_out:
                lower_cuts, upper_cuts = zip(*(cuts for _, cuts in run), strict=True)
                ends = {lower_cuts[0].name: False, upper_cuts[-1].name: True}
                # An unbounded end is a constant, which has no name.
                intervals.append({atom: is_below for atom, is_below in ends.items() if atom})
        only_value = self._axis.only_value(intervals[0]) if len(intervals) == 1 else None
        if only_value is not None:
            consequences.forced[self.name] = only_value
        elif intervals != [{}]:
            consequences.narrowed[self.name] = " or ".join(map(self._axis.text, intervals))


class _Enumeration:
    """The values of an enumeration."""

    def __init__(self, axis: Categories, circuit: Circuit) -> None:
        self.name, self._axis = axis.variable.name, axis
        cells = [axis.cell(value) for value in axis.variable.categories or ()]
        self._atoms = [cell.name for cell in cells]
        self.wires = list(map(circuit.wire, cells))

    def record(self, consequences: Consequences, ruled_out: AbstractSet[int]) -> None:
        """Records the only value of the enumeration, or the values that are left for it."""
        cells = zip(self._atoms, self.wires, strict=True)
        excluded = {atom: False for atom, wire in cells if wire in ruled_out}
        remaining = [atom for atom in self._atoms if atom not in excluded]
        only_value = self._axis.only_value({remaining[0]: True}) if len(remaining) == 1 else None
        if only_value is not None:
            consequences.forced[self.name] = only_value
        elif excluded:
            consequences.narrowed[self.name] = self._axis.text(excluded)


class _Output:
    """The values of a decision's output, and its lack of one."""

    def __init__(self, name: str, decision: Decision, position: int, circuit: Circuit) -> None:
        self.name = name
        outcomes = outcome_formulas(decision, outputs=slice(position, position + 1))
        self._values = [(value, circuit.wire(formula)) for (value,), formula in outcomes]
        # Only a decision that feeds another may be left without an outcome.
        self._no_outcome = -circuit.wire(has_outcome(decision))
        self.wires = [*(wire for _, wire in self._values), self._no_outcome]

    def record(self, consequences: Consequences, ruled_out: AbstractSet[int]) -> None:
        """Records the only value of the output, or the values that are left for it."""
        name = self.name
        remaining = [value for value, wire in self._values if wire not in ruled_out]
        may_lack_outcome = self._no_outcome not in ruled_out
        if len(remaining) == 1 and not may_lack_outcome:
            consequences.outcomes[name] = remaining[0]
        elif not remaining:
            consequences.narrowed[name] = f"{name} has no outcome"
        elif len(remaining) < len(self._values):
            remaining_texts = dict.fromkeys(map(outcome_text, remaining))
            all_texts = dict.fromkeys(outcome_text(value) for value, _ in self._values)
            text = categories_text(name, remaining_texts, all_texts)[0]
            suffix = ", or has no outcome" if may_lack_outcome else ""
            consequences.narrowed[name] = text + suffix
