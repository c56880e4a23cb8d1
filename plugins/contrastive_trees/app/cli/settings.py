"""From the command's options to the request and the declarations."""

from collections.abc import Collection
from typing import Any

from contrastive import InputError
from contrastive.cli.limits import costs_from, intersection, limits_from, range_in, values_in
from contrastive.variables import Costs
from contrastive_trees.app.reports.provenance import Arguments
from contrastive_trees.questions.classes import TypedNames
from contrastive_trees.questions.policy import Policy
from contrastive_trees.questions.request import Request

_AS_GIVEN = ("foil", "kind", "other_row", "fact", "count", "max_width", "alternatives", "objective")


def request_from(arguments: Arguments, names: Collection[str], policy: Policy) -> Request:
    scores = [range_in("--score", text) for text in arguments["score"]]
    costs = costs_from(arguments, names)
    if costs and arguments["fee"] is None:
        costs = Costs(costs.weights, costs.scales)  # So that the policy's fee stays.
    return policy.request(
        arguments["row"] is not None or arguments["rows"] is not None,
        advice=policy.advice(has_score=bool(scores)) if arguments["advises"] else None,
        **{
            key: arguments[key]
            for key in (*_AS_GIVEN, "backend", "crosscheck", "options", "time_limit")
        },
        score=intersection(scores) if scores else None,
        limits=limits_from(arguments, names),
        costs=costs,
    )


def declarations_from(arguments: Arguments) -> dict[str, Any]:
    groups: dict[str, Any] = {}
    for name, _, listed in (text.partition("=") for text in arguments["dummies"]):
        earlier = groups[name] if isinstance(groups.get(name), list) else []
        groups[name] = [*earlier, *values_in(listed)] or True
    for yes, no in ((arguments["whole"], "not_whole"), (groups, "not_dummies")):
        for name in set(yes) & set(arguments[no]):
            raise InputError(f"{name!r} is both declared and denied by --{no.replace('_', '-')}")
    if (arguments["no_dummies"] and groups) or (arguments["no_links"] and arguments["link"]):
        raise InputError("--no-dummies does not go with --dummies, nor --no-links with --link")
    groups |= dict.fromkeys(arguments["not_dummies"], False)
    formulas = [text.partition("=") for text in arguments["derived"]]
    for text in (name for name, sign, _ in formulas if not sign):
        raise InputError(f"--derived takes NAME=FORMULA, not {text!r}")
    derived = {name.strip(): text.strip() for name, _, text in formulas}
    return {
        "derived": derived | dict.fromkeys(arguments["not_derived"], False) or None,
        "threshold": arguments["threshold"],
        "whole": dict.fromkeys(arguments["whole"], True)
        | dict.fromkeys(arguments["not_whole"], False),
        "dummies": not arguments["no_dummies"] and (groups or None),
        "linked": not arguments["no_links"] and (list(map(values_in, arguments["link"])) or None),
        "unlinked": arguments["unlink"],
        "class_names": TypedNames(arguments["class_name"]) if arguments["class_name"] else None,
    }
