"""Resolves what the expression over a DMN column names: an input, or a required decision."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from contrastive_formats.dmn.data_types import DataType
from contrastive_formats.dmn.decision_table import Column, DecisionTable
from contrastive_formats.dmn.diagram import Diagram, aliases, variable_names
from contrastive_formats.xml_files import Element

_PLAIN_NAME = re.compile(r"[^\W\d][\w ']*")
_KEYWORD = re.compile(r"\b(?:and|or|not|in|between|if|instance of)\b|^(?:true|false|null)$")
_ESCAPED_NAME = re.compile(r"`([^`]+)`")
"""Camunda 8 puts a name with spaces or signs in backticks."""


class Input(NamedTuple):
    """A value that the case gives."""

    name: str
    data_type: DataType
    """The type of the input data or of its field, which binds every table."""


class Output(NamedTuple):
    """One output of a table, by its `place` among the table's outputs."""

    table: DecisionTable
    place: int


Source = Input | list[Output]
"""Where a column gets its value. Of several outputs, the last one that has a value counts."""


def source_of(
    diagram: Diagram, tables: Mapping[Element, DecisionTable], table: DecisionTable, column: Column
) -> Source:
    """Returns where a column gets its value from. `tables` has all that the table requires."""
    name = _ESCAPED_NAME.sub(r"\1", column.expression)
    required = [tables[decision] for decision in diagram.required_by(table.decision)]
    if diagram.is_camunda:
        # Its engine sets a variable for each output of each decision that it has run so far.
        earlier = diagram.in_order([table.decision])[:-1]
        outputs = _outputs_named(name, [tables[decision] for decision in earlier])
        if outputs:
            return outputs
    is_input_data = name in diagram.input_data and not diagram.is_camunda
    names_of = variable_names if is_input_data else aliases
    for upstream in required:
        for alias in names_of(upstream.decision):
            if name == alias or name.startswith(f"{alias}."):
                return [_output_of(diagram, upstream, column, name[len(alias) + 1 :])]
    outputs = [] if is_input_data else _outputs_named(name, required)
    if len(outputs) > 1:
        choices = " or ".join(f"{output.table.name}.{name}" for output in outputs)
        cause = f"several decisions that {table.name!r} requires give {name!r}; write {choices}"
        raise diagram.error(column.element, cause)
    return outputs or _input(diagram, column, name)


def _outputs_named(name: str, tables: list[DecisionTable]) -> list[Output]:
    return [
        Output(table, table.output_names.index(name))
        for table in tables
        if name in table.output_names
    ]


def _output_of(diagram: Diagram, upstream: DecisionTable, column: Column, field: str) -> Output:
    """Returns the output that `DECISION.FIELD` names or, with no field, the decision's only one."""
    if field in upstream.output_names:
        return Output(upstream, upstream.output_names.index(field))
    if not field and len(upstream.output_names) == 1:
        return Output(upstream, 0)
    choices = ", ".join(f"{upstream.name}.{output}" for output in upstream.output_names)
    cause = f"the input {column.expression!r} is no output of {upstream.name!r}"
    raise diagram.error(column.element, f"{cause}; choose from {choices}")


def _input(diagram: Diagram, column: Column, name: str) -> Input:
    """Returns the input at a path such as `Client.age`.

    A name that the file declares may hold signs and keywords. In any other they are operators.
    """
    declared_path, data_type = declared_prefix(diagram, name)
    if declared_path == name:
        return Input(name, data_type)
    undeclared = _ESCAPED_NAME.sub("name", column.expression)
    if declared_path:
        undeclared = undeclared.removeprefix(f"{declared_path}.")
    for part in undeclared.split("."):
        if not _PLAIN_NAME.fullmatch(part) or _KEYWORD.search(part):
            cause = "is not a plain name; arithmetic and functions are not supported"
            raise diagram.error(column.element, f"the input {column.expression!r} {cause}")
    if data_type.kind == "list":
        cause = f"is a field of the list {declared_path!r}, and lists are not supported"
        raise diagram.error(column.element, f"the input {name!r} {cause}")
    return Input(name, diagram.types.of(None))


def declared_prefix(diagram: Diagram, name: str) -> tuple[str, DataType]:
    """Returns the longest start of a dotted name that the file declares, and the type of that.

    If `Client` has a field `address`, then `Client.address.zip` gives at least `Client.address`.
    """
    path = ""
    data_type = diagram.types.of(None)
    members = diagram.input_data
    while path != name:
        starts = [member for member in members if f"{name}.".startswith(f"{member}.")]
        if not starts:
            break
        path = max(starts, key=len)
        data_type = members[path]
        members = {
            f"{path}.{field}": diagram.types.of(element)
            for field, element in data_type.fields.items()
        }
    return path, data_type
