"""Finds and replaces the tests of decisions' outputs within formulas.

A test such as `risk = High` stands for a formula over the inputs of the decision `risk`. The
rulebook wraps that formula in a conjunction of one operand, and gives the wrapper a name. So the
formula means the same to every solver, and the test can still be told from the rest.
"""

from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple, Protocol

from contrastive.logic.formula import Formula, all_of, substituted, walk
from contrastive.logic.notation import Op
from contrastive.rules.decisions import Decision


class OutputTest(NamedTuple):
    """That one output of a decision has one of some values, none of which is null."""

    decision: Decision
    place: int
    """The output's place among the decision's outputs."""
    values: tuple[Any, ...]

    @property
    def name(self) -> str:
        """The name of the wrapper, which equal tests share."""
        return repr((self.decision.name, self.place, self.values))

    def formula(self) -> Formula:
        """Returns the wrapped formula. Like `Decision.gives`, it assumes that the policy is met."""
        values = set(self.values)
        passes = self.decision.gives(lambda outcome: outcome[self.place] in values)
        return self.wrapped(passes)

    def wrapped(self, passes: Formula) -> Formula:
        """Returns a formula that means this test, in its wrapper."""
        return Formula(Op.AND, (passes,), name=self.name)


class HasOutputTests(Protocol):
    """A rulebook, as far as this module needs it."""

    @property
    def output_tests(self) -> Mapping[str, OutputTest]: ...


def _is_test(node: Formula) -> bool:
    return bool(node.name) and node.op is Op.AND


def output_tests(book: HasOutputTests, formulas: Iterable[Formula]) -> list[OutputTest]:
    """Returns the tests of outputs in some formulas, without the tests within those."""
    nodes = walk(all_of(formulas), enter=lambda node: not _is_test(node))
    names = dict.fromkeys(node.name for node in nodes if _is_test(node))
    return [book.output_tests[name] for name in names]


def with_output_tests(
    book: HasOutputTests, formula: Formula, meaning: Callable[[OutputTest], Formula]
) -> Formula:
    """Returns the formula with another meaning for each test of an output."""

    def replacement(node: Formula) -> Formula | None:
        return meaning(book.output_tests[node.name]) if _is_test(node) else None

    return substituted(formula, replacement)
