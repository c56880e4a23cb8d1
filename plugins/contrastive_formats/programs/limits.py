"""Spells out the atoms and predicates in a user's limits and costs as the variables of core.

Those are the *inputs*: the facts of the case and the `#external` atoms.
"""

import re
from collections.abc import Mapping
from typing import Any

from contrastive import Costs, Limits
from contrastive.variables import as_list
from contrastive_formats.programs.rulebook import ProgramBook
from contrastive_formats.programs.source import STRING


def on_inputs(book: ProgramBook, keywords: dict[str, Any]) -> dict[str, Any]:
    """Returns the keywords with each atom or predicate in limits and costs replaced by inputs."""

    def listed(names: Any) -> list[str]:
        return [name for text in _whole_atoms(as_list(names)) for name in book.inputs_named(text)]

    def keyed(table: Mapping[str, Any]) -> dict[str, Any]:
        return {name: value for text, value in table.items() for name in listed([text])}

    keywords = dict(keywords)
    limits, costs = keywords.get("limits"), keywords.get("costs")
    if isinstance(limits, Limits):
        keywords["limits"] = Limits(
            frozen=listed(limits.frozen),
            rise_only=listed(limits.rise_only),
            fall_only=listed(limits.fall_only),
            only=None if limits.only is None else listed(limits.only),
            ranges=keyed(limits.ranges),
            categories=keyed(limits.categories),
            move_by=keyed(limits.move_by),
            move_within=keyed(limits.move_within),
            rules=limits.rules,
        )
    if isinstance(costs, Costs):
        keywords["costs"] = Costs(keyed(costs.weights), keyed(costs.scales), costs.fee)
    return keywords


def _whole_atoms(pieces: list[Any]) -> list[str]:
    """Returns the names in a list, in which the command line may have cut an atom at its commas."""
    names: list[str] = []
    for piece in map(str, pieces):
        unquoted = re.sub(STRING, "", names[-1]) if names else ""
        if unquoted.count("(") > unquoted.count(")"):
            names[-1] += f",{piece}"
        else:
            names.append(piece)
    return names
