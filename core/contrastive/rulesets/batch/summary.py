"""Counts how the rows of a table came out, from their *records*: their answers as JSON."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any

from contrastive.ir.result import Status
from contrastive.prose import Section, counted, joined
from contrastive.rules import Rule
from contrastive.rulesets import words
from contrastive.rulesets.batch.questions import SKIPPED, Record, RowQuestion
from contrastive.rulesets.batch.why_question import WhyQuestion
from contrastive.runtime.driver import is_unchecked
from contrastive.textfiles import printable

if TYPE_CHECKING:
    from markupsafe import Markup

ERROR = "error"
"""The status of a row that cannot be read."""
FAILED = "failed"
"""The status of a row whose search failed."""

_STATUS_WORDS = {
    Status.OPTIMAL: "answered with proof",
    Status.UNSOLVABLE: "with no way to change (proved)",
    SKIPPED: "with the foil already",
    Status.FEASIBLE: "not proved best in time",
    Status.UNKNOWN: "not answered in time",
    ERROR: "with bad input",
    FAILED: "whose search failed",
}
_CAUSE_WORDS = {
    "gap": "no rule matches",
    "overlap": "several rules match",
    "outside": "outside the input values",
    None: "no completion gets one",
}
_MOST_PRINTED = 20
"""How many lines of a list are printed. A report has more."""
_MOST_CAUSES = 5


def deciding_rules_in(record: Record) -> list[Record]:
    """Returns a record's deciding rule or, if the table collects, all that match."""
    rules = record.get("decided_by") or []
    return rules if isinstance(rules, list) else [rules]


