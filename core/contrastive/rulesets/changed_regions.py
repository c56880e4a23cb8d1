"""A *move*: a region of cases that two versions of a decision table give different outcomes."""

import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from contrastive.prose import joined
from contrastive.rules import Rule
from contrastive.rulesets import words
from contrastive.rulesets.cases import Values
from contrastive.rulesets.outcomes import Cause, NoOutcome


class Move(NamedTuple):
    """A region in which every case goes from one outcome to another. None is no outcome."""

    decision: str
    old: Any
    new: Any
    region: dict[str, Any]
    """By variable: for a flag its value, for an enumeration a list, and for a number its ends."""
    conditions: list[str]
    """The region in words."""
    example: Values
    """A case in the region."""
    no_old_outcome: NoOutcome | None = None
    """Why the old version gives no outcome, if it gives none."""
    no_new_outcome: NoOutcome | None = None
    """Why the new version gives no outcome, if it gives none."""
    old_rules: Sequence[Rule] = ()
    """All rows of the old table that decide a valid case of the region, in the table's order."""
    new_rules: Sequence[Rule] = ()
    """The same for the new table."""

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON form."""
        return self._asdict() | {
            "no_old_outcome": self.no_old_outcome and self.no_old_outcome.to_dict(),
            "no_new_outcome": self.no_new_outcome and self.no_new_outcome.to_dict(),
            "old_rules": [rule.to_dict() for rule in self.old_rules],
            "new_rules": [rule.to_dict() for rule in self.new_rules],
        }

    def outcomes_text(self) -> str:
        """Returns the old and the new outcome, such as "Approved → Declined"."""
        old = _outcome_text(self.old, self.no_old_outcome)
        new = _outcome_text(self.new, self.no_new_outcome)
        if old == new and self.old != self.new:  # Such as the text "1" and the number 1.
            old = json.dumps(self.old, ensure_ascii=False)
            new = json.dumps(self.new, ensure_ascii=False)
        return f"{old} → {new}"

    def text(self, names_decision: bool = False) -> str:
        """Returns a line such as "age < 18: Approved → Declined".

        With `names_decision`, the line starts with the decision's name.
        """
        text = f"{' and '.join(self.conditions) or 'every case'}: {self.outcomes_text()}"
        return f"{self.decision}, {text}" if names_decision else text

    def rows_text(self, most: int | None = None) -> str:
        """Returns which rows decide the region, up to `most` of each version, or "" if none do."""
        parts = [
            f"{verb} by {joined(list(map(words.row_name, rules)), most)}"
            for verb, rules in (("was decided", self.old_rules), ("is now decided", self.new_rules))
            if rules
        ]
        return "; ".join(parts)


def _outcome_text(outcome: Any, no_outcome: NoOutcome | None) -> str:
    """Returns an outcome in words, or why there is none."""
    if no_outcome is None:
        return words.outcome_text(outcome)
    places = joined([_place_text(rule) for rule in no_outcome.rules])
    causes: dict[Cause | None, str] = {
        Cause.OVERLAP: f"{places} overlap",
        Cause.OUTSIDE: f"outside the input values of {places}",
    }
    return f"no outcome ({causes.get(no_outcome.cause, 'no rule matches')})"


def _place_text(rule: Rule) -> str:
    """Returns a rule's file and line, after its name if it has one."""
    return f'"{rule.given_name}" at {rule.place}' if rule.given_name else rule.place
