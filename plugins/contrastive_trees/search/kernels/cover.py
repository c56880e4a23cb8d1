"""A depth-first search for every hitting set of a given size: items that meet all known conflicts.

A *conflict* is a set of items, of which every solution needs one. A node of the search has chosen
some items and banned others, and lists the conflicts that it has not hit. Disjoint conflicts need
an item each, so a node with more of them than it has items left is pruned. Where no conflict is
left, the search returns the node as a candidate, and its caller may add another conflict.

An explanation with two sides has two *groups* of items, and two *stages*. The conflicts of the
second stage wait until the caller has passed a candidate at the first. An item's *extra* is what it
adds to a second criterion, which is capped. `search/covering.py` drives this search.
"""

from typing import NamedTuple

from contrastive_trees.arrays import Array
from contrastive_trees.compiled import entry, inlined, kernel, lowest_bit
from contrastive_trees.search.kernels.records import DONE, FOUND, FULL, PAUSED, record

BITS = 62
"""The items in each word of a set. They keep clear of the sign."""
COVER_STATE = record("depth count size most_extra least_first least_second")
"""The current node's `depth`, and the `count` of conflicts. Then the limits on a candidate: its
`size`, the sum of its extras, and the fewest items that it needs of each group."""
COVER_NODE = record("begin end seen extra stage")
"""Where a node's conflicts lie in the pool, how many of all conflicts it has `seen`, the sum of
its items' extras, and its `stage`."""
FIRST, SECOND, LATER = range(3)
"""The rows of `CoverStack.groups`: the items of each group, and the bit that marks a conflict of
the second stage."""
_PRUNED, _NARROWED, _ALL_HIT = -3, -2, -1
"""In place of an item: the node has no solution, has banned more items, or hits every conflict."""
_SCORED = 12
"""Conflicts that have this many items more than the smallest have no say in the branching."""


class CoverStack(NamedTuple):
    """The state of a search. A set of items is a row of words."""

    conflicts: Array
    """All conflicts that are known."""
    pool: Array
    """The conflicts of each node on the path, one stretch after another."""
    live: Array
    """Working space: one node's conflicts without its banned items, each followed by its size."""
    chosen: Array
    """For each node on the path, its chosen items."""
    banned: Array
    """For each node on the path, the items that it cannot add. They include the chosen ones."""
    nodes: Array
    """A COVER_NODE for each node on the path."""
    state: Array
    """One COVER_STATE."""
    groups: Array
    """Three sets of items, in the rows FIRST, SECOND and LATER."""
    extras: Array
    """The extra of each item. It is one more if the item's partner is chosen."""
    partners: Array
    """The partner of each item, or −1."""
    scores: Array
    """Working space: a number for each item."""
    packed: Array
    """Working space: the items of some disjoint conflicts."""


@entry
def cover(stack: CoverStack, work: int) -> int:
    """Searches for at most so much work. Returns FOUND at a candidate, or DONE, PAUSED or FULL."""
    state, pool = stack.state[0], stack.pool
    while state.depth >= 0:
        node = stack.nodes[state.depth]
        if work <= 0:
            return PAUSED
        if 2 * (node.end + state.count - node.seen) - node.begin > len(pool):
            return FULL
        for conflict in range(node.seen, state.count):
            hit = 0
            for word in range(pool.shape[1]):
                pool[node.end, word] = stack.conflicts[conflict, word]
                hit |= pool[node.end, word] & stack.chosen[state.depth, word]
            node.end += hit == 0
        node.seen = state.count
        work -= node.end - node.begin + 20
        item = _choose_item(stack, state.depth)
        if item == _ALL_HIT:
            return FOUND
        if item == _PRUNED:
            state.depth -= 1
        elif item != _NARROWED:
            _descend(stack, state.depth, item)
    return DONE


@inlined
def _bit_count(word: int) -> int:
    """Returns how many bits of a word are set, by adding them up in ever wider fields."""
    word -= (word >> 1) & 0x5555555555555555
    word = (word & 0x3333333333333333) + ((word >> 2) & 0x3333333333333333)
    return (((word + (word >> 4)) & 0x0F0F0F0F0F0F0F0F) * 0x0101010101010101) >> 56


