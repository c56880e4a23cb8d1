"""Tables, the live one of a race among them."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from contrastive.console.terminal import plain
from contrastive.ir.objective import Objective
from contrastive.runtime.runs import Run, State

if TYPE_CHECKING:
    from rich.table import Table


def table(headings: Sequence[str], rows: Iterable[Sequence[object]], words: int = 1) -> Table:
    """The first `words` columns are aligned left, and the rest, as numbers, right."""
    from rich import box
    from rich.table import Table

    made = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        made.add_column(
            plain(heading), justify="left" if index < words else "right", overflow="fold"
        )
    for row in rows:
        made.add_row(*(plain("-" if cell is None else cell) for cell in row))
    return made


def race_table(runs: Sequence[Run], elapsed: float) -> Table:
    priced = any(run.job.problem.costs is not None for run in runs)

    def row(run: Run) -> Sequence[object]:
        result = run.result
        state = result.status if run.state is State.FINISHED else run.state
        seconds = elapsed if run.state is State.RUNNING else result.seconds
        return (
            run.name,
            state,
            result.size,
            result.shared_size,
            *([result.cost] if priced else []),
            result.lower_bound,
            f"{seconds:.2f}",
        )

    objective = runs[0].job.problem.objective if runs else Objective.SIZE
    bound = "lower bound" if objective is Objective.SIZE else f"lower bound on {objective}"
    costs = ["cost"] if priced else []
    headings = ("backend", "state", "best size", "shared", *costs, bound, "seconds")
    return table(headings, map(row, runs), words=2)
