"""Every way to hit all known conflicts with a given number of items, depth first.

A node has chosen some items and banned others, and lists the conflicts that it has not hit. It is
bounded by packing disjoint ones. Where none is left, the search asks its caller for another.
Conflicts of the second stage wait until the caller has passed the first.
"""

from typing import NamedTuple

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import entry, inlined, kernel, lowest_bit, plain_int
from contrastive_trees.search.kernels.records import DONE, FOUND, FULL, PAUSED, record

BITS = 62
"""Of each word of a set. They keep clear of the sign."""
COVER_STATE = record("depth count size most_extra least_first least_second")
"""The current node's depth, the number of conflicts, and what a candidate may and must have."""
MARK = record("begin end seen extra stage")
"""Where a node's conflicts lie in the pool, how many of all it has seen, and its items' extras."""
FIRST, SECOND, LATER = range(3)
"""The rows of `Frames.groups`: the items of each group, and the bit that marks the second stage."""
_DEAD, _AGAIN, _OPEN = -3, -2, -1
_SCORED = 12
"""Conflicts that have this many items more than the smallest have no say in the branching."""


class Frames(NamedTuple):
    """The state of a search. A set of items is a row of words."""

    conflicts: Array
    pool: Array
    """The conflicts of each node on the path, one stretch after another."""
    live: Array
    """Room for one node's conflicts without its banned items, each followed by its size."""
    chosen: Array
    banned: Array
    """For each node on the path. It includes the chosen ones."""
    marks: Array
    state: Array
    groups: Array
    extras: Array
    """What each item adds to the second criterion, and one more if its partner is chosen."""
    partners: Array
    scores: Array
    packed: Array


@entry
def cover(frames: Frames, work: int) -> int:
    """Search until a candidate hits all known conflicts, or for so much work."""
    state, marks, pool = frames.state[0], frames.marks, frames.pool
    words = pool.shape[1]
    while state.depth >= 0:
        depth = state.depth
        begin, end = marks[depth].begin, marks[depth].end
        if work <= 0:
            return PAUSED
        if 2 * (end + state.count - marks[depth].seen) - begin > len(pool):
            return FULL
        for at in range(marks[depth].seen, state.count):
            hit = 0
            for word in range(words):
                pool[end, word] = frames.conflicts[at, word]
                hit |= pool[end, word] & frames.chosen[depth, word]
            end += hit == 0
        work -= end - begin + 20
        marks[depth].end, marks[depth].seen = end, state.count
        item = _choose(frames, depth)
        if item == _OPEN:
            return FOUND
        if item == _DEAD:
            state.depth -= 1
        elif item != _AGAIN:
            _descend(frames, depth, item)
    return DONE


