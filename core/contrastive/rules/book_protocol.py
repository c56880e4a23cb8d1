"""A rulebook, as far as the modules that give formulas and expressions their meaning need it.

`Rulebook` calls those modules, so they cannot import it. It documents each of these members.
"""

from typing import Any, Protocol

from contrastive.logic.formula import Formula
from contrastive.rules.decisions import Decision
from contrastive.rules.outputs import OutputTest
from contrastive.variables.axis import Axis
from contrastive.variables.comparisons import Test
from contrastive.variables.expressions import Expression
from contrastive.variables.linear import Linear
from contrastive.variables.variable import Variable


class Book(Protocol):
    """The names that a formula may read, and the ways to add the atoms that it needs."""

    flags: dict[str, int]
    axes: dict[str, Axis]
    outputs: dict[str, tuple[Decision, int]]
    output_tests: dict[str, OutputTest]
    lets: dict[str, Expression]
    computed: dict[str, Expression]
    line: int | None
    _declared_flags: list[str]

    def knows(self, name: str) -> bool: ...

    def variable(self, name: str) -> Variable: ...

    def refuse_unused(self, name: str) -> None: ...

    def flag(self, name: str) -> int: ...

    def declare(self, variable: Variable, line: int | None = None) -> None: ...

    def compute(self, expression: Expression, is_flag: bool = False) -> str: ...

    def add_division(self, text: str, is_by_zero: Formula) -> None: ...

    def consult(self, decision: Decision) -> None: ...

    def compared(self, name: str, test: Test, value: Any) -> Formula: ...

    def compared_sum(self, total: Linear, test: Test) -> Formula: ...

    def output_is(self, decision: Decision, place: int, values: tuple[Any, ...]) -> Formula: ...
