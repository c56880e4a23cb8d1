"""The MaxSAT problem that chooses clauses for both sides, by one criterion after another.

Its rows are only some of the conditions on a valid choice, so its optimum is a lower bound. A
criterion is fixed once a valid choice meets that bound. The criteria up to the size are charged
as clauses are offered. Those after it are charged when no new clause can be of use.
"""

from collections.abc import Iterable
from itertools import count

from contrastive import Criterion
from contrastive_sat.literals import Mask, literals
from contrastive_sat.oracle import Choice, Oracle
from contrastive_sat.stages import StagedMaxSat

Variables = tuple[dict[Mask, int], dict[Mask, int]]


class Master:
    def __init__(self, oracle: Oracle, entailed: Mask = 0) -> None:
        """`entailed` has the literals that the instance entails, which χ holds at no cost."""
        self.oracle, self._entailed = oracle, entailed
        self.variables = count(oracle.circuit.size + 1)
        """The numbers below these are the circuit's, and describe the would-be case."""
        self.chosen: Variables = ({}, {})
        """For each side, the variable that says whether it has a clause."""
        self.true: set[int] = set()
        """The literals of the last solution."""
        order = oracle.task.criteria.order
        self.leading = order[: order.index(Criterion.UNSHARED)]
        """The criteria up to the size."""
        self._fixed = 0
        self._used: dict[Mask, int] = {}
        self._theta_prime: dict[Mask, int] = {}
        would_be = oracle.sides[-1]
        self.has_would_be_case = would_be.lower is None
        hard = []
        if self.has_would_be_case:
            hard = [*oracle.clauses, [would_be.upper], [would_be.possible]]
        self._solver = StagedMaxSat(hard, oracle.circuit.size, oracle.task.options["solver"])

    @property
    def cost(self) -> int:
        """By the first criterion that is not fixed."""
        return self._solver.cost

    @property
    def size_is_fixed(self) -> bool:
        return self._fixed >= len(self.leading)

    def add(self, clause: list[int]) -> None:
        self._solver.add(clause)

    def offer(self, side: int, clause: Mask) -> int:
        if clause not in self.chosen[side]:
            self.chosen[side][clause] = variable = next(self.variables)
            self.add([-variable, variable])  # A solution names only the variables of clauses.
            self._charge(side, clause, self.leading[self._fixed])
            if side == 1 and self.has_would_be_case:
                self.add([-variable, *literals(clause)])
            if side == 1 and self.leading[0] is Criterion.COST:
                if clause & self._entailed:
                    self.add([-variable, self.offer(0, clause)])
                elif self._fixed and self.oracle.cost(clause):
                    self.add([-variable])  # It was in no row, so it could only add to the cost.
        return self.chosen[side][clause]

    def _charge(self, side: int, clause: Mask, criterion: Criterion) -> None:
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
        """The side must have one of these clauses."""
        if self.size_is_fixed:  # A clause that was in no row before could only add to the size.
            clauses = [clause for clause in clauses if clause in self.chosen[side]]
        self.add([self.offer(side, clause) for clause in clauses])

    def solve(self) -> bool:
        model = self._solver.solve()
        self.true = set(model or ())
        return model is not None

    def choice(self, variables: Variables | None = None) -> Choice:
        first, second = (
            {clause for clause, variable in side.items() if variable in self.true}
            for side in variables or self.chosen
        )
        return first, second

    def fix_criterion(self) -> None:
        """Keep only the solutions that are best by the current criterion, and go on to the next."""
        self._solver.freeze()
        self._fixed += 1
        for side, clauses in enumerate(() if self.size_is_fixed else self.chosen):
            for clause in clauses:
                self._charge(side, clause, self.leading[self._fixed])

    def prefer_sharing(self, chosen: Variables) -> None:
        for side, (own, opposite) in enumerate((chosen, chosen[::-1])):
            unshared = {}
            for clause, variable in own.items():
                if clause and variable != opposite.get(clause):
                    unshared[clause] = penalty = next(self.variables)
                    self.add(
                        [-variable, penalty, *([opposite[clause]] if clause in opposite else [])]
                    )
                    self._solver.charge(penalty, clause.bit_count())
            if self.has_would_be_case:  # The sides are disjoint, so neither lies within χ.
                self.add(list(unshared.values()))
            if side == 1:
                self._theta_prime = unshared

    def prefer_cheap(self) -> None:
        """Charge the costs of θ′. The sharing must be fixed."""
        for clause, variable in self._theta_prime.items():
            self.add([-variable, penalty := next(self.variables)])
            self._solver.charge(penalty, self.oracle.cost(clause))

    def attainable(self, variables: set[int]) -> set[int]:
        """Those of `variables` that are true in some solution. The size must be fixed."""
        unseen = set(variables)
        while unseen:
            self.add([-(switch := next(self.variables)), *unseen])
            if (true := self._solver.true_with(switch, unseen)) is None:
                break
            unseen -= true
        return variables - unseen
