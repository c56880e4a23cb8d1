"""The command-line options for what may change and what that costs, for rule sets and models."""

import csv
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import partial, reduce
from itertools import combinations
from typing import Any

import click

from contrastive.errors import InputError
from contrastive.variables import Costs, Limits, Range, number_of, number_text
from contrastive.variables.dates import is_date, read_day
from contrastive.variables.limits import Share, depends_on_row, rejoined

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
"""The values of a command's options, by their names in Python."""


def repeated(name: str, metavar: str, help: str) -> Callable[[Any], Any]:
    """Returns an option that may be given any number of times."""
    return click.option(name, multiple=True, metavar=metavar, help=help)


def stacked(options: Sequence[Callable[[Any], Any]]) -> Callable[[Any], Any]:
    """Returns one decorator that adds all these options to a command, in their order."""
    return partial(reduce, lambda command, option: option(command), options[::-1])


change_options = stacked(
    [
        repeated("--freeze", "NAME", "This may not change."),
        repeated("--rise-only", "NAME", "This may not fall."),
        repeated("--fall-only", "NAME", "This may not rise."),
        repeated("--range", "NAME=LOW:HIGH", "The permitted values. Either end may be left out."),
        repeated("--categories", "NAME=A,B", "The permitted categories."),
        repeated("--only", "NAME", "Nothing else may change."),
        repeated("--move-by", "NAME=LOW:HIGH", "What may be added to the value, such as -30%:0."),
        repeated(
            "--move-within",
            "NAME=LOW:HIGH",
            "This may stay, or move into the range, or to one of A,B.",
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
)
"""Adds the options that `limits_from` and `costs_from` read, and `--objective` and `-n`."""


def limits_from(
    arguments: Arguments,
    names: Collection[str],
    known_categories: Mapping[str, Collection[str]] | None = None,
) -> Limits:
    """Returns the limits that the options state. Repeated ranges intersect; categories add up.

    One of the `names`, or of a name's `known_categories`, is not split at a comma that it contains.
    """
    known_categories = known_categories or {}

    def listed_names(option: str) -> list[str]:
        return [name for text in arguments[option] for name in values_in(text, names)]

    moves_into_ranges, moves_to_categories = [], []
    for name, text in _settings(arguments["move_within"], names):
        has_texts = any(number_of(category) is None for category in known_categories.get(name, ()))
        if ":" in text and not has_texts:
            moves_into_ranges.append((name, text))
        else:
            moves_to_categories.append((name, text))
    return Limits(
        frozen=listed_names("freeze"),
        rise_only=listed_names("rise_only"),
        fall_only=listed_names("fall_only"),
        ranges=_ranges(_settings(arguments["range"], names)),
        categories=_categories(_settings(arguments["categories"], names), known_categories),
        only=listed_names("only") or None,
        move_by=_ranges(_settings(arguments["move_by"], names)),
        move_within={
            **_ranges(moves_into_ranges),
            **_categories(moves_to_categories, known_categories),
        },
        rules=arguments["rule"],
    )


def costs_from(arguments: Arguments, names: Collection[str]) -> Costs | None:
    """Returns the costs that the options state, or None if they state none."""
    weights = _numbers("weight", _settings(arguments["weight"], names))
    scales = _numbers("scale", _settings(arguments["scale"], names))
    if arguments["fee"] is not None:
        return Costs(weights, scales, arguments["fee"])
    return Costs(weights, scales) if weights or scales else None


def _settings(texts: Iterable[str], names: Collection[str]) -> list[tuple[str, str]]:
    """Splits each NAME=VALUE. Both may hold a "=", so a split after one of the `names` wins."""
    settings = []
    for text in texts:
        splits = [(text[:at], text[at + 1 :]) for at, sign in enumerate(text) if sign == "="]
        if not splits:
            raise InputError(f"expected NAME=..., found {text!r}")
        settings.append(next((split for split in splits if split[0] in names), splits[0]))
    return settings


def _ranges(settings: Iterable[tuple[str, str]]) -> dict[str, Range]:
    """Returns for each name the intersection of its ranges."""
    stated: dict[str, list[Range]] = {}
    for name, text in settings:
        stated.setdefault(name, []).append(range_in(f"the range of {name!r}", text))
    return {name: intersection(ranges, repr(name)) for name, ranges in stated.items()}


def _categories(
    settings: Iterable[tuple[str, str]], known_categories: Mapping[str, Collection[str]]
) -> dict[str, list[str]]:
    """Returns for each name all the categories that are listed for it."""
    categories: dict[str, list[str]] = {}
    for name, text in settings:
        values = values_in(text, known_categories.get(name, ()))
        categories.setdefault(name, []).extend(values)
    return categories


def _numbers(what: str, settings: Iterable[tuple[str, str]]) -> dict[str, float]:
    """Returns the one number of each name. `what` says in a message what the numbers are."""
    numbers: dict[str, float] = {}
    for name, text in settings:
        try:
            number = float(text)
        except ValueError:
            raise InputError(f"the {what} of {name!r} must be a number, not {text!r}") from None
        if name in numbers and numbers[name] != number:
            raise InputError(
                f"the {what} of {name!r} is given as both {numbers[name]:g} and {text}"
            )
        numbers[name] = number
    return numbers


def intersection(ranges: Iterable[Range], what: str = "the score") -> Range:
    """Returns the range that lies within all of these, which are those of `what`.

    Raises InputError if two share no value, or if only the row could tell which is the tighter.
    """
    ranges = list(ranges)
    for first, second in combinations(ranges, 2):
        both = f"the ranges {_range_text(first)} and {_range_text(second)} of {what}"
        if any(map(depends_on_row, first, second)):
            raise InputError(f"{both} mix a percentage and a number at one end; give one of them")
        for low, high in ((first[0], second[1]), (second[0], first[1])):
            if (
                low is not None
                and high is not None
                and low > high
                and not depends_on_row(low, high)
            ):
                raise InputError(f"the intersection of {both} is empty")
    low = max((end for end, _ in ranges if end is not None), default=None)
    high = min((end for _, end in ranges if end is not None), default=None)
    return low, high


def _range_text(ends: Range) -> str:
    """Returns a range as it is typed, such as `18:65`."""
    return ":".join("" if end is None else number_text(end) for end in ends)


def values_in(text: str, known: Collection[str] = ()) -> list[str]:
    """Returns the items of a list with commas. One that has a comma is in quotes, or is `known`."""
    if text in known:
        return [text]
    return rejoined(_csv_fields(text), known, _csv_fields)


def _csv_fields(text: str) -> list[str]:
    """Returns the fields of a text, read as one line of CSV."""
    one_line = text.replace("\n", " ").replace("\r", " ")
    return next(csv.reader([one_line], skipinitialspace=True), [])


def range_in(what: str, text: str) -> Range:
    """Returns the range that a text such as `18:65` or `:30%` spells. `what` is for the message."""
    try:
        low, high = map(_range_end, text.split(":"))
    except ValueError:
        raise InputError(f"{what} must be LOW:HIGH, not {text!r}") from None
    return low, high


def _range_end(text: str) -> float | None:
    """Returns one end of a range, or None if it is left out. Raises ValueError for a bad one."""
    text = text.strip()
    if not text:
        return None
    if is_date(text):
        return read_day(text)
    if text.endswith("%"):
        return Share(text[:-1])
    return int(text) if text.lstrip("+-").isdecimal() else float(text)
