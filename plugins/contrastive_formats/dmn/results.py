"""Turns the value of a decision that is no table into outputs, which an outcome can hold."""

from contrastive.expressions import Expression, constant
from contrastive_formats.dmn.data_types import VARIABLE_KINDS
from contrastive_formats.dmn.resolving import single
from contrastive_formats.dmn.scope import Function, Scope, Value, input_type
from contrastive_formats.dmn.steps import input_path, is_collected


def results_of(value: Value, name: str, scope: Scope, prefix: str = "") -> dict[str, Expression]:
    """Returns the outputs of a decision's value: itself, or each field under its dotted name."""
    if isinstance(value, dict):
        results: dict[str, Expression] = {}
        for key, part in value.items():
            if not isinstance(part, Function):
                results |= results_of(part, prefix + key, scope, f"{prefix}{key}.")
        if results:
            return results
    if isinstance(value, Expression) and is_collected(value):
        return {name: value}
    path = input_path(value)
    if path is not None and input_type(scope.diagram, path).kind not in VARIABLE_KINDS:
        return {name: constant(f"(the input {path})")}  # So the case need not give all of it.
    return {name: literal_list(value) or single(value, scope)}


def literal_list(value: Value) -> Expression | None:
    """Returns a list of literals as one constant, or None for any other value."""
    if not isinstance(value, list):
        return None
    literals = [item for item in value if isinstance(item, Expression) and item.kind]
    return constant(tuple(item.value for item in literals)) if literals == value else None


def with_outputs(value: Value, outputs: dict[Expression, Expression]) -> Value:
    """Returns a decision's value as others read it: through its outputs, but for mere inputs."""
    if isinstance(value, dict):
        return {key: with_outputs(part, outputs) for key, part in value.items()}
    if isinstance(value, Expression) and not input_path(value) and not is_collected(value):
        return outputs.get(value, value)
    return value
