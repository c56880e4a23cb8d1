"""Finds the rules behind an atom: those that derive it, or those that would and what blocks them.

The atoms that hold are given to clingo as facts, and the bodies of the user's rules become queries
on them. So a rule is found even if it has no ground instance, as for `fly(sam)` with no bird `sam`.
"""

import heapq
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import clingo

from contrastive.rules import Rule
from contrastive_formats.programs.literals import (
    FRESH,
    BodyLiteral,
    PlainRule,
    has_variables,
    plain_rules,
    substituted,
    variables_of,
)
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

_NAME = re.compile(r"-?_*[a-z][\w']*")
_WANTED = f"{RESERVED}wanted"
_FIRED = f"{RESERVED}fired"
_QUERIES_PER_GROUNDER = 200
"""Each query slows down the later ones in its grounder, so a new one takes over after this many."""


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


class _Instance(NamedTuple):
    """A ground instance of a rule, whose body holds."""

    head: str
    statement: Statement
    premises: list[str]
    """The atoms of its plain positive literals."""
    may_be_circular: bool
    """Whether one of its aggregates or conditions may hold only because its head does."""


class Tracer:
    """Explains the atoms that a program's rules derive from some facts, and those they do not."""

    def __init__(self, program: Program, facts: Collection[str], atoms: Collection[str]) -> None:
        """`facts` stand in the place of the case, and `atoms` are all that then hold."""
        self._program = program
        self._facts = facts
        self._atoms = atoms
        self._constants = {directive.split()[1] for directive in program.constants}
        self._control: clingo.Control | None = None
        self._query_count = 0
        self._statements_by_head = defaultdict(list)
        for statement in program.rules:
            self._statements_by_head[name_of(statement.head)].append(statement)
        self._rules_by_head: dict[str, list[PlainRule]] = {}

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
                    if name_of(missing) not in explained and not has_variables(missing):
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
                steps.append(Step(name, supports[name].statement.as_rule(), False))
                pending += reversed(supports[name].premises)
        return steps

    def violations(self, constraint: Statement) -> list[dict[str, str]]:
        """Returns the values of the variables in each instance that breaks a constraint."""
        bindings: list[dict[str, str]] = []
        for rule in plain_rules(constraint, f"{RESERVED}broken :- {constraint.violation}."):
            written = [name for name in variables_of(rule.body) if not name.startswith(FRESH)]
            bindings += self._bindings(written, rule.body)
        return list({tuple(binding.items()): binding for binding in bindings}.values())

    def _rules_for(self, name: str) -> list[PlainRule]:
        """Returns the rules whose heads have this name."""
        if name not in self._rules_by_head:
            self._rules_by_head[name] = [
                rule
                for statement in self._statements_by_head[name]
                for rule in plain_rules(statement, statement.source)
            ]
        return self._rules_by_head[name]

    def _supports(self, goals: Sequence[str], facts: set[str]) -> dict[str, _Instance]:
        """Returns for derived atoms a true instance of a rule, such that none rests on itself.

        This is forward chaining. The atoms inside an aggregate are not followed, so an instance
        whose aggregate may rest on its own head is taken only when no other is left.
        """
        instances = list(self._fired_instances(goals))
        waiting = [set(instance.premises) - facts for instance in instances]
        needed_by = defaultdict(list)
        for position, premises in enumerate(waiting):
            for premise in premises:
                needed_by[premise].append(position)
        ready = [
            (instance.may_be_circular, 0, position)
            for position, instance in enumerate(instances)
            if not waiting[position]
        ]
        heapq.heapify(ready)
        supports = {}
        while ready:
            _, depth, position = heapq.heappop(ready)
            head = instances[position].head
            if head in supports or head in facts:
                continue
            supports[head] = instances[position]
            for user in needed_by[head]:
                waiting[user].remove(head)
                if not waiting[user]:
                    heapq.heappush(ready, (instances[user].may_be_circular, depth + 1, user))
        return supports

    def _has_recursive_aggregate(self, rule: PlainRule) -> bool:
        """Whether an aggregate or a condition of the rule names what may depend on its head."""
        texts = [literal.text for literal in rule.body if not literal.atom]
        seen: set[str] = set()
        while texts:
            for name in set(_NAME.findall(texts.pop())) - seen:
                seen.add(name)
                texts += [statement.source for statement in self._statements_by_head[name]]
        return name_of(rule.head.atom) in seen

    def _fired_instances(self, goals: Sequence[str]) -> Iterator[_Instance]:
        """Yields each true instance of a rule that a derivation of the goals can use."""
        rules: list[PlainRule] = []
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
            body = [f"{_WANTED}({FRESH})", f"{FRESH} = {head}", *_texts(rule.body)]
            fired = f"{_FIRED}({number},{FRESH},{_tuple(premises)})"
            statements.append(f"{fired} :- {'; '.join(body)}.")
            statements += [f"{_WANTED}({premise}) :- {fired}." for premise in premises]
        is_recursive = [self._has_recursive_aggregate(rule) for rule in rules]
        for rule_number, head_term, premise_terms in self._ground(statements, _FIRED, 3):
            atoms = [from_term(term) for term in premise_terms.arguments]
            number = rule_number.number
            yield _Instance(
                from_term(head_term), rules[number].statement, atoms, is_recursive[number]
            )

    def _blocked_rules(self, name: str) -> list[Blocked]:
        """Returns each rule whose head matches a false atom, with what blocks it."""
        blocked: dict[Statement, Blocked] = {}
        for rule in self._rules_for(name_of(name)):
            head = self._ground_atom(rule.head)
            if head not in (None, name):
                continue
            body = rule.body
            if head is None:
                match = BodyLiteral(
                    f"{as_term(name)} = {as_term(rule.head.atom)}", rule.head.variables
                )
                if self._is_safe([match]) and not self._bindings([], [match]):
                    continue
                body = [match, *body]
            entry = blocked.setdefault(rule.statement, Blocked(name, rule.statement.as_rule()))
            for literal, context in self._failing_literals(body):
                self._blame(literal, context, entry)
        for entry in blocked.values():
            for causes in (entry.missing, entry.present, entry.failed):
                causes[:] = dict.fromkeys(causes)
        return list(blocked.values())

    def _failing_literals(
        self, body: list[BodyLiteral]
    ) -> Iterator[tuple[BodyLiteral, list[BodyLiteral]]]:
        """Yields each literal that fails for all instances of those that hold before it, and those.

        The literals are taken in their written order, as far as their variables are bound by then.
        """
        holding: list[BodyLiteral] = []
        pending = list(body)
        while True:
            ready = (literal for literal in pending if self._is_safe([*holding, literal]))
            literal = next(ready, None)
            if literal is None:
                return
            pending.remove(literal)
            ground_atom = self._ground_atom(literal)
            if ground_atom is not None:
                if (ground_atom in self._atoms) == literal.is_positive:
                    continue
            elif self._bindings([], [*holding, literal]):
                holding.append(literal)
                continue
            yield literal, list(holding)
            unbound = literal.variables.difference(variables_of(holding))
            pending = [other for other in pending if unbound.isdisjoint(other.variables)]

    def _blame(self, literal: BodyLiteral, context: list[BodyLiteral], entry: Blocked) -> None:
        """Adds the instances of a failing literal to the entry of its rule."""
        ground_atom = self._ground_atom(literal)
        if ground_atom is not None:
            (entry.missing if literal.is_positive else entry.present).append(ground_atom)
            return
        bound = literal.variables.intersection(variables_of(context))
        atoms = []
        if literal.atom and not literal.is_positive:
            blocker = BodyLiteral(literal.atom, literal.variables)
            atoms = self._atoms_matching(literal.atom, [*context, blocker])
            entry.present += atoms
        elif literal.atom and bound == literal.variables:
            atoms = self._atoms_matching(literal.atom, context)
            entry.missing += atoms
        if not atoms:
            causes = entry.missing if literal.is_positive else entry.failed
            for binding in self._bindings(sorted(bound), context):
                causes.append(substituted(literal.text, binding))

    def _ground_atom(self, literal: BodyLiteral) -> str | None:
        """Returns a plain literal's atom if that is known without a query, which takes longer."""
        if literal.variables or not self._constants.isdisjoint(re.findall(r"[\w']+", literal.atom)):
            return None
        return parse_atom(literal.atom)

    def _atoms_matching(self, atom: str, body: list[BodyLiteral]) -> list[str]:
        """Returns the instances of an atom for which the body holds."""
        return [from_term(term) for (term,) in self._query([as_term(atom)], body)]

    def _bindings(self, variables: list[str], body: list[BodyLiteral]) -> list[dict[str, str]]:
        """Returns the values of some variables for which the body holds."""
        rows = self._query(variables, body)
        return [dict(zip(variables, map(str, row), strict=True)) for row in rows]

    def _query(self, terms: list[str], body: list[BodyLiteral]) -> list[list[clingo.Symbol]]:
        """Returns the distinct values of some terms for which the body holds."""
        name = f"{RESERVED}query{self._query_count}"
        rule = f"{name}({','.join(terms)}) :- {'; '.join(_texts(body))}."
        return self._ground([rule], name, len(terms))

    def _ground(self, statements: list[str], name: str, arity: int) -> list[list[clingo.Symbol]]:
        """Grounds some rules on the atoms, and returns the sorted arguments of one predicate."""
        if self._control is None or self._query_count % _QUERIES_PER_GROUNDER == 0:
            self._control = self._new_grounder()
        self._query_count += 1
        part = f"part{self._query_count}"
        self._control.add(part, [], "\n".join(statements))
        self._control.ground([(part, [])])
        results = self._control.symbolic_atoms.by_signature(name, arity)
        return [symbol.arguments for symbol in sorted(result.symbol for result in results)]

    def _new_grounder(self) -> clingo.Control:
        """Returns a grounder that has the atoms as facts."""
        control = quiet_control()
        # No solver gets them, since it would end all grounding at a contradiction.
        control.register_observer(clingo.Observer(), replace=True)
        control.add("\n".join([*self._program.constants, *map("{}.".format, self._atoms)]))
        control.ground()
        return control

    def _is_safe(self, body: list[BodyLiteral]) -> bool:
        """Whether the body binds all its variables. clingo knows best, as for `p(2*X)`."""
        variables = variables_of(body)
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


def _texts(body: Iterable[BodyLiteral]) -> list[str]:
    return [literal.text for literal in body]


def _tuple(terms: list[str]) -> str:
    """Returns the text of a tuple of terms, which may be one or none."""
    return f"({''.join(f'{term},' for term in terms)})"
