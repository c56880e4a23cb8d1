"""The Python API of audits: claims about every row that could be put to a model.

Each method words its claim, sets up the space of rows that it speaks of, and returns a `Finding`.

A *flip* is a pair of outcomes that two rows, or two models, are claimed never to have together. See
`raw_sums.py` for the *raw sum*.
"""

import math
from collections.abc import Collection, Sequence
from functools import partial
from typing import Any

import numpy as np

from contrastive import DEFAULT_TIME_LIMIT, InputError, Kind, deadline_after, unknown
from contrastive.variables import Range, as_list, ends_of
from contrastive_trees.arrays import Array
from contrastive_trees.audits.finding import Finding
from contrastive_trees.audits.matching import covering_its_data, matched
from contrastive_trees.audits.measures import (
    ascending_cells,
    extreme_score,
    greatest_effect,
    monotonicity,
)
from contrastive_trees.audits.pairs import Flip, Pairs
from contrastive_trees.audits.predictions import DataPredictions
from contrastive_trees.audits.question import AuditQuestion, Fault
from contrastive_trees.audits.raw_sums import RawSum
from contrastive_trees.audits.sample import Sample
from contrastive_trees.audits.search import AuditSearch
from contrastive_trees.audits.space import Space, Values, Where
from contrastive_trees.audits.statements import AtMost, Measure, Never, RowOutcome, Statement
from contrastive_trees.backends.loading import load_kernels
from contrastive_trees.explainer import Explainer
from contrastive_trees.features.feature import Feature
from contrastive_trees.pipeline.model import Prediction
from contrastive_trees.questions.builder import range_words
from contrastive_trees.questions.classes import class_index, plain_words
from contrastive_trees.questions.keywords import checks_keywords
from contrastive_trees.questions.plan import check_probabilities
from contrastive_trees.translation.scoring import Outcome

Seconds = float | None
"""A time limit in seconds, or None for no limit."""
_NO_PROXY = "which is no proof that it has no proxy"


