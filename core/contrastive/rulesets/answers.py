"""The answers to `check` and `why`, as data, text and HTML."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from contrastive.ir.result import FORMAT, Status
from contrastive.prose import counted
from contrastive.rules import Rule
from contrastive.rulesets import words
from contrastive.rulesets.cases import Values
from contrastive.rulesets.changes import Change
from contrastive.textfiles import printable

if TYPE_CHECKING:
    from markupsafe import Markup


class Passage(NamedTuple):
    """Some lines. Only a report shows their heading."""

    heading: str
    lines: Sequence[str]


@dataclass(frozen=True, kw_only=True, repr=False)
class RulesAnswer(ABC):
    file: str
    status: Status
    notes: list[str] = field(default_factory=list)
    """What the user should check."""

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def passages(self, most: int | None) -> Iterator[Passage]:
        """With `most` values in a sentence."""

    def to_dict(self) -> dict[str, Any]:
        return {"format": FORMAT, "status": str(self.status), "notes": self.notes}

    def card(self) -> "Markup":
        from contrastive import report

        passages = [each for each in self.passages(None) if each.lines]
        return report.render("rules.html", title=self.title, passages=passages, notes=self.notes)

    def __str__(self) -> str:
        lines = [line for each in self.passages(words.MOST_LISTED) for line in each.lines]
        return printable("\n".join([*lines, *(f"Note: {note}." for note in self.notes)]))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self.status}: {self.title}>"

    def _repr_html_(self) -> str:
        from contrastive import report

        return report.for_notebook(self.card())


@dataclass(frozen=True, kw_only=True, repr=False)
class _AboutCase(RulesAnswer):
    broken: list[Rule]
    culprits: list[Values]
    """For each broken rule, the values that break it."""
    alternatives: list[Change]
    has_limits: bool = False

    @property
    def changes(self) -> dict[str, tuple[Any, Any]] | None:
        """The old and the new value of each variable that the best change moves."""
        return self.alternatives[0].moves if self.alternatives else {}

    @property
    def cost(self) -> float | None:
        return self.alternatives[0].cost if self.alternatives else None

    @property
    def backend(self) -> str | None:
        return self.alternatives[0].result.backend if self.alternatives else None

    def to_dict(self) -> dict[str, Any]:
        listed = [
            {name: list(pair) for name, pair in each.moves.items()}
            for each in self.alternatives
            if each.moves is not None
        ]
        return super().to_dict() | {
            "broken": [rule.to_dict() for rule in self.broken],
            "changes": listed[0] if listed else self.changes,
            "alternatives": listed,
            "cost": self.cost,
            "backend": self.backend,
        }

    def _broken_rules(self, most: int | None) -> Passage:
        lines = [
            words.rule_text(rule) + f", but {words.values_text(values, most)}" * bool(values)
            for rule, values in zip(self.broken, self.culprits, strict=True)
        ]
        return Passage("Broken rules", lines)

    def _no_change(self, change: Change, what: str) -> str:
        if change.status is Status.UNKNOWN:
            return "The time ran out before a further change was found or ruled out."
        return f"No change{' within the limits' * self.has_limits} {what} (proved)."


@dataclass(frozen=True, kw_only=True, repr=False)
class Check(_AboutCase):
    valid: bool | None
    """Whether the case keeps the rules or, if it is partial, can be completed. None if unknown."""
    is_partial: bool = False
    conflict: Values | None = None
    """Choices that cannot all hold, none of them spare."""
    forced: Values | None = None
    """The values that follow from the choices."""
    narrowed: dict[str, str] | None = None
    """What follows for the variables that have several values left."""

    @property
    def title(self) -> str:
        return f"Does this case keep the rules of {self.file}?"

    def to_dict(self) -> dict[str, Any]:
        partial = {"conflict": self.conflict, "forced": self.forced, "narrowed": self.narrowed}
        return super().to_dict() | {"valid": self.valid} | (partial if self.is_partial else {})

    def passages(self, most: int | None) -> Iterator[Passage]:
        if self.valid is None:
            yield Passage(
                "", ["The time ran out before it was known whether the rules can be kept."]
            )
        elif self.valid and self.is_partial:
            yield Passage("", ["These choices can be completed."])
            yield Passage("What follows", self._consequences(most))
        elif self.valid:
            yield Passage("", ["The case is valid: it keeps every rule."])
        elif self.conflict:
            yield Passage(
                "", [f"These choices conflict: {words.values_text(self.conflict, most)}."]
            )
        elif self.is_partial:
            cause = "the rules contradict each other" * (self.conflict is not None)
            yield Passage("", [f"These choices cannot be completed{': ' * bool(cause)}{cause}."])
        yield self._broken_rules(most)
        yield Passage("Repair", [self._repair(*each) for each in enumerate(self.alternatives)])

    def _consequences(self, most: int | None) -> list[str]:
        forced = self.forced or {}
        others = {name: value for name, value in forced.items() if not isinstance(value, bool)}
        groups = {
            "Forced on": [name for name, value in forced.items() if value is True],
            "Forced off": [name for name, value in forced.items() if value is False],
            "Forced": [
                *(f"{name} is {words.value_text(value)}" for name, value in others.items()),
                *(self.narrowed or {}).values(),
            ],
        }
        lines = [f"{key}: {words.joined(own, most)}" for key, own in groups.items() if own]
        return lines or ["Nothing else is forced."]

    def _repair(self, number: int, change: Change) -> str:
        if change.moves is None:
            return self._no_change(change, "keeps all rules")
        least = "Least" if change.cost is None else "Cheapest"
        head = f"Alternative {number + 1}" if number else f"{least} repair"
        proof = "proved" if change.status is Status.OPTIMAL else "not proved: the time ran out"
        cost = "" if change.cost is None else f", costs {change.cost:g}"
        return f"{head} ({proof}{cost}): {words.moves_text(change.moves)}"


@dataclass(frozen=True, kw_only=True, repr=False)
class Why(_AboutCase):
    decision: str
    outcome: Any
    """A mapping if there are several outputs. None if no rule decides."""
    decided_by: Rule | None
    clash: list[Rule]
    """Rules that match together, under a policy that forbids it."""
    reason: Values | None
    """The fewest values that settle the outcome."""
    conditions: list[str]
    """For each value of the reason, the cell that it is in."""
    is_reason_proved: bool
    foil: Any
    new_outcomes: list[Any]
    """For each alternative."""
    has_distances: bool

    @property
    def new_outcome(self) -> Any:
        return next(iter(self.new_outcomes), None)

    @property
    def title(self) -> str:
        foil = "" if self.foil is None else f", and not {outcome_text(self.foil)}"
        if self.decided_by is None:
            return f"Why does {self.decision} give no outcome{foil}?"
        return f"Why does {self.decision} give {outcome_text(self.outcome)}{foil}?"

    def to_dict(self) -> dict[str, Any]:
        return super().to_dict() | {
            "decision": self.decision,
            "outcome": self.outcome,
            "decided_by": self.decided_by and self.decided_by.to_dict(),
            "clash": [rule.to_dict() for rule in self.clash],
            "reason": self.reason,
            "conditions": self.conditions,
            "new_outcome": self.new_outcome,
        }

    def passages(self, most: int | None) -> Iterator[Passage]:
        if self.decided_by:
            yield Passage(
                "", [f"{outcome_text(self.outcome)} by {words.row_text(self.decided_by)}"]
            )
        elif self.clash:
            count = counted(len(self.clash), "rule")
            yield Passage(
                "", [f"There is no outcome: {count} match, which the hit policy forbids."]
            )
            yield Passage("Rules that match", list(map(words.rule_text, self.clash)))
        else:
            yield Passage("", [f"There is no outcome: no rule of {self.decision} matches."])
        yield Passage(
            "What to change", [self._change(*each) for each in enumerate(self.alternatives)]
        )
        yield Passage("Why", self._reason(most))
        yield self._broken_rules(most)

    def _change(self, number: int, change: Change) -> str:
        if change.moves is None:
            other = "another outcome" if self.decided_by else "an outcome"
            return self._no_change(
                change, f"gives {other if self.foil is None else outcome_text(self.foil)}"
            )
        moves = words.moves_text(change.moves)
        if self.foil is None or isinstance(self.new_outcomes[number], dict):
            moves += f", which gives {outcome_text(self.new_outcomes[number])}"
        if number:
            doubt = " (not proved best: the time ran out)" * (change.status is not Status.OPTIMAL)
            return f"Or {moves}{doubt}."
        return f"{words.sentence(moves)} {words.proof_text(change, self.has_distances)}"

    def _reason(self, most: int | None) -> list[str]:
        if self.reason is None:
            return ["The time ran out before a reason was found."] * bool(self.decided_by)
        if not self.reason:
            return ["Every case gets this outcome (proved)."]
        head = (
            "Smallest reason (proved)"
            if self.is_reason_proved
            else "A reason (not proved smallest)"
        )
        return [f"{head}: {words.joined(self.conditions, most)}"]


def outcome_text(outcome: Any) -> str:
    if isinstance(outcome, dict):
        return ", ".join(f"{name} = {outcome_text(value)}" for name, value in outcome.items())
    if isinstance(outcome, list | tuple):
        return ", ".join(map(outcome_text, outcome))
    return str(outcome).lower() if isinstance(outcome, bool) else words.value_text(outcome)
