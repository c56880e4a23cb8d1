"""Splits one numeric input of a probed step into monotone segments.

`custom_steps.py` runs the step on the values that a `Response` asks for, until each jump lies
between two neighbouring floats. The segments, or *levels*, are then read off the results.

An output *turns* where it stops rising and falls, or the reverse. A *marker* is a number that
stands for a missing value.
"""

from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.readers import floats

_MOST_BINS = 4096
"""A step with more jumps than this is taken to change smoothly."""
_MOST_STRAY_TURNS = 16
"""With more turns at numbers that are no fitted constants, a step is not split into levels."""
_FAR = 1e36
"""An output beyond this counts as infinite."""
_NEAR = 1e-6
"""A step that compares in float32 turns this near to the number that it stores."""
_ROUND = np.outer([1, 2, 5], 10.0 ** np.r_[-6:13, 30]).ravel()
_COMMON_NUMBERS = np.r_[_ROUND, -_ROUND, -12:32, 1e299, -1e299]
"""The numbers that are tried on every input: round ones, small integers and huge ones."""
_NUMBER, _NAN, _INFINITY, _MINUS_INFINITY, _REFUSED = range(5)
"""The *states* that an output can be in."""


class Levels(NamedTuple):
    """The segments of an input, within each of which every output is constant or monotone."""

    edges: Array
    """The greatest value of each level but the last."""
    refused: list[int]
    """The levels at which the step raises an error, or nears a pole."""
    undefined: list[int]
    """The levels at which it gives NaN or infinity."""
    stray_turns: int
    """How often it turns at a number that is no fitted constant. Such an edge is only nearby."""


