"""A model in a certificate: its entry in the file, and its outcomes as goals.

The leaves of a model's trees add to one *sum* for each class. A *goal* is a list of *conditions*,
each of which asks a weighted total of the sums to reach a level. An *axis* is a feature with the
*cells* into which the model's thresholds cut it.
"""

import marshal
import math
from collections.abc import Mapping, Sequence
from decimal import ROUND_FLOOR, Context, Decimal
from fractions import Fraction
from typing import Any, NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

import contrastive_checker as checker
from contrastive_trees.arrays import Array
from contrastive_trees.certificates.encoding import (
    Json,
    bits_for,
    feature_entry,
    tree_entries,
    value_entry,
    values_of,
)
from contrastive_trees.certificates.splitting import LeafTable
from contrastive_trees.ensemble.boxes import Cells, Sides
from contrastive_trees.ensemble.goals import Levels
from contrastive_trees.features.axis import Axis
from contrastive_trees.features.feature import Row
from contrastive_trees.translation.joining import names_of
from contrastive_trees.translation.means import MeanScoring
from contrastive_trees.translation.scoring import Outcome, Scoring
from contrastive_trees.translation.translation import Translation

_ALL_DIGITS = Context(prec=700)
"""Enough digits to round any float at any place."""
_MOST_DENOMINATOR = 256
"""The checker takes whole weights, so their ratios must be fractions with small denominators."""


class NotCoveredError(Exception):
    """A claim is beyond what the checker can check. The message says why."""


class Condition(NamedTuple):
    """That the sums, each times its whole weight, reach a level."""

    weights: list[int]
    levels: Levels
    """They allow for the rounding of the library, and for that of the certificate's leaves."""

    def entry(self) -> Json:
        """Returns the condition as every row that may have the outcome meets it."""
        maybe, certain, _ = self.levels
        # The level is rounded down by a small share of the doubt, so that people can read it.
        last_digit = Decimal(1).scaleb(Decimal(certain - maybe).adjusted() - 1)
        level = Decimal(maybe).quantize(last_digit, ROUND_FLOOR, _ALL_DIGITS)
        return {
            "weights": list(self.weights),
            "at_least": float(level) if maybe < certain else maybe,
        }


Goal = list[Condition]


class Features:
    """The features of a certificate's model, cut as one question needs them."""

    def __init__(self, axes: Sequence[Axis], columns: Sequence[Sequence[Any]]) -> None:
        """`columns` has the names of each axis's columns."""
        self.axes, self.names = axes, _distinct([axis.feature.name for axis in axes])
        self.entries = dict(zip(self.names, map(feature_entry, axes, columns), strict=True))
        self._parsed = list(map(checker.Feature, self.entries.values()))

    def row(self, row: Row) -> Json:
        """Returns a row by each feature's number or label."""
        named = zip(self.names, self.axes, strict=True)
        return {name: value_entry(axis, axis.feature.read(row)) for name, axis in named}

    def values(self, axis: int, cells: Cells) -> Json:
        """Returns some cells of an axis as intervals and labels."""
        return values_of(self._parsed[axis], cells)

    def conditions(self, sides: Sides, twins: Mapping[int, int] | None = None) -> Json:
        """Returns a box by the values of each feature that it restricts.

        `twins` maps an axis of the first row to the further one that it has for a second row.
        """
        first_of = {twin: axis for axis, twin in (twins or {}).items()}
        conditions = {}
        for index, cells in sides.items():
            axis = first_of.get(index, index)
            if self._parsed[axis].everything & ~cells:
                name = self.names[axis] + ("'" if index in first_of else "")
                conditions[name] = self.values(axis, cells)
        return conditions