class Summary:
    """The counts of a table's answers. It prints as text."""

    def __init__(self, question: RowQuestion, notes: Sequence[str]) -> None:
        self._question = question
        self.notes = list(notes)
        """What the user should check about how the columns were read."""
        self.statuses = Counter[str]()
        self.outcomes = Counter[str]()
        """For `why`, the cases by their outcome in words."""
        self.no_outcome = Counter[tuple[str, str | None]]()
        """The cases that get no outcome, by the decision and the cause."""
        self.valid = 0
        """For `check`, how many cases are valid."""
        self.invalid = 0
        self.unchecked = 0
        """How many answers had no time left for their cross-check."""
        self.checked_by: dict[str, None] = {}
        """The names of all that confirmed any answer."""
        self._deciding = Counter[tuple[str, int | None]]()
        self._broken = Counter[tuple[Any, ...]]()
        self._causes: list[str] = []

    def add(self, record: Record) -> None:
        """Counts one more row."""
        self.statuses[record["status"]] += 1
        if "cause" in record:
            if len(self._causes) < _MOST_CAUSES:
                names_its_line = "line" in record and record["status"] == ERROR
                place = "" if names_its_line else f"row {record['row']}: "
                self._causes.append(place + record["cause"])
            return
        self.checked_by |= dict.fromkeys(record["checked_by"])
        self.unchecked += is_unchecked(record["notes"])
        self.valid += record.get("valid") is True
        self.invalid += record.get("valid") is False
        if record.get("decided_by") is not None:
            self.outcomes[words.outcome_text(record["outcome"])] += 1
        for rule in deciding_rules_in(record):
            self._deciding[rule["name"], rule["line"]] += 1
        for rule in record.get("broken", ()):
            self._broken[rule["name"], rule["file"], rule["line"], rule["text"]] += 1
        for undecided in record.get("no_outcome", ()):
            self.no_outcome[undecided["decision"], undecided["cause"]] += 1

    @property
    def deciding_rules(self) -> list[tuple[Rule, int]]:
        """For `why`, each rule of the decision with how many cases it decided, in their order."""
        if not isinstance(self._question, WhyQuestion):
            return []
        rules = [row.rule for row in self._question.decision.rows_with_default()]
        return [(rule, self._deciding[rule.name, rule.line]) for rule in rules]

    @property
    def unreached(self) -> list[Rule]:
        """For `why`, the rules of the decision that decided no case."""
        return [rule for rule, count in self.deciding_rules if not count]

    @property
    def broken_rules(self) -> list[tuple[Rule, int]]:
        """Each rule that some case breaks, with how many do. The most broken comes first."""
        return [
            (Rule([], file, line, text, "" if name == f"line {line}" else name), count)
            for (name, file, line, text), count in self._broken.most_common()
        ]

    @property
    def title(self) -> str:
        """The question, as a heading."""
        if isinstance(self._question, WhyQuestion):
            return f"What does {self._question.decision.name} give these cases?"
        return f"Do these cases keep the rules of {self._question.book.file}?"

    def sections(self) -> Iterator[Section]:
        """Yields the totals, and then the lists of outcomes and rules."""
        yield Section("", self._totals())
        yield Section("Outcomes", _with_counts(self.outcomes.most_common()))
        no_outcome = [
            (f"{decision}: {_CAUSE_WORDS[cause]}", count)
            for (decision, cause), count in self.no_outcome.most_common()
        ]
        yield Section("No outcome", _with_counts(no_outcome))
        deciding = Counter(
            {words.rule_text(rule): count for rule, count in self.deciding_rules if count}
        )
        yield Section("Deciding rules", _with_counts(deciding.most_common()))
        unreached = list(map(words.rule_text, self.unreached))
        yield Section("Rules that no answered case reached", unreached)
        broken = [(words.rule_text(rule), count) for rule, count in self.broken_rules]
        yield Section("Broken rules", _with_counts(broken))
        is_cut = self.statuses[ERROR] + self.statuses[FAILED] > len(self._causes)
        yield Section(
            "The first rows with no answer" if is_cut else "Rows with no answer", self._causes
        )
        yield Section("Limits", words.limit_lines(self._question.request.limits))

    def _totals(self) -> list[str]:
        """Returns the opening sentences."""
        parts = [
            f"{self.statuses[status]:,} {text}"
            for status, text in _STATUS_WORDS.items()
            if self.statuses[status]
        ]
        lines = [f"{counted(self.statuses.total(), 'case')}: {joined(parts) or 'none answered'}."]
        if not isinstance(self._question, WhyQuestion):
            verdict = "can be completed" if self._question.is_partial else "valid"
            lines.append(f"{self.valid:,} {verdict}, and {self.invalid:,} not.")
        if self.unchecked:
            lines.append(f"The time ran out before {self.unchecked:,} could be cross-checked.")
        return lines

    def card(self, files: dict[str, str]) -> "Markup":
        """Returns the summary as HTML. `files` has the paths beside that of the rules, by label."""
        from contrastive.rulesets.reports.contents import Report  # Importing Jinja takes a while.

        files = {"Rules": self._question.book.file} | files
        report = Report(self.title, files, list(self.checked_by))
        report.add_sections([*self.sections(), Section("Columns", self._layout_lines())])
        return report.html(self.notes)

    def _layout_lines(self) -> list[str]:
        """Returns how the columns of a decision table were read, if that was inferred."""
        book = self._question.book
        return [] if book.layout is None else [words.layout_text(book.file, book.layout)]

    def __str__(self) -> str:
        lines: list[str] = []
        for section in self.sections():
            if not section.heading:
                lines += section.lines
            elif section.lines:
                lines.append(f"{section.heading}:")
                lines += [f"  {line}" for line in section.lines[:_MOST_PRINTED]]
                if len(section.lines) > _MOST_PRINTED:
                    lines.append(f"  and {len(section.lines) - _MOST_PRINTED:,} more; see --report")
        lines += [f"Note: {note}." for note in self.notes]
        return printable("\n".join([*lines, *self._layout_lines()]))


def _with_counts(counts: Sequence[tuple[str, int]]) -> list[str]:
    """Returns a line for each text with its number of cases."""
    return [f"{counted(count, 'case')}: {text}" for text, count in counts]
