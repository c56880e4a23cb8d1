"""Exact weighted set cover: forced and dominated choices first, then a solver on what is left."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence

from pysat.examples.rc2 import RC2, RC2Stratified
from pysat.formula import WCNF

Row = frozenset[int]
_FEW_ROWS = 12
"""Up to here, MaxSAT is done before HiGHS is even imported."""
_HEAVIEST_FOR_FLOATS = 2**18
"""HiGHS works in floats, and past this its tolerances could hide a difference of 1."""


def cheapest_cover(rows: Collection[Row], weights: Mapping[int, int]) -> set[int]:
    """Columns of least total weight that have a member in every row."""
    # Free columns are simply taken. RC2 would read a weight of 0 as "never".
    free = {frozenset([column]) for column, weight in weights.items() if not weight}
    chosen, core = _reduce({*rows, *free}, weights)
    for component in _components(core):
        is_heavy = any(weights[each] > _HEAVIEST_FOR_FLOATS for row in component for each in row)
        solve = _by_maxsat if is_heavy or len(component) <= _FEW_ROWS else _by_integer_program
        chosen |= solve(component, weights)
    return chosen


def _reduce(rows: set[Row], weights: Mapping[int, int]) -> tuple[set[int], list[Row]]:
    chosen: set[int] = set()
    while True:
        before = sum(map(len, rows))
        chosen.update(*(row for row in rows if len(row) == 1))
        kept = _without_supersets([row for row in rows if row.isdisjoint(chosen)])
        useful = _undominated_columns(kept, weights)
        rows = {row & useful for row in kept}
        if sum(map(len, rows)) == before:
            return chosen, list(rows)


def _incidence(rows: Sequence[Row]) -> dict[int, int]:
    """For each column, a bit mask of its rows."""
    covered: dict[int, int] = defaultdict(int)
    for index, row in enumerate(rows):
        place = 1 << index
        for column in row:
            covered[column] |= place
    return covered


def _without_supersets(rows: list[Row]) -> list[Row]:
    covered, redundant = _incidence(rows), 0
    for index, row in enumerate(rows):
        supersets = ~(1 << index)
        for column in row:
            if not (supersets := supersets & covered[column]):
                break
        redundant |= supersets
    return [row for index, row in enumerate(rows) if not redundant >> index & 1]


def _undominated_columns(rows: list[Row], weights: Mapping[int, int]) -> set[int]:
    covered = _incidence(rows)
    order = sorted(covered, key=lambda column: (weights[column], -covered[column].bit_count()))
    useful: set[int] = set()
    useful_in = [0] * len(rows)
    for column in order:
        indices, rest = [], covered[column]
        while rest:
            indices.append(index := rest.bit_length() - 1)
            rest ^= 1 << index
        rivals = -1
        for index in indices:
            rivals &= useful_in[index]
        if not rivals:
            place = 1 << len(useful)
            useful.add(column)
            for index in indices:
                useful_in[index] |= place
    return useful


def _components(rows: list[Row]) -> list[list[Row]]:
    groups: list[tuple[set[int], list[Row]]] = []
    for row in rows:
        touching = [group for group in groups if not row.isdisjoint(group[0])]
        groups = [group for group in groups if row.isdisjoint(group[0])]
        columns, members = touching[0] if touching else (set(), [])
        for more_columns, more_members in [*touching[1:], (set(row), [row])]:
            columns |= more_columns
            members += more_members
        groups.append((columns, members))
    return [members for _, members in groups]


def _by_maxsat(rows: list[Row], weights: Mapping[int, int]) -> set[int]:
    columns = sorted(set().union(*rows))
    numbers = {column: number for number, column in enumerate(columns, start=1)}
    formula = WCNF()
    formula.extend([numbers[column] for column in row] for row in rows)
    for column in columns:
        formula.append([-numbers[column]], weight=weights[column])
    with (RC2 if len(rows) <= _FEW_ROWS else RC2Stratified)(formula) as solver:
        return {columns[literal - 1] for literal in solver.compute() if literal > 0}


def _by_integer_program(rows: list[Row], weights: Mapping[int, int]) -> set[int]:
    import highspy

    columns = sorted(set().union(*rows))
    numbers = {column: number for number, column in enumerate(columns)}
    solver = highspy.Highs()
    # With whole weights and no gap allowed, "optimal" is exact.
    for name, value in {"output_flag": False, "mip_rel_gap": 0.0, "threads": 1}.items():
        solver.setOptionValue(name, value)
    everything = list(range(len(columns)))
    solver.addVars(len(columns), [0.0] * len(columns), [1.0] * len(columns))
    solver.changeColsCost(len(columns), everything, [weights[column] for column in columns])
    solver.changeColsIntegrality(len(columns), everything, [1] * len(columns))
    for row in rows:
        members = [numbers[column] for column in row]
        solver.addRow(1.0, highspy.kHighsInf, len(row), members, [1.0] * len(row))
    solver.run()
    if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
        raise RuntimeError(f"HiGHS stopped with {solver.getModelStatus()}")
    values = solver.getSolution().col_value
    return {column for column, value in zip(columns, values, strict=True) if value > 0.5}
