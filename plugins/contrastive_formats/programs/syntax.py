"""Parses a logic program into statements, and refuses what a stratified program cannot have.

The statements are kept as text, which passes between processes and which clingo reads quickly.
Atoms are text too, spelt as clingo prints them.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import clingo
from clingo import ast

from contrastive import TRUE, Formula, InputError
from contrastive.rules import Rule
from contrastive_formats.programs.source import SourceFile, is_safe_to_parse, on_one_line
from contrastive_formats.programs.worker import in_worker

RESERVED = "__contrastive_"
"""The start of the names of the predicates that are added to a user's program."""
_ONE_ANSWER = "since a program must have at most one answer set"
_CHOICE = f"a choice is not supported, {_ONE_ANSWER}; declare what may be added as #external"
_REFUSALS = {
    ast.ASTType.Aggregate: _CHOICE,
    ast.ASTType.HeadAggregate: _CHOICE,
    ast.ASTType.Disjunction: f"a disjunction is not supported, {_ONE_ANSWER}",
    ast.ASTType.Minimize: f"an optimisation is not supported, {_ONE_ANSWER}",
    ast.ASTType.Edge: "#edge is not supported",
    ast.ASTType.TheoryDefinition: "a theory is not supported",
    ast.ASTType.TheoryAtom: "a theory is not supported",
}
_OPPOSITE_SIGNS = {
    ast.Sign.NoSign: ast.Sign.Negation,
    ast.Sign.Negation: ast.Sign.DoubleNegation,
    ast.Sign.DoubleNegation: ast.Sign.Negation,
}


class Statement(NamedTuple):
    """A fact, a rule or an integrity constraint, with its place."""

    file: str
    line: int
    source: str
    """The statement as it was written."""
    head: str = ""
    """The head of a fact or a rule."""
    violation: str = ""
    """For a constraint, the body that breaks it."""

    def as_rule(self, body: Formula = TRUE) -> Rule:
        """Returns the statement as answers name it."""
        return Rule(body, self.file, self.line, on_one_line(self.source))


@dataclass
class Program:
    """The statements of the part `base` of some files."""

    path: Path
    rules: list[Statement] = field(default_factory=list)
    constraints: list[Statement] = field(default_factory=list)
    facts: list[Statement] = field(default_factory=list)
    """The facts that are fixed knowledge."""
    case_facts: list[Statement] = field(default_factory=list)
    """The facts that may be removed."""
    absent_facts: frozenset[str] = frozenset()
    """The atoms of `case_facts` that the user has set to false. They are still inputs."""
    case_name: str = ""
    """Where the `case_facts` come from, in words. It is empty if no facts are the case."""
    constants: list[str] = field(default_factory=list)
    """The `#const` directives."""
    externals: list[str] = field(default_factory=list)
    """The `#external` directives."""
    externals_need_rules: bool = False
    """Whether an `#external` has a condition or a default value, which the rules bear on."""
    shown: list[str] = field(default_factory=list)
    """The predicates that `#show` names, such as `fly/1`."""
    shows_terms: bool = False
    notes: list[str] = field(default_factory=list)

    def with_own_facts(self) -> "Program":
        """Returns the program with its own facts as the case."""
        return replace(self, facts=[], case_facts=self.facts, case_name=str(self.path))

    def with_case(self, case: "Program") -> "Program":
        """Returns the program with a file's facts as the case. All else in that file joins it."""
        return replace(
            self,
            rules=self.rules + case.rules,
            constraints=self.constraints + case.constraints,
            case_facts=case.facts,
            case_name=str(case.path),
            constants=self.constants + case.constants,
            externals=self.externals + case.externals,
            externals_need_rules=self.externals_need_rules or case.externals_need_rules,
            notes=self.notes + case.notes,
        )

    def knowledge(self) -> list[str]:
        """Returns the constants, the fixed facts and the rules, as they were written."""
        return [*self.constants, *(statement.source for statement in self.facts + self.rules)]


