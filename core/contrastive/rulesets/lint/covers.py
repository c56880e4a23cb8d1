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
from itertools import chain, combinations, pairwise

from pysat.solvers import Glucose4, Minisat22

from contrastive.logic.circuit import Circuit
from contrastive.logic.formula import Formula, all_of, any_of, atom
from contrastive.rules import Policy, Rulebook
from contrastive.rules.decisions import Clauses, Outcome
from contrastive.rulesets.arithmetic.refining import with_arithmetic
from contrastive.rulesets.lint.boxes import Boxes, members
from contrastive.rulesets.lint.tables import Constraint, Table
from contrastive.variables.axis import Categories, Numbers

_FEW_CATEGORIES = 10
"""Up to this many, a clause for each pair is smaller than a counter."""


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

        constraints = table.constraints()
        self._causes = [*table.rivals(), *constraints]
        """The rule behind each of the clauses."""
        laws = table.null_outputs()
        self._cuts: list[list[int]] = []
        """For each number, the wires of its cuts in rising order."""
        for axis in table.book.all_axes().values():
            if isinstance(axis, Numbers):
                self._cuts.append([circuit.wire(axis.cuts[cut]) for cut in sorted(axis.cuts)])
            else:
                laws += _has_one_value(axis)
        self._clauses = [[-wire for wire in tests] for tests in self._tests]
        """That each row does not match, and then that each constraint holds."""
        self._clauses += ([circuit.wire(constraint.formula)] for constraint in constraints)
        self._outside = range(len(self._tests), len(self._clauses))
        self._definitions = [*circuit.as_clauses(all_of(laws)), *circuit.clauses()]
        """What always holds, apart from the order of cuts."""
        self._defined_wires = set(map(abs, chain.from_iterable(self._definitions)))

        self._first_selector = circuit.size + 1
        self._solver = with_arithmetic(Glucose4(bootstrap_with=self._definitions), table.book)
        self._solver.append_formula(self._order_of_cuts(self._cuts))
        self._cores: dict[int, list[int]] = {}
        """For each row that was found never to decide, clauses that show it."""
        self._loaded: set[int] = set()
        """The clauses that the solver has. It is quicker without those that no row needs."""

    def clashing(self, index: int) -> list[int]:
        """Returns the later rows that may match together with this one, against the hit policy."""
        later = self._rivals(index) >> index << index
        return list(members(later))

    def can_decide(self, index: int) -> bool:
        """Returns whether a row decides some valid case."""
        core = self._core(index, [*self._widest_rivals(index), *self._outside])
        if core is not None:
            self._cores[index] = core
        return core is None

    def causes(self, index: int) -> list[Constraint]:
        """Returns rules that keep a row from deciding, with none to spare.

        `can_decide` must have said that it cannot. If the row cannot even match, no rival is named.
        """
        core = self._core(index, self._outside) if self._outside else None
        if core is None:
            core = self._cores[index]
        clauses = [self._clauses[clause] for clause in core]
        tests = [[wire] for wire in self._tests[index]]
        background = [*self._definitions, *tests, *self._order_of_cuts([*tests, *clauses])]
        positions = _minimal_subset(self._table.book, background, clauses)
        needed = [core[position] for position in positions]
        return [self._causes[clause] for clause in sorted(needed)]

    def _order_of_cuts(self, clauses: Clauses) -> Clauses:
        """Returns that each cut of a number implies the next, for just the cuts that are used."""
        if self._table.book.sums:  # The arithmetic solver reads all cuts.
            clauses = self._cuts
        used = self._defined_wires.union(map(abs, chain.from_iterable(clauses)))
        order = []
        for cuts in self._cuts:
            used_cuts = filter(used.__contains__, cuts)
            order += [[-lower, higher] for lower, higher in pairwise(used_cuts)]
        return order

    def _rivals(self, index: int) -> int:
        """Returns as bits the row's rivals whose boxes meet its own."""
        decision = self._table.decision
        if decision.policy.collects:
            return 0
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


def _has_one_value(axis: Categories) -> list[Formula]:
    """Returns the laws of an enumeration, in a small form, since many solvers load them."""
    cells = list(map(atom, axis.atoms()))
    if len(cells) > _FEW_CATEGORIES:
        return axis.laws()
    return [any_of(cells), *(~first | ~second for first, second in combinations(cells, 2))]


def _minimal_subset(book: Rulebook, background: Clauses, clauses: Clauses) -> list[int]:
    """Returns the positions of clauses that contradict the background, with none to spare.

    The last clauses are the first to be dropped. Most calls find a model, which takes time for each
    variable up to the highest. So a new solver gets just these variables, numbered from 1.
    """
    # The arithmetic solver finds the atoms by their numbers, so with sums they all keep those.
    atoms = book.atoms() if book.sums else []
    wires = dict.fromkeys(map(abs, chain(range(1, len(atoms) + 1), *background, *clauses)))
    numbers = {wire: number for number, wire in enumerate(wires, start=1)}
    numbers |= {-wire: -number for wire, number in numbers.items()}
    selectors = range(len(wires) + 1, len(wires) + 1 + len(clauses))
    needed = []
    with with_arithmetic(Minisat22(), book, atoms) as solver:
        for clause in background:
            solver.add_clause([numbers[wire] for wire in clause])
        for selector, clause in zip(selectors, clauses, strict=True):
            solver.add_clause([-selector, *[numbers[wire] for wire in clause]])
        untried = list(selectors)
        while untried:
            selector = untried.pop()
            if solver.solve(untried):
                needed.append(selectors.index(selector))
                solver.add_clause([selector])
            else:
                core = set(solver.get_core() or ())
                untried = [other for other in untried if other in core]
                solver.add_clause([-selector])
    return needed
