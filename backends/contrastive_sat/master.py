"""The master problem: MaxSAT that chooses clauses for both sides, one criterion after another.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). The
*criteria* are what is minimised, in order. The *instance* is the given case, and the
*counterfactual* the changed one. A *row* requires of a side one of some clauses. The rows are only
some of the conditions on a valid choice, so the optimum is a lower bound. A criterion is fixed once
a valid choice meets that bound. The criteria up to the size are charged as clauses are offered.
Those after it are charged when no new clause can be of use.
"""

from collections.abc import Iterable
from itertools import count

from contrastive import Criterion
from contrastive_sat.literals import Mask, literals
from contrastive_sat.oracle import Oracle, Sides
from contrastive_sat.stages import StagedMaxSat

Variables = tuple[dict[Mask, int], dict[Mask, int]]
"""For each side, the MaxSAT variable of each clause, which is true if the side has it."""


class Master:
    """An incremental MaxSAT problem over the clauses that have been offered to each side."""

    def __init__(self, oracle: Oracle, entailed: Mask = 0) -> None:
        """Starts with no clauses. The instance's literals, `entailed`, cost nothing in χ."""
        self.oracle, self._entailed = oracle, entailed
        self.variables = count(oracle.circuit.size + 1)
        """Fresh variables. The lower numbers are the circuit's, and describe the counterfactual."""
        self.chosen: Variables = ({}, {})
        """For each side, the variable that says whether it has a clause."""
        self.true: set[int] = set()
        """The literals of the last solution."""
        order = oracle.task.criteria.order
        self.leading = order[: order.index(Criterion.UNSHARED)]
        """The criteria up to the size."""
        self._fixed_count = 0
        self._used: dict[Mask, int] = {}
        """For each clause, the variable that says whether either side has it."""
        self._theta_prime: dict[Mask, int] = {}
        """For each clause, the variable that says whether only side 1 has it."""
        last_side = oracle.sides[-1]
        self.has_counterfactual = last_side.lower is None
        """Whether side 1 has no lower bound, and so needs a model: the counterfactual."""
        hard = []
        if self.has_counterfactual:
            hard = [*oracle.clauses, [last_side.upper], [last_side.possible]]
        self._solver = StagedMaxSat(hard, oracle.circuit.size, oracle.task.options["solver"])

    @property
    def cost(self) -> int:
        """The lower bound on the first criterion that is not fixed."""
        return self._solver.cost

    @property
    def size_is_fixed(self) -> bool:
        """Whether all criteria up to the size are fixed."""
        return self._fixed_count >= len(self.leading)

    def add(self, clause: list[int]) -> None:
        """Adds a hard clause over the MaxSAT variables."""
        self._solver.add(clause)

    def offer(self, side: int, clause: Mask) -> int:
        """Makes a clause a candidate for a side, and returns its variable there."""
        if clause not in self.chosen[side]:
            self.chosen[side][clause] = variable = next(self.variables)
            self.add([-variable, variable])  # A solution names only the variables of clauses.
            self._charge(side, clause, self.leading[self._fixed_count])
            if side == 1 and self.has_counterfactual:
                self.add([-variable, *literals(clause)])
            if side == 1 and self.leading[0] is Criterion.COST:
                if clause & self._entailed:
                    self.add([-variable, self.offer(0, clause)])
                elif self._fixed_count and self.oracle.cost(clause):
                    self.add([-variable])  # It was in no row, so it could only add to the cost.
        return self.chosen[side][clause]

    def _charge(self, side: int, clause: Mask, criterion: Criterion) -> None:
        """Adds to the objective what a side's clause weighs by one criterion."""
        variable = self.chosen[side][clause]
        if criterion is Criterion.SIDES:
            self._solver.charge(variable, clause.bit_count())
        elif criterion is Criterion.SIZE and clause:
            if clause not in self._used:
                self._used[clause] = next(self.variables)
                self._solver.charge(self._used[clause], clause.bit_count())
            self.add([-variable, self._used[clause]])
        elif criterion is Criterion.COST and side == 1 and not clause & self._entailed:
            self._solver.charge(variable, self.oracle.cost(clause))

    def require(self, side: int, clauses: Iterable[Mask]) -> None:
        """Adds the row that the side must have one of these clauses."""
        if self.size_is_fixed:  # A clause that was in no row before could only add to the size.
            clauses = [clause for clause in clauses if clause in self.chosen[side]]
        self.add([self.offer(side, clause) for clause in clauses])

    def solve(self) -> bool:
        """Finds a cheapest solution and stores it in `true`. Returns whether there is one."""
        model = self._solver.solve()
        self.true = set(model or ())
        return model is not None

    def choice(self, variables: Variables | None = None) -> Sides:
        """Returns each side's clauses in the last solution, by `variables` or else by `chosen`."""
        first, second = (
            {clause for clause, variable in side.items() if variable in self.true}
            for side in variables or self.chosen
        )
        return first, second

    def fix_criterion(self) -> None:
        """Keeps only the solutions that are best by the current criterion, and goes to the next."""
        self._solver.freeze()
        self._fixed_count += 1
        if not self.size_is_fixed:
            for side, clauses in enumerate(self.chosen):
                for clause in clauses:
                    self._charge(side, clause, self.leading[self._fixed_count])

    def prefer_sharing(self, chosen: Variables) -> None:
        """Charges for each clause that only one side has, which maximises the shared part χ."""
        for side, (variables, opposite) in enumerate((chosen, chosen[::-1])):
            unshared = {}
            for clause, variable in variables.items():
                if clause and variable != opposite.get(clause):
                    unshared[clause] = penalty = next(self.variables)
                    shared = [opposite[clause]] if clause in opposite else []
                    self.add([-variable, penalty, *shared])
                    self._solver.charge(penalty, clause.bit_count())
            if self.has_counterfactual:  # The sides are disjoint, so neither lies within χ.
                self.add(list(unshared.values()))
            if side == 1:
                self._theta_prime = unshared

    def prefer_cheap(self) -> None:
        """Charges the costs of θ′. The size of χ must be fixed."""
        for clause, variable in self._theta_prime.items():
            penalty = next(self.variables)
            self.add([-variable, penalty])
            self._solver.charge(penalty, self.oracle.cost(clause))

    def attainable(self, variables: set[int]) -> set[int]:
        """Returns those of `variables` that are true in some solution. The size must be fixed."""
        unseen = set(variables)
        while unseen:
            switch = next(self.variables)
            self.add([-switch, *unseen])
            if (true := self._solver.true_with(switch, unseen)) is None:
                break
            unseen -= true
        return variables - unseen
