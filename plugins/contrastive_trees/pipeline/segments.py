"""The course of a step's outputs along one column of numbers: bins, turns and gaps."""

from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.readers import floats

_MOST_BINS = 4096
_MOST_STRAY_TURNS = 16
_FAR = 1e36
_NEAR = 1e-6
"""A step that compares in float32 turns this near to the number that it keeps."""
_ROUND = np.outer([1, 2, 5], 10.0 ** np.r_[-6:13, 30]).ravel()
_USUAL = np.r_[_ROUND, -_ROUND, -12:32, 1e299, -1e299]
_NUMBER, _NAN, _INFINITY, _MINUS_INFINITY, _REFUSED = range(5)


class Levels(NamedTuple):
    """The stretches of an input within which each output is level, or only rises or falls."""

    edges: Array
    """The greatest value of each level but the last."""
    refused: list[int]
    """The levels at which the step raises an error, or nears a pole."""
    undefined: list[int]
    """The levels at which it gives NaN or infinity."""
    stray_turns: int
    """How often it turns at a number that it does not keep. Such an edge is only near the turn."""


class Course:
    """Some values in order, with their outputs. A value that the step refuses has only NaN."""

    def __init__(self, kept: Array) -> None:
        self.kept = np.unique(np.r_[kept, -kept, 0])
        self.values, self.outputs, self.is_taken = np.zeros(0), np.zeros((0, 0)), np.zeros(0, bool)
        self.is_stepped = True
        """Whether it has few enough jumps to find them all, and is level between them."""

    def first_values(self) -> Array:
        """The kept numbers, their neighbours, some between them, and round ones."""
        kept = self.kept
        inner = kept[:-1] + np.outer([0.23, 0.5, 0.81], np.diff(kept))
        beside = [np.nextafter(kept, way) for way in (-np.inf, np.inf)]
        return np.unique(np.r_[kept, *beside, inner.ravel(), _USUAL])

    def add(self, tried: Array, taken: Array, outputs: Array) -> None:
        made = np.full((len(tried), outputs.shape[1]), np.nan)
        made[is_taken := np.isin(tried, taken)] = outputs
        order = np.argsort(values := np.append(self.values, tried))
        self.values, self.is_taken = values[order], np.append(self.is_taken, is_taken)[order]
        self.outputs = np.concatenate(
            [self.outputs.reshape(len(order) - len(made), made.shape[1]), made]
        )[order]

    def further_values(self) -> Array:
        """Between the values around each jump, until those are neighbours."""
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
        return np.asarray(np.nextafter(self.values[:-1], np.inf) == self.values[1:])

    def spikes(self) -> Array:
        """The places of the kept numbers that get something else than both their neighbours."""
        is_jump = self._moves() & self._are_neighbours()
        places = np.flatnonzero(is_jump[:-1] & is_jump[1:]) + 1
        return np.asarray(places[np.isin(self.values[places], self.kept)])

    def is_level_between(self, spikes: Array) -> bool:
        """Whether all other numbers get the same, as strangers among categories do."""
        others = np.delete(np.where(self._is_defined()[:, None], self.outputs, -_FAR), spikes, 0)
        return self.is_stepped and bool((others == others[0]).all())

    def is_kept(self) -> Array:
        """For each output, whether it is the value itself."""
        return np.asarray((self.outputs == self.values[:, None]).all(axis=0))

    def blanked(self) -> list[float]:
        """The single numbers that it makes a missing value of."""
        spikes, is_defined = self.spikes(), self._is_defined()
        is_blank = self.is_taken & np.isnan(self.outputs).any(axis=1)
        is_alone = is_blank[spikes] & is_defined[spikes - 1] & is_defined[spikes + 1]
        return list(self.values[spikes[is_alone]].tolist())

    def levels(self, markers: list[float]) -> Levels | None:
        """Returns the levels, in which each marker stands alone, or None if they have no end."""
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
        after = self.kept.searchsorted(values)
        nearest = self.kept.take([after - 1, after], mode="clip")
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
