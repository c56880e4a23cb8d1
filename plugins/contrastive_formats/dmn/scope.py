"""Resolves what a name in DMN means: a local value, a required decision or an input."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from contrastive import InputError
from contrastive.expressions import FUNCTIONS, Expression, constant, named
from contrastive_formats.dmn import names
from contrastive_formats.dmn.data_types import DataType, name_of
from contrastive_formats.dmn.diagram import BOXED_TAGS, FEEL, Diagram, aliases, variable_names
from contrastive_formats.dmn.steps import Step, TableStep, input_path, outputs_of
from contrastive_formats.xml_files import Element

NULL = constant(None)
_PROPERTIES = ("year", "month", "day", "weekday")
"""The parts of a date. Those that the core has no function for are uncomputable."""


class UncomputableError(Exception):
    """An expression is valid, but we cannot compute it. It then becomes a free input."""


class Function(NamedTuple):
    """A business knowledge model, or a function that a context's entry defines."""

    name: str
    definition: Element
    closure: "Scope | None" = None
    """The scope in which a context defines it. A knowledge model sees only its parameters."""

    @property
    def parameters(self) -> list[str]:
        """The names of its parameters."""
        return [name_of(parameter) for parameter in self.definition.all("formalParameter")]

    @property
    def is_computable(self) -> bool:
        """Whether it has logic in FEEL, and not in Java or PMML."""
        is_feel = self.definition.attributes.get("kind", FEEL).upper() == FEEL
        return is_feel and bool(self.definition.all(*BOXED_TAGS))


Value = Expression | dict[str, "Value"] | list["Value"] | Function
"""What some logic comes to: a single value, a structure, a list of known length, or a function."""


class ReadDecision(NamedTuple):
    """A decision of the file, as those that require it see it."""

    step: Step
    value: Value
    outputs: dict[str, Value]
    """Its parts, by the names that a table may use without the decision's name before them."""


class Bindings(NamedTuple):
    """The local values that a text sees, and the decisions that it may name."""

    local_values: dict[str, Value]
    decisions: list[Element]


