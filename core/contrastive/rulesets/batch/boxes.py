"""Writes sets of cases as boxes, each of which is one integer.

A *cell* is a set of a variable's values that no rule tells apart. A *box* has some cells of each
variable, and a *point* is a box with just one of each. In the integer, every variable has a *field*
with a bit for each cell. So `&` intersects two boxes, and `point & box == point` tests a member.

The searches use three more idioms: `bits & -bits` is the lowest bit, `bits & -bit` has the bits
from `bit` upwards, and `bits ^ (bits & others)` has those that are not among the others.
"""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any

from contrastive.logic.formula import Formula
from contrastive.logic.notation import Op
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.cases import Values
from contrastive.variables import OTHER
from contrastive.variables.axis import Numbers

Box = int
Point = int

_MOST_BOXES = 5_000
"""A formula that takes more is left to the backends."""
_MOST_MERGED = 100
"""Merging compares all pairs of boxes, so longer lists only lose their duplicates."""


class TooHardError(Exception):
    """The direct search gives up on a rule set or on a case, which the backends then take."""


class Field:
    """The bits of one variable's cells. Those of a number are in rising order."""

    def __init__(self, book: Rulebook, name: str, index: int, start: int) -> None:
        self.name = name
        self.index = index
        self.start = start
        self.variable = book.variable(name)
        self.axis = book.axes.get(name)
        self.cuts = sorted(self.axis.cuts) if isinstance(self.axis, Numbers) else []
        """Of a number, the cut above each cell but the last."""
        self.categories = self.variable.categories or ()
        self.size = len(self.categories) or len(self.cuts) + 1
        self.cells = ((1 << self.size) - 1) << start
        self.cell_of = lru_cache(maxsize=1024)(self._cell_of)

    def _cell_of(self, value: Any) -> int:
        """Returns the bit of a value's cell."""
        if not self.categories:
            position = bisect_left(self.cuts, (value, True))
        else:
            position = self.categories.index(value if value in self.categories else OTHER)
        return 1 << (self.start + position)

    def position(self, cells: int) -> int:
        """Returns the position of the last of some cells among the variable's, from 0."""
        return cells.bit_length() - 1 - self.start

    def atoms(self) -> dict[str, int]:
        """Returns for each atom of the variable the cells in which it is true."""
        if self.axis is None:
            return {self.name: self.cell_of(True)}
        if isinstance(self.axis, Numbers):
            return {
                self.axis.cuts[cut].name: ((2 << position) - 1) << self.start
                for position, cut in enumerate(self.cuts)
            }
        return {self.axis.cell(value).name: self.cell_of(value) for value in self.categories}


