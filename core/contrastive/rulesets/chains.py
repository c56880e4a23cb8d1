"""Follows a case through the decisions that feed one another, which is its *chain*."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from contrastive.logic.formula import Assignment, truths
from contrastive.rules import NOT_CALLED, Decision, Row, Rule
from contrastive.rulesets import words
from contrastive.rulesets.outcomes import computed_outcome, deciding_rules, outcome_for_answer

DecidedBy = Rule | list[Rule] | None
"""The row that gives an outcome, or all that match if the table collects. None for no outcome."""


class Step(NamedTuple):
    """What one decision gives a case."""

    decision: str
    outcome: Any
    decided_by: DecidedBy
    is_expression: bool = False
    """Whether the decision is a literal expression or a context, and no table."""

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON form."""
        rules = self.decided_by
        if isinstance(rules, list):
            decided_by: Any = [rule.to_dict() for rule in rules]
        else:
            decided_by = rules and rules.to_dict()
        return {"decision": self.decision, "outcome": self.outcome, "decided_by": decided_by}

    def source_text(self) -> str:
        """Returns what gives the outcome, such as "by rule 2 (line 7)"."""
        rules = self.decided_by
        if not rules:
            return "as no rule matches"
        if isinstance(rules, list):
            return f"by {words.rows_text(rules)}"
        if self.is_expression and rules.line is not None:
            return f"by its expression (line {rules.line})"
        return f"by {words.row_name(rules)}"

    def text(self) -> str:
        """Returns a line such as "risk is High, by rule 2 (line 7)"."""
        if self.decided_by is None:
            return f"{self.decision} gives no outcome, {self.source_text()}"
        if isinstance(self.decided_by, Rule) and self.decided_by.text == NOT_CALLED:
            return f"{self.decision} is not called for this case"
        return f"{self.decision} gives {words.outcome_text(self.outcome)}, {self.source_text()}"


def step_of(decision: Decision, row: Row | None, values: Mapping[str, Any]) -> Step:
    """Returns the step of a decision in which this row, or none, decides the case."""
    if row is None:
        return Step(decision.name, None, None)
    outcome = outcome_for_answer(decision, computed_outcome(row, values))
    decided_by = deciding_rules(row) if decision.policy.collects else row.rule
    return Step(decision.name, outcome, decided_by, decision.is_expression)


def feeding_steps(
    decision: Decision, values: Mapping[str, Any], case_atoms: Assignment
) -> list[Step]:
    """Returns the steps of the decisions that feed this one, each after those that feed it.

    They end before a table that fails, by an overlap of rows or by an input that it does not take.
    """
    conditions = [row.condition for source in decision.sources for row in source.rows]
    holds = truths(conditions, case_atoms)
    unmet = set(map(id, decision.unmet(case_atoms)))
    steps = []
    for source in decision.sources:
        rows = source.matching_by(holds)
        if len(rows) > 1 or not unmet.isdisjoint(map(id, source.domain)):
            break
        steps.append(step_of(source, rows[0] if rows else None, values))
    return steps
