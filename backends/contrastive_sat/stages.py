"""RC2 for several criteria in turn: minimise one, freeze it, and go on with what was learnt.

RC2 has no public way to freeze an optimum, so this file, and no other, reads its attributes.
`pyproject.toml` bounds PySAT's version, and `test_sat_stages.py` pins what is relied on.
"""

from collections.abc import Collection, Iterable

from pysat.examples.rc2 import RC2
from pysat.formula import WCNF

_LARGEST_MINIMISED_CORE = 200


class _RC2(RC2):  # type: ignore[misc]
    def minimize_core(self) -> None:
        """Shrinks small cores only, since it takes a SAT call for each literal.

        A core need not be minimal for the optimum to be exact.
        """
        if len(self.core) <= _LARGEST_MINIMISED_CORE:
            super().minimize_core()


class StagedMaxSat:
    def __init__(
        self,
        hard: list[list[int]],
        variable_count: int,
        solver: str,
        charges: Iterable[tuple[int, int]] = (),
    ) -> None:
        """`charges` are the arguments of first calls to `charge`, which is slower."""
        formula = WCNF()
        formula.hard, formula.nv = hard, variable_count
        for variable, weight in charges:
            if weight:
                formula.soft.append([-variable])
                formula.wght.append(weight)
        # Not RC2Stratified: it gives wrong optima when clauses are added between calls.
        self._rc2 = _RC2(formula, solver=solver, minz=True, exhaust=True)
        self._frozen = 0

    @property
    def cost(self) -> int:
        """A lower bound on what was charged since the last freeze. After `solve`, it is exact."""
        return int(self._rc2.cost) - self._frozen

    def add(self, clause: list[int]) -> None:
        self._rc2.add_clause(clause)

    def charge(self, variable: int, weight: int) -> None:
        """Make it cost `weight` to set a variable that has not been charged before."""
        if weight:  # RC2 would read 0 as "never".
            self._rc2.add_clause([-variable], weight=weight)

    def solve(self) -> list[int] | None:
        model: list[int] | None = self._rc2.compute()
        return model

    def freeze(self) -> None:
        """Keep only the solutions that are as cheap as the cheapest."""
        self.solve()
        rc2 = self._rc2
        # RC2 has rewritten the cost as its bound plus these assumptions, so they must all hold.
        for assumption in rc2.sels + rc2.sums:
            rc2.oracle.add_clause([assumption])
        rc2.sels, rc2.sums, rc2.sels_set = [], [], set()
        self._frozen = rc2.cost

    def true_with(self, assumed: int, variables: Collection[int]) -> set[int] | None:
        """Which of `variables` hold in one solution with `assumed`, whatever its new charges."""
        sat, inner = self._rc2.oracle, self._rc2.vmap.e2i
        if not sat.solve([inner[assumed]]):
            return None
        model = set(sat.get_model())
        return {each for each in variables if inner[each] in model}
