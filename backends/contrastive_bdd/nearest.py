"""The `difference` of a complete instance with no background: a shortest path through one BDD.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. The *background*
is a formula that holds in every case. A `difference` asks what must change in the *instance*, the
given case, to get the foil.

Idea. The first side must state the whole instance, so the best answer shares all that it does not
flip. The BDD is that of the second side's upper bound. A path pays for each edge that goes against
the instance, and keeps the atoms that it skips.

Bound. None before the optimum, which is exact because every model lies on a path to ONE.
"""

from collections.abc import Iterator
from operator import add

from contrastive import TRUE, Circuit, Event, Kind, Objective, Optimal, Task, Unsolvable
from contrastive_bdd.diagrams import ONE, Diagrams, Node, inner_nodes, variable_order


def applies(task: Task) -> bool:
    """Returns whether this search can solve the task."""
    if task.problem.kind is not Kind.DIFFERENCE or task.sides[-1].lower is not None:
        return False
    circuit = Circuit(task.atoms)
    literals, *others = circuit.conjuncts(task.sides[0].lower or TRUE)
    return (
        task.background == TRUE
        and task.criteria.objective is not Objective.SIDES
        and task.problem.max_width == 1
        and not task.all_optima
        and not any(others)
        and len(set(literals)) == len(task.atoms)
        and set(literals) <= set(map(circuit.number, task.vocabulary))
    )


def search(task: Task) -> Iterator[Event]:
    """Yields the optimum, or that there is none."""
    circuit = Circuit(variable_order(task))
    instance = {
        abs(literal): literal for literal in circuit.conjuncts(task.sides[0].lower or TRUE).literals
    }
    usable = set(map(circuit.number, task.vocabulary))
    wire = circuit.wire(task.sides[1].upper & task.sides[1].possible)
    (root,) = Diagrams(len(instance)).of_wires(circuit, [wire])
    best: dict[Node, tuple[tuple[int, ...], bool]] = {ONE: ((0,) * len(task.criteria.order), False)}
    """For each node from which ONE can be reached: the least values of the criteria from there on,
    and whether that path flips the node's atom."""
    for node in sorted(inner_nodes(root), key=lambda inner: -inner.root):
        literal = instance[node.root]
        kept, flipped = (node.hi, node.lo) if literal > 0 else (node.lo, node.hi)
        routes = [(best[kept][0], False)] if kept in best else []
        if flipped in best and -literal in usable:
            step = task.criteria.of_clause("theta_prime", (circuit.literal(-literal),))
            routes.append((tuple(map(add, best[flipped][0], step)), True))
        if routes:
            best[node] = min(routes)
    if root not in best:
        yield Unsolvable()
        return
    flips = []
    node = root
    while node is not ONE:
        literal = instance[node.root]
        if best[node][1]:
            flips.append(literal)
            literal = -literal
        node = node.hi if literal > 0 else node.lo
    shared = set(instance.values()).difference(flips)
    parts = flips, [-literal for literal in flips], shared
    yield Optimal(circuit.explanation(*([[literal] for literal in part] for part in parts)))
