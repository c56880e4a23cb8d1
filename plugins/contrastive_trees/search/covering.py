"""Drives the search for sets of items that hit every conflict. A set is a bit mask."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.search.kernels.cover import BITS, COVER_STATE, MARK, Frames, cover
from contrastive_trees.search.kernels.records import DONE, FULL, PAUSED, SLICE, UNLIMITED

Items = int


class Candidate(NamedTuple):
    """It hits the known conflicts of its stage. The caller adds another, or passes it."""

    chosen: Items
    banned: Items
    """Those that no later candidate of this branch adds, so a conflict may as well have them."""
    stage: int


class Covering:
    """The conflicts that are known so far, and a search for the sets that hit them all."""

    def __init__(
        self, groups: tuple[Items, Items], extras: Sequence[int], partners: Sequence[int] = ()
    ) -> None:
        """The first stage's conflicts lie in the first group. `extras` lists every item."""
        count = len(extras)
        self._later, self._words = 1 << count, count // BITS + 1
        self._unused = (2 << count) - 1 & ~(groups[0] | groups[1])
        words, depths = self._words, count + 2
        self._frames = Frames(
            conflicts=np.zeros((256, words), np.int64),
            pool=np.zeros((256, words), np.int64),
            live=np.zeros((256, words + 1), np.int64),
            chosen=np.zeros((depths, words), np.int64),
            banned=np.zeros((depths, words), np.int64),
            marks=np.zeros(depths, MARK),
            state=np.zeros(1, COVER_STATE),
            groups=np.array([self._split(each) for each in (*groups, self._later)], np.int64),
            extras=np.array(extras, np.int64),
            partners=np.array(partners or [-1] * count, np.int64),
            scores=np.zeros(count, np.int64),
            packed=np.zeros(words, np.int64),
        )
        self._state = self._frames.state[0]

    def add(self, conflict: Items, stage: int = 0) -> None:
        if (count := self._state["count"]) + 1 == len(self._frames.conflicts):
            self._enlarge("conflicts", "live")
        self._frames.conflicts[count] = self._split(conflict | self._later * stage)
        self._state["count"] += 1

    def conflicts(self) -> list[Items]:
        return list(map(self._joined, self._frames.conflicts[: self._state["count"]]))

    def candidates(
        self, size: int, least: tuple[int, int] = (0, 0), most_extra: int = UNLIMITED
    ) -> Iterator[Candidate | None]:
        """Of up to `size` items, with at `least` so many of each group. None now and then."""
        frames = self._frames
        frames.marks[0], frames.banned[0] = 0, self._split(self._unused)
        frames.state[0] = (0, self._state["count"], size, most_extra, *least)
        while (reason := cover(self._frames, SLICE)) != DONE:
            if reason == FULL:
                self._enlarge("pool")
            elif reason == PAUSED:
                yield None
            else:
                depth = self._state["depth"]
                chosen, banned = map(self._joined, (frames.chosen[depth], frames.banned[depth]))
                yield Candidate(chosen, banned, int(frames.marks[depth]["stage"]))

    def next_stage(self) -> None:
        """The latest candidate hits every conflict of the first stage, known or not."""
        self._frames.marks[self._state["depth"]]["stage"] = 1

    def move_on(self, most_extra: int = UNLIMITED) -> None:
        """The latest candidate is a solution."""
        self._state["depth"] -= 1
        self._state["most_extra"] = most_extra

    def _enlarge(self, *names: str) -> None:
        doubled = {name: np.concatenate([getattr(self._frames, name)] * 2) for name in names}
        self._frames = self._frames._replace(**doubled)

    def _split(self, items: Items) -> list[int]:
        return [items >> BITS * word & (1 << BITS) - 1 for word in range(self._words)]

    def _joined(self, words: Array) -> Items:
        return sum(word << BITS * at for at, word in enumerate(words.tolist()))
