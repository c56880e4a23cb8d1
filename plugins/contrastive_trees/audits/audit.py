"""The Python API of audits: an explainer in, findings out."""

import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from contrastive import DEFAULT_TIME_LIMIT, BackendError, InputError, Kind, deadline_after, unknown
from contrastive.variables import Range, as_list, ends_of
from contrastive_trees.arrays import Array
from contrastive_trees.audits import examples
from contrastive_trees.audits.finding import Exhibit, Finding
from contrastive_trees.audits.matching import covering_its_data, matched
from contrastive_trees.audits.measures import Measure, order_along
from contrastive_trees.audits.pairs import Pairs
from contrastive_trees.audits.predictions import DataPredictions
from contrastive_trees.audits.question import AuditQuestion, Fault
from contrastive_trees.audits.sample import Sample
from contrastive_trees.audits.search import AuditSearch
from contrastive_trees.audits.space import Space, Values, Where
from contrastive_trees.backends.loading import load_kernels
from contrastive_trees.clock import Clock
from contrastive_trees.explainer import Explainer
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.wording import value_text
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.questions.builder import range_words
from contrastive_trees.questions.classes import class_index, plain_words
from contrastive_trees.questions.keywords import checks_keywords
from contrastive_trees.questions.plan import check_probabilities
from contrastive_trees.translation.scoring import Outcome

Seconds = float | None