class Space:
    """All cases of a rulebook. The book must have no helpers, and gain no further atoms."""

    def __init__(self, book: Rulebook) -> None:
        self._book = book
        self.fields: list[Field] = []
        self._field_at: list[Field] = []
        """The field of each bit."""
        # A spare bit above each field takes the carry, by which one addition tests all fields.
        self.carries = 0
        for index, name in enumerate(book.names):
            field = Field(book, name, index, start=len(self._field_at))
            self.fields.append(field)
            self._field_at += [field] * (field.size + 1)
            self.carries |= 1 << (field.start + field.size)
        self.everything: Box = sum(field.cells for field in self.fields)
        self._first_cells = sum(1 << field.start for field in self.fields)
        self._atoms = {
            name: (field, cells) for field in self.fields for name, cells in field.atoms().items()
        }
        self._known_boxes: dict[tuple[Formula, bool], list[Box]] = {}

    def point(self, values: Values) -> Point:
        """Returns the point of a case."""
        return sum([field.cell_of(values[field.name]) for field in self.fields])

    def first_point(self, box: Box) -> Point:
        """Returns the point of a box that has the first of each variable's cells."""
        return box & ~(box - self._first_cells)

    def is_empty(self, box: Box) -> bool:
        """Whether some variable has no cell in the box."""
        return (box + self.everything) & self.carries != self.carries

    def fields_in(self, bits: int) -> list[Field]:
        """Returns the fields that have any of these bits, from the last to the first."""
        fields = []
        while bits:
            field = self._field_at[bits.bit_length() - 1]
            fields.append(field)
            bits ^= bits & field.cells
        return fields

    def breaches(self, rules: Iterable[Rule]) -> list[Box]:
        """Returns boxes that together hold just the cases which break one of the rules."""
        formulas = self._book.formulas(rules)
        conjuncts = [part for formula in formulas for part in formula.conjuncts()]
        return [box for part in conjuncts for box in self.boxes(part, is_true=False)]

    def boxes(self, formula: Formula, is_true: bool = True) -> list[Box]:
        """Returns boxes that together hold just the cases in which a formula has a truth value.

        Raises TooHardError if that takes too many.
        """
        key = formula, is_true
        if key not in self._known_boxes:
            try:
                self._known_boxes[key] = self._boxes_of_node(formula, is_true)
            except RecursionError:
                raise TooHardError from None
        return self._known_boxes[key]

    def _boxes_of_node(self, node: Formula, is_true: bool) -> list[Box]:
        """Returns what `boxes` does, from the boxes of the node's operands."""
        operands = node.operands
        match node.op:
            case Op.ATOM:
                field, cells = self._atoms[node.name]
                box = self.everything ^ (field.cells ^ cells if is_true else cells)
                return [] if self.is_empty(box) else [box]
            case Op.NOT:
                return self.boxes(operands[0], not is_true)
            case Op.AND | Op.OR:
                parts = [self.boxes(operand, is_true) for operand in operands]
                needs_all = (node.op is Op.AND) == is_true
                return self._intersection(parts) if needs_all else self._union(parts)
            case Op.IMPLIES:
                return self.boxes(~operands[0] | operands[1], is_true)
            case Op.IFF:
                return self.boxes(operands[0] ^ operands[1], not is_true)
            case Op.XOR if operands:
                first, rest = operands[0], Formula(Op.XOR, operands[1:])
                return self.boxes((first & ~rest) | (~first & rest), is_true)
            case Op.XOR:
                return [] if is_true else [self.everything]
            case Op.ATLEAST if is_true:
                return self._at_least(node.bound, operands, True)
            case Op.ATLEAST:
                return self._at_least(len(operands) - node.bound + 1, operands, False)
            case Op.ATMOST:
                return self.boxes(Formula(Op.ATLEAST, operands, bound=node.bound + 1), not is_true)
            case Op.EXACTLY:
                enough = Formula(Op.ATLEAST, operands, bound=node.bound)
                return self.boxes(enough & Formula(Op.ATMOST, operands, bound=node.bound), is_true)
        raise TooHardError

    def _at_least(self, count: int, operands: Sequence[Formula], is_true: bool) -> list[Box]:
        """Returns the boxes in which at least `count` of the operands have a truth value."""
        reaching: dict[int, list[Box]] = {0: [self.everything]}
        """For each count, the boxes in which so many of the operands so far have the value."""
        for seen, operand in enumerate(operands, start=1):
            boxes = self.boxes(operand, is_true)
            least_useful = max(count - (len(operands) - seen), 1)
            for level in range(min(count, seen), least_useful - 1, -1):
                with_operand = self._intersection([reaching[level - 1], boxes])
                reaching[level] = self._union([reaching.get(level, []), with_operand])
        return reaching.get(max(count, 0), [])

    def _intersection(self, parts: Iterable[list[Box]]) -> list[Box]:
        """Returns the boxes of the cases that are in every part."""
        boxes = [self.everything]
        for part in parts:
            if len(boxes) * len(part) > _MOST_BOXES:
                raise TooHardError
            overlaps = (first & second for first in boxes for second in part)
            boxes = self._union([[box for box in overlaps if not self.is_empty(box)]])
        return boxes

    def _union(self, parts: Iterable[list[Box]]) -> list[Box]:
        """Returns the boxes of the cases that are in any part."""
        boxes = list(dict.fromkeys(box for part in parts for box in part))
        if len(boxes) > _MOST_BOXES:
            raise TooHardError
        if len(boxes) > _MOST_MERGED:
            return boxes
        merged: list[Box] = []
        for box in boxes:
            for position, other in enumerate(merged):
                if self._is_union_a_box(box, other):
                    merged[position] |= box
                    break
            else:
                merged.append(box)
        return merged

    def _is_union_a_box(self, first: Box, second: Box) -> bool:
        """Whether one box holds the other, or they differ in only one variable."""
        differing = ((first ^ second) + self.everything) & self.carries
        return differing.bit_count() == 1 or first | second in (first, second)
