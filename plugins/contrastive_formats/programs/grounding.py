"""A logic program's ground rules, by clingo."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import clingo
from clingo import ast

from contrastive import InputError
from contrastive.textfiles import read_text

MAX_RULES = 500_000
_REFUSED = {
    ast.ASTType.Script: "an embedded script",
    ast.ASTType.Minimize: "an optimisation",
    ast.ASTType.Edge: "#edge",
    ast.ASTType.TheoryDefinition: "a theory",
    ast.ASTType.Aggregate: "a choice",
    ast.ASTType.HeadAggregate: "a choice",
    ast.ASTType.Disjunction: "a disjunction",
    ast.ASTType.TheoryAtom: "a theory",
}
CONSTRAINT = 0
"""The head of an integrity constraint."""


class Body(NamedTuple):
    """It holds if the weights of its true literals reach the bound."""

    literals: Sequence[tuple[int, int]]
    bound: int


class Ground(clingo.Observer):
    def __init__(self, path: Path) -> None:
        self.path, self._count = path, 0
        self.bodies: defaultdict[int, list[Body]] = defaultdict(list)
        self.externals: set[int] = set()
        self._lines: dict[str, int] = {}
        messages: list[str] = []
        text, control = read_text(path), clingo.Control(logger=lambda _, x: messages.append(x))
        if found := re.search(r"^[^%\n]*#include", text, re.MULTILINE):
            line = text.count("\n", 0, found.end()) + 1
            raise InputError(f"{path}:{line}: #include is not supported; join the files")
        control.register_observer(self, replace=True)
        try:
            statements: list[ast.AST] = []
            ast.parse_string(text, statements.append, logger=lambda _, x: messages.append(x))
            with ast.ProgramBuilder(control) as builder:
                for statement in statements:
                    builder.add(self._checked(statement))
            control.ground([("base", [])])
        except RuntimeError as error:
            cause = next((each for each in messages if "error" in each), str(error))
            raise InputError(" ".join(cause.replace("<string>", str(path)).split())) from None
        self.names = {each.literal: str(each.symbol) for each in control.symbolic_atoms}

    def _checked(self, statement: ast.AST) -> ast.AST:
        is_rule, line = statement.ast_type is ast.ASTType.Rule, statement.location.begin.line
        what = _REFUSED.get((statement.head if is_rule else statement).ast_type)
        if statement.ast_type is ast.ASTType.Program and statement.name != "base":
            what = "a part other than base"
        if what:
            raise InputError(f"{self.path}:{line}: {what} is not supported; inputs are #external")
        if (is_rule and "not " in str(statement)) or (is_rule and "{" in str(statement)):
            self._lines.setdefault(str(statement.head).partition("(")[0], line)
        return statement

    def place_of(self, atoms: Sequence[int]) -> str:
        """That of the first rule with a negation or an aggregate for one of these."""
        own = (self._lines.get(self.names.get(each, "").partition("(")[0]) for each in atoms)
        return f"{self.path}:{min(filter(None, own), default=1)}"

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        self.weight_rule(choice, head, len(body), [(each, 1) for each in body])

    def weight_rule(
        self, choice: bool, head: Sequence[int], lower_bound: int, body: Sequence[tuple[int, int]]
    ) -> None:
        if choice or head[1:]:
            raise InputError(f"{self.path}: an aggregate depends on itself, and is not monotone")
        self._add_one()
        self.bodies[head[0] if head else CONSTRAINT].append(Body(body, lower_bound))

    def external(self, atom: int, value: Any) -> None:
        self._add_one()
        self.externals.add(atom)

    def _add_one(self) -> None:
        self._count += 1
        if self._count > MAX_RULES:
            raise InputError(f"{self.path}: its grounding has over {MAX_RULES:,} rules")
