"""The search when every side has a lower bound: `contrastive`, `global` and `separator`.

An explanation of why the *fact* holds, and not the alternative or *foil*, is three CNFs: θ for the
fact, θ′ for the foil, and χ for both. Its *sides* are θ ∧ χ (side 0) and θ′ ∧ χ (side 1). Each must
follow from one formula, its *lower bound*, and entail another, its *upper bound*. The *background*
is a formula that holds in every case.

Idea. An optimum has only prime implicates ("primes"): of the first lower bound in θ, of the second
in θ′, and of their disjunction in the likeness χ. Any other clause could be shortened, and costs
only break ties between answers of one size. Each assignment outside an upper bound must falsify a
chosen prime. That is a weighted set cover, with a column for each prime and a row for each such
assignment. The rows come from truth tables or, with too many atoms, from counterexamples.

Bound. The cheapest cover of the rows that are known.

It is sound because a row lists every prime that excludes its assignment, so an optimum covers it.
"""

from collections.abc import Generator, Iterator
from math import inf

from contrastive import Event, Found, LowerBound, Optimal, Task, Unsolvable
from contrastive_sat.estimates import estimates
from contrastive_sat.lazy import LazyRows
from contrastive_sat.master import Master
from contrastive_sat.matrix import (
    SHARED,
    CoverMatrix,
    NoClauseError,
    clause_of,
    clauses_by_side,
    column_of,
    sides_of,
)
from contrastive_sat.optima import break_ties, further_optima
from contrastive_sat.oracle import Oracle, Sides
from contrastive_sat.tables import Tables
from contrastive_sat.transversals import TooManyError

_MOST_TABLE_BITS = 2**31
"""The most memory that the truth tables of all wires may take."""
_QUICK_ROWS = 12
_QUICK_COLUMNS = 4500
"""Past these sizes the proof may take a while, so a first answer is reported before it."""
_MORE_ATOMS_FOR_ESTIMATES = 4
"""With this many atoms more than the option `tables`, tables still give a first answer."""


def search(task: Task) -> Iterator[Event]:
    """Yields answers and bounds, then the optimum, and all further optima if they are asked for."""
    oracle = Oracle(task)
    tables_fit = oracle.circuit.size << len(task.atoms) <= _MOST_TABLE_BITS
    excess_atoms = len(task.atoms) - task.options["tables"] if tables_fit else inf
    pending = estimates(oracle) if excess_atoms <= _MORE_ATOMS_FOR_ESTIMATES else iter(())
    try:
        matrix = None
        if excess_atoms <= 0:
            matrix = yield from _matrix_from_tables(oracle, pending)
        if matrix:
            best = yield from _solve_cover(oracle, matrix)
        else:
            matrix = CoverMatrix(oracle)
            best = yield from LazyRows(oracle, matrix, pending).optimum()
    except NoClauseError as error:
        yield Unsolvable(assignment=oracle.circuit.assignment(error.args[0]))
        return
    yield Optimal(oracle.explanation(best))
    if task.all_optima:
        master = _master_at_optimum(oracle, matrix)
        yield from further_optima(master, best, master.chosen)


def _matrix_from_tables(
    oracle: Oracle, pending: Iterator[Event]
) -> Generator[Event, None, CoverMatrix | None]:
    """Returns the cover with all its rows, or None if they are too many.

    Yields the `pending` estimates before any long wait.
    """
    tables = Tables(oracle.circuit)
    matrix = CoverMatrix(oracle)
    try:
        columns = _columns(oracle, tables)
        if max(map(len, columns)) > _QUICK_COLUMNS:
            yield from pending
        for side, side_columns in enumerate(columns):
            outside = tables[oracle.background] & tables[-oracle.sides[side].upper]
            for assignment, row in tables.rows(
                outside, [clause_of(column) for column in side_columns]
            ):
                if not row:
                    raise NoClauseError(assignment)
                matrix.add(side, [side_columns[index] for index in row])
    except TooManyError:
        yield from pending
        return None
    return matrix


def _columns(oracle: Oracle, tables: Tables) -> list[list[int]]:
    """Returns, for each side, the columns that it can use: its own primes and those of χ."""
    lowers = [tables[lower] & tables[oracle.background] for lower in oracle.lowers]

    def columns(function: int, part: int) -> list[int]:
        primes = tables.primes(function, oracle.vocabulary, oracle.task.max_width)
        return [column_of(prime, part) for prime in primes if prime or part != SHARED]

    shared = columns(lowers[0] | lowers[1], SHARED) if len(lowers) == 2 else []
    return [columns(lower, side) + shared for side, lower in enumerate(lowers)]


def _solve_cover(oracle: Oracle, matrix: CoverMatrix) -> Generator[Event, None, Sides]:
    """Returns the cheapest cover. If there are many rows, yields a greedy one and a bound first."""
    greedy = clauses_by_side(matrix.greedy())
    if sum(len(row) > 1 for row in matrix.rows) > _QUICK_ROWS:
        yield Found(oracle.explanation(greedy))
        yield LowerBound(matrix.disjoint_bound())
    return clauses_by_side(matrix.cheapest(oracle.rank(greedy)[0]))


def _master_at_optimum(oracle: Oracle, matrix: CoverMatrix) -> Master:
    """Returns a MaxSAT problem whose valid solutions are the optima, for listing them all.

    The rows bound the size exactly by now, so every optimum has only their columns.
    """
    master = Master(oracle)
    for column in matrix.columns:
        for side in sides_of(column):
            master.offer(side, clause_of(column))
    for row, side in matrix.rows.items():
        master.require(side, [clause_of(column) for column in row])
    for side, lower in enumerate(oracle.lowers):
        if not oracle.satisfiable([lower]):
            master.offer(side, 0)  # The empty clause is free, so it may be in no row.
    for _ in master.leading:
        master.fix_criterion()
    break_ties(master, master.chosen)
    return master