@inlined
def _extra(stack: CoverStack, depth: int, item: int) -> int:
    """Returns what choosing the item at this node adds to the second criterion."""
    partner = stack.partners[item]
    is_paired = partner >= 0 and stack.chosen[depth, partner // BITS] >> (partner % BITS) & 1
    return int(stack.extras[item] + (1 if is_paired else 0))


@kernel
def _descend(stack: CoverStack, depth: int, item: int) -> None:
    """Enters the branch with the item. What is left of this node is the branch without it."""
    pool, chosen, banned = stack.pool, stack.chosen, stack.banned
    parent, child = stack.nodes[depth], stack.nodes[depth + 1]
    item_word, item_bit = item // BITS, 1 << (item % BITS)
    banned[depth, item_word] |= item_bit
    for word in range(pool.shape[1]):
        chosen[depth + 1, word], banned[depth + 1, word] = chosen[depth, word], banned[depth, word]
    chosen[depth + 1, item_word] |= item_bit
    end = parent.end
    for conflict in range(parent.begin, parent.end):
        for word in range(pool.shape[1]):
            pool[end, word] = pool[conflict, word]
        end += (pool[conflict, item_word] & item_bit) == 0
    child.begin, child.end = parent.end, end
    child.seen, child.stage = parent.seen, parent.stage
    child.extra = parent.extra + _extra(stack, depth, item)
    stack.state[0].depth += 1


@kernel
def _items_left(stack: CoverStack, depth: int) -> int:
    """Returns how many more items can go to the conflicts of the node's stage, or −1 to prune it.

    It also bans the items that the limits on a candidate rule out.
    """
    state, groups = stack.state[0], stack.groups
    first_lacks, second_lacks = state.least_first, state.least_second
    shared = 0
    for word in range(groups.shape[1]):
        first, second = groups[FIRST, word], groups[SECOND, word]
        first_lacks -= _bit_count(stack.chosen[depth, word] & first)
        second_lacks -= _bit_count(stack.chosen[depth, word] & second)
        shared += _bit_count(first & second & ~stack.banned[depth, word])
    left = state.size - depth
    reserved = max(second_lacks - shared, 0)  # For items of the second group alone.
    spare_extra = state.most_extra - stack.nodes[depth].extra
    # An item of the second group alone always has an extra.
    if max(second_lacks, max(first_lacks, 0) + reserved) > left or reserved > spare_extra:
        return -1
    if spare_extra < 2 or reserved == left:
        for item in range(len(stack.extras)):
            is_first = groups[FIRST, item // BITS] >> (item % BITS) & 1
            if _extra(stack, depth, item) > spare_extra or (is_first and reserved == left):
                stack.banned[depth, item // BITS] |= 1 << (item % BITS)
    return int(left if stack.nodes[depth].stage else left - reserved)


@kernel
def _choose_item(stack: CoverStack, depth: int) -> int:
    """Returns the item to branch on, or else _PRUNED, _ALL_HIT, or _NARROWED if it banned some."""
    left = _items_left(stack, depth)
    if left < 0:
        return _PRUNED
    node, live, words = stack.nodes[depth], stack.live, stack.pool.shape[1]
    count = 0
    smallest, least_size = 0, len(stack.extras) + 1
    for conflict in range(node.begin, node.end):
        size = later_bit = 0
        for word in range(words):
            live[count, word] = stack.pool[conflict, word] & ~stack.banned[depth, word]
            size += _bit_count(live[count, word])
            later_bit |= stack.pool[conflict, word] & stack.groups[LATER, word]
        if size == 0:
            return _PRUNED
        if node.stage or not later_bit:
            if left == 0:
                return _PRUNED
            if size < least_size:
                smallest, least_size = count, size
            live[count, words] = size
            count += 1
    if count == 0:
        return _ALL_HIT
    if left == 1:
        return _item_in_all(live, count)
    item = _most_useful_item(live, count, smallest, stack.scores)
    if least_size == 1:
        return item
    disjoint = _pack_disjoint(live, count, smallest, left, stack.packed)
    if disjoint != left:
        return _PRUNED if disjoint > left else item
    has_banned = False
    for word in range(words):  # Each item that is left must go to one of the packed conflicts.
        in_play = stack.groups[FIRST, word] | (stack.groups[SECOND, word] if node.stage else 0)
        useless = in_play & ~(stack.packed[word] | stack.banned[depth, word])
        stack.banned[depth, word] |= useless
        has_banned |= useless != 0
    return _NARROWED if has_banned else item


@kernel
def _item_in_all(live: Array, count: int) -> int:
    """Returns an item that is in all live conflicts, or _PRUNED if there is none."""
    for word in range(live.shape[1] - 1):
        common, conflict = live[0, word], 1
        while common and conflict < count:
            common &= live[conflict, word]
            conflict += 1
        if common:
            return word * BITS + lowest_bit(common)
    return _PRUNED


@kernel
def _most_useful_item(live: Array, count: int, smallest: int, scores: Array) -> int:
    """Returns the item of the smallest live conflict that is in most other small ones."""
    words = live.shape[1] - 1
    least_size = live[smallest, words]
    for item in range(len(scores)):
        scores[item] = 0
    first, stop = (smallest, smallest + 1) if least_size == 1 else (0, count)
    for conflict in range(first, stop):
        weight = (1 << _SCORED) >> min(live[conflict, words] - least_size, _SCORED + 1)
        for word in range(words):
            bits = live[conflict, word] & live[smallest, word]
            while bits:
                scores[word * BITS + lowest_bit(bits)] += weight
                bits &= bits - 1
    best = 0
    for item in range(len(scores)):
        best = item if scores[item] > scores[best] else best
    return best


@kernel
def _pack_disjoint(live: Array, count: int, smallest: int, left: int, packed: Array) -> int:
    """Picks disjoint conflicts, smallest first, and returns how many, up to one more than `left`.

    Their items go into `packed`. It uses up `live`.
    """
    words, disjoint = len(packed), 0
    for word in range(words):
        packed[word] = 0
    while count and disjoint <= left:
        for word in range(words):
            packed[word] |= live[smallest, word]
        disjoint += 1
        kept, least_size = 0, words * BITS + 1
        for conflict in range(count):
            hit = 0
            for word in range(words):
                hit |= live[conflict, word] & packed[word]
            if not hit:
                for word in range(words + 1):
                    live[kept, word] = live[conflict, word]
                if live[kept, words] < least_size:
                    smallest, least_size = kept, live[kept, words]
                kept += 1
        count = kept
    return disjoint
