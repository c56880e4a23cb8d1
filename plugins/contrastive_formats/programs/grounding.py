"""Grounds a logic program with clingo, which turns its rules into rules without variables.

clingo can fill the memory, or join for hours, before it reports a single rule, and it ignores
Ctrl-C meanwhile. So it runs in a worker, with limits on both.
"""

import mmap
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import clingo
from clingo import ast

from contrastive import BackendError, InputError, call_within, reading_time_limit
from contrastive.textfiles import read_text
from contrastive_formats.programs.source import check_source

MAX_RULES = 500_000
"""The most ground rules and `#external` atoms that a program may have."""
MAX_BYTES = 512 * 2**20
"""The most memory that grounding may add to its worker process."""
MAX_SECONDS = 60
"""The time limit on grounding, unless the user has set one."""
_REFUSED = {
    ast.ASTType.Minimize: "an optimisation",
    ast.ASTType.Edge: "#edge",
    ast.ASTType.TheoryDefinition: "a theory",
    ast.ASTType.Aggregate: "a choice",
    ast.ASTType.HeadAggregate: "a choice",
    ast.ASTType.Disjunction: "a disjunction",
    ast.ASTType.TheoryAtom: "a theory",
}
_WITHOUT_LOGIC = (
    ast.ASTType.ShowSignature,
    ast.ASTType.ShowTerm,
    ast.ASTType.Heuristic,
    ast.ASTType.ProjectAtom,
    ast.ASTType.ProjectSignature,
)
_OPPOSITE_SIGNS = {
    ast.Sign.NoSign: ast.Sign.Negation,
    ast.Sign.Negation: ast.Sign.DoubleNegation,
    ast.Sign.DoubleNegation: ast.Sign.Negation,
}
_VIOLATION = "Violation"
"""The atom `Violation(n)` holds if constraint n is broken. No program can spell this name."""


class Body(NamedTuple):
    """The body of a ground rule. It holds if the weights of its true literals reach the bound."""

    literals: Sequence[int]
    bound: int
    weights: Sequence[int] | None = None
    """None if all are 1, which saves much memory."""


class Constraint(NamedTuple):
    """An integrity constraint as it was written, with the bodies of its ground instances."""

    line: int | None
    """None for a constraint that clingo adds for a classical negation."""
    text: str
    bodies: list[Body]


@dataclass
class GroundProgram:
    """A program without variables. Atoms are numbers, and `not a` is the negative of a's."""

    path: Path
    bodies: dict[int, list[Body]] = field(default_factory=dict)
    """For each atom, the bodies of the rules that derive it."""
    constraints: list[Constraint] = field(default_factory=list)
    externals: dict[int, bool] = field(default_factory=dict)
    """The `#external` atoms, each with the value that it has unless one is assigned."""
    names: dict[int, str] = field(default_factory=dict)
    """The text of each atom, such as `edge(1,2)`. clingo's auxiliary atoms have none."""
    underivable: set[str] = field(default_factory=set)
    """The atoms that the program mentions, but for which grounding leaves no rule."""
    negation_lines: dict[str, int] = field(default_factory=dict)
    """For each predicate, the line of its first rule with a negation or an aggregate."""

    def place_of(self, atoms: Sequence[int]) -> str:
        """Returns the place of the first rule with a negation or an aggregate for these atoms."""
        predicates = [_predicate(self.names.get(number, "")) for number in atoms]
        lines = [self.negation_lines[name] for name in predicates if name in self.negation_lines]
        return f"{self.path}:{min(lines, default=1)}"


def ground(path: Path) -> GroundProgram:
    """Returns a file's ground program. Raises InputError with the line, or the limit it is over."""
    text = read_text(path)
    check_source(path, text)
    seconds = reading_time_limit() or MAX_SECONDS
    try:
        return call_within(seconds, partial(_ground_text, path, text, MAX_RULES, MAX_BYTES))
    except TimeoutError:
        raise InputError(
            f"{path}: its grounding takes over the time limit of {seconds:g} s"
        ) from None
    except BackendError as error:
        cause = f"clingo failed on it, as it does on very deeply nested terms: {error}"
        raise InputError(f"{path}: {cause}") from None


def _ground_text(path: Path, text: str, max_rules: int, max_bytes: int) -> GroundProgram:
    """Returns the ground program. This is what runs in the worker."""
    with suppress(MemoryError), _memory_limit(max_bytes):
        return _Grounder(path, text, max_rules).run()
    raise InputError(f"{path}: its grounding is too large; the limit is {max_bytes // 2**20:,} MiB")


