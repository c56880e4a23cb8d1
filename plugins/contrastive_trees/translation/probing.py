"""Carries thresholds back to the user's units by running the real pipeline.

Algebra would miss the rounding of scalers and of float32. Bisection over the values that a column
can hold finds the last one that goes left, exactly.
"""

import math
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from contrastive import InputError
from contrastive_trees.arrays import Array
from contrastive_trees.features.axis import cut_above
from contrastive_trees.features.feature import FARTHEST, Feature
from contrastive_trees.features.profile import numbers_in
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
Stretch = tuple[float, float]
"""The numbers above the first, up to and with the second."""


class _Undefined(NamedTuple):
    """A stretch (low, high] of a feature that a step turns into NaN or infinity."""

    step: int
    """The position of the step's breakpoints."""
    place: int
    level: int
    feature: int
    stretch: Stretch


class Prober:
    """Runs the pipeline on chosen values. Its `features` have their gaps and masked stretches."""

    def __init__(
        self,
        schema: Schema,
        features: Sequence[Feature],
        turns: Mapping[int, Sequence[float]] | None = None,
    ) -> None:
        """`turns` has, by column, the further breaks that a survey of the data has found."""
        self.schema, self.features, self.model = schema, list(features), schema.model
        self._owner = {
            column: index for index, feature in enumerate(features) for column in feature.columns
        }
        self.feature_of = [self._owner[column] for column in self.model.sources]
        """For each input of the trees, the index of its feature."""
        self._dtypes, self._filler = schema.layout.dtypes_of(features), schema.any_row(features)
        self.breaks: dict[int, list[Any]] = {}
        """By feature, the cuts between which every input only rises or only falls."""
        for index, feature in enumerate(features):
            if feature.gaps or feature.masked:
                self.features[index] = replace(feature, gaps=(), masked=())
        turning = self._add_turns(turns or {})
        undefined = []
        for number, step in enumerate(self.model.breakpoints):
            search = self._add_breaks(step, range(len(features)))
            undefined += self._add_gaps(number, search)
        self._reopen(self._taken(undefined))
        self._break_where_missing(turning)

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
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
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

    def predicts(self, values: Values) -> bool:
        """Whether the model's own `predict` takes these values."""
        try:
            self._run(self.model.predict, values)
        except Exception:  # Each library, and anyone's step, has errors of its own.
            return False
        return True

    def stretch_ends(self, index: int) -> Array:
        """Returns a feature's first and last value between any two breaks, but not in gaps."""
        search = _Search(self, {index: index}, lambda values: self.seen(values).numbers)
        return search.scales[index].values(np.concatenate(search.stretches(index)))

    def _break_at(self, index: int, cuts: Iterable[Any]) -> None:
        breaks = sorted({*self.breaks.get(index, ()), *cuts})
        if breaks:
            self.breaks[index] = breaks

    def _add_turns(self, turns: Mapping[int, Sequence[float]]) -> set[int]:
        """Adds these breaks, and returns the features that got some."""
        turning = set()
        for column, values in turns.items():
            index = self._owner[column]
            feature = self.features[index]
            if feature.categories is None:
                self._break_at(index, [cut_above(feature, value) for value in values])
                turning.add(index)
        return turning

    def _add_breaks(self, step: Breakpoints, features: Container[int]) -> "_Search":
        """Adds the breaks of one step on some features, and returns the search for its levels."""
        owners = {}
        for place, column in enumerate(step.columns):
            index = self._owner[column]
            is_number = self.features[index].categories is None
            if is_number and index in features and step.counts[place] > 1:
                owners[place] = index
        search = _Search(self, owners, lambda values: self._run(step.levels_in, values))
        between = {place: np.arange(step.counts[place] - 1) + 0.5 for place in owners}
        for place, cuts in search.by_stretch(between).items():
            self._break_at(owners[place], cuts)
        return search

    def _add_gaps(self, number: int, search: "_Search") -> list[_Undefined]:
        """Makes gaps of all that a step refuses or leaves undefined, and returns the latter."""
        step = self.model.breakpoints[number]
        guarded = [place for place in search.scales if step.refused[place] or step.undefined[place]]
        lasts = {place: search.stretches(place)[1] for place in guarded}
        undefined = []
        for place, levels in search.numbers(lasts).items():
            index = self._owner[step.columns[place]]
            feature = self.features[index]
            edges = [-math.inf, *self.breaks.get(index, ()), math.inf]
            ends = np.searchsorted(edges, search.scales[place].values(lasts[place]))
            gaps = list(feature.gaps)
            for end, level in zip(ends.tolist(), levels.astype(int).tolist(), strict=True):
                stretch = edges[end - 1], edges[end]
                if level in step.undefined[place]:
                    undefined.append(_Undefined(number, place, level, index, stretch))
                if level in step.undefined[place] or level in step.refused[place]:
                    gaps.append(stretch)
            if _joined(gaps) == ((-math.inf, math.inf),):
                raise InputError(f"the pipeline takes no number in {feature.name!r}")
            self.features[index] = replace(feature, gaps=_joined(gaps))
        self._filler = self.schema.any_row(self.features)
        return undefined

    def _taken(self, undefined: list[_Undefined]) -> list[_Undefined]:
        """Returns the stretches from which the model predicts, as one that takes NaN does."""
        verdicts = self.model.undefined_taken
        by_level: dict[tuple[int, int], dict[int, _Undefined]] = {}
        for part in undefined:
            if (part.step, part.place, part.level) not in verdicts:
                by_level.setdefault((part.step, part.level), {})[part.place] = part
        for parts in by_level.values():
            values = {place: self._value_in(part) for place, part in parts.items()}
            together: dict[int, list[Any]] = {}
            for place, part in parts.items():
                together.setdefault(part.feature, []).append(values[place])
            takes_all = self.predicts(together)
            for place, part in parts.items():
                is_taken = takes_all or self.predicts({part.feature: [values[place]]})
                verdicts[part.step, place, part.level] = is_taken
        return [part for part in undefined if verdicts[part.step, part.place, part.level]]

    def _value_in(self, part: _Undefined) -> Any:
        """Returns the value of a stretch that is nearest to the usual ones."""
        feature = self.features[part.feature]
        low, high = part.stretch
        if high <= feature.median or low == -math.inf:
            return high
        return low + 1 if feature.is_integer else math.nextafter(low, math.inf)

    def _reopen(self, taken: list[_Undefined]) -> None:
        """Takes these stretches out of the gaps. Those that no row of the data is in are masked."""
        first_steps: dict[int, int] = {}
        stretches: dict[int, list[Stretch]] = {}
        for part in taken:
            first_steps.setdefault(part.feature, part.step)
            stretches.setdefault(part.feature, []).append(part.stretch)
        for index, reopened in stretches.items():
            feature = self.features[index]
            numbers = numbers_in(self.schema, feature.columns[0])
            masked = [
                (low, high)
                for low, high in _joined(reopened)
                if not ((low < numbers) & (numbers <= high)).any()
            ]
            gaps = _without(feature.gaps, _joined(reopened))
            self.features[index] = replace(feature, gaps=gaps, masked=tuple(masked))
        # Later steps have passed over these stretches, in which other outputs may still change.
        for number, step in enumerate(self.model.breakpoints):
            self._add_breaks(step, [index for index in stretches if first_steps[index] < number])

    def _break_where_missing(self, features: Container[int]) -> None:
        """Adds the breaks at which an input of these features turns missing, or stops being so."""
        owners = {
            column: index for column, index in enumerate(self.feature_of) if index in features
        }
        search = _Search(self, owners, lambda values: self.seen(values, False).missing)
        between = {column: np.array([0.5]) for column in owners}
        for column, cuts in search.by_stretch(between).items():
            self._break_at(owners[column], cuts)


def _without(gaps: Iterable[Stretch], removed: Sequence[Stretch]) -> tuple[Stretch, ...]:
    """Returns what is left of the gaps. The `removed` stretches are in order, each within a gap."""
    rest = []
    for low, high in gaps:
        inner = [end for stretch in removed if low <= stretch[0] < high for end in stretch]
        ends = [low, *inner, high]
        rest += [
            (start, end) for start, end in zip(ends[::2], ends[1::2], strict=True) if start < end
        ]
    return tuple(rest)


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
