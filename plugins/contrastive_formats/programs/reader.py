"""Reads a stratified logic program as rules over its `#external` atoms, which are the inputs.

Each derived atom gets a formula over the inputs, after the atoms that it depends on. A positive
loop of n atoms is unrolled n times, which reaches its least fixed point.
"""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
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
from contrastive.rules import Rulebook, counted_formula
from contrastive.variables import unquoted
from contrastive_formats.programs.grounding import Body, GroundProgram, ground
from contrastive_formats.programs.source import check_source

MAX_STEPS = 2_000_000
"""The limit on a loop's atoms times its rules, and on a sum's terms times its totals."""


def read_program(path: Path, output: object = None) -> Formula:
    """Returns the formula that the program has an answer set, and that `output` is in it."""
    book = read_program_rules(path, output)
    return file_formula(all_of(book.formulas(book.rules)), path, book.flags)


def read_program_rules(path: Path, output: object = None) -> Rulebook:
    """Returns the program as a rulebook, with a Boolean variable for each `#external` atom.

    Each constraint is a rule. If `output` names an atom, a further rule says that it is derived.
    """
    program = ground(path)
    inputs = sorted(program.externals.keys() - program.bodies.keys())
    if not inputs:
        raise InputError(f"{path} has no #external atom, so there is nothing to ask about")
    if output is None and not program.constraints:
        raise InputError(f"{path} has no constraint; name an atom, as in FILE:output='reach(3)'")
    book = Rulebook(path)
    for number in inputs:
        book.flag(program.names[number])
        if program.externals[number]:
            book.on_by_default.add(program.names[number])
    circuit = _Circuit(program, inputs)
    if output is not None:
        name = _atom_name(path, unquoted(str(output)))
        book.add(circuit.derivation(name), None, f"{name} must be derived", "output")
    for constraint in program.constraints:
        violation = circuit.any_holds(constraint.bodies)
        if violation is not FALSE:
            name = "" if constraint.line else "classical negation"
            book.add(~violation, constraint.line, constraint.text, name)
    return book


def _atom_name(path: Path, text: str) -> str:
    """Returns an atom as clingo prints it. Text that is no term is returned as it is."""
    with suppress(InputError, RuntimeError, UnicodeError):
        check_source(path, text)
        return str(clingo.parse_term(text, logger=lambda *_: None))
    return text


class _Circuit:
    """The atoms of a stratified program as formulas over its inputs, each built when needed."""

    def __init__(self, program: GroundProgram, inputs: Iterable[int]) -> None:
        self._program = program
        self._formulas = {number: atom(program.names[number]) for number in inputs}
        self._dependencies = {head: _atoms_in(bodies) for head, bodies in program.bodies.items()}
        self._refuse_cycles_through_negation()

    def derivation(self, name: str) -> Formula:
        """Returns the formula that the atom of this name is in the answer set."""
        program = self._program
        numbers = {atom_name: number for number, atom_name in program.names.items()}
        if name in program.underivable:
            return FALSE
        if name not in numbers:
            raise InputError(f"{program.path}: {unknown('atom', name, numbers)}")
        self._build([numbers[name]])
        return self._formulas.get(numbers[name], FALSE)

    def any_holds(self, bodies: list[Body]) -> Formula:
        """Returns the formula that one of these bodies holds."""
        self._build(_atoms_in(bodies))
        return self._disjunction(bodies)

    def _refuse_cycles_through_negation(self) -> None:
        """Raises InputError unless the program is stratified."""
        program = self._program
        for loop in _loops(self._dependencies, self._dependencies):
            bodies = [body for head in loop for body in program.bodies[head]]
            negated = {-literal for body in bodies for literal in body.literals}
            if not negated.isdisjoint(loop):
                names = [program.names[head] for head in loop if head in program.names]
                name = names[0] if names else "an atom"
                place = program.place_of(loop)
                raise InputError(f"{place}: {name} depends on itself through negation")

    def _build(self, atoms: Iterable[int]) -> None:
        """Gives a formula to these atoms, and to all that they depend on."""
        bodies = self._program.bodies
        for loop in list(_loops(self._dependencies, atoms)):
            if len(loop) * sum(len(bodies[head]) for head in loop) > MAX_STEPS:
                raise InputError(
                    f"{self._program.path}: a loop of {len(loop):,} atoms is too large to unroll"
                )
            for _ in loop:  # Each round derives another atom, until none is left.
                for head in loop:
                    self._formulas[head] = self._disjunction(bodies[head])
            for head in loop:
                del self._dependencies[head]  # Later searches need not enter it.

    def _disjunction(self, bodies: list[Body]) -> Formula:
        """Returns the formula that one of the bodies holds, by the atoms' formulas so far."""
        try:
            formulas = [self._holds(body) for body in bodies]
        except InputError as error:
            raise InputError(f"{self._program.path}: {error}") from None
        possible = [formula for formula in formulas if formula is not FALSE]
        return any_of(possible) if possible else FALSE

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
