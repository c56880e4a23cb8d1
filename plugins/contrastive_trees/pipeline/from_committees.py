"""Models made of other models: AdaBoost, bagging and voting, imbalanced-learn's too."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn import ensemble
from sklearn.base import is_regressor

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.lineage import is_sampler
from contrastive_trees.pipeline.wrappers import Wrappers
from contrastive_trees.readers import floats
from contrastive_trees.readers.family import Family, Tree
from contrastive_trees.readers.from_sklearn import Forest
from contrastive_trees.readers.links import Link, softmax
from contrastive_trees.readers.registry import family_of

_EXACT_IN_FLOAT32 = 2**24
_REAL_SAMPLERS = ("RandomOverSampler", "RandomUnderSampler")


class _Committee(Family):
    def __init__(self, estimator: Any) -> None:
        self.estimator, self._name = estimator, type(estimator).__name__
        self.classes = [] if is_regressor(estimator) else np.asarray(estimator.classes_).tolist()
        self._invents_rows = False
        self.members = [self._member(each) for each in estimator.estimators_]
        self.column_count = estimator.n_features_in_
        names = getattr(estimator, "feature_names_in_", None)
        self.column_names = None if names is None else list(names)
        self.base, self.categorical = np.zeros(max(len(self.classes), 1)), {}
        self.rounding = max(each.rounding for each in self.members)
        self.takes_blanks = all(each.takes_blanks for each in self.members)
        self.whole_cut_step = min(each.whole_cut_step for each in self.members)

    def _member(self, fitted: Any) -> Family:
        try:
            wrappers = Wrappers(fitted)
            family = family_of(wrappers.estimator)
        except InputError as error:
            raise InputError(f"in the {self._name}, {error}") from None
        # A sampler does nothing at prediction.
        has_steps = not all(map(is_sampler, wrappers.steps))
        is_changed = wrappers.cutoff(family) or wrappers.calibration(family)
        if has_steps or is_changed or wrappers.link(family) != family.link:
            raise InputError(
                f"a member of the {self._name} has its own {type(fitted).__name__}; "
                f"put that around the whole {self._name} instead"
            )
        self._invents_rows |= any(type(s).__name__ not in _REAL_SAMPLERS for s in wrappers.steps)
        name = type(wrappers.estimator).__name__
        if family.categorical or family.absent is not None:
            raise InputError(
                f"the {name} in the {self._name} reads categories or a marker of missing values "
                f"in its own way; encode those in a pipeline that ends in the {self._name}"
            )
        return family

    def cast(self, values: Array) -> Array:
        return values.astype(float)

    def check_inputs(self, inputs: Any) -> None:
        for member in self.members:
            member.check_inputs(inputs)
        if sparse.issparse(inputs) and any(each.sparse_zero_is_absent for each in self.members):
            raise InputError(
                f"a member of the {self._name} reads a sparse zero as missing; "
                "train it on dense columns, as sparse_threshold=0 gives"
            )

    def check_data(self, data: Any) -> None:
        is_rounded = any(each.integer_arrays_as is np.float32 for each in self.members)
        is_whole = isinstance(data, np.ndarray) and data.dtype.kind in "iu"
        if is_rounded and is_whole and np.abs(data).max() > _EXACT_IN_FLOAT32:
            raise InputError(
                f"the members of the {self._name} round large integers differently; "
                "give the data as floats"
            )


class Average(_Committee):
    """A weighted mean of its members' predictions, each of which is a sum over trees."""

    def __init__(self, estimator: Any, weights: Any = None) -> None:
        super().__init__(estimator)
        for member in self.members:
            if member.link.is_softmax or member.link.curve or member.has_raw_scores:
                raise InputError(
                    f"the {self._name} averages what a {type(member.estimator).__name__} makes of "
                    "its sum, which is no sum over trees; explain that member alone, or average "
                    "only trees and forests"
                )
        weights = np.ones(len(self.members)) if weights is None else np.array(weights, dtype=float)
        weights *= np.sign(weights.sum())
        self.link = Link(divisor=float(weights.sum()))
        self._shares = weights / [each.link.divisor for each in self.members]
        self.votes = all(each.votes and each.link.divisor == 1 for each in self.members) and bool(
            (weights == 1).all()
        )
        for member, share in zip(self.members, self._shares, strict=True):
            self.base[self._places(member)] += share * member.base

    def trees(self) -> list[Tree]:
        trees = []
        subsets = getattr(self.estimator, "estimators_features_", [None] * len(self.members))
        for member, share, columns in zip(self.members, self._shares, subsets, strict=True):
            for tree in _in_float64(member):
                values = np.zeros((len(tree.left), len(self.base)))
                values[:, self._places(member)] = share * tree.values
                column = tree.column if columns is None else columns[tree.column.clip(0)]
                is_reached = np.zeros(len(values), bool) if self._invents_rows else tree.is_reached
                trees.append(replace(tree, column=column, values=values, is_reached=is_reached))
        return trees

    def _places(self, member: Family) -> list[int] | slice:
        """A bag may lack some classes, and knows the others by their numbers."""
        has_all = len(member.classes) == len(self.classes)
        return slice(None) if has_all else [int(each) for each in member.classes]


