"""Turns a plan and a row into a question: the model's cells for it, the foil and the limits."""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from typing import Any

import pandas as pd

from contrastive import InputError
from contrastive.variables import Costs, Ends
from contrastive_trees.backends.encoder import Encoder
from contrastive_trees.backends.languages import Language
from contrastive_trees.backends.loading import load_kernels
from contrastive_trees.backends.opaque import CellCosts
from contrastive_trees.clock import Clock
from contrastive_trees.ensemble.boxes import Point, Region
from contrastive_trees.features.assumptions import without_inference
from contrastive_trees.features.axis import cut_above, cut_below
from contrastive_trees.features.derived import with_fractional_results
from contrastive_trees.features.feature import FARTHEST, Feature, Row
from contrastive_trees.features.formulas import derived_in
from contrastive_trees.features.schema import Schema
from contrastive_trees.questions.advice import AUTO
from contrastive_trees.questions.costs import CheckedCosts
from contrastive_trees.questions.foils import runner_up
from contrastive_trees.questions.names import FeatureNames
from contrastive_trees.questions.other_models import OtherModel
from contrastive_trees.questions.plan import CheckedRequest, Setting
from contrastive_trees.questions.question import Case, Question, SameClassError
from contrastive_trees.questions.request import Request
from contrastive_trees.questions.statistics import DataStatistics
from contrastive_trees.translation import agreement
from contrastive_trees.translation.compiler import Compiler
from contrastive_trees.translation.inference import Declarations, Inference
from contrastive_trees.translation.markers import refuse_unnamed_marker
from contrastive_trees.translation.recent import keeping
from contrastive_trees.translation.scoring import Outcome
from contrastive_trees.translation.translation import Translation
from contrastive_trees.values import is_number

_KEPT = 4


