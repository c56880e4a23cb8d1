"""The course of a step's outputs along one column of numbers: bins, turns and gaps."""

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.pipeline.trials import UnfitError
from contrastive_trees.readers import floats

_MOST_BINS = 4096
_FAR = 1e36
_NEAR = 1e-6
"""A step that compares in float32 turns this near to the number that it keeps."""
_ROUND = np.outer([1, 2, 5], 10.0 ** np.r_[-6:13, 30]).ravel()
_USUAL = np.r_[_ROUND, -_ROUND, -12:32, 1e299, -1e299]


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
        is_open = self._moves() if self.is_stepped else np.diff(self._is_defined())
        keys = floats.keys_of(self.values)
        low, high = keys[:-1][is_open], keys[1:][is_open]
        middle = floats.middle(low, high)
        inner = np.r_[floats.middle(low, middle), middle, floats.middle(middle, high)]
        return np.setdiff1d(floats.numbers_of(inner), self.values)

    def _is_defined(self) -> Array:
        """A far-off output is a pole, unless it only grows on towards the end of the numbers."""
        is_far = np.abs(self.outputs) > _FAR
        grows = np.logical_and.accumulate(is_far) | np.logical_and.accumulate(is_far[::-1])[::-1]
        return np.asarray(self.is_taken & ~(np.isnan(self.outputs) | is_far & ~grows).any(axis=1))

    def _moves(self) -> Array:
        """For each two values in a row, whether their outputs differ."""
        own = np.where(self._is_defined()[:, None], self.outputs, -_FAR)
        return np.asarray((own[1:] != own[:-1]).any(axis=1))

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

    def levels(self, markers: list[float]) -> tuple[Array, list[int]]:
        """The edges between which it is level, or only rises or falls; and the refused levels."""
        is_marker, is_defined = np.isin(self.values, markers), self._is_defined()
        is_edge = np.diff(is_defined) | is_marker[1:] | is_marker[:-1]
        is_edge = self._with_turns(is_edge) | (self._moves() & self.is_stepped)
        firsts = np.append(0, np.flatnonzero(is_edge) + 1)
        is_refused = ~(is_defined | is_marker & self.is_taken)[firsts]
        return self.values[:-1][is_edge], np.flatnonzero(is_refused).tolist()

    def _with_turns(self, is_edge: Array) -> Array:
        """It may turn only at a number that it keeps, since a turn elsewhere may be one of many."""
        is_edge, values, is_defined = is_edge.copy(), self.values[:-1], self._is_defined()
        own = np.where(is_defined[:, None], self.outputs, 0)
        ways = (own[1:] > own[:-1]).astype(int) - (own[1:] < own[:-1])
        ways[is_edge] = 0
        if not ((ways > 0).any(axis=0) & (ways < 0).any(axis=0)).any():
            return is_edge
        after = self.kept.searchsorted(values)
        nearest = self.kept.take([after - 1, after], mode="clip")
        is_free = self._are_neighbours() & np.isclose(nearest, values, _NEAR, 1e-40).any(axis=0)
        latest, way = -1, ways[0] * 0
        for at in np.flatnonzero(is_free | is_edge | ways.any(axis=1)).tolist():
            latest = at if is_free[at] or is_edge[at] else latest
            if is_edge[at] or (way * ways[at] < 0).any():
                since = ways[latest + 1 : at + 1]
                rises, falls = (since > 0).any(axis=0), (since < 0).any(axis=0)
                if (rises & falls).any():
                    raise UnfitError("rises and falls at numbers that it does not keep")
                is_edge[latest], way = True, rises.astype(int) - falls
            else:
                way = np.where(way == 0, ways[at], way)
        return is_edge
