"""Turns the atoms of a stratified ground program into formulas over its inputs.

Each atom gets its formula after the atoms that it depends on. A positive loop gets its least fixed
point, by elimination if it is linear and sparse, and else by unrolling. An input's variable says
that it is given as a fact, so an input that also has rules holds if it is given or derived.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Any

from contrastive import FALSE, TRUE, Formula, InputError, Op, all_of, any_of, atom
from contrastive.rules import counted_formula
from contrastive_formats.programs.elimination import Equation, least_solution
from contrastive_formats.programs.grounding import Body, GroundProgram
from contrastive_formats.programs.source import on_one_line
from contrastive_formats.programs.syntax import Program, name_of

MAX_STEPS = 2_000_000
"""The limit on a loop's rounds times its rules, and on a sum's terms times its totals."""


class ProgramCircuit:
    """The atoms of a stratified program as formulas over its inputs, each built when needed."""

    def __init__(self, program: Program, ground: GroundProgram) -> None:
        self.program = program
        self.ground = ground
        self._formulas: dict[int, Formula] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle would store each formula apart, with a copy of all that it shares with the others.
        return ProgramCircuit, (self.program, self.ground)

    @cached_property
    def numbers(self) -> dict[str, int]:
        """The number of each atom that grounding has not found to be false."""
        return {name: number for number, name in self.ground.names.items()}

    @cached_property
    def _given(self) -> dict[int, Formula]:
        """The variable of each input."""
        return {self.numbers[name]: atom(name) for name in self.ground.inputs}

    @cached_property
    def _unbuilt(self) -> dict[int, set[int]]:
        """For each head or input that has no formula yet, the atoms that it depends on."""
        heads = {head: _atoms_in(bodies) for head, bodies in self.ground.bodies.items()}
        return {number: set() for number in self._given} | heads

    def formula_of(self, name: str) -> Formula:
        """Returns the formula that the atom of this name is in the answer set."""
        if name not in self.numbers:
            return FALSE
        self._build([self.numbers[name]])
        return self._formulas.get(self.numbers[name], FALSE)

    def any_holds(self, bodies: list[Body]) -> Formula:
        """Returns the formula that one of these bodies holds."""
        self._build(_atoms_in(bodies))
        return _disjunction(self._conditions(bodies))

    def refuse_unstratified(self) -> None:
        """Raises InputError if an atom depends on itself in any way but a monotone one."""
        guessed = set(self.ground.guessed)
        for loop in _loops(self._unbuilt, self._unbuilt):
            bodies = [body for head in loop for body in self.ground.bodies.get(head, ())]
            negated = {-literal for body in bodies for literal in body.literals}
            if not guessed.isdisjoint(loop):
                raise self._cycle_error(loop, "an aggregate or a condition that is not monotone")
            if not negated.isdisjoint(loop):
                raise self._cycle_error(loop, "negation")
        assert not guessed, "clingo guesses only within a loop"

    def _cycle_error(self, loop: list[int], cause: str) -> InputError:
        """Returns the error for a loop, at its first rule with a negation or a condition on it."""
        names = self.ground.names
        atoms = {name_of(names[number]): names[number] for number in loop if number in names}
        on_loop = "|".join(map(re.escape, atoms))
        suspect = re.compile(rf"(\bnot\s+|[{{:].*(?<![\w']))({on_loop})(?![\w'])|({on_loop}).*:")
        rules = [rule for rule in self.program.rules if name_of(rule.head) in atoms]
        if not rules:
            return InputError(f"{self.program.path}: an atom depends on itself through {cause}")
        suspects = [
            rule for rule in rules if suspect.search(on_one_line(rule.source).partition(":-")[2])
        ]
        rule = (suspects or rules)[0]
        return InputError(
            f"{rule.file}:{rule.line}: {atoms[name_of(rule.head)]} depends on itself through "
            f"{cause}, so the program is not stratified"
        )

    def _build(self, atoms: Iterable[int]) -> None:
        """Gives a formula to these atoms, and to all that they depend on."""
        for loop in list(_loops(self._unbuilt, atoms)):
            self._build_loop(loop)
            for head in loop:
                del self._unbuilt[head]

    def _build_loop(self, loop: list[int]) -> None:
        """Gives formulas to atoms that depend on each other, by the method with the fewer steps."""
        bodies = self.ground.bodies
        order, rounds = _evaluation_order(loop, self._unbuilt)
        unrolling_steps = rounds * sum(len(bodies.get(head, ())) for head in loop)
        equations = self._linear_equations(loop) if rounds > 1 else None
        if equations is not None:
            solution = least_solution(equations, min(unrolling_steps, MAX_STEPS))
            if solution is not None:
                self._formulas |= solution
                return
        if unrolling_steps > MAX_STEPS:
            raise InputError(
                f"{self.program.path}: a loop of {len(loop):,} atoms is too large to unroll"
            )
        for _ in range(rounds):
            for head in order:
                conditions = self._conditions(bodies.get(head, ()))
                self._formulas[head] = _disjunction([self._given.get(head, FALSE), *conditions])

    def _linear_equations(self, loop: list[int]) -> dict[int, Equation] | None:
        """Returns a loop's equations, or None if a body needs several of its atoms or sums them."""
        members = set(loop)
        equations = {}
        for head in loop:
            equation = Equation(self._given.get(head, FALSE))
            outside_bodies = []
            for body in self.ground.bodies[head]:
                sources = members.intersection(body.literals)
                if not sources:
                    outside_bodies.append(body)
                    continue
                if len(sources) > 1 or body.weights is not None:
                    return None
                others = [literal for literal in body.literals if literal not in sources]
                equation.add_link(sources.pop(), self._holds(Body(others, len(others))))
            equation.base = _disjunction([equation.base, *self._conditions(outside_bodies)])
            equations[head] = equation
        return equations

    def _conditions(self, bodies: Iterable[Body]) -> list[Formula]:
        """Returns for each body the formula that it holds, by the atoms' formulas so far."""
        try:
            return [self._holds(body) for body in bodies]
        except InputError as error:
            raise InputError(f"{self.program.path}: {error}") from None

    def _holds(self, body: Body) -> Formula:
        """Returns the formula that a body holds. An atom with no formula yet is false."""
        if body.bound <= 0:
            return TRUE
        terms = []
        weights = body.weights or [1] * len(body.literals)
        for literal, weight in zip(body.literals, weights, strict=True):
            formula = self._formulas.get(abs(literal), FALSE)
            if weight and (literal < 0 or formula is not FALSE):
                terms.append((formula if literal > 0 else ~formula, weight))
        total = sum(weight for _, weight in terms)
        if total < body.bound:
            return FALSE
        if total == body.bound:
            return all_of(formula for formula, _ in terms)
        if total == len(terms):
            return counted_formula(Op.ATLEAST, (formula for formula, _ in terms), body.bound)
        return _weights_reach(terms, body.bound)


