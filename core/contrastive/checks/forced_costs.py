"""Listed costs that an explanation does not state, because a rule forces their literal to change.

A backend adds up the literals of θ′. The *forced_costs* are the listed costs of literals that the instance
contradicts. They are paid for each such literal of the would-be case, stated or not; where the
rules leave a choice, for the cheapest case.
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
    def __init__(self, verifier: Verifier) -> None:
        self._verifier, self._problem = verifier, verifier.problem

    @cached_property
    def prices(self) -> dict[Literal, int]:
        problem, oracle = self._problem, self._verifier.oracle
        if problem.costs is None or problem.is_opaque or self._verifier.sides[-1].lower is not None:
            return {}
        instance, atoms = problem.instance or TRUE, set(problem.atoms)
        return {
            literal: price
            for literal, price in problem.costs.listed.items()
            if price
            and literal.atom in atoms
            and oracle.counterexample(instance, ~cnf_formula([(literal,)])) is None
        }

    def unstated(self, explanation: Explanation) -> int:
        """What a valid explanation pays beyond the literals of θ′."""
        stated = {literal for clause in explanation.theta_prime for literal in clause}
        unpaid = {each: price for each, price in self.prices.items() if each not in stated}
        if not unpaid:
            return 0
        case = cnf_formula(explanation.side(1)) & self._verifier.sides[-1].possible
        staying = cnf_formula((Literal(name, not sign),) for name, sign in unpaid)
        if self._verifier.oracle.model(case & staying) is not None:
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
        """Solve a wider task, in which θ′ must say of each toll whether it is paid.

        That adds one literal for each to every explanation, so their order stays as it is.
        """
        wider, own = self._stated_in(task), {name for pair in self._atoms for name in pair}
        if reason := why_unfit(backend, wider.problem, task.all_optima):
            raise InputError(
                f"the rules force changes that have a cost, and for that, backend "
                f"{backend.name!r} {reason}"
            )
        added = task.criteria.of_totals(len(self.prices), 0)[0]
        for event in backend.solve(wider):
            if isinstance(event, Found | Optimal):
                parts = event.explanation.parts.values()
                kept = ([c for c in cnf if own.isdisjoint(x for x, _ in c)] for cnf in parts)
                yield type(event)(Explanation(*kept))
            else:
                yield LowerBound(event.size - added) if isinstance(event, LowerBound) else event

    def _stated_in(self, task: Task) -> Task:
        problem, (actual, would_be) = task.problem, task.sides
        assert problem.costs
        costs = {literal: problem.costs.of(literal) for literal in task.vocabulary}
        choices, rules = [would_be.upper], [would_be.possible]
        for (literal, price), (paid, spared) in zip(self.prices.items(), self._atoms, strict=True):
            costs |= {Literal(paid): price, Literal(spared): 0}
            choices.append(atom(paid) | atom(spared))
            rules.append(implies(atom(spared), ~cnf_formula([(literal,)])))
        free = dict.fromkeys(self.prices, 0)
        wider = replace(problem, vocabulary=Vocabulary(costs), costs=LiteralCosts(costs | free))
        side = Side(None, all_of(choices), all_of(rules))
        return replace(task, problem=wider, sides=(actual, side))

    @cached_property
    def _atoms(self) -> list[tuple[str, str]]:
        prefix = "toll"
        while any(name.startswith(prefix) for name in self._problem.atoms):
            prefix += "_"
        return [(f"{prefix}{n}_paid", f"{prefix}{n}_spared") for n in range(len(self.prices))]
