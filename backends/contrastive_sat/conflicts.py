"""The `separator` of a term from rules: the fewest of its choices that break the rules.

Idea. A model of the rules drops some of the choices, and a conflict must have one of those. So a
smallest conflict is a smallest hitting set of such corrections, which are found as they are
needed (Ignatiev, Previti, Liffiton and Marques-Silva, CP 2015).

Bound. The smallest hitting set of the known corrections. The first that is a conflict is optimal.

Wider clauses are no help: each clause that the term entails has one of its literals.
"""

from collections.abc import Iterator
from itertools import count

from pysat.solvers import Solver

from contrastive import TRUE, Event, Found, LowerBound, Optimal, Task, Unsolvable, satisfy
from contrastive_sat.stages import StagedMaxSat
from contrastive_sat.terms import Term, refuted


def rules(task: Task, term: Term) -> list[list[int]] | None:
    """The foil and the background as clauses, if this search applies."""
    problem, circuit = task.problem, term.circuit
    if task.background != TRUE:
        # A background could entail more literals, or make two conflicts mean the same.
        fixed = set(map(abs, term.literals))
        if task.all_optima or not all(abs(each) in fixed for each in term.vocabulary if each):
            return None
    clauses = circuit.as_clauses(task.background & problem.foil)
    if task.background != TRUE and satisfy(problem, problem.fact) is None:
        return None
    return [*clauses, *circuit.clauses()]


def search(task: Task, term: Term, clauses: list[list[int]]) -> Iterator[Event]:
    with Solver(task.options["solver"], bootstrap_with=clauses) as solver:
        yield from _Search(task, term, solver).run()


class _Search:
    def __init__(self, task: Task, term: Term, solver: Solver) -> None:
        self.task, self.term, self.solver, self.choices = task, term, solver, term.usable
        self.switches = count(term.circuit.size + 1)
        self.hitting = StagedMaxSat([], 0, task.options["solver"])
        self.members: dict[int, int] = {}
        """For each choice of a known correction, its variable in `hitting`."""

    def run(self) -> Iterator[Event]:
        term = self.term
        if (best := refuted(self.solver, self.choices)) is None:
            yield Unsolvable(assignment=term.circuit.assignment(self.solver.get_model()))
            return
        yield Found(term.explanation(best))
        while len(picked := self._pick() or []) < len(best):
            yield LowerBound(len(picked))
            if len(conflict := self._completed(picked)) < len(best):
                yield Found(term.explanation(best := conflict))
        yield Optimal(term.explanation(best))
        if self.task.all_optima and best:
            yield from self._further(best)

    def _further(self, first: list[int]) -> Iterator[Event]:
        self.hitting.add([-self._member(choice) for choice in first])
        while (picked := self._pick()) is not None and len(picked) == len(first):
            if self.solver.solve(picked):
                self._completed(picked)
            else:
                yield Optimal(self.term.explanation(picked))
                self.hitting.add([-self._member(choice) for choice in picked])

    def _pick(self) -> list[int] | None:
        if not self.members:
            return []
        if (model := self.hitting.solve()) is None:
            return None
        true = set(model)
        return [choice for choice, variable in self.members.items() if variable in true]

    def _member(self, choice: int) -> int:
        if choice not in self.members:
            self.members[choice] = variable = len(self.members) + 1
            self.hitting.add([-variable, variable])  # A solution names only variables of clauses.
            self.hitting.charge(variable, 1)
        return self.members[choice]

    def _completed(self, picked: list[int]) -> list[int]:
        """A conflict among `picked` and as many disjoint corrections as it takes."""
        while True:
            self.solver.set_phases(self.choices)
            if (conflict := refuted(self.solver, picked)) is not None:
                return conflict
            correction = self._correction()
            self.hitting.add(list(map(self._member, correction)))
            picked = picked + correction

    def _correction(self) -> list[int]:
        """A minimal one among the choices that the last model drops."""
        solver = self.solver
        while True:
            true = set(solver.get_model())
            kept = [choice for choice in self.choices if choice in true]
            dropped = [choice for choice in self.choices if choice not in true]
            solver.add_clause([-(switch := next(self.switches)), *dropped])
            solver.set_phases(dropped)
            can_keep_more = solver.solve([*kept, switch])
            if not can_keep_more:
                solver.add_clause([-switch])
                return dropped
