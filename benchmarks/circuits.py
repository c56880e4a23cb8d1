"""Side by side with Bica, on one core: `python -m benchmarks.circuits FOLDER`."""

from importlib.metadata import version
from pathlib import Path
from statistics import geometric_mean, median

import click

import contrastive
from benchmarks.common import ms, run_peer, show, timed, use_one_core


@click.command()
@click.argument("folder", type=click.Path(exists=True, path_type=Path))
@click.option("--repeats", default=3, show_default=True)
def main(folder: Path, repeats: int) -> None:
    """The *-separator.toml problems of FOLDER, whose foil must be the negation of the fact."""
    use_one_core()
    paths = sorted(folder.glob("*-separator.toml"))
    loaded = [timed(contrastive.load, path) for path in paths]
    jobs = [{"gates": _gates(problem), "repeats": repeats} for problem, _ in loaded]
    peer_results = run_peer("bica", [f"python-sat=={version('python-sat')}"], jobs)
    rows, ratios = [], []
    for path, (problem, setup), peer in zip(paths, loaded, peer_results, strict=True):
        contrastive.solve(problem)  # The worker's imports count as set-up, as Bica's do.
        runs = [timed(contrastive.solve, problem) for _ in range(repeats)]
        result, seconds = runs[0][0], median(seconds for _, seconds in runs)
        answer = contrastive.Circuit(problem.atoms).explanation(peer["clauses"])
        agree = (
            result.proved and answer.size == result.size and not contrastive.verify(problem, answer)
        )
        ratio = peer["seconds"] / seconds
        if peer["seconds"] > 0.02:
            ratios.append(ratio)
        times = map(ms, (setup, peer["setup"], seconds, peer["seconds"]))
        rows.append((path.stem, *times, f"{ratio:.1f}", agree))
    show(("problem", "set-up ms", "Bica's", "solve ms", "Bica's", "ratio", "agree"), rows)
    print(f"Over 20 ms: geometric mean {geometric_mean(ratios):.1f}, least {min(ratios):.1f}")


def _gates(problem: contrastive.Problem) -> tuple[int, dict[int, tuple[int, ...]]]:
    """Returns the fact as an AND circuit for Bica: its root, and the inputs of each gate."""
    circuit = contrastive.Circuit(problem.atoms)
    root = circuit.wire(problem.fact)
    if any(gate.is_xor for gate in circuit.gates.values()):
        raise click.ClickException("only AND, OR and NOT are passed to Bica")
    return root, {wire: gate.inputs for wire, gate in circuit.gates.items() if gate.inputs}


if __name__ == "__main__":
    main()
