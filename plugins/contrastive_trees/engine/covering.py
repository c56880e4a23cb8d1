"""Drives the search for sets of items that hit every conflict. A set is a bit mask."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from contrastive_trees.engine.arrays import UNLIMITED
from contrastive_trees.engine.kernels import cover as kernel
from contrastive_trees.engine.kernels.cover import BITS, COUNT, DEPTH, STAGE, Frames
from contrastive_trees.models.family import Array

Items = int
_SLICE = 1_000_000


class Candidate(NamedTuple):
    """It hits the known conflicts of its stage. The caller adds another, or passes it."""

    chosen: Items
    banned: Items
    """Those that no later candidate of this branch adds, so a conflict may as well have them."""
    stage: int


class Covering:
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
            marks=np.zeros((depths, 5), np.int64),
            state=np.zeros(6, np.int64),
            groups=np.array([self._split(each) for each in (*groups, self._later)], np.int64),
            extras=np.array(extras, np.int64),
            partners=np.array(partners or [-1] * count, np.int64),
            scores=np.zeros(count, np.int64),
            packed=np.zeros(words, np.int64),
        )

    def add(self, conflict: Items, stage: int = 0) -> None:
        count = self._frames.state[COUNT]
        if count + 1 == len(self._frames.conflicts):
            self._enlarge("conflicts", "live")
        self._frames.conflicts[count] = self._split(conflict | self._later * stage)
        self._frames.state[COUNT] += 1

    def conflicts(self) -> list[Items]:
        return list(map(self._joined, self._frames.conflicts[: self._frames.state[COUNT]]))

    def candidates(
        self, size: int, least: tuple[int, int] = (0, 0), most_extra: int = UNLIMITED
    ) -> Iterator[Candidate | None]:
        """Of up to `size` items, with at `least` so many of each group. None now and then."""
        frames = self._frames
        frames.marks[0], frames.banned[0] = 0, self._split(self._unused)
        frames.state[DEPTH], frames.state[kernel.SIZE :] = 0, (size, most_extra, *least)
        while (reason := kernel.cover(self._frames, _SLICE)) != kernel.DONE:
            if reason == kernel.FULL:
                self._enlarge("pool")
            elif reason == kernel.PAUSED:
                yield None
            else:
                depth = frames.state[DEPTH]
                chosen, banned = (
                    self._joined(frames.chosen[depth]),
                    self._joined(frames.banned[depth]),
                )
                yield Candidate(chosen, banned, int(frames.marks[depth, STAGE]))

    def next_stage(self) -> None:
        """The latest candidate hits every conflict of the first stage, known or not."""
        self._frames.marks[self._frames.state[DEPTH], STAGE] = 1

    def move_on(self, most_extra: int = UNLIMITED) -> None:
        """The latest candidate is a solution."""
        self._frames.state[DEPTH] -= 1
        self._frames.state[kernel.MOST_EXTRA] = most_extra

    def _enlarge(self, *names: str) -> None:
        doubled = {name: np.concatenate([getattr(self._frames, name)] * 2) for name in names}
        self._frames = self._frames._replace(**doubled)

    def _split(self, items: Items) -> list[int]:
        return [items >> BITS * word & (1 << BITS) - 1 for word in range(self._words)]

    def _joined(self, words: Array) -> Items:
        return sum(word << BITS * at for at, word in enumerate(words.tolist()))
