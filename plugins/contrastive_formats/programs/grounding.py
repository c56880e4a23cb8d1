"""Grounds a logic program with clingo, which turns its rules into rules without variables.

The *inputs* are the facts of the case and the `#external` atoms. All of them are left open while
grounding, so the ground rules are right for every subset of them.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, NamedTuple

import clingo

from contrastive import InputError
from contrastive_formats.programs.syntax import (
    RESERVED,
    Program,
    atoms_of_facts,
    clingo_errors,
)
from contrastive_formats.programs.worker import in_worker

MAX_RULES = 500_000
"""The most ground rules and inputs that a program may have."""
_VIOLATION = f"{RESERVED}violation"
"""With the argument n, it holds if constraint n is broken. Ground rules do not tell their line."""


class Body(NamedTuple):
    """The body of a ground rule. It holds if the weights of its true literals reach the bound."""

    literals: Sequence[int]
    bound: int
    weights: Sequence[int] | None = None
    """None if all are 1, which saves much memory."""


@dataclass
class GroundProgram:
    """A program without variables. Atoms are numbers, and `not a` is the negative of a's."""

    inputs: dict[str, bool] = field(default_factory=dict)
    """For each input, whether the case has it."""
    case_facts: list[str] = field(default_factory=list)
    """The inputs that are written as facts."""
    bodies: dict[int, list[Body]] = field(default_factory=dict)
    """For each atom, the bodies of the rules that derive it."""
    violations: dict[int, list[Body]] = field(default_factory=dict)
    """By its position in the program, the bodies that break a constraint."""
    contradictions: list[Body] = field(default_factory=list)
    """The bodies of clingo's own constraints, that an atom excludes its classical negation."""
    guessed: list[int] = field(default_factory=list)
    """The heads of the disjunctions that clingo writes for a recursion that is not monotone."""
    names: dict[int, str] = field(default_factory=dict)
    """The text of each atom, such as `edge(1,2)`. clingo's auxiliary atoms have none."""
    predicates: set[str] = field(default_factory=set)
    """All predicates that the program mentions, such as `edge/2`."""


def ground(program: Program) -> GroundProgram:
    """Returns the ground program. Raises InputError if it is over a limit."""
    return in_worker(program.path, partial(_ground, program, MAX_RULES))


def _ground(program: Program, max_rules: int) -> GroundProgram:
    """Returns the ground program. This is what runs in the worker."""
    # Each file was checked alone, and two of them may define the same constant.
    _Collector(program, max_rules).ground(program.constants)
    case_facts = list(atoms_of_facts(program.case_facts, program.constants))
    present_facts = [name for name in case_facts if name not in program.absent_facts]
    externals = _external_atoms(program, present_facts, max_rules)
    inputs = dict.fromkeys(case_facts, True)
    for name, is_true in externals.items():
        inputs.setdefault(name, is_true)
    statements = [*program.knowledge(), *(f"#external {name}." for name in inputs)]
    for position, constraint in enumerate(program.constraints):
        statements.append(f"{_VIOLATION}({position}) :- {constraint.violation}.")
    collector = _Collector(program, max_rules)
    collector.ground(statements)
    collector.result.inputs = inputs
    collector.result.case_facts = case_facts
    return collector.result


def _external_atoms(program: Program, facts: list[str], max_rules: int) -> dict[str, bool]:
    """Returns the atoms that are external given these facts, each with its default value."""
    context = program.constants
    if program.externals_need_rules:
        context = [*program.knowledge(), *(f"{name}." for name in facts)]
    collector = _Collector(program, max_rules)
    collector.ground([*context, *program.externals])
    names = collector.result.names
    if collector.ambiguous_externals:
        name = names[min(collector.ambiguous_externals)]
        raise InputError(
            f"{program.path}: {name} is declared #external both with and without [true]; keep one"
        )
    defaults = {}
    for number, is_true in sorted(collector.externals.items()):
        bodies = collector.result.bodies.get(number, [])
        # clingo ignores the default of an atom whose rules grounding has not decided.
        is_left_to_rules = bool(bodies) and all(body.literals for body in bodies)
        defaults[names[number]] = is_true and not is_left_to_rules
    return defaults


class _Collector(clingo.Observer):
    """Collects the ground rules that clingo reports."""

    def __init__(self, program: Program, max_rules: int) -> None:
        self.result = GroundProgram()
        self.externals: dict[int, bool] = {}
        """The `#external` atoms, each with its default value."""
        self.ambiguous_externals: set[int] = set()
        """Those that are declared both with and without `[true]`."""
        self._program = program
        self._max_rules = max_rules
        self._rule_count = 0

    def ground(self, statements: Iterable[str]) -> None:
        """Grounds these statements into `result`."""
        with clingo_errors(self._program.path) as logger:
            control = clingo.Control(["--warn=none"], logger=logger)
            control.register_observer(self, replace=True)
            control.add("\n".join(statements))
            control.ground()
        result = self.result
        for name, arity, is_positive in control.symbolic_atoms.signatures:
            symbolic_atoms = control.symbolic_atoms.by_signature(name, arity, is_positive)
            if name == _VIOLATION:
                for violation in symbolic_atoms:
                    position = violation.symbol.arguments[0].number
                    result.violations[position] = result.bodies.pop(violation.literal, [])
                continue
            result.predicates.add(f"{'' if is_positive else '-'}{name}/{arity}")
            for symbolic_atom in symbolic_atoms:
                result.names[symbolic_atom.literal] = str(symbolic_atom.symbol)
        result.names.pop(0, None)  # The literal of every atom that grounding found to be false.

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        """Collects a plain ground rule. clingo calls this."""
        self._add_rule(choice, head, Body(tuple(body), len(body)))

    def weight_rule(
        self, choice: bool, head: Sequence[int], lower_bound: int, body: Sequence[tuple[int, int]]
    ) -> None:
        """Collects a ground rule whose body is a sum. clingo calls this."""
        literals = [literal for literal, _ in body]
        weights = [weight for _, weight in body]
        self._add_rule(choice, head, Body(literals, lower_bound, weights))

    def _add_rule(self, is_choice: bool, head: Sequence[int], body: Body) -> None:
        self._count_rule()
        if is_choice or len(head) > 1:
            self.result.guessed += head
        if not head:
            self.result.contradictions.append(body)
        for number in head:
            self.result.bodies.setdefault(number, []).append(body)

    def external(self, atom: int, value: Any) -> None:
        """Collects an `#external` atom with its default value. clingo calls this."""
        self._count_rule()
        if value is clingo.TruthValue.Release:  # A released atom is false for good.
            return
        is_true = value is clingo.TruthValue.True_
        if self.externals.setdefault(atom, is_true) != is_true:
            self.ambiguous_externals.add(atom)

    def _count_rule(self) -> None:
        """Raises InputError if there are too many rules."""
        self._rule_count += 1
        if self._rule_count <= self._max_rules:
            return
        cause = f"its grounding has over {self._max_rules:,} rules"
        if self._program.case_facts:
            cause += ", when any fact of the case may be absent; keep fixed facts in the program"
        raise InputError(f"{self._program.path}: {cause}")