@dataclass(frozen=True)
class Scope:
    """The names that an expression sees, and the place in a decision at which it is evaluated."""

    diagram: Diagram
    decisions: Mapping[Element, ReadDecision]
    """Those that are read so far."""
    decision: Element | None
    """The decision whose requirements are in sight, or None within a knowledge model."""
    owner: str
    """The name for what is being evaluated, such as `Offer.fee` for an entry of a context."""
    local_values: Mapping[str, Value] = field(default_factory=dict)
    guard: Expression | None = None
    """Within a branch of an `if`, the condition under which it is taken."""
    calls: tuple[Function, ...] = ()
    """The functions that are being evaluated, from the outermost on."""

    @property
    def declared_names(self) -> frozenset[str]:
        """The names that may hold signs and keywords here."""
        declared = self.diagram.declared_names
        return declared.union(self.local_values) if self.local_values else declared

    def names_for(self, text: str) -> frozenset[str]:
        """Returns the names that hold their signs and keywords in a text.

        A name such as `debt/income` hides the quotient only where it is in sight, or is a field or
        a key. So a decision may be named after its own formula.
        """
        declared = self.declared_names
        doubtful = [name for name in names.spelling_expressions(declared) if name in text]
        if not doubtful:
            return declared
        in_sight = {*self.local_values, *self.diagram.knowledge_models}
        if self.decision is not None:
            in_sight.update(self.diagram.input_data)
        for decision in self._visible_decisions():
            in_sight.update(self._names_of(decision))
        in_sight.update(name for name in doubtful if f".{name}" in text or f"{name}:" in text)
        return declared - (set(doubtful) - in_sight)

    def bindings(self, text: str) -> Bindings:
        """Returns all that may give a text another meaning here than elsewhere in the file."""
        mentioned = [
            decision
            for decision in self._visible_decisions()
            if any(name in text for name in self._names_of(decision))
        ]
        return Bindings(dict(self.local_values), mentioned)

    def _visible_decisions(self) -> list[Element]:
        """Returns the decisions whose outputs are in sight."""
        if self.decision is None:
            return []
        if self.diagram.is_camunda:
            return self.diagram.in_order([self.decision])[:-1]
        return self.diagram.required_by(self.decision)

    def _names_of(self, decision: Element) -> list[str]:
        """Returns the names of a decision that has been read, and of its outputs."""
        return [*aliases(decision), *self.decisions[decision].outputs]

    def with_values(self, values: Mapping[str, Value]) -> "Scope":
        """Returns the scope with more local values."""
        return replace(self, local_values={**self.local_values, **values})

    def within(self, part: str) -> "Scope":
        """Returns the scope for a named part of what is being evaluated."""
        return replace(self, owner=f"{self.owner}.{part}")

    def where(self, condition: Expression) -> "Scope":
        """Returns the scope for a branch that is taken only under a condition."""
        guard = condition if self.guard is None else Expression("and", (self.guard, condition))
        return replace(self, guard=guard)

    def function(self, name: str) -> Function | None:
        """Returns the function that the file defines under this name, or None."""
        local = self.local_values.get(name)
        if isinstance(local, Function):
            return local
        model = self.diagram.knowledge_models.get(name)
        if model is None:
            return None
        return Function(name, model.first("encapsulatedLogic") or model)

    def value(self, path: str) -> Value:
        """Returns what a name such as `Client.age` means. An unknown one is an input."""
        local_names = [name for name in self.local_values if _starts(path, name)]
        if local_names:
            name = max(local_names, key=len)
            return self.field(self.local_values[name], path[len(name) + 1 :])
        value = None if self.decision is None else self._of_decisions(self.decision, path)
        if value is not None:
            return value
        function = None if path in self.diagram.input_data else self.function(path)
        if function is not None:
            return function
        if self.decision is None:
            raise InputError(f"{path!r} is no parameter of {self.calls[-1].name!r}")
        return self._input(path)

    def _of_decisions(self, decision: Element, path: str) -> Value | None:
        """Returns the value that the required decisions give to a name, or None."""
        diagram = self.diagram
        if diagram.is_camunda:
            # Its engine sets a variable for each output of each decision that it has run so far.
            earlier = [self.decisions[other] for other in self._visible_decisions()]
            values = [other.outputs[path] for other in earlier if path in other.outputs]
            if values and all(map(outputs_of, values)):
                return named(tuple(output for value in values for output in outputs_of(value)))
            if values:
                return values[-1]
        is_input_data = path in diagram.input_data and not diagram.is_camunda
        names_of = variable_names if is_input_data else aliases
        required = diagram.required_by(decision)
        for upstream in required:
            for alias in names_of(upstream):
                if _starts(path, alias):
                    return self.field(self.decisions[upstream].value, path[len(alias) + 1 :])
        givers = [other for other in required if path in self.decisions[other].outputs]
        if is_input_data or not givers:
            return None
        if len(givers) > 1:
            choices = " or ".join(f"{diagram.names[giver]}.{path}" for giver in givers)
            cause = f"several decisions that {diagram.names[decision]!r} requires give {path!r}"
            raise InputError(f"{cause}; write {choices}")
        return self.decisions[givers[0]].outputs[path]

    def field(self, owner: Value, path: str) -> Value:
        """Returns the part of a value at a dotted path, which may be empty."""
        if not path or owner == NULL:
            return owner
        if isinstance(owner, list):
            return [self.field(item, path) for item in owner]
        if isinstance(owner, dict):
            keys = [key for key in owner if _starts(path, key)]
            if not keys:
                raise InputError(f"there is no field {path!r}; choose from {', '.join(owner)}")
            key = max(keys, key=len)
            return self.field(owner[key], path[len(key) + 1 :])
        owner_path = input_path(owner)
        if owner_path is not None:
            return self._input(f"{owner_path}.{path}")
        for step, _ in outputs_of(owner):
            if isinstance(step, TableStep) and step.output_names == (path,):
                return owner
            if (
                isinstance(step, TableStep)
                and step.table.gives_literals
                and path not in _PROPERTIES
            ):
                choices = ", ".join(f"{step.name}.{output}" for output in step.output_names)
                raise InputError(f"{path!r} is no output of {step.name!r}; choose from {choices}")
        return _property(owner, path)

    def _input(self, path: str) -> Value:
        """Returns the input at a path, or a property of a date, such as `Client.born.year`."""
        declared_path, data_type = declared_prefix(self.diagram, path)
        if declared_path == path or data_type.kind in (None, "structure"):
            return named(path)
        return _property(named(declared_path), path[len(declared_path) + 1 :])


def _property(owner: Value, name: str) -> Expression:
    """Returns a property of a date or of a duration, which is a number of days here."""
    if isinstance(owner, Expression):
        if name in _PROPERTIES and name in FUNCTIONS:
            return Expression(name, (owner,))
        if name == "days" and owner.operation == "-":
            return owner
    raise UncomputableError


def _starts(path: str, name: str) -> bool:
    """Whether the path is this name, or a field of it."""
    return f"{path}.".startswith(f"{name}.")


def input_type(diagram: Diagram, path: str) -> DataType:
    """Returns the declared type of the input at a path, which is any type if there is none."""
    declared_path, data_type = declared_prefix(diagram, path)
    return data_type if declared_path == path else diagram.types.of(None)


def declared_prefix(diagram: Diagram, name: str) -> tuple[str, DataType]:
    """Returns the longest start of a dotted name that the file declares, and the type of that.

    If `Client` has a field `address`, then `Client.address.zip` gives at least `Client.address`.
    """
    path = ""
    data_type = diagram.types.of(None)
    members = diagram.input_data
    while path != name:
        starts = [member for member in members if _starts(name, member)]
        if not starts:
            break
        path = max(starts, key=len)
        data_type = members[path]
        members = {
            f"{path}.{field}": diagram.types.of(element)
            for field, element in data_type.fields.items()
        }
    return path, data_type
