"""Values, rules, outcomes, changes and limits in the words of their rule set.

A *case* gives each variable a value. A *flag* is a Boolean variable. *Limits* say what may change.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from contrastive.prose import counted, joined
from contrastive.rules import Layout, Rule
from contrastive.rulesets.cases import Values
from contrastive.rulesets.outcomes import Cause, NoOutcome
from contrastive.variables import Limits, as_list, number_text
from contrastive.variables.axis import exact
from contrastive.variables.quotients import Quotient
from contrastive.variables.variable import OTHER

MOST_LISTED = 12
"""How many values one printed sentence lists. JSON has them all."""
_MOST_CASE_LINES = 50
_LARGEST_DENOMINATOR = 10**12
"""An outcome with a larger one, such as an instalment, is too long to read as a fraction."""


def value_text(value: Any) -> str:
    """Returns a variable's value in words. A flag is "on" or "off"."""
    if isinstance(value, bool):
        return "on" if value else "off"
    if value is None or value == "":
        return "nothing" if value is None else '""'
    if value == OTHER:
        return "a value that no rule names"
    return number_text(value) if isinstance(value, float) else str(value)


def _input_text(value: Any) -> str:
    """Returns the value of an input in words, with null as a case writes it."""
    return "null" if value is None else value_text(value)


def values_text(values: Values, most: int | None = None) -> str:
    """Returns a list such as "age is 15 and card is on", of up to `most` values."""
    return joined([f"{name} is {_input_text(value)}" for name, value in values.items()], most)


def moves_text(moves: Mapping[str, tuple[Any, Any]], open_ends: Mapping[str, float]) -> str:
    """Returns what to do, such as "change age from 15 to 18; turn off card".

    `open_ends` has the bound that a number must pass. Its new value is then only an example.
    """
    steps = []
    for name, (old, new) in moves.items():
        target = _input_text(new)
        if name in open_ends:
            side = "more" if exact(new) > exact(open_ends[name]) else "less"
            target = f"{side} than {value_text(open_ends[name])}, such as {target}"
        if not isinstance(new, bool):
            steps.append(f"change {name} from {_input_text(old)} to {target}")
    for is_on in (True, False):
        flags = [name for name, (_, new) in moves.items() if new is is_on]
        if flags:
            steps.append(f"turn {value_text(is_on)} {joined(flags)}")
    return "; ".join(steps)


def rule_text(rule: Rule) -> str:
    """Returns a rule as a line of a list: its place in the file, its name and its text."""
    name = f'"{rule.given_name}": ' if rule.given_name else ""
    return f"{rule.place}  {name}{rule.text}"


def row_name(rule: Rule) -> str:
    """Returns a decision's row by its name and line, where the file goes without saying."""
    if not rule.given_name:
        return rule.text if rule.line is None else rule.name
    name = f"rule {rule.name}" if rule.name.isdigit() else f'"{rule.name}"'
    return name if rule.line is None else f"{name} (line {rule.line})"


def rows_text(rules: Sequence[Rule]) -> str:
    """Returns some rows of a decision by their names and lines."""
    return joined(list(map(row_name, rules)), MOST_LISTED)


def row_text(rule: Rule) -> str:
    """Returns a decision's rule, as it stands in a sentence."""
    text = "no other rule matches" if rule.is_catch_all else rule.text
    source = f'"{rule.given_name}" ({rule.place})' if rule.given_name else rule.place
    return f"{source}: {text}"


def outcome_text(outcome: Any) -> str:
    """Returns words for a value, a list of values, or a mapping from outputs to values."""
    if isinstance(outcome, dict):
        return ", ".join(f"{name} = {outcome_text(value)}" for name, value in outcome.items())
    if isinstance(outcome, tuple):
        return ", ".join(map(outcome_text, outcome))
    if isinstance(outcome, list):
        texts = [
            f"({outcome_text(entry)})" if isinstance(entry, dict) else outcome_text(entry)
            for entry in outcome
        ]
        return f"[{', '.join(texts)}]"
    if isinstance(outcome, Quotient) and outcome.fraction.denominator > _LARGEST_DENOMINATOR:
        return f"about {float(outcome)!r}"
    return str(outcome).lower() if isinstance(outcome, bool) else value_text(outcome)


def foil_text(foil: Any, is_list: bool) -> str:
    """Returns words for the outcomes that a foil asks for, to follow "gives"."""
    text = outcome_text(tuple(foil) if isinstance(foil, list) else foil)
    is_comparison = text.startswith(("<", ">", "!="))
    if is_list:
        return f"a list with {'an entry ' if is_comparison else ''}{text}"
    return f"an outcome {text}" if is_comparison else text


def cause_text(no_outcome: NoOutcome) -> str:
    """Returns why there is no outcome, to be followed by the rules that are to blame."""
    if no_outcome.cause is Cause.OVERLAP:
        return f"{counted(len(no_outcome.rules), 'rule')} match, which the hit policy forbids"
    if no_outcome.cause is Cause.OUTSIDE:
        return "the case is outside the input values"
    return f"no rule of {no_outcome.decision} matches"


def layout_text(files: str, layout: Layout) -> str:
    """Returns which columns of a decision table were read as inputs, and which as outcomes."""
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
    """Returns a line for each value. In a long case, the flags that are off share one line."""
    listed = case
    if len(case) > _MOST_CASE_LINES:
        listed = {name: value for name, value in case.items() if value is not False}
    lines = [values_text({name: value}) for name, value in listed.items()]
    if len(listed) < len(case):
        lines.append(f"Off: {joined([name for name in case if name not in listed], MOST_LISTED)}")
    return lines


def limit_lines(limits: Limits | None) -> list[str]:
    """Returns a line for each limit."""
    if not limits:
        return []
    only = joined(as_list(() if limits.only is None else limits.only))
    on_only = f"Only {only} may change" if only else "Nothing may change"
    return [
        *(f"{name} may not change" for name in as_list(limits.frozen)),
        *(f"{name} may not fall" for name in as_list(limits.rise_only)),
        *(f"{name} may not rise" for name in as_list(limits.fall_only)),
        *([] if limits.only is None else [on_only]),
        *(f"{name} ends in {_listed(ends, '..')}" for name, ends in limits.ranges.items()),
        *(f"{name} moves by {_listed(ends, '..')}" for name, ends in limits.move_by.items()),
        *(
            f"{name} ends as {_listed(values, ' or ', 'nothing')}"
            for name, values in limits.categories.items()
        ),
        *(
            f"{name} stays, or moves within ({_listed(targets, ', ', 'no bound')})"
            for name, targets in limits.move_within.items()
        ),
        *(f"The changed case meets {rule}" for rule in as_list(limits.rules)),
    ]


def _listed(values: Any, separator: str, for_none: str = "") -> str:
    """Returns the ends of a range, or some categories, with a separator between them."""
    texts = (for_none if value is None else value_text(value) for value in as_list(values))
    return separator.join(texts)
