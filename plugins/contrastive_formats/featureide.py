"""Reads a feature model in FeatureIDE's XML as a rulebook, with a flag for each feature.

A *flag* is a Boolean variable.
"""

from pathlib import Path

from contrastive import Formula, InputError, Op, atom, unknown
from contrastive.rules import Feature, Rulebook
from contrastive.textfiles import at_line
from contrastive_formats.features import add_feature, add_group
from contrastive_formats.xml_files import Element

_GROUPS = ("or", "alt")
_FEATURES = ("and", "feature", *_GROUPS)
_OPS = {
    "conj": Op.AND,
    "disj": Op.OR,
    "not": Op.NOT,
    "imp": Op.IMPLIES,
    "eq": Op.IFF,
    "atmost1": Op.ATMOST,
}
_ARITIES = {Op.NOT: 1, Op.IMPLIES: 2, Op.IFF: 2}
_REMARKS = ("description", "graphics", "tags", "property", "attribute", "calculations")


def read_featureide(path: Path, root: Element) -> Rulebook:
    """Returns the rules of the feature tree, and then the cross-tree constraints."""
    book = Rulebook(path)
    root_features = [
        feature for struct in root.all("struct") for feature in _logical_children(struct)
    ]
    if len(root_features) != 1:
        raise InputError(f"{path}:{root.line}: expected a <struct> with one root feature")
    _read_tree(book, root_features[0])
    for constraints in root.all("constraints"):
        for rule in _logical_children(constraints):
            formulas = _logical_children(rule)
            if rule.tag != "rule" or len(formulas) != 1:
                raise InputError(f"{path}:{rule.line}: expected a <rule> with one formula")
            book.add(_formula(book, formulas[0]), rule.line)
    return book


def _logical_children(element: Element) -> list[Element]:
    """Returns the children that have a logical meaning."""
    return [child for child in element.children if child.tag not in _REMARKS]


def _read_tree(book: Rulebook, root_feature: Element) -> None:
    """Adds the features below a root to the rulebook, with the rules of the tree."""
    groups = []
    pending: list[tuple[Element, Element | None]] = [(root_feature, None)]
    while pending:
        element, parent = pending.pop()
        name = element.attributes.get("name")
        if element.tag not in _FEATURES or not name:
            raise InputError(f"{book.file}:{element.line}: expected a feature with a name")
        # In a group, FeatureIDE writes `mandatory` but gives it no meaning.
        is_in_group = parent is not None and parent.tag in _GROUPS
        add_feature(
            book,
            name,
            element.line,
            parent.attributes["name"] if parent else None,
            is_mandatory=element.attributes.get("mandatory") == "true" and not is_in_group,
            is_abstract=element.attributes.get("abstract") == "true",
        )
        children = _logical_children(element)
        pending += [(child, element) for child in reversed(children)]
        if element.tag in _GROUPS and children:
            groups.append(element)
    for group in groups:
        members = [child.attributes["name"] for child in _logical_children(group)]
        most = 1 if group.tag == "alt" else len(members)
        add_group(book, group.attributes["name"], members, group.line, least=1, most=most)
        if len(members) == 1:  # FeatureIDE takes a group's only member to be mandatory.
            book.features[members[0]] = Feature(group.attributes["name"], is_mandatory=True)
    book.rules.sort(key=lambda rule: rule.line or 0)


def _formula(book: Rulebook, top: Element) -> Formula:
    """Returns a constraint's formula. It is built from the leaves up, to avoid recursion."""
    elements = [top]
    for element in elements:
        elements += element.children
    formulas: dict[Element, Formula] = {}
    for element in reversed(elements):
        operands = tuple(formulas.pop(child) for child in element.children)
        with at_line(book.path, element.line):
            if element.tag == "var":
                formulas[element] = atom(_feature_name(book, element))
            else:
                formulas[element] = _operation(element.tag, operands)
    return formulas[top]


def _feature_name(book: Rulebook, variable: Element) -> str:
    """Returns the feature that a `<var>` names, or raises InputError.

    Spaces at the ends may belong to the name, or come from an editor that indents XML.
    """
    for name in (variable.exact_text, variable.text):
        if name in book.flags:
            return name
    raise unknown("feature", variable.text, book.flags)


def _operation(tag: str, operands: tuple[Formula, ...]) -> Formula:
    """Returns the formula of an operator such as `<conj>`, or raises InputError."""
    if tag not in _OPS:
        raise unknown("operator", tag, _OPS)
    op = _OPS[tag]
    if not operands or len(operands) != _ARITIES.get(op, len(operands)):
        raise InputError(f"<{tag}> cannot have {len(operands)} operands")
    return Formula(op, operands, bound=1 if op is Op.ATMOST else 0)
