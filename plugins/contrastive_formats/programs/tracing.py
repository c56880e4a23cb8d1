"""Finds the rules behind an atom: those that derive it, or those that would and what blocks them.

The atoms that hold are given to clingo as facts, and the bodies of the user's rules become queries
on them. So a rule is found even if it has no ground instance, as for `fly(sam)` with no bird `sam`.
"""

import re
from collections import defaultdict, deque
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Any, NamedTuple

import clingo
from clingo import ast

from contrastive.rules import Rule
from contrastive_formats.programs.source import STRING
from contrastive_formats.programs.syntax import (
    RESERVED,
    Program,
    Statement,
    as_term,
    atoms_of_facts,
    from_term,
    name_of,
    parse_atom,
    quiet_control,
)

_FRESH = "_Contrastive"
"""The start of the names of the variables that are added to a rule."""
_VARIABLE = re.compile(rf"{STRING}|(?<![\w'])_*[A-Z][\w']*")
_WANTED = f"{RESERVED}wanted"
_FIRED = f"{RESERVED}fired"


class Step(NamedTuple):
    """An atom that holds, with the rule or the fact that gives it."""

    atom: str
    rule: Rule
    is_fact: bool

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON form."""
        return {"atom": self.atom, **self.rule.to_dict(), "is_fact": self.is_fact}


@dataclass
class Blocked:
    """A rule whose head matches an atom that does not hold, and why its body fails."""

    atom: str
    rule: Rule
    missing: list[str] = field(default_factory=list)
    """Atoms that the body needs, and that do not hold. A variable stands for any term."""
    present: list[str] = field(default_factory=list)
    """Atoms that the body negates, and that hold."""
    failed: list[str] = field(default_factory=list)
    """Comparisons, aggregates and conditional literals that are false."""

    def to_dict(self) -> dict[str, Any]:
        """Returns the JSON form."""
        causes = {"missing": self.missing, "present": self.present, "failed": self.failed}
        return {"atom": self.atom, **self.rule.to_dict(), **causes}


class _Literal(NamedTuple):
    """A literal of a rule's body."""

    text: str
    variables: frozenset[str]
    """Its global variables, which are those that the whole rule shares."""
    atom: str = ""
    """For a plain literal, its atom. Each `_` there has become a variable of its own."""
    is_positive: bool = False


class _PlainRule(NamedTuple):
    """A rule with no pools, and with no intervals in the atoms of its body."""

    statement: Statement
    head: _Literal
    body: list[_Literal]