class QuestionBuilder:
    """A model with its data. It keeps the translations that the latest questions needed."""

    def __init__(self, schema: Schema, declared: Declarations, class_names: dict[Any, str]) -> None:
        self.schema, self.classes = schema, schema.model.classes
        self.class_names = class_names
        self._compiler = Compiler(schema)
        inference = Inference(self._compiler, declared)
        self.notes = inference.notes
        self.derived = derived_in(schema, inference.features, declared.derived)
        self._statistics = DataStatistics(schema)
        self._take(with_fractional_results(inference.features, self.derived, schema.layout))
        agreement.check_on_data(self.plain.translation)
        refuse_unnamed_marker(self.plain.translation)

    def _take(self, features: tuple[Feature, ...]) -> None:
        self.features, self.plain = features, Encoder(self._compiler.compile(features))
        self.names = FeatureNames(features, self.schema)
        self._pricing = CheckedCosts(Costs(), self.names, self.plain.translation)
        self._others: dict[int, OtherModel] = {}
        self._widened: dict[tuple[Feature, ...], Encoder] = {}
        self._refined: dict[tuple[Encoder, Any], Encoder] = {}
        self._uninferred: dict[tuple[Feature, ...], QuestionBuilder] = {}

    def with_features(self, features: Sequence[Feature]) -> "QuestionBuilder":
        """Returns the same model and data, over other features for the same columns."""
        other = copy(self)
        other._take(tuple(features))
        return other

    def without_inference(self, plan: CheckedRequest) -> "QuestionBuilder | None":
        """For the same model with only what the user has said of it. None if that is this one."""
        features = tuple(without_inference(self.features, self.schema.layout, plan.names.asked))
        if features != self.features and features not in self._uninferred:
            self._uninferred = {features: self.with_features(features)}
        return self._uninferred.get(features)

    def prepare(self, plan: CheckedRequest) -> None:
        """Do now what is done only once, before any clock runs."""
        advice = plan.request.advice
        is_joined = advice and (advice.also or advice.aim not in (AUTO, None))
        if is_joined or not self.plain.translation.scoring.is_one_tree:
            load_kernels(plan.kind)

    def plan(self, request: Request, has_row: bool) -> CheckedRequest:
        others = [
            self._others.get(id(each)) or OtherModel(each, self.schema, self.features)
            for each in (request.advice.also if request.advice else ())
        ]
        self._others = {id(each.fitted): each for each in others} or self._others
        setting = Setting(
            self.plain.translation, self.names.afresh(), self._pricing, self.class_names,
            self.derived, self._statistics, others,
        )  # fmt: skip
        return CheckedRequest(request, has_row, setting)

    def question(self, plan: CheckedRequest, row: Any, deadline: float = math.inf) -> Question:
        rows = [] if row is None else [self.schema.row(row)]
        rows += [] if plan.other_row is None else [plan.other_row]
        for each in rows:
            self.schema.categories.refuse_misspelt(each)
            for derived in self.derived:
                if derived.column in self.schema.added:
                    each[derived.column] = derived.of(each)
                elif plan.kind.is_counterfactual:
                    derived.check(each)
        encoder = self._encoder(plan, rows)
        translation = encoder.translation
        searcher, points = (
            translation.searcher(Clock(deadline)),
            list(map(translation.point_of, rows)),
        )
        classes = [translation.class_at(searcher, point) for point in points]
        if isinstance(row, pd.DataFrame) and self.schema.size and not self.schema.added:
            agreement.check_on_row(translation, row, points[0], classes[0])
        allowed = self._allowed(plan, translation, rows, points)
        foil = plan.foil
        if foil is None and classes[1:]:
            foil = classes[1]
        elif foil is None and classes and self.classes and not self._is_against_all(plan):
            within = allowed or Region(translation.grid.everything)
            foil = runner_up(translation, searcher, points[0], classes[0], within)
        fact, that = self._cases(plan, classes[0] if classes else plan.fact, foil)
        if points[1:] and not searcher.holds(translation.target(that.outcome), points[1]):
            raise self._not_the_foil(translation, rows[1], that)
        cause = None
        if plan.ends and points and searcher.holds(translation.target(that.outcome), points[0]):
            cause = f"the row already has {that.words}"
        elif fact.outcome == that.outcome:
            subject = ("the fact is", "the row is predicted", "both rows are predicted")[len(rows)]
            said = self.class_names.get(fact.label, fact.label)
            cause = f"{subject} {said!r}, which is the foil too"
        if cause:
            cases = fact._replace(outcome=that.outcome), that._replace(outcome=~that.outcome)
            back = (
                self._posed(plan, encoder, cases, rows[:1], points[:1], allowed) if rows else None
            )
            raise SameClassError(cause, back)
        return self._posed(plan, encoder, (fact, that), rows, points, allowed)

    def trial(self, plan: CheckedRequest) -> Question:
        """The question about a made-up row, in which a fault of the plan shows."""
        plain = self.plain.translation
        rows = [plain.row_at((0,) * len(plain.axes)), *([plan.other_row] if plan.other_row else [])]
        encoder = self._encoder(plan, rows)
        points = list(map(encoder.translation.point_of, rows))
        foil = 1 if plan.foil is None else plan.foil
        cases = self._cases(plan, int(not foil), foil)
        searcher, wanted = (
            encoder.translation.searcher(),
            encoder.translation.target(cases[1].outcome),
        )
        is_known = plan.foil is not None or not self.classes
        if points[1:] and is_known and not searcher.holds(wanted, points[1]):
            raise self._not_the_foil(encoder.translation, rows[1], cases[1])
        allowed = self._allowed(plan, encoder.translation, rows, points)
        return self._posed(plan, encoder, cases, rows, points, allowed)

    def _is_against_all(self, plan: CheckedRequest) -> bool:
        """By default, a reason rules out every other class."""
        return plan.is_reason and not plan.ends and len(self.classes) > 2

    def _not_the_foil(self, translation: Translation, other: Row, foil: Case) -> InputError:
        found = translation.predict([other])
        said = agreement.said(translation, found, 0)
        if self.class_names and not foil.outcome.ends:
            said = repr(self.class_names[self.classes[found.classes[0]]])
        return InputError(f"the other row is predicted {said}, not {foil.words}")

    def _cases(self, plan: CheckedRequest, fact: int | None, foil: int | None) -> tuple[Case, Case]:
        scoring = self.plain.translation.scoring

        def of_class(index: int) -> Case:
            label = self.classes[index]
            return Case(scoring.outcome_of(index), plan.words_for(label), label)

        if plan.ends is None:
            assert fact is not None
            others = Case(~scoring.outcome_of(fact), "another class", None)
            return of_class(fact), others if foil is None else of_class(foil)
        if not self.classes:
            inside, outside = range_words("prediction", plan.ends)
            wanted = Outcome(0, plan.ends)
            return Case(~wanted, outside, None), Case(wanted, inside, None)
        is_binary = len(self.classes) == 2
        scored = 1 if is_binary or foil is None else foil
        name = "score" if is_binary else f"score of {of_class(scored).words}"
        label = None if is_binary and plan.foil is None else self.classes[foil or 0]
        inside, outside = range_words(name, plan.ends)
        that = Case(Outcome(scored, plan.ends), inside, label)
        if plan.fact is not None:
            return of_class(plan.fact), that
        return Case(~that.outcome, outside, None if fact is None else self.classes[fact]), that

    def _allowed(
        self, plan: CheckedRequest, translation: Translation, rows: list[Row], points: list[Point]
    ) -> Region | None:
        if not plan.kind.is_counterfactual:
            return None
        return plan.permissions.allowed(translation.axes, rows[0], points[0])

    def _posed(
        self,
        plan: CheckedRequest,
        encoder: Encoder,
        cases: tuple[Case, Case],
        rows: list[Row],
        points: list[Point],
        allowed: Region | None,
    ) -> Question:
        translation, costs = encoder.translation, None
        language: Language = (
            encoder.cells
            if plan.counts_features
            else encoder.tests(plan.permissions.tests(translation.axes, allowed))
        )
        if plan.pricing:
            prices = plan.pricing.prices(translation, rows[0], points[0])
            costs = CellCosts(encoder.cells.names, translation.grid.offsets, points[0], prices)
        scored = 1 if len(self.classes) == 2 else cases[1].outcome.index
        notes = list(self.notes)
        if plan.links and not plan.kind.is_counterfactual:
            names = ", ".join(each.name for each in plan.links)
            notes.append(f"the conditions take the derived {names} for a column like any other")
        return Question(
            plan, encoder, language, *cases, rows, points, allowed, costs, scored, notes
        )

    def _encoder(self, plan: CheckedRequest, rows: list[Row]) -> Encoder:
        """The model over features that admit these rows, cut at the limits."""
        features, encoder = self.features, self.plain
        for row in rows:
            features = tuple(wider for feature in features for wider in feature.admitting(row))
        if features != self.features and not (encoder := self._widened.get(features)):  # type: ignore[assignment]
            encoder = Encoder(self._compiler.compile(features))
            self._widened = keeping(self._widened, features, encoder, _KEPT)
        cuts = plan.permissions.cuts(features, rows[0] if rows else None)
        if plan.is_narrowed:
            for feature, more in _further_cuts(plan, features, rows[0]):
                own = next((each for each in cuts if each.columns == feature.columns), feature)
                cuts[own] = tuple(sorted({*cuts.get(own, ()), *more}))
        if not cuts:
            return encoder
        key = encoder, tuple(cuts.items())
        if (refined := self._refined.get(key)) is None:
            refined = Encoder(encoder.translation.refined(cuts))
            self._refined = keeping(self._refined, key, refined, _KEPT)
        return refined


