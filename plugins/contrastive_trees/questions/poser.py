"""Checks what a user asks against the model, and fills in the defaults."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import pandas as pd

from contrastive import InputError, Kind
from contrastive_trees.cells import agreement
from contrastive_trees.cells.compiler import Compiler, ExtraCuts
from contrastive_trees.cells.inference import Declarations, Inference
from contrastive_trees.columns.schema import Schema
from contrastive_trees.data.features import Feature, Row
from contrastive_trees.encoding.encoder import Encoder
from contrastive_trees.encoding.languages import Language
from contrastive_trees.engine.reach import Reach
from contrastive_trees.questions.foils import runner_up
from contrastive_trees.questions.limits import Limits, Rules, index_of
from contrastive_trees.questions.question import Question, SameClassError
from contrastive_trees.questions.request import Request

_KEPT_ENCODERS = 4


@dataclass(frozen=True)
class Plan:
    """A request that is checked against the model, once for any number of rows."""

    request: Request
    kind: Kind
    counts_features: bool
    rules: Rules
    fact: int | None
    foil: int | None
    other_row: Row | None


class Poser:
    def __init__(self, schema: Schema, declared: Declarations) -> None:
        self.schema, self.classes = schema, schema.model.classes
        self._compiler = Compiler(schema)
        inference = Inference(self._compiler, declared)
        self.features, self.notes = inference.features, inference.notes
        self._encoders: dict[tuple[tuple[Feature, ...], ExtraCuts], Encoder] = {}
        self.plain = Encoder(self._compiler.compile(self.features))
        agreement.check_on_data(self.plain.ensemble)

    def plan(self, request: Request, has_row: bool) -> Plan:
        kind = request.settled_kind(has_row, self.plain.ensemble.is_one_tree)
        return Plan(
            request,
            kind,
            request.counts_features(kind),
            Rules(request.limits or Limits(), self.features, self.schema),
            None if request.fact is None else self._class(request.fact),
            None if request.foil is None else self._class(request.foil),
            None if request.other_row is None else self.schema.row(request.other_row),
        )

    def question(self, plan: Plan, row: Any, deadline: float = math.inf) -> Question:
        rows = [] if row is None else [self.schema.row(row)]
        rows += [] if plan.other_row is None else [plan.other_row]
        encoder = self._encoder(plan.rules, rows)
        ensemble = encoder.ensemble
        points = [ensemble.point_of(each) for each in rows]
        classes = [ensemble.class_at(point) for point in points] or [plan.fact or 0]
        if isinstance(row, pd.DataFrame) and self.schema.size:
            agreement.check_on_row(ensemble, row, classes[0])
        allowed = None
        if plan.kind.is_counterfactual:
            allowed = plan.rules.allowed(ensemble.axes, points[0])
        if plan.foil is not None:
            if classes[1:] not in ([], [plan.foil]):
                other, foil = self.classes[classes[1]], plan.request.foil
                raise InputError(f"the other row is predicted {other!r}, not {foil!r}")
            classes[1:] = [plan.foil]
        elif allowed is not None:
            reach = Reach(ensemble, deadline)
            classes.append(runner_up(reach, points[0], classes[0], allowed))
        if classes[0] == classes[1]:
            subject = ("the fact is", "the row is predicted", "both rows are predicted")[len(rows)]
            raise SameClassError(f"{subject} {self.classes[classes[0]]!r}, which is the foil too")
        return self._posed(plan, encoder, classes, rows, allowed)

    def trial(self, plan: Plan) -> Question:
        """The question about a made-up row, in which a fault of the plan shows."""
        rows = [] if plan.other_row is None else [plan.other_row]
        encoder = self._encoder(plan.rules, rows)
        ensemble = encoder.ensemble
        rows.insert(0, ensemble.row_at((0,) * len(ensemble.axes)))
        points = [ensemble.point_of(each) for each in rows]
        if points[1:] and plan.foil not in (None, other := ensemble.class_at(points[1])):
            foil = plan.request.foil
            raise InputError(f"the other row is predicted {self.classes[other]!r}, not {foil!r}")
        allowed = (
            plan.rules.allowed(ensemble.axes, points[0]) if plan.kind.is_counterfactual else None
        )
        return self._posed(plan, encoder, [0, 1], rows, allowed)

    def _posed(
        self, plan: Plan, encoder: Encoder, classes: Sequence[int], rows: list[Row], allowed: Any
    ) -> Question:
        language: Language = encoder.cells
        if not plan.counts_features:
            permitted = map(plan.rules.permitted, encoder.ensemble.axes)
            language = encoder.tests(tuple(enumerate(permitted)))
        width = plan.request.max_width
        width = 1 if width is None and rows else width
        return Question(
            encoder, language, plan.kind, classes[0], classes[1], rows, allowed, width, self.notes
        )

    def _class(self, label: Any) -> int:
        index, ensemble = index_of(label, self.classes, "class"), self.plain.ensemble
        if ensemble.is_one_tree and not ensemble.values[:, index].any():
            raise InputError(
                f"no leaf of the tree predicts {self.classes[index]!r}, so no row gets it"
            )
        return index

    def _encoder(self, rules: Rules, rows: list[Row]) -> Encoder:
        """The model over features that admit these rows, cut at the limits."""
        features = (*self.features, *rules.unused)
        for row in rows:
            features = tuple(wider for feature in features for wider in feature.admitting(row))
        extra = rules.extra_cuts(features)
        if features == self.features and not extra:
            return self.plain
        if (encoder := self._encoders.get((features, extra))) is None:
            encoder = Encoder(self._compiler.compile(features, extra))
            kept = list(self._encoders.items())[1 - _KEPT_ENCODERS :]
            self._encoders = dict([*kept, ((features, extra), encoder)])
        return encoder
