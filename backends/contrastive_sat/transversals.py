"""Minimal hitting sets (transversals) of bit masks, by Murakami and Uno's MMCS.

A branch picks an unhit edge and tries each of its members. It is cut as soon as some chosen member
has no *critical* edge left, one that it alone hits, since no superset is then minimal.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping

from contrastive_sat.literals import Mask, bits


class TooManyError(Exception):
    """Raised when a listing is given up as too long, so that the caller can try another way."""


class Hypergraph:
    """A family of sets, the edges, each a bit mask."""

    def __init__(self, edges: Iterable[Mask]) -> None:
        self.edges: list[Mask] = []
        """The minimal edges, small ones first."""
        remaining = sorted(set(edges), key=int.bit_count)
        while remaining:
            smallest = remaining[0]
            self.edges.append(smallest)
            remaining = [edge for edge in remaining if edge & smallest != smallest]
        self.hits: dict[Mask, int] = defaultdict(int)
        """For each member, a bit mask of the edges that it hits."""
        for index, edge in enumerate(self.edges):
            for member in bits(edge):
                self.hits[member] |= 1 << index

    def transversals(
        self, width: int, weaker: Mapping[Mask, Mask], max_steps: float
    ) -> Iterator[Mask]:
        """Yields the minimal hitting sets of at most `width` members.

        One is skipped if a member could give way to its `weaker` one. Raises TooManyError after
        `max_steps` branchings.
        """
        edges, hits = self.edges, self.hits
        # Each branch: its members, those that it may add, its unhit edges, and the critical edges
        # of each member. Sets of edges are bit masks too.
        pending: list[tuple[Mask, Mask, int, list[int]]] = [(0, -1, (1 << len(edges)) - 1, [])]
        while pending:
            chosen, candidates, unhit, critical = pending.pop()
            if not unhit:
                yield chosen
                continue
            max_steps -= 1
            if max_steps < 0:
                raise TooManyError
            if len(critical) >= width:
                continue
            branches = edges[(unhit & -unhit).bit_length() - 1] & candidates
            for member in bits(branches):
                candidates &= ~member
                missed = ~hits[member]
                still_critical = [edge_set & missed for edge_set in critical]
                still_critical.append(unhit & ~missed & ~hits.get(weaker.get(member, 0), 0))
                if all(still_critical):
                    pending.append((chosen | member, candidates, unhit & missed, still_critical))

    def greedy(self, weaker: Mapping[Mask, Mask]) -> Mask | None:
        """Returns one small minimal hitting set, or None if there is none.

        Where it can, it replaces a member by the one that `weaker` maps it to.
        """
        if self.edges and not self.edges[0]:
            return None
        chosen = 0
        unhit = (1 << len(self.edges)) - 1
        while unhit:
            member = max(
                self.hits, key=lambda candidate: (self.hits[candidate] & unhit).bit_count()
            )
            chosen |= member
            unhit &= ~self.hits[member]
        for member in bits(chosen):
            if self._is_hit_by(chosen & ~member):
                chosen &= ~member
                continue
            while member in weaker and self._is_hit_by(chosen & ~member | weaker[member]):
                chosen, member = chosen & ~member | weaker[member], weaker[member]
        return chosen

    def _is_hit_by(self, members: Mask) -> bool:
        return all(edge & members for edge in self.edges)
