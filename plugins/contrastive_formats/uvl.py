"""Reads a feature model in the Universal Variability Language (UVL) as a rulebook.

Only the language's Boolean level is read. Each feature becomes a flag.

A *flag* is a Boolean variable.
"""

import re
import sys
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from contrastive import InputError, unknown
from contrastive.rules import Rulebook
from contrastive_formats.features import add_feature, add_group
from contrastive_formats.uvl_constraints import ConstraintReader
from contrastive_formats.uvl_lines import QUOTED, TAB_WIDTH, Line, logical_lines

_SECTIONS = ("features", "constraints", "include", "imports")
_FEATURE = re.compile(
    r'(?:Boolean\s+)?(?:"(?P<quoted>[^"]+)"|(?P<bare>[^\s"{}\[\]]+))\s*(?P<attributes>\{.*\})?'
)
_CARDINALITY = re.compile(
    r"\[\s*(?P<least>[0-9]{1,40})\s*(?:\.\.\s*(?P<most>[0-9]{1,40}|\*)\s*)?\]"
)
_ABSTRACT_ATTRIBUTE = re.compile(r"[{,]\s*abstract(?:\s+true)?\s*[,}]")
_CONSTRAINT_ATTRIBUTE = re.compile(r"[{,]\s*constraints?\b")
_ANY = sys.maxsize
_GROUPS = {"mandatory": (0, _ANY), "optional": (0, _ANY), "or": (1, _ANY), "alternative": (1, 1)}
"""The least and the most members that may be on. A mandatory member gets a rule of its own."""


class _Feature(NamedTuple):
    """A feature's line in the tree."""

    line: Line
    name: str
    is_abstract: bool


@dataclass
class _Group:
    """A line such as `or` or `[1..2]` below a feature, and the features below that."""

    line: Line
    parent: str
    members: list[str] = field(default_factory=list)


def read_uvl(path: Path) -> Rulebook:
    """Returns the rules of the feature tree, and then the cross-tree constraints."""
    book = Rulebook(path)
    sections = _sections(path)
    if not sections["features"]:
        raise InputError(f"{path} has no features")
    _read_tree(book, sections["features"])
    constraints = ConstraintReader(book)
    for line in sections["constraints"]:
        try:
            book.add(constraints.read(line.text), line.number, " ".join(line.text.split()))
        except InputError as error:
            raise InputError(f"{path}:{line.number}: {error}") from None
    return book


def _sections(path: Path) -> dict[str, list[Line]]:
    """Returns the lines below `features`, and those below `constraints`."""
    sections: dict[str, list[Line]] = {"features": [], "constraints": []}
    section = ""
    for line in logical_lines(path):
        is_in_tree = section == "features" and line.indent > 0
        if line.text in _SECTIONS and not is_in_tree:
            section = line.text
        elif section in sections:
            sections[section].append(line)
        elif section == "imports":
            raise InputError(
                f"{path}:{line.number}: imports are not supported; join the models in one file"
            )
        elif section != "include":
            word = line.text.split()[0]
            if word != "namespace":
                raise InputError(f"{path}:{line.number}: expected 'features', found {word[:40]!r}")
    return sections


def _read_tree(book: Rulebook, lines: list[Line]) -> None:
    """Adds the features to the rulebook, with the rules of the tree.

    Features and groups take turns, each indented further than the one that it belongs to.
    """
    groups: list[_Group] = []
    ancestors: list[_Feature | _Group] = []
    for line in lines:
        place = f"{book.file}:{line.number}"
        while ancestors and ancestors[-1].line.indent >= line.indent:
            ancestors.pop()
        owner = ancestors[-1] if ancestors else None
        if isinstance(owner, _Feature):
            groups.append(_group(line, owner, place))
            ancestors.append(groups[-1])
            continue
        if owner is None and book.flags:
            raise InputError(f"{place}: this is a second root; is it indented too little?")
        feature = _feature(line, place)
        add_feature(
            book,
            feature.name,
            line.number,
            owner.parent if owner else None,
            is_mandatory=owner is not None and owner.line.text == "mandatory",
            is_abstract=feature.is_abstract,
        )
        ancestors.append(feature)
        if owner:
            owner.members.append(feature.name)
    for group in groups:
        if not group.members:
            raise InputError(
                f"{book.file}:{group.line.number}: the group has no feature; indent them below it"
            )
        add_group(book, group.parent, group.members, group.line.number, *_bounds(group.line.text))
    book.rules.sort(key=lambda rule: rule.line or 0)


def _group(line: Line, parent: _Feature, place: str) -> _Group:
    """Returns the group that a line opens, or raises InputError."""
    if line.text not in _GROUPS and not _CARDINALITY.fullmatch(line.text):
        cause = unknown("group", line.text[:40], _GROUPS)
        position = f"it is indented further than {parent.name!r}, with {TAB_WIDTH} spaces to a tab"
        raise InputError(f"{place}: {cause} ({position})")
    return _Group(line, parent.name)


def _feature(line: Line, place: str) -> _Feature:
    """Returns the feature that a line declares, or raises InputError."""
    match = _FEATURE.fullmatch(line.text)
    if not match:
        if re.match(r"(Integer|Real|String)\s", line.text) or " cardinality" in line.text:
            raise InputError(f"{place}: only Boolean features without a cardinality are supported")
        raise InputError(f"{place}: expected a feature, found {line.text[:40]!r}")
    if match["bare"] in _GROUPS:
        raise InputError(f"{place}: expected a feature, found a group; is it indented too little?")
    attributes = re.sub(QUOTED, '""', match["attributes"]) if match["attributes"] else ""
    if _CONSTRAINT_ATTRIBUTE.search(attributes):
        raise InputError(f"{place}: move this constraint to the section 'constraints'")
    is_abstract = bool(_ABSTRACT_ATTRIBUTE.search(attributes))
    return _Feature(line, match["quoted"] or match["bare"], is_abstract)


def _bounds(group: str) -> tuple[int, int]:
    """Returns the least and the most members that may be on in a group such as `or` or `[2..*]`."""
    cardinality = _CARDINALITY.fullmatch(group)
    if not cardinality:
        return _GROUPS[group]
    least = int(cardinality["least"])
    if cardinality["most"] == "*":
        return least, _ANY
    return least, int(cardinality["most"] or least)
