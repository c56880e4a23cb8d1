"""The MaxSAT problem that chooses clauses for both sides: least size first, then most sharing."""

from collections.abc import Iterable
from itertools import count

from pysat.examples.rc2 import RC2
from pysat.formula import WCNF

from contrastive_sat.literals import Mask, literals
from contrastive_sat.oracle import Choice, Oracle

Variables = tuple[dict[Mask, int], dict[Mask, int]]


class Master:
    def __init__(self, oracle: Oracle) -> None:
        self.oracle = oracle
        self.variables = count(oracle.circuit.size + 1)
        """The numbers below these are the circuit's, and describe the would-be case."""
        self.chosen: Variables = ({}, {})
        """For each side, the variable that says whether it has a clause."""
        self.true: set[int] = set()
        """The literals of the last solution."""
        self._used: dict[Mask, int] = {}
        self.size_is_fixed = False
        would_be = oracle.sides[-1]
        self.has_would_be_case = would_be.lower is None
        formula = WCNF()
        if self.has_would_be_case:
            formula.hard = [*oracle.clauses, [would_be.upper], [would_be.possible]]
        formula.nv = oracle.circuit.size
        # Not RC2Stratified: it gives wrong optima when clauses are added between calls.
        self._solver = RC2(formula, solver=oracle.task.options["solver"], minz=True, exhaust=True)

    @property
    def cost(self) -> int:
        return int(self._solver.cost)

    def add(self, clause: list[int]) -> None:
        self._solver.add_clause(clause)

    def offer(self, side: int, clause: Mask) -> int:
        if clause not in self.chosen[side]:
            self.chosen[side][clause] = variable = next(self.variables)
            if clause and clause not in self._used:
                self._used[clause] = next(self.variables)
                self._solver.add_clause([-self._used[clause]], weight=clause.bit_count())
            self.add([-variable, self._used[clause] if clause else variable])
            if side == 1 and self.has_would_be_case:
                self.add([-variable, *literals(clause)])
        return self.chosen[side][clause]

    def require(self, side: int, clauses: Iterable[Mask]) -> None:
        """The side must have one of these clauses."""
        if self.size_is_fixed:  # A clause that was in no row before could only add to the size.
            clauses = [clause for clause in clauses if clause in self.chosen[side]]
        self.add([self.offer(side, clause) for clause in clauses])

    def solve(self) -> bool:
        model = self._solver.compute()
        self.true = set(model or ())
        return model is not None

    def choice(self, variables: Variables | None = None) -> Choice:
        first, second = (
            {clause for clause, variable in side.items() if variable in self.true}
            for side in variables or self.chosen
        )
        return first, second

    def fix_cost(self) -> None:
        """Keep only the solutions that are as cheap as the cheapest."""
        self.solve()
        solver = self._solver
        # RC2 has rewritten the cost as its bound plus these assumptions, so they must all hold.
        for assumption in solver.sels + solver.sums:
            solver.oracle.add_clause([assumption])
        solver.sels, solver.sums, solver.sels_set = [], [], set()
        self.size_is_fixed = True

    def prefer_sharing(self, chosen: Variables | None = None) -> None:
        chosen = chosen or self.chosen
        for own, opposite in (chosen, chosen[::-1]):
            unshared = []
            for clause, variable in own.items():
                if clause and variable != opposite.get(clause):
                    unshared.append(penalty := next(self.variables))
                    self.add(
                        [-variable, penalty, *([opposite[clause]] if clause in opposite else [])]
                    )
                    self._solver.add_clause([-penalty], weight=clause.bit_count())
            if self.has_would_be_case:  # The sides are disjoint, so neither lies within χ.
                self.add(unshared)

    def attainable(self, variables: set[int]) -> set[int]:
        """Those of `variables` that are true in some solution. The cost must be fixed."""
        sat, inner = self._solver.oracle, self._solver.vmap.e2i
        unseen = set(variables)
        while unseen:
            self.add([-(switch := next(self.variables)), *unseen])
            if not sat.solve([inner[switch]]):
                break
            model = set(sat.get_model())
            unseen = {each for each in unseen if inner[each] not in model}
        return variables - unseen
