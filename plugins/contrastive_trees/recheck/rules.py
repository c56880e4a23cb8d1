"""Finds where a rule such as `housing = own -> age >= 25` is broken, by testing values.

Only the parsed formula is shared with the search, which gets its boxes from a circuit
(`questions/rules.py`).

An *axis* is a feature with the *cells*, intervals or categories, that the model tells apart. A
*box* has a set of cells of each axis.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from contrastive import BackendError, Formula, Op
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Box, Cells, Sides, members
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Row
from contrastive_trees.questions.rules import Comparison, Rule
from contrastive_trees.recheck.limits import cell_ends, is_missing, stored
from contrastive_trees.values import Blank


class _Atom(NamedTuple):
    """A comparison, as the cells of an axis in which it is true."""

    axis: int
    cells: Cells


def holds_in_row(rule: Rule, axes: Sequence[Axis], row: Row) -> bool:
    """Returns whether a row's values satisfy the rule."""
    true_atoms = set()
    for name, comparison in rule.atoms.items():
        axis = axes[_axis_index(comparison, axes)]
        if _is_true(comparison, axis, axis.feature.read(row)):
            true_atoms.add(name)
    return rule.formula.value(true_atoms)


def broken_boxes(rule: Rule, axes: Sequence[Axis], box: Box, clock: Clock) -> Iterator[Sides]:
    """Yields boxes that together hold just those points of `box` that break the rule."""
    atoms = {}
    for name, comparison in rule.atoms.items():
        index = _axis_index(comparison, axes)
        atoms[name] = _Atom(index, _true_cells(comparison, axes[index], box[index]))
    for formula in rule.formula.conjuncts():
        pending: list[Sides] = [{}]
        while pending:
            sides = pending.pop()
            truth = _truth(formula, atoms, box, sides)
            if truth is False:
                yield sides or {0: axes[0].everything}
            elif isinstance(truth, _Atom):
                clock.check()
                cells = sides.get(truth.axis, box[truth.axis])
                pending.append(sides | {truth.axis: cells & truth.cells})
                pending.append(sides | {truth.axis: cells & ~truth.cells})


def _axis_index(comparison: Comparison, axes: Sequence[Axis]) -> int:
    """Returns the index of the axis that has the compared column."""
    for index, axis in enumerate(axes):
        if comparison.feature.columns[0] in axis.feature.columns:
            return index
    raise BackendError(f"the search left out a rule on {comparison.feature.name!r}")


def _is_true(comparison: Comparison, axis: Axis, value: Any) -> bool:
    """Returns whether the comparison holds where the axis has a value. It fails if missing."""
    feature = axis.feature
    if feature.categories is not None:
        compared = comparison.feature.read(feature.row_with(value))
        return type(compared) is not Blank and comparison.test(compared, comparison.value)
    if is_missing(axis, value):
        return False
    return comparison.test(stored(feature, value), stored(feature, comparison.value))


def _true_cells(comparison: Comparison, axis: Axis, among: Cells) -> Cells:
    """Returns those of some cells in which the comparison holds.

    Raises BackendError if it holds in only a part of a cell, since the axis then lacks a cut.
    """
    true_cells = 0
    for cell in members(among):
        if cell < axis.ordered:
            low, high = cell_ends(axis, cell)
            compared = round(comparison.value) if axis.feature.is_integer else comparison.value
            values = [low, min(max(compared, low), high), high]
        else:
            values = [axis.sample(cell)]
        truths = {_is_true(comparison, axis, value) for value in values}
        if len(truths) > 1:
            raise BackendError(f"the search's cells of {axis.feature.name!r} do not fit a rule")
        if truths.pop():
            true_cells |= 1 << cell
    return true_cells


def _truth(formula: Formula, atoms: Mapping[str, _Atom], box: Box, sides: Sides) -> bool | _Atom:
    """Returns the formula's value in the part of a box within the sides.

    If that is not settled there, returns an atom that it still depends on.
    """
    if formula.op is Op.ATOM:
        atom = atoms[formula.name]
        cells = sides.get(atom.axis, box[atom.axis])
        is_settled = (cells & atom.cells) in (0, cells)
        return bool(cells & atom.cells) if is_settled else atom
    operands = [_truth(operand, atoms, box, sides) for operand in formula.operands]
    if formula.op is Op.IMPLIES and isinstance(operands[0], bool):
        operands[0] = not operands[0]  # It then reads as a disjunction.
    open_atoms = [operand for operand in operands if isinstance(operand, _Atom)]
    true_count = sum(operand is True for operand in operands)
    possible_counts = range(true_count, true_count + len(open_atoms) + 1)
    truths = {_holds_with(formula, count) for count in possible_counts}
    return truths.pop() if len(truths) == 1 else open_atoms[0]


def _holds_with(formula: Formula, true_count: int) -> bool:
    """Returns whether a connective holds when so many of its operands do."""
    return {
        Op.NOT: true_count == 0,
        Op.AND: true_count == len(formula.operands),
        Op.OR: true_count > 0,
        Op.IMPLIES: true_count > 0,
        Op.XOR: true_count % 2 == 1,
        Op.IFF: true_count != 1,
        Op.ATLEAST: true_count >= formula.bound,
        Op.ATMOST: true_count <= formula.bound,
        Op.EXACTLY: true_count == formula.bound,
    }[formula.op]
