"""Reads meta-estimators, which combine other models: AdaBoost, bagging, voting and calibrators.

Each is read as one `Family`, whose trees are those of all its members. imbalanced-learn's ensembles
are read here too.

A model's *sums* are the totals of its leaves' values, one for each class. A *margin* is the one
number that a link function turns into a score, such as the log-odds. A mean that is no single sum
has `Family.member_links`: for each member, bounds on what its margin adds to the mean. A `Family`
is the adapter that presents one fitted model as sums of trees.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from sklearn import ensemble
from sklearn.base import is_regressor
from sklearn.calibration import CalibratedClassifierCV

from contrastive import InputError
from contrastive_trees.arrays import Array, offsets_of
from contrastive_trees.pipeline.inputs import Branches, is_sampler
from contrastive_trees.pipeline.lineage import columns_of
from contrastive_trees.pipeline.wrappers import Wrappers
from contrastive_trees.readers import floats
from contrastive_trees.readers.family import Family, Tree
from contrastive_trees.readers.from_sklearn import Forest
from contrastive_trees.readers.links import Bounds, Link, softmax

_EXACT_IN_FLOAT32 = 2**24
"""Up to this, float32 holds every whole number."""
_REAL_SAMPLERS = ("RandomOverSampler", "RandomUnderSampler")
"""The samplers that only repeat or drop rows, and invent none."""
_FARTHEST = 1e300
"""Scores are clipped to this, so that bounds on them stay finite."""


class Contributions(NamedTuple):
    """What a member adds to a mean: one or more margins, each through a link function."""

    matrix: Array
    """The member's sums times this matrix are its margins."""
    bounds: list[Bounds]
    """For each margin, bounds on what it adds to the mean. That never falls as the margin rises."""


class Member:
    """A model within a meta-estimator, which takes its scores and so ignores its threshold."""

    def __init__(self, fitted: Any, gives_decision: bool = False) -> None:
        """With `gives_decision`, the mean takes its `decision_function` instead."""
        wrappers = Wrappers(fitted)
        family = wrappers.family()
        if gives_decision:
            family = family.for_decision_function()
        self.family = family
        self.steps = [*wrappers.steps, *family.steps]
        """The transformers that a row passes through before the member's trees."""
        self._link, self._calibration = wrappers.link(family), wrappers.calibration(family)
        is_changed = self._calibration or self._link != family.link
        has_cutoff = wrappers.has_threshold or family.turning_margin is not None
        self.is_bare = not (is_changed or has_cutoff)
        """Whether no wrapper or threshold changes what its trees predict."""
        self.is_sum = not (
            is_changed or family.member_links or self._link.is_softmax or self._link.curve
        )
        """Whether its scores are its sums, but for a divisor."""
        name = type(family.estimator).__name__
        if family.has_raw_scores:
            raise InputError(f"the {name} gives no probabilities; train it on a logistic objective")
        if is_changed and family.member_links:
            raise InputError(
                f"each {name} is a mean with a wrapper of its own, which cannot be translated "
                "exactly; calibrate the members of one mean, or that mean with ensemble=False"
            )

    def contributions(self, weight: float, error: float) -> Contributions:
        """Returns what the member adds to a mean in which it has this weight.

        `error` is the relative rounding error of adding up the mean.
        """
        family, link, calibration = self.family, self._link, self._calibration
        sign = 1
        if family.member_links:  # The member is a mean itself.
            matrix, functions = np.eye(len(family.base)), family.member_links
            weight /= link.divisor
        elif calibration:
            matrix, functions = calibration.weights[:, None], [calibration.bounds]
            sign = calibration.direction(1)
        else:
            # The margin is the last sum, less the first one under a softmax.
            matrix = np.array([[-float(link.is_softmax)], [1]])[-len(family.base) :]
            functions = [partial(_link_bounds, link, len(family.base))]
        if weight < 0:
            sign = -sign
        least_size = 1.0 if family.classes else 0.0  # One probability may be 1 less the other.
        return Contributions(
            matrix * sign,
            [
                partial(_weighted_bounds, bounds, sign, weight, error, least_size)
                for bounds in functions
            ],
        )


def _link_bounds(link: Link, sum_count: int, low: Array, high: Array) -> tuple[Array, Array]:
    """Returns bounds on the last class's score, for margins from `low` to `high`."""
    sums = (np.column_stack([0 * margins, margins])[:, -sum_count:] for margins in (low, high))
    low, high = (link.scores(rows)[:, -1].clip(-_FARTHEST, _FARTHEST) for rows in sums)
    return low - link.slack(low), high + link.slack(high)


