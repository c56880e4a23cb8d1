"""Words the findings about decision tables and assertions."""

import re
from collections.abc import Sequence

from contrastive.prose import joined
from contrastive.rules import Rule
from contrastive.rulesets.lint.tables import Constraint, Role
from contrastive.rulesets.words import MOST_LISTED

_NUMBERED = re.compile(r"(?:(rule|line) )?(\d+)")


def rules_text(rules: Sequence[Rule], decision: str | None = None) -> str:
    """Returns a list such as `rules 2 and 4`, `line 7` or `rule "minor" of loan`."""
    labels = []
    for rule in rules:
        numbered = _NUMBERED.fullmatch(rule.name)
        if numbered:
            labels.append((numbered[1] or "rule", numbered[2]))
        else:
            labels.append(("rule", f'"{rule.name}"'))
    nouns = {noun for noun, _ in labels}
    if len(labels) > 1 and len(nouns) == 1:
        text = f"{nouns.pop()}s {joined([label for _, label in labels], MOST_LISTED)}"
    else:
        text = joined([f"{noun} {label}" for noun, label in labels], MOST_LISTED)
    return text if decision is None else f"{text} of {decision}"


def where_text(conditions: Sequence[str]) -> str:
    """Returns a region's conditions, to follow a verb."""
    return f"where {joined(conditions)}" if conditions else "in every valid case"


def gap_text(decision: str | None, conditions: Sequence[str], is_outside: bool) -> str:
    """Returns the message of a gap. `is_outside` says that input values exclude its example."""
    subject = "no rule" if decision is None else f"no rule of {decision}"
    text = f"gap: {subject} decides {joined(conditions) or 'any valid case'}"
    if is_outside:
        text += "; a feeding table gives a value that the input values do not list"
    return text


def overlap_text(rows: Sequence[Rule], decision: str | None, conditions: Sequence[str]) -> str:
    """Returns the message of an overlap of two rows."""
    return f"overlap: {rules_text(rows, decision)} both match {where_text(conditions)}"


def unreachable_text(row: Rule, decision: str | None, reason: str) -> str:
    """Returns the message of a row that never decides."""
    return f"{rules_text([row], decision)} never decides: {reason}"


def feeding_gap_text(sources: Sequence[str]) -> str:
    """Returns that a row needs an outcome of these tables where one of them has a gap."""
    names = " or ".join(dict.fromkeys(sources))
    return f"where its other conditions hold, {names} gives no outcome"


def impossible_text(lacking: Sequence[str]) -> str:
    """Returns that a row's own conditions cannot hold.

    `lacking` names the outputs that the row tests for a value which none of their rules has.
    """
    if lacking:
        return f"{lacking[0]} never has the value that it tests for"
    return "no case meets its conditions"


def causes_text(causes: Sequence[Constraint]) -> str:
    """Returns how some rules keep a row from deciding."""
    rivals = [cause.rule for cause in causes if cause.role is Role.RIVAL]
    others = _constraints_text([cause for cause in causes if cause.role is not Role.RIVAL])
    sources = dict.fromkeys(str(cause.decision) for cause in causes if cause.role is Role.SOURCE)
    if rivals:
        text = f"{rules_text(rivals)} {'covers' if len(rivals) == 1 else 'cover'} it"
        return f"{text}, given {others}" if others else text
    if sources:
        verb = "gives" if len(sources) == 1 else "give"
        return (
            f"where its other conditions hold, {joined(list(sources))} never {verb} "
            f"what it needs, because of {others}"
        )
    return f"its cases are excluded by {others}"


def _constraints_text(constraints: Sequence[Constraint]) -> str:
    """Returns a list of rules, input values and rows of other tables."""
    groups: dict[tuple[Role, str | None], list[Rule]] = {}
    for constraint in constraints:
        groups.setdefault((constraint.role, constraint.decision), []).append(constraint.rule)
    parts = [
        f"the input values of {decision}" if role is Role.DOMAIN else rules_text(rules, decision)
        for (role, decision), rules in groups.items()
    ]
    return ", and ".join(parts)
