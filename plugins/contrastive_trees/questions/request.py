"""What a user asks of a model, apart from the row.

Python, the command line and a policy file all fill one `Request`. It needs no model;
`plan.CheckedRequest` then checks it against one.

The *fact* is a row's outcome, and the *foil* the one that it is set against. *Advice* is a change
of a row that gives the wanted outcome and meets further conditions, such as round numbers.
"""

from dataclasses import dataclass
from typing import Any

from contrastive import InputError, Kind, Objective, unknown
from contrastive.request import ChangeRequest, keyword
from contrastive_trees.questions.advice import Advice
from contrastive_trees.questions.keywords import Count, Label, ScoreRange, Text


@dataclass(frozen=True, kw_only=True)
class Request(ChangeRequest):
    """The keywords that only models take, beside those that rule sets take too."""

    foil: Label = keyword(None, "The class that is wanted. By default, the row's runner-up.")
    kind: Text | None = keyword(None, "The kind of question, as a `Kind` or its name.")
    score: ScoreRange | None = keyword(None, "The scores that are wanted, as (low, high).")
    other_row: Any = keyword(None, "The row to compare with, for the kind 'contrastive'.")
    fact: Label = keyword(None, "The class to set against the foil, if there is no row.")
    count: Text | None = keyword(None, "What the size counts: 'features' or 'tests'.")
    max_width: Count | None = keyword(None, "The most tests in a clause.")
    advice: Advice | None = None
    """The conditions that the change must meet, if it is asked for as advice."""

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.count not in (None, "features", "tests"):
            raise unknown("count", self.count, ("features", "tests"))

    @property
    def has_costs(self) -> bool:
        """Whether the user states costs, or asks for the cheapest change."""
        return self.costs is not None or self.objective == Objective.COST

    def settled_kind(self, has_row: bool, is_one_tree: bool) -> Kind:
        """Returns the kind that is asked for, or else the one that the other keywords imply.

        `has_row` is false for a question about the whole model, and `is_one_tree` is false for an
        ensemble.
        """
        if self.kind is not None:
            return Kind.named(self.kind)
        if self.other_row is not None:
            return Kind.CONTRASTIVE
        if self.fact is not None or (self.score is not None and not has_row):
            return Kind.GLOBAL
        if is_one_tree and not (self.has_costs or self.alternatives or self.advice):
            return Kind.COUNTERFACTUAL
        return Kind.DIFFERENCE

    def check_for(self, kind: Kind, has_row: bool) -> None:
        """Raises InputError if the kind lacks a keyword that it needs, or does not use one.

        `has_row` says whether the question comes with a row.
        """
        is_reason = kind is Kind.SEPARATOR and has_row
        takes_row = kind.has_instance or is_reason
        has_fact = self.fact is not None or (self.score is not None and not takes_row)
        for words, is_given, is_used in (
            ("a row", has_row, takes_row),
            ("an other row", self.other_row is not None, kind is Kind.CONTRASTIVE),
            ("a fact class", has_fact, not takes_row),
        ):
            if is_given != is_used:
                verb = "needs" if is_used else "does not use"
                raise InputError(f"the kind '{kind}' {verb} {words}")
        if self.limits and not kind.is_counterfactual:
            raise InputError(f"the kind '{kind}' does not use limits")
        if self.foil is None and self.score is None and not takes_row:
            raise InputError(f"the kind '{kind}' needs a foil class")
        is_difference = kind is Kind.DIFFERENCE and self.count != "tests"
        if self.has_costs and not is_difference:
            raise InputError("costs are for the kind 'difference', counting features")
        if self.alternatives and not (is_difference or is_reason):
            raise InputError(
                "alternatives are for the kind 'difference', counting features, and for a row's "
                "'separator'"
            )
        if self.alternatives and is_reason and (self.crosscheck or len(self.named_backends) > 1):
            raise InputError("further reasons are listed by one backend, with no cross-check")

    def counts_features(self, kind: Kind, has_row: bool, is_one_tree: bool) -> bool:
        """Returns whether an answer's size counts features, and not tests.

        The default depends on whether there is a row, and whether the model is a single tree.
        """
        if self.count == "features" and not has_row:
            raise InputError(f"without a row, the kind '{kind}' always counts tests")
        by_default = has_row and not (kind is Kind.CONTRASTIVE and is_one_tree)
        counts_features = by_default if self.count is None else self.count == "features"
        if counts_features and self.max_width not in (None, 1):
            raise InputError("features are counted with max_width 1; count tests for wider clauses")
        return counts_features
