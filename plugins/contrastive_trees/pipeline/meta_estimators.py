"""Models made of others: AdaBoost, bagging, voting and calibrators, imbalanced-learn's too."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from scipy.linalg import block_diag
from sklearn import ensemble
from sklearn.base import is_regressor
from sklearn.calibration import CalibratedClassifierCV

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.inputs import Branches, is_sampler
from contrastive_trees.pipeline.lineage import columns_of
from contrastive_trees.pipeline.members import Member
from contrastive_trees.readers import floats
from contrastive_trees.readers.family import Family, Tree
from contrastive_trees.readers.from_sklearn import Forest
from contrastive_trees.readers.links import Link, softmax

_EXACT_IN_FLOAT32 = 2**24
_REAL_SAMPLERS = ("RandomOverSampler", "RandomUnderSampler")


class _Committee(Family):
    """Its members all get one array, and so share their inputs."""

    _takes_decisions = False
    """Whether it combines its members' `decision_function`, and not their scores."""

    def __init__(self, estimator: Any, members: Sequence[Any]) -> None:
        self.estimator, self._name = estimator, type(estimator).__name__
        self.classes = [] if is_regressor(estimator) else np.asarray(estimator.classes_).tolist()
        try:
            self.members = [Member(member, self._takes_decisions) for member in members]
        except InputError as error:
            raise InputError(f"in the {self._name}, {error}") from None
        self._families = families = [each.family for each in self.members]
        self.base, self.categorical = np.zeros(max(len(self.classes), 1)), {}
        self.rounding = max(each.rounding for each in families)
        self.takes_blanks = all(each.takes_blanks for each in families)
        self.whole_cut_step = min(each.whole_cut_step for each in families)
        self._settle_inputs()

    def _settle_inputs(self) -> None:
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
        """A member's, on the committee's inputs."""
        steps = self.members[place].steps
        invents_rows = any(type(step).__name__ not in _REAL_SAMPLERS for step in steps)
        for tree in _in_float64(self._families[place]):
            is_reached = np.zeros(len(tree.left), bool) if invents_rows else tree.is_reached
            yield replace(
                tree, column=self._inputs(place)[tree.column.clip(0)], is_reached=is_reached
            )

    def _inputs(self, place: int) -> Array:
        """Which of the committee's inputs a member has."""
        subsets = getattr(self.estimator, "estimators_features_", None)
        return np.arange(self.column_count) if subsets is None else np.asarray(subsets[place])

    def cast(self, values: Array) -> Array:
        return values.astype(float)

    def check_inputs(self, inputs: Any) -> None:
        for member in self._families:
            member.check_inputs(inputs)
        if sparse.issparse(inputs) and any(each.sparse_zero_is_absent for each in self._families):
            raise InputError(
                f"a member of the {self._name} reads a sparse zero as missing; "
                "train it on dense columns, as sparse_threshold=0 gives"
            )

    def check_data(self, data: Any) -> None:
        is_rounded = any(each.integer_arrays_as is np.float32 for each in self._families)
        is_whole = isinstance(data, np.ndarray) and data.dtype.kind in "iu"
        if is_rounded and is_whole and np.abs(data).max() > _EXACT_IN_FLOAT32:
            raise InputError(
                f"the members of the {self._name} round large integers differently; "
                "give the data as floats"
            )


class Average(_Committee):
    """A weighted mean of its members' scores. Unless each is a plain sum, it keeps theirs apart."""

    def __init__(self, estimator: Any, members: Sequence[Any], weights: Any = None) -> None:
        super().__init__(estimator, members)
        weights = np.ones(len(members)) if weights is None else np.array(weights, dtype=float)
        weights *= np.sign(weights.sum())
        self.link = Link(divisor=float(weights.sum()))
        self._maps = self._combine(weights)
        """For each member, from its sums to those of the mean."""
        self.base = np.concatenate([x.base for x in self._families]) @ np.concatenate(self._maps)
        for place, family in enumerate(self._families):
            if family.slopes is not None:
                if self.slopes is None:
                    self.slopes = np.zeros((self.column_count, len(self.base)))
                np.add.at(self.slopes, self._inputs(place), family.slopes @ self._maps[place])

    def _combine(self, weights: Array) -> list[Array]:
        """Returns, for each member, the matrix from its sums to those of the mean."""
        if all(member.is_sum for member in self.members):
            return self._added(weights)
        return self._apart(weights)

    def _added(self, weights: Array) -> list[Array]:
        self.votes = all(x.votes and x.link.divisor == 1 for x in self._families) and bool(
            (weights == 1).all()
        )
        units, maps = np.eye(len(self.base)), []
        for family, weight in zip(self._families, weights, strict=True):
            # A bag may lack some classes, and knows the others by their numbers.
            has_all = len(family.classes) == len(self.classes)
            own = units if has_all else units[list(map(int, family.classes))]
            maps.append(own * (weight / family.link.divisor))
        return maps

    def _apart(self, weights: Array) -> list[Array]:
        if any(len(each.classes) not in (0, 2) for each in (self, *self._families)):
            raise InputError(
                f"the {self._name} averages its members' probabilities, which can be translated "
                "exactly only for two classes, or for trees and forests; "
                "train it on one class against the rest"
            )
        # A calibrator's mean is added up just as a search does it, so its plateaus are no ties.
        is_alike = isinstance(self.estimator, CalibratedClassifierCV)
        error = 0 if is_alike else self.rounding * (len(weights) + 16)
        parts = [x.bent(weight, error) for x, weight in zip(self.members, weights, strict=True)]
        self.bends = [bend for _, bends in parts for bend in bends]
        maps = block_diag(*(own for own, _ in parts))
        return np.split(maps, np.cumsum([len(own) for own, _ in parts[:-1]], dtype=int))

    def trees(self) -> list[Tree]:
        return [
            replace(tree, values=tree.values @ own)
            for place, own in enumerate(self._maps)
            for tree in self._trees_of(place)
        ]


