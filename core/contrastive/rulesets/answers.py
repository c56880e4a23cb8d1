"""The answers to `check` and `why`, as data, text and HTML."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, NamedTuple

from contrastive.ir.result import FORMAT, Status
from contrastive.rules import Layout, Rule
from contrastive.rulesets import change_words, words
from contrastive.rulesets.cases import Values
from contrastive.rulesets.changes import Change
from contrastive.rulesets.outcomes import Cause, NoOutcome
from contrastive.rulesets.words import outcome_text
from contrastive.textfiles import printable
from contrastive.variables import Limits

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
    layout: Layout | None = None
    """The roles of a table's columns, if they were inferred."""

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def passages(self, most: int | None) -> Iterator[Passage]:
        """With `most` values in a sentence."""

    def question(self) -> list[Passage]:
        """What was asked, for a report, whose reader has not seen the command."""
        return []

    def layout_lines(self) -> list[str]:
        return [] if self.layout is None else [words.layout_text(self.file, self.layout)]

    def to_dict(self) -> dict[str, Any]:
        return {
            "format": FORMAT,
            "status": str(self.status),
            "notes": self.notes,
            "layout": self.layout and self.layout._asdict(),
        }

    def card(self) -> "Markup":
        """The answer as HTML."""
        from contrastive import report

        passages = [*self.passages(None), *self.question(), Passage("Columns", self.layout_lines())]
        passages = [passage for passage in passages if passage.lines]
        return report.render("rules.html", title=self.title, passages=passages, notes=self.notes)

    def __str__(self) -> str:
        lines = [line for passage in self.passages(words.MOST_LISTED) for line in passage.lines]
        lines += [f"Note: {note}." for note in self.notes]
        return printable("\n".join([*lines, *self.layout_lines()]))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self.status}: {self.title}>"

    def _repr_html_(self) -> str:
        from contrastive import report

        return report.for_notebook(self.card())


@dataclass(frozen=True, kw_only=True, repr=False)
class _AboutCase(RulesAnswer):
    case: Values
    limits: Limits | None = None
    broken: list[Rule] = field(default_factory=list)
    culprits: list[Values] = field(default_factory=list)
    """For each broken rule, the values that break it."""
    no_outcome: list[NoOutcome] = field(default_factory=list)
    """The decisions that were asked about, and give the case no outcome."""
    alternatives: list[Change] = field(default_factory=list)

    @property
    def open_ends(self) -> dict[str, float]:
        """For each number that the best change moves just past a bound, that bound."""
        return self.alternatives[0].open_ends if self.alternatives else {}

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

    def question(self) -> list[Passage]:
        limits = words.limit_lines(self.limits) if self.limits else []
        return [Passage("The case", words.case_lines(self.case)), Passage("Limits", limits)]

    def to_dict(self) -> dict[str, Any]:
        listed = [
            {name: list(pair) for name, pair in change.moves.items()}
            for change in self.alternatives
            if change.moves is not None
        ]
        return super().to_dict() | {
            "broken": [rule.to_dict() for rule in self.broken],
            "no_outcome": [undecided.to_dict() for undecided in self.no_outcome],
            "changes": listed[0] if listed else self.changes,
            "open_ends": self.open_ends,
            "alternatives": listed,
            "cost": self.cost,
            "backend": self.backend,
        }

    def _broken_rules(self, most: int | None) -> Passage:
        lines = []
        for rule, values in zip(self.broken, self.culprits, strict=True):
            text = words.rule_text(rule)
            lines.append(f"{text}, but {words.values_text(values, most)}" if values else text)
        return Passage("Broken rules", lines)

    def _missing_outcomes(self) -> Iterator[Passage]:
        for undecided in self.no_outcome:
            if undecided.cause is None:
                yield Passage("", [f"{undecided.decision} must give an outcome."])
                continue
            subject = f" of {undecided.decision}" if len(self.no_outcome) > 1 else ""
            yield Passage("", [f"There is no outcome{subject}: {words.cause_text(undecided)}."])
            heading = "Rules that match" if undecided.cause is Cause.OVERLAP else "Input values"
            yield Passage(heading, list(map(words.rule_text, undecided.rules)))

    def _no_change(self, change: Change, what: str) -> str:
        if change.status is Status.UNKNOWN:
            return "The time ran out before a further change was found or ruled out."
        subject = "No change within the limits" if self.limits else "No change"
        return f"{subject} {what} (proved)."