def _further_cuts(
    plan: CheckedRequest, features: Sequence[Feature], row: Row
) -> Iterator[tuple[Feature, Sequence[float]]]:
    """Those of the other models, and a cell for the very value of each part and derived column.

    A derived column also gets a first cell that no value is in.
    """
    for axis in (axis for other in plan.others for axis in other.over(features).axes):
        yield axis.feature, axis.cuts
    following, advice = {each.column for each in plan.links}, plan.request.advice
    for feature in features:
        if (column := feature.columns[0]) in following or column in plan.parts:
            value, first = feature.read(row), [-FARTHEST] * (column in following)
            around = [cut(feature, value) for cut in (cut_below, cut_above) if is_number(value)]
            yield feature, [*first, *around]
        elif advice and advice.familiar and feature.categories is not None:
            yield feature, ()  # Changing it may be what makes a new pair familiar.


def range_words(name: str, ends: Ends) -> tuple[str, str]:
    """For inside the range, and for outside it."""
    low, high = (f"{end:.12g}" for end in ends)
    if math.isinf(ends[1]):
        return f"a {name} of at least {low}", f"a {name} below {low}"
    if math.isinf(ends[0]):
        return f"a {name} of at most {high}", f"a {name} above {high}"
    return f"a {name} from {low} to {high}", f"a {name} outside {low} to {high}"
