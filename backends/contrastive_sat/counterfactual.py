"""The search when the second instance is to be found: `counterfactual` and `difference`.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. The *instance* is
the case that is asked about. A *correction set* has the literals that can exclude a counterexample.

Idea. The second side, θ′ ∧ χ, needs just one model, the *counterfactual*, which is part of a MaxSAT
problem (`master.py`). A least explanation has prime implicates of the instance on the first side,
and on the second some of those and literals of the counterfactual. (The objective `cost` has
`max_width = 1`, where there are no other clauses.) Each counterexample shrinks to a correction set
(`corrections.py`), and the side must have a clause within that set. The likeness χ is maximised
once the size is settled.

Bound. The optimum of the MaxSAT problem, with the correction sets that are known.

It is sound because a side with no clause within a correction set admits that counterexample.
"""

from collections.abc import Iterator

from contrastive import Event, Found, LowerBound, Objective, Optimal, Task, Unsolvable
from contrastive_sat.background import Background
from contrastive_sat.corrections import Corrections, Primes
from contrastive_sat.literals import Mask, bits, literals, mask, negated
from contrastive_sat.master import Master
from contrastive_sat.optima import break_ties, further_optima, with_pairs
from contrastive_sat.oracle import Oracle, Sides


class Search:
    """The state of one search: the MaxSAT problem, the correction sets and the best answer."""

    def __init__(self, task: Task) -> None:
        self.oracle = oracle = Oracle(task)
        circuit = oracle.circuit
        instance = oracle.lowers[0]
        self.entailed = oracle.entailed(instance)
        """The literals that the instance entails."""
        # A prime of several literals has only atoms that the instance leaves open.
        open_atoms: set[int] = set()
        if task.max_width > 1:
            open_atoms = set(range(1, circuit.true)) - set(map(abs, literals(self.entailed)))
        entangled = [circuit.support([wire]) & open_atoms for wire in circuit.split([instance])]
        loose = mask(open_atoms) | negated(mask(open_atoms))
        background = Background(oracle, oracle.vocabulary, entangled, loose)
        self.wide_literals = mask(
            literal
            for literal in literals(loose & oracle.vocabulary)
            if abs(literal) in background.irregular
        )
        """The literals that can occur in such a prime."""
        if self.wide_literals:
            instance_sets = Corrections(
                oracle, Background(oracle, negated(self.wide_literals)), instance
            )
            self.primes = Primes([instance_sets], task.max_width, {})
        self.counterexamples = [
            Corrections(oracle, background, -side.upper) for side in oracle.sides
        ]
        """For each side, the correction sets of the assignments outside its upper bound."""
        self.master = Master(oracle, self.entailed)
        self.best: Sides | None = None
        """The clauses of the best valid answer so far."""

    def run(self) -> Iterator[Event]:
        """Yields answers and bounds as each criterion is settled, then the optimum or optima."""
        for side, counterexamples in enumerate(self.counterexamples):
            for correction in dict.fromkeys(counterexamples.sets):
                self._require(side, correction)
        for criterion in range(len(self.master.leading)):
            while self.best is None or self.oracle.rank(self.best)[criterion] > self.master.cost:
                if not self.master.solve():
                    yield Unsolvable()
                    return
                if criterion == 0:
                    yield LowerBound(self.master.cost)
                previous_best = self.best
                self._refine()
                if self.best is not None and self.best is not previous_best:
                    yield Found(self.oracle.explanation(self.best))
            self.master.fix_criterion()
        # Under `sides` a clause of χ counts twice, so joining two would add to the total.
        pairs_are_free = self.oracle.task.criteria.objective is not Objective.SIDES
        chosen = with_pairs(self.master, self.entailed) if pairs_are_free else self.master.chosen
        optimum = break_ties(self.master, chosen, self._refine)
        yield Optimal(self.oracle.explanation(optimum))
        if self.oracle.task.all_optima:
            yield from further_optima(self.master, optimum, chosen, self._refine)

    def _require(self, side: int, correction: Mask) -> list[Mask]:
        """Requires of a side some clause within a correction set, and returns those clauses."""
        clauses = list(bits(correction & self.entailed if side == 0 else correction))
        if correction & self.wide_literals:
            clauses += self.primes.falsified(negated(correction & self.wide_literals))
        if not self.master.size_is_fixed:
            for clause in clauses:
                if clause & self.entailed or clause.bit_count() > 1:  # It could be shared.
                    self.master.offer(0, clause)
                    self.master.offer(1, clause)
        self.master.require(side, clauses)
        return clauses

    def _refine(self) -> bool:
        """Adds clauses to the master's solution until it is valid, and saves it if it is the best.

        Each counterexample gives the master a row. Returns whether there was any.
        """
        sides = self.master.choice()
        atoms = range(1, self.oracle.circuit.true)
        counterfactual = mask(atom if atom in self.master.true else -atom for atom in atoms)
        refined, valid = False, True
        for side, near in enumerate((self.entailed, counterfactual)):
            preferred = literals(near)
            while True:
                selectors = list(map(self.oracle.selector, sides[side]))
                correction = self.counterexamples[side].find_missed(selectors, preferred)
                if correction is None:
                    break
                refined = True
                # The second side must stay true of the counterfactual.
                usable = [
                    clause
                    for clause in self._require(side, correction)
                    if side == 0 or clause & counterfactual
                ]
                if not usable:
                    valid = False
                    break
                # Prefer a shared clause, then a short one, then one that the counterfactual meets.
                sides[side].add(
                    min(
                        usable,
                        key=lambda clause: (
                            clause not in sides[1 - side],
                            clause.bit_count(),
                            not clause & counterfactual,
                        ),
                    )
                )
        if valid and (self.best is None or self.oracle.rank(sides) < self.oracle.rank(self.best)):
            self.best = sides
        return refined