@inlined
def _size(word: int) -> int:
    word -= (word >> 1) & 0x5555555555555555
    word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333)
    return (((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101) >> 56


@inlined
def _extra(frames: Frames, depth: int, item: int) -> int:
    partner = frames.partners[item]
    is_paired = partner >= 0 and frames.chosen[depth, partner // BITS] >> partner % BITS & 1
    return int(frames.extras[item] + (1 if is_paired else 0))


@kernel
def _descend(frames: Frames, depth: int, item: int) -> None:
    """Into the branch with the item. What is left of this node is the branch without it."""
    marks, pool, own, bit = frames.marks, frames.pool, item // BITS, 1 << item % BITS
    frames.banned[depth, own] |= bit
    for word in range(pool.shape[1]):
        frames.chosen[depth + 1, word] = frames.chosen[depth, word]
        frames.banned[depth + 1, word] = frames.banned[depth, word]
    frames.chosen[depth + 1, own] |= bit
    end = marks[depth].end
    for at in range(marks[depth].begin, marks[depth].end):
        for word in range(pool.shape[1]):
            pool[end, word] = pool[at, word]
        end += (pool[at, own] & bit) == 0
    marks[depth + 1].begin, marks[depth + 1].end = marks[depth].end, end
    marks[depth + 1].seen, marks[depth + 1].stage = marks[depth].seen, marks[depth].stage
    marks[depth + 1].extra = marks[depth].extra + _extra(frames, depth, item)
    frames.state[0].depth += 1


@kernel
def _room(frames: Frames, depth: int) -> int:
    """How many more items the conflicts of this node's stage can have. Negative if it is dead."""
    state, groups = frames.state[0], frames.groups
    first, second, shared = state.least_first, state.least_second, 0
    for word in range(groups.shape[1]):
        first -= _size(frames.chosen[depth, word] & groups[FIRST, word])
        second -= _size(frames.chosen[depth, word] & groups[SECOND, word])
        shared += _size(groups[FIRST, word] & groups[SECOND, word] & ~frames.banned[depth, word])
    left, reserved = state.size - depth, max(second - shared, 0)
    spare = state.most_extra - frames.marks[depth].extra
    # An item of the second group alone always has an extra.
    if max(second, max(first, 0) + reserved) > left or reserved > spare:
        return -1
    for item in range(len(frames.extras) if spare < 2 or reserved == left else 0):
        is_first = groups[FIRST, item // BITS] >> item % BITS & 1
        if _extra(frames, depth, item) > spare or (is_first and reserved == left):
            frames.banned[depth, item // BITS] |= 1 << item % BITS
    return int(left if frames.marks[depth].stage else left - reserved)


@kernel
def _choose(frames: Frames, depth: int) -> int:
    room = _room(frames, depth)
    if room < 0:
        return _DEAD
    live, words, count, least = frames.live, frames.pool.shape[1], 0, len(frames.extras) + 1
    is_early, smallest = frames.marks[depth].stage == 0, 0
    for at in range(frames.marks[depth].begin, frames.marks[depth].end):
        size = later = 0
        for word in range(words):
            live[count, word] = frames.pool[at, word] & ~frames.banned[depth, word]
            size += _size(live[count, word])
            later |= frames.pool[at, word] & frames.groups[LATER, word]
        if size == 0:
            return _DEAD
        if not (is_early and later):
            if room == 0:
                return _DEAD
            if size < least:
                least, smallest = size, count
            live[count, words], count = size, count + 1
    if count == 0:
        return _OPEN
    if room == 1:
        return _hitting_all(frames, count)
    item = _most_useful(frames, count, smallest)
    if least == 1:
        return item
    packed = _pack(frames, count, smallest, room)
    if packed != room:
        return _DEAD if packed > room else item
    has_banned = False
    for word in range(words):  # Each item that is left must go to one of the packed conflicts.
        spare = ~(frames.packed[word] | frames.banned[depth, word])
        spare &= frames.groups[FIRST, word] | (0 if is_early else frames.groups[SECOND, word])
        frames.banned[depth, word] |= spare
        has_banned |= spare != 0
    return _AGAIN if has_banned else item


@kernel
def _hitting_all(frames: Frames, count: int) -> int:
    for word in range(frames.pool.shape[1]):
        common, at = frames.live[0, word], 1
        while common and at < count:
            common, at = common & frames.live[at, word], at + 1
        if common:
            return plain_int(word * BITS + lowest_bit(common))
    return _DEAD


@kernel
def _most_useful(frames: Frames, count: int, smallest: int) -> int:
    """The item of the smallest conflict that is in most small ones."""
    live, words, scores = frames.live, frames.pool.shape[1], frames.scores
    least = live[smallest, words]
    for item in range(len(scores)):
        scores[item] = 0
    for at in range(smallest if least == 1 else 0, smallest + 1 if least == 1 else count):
        weight = (1 << _SCORED) >> min(live[at, words] - least, _SCORED + 1)
        for word in range(words):
            rest = live[at, word] & live[smallest, word]
            while rest:
                scores[word * BITS + lowest_bit(rest)] += weight
                rest &= rest - 1
    best = 0
    for item in range(len(scores)):
        best = item if scores[item] > scores[best] else best
    return best


@kernel
def _pack(frames: Frames, count: int, smallest: int, room: int) -> int:
    """How many disjoint conflicts there are, smallest first. It uses up `live`."""
    live, words, packed = frames.live, frames.pool.shape[1], 0
    for word in range(words):
        frames.packed[word] = 0
    while count and packed <= room:
        for word in range(words):
            frames.packed[word] |= live[smallest, word]
        packed, kept, least = packed + 1, 0, len(frames.extras) + 1
        for at in range(count):
            hit = 0
            for word in range(words):
                hit |= live[at, word] & frames.packed[word]
            if not hit:
                for word in range(words + 1):
                    live[kept, word] = live[at, word]
                if live[kept, words] < least:
                    least, smallest = live[kept, words], kept
                kept += 1
        count = kept
    return packed
