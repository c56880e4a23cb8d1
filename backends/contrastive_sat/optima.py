"""Further optima. Each must differ from every earlier one in meaning, not just in form."""

from collections.abc import Callable, Iterator

from contrastive import Criterion, Optimal
from contrastive_sat.literals import Mask, literals, negated
from contrastive_sat.master import Master, Variables
from contrastive_sat.oracle import Choice


def next_valid(master: Master, chosen: Variables, refine: Callable[[], bool]) -> Choice | None:
    """The master's best valid choice. `refine` may add rows, and says whether it did."""
    oracle = master.oracle
    while master.solve():
        if refine():
            continue
        choice, valid = master.choice(chosen), True
        for side in range(len(oracle.sides)):
            if (model := oracle.leak(side, choice[side])) is not None:
                true, valid = oracle.true_literals(model), False
                master.add([each for clause, each in chosen[side].items() if not clause & true])
        if valid:
            return choice
    return None


def break_ties(
    master: Master, chosen: Variables, refine: Callable[[], bool] = lambda: False
) -> Choice:
    """The best valid choice by the criteria after the size, which must be fixed."""
    master.prefer_sharing(chosen)
    best = next_valid(master, chosen, refine)
    if master.oracle.task.criteria.order[-1] is Criterion.COST:
        master.fix_criterion()
        master.prefer_cheap()
        best = next_valid(master, chosen, refine)
    assert best is not None
    return best


def further_optima(
    master: Master,
    first: Choice,
    chosen: Variables | None = None,
    refine: Callable[[], bool] = lambda: False,
) -> Iterator[Optimal]:
    """After `break_ties`, whose valid choice shows that the master's bound can be met."""
    chosen = chosen or master.chosen
    master.fix_criterion()
    latest: Choice | None = first
    while latest is not None:
        sides = range(len(master.oracle.sides))
        master.add([way for side in sides for way in _ways_to_differ(master, chosen, latest, side)])
        if (latest := next_valid(master, chosen, refine)) is not None:
            assert master.oracle.rank(latest) == master.oracle.rank(first)
            yield Optimal(master.oracle.explanation(latest))


def _ways_to_differ(master: Master, chosen: Variables, earlier: Choice, side: int) -> list[int]:
    """Variables that each make this side inequivalent to that of `earlier`."""
    oracle = master.oracle
    held = [oracle.selector(clause) for clause in earlier[side]]
    ways = [
        variable
        for clause, variable in chosen[side].items()
        if oracle.satisfiable([*literals(negated(clause)), *held])
    ]
    upper = oracle.sides[side].upper
    for clause in earlier[side]:
        if oracle.satisfiable([upper, *literals(negated(clause))]):
            return [*ways, _weaker(master, chosen[side], earlier[side], upper)]
    return ways


def _weaker(master: Master, chosen: dict[Mask, int], earlier: set[Mask], upper: int) -> int:
    """A variable that makes some assignment satisfy the chosen clauses and not `earlier`."""
    oracle = master.oracle
    copies = [0, *(next(master.variables) for _ in range(oracle.circuit.size))]

    def copied(wires: list[int]) -> list[int]:
        return [copies[wire] if wire > 0 else -copies[-wire] for wire in wires]

    switch = next(master.variables)
    for definition in oracle.clauses:
        master.add(copied(definition))
    master.add([-switch, *copied([upper])])
    for clause, variable in chosen.items():
        master.add([-switch, -variable, *copied(literals(clause))])
    failing = {clause: next(master.variables) for clause in earlier}
    master.add([-switch, *failing.values()])
    for clause, variable in failing.items():
        for literal in copied(literals(clause)):
            master.add([-variable, -literal])
    return switch