def parse_program(files: Sequence[SourceFile]) -> Program:
    """Returns the program in these files. Raises InputError with the place of a fault."""
    return in_worker(files[0].path, partial(_parse_files, files))


def _parse_files(files: Sequence[SourceFile]) -> Program:
    program = Program(files[0].path)
    for file in files:
        _FileParser(file, program).run()
    return program


class _FileParser:
    """Adds the statements of one file to a program."""

    def __init__(self, file: SourceFile, program: Program) -> None:
        self._file = str(file.path)
        self._text = file.text
        self._lines = file.text.encode().split(b"\n")  # clingo counts columns in bytes.
        self._program = program

    def run(self) -> None:
        """Parses the file. Raises InputError for bad syntax or an unsafe variable."""
        with clingo_errors(self._file) as logger:
            nodes: list[ast.AST] = []
            ast.parse_string(self._text, nodes.append, logger=logger)
            control = clingo.Control(logger=logger)
            with ast.ProgramBuilder(control) as builder:
                for node in self._in_base(nodes):
                    if self._add(node):
                        builder.add(node)
            control.ground([])  # This grounds nothing, but checks that the variables are safe.

    def _in_base(self, nodes: Iterable[ast.AST]) -> Iterator[ast.AST]:
        """Yields what clingo grounds unless a script asks for more. Constants are in no part."""
        is_base = True
        for node in nodes:
            kind = node.ast_type
            if kind is ast.ASTType.Program:
                is_base = node.name == "base" and not node.parameters
                if not is_base:
                    self._program.notes.append(
                        f"{self._place(node)}: the part {node.name} is left out, since clingo "
                        "grounds only base"
                    )
            elif is_base or kind is ast.ASTType.Definition:
                yield node

    def _add(self, node: ast.AST) -> bool:
        """Adds a statement to the program, and returns whether it bears on the answer set."""
        program = self._program
        kind = node.ast_type
        self._refuse(node, kind)
        if kind is ast.ASTType.Rule:
            self._add_rule(node)
        elif kind is ast.ASTType.Definition:
            self._refuse_calls(node, str(node))
            program.constants.append(str(node))
        elif kind is ast.ASTType.External:
            self._refuse_calls(node, str(node))
            program.externals.append(str(node))
            has_default = str(node.external_type) not in ("false", "free")
            program.externals_need_rules |= bool(node.body) or has_default
        else:
            if kind is ast.ASTType.ShowSignature and node.name:
                sign = "" if node.positive else "-"
                program.shown.append(f"{sign}{node.name}/{node.arity}")
            program.shows_terms |= kind is ast.ASTType.ShowTerm
            return False
        return True

    def _add_rule(self, node: ast.AST) -> None:
        """Adds a fact, a rule or a constraint."""
        head = node.head
        self._refuse(node, head.ast_type)
        location = node.location
        source = self._source(location)
        self._refuse_calls(node, source)
        line = location.begin.line
        if head.sign == ast.Sign.NoSign and head.atom.ast_type is ast.ASTType.SymbolicAtom:
            statements = self._program.rules if node.body else self._program.facts
            statements.append(Statement(self._file, line, source, head=str(head)))
            return
        # A head that derives nothing, such as `#false`, `not p` or `X < 3`, must merely hold.
        failed_head = head.update(sign=_OPPOSITE_SIGNS[ast.Sign(head.sign)])
        violation = "; ".join(map(str, [*node.body, failed_head]))
        self._program.constraints.append(Statement(self._file, line, source, violation=violation))

    def _refuse(self, node: ast.AST, kind: ast.ASTType) -> None:
        """Raises InputError if this kind of statement or head is not supported."""
        if kind in _REFUSALS:
            raise InputError(f"{self._place(node)}: {_REFUSALS[kind]}")

    def _refuse_calls(self, node: ast.AST, text: str) -> None:
        """Raises InputError if a statement with this text calls a script's function."""
        if "@" not in text:
            return
        for term in descendants(node):
            if term.ast_type is ast.ASTType.Function and term.external:
                raise InputError(
                    f"{self._place(node)}: the function @{term.name} is not supported, since no "
                    "code in a program is ever run"
                )

    def _place(self, node: ast.AST) -> str:
        return f"{self._file}:{node.location.begin.line}"

    def _source(self, location: ast.Location) -> str:
        """Returns a statement as it was written."""
        begin, end = location
        lines = self._lines[begin.line - 1 : end.line]
        if begin.line == end.line:
            return lines[0][begin.column - 1 : end.column - 1].decode()
        lines[0] = lines[0][begin.column - 1 :]
        lines[-1] = lines[-1][: end.column - 1]
        return b"\n".join(lines).decode()


