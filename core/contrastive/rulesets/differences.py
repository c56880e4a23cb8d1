"""The answer to `diff`, which compares two versions of a rule set, as data, text and HTML.

A *case* gives each variable a value. It is *valid* if it satisfies the rules. A *decision* is a
table that gives an outcome. A *flag*, or *option*, is a Boolean variable.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from contrastive import proofs
from contrastive.ir.result import Claim
from contrastive.prose import Section, counted, joined
from contrastive.rules import Layout, Rule, Rulebook
from contrastive.rulesets import words
from contrastive.rulesets.answers import EVALUATION, SAT_SOLVER, SECOND_SOLVER, RulesAnswer
from contrastive.rulesets.arithmetic.assumptions import freedom_premises
from contrastive.rulesets.cases import Values
from contrastive.rulesets.changed_regions import Move
from contrastive.variables import dates_as_text

if TYPE_CHECKING:
    from contrastive.rulesets.reports.contents import Report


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
        return self.rule.to_dict() | {
            "example": dates_as_text(self.example),
            "because": dates_as_text(self.because),
        }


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
        premises = freedom_premises(self.old_book, self.book)
        checks = [] if self.same is None else [SAT_SOLVER]
        if self.same or self.dead:
            checks.append(SECOND_SOLVER)
        if self.forbidden or self.allowed or self.moved:
            checks.append(EVALUATION)
        return Claim(self.status, checks, limits=limits, premises=premises)

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON, with each sort of difference."""
        return super().to_dict() | {
            "same": self.same,
            "forbidden": [rule.to_dict() for rule in self.forbidden],
            "allowed": [rule.to_dict() for rule in self.allowed],
            **{key: list(getattr(self, key)) for key in ("added", "removed", "dead")},
            "moved": [dates_as_text(move.to_dict()) for move in self.moved],
            "layout": {
                "old": self.old_layout and self.old_layout._asdict(),
                "new": self.layout and self.layout._asdict(),
            },
        }

    def sections(self, most: int | None) -> Iterator[Section]:
        """Yields a section for each sort of difference."""
        if self.same is not False:
            yield Section("", [proofs.of_sameness(self.claim)])
        yield from self._changed_rules(most)
        lines = []
        for move in self.moved:
            text = move.text(names_decision=self.has_several_decisions)
            rows = move.rows_text(most)
            lines.append(f"{text}\n  {rows}" if rows else text)
        yield Section("Outcomes", lines)
        yield Section("Limits", proofs.assumption_lines(self.claim))

    def files(self) -> dict[str, str]:
        """Returns the paths of both versions, by their labels in a report."""
        return {"Old version": self.old_file, "New version": self.file}

    def fill_report(self, report: "Report") -> None:
        """Adds the counts of the differences, their lists, and the tables of both versions."""
        from contrastive.rulesets.reports.of_diff import add_moves

        if self.same is False:
            report.summary += ["The two versions differ in meaning.", *self._count_sentences()]
        else:
            report.summary.append(proofs.of_sameness(self.claim))
        report.summary += proofs.assumption_lines(self.claim)
        report.add_sections(self._changed_rules(None))
        if self.old_book and self.book:
            add_moves(report, self.old_book, self.book, self.moved)

    def _count_sentences(self) -> list[str]:
        """Returns a sentence for each sort of difference that there is."""
        counts = [
            ("Cases that were valid now break {}.", len(self.forbidden), "rule"),
            ("Cases that broke {} are now valid.", len(self.allowed), "old rule"),
            ("The new version adds {}.", len(self.added), "option"),
            ("The new version drops {}.", len(self.removed), "option"),
            ("{} can no longer be chosen.", len(self.dead), "option"),
            ("The outcome changes for {} of cases:", len(self.moved), "group"),
        ]
        return [text.format(counted(count, noun)) for text, count, noun in counts if count]

    def _changed_rules(self, most: int | None) -> Iterator[Section]:
        """Yields the differences in which cases are valid, and in the options."""
        yield Section("Newly forbidden", _rule_lines(self.forbidden, "now forbids", most))
        yield Section("No longer forbidden", _rule_lines(self.allowed, "no longer forbids", most))
        options = {"New": self.added, "Gone": self.removed, "Can no longer be chosen": self.dead}
        lines = [f"{label}: {joined(names, most)}" for label, names in options.items() if names]
        yield Section("Options", lines)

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
