"""Runs a pipeline with custom steps on all values of the data, to find what probing has missed.

A *custom* step may run the user's own code. An *input* is a column that the trees test, after all
steps. It *turns* where it stops rising and falls, or the reverse. *Probing* finds turns by running
a step around the numbers that it stores (`pipeline/custom_steps.py`). *Breaks* are the known turns,
and *gaps* the numbers that a step refuses (see `probing.py`).

Probing misses a *window*: a range that the step singles out by arithmetic, as `code // 100 == 58`
does. So the survey looks at what the trees get for each value of the data, and for whole numbers
around them. If that turns between two known breaks, probing is no guide to the values that were not
run. The column then becomes a *look-up table*: it may take only listed values, each of which is
run. A column that has too many values gets a break at each turn instead. If it keeps turning, so
that no list of breaks is complete, the model is refused.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.features.feature import Feature
from contrastive_trees.features.profile import feature_of, numbers_in
from contrastive_trees.features.schema import Schema
from contrastive_trees.pipeline.lineage import turning_cause
from contrastive_trees.pipeline.probes import MOST_WHOLE_NUMBERS, whole_numbers_between
from contrastive_trees.readers.family import untranslatable
from contrastive_trees.translation.probing import Prober
from contrastive_trees.translation.slopes import sloped
from contrastive_trees.values import number_type, whole_range

_MOST_LISTED = 10_000
"""The most whole numbers in a range that becomes a look-up table."""
_FEW_VALUES = 1_000
"""The most distinct values of any other column that becomes one."""
_MOST_TURNS = 64
"""A step that turns more often than this, where probing saw nothing, is irregular."""
_GRID_POINTS = 5_000
"""How many evenly spaced values are run below the data's range, within it, and above it."""
_LEAST_REACH = 1_000
"""How far beyond the data's range a step is run, at the least, to see whether it keeps turning."""
_ROWS_A_CALL = 50_000
"""At most so many rows are run through the pipeline at once."""


class _Sweep(NamedTuple):
    """The values of one feature in rising order, with what the trees tell apart among them."""

    values: Array
    ranks: dict[int, Array]
    """For each input, the count of thresholds below it, or its value where each one matters."""
    missing: dict[int, Array]
    """For each input, whether the trees take it for missing at each value."""


