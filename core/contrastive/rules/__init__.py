"""A rule set as its file states it, which is what a reader of rules makes."""

from contrastive.rules.decisions import Decision, Policy, Row
from contrastive.rules.layout import Layout
from contrastive.rules.rule import Rule
from contrastive.rules.rulebook import Rulebook

__all__ = ["Decision", "Layout", "Policy", "Row", "Rule", "Rulebook"]
