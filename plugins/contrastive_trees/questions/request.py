"""What a user asks, apart from the row."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from contrastive import (
    DEFAULT_TIME_LIMIT,
    Backend,
    InputError,
    Kind,
    Objective,
    deadline_after,
    unknown,
)
from contrastive.variables import Costs, Limits, Range
from contrastive_trees.questions.advice import Advice

Backends = str | Backend | Sequence[str | Backend]
"""One, or several that race."""


@dataclass(frozen=True, kw_only=True)
class Request:
    foil: Any = None
    kind: Kind | str | None = None
    score: Range | None = None
    limits: Limits | None = None
    objective: Objective | str = Objective.SIZE
    costs: Costs | None = None
    alternatives: int | None = None
    other_row: Any = None
    fact: Any = None
    count: str | None = None
    max_width: int | None = None
    backend: Backends = "auto"
    crosscheck: bool = False
    options: Mapping[str, Any] | None = None
    time_limit: float | None = DEFAULT_TIME_LIMIT
    advice: Advice | None = None

    def __post_init__(self) -> None:
        deadline_after(self.time_limit)
        Objective.named(self.objective)
        if self.count not in (None, "features", "tests"):
            raise unknown("count", self.count, ("features", "tests"))
        wanted = self.alternatives
        if wanted is not None and wanted < 1:
            raise InputError(f"the number of alternatives must be 1 or more, not {wanted!r}")
        if "auto" in self.named_backends:
            raise InputError("the backend 'auto' does not go with others")
        if self.crosscheck and len(self.named_backends) == 1:
            raise InputError("a cross-check needs two backends; name another, or none for all")

    @cached_property
    def named_backends(self) -> list[str | Backend]:
        """Each once, and none for "auto"."""
        given = [self.backend] if isinstance(self.backend, str | Backend) else self.backend
        named = list(dict.fromkeys(given))
        return [] if named == ["auto"] else named

    @property
    def has_costs(self) -> bool:
        return self.costs is not None or self.objective == Objective.COST

    def settled_kind(self, has_row: bool, is_one_tree: bool) -> Kind:
        """The kind that is asked, or its default. What it does not use is refused."""
        if self.kind is not None:
            kind = Kind.named(self.kind)
        elif self.other_row is not None:
            kind = Kind.CONTRASTIVE
        elif self.fact is not None or (self.score is not None and not has_row):
            kind = Kind.GLOBAL
        elif is_one_tree and not (self.has_costs or self.alternatives or self.advice):
            kind = Kind.COUNTERFACTUAL
        else:
            kind = Kind.DIFFERENCE
        is_reason = kind is Kind.SEPARATOR and has_row
        takes_row = kind.has_instance or is_reason
        has_fact = self.fact is not None or (self.score is not None and not takes_row)
        for words, is_given, is_used in (
            ("a row", has_row, takes_row),
            ("an other row", self.other_row is not None, kind is Kind.CONTRASTIVE),
            ("a fact class", has_fact, not takes_row),
        ):
            if is_given != is_used:
                raise InputError(
                    f"the kind '{kind}' {'needs' if is_used else 'does not use'} {words}"
                )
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
        if self.alternatives and is_reason and (self.crosscheck or self.named_backends[1:]):
            raise InputError("further reasons are listed by one backend, with no cross-check")
        return kind

    def counts_features(self, kind: Kind, has_row: bool, is_one_tree: bool) -> bool:
        if self.count == "features" and not has_row:
            raise InputError(f"without a row, the kind '{kind}' always counts tests")
        by_default = has_row and not (kind is Kind.CONTRASTIVE and is_one_tree)
        counts_features = by_default if self.count is None else self.count == "features"
        if counts_features and self.max_width not in (None, 1):
            raise InputError("features are counted with max_width 1; count tests for wider clauses")
        return counts_features
