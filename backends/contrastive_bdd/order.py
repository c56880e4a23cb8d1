"""A variable order read off the problem: atoms that meet in a formula stay close."""

from collections import defaultdict

from contrastive import TRUE, Circuit, Literal, Task

_SMALL_RULE = 3


def variable_order(task: Task) -> list[str]:
    """Depth first through the fact and the foil, deep operands first.

    Each atom brings along those that a small rule of the background or `allowed` ties it to.
    """
    circuit = Circuit(task.atoms)
    pending = [circuit.wire(formula) for formula in reversed(task.problem.formulas.values())]
    depth: dict[int, int] = defaultdict(int)
    for output, gate in circuit.gates.items():
        depth[output] = 1 + max((depth[abs(wire)] for wire in gate.inputs), default=0)
    tied: dict[str, list[int]] = defaultdict(list)
    for rule in (task.background & (task.problem.allowed or TRUE)).conjuncts():
        if len(names := rule.atoms()) <= _SMALL_RULE:
            for name in names:
                tied[name] += [circuit.number(Literal(each)) for each in names]
    order, seen = [], set()
    while pending:
        if (wire := abs(pending.pop())) in seen:
            continue
        seen.add(wire)
        if wire in circuit.gates:
            pending += sorted(circuit.gates[wire].inputs, key=lambda w: (depth[abs(w)], -abs(w)))
        else:
            order.append(task.atoms[wire - 1])
            pending += tied[order[-1]]
    return list(dict.fromkeys([*order, *task.atoms]))