@contextmanager
def _memory_limit(max_bytes: int) -> Iterator[None]:
    """Lets this process grow by only so much in the block. Linux alone enforces that."""
    if sys.platform != "linux":
        yield
        return
    import resource

    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_AS)
    pages_in_use = int(Path("/proc/self/statm").read_text().split()[0])
    limit = pages_in_use * mmap.PAGESIZE + max_bytes
    if soft_limit != resource.RLIM_INFINITY:
        limit = min(limit, soft_limit)
    resource.setrlimit(resource.RLIMIT_AS, (limit, hard_limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, (soft_limit, hard_limit))


class _Grounder(clingo.Observer):
    """Hands a program to clingo, and collects the ground rules.

    Ground rules do not tell where they came from. So each constraint is given a head of its own,
    by which its instances are known afterwards.
    """

    def __init__(self, path: Path, text: str, max_rules: int) -> None:
        self._program = GroundProgram(path)
        self._text = text
        self._lines = text.encode().split(b"\n")  # clingo counts columns in bytes.
        self._max_rules = max_rules
        self._rule_count = 0
        self._implicit_constraints: list[Body] = []
        self._messages: list[str] = []

    def run(self) -> GroundProgram:
        """Returns the ground program, or raises InputError with clingo's first message."""
        control = clingo.Control(logger=self._log)
        control.register_observer(self, replace=True)
        try:
            statements: list[ast.AST] = []
            ast.parse_string(self._text, statements.append, logger=self._log)
            with ast.ProgramBuilder(control) as builder:
                for statement in statements:
                    self._refuse_unsupported(statement)
                    if statement.ast_type is ast.ASTType.Rule:
                        builder.add(self._prepared_rule(statement))
                    elif statement.ast_type not in _WITHOUT_LOGIC:
                        builder.add(statement)
            control.ground([("base", [])])
        except RuntimeError as error:
            cause = self._messages[0] if self._messages else str(error)
            cause = cause.replace("<string>", str(self._program.path))
            cause = re.sub(rf"{_VIOLATION}\(\d+\)", "#false", cause)  # As it was written.
            raise InputError(" ".join(cause.split())) from None
        self._name_atoms(control)
        return self._program

    def _log(self, code: clingo.MessageCode, message: str) -> None:
        if code is clingo.MessageCode.RuntimeError:
            self._messages.append(message)

    def _refuse_unsupported(self, statement: ast.AST) -> None:
        is_rule = statement.ast_type is ast.ASTType.Rule
        construct = _REFUSED.get((statement.head if is_rule else statement).ast_type)
        if statement.ast_type is ast.ASTType.Program and statement.name != "base":
            construct = "a part other than base"
        if construct:
            place = f"{self._program.path}:{statement.location.begin.line}"
            raise InputError(f"{place}: {construct} is not supported; inputs are #external")

    def _prepared_rule(self, rule: ast.AST) -> ast.AST:
        """Returns the rule for clingo to ground. A constraint gets the head `Violation(n)`.

        The lines of constraints, and of rules with a negation or an aggregate, are noted.
        """
        head, location = rule.head, rule.location
        if head.sign == ast.Sign.NoSign and head.atom.ast_type is ast.ASTType.SymbolicAtom:
            text = str(rule)
            if "not " in text or "{" in text:
                self._program.negation_lines.setdefault(_predicate(str(head)), location.begin.line)
            return rule
        # A head that derives nothing, such as `#false`, `not p` or `X < 3`, must merely hold.
        failed_head = head.update(sign=_OPPOSITE_SIGNS[ast.Sign(head.sign)])
        constraints = self._program.constraints
        violation = clingo.Function(_VIOLATION, [clingo.Number(len(constraints))])
        constraints.append(Constraint(location.begin.line, self._source_text(location), []))
        new_atom = ast.SymbolicAtom(ast.SymbolicTerm(location, violation))
        new_head = ast.Literal(location, ast.Sign.NoSign, new_atom)
        return rule.update(head=new_head, body=[*rule.body, failed_head])

    def _source_text(self, location: ast.Location) -> str:
        """Returns a statement as it was written, on one line."""
        lines = self._lines[location.begin.line - 1 : location.end.line]
        lines[-1] = lines[-1][: location.end.column - 1]
        lines[0] = lines[0][location.begin.column - 1 :]
        return " ".join(line.decode().strip() for line in lines)

    def _name_atoms(self, control: clingo.Control) -> None:
        """Notes the atoms' names, and moves the rules of each `Violation` to its constraint."""
        program = self._program
        for symbolic_atom in control.symbolic_atoms:
            symbol, number = symbolic_atom.symbol, symbolic_atom.literal
            if symbol.name == _VIOLATION:
                constraint = program.constraints[symbol.arguments[0].number]
                constraint.bodies.extend(program.bodies.pop(number, []))
            elif number:
                program.names[number] = str(symbol)
            else:
                program.underivable.add(str(symbol))
        # What is left is clingo's own rule that an atom excludes its classical negation.
        for body in self._implicit_constraints:
            names = ", ".join(program.names[abs(literal)] for literal in body.literals)
            text = f":- {names}." if names else "an atom and its classical negation are both facts"
            program.constraints.append(Constraint(None, text, [body]))

    def rule(self, choice: bool, head: Sequence[int], body: Sequence[int]) -> None:
        """Collects a plain ground rule. clingo calls this."""
        self._add_rule(choice, head, Body(tuple(body), len(body)))

    def weight_rule(
        self, choice: bool, head: Sequence[int], lower_bound: int, body: Sequence[tuple[int, int]]
    ) -> None:
        """Collects a ground rule whose body is a sum. clingo calls this."""
        literals = [literal for literal, _ in body]
        weights = [weight for _, weight in body]
        self._add_rule(choice, head, Body(literals, lower_bound, weights))

    def _add_rule(self, is_choice: bool, head: Sequence[int], body: Body) -> None:
        if is_choice or len(head) > 1:
            path = self._program.path
            raise InputError(f"{path}: an aggregate depends on itself, and is not monotone")
        self._count_rule()
        if head:
            self._program.bodies.setdefault(head[0], []).append(body)
        else:
            self._implicit_constraints.append(body)

    def external(self, atom: int, value: Any) -> None:
        """Collects an `#external` atom with its default value. clingo calls this."""
        self._count_rule()
        if value is not clingo.TruthValue.Release:  # A released atom is false for good.
            self._program.externals[atom] = value is clingo.TruthValue.True_

    def _count_rule(self) -> None:
        self._rule_count += 1
        if self._rule_count > self._max_rules:
            path = self._program.path
            raise InputError(f"{path}: its grounding has over {self._max_rules:,} rules")


def _predicate(atom_text: str) -> str:
    """Returns `edge` for `edge(1,2)`."""
    return atom_text.partition("(")[0]
