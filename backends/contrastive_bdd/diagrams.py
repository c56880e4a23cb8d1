"""BDDs on pyeda's node table, with memoised operations.

pyeda's own operators do not memoise, and so take exponential time. Its variable order is global
too, so nodes are labelled with our own atom numbers.
"""

import sys
from collections.abc import Iterable, Set
from typing import Any

from pyeda.boolalg.bdd import BDDNODEONE, BDDNODEZERO, _bddnode

from contrastive import Circuit

Node = Any
Clause = frozenset[int]
ONE: Node = BDDNODEONE
ZERO: Node = BDDNODEZERO


class Diagrams:
    def __init__(self, atom_count: int) -> None:
        # Calls between Python functions use no C stack, so depth is safe.
        sys.setrecursionlimit(max(sys.getrecursionlimit(), 4 * atom_count + 1000))
        self._ites: dict[tuple[Node, Node, Node], Node] = {}

    def ite(self, test: Node, then: Node, otherwise: Node) -> Node:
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
            low = self.ite(lows[0], lows[1], lows[2])
            self._ites[key] = _bddnode(top, low, self.ite(highs[0], highs[1], highs[2]))
        return self._ites[key]

    def forget(self) -> None:
        self._ites.clear()

    def negation(self, node: Node) -> Node:
        return self.ite(node, ZERO, ONE)

    def all_of(self, *nodes: Node) -> Node:
        result = ONE
        for node in sorted(nodes, key=lambda each: -each.root):
            result = self.ite(node, result, ZERO)
        return result

    def clause(self, literals: Iterable[int]) -> Node:
        result = ZERO
        for literal in sorted(literals, key=abs, reverse=True):
            low, high = (result, ONE) if literal > 0 else (ONE, result)
            result = _bddnode(abs(literal), low, high)
        return result

    def of_wires(self, circuit: Circuit, wires: list[int]) -> list[Node]:
        nodes = {number: self.clause([number]) for number in range(1, circuit.true)}

        def node(wire: int) -> Node:
            return nodes[wire] if wire > 0 else self.negation(nodes[-wire])

        for output, (is_xor, inputs) in circuit.gates.items():
            if is_xor:
                nodes[output] = self.ite(node(inputs[0]), node(-inputs[1]), node(inputs[1]))
            else:
                nodes[output] = self.all_of(*map(node, inputs))
        return list(map(node, wires))

    def primes(self, function: Node, usable: Set[int], width: int) -> frozenset[Clause]:
        """The prime implicates with at most `width` literals, all usable (Coudert and Madre)."""
        known: dict[tuple[Node, int], frozenset[Clause]] = {}
        atom_count = max(map(abs, usable), default=0)

        def of(node: Node, room: int) -> frozenset[Clause]:
            if node is ONE or node is ZERO or room == 0:
                return frozenset([frozenset()] if node is ZERO else [])
            room = max(min(room, atom_count - node.root + 1), 1)
            if (node, room) not in known:
                without = of(self.ite(node.lo, ONE, node.hi), room)
                found = set(without)
                for literal, cofactor in ((node.root, node.lo), (-node.root, node.hi)):
                    if literal in usable:
                        found |= {rest | {literal} for rest in of(cofactor, room - 1) - without}
                known[node, room] = frozenset(found)
            return known[node, room]

        return of(function, width)


def inner_nodes(root: Node) -> list[Node]:
    found: dict[Node, None] = {}
    pending = [root]
    while pending:
        if (node := pending.pop()).root > 0 and node not in found:
            found[node] = None
            pending += node.lo, node.hi
    return list(found)