@contextmanager
def clingo_errors(file: object) -> Iterator[clingo.Logger]:
    """Yields a logger for clingo, and turns its failure in the block into an InputError."""
    messages = []

    def log(code: clingo.MessageCode, message: str) -> None:
        if code is clingo.MessageCode.RuntimeError:
            messages.append(message)

    try:
        yield log
    except RuntimeError as error:
        cause = messages[0] if messages else f"{file}: {error}"
        # A block is text that was put together here, so its lines are not the user's.
        cause = re.sub(r"<block>[-:\d]*:", "<string>:", cause).replace("<string>", str(file))
        # clingo quotes a statement with a literal of its own in the body.
        cause = cause.replace(":-[#inc_base].", ".").replace("[#inc_base];", "")
        raise InputError(" ".join(cause.split())) from None


def quiet_control() -> clingo.Control:
    """Returns a clingo that prints no messages."""
    return clingo.Control(["--warn=none"], logger=lambda *_: None)


def descendants(node: ast.AST) -> Iterator[ast.AST]:
    """Yields a node of a syntax tree and all nodes below it."""
    pending = [node]
    while pending:
        current = pending.pop()
        yield current
        for key in current.child_keys:
            child = getattr(current, key)
            if isinstance(child, ast.AST):
                pending.append(child)
            elif child is not None:
                pending += child


def parse_atom(text: str, constants: Sequence[str] = ()) -> str | None:
    """Returns a ground atom as clingo prints it, or None if the text is no such atom."""
    text = text.strip().removesuffix(".")
    if not is_safe_to_parse(text):
        return None
    try:
        symbol = clingo.parse_term(text, logger=lambda *_: None)
    except (RuntimeError, UnicodeError):
        return None
    if symbol.type is not clingo.SymbolType.Function or not symbol.name:
        return None
    if not constants:
        return str(symbol)
    control = quiet_control()
    control.add("\n".join([*constants, f"{symbol}."]))
    control.ground()
    return next((str(fact.symbol) for fact in control.symbolic_atoms), None)


def name_of(atom: str) -> str:
    """Returns `edge` for `edge(1,2)`, and `-fly` for `-fly(X)`."""
    return atom.partition("(")[0]


def predicate_of(atom: str) -> str:
    """Returns `edge/2` for the ground atom `edge(1,2)`."""
    return f"{name_of(atom)}/{len(clingo.parse_term(atom).arguments)}"


def as_term(atom: str) -> str:
    """Returns a term that stands for an atom, as an argument of a `RESERVED` predicate.

    An atom without arguments becomes a string, or else a `#const` of its name would replace it.
    """
    return atom if "(" in atom else f'"{atom}"'


def from_term(term: clingo.Symbol) -> str:
    """Returns the atom that `as_term` was given, with its variables filled in."""
    return str(term).strip('"')


def atoms_of_facts(facts: Sequence[Statement], constants: Sequence[str]) -> dict[str, Statement]:
    """Returns the ground atoms of some facts in their order, each with its first statement."""
    numbered = [
        f"{RESERVED}fact({number},{as_term(fact.head)})." for number, fact in enumerate(facts)
    ]
    control = quiet_control()
    control.add("\n".join([*constants, *numbered]))
    control.ground()
    atoms: dict[str, Statement] = {}
    for number, term in sorted(fact.symbol.arguments for fact in control.symbolic_atoms):
        atoms.setdefault(from_term(term), facts[number.number])
    return atoms
