"""`why`: a case's outcome, its smallest reason, and the least change to another outcome."""

from typing import Any

from contrastive.errors import BackendError, InputError
from contrastive.logic.formula import Assignment, all_of
from contrastive.rules import Decision, Row, Rulebook
from contrastive.rules.decisions import Outcome
from contrastive.rulesets.answers import Why
from contrastive.rulesets.breaches import broken_by
from contrastive.rulesets.cases import Case, Values, true_atoms
from contrastive.rulesets.changes import Aim, Changes
from contrastive.rulesets.checking import described, status_of
from contrastive.rulesets.reasons import fewest_against
from contrastive.rulesets.solving import Solving
from contrastive.rulesets.words import values_text


def why(
    book: Rulebook, decision: Decision, case: Case, foil: Any, aim: Aim, solving: Solving
) -> Why:
    values, true = case.values, true_atoms(book, case.values)
    rows, broken = deciding(decision, true), broken_by(book, true)
    own = rows[0].outcome if len(rows) == 1 else None
    is_wanted = (lambda outcome: outcome != own) if foil is None else decision.wanting(foil)
    if own is not None and is_wanted(own):
        raise InputError(f"the case has the foil already, by {rows[0].rule.place}")
    changes, reason, results = Changes(book, values, values, aim), None, []
    if own is not None:
        # A case that breaks the rules would have that for its reason.
        others = all_of([~decision.is_decided(own.__eq__), *([] if broken else [book.formula()])])
        result, reason = fewest_against(book, values, others, solving, 1 / 3)
        results.append(result)
    alternatives, new_outcomes = list(changes.to(decision.is_decided(is_wanted), solving)), []
    for moves in filter(None, (each.moves for each in alternatives)):
        changed = true_atoms(book, values | {name: new for name, (_, new) in moves.items()})
        found = deciding(decision, changed)
        if len(found) != 1 or not is_wanted(found[0].outcome) or broken_by(book, changed):
            raise BackendError("gave a change that does not lead to the foil")
        new_outcomes.append(shown(decision, found[0].outcome))
    return Why(
        file=book.file,
        status=status_of(alternatives, results),
        notes=[*case.notes, *solving.notes],
        **described(book, broken, values),
        alternatives=alternatives,
        has_limits=bool(aim.limits),
        decision=decision.name,
        outcome=None if own is None else shown(decision, own),
        decided_by=None if own is None else rows[0].rule,
        clash=[row.rule for row in rows] * (own is None),
        reason=reason,
        conditions=conditions(book, reason or {}),
        is_reason_proved=all(each.proved for each in results),
        foil=foil,
        new_outcomes=new_outcomes,
        has_distances=any(axis.variable.categories is None for axis in book.axes.values()),
    )


def deciding(decision: Decision, true: Assignment) -> list[Row]:
    """As `Decision.matching`, but rows that clash in a table that feeds it come first."""
    clashes = (rows for each in decision.sources if len(rows := each.matching(true)) > 1)
    return next(clashes, None) or decision.matching(true)


def shown(decision: Decision, outcome: Outcome) -> Any:
    return dict(zip(decision.outputs, outcome, strict=True)) if outcome[1:] else outcome[0]


def conditions(book: Rulebook, values: Values) -> list[str]:
    """For each value, its cell in words."""
    return [
        axis.text(dict(axis.literals(value)))
        if (axis := book.axes.get(name))
        else values_text({name: value})
        for name, value in values.items()
    ]
