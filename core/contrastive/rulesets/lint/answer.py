"""The answer to `lint`, as data and as text."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from contrastive import proofs
from contrastive.ir.result import Claim, Status
from contrastive.prose import Section, counted, joined
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets import words
from contrastive.rulesets.answers import SAT_SOLVER, RulesAnswer
from contrastive.rulesets.arithmetic.assumptions import freedom_premises
from contrastive.rulesets.lint.findings import Assertion, Finding, Kind, Level, Unlisted, Verdict
from contrastive.textfiles import printable

if TYPE_CHECKING:
    from contrastive.rulesets.reports.contents import Report

NOUNS = {
    Kind.VOID: ("contradiction", "contradictions"),
    Kind.DEAD: ("dead value", "dead values"),
    Kind.GAP: ("gap", "gaps"),
    Kind.OVERLAP: ("overlap", "overlaps"),
    Kind.UNREACHABLE: ("unreachable rule", "unreachable rules"),
    Kind.ASSERTION: ("broken assertion", "broken assertions"),
    Kind.VACUOUS: ("vacuous assertion", "vacuous assertions"),
    Kind.FALSE_OPTIONAL: ("false-optional feature", "false-optional features"),
    Kind.REDUNDANT: ("redundant rule", "redundant rules"),
}
"""What to call one finding of each kind, and several."""
_MOST_PRINTED = 20
"""How many findings of one kind are printed without `details`. JSON has them all."""


@dataclass(frozen=True, kw_only=True, repr=False)
class Lint(RulesAnswer):
    """The answer to `lint`: what is wrong with a rule set, and which assertions hold.

    Its status is `optimal` if the review is complete. If time ran out, it is `feasible` with some
    findings, and else `unknown`.
    """

    book: Rulebook = field(compare=False)
    """What was reviewed."""
    findings: list[Finding]
    """The errors and then the warnings, each by line."""
    assertions: list[Assertion]
    """Each assertion with its verdict."""
    unlisted: list[Unlisted]
    """The kinds of which a decision has more findings than were sought."""
    undecided: list[str]
    """In words, the questions that were still open when the time ran out."""
    since: str | None
    """The file of the old version, whose findings are left out."""
    removed_assertions: Sequence[Rule]
    """The assertions that the old version's file has, and this one lacks."""
    decision: str | None
    """The decision to which the review was confined, with those that feed it."""
    has_details: bool
    """Whether the text lists every finding, with its causes and its example."""
    crosschecked_by: Sequence[str]
    """The names of what repeated the whole review."""

    @property
    def errors(self) -> list[Finding]:
        """The findings that fail the review."""
        return [finding for finding in self.findings if finding.level is Level.ERROR]

    @property
    def warnings(self) -> list[Finding]:
        """The other findings."""
        return [finding for finding in self.findings if finding.level is Level.WARNING]

    @property
    def proved(self) -> list[Assertion]:
        """The assertions that hold in every valid case, and are not vacuous."""
        return [assertion for assertion in self.assertions if assertion.verdict is Verdict.PROVED]

    @property
    def counts(self) -> dict[Kind, int]:
        """The number of findings of each kind that has any."""
        counts = Counter(finding.kind for finding in self.findings)
        return {kind: counts[kind] for kind in Kind if counts[kind]}

    @property
    def title(self) -> str:
        """The question, as a heading."""
        return f"Review of {self.file}"

    @property
    def claim(self) -> Claim:
        """That these are the findings, with what narrows the review."""
        parts: list[Finding | Assertion] = [*self.findings, *self.assertions]
        checks = [] if self.status is Status.UNKNOWN else [SAT_SOLVER]
        checks += [name for part in parts for name in part.checked_by]
        checks += self.crosschecked_by
        premises = [text for part in parts for text in part.assumptions]
        premises += freedom_premises(self.book)
        if self.decision is not None:
            premises.append(f"the only decisions are {self.decision} and those that feed it")
        if self.since is not None:
            premises.append(f"the findings that {self.since} has too are left out")
        return Claim(
            self.status, list(dict.fromkeys(checks)), premises=list(dict.fromkeys(premises))
        )

    @property
    def summary(self) -> str:
        """The opening line, with the number of findings of each kind."""
        counts = list(self._counts_in_words().values())
        scope = "" if self.decision is None else f", decision {self.decision}"
        if self.since is not None:
            scope += f", new since {self.since}"
        so_far = " so far" if self.undecided else ""
        return f"{self.file}{scope}: {joined(counts) or 'no findings'}{so_far}"

    @property
    def caveats(self) -> list[str]:
        """A sentence for each way in which the list of findings is not complete."""
        sentences = [
            f"There are more {NOUNS[kind][1]} in {decision}, too many to list."
            for kind, decision in self.unlisted
        ]
        sentences += [
            f"Still {assertion.verdict}, as in {self.since}: {assertion}"
            for assertion in self.assertions
            if assertion.is_left_out
        ]
        sentences += [
            f"No longer asserted: {words.rule_text(rule)}" for rule in self.removed_assertions
        ]
        free = [*self.book.computed, *self.book.free]
        if free:
            sentences.append(f"Taken as free to have any value: {joined(free)}.")
        if self.undecided:
            sentences.append(f"The time ran out. Not decided: {'; '.join(self.undecided)}.")
        return sentences

    @property
    def closing(self) -> str:
        """The last line, such as "2 errors"."""
        new = "" if self.since is None else "new "
        text = counted(len(self.errors), f"{new}error") if self.errors else f"No {new}errors"
        if self.unlisted:
            text = f"More than {text}"
        if self.warnings:
            text += f", {counted(len(self.warnings), f'{new}warning')}"
        return f"{text} so far" if self.undecided else text

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON, with all findings and the verdicts on the assertions."""
        return super().to_dict() | {
            "file": self.file,
            "since": self.since,
            "decision": self.decision,
            "errors": len(self.errors),
            "warnings": len(self.warnings),
            "counts": {str(kind): count for kind, count in self.counts.items()},
            "findings": [finding.to_dict() for finding in self.findings],
            "assertions": [assertion.to_dict() for assertion in self.assertions],
            "removed_assertions": [rule.to_dict() for rule in self.removed_assertions],
            "unlisted": [unlisted.to_dict() for unlisted in self.unlisted],
            "undecided": self.undecided,
        }

    def sections(self, most: int | None) -> Iterator[Section]:
        """Yields the counts, the errors, the warnings, and what was proved or left open."""
        is_whole = most is None or self.has_details
        yield Section("", [self.summary])
        yield Section("Errors", list(self._finding_lines(self.errors, is_whole)))
        yield Section("Warnings", list(self._finding_lines(self.warnings, is_whole)))
        yield Section("Assertions", self._proved_lines())
        yield Section("", self.caveats)

    def fill_report(self, report: "Report") -> None:
        """Adds the counts as the summary, a list for each kind of finding, and the tables."""
        from contrastive.rulesets.reports.contents import Link
        from contrastive.rulesets.reports.of_review import add_findings

        report.summary += [f"{self.closing}.", *self.caveats, *proofs.assumption_lines(self.claim)]
        tables = add_findings(report, self.book, self.findings, self._counts_in_words())
        if self.proved:
            report.counts.append(Link(f"Proved: {counted(len(self.proved), 'assertion')}"))
        report.add_sections([Section("Assertions that hold", self._proved_lines())])
        report.parts += tables

    def _counts_in_words(self) -> dict[Kind, str]:
        """Returns the number of findings of each kind that has any, such as "2 gaps"."""
        cut_short = {unlisted.kind for unlisted in self.unlisted}
        return {
            kind: f"{'more than ' if kind in cut_short else ''}{counted(count, *self._nouns(kind))}"
            for kind, count in self.counts.items()
        }

    def _proved_lines(self) -> list[str]:
        """Returns a line for each assertion that holds."""
        return [
            proofs.of_assertion(str(assertion), assertion.assumptions, assertion.note)
            for assertion in self.proved
        ]

    def __str__(self) -> str:
        return f"{super().__str__()}\n{printable(self.closing)}"

    def _nouns(self, kind: Kind) -> tuple[str, str]:
        """Returns what to call one finding of a kind in this file, and several."""
        if kind is Kind.DEAD and self.book.features:
            return "dead feature", "dead features"
        return NOUNS[kind]

    def _finding_lines(self, findings: list[Finding], is_whole: bool) -> Iterator[str]:
        """Yields the lines of all findings or, unless `is_whole`, of the first of each kind."""
        seen = Counter[Kind]()
        for finding in findings:
            seen[finding.kind] += 1
            if is_whole or seen[finding.kind] <= _MOST_PRINTED:
                yield str(finding)
                # The messages of the other kinds name their causes themselves.
                if is_whole or finding.kind in (Kind.VOID, Kind.DEAD):
                    most = None if is_whole else words.MOST_LISTED
                    yield from (f"    {line}" for line in finding.evidence(most))
        for kind, count in seen.items():
            if not is_whole and count > _MOST_PRINTED:
                one, several = self._nouns(kind)
                rest = counted(count - _MOST_PRINTED, f"more {one}", f"more {several}")
                yield f"... and {rest}, too many to list here. --details or --json lists all."
