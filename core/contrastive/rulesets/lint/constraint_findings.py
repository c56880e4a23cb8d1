"""Turns what the search over the rules has proved into findings, with places, causes and words."""

from collections import Counter
from collections.abc import Hashable, Iterator
from functools import cached_property

from contrastive.rules import Rule, Rulebook
from contrastive.rulesets.answers import SAT_SOLVER, SECOND_SOLVER
from contrastive.rulesets.lint.causes import Causes
from contrastive.rulesets.lint.constraints import Candidate, ConstraintSearch
from contrastive.rulesets.lint.findings import Finding, Kind, Level
from contrastive.rulesets.lint.solvers import RuleClauses
from contrastive.rulesets.outcomes import value_key
from contrastive.rulesets.words import value_text


class ConstraintReview:
    """Reports the kinds void, dead, false-optional and redundant for one rulebook.

    What the `old` version had is left out. With `details`, warnings get their causes too.
    """

    def __init__(self, book: Rulebook, old: Rulebook | None, details: bool) -> None:
        self._book = book
        self._details = details
        self._search = ConstraintSearch(book)
        self._old_search = None if old is None else ConstraintSearch(old)
        self.proved: dict[Candidate, list[int] | None] = {}
        """All that was proved so far, also if it is old, with the positions of any cause."""

    @cached_property
    def is_void(self) -> bool:
        """Whether no case keeps the rules."""
        return any(self._search.find(Kind.VOID))

    @cached_property
    def was_void(self) -> bool:
        """Whether there is an old version, and no case keeps its rules."""
        return self._old_search is not None and any(self._old_search.find(Kind.VOID))

    @cached_property
    def _causes(self) -> Causes:
        """The search for causes, which many reviews never need."""
        return Causes(self._search.clauses)

    def findings(self, kind: Kind) -> Iterator[Finding]:
        """Yields the findings of one kind that the old version did not have."""
        old_findings = self._old_findings(kind)
        for candidate in self._search.find(kind):
            self.proved[candidate] = None
            if old_findings:
                identity = _identity(self._search.clauses, candidate)
                old_findings[identity] -= 1
                if old_findings[identity] >= 0:
                    continue
            if self._details or kind.level is Level.ERROR:
                self.proved[candidate] = self._causes.of(candidate)
            yield self._finding(candidate, self.proved[candidate])

    def _old_findings(self, kind: Kind) -> Counter[Hashable]:
        """Returns how often the old version had each finding. A void one had no other."""
        search = self._old_search
        if search is None or (self.was_void and kind is not Kind.VOID):
            return Counter()
        return Counter(_identity(search.clauses, candidate) for candidate in search.find(kind))

    def _finding(self, candidate: Candidate, cause: list[int] | None) -> Finding:
        """Returns the record of a proved candidate."""
        rules = [] if candidate.position is None else [self._rule(candidate.position)]
        because = None if cause is None else list(map(self._rule, cause))
        line = self._book.lines.get(candidate.variable or "")
        if line is None:
            # A tree's rules come first, and the rule that was added last is the likeliest fault.
            lines = [rule.line for rule in rules or because or () if rule.line is not None]
            line = max(lines, default=None)
        return Finding(
            kind=candidate.kind,
            file=self._book.file,
            line=line,
            message=self._message(candidate, rules, because),
            variable=candidate.variable,
            value=candidate.value,
            rules=rules,
            because=because,
            checked_by=[SAT_SOLVER, SECOND_SOLVER],
        )

    def _rule(self, position: int) -> Rule:
        """Returns a rule with a text to print."""
        return self._book.shown(self._book.rules[position])

    def _message(self, candidate: Candidate, rules: list[Rule], because: list[Rule] | None) -> str:
        """Returns a finding in words."""
        name = str(candidate.variable)
        if candidate.kind is Kind.VOID:
            return "void: no case keeps all the rules"
        if candidate.kind is Kind.FALSE_OPTIONAL:
            return f"false optional: {name} is on whenever {self._book.features[name].parent} is"
        if candidate.kind is Kind.REDUNDANT:
            claim = "every case keeps" if because == [] else "the other rules imply"
            label = f'"{rules[0].given_name}": ' if rules[0].given_name else ""
            return f"redundant: {claim} {label}{rules[0].text}"
        if name in self._book.axes:
            return f"dead: no valid case has {name} = {value_text(candidate.value)}"
        # An option of Kconfig that is never built in may still be a module.
        module = f"{name}_MODULE"
        if module in self._book.flags and self._search.is_possible(module):
            return f"dead: no valid case has {name} on, though {module} can be"
        return f"dead: no valid case has {name} on"


def _identity(clauses: RuleClauses, finding: Candidate) -> Hashable:
    """Returns what a finding has in common with the same one in another version of the file.

    A rule goes by its clauses over named atoms or, if those need gates, by its formula.
    """
    if finding.position is None:
        return finding.variable, value_key(finding.value)
    rule_clauses = clauses.by_rule[finding.position]
    atoms = clauses.circuit.atoms
    if any(abs(wire) > len(atoms) for clause in rule_clauses for wire in clause):
        return clauses.book.formulas([clauses.book.rules[finding.position]])[0]

    def named(wire: int) -> tuple[str, bool]:
        # A helper has no name that lasts from one version to the next.
        name = atoms[abs(wire) - 1]
        return "" if name in clauses.book.helpers else name, wire > 0

    return frozenset(tuple(sorted(map(named, clause))) for clause in rule_clauses)