class Audit:
    """Proves what a model can never do, or shows rows where it does.

    Every question takes `where`, a rule that each row must meet, and `time_limit`. With more than
    two classes, `of` names the class whose score is meant.
    """

    @checks_keywords
    def __init__(self, explainer: Explainer, *, crosscheck: bool = False) -> None:
        """With `crosscheck`, the backend `milp` must confirm each proof."""
        if not isinstance(explainer, Explainer):
            raise InputError("an audit needs an explainer, as in Audit(Explainer(model, data))")
        self._explainer, self._crosscheck = explainer, crosscheck
        self._builder = covering_its_data(explainer.builder)
        self._translation = self._builder.plain.translation
        self._classes = self._translation.model.classes
        self._predictions = DataPredictions(self._translation)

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
        """Prove that no two rows that differ only in these features get different decisions.

        With `between`, prove that they never have one score below that range and one above it.
        """
        flips = self._flips(between, of)
        claim = (
            f"no two rows that differ only in {_joined_names(features)} "
            f"{self._flip_words(between, of)}"
        )
        names, single, space = self._spaces_of_pairs(features, where)
        failures = [(RowOutcome(first), RowOutcome(second, row=1)) for first, second in flips]
        question = self._question(claim, Never(space, failures, names), time_limit)
        if not space.twins:
            return question.holds_trivially()
        pairs = Pairs(single, question.search)
        faults = [pairs.flip(flip, self._scored(of, flip[0])) for flip in flips]
        scan = partial(pairs.flips_in_data, flips, faults)
        # The last flip is one of the others with the two rows swapped.
        return question.refute(
            faults, scan, partial(pairs.flips_by_predictions, flips), faults[:-1]
        )

    @checks_keywords
    def effect(
        self,
        features: Collection[str],
        *,
        of: Any = None,
        where: Where = None,
        time_limit: Seconds = DEFAULT_TIME_LIMIT,
    ) -> Finding:
        """Find the most that the raw sum differs between two rows that differ only in these."""
        claim = f"the greatest effect of {_joined_names(features)}"
        names, single, space = self._spaces_of_pairs(features, where)
        is_of_any_class = of is None and len(self._classes) > 2
        classes = range(len(self._classes)) if is_of_any_class else [self._scored(of)]
        raw_sums = [RawSum(space.views[0].scoring, index) for index in classes]
        statement = AtMost(space, Measure.PAIR, raw_sums, features=names)
        question = self._question(claim, statement, time_limit)
        whose = " of any class" if is_of_any_class else self._of_class(of)
        finding = question.finding
        finding.is_of_value = True
        finding.unit = f"greatest difference in {raw_sums[0].words}{whose}"
        if not space.twins:
            return question.holds_trivially()
        return greatest_effect(question, Pairs(single, question.search), raw_sums)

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
        """Prove that the raw sum never falls as the feature rises. If not `rising`, the reverse."""
        scored, sign = self._scored(of), 1 if rising else -1
        names, single, space = self._spaces_of_pairs([feature], where)
        raw_sum = RawSum(space.views[0].scoring, scored)
        order = ascending_cells(space, self._builder.names.feature(feature)) if space.twins else []
        subject = "the score" if raw_sum.moves_the_score else raw_sum.words
        movement = "lowers" if rising else "raises"
        claim = f"a higher {feature} never {movement} {subject}{self._of_class(of)}"
        statement = AtMost(space, Measure.STEP, [raw_sum], sign, names, order)
        question = self._question(claim, statement, time_limit)
        if not raw_sum.decides_the_score:
            question.add_notes(
                "a class's probability also depends on the raw sums of the other classes, "
                "so it may move the other way"
            )
        if not space.twins:
            return question.holds_trivially()
        return monotonicity(question, Pairs(single, question.search), raw_sum, order, sign)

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
        """Prove that every row gets the class `outcome`, or has a `score` in this range."""
        if (outcome is None) == (score is None) or (score is None and not self._classes):
            raise InputError("give either a class, or a range such as score=(None, 0.3)")
        if score is None:
            index = self._class_index(outcome)
            wanted = self._translation.scoring.outcome_of(index)
            claim = f"every row is {self._class_words(index)}"
            scored = index if len(self._classes) > 2 else 1
        else:
            scored, ends = self._scored(of), self._ends("score", score)
            wanted = Outcome(scored, ends)
            claim = f"every row has {range_words(f'score{self._of_class(of)}', ends)[0]}"
        statement = Never(Space([self._builder], where), [[RowOutcome(~wanted)]])
        question = self._question(claim, statement, time_limit)
        return _refute_for_one_row(question, [[~wanted]], [scored])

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
        """Prove that both models give each row one decision, or never score around `between`.

        A challenger that is a model gets this one's data and cut-off. An `Explainer` keeps its own.
        """
        if not isinstance(challenger, Explainer):
            challenger = self._explainer_for(challenger)
        other = challenger.builder.plain.translation
        if other.model.classes != self._classes:
            raise InputError(
                f"the models have different classes: {self._classes} and {other.model.classes}"
            )
        flips = self._flips(between, of)
        if between is None:  # Each model decides by its own cut-off.
            flips = [
                (flip[0], ~other.scoring.outcome_of(index)) for index, flip in enumerate(flips)
            ]
        claim = f"for no row do the two models {self._flip_words(between, of)}"
        space = Space(matched(self._builder, challenger.builder), where)
        failures = [(RowOutcome(first), RowOutcome(second, model=1)) for first, second in flips]
        question = self._question(claim, Never(space, failures), time_limit)
        question.shows_disagreement = partial(_fails, flips)
        if space.has_one_model:
            return question.holds_trivially()
        scored = self._scored(of, flips[0][0])
        return _refute_for_one_row(question, flips, [scored, scored])

    @checks_keywords
    def highest(
        self, *, of: Any = None, where: Where = None, time_limit: Seconds = DEFAULT_TIME_LIMIT
    ) -> Finding:
        """Find the highest score that any row can get."""
        return self._extreme(1, of, where, time_limit)

    @checks_keywords
    def lowest(
        self, *, of: Any = None, where: Where = None, time_limit: Seconds = DEFAULT_TIME_LIMIT
    ) -> Finding:
        """Find the lowest score that any row can get."""
        return self._extreme(-1, of, where, time_limit)

    def _extreme(self, sign: int, of: Any, where: Where, time_limit: Seconds) -> Finding:
        """Returns the finding on the highest score or, with the sign −1, the lowest."""
        unit = f"{'highest' if sign > 0 else 'lowest'} score{self._of_class(of)}"
        space = Space([self._builder], where)
        raw_sum = RawSum(space.views[0].scoring, self._scored(of))
        measure = Measure.ROW if raw_sum.decides_the_score else Measure.SCORE
        statement = AtMost(space, measure, [raw_sum], sign)
        question = self._question(f"the {unit}", statement, time_limit)
        question.finding.unit, question.finding.is_of_value = unit, True
        return extreme_score(question, raw_sum, sign)

    def _explainer_for(self, challenger: Any) -> Explainer:
        """Returns a challenger with this model's cut-off, and its data with any added columns."""
        schema, data = self._explainer.schema, self._explainer.data
        if schema.added:
            data = data.assign(**schema.data[[schema.names[column] for column in schema.added]])
        try:
            return Explainer(challenger, data, threshold=schema.model.threshold)
        except InputError as error:
            raise InputError(f"the challenger: {error}") from None

    def _question(self, claim: str, statement: Statement, time_limit: Seconds) -> AuditQuestion:
        """Returns the question whether a statement holds, with its clock running.

        Raises InputError if no row meets `where`.
        """
        space = statement.space
        deadline_after(time_limit)
        load_kernels(Kind.SEPARATOR)
        predictions = [
            self._predictions
            if builder is self._builder
            else DataPredictions(builder.plain.translation)
            for builder in space.builders
        ]
        rising = next(iter(space.twins), None) if statement.is_rising else None
        search = AuditSearch(space, Sample(space, predictions), self._crosscheck, rising)
        if space.where:
            claim += f", where {' and '.join(space.where)}"
        trusted = [
            note for view in space.views for note in view.translation.model.probing_assumptions
        ]
        finding = Finding(claim=claim, assumptions=space.assumptions)
        finding.notes = [*trusted, *self._builder.notes]
        finding.limits = [*space.where, *trusted]
        question = AuditQuestion(statement, search, finding, time_limit)
        question.refuse_an_empty_space()
        for name in statement.features:
            question.add_notes(*self._notes_on(name, self._feature_named(name)))
        return question

    def _spaces_of_pairs(
        self, features: Collection[str], where: Where
    ) -> tuple[list[str], Space, Space]:
        """Returns the features' names, the space of one row, and that of two that differ in them.

        The last has no twins if the model takes none of the features.
        """
        names = list(dict.fromkeys(map(str, as_list(features))))
        if not names:
            raise InputError("name at least one feature")
        used = list(filter(None, map(self._feature_named, names)))
        single = Space([self._builder], where, used)
        axis_of = single.views[0].axis_of
        if not used:
            return names, single, single
        # A column that the model drops has an axis if `where` reads it, and may then differ too.
        known = self._builder.names
        columns = [known.columns(name)[0] for name in names if name in known.all]
        axes = dict.fromkeys(axis_of[column] for column in columns if column in axis_of)
        return names, single, single.doubled(list(axes))

    def _feature_named(self, name: str) -> Feature | None:
        """Returns the whole feature that a column belongs to. None if the model does not use it."""
        builder = self._builder
        columns = [*builder.names.all, *map(str, getattr(self._explainer.data, "columns", ()))]
        if name not in columns:
            raise unknown("column", name, columns)
        for derived in builder.derived:
            if derived.name == name:
                raise InputError(
                    f"{name} = {derived.text}, so it cannot differ alone; name its parts"
                )
        feature = builder.names.whole_feature(name) if name in builder.names.all else None
        return feature if feature in builder.features else None

    def _notes_on(self, name: str, feature: Feature | None) -> list[str]:
        """Returns what to tell the user of a named column that is unused, or one of a group."""
        if feature is None:
            return [f"the model does not use {name}, {_NO_PROXY}"]
        notes = []
        if feature.name != name:
            notes.append(f"{name} goes together with the rest of {feature.name}")
        is_tested = any(axis.feature.columns == feature.columns for axis in self._translation.axes)
        if not is_tested and not self._builder.derived:
            notes.append(f"no tree tests {name}, {_NO_PROXY}")
        return notes

    def _flips(self, between: Range | None, of: Any) -> list[Flip]:
        """Returns the pairs of outcomes that may not occur together."""
        if between is None:
            if not self._classes:
                raise InputError(
                    "the model predicts a number; give a range, as in between=(10, 20)"
                )
            outcomes = map(self._translation.scoring.outcome_of, range(len(self._classes)))
            return [(outcome, ~outcome) for outcome in outcomes]
        low, high = self._ends("between", between)
        if math.isinf(low) or math.isinf(high):
            raise InputError(f"between needs both ends, not {between!r}")
        below = ~Outcome(self._scored(of), (low, math.inf))
        above = ~Outcome(self._scored(of), (-math.inf, high))
        return [(below, above), (above, below)]

    def _flip_words(self, between: Range | None, of: Any) -> str:
        """Returns the words for what two rows, or two models, are claimed never to do."""
        if between is None:
            return "come to different decisions"
        low, high = self._ends("between", between)
        whose = self._of_class(of).replace(" of ", " for ", 1)
        return f"score below {low:.12g} and above {high:.12g}{whose}"

    def _ends(self, keyword: str, scores: Range) -> tuple[float, float]:
        """Returns the checked ends of a range of scores. An open end is infinite."""
        ends = ends_of(keyword, scores)
        if self._classes and not self._translation.model.family.has_raw_scores:
            check_probabilities(ends)
        if not any(map(math.isfinite, ends)):
            raise InputError(f"{keyword} needs a lower or an upper end")
        return ends

    def _class_index(self, label: Any) -> int:
        """Returns the index of the class that the user has named."""
        return class_index(label, self._classes, self._explainer.class_names)

    def _class_words(self, index: int) -> str:
        """Returns what the class at an index is called in a claim."""
        label = self._classes[index]
        return self._explainer.class_names.get(label) or plain_words(label)

    def _of_class(self, of: Any) -> str:
        """Returns words such as " of class 0". The usual score of two classes needs none."""
        if of is None or not self._classes or (len(self._classes) == 2 and self._scored(of) == 1):
            return ""
        return f" of {self._class_words(self._scored(of))}"

    def _scored(self, of: Any, outcome: Outcome | None = None) -> int:
        """Returns the index of the class whose score is meant, which is 0 for a regressor.

        With no `of`, that is the second of two classes or, among more, the outcome's.
        """
        if not self._classes:
            return 0
        if of is not None:
            return self._class_index(of)
        if len(self._classes) == 2:
            return 1
        if outcome is None:
            raise InputError(
                "the model has several classes; name the one whose score is meant, as in of=..."
            )
        return outcome.index


