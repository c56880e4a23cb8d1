"""Turns a model's trees into leaves that are boxes of cells."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from contrastive import InputError
from contrastive_trees.ensemble import CellSet, Ensemble
from contrastive_trees.features import Feature
from contrastive_trees.models.family import Array, Tree
from contrastive_trees.probing import Prober
from contrastive_trees.schema import Schema
from contrastive_trees.space import Axis

ExtraCuts = tuple[tuple[int, tuple[float, ...]], ...]
"""Features that must have an axis even if no tree tests them, with further cuts for each."""


class _Input(NamedTuple):
    """What the trees see in one input, for each cell of its axis."""

    axis: int
    ordered: Array
    loose: Array
    hole: tuple[int, int]
    """The ordered cells that count as missing, as a half-open range."""


def compile_model(schema: Schema, features: Sequence[Feature], extra: ExtraCuts = ()) -> Ensemble:
    family = schema.model.family
    try:
        trees = family.trees()
    except IndexError:
        raise InputError("the model is damaged: a tree has an index out of range") from None
    for tree in trees:
        tree.check(family.column_count)
    prober = Prober(schema, features)
    thresholds = _thresholds(trees)
    axes = _axes(prober, thresholds, dict(extra))
    samples = {index: list(map(axis.sample, range(axis.size))) for index, axis in axes.items()}
    seen = prober.inputs(samples)
    inputs = {}
    for column in thresholds:
        axis = axes[index := prober.feature_of[column]]
        values = seen[column][: axis.size]
        values = (
            family.codes(column, values) if column in family.categorical else prober.cast(values)
        )
        ordered, loose = values[: axis.ordered], values[axis.ordered :]
        hole = np.flatnonzero(ordered == prober.absent).tolist() or [0, -1]
        loose = np.where(loose == prober.absent, np.nan, loose)
        inputs[column] = _Input(list(axes).index(index), ordered, loose, (hole[0], hole[-1] + 1))
    walker = _Walker(list(axes.values()), inputs, family.listed_go_left)
    leaves = [list(walker.leaves(tree)) for tree in trees]
    return Ensemble(
        schema,
        features,
        walker.axes,
        paths=[[path for _, path in each] for each in leaves],
        values=np.concatenate(
            [
                tree.values[[node for node, _ in each]]
                for tree, each in zip(trees, leaves, strict=True)
            ]
        ),
        tests=[(axis, left) for axis, left, _ in walker.splits.values()],
    )


def _thresholds(trees: Sequence[Tree]) -> dict[int, Array]:
    """The distinct thresholds of each input that is tested."""
    columns = np.concatenate([tree.column[tree.left >= 0] for tree in trees])
    thresholds = np.concatenate([tree.threshold[tree.left >= 0] for tree in trees])
    return {c: np.unique(thresholds[columns == c]) for c in np.unique(columns).tolist()}


def _axes(
    prober: Prober, thresholds: Mapping[int, Array], extra: Mapping[int, tuple[float, ...]]
) -> dict[int, Axis]:
    features = prober.features
    # A number that counts as missing gets a cell of its own.
    around = (
        [] if prober.absent is None else [math.nextafter(prober.absent, -math.inf), prober.absent]
    )
    found = prober.cuts(
        {
            column: np.append(values, around)
            for column, values in thresholds.items()
            if features[prober.feature_of[column]].categories is None
        }
    )
    axes = {}
    for index in sorted({*(prober.feature_of[column] for column in thresholds), *extra}):
        feature = _accepted(prober, index)
        if (
            index not in found and feature.categories is None
        ):  # Untested, so it has no cell for one.
            feature = replace(feature, marker=None)
        cuts = np.append(found.get(index, []), extra.get(index, ()))
        cuts = np.unique(np.floor(cuts) if feature.is_integer else cuts) + 0.0
        axes[index] = Axis(feature, tuple(cuts.tolist()))
    return axes


def _accepted(prober: Prober, index: int) -> Feature:
    """The feature without the values that make the model raise, such as unseen categories."""
    feature, model = prober.features[index], prober.model
    if feature.may_be_missing and not prober.accepts(index, [None]):
        feature = replace(feature, may_be_missing=False)
    known = model.categories.get(feature.columns[0])
    strange = [each for each in feature.categories or () if known and each not in known]
    refuses = feature.columns[0] in model.category_dtypes and model.family.refuses_unseen
    if strange and (refuses or not prober.accepts(index, strange)):
        kept = tuple(each for each in feature.categories or () if each not in strange)
        feature = replace(feature, categories=kept)
    return feature


class _Walker:
    def __init__(self, axes: list[Axis], inputs: Mapping[int, _Input], listed_left: bool) -> None:
        self.axes, self.inputs, self.listed_left = axes, inputs, listed_left
        self.splits: dict[Any, tuple[int, list[CellSet], list[CellSet]]] = {}
        """For each distinct test, its axis and the pieces that go left and right."""

    def leaves(self, tree: Tree) -> Iterator[tuple[int, list[CellSet]]]:
        """Each reachable leaf with its box. One that is not a single box is given once a piece."""
        children = tree.left.tolist(), tree.right.tolist()
        tests = list(
            zip(
                tree.column.tolist(),
                tree.threshold.tolist(),
                tree.missing_left.tolist(),
                strict=True,
            )
        )
        pending: list[tuple[int, dict[int, CellSet]]] = [(0, {})]
        while pending:
            node, path = pending.pop()
            if children[0][node] < 0:
                yield node, list(path.values())
                continue
            test = (*tests[node], tree.listed.get(node))
            if test not in self.splits:
                self.splits[test] = self._split(*test)
            axis, *sides = self.splits[test]
            for child, pieces in zip(children, sides, strict=True):
                for piece in pieces:
                    if both := (piece.meet(path[axis]) if axis in path else piece):
                        pending.append((child[node], {**path, axis: both}))

    def _split(
        self, column: int, threshold: float, missing_left: bool, listed: frozenset[int] | None
    ) -> tuple[int, list[CellSet], list[CellSet]]:
        axis, ordered, loose, (hole_start, hole_end) = self.inputs[column]
        if listed is None:
            goes_left = loose <= threshold
        else:
            goes_left = np.isin(loose, list(listed)) == self.listed_left
        goes_left = np.where(np.isnan(loose), missing_left, goes_left)
        loose_left = sum(1 << place for place in np.flatnonzero(goes_left).tolist())
        turn = int(np.searchsorted(ordered, threshold, side="right"))
        stretches: tuple[list[list[int]], list[list[int]]] = ([], [])
        edges = sorted({0, turn, hole_start, hole_end, len(ordered)})
        for start, end in pairwise(edges):
            left = missing_left if hole_start <= start < hole_end else start < turn
            side = stretches[not left]
            if side and side[-1][1] == start:
                side[-1][1] = end
            else:
                side.append([start, end])
        left_pieces, right_pieces = (
            [CellSet(axis, start, end, 0 if i else flags) for i, (start, end) in enumerate(side)]
            or [CellSet(axis, 0, 0, flags)] * bool(flags)
            for side, flags in zip(
                stretches, (loose_left, (1 << len(loose)) - 1 - loose_left), strict=True
            )
        )
        return axis, left_pieces, right_pieces
