"""Carries thresholds back to the user's units by running the real pipeline.

Algebra would miss the rounding of scalers and of float32. Bisection over the values that a column
can hold finds the last one that goes left, exactly.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.features.feature import FARTHEST, Feature
from contrastive_trees.features.schema import Schema
from contrastive_trees.pipeline.breakpoints import Breakpoints
from contrastive_trees.pipeline.inputs import Inputs
from contrastive_trees.readers import floats
from contrastive_trees.values import number_type, whole_range

_LARGEST_KEY = 2**63 - 2
_ROWS_A_CALL = 4096
Result = TypeVar("Result")
Values = Mapping[int, Sequence[Any] | Array]
"""For some features, the values to try."""


class Prober:
    def __init__(self, schema: Schema, features: Sequence[Feature]) -> None:
        self.schema, self.features, self.model = schema, list(features), schema.model
        owner = {c: index for index, feature in enumerate(features) for c in feature.columns}
        self.feature_of = [owner[column] for column in self.model.sources]
        """For each input of the trees, the index of its feature."""
        self._dtypes, self._filler = schema.layout.dtypes_of(features), schema.any_row(features)
        self.breaks: dict[int, list[Any]] = {}
        """By feature, the cuts between which every input only rises or only falls."""
        for index, feature in enumerate(features):
            if feature.gaps:
                self.features[index] = replace(feature, gaps=())
        for step in self.model.breakpoints:
            self._pass(step, dict(enumerate(owner[column] for column in step.columns)))

    def seen(self, values: Values, bounded: bool = True) -> Inputs:
        """What the trees see when each given feature runs through its `values`."""
        return self._run(lambda table: self.model.seen(table, bounded), values)

    def _run(self, steps: Callable[[Any], Result], values: Values) -> Result:
        height = max(map(len, values.values()), default=1)
        columns: list[Any] = [None] * len(self._filler)
        for index, given in values.items():
            feature = self.features[index]
            if isinstance(given, np.ndarray):
                columns[feature.columns[0]] = np.resize(given, height)
                continue
            parts = zip(*map(feature.spread, given), strict=True) if feature.members else [given]
            for column, own in zip(feature.columns, parts, strict=False):
                columns[column] = [*own, *[self._filler[column]] * (height - len(own))]
        for column, filler in enumerate(self._filler):
            if columns[column] is None:
                is_zero = type(filler) is int and not filler
                columns[column] = np.zeros(height, int) if is_zero else [filler] * height
        try:
            return steps(self.schema.layout.table(columns, self._dtypes))
        except (ValueError, TypeError) as error:
            raise InputError(f"the model does not take this data: {error}") from None

    def accepts(self, values: Mapping[int, Sequence[Any]]) -> bool:
        try:
            self.seen(values)
        except InputError:
            return False
        return True

    def cuts(
        self, thresholds: Mapping[int, Array], guesses: Mapping[int, Array]
    ) -> dict[int, list[Any]]:
        """By input, the last values before it crosses a threshold; NaN for one that it does not.

        A right guess saves the bisection.
        """
        owners = {column: self.feature_of[column] for column in thresholds}
        search = _Search(self, owners, lambda values: self.seen(values, False).numbers)
        whole = {c: own for c, own in thresholds.items() if owners[c] not in self.breaks}
        broken = {c: own for c, own in thresholds.items() if c not in whole}
        return search.from_guesses(whole, guesses) | search.by_stretch(broken)

    def _pass(self, step: Breakpoints, owners: dict[int, int]) -> None:
        """Note the breaks and the gaps that one step adds to those of the steps before it."""
        owners = {
            place: n
            for place, n in owners.items()
            if self.features[n].categories is None and step.counts[place] > 1
        }
        search = _Search(self, owners, lambda values: self._run(step.levels_in, values))
        between = {place: np.arange(step.counts[place] - 1) + 0.5 for place in owners}
        for place, cuts in search.by_stretch(between).items():
            if cuts:
                self.breaks[owners[place]] = sorted({*self.breaks.get(owners[place], ()), *cuts})
        guarded = {place: n for place, n in owners.items() if step.refused[place] is not None}
        lasts = {place: search.stretches(place)[1] for place in guarded}
        for place, levels in search.numbers(lasts).items():
            index, tops = owners[place], search.scales[place].values(lasts[place])
            edges = [-math.inf, *self.breaks.get(index, ()), math.inf]
            ends = np.searchsorted(edges, tops[np.isin(levels, step.refused[place] or 0)]).tolist()
            gaps = _joined([*self.features[index].gaps, *((edges[n - 1], edges[n]) for n in ends)])
            if gaps == ((-math.inf, math.inf),):
                raise InputError(f"the pipeline takes no number in {self.features[index].name!r}")
            self.features[index] = replace(self.features[index], gaps=gaps)
        self._filler = self.schema.any_row(self.features)


def _joined(gaps: list[tuple[float, float]]) -> tuple[tuple[float, float], ...]:
    joined: list[tuple[float, float]] = []
    for low, high in sorted(set(gaps)):
        joined.append((joined.pop()[0] if joined and joined[-1][1] == low else low, high))
    return tuple(joined)


class _Search:
    """Bisects, all at once, for where some inputs cross their thresholds."""

    def __init__(
        self,
        prober: Prober,
        owners: Mapping[int, int],
        read: Callable[[Values], Callable[[int], Array]],
    ) -> None:
        """`owners` has the feature of each input, and `read` gives any input's numbers."""
        self._prober, self._owners, self._read = prober, owners, read
        self.scales = {c: _Scale(prober.features[index]) for c, index in owners.items()}

    def from_guesses(
        self, thresholds: Mapping[int, Array], guesses: Mapping[int, Array]
    ) -> dict[int, list[Any]]:
        """For inputs that are monotone throughout."""
        lows = {
            c: self.scales[c].keys(np.concatenate([guesses[c], own[len(guesses[c]) :]]))
            for c, own in thresholds.items()
        }
        highs = {c: keys + 1 for c, keys in lows.items()}
        at_low, at_high = (self._go_left(thresholds, keys) for keys in (lows, highs))
        for c in thresholds:
            is_wrong = at_low[c] == at_high[c]
            lows[c][is_wrong], highs[c][is_wrong] = self.scales[c].least, self.scales[c].greatest
        return self._bisected(thresholds, lows, highs)

    def by_stretch(self, thresholds: Mapping[int, Array]) -> dict[int, list[Any]]:
        """A threshold may be crossed once between any two breaks."""
        ends = {c: np.array(self.stretches(c)) for c in thresholds}
        asked, lows, highs = {}, {}, {}
        for c, numbers in self.numbers({c: own.ravel() for c, own in ends.items()}).items():
            at_low, at_high = numbers.reshape(2, -1, 1) <= thresholds[c]
            stretch, which = np.nonzero(at_low != at_high)
            if len(which):
                asked[c], (lows[c], highs[c]) = thresholds[c][which], ends[c][:, stretch]
        return self._bisected(asked, lows, highs)

    def stretches(self, column: int) -> tuple[Array, Array]:
        """The keys of the first and the last value between breaks, but not in gaps."""
        scale, index = self.scales[column], self._owners[column]
        breaks, feature = self._prober.breaks.get(index, []), self._prober.features[index]
        keys = np.array(breaks, int) if feature.is_integer else scale.keys(np.array(breaks))
        is_taken = [not feature.gap_at(top) for top in (*breaks, math.inf)]
        return np.append(scale.least, keys + 1)[is_taken], np.append(keys, scale.greatest)[is_taken]

    def numbers(self, keys: Mapping[int, Array]) -> dict[int, Array]:
        """The inputs that come from one feature take turns in its column, or share one."""
        turns: dict[int, list[Array]] = {}
        starts: dict[tuple[int, bytes], int] = {}
        places = {}
        for column, own in keys.items():
            earlier = turns.setdefault(index := self._owners[column], [])
            if (turn := (index, own.tobytes())) not in starts:
                starts[turn] = sum(map(len, earlier))
                earlier.append(self.scales[column].values(own))
            places[column] = slice(starts[turn], starts[turn] + len(own))
        if not turns:
            return {}
        read = self._read({index: np.concatenate(each) for index, each in turns.items()})
        return {column: read(column)[place] for column, place in places.items()}

    def _bisected(
        self, thresholds: Mapping[int, Array], lows: dict[int, Array], highs: dict[int, Array]
    ) -> dict[int, list[Any]]:
        at_low, at_high = (self._go_left(thresholds, keys) for keys in (lows, highs))
        has_cut = {c: at_low[c] != at_high[c] for c in thresholds}
        while open_ := {
            c: at
            for c in thresholds
            if len(at := np.flatnonzero(has_cut[c] & (lows[c] + 1 < highs[c])))
        }:
            # A call costs more than its rows, so a few searches each try many values at once.
            halvings = int(np.clip(np.log2(_ROWS_A_CALL / sum(map(len, open_.values()))), 1, 8))
            tried = {c: _between(lows[c][at], highs[c][at], halvings) for c, at in open_.items()}
            inner = {c: own[:, 1:-1].ravel() for c, own in tried.items()}
            for c, numbers in self.numbers(inner).items():
                at, rows = open_[c], np.arange(len(open_[c]))
                left = numbers.reshape(len(at), -1) <= thresholds[c][at, None]
                before = np.logical_and.accumulate(left == at_low[c][at, None], axis=1).sum(axis=1)
                lows[c][at], highs[c][at] = tried[c][rows, before], tried[c][rows, before + 1]
        return {
            c: [
                cut if has else math.nan
                for cut, has in zip(self.scales[c].values(keys).tolist(), has_cut[c], strict=True)
            ]
            for c, keys in lows.items()
        }

    def _go_left(
        self, thresholds: Mapping[int, Array], keys: Mapping[int, Array]
    ) -> dict[int, Array]:
        return {c: numbers <= thresholds[c] for c, numbers in self.numbers(keys).items()}


