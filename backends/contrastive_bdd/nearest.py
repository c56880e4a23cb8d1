"""The `difference` of a complete instance with no background: a shortest path through one BDD.

Idea. The first side must state the whole instance, so the best answer shares all that it does not
flip. A path pays for each edge that goes against the instance, and keeps the atoms that it skips.
"""

from collections.abc import Iterator
from operator import add

from contrastive import TRUE, Circuit, Event, Kind, Objective, Optimal, Task, Unsolvable
from contrastive_bdd.diagrams import ONE, Diagrams, Node, inner_nodes
from contrastive_bdd.order import variable_order


def applies(task: Task) -> bool:
    lower, would_be = task.sides[0].lower, task.sides[-1]
    if task.problem.kind is not Kind.DIFFERENCE or lower is None or would_be.lower is not None:
        return False
    literals, *others = (circuit := Circuit(task.atoms)).conjuncts(lower)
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
    circuit, side, criteria = Circuit(variable_order(task)), task.sides[1], task.criteria
    own = {abs(each): each for each in circuit.conjuncts(task.sides[0].lower or TRUE).literals}
    usable = set(map(circuit.number, task.vocabulary))
    wire = circuit.wire(side.upper & side.possible)
    (root,) = Diagrams(len(own)).of_wires(circuit, [wire])
    best: dict[Node, tuple[tuple[int, ...], bool]] = {ONE: ((0,) * len(criteria.order), False)}
    """For each node from which ONE can be reached: the least key, and whether that flips it."""
    for node in sorted(inner_nodes(root), key=lambda each: -each.root):
        literal = own[node.root]
        kept, flipped = (node.hi, node.lo) if literal > 0 else (node.lo, node.hi)
        ways = [(best[kept][0], False)] if kept in best else []
        if flipped in best and -literal in usable:
            step = criteria.of_clause("theta_prime", (circuit.literal(-literal),))
            ways.append((tuple(map(add, best[flipped][0], step)), True))
        if ways:
            best[node] = min(ways)
    if root not in best:
        yield Unsolvable()
        return
    node, old = root, []
    while node is not ONE:
        literal, is_flipped = own[node.root], best[node][1]
        old += [literal] * is_flipped
        node = node.hi if (literal > 0) != is_flipped else node.lo
    shared = set(own.values()).difference(old)
    yield Optimal(circuit.explanation(zip(old), [[-each] for each in old], zip(shared)))
