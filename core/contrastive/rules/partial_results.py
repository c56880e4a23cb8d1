"""Writes as formulas what the matching rows of a table come to together, for all cases.

The rows are taken in *groups*, of which at most one row matches, such as the bands of one score.
After each group, equal partial results are joined. So a sum of whole points takes about the number
of rows times the number of totals, and not one formula for each set of rows.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

from contrastive.errors import InputError
from contrastive.logic.formula import FALSE, TRUE, Formula, any_of

MOST_PARTIAL_RESULTS = 250_000
"""The most partial results that the rows of one table may give, added up over its rows."""
Group = Sequence[tuple[Any, Formula]]
"""The value and the condition of each of some rows. No two of the conditions hold together."""


class PartialResults:
    """A layered diagram with a layer for each group, and a node for each partial result."""

    def __init__(
        self, groups: Iterable[Group], step: Callable[[Any, Any], Any], start: Any, subject: str
    ) -> None:
        """`step` gives the result after one more value. `subject` names it all in an error."""
        self._layers: list[tuple[list[Formula], list[list[int]]]] = []
        """Each group's choices, the last for no match, and for each node where they lead."""
        self.results: list[Any] = [start]
        """The final results. Some may belong to no case."""
        size = 0
        for group in groups:
            nodes: dict[Hashable, int] = {}
            edges = []
            for result in self.results:
                successors = [*(step(result, value) for value, _ in group), result]
                edges.append([nodes.setdefault(successor, len(nodes)) for successor in successors])
                size += len(set(edges[-1])) - 1
                if size > MOST_PARTIAL_RESULTS:
                    raise InputError(
                        f"{subject} has over {MOST_PARTIAL_RESULTS:,} partial results; "
                        "round its values, or split the table"
                    )
            conditions = [condition for _, condition in group]
            self._layers.append(([*conditions, ~any_of(conditions)], edges))
            self.results = list(nodes)

    @cached_property
    def formulas(self) -> dict[Any, Formula]:
        """The formula of each result. They share their parts, and just one holds for a case."""
        reached = [TRUE]
        for choices, edges in self._layers:
            ways: dict[int, list[Formula]] = {}
            for formula, successors in zip(reached, edges, strict=True):
                if len(set(successors)) == 1:
                    ways.setdefault(successors[0], []).append(formula)
                    continue
                for choice, successor in zip(choices, successors, strict=True):
                    ways.setdefault(successor, []).append(formula & choice)
            reached = [any_of(ways[node]) for node in range(len(ways))]
        return dict(zip(self.results, reached, strict=True))

    def among(self, is_wanted: Callable[[Any], bool]) -> Formula:
        """Returns the formula that the result is a wanted one.

        From the last layer up, nodes with the same future are joined. For a threshold, that is far
        smaller than the `formulas` of all results beyond it.
        """
        futures = [TRUE if is_wanted(result) else FALSE for result in self.results]
        for choices, edges in reversed(self._layers):
            shared: dict[tuple[int, ...], Formula] = {}
            earlier = []
            for successors in edges:
                branches = [futures[successor] for successor in successors]
                key = tuple(map(id, branches))
                if key not in shared:
                    shared[key] = _chosen(choices, branches)
                earlier.append(shared[key])
            futures = earlier
        return futures[0]


def _chosen(choices: Sequence[Formula], branches: Sequence[Formula]) -> Formula:
    """Returns the formula that the branch holds whose choice does."""
    if all(branch is branches[0] for branch in branches):
        return branches[0]
    return any_of(
        choice if branch is TRUE else choice & branch
        for choice, branch in zip(choices, branches, strict=True)
        if branch is not FALSE
    )
