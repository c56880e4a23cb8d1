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
from math import isfinite
from typing import Any, NamedTuple

import z3

from contrastive.errors import BackendError
from contrastive.logic.explanation import Literal
from contrastive.rules import Rulebook
from contrastive.variables.axis import Cut, Numbers, exact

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


class _Quantity(NamedTuple):
    """A number or a sum."""

    factors: Mapping[str, Fraction]
    cuts: list[Cut]
    """In rising order."""
    atoms: list[str]
    """The atom of each cut."""
    null_atoms: list[str]
    """The atoms that one of its variables is null."""


class Arithmetic:
    """Solves for the numbers that stand in a rulebook's sums, over the cuts that it has by now."""

    def __init__(self, book: Rulebook) -> None:
        self._context = z3.Context()
        self._solver = z3.SimpleSolver(ctx=self._context)
        self._axes = book.summed_axes()
        self._unknowns = {name: self._declare(axis) for name, axis in self._axes.items()}
        self._null_atoms = {
            name: below.name
            for name, axis in self._axes.items()
            for cut, below in axis.cuts.items()
            if not isfinite(cut.value)
        }
        self._quantities: list[_Quantity] = []
        self._cuts: dict[str, tuple[Any, Fraction, bool]] = {}
        """For each atom: z3's term of its quantity, its cut, and whether the cut is included."""
        self._switches: dict[Literal, Any] = {}
        """For each bound that was used, a Boolean constant of z3 that imposes it."""
        self._bounds: dict[int, Literal] = {}
        """The bound of each of those constants, by its id."""
        for name, axis in self._axes.items():
            self._add_quantity({name: Fraction(1)}, axis)
        for total, axis in book.sums.items():
            self._add_quantity({summand.value: factor for summand, factor in total.summands}, axis)

    def atoms(self) -> list[str]:
        """Returns the atoms that it knows. It ignores the literals of all others."""
        return [*self._null_atoms.values(), *self._cuts]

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
        """Returns each cut's truth for the numbers with which `conflict` has just found none."""
        model = self._solver.model()
        values = {name: _value_in(model, unknown) for name, unknown in self._unknowns.items()}
        truths: dict[str, bool] = {}
        for quantity in self._quantities:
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
        names = dict.fromkeys([*filter(self._axes.__contains__, near), *self._axes])
        targets = {
            name: exact(near.get(name) or 0)
            for name in names
            if not truths.get(self._null_atoms.get(name, ""))
        }
        switches = [self._switch(side.bound()) for side in self._sides(truths)]
        self._solver.push()
        try:
            self._solver.add(*switches)
            self._can_hold([])
            return _Rounding(self._solver, self._unknowns, targets).values()
        finally:
            self._solver.pop()

    def _declare(self, axis: Numbers) -> Any:
        """Returns z3's term for a variable, as a real number, and asserts its bounds."""
        variable = axis.variable
        if variable.is_integer:
            unknown = z3.ToReal(z3.FreshInt(ctx=self._context))
        else:
            unknown = z3.FreshReal(ctx=self._context)
        if isfinite(variable.low):
            self._solver.add(unknown >= exact(variable.low))
        if isfinite(variable.high):
            self._solver.add(unknown <= exact(variable.high))
        return unknown

    def _add_quantity(self, factors: Mapping[str, Fraction], axis: Numbers) -> None:
        """Records what the atoms of one number or sum mean."""
        term = z3.Sum([self._unknowns[name] * factor for name, factor in factors.items()])
        cuts = [cut for cut in sorted(axis.cuts) if isfinite(cut.value)]
        for cut in cuts:
            self._cuts[axis.cuts[cut].name] = term, exact(cut.value), cut.is_included
        null_atoms = [self._null_atoms[name] for name in factors if name in self._null_atoms]
        atoms = [axis.cuts[cut].name for cut in cuts]
        self._quantities.append(_Quantity(factors, cuts, atoms, null_atoms))

    def _sides(
        self, truths: Mapping[str, bool], binding: Container[str] | None = None
    ) -> list[_Side]:
        """Returns the bounds that these truth values set on each number and sum."""
        sides = []
        for _, _, atoms, null_atoms in self._quantities:
            if any(map(truths.get, null_atoms)):
                continue
            premises = [Literal(name, False) for name in null_atoms]
            for is_upper, ordered in ((True, atoms), (False, atoms[::-1])):
                bounds = [name for name in ordered if truths.get(name) is is_upper]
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

        return side.bound(bisect_left(range(len(side.atoms)), True, lo=1, key=is_too_weak) - 1)

    def _switch(self, bound: Literal) -> Any:
        """Returns the Boolean constant that, as an assumption, imposes a bound."""
        if bound not in self._switches:
            term, value, is_included = self._cuts[bound.atom]
            is_below = term <= value if is_included else term < value
            switch = self._switches[bound] = z3.FreshBool(ctx=self._context)
            self._bounds[switch.get_id()] = bound
            self._solver.add(z3.Implies(switch, is_below if bound.positive else z3.Not(is_below)))
        return self._switches[bound]

    def _can_hold(self, bounds: Iterable[Literal]) -> bool:
        """Returns whether some numbers are within all these bounds."""
        switches = [self._switch(bound).as_ast() for bound in bounds]
        # `Solver.check` converts each assumption anew, which takes longer than the solving.
        array = (z3.Ast * len(switches))(*switches)
        verdict = z3.Z3_solver_check_assumptions(
            self._context.ref(), self._solver.solver, len(switches), array
        )
        if verdict == z3.Z3_L_UNDEF:
            raise BackendError(f"the arithmetic solver gave up: {self._solver.reason_unknown()}")
        return bool(verdict == z3.Z3_L_TRUE)


class _Rounding:
    """Improves the solution that a solver has just found, by adding constraints to that solver."""

    def __init__(
        self, solver: z3.Solver, unknowns: Mapping[str, Any], targets: Mapping[str, Fraction]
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
            moving = [
                name
                for name, target in self._targets.items()
                if not self._impose(self._unknowns[name] == target)
            ]
            for decimals in _GRID_DECIMALS if moving else ():
                scale = 10**decimals
                if self._impose(*(z3.IsInt(self._unknowns[name] * scale) for name in moving)):
                    for name in moving:
                        self._approach(name, Fraction(1, scale))
                    break
        finally:
            self._solver.set(rlimit=0)
        return {name: self._value(name) for name in self._targets}

    def _approach(self, name: str, step: Fraction) -> None:
        """Fixes a number, which is a multiple of `step`, as near to its target as it can be."""
        unknown, target = self._unknowns[name], self._targets[name]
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
        return _value_in(self._model, self._unknowns[name])


def _value_in(model: z3.ModelRef, unknown: Any) -> Fraction:
    """Returns a number's value in one of z3's models."""
    return Fraction(model.eval(unknown, model_completion=True).as_string())
