"""The answers of a rule set to `check` and `why`, as data, text and HTML.

A *case* gives each variable a value, and a *partial* one, also called choices, only some of them. A
*decision* is a table that gives an outcome, and the *foil* is the outcome that the user wants
instead. *Limits* say what may change.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

from contrastive import proofs
from contrastive.certificates import Certificate
from contrastive.ir.result import FORMAT, Claim, Status
from contrastive.prose import Section, counted, joined, sentence
from contrastive.rules import Layout, Rule, Rulebook
from contrastive.rulesets import words
from contrastive.rulesets.cases import Values
from contrastive.rulesets.chains import DecidedBy, Step
from contrastive.rulesets.changes import Change
from contrastive.rulesets.holding import held_values
from contrastive.rulesets.outcomes import Cause, NoOutcome
from contrastive.rulesets.words import outcome_text
from contrastive.runtime.runs import DEFAULT_TIME_LIMIT
from contrastive.textfiles import printable
from contrastive.variables import Limits, dates_as_text

if TYPE_CHECKING:
    from markupsafe import Markup

    from contrastive.rulesets.reports.contents import Report

SAT_SOLVER = "glucose"
"""The name in `checked_by` of the SAT solver, for questions that go to no backend."""
SECOND_SOLVER = "cadical"
"""The name in `checked_by` of the SAT solver that proves a claim a second time."""
_NO_MATCH = "No rule matches."
EVALUATION = "rules"
"""The name in `checked_by` for evaluating the rules, and any limits, on a case's own values."""


@dataclass(frozen=True, kw_only=True, repr=False)
class RulesAnswer(ABC):
    """What all answers about a rule set share. They print as text, and a notebook draws them."""

    file: str
    book: Rulebook | None = field(default=None, compare=False)
    """The rules that were asked about, whose tables a report draws."""
    status: Status
    notes: list[str] = field(default_factory=list)
    """What the user should check."""
    premises: Sequence[str] = ()
    """What the file's format assumes beside the `claim`, such as which facts a case can have."""
    layout: Layout | None = None
    """The roles of a table's columns, if they were inferred."""
    certifier: Callable[[Any, float | None], Certificate] = field(compare=False)
    """Makes the certificate of this answer within a time limit."""
    is_certified: bool = False
    """Whether a command has had the checker confirm the certificate."""

    @property
    @abstractmethod
    def title(self) -> str:
        """The question, as a heading."""

    @property
    @abstractmethod
    def claim(self) -> Claim:
        """What the answer claims, what narrows that claim, and what confirmed it."""

    @abstractmethod
    def sections(self, most: int | None) -> Iterator[Section]:
        """Yields the answer, with up to `most` values in a sentence. Only HTML shows headings."""

    @property
    def assumptions(self) -> list[str]:
        """Everything that narrows the cases that the answer covers, in words."""
        return [*self.claim.assumptions, *self.premises]

    @property
    def checked_by(self) -> list[str]:
        """The names of the searches and checks that confirmed the answer."""
        checks = list(self.claim.checked_by)
        return [*checks, "certificate"] if self.is_certified else checks

    def certificate(self, time_limit: float | None = DEFAULT_TIME_LIMIT) -> Certificate:
        """Returns proofs of the answer's claims, which `contrastive_checker` can confirm.

        What cannot be proved in time is listed as uncovered. Raises BackendError if a claim turns
        out to be false.
        """
        return self.certifier(self, time_limit)

    def question(self) -> list[Section]:
        """Returns what was asked, for a report, whose reader has not seen the command."""
        return []

    def layout_lines(self) -> list[str]:
        """Returns how the columns of a table were read, if that was inferred."""
        return [] if self.layout is None else [words.layout_text(self.file, self.layout)]

    def to_dict(self) -> dict[str, Any]:
        """Returns what `--json` prints."""
        return {
            "format": FORMAT,
            **self.claim.to_dict(),
            "assumptions": self.assumptions,
            "checked_by": self.checked_by,
            "notes": self.notes,
            "layout": self.layout and self.layout._asdict(),
        }

    def card(self) -> "Markup":
        """Returns the answer as HTML."""
        from contrastive.rulesets.reports.contents import Report  # Importing Jinja takes a while.

        report = Report(self.title, self.files(), self.checked_by)
        self.fill_report(report)
        report.summary += map(sentence, self.premises)
        report.add_sections([*self.question(), Section("Columns", self.layout_lines())])
        return report.html(self.notes)

    def files(self) -> dict[str, str]:
        """Returns the paths of the files that were asked about, by their labels in a report."""
        return {"File": self.file}

    def fill_report(self, report: "Report") -> None:
        """Adds the answer's summary, lists and tables to its report."""
        report.add_sections(self.sections(None))

    def __str__(self) -> str:
        lines = [line for section in self.sections(words.MOST_LISTED) for line in section.lines]
        lines += map(sentence, self.premises)
        lines += [f"Note: {note}." for note in self.notes]
        return printable("\n".join([*lines, *self.layout_lines()]))

    def __repr__(self) -> str:
        return f"<{type(self).__name__}, {self.status}: {self.title}>"

    def _repr_html_(self) -> str:
        """Returns the HTML that a notebook shows."""
        from contrastive import report

        return report.for_notebook(self.card())


