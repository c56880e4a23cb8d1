"""Rules, and the decision tables that are made of them.

A decision has rows, each with a rule for its condition and an outcome, and a policy for when
several match. A policy either picks one of them, or *collects* them all into a list or a number.

A *case* gives each variable a value. The *foil* is the outcome that the user wants. A *flag* is a
Boolean variable.
"""

from collections import Counter
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from itertools import groupby
from typing import Any, NamedTuple, cast

from contrastive.errors import InputError
from contrastive.logic.formula import FALSE, TRUE, Assignment, Formula, all_of, any_of, truths
from contrastive.logic.notation import Op
from contrastive.rules.aggregation import Aggregation, Totals
from contrastive.rules.foils import Foil, FoilReader
from contrastive.rules.partial_results import Group
from contrastive.variables.expressions import kind_of
from contrastive.variables.linear import Linear

Clauses = list[list[int]]
"""Clauses as in DIMACS, over the numbers of a rulebook's flags. Far quicker than formulas."""
Outcome = tuple[Any, ...]
"""A value for each output. One that is *computed* from the case is a `Linear`."""
OTHERWISE = "otherwise"
"""The usual text of a catch-all row."""
NOT_CALLED = "it is not called"
"""The text of the row that a table has for the cases in which no expression calls it."""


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
    COLLECT = "collect"
    """All rows that match count, and their order means nothing."""
    RULE_ORDER = "rule order"
    """All rows that match count, in the file's order."""
    OUTPUT_ORDER = "output order"
    """All rows that match count, by their outcomes' priority. The reader sorts the rows by it."""

    @property
    def collects(self) -> bool:
        """Whether all rows that match count."""
        return self in (Policy.COLLECT, Policy.RULE_ORDER, Policy.OUTPUT_ORDER)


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
    hits: tuple["Row", ...] | None = None
    """If it stands for all that a table collects for a case, the table's rows that match.

    Its outcome then has the aggregate, or else for each output a tuple of the rows' values.
    """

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
    aggregation: Aggregation | None = None
    """What a table that collects makes of its rows' values. With None, it gives their list."""
    is_expression: bool = False
    """Whether it is a literal expression or a context, whose rows are only its branches."""
    group_numbers: dict[Rule, int] = field(default_factory=dict)
    """If the table collects, a number that rows share only if no two of them match together."""

    def __post_init__(self) -> None:
        if self.aggregation is not None:
            if not self.policy.collects or len(self.outputs) != 1:
                raise InputError(
                    f"the {self.aggregation} of {self.name} needs the hit policy collect, "
                    "and just one output"
                )
            self.require_fit(self.aggregation, 0)
        if self.policy is Policy.ANY and self.is_computed and len(self.outcomes) > 1:
            raise InputError(
                f"{self.name} computes its outcomes, so the hit policy any cannot tell whether "
                "two rules agree; use first or unique"
            )

    def __getstate__(self) -> dict[str, Any]:
        # The totals' formulas share their parts, which a pickle would hold once for each.
        return {
            key: value for key, value in vars(self).items() if key not in ("totals", "_matches")
        }

    @property
    def is_list(self) -> bool:
        """Whether its outcome is a list, with an *entry* for each row that matches."""
        return self.policy.collects and self.aggregation is None

    @cached_property
    def is_computed(self) -> bool:
        """Whether some row's outcome is computed from the case."""
        rows = self.rows_with_default()
        return any(isinstance(value, Linear) for row in rows for value in row.outcome)

    @property
    def has_no_gaps(self) -> bool:
        """Whether it has an outcome even if no row matches: a default, an empty list or 0."""
        return self.default is not None or self.is_list or self.aggregation is Aggregation.COUNT

    @property
    def outcomes(self) -> list[Outcome]:
        """The distinct outcomes that it may give or, for a list, the distinct entries."""
        if self.aggregation is not None:
            return self.totals.outcomes
        return list(dict.fromkeys(row.outcome for row in self.rows_with_default()))

    @cached_property
    def totals(self) -> Totals:
        """What a table that aggregates can give. Raises InputError if that is too much."""
        assert self.aggregation is not None
        default = None if self.default is None else self.default.outcome
        subject = f"the {self.aggregation} of {self.name}"
        return Totals(self.aggregation, self.groups(0), default, subject)

    @cached_property
    def _matches(self) -> Formula:
        """The formula that some row matches."""
        return any_of(row.condition for row in self.rows)

    def groups(self, place: int) -> list[Group]:
        """Returns each row's value at a place and its condition, grouped by `group_numbers`."""
        groups: dict[Hashable, list[tuple[Any, Formula]]] = {}
        repeats = Counter[Rule]()
        for position, row in enumerate(self.rows):
            repeats[row.rule] += 1  # Two copies of a row do match together.
            key = self.group_numbers.get(row.rule, -1 - position), repeats[row.rule]
            groups.setdefault(key, []).append((row.outcome[place], row.condition))
        return list(groups.values())

    def require_fit(self, aggregation: Aggregation, place: int) -> None:
        """Raises InputError unless the values of the output at a place can be aggregated."""
        if aggregation is Aggregation.COUNT:
            return
        for row in self.rows_with_default():
            value = row.outcome[place]
            subject = f"the {aggregation} of {self.name}"
            culprit = f"the rule on line {row.rule.line}"
            if kind_of(value) not in ("number", "null"):
                raise InputError(f"{subject} needs numbers, but {culprit} gives {value!r}")
            if isinstance(value, Linear) and aggregation is not Aggregation.SUM:
                raise InputError(f"{subject} needs constants, but {culprit} gives {value}")

    def collected_rows(self) -> list[tuple[Row, Formula]]:
        """Returns each row and the default, with the formula that a list has an entry from it."""
        rows = [(row, row.condition) for row in self.rows]
        if self.default is not None:
            rows.append((self.default, ~self._matches))
        return rows

    def entries(self, place: int) -> list[tuple[Any, Formula]]:
        """Returns the `collected_rows`, each as its value for the output at a place."""
        return [(row.outcome[place], condition) for row, condition in self.collected_rows()]

    def rows_by_rule(self) -> list[list[int]]:
        """Returns the positions of each rule's rows: one for each branch of its outcome."""
        by_rule = groupby(enumerate(self.rows), lambda entry: entry[1].rule._replace(body=TRUE))
        return [[position for position, _ in rows] for _, rows in by_rule]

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
        return self.matching_by(truths((row.condition for row in self.rows), assignment))

    def matching_by(self, holds: Mapping[int, bool]) -> list[Row]:
        """Returns `matching` for a case in the domain, given each condition's truth by its id."""
        rows = [row for row in self.rows if holds[id(row.condition)]]
        if self.policy.collects and (rows or self.has_no_gaps):
            return [self._collected(rows)]
        if not rows:
            return [] if self.default is None else [self.default]
        is_agreed = self.policy is Policy.ANY and len({row.outcome for row in rows}) == 1
        if self.policy is Policy.FIRST or is_agreed:
            return rows[:1]
        return rows

    def _collected(self, matches: Sequence[Row]) -> Row:
        """Returns the one row that stands for these rows, and for no other, matching."""
        hits = tuple(matches) if matches or self.default is None else (self.default,)
        places = range(len(self.outputs))
        outcome: Outcome = tuple(tuple(row.outcome[place] for row in hits) for place in places)
        if self.aggregation is not None:
            is_default = bool(hits) and not matches
            outcome = hits[0].outcome if is_default else (self.aggregation.of(outcome[0]),)
        matching_ids = set(map(id, matches))
        condition = all_of(
            row.condition if id(row) in matching_ids else ~row.condition for row in self.rows
        )
        return Row(Rule(condition, "", self.line, "", self.name), outcome, hits=hits)

    def foils(self, foil: Any) -> list[Foil]:
        """Returns what a foil asks of the outcome or, for a list, of each of some entries."""
        takes_any_number = self.aggregation is not None or self.is_computed
        return FoilReader(self.outputs, self.outcomes, takes_any_number).read(foil, self.is_list)

    def wanting(self, foil: Any) -> Callable[[Outcome], bool]:
        """Returns a test of whether an outcome of constants, or an entry of a list, is the foil."""
        foils = self.foils(foil)
        if self.is_computed or len(foils) > 1:
            raise InputError(f"only `why` can ask {self.name} for the outcome {foil!r}")
        return foils[0]

    def gives(self, is_wanted: Callable[[Outcome], bool]) -> Formula:
        """Returns the formula for getting a wanted outcome, or a list with a wanted entry.

        It assumes that the policy is met.
        """
        if self.aggregation is not None:
            return self.totals.gives(is_wanted)
        if self.is_list:
            rows_given = self.collected_rows()
            return any_of(is_given for row, is_given in rows_given if is_wanted(row.outcome))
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
        return self._if_usable(self.gives(is_wanted))

    def has_outcome(self) -> Formula:
        """Returns the formula for any outcome, with each policy and domain on the way met."""
        return self._if_usable(self.is_covered())

    def is_covered(self) -> Formula:
        """Returns the formula that a row matches, or that none needs to."""
        return TRUE if self.has_no_gaps else self._matches

    def _if_usable(self, formula: Formula) -> Formula:
        """Returns that a formula holds, and that each policy and domain on the way is met."""
        domain = [cast(Formula, rule.body) for rule in self._domain_rules()]
        return all_of([formula, *self._policies(), *domain])

    def keeps_policy(self) -> Formula:
        """Returns the formula for no rows clashing, in this decision or in any of its sources."""
        return all_of(self._policies())

    def _policies(self) -> Iterator[Formula]:
        """Yields a formula against clashing rows, for each decision on the way that needs one."""
        for decision in (*self.sources, self):
            if decision.policy not in (Policy.UNIQUE, Policy.ANY):
                continue
            rivals: dict[Any, list[Formula]] = {}
            for place, row in enumerate(decision.rows):
                key = place if decision.policy is Policy.UNIQUE else row.outcome
                rivals.setdefault(key, []).append(row.condition)
            yield Formula(Op.ATMOST, tuple(map(any_of, rivals.values())), bound=1)
