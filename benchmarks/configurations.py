"""Feature models beside bare PySAT, on one core: `python -m benchmarks.configurations FOLDER`."""

import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median

import click
from pysat.examples.rc2 import RC2
from pysat.formula import CNF, WCNF

import contrastive
from benchmarks.common import ms, show, timed, use_one_core
from contrastive.formats.dimacs import read_dimacs
from contrastive.runtime.runs import Run, advance
from contrastive.runtime.solve import job_for


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--repeats", default=3, show_default=True)
def main(folder: Path, repeats: int) -> None:
    """The *-change.toml problems of FOLDER, and then the growth with the number of atoms."""
    use_one_core()
    rows = [_compared(path, repeats) for path in folder.glob("*-change.toml")]
    headings = ("solve ms", "RC2's", "ratio", "read ms", "PySAT's", "ratio", "agree")
    show(("problem", "atoms", *headings), sorted(rows, key=lambda row: int(str(row[1]))))
    show(("atoms", "solve ms", "worker's MB", "proved"), [_grown(10**n) for n in (3, 4, 5)])


def _compared(path: Path, repeats: int) -> tuple[object, ...]:
    def beside(ours: Callable[[], object], theirs: Callable[[], object]) -> tuple[str, ...]:
        pairs = [(timed(ours)[1], timed(theirs)[1]) for _ in range(repeats)]
        own, peer = map(median, zip(*pairs, strict=True))
        return ms(own), ms(peer), f"{own / peer:.1f}"

    problem = contrastive.load(path)
    file = path.parent / tomllib.loads(path.read_text("utf-8"))["allowed"]["file"]
    assert problem.instance is not None and problem.allowed is not None
    circuit = contrastive.Circuit(problem.atoms)
    hard = circuit.as_clauses(problem.allowed & problem.foil)
    bare = partial(_fewest_flips, hard, circuit.as_clauses(problem.instance), len(problem.atoms))
    result = contrastive.solve(problem)  # The worker's imports count as set-up, as RC2's do.
    agree = result.proved and result.size == len(problem.atoms) + bare()
    solving = beside(partial(contrastive.solve, problem), bare)
    reading = beside(partial(read_dimacs, file), partial(CNF, from_file=str(file)))
    return path.stem, len(problem.atoms), *solving, *reading, agree


def _fewest_flips(hard: list[list[int]], soft: list[list[int]], variables: int) -> int:
    formula = WCNF()
    formula.hard, formula.soft, formula.wght, formula.nv = hard, soft, [1] * len(soft), variables
    with RC2(formula) as solver:
        solver.compute()
        return int(solver.cost)


def _grown(atoms: int) -> tuple[object, ...]:
    """A tree of features, each of which needs its parent, with all off and a leaf wanted."""
    features = [contrastive.atom(f"f{index}") for index in range(atoms)]
    rules = [contrastive.implies(features[n], features[n // 10]) for n in range(1, atoms)]
    instance = [~feature for feature in features]
    problem = contrastive.Problem(
        "difference", instance[-1], instance=instance, allowed=rules, max_width=1
    )
    run = Run.of(job_for(problem, "auto", None))
    for _ in advance([run], None, fresh=True):
        pass
    return atoms, ms(run.result.seconds), run.peak_bytes >> 20, run.result.proved


if __name__ == "__main__":
    main()
