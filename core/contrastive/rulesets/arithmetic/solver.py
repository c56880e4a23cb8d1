"""Finds numbers that make some comparisons true, or else a few comparisons that contradict.

This is the theory solver of a lazy SMT loop, for linear arithmetic over integers and fractions.
An atom says that a number, or a sum of numbers, lies below a *cut*. So each of its literals is a
*bound*, and only the tightest bound on each side of a number or sum is given to z3.

Import this module only for a rulebook that has sums, since z3 is slow to load.
"""

from bisect import bisect_left
from collections.abc import Container, Iterable, Mapping
from fractions import Fraction
from itertools import dropwhile
from typing import Any, NamedTuple

import z3

from contrastive.errors import BackendError
from contrastive.logic.explanation import Literal
from contrastive.rules import Rulebook
from contrastive.rulesets.arithmetic.unknowns import Unknowns, below
from contrastive.variables.axis import exact

_GRID_DECIMALS = (0, 1, 2, 4, 6, 9)
"""The numbers of decimals that are tried for the values of a solution, in this order."""
_ROUNDING_EFFORT = 200_000
"""z3's resource limit for one try at a rounder solution. It never decides whether there is one."""


class Conflict(NamedTuple):
    """Literals that no numbers make true together, of which none can be spared."""

    literals: list[Literal]


class _Side(NamedTuple):
    """The atoms that bound one number or sum from one side, the tightest first."""

    atoms: list[str]
    is_upper: bool
    """Whether they bound it from above, and so are true."""
    premises: list[Literal]
    """That its variables are not null, without which the bounds say nothing."""

    def bound(self, position: int = 0) -> Literal:
        """Returns one of its bounds, by default the tightest."""
        return Literal(self.atoms[position], self.is_upper)


class Arithmetic:
    """Solves for the numbers that stand in a rulebook's sums, over the cuts that it has by now."""

    def __init__(self, book: Rulebook) -> None:
        self._unknowns = Unknowns(book)
        self._solver = z3.SimpleSolver(ctx=self._unknowns.context)
        self._solver.from_string(self._unknowns.declarations())
        self._comparisons = {
            name: (quantity.term, cut)
            for quantity in self._unknowns.quantities
            for name, cut in zip(quantity.atoms, quantity.cuts, strict=True)
        }
        """For each atom, the SMT-LIB term and the cut that it compares."""
        self._switches: dict[Literal, Any] = {}
        """For each bound that was used, a Boolean constant of z3 that imposes it."""
        self._bounds: dict[int, Literal] = {}
        """The bound of each of those constants, by its id."""

    def atoms(self) -> list[str]:
        """Returns the atoms that it knows. It ignores the literals of all others."""
        return [*self._unknowns.null_atoms.values(), *self._comparisons]

    def literals(self, true_atoms: Iterable[str]) -> list[Literal]:
        """Returns the literals of a case in which just these atoms are true."""
        true = set(true_atoms)
        return [Literal(name, name in true) for name in self.atoms()]

    def conflict(
        self, literals: Iterable[tuple[str, bool]], binding: Container[str] | None = None
    ) -> Conflict | None:
        """Returns some of the literals that contradict each other, or None if all can hold.

        Each bound is the weakest of the given ones that will do, so the conflict rules out much.
        With `binding`, only the bounds of these atoms must hold, and those that they imply.
        """
        sides = self._sides(dict(literals), binding)
        if self._can_hold(side.bound() for side in sides):
            return None
        core = {self._bounds[switch.get_id()] for switch in self._solver.unsat_core()}
        sides = [side for side in sides if side.bound() in core]
        needed: list[Literal] = []
        premises: list[Literal] = []
        while sides:
            side = sides.pop()
            weakest = self._weakest(side, [*needed, *(other.bound() for other in sides)])
            if weakest is not None:
                needed.append(weakest)
                premises += side.premises
        return Conflict(list(dict.fromkeys([*needed, *premises])))

    def truths_in_solution(self) -> dict[str, bool]:
        """Returns each cut's truth in the last solution. `conflict` must just have given None."""
        values = self._unknowns.values_in(self._solver.model())
        truths: dict[str, bool] = {}
        for quantity in self._unknowns.quantities:
            value = sum(values[name] * factor for name, factor in quantity.factors.items())
            passed = bisect_left(quantity.cuts, True, key=lambda cut: cut.has(value))
            truths |= dict.fromkeys(quantity.atoms[:passed], False)
            truths |= dict.fromkeys(quantity.atoms[passed:], True)
        return truths

    def solve(
        self, literals: Iterable[Literal], near: Mapping[str, Any]
    ) -> dict[str, Fraction] | Conflict:
        """Returns values that make the literals true, or a conflict. A null number is left out.

        A number keeps its value in `near` if it can, and earlier ones there go first. The others
        get few decimals, and then one by one come as near to that value, or to 0, as they can.
        """
        truths = dict(literals)
        conflict = self.conflict(truths.items())
        if conflict is not None:
            return conflict
        axes = self._unknowns.axes
        nulls = {name for name, is_null in self._unknowns.null_atoms.items() if truths.get(is_null)}
        targets = {
            name: exact(near.get(name) or 0)
            for name in (*near, *axes)
            if name in axes and name not in nulls
        }
        switches = [self._switch(side.bound()) for side in self._sides(truths)]
        self._solver.push()
        try:
            self._solver.add(*switches)
            self._can_hold([])  # Rounding starts from the model that this finds.
            return _Rounding(self._solver, self._unknowns, targets).values()
        finally:
            self._solver.pop()

    def _sides(
        self, truths: Mapping[str, bool], binding: Container[str] | None = None
    ) -> list[_Side]:
        """Returns the bounds that these truth values set on each number and sum.

        With `binding`, the bounds that are tighter than all of these atoms are left out.
        """
        sides = []
        for quantity in self._unknowns.quantities:
            if any(map(truths.get, quantity.null_atoms)):
                continue
            premises = [Literal(name, False) for name in quantity.null_atoms]
            for is_upper in (True, False):
                tightest_first = quantity.atoms if is_upper else reversed(quantity.atoms)
                bounds = [name for name in tightest_first if truths.get(name) is is_upper]
                if binding is not None:
                    bounds = list(dropwhile(lambda name: name not in binding, bounds))
                if bounds:
                    sides.append(_Side(bounds, is_upper, premises))
        return sides

    def _weakest(self, side: _Side, others: list[Literal]) -> Literal | None:
        """Returns the last bound that contradicts the others, or None if they do so alone."""
        if not self._can_hold(others):
            return None

        def is_too_weak(position: int) -> bool:
            return self._can_hold([side.bound(position), *others])

        first_too_weak = bisect_left(range(len(side.atoms)), True, lo=1, key=is_too_weak)
        return side.bound(first_too_weak - 1)

    def _switch(self, bound: Literal) -> Any:
        """Returns the Boolean constant that, as an assumption, imposes a bound."""
        if bound not in self._switches:
            is_below = below(*self._comparisons[bound.atom])
            holds = is_below if bound.positive else f"(not {is_below})"
            symbol = f"bound{len(self._switches)}"
            self._solver.from_string(f"(declare-const {symbol} Bool)(assert (=> {symbol} {holds}))")
            switch = z3.Bool(symbol, self._unknowns.context)
            self._switches[bound] = switch
            self._bounds[switch.get_id()] = bound
        return self._switches[bound]

    def _can_hold(self, bounds: Iterable[Literal]) -> bool:
        """Returns whether some numbers are within all these bounds."""
        switches = [self._switch(bound).as_ast() for bound in bounds]
        # `Solver.check` converts each assumption anew, which takes longer than the solving.
        array = (z3.Ast * len(switches))(*switches)
        verdict = z3.Z3_solver_check_assumptions(
            self._unknowns.context.ref(), self._solver.solver, len(switches), array
        )
        if verdict == z3.Z3_L_UNDEF:
            raise BackendError(f"the arithmetic solver gave up: {self._solver.reason_unknown()}")
        return bool(verdict == z3.Z3_L_TRUE)


