"""Names the *free* inputs, which stand for expressions that we cannot compute, such as scripts."""

from typing import NamedTuple

from contrastive.expressions import Expression, named
from contrastive_formats.dmn.data_types import VARIABLE_KINDS, DataType, single_spaced
from contrastive_formats.dmn.diagram import Diagram
from contrastive_formats.dmn.scope import Bindings, Scope, Value
from contrastive_formats.dmn.steps import input_path
from contrastive_formats.xml_files import Element


class FreeInput(NamedTuple):
    """An input that stands for an expression that we cannot compute."""

    text: str
    data_type: DataType
    bindings: Bindings
    """What its names mean. Two calls of one knowledge model share the text, but not these."""

    @property
    def is_written_out(self) -> bool:
        """Whether the text has all of its logic, and does not say `(relation at line 12)`."""
        return " at line " not in self.text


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
        free = FreeInput(text, data_type, scope.bindings(text))
        real_inputs = set(self._diagram.input_data)
        if label != scope.owner:  # A column with a decision's name reads that decision.
            real_inputs |= self._diagram.column_heads | self._diagram.mentioned_names
            real_inputs.discard(text)
        name = single_spaced(label)
        number = 1
        while name in real_inputs or self._means_something_else(name, free):
            number += 1
            name = f"{single_spaced(label)} ({number})"
        self.by_label.setdefault(name, free)
        return named(name)

    def _means_something_else(self, label: str, free: FreeInput) -> bool:
        """Whether a label already stands for an input that may differ from this one."""
        other = self.by_label.get(label, free)
        return (other.text, other.bindings) != (free.text, free.bindings)

    def is_untyped(self, value: Value) -> bool:
        """Whether a value is a free input that may stand for a list or a range."""
        free = self.by_label.get(input_path(value) or "")
        return free is not None and free.data_type.kind is None
