"""The search when the second case is to be found: `counterfactual` and `difference`.

Idea. The second side needs just one model, the would-be case, which is part of the MaxSAT problem.
A least explanation has prime implicates of the instance on the first side, and on the second
some of those and literals of the would-be case. (The objective `cost` has `max_width = 1`, where
there are no other clauses.) Each counterexample shrinks to a barrier, and the side must have a
clause within it. Sharing is maximised once the size is settled.

Bound. The optimum of the MaxSAT problem, with the barriers that are known.

It is sound because a side with no clause within a barrier lets that counterexample through.
"""

from collections.abc import Iterator

from contrastive import Event, Found, LowerBound, Objective, Optimal, Task, Unsolvable
from contrastive_sat.background import Background, conjuncts, support
from contrastive_sat.literals import Mask, bits, literals, mask, negated
from contrastive_sat.master import Master
from contrastive_sat.optima import break_ties, further_optima
from contrastive_sat.oracle import Choice, Oracle
from contrastive_sat.pairing import with_pairs
from contrastive_sat.primes import Primes
from contrastive_sat.region import Region


class Search:
    def __init__(self, task: Task) -> None:
        self.task, self.oracle = task, Oracle(task)
        oracle, circuit = self.oracle, self.oracle.circuit
        instance = oracle.sides[0].lower or circuit.true
        self.entailed = oracle.entailed(instance)
        # A prime of several literals has only atoms that the instance leaves open.
        open_atoms = set(range(1, circuit.true)) - set(map(abs, literals(self.entailed)))
        open_atoms = open_atoms if task.max_width > 1 else set()
        entangled = [support(circuit, wire) & open_atoms for wire in conjuncts(circuit, instance)]
        loose = mask(open_atoms) | negated(mask(open_atoms))
        background = Background(oracle, oracle.vocabulary, entangled, loose)
        self.wide = background.irregular_literals(loose & oracle.vocabulary)
        """The literals that can occur in such a prime."""
        if self.wide:
            region = Region(oracle, Background(oracle, negated(self.wide)), instance)
            self.primes = Primes([region], task.max_width, {})
        self.outside = [Region(oracle, background, -side.upper) for side in oracle.sides]
        self.master = Master(oracle, self.entailed)
        self.best: Choice | None = None

    def run(self) -> Iterator[Event]:
        oracle, master = self.oracle, self.master
        for side, region in enumerate(self.outside):
            for barrier in dict.fromkeys(region.barriers):
                self._require(side, barrier)
        for index in range(len(master.leading)):
            while self.best is None or oracle.rank(self.best)[index] > master.cost:
                if not master.solve():
                    yield Unsolvable()
                    return
                if index == 0:
                    yield LowerBound(master.cost)
                before = self.best
                self._refine()
                if self.best is not None and self.best is not before:
                    yield Found(oracle.explanation(self.best))
            master.fix_criterion()
        # Under `sides` a clause of χ counts twice, so joining two would add to the total.
        pairs_are_free = self.task.criteria.objective is not Objective.SIDES
        chosen = with_pairs(master, self.entailed) if pairs_are_free else master.chosen
        optimum = break_ties(master, chosen, self._refine)
        yield Optimal(oracle.explanation(optimum))
        if self.task.all_optima:
            yield from further_optima(master, optimum, chosen, self._refine)

    def _require(self, side: int, barrier: Mask) -> list[Mask]:
        clauses = list(bits(barrier & self.entailed if side == 0 else barrier))
        if barrier & self.wide:
            clauses += self.primes.falsified(negated(barrier & self.wide))
        for clause in () if self.master.size_is_fixed else clauses:
            if clause & self.entailed or clause.bit_count() > 1:  # It could be shared.
                self.master.offer(0, clause)
                self.master.offer(1, clause)
        self.master.require(side, clauses)
        return clauses

    def _refine(self) -> bool:
        """Complete the master's choice with clauses until it is valid, a row for each.

        Say whether any was needed.
        """
        oracle, choice = self.oracle, self.master.choice()
        atoms = range(1, oracle.circuit.true)
        case = mask(atom if atom in self.master.true else -atom for atom in atoms)
        refined, valid = False, True
        for side, near in enumerate((self.entailed, case)):
            clauses, wishes = choice[side], literals(near)
            while True:
                barrier = self.outside[side].escape(list(map(oracle.selector, clauses)), wishes)
                if barrier is None:
                    break
                refined = True
                usable = [each for each in self._require(side, barrier) if each & case or not side]
                if not usable:
                    valid = False
                    break
                clauses.add(
                    min(
                        usable,
                        key=lambda c: (c not in choice[1 - side], c.bit_count(), not c & case),
                    )
                )
        if valid and (self.best is None or oracle.rank(choice) < oracle.rank(self.best)):
            self.best = choice
        return refined
