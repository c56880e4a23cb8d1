"""`check`: the rules that a case breaks and its least repair, or what follows from some choices.

That a final decision gives an outcome is one more rule, which is worded apart.
"""

from collections.abc import Iterable
from copy import copy
from dataclasses import replace
from functools import partial

from contrastive.ir.result import Status
from contrastive.logic.formula import all_of
from contrastive.result import Result
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.answers import Check
from contrastive.rulesets.breaches import broken_by, clashing, completed, described
from contrastive.rulesets.cases import Case, true_atoms
from contrastive.rulesets.changes import Aim, Change, Changes
from contrastive.rulesets.outcomes import NoOutcome, decide, has_outcome
from contrastive.rulesets.reasons import fewest_against
from contrastive.rulesets.solving import Solving

_UNUSED_LIMITS = "limits bind only a repair, and these choices need none"
_UNMET_LIMITS = "the case is outside the limits, but they bind only a repair, and it needs none"


def check(book: Rulebook, case: Case, is_partial: bool, aim: Aim, solving: Solving) -> Check:
    """Whether the case is valid or can be completed and, if not, why not and how to repair it."""
    book, outcome_rules = _with_outcome_rules(book)
    chosen = values = case.values
    answer = Check(
        file=book.file,
        status=Status.UNKNOWN,
        notes=case.notes,
        layout=book.layout,
        case=chosen,
        limits=aim.limits,
        is_partial=is_partial,
        has_decisions=bool(outcome_rules),
    )
    conflict_results: list[Result] = []
    try:
        if is_partial or book.helpers:
            values, consequences = solving.call(partial(completed, book, chosen, is_partial))
            if consequences is not None:
                answer = replace(answer, **consequences._asdict())
        changes = Changes(book, values, chosen, aim)
        true = true_atoms(book, values)
        false_rules = broken_by(book, true)
        if not false_rules:
            notes = [*case.notes, *_notes_on_limits(changes, aim, is_partial)]
            return replace(answer, valid=True, status=Status.OPTIMAL, notes=notes)
        answer = replace(answer, valid=False)
        if is_partial:
            result, conflict = fewest_against(book, chosen, book.formula(), solving, 1 / 3)
            answer = replace(answer, conflict=conflict)
            conflict_results.append(result)
        blamed = false_rules
        if is_partial or book.helpers:
            against = chosen if answer.conflict is None else answer.conflict
            positions = solving.call(partial(clashing, book, against, not is_partial))
            blamed = [book.rules[position] for position in positions]
    except TimeoutError:
        return answer

    no_outcome = []
    for name in (rule.given_name for rule in blamed if id(rule) in outcome_rules):
        verdict = NoOutcome(name, None, []) if is_partial else decide(book.decisions[name], true)
        if isinstance(verdict, NoOutcome):
            no_outcome.append(verdict)
    stated_rules = [rule for rule in blamed if id(rule) not in outcome_rules]
    broken, culprits = described(book, stated_rules, None if is_partial else values)
    repairs = list(changes.to(all_of(book.formulas(false_rules)), solving))
    return replace(
        answer,
        status=status_of(repairs, conflict_results),
        notes=[*case.notes, *solving.notes],
        broken=broken,
        culprits=culprits,
        no_outcome=no_outcome,
        alternatives=repairs,
    )


def _with_outcome_rules(book: Rulebook) -> tuple[Rulebook, set[int]]:
    """A copy with a rule that each final decision gives an outcome, and the ids of those rules."""
    added = [
        Rule(has_outcome(book.decisions[name]), book.file, None, "gives an outcome", name)
        for name in book.final_decisions()
    ]
    extended = copy(book)
    extended.rules = [*book.rules, *added]
    return extended, set(map(id, added))


def _notes_on_limits(changes: Changes, aim: Aim, is_partial: bool) -> list[str]:
    """For a valid case, that its limits had no effect, where the user may expect one."""
    if is_partial:
        return [_UNUSED_LIMITS] if aim.limits else []
    return [] if changes.is_case_within_limits() else [_UNMET_LIMITS]


def status_of(changes: list[Change], others: Iterable[Result | Change]) -> Status:
    """That of the best change, but `optimal` only if all else is proved too."""
    proved = (Status.OPTIMAL, Status.UNSOLVABLE)
    is_all_proved = all(part.status in proved for part in (*changes, *others))
    best = changes[0].status
    return Status.FEASIBLE if best is Status.OPTIMAL and not is_all_proved else best
