"""Unwraps a fitted model to its trees, through pipelines, searches, calibrators and thresholds.

A *family* is the innermost model, as read from its library (see `readers/family.py`).
"""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.calibration import CalibratedClassifierCV, _CalibratedClassifier
from sklearn.compose import TransformedTargetRegressor
from sklearn.frozen import FrozenEstimator
from sklearn.model_selection import (
    FixedThresholdClassifier,
    GridSearchCV,
    TunedThresholdClassifierCV,
)
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer, StandardScaler

from contrastive import InputError
from contrastive_trees.pipeline.calibration import (
    Calibration,
    Calibrator,
    Isotonic,
    Sigmoid,
    Temperature,
)
from contrastive_trees.readers.family import Family, not_fitted, untranslatable
from contrastive_trees.readers.links import Link, regression
from contrastive_trees.readers.registry import family_of

_Search: Any = GridSearchCV.__base__
"""The base class of scikit-learn's searches for hyperparameters, which is not public."""
_THRESHOLDS = (FixedThresholdClassifier, TunedThresholdClassifierCV)
_DECIDERS = (CalibratedClassifierCV, *_THRESHOLDS)
"""The wrappers that pick the class themselves."""
_KINDS = (Pipeline, FrozenEstimator, _Search, TransformedTargetRegressor, *_DECIDERS)
"""All wrappers that can be unwrapped."""
_METHODS = ("predict", "predict_proba", "decision_function")


class Cutoff(NamedTuple):
    """A decision threshold: a row gets the `positive` class if its probability reaches `level`."""

    positive: int
    """The index of that class, 0 or 1."""
    level: float
    is_margin: bool = False
    """Whether the level applies to that class's sum less the other's, and not to a probability."""


class Wrappers:
    """The wrappers around a model, nested in any order, and what they do to its output."""

    def __init__(self, fitted: Any) -> None:
        self.steps: list[Any] = []
        """The transformers of all pipelines, in the order in which a row meets them."""
        self.names: list[str] = []
        """The class names of the wrappers, from the outside in."""
        self._calibrated: list[Any] = []
        """scikit-learn's pairs of a model and its calibrators."""
        self._target_transformers: list[Any] = []
        self._decider: Any = None
        """The outermost wrapper with a `predict` of its own. Those inside it only give scores."""
        while (inner := self._unwrap(fitted)) is not None:
            self.names.append(type(fitted).__name__)
            fitted = inner
        self.estimator = fitted
        """The innermost model."""

    def family(self) -> Family:
        """Reads the innermost model, for the output that its wrappers take from it."""
        family = family_of(self.estimator)
        if self._calibrated and _takes_decision(self._calibrated[-1]):
            return family.for_decision_function()
        return family

    @property
    def has_threshold(self) -> bool:
        """Whether a threshold classifier picks the class."""
        return isinstance(self._decider, _THRESHOLDS)

    def classes(self, family: Family) -> list[Any]:
        """Returns the user's class labels. Under a calibrator, the trees may know only numbers."""
        return self._calibrated[0].classes.tolist() if self._calibrated else family.classes

    def link(self, family: Family) -> Link:
        """Returns the model's link function, followed by the inverse of any target transform."""
        link = family.link
        for transformer in self._target_transformers:
            curve = _inverse_of(transformer)
            if curve is None:
                continue
            if family.classes or link.curve is not None:
                raise InputError(
                    "a transformed target can be translated exactly only around a regressor "
                    "with no link of its own; explain its regressor_, on the transformed scale"
                )
            link = regression(family.rounding, curve, link.divisor)
        return link

    def cutoff(self, family: Family) -> Cutoff | None:
        """Returns the rule that picks the class, or None if the highest score does."""
        wrapper = self._decider
        if wrapper is None and family.turning_margin is not None:
            return Cutoff(1, family.turning_margin, is_margin=True)
        if not self.has_threshold:
            return None
        if len(family.classes) != 2:
            raise InputError(
                f"{type(wrapper).__name__} needs two classes, and its model has "
                f"{len(family.classes)}; explain that model itself"
            )
        method = wrapper.response_method
        is_margin = method == "decision_function" or (
            method == "auto" and not hasattr(_model_under_threshold(wrapper), "predict_proba")
        )
        if is_margin and family.for_decision_function() is not family:
            raise InputError(
                f"the {type(wrapper).__name__} cuts the mean of a bag's margins, and its score is "
                "the mean of their probabilities, so no cut-off on the score gives its classes; "
                "set response_method='predict_proba', or give a threshold"
            )
        if isinstance(wrapper, TunedThresholdClassifierCV):
            label, level = wrapper._curve_scorer._get_pos_label(), wrapper.best_threshold_
        else:
            label, level = wrapper.pos_label, wrapper.threshold
        if level == "auto":
            level = 0 if is_margin else 0.5
        classes = wrapper.classes_.tolist()
        if label is not None and label not in classes:
            raise InputError(f"the model's pos_label is {label!r}; set it to one of {classes}")
        positive = 1 if label is None else classes.index(label)
        scale = family.decision_divisor if is_margin else 1
        return Cutoff(positive, float(level) * scale, is_margin)

    def calibration(self, family: Family) -> Calibration | None:
        """Returns all calibrators as one function of the margin, or None if there is none."""
        if not self._calibrated:
            return None
        if family.has_raw_scores or not family.classes:
            raise InputError(
                "a calibrator around a booster with its own objective cannot be translated "
                "exactly; train the booster with a logistic objective"
            )
        if len(family.classes) != 2 or any(len(pair.classes) != 2 for pair in self._calibrated):
            raise InputError(
                "a calibrator of more than two classes cannot be translated exactly; calibrate "
                "a model of one class against the rest"
            )
        pairs = self._calibrated[::-1]
        divisor = family.decision_divisor if _takes_decision(pairs[0]) else None
        calibrators = [_calibrator(pair, family.rounding) for pair in pairs]
        return Calibration(family.link, divisor, calibrators)

    def _unwrap(self, fitted: Any) -> Any:
        """Notes what a wrapper does and returns the model inside it, or None for no wrapper."""
        _check_methods(fitted)
        if isinstance(fitted, Pipeline):
            self.steps += [
                step for _, step in fitted.steps[:-1] if step not in (None, "passthrough")
            ]
            return fitted.steps[-1][1]
        if isinstance(fitted, FrozenEstimator):
            return fitted.estimator
        if isinstance(fitted, _DECIDERS) and self._decider is None:
            self._decider = fitted
        if isinstance(fitted, _THRESHOLDS):
            return _model_under_threshold(fitted)
        if isinstance(fitted, CalibratedClassifierCV):
            first, *others = _fitted_attribute(fitted, "calibrated_classifiers_")
            return None if others else self._unwrap(first)  # Several are read as a mean.
        if isinstance(fitted, _CalibratedClassifier):
            self._calibrated.append(fitted)
            return fitted.estimator
        if isinstance(fitted, TransformedTargetRegressor):
            self._target_transformers.append(_fitted_attribute(fitted, "transformer_"))
            return fitted.regressor_
        if isinstance(fitted, _Search) and not fitted.refit:
            raise InputError(f"the {type(fitted).__name__} keeps no model; fit it with refit=True")
        return getattr(fitted, "__dict__", {}).get("best_estimator_")


