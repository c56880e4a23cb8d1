"""The certificate of an audit: a claim with its proof for each "Proved", and for each bound.

A *goal* is a list of conditions on the model's sums, and a claim says that no row meets one. In a
claim about two rows, the first row's sums are followed by the second's. An *axis* is a feature with
the *cells* that the model tells apart, and a *point* has one cell of each axis.

The checker takes a derived column to be as free as any other. If a claim fails only for that
reason, it is listed as uncovered.
"""

from collections.abc import Sequence
from itertools import product
from math import isfinite
from typing import Protocol

from contrastive import InputError, deadline_after
from contrastive.certificates import Certificate
from contrastive_trees.audits.space import Space
from contrastive_trees.audits.statements import AtMost, Measure, Never, RowOutcome
from contrastive_trees.certificates.draft import CellRow, Draft, OnReal
from contrastive_trees.certificates.encoding import Json
from contrastive_trees.certificates.model import (
    CertifiedModel,
    Condition,
    Features,
    Goal,
    NotCoveredError,
)
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Point
from contrastive_trees.ensemble.goals import Levels
from contrastive_trees.ensemble.quantities import resolution_of
from contrastive_trees.ensemble.sums import Sum

_BOUND_STEPS = 10
"""A bound is claimed so many times a sum's resolution higher, for the order of adding leaves."""
_ABOVE_ZERO = 1e-300
"""A level that every positive difference of sums reaches."""
_ORDER_OF_SUMS = (
    "the library's rounding never gives two rows different decisions against the order of their "
    "exact sums"
)


class Finding(Protocol):
    """What a certificate needs of an audit's finding."""

    claim: str
    holds: bool | None
    bound: float | None
    unit: str
    assumptions: Sequence[str]
    statement: Never | AtMost | None


def certificate_of(findings: Sequence[Finding], time_limit: float | None) -> Certificate:
    """Returns the certificate of some findings. The time limit is for each of them.

    Raises BackendError if one turns out to be false.
    """
    statements = [finding.statement for finding in findings if finding.statement]
    if len(statements) < len(findings):
        raise InputError("a pickled finding has no model, so make its certificate beforehand")
    draft, models = Draft(Clock()), _Models([statement.space for statement in statements])
    assumptions: list[str] = []
    for position, (finding, statement) in enumerate(zip(findings, statements, strict=True)):
        draft.clock.deadline = deadline_after(time_limit)
        earlier_claims = len(draft.claims)
        subject = f"“{finding.claim}”"
        if isinstance(statement, AtMost):
            with draft.covering(f"the bound in {subject}"):
                _Claims(draft, models, statement).add_bound(statement, _with_bound(finding))
        elif finding.holds:
            with draft.covering(subject):
                _Claims(draft, models, statement).add_never(statement, subject)
        if not finding.holds:
            draft.uncovered.append(f"any example for {subject}, which the model itself can confirm")
        for claim in draft.claims[earlier_claims:]:
            claim["finding"] = position
        assumptions += finding.assumptions
        for view in statement.space.views:
            assumptions += view.translation.model.probing_assumptions
    return draft.finished(assumptions)


def _with_bound(finding: Finding) -> str:
    """Returns a finding's question with its bound, in the units in which that was printed."""
    if finding.bound is None:
        return f"“{finding.claim}”"
    return f"“{finding.claim}” ({finding.unit}: {finding.bound:.6g})"


class _Models:
    """The models of a certificate. Findings about the same model share one, with all their cuts."""

    def __init__(self, spaces: Sequence[Space]) -> None:
        self._spaces = spaces
        self._by_builders: dict[tuple[object, ...], CertifiedModel] = {}

    def of(self, space: Space) -> CertifiedModel:
        """Returns the model that a space is about, or the two."""
        key = tuple(space.builders)
        if key not in self._by_builders:
            entries: Json = {}
            same_model = [other for other in self._spaces if tuple(other.builders) == key]
            for other in same_model:
                for name, entry in _features_of(other).entries.items():
                    merged = entries.setdefault(name, entry)
                    if "cuts" in entry:
                        merged["cuts"] = sorted({*merged["cuts"], *entry["cuts"]})
            scorings = [view.scoring for view in space.views]
            self._by_builders[key] = CertifiedModel(scorings, _features_of(space), entries)
        return self._by_builders[key]


def _features_of(space: Space) -> Features:
    """Returns the features of one row of a space."""
    count = len(space.axes) - len(space.twins)
    return Features(space.axes[:count], space.names[:count])