class Tracer:
    """Explains the atoms that a program's rules derive from some facts, and those they do not."""

    def __init__(self, program: Program, facts: Collection[str], atoms: Collection[str]) -> None:
        """`facts` stand in the place of the case, and `atoms` are all that then hold."""
        self._program = program
        self._facts = facts
        self._atoms = atoms
        self._query_numbers = count()
        self._statements_by_head = defaultdict(list)
        for statement in program.rules:
            self._statements_by_head[name_of(statement.head)].append(statement)
        self._rules_by_head: dict[str, list[_PlainRule]] = {}

    @cached_property
    def _control(self) -> clingo.Control:
        """A grounder that has the atoms as facts."""
        control = quiet_control()
        # No solver gets them, since it would end all grounding at a contradiction.
        control.register_observer(clingo.Observer(), replace=True)
        control.add("\n".join([*self._program.constants, *map("{}.".format, self._atoms)]))
        control.ground()
        return control

    def explain(self, goals: Iterable[str]) -> tuple[list[Blocked], list[Step]]:
        """Returns the blocked rules of the false goals, and derivations of the true ones.

        The atoms that block a rule are derived too. Those that it lacks are explained in turn, one
        of each predicate, since there may be no end of them.
        """
        true_atoms = [name for name in goals if name in self._atoms]
        false_atoms = [name for name in goals if name not in self._atoms]
        explained = set(map(name_of, false_atoms))
        blocked = []
        for name in false_atoms:  # The list grows as lacking atoms are found.
            for blocked_rule in self._blocked_rules(name):
                blocked.append(blocked_rule)
                true_atoms += blocked_rule.present
                for missing in blocked_rule.missing:
                    if name_of(missing) not in explained and not _has_variables(missing):
                        explained.add(name_of(missing))
                        false_atoms.append(missing)
        return blocked, self.derivation(true_atoms)

    def derivation(self, goals: Sequence[str]) -> list[Step]:
        """Returns a step for each of these true atoms, and for all that those steps rest on."""
        if not goals:
            return []
        program = self._program
        facts = atoms_of_facts(program.case_facts, program.constants)
        facts = {name: fact for name, fact in facts.items() if name in self._facts}
        facts |= atoms_of_facts(program.facts, program.constants)
        supports = self._supports(goals, {*facts, *self._facts})
        steps = []
        seen = set()
        pending = list(reversed(goals))
        while pending:
            name = pending.pop()
            if name in seen:
                continue
            seen.add(name)
            if name in facts:
                steps.append(Step(name, facts[name].as_rule(), True))
            elif name in supports:
                statement, premises = supports[name]
                steps.append(Step(name, statement.as_rule(), False))
                pending += reversed(premises)
        return steps

    def violations(self, constraint: Statement) -> list[dict[str, str]]:
        """Returns the values of the variables in each instance that breaks a constraint."""
        bindings: list[dict[str, str]] = []
        for rule in _plain_rules(constraint, f"{RESERVED}broken :- {constraint.violation}."):
            written = [name for name in _variables_of(rule.body) if not name.startswith(_FRESH)]
            bindings += self._bindings(written, rule.body)
        return list({tuple(binding.items()): binding for binding in bindings}.values())

    def _rules_for(self, name: str) -> list[_PlainRule]:
        """Returns the rules whose heads have this name."""
        if name not in self._rules_by_head:
            self._rules_by_head[name] = [
                rule
                for statement in self._statements_by_head[name]
                for rule in _plain_rules(statement, statement.source)
            ]
        return self._rules_by_head[name]

    def _supports(
        self, goals: Sequence[str], facts: set[str]
    ) -> dict[str, tuple[Statement, list[str]]]:
        """Returns for derived atoms a rule and its positive atoms, such that none rests on itself.

        This is forward chaining, so each atom gets one of its shallowest derivations.
        """
        instances = list(self._fired_instances(goals))
        waiting = [set(premises) - facts for _, _, premises in instances]
        needed_by = defaultdict(list)
        for position, premises in enumerate(waiting):
            for premise in premises:
                needed_by[premise].append(position)
        ready = deque(position for position, premises in enumerate(waiting) if not premises)
        supports = {}
        while ready:
            head, statement, atoms = instances[ready.popleft()]
            if head in supports or head in facts:
                continue
            supports[head] = statement, atoms
            for position in needed_by[head]:
                waiting[position].remove(head)
                if not waiting[position]:
                    ready.append(position)
        return supports

    def _fired_instances(self, goals: Sequence[str]) -> Iterator[tuple[str, Statement, list[str]]]:
        """Yields the head, rule and positive atoms of each true instance that the goals can use."""
        rules: list[_PlainRule] = []
        names = list(dict.fromkeys(map(name_of, goals)))
        seen = set(names)
        for name in names:  # The list grows as the bodies are read.
            for rule in self._rules_for(name):
                rules.append(rule)
                used = {name_of(literal.atom) for literal in rule.body if literal.is_positive}
                names += sorted(used - seen)
                seen |= used
        statements = [f"{_WANTED}({as_term(name)})." for name in goals]
        for number, rule in enumerate(rules):
            premises = [as_term(literal.atom) for literal in rule.body if literal.is_positive]
            head = as_term(rule.head.atom)
            body = [f"{_WANTED}({_FRESH})", f"{_FRESH} = {head}", *_texts(rule.body)]
            fired = f"{_FIRED}({number},{_FRESH},{_tuple(premises)})"
            statements.append(f"{fired} :- {'; '.join(body)}.")
            statements += [f"{_WANTED}({premise}) :- {fired}." for premise in premises]
        for number, head, premises in self._ground(statements, _FIRED, 3):
            atoms = [from_term(premise) for premise in premises.arguments]
            yield from_term(head), rules[number.number].statement, atoms

    def _blocked_rules(self, name: str) -> list[Blocked]:
        """Returns each rule whose head matches a false atom, with what blocks it."""
        blocked: dict[Statement, Blocked] = {}
        for rule in self._rules_for(name_of(name)):
            if not self._program.constants and parse_atom(rule.head.atom) not in (None, name):
                continue  # This spares a query for each rule of a ground program.
            match = _Literal(f"{as_term(name)} = {as_term(rule.head.atom)}", rule.head.variables)
            if self._is_safe([match]) and not self._bindings([], [match]):
                continue
            entry = blocked.setdefault(rule.statement, Blocked(name, rule.statement.as_rule()))
            for literal, context in self._failing_literals([match, *rule.body]):
                self._blame(literal, context, entry)
        for entry in blocked.values():
            for causes in (entry.missing, entry.present, entry.failed):
                causes[:] = dict.fromkeys(causes)
        return list(blocked.values())

    def _failing_literals(self, body: list[_Literal]) -> Iterator[tuple[_Literal, list[_Literal]]]:
        """Yields each literal that fails for all instances of those that hold before it, and those.

        The literals are taken in their written order, as far as their variables are bound by then.
        """
        holding: list[_Literal] = []
        pending = list(body)
        while True:
            ready = (literal for literal in pending if self._is_safe([*holding, literal]))
            literal = next(ready, None)
            if literal is None:
                return
            pending.remove(literal)
            if self._bindings([], [*holding, literal]):
                holding.append(literal)
                continue
            yield literal, list(holding)
            unbound = literal.variables.difference(_variables_of(holding))
            pending = [other for other in pending if unbound.isdisjoint(other.variables)]

    def _blame(self, literal: _Literal, context: list[_Literal], entry: Blocked) -> None:
        """Adds the instances of a failing literal to the entry of its rule."""
        bound = literal.variables.intersection(_variables_of(context))
        atoms = []
        if literal.atom and not literal.is_positive:
            blocker = _Literal(literal.atom, literal.variables)
            atoms = self._atoms_matching(literal.atom, [*context, blocker])
            entry.present += atoms
        elif literal.atom and bound == literal.variables:
            atoms = self._atoms_matching(literal.atom, context)
            entry.missing += atoms
        if not atoms:
            causes = entry.missing if literal.is_positive else entry.failed
            for binding in self._bindings(sorted(bound), context):
                causes.append(_substituted(literal.text, binding))

    def _atoms_matching(self, atom: str, body: list[_Literal]) -> list[str]:
        """Returns the instances of an atom for which the body holds."""
        return [from_term(term) for (term,) in self._query([as_term(atom)], body)]

    def _bindings(self, variables: list[str], body: list[_Literal]) -> list[dict[str, str]]:
        """Returns the values of some variables for which the body holds."""
        rows = self._query(variables, body)
        return [dict(zip(variables, map(str, row), strict=True)) for row in rows]

    def _query(self, terms: list[str], body: list[_Literal]) -> list[list[clingo.Symbol]]:
        """Returns the distinct values of some terms for which the body holds."""
        name = f"{RESERVED}query{next(self._query_numbers)}"
        rule = f"{name}({','.join(terms)}) :- {'; '.join(_texts(body))}."
        return self._ground([rule], name, len(terms))

    def _ground(self, statements: list[str], name: str, arity: int) -> list[list[clingo.Symbol]]:
        """Grounds some rules on the atoms, and returns the sorted arguments of one predicate."""
        part = f"part{next(self._query_numbers)}"
        self._control.add(part, [], "\n".join(statements))
        self._control.ground([(part, [])])
        results = self._control.symbolic_atoms.by_signature(name, arity)
        return [symbol.arguments for symbol in sorted(result.symbol for result in results)]

    def _is_safe(self, body: list[_Literal]) -> bool:
        """Whether the body binds all its variables. clingo knows best, as for `p(2*X)`."""
        variables = _variables_of(body)
        if not variables:
            return True
        control = quiet_control()
        rule = f"{RESERVED}safe({','.join(variables)}) :- {'; '.join(_texts(body))}."
        try:
            control.add("\n".join([*self._program.constants, rule]))
            control.ground([])
        except RuntimeError:
            return False
        return True


