"""A ground program as a circuit: stratum by stratum, with each positive loop unrolled."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import clingo

from contrastive import (
    FALSE,
    TRUE,
    Formula,
    InputError,
    Op,
    all_of,
    any_of,
    atom,
    file_formula,
    unknown,
)
from contrastive.variables import unquoted
from contrastive_formats.programs.grounding import CONSTRAINT, Body, Ground

MAX_STEPS = 2_000_000
"""Of unrolling: a loop's atoms times its rules. Of a sum, its terms times its bound."""


def read_program(path: Path, output: object = None) -> Formula:
    """That the program has an answer set, and that `output` is in it."""
    ground = Ground(path)
    inputs = {n: ground.names[n] for n in sorted(ground.externals - ground.bodies.keys())}
    if not inputs:
        raise InputError(f"{path} has no #external atom, so there is nothing to ask about")
    if output is None and CONSTRAINT not in ground.bodies:
        raise InputError(f"{path} has no constraint; name an atom, as in FILE:output='reach(3)'")
    wanted = [] if output is None else [_number_of(unquoted(str(output)), ground)]
    needs = {
        head: {abs(each) for body in bodies for each, _ in body.literals}
        for head, bodies in ground.bodies.items()
    }
    for loop in _loops(needs, needs):
        own = set(loop)
        if any(
            -each in own for head in loop for x in ground.bodies[head] for each, _ in x.literals
        ):
            name = next((ground.names[each] for each in loop if each in ground.names), "an atom")
            raise InputError(f"{ground.place_of(loop)}: {name} depends on itself through negation")
    values = {number: atom(name) for number, name in inputs.items()}
    for loop in _loops(needs, [CONSTRAINT, *wanted]):
        if len(loop) * sum(len(ground.bodies[head]) for head in loop) > MAX_STEPS:
            raise InputError(f"{path}: a loop of {len(loop):,} atoms is too large to unroll")
        for head in loop * len(loop):  # Each round derives another atom, until none is left.
            bodies = (_holds(body, values, path) for body in ground.bodies[head])
            values[head] = any_of(each for each in bodies if each is not FALSE)
    parts = [values.get(each, FALSE) for each in wanted]
    parts += [~values[CONSTRAINT]] if CONSTRAINT in values else []
    return file_formula(all_of(parts), path, inputs.values())


def _number_of(output: str, ground: Ground) -> int:
    numbers = {name: number for number, name in ground.names.items()}
    try:
        name = str(clingo.parse_term(output, logger=lambda *_: None))
    except RuntimeError:
        name = output
    if name not in numbers:
        raise InputError(f"{ground.path}: {unknown('atom', output, numbers)}")
    return numbers[name]


def _holds(body: Body, values: Mapping[int, Formula], path: Path) -> Formula:
    terms = [
        (values.get(n, FALSE) if n > 0 else ~values.get(-n, FALSE), x) for n, x in body.literals
    ]
    terms = [(formula, weight) for formula, weight in terms if formula is not FALSE and weight]
    if body.bound <= 0 or (total := sum(weight for _, weight in terms)) < body.bound:
        return TRUE if body.bound <= 0 else FALSE
    if total == body.bound:
        return all_of(formula for formula, _ in terms)
    if total == len(terms):
        return Formula(Op.ATLEAST, tuple(formula for formula, _ in terms), bound=body.bound)
    reached, steps = (
        {0: TRUE},
        0,
    )  # By a total, that some true terms add up to it, or pass the bound.
    for formula, weight in terms:
        if (steps := steps + len(reached)) > MAX_STEPS:
            raise InputError(f"{path}: a #sum has too many different totals")
        for before, way in list(reached.items()):
            after = min(before + weight, body.bound)
            reached[after] = reached[after] | way & formula if after in reached else way & formula
    return reached[body.bound]


def _loops(needs: Mapping[int, set[int]], roots: Iterable[int]) -> Iterator[list[int]]:
    """The strongly connected heads that the roots need, each group after those that it needs."""
    places: dict[int, float] = {}
    path: list[int] = []
    starts: list[float] = []
    pending = [(root, False) for root in roots if root in needs]
    while pending:
        head, is_leaving = pending.pop()
        if is_leaving and starts[-1] == places[head]:
            first = int(starts.pop())
            yield (loop := path[first:])
            del path[first:]
            places |= dict.fromkeys(loop, float("inf"))
        elif not is_leaving and head in places:
            while starts and places[head] < starts[-1]:
                starts.pop()
        elif not is_leaving:
            places[head] = len(path)
            starts.append(len(path))
            path.append(head)
            pending += [(head, True), *((each, False) for each in needs[head] if each in needs)]
