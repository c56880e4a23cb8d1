"""The consoles, on which users' text is never markup."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console, RenderableType
from rich.text import Text

from contrastive import prose
from contrastive.result import Result
from contrastive.textfiles import printable


class _Console(Console):
    def on_broken_pipe(self) -> None:
        raise BrokenPipeError  # Rich would exit with 1, which here means "unsolvable".


def console(stderr: bool = False) -> Console:
    """Results go to standard output, and progress to standard error. Piped lines never wrap."""
    piped = not (sys.stderr if stderr else sys.stdout).isatty()
    return _Console(
        stderr=stderr, markup=False, emoji=False, highlight=False, width=10_000 if piped else None
    )


def plain(text: object, style: str = "") -> Text:
    return Text(printable(text), style=style)


@contextmanager
def live(view: Callable[[], RenderableType]) -> Iterator[None]:
    """Keep redrawing `view` on standard error, if that is a terminal."""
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
    """Gives an `on_progress` function that shows the best answer and the lower bound."""
    started, known = time.monotonic(), "searching"

    def update(result: Result) -> None:
        nonlocal known
        known = f"{result.backend}: {prose.progress(result)}"

    with live(lambda: plain(f"{time.monotonic() - started:5.1f} s  {known}", "cyan")):
        yield update


@contextmanager
def progress_bar(description: str, total: int) -> Iterator[Callable[[], None]]:
    """Gives a function to call after each of `total` steps."""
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
