"""Runs the review of a rule set within a time limit, and gathers its events into the answer.

The review runs in a worker process, since nothing else can stop a SAT solver. It looks for errors
before warnings, and sends each finding as soon as it is confirmed.
"""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import cast

from contrastive.certificates import Certificate
from contrastive.errors import BackendError, InputError
from contrastive.ir.result import Status
from contrastive.logic.formula import all_of
from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.arithmetic.assumptions import doubt_text, free_texts, with_computed_values
from contrastive.rulesets.lint.answer import NOUNS, Lint
from contrastive.rulesets.lint.assertion_syntax import is_asserted, with_assertions
from contrastive.rulesets.lint.assertions import assertions_certificate
from contrastive.rulesets.lint.constraint_crosscheck import THIRD_SOLVER, crosscheck_constraints
from contrastive.rulesets.lint.constraint_findings import ConstraintReview
from contrastive.rulesets.lint.decisions import review_decisions
from contrastive.rulesets.lint.findings import (
    Assertion,
    Event,
    Finding,
    Kind,
    Level,
    Remaining,
    Unlisted,
    Verdict,
)
from contrastive.rulesets.regions import variables_of
from contrastive.runtime.runs import deadline_after
from contrastive.runtime.serving import Work
from contrastive.runtime.worker import Worker, listen
from contrastive.variables import Interval

_VOID = "whether any case keeps the rules"
_DEAD = "which flags and values are dead"
_DECISIONS = "the findings of the decisions and assertions"
_FALSE_OPTIONAL = "which features are false-optional"
_REDUNDANT = "which rules are redundant"
_CROSSCHECK = "whether the cross-check agrees"
_STILL_VOID = "no case keeps the rules, as in the old version, so nothing else was reviewed"


@dataclass(frozen=True)
class Review:
    """What to review, and how."""

    book: Rulebook
    """The rules, with all assertions."""
    old: Rulebook | None
    """An earlier version, whose findings are left out."""
    details: bool
    crosscheck: bool

    def steps(self) -> list[str]:
        """Returns the questions that the review answers, in their order."""
        book = self.book
        is_needed = {
            _VOID: True,
            _DEAD: bool(book.rules),
            _DECISIONS: bool(book.decisions or book.assertions),
            _FALSE_OPTIONAL: bool(book.features),
            _REDUNDANT: not all(rule.is_structural for rule in book.rules),
            _CROSSCHECK: self.crosscheck,
        }
        return [step for step in is_needed if is_needed[step]]

    def events(self, _deadline: float) -> Iterator[Event | str]:
        """Carries out the steps, and yields their events and any notes. Run it in a worker."""
        constraints = ConstraintReview(self.book, self.old, self.details)
        yield from constraints.findings(Kind.VOID)
        steps = self.steps()[1:]
        if constraints.is_void:
            steps = [step for step in steps if step == _CROSSCHECK]
            yield from (Assertion(rule, Verdict.VACUOUS) for rule in self.book.assertions)
            if constraints.was_void:
                yield _STILL_VOID
        kinds = {_DEAD: Kind.DEAD, _FALSE_OPTIONAL: Kind.FALSE_OPTIONAL, _REDUNDANT: Kind.REDUNDANT}
        while steps:
            yield Remaining(steps)
            step, *steps = steps
            if step == _DECISIONS:
                yield from self._on_decisions(None if constraints.was_void else self.old, steps)
            elif step == _CROSSCHECK:
                crosscheck_constraints(self.book, constraints.proved)
            else:
                yield from constraints.findings(kinds[step])
        yield Remaining([])

    def _on_decisions(self, old: Rulebook | None, later_steps: list[str]) -> Iterator[Event]:
        """Yields the events of the decisions and assertions."""
        for event in review_decisions(self.book, old=old, crosscheck=self.crosscheck):
            if isinstance(event, Remaining):
                yield Remaining([*event.questions, *later_steps])
            else:
                yield event