class _Rounding:
    """Improves the solution that a solver has just found, by adding constraints to that solver."""

    def __init__(
        self, solver: z3.Solver, unknowns: Unknowns, targets: Mapping[str, Fraction]
    ) -> None:
        self._solver = solver
        self._unknowns = unknowns
        self._targets = targets
        self._model = solver.model()
        """A solution of all constraints that were added so far."""

    def values(self) -> dict[str, Fraction]:
        """Returns a solution that is round and near the targets, as far as one is soon found."""
        self._solver.set(rlimit=_ROUNDING_EFFORT)
        try:
            moving = []
            for name, target in self._targets.items():
                if not self._impose(self._unknowns.terms[name] == target):
                    moving.append(name)
            if moving:
                self._round(moving)
        finally:
            self._solver.set(rlimit=0)
        return {name: self._value(name) for name in self._targets}

    def _round(self, names: list[str]) -> None:
        """Fixes these numbers on the coarsest grid of decimals that has a solution, if one has."""
        for decimals in _GRID_DECIMALS:
            scale = 10**decimals
            if self._impose(*(z3.IsInt(self._unknowns.terms[name] * scale) for name in names)):
                for name in names:
                    self._approach(name, Fraction(1, scale))
                return

    def _approach(self, name: str, step: Fraction) -> None:
        """Fixes a number, which is a multiple of `step`, as near to its target as it can be."""
        unknown, target = self._unknowns.terms[name], self._targets[name]
        too_near = Fraction(0)
        while (distance := abs(self._value(name) - target)) - too_near > step / 2:
            radius = (too_near + distance) / 2
            if not self._impose(unknown >= target - radius, unknown <= target + radius):
                too_near = radius
        self._solver.add(unknown == self._value(name))

    def _impose(self, *constraints: Any) -> bool:
        """Adds the constraints if a solution is found that meets them, and says whether one is."""
        if self._solver.check(*constraints) != z3.sat:
            return False
        self._model = self._solver.model()
        self._solver.add(*constraints)
        return True

    def _value(self, name: str) -> Fraction:
        """Returns a number's value in the current solution."""
        return self._unknowns.value_in(self._model, name)
