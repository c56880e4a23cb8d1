"""Which search takes a task: a direct one if the given case is a term, or else a general one."""

from collections.abc import Iterator

from contrastive import Event, Kind, Task
from contrastive_sat import bounded, conflicts, counterfactual, first_answers, flips, implicants
from contrastive_sat.terms import given_term

_FEW_ATOMS = 64
"""Up to here, the general search is quick to give an answer of its own."""


def search(task: Task) -> Iterator[Event]:
    has_would_be_case = task.sides[-1].lower is None
    is_large = len(task.atoms) > _FEW_ATOMS
    if has_would_be_case and (term := given_term(task)):
        if flips.applies(task, term):
            yield from flips.search(task, term)
            return
        if is_large and (clauses := implicants.clauses_to_hit(task, term)) is not None:
            yield from implicants.search(task, term, clauses)
            return
        if is_large:
            yield from first_answers.search(task, term)
    elif task.problem.kind is Kind.SEPARATOR and len(task.atoms) > task.options["tables"]:
        term = given_term(task)
        if term and (rules := conflicts.rules(task, term)) is not None:
            yield from conflicts.search(task, term, rules)
            return
    yield from counterfactual.Search(task).run() if has_would_be_case else bounded.search(task)
