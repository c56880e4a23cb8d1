"""The answer to `diff`, which compares two versions of a rule set, as data, text and HTML.

A *case* gives each variable a value. It is *valid* if it satisfies the rules. A *decision* is a
table that gives an outcome. A *flag*, or *option*, is a Boolean variable.
"""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from contrastive import proofs
from contrastive.ir.result import Claim
from contrastive.prose import Section, joined
from contrastive.rules import Layout, Rule, Rulebook
from contrastive.rulesets import words
from contrastive.rulesets.answers import EVALUATION, SAT_SOLVER, SECOND_SOLVER, RulesAnswer
from contrastive.rulesets.cases import Values
from contrastive.rulesets.outcomes import Cause, NoOutcome


@dataclass(frozen=True)
class ChangedRule:
    """A rule of one version that a valid case of the other breaks. It has the rule's fields too."""

    rule: Rule
    example: Values
    """A valid case of the other version that breaks the rule."""
    because: Values
    """The fewest of the example's values that break the rule."""

    def __getattr__(self, name: str) -> Any:
        if name not in ("name", "file", "line", "text"):
            raise AttributeError(name)
        return getattr(self.rule, name)

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON form."""
        return self.rule.to_dict() | {"example": self.example, "because": self.because}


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

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON form."""
        return {
            key: value.to_dict() if isinstance(value, NoOutcome) else value
            for key, value in self._asdict().items()
        }

    def text(self, names_decision: bool = False) -> str:
        """Returns a line such as "age < 18: Approved → Declined".

        With `names_decision`, the line starts with the decision's name.
        """
        old = _outcome_text(self.old, self.no_old_outcome)
        new = _outcome_text(self.new, self.no_new_outcome)
        if old == new and self.old != self.new:  # Such as the text "1" and the number 1.
            old = json.dumps(self.old, ensure_ascii=False)
            new = json.dumps(self.new, ensure_ascii=False)
        text = f"{' and '.join(self.conditions) or 'every case'}: {old} → {new}"
        return f"{self.decision}, {text}" if names_decision else text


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


@dataclass(frozen=True, kw_only=True, repr=False)
class Diff(RulesAnswer):
    """The answer to `diff`: what changed in meaning from `old_file` to `file`."""

    old_file: str
    old_book: Rulebook | None = field(default=None, compare=False)
    old_layout: Layout | None = None
    """The roles of the old table's columns, if they were inferred."""
    decision: str | None = None
    """The one decision that was asked about, or None for all."""
    has_several_decisions: bool = False
    """Whether several decisions were compared, so that each move must name its own."""
    same: bool | None = None
    """Whether both have the same valid cases and outcomes. None if the time ran out."""
    forbidden: Sequence[ChangedRule] = ()
    """The new version's rules that forbid a case that was valid."""
    allowed: Sequence[ChangedRule] = ()
    """The old version's rules that forbade a case that is now valid."""
    added: Sequence[str] = ()
    """The options that only the new version has."""
    removed: Sequence[str] = ()
    """The options that only the old version has."""
    dead: Sequence[str] = ()
    """The options of both versions that can no longer be chosen."""
    moved: Sequence[Move] = ()
    """The regions whose outcome differs."""

    @property
    def title(self) -> str:
        """The question, as a heading."""
        return f"What changed in meaning from {self.old_file} to {self.file}?"

    @property
    def changes(self) -> None:
        """None, since two versions differ in regions of cases, and not in one case's values."""

    @property
    def claim(self) -> Claim:
        """What is proved of the comparison, and which decisions it covers."""
        limit = f"of the decisions, only {self.decision} and its sources were compared"
        limits = [] if self.decision is None else [limit]
        checks = [] if self.same is None else [SAT_SOLVER]
        if self.same or self.dead:
            checks.append(SECOND_SOLVER)
        if self.forbidden or self.allowed or self.moved:
            checks.append(EVALUATION)
        return Claim(self.status, checks, limits=limits)

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON, with each sort of difference."""
        return super().to_dict() | {
            "same": self.same,
            "forbidden": [rule.to_dict() for rule in self.forbidden],
            "allowed": [rule.to_dict() for rule in self.allowed],
            **{key: list(getattr(self, key)) for key in ("added", "removed", "dead")},
            "moved": [move.to_dict() for move in self.moved],
            "layout": {
                "old": self.old_layout and self.old_layout._asdict(),
                "new": self.layout and self.layout._asdict(),
            },
        }

    def sections(self, most: int | None) -> Iterator[Section]:
        """Yields a section for each sort of difference."""
        if self.same is not False:
            yield Section("", [proofs.of_sameness(self.claim)])
        yield Section("Newly forbidden", _rule_lines(self.forbidden, "now forbids", most))
        yield Section("No longer forbidden", _rule_lines(self.allowed, "no longer forbids", most))
        options = {"New": self.added, "Gone": self.removed, "Can no longer be chosen": self.dead}
        lines = [f"{label}: {joined(names, most)}" for label, names in options.items() if names]
        yield Section("Options", lines)
        moves = [move.text(names_decision=self.has_several_decisions) for move in self.moved]
        yield Section("Outcomes", moves)
        yield Section("Limits", proofs.assumption_lines(self.claim))

    def layout_lines(self) -> list[str]:
        """Returns how the columns of each version were read, if that was inferred."""
        if self.layout is not None and self.layout == self.old_layout:
            return [words.layout_text("both files", self.layout)]
        layouts = ((self.old_file, self.old_layout), (self.file, self.layout))
        return [words.layout_text(file, layout) for file, layout in layouts if layout is not None]


def _rule_lines(rules: Sequence[ChangedRule], verb: str, most: int | None) -> list[str]:
    """Returns each rule, and below it the cases that it forbids or forbade."""
    lines = []
    for changed in rules:
        cases = words.values_text(changed.because, most) or "every case"
        lines.append(f"{words.rule_text(changed.rule)}\n  {verb}: {cases}")
    return lines