class Bag(Average):
    """A bagging estimator, as its `predict` and `predict_proba` see it."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator, estimator.estimators_)

    def for_decision_function(self) -> Family:
        return MarginMean(self.estimator, self.estimator.estimators_)


class MarginMean(Average):
    """A bag's `decision_function`: the mean of its members' margins, which is one sum of trees."""

    _takes_decisions = True

    def _combine(self, weights: Array) -> list[Array]:
        self.link = softmax(self.rounding)
        identity = np.eye(len(self.base))
        return [identity / (len(weights) * family.decision_divisor) for family in self._families]


class Mean(Average):
    """One whose members get the user's own rows, and may each have a pipeline."""

    def _settle_inputs(self) -> None:
        self._firsts = np.cumsum([0, *(each.column_count for each in self._families)])
        self.column_count, self.column_names = int(self._firsts[-1]), None
        counts, names = zip(*(columns_of(x.steps, x.family) for x in self.members), strict=True)
        # LightGBM writes an underscore for each space in a name.
        own = min(filter(None, names), key=lambda each: str(each).count("_"), default=None)
        self.steps = [Branches([each.steps for each in self.members], counts[0], own)]

    def readers(self) -> list[Family]:
        return [reader for family in self._families for reader in family.readers()]

    def _inputs(self, place: int) -> Array:
        return np.arange(*self._firsts[place : place + 2])

    def _trees_of(self, place: int) -> Iterator[Tree]:
        for tree in self._families[place].checked_trees():
            yield replace(tree, column=tree.column + self._firsts[place])

    def check_data(self, data: Any) -> None:
        super().check_data(data)
        for member in self.members:
            member.family.check_data(data)


class AdaBoost(_Committee):
    """Each tree gives its weight to the class that it predicts, and takes it from the others."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator, estimator.estimators_)
        if not all(x.is_bare and hasattr(x.family.estimator, "tree_") for x in self.members):
            raise InputError(
                f"the {self._name} counts the votes of whole ensembles, which is no sum over "
                "trees; give it a single decision tree as its estimator"
            )
        self.takes_blanks, self._rivals = False, max(len(self.classes) - 1, 1)
        self.link = softmax(self.rounding, estimator.estimator_weights_.sum() * self._rivals)
        self.decision_divisor = self.link.divisor

    def trees(self) -> list[Tree]:
        trees = []
        # It keeps a weight of zero for each round after an early stop.
        for member, weight in zip(self._families, self.estimator.estimator_weights_, strict=False):
            (tree,) = _in_float64(member)
            chosen = np.array(list(map(self.classes.index, member.classes)))[tree.values.argmax(1)]
            is_chosen = chosen[:, None] == np.arange(len(self.classes))
            trees.append(replace(tree, values=np.where(is_chosen, weight, -weight / self._rivals)))
        return trees


def read(fitted: Any) -> Family | None:
    kind = type(fitted)
    if kind in (ensemble.BaggingClassifier, ensemble.BaggingRegressor):
        return Bag(fitted)
    if kind is CalibratedClassifierCV:
        return Mean(fitted, fitted.calibrated_classifiers_)
    if kind in (ensemble.VotingClassifier, ensemble.VotingRegressor):
        if getattr(fitted, "voting", "soft") != "soft":
            raise InputError(
                "hard voting gives no score, and is no sum over trees; set voting='soft'"
            )
        return Mean(fitted, fitted.estimators_, fitted._weights_not_none)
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
    """imbalanced-learn's ensembles resample as they learn, and predict as scikit-learn's do."""
    families: dict[str, Any] = {
        "BalancedRandomForestClassifier": Forest,
        "BalancedBaggingClassifier": Bag,
        "EasyEnsembleClassifier": Bag,
        "RUSBoostClassifier": AdaBoost,
    }
    family = families.get(type(fitted).__name__)
    return family(fitted) if family else None


def _in_float64(member: Family) -> list[Tree]:
    """Its trees, with each threshold moved to the last number that its rounding sends left."""
    if not (trees := member.checked_trees()):
        return []
    low = floats.last_at_most(member.cast, np.concatenate([tree.threshold for tree in trees]))
    starts = np.cumsum([len(tree.left) for tree in trees[:-1]], dtype=int)
    moved = np.split(low, starts)
    return [replace(tree, threshold=own) for tree, own in zip(trees, moved, strict=True)]
