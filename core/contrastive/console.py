"""Output for people on the terminal: text, results, tables and progress.

Users' text is never read as markup. Commands that plugins add may use this module too.

Rich is imported only where it is used, since `check` and `why` start faster without it.
"""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING

from contrastive import prose
from contrastive.ir.objective import Objective
from contrastive.result import Result
from contrastive.runtime.runs import Run, State
from contrastive.textfiles import printable

if TYPE_CHECKING:
    from rich.console import Console, RenderableType
    from rich.text import Text

__all__ = ["console", "live_progress", "plain", "print_result", "progress_bar", "table"]

_COLOURS = ("blue", "magenta", "green")
"""For the parts of an explanation: the first case, the second case, and what they share."""


def console(stderr: bool = False) -> Console:
    """Returns the console for results or, with `stderr`, for progress. Piped lines never wrap."""
    from rich.console import Console

    class PipeConsole(Console):
        """A console that leaves a closed pipe for the command to handle."""

        def on_broken_pipe(self) -> None:
            """Raises the error again."""
            raise BrokenPipeError  # Rich would exit with 1, which here means "unsolvable".

    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 10_000
    return PipeConsole(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def plain(text: object, style: str = "") -> Text:
    """Returns text to print as it is, with its control characters spelt out."""
    from rich.text import Text

    return Text(printable(text), style=style)


@contextmanager
def live(view: Callable[[], RenderableType]) -> Iterator[None]:
    """Keeps redrawing `view` on standard error, if that is a terminal."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.live import Live

    with Live(
        get_renderable=view,
        console=console(stderr=True),
        transient=True,
        redirect_stdout=False,
        redirect_stderr=False,
    ):
        yield


@contextmanager
def live_progress() -> Iterator[Callable[[Result], None]]:
    """Yields an `on_progress` function that shows the best answer and the lower bound."""
    started = time.monotonic()
    progress = "searching"

    def update(result: Result) -> None:
        nonlocal progress
        criteria = result.problem.criteria
        best = criteria.shown(result.key[0]) if result.explanation else "none yet"
        progress = (
            f"{result.backend}: best {criteria.objective} {best}, lower bound {result.lower_bound}"
        )

    with live(lambda: plain(f"{time.monotonic() - started:5.1f} s  {progress}", "cyan")):
        yield update


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Shows a bar, and yields a function to call after each of `total` steps."""
    from rich.progress import MofNCompleteColumn, Progress

    with Progress(
        *Progress.get_default_columns(),
        MofNCompleteColumn(),
        console=console(stderr=True),
        transient=True,
        redirect_stdout=sys.stdout.isatty(),
        disable=not sys.stderr.isatty(),
    ) as progress:
        task = progress.add_task(description, total=total)
        yield lambda: progress.advance(task)


def print_result(result: Result) -> None:
    """Prints the warnings, the question, the explanation part by part, and what was proved."""
    from rich.text import Text

    stdout = console()
    account = prose.account(result)
    if notices := prose.notices(result):
        stdout.print(plain("\n".join(notices), "yellow"), end="\n\n")
    stdout.print(plain(account.question, "bold"), end="\n\n")
    if account.changes:
        stdout.print(plain(f"What changes ({len(account.changes):,})", "bold"))
        stdout.print(plain("".join(f"  {change}\n" for change in account.changes)))
        stdout.print(plain(account.sentence), end="\n\n")
    for section, colour in zip(account.sections, _COLOURS, strict=False):
        text = Text.assemble(plain(f"{section.heading} ({section.symbol})", f"bold {colour}"))
        clauses = [(section.folded, "")] if section.folded else section.clauses
        for clause, role in clauses or [("nothing", "")]:
            text.append_text(plain(f"\n  {clause}"))
            if role:
                text.append_text(plain(f"  [{role}]", "dim"))
        stdout.print(text)
    if account.sections:
        stdout.print()
    if not account.changes:
        stdout.print(plain(account.sentence))
    for remark in account.remarks:
        stdout.print(plain(remark))
    stdout.print(plain(prose.proof(result), "green" if result.proved else "yellow"))


def table(
    headings: Sequence[str], rows: Iterable[Sequence[object]], words: int = 1
) -> RenderableType:
    """Returns a table whose first `words` columns are aligned left, and the numbers right."""
    from rich import box
    from rich.table import Table

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False)
    for index, heading in enumerate(headings):
        grid.add_column(
            plain(heading), justify="left" if index < words else "right", overflow="fold"
        )
    for row in rows:
        grid.add_row(*(plain("-" if cell is None else cell) for cell in row))
    return grid


def race_table(runs: Sequence[Run], elapsed: float) -> RenderableType:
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
