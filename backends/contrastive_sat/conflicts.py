"""The `separator` of a term from rules: the fewest of its literals that contradict the rules.

The *fact* is what is the case, and the *foil* the alternative that is asked about. A `separator` is
a smallest formula that follows from the fact and contradicts the foil. Here the fact is a *term*, a
conjunction of literals, and the foil is the rules. The *background* is a formula that holds in
every case.

Idea. Call the term's literals *choices*, and a set of them that contradicts the rules a *conflict*
(an unsatisfiable subset). The choices that a model of the rules drops are a correction set, and
every conflict has one of them. So a smallest conflict is a smallest hitting set of the correction
sets, which are found as they are needed (Ignatiev, Previti, Liffiton and Marques-Silva, CP 2015).

Bound. The smallest hitting set of the known correction sets. It is sound because every conflict
hits them all, so the first such set that is a conflict is optimal.

Wider clauses are no help: each clause that the term entails has one of its literals.
"""

from collections.abc import Iterator
from itertools import count

from pysat.solvers import Solver

from contrastive import TRUE, Event, Found, LowerBound, Optimal, Task, Unsolvable, satisfy
from contrastive_sat.stages import StagedMaxSat
from contrastive_sat.terms import Term, unsat_core


def rule_clauses(task: Task, term: Term) -> list[list[int]] | None:
    """Returns the foil and the background as clauses, or None if this search does not apply."""
    if task.background != TRUE:
        # A background could entail more literals, or make two conflicts mean the same.
        fixed_atoms = set(map(abs, term.literals))
        has_open_atoms = any(
            abs(literal) not in fixed_atoms for literal in term.vocabulary if literal
        )
        if task.all_optima or has_open_atoms:
            return None
    clauses = term.circuit.as_clauses(task.background & task.problem.foil)
    if task.background != TRUE and satisfy(task.problem, task.problem.fact) is None:
        return None
    return [*clauses, *term.circuit.clauses()]


def search(task: Task, term: Term, clauses: list[list[int]]) -> Iterator[Event]:
    """Yields ever smaller conflicts between `term` and `clauses`, with bounds, then the optimum."""
    with Solver(task.options["solver"], bootstrap_with=clauses) as solver:
        yield from _Search(task, term, solver).run()


class _Search:
    """The implicit hitting set loop. `solver` has the rules, `hitting` the correction sets."""

    def __init__(self, task: Task, term: Term, solver: Solver) -> None:
        self.task, self.term, self.solver = task, term, solver
        self.choices = term.usable
        self.switches = count(term.circuit.size + 1)
        self.hitting = StagedMaxSat([], 0, task.options["solver"])
        self.variables: dict[int, int] = {}
        """For each choice of a known correction, its variable in `hitting`."""

    def run(self) -> Iterator[Event]:
        """Yields the events of the search."""
        if (best := unsat_core(self.solver, self.choices)) is None:
            yield Unsolvable(assignment=self.term.circuit.assignment(self.solver.get_model()))
            return
        yield Found(self.term.explanation(best))
        picked: list[int] = []
        while len(picked) < len(best):
            yield LowerBound(len(picked))
            conflict = self._extend_to_conflict(picked)
            if len(conflict) < len(best):
                best = conflict
                yield Found(self.term.explanation(best))
            picked = self._smallest_hitting_set() or []
        yield Optimal(self.term.explanation(best))
        if self.task.all_optima and best:
            yield from self._further_optima(best)

    def _further_optima(self, first: list[int]) -> Iterator[Event]:
        """Yields every other conflict that is as small as `first`."""
        self.hitting.add([-self._variable(choice) for choice in first])
        while (picked := self._smallest_hitting_set()) is not None and len(picked) == len(first):
            if self.solver.solve(picked):
                self._extend_to_conflict(picked)
            else:
                yield Optimal(self.term.explanation(picked))
                self.hitting.add([-self._variable(choice) for choice in picked])

    def _smallest_hitting_set(self) -> list[int] | None:
        """Returns the fewest choices that hit all known correction sets, or None if none do."""
        if not self.variables:
            return []
        if (model := self.hitting.solve()) is None:
            return None
        true = set(model)
        return [choice for choice, variable in self.variables.items() if variable in true]

    def _variable(self, choice: int) -> int:
        """Returns the variable of a choice in `hitting`, where taking the choice costs 1."""
        if choice not in self.variables:
            self.variables[choice] = variable = len(self.variables) + 1
            self.hitting.add([-variable, variable])  # A solution names only variables of clauses.
            self.hitting.charge(variable, 1)
        return self.variables[choice]

    def _extend_to_conflict(self, picked: list[int]) -> list[int]:
        """Returns a conflict among `picked` and as many disjoint correction sets as it takes."""
        while True:
            self.solver.set_phases(self.choices)
            if (conflict := unsat_core(self.solver, picked)) is not None:
                return conflict
            correction = self._minimal_correction()
            self.hitting.add(list(map(self._variable, correction)))
            picked = picked + correction

    def _minimal_correction(self) -> list[int]:
        """Returns a minimal correction set among the choices that the solver's last model drops."""
        solver = self.solver
        while True:
            true = set(solver.get_model())
            kept = [choice for choice in self.choices if choice in true]
            dropped = [choice for choice in self.choices if choice not in true]
            switch = next(self.switches)
            solver.add_clause([-switch, *dropped])
            solver.set_phases(dropped)
            if not solver.solve([*kept, switch]):  # No dropped choice can be kept as well.
                solver.add_clause([-switch])
                return dropped
