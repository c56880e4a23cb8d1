"""Finds the rows of a table that never match together, such as the bands of one score."""

from collections.abc import Sequence

from pysat.solvers import Glucose4

from contrastive.logic.circuit import Circuit
from contrastive.logic.formula import Formula, all_of


def exclusive_groups(conditions: Sequence[Formula], laws: Sequence[Formula]) -> list[int]:
    """Returns a group's number for each condition. Under the laws, no two of a group both hold.

    Each condition joins the latest group that it can, so the groups need not be the fewest.
    """
    circuit = Circuit(all_of([*laws, *conditions]).atoms())
    wires = list(map(circuit.wire, conditions))
    numbers = []
    groups: list[list[int]] = []
    with Glucose4(bootstrap_with=[*circuit.as_clauses(all_of(laws)), *circuit.clauses()]) as solver:
        for wire in wires:
            for number in reversed(range(len(groups))):
                if not any(solver.solve([wire, other]) for other in groups[number]):
                    break
            else:
                number = len(groups)
                groups.append([])
            groups[number].append(wire)
            numbers.append(number)
    return numbers
