"""Checks a request against a model, once for any number of rows. The result is called a *plan*.

The *fact* is a row's outcome, and the *foil* the wanted one. A *derived column* follows from
others, its *parts*, by a formula. A *cell* is an interval or a category that the model tells apart.
*Advice* is a change of a row that gives the wanted outcome and meets further conditions, such as
round numbers.
"""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

from contrastive import InputError, Kind, Objective
from contrastive.variables import Ends, Limits, ends_of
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
    """The model and its data, as far as a request is checked against them."""

    translation: Translation
    names: FeatureNames
    default_costs: CheckedCosts
    """For a request with no costs of its own."""
    class_names: dict[Any, str]
    derived: Sequence[Derived]
    """The columns that follow from others by a formula."""
    statistics: DataStatistics
    others: Sequence[OtherModel]
    """The further models that advice must hold for."""


class CheckedRequest:
    """A request with its kind settled, and its names found among the model's."""

    def __init__(self, request: Request, has_row: bool, setting: Setting) -> None:
        """Raises InputError for any mistake that does not depend on the row."""
        translation = setting.translation
        schema, is_one_tree = translation.schema, translation.scoring.is_one_tree
        self.request = request
        self.names, self.class_names = setting.names, setting.class_names
        self.derived, self.statistics = setting.derived, setting.statistics
        self.others = setting.others

        derived_columns = [derived.column for derived in self.derived]
        self.permissions = CheckedLimits(
            request.limits or Limits(), self.names, schema, derived_columns
        )
        """The limits on a change."""
        compared = [column for rule in self.permissions.inequalities for column in rule.columns]
        self.links = self._relevant_derived(translation, compared)
        """The derived columns that can affect an answer."""
        parts = {*compared, *(column for link in self.links for column in link.expression.columns)}
        self.parts = sorted(parts.difference(link.column for link in self.links))
        """The columns that `links` follow from, and those that an inequality compares."""

        self.kind: Kind = request.settled_kind(has_row, is_one_tree and not self.parts)
        request.check_for(self.kind, has_row)
        self.counts_features = request.counts_features(self.kind, has_row, is_one_tree)
        self.is_reason = has_row and self.kind is Kind.SEPARATOR
        """Whether it asks for a row's smallest reason."""
        self.searches_values = self.kind.is_counterfactual and bool(request.advice or self.parts)
        """Whether the change is found in values, and not in cells alone."""
        is_difference = self.kind is Kind.DIFFERENCE and self.counts_features
        self.is_least_change = is_difference and request.objective != Objective.SIDES
        """Whether it asks for the fewest changes of features, or the cheapest."""
        if self.searches_values and (self.is_least_change or request.advice):
            self._check_search_in_values()
        if self.permissions.has_rules:
            cuts = self.permissions.cuts(translation.features, None)
            self.permissions.check(translation.refined(cuts).axes)

        self.pricing: CheckedCosts | None = None
        """The costs, if the question uses any."""
        if self.searches_values or is_difference:
            self.pricing = setting.default_costs
            if request.costs is not None:
                self.pricing = CheckedCosts(request.costs, self.names, translation)
        self.ends = _wanted_scores(request, translation)
        """The range of scores that is the foil, if one is."""
        self.fact = self._class_index(request.fact, translation)
        """The position of the class, if the user names one. So is `foil`."""
        self.foil = self._class_index(request.foil, translation)
        self.other_row = None if request.other_row is None else schema.row(request.other_row)
        if self.ends and self.foil is None and not has_row and len(schema.model.classes) > 2:
            raise InputError("with several classes, the score is the foil's; name the foil")

    def _relevant_derived(self, translation: Translation, compared: list[int]) -> list[Derived]:
        """Returns the derived columns that a tree or a limit names, or that have a divisor."""
        models = [translation, *(other.over(translation.features) for other in self.others)]
        named = {axis.feature.columns[0] for model in models for axis in model.axes}.union(compared)
        return [
            derived
            for derived in self.derived
            if derived.column in named
            or self.permissions.binds(derived.column)
            or derived.expression.divisors
        ]

    def _check_search_in_values(self) -> None:
        """Raises InputError for what the search in values cannot do."""
        advice = self.request.advice
        if advice:
            cause = "advice"
        elif self.links:
            cause = f"the derived column {self.links[0].name!r}"
        else:
            cause = "a rule between columns"
        if not self.is_least_change:
            raise InputError(f"{cause} needs the objective 'size' or 'cost'")
        if not {"boxes", "milp"}.issuperset(self.request.named_backends):
            raise InputError(f"{cause} needs the backend 'boxes' or 'milp'")
        steps = advice.given_steps if advice else {}
        for name, step in steps.items():
            feature = self.names.feature(name)
            is_derived = any(derived.column in feature.columns for derived in self.derived)
            if feature.categories is not None or is_derived:
                raise InputError(f"{name!r} is no number that can be chosen, so it has no step")
            if feature.is_integer and (step or 1) % 1:
                raise InputError(f"{name!r} holds whole numbers, so its step must be whole")

    def step_of(self, feature: Feature) -> float | None:
        """Returns what a changed value must be a multiple of, or None if it may be any."""
        advice = self.request.advice
        if advice is None or advice.steps is None or self.pricing is None:
            return None
        if feature.name in advice.given_steps:
            return advice.given_steps[feature.name]
        if not advice.has_default_steps:
            return None
        return self.statistics.step_of(feature, self.pricing.scale(feature))

    def words_for(self, label: Any) -> str:
        """Returns what an answer calls the class that has this label."""
        return self.class_names.get(label) or plain_words(label)

    def _class_index(self, label: Any, translation: Translation) -> int | None:
        """Returns the position of a class that the user names, or None if none is named."""
        if label is None:
            return None
        classes = translation.schema.model.classes
        index = class_index(label, classes, self.class_names)
        if index not in translation.scoring.occurring_classes and not self.ends:
            name = self.class_names.get(classes[index], classes[index])
            raise InputError(f"no leaf of the tree predicts {name!r}, so no row gets it")
        return index


def _wanted_scores(request: Request, translation: Translation) -> Ends | None:
    """Returns the range of scores that the request asks for. An end that binds no row is open."""
    model = translation.schema.model
    names_class = request.fact is not None or request.foil is not None
    if not model.classes and (request.score is None or names_class):
        raise InputError(
            "the model predicts a number, and has no classes; ask for a range of it, as in "
            "score=(500, None) or --score 500:"
        )
    if request.score is None:
        return None
    low, high = ends_of("score", request.score)
    if model.classes and not model.family.has_raw_scores:
        check_probabilities((low, high))
        low = low if low > 0 else -math.inf
        high = high if high < 1 else math.inf
    if (low, high) == (-math.inf, math.inf):
        raise InputError("every row has a score in that range; give it a lower or an upper end")
    return low, high


def check_probabilities(ends: Ends) -> None:
    """Raises InputError unless each end is open or lies from 0 to 1."""
    for end in ends:
        if math.isfinite(end) and not 0 <= end <= 1:
            raise InputError(f"the score is a probability from 0 to 1, and {end:g} is not")