def _weighted_bounds(
    bounds: Bounds,
    sign: int,
    weight: float,
    error: float,
    least_size: float,
    low: Array,
    high: Array,
) -> tuple[Array, Array]:
    """Returns bounds on `weight` times a score, for margins times `sign` from `low` to `high`.

    They are widened by the relative `error` of the score, whose size counts as at least
    `least_size`.
    """
    ends = np.array(bounds(low, high) if sign > 0 else bounds(-high, -low))
    low, high = np.sort(weight * ends, axis=0)
    slack = error * abs(weight) * np.maximum(np.abs(ends).max(axis=0), least_size)
    return low - slack, high + slack


class _MetaEstimator(Family):
    """A model of several members. Unless a subclass says otherwise, they share its inputs."""

    _takes_decisions = False
    """Whether it combines its members' `decision_function`, and not their scores."""

    def __init__(self, estimator: Any, members: Sequence[Any]) -> None:
        self.estimator, self._name = estimator, type(estimator).__name__
        self.classes = [] if is_regressor(estimator) else np.asarray(estimator.classes_).tolist()
        try:
            self.members = [Member(member, self._takes_decisions) for member in members]
        except InputError as error:
            raise InputError(f"in the {self._name}, {error}") from None
        self._families = families = [member.family for member in self.members]
        self.base, self.categorical = np.zeros(max(len(self.classes), 1)), {}
        self.rounding = max(family.rounding for family in families)
        self.takes_blanks = all(family.takes_blanks for family in families)
        self.whole_cut_step = min(family.whole_cut_step for family in families)
        self._set_up_inputs()

    def _set_up_inputs(self) -> None:
        """Sets the count and names of the inputs, or refuses members that cannot share them."""
        self.column_count = self.estimator.n_features_in_
        self.column_names = list(getattr(self.estimator, "feature_names_in_", ())) or None
        for member, family in zip(self.members, self._families, strict=True):
            name = f"the {type(family.estimator).__name__} in the {self._name}"
            if not all(map(is_sampler, member.steps)):  # A sampler does nothing at prediction.
                raise InputError(f"{name} has steps of its own; put them before the {self._name}")
            if family.categorical or family.absent is not None:
                raise InputError(
                    f"{name} reads categories or a marker of missing values in its own way; "
                    f"encode those in a pipeline that ends in the {self._name}"
                )

    def _trees_of(self, place: int) -> Iterator[Tree]:
        """Yields the trees of the member at `place`, renumbered to the meta-estimator's inputs."""
        steps = self.members[place].steps
        invents_rows = any(type(step).__name__ not in _REAL_SAMPLERS for step in steps)
        for tree in _in_float64(self._families[place]):
            is_reached = np.zeros(len(tree.left), bool) if invents_rows else tree.is_reached
            yield replace(
                tree, column=self._inputs(place)[tree.column.clip(0)], is_reached=is_reached
            )

    def _inputs(self, place: int) -> Array:
        """Returns which of the meta-estimator's inputs the member at `place` gets."""
        subsets = getattr(self.estimator, "estimators_features_", None)
        return np.arange(self.column_count) if subsets is None else np.asarray(subsets[place])

    def check_inputs(self, inputs: Any) -> None:
        """Raises InputError if a member cannot take this table of inputs as the others do."""
        for member in self._families:
            member.check_inputs(inputs)
        if sparse.issparse(inputs) and any(
            family.sparse_zero_is_absent for family in self._families
        ):
            raise InputError(
                f"a member of the {self._name} reads a sparse zero as missing; "
                "train it on dense columns, as sparse_threshold=0 gives"
            )

    def check_data(self, data: Any) -> None:
        """Raises InputError if the members would round the data's integers differently."""
        is_rounded = any(family.integer_arrays_as is np.float32 for family in self._families)
        is_whole = isinstance(data, np.ndarray) and data.dtype.kind in "iu"
        if is_rounded and is_whole and np.abs(data).max() > _EXACT_IN_FLOAT32:
            raise InputError(
                f"the members of the {self._name} round large integers differently; "
                "give the data as floats"
            )


