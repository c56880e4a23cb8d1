"""Turns a command's options into keywords of the Python API."""

from typing import Any

from contrastive import InputError
from contrastive.cli.limits import costs_from, intersection, limits_from, range_in, values_in
from contrastive.request import keywords_of
from contrastive_trees.app.reports.provenance import Arguments
from contrastive_trees.explainer import Explainer
from contrastive_trees.questions.classes import TypedNames
from contrastive_trees.questions.request import Request


def request_from(arguments: Arguments, explainer: Explainer) -> Request:
    """Returns the request that the options state, with the policy's defaults for the rest."""
    names = set(map(str, explainer.schema.names))
    categories = {
        part.name: {category for category in part.categories or () if isinstance(category, str)}
        for feature in explainer.builder.features
        for part in feature.parts()
    }
    scores = [range_in("--score", text) for text in arguments["score"]]
    keywords = {name: arguments.get(name) for name in keywords_of(Request)}
    keywords.update(
        score=intersection(scores) if scores else None,
        limits=limits_from(arguments, names, categories),
        costs=costs_from(arguments, names),
    )
    has_row = arguments["row"] is not None or arguments["rows"] is not None
    return explainer.request(keywords, has_row, arguments["advises"])


def declarations_from(arguments: Arguments) -> dict[str, Any]:
    """Returns the keywords of `Explainer`. None leaves one to the policy."""
    groups: dict[str, list[str]] = {}
    for text in arguments["dummies"]:
        name, _, columns = text.partition("=")
        groups.setdefault(name, []).extend(values_in(columns))
    formulas = {}
    for text in arguments["derived"]:
        name, sign, formula = text.partition("=")
        if not sign:
            raise InputError(f"--derived takes NAME=FORMULA, not {text!r}")
        formulas[name.strip()] = formula.strip()
    links = [values_in(text) for text in arguments["link"]]
    if (arguments["no_dummies"] and groups) or (arguments["no_links"] and links):
        raise InputError("--no-dummies does not go with --dummies, nor --no-links with --link")
    # A group that lists no columns has those that begin with its name.
    dummies = {name: columns or True for name, columns in groups.items()}
    dummies = _with_denials(dummies, arguments, "dummies")
    return {
        "threshold": arguments["threshold"],
        "whole": _with_denials(dict.fromkeys(arguments["whole"], True), arguments, "whole"),
        "dummies": False if arguments["no_dummies"] else dummies or None,
        "linked": False if arguments["no_links"] else links or None,
        "unlinked": arguments["unlink"],
        "derived": _with_denials(formulas, arguments, "derived") or None,
        "class_names": TypedNames(arguments["class_name"]) if arguments["class_name"] else None,
    }


def _with_denials(declared: dict[str, Any], arguments: Arguments, option: str) -> dict[str, Any]:
    """Returns what an option such as --whole declares, and False for what --not-whole denies."""
    denied = arguments[f"not_{option}"]
    for name in denied:
        if name in declared:
            raise InputError(f"{name!r} is both declared and denied by --not-{option}")
    return declared | dict.fromkeys(denied, False)
