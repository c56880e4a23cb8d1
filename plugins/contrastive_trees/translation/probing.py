"""Carries thresholds back to the user's units by running the real pipeline.

Algebra would miss the rounding of scalers and of float32. Bisection over the values that a column
can hold finds the last one that goes left, exactly. That value is a *cut*.

Bisection needs a monotone function, so each feature is first divided at *breaks*, the values at
which a step turns (see `pipeline/breakpoints.py`). A *gap* is a stretch of numbers that the
pipeline refuses. A *masked* stretch is one that a step turns into NaN or infinity, and that no row
of the data is in. Bisection runs on *keys*, integers that number a feature's values in order.

An *input* is a column that the trees test, after all steps.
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
"""The greatest key that still has a successor in int64."""
_ROWS_A_CALL = 4096
"""About so many rows are run through the pipeline at once."""
Result = TypeVar("Result")
Values = Mapping[int, Sequence[Any] | Array]
"""The values to try in each feature, by the feature's index."""
Stretch = tuple[float, float]
"""The half-open interval (low, high]."""


class _Undefined(NamedTuple):
    """A stretch (low, high] of a feature that a step turns into NaN or infinity."""

    step: int
    """The position of the step's breakpoints."""
    place: int
    """The position of the input among those of the step."""
    level: int
    """The level that the step's breakpoints give the stretch."""
    feature: int
    """The index of the feature."""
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
        """Each feature's cuts between which every input only rises or only falls."""
        for index, feature in enumerate(features):
            if feature.gaps or feature.masked:
                self.features[index] = replace(feature, gaps=(), masked=())
        turning = self._add_turns(turns or {})
        undefined = []
        for number, step in enumerate(self.model.lineage.breakpoints):
            search = self._add_breaks(step, range(len(features)))
            undefined += self._add_gaps(number, search)
        self._reopen(self._taken(undefined))
        self._break_where_missing(turning)

    def inputs_for(self, values: Values, bounded: bool = True) -> Inputs:
        """Returns the inputs of the trees when some features run through these `values`.

        Unless `bounded`, the inputs may overflow.
        """
        return self._run(lambda table: self.model.inputs_for(table, bounded), values)

    def _run(self, steps: Callable[[Any], Result], values: Values) -> Result:
        """Returns what `steps` makes of a table with these values, and fillers elsewhere."""
        height = max(map(len, values.values()), default=1)
        columns: list[Any] = [None] * len(self._filler)
        for index, tried in values.items():
            feature = self.features[index]
            if isinstance(tried, np.ndarray):
                columns[feature.columns[0]] = np.resize(tried, height)
                continue
            parts = zip(*map(feature.spread, tried), strict=True) if feature.members else [tried]
            for column, cells in zip(feature.columns, parts, strict=False):
                columns[column] = [*cells, *[self._filler[column]] * (height - len(cells))]
        for column, filler in enumerate(self._filler):
            if columns[column] is None:
                is_zero = type(filler) is int and not filler
                columns[column] = np.zeros(height, int) if is_zero else [filler] * height
        try:
            return steps(self.schema.layout.table(columns, self._dtypes))
        except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError) as error:
            raise InputError(f"the model does not take this data: {error}") from None

    def accepts(self, values: Mapping[int, Sequence[Any]]) -> bool:
        """Whether the steps of the pipeline take these values without an error."""
        try:
            self.inputs_for(values)
        except InputError:
            return False
        return True

    def cuts(
        self, thresholds: Mapping[int, Array], guesses: Mapping[int, Array]
    ) -> dict[int, list[Any]]:
        """Returns, by input, the feature's last value before the input crosses each threshold.

        A threshold that is never crossed gets NaN, or no entry. `guesses` has a likely cut for each
        threshold, by input. A right one saves the bisection.
        """
        owners = {column: self.feature_of[column] for column in thresholds}
        search = _Bisection(
            self, owners, lambda values: self.inputs_for(values, bounded=False).numbers
        )
        monotone = {
            column: levels
            for column, levels in thresholds.items()
            if owners[column] not in self.breaks
        }
        broken = {column: levels for column, levels in thresholds.items() if column not in monotone}
        return search.from_guesses(monotone, guesses) | search.by_stretch(broken)

    def predicts(self, values: Values) -> bool:
        """Whether the model's own `predict` takes these values."""
        try:
            self._run(self.model.predict, values)
        except Exception:  # Each library, and anyone's step, has errors of its own.
            return False
        return True

    def stretch_ends(self, index: int) -> Array:
        """Returns a feature's first and last value between any two breaks, but not in gaps."""
        search = _Bisection(self, {index: index}, lambda values: self.inputs_for(values).numbers)
        return search.scales[index].values(np.concatenate(search.stretches(index)))

    def _break_at(self, index: int, cuts: Iterable[Any]) -> None:
        """Adds breaks to the feature at `index`."""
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

    def _add_breaks(self, step: Breakpoints, features: Container[int]) -> "_Bisection":
        """Adds the breaks of one step on some features, and returns the search for its levels."""
        owners = {}
        for place, column in enumerate(step.columns):
            index = self._owner[column]
            if (
                self.features[index].categories is None
                and index in features
                and step.counts[place] > 1
            ):
                owners[place] = index
        search = _Bisection(self, owners, lambda values: self._run(step.levels_in, values))
        between = {place: np.arange(step.counts[place] - 1) + 0.5 for place in owners}
        for place, cuts in search.by_stretch(between).items():
            self._break_at(owners[place], cuts)
        return search

    def _add_gaps(self, number: int, search: "_Bisection") -> list[_Undefined]:
        """Makes gaps of all that a step refuses or leaves undefined, and returns the latter."""
        step = self.model.lineage.breakpoints[number]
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
        for number, step in enumerate(self.model.lineage.breakpoints):
            self._add_breaks(step, [index for index in stretches if first_steps[index] < number])

    def _break_where_missing(self, features: Container[int]) -> None:
        """Adds the breaks at which an input of these features turns missing, or stops being so."""
        owners = {
            column: index for column, index in enumerate(self.feature_of) if index in features
        }
        search = _Bisection(
            self, owners, lambda values: self.inputs_for(values, bounded=False).missing
        )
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


