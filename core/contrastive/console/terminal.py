"""Printing and progress displays on the terminal. Users' text is never read as markup."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.text import Text

from contrastive.result import Result
from contrastive.textfiles import printable


class _Console(Console):
    """A console that leaves a closed pipe for the command to handle."""

    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which here means "unsolvable".


def console(stderr: bool = False) -> Console:
    """Returns the console for results or, with `stderr`, for progress. Piped lines never wrap."""
    stream = sys.stderr if stderr else sys.stdout
    width = None if stream.isatty() else 10_000
    return _Console(stderr=stderr, markup=False, emoji=False, highlight=False, width=width)


def plain(text: object, style: str = "") -> Text:
    """Returns text to print as it is, with its control characters spelt out."""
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