def _plain_rules(statement: Statement, text: str) -> Iterator[_PlainRule]:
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
            head = _Literal(str(rule.head), _variables_in(rule.head), str(rule.head), True)
            yield _PlainRule(statement, head, [*namer.ranges, *body])


def _body_literal(node: ast.AST, shared: frozenset[str], namer: "_TermNamer") -> _Literal:
    """Returns a literal of the body of a rule whose global variables are `shared`."""
    is_plain = (
        node.ast_type is ast.ASTType.Literal
        and node.atom.ast_type is ast.ASTType.SymbolicAtom
        and node.sign != ast.Sign.DoubleNegation
    )
    if not is_plain:
        return _Literal(str(node), _variables_in(node) & shared)
    atom = namer.name_intervals(node.atom)
    named_atom = namer.name_anonymous(atom)
    if node.sign == ast.Sign.NoSign:
        return _Literal(str(named_atom), _variables_in(named_atom), str(named_atom), True)
    return _Literal(f"not {atom}", _variables_in(atom), str(named_atom))


class _TermNamer(ast.Transformer):
    """Puts new variables in the place of intervals and of `_`, so that a query can report them."""

    def __init__(self) -> None:
        self.ranges: list[_Literal] = []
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
        name = f"{_FRESH}{next(self._numbers)}"
        self.ranges.append(_Literal(f"{name} = {interval}", _variables_in(interval) | {name}))
        return ast.Variable(interval.location, name)

    def visit_Variable(self, variable: ast.AST, names_anonymous: bool) -> ast.AST:
        """Returns the variable, or a new one for `_`. The transformer calls this."""
        if names_anonymous and variable.name == "_":
            return variable.update(name=f"{_FRESH}{next(self._numbers)}")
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


def _has_variables(atom: str) -> bool:
    """Whether an atom that `_substituted` has returned is not ground."""
    without_strings = re.sub(STRING, "", atom)
    return bool(_variables_in_text(atom) or re.search(r"(?<![\w'])_(?![\w'])", without_strings))


def _variables_of(body: Iterable[_Literal]) -> list[str]:
    """Returns the global variables of some literals, in sorted order."""
    return sorted({name for literal in body for name in literal.variables})


def _substituted(text: str, binding: dict[str, str]) -> str:
    """Returns a literal with the values of its bound variables. One that was `_` is so again."""

    def value_of(token: re.Match[str]) -> str:
        return binding.get(token[0], "_" if token[0].startswith(_FRESH) else token[0])

    return _VARIABLE.sub(value_of, text)


def _texts(body: Iterable[_Literal]) -> list[str]:
    return [literal.text for literal in body]


def _tuple(terms: list[str]) -> str:
    """Returns the text of a tuple of terms, which may be one or none."""
    return f"({''.join(f'{term},' for term in terms)})"
