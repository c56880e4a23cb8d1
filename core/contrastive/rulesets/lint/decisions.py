"""Reviews decision tables: finds their gaps, their overlaps and their unreachable rows.

A *case* gives each input a value, and is *valid* if it keeps the file's rules. A *region* is a set
of cases with a condition on each of some variables. A `Probe` is an incremental SAT solver.
"""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from contrastive.checks.probe import Probe
from contrastive.logic.formula import TRUE, Assignment, Formula, all_of, any_of
from contrastive.rules import Decision, Rule, Rulebook
from contrastive.rules.outputs import output_tests
from contrastive.rulesets.answers import EVALUATION, SAT_SOLVER, SECOND_SOLVER
from contrastive.rulesets.cases import Values, probe_of, values_at
from contrastive.rulesets.lint import table_words
from contrastive.rulesets.lint.assertions import review_assertion, shown
from contrastive.rulesets.lint.baseline import Baseline
from contrastive.rulesets.lint.confirming import TableChecks
from contrastive.rulesets.lint.covers import Covers
from contrastive.rulesets.lint.findings import Event, Finding, Kind, Remaining, Unlisted
from contrastive.rulesets.lint.tables import Table
from contrastive.rulesets.outcomes import Cause
from contrastive.rulesets.regions import Region, variables_of, without_covered

MOST_PER_TABLE = 50
"""How many gaps, and how many overlaps, are listed for one table."""
_WITH_EXAMPLE = (SAT_SOLVER, SECOND_SOLVER, EVALUATION)


def review_decisions(
    book: Rulebook, *, old: Rulebook | None = None, crosscheck: bool = False
) -> Iterator[Event]:
    """Yields the verdicts on a book's assertions, and the findings about its decisions.

    With `old`, only findings that it did not have are yielded. With `crosscheck`, the second solver
    also proves that nothing was missed. Raises BackendError if a check fails.
    """
    questions = [f"the assertion {rule.name}" for rule in book.assertions]
    for name in book.decisions:
        questions += (f"the {kind} of {name}" for kind in ("gaps", "overlaps", "unreachable rules"))
    yield Remaining(questions)
    for answered, events in enumerate(_answers(book, old, crosscheck), start=1):
        yield from events
        yield Remaining(questions[answered:])


def _answers(book: Rulebook, old: Rulebook | None, crosscheck: bool) -> Iterator[Iterator[Event]]:
    """Yields the events of each question of the review, in order."""
    for assertion in book.assertions:
        yield review_assertion(book, assertion, old)
    baseline = Baseline(book, old)
    for decision in book.decisions.values():
        review = _TableReview(baseline, decision, crosscheck)
        yield review.gaps()
        yield review.overlaps()
        yield review.unreachable_rows()


