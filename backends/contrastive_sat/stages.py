"""Lexicographic MaxSAT with RC2: minimises one criterion, freezes it, and goes on to the next.

RC2 has no public way to freeze an optimum, so this file, and no other, reads its attributes.
`pyproject.toml` bounds PySAT's version, and `test_sat_stages.py` pins what is relied on.
"""

from collections.abc import Collection, Iterable

from pysat.examples.rc2 import RC2
from pysat.formula import WCNF

_LARGEST_MINIMISED_CORE = 200
"""A core with more literals is used as the SAT solver gives it."""


class _RC2(RC2):  # type: ignore[misc]
    """PySAT's core-guided MaxSAT solver, with a limit on the work spent on one core."""

    def minimize_core(self) -> None:
        """Shrinks small cores only, since it takes a SAT call for each literal.

        A core need not be minimal for the optimum to be exact.
        """
        if len(self.core) <= _LARGEST_MINIMISED_CORE:
            super().minimize_core()


class StagedMaxSat:
    """An incremental MaxSAT solver whose objective can be frozen and followed by another."""

    def __init__(
        self,
        hard: list[list[int]],
        variable_count: int,
        solver: str,
        charges: Iterable[tuple[int, int]] = (),
    ) -> None:
        """Starts from `hard` clauses over `variable_count` variables, on the SAT `solver` so named.

        `charges` has pairs of a variable and its weight. That is faster than calling `charge`.
        """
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
        """Adds a hard clause."""
        self._rc2.add_clause(clause)

    def charge(self, variable: int, weight: int) -> None:
        """Makes it cost `weight` to set a variable. It must not have been charged before."""
        if weight:  # RC2 would read 0 as "never".
            self._rc2.add_clause([-variable], weight=weight)

    def solve(self) -> list[int] | None:
        """Returns a cheapest model, or None if the hard clauses have none."""
        model: list[int] | None = self._rc2.compute()
        return model

    def freeze(self) -> None:
        """Keeps only the solutions that are as cheap as the cheapest, and starts a new sum."""
        self.solve()
        # RC2 has rewritten the cost as its bound plus these assumptions, so they must all hold.
        for assumption in self._rc2.sels + self._rc2.sums:
            self._rc2.oracle.add_clause([assumption])
        self._rc2.sels, self._rc2.sums, self._rc2.sels_set = [], [], set()
        self._frozen = self._rc2.cost

    def true_with(self, assumed: int, variables: Collection[int]) -> set[int] | None:
        """Returns those of `variables` that hold in one solution with `assumed`, or else None.

        Charges since the last freeze are ignored.
        """
        internal = self._rc2.vmap.e2i  # RC2 renumbers the variables.
        if not self._rc2.oracle.solve([internal[assumed]]):
            return None
        model = set(self._rc2.oracle.get_model())
        return {variable for variable in variables if internal[variable] in model}
