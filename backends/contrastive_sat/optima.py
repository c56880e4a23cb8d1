"""Breaks ties between answers of least size, by likeness and cost, and lists further optima.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). The
*likeness* is χ, and more of it is better. The *master* is the MaxSAT problem that chooses the
clauses. The *instance* is the given case, and the *counterfactual* the changed one.

Each further optimum must differ from every earlier one in meaning, not just in form. Throughout,
`chosen` has each side's variables in the master problem (`master.py`). `refine` may add rows to
that problem, and returns whether it did.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import product

from contrastive import Criterion, Optimal
from contrastive_sat.literals import Mask, literals, negated
from contrastive_sat.master import Master, Variables
from contrastive_sat.oracle import Sides


def next_valid(master: Master, chosen: Variables, refine: Callable[[], bool]) -> Sides | None:
    """Returns the master's best solution that has no counterexample, or None if none is left."""
    while master.solve():
        if refine():
            continue
        sides = master.choice(chosen)
        valid = True
        for side in range(len(master.oracle.sides)):
            if (model := master.oracle.counterexample(side, sides[side])) is not None:
                valid = False
                true = master.oracle.true_literals(model)
                master.add(
                    [variable for clause, variable in chosen[side].items() if not clause & true]
                )
        if valid:
            return sides
    return None


def break_ties(
    master: Master, chosen: Variables, refine: Callable[[], bool] = lambda: False
) -> Sides:
    """Returns the best valid solution by the criteria after the size, which must be fixed."""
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
    first: Sides,
    chosen: Variables,
    refine: Callable[[], bool] = lambda: False,
) -> Iterator[Optimal]:
    """Yields every optimum other than `first`.

    Call it after `break_ties`, whose valid solution shows that the master's bound can be met.
    """
    master.fix_criterion()
    latest: Sides | None = first
    while latest is not None:
        sides = range(len(master.oracle.sides))
        master.add([way for side in sides for way in _ways_to_differ(master, chosen, latest, side)])
        if (latest := next_valid(master, chosen, refine)) is not None:
            assert master.oracle.rank(latest) == master.oracle.rank(first)
            yield Optimal(master.oracle.explanation(latest))


def _ways_to_differ(master: Master, chosen: Variables, earlier: Sides, side: int) -> list[int]:
    """Returns variables that each make a side inequivalent to that side of `earlier`."""
    held = [master.oracle.selector(clause) for clause in earlier[side]]
    # The side is stronger somewhere if it has a clause that the earlier one does not entail.
    ways = [
        variable
        for clause, variable in chosen[side].items()
        if master.oracle.satisfiable([*literals(negated(clause)), *held])
    ]
    upper = master.oracle.sides[side].upper
    # It can be weaker only if the earlier side leaves out part of the upper bound.
    if any(
        master.oracle.satisfiable([upper, *literals(negated(clause))]) for clause in earlier[side]
    ):
        ways.append(_weaker_switch(master, chosen[side], earlier[side], upper))
    return ways


def _weaker_switch(master: Master, chosen: dict[Mask, int], earlier: set[Mask], upper: int) -> int:
    """Returns a variable that makes some assignment satisfy the chosen clauses but not `earlier`.

    That assignment lives in a fresh copy of the circuit.
    """
    copies = [0, *(next(master.variables) for _ in range(master.oracle.circuit.size))]

    def copied(wires: list[int]) -> list[int]:
        return [copies[wire] if wire > 0 else -copies[-wire] for wire in wires]

    switch = next(master.variables)
    for definition in master.oracle.clauses:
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


def with_pairs(master: Master, entailed: Mask) -> Variables:
    """Lets the master join *pairs*, and returns the new variables of each side's clauses.

    A pair is a clause of θ and a literal of θ′ joined into one clause of χ: the same size, with
    more likeness. This is how χ gets (¬beak_pouch ∨ ¬small) in the paper's Example 3.10. Splitting
    a pair again only strengthens both sides, so every optimum is a pairing of a least unpaired
    choice.

    `entailed` has the literals that the instance entails. The size must be fixed.
    """
    first_side, second_side = master.chosen
    width = master.oracle.task.max_width
    # If the counterfactual satisfied the prime, or the instance the literal, that half would do.
    falsified = {prime: next(master.variables) for prime in first_side if prime.bit_count() < width}
    for prime, variable in falsified.items():
        for literal in (first_side[prime], *literals(negated(prime))):
            master.add([-variable, literal])
    new_units = {
        unit: second_side[unit]
        for unit in second_side
        if unit.bit_count() == 1 and not unit & entailed
    }
    attainable = (
        master.attainable({*falsified.values(), *new_units.values()}) if falsified else set()
    )

    chosen: Variables = dict(first_side), dict(second_side)
    pairs_of: dict[tuple[int, Mask], list[int]] = defaultdict(list)
    joined: dict[Mask, list[int]] = defaultdict(list)
    primes = [prime for prime in falsified if falsified[prime] in attainable]
    units = [unit for unit in new_units if new_units[unit] in attainable]
    for prime, unit in product(primes, units):
        if not (unit | negated(unit)) & prime:
            pair = next(master.variables)
            master.add([-pair, falsified[prime]])
            master.add([-pair, new_units[unit]])
            for pair_list in (pairs_of[0, prime], pairs_of[1, unit], joined[prime | unit]):
                pair_list.append(pair)
    # A side keeps a clause by itself only if the clause is in no pair.
    for (side, clause), pairs in pairs_of.items():
        paired = _at_most_one(master, pairs)
        chosen[side][clause] = alone = next(master.variables)
        present = master.chosen[side][clause]
        for definition in ([-alone, present], [-alone, -paired], [alone, -present, paired]):
            master.add(definition)
    for clause, pairs in joined.items():
        chosen[0][clause] = chosen[1][clause] = _at_most_one(master, pairs)
    return chosen


def _at_most_one(master: Master, variables: list[int]) -> int:
    """Lets at most one of `variables` hold, and returns a variable for whether one does."""
    seen = variables[0]
    for variable in variables[1:]:
        either = next(master.variables)
        master.add([-seen, -variable])
        for definition in ([-either, seen, variable], [either, -seen], [either, -variable]):
            master.add(definition)
        seen = either
    return seen
