"""Values, rules and changes in the words of their rule set."""

from collections.abc import Sequence
from typing import Any

from contrastive.ir.result import Status
from contrastive.prose import counted
from contrastive.rules import Rule
from contrastive.rulesets.cases import Values
from contrastive.rulesets.changes import Change
from contrastive.variables import number_text
from contrastive.variables.variable import OTHER

MOST_LISTED = 12
"""Values in one sentence of printed text. JSON has them all."""


def value_text(value: Any) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if value is None or value == "":
        return "nothing" if value is None else '""'
    if value == OTHER:
        return "a value that no rule names"
    return number_text(value) if isinstance(value, float) else str(value)


def joined(parts: Sequence[str], most: int | None = None) -> str:
    if most and len(parts) > most:
        parts = [*parts[:most], f"{len(parts) - most:,} more"]
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))


def values_text(values: Values, most: int | None = None) -> str:
    return joined([f"{name} is {value_text(value)}" for name, value in values.items()], most)


def rule_text(rule: Rule) -> str:
    name = f'"{rule.given_name}": ' if rule.given_name else ""
    return f"{rule.place}  {name}{rule.text}"


def row_text(rule: Rule) -> str:
    """A decision's rule, as it stands in a sentence."""
    text = "no other rule matches" if rule.text == "otherwise" else rule.text
    return (
        f'"{rule.given_name}" ({rule.place}): {text}'
        if rule.given_name
        else f"{rule.place}: {text}"
    )


def moves_text(moves: dict[str, tuple[Any, Any]]) -> str:
    parts = [
        f"change {name} from {value_text(old)} to {value_text(new)}"
        for name, (old, new) in moves.items()
        if not isinstance(new, bool)
    ]
    for is_on in (True, False):
        if names := [name for name, (_, new) in moves.items() if new is is_on]:
            parts.append(f"turn {value_text(is_on)} {joined(names)}")
    return "; ".join(parts)


def proof_text(change: Change, has_distances: bool) -> str:
    count = len(change.moves or ())
    if change.cost is not None:
        if change.status is Status.OPTIMAL:
            return f"That costs {change.cost:g}, and no change costs less (proved)."
        return f"That costs {change.cost:g}. The time ran out, so another change may cost less."
    if not change.is_fewest:
        return "That works. The time ran out, so fewer changes may do."
    enough = (
        "One change is enough"
        if count == 1
        else f"No fewer than {counted(count, 'change')} will do"
    )
    if change.status is not Status.OPTIMAL:
        return f"{enough} (proved). The time ran out, so there may be a nearer one."
    return f"{enough}{', and none is nearer' * has_distances} (proved)."


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
