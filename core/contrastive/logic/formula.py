"""Propositional formulas: immutable graphs whose nodes may be shared.

Nothing here recurses, so a formula may be nested to any depth.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from array import array
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from collections.abc import Set as AbstractSet
from functools import cached_property
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple, TypeVar

from contrastive.errors import InputError
from contrastive.logic.notation import BINDING, COUNTING, Op, show_name

T = TypeVar("T")

Assignment = AbstractSet[str]
"""The atoms that are true. All others are false."""

_HASHED_OPERANDS = 16
"""A node's hash depends on at most this many of its operands."""
MAX_COUNTER_STATES = 1_000_000
"""The most gates that counting k of n operands may take, which is about n × min(k, n − k)."""


class Formula:
    """An operator and its operands. `true` is the empty AND and `false` the empty OR."""

    __slots__ = ("_hash", "bound", "name", "op", "operands")
    op: Op
    operands: tuple[Formula, ...]
    name: str
    """The name of an atom or of an opaque formula."""
    bound: int
    """The k of `atleast`, `atmost` and `exactly`."""
    _hash: int
    is_compact = False
    """Whether the operands are made only on demand, so that a walk should avoid them."""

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
            if left.op is Op.OPAQUE or left._signature() != right._signature():
                return False
            seen.add((id(left), id(right)))
            pending.extend(zip(left.operands, right.operands, strict=True))
        return True

    def _signature(self) -> tuple[Op, str, int, int]:
        """Returns all that identifies this node apart from its operands, and their number."""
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
        """Returns the atoms, in order of first appearance."""
        names: dict[str, None] = {}
        for node in walk(self, enter=lambda node: not node.is_compact):
            if node.op is Op.ATOM:
                names[node.name] = None
            elif node.is_compact or isinstance(node, Opaque):
                names.update(dict.fromkeys(node.atoms()))
        return tuple(names)

    def value(self, assignment: Assignment) -> bool:
        """Returns whether the formula holds when exactly the atoms in `assignment` are true."""
        return fold(self, lambda node, operands: _truth(node, operands, assignment))

    def conjuncts(self) -> list[Formula]:
        """Returns the operands of the top-level conjunctions, however they are nested."""
        parts = []
        seen, pending = set(), [self]
        conjunction = Op.AND  # Looking up a member of an enum is slow.
        while pending:
            node = pending.pop()
            if id(node) not in seen:
                seen.add(id(node))
                if node.op is conjunction:
                    pending += node.operands[::-1]
                else:
                    parts.append(node)
        return parts


# The slots' own setters get past `__setattr__`, and are quicker than `object.__setattr__`.
_set_hash, _set_bound, _set_name, _set_op, _set_operands = (
    vars(Formula)[slot].__set__ for slot in Formula.__slots__
)
_get_hash = attrgetter("_hash")


class Compact(Formula, ABC):
    """A long conjunction whose operands are made on demand, to save time and memory.

    It equals the same conjunction made of ordinary nodes, and has the same hash.
    """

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
        """All conjuncts as nodes, which are made on first use."""
        return tuple(map(self._operand, range(self._count)))

    @abstractmethod
    def atoms(self) -> tuple[str, ...]:
        """Returns the atoms, in order of first appearance, without making the operands."""

    @abstractmethod
    def _operand(self, index: int) -> Formula:
        """Returns one conjunct as a node."""

    def _signature(self) -> tuple[Op, str, int, int]:
        return self.op, self.name, self.bound, self._count


