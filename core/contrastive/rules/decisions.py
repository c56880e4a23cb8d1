"""Rules, and the decision tables that are made of them.

A decision has rows, each with a rule for its condition and an outcome, and a policy for when
several match.

A *case* gives each variable a value. The *foil* is the outcome that the user wants. A *flag* is a
Boolean variable.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from itertools import groupby
from typing import Any, NamedTuple, cast

from contrastive.errors import InputError
from contrastive.logic.formula import FALSE, TRUE, Assignment, Formula, all_of, any_of, truths
from contrastive.logic.notation import Op
from contrastive.variables.comparisons import index_of

Clauses = list[list[int]]
"""Clauses as in DIMACS, over the numbers of a rulebook's flags. Far quicker than formulas."""
Outcome = tuple[Any, ...]
"""A value for each output."""
OTHERWISE = "otherwise"
"""The usual text of a catch-all row."""


class Rule(NamedTuple):
    """A constraint that must hold, or the condition of a decision's row."""

    body: Formula | Clauses
    file: str
    line: int | None
    text: str
    """The rule as it was written. If it is empty, `Rulebook.shown` fills it in."""
    given_name: str = ""
    """The rule's name in its file, or "" if it has none."""
    is_catch_all: bool = False
    """Whether it is the condition of a row that has no test, and so matches every case."""
    is_structural: bool = False
    """Whether it follows from declarations, such as a feature tree or an input's allowed values."""

    @property
    def name(self) -> str:
        """The rule's name in its file, or else its line."""
        return self.given_name or f"line {self.line}"

    @property
    def place(self) -> str:
        """The file and line, for messages."""
        return self.file if self.line is None else f"{self.file}:{self.line}"

    def to_dict(self) -> dict[str, Any]:
        """Returns the rule as it appears in a result's JSON."""
        return {"name": self.name, "file": self.file, "line": self.line, "text": self.text}

    def __repr__(self) -> str:
        return f"<Rule {self.name!r}, {self.place}: {self.text}>"


class Policy(StrEnum):
    """The hit policy: what happens when several rows of a decision match."""

    FIRST = "first"
    """The first row that matches decides."""
    UNIQUE = "unique"
    """No two rows may match."""
    ANY = "any"
    """Rows that match must agree."""


class ColumnRole(StrEnum):
    """What a column of a decision table holds."""

    INPUT = "input"
    OUTPUT = "output"
    NOTE = "note"
    """The rules' names, or remarks on them."""


class Heading(NamedTuple):
    """The head of a column, for reports."""

    text: str
    """As it is written in the file."""
    role: ColumnRole
    name: str = ""
    """The variable that an input column tests, or the output that an output column gives."""
    sources: tuple[tuple[str, int], ...] = ()
    """For an input that other decisions give: each one's name, and the place of its output.

    The last of these outputs that has a value counts.
    """


class Entry(NamedTuple):
    """A cell of a decision table, for reports."""

    text: str
    """As it is written in the file."""
    test: Formula | None = None
    """What an input cell requires of a case. None if the cell tests nothing."""


class Row(NamedTuple):
    """One line of a decision: a rule that is its condition, and the outcome if that holds."""

    rule: Rule
    outcome: Outcome
    entries: tuple[Entry, ...] = ()
    """The row's cell under each of the decision's `headings`."""

    @property
    def condition(self) -> Formula:
        """The formula under which the row matches."""
        return cast(Formula, self.rule.body)


