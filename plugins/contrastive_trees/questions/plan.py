"""A request that is checked against the model, once for any number of rows."""

import math
from typing import Any

from contrastive import InputError, Kind
from contrastive.variables import Costs, Ends, Limits, ends_of, index_of
from contrastive_trees.questions.classes import plain_words
from contrastive_trees.questions.costs import CheckedCosts
from contrastive_trees.questions.names import FeatureNames
from contrastive_trees.questions.permissions import CheckedLimits
from contrastive_trees.questions.request import Request
from contrastive_trees.translation.translation import Translation


class CheckedRequest:
    """A request with its kind settled, and its names found among the model's."""

    def __init__(
        self,
        request: Request,
        has_row: bool,
        translation: Translation,
        names: FeatureNames,
        usual: CheckedCosts,
        class_names: dict[Any, str],
    ) -> None:
        """`usual` prices a change where the request has no costs of its own."""
        schema, self._scoring = translation.schema, translation.scoring
        self.request, self.class_names, self.names = request, class_names, names
        self.kind: Kind = request.settled_kind(has_row, translation.scoring.is_one_tree)
        self.counts_features = request.counts_features(
            self.kind, has_row, translation.scoring.is_one_tree
        )
        self.is_reason = has_row and self.kind is Kind.SEPARATOR
        """Whether it asks for a row's smallest reason."""
        limits = Limits() if request.limits is None else request.limits
        self.permissions = CheckedLimits(limits, names, len(schema.names))
        if self.permissions.has_rules:
            cuts = self.permissions.cuts(translation.features, None)
            self.permissions.check(translation.refined(cuts).axes)
        self.pricing: CheckedCosts | None = None
        if self.kind is Kind.DIFFERENCE and self.counts_features:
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

    def words_for(self, label: Any) -> str:
        return self.class_names.get(label) or plain_words(label)

    def _class(self, label: Any) -> int | None:
        if label is None:
            return None
        classes = self._scoring.model.classes
        known = [*classes, *self.class_names.values()]
        index = index_of(label, known, "class") % len(classes)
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


def _probabilities(ends: Ends) -> Ends:
    low, high = ends
    for end in ends:
        if math.isfinite(end) and not 0 <= end <= 1:
            raise InputError(f"the score is a probability from 0 to 1, and {end:g} is not")
    return low if low > 0 else -math.inf, high if high < 1 else math.inf