def _atoms_in(bodies: Iterable[Body]) -> set[int]:
    return {abs(literal) for body in bodies for literal in body.literals}


def _weights_reach(terms: list[tuple[Formula, int]], bound: int) -> Formula:
    """Returns the formula that the weights of the true terms add up to the bound, or to more."""
    reached = {0: TRUE}  # For each total up to the bound, that some true terms add up to it.
    steps = 0
    for formula, weight in terms:
        steps += len(reached)
        if steps > MAX_STEPS:
            raise InputError("a #sum has too many different totals")
        for total, condition in list(reached.items()):
            new_total = min(total + weight, bound)
            with_term = condition & formula
            reached[new_total] = (
                reached[new_total] | with_term if new_total in reached else with_term
            )
    return reached[bound]


def _disjunction(formulas: Iterable[Formula]) -> Formula:
    """Returns the disjunction, which is `FALSE` or `TRUE` itself where that is plain."""
    possible = [formula for formula in formulas if formula is not FALSE]
    if any(formula is TRUE for formula in possible):
        return TRUE
    return any_of(possible) if possible else FALSE


def _evaluation_order(
    loop: list[int], dependencies: Mapping[int, set[int]]
) -> tuple[list[int], int]:
    """Returns an order of a loop's atoms, and how many rounds in it reach the fixed point.

    An atom is *late* if one that comes before it depends on it. A round can derive more than the
    round before only if that one derived a late atom. So one more round than those will do.
    """
    order = loop[::-1]  # The search for loops lists an atom before those that it depends on.
    positions = {head: position for position, head in enumerate(order)}
    late = {
        needed
        for head in order
        for needed in dependencies[head]
        if positions.get(needed, -1) > positions[head]
    }
    return order, len(late) + 1


def _loops(dependencies: Mapping[int, set[int]], roots: Iterable[int]) -> Iterator[list[int]]:
    """Yields the strongly connected heads that the roots need, each group after those it needs.

    This is Gabow's path-based search, with an explicit stack.
    """
    positions: dict[int, float] = {}  # On the path, or infinite once a head's group is complete.
    path: list[int] = []
    group_starts: list[int] = []
    pending = [(root, False) for root in roots if root in dependencies]
    while pending:
        head, is_leaving = pending.pop()
        if is_leaving:
            if group_starts[-1] == positions[head]:
                start = group_starts.pop()
                loop = path[start:]
                del path[start:]
                positions |= dict.fromkeys(loop, float("inf"))
                yield loop
        elif head in positions:
            while group_starts and positions[head] < group_starts[-1]:
                group_starts.pop()
        else:
            positions[head] = len(path)
            group_starts.append(len(path))
            path.append(head)
            pending.append((head, True))
            pending += [(other, False) for other in dependencies[head] if other in dependencies]
