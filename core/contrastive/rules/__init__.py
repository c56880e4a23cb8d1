"""A rule set as its file states it, which is what a reader of rules makes."""

from contrastive.logic.configuration import Configuration
from contrastive.logic.formula import counted_formula
from contrastive.rules.decisions import OTHERWISE, Decision, Policy, Row, Rule
from contrastive.rules.layout import Layout, TableCells
from contrastive.rules.rulebook import Rulebook, RulesSource

__all__ = [
    "OTHERWISE",
    "Configuration",
    "Decision",
    "Layout",
    "Policy",
    "Row",
    "Rule",
    "Rulebook",
    "RulesSource",
    "TableCells",
    "counted_formula",
]
