"""Finds the `because` of a finding: rules that cause it, of which none can be spared.

That is a minimal unsatisfiable subset. One SAT call, with a selector for each rule, gives a core of
a few rules. A solver that has only those then drops what it can, which is far quicker than asking
about the whole rule set again.
"""

from functools import partial

from contrastive.checks.probe import Probe
from contrastive.logic.explanation import cnf_formula
from contrastive.logic.formula import Formula, all_of
from contrastive.rulesets.arithmetic.refining import with_arithmetic
from contrastive.rulesets.lint.constraints import Candidate
from contrastive.rulesets.lint.solvers import CheckedSolver, RuleClauses


class Causes:
    """Finds the causes of the findings of one rulebook."""

    def __init__(self, clauses: RuleClauses) -> None:
        self._clauses = clauses
        self._book = clauses.book
        positions = range(len(self._book.rules))
        self._selectors = list(map(clauses.selector, positions))
        switched = [clause for position in positions for clause in clauses.switched(position)]
        self._solver = CheckedSolver(self._book, [*clauses.background, *switched])
        self._laws = all_of(self._book.laws())
        self._axis_atoms = self._book.atoms()[len(self._book.flags) :]

    def of(self, finding: Candidate) -> list[int]:
        """Returns the positions of the rules that cause a finding, as two solvers confirm."""
        core = self._core(finding)
        formulas = self._book.formulas(self._book.rules[position] for position in core)
        goal = self._goal_formula(finding)
        atoms = dict.fromkeys([*all_of([goal, *formulas]).atoms(), *self._axis_atoms])
        probe = Probe(list(atoms), self._laws, partial(with_arithmetic, book=self._book))
        needed = probe.clash(goal, formulas) or []
        cause = [core[index] for index in needed]
        self._solver.confirm_refuted((*finding.goal, *map(self._clauses.selector, cause)))
        return cause

    def _core(self, finding: Candidate) -> list[int]:
        """Returns the positions of the rules that one refutation of the finding's goal uses."""
        selectors = list(self._selectors)
        if finding.position is not None:
            del selectors[finding.position]
        self._solver.search.solve([*finding.goal, *selectors])
        first_selector = self._clauses.selector(0)
        core = self._solver.search.get_core() or ()
        return sorted(wire - first_selector for wire in core if wire >= first_selector)

    def _goal_formula(self, finding: Candidate) -> Formula:
        """Returns what the finding says is impossible."""
        if finding.position is not None:
            return ~self._book.formulas([self._book.rules[finding.position]])[0]
        return cnf_formula((self._clauses.circuit.literal(wire),) for wire in finding.goal)