@dataclass(frozen=True, kw_only=True, repr=False)
class Check(_AboutCase):
    valid: bool | None = None
    """Whether the case keeps the rules and gets its outcomes or, if partial, can be completed so.

    None if that is unknown.
    """
    has_decisions: bool = False
    is_partial: bool = False
    conflict: Values | None = None
    """Choices that cannot all hold, none of them spare."""
    forced: Values | None = None
    """The values that follow from the choices."""
    narrowed: dict[str, str] | None = None
    """What follows for the variables that have several values left."""
    outcomes: Values | None = None
    """The outputs of decisions that the choices settle."""

    @property
    def title(self) -> str:
        return f"Does this case keep the rules of {self.file}?"

    def to_dict(self) -> dict[str, Any]:
        keys = super().to_dict() | {"valid": self.valid}
        if self.is_partial:
            for key in ("conflict", "forced", "narrowed", "outcomes"):
                keys[key] = getattr(self, key)
        return keys

    def passages(self, most: int | None) -> Iterator[Passage]:
        yield Passage("", self._verdict(most))
        if self.valid and self.is_partial:
            yield Passage("What follows", self._consequences(most))
        yield self._broken_rules(most)
        yield from self._missing_outcomes()
        repairs = [self._repair(number, change) for number, change in enumerate(self.alternatives)]
        if self.limits and self.changes:
            repairs.append("Only repairs within the limits were considered.")
        yield Passage("Repair", repairs)

    def _verdict(self, most: int | None) -> list[str]:
        """The opening sentence. An invalid case needs none before the rules that it breaks."""
        if self.valid is None:
            return ["The time ran out before it was known whether the rules can be kept."]
        if self.valid and self.is_partial:
            return ["These choices can be completed."]
        if self.valid:
            return ["The case is valid: it keeps every rule."]
        if self.conflict:
            return [f"These choices conflict: {words.values_text(self.conflict, most)}."]
        if self.conflict is not None and self.no_outcome:
            return ["These choices cannot be completed: no valid case gets an outcome."]
        if self.conflict is not None:
            return ["These choices cannot be completed: the rules contradict each other."]
        if self.is_partial:
            return ["These choices cannot be completed."]
        if not self.broken and not self.no_outcome:
            return ["The case is not valid. The time ran out before its broken rules were found."]
        return []

    def _consequences(self, most: int | None) -> list[str]:
        forced = self.forced or {}
        others = [
            words.values_text({name: value})
            for name, value in forced.items()
            if not isinstance(value, bool)
        ]
        outcomes = self.outcomes or {}
        groups = {
            "Forced on": [name for name, value in forced.items() if value is True],
            "Forced off": [name for name, value in forced.items() if value is False],
            "Forced": [*others, *(self.narrowed or {}).values()],
            "Decided": [f"{name} is {outcome_text(value)}" for name, value in outcomes.items()],
        }
        lines = [f"{head}: {words.joined(parts, most)}" for head, parts in groups.items() if parts]
        return lines or ["Nothing else is forced."]

    def _repair(self, number: int, change: Change) -> str:
        if change.moves is None:
            aim = "keeps all rules and gets an outcome" if self.has_decisions else "keeps all rules"
            return self._no_change(change, aim)
        least = "Least" if change.cost is None else "Cheapest"
        head = f"Alternative {number + 1}" if number else f"{least} repair"
        proof = "proved" if change.status is Status.OPTIMAL else "not proved: the time ran out"
        cost = "" if change.cost is None else f", {change_words.cost_text(change)}"
        return f"{head} ({proof}{cost}): {change_words.moves_text(change)}"


@dataclass(frozen=True, kw_only=True, repr=False)
class Why(_AboutCase):
    decision: str
    outcome: Any
    """A mapping if there are several outputs. None if no rule decides."""
    decided_by: Rule | None
    reason: Values | None
    """The fewest values that settle the outcome."""
    conditions: list[str]
    """For each value of the reason, the widest condition on it that keeps the outcome."""
    is_reason_proved: bool
    foil: Any
    new_outcomes: list[Any]
    """For each alternative."""
    has_distances: bool
    has_rules: bool
    """Whether the file has rules beside its decisions, which a changed case must keep."""

    @property
    def clash(self) -> list[Rule]:
        """Rules that match together, under a policy that forbids it."""
        overlaps = [undecided for undecided in self.no_outcome if undecided.cause is Cause.OVERLAP]
        return overlaps[0].rules if overlaps else []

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
            row = words.row_text(self.decided_by)
            yield Passage("", [f"{outcome_text(self.outcome)} by {row}"])
        yield from self._missing_outcomes()
        changes = [self._change(number, change) for number, change in enumerate(self.alternatives)]
        yield Passage("What to change", changes)
        if self.decided_by:
            yield Passage("Why", [self._reason(most)])
        yield self._broken_rules(most)

    def _change(self, number: int, change: Change) -> str:
        if change.moves is None:
            other = "another outcome" if self.decided_by else "an outcome"
            aim = f"gives {other if self.foil is None else outcome_text(self.foil)}"
            return self._no_change(change, f"keeps the rules and {aim}" if self.has_rules else aim)
        moves = change_words.moves_text(change)
        if self.foil is None or isinstance(self.new_outcomes[number], dict):
            moves += f", which gives {outcome_text(self.new_outcomes[number])}"
        if number == 0:
            proof = change_words.proof_text(change, self.has_distances, bool(self.limits))
            return f"{words.sentence(moves)} {proof}"
        if change.status is Status.OPTIMAL:
            return f"Or {moves}."
        return f"Or {moves} (not proved best: the time ran out)."

    def _reason(self, most: int | None) -> str:
        if self.reason is None:
            return "The time ran out before a reason was found."
        if not self.reason and self.has_rules and not self.broken:
            return "Every case that keeps the rules gets this outcome (proved)."
        if not self.reason:
            return "Every case gets this outcome (proved)."
        conditions = words.joined(self.conditions, most)
        if self.is_reason_proved:
            return f"Smallest reason (proved): {conditions}"
        return f"A reason (not proved smallest): {conditions}"
