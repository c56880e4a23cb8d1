"""Turns a checked request and a row into a `Question`: its cells, fact, foil, limits and prices.

The *fact* is what the model predicts for the row, and the *foil* what it is contrasted with. The
*plan* is the checked request.

A *cell* is an interval or a category of a feature that the model tells apart. A *point* has one
cell of each feature, and a *box* has a set of cells of each. A *region* is a box without some
forbidden boxes.
"""

import math
from collections.abc import Iterator, Sequence
from copy import copy
from dataclasses import replace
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
from contrastive_trees.features.formulas import find_derived_columns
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
from contrastive_trees.translation.scoring import Outcome
from contrastive_trees.translation.translation import Translation, cache_with
from contrastive_trees.values import is_number

_KEPT_TRANSLATIONS = 4


class QuestionBuilder:
    """Makes the questions about one model and its data.

    A row with an unseen value, or a limit, needs the model translated over other cells. The latest
    few such translations are kept.
    """

    def __init__(self, schema: Schema, declared: Declarations, class_names: dict[Any, str]) -> None:
        self.schema, self.classes, self.class_names = schema, schema.model.classes, class_names
        self._compiler = Compiler(schema)
        inference = Inference(self._compiler, declared)
        self.derived, formula_notes = find_derived_columns(
            schema, inference.features, declared.derived
        )
        self.notes = [*inference.notes, *formula_notes]
        self._statistics = DataStatistics(schema)
        self._translate(with_fractional_results(inference.features, self.derived, schema.layout))
        agreement.check_on_data(self.plain.translation)
        refuse_unnamed_marker(self.plain.translation)

    def _translate(self, features: tuple[Feature, ...]) -> None:
        """Translates the model over these features, and forgets all that came from others."""
        self.features = features
        self.plain = Encoder(self._compiler.compile(features))
        """The model over just the cells that its own tests make."""
        self.names = FeatureNames(features, self.schema)
        self._default_costs = CheckedCosts(Costs(), self.names, self.plain.translation)
        self._other_models: dict[int, OtherModel] = {}
        self._by_features: dict[tuple[Feature, ...], Encoder] = {}
        """The latest translations over features that were widened for a row's unseen values."""
        self._by_cuts: dict[tuple[Encoder, Any], Encoder] = {}
        """The latest translations with the further cuts of some limits."""
        self._uninferred: dict[tuple[Feature, ...], QuestionBuilder] = {}

    def with_features(self, features: Sequence[Feature]) -> "QuestionBuilder":
        """Returns the same model and data, over other features for the same columns."""
        other = copy(self)
        other._translate(tuple(features))
        return other

    def without_inference(self, plan: CheckedRequest) -> "QuestionBuilder | None":
        """Returns the builder with only what the user has declared, or None if that is this one."""
        features = tuple(without_inference(self.features, self.schema.layout, plan.names.asked))
        if features != self.features and features not in self._uninferred:
            self._uninferred = {features: self.with_features(features)}
        return self._uninferred.get(features)

    def prepare(self, plan: CheckedRequest) -> None:
        """Loads the compiled searches that the request needs, before its time starts to count."""
        advice = plan.request.advice
        joins_targets = advice and (advice.also or advice.aim not in (AUTO, None))
        if joins_targets or not self.plain.translation.scoring.is_one_tree:
            load_kernels(plan.kind)

    def plan(self, request: Request, has_row: bool) -> CheckedRequest:
        """Returns the request, checked against the model. Raises InputError if it does not fit.

        `has_row` is false for a question about the whole model.
        """
        fitted_models = request.advice.also if request.advice else ()
        others = [
            self._other_models.get(id(fitted)) or OtherModel(fitted, self.schema, self.features)
            for fitted in fitted_models
        ]
        self._other_models = {id(other.fitted): other for other in others} or self._other_models
        setting = Setting(
            self.plain.translation,
            self.names.afresh(),
            self._default_costs,
            self.class_names,
            self.derived,
            self._statistics,
            others,
        )
        return CheckedRequest(request, has_row, setting)

    def question(self, plan: CheckedRequest, row: Any, deadline: float = math.inf) -> Question:
        """Returns the question about a row as the user gave it, or about none if that is None.

        Raises SameClassError if the row already has the foil. `deadline` limits the choice among
        foils with equal scores.
        """
        rows = self._rows(plan, row)
        encoder = self._encoder(plan, rows)
        translation = encoder.translation
        searcher = translation.searcher(Clock(deadline))
        points = list(map(translation.point_of, rows))
        classes = [translation.class_at(searcher, point) for point in points]
        if isinstance(row, pd.DataFrame) and self.schema.size and not self.schema.added:
            agreement.check_on_row(translation, row, points[0], classes[0])
        allowed = _allowed(plan, translation, rows, points)
        if plan.foil is not None or not rows:
            foil = plan.foil
        elif len(rows) == 2:
            foil = classes[1]
        elif len(self.classes) == 2:
            foil = 1 - classes[0]
        elif not self.classes or (plan.is_reason and not plan.ends):
            foil = None  # By default, a reason rules out every other class.
        else:
            foil = runner_up(translation, searcher, points[0], classes[0], allowed)
        cases = self._cases(plan, classes[0] if rows else plan.fact, foil)
        question = self._assembled(plan, encoder, cases, rows, points, allowed)
        self._check_other_row(question)
        self._check_contrast(question)
        return question

    def trial(self, plan: CheckedRequest) -> Question:
        """Returns the question about a made-up row, to show a fault that every row would have."""
        plain = self.plain.translation
        rows = [plain.row_at((0,) * len(plain.axes))]
        if plan.other_row:
            rows.append(plan.other_row)
        encoder = self._encoder(plan, rows)
        points = list(map(encoder.translation.point_of, rows))
        foil = 1 if plan.foil is None else plan.foil
        cases = self._cases(plan, int(not foil), foil)
        allowed = _allowed(plan, encoder.translation, rows, points)
        question = self._assembled(plan, encoder, cases, rows, points, allowed)
        if plan.foil is not None or not self.classes:
            self._check_other_row(question)
        return question

    def _rows(self, plan: CheckedRequest, row: Any) -> list[Row]:
        """Returns the row and the other row, as far as there are any, checked and completed."""
        rows = [] if row is None else [self.schema.row(row)]
        if plan.other_row is not None:
            rows.append(plan.other_row)
        for values in rows:
            if self.schema.model.categories:
                self.schema.categories.refuse_misspelt(values)
            for derived in self.derived:
                if derived.column in self.schema.added:
                    values[derived.column] = derived.of(values)
                elif plan.kind.is_counterfactual:
                    derived.check(values)
        return rows

    def _check_other_row(self, question: Question) -> None:
        """Raises InputError if there is an other row, and it does not have the foil."""
        if len(question.rows) < 2 or _has_foil(question, question.points[1]):
            return
        prediction = question.translation.predict([question.rows[1]])
        predicted = agreement.describe_prediction(question.translation, prediction, 0)
        if self.class_names and not question.foil.outcome.ends:
            predicted = repr(self.class_names[self.classes[prediction.classes[0]]])
        raise InputError(f"the other row is predicted {predicted}, not {question.foil.words}")

    def _check_contrast(self, question: Question) -> None:
        """Raises SameClassError if the row, or the fact, has the foil already."""
        fact, foil, rows = question.fact, question.foil, question.rows
        if question.plan.ends and rows and _has_foil(question, question.points[0]):
            cause = f"the row already has {foil.words}"
        elif fact.outcome == foil.outcome:
            subject = ("the fact is", "the row is predicted", "both rows are predicted")[len(rows)]
            name = self.class_names.get(fact.label, fact.label)
            cause = f"{subject} {name!r}, which is the foil too"
        else:
            return
        reversed_question = replace(
            question,
            fact=fact._replace(outcome=foil.outcome),
            foil=foil._replace(outcome=~foil.outcome),
            rows=rows[:1],
            points=question.points[:1],
        )
        raise SameClassError(cause, reversed_question if rows else None)

    def _cases(self, plan: CheckedRequest, fact: int | None, foil: int | None) -> tuple[Case, Case]:
        """Returns the fact and the foil, given the indices of their classes, if they have any."""
        if plan.ends is None:
            assert fact is not None
            fact_case = self._class_case(plan, fact)
            if foil is None:
                return fact_case, Case(~fact_case.outcome, "another class", None)
            return fact_case, self._class_case(plan, foil)
        if not self.classes:
            inside, outside = range_words("prediction", plan.ends)
            in_range = Outcome(0, plan.ends)
            return Case(~in_range, outside, None), Case(in_range, inside, None)
        is_binary = len(self.classes) == 2
        scored = 1 if is_binary or foil is None else foil
        score_name = "score" if is_binary else f"score of {plan.words_for(self.classes[scored])}"
        foil_label = None if is_binary and plan.foil is None else self.classes[foil or 0]
        inside, outside = range_words(score_name, plan.ends)
        foil_case = Case(Outcome(scored, plan.ends), inside, foil_label)
        if plan.fact is not None:
            return self._class_case(plan, plan.fact), foil_case
        fact_label = None if fact is None else self.classes[fact]
        return Case(~foil_case.outcome, outside, fact_label), foil_case

    def _class_case(self, plan: CheckedRequest, index: int) -> Case:
        """Returns the case that the model predicts the class with this index."""
        label = self.classes[index]
        return Case(self.plain.translation.scoring.outcome_of(index), plan.words_for(label), label)

    def _assembled(
        self,
        plan: CheckedRequest,
        encoder: Encoder,
        cases: tuple[Case, Case],
        rows: list[Row],
        points: list[Point],
        allowed: Region | None,
    ) -> Question:
        """Returns the question of these parts, with its language, its prices and its notes."""
        translation = encoder.translation
        language: Language = (
            encoder.cells
            if plan.counts_features
            else encoder.tests(plan.permissions.tests(translation.axes, allowed))
        )
        costs = None
        if plan.pricing:
            prices = plan.pricing.prices(translation, rows[0], points[0])
            costs = CellCosts(encoder.cells.names, translation.grid.offsets, points[0], prices)
        scored = 1 if len(self.classes) == 2 else cases[1].outcome.index
        notes = list(self.notes)
        if plan.links and not plan.kind.is_counterfactual:
            names = ", ".join(derived.name for derived in plan.links)
            notes.append(f"the conditions take the derived {names} for a column like any other")
        return Question(
            plan, encoder, language, *cases, rows, points, allowed, costs, scored, notes
        )

    def _encoder(self, plan: CheckedRequest, rows: list[Row]) -> Encoder:
        """Returns the model over features that admit these rows, cut at the request's limits."""
        features = self.features
        for row in rows:
            features = tuple([wider for feature in features for wider in feature.admitting(row)])
        encoder = self.plain if features == self.features else self._by_features.get(features)
        if encoder is None:
            encoder = Encoder(self._compiler.compile(features))
            self._by_features = cache_with(self._by_features, features, encoder, _KEPT_TRANSLATIONS)
        cuts = plan.permissions.cuts(features, rows[0] if rows else None)
        if plan.searches_values:
            for feature, further in _further_cuts(plan, features, rows[0]):
                same = next((cut for cut in cuts if cut.columns == feature.columns), feature)
                cuts[same] = tuple(sorted({*cuts.get(same, ()), *further}))
        if not cuts:
            return encoder
        key = encoder, tuple(cuts.items())
        refined = self._by_cuts.get(key)
        if refined is None:
            refined = Encoder(encoder.translation.refined(cuts))
            self._by_cuts = cache_with(self._by_cuts, key, refined, _KEPT_TRANSLATIONS)
        return refined


