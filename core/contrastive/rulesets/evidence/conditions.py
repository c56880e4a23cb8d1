"""States a set of cases by named conditions, as clauses, and proves that such a set is empty.

A *case* gives each variable of a rule set a value. Every claim that is proved a second time or
certified says that some set of cases is empty, or that it is not. For "no way", the set has the
cases that meet the rules, the limits and the goal.

An *atom* is a comparison such as `age <= 17`. A `Rulebook` has a file's variables, atoms and rules.
"""

import math
import operator
from collections.abc import Iterable, Iterator, Sequence
from typing import Any, NamedTuple

from pysat.solvers import Cadical195

from contrastive.errors import BackendError
from contrastive.logic.circuit import Circuit
from contrastive.logic.explanation import Literal
from contrastive.logic.formula import Formula, all_of, atom
from contrastive.rules import Rule, Rulebook
from contrastive.rules.decisions import Clauses
from contrastive.rulesets.arithmetic.refining import with_arithmetic
from contrastive.rulesets.cases import Values, pinned
from contrastive.variables import OTHER
from contrastive.variables.axis import Numbers

_TESTS = {"=": operator.eq, "<": operator.lt, "<=": operator.le}


class Condition(NamedTuple):
    """Some rules under one name, such as those of a file, or the limits."""

    name: str
    rules: Sequence[Rule]

    @classmethod
    def of(cls, name: str, formulas: Iterable[tuple[str, Formula]]) -> "Condition":
        """Returns a condition that stands in no file, from formulas with their texts."""
        return cls(name, [Rule(formula, "", None, text, text) for text, formula in formulas])

    @classmethod
    def single(cls, text: str, formula: Formula) -> "Condition":
        """Returns the condition that one formula holds."""
        return cls.of(text, [(text, formula)])


class Cases(NamedTuple):
    """The cases that meet the `given` conditions, and break the `broken` one if there is one."""

    given: Sequence[Condition]
    broken: Condition | None = None
    is_fixed: bool = False
    """Whether they also have all values of the case that was asked about, which may be partial."""


class Comparison(NamedTuple):
    """What an atom says in the user's terms, such as `age <= 17` or `card = true`."""

    variable: str
    test: str
    value: Any

    def holds(self, values: Values) -> bool:
        """Returns whether the values pass the test. It fails for a variable that has no value."""
        if self.variable not in values:
            return False
        value = values[self.variable]
        if value is None and self.test != "=":
            return True  # An atom counts null as below every bound.
        return bool(_TESTS[self.test](value, self.value))


def comparisons_of(book: Rulebook) -> dict[str, Comparison]:
    """Returns what each atom says, by its name. The flags come first, in their own order."""
    comparisons = {name: Comparison(name, "=", True) for name in book.flags}
    for name, axis in book.all_axes().items():
        if isinstance(axis, Numbers):
            for cut, below in axis.cuts.items():
                test = "<=" if cut.is_included else "<"
                comparisons[below.name] = Comparison(name, test, cut.value)
        else:
            for category in axis.variable.categories or ():
                comparisons[axis.cell(category).name] = Comparison(name, "=", category)
    return comparisons


def with_named_values(book: Rulebook, values: Values) -> Values:
    """Returns the values, with `OTHER` in the place of each that an open enumeration lacks."""
    unnamed = [
        name
        for name, axis in book.axes.items()
        if axis.variable.is_open
        and name in values
        and values[name] not in (axis.variable.categories or ())
    ]
    return values | dict.fromkeys(unnamed, OTHER)


def with_sums(book: Rulebook, values: Values) -> Values:
    """Returns the values, and under its axis's name the value of each sum that they settle."""
    return values | {
        axis.variable.name: total.at(values)
        for total, axis in book.sums.items()
        if values.keys() >= total.factors.keys()
    }


def atoms_true_of(book: Rulebook, values: Values) -> frozenset[str]:
    """Returns the atoms that are true of some values, by making each comparison."""
    values = with_sums(book, with_named_values(book, values))
    comparisons = comparisons_of(book).items()
    return frozenset(name for name, comparison in comparisons if comparison.holds(values))


def _bounds(book: Rulebook) -> Iterator[tuple[str, Comparison, bool]]:
    """Yields each bound of a number: its words, a comparison, and that one's truth value."""
    for name, axis in book.axes.items():
        if axis.variable.is_nullable:
            continue  # Null would count as below the lower bound.
        low, high = axis.variable.low, axis.variable.high
        if math.isfinite(low):
            yield f"{name} is at least {low}", Comparison(name, "<", low), False
        if math.isfinite(high):
            yield f"{name} is at most {high}", Comparison(name, "<=", high), True


