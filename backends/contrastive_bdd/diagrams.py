"""Binary decision diagrams (BDDs) on pyeda's node table: their operations and variable order.

pyeda's own operators do not memoise, and so take exponential time. Its variable order is global
too, so nodes are labelled with our own atom numbers. A node tests the atom `root`, and goes on to
`lo` if that is false and to `hi` if it is true. The two constants have a negative `root`.

A *wire* is the number of an atom or a gate in a `Circuit`, negative if it is negated. The
*background* is a formula that holds in every case.
"""

import sys
from collections import defaultdict
from collections.abc import Iterable, Set
from typing import Any

from pyeda.boolalg.bdd import BDDNODEONE, BDDNODEZERO, _bddnode

from contrastive import TRUE, Circuit, Literal, Task

Node = Any
"""A node of pyeda's, which stands for the BDD below it."""
Clause = frozenset[int]
"""A set of literals, numbered as in DIMACS."""
ONE: Node = BDDNODEONE
"""The constant true."""
ZERO: Node = BDDNODEZERO
"""The constant false."""
_SMALL_RULE = 3
"""A rule with at most this many atoms puts them next to each other in the order."""


class Diagrams:
    """Builds and combines BDDs over atoms that are numbered from 1, with the lowest on top."""

    def __init__(self, atom_count: int) -> None:
        # Calls between Python functions use no C stack, so depth is safe.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 4 * atom_count + 1000))
        self._ites: dict[tuple[Node, Node, Node], Node] = {}

    def ite(self, test: Node, then: Node, otherwise: Node) -> Node:
        """Returns the BDD of "if `test` then `then` else `otherwise`"."""
        if test is ONE or then is otherwise:
            return then
        if test is ZERO:
            return otherwise
        if then is ONE and otherwise is ZERO:
            return test
        key = test, then, otherwise
        if key not in self._ites:
            top = min(node.root for node in key if node.root > 0)
            lows = [node.lo if node.root == top else node for node in key]
            highs = [node.hi if node.root == top else node for node in key]
            # `ite(*lows)` would recurse on the C stack.
            low = self.ite(lows[0], lows[1], lows[2])
            self._ites[key] = _bddnode(top, low, self.ite(highs[0], highs[1], highs[2]))
        return self._ites[key]

    def clear_cache(self) -> None:
        """Drops the memo of `ite`, so that nodes that are no longer used can be freed."""
        self._ites.clear()

    def all_of(self, *nodes: Node) -> Node:
        """Returns the conjunction of BDDs. It is built from the bottom up, which is cheaper."""
        conjunction = ONE
        for node in sorted(nodes, key=lambda operand: -operand.root):
            conjunction = self.ite(node, conjunction, ZERO)
        return conjunction

    def clause(self, literals: Iterable[int]) -> Node:
        """Returns the BDD of a disjunction of literals."""
        node = ZERO
        for literal in sorted(literals, key=abs, reverse=True):
            low, high = (node, ONE) if literal > 0 else (ONE, node)
            node = _bddnode(abs(literal), low, high)
        return node

    def of_wires(self, circuit: Circuit, wires: list[int]) -> list[Node]:
        """Returns the BDD of each of these wires of a circuit."""
        nodes = {number: self.clause([number]) for number in range(1, circuit.true)}

        def node(wire: int) -> Node:
            return nodes[wire] if wire > 0 else self.ite(nodes[-wire], ZERO, ONE)

        for output, (is_xor, inputs) in circuit.gates.items():
            if is_xor:
                nodes[output] = self.ite(node(inputs[0]), node(-inputs[1]), node(inputs[1]))
            else:
                nodes[output] = self.all_of(*map(node, inputs))
        return list(map(node, wires))

    def primes(self, function: Node, usable: Set[int], width: int) -> frozenset[Clause]:
        """Returns the prime implicates with at most `width` literals, all `usable`.

        This is Coudert and Madre's recursion on the top atom.
        """
        memo: dict[tuple[Node, int], frozenset[Clause]] = {}
        atom_count = max(map(abs, usable), default=0)

        def primes_of(node: Node, width_left: int) -> frozenset[Clause]:
            if node is ONE or node is ZERO or width_left == 0:
                return frozenset([frozenset()] if node is ZERO else [])
            width_left = max(min(width_left, atom_count - node.root + 1), 1)
            if (node, width_left) not in memo:
                without = primes_of(self.ite(node.lo, ONE, node.hi), width_left)
                implicates = set(without)
                for literal, cofactor in ((node.root, node.lo), (-node.root, node.hi)):
                    if literal in usable:
                        implicates |= {
                            rest | {literal}
                            for rest in primes_of(cofactor, width_left - 1) - without
                        }
                memo[node, width_left] = frozenset(implicates)
            return memo[node, width_left]

        return primes_of(function, width)


def inner_nodes(root: Node) -> list[Node]:
    """Returns each node of a BDD other than the constants, once."""
    nodes: dict[Node, None] = {}
    pending = [root]
    while pending:
        node = pending.pop()
        if node.root > 0 and node not in nodes:
            nodes[node] = None
            pending += node.lo, node.hi
    return list(nodes)


def variable_order(task: Task) -> list[str]:
    """Returns the atoms in an order that keeps those that meet in a formula close.

    It goes depth first through the problem's formulas, deep operands first. Each atom brings along
    those that a small rule of the background or `allowed` ties it to.
    """
    circuit = Circuit(task.atoms)
    pending = [circuit.wire(formula) for formula in reversed(task.problem.formulas.values())]
    depth: dict[int, int] = defaultdict(int)
    for output, gate in circuit.gates.items():
        depth[output] = 1 + max((depth[abs(wire)] for wire in gate.inputs), default=0)
    tied: dict[str, list[int]] = defaultdict(list)
    for rule in (task.background & (task.problem.allowed or TRUE)).conjuncts():
        names = rule.atoms()
        if len(names) <= _SMALL_RULE:
            for name in names:
                tied[name] += [circuit.number(Literal(other)) for other in names]
    order = []
    seen = set()
    while pending:
        if (wire := abs(pending.pop())) in seen:
            continue
        seen.add(wire)
        if wire in circuit.gates:
            pending += sorted(
                circuit.gates[wire].inputs, key=lambda operand: (depth[abs(operand)], -abs(operand))
            )
        else:
            order.append(task.atoms[wire - 1])
            pending += tied[order[-1]]
    return list(dict.fromkeys([*order, *task.atoms]))