class Audit:
    """Every question takes `where`, a rule that each row must meet, and `time_limit`.

    With more than two classes, `of` names the class whose score is meant.
    """

    @checks_keywords
    def __init__(self, explainer: Explainer, *, crosscheck: bool = False) -> None:
        """With `crosscheck`, `milp` must confirm each proof."""
        if not isinstance(explainer, Explainer):
            raise InputError("an audit needs an explainer, as in Audit(Explainer(model, data))")
        self._explainer, self._crosscheck = explainer, crosscheck
        self.builder = covering_its_data(explainer.builder)
        self._scoring, self._classes = self.builder.plain.translation.scoring, self.builder.classes
        self._data = DataPredictions(self.builder.plain.translation)

    @checks_keywords
    def ignores(
        self,
        features: Collection[str],
        between: Range | None = None,
        *,
        of: Any = None,
        where: Where = None,
        time_limit: Seconds = DEFAULT_TIME_LIMIT,
    ) -> Finding:
        """That no two rows that differ only in these get two decisions, or lie around `between`."""
        outcomes, words = self._sides(between, of)
        claim = f"no two rows that differ only in {_listed(features)} {words}"
        question, pairs = self._about_two(claim, features, where, time_limit)
        if pairs is None:
            return question.done()
        scored = [self._scored(of, first) for first, _ in outcomes]
        faults = [pairs.flip(*each, own) for each, own in zip(outcomes, scored, strict=True)]
        scan = partial(pairs.flips_in_data, outcomes, faults)
        by_predictions = partial(pairs.flips_by_predictions, outcomes)
        return question.refute(faults, scan, by_predictions, faults[:-1])

    @checks_keywords
    def effect(
        self,
        features: Collection[str],
        *,
        of: Any = None,
        where: Where = None,
        time_limit: Seconds = DEFAULT_TIME_LIMIT,
    ) -> Finding:
        """The greatest difference in the raw sum between two rows that differ only in these."""
        question, pairs = self._about_two(
            f"the greatest effect of {_listed(features)}", features, where, time_limit
        )
        finding = question.finding
        finding.is_of_value, finding.holds, finding.value, finding.bound = True, None, 0.0, 0.0
        every = (
            range(len(self._classes)) if of is None and self._classes[2:] else [self._scored(of)]
        )
        measures = [Measure(question.search.space.views[0].scoring, index) for index in every]
        whose = " of any class" if len(measures) > 1 else self._of_class(of)
        finding.unit = f"greatest difference in {measures[0].words}{whose}"
        if pairs:
            rises = [pairs.rise(each.sum) for each in measures]
            maximum = question.greatest([partial(tuple, (x, None)) for x in rises], 0.0)  # type: ignore[misc]
            finding.value, finding.bound = maximum.value, maximum.bound
            scored = next(
                (x for x, own in zip(every, rises, strict=True) if own is maximum.total), 0
            )
            question.confirm(maximum)
            finding.later["exhibit"] = partial(question.at_the_top, maximum, scored)
        return question.done()

    @checks_keywords
    def monotone(
        self,
        feature: str,
        rising: bool = True,
        *,
        of: Any = None,
        where: Where = None,
        time_limit: Seconds = DEFAULT_TIME_LIMIT,
    ) -> Finding:
        """That the raw sum never falls as the feature rises or, if not `rising`, never rises."""
        scored, way = self._scored(of), ("raises", "lowers")[rising]
        overall = Measure(self._scoring, scored)
        subject = "the score" if overall.moves_the_score else overall.words
        claim = f"a higher {feature} never {way} {subject}{self._of_class(of)}"
        question, pairs = self._about_two(claim, [feature], where, time_limit, is_ordered=True)
        finding, search = question.finding, question.search
        finding.value = finding.bound = 0.0
        if self._classes[2:] and not overall.moves_the_score:
            note = "a class's probability also depends on the raw sums of the other classes"
            finding.notes = [*finding.notes, f"{note}, so it may move the other way"]
        if pairs is None:
            return question.done()
        measure, axis = (
            Measure(search.space.views[0].scoring, scored),
            next(iter(search.space.twins)),
        )
        order = order_along(search.space, axis, self.builder.names.feature(feature))
        if codes := ", ".join(map(value_text, search.space.axes[axis].feature.markers)):
            finding.notes = [*finding.notes, f"the codes {codes} have no place in the order"]
        if search.space.axes[axis].feature.masked:
            masked = "the values that a step turns into missing ones have no place in the order"
            finding.notes = [*finding.notes, masked]
        sign = 1 if rising else -1
        total = measure.sum * sign
        maximum = question.greatest(
            [partial(pairs.loss, total, box) for box in pairs.steps(order)], 0.0
        )
        finding.value, finding.bound = maximum.value, maximum.bound
        finding.unit = (
            f"greatest {'fall' if rising else 'rise'} in {measure.words} from one cell to the next"
        )
        question.confirm(maximum)
        top = question.at_the_top(maximum, scored) if maximum.value <= measure.rounding else None
        if maximum.value <= measure.rounding and not (top and len(set(top.scores)) > 1):
            finding.holds = finding.proved or None
            is_testable = finding.holds and measure.moves_the_score and question.covers_the_data()
            if is_testable and (fall := pairs.fall_by_predictions(order, scored, sign)):
                raise BackendError(f"row {fall.row} of the data has a fall that the search missed")
            return question.done()
        scan = partial(pairs.falls_in_data, total, order, measure.rounding)

        def exhibit() -> Exhibit | None:
            if (own := question.first_in_data(scan)) is None:
                return question.at_the_top(maximum, scored)
            search.clock.deadline = math.inf
            return examples.exhibit(search.space, search.near_the_data(own, None), [scored])

        finding.holds, finding.later = (
            False,
            {"exhibit": exhibit, "affected": partial(question.count, scan)},
        )
        return question.done()

    @checks_keywords
    def always(
        self,
        outcome: Any = None,
        *,
        score: Range | None = None,
        of: Any = None,
        where: Where = None,
        time_limit: Seconds = DEFAULT_TIME_LIMIT,
    ) -> Finding:
        """That every row gets this class, or has a `score` in this range."""
        if (outcome is None) == (score is None) or (score is None and not self._classes):
            raise InputError("give either a class, or a range such as score=(None, 0.3)")
        if score is None:
            index = self._class(outcome)
            wanted = self._scoring.outcome_of(index)
            words = f"is {self._class_words(index)}"
            scored = index if self._classes[2:] else 1
        else:
            wanted = Outcome(scored := self._scored(of), ends := self._ends("score", score))
            words = f"has {range_words(f'score{self._of_class(of)}', ends)[0]}"
        question = self._question(f"every row {words}", Space([self.builder], where), time_limit)
        return self._about_one(question, [[~wanted]], [scored])

    @checks_keywords
    def agrees(
        self,
        challenger: Any,
        between: Range | None = None,
        *,
        of: Any = None,
        where: Where = None,
        time_limit: Seconds = DEFAULT_TIME_LIMIT,
    ) -> Finding:
        """That both models give each row one decision, or never lie around `between`.

        A model gets this one's data and cut-off, and an `Explainer` keeps its own.
        """
        if not isinstance(challenger, Explainer):
            own = self._explainer
            added = [own.schema.names[column] for column in own.schema.added]
            data = own.data.assign(**own.schema.data[added]) if added else own.data
            try:
                challenger = Explainer(challenger, data, threshold=own.schema.model.threshold)
            except InputError as error:
                raise InputError(f"the challenger: {error}") from None
        if (theirs := challenger.builder.classes) != self._classes:
            raise InputError(f"the models have different classes: {self._classes} and {theirs}")
        outcomes, words = self._sides(between, of)
        builders = matched(self.builder, challenger.builder)
        if between is None:
            other = challenger.builder.plain.translation.scoring
            outcomes = [(own, ~other.outcome_of(n)) for n, (own, _) in enumerate(outcomes)]
        claim = f"for no row do the two models {words}"
        question = self._question(claim, Space(builders, where), time_limit)
        if question.search.space.has_one_model:
            question.finding.holds = question.finding.proved = True
            return question.done()
        return self._about_one(question, outcomes, [self._scored(of, outcomes[0][0])] * 2)

    @checks_keywords
    def highest(
        self, *, of: Any = None, where: Where = None, time_limit: Seconds = DEFAULT_TIME_LIMIT
    ) -> Finding:
        """The highest score that any row can get."""
        return self._extreme(1, of, where, time_limit)

    @checks_keywords
    def lowest(
        self, *, of: Any = None, where: Where = None, time_limit: Seconds = DEFAULT_TIME_LIMIT
    ) -> Finding:
        """The lowest score that any row can get."""
        return self._extreme(-1, of, where, time_limit)

    def _extreme(self, sign: int, of: Any, where: Where, time_limit: Seconds) -> Finding:
        unit = f"{'highest' if sign > 0 else 'lowest'} score{self._of_class(of)}"
        space = Space([self.builder], where)
        measure = Measure(space.views[0].scoring, self._scored(of))
        question = self._question(f"the {unit}", space, time_limit)
        finding = question.finding
        finding.unit, finding.is_of_value = unit, True
        finding.exhibit, finding.bound = measure.extreme(question, sign)
        if finding.exhibit and finding.proved and question.covers_the_data():
            better = measure.beaten_by_the_data(question, sign, finding.exhibit.scores[0])
            finding.exhibit = better or finding.exhibit
        if finding.exhibit:
            finding.value = finding.exhibit.scores[0]
            finding.bound = finding.value if finding.proved else finding.bound
        elif finding.proved:
            raise space.no_row()
        return question.done()

    def _about_one(
        self, question: AuditQuestion, ways: Sequence[Sequence[Outcome]], scored: list[int]
    ) -> Finding:
        """Each way to fail has an outcome for each model."""
        search, space = question.search, question.search.space

        def is_shown(outcomes: Sequence[Outcome], rows: list[Values]) -> bool:
            found = (view.predict(rows, True) for view in space.views)
            return all(x.holds_in(own)[0] for x, own in zip(outcomes, found, strict=True))

        faults = []
        for outcomes in ways:
            first, *others = (space.target(each, model) for model, each in enumerate(outcomes))
            target = first & others[0] if others else first
            faults.append(Fault(target, partial(is_shown, outcomes), scored))

        def shows_fault(predictions: list[Prediction]) -> Array:
            by_way = [list(map(Outcome.holds_in, outcomes, predictions)) for outcomes in ways]
            return np.asarray(np.all(by_way, axis=1).any(axis=0))

        refuting_rows = partial(search.refuting_rows, shows_fault)
        return question.refute(faults, lambda _stride: refuting_rows(), refuting_rows)

    def _about_two(
        self,
        claim: str,
        names: Collection[str],
        where: Where,
        time_limit: Seconds,
        is_ordered: bool = False,
    ) -> tuple[AuditQuestion, Pairs | None]:
        """With no pairs if the model takes none of the features, which settles the question."""
        features, notes = self._features(names)
        single = Space([self.builder], where, features)
        axes = list(dict.fromkeys(single.views[0].axis_of[each.columns[0]] for each in features))
        space = single.doubled(axes) if axes else single
        question = self._question(
            claim, space, time_limit, axes[0] if axes and is_ordered else None
        )
        question.finding.notes = [*notes, *question.finding.notes]
        if not axes:
            question.finding.holds = question.finding.proved = True
        return question, Pairs(single, question.search) if axes else None

    def _features(self, names: Collection[str]) -> tuple[list[Feature], list[str]]:
        builder, features, notes = self.builder, [], []
        tested = {axis.feature.columns for axis in builder.plain.translation.axes}
        known = [*builder.names.all, *map(str, getattr(self._explainer.data, "columns", ()))]
        if not (listed := list(map(str, as_list(names)))):
            raise InputError("name at least one feature")
        for name in listed:
            if name not in known:
                raise unknown("column", name, known)
            whole = builder.names.whole_feature(name) if name in builder.names.all else None
            for each in (each for each in builder.derived if each.name == name):
                raise InputError(f"{name} = {each.text}, so it cannot differ alone; name its parts")
            if whole not in builder.features:
                notes.append(
                    f"the model does not use {name}, which is no proof that it has no proxy"
                )
            elif whole:
                features.append(whole)
                if whole.name != name:
                    notes.append(f"{name} goes together with the rest of {whole.name}")
                if whole.columns not in tested and not builder.derived:
                    notes.append(f"no tree tests {name}, which is no proof that it has no proxy")
        return features, notes

    def _question(
        self, claim: str, space: Space, time_limit: Seconds, rising: int | None = None
    ) -> AuditQuestion:
        deadline_after(time_limit)
        load_kernels(Kind.SEPARATOR)
        data = [
            self._data if builder is self.builder else DataPredictions(builder.plain.translation)
            for builder in space.builders
        ]
        search = AuditSearch(space, Sample(space, data), Clock(), self._crosscheck, rising)
        claim += f", where {' and '.join(space.where)}" * bool(space.where)
        question = AuditQuestion(
            search, Finding(claim=claim, assumptions=space.assumptions), time_limit
        )
        question.finding.notes = [x for view in space.views for x in view.translation.model.trusted]
        if space.where and search.derived_solver.parts and search.is_empty():
            raise space.no_row()
        return question

    def _sides(self, between: Range | None, of: Any) -> tuple[list[tuple[Outcome, Outcome]], str]:
        """The pairs of outcomes that may not occur together. The last mirrors the others."""
        if between is None:
            if not self._classes:
                raise InputError(
                    "the model predicts a number; give a range, as in between=(10, 20)"
                )
            classes = map(self._scoring.outcome_of, range(len(self._classes)))
            return [(each, ~each) for each in classes], "come to different decisions"
        index, (low, high) = self._scored(of), self._ends("between", between)
        if math.isinf(low) or math.isinf(high):
            raise InputError(f"between needs both ends, not {between!r}")
        below, above = ~Outcome(index, (low, math.inf)), ~Outcome(index, (-math.inf, high))
        words = f"score below {low:.12g} and above {high:.12g}"
        if self._of_class(of):
            words += f" for {self._class_words(index)}"
        return [(below, above), (above, below)], words

    def _ends(self, what: str, given: Range) -> tuple[float, float]:
        ends = ends_of(what, given)
        if self._classes and not self._scoring.model.family.has_raw_scores:
            check_probabilities(ends)
        if not any(map(math.isfinite, ends)):
            raise InputError(f"{what} needs a lower or an upper end")
        return ends

    def _class(self, label: Any) -> int:
        return class_index(label, self._classes, self._explainer.class_names)

    def _class_words(self, index: int) -> str:
        label = self._classes[index]
        return self._explainer.class_names.get(label) or plain_words(label)

    def _of_class(self, of: Any) -> str:
        """The words that say whose score is meant. The usual score of two classes needs none."""
        if of is None or not self._classes or (self._class(of) == 1 and not self._classes[2:]):
            return ""
        return f" of {self._class_words(self._class(of))}"

    def _scored(self, of: Any, outcome: Outcome | None = None) -> int:
        """The class whose score is meant."""
        if not self._classes or (of is None and not self._classes[2:]):
            return int(bool(self._classes))
        if of is None and outcome is None:
            raise InputError(
                "the model has several classes; name the one whose score is meant, as in of=..."
            )
        return outcome.index if of is None and outcome else self._class(of)


def _listed(names: Collection[str]) -> str:
    return " and ".join(map(str, as_list(names)))