@dataclass(frozen=True, kw_only=True, repr=False)
class _AboutCase(RulesAnswer):
    """An answer about one case, with the rules that it breaks and the best changes to it."""

    case: Values
    limits: Limits | None = None
    broken: list[Rule] = field(default_factory=list)
    """The rules that the case does not satisfy."""
    culprits: list[Values] = field(default_factory=list)
    """For each broken rule, the values that break it."""
    no_outcome: list[NoOutcome] = field(default_factory=list)
    """The decisions that were asked about, and give the case no outcome."""
    alternatives: list[Change] = field(default_factory=list)
    """The best change first. One with no moves says that there is none, or that time ran out."""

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
        """What the best change costs, under the objective `cost`."""
        return self.alternatives[0].cost if self.alternatives else None

    @property
    def backend(self) -> str | None:
        """The backend that searched for the best change, if one was needed."""
        return self.alternatives[0].result.backend if self.alternatives else None

    def question(self) -> list[Section]:
        """Returns the case and the limits, for a report."""
        return [
            Section("The case", words.case_lines(self.case)),
            Section("Limits", words.limit_lines(self.limits)),
        ]

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON, with the broken rules and the changes."""
        alternatives = [self._claim_of(change).to_dict()["changes"] for change in self.alternatives]
        return super().to_dict() | {
            "broken": [rule.to_dict() for rule in self.broken],
            "no_outcome": [undecided.to_dict() for undecided in self.no_outcome],
            "open_ends": self.open_ends,
            "alternatives": [changes for changes in alternatives if changes is not None],
            "cost": self.cost,
            "backend": self.backend,
        }

    def _add_tables(self, report: "Report") -> None:
        """Adds each decision's table to a report, marked for the case and its best change."""
        from contrastive.rulesets.reports.of_case import add_tables

        if self.book and self.book.decisions:
            new_values = {name: new for name, (_, new) in (self.changes or {}).items()}
            add_tables(report, self.book, self.case, new_values)

    @property
    def held_text(self) -> str:
        """The names of the inputs that no change may move, or "" if there are none."""
        if self.book is None:
            return ""
        held = held_values(self.book, self.case)
        inputs = [name for name in held if name not in self.book.computed]
        return joined(inputs) if inputs else ""

    def _claim_of(self, change: Change) -> Claim:
        """Returns what is claimed of one of the alternatives."""
        limits = words.limit_lines(self.limits)
        checks = [*change.result.checked_by, *change.checks]
        return Claim(change.status, checks, change.moves, limits)

    def _broken_rules(self, most: int | None) -> Section:
        """Returns each broken rule with up to `most` of the values that break it."""
        lines = []
        for rule, values in zip(self.broken, self.culprits, strict=True):
            text = words.rule_text(rule)
            lines.append(f"{text}, but {words.values_text(values, most)}" if values else text)
        return Section("Broken rules", lines)

    def _missing_outcomes(self) -> Iterator[Section]:
        """Yields why each decision gives no outcome, and the rules that are to blame."""
        for undecided in self.no_outcome:
            if undecided.cause is None:
                yield Section("", [f"{undecided.decision} must give an outcome."])
                continue
            subject = f" of {undecided.decision}" if len(self.no_outcome) > 1 else ""
            yield Section("", [f"There is no outcome{subject}: {words.cause_text(undecided)}."])
            heading = "Rules that match" if undecided.cause is Cause.OVERLAP else "Input values"
            yield Section(heading, list(map(words.rule_text, undecided.rules)))