class Survey:
    """Surveys one model on construction, and raises InputError if it cannot be translated.

    The further breaks are in `turns`. The look-up tables are written to `Model.lookups`.
    """

    def __init__(self, schema: Schema, thresholds: Mapping[int, Array]) -> None:
        """`schema` has the model and its data, and `thresholds` those of the trees, by input."""
        self._schema, self._model, self._thresholds = schema, schema.model, thresholds
        self.turns: dict[int, list[float]] = {}
        """For each of the user's columns, the last value before each turn that probing missed."""
        model = self._model
        if not (model.lineage.irregular or (model.lineage.custom and schema.size)):
            return
        # The features are those of these columns, in this order.
        self._columns = [
            column for column in range(model.column_count) if column not in model.dropped
        ]
        self._features = [self._as_in_data(column) for column in self._columns]
        self._sloped = set(sloped(model))
        for index, column in enumerate(self._columns):
            irregularity = model.lineage.irregular.get(column)
            if irregularity is None or self._features[index].categories is not None:
                continue
            if self._can_list(column) or not (irregularity.has_edges and schema.size):
                self._list_values(index, irregularity.cause)
        if model.lineage.custom and schema.size:
            for index in self._irregular_features():
                self._list_values(index, turning_cause(model.lineage.custom[self._columns[index]]))
        self._add_whole_numbers()

    def _as_in_data(self, column: int) -> Feature:
        """Returns a column's feature in the data's dtype, since steps may treat integers apart."""
        feature = feature_of(self._schema, column)
        dtype = self._schema.layout.dtypes[column]
        if feature.categories is None and number_type(dtype).kind in "iu":
            return replace(feature, is_integer=True, dtype=dtype)
        return feature

    def _can_list(self, column: int) -> bool:
        """Whether a column is declared categorical, has a short range, or has few values."""
        numbers = numbers_in(self._schema, column)
        is_declared = column in self._schema.categories.declared
        has_short_range = whole_numbers_between(numbers, _MOST_LISTED) is not None
        # Measurements hardly repeat, so a list of them would leave out nearly every value.
        has_few = len(numbers) <= min(_FEW_VALUES, self._schema.size / 2)
        return len(numbers) > 0 and (is_declared or has_short_range or has_few)

    def _list_values(self, index: int, cause: str) -> None:
        """Makes a feature a look-up table of the data's values, or refuses the model."""
        column, name = self._columns[index], self._features[index].name
        numbers = numbers_in(self._schema, column)
        if not len(numbers):
            raise untranslatable(f"column {name!r}", f"{cause}; give data that shows its values")
        if not self._can_list(column):
            raise untranslatable(
                f"column {name!r}",
                f"{cause}, and the column has too many values to list; if only those of the data "
                "can occur, declare it with `categorical` or --categorical",
            )
        self._model.lookups[column] = tuple(numbers.tolist())
        self._features[index] = feature_of(self._schema, column)

    def _add_whole_numbers(self) -> None:
        """Fills the holes in each table of whole numbers, unless they are categories or refused."""
        model = self._model
        encoded = {
            column for column, reason in model.lineage.irregular.items() if reason.is_encoded
        }
        codes = encoded | self._schema.categories.declared
        prober = None
        for column in model.lookups.keys() - codes:
            numbers = whole_numbers_between(np.array(model.lookups[column]), _MOST_LISTED)
            if numbers is None or len(numbers) == len(model.lookups[column]):
                continue
            prober = prober or Prober(self._schema, self._features)
            if prober.predicts({self._columns.index(column): numbers}):
                model.lookups[column] = tuple(numbers.tolist())

    def _irregular_features(self) -> list[int]:
        """Returns the features that need a look-up table, and notes the turns of the others."""
        surveyed = [
            index
            for index, feature in enumerate(self._features)
            if feature.categories is None
            and feature.columns[0] in self._model.lineage.custom
            and feature.columns[0] in self._model.sources
        ]
        if not surveyed:
            return []
        prober = Prober(self._schema, self._features)
        numbers = {index: numbers_in(self._schema, self._columns[index]) for index in surveyed}
        irregular = [index for index in surveyed if _has_row_in_gap(prober, index, numbers[index])]
        values = {
            index: _values_to_try(prober, index, numbers[index])
            for index in surveyed
            if index not in irregular and len(numbers[index])
        }
        sweeps = self._sweeps(prober, values, numbers)
        for index in values:
            column = self._columns[index]
            turns = self._turns_in(prober, index, sweeps[index]) if index in sweeps else None
            if turns is None or self._needs_list(column, turns, numbers[index]):
                irregular.append(index)
            elif len(turns):
                self.turns[column] = turns.tolist()
        return irregular

    def _needs_list(self, column: int, turns: Array, numbers: Array) -> bool:
        """Whether a column turns and can be listed, or keeps turning as a periodic step does."""
        least, greatest, reach = float(numbers[0]), float(numbers[-1]), _reach(numbers)
        distances = np.maximum(least - turns, turns - greatest)
        # A turn between the grid's end and the largest number is an overflow.
        distances = distances[distances < 2 * reach - 1]
        if not len(distances):
            return False
        return len(distances) > _MOST_TURNS or distances.max() > reach or self._can_list(column)

    def _sweeps(
        self, prober: Prober, values: dict[int, Array], numbers: dict[int, Array]
    ) -> dict[int, _Sweep]:
        """Runs all features at once or, if a step raises an error, each alone.

        The last try keeps to the range of the data's `numbers`. A feature that fails gets no sweep.
        """
        with suppress(Exception):  # Anyone's code.
            return self._run(prober, values)
        sweeps: dict[int, _Sweep] = {}
        for index, tried in values.items():
            within = tried[(numbers[index][0] <= tried) & (tried <= numbers[index][-1])]
            for attempt in (tried, within):
                with suppress(Exception):
                    sweeps |= self._run(prober, {index: attempt})
                    break
        return sweeps

    def _run(self, prober: Prober, values: dict[int, Array]) -> dict[int, _Sweep]:
        """Returns the sweeps over these values, which are run a batch of rows at a time."""
        sweeps = {index: _Sweep(numbers, {}, {}) for index, numbers in values.items()}
        inputs = [
            (column, index)
            for column, index in enumerate(prober.feature_of)
            if index in values and (column in self._thresholds or column in self._sloped)
        ]
        for column, index in inputs:
            sweeps[index].ranks[column] = np.zeros(len(values[index]))
            sweeps[index].missing[column] = np.zeros(len(values[index]), bool)
        for start in range(0, max(map(len, values.values()), default=0), _ROWS_A_CALL):
            rows = slice(start, start + _ROWS_A_CALL)
            batch = {
                index: numbers[rows] for index, numbers in values.items() if len(numbers) > start
            }
            seen = prober.inputs_for(batch, bounded=False)
            for column, index in inputs:
                height = len(batch.get(index, ()))
                ranks = seen.numbers(column)[:height]
                if not self._counts_each_value(column):
                    ranks = np.searchsorted(self._thresholds[column], ranks)
                sweeps[index].ranks[column][rows] = ranks
                sweeps[index].missing[column][rows] = seen.missing(column)[:height]
        return sweeps

    def _counts_each_value(self, column: int) -> bool:
        """Whether an input is a category or has a slope, and is not compared with thresholds."""
        family, place = self._model.readers[column]
        return place in family.categorical or column in self._sloped

    def _turns_in(self, prober: Prober, index: int, sweep: _Sweep) -> Array | None:
        """Returns the values after which an input turns, or None if breaks cannot describe it."""
        stretches = np.searchsorted(prober.breaks.get(index, []), sweep.values)
        is_within = np.diff(stretches) == 0
        positions = [np.zeros(0, int)]
        for column, ranks in sweep.ranks.items():
            missing = sweep.missing[column]
            positions.append(np.flatnonzero(is_within & np.diff(missing)))
            if not self._counts_each_value(column):
                positions.append(_reversals(ranks, stretches))
                continue
            moves = is_within & ~missing[1:] & (ranks[1:] != ranks[:-1])
            if self._model.outputs[column].is_stepped and moves.any():
                return None
        return np.asarray(sweep.values[np.unique(np.concatenate(positions))])


