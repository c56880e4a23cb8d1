"""The rules as clauses, and a SAT solver whose refutations a second one confirms.

A *wire* is a literal of the solver, which is a signed number as in DIMACS. A *goal* is some
wires that are to be true together.
"""

from functools import cached_property

from pysat.solvers import Cadical195, Glucose4

from contrastive.errors import BackendError
from contrastive.logic.circuit import Circuit
from contrastive.logic.formula import Formula, all_of
from contrastive.rules import Rule, Rulebook
from contrastive.rules.decisions import Clauses
from contrastive.rulesets.arithmetic.refining import with_arithmetic

Goal = tuple[int, ...]


class RuleClauses:
    """The clauses of each rule of a book. Rules go by their positions in `book.rules`."""

    def __init__(self, book: Rulebook) -> None:
        self.book = book
        self.circuit = Circuit(book.atoms())
        self.by_rule = [self._clauses(rule) for rule in book.rules]
        self.breaches = {
            position: self._breach(self.by_rule[position])
            for position, rule in enumerate(book.rules)
            if not rule.is_structural
        }
        """For each rule that is not structural, the goal that a case breaks it."""
        laws = self.circuit.as_clauses(all_of(book.laws()))
        self.background = [*laws, *self.circuit.clauses()]
        """What holds whatever the rules say: each variable has one value, and gates compute."""

    def selector(self, position: int) -> int:
        """Returns a wire that no gate uses, by which a solver can switch a rule on."""
        return self.circuit.size + 1 + position

    def switched(self, position: int) -> Clauses:
        """Returns clauses that say that a rule holds if its selector is true."""
        selector = self.selector(position)
        return [[*clause, -selector] for clause in self.by_rule[position]]

    def _clauses(self, rule: Rule) -> Clauses:
        """Returns a rule's clauses. A flag's wire is its number in the book."""
        if isinstance(rule.body, Formula):
            return self.circuit.as_clauses(rule.body)
        return [list(clause) or [-self.circuit.true] for clause in rule.body]

    def _breach(self, clauses: Clauses) -> Goal:
        """Returns the goal that one of the clauses is false. A single clause needs no gate."""
        if len(clauses) == 1:
            return tuple(-wire for wire in clauses[0])
        return (-self.circuit.all_of(map(self.circuit.any_of, clauses)),)


class CheckedSolver:
    """An incremental SAT solver, Glucose, beside which CaDiCaL gets the same clauses."""

    def __init__(self, book: Rulebook, clauses: Clauses) -> None:
        self._book = book
        self.search = with_arithmetic(Glucose4(bootstrap_with=clauses), book)
        self._unconfirmed_clauses = list(clauses)
        """Those that CaDiCaL does not have yet. A rule set with no finding never starts it."""

    @cached_property
    def _second(self) -> Cadical195:
        """The solver that repeats refutations."""
        return with_arithmetic(Cadical195(), self._book)

    def add(self, clauses: Clauses) -> None:
        """Adds clauses that hold from now on."""
        self.search.append_formula(clauses)
        self._unconfirmed_clauses += clauses

    def is_refuted(self, goal: Goal) -> bool:
        """Returns whether both solvers prove the goal impossible. If not, `search` has a model."""
        if self.search.solve(goal):
            return False
        self.confirm_refuted(goal)
        return True

    def confirm_refuted(self, goal: Goal) -> None:
        """Raises BackendError unless CaDiCaL proves the goal impossible."""
        self._second.append_formula(self._unconfirmed_clauses)
        self._unconfirmed_clauses = []
        if self._second.solve(goal):
            raise BackendError("found a case where the first solver proved that there is none")