def lint(
    book: Rulebook,
    assertions: Sequence[str],
    old: Rulebook | None,
    *,
    decision: str | None,
    details: bool,
    crosscheck: bool,
    time_limit: float | None,
) -> Lint:
    """Returns all that a review has confirmed when it ends, or when the time runs out."""
    book = with_assertions(book.part(decision), assertions)
    if old is not None:
        old = _old_part(old, decision)
    review = Review(book, old, details, crosscheck)
    findings = []
    verdicts = []
    unlisted = []
    notes = []
    undecided: Sequence[str] = review.steps()
    for event in _events_within(review, time_limit):
        if isinstance(event, Finding):
            findings.append(_with_honest_example(book, event))
        elif isinstance(event, Assertion):
            verdicts.append(event)
        elif isinstance(event, Unlisted):
            unlisted.append(event)
        elif isinstance(event, Remaining):
            undecided = event.questions
        else:
            notes.append(event)
    findings.sort(key=lambda finding: (finding.level is Level.WARNING, finding.line or 0))
    status = Status.OPTIMAL
    if undecided:
        status = Status.FEASIBLE if findings else Status.UNKNOWN
    return Lint(
        file=book.file,
        status=status,
        notes=[*notes, *_whole_number_notes(book, findings)],
        layout=book.layout,
        certifier=partial(_certificate, book),
        book=book,
        findings=findings,
        assertions=_with_open_assertions(book, verdicts),
        unlisted=unlisted,
        undecided=list(undecided),
        since=None if old is None else old.file,
        removed_assertions=[] if old is None else _removed_assertions(old, book),
        decision=decision,
        has_details=details,
        crosschecked_by=[THIRD_SOLVER] if crosscheck and not undecided else [],
    )


def _with_honest_example(book: Rulebook, finding: Finding) -> Finding:
    """Returns a finding whose example has its computed values, or that says that it may not."""
    if finding.example is None or not (book.computed or book.free):
        return finding
    relevant = book.names
    if finding.kind is not Kind.ASSERTION:
        decision = book.decision(finding.decision)
        tables = (*decision.sources, decision)
        conditions = [row.condition for table in tables for row in table.rows]
        relevant = variables_of(book, all_of([book.formula(), decision.in_domain(), *conditions]))
    example, doubtful = with_computed_values(book, finding.example, relevant)
    if not doubtful:
        return replace(finding, example=example)
    return replace(
        finding,
        example=example,
        message=f"{finding.message}; {doubt_text(doubtful)}",
        assumptions=[*finding.assumptions, *free_texts(doubtful)],
    )


def _whole_number_notes(book: Rulebook, findings: Sequence[Finding]) -> list[str]:
    """Returns a hint for each number with a gap between two whole values, as in 17 < age < 18."""
    names = {
        name: None
        for finding in findings
        if finding.kind is Kind.GAP
        for name, condition in (finding.conditions or {}).items()
        if name in book.axes and name not in book.computed and isinstance(condition, dict)
        if _is_between_whole_numbers(Interval(*(condition[key] for key in Interval._fields)))
    }
    return [
        f"{name} may be a fraction, so it has a gap between two whole numbers; if it is always "
        f"whole, declare it as an integer, as in `{name}: integer`"
        for name in names
    ]


def _is_between_whole_numbers(interval: Interval) -> bool:
    """Whether an interval has just the numbers that lie strictly between some n and n + 1."""
    low, high = interval.low, interval.high
    if low is None or high is None or low in interval or high in interval:
        return False
    return low % 1 == 0 and high == low + 1


def _removed_assertions(old: Rulebook, new: Rulebook) -> list[Rule]:
    """Returns the old version's assertions that the new one does not have."""
    removed = [rule for rule in old.assertions if not is_asserted(new, rule)]
    return [rule._replace(text=rule.text.strip()) for rule in removed]


def _old_part(old: Rulebook, decision: str | None) -> Rulebook:
    """Returns the old version's part for a decision or, if it had no such decision, all of it."""
    try:
        return old.part(decision)
    except InputError:
        return old.part(None)


def _events_within(review: Review, time_limit: float | None) -> Iterator[Event | str]:
    """Yields the events that a worker sends before the time runs out."""
    with closing(Worker(Work(review.events), deadline_after(time_limit))) as worker:
        for _, message in listen([worker]):
            if isinstance(message, InputError):
                raise message
            if isinstance(message, BackendError):
                raise BackendError(f"the review {message}")
            yield cast(Event | str, message)


def _with_open_assertions(book: Rulebook, verdicts: list[Assertion]) -> list[Assertion]:
    """Returns each of the book's assertions with its verdict, which is unknown if none came."""
    by_rule = {(verdict.rule.line, verdict.rule.text): verdict for verdict in verdicts}
    return [
        by_rule.get((rule.line, rule.text), Assertion(rule, Verdict.UNKNOWN))
        for rule in book.assertions
    ]


def _certificate(book: Rulebook, answer: Lint, time_limit: float | None) -> Certificate:
    """Returns the certificate of the assertions. It lists all other claims as uncovered."""
    if not book.assertions:
        raise InputError(
            f"a certificate of `lint` proves assertions, and {book.file} has none; "
            "give one with --assert"
        )
    uncovered = [
        f"the {NOUNS[kind][1]}"
        for kind in answer.counts
        if kind not in (Kind.ASSERTION, Kind.VACUOUS)
    ]
    if not answer.undecided:
        uncovered.append("that there is no other finding")
    return assertions_certificate(book, answer.assertions, uncovered, time_limit)