class _Claims:
    """Adds the claims about one space to a certificate."""

    def __init__(self, draft: Draft, models: _Models, statement: Never | AtMost) -> None:
        self._draft, self._space = draft, statement.space
        space = self._space
        if statement.features and not space.twins:
            raise NotCoveredError("the model takes no such column, as its trees in the file show")
        if len(space.views) > 1 and space.has_one_model:
            raise NotCoveredError("both models have the same trees, which leaves nothing to search")
        self._model, self._features = models.of(space), _features_of(space)
        self._is_relaxed = bool(space.inequalities or list(space.formulas()))
        box, forbidden = space.region
        self._rows: Json = {
            "differ": [self._features.names[axis] for axis in space.twins],
            "where": self._features.conditions(dict(enumerate(box)), space.twins),
            "forbidden": [self._features.conditions(sides, space.twins) for sides in forbidden],
        }
        """The rows that the claims speak of."""

    def add_never(self, statement: Never, subject: str) -> None:
        """Adds the claim that no row, or no pair, has all outcomes of any failure."""
        space = self._space
        # The last failure of two rows is an earlier one with the rows swapped.
        failures = statement.failures[:-1] if space.twins else statement.failures
        goals = [goal for failure in failures for goal in self._goals_of(failure)]

        def is_real(row: CellRow) -> bool:
            points = [self._point_of(row)]
            return any(
                all(space.target(*outcome).settled(points)[0] for outcome in failure)
                for failure in failures
            )

        claim = self._draft.prove(self._model, self._rows, goals, is_real, self._on_real())
        self._draft.add(self._model, claim, goals, f"any rows that refute {subject}")
        if space.twins and not self._model.has_exact_ties:
            self._draft.trusted.append(_ORDER_OF_SUMS)

    def _goals_of(self, failure: Sequence[RowOutcome]) -> list[Goal]:
        """Returns goals, of which every row or pair with all these outcomes meets one."""
        by_outcome = [self._model.goals(outcome, model) for outcome, model, _ in failure]
        if not self._space.twins:
            return [[part for goal in goals for part in goal] for goals in product(*by_outcome)]
        return [_goal_of_pair(first, second) for first, second in product(*by_outcome)]

    def add_bound(self, statement: AtMost, subject: str) -> None:
        """Adds the claim that no row, or no pair, passes the bound."""
        if statement.measure is Measure.SCORE:
            raise NotCoveredError("one probability among many classes is no linear condition")
        if not isfinite(statement.bound):
            raise NotCoveredError("the search ended before it had one")
        signs = {Measure.ROW: [1], Measure.PAIR: [-1, 1], Measure.STEP: [1, -1]}[statement.measure]
        goals = []
        for raw_sum in statement.raw_sums:
            assert isinstance(raw_sum.quantity, Sum)
            quantity = raw_sum.quantity * statement.sign
            level = statement.bound + _BOUND_STEPS * resolution_of(quantity)
            of_one_row = self._model.condition(quantity.weights, Levels.at(level))
            weights = [sign * weight for sign in signs for weight in of_one_row.weights]
            least = of_one_row.levels.certain + self._model.rounding(weights)
            level = least + resolution_of(quantity)  # This leaves room to round it down.
            goals.append([Condition(weights, Levels(level, level + (level - least), level))])
        rows = self._neighbours(statement) if statement.measure is Measure.STEP else self._rows
        claim = self._draft.prove(self._model, rows, goals, lambda _row: True, self._on_real())
        self._draft.add(self._model, claim, goals, f"any rows beyond the bound in {subject}")

    def _neighbours(self, statement: AtMost) -> Json:
        """Returns the pairs in which the second row has the next value of the feature."""
        space, order = self._space, list(statement.order)
        axis = next(iter(space.twins))
        has_gaps = any(axis in sides for sides in space.region.forbidden)
        if has_gaps or len(space.twins) > 1 or space.inequalities or order != sorted(order):
            raise NotCoveredError("a rule, a formula or an order decides which value comes next")
        name = self._features.names[axis]
        ordered = {name: self._features.values(axis, sum(1 << cell for cell in order))}
        return self._rows | {"rising": name, "where": self._rows["where"] | ordered}

    def _on_real(self) -> OnReal | None:
        """Returns what to do about a row that refutes a claim: None if that is an error."""

        def give_up(_claim: Json, _row: CellRow) -> None:
            raise NotCoveredError("it rests on a formula, or on a rule between columns")

        return give_up if self._is_relaxed else None

    def _point_of(self, row: CellRow) -> Point:
        """Returns the point of the space that has a row of the certificate's finer cells."""
        features = self._model.leaves(self._rows["differ"])[0].features
        names = [*self._features.names, *(f"{name}'" for name in self._rows["differ"])]
        point = []
        for name, axis in zip(names, self._space.axes, strict=True):
            feature, cell = features[name], row[name]
            if cell < feature.ordered:
                point.append(axis.cell_of(feature.edges[cell + 1]))
            else:
                point.append(cell - feature.ordered + axis.ordered)
        return tuple(point)


def _goal_of_pair(first: Goal, second: Goal) -> Goal:
    """Returns the goal that each of two rows meets its own, with what that implies of both.

    If the rows lie on two sides of one total, that differs between them. The checker bounds such a
    difference far better than the two totals, since most leaves cancel out.
    """
    goal = [Condition([*weights, *[0] * len(weights)], levels) for weights, levels in first]
    goal += [Condition([*[0] * len(weights), *weights], levels) for weights, levels in second]
    for one, other in product(first, second):
        if one.weights == [-weight for weight in other.weights]:
            gap = max(one.levels.maybe + other.levels.maybe, _ABOVE_ZERO)
            goal.append(Condition([*one.weights, *other.weights], Levels.at(gap)))
    return goal
