"""A request that is checked against the model, once for any number of rows."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from contrastive import InputError, Kind
from contrastive.variables import Costs, Ends, Limits, ends_of
from contrastive_trees.features.derived import Derived
from contrastive_trees.features.feature import Feature
from contrastive_trees.questions.classes import class_index, plain_words
from contrastive_trees.questions.costs import CheckedCosts
from contrastive_trees.questions.limits import CheckedLimits
from contrastive_trees.questions.names import FeatureNames
from contrastive_trees.questions.other_models import OtherModel
from contrastive_trees.questions.request import Request
from contrastive_trees.questions.statistics import DataStatistics
from contrastive_trees.translation.translation import Translation


class Setting(NamedTuple):
    """What a request is checked against."""

    translation: Translation
    names: FeatureNames
    usual: CheckedCosts
    """For a request with no costs of its own."""
    class_names: dict[Any, str]
    derived: Sequence[Derived]
    statistics: DataStatistics
    others: Sequence[OtherModel]


class CheckedRequest:
    """A request with its kind settled, and its names found among the model's."""

    def __init__(self, request: Request, has_row: bool, setting: Setting) -> None:
        translation, names, usual, class_names, self.derived, self.statistics, self.others = setting
        schema, self._scoring = translation.schema, translation.scoring
        self.request, self.class_names, self.names = request, class_names, names
        limits = Limits() if request.limits is None else request.limits
        self.permissions = CheckedLimits(limits, names, schema, [x.column for x in self.derived])
        self._link(translation)
        is_plain_tree = translation.scoring.is_one_tree and not self.parts
        self.kind: Kind = request.settled_kind(has_row, is_plain_tree)
        self.counts_features = request.counts_features(
            self.kind, has_row, translation.scoring.is_one_tree
        )
        self.is_reason = has_row and self.kind is Kind.SEPARATOR
        """Whether it asks for a row's smallest reason."""
        self.is_narrowed = self.kind.is_counterfactual and bool(request.advice or self.parts)
        """Whether the change is found in values, and not in cells alone."""
        self.is_least_change = (
            self.kind is Kind.DIFFERENCE and self.counts_features and request.objective != "sides"
        )
        if self.is_narrowed and (self.is_least_change or request.advice):
            self._check_narrowed()
        if self.permissions.has_rules:
            cuts = self.permissions.cuts(translation.features, None)
            self.permissions.check(translation.refined(cuts).axes)
        self.pricing: CheckedCosts | None = None
        if self.is_narrowed or (self.kind is Kind.DIFFERENCE and self.counts_features):
            costs: Costs | None = request.costs
            self.pricing = usual if costs is None else CheckedCosts(costs, names, translation)
        self.ends = None if request.score is None else ends_of("score", request.score)
        if not schema.model.classes:
            _check_for_regressor(request)
        elif self.ends and not schema.model.family.has_raw_scores:
            self.ends = _probabilities(self.ends)
        if self.ends == (-math.inf, math.inf):
            raise InputError("every row has a score in that range; give it a lower or an upper end")
        self.fact, self.foil = self._class(request.fact), self._class(request.foil)
        self.other_row = None if request.other_row is None else schema.row(request.other_row)
        if self.ends and self.foil is None and not has_row and len(schema.model.classes) > 2:
            raise InputError("with several classes, the score is the foil's; name the foil")

    def _link(self, translation: Translation) -> None:
        """Note the derived columns that a tree or a limit speaks of, and the parts of those."""
        features = translation.features
        models = [translation, *(other.over(features) for other in self.others)]
        tested = {axis.feature.columns[0] for each in models for axis in each.axes}
        compared = [column for rule in self.permissions.inequalities for column in rule.columns]
        self.links = [
            each
            for each in self.derived
            if each.column in (*tested, *compared)
            or self.permissions.binds(each.column)
            or each.expression.divisors
        ]
        parts = [*compared, *(column for each in self.links for column in each.expression.columns)]
        self.parts = sorted(set(parts).difference(each.column for each in self.links))

    def _check_narrowed(self) -> None:
        request, what = self.request, "advice" if self.request.advice else "a rule between columns"
        if self.links and not request.advice:
            what = f"the derived column {self.links[0].name!r}"
        if not self.is_least_change:
            raise InputError(f"{what} needs the objective 'size' or 'cost'")
        if not {"boxes", "milp"}.issuperset(request.named_backends):
            raise InputError(f"{what} needs the backend 'boxes' or 'milp'")
        for name, step in request.advice.given_steps.items() if request.advice else ():
            feature = self.names.feature(name)
            if feature.categories is not None or any(
                x.column in feature.columns for x in self.derived
            ):
                raise InputError(f"{name!r} is no number that can be chosen, so it has no step")
            if feature.is_integer and (step or 1) % 1:
                raise InputError(f"{name!r} holds whole numbers, so its step must be whole")

    def step_of(self, feature: Feature) -> float | None:
        """What a changed value must be a multiple of."""
        advice = self.request.advice
        if advice is None or advice.steps is None or self.pricing is None:
            return None
        if feature.name in advice.given_steps:
            return advice.given_steps[feature.name]
        if not advice.has_default_steps:
            return None
        return self.statistics.step_of(feature, self.pricing.scale(feature))

    def words_for(self, label: Any) -> str:
        return self.class_names.get(label) or plain_words(label)

    def _class(self, label: Any) -> int | None:
        if label is None:
            return None
        classes = self._scoring.model.classes
        index = class_index(label, classes, self.class_names)
        if index not in self._scoring.occurring_classes and not self.ends:
            said = self.class_names.get(classes[index], classes[index])
            raise InputError(f"no leaf of the tree predicts {said!r}, so no row gets it")
        return index


def _check_for_regressor(request: Request) -> None:
    if request.score is None or request.fact is not None or request.foil is not None:
        raise InputError(
            "the model predicts a number, and has no classes; ask for a range of it, as in "
            "score=(500, None) or --score 500:"
        )


def check_probabilities(ends: Ends) -> None:
    for end in ends:
        if math.isfinite(end) and not 0 <= end <= 1:
            raise InputError(f"the score is a probability from 0 to 1, and {end:g} is not")


def _probabilities(ends: Ends) -> Ends:
    check_probabilities(ends)
    low, high = ends
    return low if low > 0 else -math.inf, high if high < 1 else math.inf
