"""Picks the numbers that an answer prints: short decimals that work, next to the exact optimum.

The optimum may be a fraction such as 1000/3, or lie on a boundary that no case reaches. So the
numbers are sought on a grid of decimals around it, which is refined until one of them works.
"""

import math
from collections.abc import Mapping
from fractions import Fraction

import z3

from contrastive.rulesets.arithmetic.unknowns import Unknowns, numeral
from contrastive.variables.quotients import Quotient, plain_number

_FURTHER_DECIMALS = (0, 1, 2, 4, 7, 10)
"""How many decimals each grid has, beyond those for a hundredth of a variable's span."""
_REACH = 10
"""How many steps of the first grid a number may lie from the optimum."""
_EFFORT = 2_000_000
"""z3's resource limit for one grid. If it runs out, the numbers only get longer."""


def decimal_point(
    unknowns: Unknowns, cell: str, optimum: Mapping[str, Fraction]
) -> dict[str, Fraction] | None:
    """Returns decimals near the optimum that meet the SMT-LIB commands `cell`, or None.

    Some cells have none, such as that of `3 * x = 1000`.
    """
    usual_steps = {name: _usual_step(unknowns.axes[name].span) for name in optimum}
    grids = [(usual_steps, further) for further in _FURTHER_DECIMALS]
    # A float has no room for the decimals of a very large number, but an integer is exact.
    grids.append((dict.fromkeys(optimum, Fraction(1)), 0))
    for steps, further in grids:
        program = z3.Optimize(ctx=unknowns.context)
        program.set(rlimit=_EFFORT)
        program.from_string(cell + _nearest_on_grid(unknowns, optimum, steps, further))
        if program.check() == z3.sat:
            model = program.model()
            point = {name: unknowns.value_in(model, name) for name in optimum}
            if all(map(_is_decimal, point.values())):
                return point
    return None


def _nearest_on_grid(
    unknowns: Unknowns, optimum: Mapping[str, Fraction], steps: Mapping[str, Fraction], further: int
) -> str:
    """Returns SMT-LIB commands that ask for the point of a grid that is nearest to the optimum.

    Distances are counted in `steps`, and the grid has `further` decimals more than those. A number
    whose optimum is a decimal may also stay there.
    """
    commands = []
    deviations = []
    for name, number in optimum.items():
        symbol = unknowns.symbols[name]
        deviation = f"(/ (abs (- {symbol} {numeral(number)})) {numeral(steps[name])})"
        stays = f"(= {symbol} {numeral(number)})" if _is_decimal(number) else "false"
        on_grid = f"(= {symbol} (* {numeral(steps[name] / 10**further)} steps_{symbol}))"
        commands.append(f"(declare-const steps_{symbol} Int)")
        commands.append(f"(assert (or {stays} (and {on_grid} (<= {deviation} {_REACH}))))")
        deviations.append(deviation)
    return f"{''.join(commands)}(minimize (+ 0 {' '.join(deviations)}))"


def _usual_step(span: Fraction) -> Fraction:
    """Returns the greatest power of ten that is at most a hundredth of the span, and at most 1."""
    decimals = max(2 - math.floor(math.log10(span)), 0)
    return Fraction(1, 10**decimals)


def _is_decimal(number: Fraction) -> bool:
    """Returns whether a number is whole, or just what some float is written as."""
    return not isinstance(plain_number(number), Quotient)