def _reversals(ranks: Array, stretches: Array) -> Array:
    """Returns the positions at which ranks stop rising and fall, or the reverse, in one stretch."""
    directions = np.sign(np.diff(ranks))
    moves = np.flatnonzero((directions != 0) & (np.diff(stretches) == 0))
    earlier, later = moves[:-1], moves[1:]
    is_reversal = directions[earlier] != directions[later]
    return np.asarray(later[is_reversal & (stretches[earlier] == stretches[later])])


def _reach(numbers: Array) -> float:
    """Returns how far a window may lie beyond the data and still count as a single one."""
    return max(float(numbers[-1]) - float(numbers[0]), _LEAST_REACH)


def _is_in_gap(feature: Feature, values: Array) -> Array:
    """Returns for each value whether it lies in one of the feature's gaps."""
    ends = np.ravel(feature.gaps)
    return np.asarray(np.searchsorted(ends, values) % 2 == 1)


def _has_row_in_gap(prober: Prober, index: int, numbers: Array) -> bool:
    """Whether the model predicts from values of the data that probing took to be refused."""
    outside = numbers[_is_in_gap(prober.features[index], numbers)]
    return len(outside) > 0 and prober.predicts({index: outside})


def _values_to_try(prober: Prober, index: int, numbers: Array) -> Array:
    """Returns the data's numbers, integers between them, a grid around them, and all breaks."""
    feature = prober.features[index]
    least, greatest, reach = float(numbers[0]), float(numbers[-1]), _reach(numbers)
    grid = np.concatenate(
        [
            np.linspace(least - 2 * reach, least, _GRID_POINTS),
            np.linspace(least, greatest, _GRID_POINTS),
            np.linspace(greatest, greatest + 2 * reach, _GRID_POINTS),
        ]
    )
    if feature.is_integer:
        lowest, highest = whole_range(feature.dtype)
        grid = grid.clip(max(lowest, -(2**62)), min(highest, 2**62)).round().astype(np.int64)
    else:
        grid = np.concatenate([grid, grid.round()])
    whole = whole_numbers_between(numbers, MOST_WHOLE_NUMBERS)
    within = numbers if whole is None else whole
    values = np.unique(np.concatenate([within, grid, prober.stretch_ends(index)]))
    return np.asarray(values[~_is_in_gap(feature, values)])
