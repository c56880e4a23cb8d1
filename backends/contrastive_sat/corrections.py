"""The correction sets of a formula, and the prime implicates ("primes") that they yield.

A *term* is a conjunction of literals. A *wire* is the number of an atom or a gate in a `Circuit`,
negative if it is negated. A `Mask` is a set of literals, as the bits of an integer.

A *correction set* is a set of literals of which every consistent term that contradicts the formula
has one. Each comes from a cube, a conjunction that implies the formula, and holds the literals that
can contradict that cube. Some cubes are the formula's own disjuncts. The others are shrunk from its
models.

The negation of a prime is a minimal term that contradicts the formula, and so a minimal hitting set
of the correction sets.
"""

from collections.abc import Iterable, Mapping, Sequence
from math import inf

from contrastive_sat.background import Background
from contrastive_sat.literals import Mask, literals, negated
from contrastive_sat.oracle import Model, Oracle
from contrastive_sat.transversals import Hypergraph, TooManyError

_STEPS_PER_PRIME = 8
"""A listing of primes may branch this often for each prime that it may return."""


class Corrections:
    """The correction sets that are known of the formula on `wire`. They are learnt on demand."""

    def __init__(self, oracle: Oracle, background: Background, wire: int) -> None:
        self.oracle, self.background, self.wire = oracle, background, wire
        self.sets: list[Mask] = []
        """The correction sets that are known so far."""
        self.complete = False
        """Whether hitting all known sets is enough to contradict the formula."""
        self._unexplored = next(oracle.variables)
        """When assumed, this variable excludes the cubes that are known."""
        for negation in oracle.circuit.split([-wire]):
            cube = oracle.circuit.split([-negation], is_whole=background.is_local)
            if all(map(background.is_local, cube)):
                correction = background.correction_set(cube, None)
                if correction is not None:
                    self._record(correction, [-negation])

    def explore(self, budget: int) -> None:
        """Learns up to `budget` sets ahead of need. If that is all, later checks are free."""
        if self.complete:
            return
        for _ in range(budget):
            model = self.oracle.model([self._unexplored, self.wire])
            if model is None:
                self.complete = True
                return
            self.learn(model)

    def find_missed(self, assumptions: Sequence[int], preferred: Iterable[int] = ()) -> Mask | None:
        """Returns a set that the assumptions miss, or None if they contradict the formula.

        The `preferred` literals steer the model that the set is learnt from.
        """
        preferred = preferred if self.background.irregular else ()
        model = self.oracle.model([self.wire, *assumptions], preferred)
        return None if model is None else self.learn(model)

    def learn(self, model: Model) -> Mask:
        """Shrinks a model of the formula to a cube, and records and returns its correction set."""
        cube = self.oracle.minimal_core(-self.wire, self._reasons(model))
        true = self.oracle.true_literals(model)
        correction = self.background.correction_set(cube, true)
        assert correction is not None
        fixed = 0
        for wire in cube:
            fixed |= self.background.irregular.get(abs(wire), 0)
        self._record(correction, [*cube, *literals(fixed & true)])
        return correction

    def _record(self, correction: Mask, cube: Sequence[int]) -> None:
        """Stores a correction set, and marks its cube as explored."""
        self.sets.append(correction)
        self.oracle.solver.add_clause([-self._unexplored, *(-wire for wire in cube)])

    def _reasons(self, model: Model) -> list[int]:
        """Returns wires that are true in `model`, make the formula true, and may be in a cube."""
        reasons = []
        seen, pending = set(), [self.wire]
        while pending:
            if (wire := pending.pop()) in seen:
                continue
            seen.add(wire)
            if self.background.is_local(wire):
                reasons.append(wire)
                continue
            is_xor, inputs = self.oracle.circuit.gates[abs(wire)]
            if is_xor or wire > 0:
                pending += [model[abs(operand) - 1] for operand in inputs]
            else:
                # One false input explains a false AND. Prefer one that is a reason already.
                false = [-operand for operand in inputs if model[abs(operand) - 1] != operand]
                pending.append(next((operand for operand in false if operand in seen), false[0]))
        return reasons


class Primes:
    """The primes of the disjunction of some formulas, with at most `width` literals."""

    def __init__(
        self, formulas: Sequence[Corrections], width: int, weaker: Mapping[Mask, Mask]
    ) -> None:
        """Takes each formula as its correction sets.

        `weaker` maps literals to weaker ones (see `Background.weaker`). A prime is left out if such
        a replacement in its negation gives a stronger implicate.
        """
        self.formulas, self.width, self._weaker = formulas, width, weaker
        self._proved: set[Mask] = set()

    def falsified(self, true: Mask, cap: float = inf) -> list[Mask]:
        """Returns all primes that the assignment `true` falsifies.

        Raises TooManyError if there are more than about `cap`.
        """
        while True:
            # Dominance is read from the correction sets, so it needs all of them.
            weaker = self._weaker if all(formula.complete for formula in self.formulas) else {}
            steps = cap * _STEPS_PER_PRIME + self.width
            terms = []
            for term in self._graph(true).transversals(self.width, weaker, steps):
                if not self._contradicts(term):
                    break
                terms.append(term)
                if len(terms) > cap:
                    raise TooManyError
            else:
                return list(map(negated, terms))

    def one_falsified(self, true: Mask) -> Mask | None:
        """Returns a short implicate that the assignment `true` falsifies, or None."""
        while True:
            graph = self._graph(true)
            term = graph.greedy(self._weaker)
            if term is not None and term.bit_count() > self.width:
                term = next(graph.transversals(self.width, {}, inf), None)
            if term is None:
                return None
            if self._contradicts(term):
                return negated(term)

    def _graph(self, true: Mask) -> Hypergraph:
        """Returns the known correction sets, cut down to the literals in `true`."""
        return Hypergraph(
            correction & true for formula in self.formulas for correction in formula.sets
        )

    def _contradicts(self, term: Mask) -> bool:
        """Returns whether a term contradicts all formulas. If not, learns a set that it misses."""
        if term not in self._proved and any(
            not formula.complete and formula.find_missed(literals(term)) is not None
            for formula in self.formulas
        ):
            return False
        self._proved.add(term)
        return True