def _fails(failures: Sequence[Sequence[Outcome]], predictions: list[Prediction]) -> Array:
    """Returns for each row whether the models give it all outcomes of some failure."""
    verdicts = [list(map(Outcome.holds_in, outcomes, predictions)) for outcomes in failures]
    return np.asarray(np.all(verdicts, axis=1).any(axis=0))


def _refute_for_one_row(
    question: AuditQuestion, failures: Sequence[Sequence[Outcome]], scored: list[int]
) -> Finding:
    """Returns the finding on whether any row fails. A failure has an outcome for each model."""
    space = question.space

    def is_shown_by(outcomes: Sequence[Outcome], rows: list[Values]) -> bool:
        return bool(_fails([outcomes], [view.predict(rows, True) for view in space.views])[0])

    faults = []
    for outcomes in failures:
        target = space.target(outcomes[0])
        if len(outcomes) > 1:
            target &= space.target(outcomes[1], model=1)
        faults.append(Fault(target, partial(is_shown_by, outcomes), scored))
    refuting_rows = partial(question.search.refuting_rows, partial(_fails, failures))
    return question.refute(faults, lambda _stride: refuting_rows(), refuting_rows)


def _joined_names(names: Collection[str]) -> str:
    return " and ".join(map(str, as_list(names)))
