"""Side by side with OCEAN and PyXAI, on one core: `python -m benchmarks.forests --help`."""

import math
import sys
from collections.abc import Sequence
from importlib.metadata import version
from operator import truediv
from statistics import mean, median
from typing import Any

import click
import numpy as np
from sklearn.ensemble import RandomForestClassifier
from sklearn.tree import DecisionTreeClassifier

from benchmarks.common import ms, run_peer, show, split, timed, use_one_core
from contrastive_trees import Explainer

SAME_SKLEARN = f"scikit-learn=={version('scikit-learn')}"
"""So that both sides get the very same models."""
FORESTS = ((10, 4), (50, 6), (100, 8))
_SHORT_RUNS = 40
"""For a single tree, where one pause would decide. The best run of each side counts."""
time_limit_option = click.option("--time-limit", default=10, show_default=True)


@click.group()
def main() -> None:
    """Times the fewest changes on trees and random forests."""
    use_one_core()


@main.command()
@time_limit_option
@click.option("--python", default=sys.executable, help="For OCEAN: 3.12 or newer.")
def ocean(time_limit: int, python: str) -> None:
    """Five questions on each of nine forests. The foil is the class after the predicted one."""
    jobs = {}
    for name in ("wine", "breast_cancer", "digits"):
        rows, tests, classes, _ = split(name)
        all_rows = np.vstack([rows, tests])
        for trees, depth in FORESTS:
            model = RandomForestClassifier(trees, max_depth=depth, random_state=0).fit(
                rows, classes
            )
            jobs[f"{name}, {trees} trees"] = {
                "model": model,
                "ranges": np.column_stack([all_rows.min(axis=0), all_rows.max(axis=0)]).tolist(),
                "rows": tests[:5].tolist(),
                "foils": ((model.predict(tests[:5]) + 1) % len(model.classes_)).tolist(),
                "time_limit": time_limit,
            }
    _compare(jobs, run_peer("ocean", ["oceanpy", SAME_SKLEARN], list(jobs.values()), python))


@main.command()
@time_limit_option
@click.option("--rows", "count", default=10, show_default=True)
def pyxai(time_limit: int, count: int) -> None:
    """Two-class trees and forests: breast_cancer, and digits below five against the rest."""
    jobs = {}
    for name in ("breast_cancer", "digits"):
        rows, tests, classes, _ = split(name)
        classes = (classes >= 5).astype(int) if name == "digits" else classes
        models = {"one tree": DecisionTreeClassifier(random_state=0)}
        for trees, depth in FORESTS:
            models[f"{trees} trees"] = RandomForestClassifier(
                trees, max_depth=depth, random_state=0
            )
        for shape, model in models.items():
            job = {"model": model.fit(rows, classes), "rows": tests[:count].tolist()}
            jobs[f"{name}, {shape}"] = {**job, "time_limit": time_limit}
    again = [name for name in jobs if name.endswith("one tree")] * (_SHORT_RUNS - 1)
    names = [*jobs, *again]
    peer_results = run_peer("pyxai", ["pyxai", SAME_SKLEARN], [jobs[name] for name in names])
    _compare(jobs, peer_results[: len(jobs)])
    _compare_tables(jobs, list(zip(names, peer_results, strict=True)))


def _compare_tables(
    jobs: dict[str, dict[str, Any]], runs: Sequence[tuple[str, dict[str, Any]]]
) -> None:
    """Prints the mean time of a row, when all are asked in one call of `explain_rows`."""
    our_best, peer_best = dict.fromkeys(jobs, math.inf), dict.fromkeys(jobs, math.inf)
    for name, peer in runs:
        job = jobs[name]
        explainer, rows = Explainer(job["model"]), np.array(job["rows"])
        records = explainer.explain_rows(rows, kind="difference", time_limit=job["time_limit"])
        our_best[name] = min(our_best[name], timed(list, records)[1] / len(rows))
        peer_best[name] = min(peer_best[name], mean(run["seconds"] for run in peer["answers"]))
    table = [
        (name, ms(seconds), ms(peer_best[name]), f"{peer_best[name] / seconds:.2f}")
        for name, seconds in our_best.items()
    ]
    show(("model", "ms a row of a table", "peer's", "ratio"), table)


def _compare(jobs: dict[str, dict[str, Any]], peer_results: Sequence[dict[str, Any]]) -> None:
    """Prints the times of single calls of `explain`, and how many of the peer's examples fail."""
    table, all_ratios = [], []
    for (name, job), peer in zip(jobs.items(), peer_results, strict=True):
        model, peer_answers = job["model"], peer["answers"]
        foils = job.get("foils") or (1 - model.predict(job["rows"])).tolist()
        explainer, setup = timed(Explainer, model)
        runs = [
            timed(explainer.explain, row, foil, "difference", job["time_limit"])
            for row, foil in zip(job["rows"], foils, strict=True)
        ]
        our_times = [seconds for _, seconds in runs]
        peer_times = [answer["seconds"] for answer in peer_answers]
        ratios = list(map(truediv, peer_times, our_times))
        all_ratios += ratios
        is_invalid = [
            model.predict([answer["example"]])[0] != foil
            for answer, foil in zip(peer_answers, foils, strict=True)
            if answer["example"]
        ]
        proved = (
            sum(answer.result.proved for answer, _ in runs),
            sum(answer["proved"] for answer in peer_answers),
        )
        times = map(ms, (setup, peer["setup"], median(our_times), median(peer_times)))
        invalid = f"{sum(is_invalid)}/{len(is_invalid)}"
        table.append((name, *times, f"{median(ratios):.2f}", *proved, invalid))
    show(
        (
            "model",
            "set-up ms",
            "peer's",
            "median ms",
            "peer's",
            "ratio",
            "proved",
            "peer's",
            "peer invalid",
        ),
        table,
    )
    print(f"Median ratio over all {len(all_ratios)} questions: {median(all_ratios):.0f}")


if __name__ == "__main__":
    main()
