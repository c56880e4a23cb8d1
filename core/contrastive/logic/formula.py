"""Propositional formulas: immutable shared graphs, walked without recursion."""

from __future__ import annotations

from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from functools import cached_property
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from contrastive.logic.notation import BINDING, COUNTING, Op, show_name

T = TypeVar("T")

Assignment = AbstractSet[str]
"""The atoms that are true. All others are false."""

_HASHED_OPERANDS = 16


class Formula:
    """An operator and its operands. `true` is the empty AND and `false` the empty OR."""

    __slots__ = ("_hash", "bound", "name", "op", "operands")
    op: Op
    operands: tuple[Formula, ...]
    name: str
    bound: int
    _hash: int
    is_compact = False
    """Whether the operands are made only on demand, so that a walk had better not ask."""

    def __init__(
        self, op: Op, operands: tuple[Formula, ...] = (), name: str = "", bound: int = 0
    ) -> None:
        _set_op(self, op)
        _set_operands(self, operands)
        _set_name(self, name)
        _set_bound(self, bound)
        sample = operands if len(operands) <= _HASHED_OPERANDS else _sampled(operands)
        _set_hash(self, hash((op, name, bound, *map(_get_hash, sample))))

    def __setattr__(self, name: str, value: object) -> None:
        if name in Formula.__slots__:
            raise AttributeError("formulas are immutable")
        object.__setattr__(self, name, value)

    def __invert__(self) -> Formula:
        return Formula(Op.NOT, (self,))

    def __and__(self, other: Formula) -> Formula:
        return Formula(Op.AND, (self, other))

    def __or__(self, other: Formula) -> Formula:
        return Formula(Op.OR, (self, other))

    def __xor__(self, other: Formula) -> Formula:
        return Formula(Op.XOR, (self, other))

    def __hash__(self) -> int:
        return self._hash

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Formula):
            return NotImplemented
        pending, seen = [(self, other)], set()
        while pending:
            left, right = pending.pop()
            if left is right or (id(left), id(right)) in seen:
                continue
            if left.op is Op.OPAQUE or left._head() != right._head():
                return False
            seen.add((id(left), id(right)))
            pending.extend(zip(left.operands, right.operands, strict=True))
        return True

    def _head(self) -> tuple[Op, str, int, int]:
        return self.op, self.name, self.bound, len(self.operands)

    def __str__(self) -> str:
        pieces: list[str] = []
        pending: list[Formula | str] = [self]
        while pending:
            item = pending.pop()
            if isinstance(item, str):
                pieces.append(item)
            else:
                pending.extend(reversed(_layout(item)))
        return "".join(pieces)

    def __repr__(self) -> str:
        text = short_text(self, longest=10_000)  # A circuit's text is exponential in its gates.
        return "<a formula too long to show>" if text is None else f"parse({text!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _from_packed, (pack([Formula(self.op, self.operands, self.name, self.bound)]),)

    def atoms(self) -> tuple[str, ...]:
        """The atoms, in order of first appearance."""
        names: dict[str, None] = {}
        for node in walk(self, enter=lambda node: not node.is_compact):
            if node.op is Op.ATOM:
                names[node.name] = None
            elif node.is_compact or isinstance(node, Opaque):
                names.update(dict.fromkeys(node.atoms()))
        return tuple(names)

    def value(self, assignment: Assignment) -> bool:
        """Whether the formula holds when exactly the atoms in `assignment` are true."""
        return fold(self, lambda node, operands: _truth(node, operands, assignment))

    def conjuncts(self) -> list[Formula]:
        """The operands of the top-level conjunctions, however they are nested."""
        found, seen, pending = [], set(), [self]
        conjunction = Op.AND  # Looking up a member of an enum is slow.
        while pending:
            if id(node := pending.pop()) not in seen:
                seen.add(id(node))
                if node.op is conjunction:
                    pending += node.operands[::-1]
                else:
                    found.append(node)
        return found


# The slots' own setters get past `__setattr__`, and are quicker than `object.__setattr__`.
_set_hash, _set_bound, _set_name, _set_op, _set_operands = (
    vars(Formula)[slot].__set__ for slot in Formula.__slots__
)
_get_hash = attrgetter("_hash")


