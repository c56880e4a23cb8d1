"""Reads a hit policy as rule files and the headers of tables state it, such as `collect sum`."""

import re
from dataclasses import replace

from contrastive.errors import InputError
from contrastive.rules.aggregation import Aggregation
from contrastive.rules.decisions import Decision, Policy
from contrastive.variables.comparisons import index_of
from contrastive.variables.variable import declared

_POLICY = re.compile(rf"\s*({'|'.join(Policy)})\b\s*(.*)", re.IGNORECASE)
_MEANT_AS_POLICY = re.compile(r"first|unique|any|collect(?: \w+)?|rule order|output order.*", re.I)
_EXPECTED = (
    "expected a hit policy: first, unique, any, collect, collect sum (or min, max or count), "
    "rule order, or output order A | B"
)


def states_policy(text: str) -> bool:
    """Returns whether a text is meant as a hit policy, which `first class` is not."""
    return _MEANT_AS_POLICY.fullmatch(text) is not None


def with_policy(decision: Decision, text: str) -> Decision:
    """Returns the decision under the hit policy that a text states. Raises InputError if none."""
    words = _POLICY.fullmatch(text.strip())
    if words is None:
        raise InputError(_EXPECTED)
    policy, detail = Policy(words[1].lower()), words[2]
    if policy is Policy.OUTPUT_ORDER and "|" in detail:
        return _in_output_order(decision, detail)
    if policy is Policy.COLLECT and detail.lower() in list(Aggregation):
        return replace(decision, policy=policy, aggregation=Aggregation(detail.lower()))
    if detail or policy is Policy.OUTPUT_ORDER:
        raise InputError(_EXPECTED)
    return replace(decision, policy=policy)


def _in_output_order(decision: Decision, listing: str) -> Decision:
    """Returns the decision with its rows sorted by where a list has their first output's value."""
    values = declared(decision.name, listing).categories or ()
    ranks = [
        index_of(row.outcome[0], values, "value in the output order:") for row in decision.rows
    ]
    order = sorted(range(len(ranks)), key=ranks.__getitem__)
    return replace(
        decision,
        policy=Policy.OUTPUT_ORDER,
        rows=[decision.rows[position] for position in order],
        file_order=tuple(sorted(range(len(order)), key=order.__getitem__)),
    )
