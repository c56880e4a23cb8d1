"""The answer to `diff`, as data, text and HTML."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from contrastive.rules import Rule
from contrastive.rulesets import words
from contrastive.rulesets.answers import Passage, RulesAnswer, outcome_text
from contrastive.rulesets.cases import Values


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


@dataclass(frozen=True, kw_only=True, repr=False)
class Diff(RulesAnswer):
    old_file: str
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
            "forbidden": [each.to_dict() for each in self.forbidden],
            "allowed": [each.to_dict() for each in self.allowed],
            **{key: list(getattr(self, key)) for key in ("added", "removed", "dead")},
            "moved": [each._asdict() for each in self.moved],
        }

    def passages(self, most: int | None) -> Iterator[Passage]:
        if self.same is None:
            yield Passage("", ["The time ran out before the versions were compared."])
        elif self.same:
            yield Passage("", ["The two versions mean the same (proved)."])
        for heading, rules, verb in (
            ("Newly forbidden", self.forbidden, "now forbids"),
            ("No longer forbidden", self.allowed, "no longer forbids"),
        ):
            lines = (
                f"{words.rule_text(x.rule)}\n  {verb}: "
                + (words.values_text(x.because, most) or "every case")
                for x in rules
            )
            yield Passage(heading, list(lines))
        options = {"New": self.added, "Gone": self.removed, "Can no longer be chosen": self.dead}
        yield Passage(
            "Options", [f"{key}: {words.joined(x, most)}" for key, x in options.items() if x]
        )
        is_named = len({each.decision for each in self.moved}) > 1
        yield Passage(
            "Outcomes",
            [
                f"{each.decision}, "
                * is_named
                + f"{' and '.join(each.conditions) or 'every case'}: "
                f"{outcome_text(each.old)} → {outcome_text(each.new)}"
                for each in self.moved
            ],
        )
