"""Values, rules, outcomes and limits in the words of their rule set."""

from collections.abc import Sequence
from typing import Any

from contrastive.prose import counted
from contrastive.rules import Layout, Rule
from contrastive.rulesets.cases import Values
from contrastive.rulesets.outcomes import Cause, NoOutcome
from contrastive.variables import Limits, as_list, number_text
from contrastive.variables.variable import OTHER

MOST_LISTED = 12
"""Values in one sentence of printed text. JSON has them all."""
_MOST_CASE_LINES = 50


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


def outcome_text(outcome: Any) -> str:
    """A value, a list of them, or a mapping from outputs to values."""
    if isinstance(outcome, dict):
        return ", ".join(f"{name} = {outcome_text(value)}" for name, value in outcome.items())
    if isinstance(outcome, list | tuple):
        return ", ".join(map(outcome_text, outcome))
    return str(outcome).lower() if isinstance(outcome, bool) else value_text(outcome)


def cause_text(no_outcome: NoOutcome) -> str:
    """Why there is no outcome, to be followed by the rules that are to blame."""
    if no_outcome.cause is Cause.OVERLAP:
        return f"{counted(len(no_outcome.rules), 'rule')} match, which the hit policy forbids"
    if no_outcome.cause is Cause.OUTSIDE:
        return "the case is outside the input values"
    return f"no rule of {no_outcome.decision} matches"


def layout_text(files: str, layout: Layout) -> str:
    """Which roles were inferred for the columns of a table."""
    inputs = "input" if len(layout.inputs) == 1 else "inputs"
    outcomes = "outcome" if len(layout.outcomes) == 1 else "outcomes"
    text = (
        f"Read {files} with the {inputs} {', '.join(layout.inputs)} "
        f"and the {outcomes} {', '.join(layout.outcomes)}"
    )
    if layout.ignored:
        verb = "plays" if len(layout.ignored) == 1 else "play"
        text += f"; {joined(layout.ignored)} {verb} no part in the decision"
    if layout.outcomes_are_marked:
        return f"{text}."
    return f'{text}. Head a column "in:", "out:" or "note:" to change that.'


def case_lines(case: Values) -> list[str]:
    """A line for each value. A long list leaves out the flags that are off."""
    listed = case
    if len(case) > _MOST_CASE_LINES:
        listed = {name: value for name, value in case.items() if value is not False}
    lines = [values_text({name: value}) for name, value in listed.items()]
    if len(listed) < len(case):
        lines.append(f"Off: {joined([name for name in case if name not in listed], MOST_LISTED)}")
    return lines


def limit_lines(limits: Limits) -> list[str]:
    """A line for each limit."""
    lines = [f"{name} may not change" for name in as_list(limits.frozen)]
    lines += [f"{name} may not fall" for name in as_list(limits.rise_only)]
    lines += [f"{name} may not rise" for name in as_list(limits.fall_only)]
    if limits.only is not None:
        names = as_list(limits.only)
        lines.append(f"Only {joined(names)} may change" if names else "Nothing may change")
    lines += [f"{name} ends in {_range_text(ends)}" for name, ends in limits.ranges.items()]
    lines += [f"{name} moves by {_range_text(ends)}" for name, ends in limits.move_by.items()]
    for name, values in limits.categories.items():
        lines.append(f"{name} ends as {' or '.join(map(value_text, as_list(values)))}")
    for name, targets in limits.move_within.items():
        lines.append(f"{name} stays, or moves within ({_targets_text(targets)})")
    return lines + [f"The changed case meets {rule}" for rule in as_list(limits.rules)]


def _range_text(ends: Sequence[Any]) -> str:
    return "..".join("" if end is None else value_text(end) for end in ends)


def _targets_text(targets: Any) -> str:
    """The ends of a range, or some categories."""
    return ", ".join("no bound" if end is None else value_text(end) for end in as_list(targets))


def sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:]}."
