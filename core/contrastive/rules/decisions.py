"""A decision: rows of conditions and outcomes, and a policy for when several match."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from itertools import groupby
from typing import Any, NamedTuple, cast

from contrastive.errors import InputError
from contrastive.logic.formula import FALSE, TRUE, Assignment, Formula, all_of, any_of, truths
from contrastive.logic.notation import Op
from contrastive.rules.rule import Rule
from contrastive.variables.comparisons import index_of

Outcome = tuple[Any, ...]
"""A value for each output."""


class Policy(StrEnum):
    FIRST = "first"
    UNIQUE = "unique"
    """No two rows may match."""
    ANY = "any"
    """Rows that match must agree."""


class Row(NamedTuple):
    rule: Rule
    outcome: Outcome

    @property
    def condition(self) -> Formula:
        return cast(Formula, self.rule.body)


@dataclass(frozen=True, eq=False)
class Decision:
    name: str
    outputs: tuple[str, ...]
    rows: Sequence[Row]
    policy: Policy = Policy.FIRST
    default: Row | None = None
    """For when no row matches."""
    sources: tuple["Decision", ...] = ()
    """The decisions whose outcomes its conditions depend on, each after its own sources."""
    domain: tuple[Rule, ...] = ()
    """What it asks of its inputs. If one is broken, it and all that it feeds have no outcome."""

    @property
    def outcomes(self) -> list[Outcome]:
        return list(dict.fromkeys(row.outcome for row in filter(None, [*self.rows, self.default])))

    def refuse_mixed_outcomes(self) -> None:
        """Raises if one output is both 1 and true, or both 0 and false, which count as equal."""
        rows = self.rows if self.default is None else [*self.rows, self.default]
        for place, output in enumerate(self.outputs):
            first_rows: dict[Any, Row] = {}
            for row in rows:
                value = row.outcome[place]
                first = first_rows.setdefault(value, row)
                if isinstance(first.outcome[place], bool) != isinstance(value, bool):
                    raise InputError(
                        f"{output!r} is {str(first.outcome[place]).lower()} at {first.rule.place} "
                        f"and {str(value).lower()} at {row.rule.place}; write both as numbers, "
                        "or both as true or false"
                    )

    def in_domain(self) -> Formula:
        """That the case is in the `domain` of this decision and of each of its sources."""
        return all_of(cast(Formula, rule.body) for rule in self._domain_rules())

    def unmet(self, assignment: Assignment) -> list[Rule]:
        """The rules that the case breaks, of this decision's `domain` and of its sources'."""
        rules = self._domain_rules()
        holds = truths((cast(Formula, rule.body) for rule in rules), assignment)
        return [rule for rule in rules if not holds[id(rule.body)]]

    def _domain_rules(self) -> list[Rule]:
        return [rule for decision in (*self.sources, self) for rule in decision.domain]

    def matching(self, assignment: Assignment) -> list[Row]:
        """The row that decides, or none, or two or more that may not match together."""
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
        """The test for a value, for `OUTPUT=VALUE`, for a list of those, or for a mapping."""
        outputs, wanted = self.outputs, dict[int, Any]()
        columns = [list(dict.fromkeys(each)) for each in zip(*self.outcomes, strict=True)]
        listed: Sequence[Any] = foil if isinstance(foil, list | tuple) else [foil]
        for each in foil.items() if isinstance(foil, Mapping) else listed:
            output, sign, value = str(each).partition("=")
            if isinstance(foil, Mapping) or (sign and output in outputs):
                output, value = each if isinstance(foil, Mapping) else (output, value)
                place = index_of(output, outputs, "output")
            else:
                every = [value for column in columns for value in column]
                value = every[index_of(each, every, "outcome")]
                place, *others = (at for at, column in enumerate(columns) if value in column)
                if others:
                    raise InputError(
                        f"several outputs can be {each!r}; write {outputs[place]}={each}"
                    )
            value = columns[place][index_of(value, columns[place], "outcome")]
            if wanted.setdefault(place, value) != value:
                raise InputError(f"the foil is given as both {wanted[place]!r} and {value!r}")
        return lambda outcome: all(outcome[place] == value for place, value in wanted.items())

    def gives(self, is_wanted: Callable[[Outcome], bool]) -> Formula:
        """That the outcome is a wanted one, where the policy is kept."""
        rows = self.rows
        if self.policy is not Policy.FIRST:
            rows = sorted(rows, key=lambda row: not is_wanted(row.outcome))
        formula = TRUE if self.default and is_wanted(self.default.outcome) else FALSE
        for is_good, run in groupby(reversed(rows), lambda row: is_wanted(row.outcome)):
            if formula is not (TRUE if is_good else FALSE):
                matches = any_of(row.condition for row in run)
                formula = matches | formula if is_good else ~matches & formula
        return formula

    def is_decided(self, is_wanted: Callable[[Outcome], bool]) -> Formula:
        """That the outcome is a wanted one, and each policy and domain on the way is kept."""
        domain = [cast(Formula, rule.body) for rule in self._domain_rules()]
        return all_of([self.gives(is_wanted), *self._policies(), *domain])

    def keeps_policy(self) -> Formula:
        """That no rows clash, in this decision or in any of its sources."""
        return all_of(self._policies())

    def _policies(self) -> Iterator[Formula]:
        """For it and each source whose policy forbids some rows to match together, that none do."""
        for decision in (*self.sources, self):
            if decision.policy is Policy.FIRST:
                continue
            rivals: dict[Any, list[Formula]] = {}
            for place, row in enumerate(decision.rows):
                key = place if decision.policy is Policy.UNIQUE else row.outcome
                rivals.setdefault(key, []).append(row.condition)
            yield Formula(Op.ATMOST, tuple(map(any_of, rivals.values())), bound=1)