class Response:
    """A step's outputs along one input: the `values` tried so far, in order, with their `outputs`.

    A value that the step refuses is false in `is_taken`, and has NaN for all outputs.
    """

    def __init__(self, constants: Array) -> None:
        """`constants` are the step's fitted numbers for this input."""
        self.constants = np.unique(np.r_[constants, -constants, 0])
        self.values, self.outputs, self.is_taken = np.zeros(0), np.zeros((0, 0)), np.zeros(0, bool)
        self.is_stepped = True
        """Whether the outputs are constant but for jumps, which are few enough to find."""

    def first_values(self) -> Array:
        """Returns values to try first: the constants, those around them, and round numbers."""
        constants = self.constants
        inner = constants[:-1] + np.outer([0.23, 0.5, 0.81], np.diff(constants))
        beside = [np.nextafter(constants, way) for way in (-np.inf, np.inf)]
        return np.unique(np.r_[constants, *beside, inner.ravel(), _COMMON_NUMBERS])

    def add(self, tried: Array, taken: Array, outputs: Array) -> None:
        """Records the values that were `tried`, with the `outputs` for those that were `taken`."""
        is_taken = np.isin(tried, taken)
        new_outputs = np.full((len(tried), outputs.shape[1]), np.nan)
        new_outputs[is_taken] = outputs
        old_outputs = self.outputs.reshape(len(self.values), outputs.shape[1])
        values = np.append(self.values, tried)
        order = np.argsort(values)
        self.values, self.is_taken = values[order], np.append(self.is_taken, is_taken)[order]
        self.outputs = np.concatenate([old_outputs, new_outputs])[order]

    def further_values(self) -> Array:
        """Returns values to try next, within each jump. There are none once all are located."""
        self.is_stepped &= bool(self._moves().sum() <= _MOST_BINS)
        is_open = self._moves() if self.is_stepped else self._changes_state()
        keys = floats.keys_of(self.values)
        low, high = keys[:-1][is_open], keys[1:][is_open]
        middle = floats.middle(low, high)
        inner = np.r_[floats.middle(low, middle), middle, floats.middle(middle, high)]
        return np.setdiff1d(floats.numbers_of(inner), self.values)

    def _states(self) -> Array:
        """Returns for each value and output whether it is a number, NaN, infinite or refused.

        A far-off output is a pole, unless it only grows on towards the end of the numbers.
        """
        is_far = np.abs(self.outputs) > _FAR
        grows = np.logical_and.accumulate(is_far) | np.logical_and.accumulate(is_far[::-1])[::-1]
        is_pole = is_far & ~grows
        states = np.full(self.outputs.shape, _NUMBER)
        states[np.isnan(self.outputs)] = _NAN
        states[is_pole] = _REFUSED
        states[is_pole & np.isposinf(self.outputs)] = _INFINITY
        states[is_pole & np.isneginf(self.outputs)] = _MINUS_INFINITY
        states[~self.is_taken] = _REFUSED
        return states

    def _is_defined(self) -> Array:
        """Returns for each value whether all its outputs are numbers."""
        return np.asarray(self.is_taken & (self._states() == _NUMBER).all(axis=1))

    def _changes_state(self) -> Array:
        """Returns for each two values in a row whether the state of an output differs."""
        return np.asarray(np.diff(self._states(), axis=0).any(axis=1) | np.diff(self.is_taken))

    def _numbers(self) -> Array:
        """Returns the outputs, with 0 for whatever is no number."""
        return np.where(self._states() == _NUMBER, self.outputs, 0)

    def _moves(self) -> Array:
        """Returns for each two values in a row whether their outputs differ."""
        numbers = self._numbers()
        return np.asarray((numbers[1:] != numbers[:-1]).any(axis=1) | self._changes_state())

    def _are_neighbours(self) -> Array:
        """Returns for each two values in a row whether no float lies between them."""
        return np.asarray(np.nextafter(self.values[:-1], np.inf) == self.values[1:])

    def spikes(self) -> Array:
        """Returns the positions of the constants whose outputs differ from both neighbours'."""
        is_jump = self._moves() & self._are_neighbours()
        places = np.flatnonzero(is_jump[:-1] & is_jump[1:]) + 1
        return np.asarray(places[np.isin(self.values[places], self.constants)])

    def is_constant_between(self, spikes: Array) -> bool:
        """Whether all values but the spikes get the same outputs, as unknown categories do."""
        others = np.delete(np.where(self._is_defined()[:, None], self.outputs, -_FAR), spikes, 0)
        return self.is_stepped and bool((others == others[0]).all())

    def is_identity(self) -> Array:
        """Returns for each output whether it is the input itself."""
        return np.asarray((self.outputs == self.values[:, None]).all(axis=0))

    def blanked(self) -> list[float]:
        """Returns the isolated numbers that the step turns into a missing value."""
        spikes, is_defined = self.spikes(), self._is_defined()
        is_blank = self.is_taken & np.isnan(self.outputs).any(axis=1)
        is_alone = is_blank[spikes] & is_defined[spikes - 1] & is_defined[spikes + 1]
        return list(self.values[spikes[is_alone]].tolist())

    def levels(self, markers: list[float]) -> Levels | None:
        """Returns the levels, each marker being one alone, or None if there are too many turns."""
        is_marker = np.isin(self.values, markers)
        is_edge, stray_turns = self._with_turns(
            self._changes_state() | is_marker[1:] | is_marker[:-1]
        )
        if stray_turns > _MOST_STRAY_TURNS:
            return None
        if self.is_stepped:
            is_edge |= self._moves()
        firsts = np.append(0, np.flatnonzero(is_edge) + 1)
        is_refused = ~self.is_taken | (self._states() == _REFUSED).any(axis=1) & ~is_marker
        is_undefined = ~(self._is_defined() | is_refused | is_marker)
        return Levels(
            edges=self.values[:-1][is_edge],
            refused=np.flatnonzero(is_refused[firsts]).tolist(),
            undefined=np.flatnonzero(is_undefined[firsts]).tolist(),
            stray_turns=stray_turns,
        )

    def _with_turns(self, is_edge: Array) -> tuple[Array, int]:
        """Returns these edges with one wherever an output turns, and the number of stray turns."""
        is_edge = is_edge.copy()
        numbers = self._numbers()
        directions = (numbers[1:] > numbers[:-1]).astype(int) - (numbers[1:] < numbers[:-1])
        directions[is_edge] = 0
        if not ((directions > 0).any(axis=0) & (directions < 0).any(axis=0)).any():
            return is_edge, 0
        values = self.values[:-1]
        after = self.constants.searchsorted(values)
        nearest = self.constants.take([after - 1, after], mode="clip")
        may_turn = self._are_neighbours() & np.isclose(nearest, values, _NEAR, 1e-40).any(axis=0)
        latest_turn, stray_turns = -1, 0
        direction = np.zeros_like(directions[0])
        for position in np.flatnonzero(may_turn | is_edge | directions.any(axis=1)).tolist():
            if may_turn[position] or is_edge[position]:
                latest_turn = position
            if is_edge[position] or (direction * directions[position] < 0).any():
                since = directions[latest_turn + 1 : position + 1]
                rises, falls = (since > 0).any(axis=0), (since < 0).any(axis=0)
                if (rises & falls).any():
                    stray_turns += 1
                    latest_turn = position
                    direction = np.zeros_like(direction)
                else:
                    direction = rises.astype(int) - falls
                is_edge[latest_turn] = True
            else:
                direction = np.where(direction == 0, directions[position], direction)
        return is_edge, stray_turns