class Encoding:
    """Turns conditions into clauses. They may only have atoms that the book has by now."""

    def __init__(self, book: Rulebook) -> None:
        self.comparisons = comparisons_of(book)
        axes = book.all_axes().items()
        laws = [(f"{name} has one value", all_of(axis.laws())) for name, axis in axes]
        for text, comparison, is_true in _bounds(book):
            self.comparisons[text] = comparison
            laws.append((text, atom(text) if is_true else ~atom(text)))
        self.circuit = Circuit(list(self.comparisons))
        self.laws = Condition.of("the variables' declared bounds and values", laws)
        """What ties the atoms of a variable together. It is a part of every set of cases."""

    def clauses(self, rule: Rule) -> Clauses:
        """Returns a rule's clauses, and adds the gates that they need to the circuit."""
        if isinstance(rule.body, Formula):
            return self.circuit.as_clauses(rule.body)
        return [clause or [-self.circuit.true] for clause in rule.body]

    def all_clauses(self, conditions: Iterable[Condition]) -> Clauses:
        """Returns the clauses of all rules of some conditions."""
        rules = [rule for condition in conditions for rule in condition.rules]
        return [clause for rule in rules for clause in self.clauses(rule)]


class SecondSolver:
    """Proves many small claims about the cases of one book, with one incremental solver."""

    def __init__(self, book: Rulebook) -> None:
        encoding = Encoding(book)
        self._circuit = encoding.circuit
        solver = Cadical195(bootstrap_with=encoding.all_clauses([encoding.laws]))
        self._solver = with_arithmetic(solver, book, self._circuit.atoms)
        self._defined_wires = 0
        """The solver has the clauses of the gates up to this number."""

    def is_possible(self, parts: Iterable[Formula], false_parts: Iterable[Formula] = ()) -> bool:
        """Returns whether some case meets all `parts`, and none of the `false_parts`."""
        circuit = self._circuit
        wires = [*map(circuit.wire, parts), *(-circuit.wire(part) for part in false_parts)]
        self._solver.append_formula(circuit.clauses(after=self._defined_wires))
        self._defined_wires = circuit.size
        return bool(self._solver.solve(wires))

    def refute(
        self, parts: Iterable[Formula], claim: str, false_parts: Iterable[Formula] = ()
    ) -> None:
        """Proves that there is no such case. Raises BackendError, which names the claim, if not."""
        if self.is_possible(parts, false_parts):
            raise BackendError(f"refutes the search's claim {claim}")


def prove_empty(
    book: Rulebook, case: Values, cases: Cases, claim: str
) -> list[tuple[Literal, ...]]:
    """Proves that there are no such cases. Raises BackendError, which names the `claim`, if not.

    Returns the clauses of arithmetic that the proof has used. Only a worker can stop the solver,
    so call it through `Driver.call`.
    """
    if cases.is_fixed:
        book = pinned(book, case)
    clauses, atoms = _as_clauses(book, case, cases)
    boolean_solver = Cadical195(bootstrap_with=clauses)
    with with_arithmetic(boolean_solver, book, atoms) as solver:
        if solver.solve():
            raise BackendError(f"refutes the search's claim {claim}")
        return list(solver.lemmas) if book.sums else []


def prove_empty_by_smt(book: Rulebook, case: Values, cases: Cases, claim: str) -> None:
    """As `prove_empty`, but z3 gets all clauses at once. That is far quicker with many sums."""
    from contrastive.rulesets.arithmetic.smt import SmtSolver  # Loads z3.

    if cases.is_fixed:
        book = pinned(book, case)
    clauses, atoms = _as_clauses(book, case, cases)
    solver = SmtSolver(book, atoms)
    solver.append_formula(clauses)
    if solver.solve():
        raise BackendError(f"refutes the search's claim {claim}")


def _as_clauses(book: Rulebook, case: Values, cases: Cases) -> tuple[Clauses, Sequence[str]]:
    """Returns the clauses of a set of cases, and the atoms that their first numbers stand for."""
    encoding = Encoding(book)
    circuit = encoding.circuit
    clauses = encoding.all_clauses([encoding.laws, *cases.given])
    fixed = with_named_values(book, case) if cases.is_fixed else {}
    for number, comparison in enumerate(encoding.comparisons.values(), start=1):
        if comparison.variable in fixed:
            clauses.append([number if comparison.holds(fixed) else -number])
    if cases.broken is not None:
        given = set(map(tuple, clauses))
        doubted = set(map(tuple, encoding.all_clauses([cases.broken]))) - given
        clauses.append([-circuit.all_of(map(circuit.any_of, sorted(doubted)))])
    return [*clauses, *circuit.clauses()], circuit.atoms
