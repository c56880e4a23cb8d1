"""Keeps many models of some clauses, and adapts them to new literals without a SAT solver.

A model in which a literal is true is a *witness* that the literal is possible. A choice rules out
about half of the witnesses, but most need only a few more flips to be models again. So all of them
are repaired at once: each witness is one bit of an integer, and each literal has such an integer.

The repair is greedy, and drops a witness that it cannot mend. That costs a later SAT call, and
never changes an answer. Literals are signed numbers, as in DIMACS.
"""

from collections import deque
from collections.abc import Iterable, Sequence
from collections.abc import Set as AbstractSet
from functools import cached_property

from contrastive.rules.decisions import Clauses

_FEWEST_TO_PRUNE = 256
"""Spare witnesses stand in for those that a repair drops, so this many are always kept."""


class Witnesses:
    """A set of models of the clauses. A *mask* is an integer with a bit for some of them.

    Without `may_repair`, a witness that needs a flip is dropped. That is for clauses that do not
    say all, as where the atoms compare sums.
    """

    def __init__(self, clauses: Clauses, variable_count: int, may_repair: bool = True) -> None:
        self._clauses = clauses
        self._may_repair = may_repair
        self._false_in = [0] * (2 * variable_count + 1)
        """For each literal, the mask in which it is false. Negative ones index from the end."""
        self._valid = 0
        """The mask of the bits that hold a model. All other bits are free, and mean nothing."""
        self._prune_above = _FEWEST_TO_PRUNE

    @cached_property
    def _clauses_with(self) -> list[Clauses]:
        """For each literal, the clauses that have it."""
        occurrences: list[Clauses] = [[] for _ in self._false_in]
        for clause in self._clauses:
            for literal in clause:
                occurrences[literal].append(clause)
        return occurrences

    def lacking(self, literals: Iterable[int]) -> list[int]:
        """Returns those of the literals that are true in no witness."""
        false_in, valid = self._false_in, self._valid
        return [literal for literal in literals if not false_in[-literal] & valid]

    def add(self, model: Sequence[int], wanted: Sequence[int], fixed: AbstractSet[int]) -> None:
        """Adds a model and, for each `wanted` literal, tries to add a nearby model that has it.

        The `fixed` literals are true in the model, and stay so.
        """
        bits = [self._take_free_bit() for _ in range(len(wanted) + 1)]
        copies = sum(bits)
        others = self._valid ^ copies
        false_in = self._false_in
        for literal in model:
            false_in[literal] &= others
            false_in[-literal] |= copies
        self._repair(dict(zip(wanted, bits[1:], strict=True)), fixed)

    def impose(self, literals: Iterable[int], fixed: AbstractSet[int]) -> None:
        """Makes some of the `fixed` literals true in all witnesses, which must have the others."""
        self._repair(dict.fromkeys(literals, self._valid), fixed)

    def prune(self, literals: Iterable[int]) -> None:
        """Drops witnesses that none of the literals needs, once their number has doubled."""
        if self._valid.bit_count() <= self._prune_above:
            return
        needed = 0
        for literal in literals:
            true_in = self._false_in[-literal] & self._valid
            if not true_in & needed:
                needed |= true_in & -true_in  # Its lowest bit.
        self._valid = needed
        self._prune_above = max(2 * needed.bit_count(), _FEWEST_TO_PRUNE)

    def _take_free_bit(self) -> int:
        """Returns the lowest bit that holds no model, and marks it as valid."""
        bit = ~self._valid & (self._valid + 1)
        self._valid |= bit
        return bit

    def _repair(self, wanted: dict[int, int], fixed: AbstractSet[int]) -> None:
        """Makes each literal true in its mask, and then mends the clauses that this breaks.

        A broken clause gets its first literal that may still flip. No variable flips twice in one
        witness, so the repair ends. A witness is dropped if one of its clauses has no such literal.
        """
        false_in = self._false_in
        if not self._may_repair:
            for literal, mask in wanted.items():
                self._valid &= ~(mask & false_in[literal])
            return
        flipped: dict[int, int] = {}
        """For each literal, the mask in which this repair has made it false."""
        unvisited: dict[int, int] = {}
        """The part of `flipped` for which the literal's clauses have yet to be looked at."""
        queue: deque[int] = deque()

        def make_true(literal: int, mask: int) -> None:
            false_in[literal] ^= mask
            false_in[-literal] |= mask
            flipped[-literal] = flipped.get(-literal, 0) | mask
            if -literal not in unvisited:
                queue.append(-literal)
            unvisited[-literal] = unvisited.get(-literal, 0) | mask

        def mend(clause: list[int], broken: int) -> None:
            for literal in clause:
                flippable = 0 if -literal in fixed else broken & ~flipped.get(literal, 0)
                if flippable:
                    make_true(literal, flippable)
                    broken ^= flippable
            self._valid &= ~broken

        for literal, mask in wanted.items():
            if mask & false_in[literal]:
                make_true(literal, mask & false_in[literal])
        while queue:
            falsified = queue.popleft()
            suspects = unvisited.pop(falsified) & self._valid
            for clause in self._clauses_with[falsified]:
                broken = suspects
                for literal in clause:
                    broken &= false_in[literal]
                    if not broken:
                        break
                else:
                    mend(clause, broken)