class Opaque(Formula, ABC):
    """A formula that is not written out but answers queries, such as a forest's class formula.

    Its answers respect the *background* of its problems: the formula that holds in every case.
    """

    def __init__(self, name: str) -> None:
        super().__init__(Op.OPAQUE, name=name)

    def __reduce__(self) -> tuple[Any, ...]:
        return _blank_opaque, (type(self), self.name), vars(self)

    @abstractmethod
    def atoms(self) -> tuple[str, ...]:
        """Returns the atoms that the formula depends on."""

    @abstractmethod
    def value(self, assignment: Assignment) -> bool:
        """Returns whether the formula holds when exactly the atoms in `assignment` are true."""

    @abstractmethod
    def witness(self, term: Mapping[str, bool], value: bool) -> Assignment | None:
        """Returns an assignment that extends `term` and gives this formula `value`, or None.

        With `value=False`, it is a counterexample to the claim that `term` entails the formula.
        """

    def witness_before(
        self, deadline: float, term: Mapping[str, bool], value: bool
    ) -> Assignment | None:
        """Returns what `witness` does, by a deadline.

        A slow formula overrides this, and raises TimeoutError at the deadline.
        """
        return self.witness(term, value)

    def prepare(self) -> None:
        """Does the set-up that a new process needs. A worker calls this before its clock starts."""

    def excludes(self, other: Formula) -> bool:
        """Returns whether `other` is known never to hold together with this formula."""
        return False


