"""The types of a DMN file: built-in ones, and those of its `itemDefinition`s.

DMN (Decision Model and Notation) is an XML standard for decision tables, and FEEL is the language
of its expressions.
"""

from typing import NamedTuple

from contrastive_formats.xml_files import Element

_KINDS = {
    **dict.fromkeys(("number", "double", "decimal", "float", "integer", "long", "int"), "number"),
    **dict.fromkeys(("time", "datetime", "date and time"), "time"),
    **dict.fromkeys(("daytimeduration", "days and time duration"), "duration"),
    **dict.fromkeys(("yearmonthduration", "years and months duration"), "duration"),
    "date": "date",
    "string": "string",
    "boolean": "boolean",
    "list": "list",
}
_INTEGERS = ("integer", "long", "int")
VARIABLE_KINDS = (None, "number", "string", "boolean", "date")
"""The kinds of type that a variable of a rulebook can have."""


class DataType(NamedTuple):
    """A type, resolved through the definitions that it is based on."""

    kind: str | None
    """Such as `number`, `string`, `boolean` or `list`. None if any value will do."""
    is_integer: bool
    """Whether it is a number that must be whole."""
    allowed_values: list[Element]
    """The lists of values of the type and of its base types. A value must be in all of them."""
    fields: dict[str, Element]
    """The `itemComponent`s of a structure, by name."""


class DataTypes:
    """The `itemDefinition`s of one file, by which the type of any element is looked up."""

    def __init__(self, root: Element) -> None:
        self._definitions = {name_of(item): item for item in root.all("itemDefinition")}

    def of(self, element: Element | None) -> DataType:
        """Returns the type that a variable, a column or a field states. None gives any type."""
        allowed_values: list[Element] = []
        visited: set[Element] = set()
        type_name = ""
        while element is not None and element not in visited:
            visited.add(element)
            allowed_values += element.all("allowedValues", "typeConstraint")
            if element.attributes.get("isCollection") == "true":
                return DataType("list", is_integer=False, allowed_values=[], fields={})
            fields = {name_of(field): field for field in element.all("itemComponent")}
            if fields:
                return DataType("structure", is_integer=False, allowed_values=[], fields=fields)
            type_name = self._type_name(element)
            element = self._definitions.get(type_name)
        built_in = type_name.lower()
        return DataType(_KINDS.get(built_in), built_in in _INTEGERS, allowed_values, {})

    def _type_name(self, element: Element) -> str:
        """Returns the element's `typeRef`, without the namespace that DMN 1.1 puts before it."""
        type_ref = single_spaced(element.attributes.get("typeRef") or element.text_at("typeRef"))
        if type_ref in self._definitions:
            return type_ref
        return type_ref.rpartition("}")[2].rpartition(":")[2]


def name_of(element: Element) -> str:
    """Returns the element's `name` attribute, single-spaced, or "" if it has none."""
    return single_spaced(element.attributes.get("name", ""))


def single_spaced(name: str) -> str:
    """Returns the name as FEEL compares it, for which any run of white space is one space."""
    return " ".join(name.split())
