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
    show(("atoms", "solve ms", "worker's MB", "proved"), map(_made_up, (10**3, 10**4, 10**5)))


def _compared(path: Path, repeats: int) -> tuple[object, ...]:
    """Returns the table's line for one problem: solving beside RC2, and reading beside PySAT."""

    def beside(our_call: Callable[[], object], peer_call: Callable[[], object]) -> tuple[str, ...]:
        pairs = [(timed(our_call)[1], timed(peer_call)[1]) for _ in range(repeats)]
        our_seconds, peer_seconds = map(median, zip(*pairs, strict=True))
        return ms(our_seconds), ms(peer_seconds), f"{our_seconds / peer_seconds:.1f}"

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
    """Returns how many soft clauses must fail, by one call of RC2."""
    formula = WCNF()
    formula.hard, formula.soft, formula.wght, formula.nv = hard, soft, [1] * len(soft), variables
    with RC2(formula) as solver:
        solver.compute()
        return int(solver.cost)


def _made_up(atoms: int) -> tuple[object, ...]:
    """Returns the line for a tree of features that each need their parent. A leaf is wanted."""
    features = [contrastive.atom(f"f{index}") for index in range(atoms)]
    rules = [
        contrastive.implies(features[child], features[child // 10]) for child in range(1, atoms)
    ]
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
