"""Names the *free* inputs, which stand for expressions that we cannot compute, such as scripts."""

from typing import NamedTuple

from contrastive.expressions import Expression, named
from contrastive_formats.dmn.data_types import VARIABLE_KINDS, DataType
from contrastive_formats.dmn.diagram import Diagram
from contrastive_formats.dmn.scope import Scope, Value
from contrastive_formats.xml_files import Element


class FreeInput(NamedTuple):
    """An input that stands for an expression that we cannot compute."""

    text: str
    data_type: DataType
    context: str
    """Where local names give the text a meaning of its own, or "" if it means the same anywhere."""


class FreeInputs:
    """The free inputs of one question, each under a label of its own."""

    def __init__(self, diagram: Diagram) -> None:
        self._diagram = diagram
        self.by_label: dict[str, FreeInput] = {}

    def of_element(self, label: str, text: str, typed: Element | None, scope: Scope) -> Value:
        """Returns a free input of an element's type. A structure has one for each field."""
        data_type = self._diagram.types.of(typed)
        if not data_type.fields:
            return self.of_type(label, text, data_type, scope)
        return {
            key: self.of_type(f"{label}.{key}", text, self._diagram.types.of(field), scope)
            for key, field in data_type.fields.items()
        }

    def of_type(self, label: str, text: str, data_type: DataType, scope: Scope) -> Expression:
        """Returns the input that stands for a text. Two meanings never share a label."""
        if data_type.kind not in VARIABLE_KINDS:
            data_type = self._diagram.types.of(None)
        free = FreeInput(text, data_type, scope.owner if scope.local_values else "")
        real_inputs = (self._diagram.input_data.keys() | self._diagram.column_heads) - {text}
        if label == scope.owner:
            real_inputs = set(self._diagram.input_data)  # A column of that name reads the decision.
        name, number = " ".join(label.split()), 1
        while name in real_inputs or not _means_the_same(
            self.by_label.setdefault(name, free), free
        ):
            number += 1
            name = f"{label} ({number})"
        return named(name)


def _means_the_same(first: FreeInput, second: FreeInput) -> bool:
    return (first.text, first.context) == (second.text, second.context)
