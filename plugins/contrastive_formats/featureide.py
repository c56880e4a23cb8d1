"""Feature models in FeatureIDE's XML."""

from pathlib import Path

from contrastive import Formula, InputError, Op, atom, unknown
from contrastive.rules import Rulebook
from contrastive_formats.features import FeatureTree
from contrastive_formats.xml_files import Element

_FEATURES = ("and", "or", "alt", "feature")
_OPS = {
    "conj": Op.AND,
    "disj": Op.OR,
    "not": Op.NOT,
    "imp": Op.IMPLIES,
    "eq": Op.IFF,
    "atmost1": Op.ATMOST,
}
_COUNTS = {Op.NOT: 1, Op.IMPLIES: 2, Op.IFF: 2}
_REMARKS = ("description", "graphics", "tags", "property", "attribute", "calculations")


def read_featureide(path: Path, root: Element) -> Rulebook:
    book = Rulebook(path)
    if len(tops := _parts(root.first("struct") or root)) != 1 or not root.first("struct"):
        raise InputError(f"{path}:{root.line}: expected a <struct> with one root feature")
    _read_tree(book, tops[0])
    for rule in (rule for each in root.all("constraints") for rule in _parts(each)):
        if rule.tag != "rule" or len(parts := _parts(rule)) != 1:
            raise InputError(f"{path}:{rule.line}: expected a <rule> with one formula")
        book.add(_formula(book, parts[0]), rule.line)
    return book


def _parts(element: Element) -> list[Element]:
    return [each for each in element.children if each.tag not in _REMARKS]


def _read_tree(book: Rulebook, top: Element) -> None:
    tree, groups = FeatureTree(book), dict[Element | None, None]()
    pending: list[tuple[Element, Element | None]] = [(top, None)]
    while pending:
        element, parent = pending.pop()
        if element.tag not in _FEATURES or not (name := element.attributes.get("name")):
            raise InputError(f"{book.file}:{element.line}: expected a feature with a name")
        is_mandatory = element.attributes.get("mandatory") == "true" and parent not in groups
        tree.add(name, element.line, parent.attributes["name"] if parent else None, is_mandatory)
        pending += ((child, element) for child in reversed(_parts(element)))
        if element.tag in ("or", "alt") and _parts(element)[1:]:  # To FeatureIDE, one is no group.
            groups[element] = None
    for group in filter(None, groups):
        members = [child.attributes["name"] for child in _parts(group)]
        most = 1 if group.tag == "alt" else len(members)
        tree.group(group.attributes["name"], members, group.line, 1, most)
    book.rules.sort(key=lambda rule: rule.line or 0)


def _formula(book: Rulebook, top: Element) -> Formula:
    elements, made = [top], dict[Element, Formula]()
    for element in elements:
        elements += element.children
    for element in reversed(elements):
        place, operands = f"{book.file}:{element.line}", tuple(map(made.pop, element.children))
        if element.tag == "var":
            if element.text not in book.flags:
                raise InputError(f"{place}: {unknown('feature', element.text, book.flags)}")
            made[element] = atom(element.text)
            continue
        if (op := _OPS.get(element.tag)) is None:
            raise InputError(f"{place}: {unknown('operator', element.tag, _OPS)}")
        if not operands or len(operands) != _COUNTS.get(op, len(operands)):
            raise InputError(f"{place}: <{element.tag}> cannot have {len(operands)} operands")
        made[element] = Formula(op, operands, bound=int(op is Op.ATMOST))
    return made[top]