@dataclass(frozen=True, eq=False)
class Decision:
    """A decision table. It gives a case an outcome, which has a value for each of its outputs."""

    name: str
    outputs: tuple[str, ...]
    """The names of the table's output columns."""
    rows: Sequence[Row]
    policy: Policy = Policy.FIRST
    default: Row | None = None
    """The row that applies when no other matches."""
    sources: tuple["Decision", ...] = ()
    """The decisions whose outcomes its conditions depend on, each after its own sources."""
    domain: tuple[Rule, ...] = ()
    """The rules on the inputs. If one fails, this decision and those it feeds have no outcome."""
    headings: tuple[Heading, ...] = ()
    """The table's columns. If a reader gives none, a report makes some from the rows' texts."""
    file_order: tuple[int, ...] = ()
    """If the `rows` are sorted by their outcomes' priority, their positions in the file's order."""
    line: int | None = None
    """The line on which the table starts."""
    declared_texts: Mapping[int, Sequence[str]] = field(default_factory=dict)
    """By an output's place, the texts that the file lists as its values, used or not."""

    @property
    def outcomes(self) -> list[Outcome]:
        """The distinct outcomes of the rows and the default, in order."""
        return list(dict.fromkeys(row.outcome for row in self.rows_with_default()))

    def rows_with_default(self) -> Sequence[Row]:
        """Returns the rows, and then the default if there is one."""
        return self.rows if self.default is None else [*self.rows, self.default]

    def refuse_mixed_outcomes(self) -> None:
        """Raises if one output is both 1 and true, or both 0 and false, which count as equal."""
        for place, output in enumerate(self.outputs):
            first_rows: dict[Any, Row] = {}
            for row in self.rows_with_default():
                value = row.outcome[place]
                first = first_rows.setdefault(value, row)
                if isinstance(first.outcome[place], bool) != isinstance(value, bool):
                    raise InputError(
                        f"{output!r} is {str(first.outcome[place]).lower()} at {first.rule.place} "
                        f"and {str(value).lower()} at {row.rule.place}; write both as numbers, "
                        "or both as true or false"
                    )

    def in_domain(self) -> Formula:
        """Returns the formula for being in the `domain` of this decision and of its sources."""
        return all_of(cast(Formula, rule.body) for rule in self._domain_rules())

    def unmet(self, assignment: Assignment) -> list[Rule]:
        """Returns the rules that a case breaks in the `domain` of this decision and its sources."""
        rules = self._domain_rules()
        holds = truths((cast(Formula, rule.body) for rule in rules), assignment)
        return [rule for rule in rules if not holds[id(rule.body)]]

    def _domain_rules(self) -> list[Rule]:
        """Returns the `domain` of each source, and then that of this decision."""
        return [rule for decision in (*self.sources, self) for rule in decision.domain]

    def matching(self, assignment: Assignment) -> list[Row]:
        """Returns the row that decides a case, or none, or several that break the policy."""
        if self.unmet(assignment):
            return []
        holds = truths((row.condition for row in self.rows), assignment)
        rows = [row for row in self.rows if holds[id(row.condition)]]
        if not rows:
            return [] if self.default is None else [self.default]
        is_agreed = self.policy is Policy.ANY and len({row.outcome for row in rows}) == 1
        if self.policy is Policy.FIRST or is_agreed:
            return rows[:1]
        return rows

    def wanting(self, foil: Any) -> Callable[[Outcome], bool]:
        """Returns a test of whether an outcome is the foil.

        The foil is a value, `OUTPUT=VALUE`, a list of those, or a mapping from outputs to values.
        """
        columns = [list(dict.fromkeys(column)) for column in zip(*self.outcomes, strict=True)]
        if isinstance(foil, Mapping):
            pairs = [(index_of(name, self.outputs, "output"), foil[name]) for name in foil]
        else:
            items = foil if isinstance(foil, list | tuple) else [foil]
            pairs = [self._locate(item, columns) for item in items]
        wanted: dict[int, Any] = {}
        for place, written in pairs:
            value = columns[place][index_of(written, columns[place], "outcome")]
            if wanted.setdefault(place, value) != value:
                raise InputError(f"the foil is given as both {wanted[place]!r} and {value!r}")
        return lambda outcome: all(outcome[place] == value for place, value in wanted.items())

    def _locate(self, item: Any, columns: list[list[Any]]) -> tuple[int, Any]:
        """Returns the output's position and the value, for `OUTPUT=VALUE` or a bare value."""
        output, sign, text = str(item).partition("=")
        if sign and output in self.outputs:
            return self.outputs.index(output), text
        values = [value for column in columns for value in column]
        value = values[index_of(item, values, "outcome")]
        place, *others = (index for index, column in enumerate(columns) if value in column)
        if others:
            raise InputError(f"several outputs can be {item!r}; write {self.outputs[place]}={item}")
        return place, value

    def gives(self, is_wanted: Callable[[Outcome], bool]) -> Formula:
        """Returns the formula for getting a wanted outcome, assuming that the policy is met."""
        rows = self.rows
        if self.policy is not Policy.FIRST:
            rows = sorted(rows, key=lambda row: not is_wanted(row.outcome))
        formula = TRUE if self.default and is_wanted(self.default.outcome) else FALSE
        # From the last row up, each run of rows overrides what the rows below it give.
        for is_good, run in groupby(reversed(rows), lambda row: is_wanted(row.outcome)):
            if formula is not (TRUE if is_good else FALSE):
                matches = any_of(row.condition for row in run)
                formula = matches | formula if is_good else ~matches & formula
        return formula

    def is_decided(self, is_wanted: Callable[[Outcome], bool]) -> Formula:
        """Returns the formula for a wanted outcome, with each policy and domain on the way met."""
        domain = [cast(Formula, rule.body) for rule in self._domain_rules()]
        return all_of([self.gives(is_wanted), *self._policies(), *domain])

    def keeps_policy(self) -> Formula:
        """Returns the formula for no rows clashing, in this decision or in any of its sources."""
        return all_of(self._policies())

    def _policies(self) -> Iterator[Formula]:
        """Yields a formula against clashing rows, for each decision on the way that needs one."""
        for decision in (*self.sources, self):
            if decision.policy is Policy.FIRST:
                continue
            rivals: dict[Any, list[Formula]] = {}
            for place, row in enumerate(decision.rows):
                key = place if decision.policy is Policy.UNIQUE else row.outcome
                rivals.setdefault(key, []).append(row.condition)
            yield Formula(Op.ATMOST, tuple(map(any_of, rivals.values())), bound=1)
