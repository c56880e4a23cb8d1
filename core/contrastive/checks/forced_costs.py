"""Adds the costs of changes that an explanation does not state, but that a rule forces.

θ′ is the part of an explanation that describes the changed case, and a backend adds up the costs of
its literals. But if θ′ states `a`, and a rule says `a -> b`, then the cost that the user listed for
a change to `b` is due too. Where the rules leave a choice, the cheapest case counts.

The *instance* is the unchanged case. A *backend* is a solver that searches for the smallest
explanation.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

from contrastive.checks.verifier import Verifier
from contrastive.errors import InputError
from contrastive.extension.backend import Backend, Event, Found, LowerBound, Optimal, why_unfit
from contrastive.ir.costs import LiteralCosts
from contrastive.ir.problem import Vocabulary
from contrastive.ir.task import Side, Task
from contrastive.logic.circuit import Circuit
from contrastive.logic.explanation import Explanation, Literal, cnf_formula
from contrastive.logic.formula import TRUE, all_of, atom, implies


class ForcedCosts:
    """Computes the forced costs for one problem, and searches with them taken into account."""

    def __init__(self, verifier: Verifier) -> None:
        self._verifier, self._problem = verifier, verifier.problem

    @cached_property
    def prices(self) -> dict[Literal, int]:
        """The listed cost of each literal that the instance contradicts."""
        problem = self._problem
        seeks_changed_case = self._verifier.sides[-1].lower is None
        if problem.costs is None or problem.is_opaque or not seeks_changed_case:
            return {}
        atoms = set(problem.atoms)
        return {
            literal: price
            for literal, price in problem.costs.listed.items()
            if price and literal.atom in atoms and self._is_change(literal)
        }

    def _is_change(self, literal: Literal) -> bool:
        """Returns whether the instance, the case that is asked about, rules the literal out."""
        instance = self._problem.instance or TRUE
        return self._verifier.oracle.counterexample(instance, ~cnf_formula([(literal,)])) is None

    def unstated(self, explanation: Explanation) -> int:
        """Returns what a valid explanation pays beyond the literals of θ′."""
        stated = {literal for clause in explanation.theta_prime for literal in clause}
        unpaid = {literal: price for literal, price in self.prices.items() if literal not in stated}
        if not unpaid:
            return 0
        case = cnf_formula(explanation.side(1)) & self._verifier.sides[-1].possible
        unchanged = cnf_formula((Literal(name, not sign),) for name, sign in unpaid)
        if self._verifier.oracle.model(case & unchanged) is not None:
            return 0
        from pysat.examples.rc2 import RC2
        from pysat.formula import WCNF

        circuit, formula = Circuit(self._problem.atoms), WCNF()
        formula.extend([*circuit.as_clauses(self._problem.background & case), *circuit.clauses()])
        for literal, price in unpaid.items():
            formula.append([-circuit.number(literal)], weight=price)
        with RC2(formula) as solver:
            solver.compute()
            return int(solver.cost)

    def search(self, backend: Backend, task: Task) -> Iterator[Event]:
        """Yields the backend's events for the task, with the forced costs minimised too.

        It solves a wider task, in which θ′ says of each such cost whether it is paid. That adds
        the same number of literals to every explanation, so their order stays as it is.
        """
        wider = self._with_markers(task)
        if reason := why_unfit(backend, wider.problem, task.all_optima):
            raise InputError(
                f"the rules force changes that have a cost, and for that, backend "
                f"{backend.name!r} {reason}"
            )
        added_atoms = {name for pair in self._marker_atoms for name in pair}
        added_size = task.criteria.of_totals(len(self.prices), 0)[0]
        for event in backend.solve(wider):
            if isinstance(event, Found | Optimal):
                parts = (
                    [clause for clause in cnf if added_atoms.isdisjoint(name for name, _ in clause)]
                    for cnf in event.explanation.parts.values()
                )
                yield type(event)(Explanation(*parts))
            elif isinstance(event, LowerBound):
                yield LowerBound(event.size - added_size)
            else:
                yield event

    def _with_markers(self, task: Task) -> Task:
        """Returns the task in which θ′ must say, of each of `prices`, whether it is paid."""
        problem = task.problem
        actual, counterfactual = task.sides
        assert problem.costs
        costs = {literal: problem.costs.of(literal) for literal in task.vocabulary}
        choices, rules = [counterfactual.upper], [counterfactual.possible]
        for (literal, price), (paid, spared) in zip(
            self.prices.items(), self._marker_atoms, strict=True
        ):
            costs |= {Literal(paid): price, Literal(spared): 0}
            choices.append(atom(paid) | atom(spared))
            rules.append(implies(atom(spared), ~cnf_formula([(literal,)])))
        free = dict.fromkeys(self.prices, 0)
        wider = replace(problem, vocabulary=Vocabulary(costs), costs=LiteralCosts(costs | free))
        side = Side(None, all_of(choices), all_of(rules))
        return replace(task, problem=wider, sides=(actual, side))

    @cached_property
    def _marker_atoms(self) -> list[tuple[str, str]]:
        """Two new atoms for each of `prices`: that it is paid, and that it is spared."""
        prefix = "toll"
        while any(name.startswith(prefix) for name in self._problem.atoms):
            prefix += "_"
        return [
            (f"{prefix}{index}_paid", f"{prefix}{index}_spared")
            for index in range(len(self.prices))
        ]