class AdaBoost(_Committee):
    """Each tree gives its weight to the class that it predicts, and takes it from the others."""

    def __init__(self, estimator: Any) -> None:
        super().__init__(estimator)
        if any(not hasattr(each.estimator, "tree_") for each in self.members):
            raise InputError(
                f"the {self._name} counts the votes of whole ensembles, which is no sum over "
                "trees; give it a single decision tree as its estimator"
            )
        self.takes_blanks, self._rivals = False, max(len(self.classes) - 1, 1)
        self.link = softmax(self.rounding, estimator.estimator_weights_.sum() * self._rivals)

    def trees(self) -> list[Tree]:
        trees = []
        # It keeps a weight of zero for each round after an early stop.
        for member, weight in zip(self.members, self.estimator.estimator_weights_, strict=False):
            (tree,) = _in_float64(member)
            chosen = np.array(list(map(self.classes.index, member.classes)))[tree.values.argmax(1)]
            is_chosen = chosen[:, None] == np.arange(len(self.classes))
            trees.append(replace(tree, values=np.where(is_chosen, weight, -weight / self._rivals)))
        return trees


def read(fitted: Any) -> Family | None:
    kind = type(fitted)
    if kind in (ensemble.BaggingClassifier, ensemble.BaggingRegressor):
        return Average(fitted)
    if kind in (ensemble.VotingClassifier, ensemble.VotingRegressor):
        if getattr(fitted, "voting", "soft") != "soft":
            raise InputError(
                "hard voting gives no score, and is no sum over trees; set voting='soft'"
            )
        return Average(fitted, fitted._weights_not_none)
    if kind is ensemble.AdaBoostRegressor:
        raise InputError(
            "AdaBoostRegressor predicts a weighted median of its trees, which is no sum over them; "
            "train a GradientBoostingRegressor or a RandomForestRegressor instead"
        )
    if kind in (ensemble.StackingClassifier, ensemble.StackingRegressor):
        raise InputError(
            f"{kind.__name__} gives its members' scores to another model, which is no sum over "
            "trees; explain a member alone, or average trees and forests by voting"
        )
    return AdaBoost(fitted) if kind is ensemble.AdaBoostClassifier else None


def read_balanced(fitted: Any) -> Family | None:
    """imbalanced-learn's ensembles resample as they learn, and predict as scikit-learn's do."""
    families: dict[str, Any] = {
        "BalancedRandomForestClassifier": Forest,
        "BalancedBaggingClassifier": Average,
        "EasyEnsembleClassifier": Average,
        "RUSBoostClassifier": AdaBoost,
    }
    family = families.get(type(fitted).__name__)
    return family(fitted) if family else None


def _in_float64(member: Family) -> list[Tree]:
    """Its trees, with each threshold moved to the last number that its rounding sends left."""
    trees = member.checked_trees()
    thresholds = np.concatenate([tree.threshold for tree in trees])
    low, high = (floats.keys_of(np.full(len(thresholds), end)) for end in (-np.inf, np.inf))
    for _ in range(64):
        middle = floats.middle(low, high)
        goes_left = member.cast(floats.numbers_of(middle)) <= thresholds
        low, high = np.where(goes_left, middle, low), np.where(goes_left, high, middle)
    starts = np.cumsum([len(tree.left) for tree in trees[:-1]], dtype=int)
    moved = np.split(floats.numbers_of(low), starts)
    return [replace(tree, threshold=own) for tree, own in zip(trees, moved, strict=True)]
