"""Lists the sets of items that hit every known conflict, while the caller adds more conflicts.

An *item* is a literal that an explanation may have, and a *conflict* is a set of items of which
every explanation needs one. This is the Python side of `kernels/cover.py`, which explains the
search, its two groups of items, its two stages, and the items' extras.
"""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from contrastive_trees.arrays import Array
from contrastive_trees.search.kernels.cover import BITS, COVER_NODE, COVER_STATE, CoverStack, cover
from contrastive_trees.search.kernels.records import DONE, FULL, PAUSED, SLICE, UNLIMITED

Items = int
"""A set of items, as a bit mask."""


class Candidate(NamedTuple):
    """A set that hits the known conflicts of its stage.

    The caller must answer it with `Covering.add`, `next_stage` or `move_on`.
    """

    chosen: Items
    """The items of the set."""
    banned: Items
    """Items that no later candidate of this branch adds, so a conflict may as well have them."""
    stage: int
    """0 while the first side of an explanation is checked, and 1 for the second."""


class Covering:
    """The conflicts that are known so far, and a search for the sets that hit them all."""

    def __init__(
        self, groups: tuple[Items, Items], extras: Sequence[int], partners: Sequence[int] = ()
    ) -> None:
        """The first stage's conflicts lie in the first group. `extras` lists every item."""
        item_count = len(extras)
        self._later_bit = 1 << item_count
        self._words = words = item_count // BITS + 1
        self._unused = ((2 << item_count) - 1) & ~(groups[0] | groups[1])
        depths = item_count + 2
        self._stack = CoverStack(
            conflicts=np.zeros((256, words), np.int64),
            pool=np.zeros((256, words), np.int64),
            live=np.zeros((256, words + 1), np.int64),
            chosen=np.zeros((depths, words), np.int64),
            banned=np.zeros((depths, words), np.int64),
            nodes=np.zeros(depths, COVER_NODE),
            state=np.zeros(1, COVER_STATE),
            groups=np.array(list(map(self._words_of, (*groups, self._later_bit))), np.int64),
            extras=np.array(extras, np.int64),
            partners=np.array(partners or [-1] * item_count, np.int64),
            scores=np.zeros(item_count, np.int64),
            packed=np.zeros(words, np.int64),
        )
        self._state = self._stack.state[0]

    def add(self, conflict: Items, stage: int = 0) -> None:
        """Adds a conflict, which all later candidates of that stage will hit."""
        count = self._state["count"]
        if count + 1 == len(self._stack.conflicts):
            self._enlarge("conflicts", "live")
        marked = conflict | self._later_bit if stage else conflict
        self._stack.conflicts[count] = self._words_of(marked)
        self._state["count"] += 1

    def conflicts(self) -> list[Items]:
        """Returns the conflicts that have been added."""
        return list(map(_items_of, self._stack.conflicts[: self._state["count"]]))

    def candidates(
        self, size: int, least: tuple[int, int] = (0, 0), most_extra: int = UNLIMITED
    ) -> Iterator[Candidate | None]:
        """Yields the candidates of up to `size` items, with at `least` so many of each group.

        It also yields None after each slice of work.
        """
        stack = self._stack
        stack.nodes[0] = 0
        stack.banned[0] = self._words_of(self._unused)
        stack.state[0] = (0, self._state["count"], size, most_extra, *least)
        while (reason := cover(self._stack, SLICE)) != DONE:
            if reason == FULL:
                self._enlarge("pool")
            elif reason == PAUSED:
                yield None
            else:
                depth = self._state["depth"]
                chosen, banned = _items_of(stack.chosen[depth]), _items_of(stack.banned[depth])
                yield Candidate(chosen, banned, int(stack.nodes[depth]["stage"]))

    def next_stage(self) -> None:
        """Notes that the latest candidate hits every conflict of the first stage, known or not."""
        self._stack.nodes[self._state["depth"]]["stage"] = 1

    def move_on(self, most_extra: int = UNLIMITED) -> None:
        """Notes that the latest candidate is a solution, and caps the extras of later ones."""
        self._state["depth"] -= 1
        self._state["most_extra"] = most_extra

    def _enlarge(self, *names: str) -> None:
        """Doubles these arrays of the stack."""
        doubled = {name: np.concatenate([getattr(self._stack, name)] * 2) for name in names}
        self._stack = self._stack._replace(**doubled)

    def _words_of(self, items: Items) -> list[int]:
        """Returns a set of items as the words that the kernel takes."""
        return [(items >> (BITS * word)) & ((1 << BITS) - 1) for word in range(self._words)]


def _items_of(words: Array) -> Items:
    """Returns the set of items in the kernel's words."""
    return sum(word << (BITS * position) for position, word in enumerate(words.tolist()))