class _WeightedMean(_MetaEstimator):
    """A weighted mean of the members' scores.

    If all those are plain sums over trees, so is the mean. Otherwise each member keeps a sum of its
    own, with its link function in `member_links`.
    """

    def __init__(self, estimator: Any, members: Sequence[Any], weights: Any = None) -> None:
        super().__init__(estimator, members)
        weights = np.ones(len(members)) if weights is None else np.array(weights, dtype=float)
        weights *= np.sign(weights.sum())
        self.link = Link(divisor=float(weights.sum()))
        self._matrices = self._combine(weights)
        """For each member, the matrix from its sums to those of the mean."""
        bases = np.concatenate([family.base for family in self._families])
        self.base = bases @ np.concatenate(self._matrices)
        for place, family in enumerate(self._families):
            if family.slopes is not None:
                if self.slopes is None:
                    self.slopes = np.zeros((self.column_count, len(self.base)))
                np.add.at(self.slopes, self._inputs(place), family.slopes @ self._matrices[place])

    def _combine(self, weights: Array) -> list[Array]:
        """Returns, for each member, the matrix from its sums to those of the mean."""
        if all(member.is_sum for member in self.members):
            return self._as_one_sum(weights)
        return self._as_separate_sums(weights)

    def _as_one_sum(self, weights: Array) -> list[Array]:
        """Returns the matrices that add the members' sums, class by class."""
        self.votes = bool((weights == 1).all()) and all(
            family.votes and family.link.divisor == 1 for family in self._families
        )
        identity, matrices = np.eye(len(self.base)), []
        for family, weight in zip(self._families, weights, strict=True):
            # A bag's member may lack some classes, and knows the others by their numbers.
            has_all = len(family.classes) == len(self.classes)
            matrix = identity if has_all else identity[list(map(int, family.classes))]
            matrices.append(matrix * (weight / family.link.divisor))
        return matrices

    def _as_separate_sums(self, weights: Array) -> list[Array]:
        """Returns the matrices that give each member sums of its own, and sets `member_links`."""
        if any(len(family.classes) not in (0, 2) for family in (self, *self._families)):
            raise InputError(
                f"the {self._name} averages its members' probabilities, which can be translated "
                "exactly only for two classes, or for trees and forests; "
                "train it on one class against the rest"
            )
        # A calibrator's mean is added up just as a search does it, so its plateaus are no ties.
        adds_like_search = isinstance(self.estimator, CalibratedClassifierCV)
        error = 0 if adds_like_search else self.rounding * (len(weights) + 16)
        parts = [
            member.contributions(weight, error)
            for member, weight in zip(self.members, weights, strict=True)
        ]
        self.member_links = [bounds for part in parts for bounds in part.bounds]
        stacked = block_diag(*(part.matrix for part in parts))
        return np.split(stacked, offsets_of([len(part.matrix) for part in parts])[1:-1])

    def trees(self) -> list[Tree]:
        """Returns the trees of all members, with leaves that add to the sums of the mean."""
        return [
            replace(tree, values=tree.values @ matrix)
            for place, matrix in enumerate(self._matrices)
            for tree in self._trees_of(place)
        ]


class Bag(_WeightedMean):
    """A bagging estimator, as its `predict` and `predict_proba` see it."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator, estimator.estimators_)

    def for_decision_function(self) -> Family:
        """Returns the mean of the members' margins, which is not that of their scores."""
        return MarginMean(self.estimator, self.estimator.estimators_)


class MarginMean(_WeightedMean):
    """A bag's `decision_function`: the mean of its members' margins, which is one sum of trees."""

    _takes_decisions = True

    def _combine(self, weights: Array) -> list[Array]:
        """Returns the matrices that average the members' margins, and sets the link function."""
        self.link = softmax(self.rounding)
        identity = np.eye(len(self.base))
        return [identity / (len(weights) * family.decision_divisor) for family in self._families]


class MeanOfPipelines(_WeightedMean):
    """A mean whose members get the user's own rows, and may each have a pipeline.

    Soft voting and `CalibratedClassifierCV` are such means. Their inputs are those of all members,
    one after another.
    """

    def _set_up_inputs(self) -> None:
        """Numbers the members' inputs in turn, and makes their pipelines one step."""
        self._first_inputs = offsets_of([family.column_count for family in self._families])
        self.column_count, self.column_names = int(self._first_inputs[-1]), None
        columns = [columns_of(member.steps, member.family) for member in self.members]
        spellings = [names for _, names in columns if names]
        # LightGBM writes an underscore for each space in a name.
        names = min(spellings, key=lambda spelling: str(spelling).count("_"), default=None)
        self.steps = [Branches([member.steps for member in self.members], columns[0][0], names)]

    def readers(self) -> list[Family]:
        """Returns the innermost families, each of which reads its own table of inputs."""
        return [reader for family in self._families for reader in family.readers()]

    def _inputs(self, place: int) -> Array:
        """Returns the numbers of the inputs that belong to the member at `place`."""
        return np.arange(*self._first_inputs[place : place + 2])

    def _trees_of(self, place: int) -> Iterator[Tree]:
        """Yields the trees of the member at `place`, renumbered to its inputs among all."""
        for tree in self._families[place].checked_trees():
            yield replace(tree, column=tree.column + self._first_inputs[place])

    def check_data(self, data: Any) -> None:
        """Raises InputError if the mean, or any member, cannot take the data exactly."""
        super().check_data(data)
        for member in self.members:
            member.family.check_data(data)


