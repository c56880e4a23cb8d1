"""Tables for the terminal: any rows of values, and the state of a race."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from contrastive.console.terminal import plain
from contrastive.ir.objective import Objective
from contrastive.runtime.runs import Run, State

if TYPE_CHECKING:
    from rich.table import Table


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], words: int = 1) -> Table:
    """Returns a table whose first `words` columns are aligned left, and the numbers right."""
    from rich import box  # Most commands print no table, and start faster without these.
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        grid.add_column(
            plain(heading), justify="left" if index < words else "right", overflow="fold"
        )
    for row in rows:
        grid.add_row(*(plain("-" if cell is None else cell) for cell in row))
    return grid


def race_table(runs: Sequence[Run], elapsed: float) -> Table:
    """Returns a table with each backend's state, best answer, lower bound and time."""
    has_costs = any(run.job.problem.costs is not None for run in runs)

    def row(run: Run) -> Sequence[object]:
        result = run.result
        state = result.status if run.state is State.FINISHED else run.state
        seconds = elapsed if run.state is State.RUNNING else result.seconds
        return (
            run.name,
            state,
            result.size,
            result.shared_size,
            *([result.cost] if has_costs else []),
            result.lower_bound,
            f"{seconds:.2f}",
        )

    objective = runs[0].job.problem.objective if runs else Objective.SIZE
    bound = "lower bound" if objective is Objective.SIZE else f"lower bound on {objective}"
    costs = ["cost"] if has_costs else []
    headings = ("backend", "state", "best size", "shared", *costs, bound, "seconds")
    return table(headings, map(row, runs), words=2)
