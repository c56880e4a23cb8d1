"""The options for what may change and what that costs, which rule sets and models share."""

import csv
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import reduce
from typing import Any

import click

from contrastive.errors import InputError
from contrastive.variables import Costs, Limits, Range, number_of
from contrastive.variables.limits import Share, rejoined

__all__ = [
    "change_options",
    "costs_from",
    "intersection",
    "limits_from",
    "range_in",
    "repeated",
    "stacked",
    "values_in",
]

Arguments = Mapping[str, Any]


def repeated(name: str, metavar: str, help: str) -> Callable[[Any], Any]:
    return click.option(name, multiple=True, metavar=metavar, help=help)


def stacked(options: Sequence[Callable[[Any], Any]]) -> Callable[[Any], Any]:
    """One decorator for all of these, in their order."""
    return lambda command: reduce(lambda inner, each: each(inner), reversed(options), command)


_OPTIONS = [
    repeated("--freeze", "NAME", "This may not change."),
    repeated("--rise-only", "NAME", "This may not fall."),
    repeated("--fall-only", "NAME", "This may not rise."),
    repeated("--range", "NAME=LOW:HIGH", "The permitted values. Either end may be left out."),
    repeated("--categories", "NAME=A,B", "The permitted categories."),
    repeated("--only", "NAME", "Nothing else may change."),
    repeated("--move-by", "NAME=LOW:HIGH", "What may be added to the value, such as -30%:0."),
    repeated(
        "--move-within", "NAME=LOW:HIGH", "This may stay, or move into the range, or to one of A,B."
    ),
    repeated("--rule", "FORMULA", "The change meets this, as in 'housing = own -> age >= 25'."),
    click.option(
        "--objective",
        default="size",
        metavar="size|cost",
        help="The fewest changes, or the cheapest.",
    ),
    repeated("--weight", "NAME=W", "How much a move in this counts. By default, 1."),
    repeated("--scale", "NAME=S", "The move that counts as 1."),
    click.option("--fee", type=float, metavar="F", help="What any change costs; 1 by default."),
    click.option(
        "-n", "alternatives", type=click.IntRange(1), metavar="N", help="List N alternatives."
    ),
]


change_options = stacked(_OPTIONS)


def limits_from(
    arguments: Arguments,
    names: Collection[str],
    known_categories: Mapping[str, Collection[str]] | None = None,
) -> Limits:
    """The limits that the options state. Repeated ranges intersect, and categories add up.

    One of the `names`, or of a name's `known_categories`, stays whole though it has a comma.
    """

    def listed_names(option: str) -> list[str]:
        return [name for text in arguments[option] for name in values_in(text, names)]

    def settings(option: str) -> list[tuple[str, str]]:
        return [_setting(text, names) for text in arguments[option]]

    moves_into_ranges = []
    moves_to_categories = []
    for name, text in settings("move_within"):
        categories = (known_categories or {}).get(name, ())
        has_texts = any(number_of(category) is None for category in categories)
        if ":" in text and not has_texts:
            moves_into_ranges.append((name, text))
        else:
            moves_to_categories.append((name, text))
    return Limits(
        frozen=listed_names("freeze"),
        rise_only=listed_names("rise_only"),
        fall_only=listed_names("fall_only"),
        ranges=_ranges(settings("range")),
        categories=_categories(settings("categories"), known_categories or {}),
        only=listed_names("only") or None,
        move_by=_ranges(settings("move_by")),
        move_within={
            **_ranges(moves_into_ranges),
            **_categories(moves_to_categories, known_categories or {}),
        },
        rules=arguments["rule"],
    )


def _ranges(settings: Iterable[tuple[str, str]]) -> dict[str, Range]:
    stated: dict[str, list[Range]] = {}
    for name, text in settings:
        stated.setdefault(name, []).append(range_in(f"the range of {name!r}", text))
    return {name: intersection(ranges) for name, ranges in stated.items()}


def _categories(
    settings: Iterable[tuple[str, str]], known_categories: Mapping[str, Collection[str]]
) -> dict[str, list[str]]:
    categories: dict[str, list[str]] = {}
    for name, text in settings:
        values = values_in(text, known_categories.get(name, ()))
        categories.setdefault(name, []).extend(values)
    return categories


def costs_from(arguments: Arguments, names: Collection[str]) -> Costs | None:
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


def intersection(ranges: Iterable[Range]) -> Range:
    lows, highs = ([end for end in ends if end is not None] for ends in zip(*ranges, strict=True))
    return max(lows, default=None), min(highs, default=None)


def values_in(text: str, known: Collection[str] = ()) -> list[str]:
    """The items of a list with commas. One that has a comma is in quotes, or is `known`."""
    if text in known:
        return [text]
    return rejoined(_items(text), known, _items)


def _items(text: str) -> list[str]:
    return next(csv.reader([text.replace("\n", " ").replace("\r", " ")], skipinitialspace=True), [])


def _setting(text: str, names: Collection[str]) -> tuple[str, str]:
    """Split NAME=VALUE, where both may hold a "=" themselves."""
    splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
    if not splits:
        raise InputError(f"expected NAME=..., found {text!r}")
    return next((split for split in splits if split[0] in names), splits[0])


def range_in(what: str, text: str) -> Range:
    try:
        low, high = (_number(end) if end.strip() else None for end in text.split(":"))
    except ValueError:
        raise InputError(f"{what} must be LOW:HIGH, not {text!r}") from None
    return low, high


def _number(text: str) -> float:
    if text.strip().endswith("%"):
        return Share(text.strip()[:-1])
    return int(text) if text.strip().lstrip("+-").isdecimal() else float(text)
