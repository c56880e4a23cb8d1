"""Feature models in the Universal Variability Language, at its Boolean level."""

import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from contrastive import InputError, unknown
from contrastive.rules import Rulebook
from contrastive.textfiles import read_text
from contrastive_formats.features import FeatureTree
from contrastive_formats.uvl_constraints import Constraints

_QUOTED = r""""[^"\n]*"|'[^'\n]*'"""
_COMMENT = re.compile(rf"({_QUOTED})|//.*|/\*(?s:.*?)\*/")
_FEATURE = re.compile(r'(?:Boolean\s+)?(?:"([^"]+)"|([^\s"{}\[\]]+))\s*(\{.*\})?', re.DOTALL)
_CARDINALITY = re.compile(r"\[\s*([0-9]{1,9})\s*(?:\.\.\s*([0-9]{1,9}|\*)\s*)?\]")
_ANY = sys.maxsize
_GROUPS = {"mandatory": (0, _ANY), "optional": (0, _ANY), "or": (1, _ANY), "alternative": (1, 1)}


@dataclass
class _Group:
    indent: int
    line: int
    parent: str
    word: str
    members: list[str] = field(default_factory=list)


def read_uvl(path: Path) -> Rulebook:
    book, section = Rulebook(path), ""
    sections: dict[str, list[tuple[int, str]]] = {"features": [], "constraints": []}
    for number, line in _lines(read_text(path)):
        word = line.split()[0]
        if line.strip() in ("features", "constraints", "include", "imports") and not (
            line[0].isspace() and section == "features"
        ):
            section = word
        elif section in sections:
            sections[section].append((number, line))
        elif section == "imports":
            raise InputError(
                f"{path}:{number}: imports are not supported; join the models in one file"
            )
        elif section != "include" and word != "namespace":
            raise InputError(f"{path}:{number}: expected 'features', found {word[:40]!r}")
    if not sections["features"]:
        raise InputError(f"{path} has no features")
    _read_tree(book, sections["features"])
    constraints = Constraints(book)
    for number, line in sections["constraints"]:
        try:
            book.add(constraints.read(line), number, " ".join(line.split()))
        except InputError as error:
            raise InputError(f"{path}:{number}: {error}") from None
    return book


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Without comments. One goes on for as long as a bracket is open."""
    if "/" in text:
        text = _COMMENT.sub(lambda found: found[1] or "\n" * found[0].count("\n"), text)
    first, pieces, depth = 0, [], 0
    for number, line in enumerate(text.split("\n"), start=1):
        if "(" in line or "{" in line or depth:
            bare = re.sub(_QUOTED, "", line) if '"' in line or "'" in line else line
            depth += bare.count("(") + bare.count("{") - bare.count(")") - bare.count("}")
        if line.strip():
            first = first or number
            pieces.append(line.rstrip())
        if pieces and depth <= 0:
            yield first, " ".join(pieces)
            first, pieces, depth = 0, [], 0
    if pieces:
        yield first, " ".join(pieces)


def _read_tree(book: Rulebook, lines: list[tuple[int, str]]) -> None:
    """Features and groups take turns, each indented further than the one that it belongs to."""
    tree, groups = FeatureTree(book), list[_Group]()
    above: list[tuple[int, str | _Group]] = []
    for number, line in lines:
        text = line.lstrip()
        indent, place = len(line[: -len(text)].expandtabs(4)), f"{book.file}:{number}"
        while above and above[-1][0] >= indent:
            above.pop()
        owner = above[-1][1] if above else None
        if isinstance(owner, str):
            if text not in _GROUPS and not _CARDINALITY.fullmatch(text):
                raise InputError(f"{place}: {unknown('group', text[:40], _GROUPS)}")
            groups.append(_Group(indent, number, owner, text))
            above.append((indent, groups[-1]))
            continue
        if owner is None and book.flags:
            raise InputError(f"{place}: this is a second root; is it indented too little?")
        name = _name(text, place)
        tree.add(
            name, number, owner.parent if owner else None, bool(owner and owner.word == "mandatory")
        )
        above.append((indent, name))
        if owner:
            owner.members.append(name)
    for group in groups:
        if not group.members:
            raise InputError(
                f"{book.file}:{group.line}: the group has no feature; indent them below it"
            )
        tree.group(group.parent, group.members, group.line, *_bounds(group.word))
    book.rules.sort(key=lambda rule: rule.line or 0)


def _name(text: str, place: str) -> str:
    if not (found := _FEATURE.fullmatch(text)):
        if re.match(r"(Integer|Real|String)\s", text) or " cardinality" in text:
            raise InputError(f"{place}: only Boolean features without a cardinality are supported")
        raise InputError(f"{place}: expected a feature, found {text[:40]!r}")
    if found[2] in _GROUPS:
        raise InputError(f"{place}: expected a feature, found a group; is it indented too little?")
    if found[3] and re.search(r"[{,]\s*constraints?\b", re.sub(_QUOTED, "", found[3])):
        raise InputError(f"{place}: move this constraint to the section 'constraints'")
    return found[1] or found[2]


def _bounds(word: str) -> tuple[int, int]:
    if not (found := _CARDINALITY.fullmatch(word)):
        return _GROUPS[word]
    return int(found[1]), _ANY if found[2] == "*" else int(found[2] or found[1])
