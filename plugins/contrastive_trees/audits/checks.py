"""Reads the `[[check]]` tables of a policy as calls of an `Audit`'s methods.

One key of a table names the method, and its value is the first argument, or `true` if there is
none. The other keys are the method's keywords.
"""

from collections.abc import Callable, Mapping
from functools import partial
from inspect import signature
from typing import Any, NamedTuple

from contrastive import InputError, unknown
from contrastive_trees.audits.audit import Audit
from contrastive_trees.audits.finding import Finding
from contrastive_trees.questions.policy import Policy, naming_place
from contrastive_trees.readers.files import load_model

_QUESTIONS = ("ignores", "effect", "monotone", "always", "agrees", "highest", "lowest")


class Check(NamedTuple):
    """One check of a policy, ready to run."""

    name: str
    """Empty if the policy gives it none."""
    place: str
    """The file and the check's number, for messages."""
    ask: Callable[[], Finding]

    def finding(self) -> Finding:
        """Runs the check, and returns what it found."""
        with naming_place(self.place):
            return self.ask()


def checks_of(audit: Audit, policy: Policy, time_limit: float | None) -> list[Check]:
    """Returns the policy's checks. Raises InputError for a malformed one, before any has run."""
    if not policy.table.get("check"):
        raise InputError(f"{policy.path} has no [[check]], so there is nothing to prove")
    checks = []
    for number, table in enumerate(policy.table["check"], start=1):
        place = f"{policy.path}: check {number}"
        with naming_place(place):
            ask = _call_for(audit, policy, {"time_limit": time_limit, **table})
        checks.append(Check(str(table.get("name", "")), place, ask))
    return checks


def _call_for(audit: Audit, policy: Policy, table: Mapping[str, Any]) -> Callable[[], Finding]:
    """Returns the audit's method that a table asks for, with its arguments bound."""
    questions = [key for key in _QUESTIONS if key in table]
    if len(questions) != 1:
        raise InputError(f"it needs exactly one of the keys {', '.join(_QUESTIONS)}")
    (question,) = questions
    method = getattr(audit, question)
    subject = table[question]
    keywords = {key: value for key, value in table.items() if key not in (question, "name")}
    # In `always = true` with no score, true is the class that every row must get.
    has_subject = subject is not True or (question == "always" and "score" not in keywords)
    arguments = [subject] if has_subject else []
    parameters = list(signature(method).parameters)[len(arguments) :]
    for key in keywords:
        if key not in parameters:
            raise unknown("key", key, ["name", *parameters])
    try:
        signature(method).bind(*arguments, **keywords)
    except TypeError:
        raise InputError(f"{question!r} cannot be {subject!r}") from None
    if question == "agrees":
        arguments = [load_model(policy.path.parent / str(subject), policy.trust)]
    return partial(method, *arguments, **keywords)
