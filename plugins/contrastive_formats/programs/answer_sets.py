"""Runs clingo on the user's own rules and some facts, to confirm what the searches claim.

Nothing here uses the ground program or its formulas, so a fault in those shows as a disagreement.
A *literal* is an atom with the truth value that it should have.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import clingo

from contrastive_formats.programs.syntax import Program, Statement, quiet_control

Literals = Mapping[str, bool]


class Model(NamedTuple):
    """The atoms that the rules derive from some facts."""

    atoms: frozenset[str]
    is_answer_set: bool
    """Whether they keep the constraints. If not, the program has no answer set."""

    def meets(self, literals: Literals) -> bool:
        """Whether each of the atoms has the truth value that it should have."""
        return all((name in self.atoms) == is_true for name, is_true in literals.items())


def model_of(program: Program, facts: Iterable[str]) -> Model:
    """Returns what clingo derives if these facts stand in the place of the case."""
    rules = [*program.knowledge(), *(f"{name}." for name in facts)]
    control = _grounded([*rules, *(constraint.source for constraint in program.constraints)])
    with control.solve(yield_=True) as models:
        for model in models:
            return Model(frozenset(map(str, model.symbols(atoms=True))), True)
    return Model(_derived_atoms(rules), False)


def can_meet(program: Program, inputs: Iterable[str], fixed: Literals, goal: Literals) -> bool:
    """Whether some of the inputs, as facts, give an answer set that meets the goal.

    `fixed` says of some inputs whether they are facts. All others may be, or not.
    """
    statements = program.knowledge()
    for name in inputs:
        if name not in fixed:
            statements.append(f"{{ {name} }}.")
        elif fixed[name]:
            statements.append(f"{name}.")
    statements += [constraint.source for constraint in program.constraints]
    statements += [f":- {'not ' if is_true else ''}{name}." for name, is_true in goal.items()]
    return bool(_grounded(statements).solve().satisfiable)


def constraints_against(
    program: Program, inputs: Collection[str], fixed: Literals, goal: Literals
) -> list[Statement]:
    """Returns constraints that together rule out a goal which `can_meet` denies. None is spare.

    The list is empty if the goal is out of reach without any.
    """

    def is_met_under(constraints: list[Statement]) -> bool:
        return can_meet(replace(program, constraints=constraints), inputs, fixed, goal)

    if not program.constraints or not is_met_under([]):
        return []
    needed = program.constraints
    for constraint in program.constraints:
        others = [other for other in needed if other is not constraint]
        if not is_met_under(others):
            needed = others
    return needed


def _grounded(statements: Collection[str]) -> clingo.Control:
    control = quiet_control()
    control.add("\n".join(statements))
    control.ground()
    return control


def _derived_atoms(rules: Collection[str]) -> frozenset[str]:
    """Returns the atoms that some rules derive, even if one is another's classical negation."""
    grounder = quiet_control()
    solver = quiet_control()
    with solver.backend() as backend:
        grounder.register_observer(_RuleCopier(backend), replace=True)
        grounder.add("\n".join(rules))
        grounder.ground()
    with solver.solve(yield_=True) as models:
        model = next(iter(models))
        return frozenset(
            str(atom.symbol)
            for atom in grounder.symbolic_atoms
            if atom.literal and model.is_true(atom.literal)
        )


class _RuleCopier(clingo.Observer):
    """Copies the ground rules that have a head, which leaves out clingo's own constraints."""

    def __init__(self, backend: clingo.Backend) -> None:
        self._backend = backend

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        """Copies a plain rule. clingo calls this."""
        if head:
            self._backend.add_rule(head, body, choice)

    def weight_rule(
        self, choice: bool, head: Sequence[int], lower_bound: int, body: Sequence[tuple[int, int]]
    ) -> None:
        """Copies a rule whose body is a sum. clingo calls this."""
        self._backend.add_weight_rule(head, lower_bound, body, choice)
