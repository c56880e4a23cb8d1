"""`diff` and the paper's questions on feature models: `python -m benchmarks.versions`."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from random import Random

import click

import contrastive as c
from benchmarks.common import show, timed


@click.group()
def main() -> None:
    """The files are public feature models."""


@main.command()
@click.argument("old", type=Path)
@click.argument("new", type=Path)
def diff(old: Path, new: Path) -> None:
    """Reading and comparing, against reading alone."""
    c.read_rules(old).diff(old)  # The worker starts.
    (first, second), reading = timed(lambda: (c.read_rules(old), c.read_rules(new)))
    changes, seconds = timed(first.diff, second)
    counts = len(changes.forbidden), len(changes.allowed), len(changes.dead)
    times = (f"{figure:.2f}" for figure in (reading, seconds, seconds / reading))
    show(("forbidden", "allowed", "dead", "reading, s", "diff, s", "ratio"), [(*counts, *times)])


@main.command()
@click.argument("paths", nargs=-1, type=Path)
@click.option("--backend", "-b", "backends", multiple=True, default=("sat", "asp"))
@click.option("--max-width", type=int)
@click.option("--time-limit", default=5, show_default=True)
def questions(
    paths: list[Path], backends: list[str], max_width: int | None, time_limit: int
) -> None:
    """On DIMACS files, an option that is off is to be turned on."""
    lines = []
    for path in paths:
        for name, problem in _problems(c.read_formula(path)):
            for backend in backends:
                result, seconds = timed(
                    c.solve, replace(problem, max_width=max_width), backend, time_limit
                )
                figures = result.status, result.size, result.lower_bound, f"{seconds:.1f}"
                lines.append((f"{path.stem}: {name}", backend, *figures))
    show(("question", "backend", "status", "size", "bound", "s"), lines)


def _problems(rules: c.Formula) -> Iterator[tuple[str, c.Problem]]:
    """Yields three named questions about a valid configuration, and an option that it lacks."""
    context, random = c.Problem("separator", rules), Random(0)
    on, names = c.satisfy(context, rules) or frozenset(), sorted(rules.atoms())
    off = (c.atom(name) for name in random.sample(names, len(names)) if name not in on)
    wanted = next(option for option in off if c.satisfy(context, rules & option))
    case = [c.atom(name) if name in on else ~c.atom(name) for name in names]
    keys = {"instance": c.all_of(case), "background": rules}
    yield "as background", c.Problem("counterfactual", ~wanted, **keys)  # type: ignore[arg-type]
    yield "difference", c.Problem("difference", ~wanted, **keys)  # type: ignore[arg-type]
    choices = c.all_of([~wanted, *random.sample(case, 9)])
    yield (
        "ten choices",
        c.Problem("difference", ~wanted, instance=choices, allowed=rules),
    )


if __name__ == "__main__":
    main()
