"""Smallest reasons and counterfactuals, on one core: `python -m benchmarks.reasons --help`."""

import json
from math import inf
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
        results, seconds = [answer.result for answer, _ in runs], [each for _, each in runs]
        found = [result.size or inf for result in results]
        gaps = [size / (each.lower_bound or 1) for size, each in zip(found, results, strict=True)]
        counts = sum(each.proved for each in results), sum(answer.widest for answer, _ in runs)
        sizes = f"{min(found)}-{max(found)}"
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
        ours, theirs = [each for _, each in runs], [each["seconds"] for each in peer["answers"]]
        ratios = [their / our for their, our in zip(theirs, ours, strict=True)]
        all_ratios += ratios
        proved = (
            sum(answer.result.proved for answer, _ in runs),
            sum(each["proved"] for each in peer["answers"]),
        )
        times = ms(median(ours)), ms(median(theirs))
        table.append((job["model"].n_estimators, *times, f"{median(ratios):.0f}", *proved))
    show(("trees", "median ms", "peer's", "ratio", "proved", "peer's"), table)
    print(f"Median ratio over all {len(all_ratios)} questions: {median(all_ratios):.0f}")


def _forest(trees: int, depth: int) -> tuple[Any, list[list[float]]]:
    rows, tests, classes, _ = split("breast_cancer")
    model = RandomForestClassifier(trees, max_depth=depth, random_state=0)
    return model.fit(rows, classes), tests.tolist()


if __name__ == "__main__":
    main()
