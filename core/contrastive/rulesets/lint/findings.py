"""What a review of a rule set reports: findings, and verdicts on assertions.

A *case* gives each variable a value, and is *valid* if it satisfies all rules. A review runs in a
worker process, so that the time limit can stop it. It yields *events* as it goes, and whatever has
arrived by then is kept.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any, NamedTuple

from contrastive.ir.result import Claim, Status
from contrastive.prose import counted
from contrastive.rules import Rule
from contrastive.rulesets.cases import Values
from contrastive.rulesets.words import MOST_LISTED, rule_text, values_text
from contrastive.variables import dates_as_text


class Level(StrEnum):
    """How serious a finding is. Only errors decide the exit code."""

    ERROR = "error"
    WARNING = "warning"


class Kind(StrEnum):
    """What is wrong. `MEANINGS` defines each kind."""

    VOID = "void"
    DEAD = "dead"
    GAP = "gap"
    OVERLAP = "overlap"
    UNREACHABLE = "unreachable"
    ASSERTION = "assertion"
    VACUOUS = "vacuous"
    FALSE_OPTIONAL = "false_optional"
    REDUNDANT = "redundant"

    @property
    def level(self) -> Level:
        """The level of all findings of this kind."""
        is_warning = self in (Kind.VACUOUS, Kind.FALSE_OPTIONAL, Kind.REDUNDANT)
        return Level.WARNING if is_warning else Level.ERROR


MEANINGS = {
    Kind.VOID: "No case keeps all the rules.",
    Kind.DEAD: "No valid case has this flag on, or has this declared value.",
    Kind.GAP: "No rule decides these valid cases, and there is no default.",
    Kind.OVERLAP: "Two rules match one valid case, which the hit policy forbids.",
    Kind.UNREACHABLE: "This rule decides no valid case.",
    Kind.ASSERTION: "A valid case breaks this assertion.",
    Kind.VACUOUS: "This assertion holds only because no valid case meets its premise.",
    Kind.FALSE_OPTIONAL: "This feature is on whenever its parent is, but is not marked mandatory.",
    Kind.REDUNDANT: "The other rules imply this one.",
}


@dataclass(frozen=True, kw_only=True)
class Finding:
    """One proved fault of a rule set. The fields that its kind does not have are empty."""

    kind: Kind
    file: str
    line: int | None
    message: str
    """The finding in words, without its place, such as "gap: no rule decides age = 65"."""
    decision: str | None = None
    """The name of the decision table that it is about."""
    variable: str | None = None
    value: Any = None
    """The value that a dead variable never has. For a flag, that is True."""
    rules: Sequence[Rule] = ()
    """The rules that it is about. For an assertion, the assertion comes first."""
    because: Sequence[Rule] | None = None
    """Rules that together cause it, with none to spare. None if they were not sought."""
    conditions: Values | None = None
    """The region of cases that it is about, in the form of the `reason` of `why`."""
    example: Values | None = None
    """A valid case in that region."""
    checked_by: Sequence[str] = ()
    assumptions: Sequence[str] = ()

    @property
    def level(self) -> Level:
        """Whether it is an error or a warning."""
        return self.kind.level

    @property
    def status(self) -> Status:
        """Always `optimal`, since only what is proved is reported."""
        return Status.OPTIMAL

    @property
    def place(self) -> str:
        """The file and line, for messages."""
        return self.file if self.line is None else f"{self.file}:{self.line}"

    def to_dict(self) -> dict[str, Any]:
        """Returns the finding as it appears in the JSON of `lint`."""
        claim = Claim(self.status, self.checked_by, premises=self.assumptions)
        return {
            "kind": str(self.kind),
            "level": str(self.level),
            "file": self.file,
            "line": self.line,
            "message": self.message,
            "decision": self.decision,
            "variable": self.variable,
            "value": dates_as_text(self.value),
            "rules": [rule.to_dict() for rule in self.rules],
            "because": None if self.because is None else [rule.to_dict() for rule in self.because],
            "conditions": dates_as_text(self.conditions),
            "example": dates_as_text(self.example),
            **claim.to_dict(),
        }

    def evidence(self, most: int | None = None) -> list[str]:
        """Returns a line for each of up to `most` rules that cause it, and one for its example."""
        because = self.because or ()
        lines = [f"because {rule_text(rule)}" for rule in because[:most]]
        if len(lines) < len(because):
            lines.append(f"and {counted(len(because) - len(lines), 'more rule')}")
        if self.example:
            lines.append(f"for example, {values_text(self.example, MOST_LISTED)}")
        return lines

    def __str__(self) -> str:
        return f"{self.place}  {self.message}"


class Verdict(StrEnum):
    """What became of an assertion."""

    PROVED = "proved"
    VACUOUS = "vacuous"
    """It holds, but only because no valid case meets its premise."""
    BROKEN = "broken"
    UNKNOWN = "unknown"
    """The time ran out."""


class Assertion(NamedTuple):
    """An assertion with its verdict. One that is broken or vacuous has a `Finding`, if new."""

    rule: Rule
    verdict: Verdict
    checked_by: Sequence[str] = ()
    assumptions: Sequence[str] = ()
    """What narrows the cases that the verdict covers, in words."""
    note: str = ""
    """What the user should know about a proof."""
    is_left_out: bool = False
    """Whether it has no finding only because the old version had the same."""

    def to_dict(self) -> dict[str, Any]:
        """Returns the assertion as it appears in the JSON of `lint`."""
        return self.rule.to_dict() | {
            "verdict": str(self.verdict),
            "checked_by": list(self.checked_by),
            "assumptions": list(self.assumptions),
            "note": self.note,
        }

    def __str__(self) -> str:
        is_named = self.rule.given_name not in ("", self.rule.text)
        label = f'"{self.rule.given_name}": ' if is_named else ""
        return label + self.rule.text


class Unlisted(NamedTuple):
    """Says that a decision has more findings of a kind than were listed."""

    kind: Kind
    decision: str

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON form."""
        return {"kind": str(self.kind), "decision": self.decision}


class Remaining(NamedTuple):
    """What a part of the review has yet to decide. Each replaces that part's last one."""

    questions: Sequence[str]
    """Each is worded to follow "Not decided: ", as in "the gaps of loan"."""


Event = Finding | Assertion | Unlisted | Remaining
"""What a part of the review yields."""
