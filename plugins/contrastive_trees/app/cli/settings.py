"""From the command's options to the request and the declarations."""

import csv
from collections.abc import Collection, Iterable
from typing import Any

from contrastive import InputError
from contrastive_trees.app.reports.provenance import Arguments
from contrastive_trees.questions.classes import TypedNames
from contrastive_trees.questions.costs import Costs
from contrastive_trees.questions.limits import Limits, Range
from contrastive_trees.questions.request import Request

_AS_GIVEN = ("foil", "kind", "other_row", "fact", "count", "max_width", "alternatives", "objective")


def request_from(arguments: Arguments, names: Collection[str]) -> Request:
    scores = [_range("--score", text) for text in arguments["score"]]
    return Request(
        **{
            key: arguments[key]
            for key in (*_AS_GIVEN, "backend", "crosscheck", "options", "time_limit")
        },
        score=_intersection(scores) if scores else None,
        limits=_limits(arguments, names),
        costs=_costs(arguments, names),
    )


def declarations_from(arguments: Arguments) -> dict[str, Any]:
    groups: dict[str, Any] = {}
    for name, _, listed in (text.partition("=") for text in arguments["dummies"]):
        earlier = groups[name] if isinstance(groups.get(name), list) else []
        groups[name] = [*earlier, *_values(listed)] or True
    for yes, no in ((arguments["whole"], "not_whole"), (groups, "not_dummies")):
        for name in set(yes) & set(arguments[no]):
            raise InputError(f"{name!r} is both declared and denied by --{no.replace('_', '-')}")
    if (arguments["no_dummies"] and groups) or (arguments["no_links"] and arguments["link"]):
        raise InputError("--no-dummies does not go with --dummies, nor --no-links with --link")
    groups |= dict.fromkeys(arguments["not_dummies"], False)
    return {
        "threshold": arguments["threshold"],
        "whole": dict.fromkeys(arguments["whole"], True)
        | dict.fromkeys(arguments["not_whole"], False),
        "dummies": not arguments["no_dummies"] and (groups or True),
        "linked": not arguments["no_links"] and (list(map(_values, arguments["link"])) or True),
        "unlinked": arguments["unlink"],
        "class_names": TypedNames(arguments["class_name"]) if arguments["class_name"] else None,
    }


def _limits(arguments: Arguments, names: Collection[str]) -> Limits:
    """Repeated ranges intersect, and repeated categories add up."""

    def columns(key: str) -> list[str]:
        return [n for text in arguments[key] for n in ([text] if text in names else _values(text))]

    def ranges(key: str) -> dict[str, Range]:
        given: dict[str, list[Range]] = {}
        for name, text in (_setting(text, names) for text in arguments[key]):
            given.setdefault(name, []).append(_range(f"the range of {name!r}", text))
        return {name: _intersection(each) for name, each in given.items()}

    categories: dict[str, list[str]] = {}
    for name, text in (_setting(text, names) for text in arguments["categories"]):
        categories.setdefault(name, []).extend(_values(text))
    return Limits(
        frozen=columns("freeze"),
        rise_only=columns("rise_only"),
        fall_only=columns("fall_only"),
        ranges=ranges("range"),
        categories=categories,
        only=columns("only") or None,
        move_by=ranges("move_by"),
        move_within=ranges("move_within"),
        rules=arguments["rule"],
    )


def _costs(arguments: Arguments, names: Collection[str]) -> Costs | None:
    def numbers(key: str) -> dict[str, float]:
        given: dict[str, float] = {}
        for name, text in (_setting(text, names) for text in arguments[key]):
            try:
                number = float(text)
            except ValueError:
                raise InputError(f"the {key} of {name!r} must be a number, not {text!r}") from None
            if given.setdefault(name, number) is not number and given[name] != number:
                raise InputError(
                    f"the {key} of {name!r} is given as both {given[name]:g} and {text}"
                )
        return given

    fee = arguments["fee"]
    if fee is None and not arguments["weight"] and not arguments["scale"]:
        return None
    return Costs(numbers("weight"), numbers("scale"), 1 if fee is None else fee)


def _intersection(ranges: Iterable[Range]) -> Range:
    lows, highs = ([end for end in ends if end is not None] for ends in zip(*ranges, strict=True))
    return max(lows, default=None), min(highs, default=None)


def _values(text: str) -> list[str]:
    return next(csv.reader([text], skipinitialspace=True), [])


def _setting(text: str, names: Collection[str]) -> tuple[str, str]:
    """Split COLUMN=VALUE, where both may hold a "=" themselves."""
    splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
    if not splits:
        raise InputError(f"expected COLUMN=..., found {text!r}")
    return next((split for split in splits if split[0] in names), splits[0])


def _range(what: str, text: str) -> Range:
    try:
        low, high = (_number(end) if end.strip() else None for end in text.split(":"))
    except ValueError:
        raise InputError(f"{what} must be LOW:HIGH, not {text!r}") from None
    return low, high


def _number(text: str) -> float:
    return int(text) if text.strip().lstrip("+-").isdecimal() else float(text)
