"""Smallest reasons and counterfactuals, on one core: `python -m benchmarks.reasons --help`."""

import json
from math import inf
from operator import truediv
from statistics import median
from typing import Any

import click
from sklearn.ensemble import RandomForestClassifier

from benchmarks.common import ROOT, ms, run_peer, show, split, timed, use_one_core
from benchmarks.forests import FORESTS, SAME_SKLEARN
from contrastive import DEFAULT_TIME_LIMIT
from contrastive_trees import Explainer, load_model


@click.group()
def main() -> None:
    """Times the searches for conditions, which are far harder than those for a change."""
    use_one_core()


@main.command()
@click.argument("kind", type=click.Choice(["separator", "counterfactual"]))
@click.option("--time-limit", default=DEFAULT_TIME_LIMIT, show_default=True)
def proofs(kind: str, time_limit: float) -> None:
    """Ten rows each of two boosted models and of the largest breast_cancer forest."""
    cases = {}
    for name in ("cancer-100x4", "made20-200x5"):
        path = ROOT / "configs/ensembles" / f"{name}.json"
        rows = [question["row"] for question in json.loads(path.read_text())["questions"]]
        cases[name] = load_model(path.with_suffix(".ubj")), rows
    cases["forest-100x8"] = _forest(*FORESTS[-1])
    table = []
    for name, (model, rows) in cases.items():
        explainer = Explainer(model)
        runs = [timed(explainer.explain, row, None, kind, time_limit) for row in rows[:10]]
        results = [answer.result for answer, _ in runs]
        seconds = [duration for _, duration in runs]
        all_sizes = [result.size or inf for result in results]
        gaps = [(result.size or inf) / (result.lower_bound or 1) for result in results]
        counts = sum(result.proved for result in results), sum(answer.widest for answer, _ in runs)
        sizes = f"{min(all_sizes)}-{max(all_sizes)}"
        times = map(ms, (median(seconds), max(seconds)))
        table.append((name, *counts, sizes, f"{median(gaps):.2f}", f"{max(gaps):.2f}", *times))
    show(("model", "proved", "widest", "sizes", "size/bound", "worst", "median ms", "worst"), table)


@main.command()
@click.option("--time-limit", default=DEFAULT_TIME_LIMIT, show_default=True)
@click.option("--rows", "count", default=3, show_default=True)
def pyxai(time_limit: float, count: int) -> None:
    """Beside PyXAI's minimal sufficient reason, which counts tests where ours counts features."""
    jobs = [
        {"model": model, "rows": rows[:count], "time_limit": time_limit, "is_sufficient": True}
        for model, rows in (_forest(*shape) for shape in FORESTS)
    ]
    table, all_ratios = [], []
    for job, peer in zip(jobs, run_peer("pyxai", ["pyxai", SAME_SKLEARN], jobs), strict=True):
        explainer = Explainer(job["model"])
        runs = [timed(explainer.explain, row, None, "separator", time_limit) for row in job["rows"]]
        our_times = [seconds for _, seconds in runs]
        peer_times = [answer["seconds"] for answer in peer["answers"]]
        ratios = list(map(truediv, peer_times, our_times))
        all_ratios += ratios
        proved = (
            sum(answer.result.proved for answer, _ in runs),
            sum(answer["proved"] for answer in peer["answers"]),
        )
        times = ms(median(our_times)), ms(median(peer_times))
        table.append((job["model"].n_estimators, *times, f"{median(ratios):.0f}", *proved))
    show(("trees", "median ms", "peer's", "ratio", "proved", "peer's"), table)
    print(f"Median ratio over all {len(all_ratios)} questions: {median(all_ratios):.0f}")


def _forest(trees: int, depth: int) -> tuple[Any, list[list[float]]]:
    """Returns a forest that is fitted to breast_cancer, and its test rows."""
    rows, tests, classes, _ = split("breast_cancer")
    model = RandomForestClassifier(trees, max_depth=depth, random_state=0)
    return model.fit(rows, classes), tests.tolist()


if __name__ == "__main__":
    main()