def _check_methods(fitted: Any) -> None:
    """Raises InputError if a subclass or the instance has replaced a method that predicts."""
    name = type(fitted).__name__
    kind = next((cls for cls in _KINDS if isinstance(fitted, cls)), None)
    for method in _METHODS:
        if method in getattr(fitted, "__dict__", {}):
            raise untranslatable(f"the replaced {method} of this {name}")
        owner = next((cls for cls in type(fitted).__mro__ if method in vars(cls)), object)
        # imbalanced-learn's pipeline differs only in passing over its samplers.
        if kind and owner not in kind.__mro__ and owner.__module__ != "imblearn.pipeline":
            raise untranslatable(f"the {method} that {name} defines")


def _fitted_attribute(wrapper: Any, attribute: str) -> Any:
    """Returns an attribute that `fit` sets, or raises InputError if it was not called."""
    if not hasattr(wrapper, attribute):
        raise not_fitted(wrapper)
    return getattr(wrapper, attribute)


def _model_under_threshold(wrapper: Any) -> Any:
    """Returns the fitted model inside a threshold classifier."""
    if isinstance(wrapper, FixedThresholdClassifier):  # It needs no fitting around a fitted model.
        return getattr(wrapper, "estimator_", wrapper.estimator)
    return _fitted_attribute(wrapper, "estimator_")


def _inverse_of(transformer: Any) -> Any:
    """Returns the inverse of a target transform, or None if it is the identity."""
    if type(transformer) is StandardScaler:
        scale = transformer.scale_[0] if transformer.with_std else 1
        return partial(np.polyval, [scale, transformer.mean_[0] if transformer.with_mean else 0])
    is_plain = type(transformer) is FunctionTransformer and not transformer.inv_kw_args
    if is_plain and transformer.inverse_func in (None, np.exp, np.expm1):
        return transformer.inverse_func
    raise InputError(
        "a transformed target can be translated exactly only with inverse_func=np.exp or np.expm1, "
        "or a StandardScaler; explain its regressor_, on the transformed scale"
    )


def _takes_decision(pair: Any) -> bool:
    """Whether a calibrator is given `decision_function`, which it prefers to probabilities."""
    return hasattr(pair.estimator, "decision_function")


def _calibrator(pair: Any, rounding: float) -> Calibrator:
    """Returns the calibrator of one of scikit-learn's pairs of a model and its calibrators."""
    (fitted,) = pair.calibrators
    if pair.method == "isotonic":
        return Isotonic(fitted)
    if pair.method == "sigmoid":
        return Sigmoid(fitted, rounding)
    if pair.method == "temperature":
        return Temperature(fitted, rounding, _takes_decision(pair))
    raise untranslatable(f"calibration by {pair.method!r}")