def _measures(change: Change) -> proofs.LeastChange:
    """Returns the size and the cost of a change, and whether no smaller one exists."""
    count = len(change.moves or ())
    return proofs.LeastChange(
        count,
        fewest=count if change.is_fewest else 0,
        cost=change.cost,
        is_by_cost=change.cost is not None,
        is_open_ended=bool(change.open_ends),
    )


@dataclass(frozen=True, kw_only=True, repr=False)
class Check(_AboutCase):
    """The answer to `check`: whether a case satisfies the rules, and if not its least repair."""

    valid: bool | None = None
    """Whether the case is valid or, if partial, can be completed to a valid one.

    A valid case satisfies the rules and gets its outcomes. None if that is unknown.
    """
    verdict_checks: list[str] = field(default_factory=list)
    """The names of what confirmed `valid`, and the forced values."""
    has_decisions: bool = False
    """Whether the file has decisions, which must give the case an outcome."""
    is_partial: bool = False
    """Whether the variables that the case leaves out are open."""
    conflict: Values | None = None
    """A minimal set of choices that cannot all hold."""
    is_conflict_proved: bool = False
    """Whether no fewer choices conflict. If time ran out, the `conflict` may have some to spare."""
    forced: Values | None = None
    """The values that follow from the choices."""
    narrowed: dict[str, str] | None = None
    """What follows for the variables that have several values left."""
    outcomes: Values | None = None
    """The outputs of decisions that the choices settle."""

    @property
    def title(self) -> str:
        """The question, as a heading."""
        return f"Does this case keep the rules of {self.file}?"

    @property
    def claim(self) -> Claim:
        """What is proved of the best repair or, with none, of the case itself."""
        if self.alternatives:
            best = self._claim_of(self.alternatives[0])
            checks = list(dict.fromkeys([*best.checked_by, *self.verdict_checks]))
            return replace(best, status=self.status, checked_by=checks)
        # Limits bind only a repair, so they narrow nothing here.
        return Claim(self.status, self.verdict_checks, self.changes)

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON, with the verdict and what follows from a partial case."""
        keys = ["valid"]
        if self.is_partial:
            keys += ["conflict", "forced", "narrowed", "outcomes"]
        return dates_as_text(super().to_dict() | {key: getattr(self, key) for key in keys})

    def sections(self, most: int | None) -> Iterator[Section]:
        """Yields the verdict, the broken rules and the repairs."""
        yield Section("", self._verdict(most))
        if self.valid and self.is_partial:
            yield Section("What follows", self._consequences(most))
        yield self._broken_rules(most)
        yield from self._missing_outcomes()
        repairs = [self._repair(rank, change) for rank, change in enumerate(self.alternatives)]
        yield Section("Repair", [*repairs, *self._limits_remark()])

    def fill_report(self, report: "Report") -> None:
        """Adds the verdict and the best repair as the summary, then the lists and the tables."""
        report.summary += self._verdict(words.MOST_LISTED) or ["The case is not valid."]
        if self.broken:
            verb = "They clash with" if self.is_partial else "It breaks"
            report.summary.append(f"{verb} {counted(len(self.broken), 'rule')}.")
        report.add_sections([self._broken_rules(None), *self._missing_outcomes()])
        if self.valid and self.is_partial:
            report.add_sections([Section("What follows", self._consequences(None))])
        repairs = [self._repair(rank, change) for rank, change in enumerate(self.alternatives)]
        report.summary += [*repairs[:1], *self._limits_remark()]
        report.add_sections([Section("Other repairs", repairs[1:])])
        if not self.is_partial:
            self._add_tables(report)

    def _limits_remark(self) -> list[str]:
        """Returns the sentence that limits narrowed the repairs, if they did."""
        if self.limits and self.changes:
            return ["Only repairs within the limits were considered."]
        return []

    def _verdict(self, most: int | None) -> list[str]:
        """Returns the opening sentence. An invalid case needs none before its broken rules."""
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
        """Returns what follows from the choices, with a line for each sort of consequence."""
        forced = self.forced or {}
        non_flags = [
            words.values_text({name: value})
            for name, value in forced.items()
            if not isinstance(value, bool)
        ]
        outcomes = self.outcomes or {}
        groups = {
            "Forced on": [name for name, value in forced.items() if value is True],
            "Forced off": [name for name, value in forced.items() if value is False],
            "Forced": [*non_flags, *(self.narrowed or {}).values()],
            "Decided": [f"{name} is {outcome_text(value)}" for name, value in outcomes.items()],
        }
        lines = [f"{label}: {joined(parts, most)}" for label, parts in groups.items() if parts]
        return lines or ["Nothing else is forced."]

    def _repair(self, rank: int, change: Change) -> str:
        """Returns the line for one repair. The best has the rank 0."""
        claim = self._claim_of(change)
        if change.moves is None:
            aim = "keeps all rules and gets an outcome" if self.has_decisions else "keeps all rules"
            return proofs.of_no_change(claim, aim, self.held_text)
        least = "Least" if change.cost is None else "Cheapest"
        label = f"Alternative {rank + 1}" if rank else f"{least} repair"
        proof = proofs.of_repair(claim, _measures(change), self.held_text)
        return f"{label} ({proof}): {words.moves_text(change.moves, change.open_ends)}"


@dataclass(frozen=True, kw_only=True, repr=False)
class Why(_AboutCase):
    """The answer to `why`: a case's outcome, its reason, and the least change to another one."""

    decision: str
    """The name of the decision that was asked about."""
    outcome: Any
    """What the decision gives: a mapping for several outputs, a list of those, or None."""
    decided_by: DecidedBy
    """The row that gives the outcome, or a list if the table collects. None for no outcome."""
    feeding: Sequence[Step] = ()
    """What each decision that feeds this one gives the case."""
    is_list: bool = False
    """Whether the decision gives a list, so that a foil is an entry for it to have."""
    reason: Values | None
    """The fewest values that settle the outcome."""
    conditions: list[str]
    """For each value of the reason, the widest condition on it that keeps the outcome."""
    is_reason_proved: bool
    """Whether no reason has fewer values."""
    foil: Any
    """The wanted outcome, or None for any other one."""
    new_outcomes: list[Any]
    """The outcome that each alternative gets."""
    has_distances: bool
    """Whether some variable is a number, so that one change can be nearer than another."""
    has_rules: bool
    """Whether the file has rules beside its decisions, which a changed case must satisfy."""

    @property
    def chain(self) -> list[Step]:
        """Each decision on the way, with its outcome and what gave it. The last is this one."""
        return [*self.feeding, Step(self.decision, self.outcome, self.decided_by)]

    @property
    def has_outcome(self) -> bool:
        """Whether the decision gives the case an outcome, which may be an empty list."""
        return self.decided_by is not None

    @property
    def clash(self) -> list[Rule]:
        """Rules that match together, under a hit policy that forbids it."""
        overlaps = [undecided for undecided in self.no_outcome if undecided.cause is Cause.OVERLAP]
        return overlaps[0].rules if overlaps else []

    @property
    def names_new_outcomes(self) -> bool:
        """Whether the foil leaves the outcome open, so that each change says which it gives."""
        if self.foil is None or any(isinstance(new, dict | list) for new in self.new_outcomes):
            return True
        return any(sign in outcome_text(self.foil) for sign in ("<", ">", "!="))

    @property
    def new_outcome(self) -> Any:
        """The outcome after the best change, or None if there is no change."""
        return self.new_outcomes[0] if self.new_outcomes else None

    @property
    def title(self) -> str:
        """The question, as a heading."""
        outcome = outcome_text(self.outcome) if self.has_outcome else "no outcome"
        foil = "" if self.foil is None else f", and not {self._foil_text()}"
        return f"Why does {self.decision} give {outcome}{foil}?"

    @property
    def claim(self) -> Claim:
        """What is proved of the best change."""
        return replace(self._claim_of(self.alternatives[0]), status=self.status)

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON, with the outcome, its rule and its reason."""
        fields = {
            **self.chain[-1].to_dict(),
            "chain": [step.to_dict() for step in self.chain],
            "clash": [rule.to_dict() for rule in self.clash],
            "reason": self.reason,
            "conditions": self.conditions,
            "new_outcome": self.new_outcome,
        }
        return dates_as_text(super().to_dict() | fields)

    def sections(self, most: int | None) -> Iterator[Section]:
        """Yields the outcome, what to change, the reason and the broken rules."""
        yield Section("", self._outcome_lines())
        yield from self._missing_outcomes()
        if self.feeding:
            yield Section("", ["On the way:", *(f"  {step.text()}" for step in self.feeding)])
        changes = [self._change(rank, change) for rank, change in enumerate(self.alternatives)]
        yield Section("What to change", changes)
        if self.has_outcome:
            yield Section("Why", [self._reason(most)])
        yield self._broken_rules(most)

    def fill_report(self, report: "Report") -> None:
        """Adds the outcome, reason and best change as the summary, then the lists and tables."""
        if self.has_outcome:
            report.summary += [
                f"For this case, {self.decision} gives {outcome_text(self.outcome)}.",
                f"It is decided {self.chain[-1].source_text()}." if self.decided_by else _NO_MATCH,
                self._reason(None),
            ]
        report.add_sections(self._missing_outcomes())
        report.add_sections([Section("On the way", [step.text() for step in self.feeding])])
        changes = [self._change(rank, change) for rank, change in enumerate(self.alternatives)]
        report.summary += changes[:1]
        if self.broken:
            report.summary.append(f"The case also breaks {counted(len(self.broken), 'rule')}.")
        report.add_sections([Section("Other changes", changes[1:]), self._broken_rules(None)])
        self._add_tables(report)

    def _outcome_lines(self) -> list[str]:
        """Returns the outcome, with the rule that gives it or a line for each that matches."""
        outcome = outcome_text(self.outcome)
        rules = self.decided_by
        if not isinstance(rules, list):
            return [] if rules is None else [f"{outcome} by {words.row_text(rules)}"]
        if not rules:
            return [f"{outcome}, as no rule matches"]
        heading = f"{outcome} by {counted(len(rules), 'rule')}:"
        return [heading, *(f"  {words.row_text(rule)}" for rule in rules)]

    def _foil_text(self) -> str:
        return words.foil_text(self.foil, self.is_list)

    def _change(self, rank: int, change: Change) -> str:
        """Returns the line for one change. The best has the rank 0."""
        claim = self._claim_of(change)
        if change.moves is None:
            any_outcome = "another outcome" if self.has_outcome else "an outcome"
            aim = f"gives {any_outcome if self.foil is None else self._foil_text()}"
            return proofs.of_no_change(
                claim, f"keeps the rules and {aim}" if self.has_rules else aim, self.held_text
            )
        moves = words.moves_text(change.moves, change.open_ends)
        if self.names_new_outcomes:
            moves += f", which gives {outcome_text(self.new_outcomes[rank])}"
        if rank == 0:
            proof = proofs.of_rule_change(
                claim, _measures(change), self.has_distances, self.held_text
            )
            return f"{sentence(moves)} {proof}"
        caveat = "" if claim.status is Status.OPTIMAL else " (not proved best: the time ran out)"
        return f"Or {moves}{caveat}."

    def _reason(self, most: int | None) -> str:
        """Returns the line for the smallest reason, with up to `most` conditions."""
        if self.reason is None:
            return "The time ran out before a reason was found."
        if not self.reason and self.book and self.book.computed:
            return "Every case with the values that are held still gets this outcome."
        is_within_rules = self.has_rules and not self.broken
        conditions = joined(self.conditions, most)
        return proofs.of_reason(conditions, self.is_reason_proved, is_within_rules, self.held_text)