def _joined(gaps: list[Stretch]) -> tuple[Stretch, ...]:
    """Returns the stretches in order, with those that touch joined into one."""
    joined: list[Stretch] = []
    for low, high in sorted(set(gaps)):
        if joined and joined[-1][1] == low:
            joined[-1] = joined[-1][0], high
        else:
            joined.append((low, high))
    return tuple(joined)


class _Bisection:
    """Bisects, all at once, for where some inputs cross their thresholds."""

    def __init__(
        self,
        prober: Prober,
        owners: Mapping[int, int],
        read: Callable[[Values], Callable[[int], Array]],
    ) -> None:
        """`owners` has the feature of each input, and `read` gives any input's numbers."""
        self._prober, self._owners, self._read = prober, owners, read
        self.scales = {
            column: _KeyScale(prober.features[index]) for column, index in owners.items()
        }

    def from_guesses(
        self, thresholds: Mapping[int, Array], guesses: Mapping[int, Array]
    ) -> dict[int, list[Any]]:
        """Returns the cuts of inputs that are monotone throughout, trying the guesses first.

        A threshold that has no guess is its own guess.
        """
        lows = {
            column: self.scales[column].keys(
                np.append(guesses[column], levels[len(guesses[column]) :])
            )
            for column, levels in thresholds.items()
        }
        highs = {column: keys + 1 for column, keys in lows.items()}
        at_low, at_high = (self._go_left(thresholds, keys) for keys in (lows, highs))
        for column in thresholds:
            is_wrong, scale = at_low[column] == at_high[column], self.scales[column]
            lows[column][is_wrong], highs[column][is_wrong] = scale.least, scale.greatest
        return self._bisected(thresholds, lows, highs)

    def by_stretch(self, thresholds: Mapping[int, Array]) -> dict[int, list[Any]]:
        """Returns the cuts of inputs that may cross each threshold once between any two breaks."""
        ends = {column: np.array(self.stretches(column)) for column in thresholds}
        at_ends = self.numbers({column: keys.ravel() for column, keys in ends.items()})
        crossed, lows, highs = {}, {}, {}
        for column, numbers in at_ends.items():
            at_low, at_high = numbers.reshape(2, -1, 1) <= thresholds[column]
            stretch, which = np.nonzero(at_low != at_high)
            if len(which):
                crossed[column] = thresholds[column][which]
                lows[column], highs[column] = ends[column][:, stretch]
        return self._bisected(crossed, lows, highs)

    def stretches(self, column: int) -> tuple[Array, Array]:
        """Returns the keys of the first and of the last values between breaks, but not in gaps."""
        scale, index = self.scales[column], self._owners[column]
        breaks, feature = self._prober.breaks.get(index, []), self._prober.features[index]
        keys = np.array(breaks, int) if feature.is_integer else scale.keys(np.array(breaks))
        is_taken = [not feature.gap_at(top) for top in (*breaks, math.inf)]
        return np.append(scale.least, keys + 1)[is_taken], np.append(keys, scale.greatest)[is_taken]

    def numbers(self, keys: Mapping[int, Array]) -> dict[int, Array]:
        """Returns each input's numbers at these keys of its feature, from one run of the steps.

        Inputs of one feature get rows one after another, or share them if their keys are equal.
        """
        if not keys:
            return {}
        blocks: dict[int, list[Array]] = {}
        starts: dict[tuple[int, bytes], int] = {}
        rows = {}
        for column, column_keys in keys.items():
            index = self._owners[column]
            block = index, column_keys.tobytes()
            if block not in starts:
                starts[block] = sum(map(len, blocks.setdefault(index, [])))
                blocks[index].append(self.scales[column].values(column_keys))
            rows[column] = slice(starts[block], starts[block] + len(column_keys))
        read = self._read({index: np.concatenate(values) for index, values in blocks.items()})
        return {column: read(column)[rows[column]] for column in keys}

    def _bisected(
        self, thresholds: Mapping[int, Array], lows: dict[int, Array], highs: dict[int, Array]
    ) -> dict[int, list[Any]]:
        """Returns each threshold's cut between its low and high key, or NaN if it has none."""
        at_low, at_high = (self._go_left(thresholds, keys) for keys in (lows, highs))
        has_cut = {column: at_low[column] != at_high[column] for column in thresholds}
        while pending := _unfinished_searches(has_cut, lows, highs):
            # A call costs more than its rows, so a few searches each try many values at once.
            halvings = int(np.clip(np.log2(_ROWS_A_CALL / sum(map(len, pending.values()))), 1, 8))
            tried = {
                column: _between(lows[column][which], highs[column][which], halvings)
                for column, which in pending.items()
            }
            inner = {column: keys[:, 1:-1].ravel() for column, keys in tried.items()}
            for column, numbers in self.numbers(inner).items():
                which = pending[column]
                goes_left = numbers.reshape(len(which), -1) <= thresholds[column][which, None]
                is_as_low = goes_left == at_low[column][which, None]
                last_as_low = np.logical_and.accumulate(is_as_low, axis=1).sum(axis=1)
                rows = np.arange(len(which))
                lows[column][which] = tried[column][rows, last_as_low]
                highs[column][which] = tried[column][rows, last_as_low + 1]
        return {
            column: [
                cut if is_crossed else math.nan
                for cut, is_crossed in zip(
                    self.scales[column].values(keys).tolist(), has_cut[column], strict=True
                )
            ]
            for column, keys in lows.items()
        }

    def _go_left(
        self, thresholds: Mapping[int, Array], keys: Mapping[int, Array]
    ) -> dict[int, Array]:
        """Returns, for each threshold, whether its input is at or below it at the matching key."""
        return {
            column: numbers <= thresholds[column] for column, numbers in self.numbers(keys).items()
        }