def _allowed(
    plan: CheckedRequest, translation: Translation, rows: list[Row], points: list[Point]
) -> Region | None:
    """Returns where the limits let the changed row lie, or None if the kind has no such row."""
    if not plan.kind.is_counterfactual:
        return None
    return plan.permissions.allowed(translation.axes, rows[0], points[0])


def _has_foil(question: Question, point: Point) -> bool:
    """Returns whether a point has the question's foil."""
    translation = question.translation
    return translation.searcher().holds(translation.target(question.foil.outcome), point)


def _further_cuts(
    plan: CheckedRequest, features: Sequence[Feature], row: Row
) -> Iterator[tuple[Feature, Sequence[float]]]:
    """Yields features with the cuts that a search in values needs beyond those of the limits.

    They are the other models' cuts, and a cell for the exact value of each derived column and each
    of its parts. A derived column also gets a first cell that no value is in, for "undefined".
    """
    for other in plan.others:
        yield from ((axis.feature, axis.cuts) for axis in other.over(features).axes)
    derived_columns = {derived.column for derived in plan.links}
    advice = plan.request.advice
    for feature in features:
        column = feature.columns[0]
        if column in derived_columns:
            yield feature, [-FARTHEST]
        if column in derived_columns or column in plan.parts:
            value = feature.read(row)
            around = [cut(feature, value) for cut in (cut_below, cut_above) if is_number(value)]
            yield feature, around
        elif advice and advice.familiar and feature.categories is not None:
            yield feature, ()  # Changing it may be what makes a new pair familiar.


def range_words(name: str, ends: Ends) -> tuple[str, str]:
    """Returns words for a score inside the range and for one outside it, as "a score below 3"."""
    low, high = (f"{end:.12g}" for end in ends)
    if math.isinf(ends[1]):
        return f"a {name} of at least {low}", f"a {name} below {low}"
    if math.isinf(ends[0]):
        return f"a {name} of at most {high}", f"a {name} above {high}"
    return f"a {name} from {low} to {high}", f"a {name} outside {low} to {high}"
