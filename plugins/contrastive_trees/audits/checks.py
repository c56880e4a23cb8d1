"""The `[[check]]` tables of a policy, as questions of an audit."""

from collections.abc import Callable
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

from contrastive import InputError, unknown
from contrastive_trees.audits.audit import Audit
from contrastive_trees.audits.finding import Finding
from contrastive_trees.questions.policy import Policy
from contrastive_trees.readers.files import load_model

_QUESTIONS = ("ignores", "effect", "monotone", "always", "agrees", "highest", "lowest")


class Check(NamedTuple):
    name: str
    """Empty if the policy gives it none."""
    place: str
    ask: Callable[[], Finding]

    def finding(self) -> Finding:
        try:
            return self.ask()
        except InputError as error:
            raise InputError(f"{self.place}: {error}") from None


def checks_of(audit: Audit, policy: Policy, time_limit: float | None) -> list[Check]:
    """One key of each names the question, and its value is the first argument, or else `true`."""
    if not (tables := policy.table.get("check")):
        raise InputError(f"{policy.path} has no [[check]], so there is nothing to prove")
    checks = []
    for number, table in enumerate(tables, start=1):
        place = f"{policy.path}: check {number}"
        try:
            ask = _question(audit, policy, table, time_limit)
        except InputError as error:
            raise InputError(f"{place}: {error}") from None
        checks.append(Check(str(table.get("name", "")), place, ask))
    return checks


def _question(
    audit: Audit, policy: Policy, table: Any, time_limit: float | None
) -> Callable[[], Finding]:
    keys = {"time_limit": time_limit, **table} if isinstance(table, dict) else {}
    if len(asked := [each for each in _QUESTIONS if each in keys]) != 1:
        raise InputError(f"it needs exactly one of the keys {', '.join(_QUESTIONS)}")
    method, subject = getattr(audit, asked[0]), keys.pop(asked[0])
    keys.pop("name", None)
    subjects = [] if subject is True and (asked[0] != "always" or "score" in keys) else [subject]
    try:
        signature(method).bind(*subjects, **keys)
    except TypeError:
        known = list(signature(method).parameters)[len(subjects) :]
        for key in (key for key in keys if key not in known):
            raise unknown("key", key, ["name", *known]) from None
        raise InputError(f"{asked[0]!r} cannot be {subject!r}") from None
    if asked == ["agrees"]:
        subjects = [load_model(policy.path.parent / str(subject), policy.trust)]
    return partial(method, *subjects, **keys)
