"""Side by side with treecf, on one core: `python -m benchmarks.changes`."""

import json
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import click

from benchmarks.common import ROOT, ms, run_peer, show, timed, use_one_core
from contrastive_trees import Answer, Costs, Explainer, load_model

_AS_THE_FEWEST = 1000
"""With this fee, treecf's cheapest change is the nearest of the fewest."""
_QUESTIONS = {
    "nearest of the fewest": ("size", 1, None),
    "cheapest": ("cost", 1, None),
    "cheapest, no fee": ("cost", 0, None),
    "cheapest, cut-off 0.2": ("cost", 1, 0.2),
}
"""The objective, the fee for each changed feature, and the cut-off of each question."""


@click.command()
@click.option("--time-limit", default=5, show_default=True)
@click.option("--rows", "count", default=10, show_default=True)
def main(time_limit: int, count: int) -> None:
    """Whole calls of `explain` on the models of configs/ensembles."""
    use_one_core()
    our_runs, jobs = {}, []
    with TemporaryDirectory() as scratch:
        for path in sorted(ROOT.glob("configs/ensembles/*.ubj")):
            case, model = json.loads(path.with_suffix(".json").read_text()), load_model(path)
            rows = [question["row"] for question in case["questions"][:count]]
            as_json = Path(scratch, f"{path.stem}.json")
            model.save_model(as_json)
            for name, (objective, fee, threshold) in _QUESTIONS.items():
                explainer = Explainer(model, threshold=threshold)
                costs = Costs({}, case["scales"], fee)
                our_runs[path.stem, name] = runs = [
                    timed(explainer.explain, row, objective=objective, costs=costs) for row in rows
                ]
                peer_fee = _AS_THE_FEWEST if objective == "size" else fee
                questions = [
                    (list(row.values()), answer.foil, threshold or 0.5, peer_fee)
                    for row, (answer, _) in zip(rows, runs, strict=True)
                ]
                job = {"model": str(as_json), "scales": list(case["scales"].values())}
                jobs.append({**job, "questions": questions, "time_limit": time_limit})
        _compare(our_runs, run_peer("treecf", ["treecf"], jobs))


def _compare(
    our_runs: dict[tuple[str, str], list[tuple[Answer, float]]], peer_results: Any
) -> None:
    """Prints the times of both sides, and how often the costs of their proved answers differ."""
    table, ratios, proved_ratios = [], [], []
    for ((model, name), runs), peer in zip(our_runs.items(), peer_results, strict=True):
        fee = _QUESTIONS[name][1]
        costs_differ = []
        for (answer, seconds), peer_answer in zip(runs, peer["answers"], strict=True):
            ratios.append(peer_answer["seconds"] / seconds)
            if peer_answer["changes"]:  # It has them only with a proof.
                proved_ratios.append(ratios[-1])
                count, distance = peer_answer["changes"]
                costs_differ.append(abs(fee * count + distance - (answer.cost or 0)) > 0.005)
        our_times = [seconds for _, seconds in runs]
        peer_median = median(peer_answer["seconds"] for peer_answer in peer["answers"])
        times = map(ms, (median(our_times), max(our_times), peer_median))
        proved = sum(answer.result.proved for answer, _ in runs)
        table.append((f"{model}: {name}", *times, proved, len(costs_differ), sum(costs_differ)))
    show(
        ("question", "median ms", "worst", "treecf's", "proved", "treecf's", "costs differ"), table
    )
    print(f"Median ratio over all {len(ratios)} questions: {median(ratios):.0f}")
    print(f"Over the {len(proved_ratios)} that treecf proves: {median(proved_ratios):.0f}")


if __name__ == "__main__":
    main()
