"""Repeats the review of the rules by other means, so that a missed finding shows too.

It shares no search with `constraints.py`. Each rule is one wire of a circuit that is made from its
formula, the solver is MiniSat, and each question is put as its definition has it.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from pysat.solvers import Minisat22

from contrastive.errors import BackendError
from contrastive.logic.circuit import Circuit
from contrastive.logic.formula import atom
from contrastive.rules import Rulebook
from contrastive.rulesets.arithmetic.refining import with_arithmetic
from contrastive.rulesets.lint.constraints import Candidate
from contrastive.rulesets.lint.findings import Kind

THIRD_SOLVER = "minisat"
"""The name in `checked_by` of the solver that cross-checks."""
_Subject = tuple[Kind, str | None, Any, int | None]
"""What a finding is about: its kind, variable and value, and the position of its rule."""


def crosscheck_constraints(book: Rulebook, proved: Mapping[Candidate, list[int] | None]) -> None:
    """Raises BackendError unless these are just the book's findings, each with a minimal cause."""
    repetition = _Repetition(book)
    goals = dict(repetition.findings())
    causes = {
        (finding.kind, finding.variable, finding.value, finding.position): cause
        for finding, cause in proved.items()
    }
    for subject in goals.keys() ^ causes.keys():
        verdict = "finds" if subject in goals else "does not find"
        raise BackendError(f"disagrees: {THIRD_SOLVER} {verdict} {_words(book, subject)}")
    for subject, cause in causes.items():
        if cause is not None and not repetition.is_minimal_cause(goals[subject], cause):
            raise BackendError(f"disagrees on the cause of {_words(book, subject)}")


def _words(book: Rulebook, subject: _Subject) -> str:
    """Returns a finding in a few words, for an error."""
    kind, variable, _, position = subject
    about = variable or (book.file if position is None else book.rules[position].place)
    return f"that {about} is {kind}"


class _Repetition:
    """The second review of one rulebook."""

    def __init__(self, book: Rulebook) -> None:
        self._book = book
        self._circuit = Circuit(book.atoms())
        self._rules = list(map(self._circuit.wire, book.formulas(book.rules)))
        self._laws = list(map(self._circuit.wire, book.laws()))
        self._any_case = self._solver([])

    def _solver(self, rules: Iterable[int]) -> Minisat22:
        """Returns a solver whose models are the cases that keep these rules."""
        units = [[wire] for wire in (*self._laws, *rules)]
        solver = Minisat22(bootstrap_with=[*self._circuit.clauses(), *units])
        return with_arithmetic(solver, self._book)

    def findings(self) -> Iterator[tuple[_Subject, list[int]]]:
        """Yields each finding, with the wires that cannot be true together."""
        book = self._book
        valid = self._solver(self._rules)
        if not valid.solve():
            yield (Kind.VOID, None, None, None), []
            return
        values = {(name, True): atom(name) for name in book.names if name in book.flags}
        for name, axis in book.axes.items():
            if not axis.variable.is_open:
                values |= {
                    (name, value): axis.cell(value) for value in axis.variable.categories or ()
                }
        seen_true: set[int] = set()
        for (name, value), formula in reversed(values.items()):
            wire = self._circuit.wire(formula)
            if wire in seen_true:
                continue
            if valid.solve([wire]):
                seen_true.update(valid.get_model())
            else:
                yield (Kind.DEAD, name, value, None), [wire]
        for name, (parent, is_mandatory) in book.features.items():
            if parent is not None and not is_mandatory and book.flags[name] in seen_true:
                goal = [book.flags[parent], -book.flags[name]]
                if not valid.solve(goal):
                    yield (Kind.FALSE_OPTIONAL, name, None, None), goal
        yield from self._redundant()

    def _redundant(self) -> Iterator[tuple[_Subject, list[int]]]:
        """Yields each rule that no case breaks alone."""
        rules = self._book.rules
        wires = dict(enumerate(self._rules))
        listed = {
            position: wires.pop(position)
            for position in range(len(rules))
            if not rules[position].is_structural
        }
        structure = self._solver(wires.values())
        for position, wire in listed.items():
            others = [listed[other] for other in listed if other != position]
            if not structure.solve([-wire, *others]):
                yield (Kind.REDUNDANT, None, None, position), [-wire]

    def is_minimal_cause(self, goal: list[int], cause: Sequence[int]) -> bool:
        """Returns whether these rules make the goal impossible, and need each other for that."""
        wires = [self._rules[position] for position in cause]
        if self._any_case.solve([*goal, *wires]):
            return False
        return all(
            self._any_case.solve([*goal, *wires[:spared], *wires[spared + 1 :]])
            for spared in range(len(wires))
        )