def _sampled(operands: Sequence[T]) -> Sequence[T]:
    """Returns the few operands that a hash depends on, so a compact formula need not make all."""
    return operands[:: (len(operands) - 1) // _HASHED_OPERANDS + 1]


class Packed(NamedTuple):
    """Formulas as flat lists, which `pack` makes and `unpack` reads. Nodes come operands first."""

    signatures: list[tuple[Op, str, int, int]]
    """The distinct tuples of an operator, a name, a bound and a number of operands."""
    subclass_nodes: list[Formula]
    """The nodes of subclasses, which pickle themselves."""
    codes: Sequence[int]
    """For each node, its place in `signatures` or, counted from -1, in `subclass_nodes`."""
    links: Sequence[int]
    """The operands of all nodes, one after the other."""
    roots: list[int]
    """The place of each packed formula among the nodes."""


TRUE = Formula(Op.AND)
FALSE = Formula(Op.OR)


def atom(name: str) -> Formula:
    """Returns the formula that is one proposition symbol."""
    return Formula(Op.ATOM, name=name)


def all_of(formulas: Iterable[Formula]) -> Formula:
    """Returns the conjunction of the formulas: `true` for none, and the formula itself for one."""
    return _joined(Op.AND, tuple(formulas))


def any_of(formulas: Iterable[Formula]) -> Formula:
    """Returns the disjunction of the formulas: `false` for none, and the formula itself for one."""
    return _joined(Op.OR, tuple(formulas))


def implies(premise: Formula, conclusion: Formula) -> Formula:
    """Returns the formula `premise -> conclusion`."""
    return Formula(Op.IMPLIES, (premise, conclusion))


def exactly(count: int, formulas: Iterable[Formula]) -> Formula:
    """Returns the formula that exactly `count` of the formulas hold."""
    return Formula(Op.EXACTLY, tuple(formulas), bound=count)


def walk(root: Formula, enter: Callable[[Formula], bool] | None = None) -> Iterator[Formula]:
    """Yields each node once, operands first. `enter` says whose operands to visit."""
    seen = set()
    ancestors: list[tuple[Formula, Iterator[Formula]]] = []
    operands = iter([root])
    while True:
        for node in operands:
            if id(node) not in seen:
                seen.add(id(node))
                if (enter is None or enter(node)) and node.operands:
                    ancestors.append((node, operands))
                    operands = iter(node.operands)
                    break
                yield node
        else:
            if not ancestors:
                return
            node, operands = ancestors.pop()
            yield node


def fold(root: Formula, combine: Callable[[Formula, list[T]], T]) -> T:
    """Computes a value for each node from those of its operands, and returns the root's."""
    values: dict[int, T] = {}
    for node in walk(root):
        values[id(node)] = combine(node, [values[id(operand)] for operand in node.operands])
    return values[id(root)]


def substituted(root: Formula, replacement: Callable[[Formula], Formula | None]) -> Formula:
    """Returns the formula with each outermost node replaced that has a `replacement`."""
    results: dict[int, Formula] = {}

    def is_kept(node: Formula) -> bool:
        new_node = replacement(node)
        if new_node is not None:
            results[id(node)] = new_node
        return new_node is None

    for node in walk(root, enter=is_kept):
        if id(node) not in results:
            operands = tuple(results[id(operand)] for operand in node.operands)
            results[id(node)] = Formula(node.op, operands, node.name, node.bound)
    return results[id(root)]


def truths(formulas: Iterable[Formula], assignment: Assignment) -> dict[int, bool]:
    """Returns the truth value of every node of some formulas, by the node's `id`."""
    values: dict[int, bool] = {}
    for node in walk(Formula(Op.AND, tuple(formulas))):
        values[id(node)] = _truth(
            node, [values[id(operand)] for operand in node.operands], assignment
        )
    return values


def short_text(formula: Formula, longest: int) -> str | None:
    """Returns the formula's text, or None if that has more than `longest` characters."""
    pending = [formula]
    symbols = 0  # Counted first, because the text of shared nodes can be exponentially long.
    while pending:
        node = pending.pop()
        if len(node.operands) != 1 or node.op is Op.NOT:
            symbols += 1
        if symbols > longest:
            return None
        pending += node.operands
    text = str(formula)
    return text if len(text) <= longest else None


def _layout(node: Formula) -> list[Formula | str]:
    """Returns a node's text as pieces, with its operands still to be written."""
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
    """Returns the operands under AND or OR, or a single operand as it is."""
    return operands[0] if len(operands) == 1 else Formula(op, operands)


def _truth(node: Formula, operands: Sequence[bool], assignment: Assignment) -> bool:
    """Returns the truth value of a node, given those of its operands."""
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
    """Returns the formulas as flat lists, which pickle can store without deep recursion."""
    signatures: dict[tuple[Op, str, int, int], int] = {}
    subclass_nodes: list[Formula] = []
    codes, links = array("i"), array("i")
    place: dict[int, int] = {}
    pending = list(roots)
    while pending:
        node = pending.pop()
        if id(node) in place:
            continue
        if type(node) is Formula:
            if node.operands:
                operands = [place.get(id(operand), -1) for operand in node.operands]
                if -1 in operands:
                    pending.append(node)
                    pending += node.operands
                    continue
                links.extend(operands)
            codes.append(signatures.setdefault(node._signature(), len(signatures)))
        else:
            subclass_nodes.append(node)
            codes.append(-len(subclass_nodes))
        place[id(node)] = len(place)
    return Packed(
        list(signatures), subclass_nodes, codes, links, [place[id(root)] for root in roots]
    )


def unpack(packed: Packed) -> list[Formula]:
    """Returns the formulas that `pack` was given."""
    nodes: list[Formula] = []
    operands = map(nodes.__getitem__, packed.links)
    for code in packed.codes:
        if code < 0:
            nodes.append(packed.subclass_nodes[-code - 1])
        else:
            op, name, bound, count = packed.signatures[code]
            nodes.append(Formula(op, tuple(islice(operands, count)), name, bound))
    return [nodes[index] for index in packed.roots]


def _from_packed(packed: Packed) -> Formula:
    return unpack(packed)[0]


def _blank_opaque(cls: type[Opaque], name: str) -> Opaque:
    """Returns an opaque formula with only its name, for pickle to fill in the rest."""
    blank = object.__new__(cls)
    Opaque.__init__(blank, name)
    return blank


def counted_formula(op: Op, operands: Iterable[Formula], bound: int) -> Formula:
    """Returns the formula that at least, at most or exactly `bound` of the operands hold.

    Raises InputError if its sequential counter would have too many states.
    """
    formula = Formula(op, tuple(operands), bound=bound)
    count = len(formula.operands)
    if count * min(bound, count - bound) > MAX_COUNTER_STATES:
        raise InputError(
            f"this count is too large: n × min(k, n − k) may be at most {MAX_COUNTER_STATES:,}"
        )
    return formula
