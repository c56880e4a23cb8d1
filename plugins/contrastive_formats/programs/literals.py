"""Takes a rule apart into its head and its body's literals, as text from which queries are built.

Pools, intervals and `_` hide which atom a literal stands for, so they are replaced.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from clingo import ast

from contrastive_formats.programs.source import STRING
from contrastive_formats.programs.syntax import Statement

FRESH = "_Contrastive"
"""The start of the names of the variables that are added to a rule."""
_VARIABLE = re.compile(rf"{STRING}|(?<![\w'])_*[A-Z][\w']*")


class BodyLiteral(NamedTuple):
    """A literal of a rule's body."""

    text: str
    variables: frozenset[str]
    """Its global variables, which are those that the whole rule shares."""
    atom: str = ""
    """For a plain literal, its atom. Each `_` there has become a variable of its own."""
    is_positive: bool = False


class PlainRule(NamedTuple):
    """A rule with no pools, and with no intervals in the atoms of its body."""

    statement: Statement
    head: BodyLiteral
    body: list[BodyLiteral]


def plain_rules(statement: Statement, text: str) -> Iterator[PlainRule]:
    """Yields the rules that a statement with this text stands for, one for each term of a pool."""
    nodes: list[ast.AST] = []
    ast.parse_string(text, nodes.append)
    for node in nodes:
        if node.ast_type is not ast.ASTType.Rule:
            continue
        for rule in node.unpool():
            shared = _global_variables(rule)
            namer = _TermNamer()
            body = [_body_literal(literal, shared, namer) for literal in rule.body]
            head = BodyLiteral(str(rule.head), _variables_in(rule.head), str(rule.head), True)
            yield PlainRule(statement, head, [*namer.ranges, *body])


def _body_literal(node: ast.AST, shared: frozenset[str], namer: "_TermNamer") -> BodyLiteral:
    """Returns a literal of the body of a rule whose global variables are `shared`."""
    is_plain = (
        node.ast_type is ast.ASTType.Literal
        and node.atom.ast_type is ast.ASTType.SymbolicAtom
        and node.sign != ast.Sign.DoubleNegation
    )
    if not is_plain:
        return BodyLiteral(str(node), _variables_in(node) & shared)
    atom = namer.name_intervals(node.atom)
    named_atom = namer.name_anonymous(atom)
    if node.sign == ast.Sign.NoSign:
        return BodyLiteral(str(named_atom), _variables_in(named_atom), str(named_atom), True)
    return BodyLiteral(f"not {atom}", _variables_in(atom), str(named_atom))


class _TermNamer(ast.Transformer):
    """Puts new variables in the place of intervals and of `_`, so that a query can report them."""

    def __init__(self) -> None:
        self.ranges: list[BodyLiteral] = []
        """For each replaced interval, the literal that lets its variable range over it."""
        self._numbers = count()

    def name_intervals(self, atom: ast.AST) -> ast.AST:
        """Returns the atom without intervals."""
        return self.visit(atom, False) if ".." in str(atom) else atom

    def name_anonymous(self, atom: ast.AST) -> ast.AST:
        """Returns an atom that has no intervals, without anonymous variables."""
        return self.visit(atom, True) if "_" in str(atom) else atom

    def visit_Interval(self, interval: ast.AST, _: bool) -> ast.AST:
        """Returns the variable for an interval. The transformer calls this."""
        name = f"{FRESH}{next(self._numbers)}"
        self.ranges.append(BodyLiteral(f"{name} = {interval}", _variables_in(interval) | {name}))
        return ast.Variable(interval.location, name)

    def visit_Variable(self, variable: ast.AST, names_anonymous: bool) -> ast.AST:
        """Returns the variable, or a new one for `_`. The transformer calls this."""
        if names_anonymous and variable.name == "_":
            return variable.update(name=f"{FRESH}{next(self._numbers)}")
        return variable


def _global_variables(rule: ast.AST) -> frozenset[str]:
    """Returns a rule's variables, without those that are local to an aggregate or a condition."""
    parts = [rule.head]
    for literal in rule.body:
        if literal.ast_type is ast.ASTType.ConditionalLiteral:
            continue
        if literal.atom.ast_type in (ast.ASTType.Aggregate, ast.ASTType.BodyAggregate):
            guards = (literal.atom.left_guard, literal.atom.right_guard)
            parts += [guard for guard in guards if guard is not None]
        else:
            parts.append(literal)
    return frozenset().union(*map(_variables_in, parts))


def _variables_in(node: ast.AST) -> frozenset[str]:
    """Returns the names of the variables in a part of a rule, without `_`."""
    return frozenset(_variables_in_text(str(node)))


def _variables_in_text(text: str) -> list[str]:
    return [token for token in _VARIABLE.findall(text) if not token.startswith('"')]


def has_variables(atom: str) -> bool:
    """Whether an atom that `substituted` has returned is not ground."""
    without_strings = re.sub(STRING, "", atom)
    return bool(_variables_in_text(atom) or re.search(r"(?<![\w'])_(?![\w'])", without_strings))


def variables_of(body: Iterable[BodyLiteral]) -> list[str]:
    """Returns the global variables of some literals, in sorted order."""
    return sorted({name for literal in body for name in literal.variables})


def substituted(text: str, binding: dict[str, str]) -> str:
    """Returns a literal with the values of its bound variables. One that was `_` is so again."""

    def value_of(token: re.Match[str]) -> str:
        return binding.get(token[0], "_" if token[0].startswith(FRESH) else token[0])

    return _VARIABLE.sub(value_of, text)
