"""Finds the rows of a table that decide no case, and for each the rules that cause this.

A row decides a case if it matches, the constraints from outside the table hold, and none of its
*rivals* matches. Under the hit policy `first`, those are the earlier rows. Under `unique` they are
all others, and under `any` the earlier ones and those with another outcome.

"This rival does not match" is one clause. A *selector* is a literal that switches a clause on, so
one incremental SAT solver serves all rows. Where there is no model, the selectors of its core are
shrunk to a minimal unsatisfiable subset. A *wire* is a literal of the solver.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

from pysat.solvers import Glucose4

from contrastive.logic.circuit import Circuit
from contrastive.logic.formula import all_of
from contrastive.rules import Policy
from contrastive.rules.decisions import Outcome
from contrastive.rulesets.lint.boxes import Boxes, members
from contrastive.rulesets.lint.tables import Constraint, Role, Table


class Covers:
    """Answers for each row of a table, by its index, whether it decides a case, and why not."""

    def __init__(self, table: Table) -> None:
        self._table = table
        circuit = Circuit(table.book.atoms())
        self._tests = [
            circuit.split(map(circuit.wire, condition.conjuncts()))
            for condition in table.conditions
        ]
        """For each row, the wires that are all true where it matches."""
        self._boxes = Boxes(table.book, circuit, self._tests)
        self._shares = list(map(self._boxes.share, range(len(self._tests))))
        self._rows_by_outcome: dict[Outcome, int] = defaultdict(int)
        for index, row in enumerate(table.decision.rows):
            self._rows_by_outcome[row.outcome] |= 1 << index

        self._constraints = table.constraints()
        laws = circuit.as_clauses(all_of(table.laws()))
        self._clauses = [[-wire for wire in tests] for tests in self._tests]
        """That each row does not match, and then that each constraint holds."""
        self._clauses += ([circuit.wire(constraint.formula)] for constraint in self._constraints)
        self._outside = range(len(self._tests), len(self._clauses))
        self._first_selector = circuit.size + 1
        self._solver = Glucose4(bootstrap_with=[*laws, *circuit.clauses()])
        self._loaded: set[int] = set()
        """The clauses that the solver has. It is quicker without those that no row needs."""

    def clashing(self, index: int) -> list[int]:
        """Returns the later rows that may match together with this one, against the hit policy."""
        later = self._rivals(index) >> index << index
        return list(members(later))

    def can_decide(self, index: int) -> bool:
        """Returns whether a row decides some valid case."""
        return self._core(index, [*self._widest_rivals(index), *self._outside]) is None

    def causes(self, index: int) -> list[Constraint]:
        """Returns rules that keep a row from deciding, with none to spare. It must never decide.

        If the row cannot even match, no rival is named.
        """
        core = self._core(index, self._outside)
        if core is None:
            core = self._core(index, [*self._widest_rivals(index), *self._outside])
        assert core is not None, "the row decides no case"
        needed: list[int] = []
        while core:
            clause = core.pop()
            smaller = self._core(index, [*needed, *core])
            if smaller is None:
                needed.append(clause)
            else:
                core = [other for other in smaller if other not in needed]
        return list(map(self._constraint, sorted(needed)))

    def _rivals(self, index: int) -> int:
        """Returns as bits the row's rivals whose boxes meet its own."""
        decision = self._table.decision
        neighbours = self._boxes.neighbours(index)
        earlier = (1 << index) - 1
        if decision.policy is Policy.FIRST:
            return neighbours & earlier
        if decision.policy is Policy.ANY:
            agreeing = self._rows_by_outcome[decision.rows[index].outcome]
            return neighbours & (earlier | ~agreeing)
        return neighbours

    def _widest_rivals(self, index: int) -> list[int]:
        """Returns the row's rivals, the widest first, since few of those tend to cover it."""
        return sorted(members(self._rivals(index)), key=self._shares.__getitem__, reverse=True)

    def _core(self, index: int, clauses: Sequence[int]) -> list[int] | None:
        """Returns some of these clauses that rule out the row's cases, or None if all do not."""
        self._load(clauses)
        selectors = [self._first_selector + clause for clause in clauses]
        if self._solver.solve([*self._tests[index], *selectors]):
            return None
        core = set(self._solver.get_core() or ())
        return [clause for clause in clauses if self._first_selector + clause in core]

    def _load(self, clauses: Iterable[int]) -> None:
        """Gives the solver those of the clauses that it lacks, each with its selector."""
        for clause in sorted(set(clauses) - self._loaded):
            self._solver.add_clause([*self._clauses[clause], -(self._first_selector + clause)])
            self._loaded.add(clause)

    def _constraint(self, clause: int) -> Constraint:
        """Returns the rule that a clause stands for."""
        if clause in self._outside:
            return self._constraints[clause - self._outside.start]
        row = self._table.original.rows[clause]
        return Constraint(row.rule, ~row.condition, Role.RIVAL, self._table.decision.name)
