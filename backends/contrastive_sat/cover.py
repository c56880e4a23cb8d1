"""Exact weighted set cover: the lightest set of columns that has a member in every row.

Forced columns are taken, and dominated rows and columns dropped, which preserves an optimum. What
is left falls into independent components, and MaxSAT or an integer program solves each.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence, Set

from pysat.examples.rc2 import RC2, RC2Stratified
from pysat.formula import WCNF

Row = frozenset[int]
"""The columns of which a cover needs at least one."""
_FEW_ROWS = 12
"""Up to here, MaxSAT is done before HiGHS is even imported."""
_HEAVIEST_FOR_FLOATS = 2**18
"""HiGHS works in floats, and past this its tolerances could hide a difference of 1."""


def cheapest_cover(rows: Collection[Row], weights: Mapping[int, int]) -> set[int]:
    """Returns columns of least total weight that have a member in every row.

    `weights` has each column's weight, which must not be negative. No row may be empty.
    """
    # Free columns are simply taken. RC2 would read a weight of 0 as "never".
    free = {frozenset([column]) for column, weight in weights.items() if not weight}
    chosen, remaining = _reduce({*rows, *free}, weights)
    for indices, columns in components(remaining):
        is_heavy = any(weights[column] > _HEAVIEST_FOR_FLOATS for column in columns)
        solve = _by_maxsat if is_heavy or len(indices) <= _FEW_ROWS else _by_integer_program
        chosen |= solve([remaining[index] for index in sorted(indices)], sorted(columns), weights)
    return chosen


def _reduce(rows: set[Row], weights: Mapping[int, int]) -> tuple[set[int], list[Row]]:
    """Returns the forced columns and the rows that are left, once no reduction applies."""
    chosen: set[int] = set()
    while True:
        entries_before = sum(map(len, rows))
        chosen.update(*(row for row in rows if len(row) == 1))
        kept = _without_supersets([row for row in rows if row.isdisjoint(chosen)])
        useful = _undominated_columns(kept, weights)
        rows = {row & useful for row in kept}
        if sum(map(len, rows)) == entries_before:
            return chosen, list(rows)


def _incidence(rows: Sequence[Row]) -> dict[int, int]:
    """Returns, for each column, a bit mask of its rows."""
    covered: dict[int, int] = defaultdict(int)
    for index, row in enumerate(rows):
        place = 1 << index
        for column in row:
            covered[column] |= place
    return covered


def _without_supersets(rows: list[Row]) -> list[Row]:
    """Returns the rows that include no other row. Covering these covers the rest."""
    covered = _incidence(rows)
    redundant = 0
    for index, row in enumerate(rows):
        supersets = ~(1 << index)
        for column in row:
            supersets &= covered[column]
            if not supersets:
                break
        redundant |= supersets
    return [row for index, row in enumerate(rows) if not redundant >> index & 1]


def _undominated_columns(rows: list[Row], weights: Mapping[int, int]) -> set[int]:
    """Returns the columns, except each whose rows another covers at no more weight."""
    covered = _incidence(rows)
    order = sorted(covered, key=lambda column: (weights[column], -covered[column].bit_count()))
    useful: set[int] = set()
    useful_in = [0] * len(rows)  # For each row, a bit mask of its useful columns.
    for column in order:
        indices = []
        rest = covered[column]
        while rest:
            indices.append(rest.bit_length() - 1)
            rest ^= 1 << indices[-1]
        dominating = -1
        for index in indices:
            dominating &= useful_in[index]
        if not dominating:
            place = 1 << len(useful)
            useful.add(column)
            for index in indices:
                useful_in[index] |= place
    return useful


def components(sets: Sequence[Set[int]]) -> Iterator[tuple[set[int], set[int]]]:
    """Yields each group of sets that shared elements connect, as its indices and its elements."""
    containing = defaultdict(list)
    for index, elements in enumerate(sets):
        for element in elements:
            containing[element].append(index)
    while containing:
        indices: set[int] = set()
        pending = [next(reversed(containing))]
        reached = set(pending)
        while pending:
            for index in containing.pop(pending.pop()):
                if index not in indices:
                    indices.add(index)
                    pending += sets[index] - reached
                    reached |= sets[index]
        yield indices, reached


def _by_maxsat(rows: list[Row], columns: list[int], weights: Mapping[int, int]) -> set[int]:
    """Returns a cheapest cover by RC2, which is exact for any weights."""
    numbers = {column: number for number, column in enumerate(columns, start=1)}
    formula = WCNF()
    formula.extend([numbers[column] for column in row] for row in rows)
    for column in columns:
        formula.append([-numbers[column]], weight=weights[column])
    with (RC2 if len(rows) <= _FEW_ROWS else RC2Stratified)(formula) as solver:
        return {columns[literal - 1] for literal in solver.compute() if literal > 0}


def _by_integer_program(
    rows: list[Row], columns: list[int], weights: Mapping[int, int]
) -> set[int]:
    """Returns a cheapest cover by HiGHS, which is faster on many rows."""
    import highspy

    numbers = {column: number for number, column in enumerate(columns)}
    solver = highspy.Highs()
    # With integer weights and no gap allowed, "optimal" is exact.
    for name, value in {"output_flag": False, "mip_rel_gap": 0.0, "threads": 1}.items():
        solver.setOptionValue(name, value)
    indices = list(range(len(columns)))
    solver.addVars(len(columns), [0.0] * len(columns), [1.0] * len(columns))
    solver.changeColsCost(len(columns), indices, [weights[column] for column in columns])
    solver.changeColsIntegrality(len(columns), indices, [1] * len(columns))
    for row in rows:
        solver.addRow(
            1.0, highspy.kHighsInf, len(row), [numbers[column] for column in row], [1.0] * len(row)
        )
    solver.run()
    if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        raise RuntimeError(f"HiGHS stopped with {solver.getModelStatus()}")
    values = solver.getSolution().col_value
    return {column for column, value in zip(columns, values, strict=True) if value > 0.5}
