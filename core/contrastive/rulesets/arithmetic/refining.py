"""Makes a SAT solver exact for a rulebook with sums.

To a SAT solver, `debt <= 100`, `income > 50` and `debt - 3 * income > 0` are unrelated atoms. So
its refutations are sound, but one of its models may be true of no numbers. Here each model goes to
the arithmetic solver, and each conflict comes back as a clause, until a model is real.

Most atoms do not matter to a question, and random values for them would cause endless conflicts.
So the SAT solver starts from a *guess*, the truths of some real numbers. Only the atoms in which
its models depart from the guess are *binding*, and numbers that meet those give the next guess.
"""

from collections.abc import Mapping, Sequence
from typing import Any, TypeVar, cast

from contrastive.errors import BackendError
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Assignment
from contrastive.rules import Rulebook
from contrastive.variables.quotients import plain_number

Solver = TypeVar("Solver")


def with_arithmetic(solver: Solver, book: Rulebook, atoms: Sequence[str] | None = None) -> Solver:
    """Returns a PySAT solver whose models all have real values. Without sums, it is the same one.

    `atoms` names the solver's variables 1, 2 and so on. By default they are the book's atoms.
    """
    if not book.sums:
        return solver
    return cast(Solver, _RefiningSolver(solver, book, book.atoms() if atoms is None else atoms))


def real_values(
    book: Rulebook, case_atoms: Assignment, near: Mapping[str, Any]
) -> dict[str, float]:
    """Returns values for the numbers in sums that make just these atoms true, close to `near`.

    Raises BackendError if there are none. The models of `with_arithmetic` always have some.
    """
    from contrastive.rulesets.arithmetic.solver import Arithmetic, Conflict

    arithmetic = Arithmetic(book)
    solution = arithmetic.solve(arithmetic.literals(case_atoms), near)
    if isinstance(solution, Conflict):
        comparisons = ", ".join(map(str, solution.literals))
        raise BackendError(f"gives a case that no numbers can have: {comparisons}")
    return {
        name: book.variable(name).value_at(plain_number(value)) for name, value in solution.items()
    }


class _RefiningSolver:
    """Stands in for a PySAT solver, to which it passes on every call but `solve`."""

    def __init__(self, solver: Any, book: Rulebook, atoms: Sequence[str]) -> None:
        from contrastive.rulesets.arithmetic.solver import Arithmetic

        self._solver = solver
        self._arithmetic = Arithmetic(book)
        known = set(self._arithmetic.atoms())
        self._numbers = {name: number for number, name in enumerate(atoms, 1) if name in known}
        self._guess: dict[str, bool] = {}
        """The truth of each atom for the last numbers that were found."""
        self.lemmas: list[tuple[Literal, ...]] = []
        """The clauses that were learnt from conflicts."""

    def __getattr__(self, name: str) -> Any:
        return getattr(self._solver, name)

    def __enter__(self) -> "_RefiningSolver":
        return self

    def __exit__(self, *_: object) -> None:
        self._solver.delete()

    def solve(self, assumptions: Sequence[int] = ()) -> bool:
        """Returns whether there is a model with these literals that some numbers make true."""
        binding: set[str] = set()
        while self._solve_near_guess(assumptions):
            truths = self._truths(self._solver.get_model())
            departures = {name for name in truths if truths[name] is not self._guess.get(name)}
            if not departures:
                return True
            # A solver may ignore its phases. Checking the whole model then ensures progress.
            is_whole = departures <= binding
            binding |= departures
            conflict = self._arithmetic.conflict(truths.items(), None if is_whole else binding)
            if conflict is not None:
                self._learn(conflict.literals)
            elif is_whole:
                self._guess = truths
                return True
            else:
                self._guess = truths | self._arithmetic.truths_in_solution()
        return False

    def _solve_near_guess(self, assumptions: Sequence[int]) -> bool:
        """Returns whether the clauses have a model, and tries the truths of the guess first."""
        guessed = (name for name in self._numbers if name in self._guess)
        self._solver.set_phases([self._wire(name, self._guess[name]) for name in guessed])
        return bool(self._solver.solve(assumptions))

    def _learn(self, conflict: list[Literal]) -> None:
        """Adds the clause that one of a conflict's literals is false."""
        lemma = tuple(Literal(name, not is_true) for name, is_true in conflict)
        self.lemmas.append(lemma)
        self._solver.add_clause([self._wire(*literal) for literal in lemma])

    def _truths(self, model: list[int]) -> dict[str, bool]:
        """Returns what a model says about numbers. It ends at the last variable of any clause."""
        numbers = self._numbers.items()
        return {name: model[number - 1] > 0 for name, number in numbers if number <= len(model)}

    def _wire(self, name: str, is_true: bool) -> int:
        """Returns the solver's literal that an atom has a truth value."""
        return self._numbers[name] if is_true else -self._numbers[name]