class _TableReview:
    """The three questions about one decision."""

    def __init__(self, baseline: Baseline, decision: Decision, crosscheck: bool) -> None:
        self._baseline = baseline
        self._book = baseline.book
        self._decision = decision
        self._crosscheck = crosscheck
        self._table = Table(self._book, decision)
        self._covers = Covers(self._table)
        self._checks = TableChecks(self._book, decision, self._table.outputs.axes.values())
        self._name = decision.name if len(self._book.decisions) > 1 else None
        """The decision's name, if messages need it."""
        self._own_variables = set(variables_of(self._table.book, all_of(self._table.conditions)))

    def gaps(self) -> Iterator[Event]:
        """Yields regions that together hold the valid cases which no rule decides."""
        known = self._baseline.gaps(self._decision)
        all_cases = self._probe()
        new_gaps = self._gaps(all_cases, self._table.gap() & ~known)
        gaps = list(islice(new_gaps, MOST_PER_TABLE + 1))
        examples = dict(gaps[:MOST_PER_TABLE])
        for region in without_covered(list(examples), all_cases):
            conditions = region.to_dict()
            verdict = self._checks.gap(conditions, examples[region])
            is_outside = verdict.cause is Cause.OUTSIDE
            message = table_words.gap_text(self._name, region.texts(), is_outside)
            yield self._finding(Kind.GAP, message, conditions=conditions, example=examples[region])
        if len(gaps) > MOST_PER_TABLE:
            yield Unlisted(Kind.GAP, self._decision.name)
        elif self._crosscheck:
            self._checks.no_other_gap(known)

    def _gaps(self, all_cases: Probe, gap: Formula) -> Iterator[tuple[Region, Values]]:
        """Yields a region around a case in the gap, with that case, until none is left."""
        unlisted = self._probe(gap)
        variables = self._variables(gap)
        while (case_atoms := unlisted.case([])) is not None:
            region = self._region(all_cases, case_atoms, variables, gap)
            unlisted.require(~region.formula)
            yield region, values_at(self._book, case_atoms, {})

    def overlaps(self) -> Iterator[Event]:
        """Yields the pairs of rows that match one valid case, against the hit policy."""
        table = self._table
        known = self._baseline.overlaps(self._decision)
        all_cases = self._probe()
        pairs: set[tuple[int, int]] = set()
        for first, second, case_atoms in self._overlaps(known):
            if len(pairs) == MOST_PER_TABLE:
                yield Unlisted(Kind.OVERLAP, self._decision.name)
                return
            pairs.add((first, second))
            goal = all_of([table.applies, table.conditions[first], table.conditions[second]])
            region = self._region(all_cases, case_atoms, self._variables(goal), goal)
            conditions = region.to_dict()
            example = values_at(self._book, case_atoms, {})
            self._checks.overlap(first, second, conditions, example)
            rules = self._in_file_order([self._decision.rows[row].rule for row in (first, second)])
            message = table_words.overlap_text(rules, self._name, region.texts())
            yield self._finding(
                Kind.OVERLAP, message, rules, conditions=conditions, example=example
            )
        if self._crosscheck:
            self._checks.no_other_overlap(pairs, known)

    def _overlaps(self, known: Formula) -> Iterator[tuple[int, int, Assignment]]:
        """Yields the indices of two rows that overlap, with the true atoms of a case of both."""
        conditions = self._table.conditions
        probe = self._probe(self._table.applies, ~known)
        for first, condition in enumerate(conditions):
            candidates = self._covers.clashing(first)
            while candidates:
                another_matches = any_of(conditions[second] for second in candidates)
                case_atoms = probe.case([condition, another_matches])
                if case_atoms is None:
                    break
                second = next(row for row in candidates if probe.holds(conditions[row]))
                candidates.remove(second)
                yield first, second, case_atoms

    def unreachable_rows(self) -> Iterator[Event]:
        """Yields the rows that decide no valid case, each with the rules that cause this."""
        known = self._baseline.unreachable(self._decision)
        if self._decision.is_expression:  # Its rows are only branches, which nobody wrote.
            return
        for branches in self._decision.rows_by_rule():
            text = self._decision.rows[branches[0]].rule.text
            deciding = next(filter(self._covers.can_decide, branches), None)
            if deciding is not None:
                if self._crosscheck:
                    self._checks.reachable(deciding)
            elif known[text]:
                known[text] -= 1
            else:
                yield self._unreachable_rule(branches)

    def _unreachable_rule(self, branches: Sequence[int]) -> Finding:
        """Returns the finding about a rule that decides no valid case, given all its rows."""
        index = branches[0]
        row = self._decision.rows[index]
        causes_by_rule = {}
        for branch in branches:
            branch_causes = self._covers.causes(branch)
            self._checks.unreachable(branch, branch_causes)
            for cause in branch_causes:
                causes_by_rule[cause.decision, cause.rule._replace(body=TRUE)] = cause
        causes = list(causes_by_rule.values())
        causes.sort(key=lambda cause: cause.rule.line or 0)
        reason = table_words.causes_text(causes) if causes else self._reason_without_rules(index)
        message = table_words.unreachable_text(row.rule, self._name, reason)
        because = [shown(self._book, cause.rule) for cause in causes]
        return self._finding(Kind.UNREACHABLE, message, [row.rule], because=because)

    def _reason_without_rules(self, index: int) -> str:
        """Returns in words why a row matches no case, where no rule is to blame."""
        table = self._table
        tests = output_tests(self._book, [self._decision.rows[index].condition])
        if tests and probe_of(table.book).is_possible([table.conditions[index]]):
            return table_words.feeding_gap_text([test.decision.name for test in tests])
        lacking = [table.outputs.name_of(test) for test in tests if not test.values]
        return table_words.impossible_text(lacking)

    def _probe(self, *background: Formula) -> Probe:
        """Returns a solver whose models are the valid cases that meet these formulas."""
        return probe_of(self._table.book, self._table.valid, *background)

    def _variables(self, goal: Formula) -> list[str]:
        """Returns the variables for a region of this goal, with those to drop first in front.

        So a region keeps the variables that the table itself tests, rather than those behind them.
        """
        variables = variables_of(self._table.book, goal)
        outputs = [axis.variable.name for axis in self._table.outputs.axes.values()]
        return sorted(dict.fromkeys([*variables, *outputs]), key=self._own_variables.__contains__)

    def _region(
        self, all_cases: Probe, case_atoms: Assignment, variables: Sequence[str], goal: Formula
    ) -> Region:
        """Returns a wide region around a case, in which the goal holds."""
        book = self._table.book
        values = values_at(book, case_atoms, {})
        region = Region.around(book, all_cases, {name: values[name] for name in variables}, goal)
        region.drop_impossible_values()
        return region

    def _in_file_order(self, rules: Sequence[Rule]) -> list[Rule]:
        return sorted(rules, key=lambda rule: rule.line or 0)

    def _finding(
        self, kind: Kind, message: str, rules: Sequence[Rule] = (), **fields: Any
    ) -> Finding:
        """Returns a finding at the last of its rules, or else at the head of the table."""
        decision = self._decision
        return Finding(
            kind=kind,
            file=self._book.file,
            line=rules[-1].line if rules else decision.line,
            message=message,
            decision=decision.name,
            rules=[shown(self._book, rule) for rule in rules],
            checked_by=_WITH_EXAMPLE if "example" in fields else (SAT_SOLVER, SECOND_SOLVER),
            **fields,
        )
