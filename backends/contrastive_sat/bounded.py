"""The search when every side has a lower bound: `contrastive`, `global` and `separator`.

Idea. An optimum has only prime implicates: of the first lower bound in θ, of the second in θ′, and
of their disjunction in χ. Any other clause could be shortened, and costs only break ties between
answers of one size. Each assignment outside an upper bound must falsify a chosen prime, which is
a weighted set cover. Its rows come from truth tables or, beyond those, from counterexamples.

Bound. The cheapest cover of the rows that are known.

It is sound because a row lists every prime that excludes its assignment, so an optimum covers it.
"""

from collections.abc import Generator, Iterator
from math import inf

from contrastive import Event, Found, LowerBound, Optimal, Task, Unsolvable
from contrastive_sat.estimates import estimates
from contrastive_sat.lazy import LazyRows
from contrastive_sat.master import Master
from contrastive_sat.matrix import SHARED, Matrix, NoClauseError, choice_of, sides_of
from contrastive_sat.optima import break_ties, further_optima
from contrastive_sat.oracle import Choice, Oracle
from contrastive_sat.tables import Tables
from contrastive_sat.transversals import TooManyError

_MOST_TABLE_BITS = 2**31
_QUICK_ROWS = 12
_QUICK_COLUMNS = 4500
_MORE_ATOMS_FOR_ESTIMATES = 4


def search(task: Task) -> Iterator[Event]:
    oracle, whole = Oracle(task), None
    try:
        bits = oracle.circuit.size << len(task.atoms)
        excess = len(task.atoms) - task.options["tables"] if bits <= _MOST_TABLE_BITS else inf
        pending = estimates(oracle) if excess <= _MORE_ATOMS_FOR_ESTIMATES else iter(())
        if excess <= 0:
            whole = yield from _whole_matrix(oracle, pending)
        matrix = whole or Matrix(oracle)
        if whole:
            best = yield from _covered(oracle, whole)
        else:
            best = yield from LazyRows(oracle, matrix, pending).optimum()
    except NoClauseError as error:
        yield Unsolvable(assignment=oracle.circuit.assignment(error.args[0]))
        return
    yield Optimal(oracle.explanation(best))
    if task.all_optima:
        yield from further_optima(_master(oracle, matrix), best)


def _whole_matrix(
    oracle: Oracle, pending: Iterator[Event]
) -> Generator[Event, None, Matrix | None]:
    """All rows, or None if they are too many. The `pending` estimates come before any long wait."""
    tables, matrix = Tables(oracle.circuit), Matrix(oracle)
    try:
        columns = _columns(oracle, tables)
        if max(map(len, columns)) > _QUICK_COLUMNS:
            yield from pending
        for side, own in enumerate(columns):
            outside = tables[oracle.background] & tables[-oracle.sides[side].upper]
            for assignment, row in tables.rows(outside, [column >> 2 for column in own]):
                if not row:
                    raise NoClauseError(assignment)
                matrix.add(side, [own[index] for index in row])
    except TooManyError:
        yield from pending
        return None
    return matrix


def _columns(oracle: Oracle, tables: Tables) -> list[list[int]]:
    """Those that each side can use."""
    lowers = [tables[side.lower or 0] & tables[oracle.background] for side in oracle.sides]

    def columns(function: int, part: int) -> list[int]:
        primes = tables.primes(function, oracle.vocabulary, oracle.task.max_width)
        return [prime << 2 | part for prime in primes if prime or part != SHARED]

    shared = columns(lowers[0] | lowers[1], SHARED) if len(lowers) == 2 else []
    return [columns(lower, side) + shared for side, lower in enumerate(lowers)]


def _covered(oracle: Oracle, matrix: Matrix) -> Generator[Event, None, Choice]:
    greedy = choice_of(matrix.greedy())
    if sum(len(row) > 1 for row in matrix.rows) > _QUICK_ROWS:  # The proof may take a while.
        yield Found(oracle.explanation(greedy))
        yield LowerBound(matrix.disjoint_bound())
    return choice_of(matrix.cheapest(oracle.rank(greedy)[0]))


def _master(oracle: Oracle, matrix: Matrix) -> Master:
    """The rows bound the size exactly by now, so every optimum has only their columns."""
    master = Master(oracle)
    for column in matrix.columns:
        for side in sides_of(column):
            master.offer(side, column >> 2)
    for row, side in matrix.rows.items():
        master.require(side, [column >> 2 for column in row])
    for side, wires in enumerate(oracle.sides):
        if not oracle.satisfiable([wires.lower or 0]):
            master.offer(side, 0)
    for _ in master.leading:
        master.fix_criterion()
    break_ties(master, master.chosen)
    return master
