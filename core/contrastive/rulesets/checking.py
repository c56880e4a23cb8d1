"""`check`: the rules that a case breaks and its least repair, or what follows from some choices."""

from collections.abc import Iterable
from functools import partial
from typing import Any

from contrastive.ir.result import Status
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import all_of
from contrastive.result import Result
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.answers import Check
from contrastive.rulesets.breaches import broken_by, clashing, completed, culprits
from contrastive.rulesets.cases import Case, Values, true_atoms
from contrastive.rulesets.changes import Aim, Change, Changes
from contrastive.rulesets.reasons import fewest_against
from contrastive.rulesets.solving import Solving

_UNUSED_LIMITS = "limits bind only a repair, and these choices need none"


def check(book: Rulebook, case: Case, is_partial: bool, aim: Aim, solving: Solving) -> Check:
    chosen = values = case.values
    keys: dict[str, Any] = {"file": book.file, "is_partial": is_partial, "notes": case.notes}
    keys |= {"valid": None, "broken": [], "culprits": [], "alternatives": []}
    results: list[Result | Change] = []
    try:
        if is_partial or book.helpers:
            values, is_valid, entailed = solving.call(partial(completed, book, chosen))
            if is_valid and is_partial:
                keys |= _consequences(book, chosen, entailed)
                keys["notes"] = case.notes + [_UNUSED_LIMITS] * bool(aim.limits)
        changes = Changes(book, values, chosen, aim)
        broken = false = broken_by(book, true_atoms(book, values))
        keys["valid"], conflict = not broken, None
        if not broken:
            return Check(**keys, status=Status.OPTIMAL)
        if is_partial:
            result, conflict = fewest_against(book, chosen, book.formula(), solving, 1 / 3)
            keys["conflict"], results = conflict, [result]
        if is_partial or book.helpers:
            against = chosen if conflict is None else conflict
            broken = solving.call(partial(clashing, book, against, not is_partial))
    except TimeoutError:
        return Check(**keys, status=Status.UNKNOWN)
    keys |= described(book, broken, None if is_partial else values)
    keys["alternatives"] = list(changes.to(all_of(book.formulas(false)), solving))
    keys["notes"] = [*case.notes, *solving.notes]
    status = status_of(keys["alternatives"], results)
    return Check(**keys, status=status, has_limits=bool(aim.limits))


def described(book: Rulebook, broken: list[Rule], values: Values | None) -> dict[str, Any]:
    found = [culprits(book, rule, values) if values else {} for rule in broken]
    return {"broken": list(map(book.shown, broken)), "culprits": found}


def status_of(changes: list[Change], others: Iterable[Result | Change]) -> Status:
    """That of the best change, but `optimal` only if all else is proved too."""
    proved = (Status.OPTIMAL, Status.UNSOLVABLE)
    is_whole = all(each.status in proved for each in (*changes, *others))
    first = changes[0].status
    return Status.FEASIBLE if first is Status.OPTIMAL and not is_whole else first


def _consequences(book: Rulebook, chosen: Values, entailed: list[Literal]) -> dict[str, Any]:
    known, narrowed = dict(entailed), {}
    forced: Values = {
        name: known[name] for name in book.names if name in book.flags and name in known
    }
    for name, axis in book.axes.items():
        if (value := axis.only_value(known)) is not None:
            forced[name] = value
        elif name not in chosen and not known.keys().isdisjoint(axis.atoms()):
            narrowed[name] = axis.text(known)
    return {"forced": {x: forced[x] for x in forced if x not in chosen}, "narrowed": narrowed}