def _unfinished_searches(
    has_cut: Mapping[int, Array], lows: Mapping[int, Array], highs: Mapping[int, Array]
) -> dict[int, Array]:
    """Returns, by input, the positions of the searches whose two keys are not yet neighbours."""
    is_open = {column: has_cut[column] & (lows[column] + 1 < highs[column]) for column in has_cut}
    return {column: np.flatnonzero(flags) for column, flags in is_open.items() if flags.any()}


def _between(lows: Array, highs: Array, halvings: int) -> Array:
    """Returns, for each pair of keys, a row from one to the other in `2**halvings` steps."""
    keys = np.column_stack([lows, highs])
    for _ in range(halvings):
        middles = floats.middle(keys[:, :-1], keys[:, 1:])
        keys = np.insert(keys, np.arange(1, keys.shape[1]), middles, axis=1)
    return keys


class _KeyScale:
    """Numbers a feature's possible values in order, with keys from `least` to `greatest`."""

    def __init__(self, feature: Feature) -> None:
        dtype, self._is_integer = number_type(feature.dtype), feature.is_integer
        farthest = min(float(np.finfo(dtype).max), FARTHEST) if dtype.kind == "f" else FARTHEST
        end = int(np.float64(farthest).view(np.int64))
        least, greatest = whole_range(dtype) if self._is_integer else (-end, end)
        self.least, self.greatest = max(least, -_LARGEST_KEY), min(greatest, _LARGEST_KEY)

    def keys(self, values: Array) -> Array:
        """Returns the key of each value, clipped so that the next key exists too."""
        values = np.nan_to_num(np.asarray(values, dtype=float))
        if self._is_integer:
            keys = np.floor(values.clip(-(2.0**62), 2.0**62)).astype(np.int64)
        else:
            keys = floats.keys_of(values)
        return np.asarray(keys.clip(self.least, self.greatest - 1))

    def values(self, keys: Array) -> Array:
        """Returns the value that each key stands for."""
        return keys if self._is_integer else floats.numbers_of(keys)