def _between(lows: Array, highs: Array, halvings: int) -> Array:
    """For each pair of keys, a row from one to the other in equal steps."""
    keys = np.column_stack([lows, highs])
    for _ in range(halvings):
        middles = floats.middle(keys[:, :-1], keys[:, 1:])
        keys = np.insert(keys, np.arange(1, keys.shape[1]), middles, axis=1)
    return keys


class _Scale:
    """Numbers a feature's values in order."""

    def __init__(self, feature: Feature) -> None:
        own, self._is_integer = number_type(feature.dtype), feature.is_integer
        farthest = min(float(np.finfo(own).max), FARTHEST) if own.kind == "f" else FARTHEST
        end = int(np.float64(farthest).view(np.int64))
        least, greatest = whole_range(own) if self._is_integer else (-end, end)
        self.least, self.greatest = max(least, -_LARGEST_KEY), min(greatest, _LARGEST_KEY)

    def keys(self, values: Array) -> Array:
        values = np.nan_to_num(np.asarray(values, dtype=float))
        if self._is_integer:
            keys = np.floor(values.clip(-(2.0**62), 2.0**62)).astype(np.int64)
        else:
            keys = floats.keys_of(values)
        return np.asarray(keys.clip(self.least, self.greatest - 1))

    def values(self, keys: Array) -> Array:
        return keys if self._is_integer else floats.numbers_of(keys)
