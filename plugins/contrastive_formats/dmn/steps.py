"""The logic of some decisions as a flat list of steps, each of which reads only earlier ones.

Contexts and calls are gone by then. A step is a table or some expressions, and a knowledge model
gives its steps once for each call. In a step's expressions, a name is either the path of an input,
such as `Client.age`, or a tuple of `Output`s, of which the last that has a value counts.
"""

from dataclasses import dataclass, field
from typing import NamedTuple

from contrastive.expressions import NAME, Expression, constant, named
from contrastive_formats.dmn.decision_table import (
    Column,
    DecisionTable,
    OutputExpression,
    TableRule,
)


@dataclass(eq=False)
class Step:
    """Something that gives a value to each of its outputs."""

    name: str
    line: int
    required: list["Step"] = field(default_factory=list, kw_only=True)
    """For a decision of the file, those that it requires, whether it reads them or not."""

    @property
    def output_names(self) -> tuple[str, ...]:
        """The name of each output."""
        raise NotImplementedError

    @property
    def expressions(self) -> list[Expression]:
        """All that the step evaluates."""
        raise NotImplementedError

    def output(self, place: int) -> Expression:
        """Returns the name by which later steps read an output."""
        return named((Output(self, place),))

    def earlier_steps(self) -> list["Step"]:
        """Returns the steps that this one requires or reads directly."""
        names = [name for expression in self.expressions for name in expression.names]
        read = [output.step for name in names if isinstance(name, tuple) for output in name]
        return list(dict.fromkeys([*self.required, *read]))


class Output(NamedTuple):
    """One output of a step, by its `place` among the step's outputs."""

    step: Step
    place: int


@dataclass(eq=False)
class ExpressionStep(Step):
    """A decision that is no table or, if it `is_local`, a context's entry or a call's argument."""

    results: dict[str, Expression]
    """The expression of each output, by name."""
    text: str = ""
    """The logic as it is written."""
    is_local: bool = False

    @property
    def output_names(self) -> tuple[str, ...]:
        """The name of each output."""
        return tuple(self.results)

    @property
    def expressions(self) -> list[Expression]:
        """The expression of each output."""
        return list(self.results.values())


class BoundColumn(NamedTuple):
    """A table's column, with what its names mean in one use of the table."""

    column: Column
    subject: Expression | None
    """The value that the column tests. None if it is blank, or only its `conditions` read that."""
    conditions: dict[str, Expression]
    """By text, the meaning of its tests, but for simple ones of an input or a table's literals."""


@dataclass(eq=False)
class TableStep(Step):
    """One use of a table."""

    table: DecisionTable
    columns: list[BoundColumn]
    results: dict[str, Expression]
    """The meaning of each output entry that is no literal, by its text."""
    guard: Expression | None
    """For a table that is called in a branch of an `if`, the condition of that branch."""

    @property
    def output_names(self) -> tuple[str, ...]:
        """The name of each output. A single one may take that of the step."""
        return tuple(name or self.name for name in self.table.output_names)

    @property
    def expressions(self) -> list[Expression]:
        """The columns' subjects and conditions, the results and the guard."""
        expressions = [bound.subject for bound in self.columns]
        for bound in self.columns:
            expressions += bound.conditions.values()
        return list(filter(None, [*expressions, *self.results.values(), self.guard]))

    def result(self, rule: TableRule, place: int) -> Expression:
        """Returns the meaning of a rule's entry for one output."""
        entry = rule.outcome[place]
        return self.results[entry.text] if isinstance(entry, OutputExpression) else constant(entry)


def input_path(value: object) -> str | None:
    """Returns the path of the input that a value is, or None if it is anything else."""
    if isinstance(value, Expression) and value.operation == NAME and isinstance(value.value, str):
        return value.value
    return None


def outputs_of(value: object) -> tuple[Output, ...]:
    """Returns the outputs that a value names, which are none if it is anything else."""
    if isinstance(value, Expression) and value.operation == NAME and isinstance(value.value, tuple):
        return value.value
    return ()


def is_collected(value: object) -> bool:
    """Whether a value is the list that a table collects."""
    return any(
        isinstance(step, TableStep) and step.table.gives_list for step, _ in outputs_of(value)
    )


def is_list_output(value: object) -> bool:
    """Whether a value is a table's output to which some rule gives a list."""
    return any(
        step.result(rule, place).kind == "list"
        for step, place in outputs_of(value)
        if isinstance(step, TableStep) and step.results
        for rule in step.table.rules_with_default()
    )


def needed_for(last_steps: list[Step]) -> list[Step]:
    """Returns these steps and all that they need, depth first, each after those that it needs."""
    finished: dict[Step, None] = {}
    pending = [(step, False) for step in reversed(last_steps)]
    while pending:
        step, is_ready = pending.pop()
        if is_ready:
            finished[step] = None
        elif step not in finished:
            pending.append((step, True))
            pending += [(earlier, False) for earlier in reversed(step.earlier_steps())]
    return list(finished)
