"""The answer to `diff`, as data, text and HTML."""

import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from contrastive.rules import Layout, Rule
from contrastive.rulesets import words
from contrastive.rulesets.answers import Passage, RulesAnswer
from contrastive.rulesets.cases import Values
from contrastive.rulesets.outcomes import Cause, NoOutcome


@dataclass(frozen=True)
class ChangedRule:
    """A rule of one version that a valid case of the other breaks. It has the rule's fields too."""

    rule: Rule
    example: Values
    because: Values
    """The fewest of the example's values that break the rule."""

    def __getattr__(self, name: str) -> Any:
        if name not in ("name", "file", "line", "text"):
            raise AttributeError(name)
        return getattr(self.rule, name)

    def to_dict(self) -> dict[str, Any]:
        return self.rule.to_dict() | {"example": self.example, "because": self.because}


class Move(NamedTuple):
    """A region in which every case goes from one outcome to another. None is no outcome."""

    decision: str
    old: Any
    new: Any
    region: dict[str, Any]
    """For a flag its value, for an enumeration a list, and for a number its ends."""
    conditions: list[str]
    example: Values
    no_old_outcome: NoOutcome | None = None
    """Why the old version gives no outcome, if it gives none."""
    no_new_outcome: NoOutcome | None = None

    def to_dict(self) -> dict[str, Any]:
        return {
            key: value.to_dict() if isinstance(value, NoOutcome) else value
            for key, value in self._asdict().items()
        }

    def text(self) -> str:
        old = _ending_text(self.old, self.no_old_outcome)
        new = _ending_text(self.new, self.no_new_outcome)
        if old == new and self.old != self.new:  # Such as the text "1" and the number 1.
            old = json.dumps(self.old, ensure_ascii=False)
            new = json.dumps(self.new, ensure_ascii=False)
        return f"{' and '.join(self.conditions) or 'every case'}: {old} → {new}"


def _ending_text(outcome: Any, no_outcome: NoOutcome | None) -> str:
    if no_outcome is None:
        return words.outcome_text(outcome)
    places = words.joined([_place_text(rule) for rule in no_outcome.rules])
    if no_outcome.cause is Cause.OVERLAP:
        return f"no outcome ({places} overlap)"
    if no_outcome.cause is Cause.OUTSIDE:
        return f"no outcome (outside the input values of {places})"
    return "no outcome (no rule matches)"


def _place_text(rule: Rule) -> str:
    return f'"{rule.given_name}" at {rule.place}' if rule.given_name else rule.place


@dataclass(frozen=True, kw_only=True, repr=False)
class Diff(RulesAnswer):
    old_file: str
    old_layout: Layout | None = None
    same: bool | None = None
    """None if the time ran out."""
    forbidden: Sequence[ChangedRule] = ()
    allowed: Sequence[ChangedRule] = ()
    added: Sequence[str] = ()
    removed: Sequence[str] = ()
    dead: Sequence[str] = ()
    """The options of both versions that can no longer be chosen."""
    moved: Sequence[Move] = ()

    @property
    def title(self) -> str:
        return f"What changed in meaning from {self.old_file} to {self.file}?"

    def to_dict(self) -> dict[str, Any]:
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

    def passages(self, most: int | None) -> Iterator[Passage]:
        if self.same is None:
            yield Passage("", ["The time ran out before the versions were compared."])
        elif self.same:
            yield Passage("", ["The two versions mean the same (proved)."])
        yield Passage("Newly forbidden", _rule_lines(self.forbidden, "now forbids", most))
        yield Passage("No longer forbidden", _rule_lines(self.allowed, "no longer forbids", most))
        options = {"New": self.added, "Gone": self.removed, "Can no longer be chosen": self.dead}
        lines = [f"{head}: {words.joined(names, most)}" for head, names in options.items() if names]
        yield Passage("Options", lines)
        if len({move.decision for move in self.moved}) > 1:
            yield Passage("Outcomes", [f"{move.decision}, {move.text()}" for move in self.moved])
        else:
            yield Passage("Outcomes", [move.text() for move in self.moved])

    def layout_lines(self) -> list[str]:
        if self.layout is not None and self.layout == self.old_layout:
            return [words.layout_text("both files", self.layout)]
        layouts = ((self.old_file, self.old_layout), (self.file, self.layout))
        return [words.layout_text(file, layout) for file, layout in layouts if layout is not None]


def _rule_lines(rules: Sequence[ChangedRule], verb: str, most: int | None) -> list[str]:
    lines = []
    for changed in rules:
        cases = words.values_text(changed.because, most) or "every case"
        lines.append(f"{words.rule_text(changed.rule)}\n  {verb}: {cases}")
    return lines