class Compact(Formula, ABC):
    """A long conjunction whose operands are made on demand. It equals the same one of nodes."""

    is_compact = True

    def __init__(self, count: int) -> None:
        self._count = count
        _set_op(self, Op.AND)
        _set_name(self, "")
        _set_bound(self, 0)
        sample = tuple(map(self._operand, _sampled(range(count))))
        _set_hash(self, Formula(Op.AND, sample)._hash)

    @cached_property
    def operands(self) -> tuple[Formula, ...]:  # type: ignore[override]
        return tuple(map(self._operand, range(self._count)))

    @abstractmethod
    def atoms(self) -> tuple[str, ...]: ...

    @abstractmethod
    def _operand(self, index: int) -> Formula: ...

    def _head(self) -> tuple[Op, str, int, int]:
        return self.op, self.name, self.bound, self._count


class Opaque(Formula, ABC):
    """A formula that answers for itself, such as the class formula of a forest.

    It knows the background of the problems that it is used in, and its answers respect it.
    """

    def __init__(self, name: str) -> None:
        super().__init__(Op.OPAQUE, name=name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank_opaque, (type(self), self.name), vars(self)

    @abstractmethod
    def atoms(self) -> tuple[str, ...]: ...

    @abstractmethod
    def value(self, assignment: Assignment) -> bool: ...

    @abstractmethod
    def witness(self, term: Mapping[str, bool], value: bool) -> Assignment | None:
        """An assignment that extends `term` and gives this formula `value`, if there is one.

        With `value=False`, it is a counterexample to "this term entails me".
        """

    def witness_before(
        self, deadline: float, term: Mapping[str, bool], value: bool
    ) -> Assignment | None:
        """As `witness`. A slow formula overrides this, and raises TimeoutError at the deadline."""
        return self.witness(term, value)

    def prepare(self) -> None:
        """Do what a new process must do once. A worker calls this before its clock starts."""

    def excludes(self, other: Formula) -> bool:
        """Whether `other` is known never to hold together with this formula."""
        return False


def _sampled(operands: Sequence[T]) -> Sequence[T]:
    """Those that a hash depends on. They are few, so that a compact formula need not make all."""
    return operands[:: (len(operands) - 1) // _HASHED_OPERANDS + 1]


class Packed(NamedTuple):
    heads: list[tuple[Op, str, int, int]]
    whole: list[Formula]
    codes: Sequence[int]
    """For each node, operands first: its place in `heads` or, counted from -1, in `whole`."""
    links: Sequence[int]
    """The operands of all nodes, one after the other."""
    roots: list[int]


TRUE = Formula(Op.AND)
FALSE = Formula(Op.OR)


def atom(name: str) -> Formula:
    return Formula(Op.ATOM, name=name)


def all_of(formulas: Iterable[Formula]) -> Formula:
    return _joined(Op.AND, tuple(formulas))


def any_of(formulas: Iterable[Formula]) -> Formula:
    return _joined(Op.OR, tuple(formulas))


def implies(premise: Formula, conclusion: Formula) -> Formula:
    return Formula(Op.IMPLIES, (premise, conclusion))


def exactly(count: int, formulas: Iterable[Formula]) -> Formula:
    return Formula(Op.EXACTLY, tuple(formulas), bound=count)


def walk(root: Formula, enter: Callable[[Formula], bool] | None = None) -> Iterator[Formula]:
    """Each node once, operands first. `enter` says whose operands to visit."""
    seen, above = set(), list[tuple[Formula, Iterator[Formula]]]()
    operands = iter([root])
    while True:
        for node in operands:
            if id(node) not in seen:
                seen.add(id(node))
                if (enter is None or enter(node)) and node.operands:
                    above.append((node, operands))
                    operands = iter(node.operands)
                    break
                yield node
        else:
            if not above:
                return
            node, operands = above.pop()
            yield node


def fold(root: Formula, combine: Callable[[Formula, list[T]], T]) -> T:
    """Compute a value for each node from those of its operands, and return the root's."""
    values: dict[int, T] = {}
    for node in walk(root):
        values[id(node)] = combine(node, [values[id(operand)] for operand in node.operands])
    return values[id(root)]


def truths(formulas: Iterable[Formula], assignment: Assignment) -> dict[int, bool]:
    """The value of every node of some formulas, by its `id`."""
    values: dict[int, bool] = {}
    for node in walk(Formula(Op.AND, tuple(formulas))):
        values[id(node)] = _truth(node, [values[id(each)] for each in node.operands], assignment)
    return values


def short_text(formula: Formula, longest: int) -> str | None:
    """The formula's text, unless that has more than `longest` characters."""
    pending, visited = [formula], 0
    while pending:
        node = pending.pop()
        visited += len(node.operands) != 1 or node.op is Op.NOT  # Each of these is written.
        if visited > longest:
            return None
        pending += node.operands
    return text if len(text := str(formula)) <= longest else None


def _layout(node: Formula) -> list[Formula | str]:
    if node.op is Op.ATOM:
        return [show_name(node.name)]
    if node.op is Op.OPAQUE:
        return [f"<{node.name}>"]
    if node.op in COUNTING:
        listed: list[Formula | str] = [f"{node.op}({node.bound}"]
        for operand in node.operands:
            listed += [", ", operand]
        return [*listed, ")"]
    if not node.operands:
        return ["true" if node.op is Op.AND else "false"]
    pieces: list[Formula | str] = ["~"] if node.op is Op.NOT else []
    for position, operand in enumerate(node.operands):
        if position:
            pieces.append(f" {node.op} ")
        infix = len(operand.operands) > 1 and operand.op in BINDING
        pieces += ["(", operand, ")"] if infix else [operand]
    return pieces


def _joined(op: Op, operands: tuple[Formula, ...]) -> Formula:
    return operands[0] if len(operands) == 1 else Formula(op, operands)


def _truth(node: Formula, operands: Sequence[bool], assignment: Assignment) -> bool:
    match node.op:
        case Op.ATOM:
            return node.name in assignment
        case Op.NOT:
            return not operands[0]
        case Op.AND:
            return all(operands)
        case Op.OR:
            return any(operands)
        case Op.XOR:
            return sum(operands) % 2 == 1
        case Op.IMPLIES:
            return operands[1] or not operands[0]
        case Op.IFF:
            return operands[0] == operands[1]
        case Op.ATLEAST:
            return sum(operands) >= node.bound
        case Op.ATMOST:
            return sum(operands) <= node.bound
        case Op.EXACTLY:
            return sum(operands) == node.bound
        case Op.OPAQUE:
            return node.value(assignment)


def pack(roots: Sequence[Formula]) -> Packed:
    """Formulas as flat lists, because pickle recurses. A subclass's node is left to pickle."""
    heads: dict[tuple[Op, str, int, int], int] = {}
    whole: list[Formula] = []
    codes, links = array("i"), array("i")
    place: dict[int, int] = {}
    pending = list(roots)
    while pending:
        node = pending.pop()
        if id(node) in place:
            continue
        if type(node) is Formula:
            if node.operands:
                operands = [place.get(id(each), -1) for each in node.operands]
                if -1 in operands:
                    pending.append(node)
                    pending += node.operands
                    continue
                links.extend(operands)
            codes.append(heads.setdefault(node._head(), len(heads)))
        else:
            whole.append(node)
            codes.append(-len(whole))
        place[id(node)] = len(place)
    return Packed(list(heads), whole, codes, links, [place[id(root)] for root in roots])


def unpack(packed: Packed) -> list[Formula]:
    nodes: list[Formula] = []
    operands = map(nodes.__getitem__, packed.links)
    for code in packed.codes:
        if code < 0:
            nodes.append(packed.whole[-code - 1])
        else:
            op, name, bound, count = packed.heads[code]
            nodes.append(Formula(op, tuple(islice(operands, count)), name, bound))
    return [nodes[index] for index in packed.roots]


def _from_packed(packed: Packed) -> Formula:
    return unpack(packed)[0]


def _blank_opaque(cls: type[Opaque], name: str) -> Opaque:
    blank = object.__new__(cls)
    Opaque.__init__(blank, name)
    return blank
