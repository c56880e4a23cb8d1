"""Joins a clause of θ and a literal of θ′ into one clause of χ: the same size, more shared.

This is how χ gets (¬beak_pouch ∨ ¬small) in the paper's Example 3.10. Splitting such a clause
again only strengthens both sides, so every optimum is a pairing of a least unpaired choice.
"""

from collections import defaultdict

from contrastive_sat.literals import Mask, literals, negated
from contrastive_sat.master import Master, Variables


def with_pairs(master: Master, entailed: Mask) -> Variables:
    """The variables of each side's clauses once pairs may be joined. The size must be fixed."""
    actual, would_be = master.chosen
    width = master.oracle.task.max_width
    # If the would-be case satisfied the prime, or the instance the literal, that half would do.
    refuted = {prime: next(master.variables) for prime in actual if prime.bit_count() < width}
    for prime, variable in refuted.items():
        for literal in (actual[prime], *literals(negated(prime))):
            master.add([-variable, literal])
    novel = {
        unit: would_be[unit] for unit in would_be if unit.bit_count() == 1 and not unit & entailed
    }
    attainable = master.attainable({*refuted.values(), *novel.values()}) if refuted else set()

    chosen: Variables = dict(actual), dict(would_be)
    pairs_of: dict[tuple[int, Mask], list[int]] = defaultdict(list)
    joined: dict[Mask, list[int]] = defaultdict(list)
    units = [unit for unit in novel if novel[unit] in attainable]
    for prime in (prime for prime in refuted if refuted[prime] in attainable):
        for unit in (unit for unit in units if not (unit | negated(unit)) & prime):
            pair = next(master.variables)
            master.add([-pair, refuted[prime]])
            master.add([-pair, novel[unit]])
            for members in (pairs_of[0, prime], pairs_of[1, unit], joined[prime | unit]):
                members.append(pair)
    for (side, clause), pairs in pairs_of.items():
        paired = _the_one_of(master, pairs)
        chosen[side][clause] = alone = next(master.variables)
        present = master.chosen[side][clause]
        for definition in ([-alone, present], [-alone, -paired], [alone, -present, paired]):
            master.add(definition)
    for clause, pairs in joined.items():
        chosen[0][clause] = chosen[1][clause] = _the_one_of(master, pairs)
    return chosen


def _the_one_of(master: Master, variables: list[int]) -> int:
    """Let at most one of `variables` hold, and return a variable for whether one does."""
    seen = variables[0]
    for variable in variables[1:]:
        either = next(master.variables)
        master.add([-seen, -variable])
        for definition in ([-either, seen, variable], [either, -seen], [either, -variable]):
            master.add(definition)
        seen = either
    return seen