class AdaBoost(_MetaEstimator):
    """AdaBoost: each tree adds its weight to the class it predicts, and takes it from the rest."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator, estimator.estimators_)
        if not all(
            member.is_bare and hasattr(member.family.estimator, "tree_") for member in self.members
        ):
            raise InputError(
                f"the {self._name} counts the votes of whole ensembles, which is no sum over "
                "trees; give it a single decision tree as its estimator"
            )
        self.takes_blanks, self._rivals = False, max(len(self.classes) - 1, 1)
        self.link = softmax(self.rounding, estimator.estimator_weights_.sum() * self._rivals)
        self.decision_divisor = self.link.divisor

    def trees(self) -> list[Tree]:
        """Returns the members' trees, with each leaf's weighted vote as its values."""
        trees = []
        # It keeps a weight of zero for each round after an early stop.
        for member, weight in zip(self._families, self.estimator.estimator_weights_, strict=False):
            (tree,) = _in_float64(member)
            chosen = np.array(list(map(self.classes.index, member.classes)))[tree.values.argmax(1)]
            is_chosen = chosen[:, None] == np.arange(len(self.classes))
            trees.append(replace(tree, values=np.where(is_chosen, weight, -weight / self._rivals)))
        return trees


def read(fitted: Any) -> Family | None:
    """Returns the family of a scikit-learn meta-estimator, or None for any other model.

    Raises InputError for one that is no sum over trees, such as stacking.
    """
    kind = type(fitted)
    if kind in (ensemble.BaggingClassifier, ensemble.BaggingRegressor):
        return Bag(fitted)
    if kind is CalibratedClassifierCV:
        return MeanOfPipelines(fitted, fitted.calibrated_classifiers_)
    if kind in (ensemble.VotingClassifier, ensemble.VotingRegressor):
        if getattr(fitted, "voting", "soft") != "soft":
            raise InputError(
                "hard voting gives no score, and is no sum over trees; set voting='soft'"
            )
        return MeanOfPipelines(fitted, fitted.estimators_, fitted._weights_not_none)
    if kind is ensemble.AdaBoostRegressor:
        raise InputError(
            "AdaBoostRegressor predicts a weighted median of its trees, which is no sum over them; "
            "train a GradientBoostingRegressor or a RandomForestRegressor instead"
        )
    if kind in (ensemble.StackingClassifier, ensemble.StackingRegressor):
        raise InputError(
            f"{kind.__name__} gives its members' scores to another model, which is no sum over "
            "trees; combine the members by soft voting instead"
        )
    return AdaBoost(fitted) if kind is ensemble.AdaBoostClassifier else None


def read_balanced(fitted: Any) -> Family | None:
    """Returns the family of an imbalanced-learn ensemble, or None for any other model.

    These resample as they learn, and predict as scikit-learn's do.
    """
    families: dict[str, Any] = {
        "BalancedRandomForestClassifier": Forest,
        "BalancedBaggingClassifier": Bag,
        "EasyEnsembleClassifier": Bag,
        "RUSBoostClassifier": AdaBoost,
    }
    family = families.get(type(fitted).__name__)
    return family(fitted) if family else None


def _in_float64(member: Family) -> list[Tree]:
    """Returns a member's trees, with each threshold moved to the last float64 that goes left."""
    trees = member.checked_trees()
    if not trees:
        return []
    moved = floats.last_at_most(member.cast, np.concatenate([tree.threshold for tree in trees]))
    by_tree = np.split(moved, offsets_of([len(tree.left) for tree in trees])[1:-1])
    return [
        replace(tree, threshold=thresholds) for tree, thresholds in zip(trees, by_tree, strict=True)
    ]
