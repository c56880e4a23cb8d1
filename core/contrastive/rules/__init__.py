"""A rule set as its file states it, which is what a reader of rules makes."""

from contrastive.logic.configuration import Configuration
from contrastive.logic.formula import counted_formula
from contrastive.rules.aggregation import Aggregation
from contrastive.rules.decisions import (
    NOT_CALLED,
    OTHERWISE,
    ColumnRole,
    Decision,
    Entry,
    Heading,
    Policy,
    Row,
    Rule,
)
from contrastive.rules.layout import Layout, TableCells
from contrastive.rules.policy_syntax import states_policy, with_policy
from contrastive.rules.rulebook import Feature, Rulebook, RulesSource

__all__ = [
    "NOT_CALLED",
    "OTHERWISE",
    "Aggregation",
    "ColumnRole",
    "Configuration",
    "Decision",
    "Entry",
    "Feature",
    "Heading",
    "Layout",
    "Policy",
    "Row",
    "Rule",
    "Rulebook",
    "RulesSource",
    "TableCells",
    "counted_formula",
    "states_policy",
    "with_policy",
]