class CertifiedModel:
    """One model, or two that are compared, as the checker reads it."""

    def __init__(
        self, scorings: Sequence[Scoring], features: Features, entries: Json | None = None
    ) -> None:
        """The trees are over `features`. The file gets `entries` instead, if those have more cuts.

        Raises NotCoveredError for a model whose score is no function of single sums.
        """
        if any(isinstance(scoring, MeanScoring) for scoring in scorings):
            raise NotCoveredError("the model is a mean of models that each have their own link")
        if not features.axes:
            raise NotCoveredError("the model tests no column")
        self.scorings, self.features, self._bits = scorings, features, bits_for(scorings)
        self._sum_counts = [len(scoring.base) for scoring in scorings]
        self.has_exact_ties = all(
            scoring.is_one_tree or scoring.is_exact.all() for scoring in scorings
        )
        """Whether the library adds up the leaves without rounding."""
        self._entry = {
            **_scores_entry(scorings),
            "bits": self._bits,
            "features": entries or features.entries,
            "trees": [tree for model in range(len(scorings)) for tree in self._trees_of(model)],
        }
        self._frozen_entry = marshal.dumps(self._entry)
        self._leaves: dict[tuple[str, ...], tuple[checker.Leaves, LeafTable]] = {}

    def _trees_of(self, model: int) -> list[Json]:
        """Returns the trees of one of the models, which add nothing to the other's sums."""
        before, after = sum(self._sum_counts[:model]), sum(self._sum_counts[model + 1 :])
        trees = tree_entries(
            self.scorings[model], self.features.axes, self.features.names, self._bits
        )
        return [
            tree | {"adds": [*[None] * before, *tree["adds"], *[None] * after]} for tree in trees
        ]

    def entry(self) -> Json:
        """Returns a new copy of the model's entry in the file."""
        return marshal.loads(self._frozen_entry)  # Many times faster than `deepcopy`.

    def leaves(self, differ: Sequence[str] = ()) -> tuple[checker.Leaves, LeafTable]:
        """Returns the leaves, or their pairs for two rows that differ in these features."""
        key = tuple(differ)
        if key not in self._leaves:
            try:
                leaves = checker.Leaves(self._entry, key)
            except checker.Rejected as error:
                raise NotCoveredError(f"the checker refuses the model: {error}") from None
            self._leaves[key] = leaves, LeafTable.of(leaves)
        return self._leaves[key]

    def goals(self, outcome: Outcome, model: int = 0) -> list[Goal]:
        """Returns goals, of which every row meets one if that model gives it the outcome."""
        goals = []
        for margins in self.scorings[model].demands(outcome):
            if any(margin.linked_term for margin in margins):
                raise NotCoveredError("one probability among many classes is no linear condition")
            goals.append(
                [self.condition(total.weights, levels, model) for total, levels, *_ in margins]
            )
        return goals

    def condition(self, weights: Array | None, levels: Levels, model: int = 0) -> Condition:
        """Returns the condition that one model's sums, times these weights, reach the levels."""
        assert weights is not None
        whole, factor = _whole_weights(weights)
        rounding = self.rounding(whole)
        maybe, certain, exact = (level * factor for level in levels)
        before, after = sum(self._sum_counts[:model]), sum(self._sum_counts[model + 1 :])
        padded = [*[0] * before, *whole, *[0] * after]
        return Condition(padded, Levels(maybe - rounding, certain + rounding, exact))

    def rounding(self, weights: Sequence[int]) -> float:
        """Returns the most that rounding the leaves to the file's digits moves a weighted total."""
        return math.ldexp(len(self._entry["trees"]) * sum(map(abs, weights)), -self._bits)


_models: WeakKeyDictionary[Translation, CertifiedModel] = WeakKeyDictionary()
"""The cache of `model_of`."""


def model_of(translation: Translation) -> CertifiedModel:
    """Returns the model over a translation's cells. The certificates of all rows share it."""
    if translation not in _models:
        columns = [names_of(axis.feature, translation.schema.names) for axis in translation.axes]
        features = Features(translation.axes, columns)
        _models[translation] = CertifiedModel([translation.scoring], features)
    return _models[translation]


def _whole_weights(weights: Array) -> tuple[list[int], float]:
    """Returns the least whole multiple of some weights, and the factor that gives it."""
    greatest = float(np.abs(weights).max()) or 1.0
    ratios = [
        Fraction(weight).limit_denominator(_MOST_DENOMINATOR) for weight in weights / greatest
    ]
    if not np.array_equal(np.array(ratios, float), weights / greatest):
        raise NotCoveredError("the weights of the classes are in no simple ratio")
    common = math.lcm(*(ratio.denominator for ratio in ratios))
    return [int(ratio * common) for ratio in ratios], common / greatest


def _scores_entry(scorings: Sequence[Scoring]) -> Json:
    """Returns the names of the sums, and how `--rows` shows them: as scores if it can."""
    model = scorings[0].model
    names = _distinct(list(map(str, model.classes))) or ["prediction"]
    if len(scorings) > 1:
        names += [f"challenger's {name}" for name in names]
    if len(scorings) > 1 or model.calibration or model.link.curve:
        return {"sums": names, "link": "raw", "divisor": 1, "shown": names}
    link = "softmax" if model.link.is_softmax else "identity"
    shown = names[1:] if len(names) == 2 else names
    return {"sums": names, "link": link, "divisor": float(model.link.divisor), "shown": shown}


def _distinct(names: Sequence[str]) -> list[str]:
    """Returns the names, with a number after any that is taken, or that reads as a second row's."""
    distinct: dict[str, None] = {}
    for number, name in enumerate(names, 1):
        distinct[f"{name} ({number})" if name in distinct or name.endswith("'") else name] = None
    return list(distinct)
