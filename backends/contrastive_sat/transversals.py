"""Minimal hitting sets of bit masks, by Murakami and Uno's MMCS.

A branch picks an unhit edge and tries each of its members. It is cut as soon as some chosen
member is no longer the only one to hit any edge.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from contrastive_sat.literals import Mask, bits


class TooManyError(Exception):
    """The listing was given up."""


class Hypergraph:
    def __init__(self, edges: Iterable[Mask]) -> None:
        self.edges: list[Mask] = []
        """The minimal edges, small ones first."""
        remaining = sorted(set(edges), key=int.bit_count)
        while remaining:
            self.edges.append(smallest := remaining[0])
            remaining = [edge for edge in remaining if edge & smallest != smallest]
        self.hits: dict[Mask, int] = defaultdict(int)
        for index, edge in enumerate(self.edges):
            for member in bits(edge):
                self.hits[member] |= 1 << index

    def transversals(
        self, width: int, weaker: Mapping[Mask, Mask], max_steps: float
    ) -> Iterator[Mask]:
        """Those of at most `width` members, in which no member could be its `weaker` one."""
        edges, hits = self.edges, self.hits
        pending: list[tuple[Mask, Mask, int, list[int]]] = [(0, -1, (1 << len(edges)) - 1, [])]
        while pending:
            chosen, candidates, unhit, critical = pending.pop()
            if not unhit:
                yield chosen
                continue
            if (max_steps := max_steps - 1) < 0:
                raise TooManyError
            if len(critical) >= width:
                continue
            branches = edges[(unhit & -unhit).bit_length() - 1] & candidates
            for member in bits(branches):
                candidates &= ~member
                missed = ~hits[member]
                still = [own & missed for own in critical]
                still.append(unhit & ~missed & ~hits.get(weaker.get(member, 0), 0))
                if all(still):
                    pending.append((chosen | member, candidates, unhit & missed, still))

    def greedy(self, weaker: Mapping[Mask, Mask]) -> Mask | None:
        """One small minimal hitting set, or None if there is none."""
        if self.edges and not self.edges[0]:
            return None
        chosen, unhit = 0, (1 << len(self.edges)) - 1
        while unhit:
            member = max(self.hits, key=lambda each: (self.hits[each] & unhit).bit_count())
            chosen, unhit = chosen | member, unhit & ~self.hits[member]
        for member in bits(chosen):
            if self._is_hit_by(chosen & ~member):
                chosen &= ~member
                continue
            while member in weaker and self._is_hit_by(chosen & ~member | weaker[member]):
                chosen, member = chosen & ~member | weaker[member], weaker[member]
        return chosen

    def _is_hit_by(self, members: Mask) -> bool:
        return all(edge & members for edge in self.edges)
