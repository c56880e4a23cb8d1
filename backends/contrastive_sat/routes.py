"""Picks the search for a task.

If the *instance*, the case that is asked about, is a *term*, a conjunction of literals, a direct
search may apply. Otherwise it is one of the two general ones, `counterfactual` if the second case
must be found, and else `bounded`.
"""

from collections.abc import Iterator

from contrastive import Event, Kind, Task
from contrastive_sat import bounded, conflicts, counterfactual, first_answers, flips, implicants
from contrastive_sat.terms import given_term

_FEW_ATOMS = 64
"""Up to here, the general search is quick to give an answer of its own."""


def search(task: Task) -> Iterator[Event]:
    """Yields the events of the search that suits the task."""
    if task.sides[-1].lower is None:  # A counterfactual is to be found.
        term = given_term(task)
        if term and flips.applies(task, term):
            yield from flips.search(task, term)
            return
        if term and len(task.atoms) > _FEW_ATOMS:
            if (clauses := implicants.clauses_to_hit(task, term)) is not None:
                yield from implicants.search(task, term, clauses)
                return
            yield from first_answers.search(task, term)
        yield from counterfactual.Search(task).run()
        return
    if task.problem.kind is Kind.SEPARATOR and len(task.atoms) > task.options["tables"]:
        term = given_term(task)
        if term and (rules := conflicts.rule_clauses(task, term)) is not None:
            yield from conflicts.search(task, term, rules)
            return
    yield from bounded.search(task)
